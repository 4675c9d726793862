//! Which columns a structure needs, and as what.

use serde::Serialize;

use super::lookup::{Index, Lookup};
use super::mentions::{Role, TermCount, Vocabulary};
use super::syntax::{Name, Operator, Place};
use super::{Block, Structure};
use crate::Result;

/// The variables that a structure names, in the columns' own spelling and in the order of their first mention.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Variables {
    /// The columns that it models.
    pub items: Vec<String>,
    /// The columns that only predict.
    pub covariates: Vec<String>,
    /// Each factor, with the items that load on it directly.
    pub factors: Vec<(String, Vec<String>)>,
    /// The highest number of a `class:` block.
    pub classes: Option<usize>,
    /// Whether it only lists items with `=~`, without values, labels or blocks.
    pub is_plain: bool,
}

/// The ways in which a column is mentioned.
#[derive(Clone, Copy, Default, PartialEq)]
struct Uses {
    /// Right of `=~`, or left of `~` or `|`.
    is_outcome: bool,
    /// Right of `~`.
    is_predictor: bool,
    is_mentioned: bool,
}

impl Structure {
    /// Matches the structure's names with a source's columns: exactly, or else in any case if that leaves no doubt.
    /// A factor hides a column of the same name. With no columns, names stand as they are written, and a range is a
    /// mistake.
    ///
    /// # Errors
    /// [`Error::Model`](crate::Error::Model) shows a name that is unknown or stands where it cannot, or the place at
    /// which the structure grows too large.
    pub fn variables(&self, columns: &[String]) -> Result<Variables> {
        let factors = Index::new(self.factor_names()?);
        let columns = if columns.is_empty() { self.written_columns(&factors) } else { Index::of(columns) };
        let lookup = Lookup { columns, factors };
        let columns = lookup.columns.names.clone();
        let mut found = Variables { classes: self.numbered_classes(), ..Variables::default() };
        let mut roles = vec![Role::Unused; columns.len()];
        for (column, uses) in self.mentioned_columns(&lookup)? {
            if uses.is_predictor && !uses.is_outcome {
                roles[column] = Role::Covariate(vec![found.covariates.len()]);
                found.covariates.push(columns[column].to_owned());
            } else {
                roles[column] = Role::Item(found.items.len());
                found.items.push(columns[column].to_owned());
            }
        }
        found.factors = lookup.factors.names.iter().map(|&name| (name.to_owned(), Vec::new())).collect();
        found.is_plain = self.sections().all(|(_, section)| section.header.is_none());

        let vocabulary = Vocabulary { lookup, roles };
        let mut is_listed = vec![vec![false; found.items.len()]; found.factors.len()];
        let mut count = TermCount::default();
        for (source, statement) in self.statements() {
            vocabulary.expand(statement, source, &mut count, |target, term| {
                let is_loading = target.block == Block::Loadings;
                found.is_plain &= is_loading && statement.operator == Operator::MeasuredBy && term.modifiers.is_empty();
                if is_loading && !std::mem::replace(&mut is_listed[target.first][target.second], true) {
                    found.factors[target.first].1.push(found.items[target.second].clone());
                }
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// The single names that are no factor's.
    fn written_columns<'a>(&'a self, factors: &Index) -> Index<'a> {
        let mut columns = Index::default();
        for term in self.statements().flat_map(|(_, statement)| statement.left.iter().chain(&statement.right)) {
            let is_range = matches!(&term.name, Name::Bare(name) if name.contains(':'));
            if let Some(name) = term.single().filter(|name| !is_range && factors.exact(name).is_none()) {
                columns.intern(name);
            }
        }
        columns
    }

    /// The columns in the order of their first mention, each with its uses.
    fn mentioned_columns(&self, lookup: &Lookup) -> Result<Vec<(usize, Uses)>> {
        let mut uses = vec![Uses::default(); lookup.columns.names.len()];
        let mut order = Vec::new();
        // Neither side alone can have more terms than the two make together.
        let mut counts = [TermCount::default(), TermCount::default()];
        for (source, statement) in self.statements() {
            let is_regression = statement.operator == Operator::RegressedOn;
            let is_left_an_item = is_regression || statement.operator == Operator::HasThresholds;
            for (terms, is_right) in [(&statement.left, false), (&statement.right, true)] {
                let is_indicator = is_right && statement.operator == Operator::MeasuredBy;
                for term in terms.iter().filter(|term| term.names_variables()) {
                    let run = lookup.run(term, source, is_indicator)?;
                    counts[usize::from(is_right)].add(run.indices.len(), Place { source, at: term.at })?;
                    if run.are_factors {
                        continue;
                    }
                    for column in run.indices {
                        let own = &mut uses[column];
                        if !own.is_mentioned {
                            order.push(column);
                        }
                        own.is_mentioned = true;
                        own.is_outcome |= is_indicator || (is_left_an_item && !is_right);
                        own.is_predictor |= is_regression && is_right;
                    }
                }
            }
        }
        Ok(order.into_iter().map(|column| (column, uses[column])).collect())
    }
}
