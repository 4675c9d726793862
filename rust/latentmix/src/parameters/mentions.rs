//! Writes statements out as the single parameters that they mention.

use super::lookup::{Index, Lookup, Run, Variable};
use super::syntax::{Modifier, Name, Operator, Place, Statement, Term, shown};
use super::target::Target;
use super::{Block, ItemFamily, Shape, Structure};
use crate::{Error, Names, Result};

/// The most terms that a text may have once its sums and ranges are written out.
const MAX_TERMS: usize = 2_000_000;

/// What a column is to the model.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Unused,
    /// An item whose categories have no order, with their number. It has no equation.
    Nominal(usize, usize),
    /// Any other item.
    Item(usize),
    /// With its columns among the covariates, of which a categorical one may have several.
    Covariate(Vec<usize>),
}

/// The names that a text may use, and what each stands for.
#[derive(Default)]
pub(super) struct Vocabulary<'a> {
    pub lookup: Lookup<'a>,
    /// By column.
    pub roles: Vec<Role>,
}

/// A variable that a statement may speak of.
#[derive(Clone, Copy)]
enum Operand<'a> {
    Item(usize),
    /// With its number of categories.
    Nominal(usize, usize),
    Factor(usize),
    Covariate(&'a [usize]),
}

impl Operand<'_> {
    /// How many parameters it has with a single number: one for each column, or for each category but the first.
    fn parameters(self) -> usize {
        match self {
            Self::Covariate(columns) => columns.len(),
            Self::Nominal(_, categories) => categories - 1,
            Self::Item(_) | Self::Factor(_) => 1,
        }
    }
}

/// Counts terms, so that a text which is too large is refused before it is written out.
#[derive(Default)]
pub(super) struct TermCount(usize);

impl TermCount {
    pub fn add(&mut self, terms: usize, place: Place) -> Result<()> {
        self.0 = self.0.saturating_add(terms);
        if self.0 > MAX_TERMS {
            return Err(place.mistake(format!("the text has more than {MAX_TERMS} terms when it is written out")));
        }
        Ok(())
    }
}

impl<'a> Vocabulary<'a> {
    /// For a model of this shape, whose factors need not be known yet.
    pub fn new(structure: &'a Structure, names: &'a Names, shape: &Shape) -> Result<Self> {
        let mut columns = Index::of(&names.columns);
        let mut roles = vec![Role::Unused; names.columns.len() + names.items.len() + names.covariates.len()];
        for (covariate, name) in names.covariates.iter().enumerate() {
            match &mut roles[columns.intern(name)] {
                Role::Covariate(own) => own.push(covariate),
                role => *role = Role::Covariate(vec![covariate]),
            }
        }
        for (item, name) in names.items.iter().enumerate().rev() {
            roles[columns.intern(name)] = match shape.family(item) {
                ItemFamily::Nominal => Role::Nominal(item, shape.categories[item]),
                _ => Role::Item(item),
            };
        }
        Ok(Self { lookup: Lookup { columns, factors: Index::new(structure.factor_names()?) }, roles })
    }

