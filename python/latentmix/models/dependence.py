"""The statement that would let two items depend on each other within a class."""

from __future__ import annotations

from collections.abc import Sequence

from latentmix import _core
from latentmix.data import Dataset
from latentmix.models.bridge import in_sentences, prepared
from latentmix.models.model import Model, unused

Pair = tuple[int, int]
"""Two items, by their places in the model."""

LARGE = 3.84
"""Above this, the 5% point of χ² with one degree of freedom, a bivariate residual is large."""


def freeing_options(model: Model, data: Dataset, pairs: Sequence[Pair]) -> list[str | None]:
    """For each pair, what to add to the command; `None` if it is free already, or no statement links its kinds."""
    schema, linked = model.schema, _linked_pairs(model)
    needs_factor = bool(schema.ordinal or schema.counts)
    surpluses = [0.0] * len(pairs)
    if needs_factor and pairs:
        with in_sentences():
            surpluses = model.values.surplus_covariances(prepared(data), pairs)
    opening = "…; " if model.structures else ""
    options: list[str | None] = []
    for pair, surplus in zip(pairs, surpluses, strict=True):
        items = [schema.items[place] for place in pair]
        first, second = (_core.quoted(item.name) for item in items)
        nominal = sum(item.kind == "categorical" for item in items)
        if nominal == 1 or frozenset(pair) in linked:
            options.append(None)
        elif nominal == 2 or not needs_factor:
            options.append(f'--structure "{opening}{first} ~~ {second}"')
        else:
            # Without factors each class shifts each item, and with one it does so only if asked.
            shifts = " --vary intercepts" if model.values.classes > 1 and not model.has_factors else ""
            options.append(f'--structure "{opening}{_own_factor(model, first, second, surplus)}"{shifts}')
    return options


def _linked_pairs(model: Model) -> set[frozenset[int]]:
    table = model.values.table()
    rows = zip(table["block"], table["item"].tolist(), table["other"].tolist(), strict=True)
    blocks = ("associations", "covariances", "residual_covariances")
    return {frozenset((item, other)) for block, item, other in rows if block in blocks}


def _own_factor(model: Model, first: str, second: str, surplus: float) -> str:
    """A factor of the two items alone. Its variance is their residual covariance, apart from the sign."""
    name = unused("pair", [*model.factor_names, *model.item_names, *model.schema.covariate_of_each_term])
    statements = [f"{name} =~ 1*{first} + {1 if surplus >= 0 else -1}*{second}", f"{name} ~ 0*1"]
    if model.has_factors:
        statements.append(f"{name} ~~ " + " + ".join(f"0*{_core.quoted(other)}" for other in model.factor_names))
    return "; ".join(statements)
