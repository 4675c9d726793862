//! Tests of the way from a text to a table, and what they have in common.

mod by_hand;
mod components;
mod defaults;
mod mangled;
pub mod ordinal;
mod reading;

use super::{Mixture, ParameterTable, Slot, Structure};
use crate::{Error, Names, Result};

/// Items y1, y2, …, covariates x1, x2, … and groups 1, 2, ….
pub fn names(items: usize, covariates: usize, groups: usize) -> Names {
    Names::default().completed(items, covariates, groups)
}

pub fn model(text: &str, classes: usize) -> Mixture {
    Mixture::new(classes).structure(text.parse().unwrap())
}

pub fn then(mixture: Mixture, text: &str) -> Mixture {
    let structure = mixture.structure.clone().then(Structure::parse(text).unwrap());
    mixture.structure(structure)
}

/// A table that has been built, with its names.
pub struct Built {
    pub table: ParameterTable,
    names: Names,
}

/// Builds a table for continuous items.
pub fn built(mixture: &Mixture, names: Names) -> Built {
    built_with(mixture, names, &[])
}

/// Builds a table, which must pass the checks of one written by hand and be in the same order.
pub fn built_with(mixture: &Mixture, names: Names, categories: &[usize]) -> Built {
    let table = mixture.table_for(&names, categories).unwrap();
    assert_eq!(ParameterTable::new(table.shape().clone(), table.rows().to_vec()).unwrap(), table);
    Built { table, names }
}

impl Built {
    pub fn count(&self) -> usize {
        self.table.n_parameters()
    }

    /// These parameters in each component: a fixed value, a letter for each free parameter, or a dash for no row.
    pub fn pattern(&self, statements: &str) -> String {
        let shape = self.table.shape();
        let mut seen = Vec::new();
        let mut words = Vec::new();
        for statement in statements.split("; ") {
            let mut own = vec!["-".to_owned(); shape.components()];
            for (key, slot) in
                self.table.rows().iter().filter(|(key, _)| key.statement(shape, &self.names) == statement)
            {
                if slot.id().is_some() && !seen.contains(slot) {
                    seen.push(*slot);
                }
                own[shape.component(key)] = match slot {
                    Slot::Fixed(value) => value.to_string(),
                    Slot::Free(_) => ('a'..='z').zip(&seen).find(|(_, own)| *own == slot).unwrap().0.to_string(),
                };
            }
            words.push(own.join(" "));
        }
        words.join("; ")
    }
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    match result {
        Err(Error::Model(message)) => assert!(message.lines().next().unwrap().contains(cause), "{message}"),
        other => panic!("expected a refusal about {cause:?}, found {other:?}"),
    }
}
