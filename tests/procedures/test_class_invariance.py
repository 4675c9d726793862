"""Latent classes and profiles in known groups."""

import numpy as np
import polars as pl
import pytest

import latentmix as lm

PROFILES = np.array([[0.85] * 8, [0.85] * 4 + [0.15] * 4, [0.15] * 8])


def countries(count, rows=300, shift=0.0):
    """Three classes whose shares differ greatly between countries. The last one's first item may be shifted."""
    random = np.random.default_rng(0)
    country = np.repeat(np.arange(count), rows)
    classes = np.concatenate([random.choice(3, rows, p=np.roll([0.55, 0.3, 0.15], own)) for own in range(count)])
    chances = PROFILES[classes]
    chances[country == count - 1, 0] += shift * np.sign(0.5 - chances[country == count - 1, 0])
    answers = (random.random(chances.shape) < chances).astype(int)
    return pl.DataFrame(answers, [f"u{j}" for j in range(1, 9)]).with_columns(country=country)


def test_configural_groups_each_reach_their_own_optimum_and_have_their_classes_in_the_same_order():
    data = countries(8)
    fit = lm.lca(data, 3, group="country", invariance="configural", se="none")[3]
    alone = [lm.lca(part.drop("country"), 3, se="none")[3] for part in data.partition_by("country")]
    assert fit.loglik == pytest.approx(sum(own.loglik for own in alone), abs=1e-3)
    assert fit.starts["objective"].max() == pytest.approx(fit.loglik)
    endorsed = fit.parameters.filter(block="item_probabilities", category="1").sort("group", "class", "item")
    profiles = endorsed["value"].to_numpy().reshape(8, 3, 8)
    assert np.abs(profiles - profiles.mean(axis=0)).mean(axis=2).max() < 0.15


def test_the_ladder_of_latent_classes_finds_an_item_that_differs_and_holds_once_it_is_freed():
    data, options = countries(2, 1000, shift=0.3), {"group": "country", "classes": 3, "starts": 8}
    ladder = lm.invariance(data, **options)
    assert ladder.table["invariance"].to_list() == ["configural", "strong"]
    assert ladder["strong"].statistics["diff_df"] == 24
    assert ladder["strong"].statistics["diff_p"] < 1e-6
    assert ladder["strong"].modification_indices["free_with"][0] == '--partial "u1"'
    partial = lm.invariance(data, partial="u1", **options)["strong"].statistics
    assert partial["diff_df"] == 21
    assert partial["diff_p"] > 0.001


@pytest.mark.parametrize("shift", [0, 0.6])
def test_the_bootstrap_rejects_only_classes_that_differ(shift):
    options = {"group": "country", "classes": 3, "starts": 8, "draws": 39, "blrt_starts": 2}
    ladder = lm.invariance(countries(2, shift=shift), blrt=True, **options)
    assert (ladder["strong"].statistics["diff_blrt_p"] <= 0.05) == (shift > 0)
    assert ("the bootstrap test rejects" in ladder.notes[-1]) == (shift > 0)


def test_a_ladder_without_factors_needs_classes():
    with pytest.raises(lm.ModelError, match="number of latent classes"):
        lm.invariance(countries(2), group="country")
