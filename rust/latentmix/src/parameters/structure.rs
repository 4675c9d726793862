//! A model's structure, in lavaan's syntax.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::paths::MAX_FACTORS;
use super::syntax::{Header, Operator, Place, Section, Statement, Text, parse_structure};
use crate::{Error, Result};

/// Factors, regressions, covariances and constraints, as one or more texts in lavaan's syntax.
///
/// | statement | meaning |
/// | --- | --- |
/// | `f =~ y1 + y2:y5`, `g =~ f1 + f2` | Indicators of a factor. The first is its marker, with a loading of 1. |
/// | `y1 ~~ y2`, `f ~~ f` | A covariance or a variance. |
/// | `f ~ x + g`, `y1 ~ x`, `y1 ~ f` | Regressions. The last is a loading that is no marker. |
/// | `y1 ~ 1`, `y1 ~ 0` | An intercept or a mean, free or zero. |
/// | `u1 \| t1 + t2`, `u1 \| t1:t4` | Thresholds of an ordinal item. |
/// | `0.5*y`, `NA*y`, `a*y` | A fixed value, a free parameter, and a label that makes parameters equal. |
/// | `c(1, NA)*y` | One of those for each group. |
/// | `class: 2`, `group: label` | What follows, up to the next header, holds for that class or group alone. |
///
/// A semicolon or a new line ends a statement, `#` begins a comment, and backticks enclose any name. A structure may
/// have 30 factors, and two million terms once its sums and ranges are written out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Structure {
    pub(super) texts: Vec<Arc<Text>>,
}

impl Structure {
    /// Reads one text. Its names are matched with the data's later.
    ///
    /// # Errors
    /// [`Error::Model`] shows the first place at which the text is malformed or asks for what is not supported.
    pub fn parse(text: &str) -> Result<Self> {
        let text = parse_structure(text)?;
        Ok(Self { texts: if text.sections.is_empty() { Vec::new() } else { vec![Arc::new(text)] } })
    }

    /// Factors f1, f2, …, each measured by the next `items_each` of the items y1, y2, ….
    pub fn blocks(factors: usize, items_each: usize) -> Self {
        let statement = |factor: usize| {
            let items: Vec<_> = (1..=items_each).map(|item| format!("y{}", factor * items_each + item)).collect();
            format!("f{} =~ {}", factor + 1, items.join(" + "))
        };
        // Only factors without items fail to parse, and they make no structure.
        Self::parse(&(0..factors).map(statement).collect::<Vec<_>>().join("; ")).unwrap_or_default()
    }

    /// This structure and then another, whose statements override these where both speak of one parameter.
    #[must_use]
    pub fn then(mut self, other: Structure) -> Self {
        self.texts.extend(other.texts);
        self
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// The highest number of a `class:` block, if there is one.
    pub fn numbered_classes(&self) -> Option<usize> {
        let number = |(_, section): (_, &Section)| match section.header {
            Some(Header::Class(class)) => Some(class + 1),
            _ => None,
        };
        self.sections().filter_map(number).max()
    }

    /// The factors' names, in the order in which they first stand left of `=~`.
    pub(crate) fn factor_names(&self) -> Result<Vec<&str>> {
        let mut names = Vec::new();
        for (source, statement) in self.statements().filter(|(_, own)| own.operator == Operator::MeasuredBy) {
            for term in &statement.left {
                let Some(name) = term.single().filter(|name| !names.contains(name)) else { continue };
                if names.len() == MAX_FACTORS {
                    let cause = format!("a model may have at most {MAX_FACTORS} factors");
                    return Err(Place { source, at: term.at }.mistake(cause));
                }
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Each section, with the text that it stands in.
    pub(super) fn sections(&self) -> impl Iterator<Item = (&str, &Section)> {
        self.texts.iter().flat_map(|text| text.sections.iter().map(|section| (text.source.as_str(), section)))
    }

    /// Each statement, with the text that it stands in.
    pub(super) fn statements(&self) -> impl Iterator<Item = (&str, &Statement)> {
        self.sections().flat_map(|(source, section)| section.statements.iter().map(move |own| (source, own)))
    }
}

impl FromStr for Structure {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// The texts as they were written, each beginning a line. Only serialization keeps several texts apart.
impl fmt::Display for Structure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&Vec::from(self.clone()).join("\n"))
    }
}

impl TryFrom<Vec<String>> for Structure {
    type Error = Error;

    fn try_from(texts: Vec<String>) -> Result<Self> {
        texts.iter().try_fold(Self::default(), |earlier, text| Ok(earlier.then(Self::parse(text)?)))
    }
}

impl From<Structure> for Vec<String> {
    fn from(structure: Structure) -> Self {
        structure.texts.iter().map(|text| text.source.clone()).collect()
    }
}
