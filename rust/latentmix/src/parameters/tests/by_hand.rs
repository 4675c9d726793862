//! Tables that are written or changed by hand.

use super::{assert_refused, built, built_with, model, names};
use crate::parameters::{Block, Key, ParameterId, ParameterTable, Slot};

/// Two categorical items and four continuous ones, in two classes.
fn table() -> ParameterTable {
    built_with(&model("f =~ y3 + y4; g =~ y5 + y6; g ~ f", 2), names(6, 0, 1), &[2, 2]).table
}

fn changed(change: impl FnOnce(&mut Vec<(Key, Slot)>)) -> crate::Result<ParameterTable> {
    let mut rows = table().rows().to_vec();
    change(&mut rows);
    ParameterTable::new(table().shape().clone(), rows)
}

#[test]
fn order_and_ids_do_not_matter() {
    let scrambled = changed(|rows| {
        rows.reverse();
        for (_, slot) in rows {
            *slot = slot.id().map_or(*slot, |id| Slot::Free(ParameterId(usize::MAX - id)));
        }
    });
    assert_eq!(scrambled.unwrap(), table());
}

#[test]
fn only_loadings_and_slopes_may_be_left_out() {
    for (index, (key, _)) in table().rows().iter().enumerate() {
        let is_optional = matches!(key.block, Block::Loadings | Block::FactorRegressions);
        assert_eq!(changed(|rows| _ = rows.remove(index)).is_ok(), is_optional, "{key:?}");
        assert_refused(changed(|rows| rows.push(rows[index])), "twice");
    }
}

#[test]
fn rows_that_do_not_fit_are_refused() {
    let covariance = Block::ResidualCovariances.in_class(0);
    for (key, cause) in [
        (covariance.of_item(2).with(3), "out of range"),
        (covariance.of_item(3).with(0), "out of range"),
        (covariance.of_item(3).with(2).in_group(usize::MAX), "out of range"),
        (covariance.of_item(3), "lacks an index"),
        (Block::FactorCorrelations.in_class(0).of_factor(1).with(0), "derived"),
        (Block::FactorLoadings.in_class(0).of_factor(0).with(1), "loop"),
        (Block::Means.in_class(0).of_item(2), "does not belong"),
        (Block::Alpha.in_class(0), "exactly one"),
    ] {
        assert_refused(table().free(key), cause);
    }
    assert_refused(table().fix(Block::Intercepts.in_class(0).of_item(2), f64::NAN), "cannot be fixed");
    assert_refused(table().fix(Block::FactorVariances.in_class(0).of_factor(0), -1.0), "cannot be fixed");
    assert_refused(table().fix(Block::ClassProportions.in_class(0), 0.5), "must be free");
}

#[test]
fn probabilities_are_fixed_and_tied_whole() {
    // The two shares come first, and then four probabilities for each class.
    let tied =
        |pairs: &[(usize, usize)]| changed(|rows| pairs.iter().for_each(|&(to, from)| rows[to].1 = rows[from].1));
    assert_eq!(tied(&[(6, 2), (7, 3)]).unwrap().n_parameters(), table().n_parameters() - 1);
    for pairs in [&[(6, 2)][..], &[(7, 3)], &[(3, 2)], &[(6, 3), (7, 2)], &[(4, 2), (5, 3)], &[(11, 2)], &[(1, 0)]] {
        assert_refused(tied(pairs), "tied");
    }
    let fixed = |first, second| changed(|rows| (rows[2].1, rows[3].1) = (Slot::Fixed(first), Slot::Fixed(second)));
    assert!(fixed(0.25, 0.75).is_ok());
    assert_refused(fixed(0.25, 0.25), "sum to 1");
    assert_refused(table().fix(table().rows()[2].0, 0.5), "together");
}

#[test]
fn freeing_a_row_adds_one_parameter() {
    let count = table().n_parameters();
    let loading = Block::Loadings.in_class(1).of_factor(0);
    for item in [2, 3, 4] {
        assert_eq!(table().free(loading.of_item(item)).unwrap().n_parameters(), count + 1);
    }
    let profiles = built(&model("", 1), names(2, 1, 1)).table;
    let direct = profiles.free(Block::ItemCoefficients.in_class(0).of_item(0).with(0)).unwrap();
    assert_eq!(direct, built(&model("y1 ~ x1", 1), names(2, 1, 1)).table);
}
