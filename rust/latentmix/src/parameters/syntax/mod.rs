//! Reads lavaan's syntax into statements. Names stay as they were written, until there are columns to match them with.

mod modifier;
mod parser;
mod place;
mod terms;
mod tokens;

use std::ops::Range;

pub(super) use parser::{parse_selection, parse_structure};
pub(super) use place::{Place, shown};

/// What a statement says of the names on its two sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    /// `=~`
    MeasuredBy,
    /// `~~`
    CovariesWith,
    /// `~`
    RegressedOn,
    /// `|`
    HasThresholds,
}

/// What stands before a `*`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Modifier {
    /// `NA`
    Free,
    Value(f64),
    Label(String),
}

/// How a term names its variables.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Name {
    /// Without backticks. It is a range if it holds a colon and no variable has this name.
    Bare(String),
    Quoted(String),
    /// A range with backticks around one end or both.
    Range(String, String),
    /// The `1` of `y ~ 1`.
    Intercept,
    /// The `t1` or `t1:t3` of `u | t1`, counted from zero.
    Thresholds(Range<usize>),
}

/// One of the things that `+` joins.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    /// The byte at which it begins.
    pub at: usize,
    /// None, one for all groups, or one for each group.
    pub modifiers: Vec<Modifier>,
    pub name: Name,
}

/// An operator between two sums.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Statement {
    pub left: Vec<Term>,
    pub operator: Operator,
    pub right: Vec<Term>,
}

/// What a block of statements applies to.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Header {
    /// The class's index, from zero.
    Class(usize),
    /// The group's label or number.
    Group(String),
}

/// The statements under one header, or before the first.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Section {
    /// The byte at which it begins.
    pub at: usize,
    pub header: Option<Header>,
    pub statements: Vec<Statement>,
}

/// A structure's text and what was read from it.
#[derive(Debug, PartialEq)]
pub(super) struct Text {
    pub source: String,
    pub sections: Vec<Section>,
}

/// One entry of a list of what differs.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Entry {
    /// A block word, or the name of a categorical item.
    Word(Term),
    Statement(Statement),
}

impl Term {
    /// The name as it was written, unless it is certainly no single name.
    pub fn single(&self) -> Option<&str> {
        match &self.name {
            Name::Bare(name) | Name::Quoted(name) => Some(name),
            Name::Range(..) | Name::Intercept | Name::Thresholds(_) => None,
        }
    }

    /// Whether it names columns or factors, rather than an intercept or thresholds.
    pub fn names_variables(&self) -> bool {
        !matches!(self.name, Name::Intercept | Name::Thresholds(_))
    }
}

/// A name as the syntax needs it: in backticks if it could be read as something else, with its own backticks doubled.
pub fn quoted(name: &str) -> String {
    let is_safe = !name.contains(['+', ';', '#', '*', '~', '\n', '`', ',', ':', '|', '\u{feff}'])
        && !name.ends_with(['=', '<'])
        && !matches!(name, "" | "0" | "1")
        && name.trim() == name;
    if is_safe { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}
