//! Matches written names with columns and factors.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::syntax::{Name, Place, Term, shown};
use crate::Result;

/// A range is sought at no more than this many of a name's colons.
const MAX_COLONS: usize = 16;

/// A column or a factor, by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    Column(usize),
    Factor(usize),
}

/// The neighbouring columns, or factors, that one term names.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub are_factors: bool,
    pub indices: Range<usize>,
}

impl Run {
    pub fn variables(&self) -> impl Iterator<Item = Variable> + use<> {
        self.indices.clone().map(if self.are_factors { Variable::Factor } else { Variable::Column })
    }
}

/// A list of names that can be searched. Of two equal names, the first counts.
#[derive(Default)]
pub(super) struct Index<'a> {
    pub names: Vec<&'a str>,
    exact: FxHashMap<&'a str, usize>,
    /// By names in lower case; `None` where several differ only in case.
    folded: OnceCell<FxHashMap<String, Option<usize>>>,
}

impl<'a> Index<'a> {
    pub fn new(names: Vec<&'a str>) -> Self {
        let exact = names.iter().enumerate().rev().map(|(index, &name)| (name, index)).collect();
        Self { names, exact, folded: OnceCell::new() }
    }

    pub fn of(names: &'a [String]) -> Self {
        Self::new(names.iter().map(String::as_str).collect())
    }

    /// The index of a name, which is added at the end if it is new.
    pub fn intern(&mut self, name: &'a str) -> usize {
        *self.exact.entry(name).or_insert_with(|| {
            self.folded.take();
            self.names.push(name);
            self.names.len() - 1
        })
    }

    /// The same name, or else the only one that differs from it in case alone.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact(name).or_else(|| self.in_any_case(name))
    }

    pub fn exact(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    fn in_any_case(&self, name: &str) -> Option<usize> {
        let folded = self.folded.get_or_init(|| {
            let mut folded = FxHashMap::default();
            for (name, &index) in &self.exact {
                folded.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(index));
            }
            folded
        });
        *folded.get(&name.to_lowercase())?
    }
}

/// The variables that a text may name.
#[derive(Default)]
pub(super) struct Lookup<'a> {
    pub columns: Index<'a>,
    pub factors: Index<'a>,
}

impl Lookup<'_> {
    /// What a term names. `is_indicator` says that it stands right of `=~`, where a column is the likelier meaning.
    pub fn run(&self, term: &Term, source: &str, is_indicator: bool) -> Result<Run> {
        let place = Place { source, at: term.at };
        let (written, ends) = match &term.name {
            Name::Intercept => ("1", None),
            Name::Thresholds(_) => ("t1", None),
            Name::Range(first, last) => (first.as_str(), Some((first.as_str(), last.as_str()))),
            Name::Bare(name) | Name::Quoted(name) => match self.single(name, is_indicator) {
                Some(run) => return Ok(run),
                None if matches!(term.name, Name::Bare(_)) => (name.as_str(), self.ends(name)),
                None => (name.as_str(), None),
            },
        };
        let Some((first, last)) = ends else { return Err(place.mistake(self.unknown(written))) };
        match self.range(first, last) {
            Some(run) if run.indices.is_empty() => {
                Err(place.mistake(format!("this range runs backwards: {} comes after {}", shown(first), shown(last))))
            }
            Some(run) => Ok(run),
            None => Err(match [first, last].into_iter().find(|end| self.single(end, true).is_none()) {
                Some(end) => place.mistake(self.unknown(end)),
                None => place.mistake("a range cannot run between a column and a factor"),
            }),
        }
    }

    fn single(&self, name: &str, is_indicator: bool) -> Option<Run> {
        let factor = |index: usize| Run { are_factors: true, indices: index..index + 1 };
        let column = |index: usize| Run { are_factors: false, indices: index..index + 1 };
        let exact = self.factors.exact(name).map(factor).or_else(|| self.columns.exact(name).map(column));
        exact.or_else(|| {
            let factor = self.factors.in_any_case(name).map(factor);
            let column = self.columns.in_any_case(name).map(column);
            if is_indicator { column.or(factor) } else { factor.or(column) }
        })
    }

    /// The ends of a bare range. Since names may hold colons too, a cut with known names on both sides is preferred.
    fn ends<'n>(&self, name: &'n str) -> Option<(&'n str, &'n str)> {
        let mut cuts =
            name.match_indices(':').take(MAX_COLONS).map(|(at, _)| (name[..at].trim(), name[at + 1..].trim()));
        cuts.clone().find(|(first, last)| self.range(first, last).is_some()).or_else(|| cuts.next())
    }

    fn range(&self, first: &str, last: &str) -> Option<Run> {
        let within = |are_factors: bool, find: &dyn Fn(&str) -> Option<usize>| {
            Some(Run { are_factors, indices: find(first)?..find(last)? + 1 })
        };
        within(true, &|name| self.factors.exact(name))
            .or_else(|| within(false, &|name| self.columns.find(name)))
            .or_else(|| within(true, &|name| self.factors.find(name)))
    }

    fn unknown(&self, name: &str) -> String {
        let known = self.columns.names.iter().chain(&self.factors.names).copied();
        format!("there is no column or factor {}{}", shown(name), suggestion(name, known))
    }
}

/// The end of a message that offers the nearest of the known names, or nothing if none is near.
pub(super) fn suggestion<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let letters = |name: &str| name.chars().flat_map(char::to_lowercase).take(64).collect::<Vec<_>>();
    let written = letters(name);
    let nearest = known.map(|known| (edit_distance(&written, &letters(known)), known)).min_by_key(|&(edits, _)| edits);
    match nearest {
        Some((edits, known)) if edits <= written.len().div_ceil(2) => format!("; the nearest is {}", shown(known)),
        _ => String::new(),
    }
}

/// Levenshtein's distance: the fewest letters to insert, delete or replace.
fn edit_distance(from: &[char], to: &[char]) -> usize {
    let mut row: Vec<usize> = (0..=to.len()).collect();
    for letter in from {
        let mut diagonal = row[0];
        row[0] += 1;
        for (index, other) in to.iter().enumerate() {
            let replaced = diagonal + usize::from(letter != other);
            diagonal = row[index + 1];
            row[index + 1] = replaced.min(diagonal + 1).min(row[index] + 1);
        }
    }
    row[to.len()]
}