    /// Calls `visit` with each parameter of a statement, and the term on the right that mentions it.
    pub fn expand<'s>(
        &self,
        statement: &'s Statement,
        source: &str,
        count: &mut TermCount,
        mut visit: impl FnMut(Target, &'s Term) -> Result<()>,
    ) -> Result<()> {
        let operator = statement.operator;
        for left_term in &statement.left {
            let left_place = Place { source, at: left_term.at };
            for left in self.lookup.run(left_term, source, false)?.variables() {
                let left = self.operand(left, left_place)?;
                if let Operand::Covariate(_) = left {
                    return Err(left_place.mistake(COVARIATE_MISPLACED));
                }
                for term in &statement.right {
                    let place = Place { source, at: term.at };
                    if term.name == Name::Intercept {
                        count.add(1, place)?;
                        visit(intercept(left, place)?, term)?;
                        continue;
                    }
                    if let Name::Thresholds(numbers) = &term.name {
                        count.add(numbers.len(), place)?;
                        numbers.clone().try_for_each(|number| visit(threshold(left, number, left_place)?, term))?;
                        continue;
                    }
                    let run = self.lookup.run(term, source, operator == Operator::MeasuredBy)?;
                    if let (Operator::MeasuredBy, Operand::Factor(factor)) = (operator, left) {
                        self.refuse_own_indicator(factor, &run, place)?;
                    }
                    for right in run.variables() {
                        let right = self.operand(right, place)?;
                        if matches!(right, Operand::Covariate([_, _, ..])) && !term.modifiers.is_empty() {
                            return Err(place.mistake("a covariate with several categories takes no value or label"));
                        }
                        let parameters = left.parameters() * right.parameters();
                        let suits_all = |own: &Modifier| matches!(own, Modifier::Free | Modifier::Value(0.0));
                        if parameters > 1 && !term.modifiers.iter().all(suits_all) {
                            return Err(place.mistake(SEVERAL_LOG_ODDS));
                        }
                        count.add(parameters, place)?;
                        for index in 0..parameters {
                            visit(target(left, operator, right, index).map_err(|cause| place.mistake(cause))?, term)?;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn operand(&self, variable: Variable, place: Place) -> Result<Operand<'_>> {
        let column = match variable {
            Variable::Factor(factor) => return Ok(Operand::Factor(factor)),
            Variable::Column(column) => column,
        };
        let refuse = |cause: &str| -> Error {
            place.mistake(format!("the column {} {cause}", shown(self.lookup.columns.names[column])))
        };
        match &self.roles[column] {
            Role::Item(item) => Ok(Operand::Item(*item)),
            Role::Covariate(columns) => Ok(Operand::Covariate(columns)),
            Role::Nominal(item, categories) => Ok(Operand::Nominal(*item, *categories)),
            Role::Unused => Err(refuse("is neither an item nor a covariate of this model")),
        }
    }

    fn refuse_own_indicator(&self, factor: usize, run: &Run, place: Place) -> Result<()> {
        let name = self.lookup.factors.names[factor];
        let own = match run {
            Run { are_factors: true, .. } => Some(factor),
            Run { indices, .. } if indices.len() > 1 => self.lookup.columns.exact(name),
            _ => None,
        };
        if own.is_some_and(|own| run.indices.contains(&own)) {
            let cause = format!("the factor {} has the name of its own indicator: give it another", shown(name));
            return Err(place.mistake(cause));
        }
        Ok(())
    }
}

const COVARIATE_MISPLACED: &str =
    "a covariate can only stand to the right of ~, because the model is conditional on it";

const THRESHOLDS_MISPLACED: &str = "only an ordinal item has thresholds";

const NEEDS_ORDER: &str = "a categorical item without order can only be predicted by a covariate, or associated with \
    another such item: for this statement it must be ordinal";

const SEVERAL_LOG_ODDS: &str =
    "this stands for the log odds of several categories, so it takes no label, and no value but 0";

fn intercept(of: Operand, place: Place) -> Result<Target> {
    match of {
        Operand::Item(item) => Ok(Target::single(Block::Intercepts, item)),
        Operand::Factor(factor) => Ok(Target::single(Block::FactorMeans, factor)),
        Operand::Nominal(..) => Err(place.mistake(NEEDS_ORDER)),
        Operand::Covariate(_) => Err(place.mistake(COVARIATE_MISPLACED)),
    }
}

fn threshold(of: Operand, number: usize, place: Place) -> Result<Target> {
    match of {
        Operand::Item(item) => Ok(Target::pair(Block::Thresholds, item, number)),
        _ => Err(place.mistake(THRESHOLDS_MISPLACED)),
    }
}

/// The parameter between two variables, or why there is none. `index` counts among those of a
/// covariate's columns and a nominal item's categories.
fn target(
    left: Operand,
    operator: Operator,
    right: Operand,
    index: usize,
) -> std::result::Result<Target, &'static str> {
    use Operand::{Covariate, Factor, Item, Nominal};
    use Operator::{CovariesWith, HasThresholds, MeasuredBy, RegressedOn};
    Ok(match (left, operator, right) {
        (Factor(factor), MeasuredBy, Item(item)) | (Item(item), RegressedOn, Factor(factor)) => {
            Target::pair(Block::Loadings, factor, item)
        }
        (Factor(higher), MeasuredBy, Factor(factor)) => Target::pair(Block::FactorLoadings, factor, higher),
        (Factor(factor), RegressedOn, Factor(other)) => Target::pair(Block::FactorRegressions, factor, other),
        (Factor(factor), RegressedOn, Covariate(own)) => Target::pair(Block::FactorCoefficients, factor, own[index]),
        (Item(item), RegressedOn, Covariate(own)) => Target::pair(Block::ItemCoefficients, item, own[index]),
        (Nominal(item, _), RegressedOn, Covariate(own)) => {
            let (column, category) = (index / left.parameters(), 1 + index % left.parameters());
            Target::pair(Block::CategoryCoefficients, item, own[column]).of_category(category)
        }
        (Nominal(a, _), CovariesWith, Nominal(b, _)) if a < b => return target(right, operator, left, index),
        (Nominal(a, _), CovariesWith, Nominal(b, categories)) if a > b => {
            let (of_a, of_b) = (1 + index / right.parameters(), 1 + index % right.parameters());
            Target::pair(Block::Associations, a, b).of_category(of_a * categories + of_b)
        }
        (Item(a), CovariesWith, Item(b)) if a == b => Target::single(Block::ResidualVariances, a),
        (Item(a), CovariesWith, Item(b)) => Target::pair(Block::ResidualCovariances, a.max(b), a.min(b)),
        (Factor(a), CovariesWith, Factor(b)) if a == b => Target::single(Block::FactorVariances, a),
        (Factor(a), CovariesWith, Factor(b)) => Target::pair(Block::FactorCovariances, a.max(b), a.min(b)),
        (Covariate(_), ..) | (.., Covariate(_)) => return Err(COVARIATE_MISPLACED),
        (Nominal(..), ..) | (.., Nominal(..)) => return Err(NEEDS_ORDER),
        (_, HasThresholds, _) => return Err(THRESHOLDS_MISPLACED),
        (Item(_), MeasuredBy, _) => return Err("only a factor has indicators, and the name left of =~ is an item"),
        (_, CovariesWith, _) => return Err("a covariance between an item and a factor is not supported"),
        (_, RegressedOn, Item(_)) => {
            return Err("a regression on an item is not supported: only factors and covariates predict");
        }
    })
}
