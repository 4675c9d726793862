//! A list of the parameters that differ between classes, or between groups.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Block;
use super::syntax::{Entry, Name, Term, parse_selection};
use crate::{Error, Result};

pub(super) const COVARIANCES: &[Block] = &[Block::ResidualCovariances, Block::Associations];
pub(super) const REGRESSIONS: &[Block] =
    &[Block::FactorRegressions, Block::FactorCoefficients, Block::ItemCoefficients, Block::CategoryCoefficients];

/// The words that stand for whole blocks.
pub(super) const BLOCK_WORDS: [(&str, &[Block]); 9] = [
    ("loadings", &[Block::Loadings, Block::FactorLoadings]),
    ("intercepts", &[Block::Intercepts]),
    ("thresholds", &[Block::Thresholds]),
    ("residuals", &[Block::ResidualVariances]),
    ("residual-cov", COVARIANCES),
    ("factor-cov", &[Block::FactorVariances, Block::FactorCovariances]),
    ("regressions", REGRESSIONS),
    ("variances", &[Block::ResidualVariances]),
    ("covariances", COVARIANCES),
];

/// Parameters, listed with commas or semicolons, as in `"residuals, y3 ~ 1, f =~ y2:y4"`.
///
/// An entry is a statement without values or labels, the name of a nominal or ordinal item, or one of these words:
/// `loadings`, `intercepts`, `thresholds`, `residuals` or `variances` (of items), `residual-cov` or `covariances` (of items),
/// `factor-cov` (the factors' variances and covariances) and `regressions`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Selection {
    pub(super) source: Arc<str>,
    /// The blocks that its words stand for.
    pub(super) blocks: Vec<Block>,
    /// Its other entries.
    pub(super) entries: Arc<[Entry]>,
}

impl Selection {
    /// Reads a list. Its names are matched with the model's later.
    ///
    /// # Errors
    /// [`Error::Model`] shows the first place at which the text is malformed.
    pub fn parse(text: &str) -> Result<Self> {
        let (mut blocks, mut entries) = (Vec::new(), Vec::new());
        for entry in parse_selection(text)? {
            match blocks_of(&entry) {
                Some(named) => blocks.extend(named),
                None => entries.push(entry),
            }
        }
        blocks.sort_unstable();
        blocks.dedup();
        Ok(Self { source: text.into(), blocks, entries: entries.into() })
    }

    /// Whether it names nothing.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.entries.is_empty()
    }

    /// This list with further entries in front, where a closing comment cannot hide them.
    pub(crate) fn with(&self, entries: &str) -> Result<Self> {
        if self.is_empty() { Self::parse(entries) } else { Self::parse(&format!("{entries}, {self}")) }
    }
}

fn blocks_of(entry: &Entry) -> Option<&'static [Block]> {
    let Entry::Word(Term { name: Name::Bare(word), .. }) = entry else { return None };
    let word = word.replace('_', "-");
    BLOCK_WORDS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&word)).map(|&(_, blocks)| blocks)
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

impl fmt::Display for Selection {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.source)
    }
}

impl TryFrom<String> for Selection {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl From<Selection> for String {
    fn from(selection: Selection) -> Self {
        selection.to_string()
    }
}
