"""Bias and the coverage of 95% intervals, in a mixture of two classes on five factors of ordinal items."""

from __future__ import annotations

import argparse
from itertools import combinations
from pathlib import Path

import polars as pl
from ratings import Population
from tables import head, row

import latentmix as lm

POPULATION = Population(items=20, factors=5, second_share=0.35)
ROWS = 2000
STARTS = 4
REPLICATIONS = 400
KEY = ["block", "class", "item", "factor", "with", "place"]
"""A parameter's name, where `place` counts an item's thresholds."""


def truth(population: Population) -> pl.DataFrame:
    """Each free parameter once, with its `true` value."""
    each = population.items // population.factors
    factors = [f"f{a + 1}" for a in range(population.factors)]
    rows: list[tuple[object, ...]] = [("class_proportions", 2, None, None, None, 0, population.second_share)]
    for j, (loading, thresholds) in enumerate(zip(population.loadings, population.thresholds, strict=True)):
        if j % each:
            rows.append(("loadings", 1, f"y{j + 1}", factors[j // each], None, 0, loading))
        rows += [("thresholds", 1, f"y{j + 1}", None, None, place, value) for place, value in enumerate(thresholds)]
    for a, factor in enumerate(factors):
        rows.append(("factor_means", 2, None, factor, None, 0, population.second_means[a]))
        rows.append(("factor_variances", 1, None, factor, None, 0, population.covariances[a, a]))
    for a, b in combinations(range(population.factors), 2):
        rows.append(("factor_covariances", 1, None, factors[b], factors[a], 0, population.covariances[a, b]))
    return pl.DataFrame(rows, [*KEY, "true"], orient="row", infer_schema_length=None)


def replication(seed: int) -> pl.DataFrame:
    """One sample's estimates beside the truth. The larger class comes first, as in the population."""
    fit = lm.fmm(POPULATION.sample(ROWS, seed), POPULATION.structure, 2, starts=STARTS, seed=seed, threads=1)[2]
    estimates = fit.parameters.with_columns(place=pl.int_range(pl.len()).over(KEY[:-1]))
    estimates = estimates.select(*KEY, pl.col("value", "se", "lower", "upper").cast(float))
    paired = truth(POPULATION).join(estimates, KEY, nulls_equal=True, maintain_order="left")
    assert len(paired) == fit.n_parameters
    return paired.with_columns(seed=seed, is_flagged=bool(fit.flags))


def report(results: pl.DataFrame) -> None:
    """A missing interval counts as one that does not cover. Monte Carlo errors are over the samples."""
    error, covers = pl.col("value") - pl.col("true"), pl.col("true").is_between("lower", "upper").fill_null(False)
    by_sample = results.group_by("block", "seed").agg(covers=covers.mean())
    coverage = by_sample.group_by("block").agg(
        coverage=pl.mean("covers"), coverage_error=pl.std("covers") / pl.len().sqrt()
    )
    by_parameter = results.group_by(KEY, maintain_order=True).agg(
        bias=error.mean().abs(), spread=error.std(), se=pl.mean("se"), covers=covers.mean()
    )
    blocks = by_parameter.group_by("block", maintain_order=True).agg(
        count=pl.len(),
        bias=pl.max("bias"),
        relative=(pl.col("bias") / pl.col("spread")).max(),
        ratio=(pl.col("se") / pl.col("spread")).mean(),
    )
    samples = results.unique("seed")
    print(f"{len(samples)} samples of {ROWS} rows, of which {samples['is_flagged'].sum()} have a flag.")
    head("parameters", "number", "largest bias", "in standard deviations", "error over spread", "coverage")
    for own in blocks.join(coverage, "block", maintain_order="left").to_dicts():
        row(
            own["block"].replace("_", " ").capitalize(),
            own["count"],
            f"{own['bias']:.3f}",
            f"{own['relative']:.2f}",
            f"{own['ratio']:.2f}",
            f"{own['coverage']:.3f} ({own['coverage_error']:.3f})",
        )


def run(_: Path, folder: Path, replications: int = REPLICATIONS) -> None:
    """Replications that are in the folder already are not fitted again."""
    files = [folder / f"coverage-{seed}.parquet" for seed in range(replications)]
    for seed, file in enumerate(files):
        if not file.exists():
            replication(seed).write_parquet(file)
    report(pl.read_parquet(files))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where each replication's estimates are kept")
    parser.add_argument("--replications", type=int, default=REPLICATIONS)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    run(Path(), options.folder, options.replications)
