"""A simulated survey of pupils' risk behaviour, as an SPSS file. No real person is in it.

Three latent classes answer eight yes-or-no items, alike for girls and boys. Sex, age and the parents' education predict
class. Class and age predict well-being. Within a class, only `alcohol` and `drunk` are related.
"""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentmix.errors import StorageError
from latentmix.files import write_whole

ROWS = 1500
SEED = 1

ITEMS = {
    "alcohol": ("Drank alcohol", (0.20, 0.80, 0.85)),
    "drunk": ("Was drunk", (0.20, 0.65, 0.75)),
    "tobacco": ("Smoked tobacco", (0.05, 0.70, 0.75)),
    "cannabis": ("Used cannabis", (0.03, 0.45, 0.65)),
    "truancy": ("Skipped school", (0.10, 0.25, 0.80)),
    "fight": ("Was in a fight", (0.12, 0.12, 0.75)),
    "theft": ("Stole from a shop", (0.04, 0.10, 0.65)),
    "damage": ("Damaged property", (0.04, 0.06, 0.60)),
}
"""Each item's label, and its probability of a yes in the classes low risk, substance use and multiple risks."""
ASSOCIATION = 1.2
"""The log odds ratio of `alcohol` and `drunk` within a class."""
LOG_ODDS = {
    "intercept": (0, -0.6, -1.0),
    "boy": (0, -0.1, 0.7),
    "age - 15": (0, 0.5, 0.2),
    "secondary": (0, 0.0, -0.4),
    "university": (0, 0.1, -0.9),
}
"""Of each class against low risk. The parents' education is against primary school."""
WELL_BEING = (55, 51, 44)
"""Each class's mean at the age of 15. It falls by 1.5 a year, and its standard deviation is 9."""

_YES, _NO, _UNSURE, _REFUSED, _NO_SCORE = 1, 2, 8, 9, 999
_LABELS: dict[str, str | None] = {
    "sex": "Sex",
    "age": "Age in years",
    "parents": "Parents' education",
    "wellbeing": "Well-being",
}
_LABELS |= {item: label for item, (label, _) in ITEMS.items()}
_VALUES: dict[str, dict[float, str]] = {
    "sex": {1: "Girls", 2: "Boys"},
    "parents": {1: "Primary", 2: "Secondary", 3: "University", _REFUSED: "Refused"},
    "wellbeing": {_NO_SCORE: "Not completed"},
    **{item: {_YES: "Yes", _NO: "No", _UNSURE: "Don't know", _REFUSED: "Refused"} for item in ITEMS},
}
_MISSING: dict[str, list[Any]] = {
    "parents": [_REFUSED],
    "wellbeing": [_NO_SCORE],
    **{item: [_UNSURE, _REFUSED] for item in ITEMS},
}


def write_pupils(path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write the simulated survey of 1,500 pupils, with its labels and declared missing codes, as an SPSS file."""
    import polars as pl
    import pyreadstat

    if Path(path).exists() and not overwrite:
        raise StorageError(f"{path} exists already; pass overwrite=True to replace it.")
    with TemporaryDirectory() as folder:
        draft = Path(folder, "pupils.sav")
        pyreadstat.write_sav(
            pl.DataFrame(_columns()).cast(pl.Float64),
            draft,
            file_label="Simulated pupils",
            column_labels=_LABELS,
            variable_value_labels=_VALUES,
            missing_ranges=_MISSING,
        )
        write_whole(Path(path), draft.read_bytes())


def _columns() -> dict[str, NDArray[np.generic]]:
    # NumPy promises that this generator's numbers never change.
    random = np.random.RandomState(SEED)
    sex, parents = random.randint(1, 3, ROWS), random.choice([1, 2, 3], ROWS, p=[0.25, 0.45, 0.3])
    age = random.uniform(13, 17, ROWS).round(1)
    terms = np.column_stack([np.ones(ROWS), sex == 2, age - 15, parents == 2, parents == 3])
    classes = (terms @ np.array(list(LOG_ODDS.values())) + random.gumbel(size=(ROWS, 3))).argmax(axis=1)
    wellbeing = random.normal(np.take(WELL_BEING, classes) - 1.5 * (age - 15), 9).round()

    def with_gaps(values: NDArray[np.generic], code: int, share: float) -> NDArray[np.generic]:
        return np.where(random.random_sample(ROWS) < share, code, values)

    columns = {"id": np.arange(1, ROWS + 1), "sex": sex, "age": age, "parents": with_gaps(parents, _REFUSED, 0.03)}
    for item, is_yes in _answers(classes, random).items():
        columns[item] = with_gaps(with_gaps(np.where(is_yes, _YES, _NO), _UNSURE, 0.01), _REFUSED, 0.02)
    return columns | {"wellbeing": with_gaps(wellbeing, _NO_SCORE, 0.04)}


def _answers(classes: NDArray[np.intp], random: np.random.RandomState) -> dict[str, NDArray[np.bool_]]:
    """Whether each pupil says yes. `ITEMS` has the chance of `drunk` for a pupil who drank."""
    answers: dict[str, NDArray[np.bool_]] = {}
    for item, (_, chances) in ITEMS.items():
        log_odds = np.log(np.divide(chances, np.subtract(1, chances)))[classes]
        if item == "drunk":
            log_odds -= ASSOCIATION * ~answers["alcohol"]
        answers[item] = random.logistic(log_odds) > 0
    return answers
