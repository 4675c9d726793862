//! The state of every parameter in every component.

use super::layout::{Layout, Mention, Scope};
use super::template::{Cell, State, template};
use crate::Result;
use crate::parameters::lookup::Index;
use crate::parameters::{Block, Key, ParameterId, Shape, Slot};

pub struct Grid<'a> {
    pub layout: &'a Layout<'a>,
    pub shape: &'a Shape,
    /// Component after component, each with one cell for each of the layout's targets.
    pub cells: Vec<Cell>,
    pub labels: Vec<&'a str>,
}

impl<'a> Grid<'a> {
    /// Makes a template for each component that the text treats apart, and copies it to the others.
    pub fn new(layout: &'a Layout<'a>, shape: &'a Shape) -> Result<Self> {
        let mentions = &layout.mentions;
        let by_class = mentions.iter().any(|own| matches!(own.scope, Scope::Class(_)));
        let by_group = mentions.iter().any(|own| matches!(own.scope, Scope::Group(_)) || own.modifiers.len() > 1);
        let width = layout.targets.len();
        let mut cells = Vec::with_capacity(shape.components() * width);
        let mut labels = Index::default();
        for (group, class) in components(shape) {
            let like = (if by_group { group } else { 0 }, if by_class { class } else { 0 });
            if like == (group, class) {
                cells.extend(template(layout, &mut labels, group, class)?);
            } else {
                let start = (like.0 * shape.classes + like.1) * width;
                cells.extend_from_within(start..start + width);
            }
        }
        let grid = Self { layout, shape, cells, labels: labels.names };
        if by_class || by_group {
            grid.refuse_absent_factors()?;
        }
        Ok(grid)
    }

    /// Refuses a term that holds nowhere, because its factors are defined only in other blocks.
    fn refuse_absent_factors(&self) -> Result<()> {
        let means = self.layout.block(Block::FactorMeans);
        for mention in &self.layout.mentions {
            let own = means.clone().filter(|(_, mean)| mention.target.factors().contains(mean.first));
            let holds = |(group, class)| {
                mention.scope.covers(group, class)
                    && own.clone().all(|(position, _)| self.component(group, class)[position].state != State::Absent)
            };
            if !components(self.shape).any(holds) {
                return Err(mention
                    .place
                    .mistake("this names a factor that is defined only for other classes or groups"));
            }
        }
        Ok(())
    }

    pub fn component(&self, group: usize, class: usize) -> &[Cell] {
        let width = self.layout.targets.len();
        &self.cells[(group * self.shape.classes + class) * width..][..width]
    }

    pub fn component_mut(&mut self, group: usize, class: usize) -> &mut [Cell] {
        let width = self.layout.targets.len();
        &mut self.cells[(group * self.shape.classes + class) * width..][..width]
    }

    /// One parameter's state in each component.
    pub fn states(&self, position: usize) -> impl Iterator<Item = State> + Clone {
        self.cells[position..].iter().step_by(self.layout.targets.len()).map(|cell| cell.state)
    }

    /// Where the text last spoke of a cell.
    pub fn mention(&self, cell: &Cell) -> Option<&'a Mention<'a>> {
        cell.mention.map(|mention| &self.layout.mentions[mention])
    }

    /// Adds the rows in the table's order, with ids that the rows before them do not use.
    pub fn push_rows(&self, rows: &mut Vec<(Key, Slot)>) {
        let first_id = rows.len();
        let has_predictors = self.shape.is_generalized()
            || self.layout.factors > 0
            || !self.layout.span(Block::ItemCoefficients).is_empty();
        let mut start = 0;
        for targets in self.layout.targets.chunk_by(|one, next| one.block == next.block) {
            let block = match targets[0].block {
                Block::Intercepts if !has_predictors => Block::Means,
                Block::ResidualVariances if !has_predictors => Block::Variances,
                Block::ResidualCovariances if !has_predictors => Block::Covariances,
                block => block,
            };
            for (group, class) in components(self.shape) {
                for (target, cell) in targets.iter().zip(&self.component(group, class)[start..]) {
                    let slot = match cell.state {
                        State::Absent => continue,
                        State::Free => Slot::Free(ParameterId(first_id + cell.id)),
                        State::Fixed(value) => Slot::Fixed(value),
                        State::Marker => Slot::Fixed(1.0),
                        State::DefaultMean => Slot::Fixed(0.0),
                    };
                    rows.push((Key { block, group, class: Some(class), ..target.key() }, slot));
                }
            }
            start += targets.len();
        }
    }
}

/// The group and class of each component, in order.
pub fn components(shape: &Shape) -> impl Iterator<Item = (usize, usize)> + use<> {
    let classes = shape.classes;
    (0..shape.groups).flat_map(move |group| (0..classes).map(move |class| (group, class)))
}
