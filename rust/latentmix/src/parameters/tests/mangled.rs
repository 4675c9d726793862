//! No text causes a panic, and whatever is accepted makes a sound table.

use super::names;
use crate::Result;
use crate::parameters::{Invariance, ItemKinds, ItemModel, Mixture, ParameterTable, Structure};

const STATEMENTS: &str = "f =~ y2:y4; g =~ NA*y5 + a*y5 + a*y6; h =~ f + g; g =~ y6; f ~~ 0*f; f ~~ g; g ~ f + x1; \
    y2 ~ x2; y3 ~ 0; f ~ a*1; y2 ~~ c(1, v)*y2 + y3; class: 2; class: 1; group: 2; f =~ a*y2; f ~~ v*f; y4 ~ g";
const LISTS: [&str; 6] = ["", "loadings", "f =~ y2, f ~ 1", "intercepts; factor-cov", "y1 | t1", "residuals"];
const NOISE: &str = "+*~=;:,#`()|<-.1e \n\r\0é\u{feff}";

/// A linear congruential generator, which is random enough to mangle text.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())]
    }

    fn mangled(&mut self, text: &str) -> String {
        let noise: Vec<_> = NOISE.chars().collect();
        let mut characters: Vec<_> = text.chars().collect();
        for _ in 0..self.pick(&[0, 0, 0, 0, 0, 1, 1, 6]) {
            let start = self.below(characters.len() + 1);
            let end = characters.len().min(start + self.below(3));
            characters.splice(start..end, [self.pick(&noise)]);
        }
        characters.into_iter().collect()
    }

    fn structure(&mut self, first: &str) -> Result<Structure> {
        let statements: Vec<_> = STATEMENTS.split("; ").collect();
        let chosen: Vec<_> = (0..self.below(5)).map(|_| self.pick(&statements)).collect();
        self.mangled(&format!("{first}\n{}", chosen.join("; "))).parse()
    }

    fn table(&mut self) -> Result<ParameterTable> {
        let names = names(6, 2, 2);
        let first = self.pick(&["", "f =~ y2 + y3; g =~ y4:y6"]);
        let structure = self.structure(first)?.then(self.structure("")?);
        let _ = structure.variables(&names.columns);
        let (vary, partial) = (self.pick(&LISTS), self.pick(&LISTS));
        Mixture::new(1 + self.below(3))
            .structure(structure)
            .covarying(self.below(4) == 0)
            .vary(self.mangled(vary).parse()?)
            .partial(self.mangled(partial).parse()?)
            .invariance(self.pick(&[Invariance::Configural, Invariance::Strong]))
            .table_for(&names, &[3])
    }
}

#[test]
fn mangled_text_gives_a_sound_table_or_a_placed_mistake() {
    let mut dice = Dice(1);
    let mut tables = 0;
    for _ in 0..10_000 {
        match dice.table() {
            Ok(table) => {
                assert_eq!(ParameterTable::new(table.shape().clone(), table.rows().to_vec()).unwrap(), table);
                tables += 1;
            }
            Err(error) => {
                let message = error.to_string();
                assert!(message.starts_with(char::is_lowercase) && message.ends_with('^'), "{message}");
                assert_eq!(message.lines().count(), 3, "{message}");
            }
        }
    }
    assert!(tables > 100);
}

#[test]
fn any_statements_on_ordinal_items_and_counts_give_a_sound_table_or_a_mistake() {
    const STATEMENTS: &str = "f =~ y2:y4; g =~ y5 + a*y4 + y6; f =~ NA*y2; f ~~ 0*f; y2 ~ x1; y3 ~ 1; y2 + y3 ~ a*1; \
        y2 | t1; y2 + y3 | a*t1 + b*t2; y3 | c(0, NA)*t2; y4 | 1*t1; y2 ~ 0; y6 ~ b*1; class: 2; class: 1; group: 2";
    const LISTS: [&str; 8] = ["", "", "thresholds", "intercepts", "y1:y2", "y3 | t2", "y2 ~ 1, loadings", "f ~ 1"];
    let (mut dice, statements) = (Dice(2), STATEMENTS.split("; ").collect::<Vec<_>>());
    let mut table = || {
        let chosen: Vec<_> = (0..dice.below(6)).map(|_| dice.pick(&statements)).collect();
        let model = dice.pick(&[ItemModel::Graded, ItemModel::Pcm, ItemModel::Rsm]);
        Mixture::new(1 + dice.below(3))
            .structure(dice.mangled(&chosen.join("; ")).parse()?)
            .kinds(ItemKinds::ordinal(["y2", "y3", "y4"]).counts(["y6"]).model(model))
            .vary(dice.pick(&LISTS).parse()?)
            .partial(dice.pick(&LISTS).parse()?)
            .invariance(dice.pick(&[Invariance::Configural, Invariance::Strong]))
            .table_for(&names(6, 1, 2), &[3, 3, 3, dice.pick(&[2, 3])])
    };
    let tables: Vec<ParameterTable> = (0..10_000).filter_map(|_| table().ok()).collect();
    assert!(tables.len() > 1000);
    for table in tables {
        assert_eq!(ParameterTable::new(table.shape().clone(), table.rows().to_vec()).unwrap(), table);
    }
}
