"""Ordinal items and counts: the options that name them, and the model that they follow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, get_args

from latentmix.data import Columns, Dataset, Levels, Schema
from latentmix.data.names import listing
from latentmix.data.options import option
from latentmix.errors import ModelError
from latentmix.models.bridge import Plain

ItemModel = Literal["graded", "gpcm", "pcm", "rsm"]
Link = Literal["logit", "probit"]


class ItemOptions(TypedDict, total=False):
    """The kind of each item. Each list of columns may be `all`."""

    ordinal: Columns | None
    continuous: Columns | None
    count: Columns | None
    levels: Levels | None


class KindOptions(ItemOptions, total=False):
    """Those, and the model of the ordinal items."""

    item_model: ItemModel | None
    link: Link | None


@dataclass(frozen=True)
class Kinds:
    """The items that are neither nominal nor normal, and the model of the ordinal ones."""

    ordinal: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    model: str = "graded"
    link: str = "logit"

    @classmethod
    def of(cls, schema: Schema, options: Mapping[str, Any]) -> Kinds:
        """The schema's kinds, with the options `item_model` and `link`."""
        model, link = item_model(options), _choice(options, "link", get_args(Link))
        for name in ("item_model", "link"):
            if options.get(name) is not None and not schema.ordinal:
                raise ModelError(
                    f"{option(name)} does not apply here: no item is ordinal; name those with {option('ordinal')}."
                )
        if link == "probit" and model != "graded":
            raise ModelError(f"Only the graded model has a probit link; {model} is a model of log odds.")
        ordinal, counts = (tuple(item.name for item in items) for items in (schema.ordinal, schema.counts))
        return cls(ordinal, counts, model, link)

    @classmethod
    def of_spec(cls, spec: Plain) -> Kinds:
        (body,) = spec.values()
        plain = body.get("kinds") or {}
        names = {key: tuple(plain.get(key, ())) for key in ("ordinal", "counts")}
        return cls(**(plain | names))

    def __bool__(self) -> bool:
        return bool(self.ordinal or self.counts)

    @property
    def has_link(self) -> bool:
        """Whether the items may follow either link."""
        return bool(self.ordinal) and self.model == "graded"

    @property
    def is_rasch(self) -> bool:
        """Whether the ordinal items' loadings are all 1."""
        return self.model in ("pcm", "rsm")

    def to_plain(self) -> Plain:
        return {"ordinal": list(self.ordinal), "counts": list(self.counts), "model": self.model, "link": self.link}


def item_model(options: Mapping[str, Any]) -> str:
    return _choice(options, "item_model", get_args(ItemModel))


def _choice(options: Mapping[str, Any], name: str, allowed: tuple[str, ...]) -> str:
    """The option's value; by default, the first that is allowed."""
    given = options.get(name)
    word = allowed[0] if given is None else str(given).strip().lower()
    if word not in allowed:
        raise ModelError(f"{option(name)} must be one of {', '.join(allowed)}, not {given!r}.")
    return word


def advice_on_default(data: Dataset) -> str:
    """A sentence to follow a refusal that may be due to the items that are ordinal by default, if there are any."""
    names = data.ordinal_by_default
    if not names:
        return ""
    return (
        f" {listing(names, 3)} {'is' if len(names) == 1 else 'are'} ordinal by default; "
        "--continuous all (continuous='all' in Python) treats every item as continuous."
    )


def check_nominal_or_normal(schema: Schema) -> None:
    """Data that another model has read may hold kinds of item that GoM lacks."""
    for item in schema.ordinal + schema.counts:
        raise ModelError(
            f"GoM takes categorical and continuous items, but the data set has read {item.name!r} as "
            f"{'a count' if item.is_count else 'ordinal'}; pass the file or frame instead."
        )


def refuse_for_kinds(data: Dataset, names: Iterable[str], reason: str) -> None:
    """Refuse the first of these options, which were given but have no meaning for the items' kinds."""
    for name in names:
        raise ModelError(f"{option(name)} does not apply here: {reason}.{advice_on_default(data)}")
