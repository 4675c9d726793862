"""Clusters and strata."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

from latentmix import DataError
from latentmix.data import load, load_like
from latentmix.data.dataset import NO_UNIT

ITEMS = {"a": [0, 1, 0, 1, 1, 0, 1, 0], "b": [1, 1, 0, 0, 1, 0, 1, 0]}
DESIGN = {"psu": [9, 9, 2, 2, 9, 9, 2, 2], "region": ["south"] * 4 + ["north"] * 4}


def read(columns, **options):
    return load(ITEMS | columns, kind="categorical", **options)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "sav"])
def test_clusters_count_within_their_stratum_in_any_file(tmp_path, suffix):
    frame, path = pl.DataFrame(ITEMS | DESIGN), tmp_path / f"survey.{suffix}"
    if suffix == "sav":
        pyreadstat.write_sav(frame, str(path))
    else:
        getattr(frame, f"write_{suffix}")(path)
    data = load(path, kind="categorical", cluster="PSU", strata="region", missing="9")
    assert [item.name for item in data.schema.items] == ["a", "b"]
    assert data.clusters.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert data.strata.tolist() == [0] * 4 + [1] * 4
    assert data.design_columns == {"cluster": "psu", "strata": "region"}
    assert "The sample has 4 clusters ('psu') in 2 strata ('region')." in data.notes
    assert "9 is read as a cluster in 'psu', not as a missing value." in data.notes


def test_labels_keep_their_text():
    labels = ["1.1", "1.10", "ab", "AB", "9007199254740992", "9007199254740993", " ab", "1.1"]
    data = read({"psu": labels}, cluster="psu")
    assert data.clusters.tolist() == [0, 1, 2, 3, 4, 5, 2, 0]
    assert "In 'psu', '1.1' and '1.10' are kept apart." in data.notes


@pytest.mark.parametrize(("label", "missing"), [(None, None), ("NA", None), (-9, "-9"), (7, "psu=7"), ("?", "?")])
def test_a_used_row_needs_its_cluster(label, missing):
    with pytest.raises(DataError, match="cluster in column 'psu' is missing in data row 3;"):
        read({"psu": [1, 1, label, 2, 2, 3, 3, 3]}, cluster="psu", missing=missing)


def test_rows_left_out_keep_their_cluster_and_need_none():
    data = read({"psu": [1, 1, None, 2, 2, 3, 3, 4], "w": [1, 1, 0, 1, 1, 1, 1, 0]}, cluster="psu", weights="w")
    assert data.clusters.tolist() == [0, 0, NO_UNIT, 1, 1, 2, 2, 3]
    assert data.design_columns == {"weights": "w", "cluster": "psu"}
    assert data.take(np.arange(8) > 4).clusters.tolist() == [2, 2, 3]


def test_the_design_is_part_of_the_digest():
    options = [{}, {"cluster": "psu"}, {"cluster": "psu", "strata": "region"}]
    assert len({read(DESIGN, items="a,b", **own).digest() for own in options}) == 3


def test_a_stratum_may_be_a_group_and_one_with_a_single_cluster_is_named():
    data = read(DESIGN | {"psu": [1, 1, 2, 2, 1, 1, 1, 1]}, cluster="psu", strata="region", group="region")
    assert data.schema.group_labels == ("north", "south")
    assert any(note.startswith("A stratum with a single cluster ('north')") for note in data.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": "psu", "strata": "psu"}, "in both --cluster"),
        ({"cluster": "a", "items": "a,b"}, "in both --items"),
        ({"cluster": "one"}, "same cluster in every row"),
        ({"strata": "regio"}, "did you mean 'region'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(DataError, match=message):
        read(DESIGN | {"one": [5] * 8}, **{"items": "a,b"} | options)


def test_a_design_is_refused_where_it_has_no_effect():
    data = read(DESIGN, items="a,b", cluster="psu")
    assert load(data, kind="categorical", cluster="psu") is data
    with pytest.raises(DataError, match="cannot change"):
        load(data, kind="categorical", strata="region")
    with pytest.raises(DataError, match="does not apply to prediction"):
        load_like(ITEMS | DESIGN, data.schema, cluster="psu")
