"""Users' own generators, analyses and metrics, and what becomes of their failures."""

import polars as pl
import pytest

import latentmix as lm


def two_groups(settings, random):
    labels = random.choice(["ill", "well"], settings["n"])
    return pl.DataFrame({f"y{j}": random.normal(20.0 * (labels == "ill")) for j in range(3)}), labels


def profiles(replication):
    return lm.lpa(replication.data, "1-2", seed=replication.seed, starts=2).best()


def rows(fit, replication):
    return fit.n


OWN = {"factors": {"n": [40, 80]}, "generator": two_groups, "analyses": {"own": profiles}, "reps": 3}


def test_own_functions_mix_with_built_in_analyses():
    analyses = {"own": profiles, "lpa": {"model": "lpa"}}
    study = lm.simulate(OWN | {"analyses": analyses, "metrics": [rows, lambda fit, _: {"k": fit.classes}]})
    assert study.select("accuracy")["value"].to_list() == [1, 1, 1, 1]
    assert study.select("msa")["value"].to_list() == [1, 1]
    assert study.select("rows")["value"].to_list() == [40, 40, 80, 80]
    assert study.select("k")["value"].to_list() == [2, 2, 2, 2]


def test_an_own_fit_of_generated_data_gets_the_built_in_metrics(means):
    generator = {"model": "lca", "n": 300, "items": 5, "gap": 0.6, "classes": 2}
    own = means(generator, lambda replication: lm.lca(replication.data, 2, seed=replication.seed)[2])
    assert own == means(generator, {"model": "lca"}) | {"msa": 1, "classes_retained": 2}


def test_generate_shows_an_own_generators_data():
    frame = lm.generate(OWN, "n=40")
    assert frame["true_class"].to_list() == [1 if y > 10 else 2 for y in frame["y0"]]


def test_a_failed_analysis_is_a_recorded_row_and_the_rest_stand(design):
    design["analyses"]["own"] = lambda replication: {"x": 1 / (replication.number - 2)}
    study = lm.simulate(design, reps=4, where=["n=60", "gap=0.5"])
    assert study.failures.rows() == [("own", "ZeroDivisionError: division by zero", 1)]
    assert study.select("failed").select("analysis", "value", "n_reps").rows() == [("lca", 0, 4), ("own", 0.25, 4)]
    assert study.results().filter(metric="x").select("rep", "value").rows() == [(1, -1), (3, 1), (4, 0.5)]


def test_a_generator_that_never_works_is_reported_before_any_work(tmp_path):
    with pytest.raises(lm.DesignError, match=r"The generator failed\. KeyError: 'size'"):
        lm.simulate(OWN | {"generator": lambda settings, _: settings["size"]}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_generator_that_fails_later_leaves_recorded_rows():
    study = lm.simulate(
        OWN | {"generator": lambda settings, random: two_groups({"n": 120 - 2 * settings["n"]}, random)}
    )
    assert study.select("failed").select("n", "value", "n_reps").rows() == [(40, 0, 3), (80, 1, 3)]
    assert study.failures["error"][0].startswith("The generator failed. ValueError")


def test_running_out_of_memory_stops_the_run_and_is_not_stored(design, tmp_path):
    def greedy(_):
        raise MemoryError

    with pytest.raises(MemoryError):
        lm.simulate(design | {"analyses": {"own": greedy}}, out=tmp_path)
    assert lm.Study(tmp_path).missing == 180


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"analyses": {"own": lambda replication: lm.lpa(replication.data, 1)}}, "one fit or a mapping"),
        ({"analyses": {"own": lambda _: {"failed": 1}}}, "choose another name"),
        ({"metrics": [lambda fit, _: fit.n]}, "without a name"),
    ],
)
def test_a_result_of_the_wrong_kind_says_what_is_wanted(change, said):
    assert said in lm.simulate(OWN | change, reps=1).failures["error"][0]
