"""Factor structures, in lavaan's `=~` syntax or as mappings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from latentmix import _core
from latentmix.caching import cached
from latentmix.data.dataset import Floats
from latentmix.errors import ModelError

StructureLike = str | Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Structure:
    """Each factor's name and items. Two structures are `alike` if only names and order differ."""

    factors: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def of(cls, given: StructureLike | Structure) -> Structure:
        """From `"f1 =~ y1 + y2; f2 =~ y3 + y4"` or `{"f1": ["y1", "y2"], ...}`."""
        if isinstance(given, Structure):
            return given
        factors = _parse(given) if isinstance(given, str) else given
        if not isinstance(factors, Mapping) or not factors:
            raise ModelError("A structure needs at least one factor, as in 'f1 =~ y1 + y2 + y3'.")
        for name, items in factors.items():
            if isinstance(items, str) or not isinstance(items, Iterable) or not all(isinstance(i, str) for i in items):
                raise ModelError(f"Factor {name!r} needs a list of column names.")
            if nested := [item for item in items if item in factors]:
                raise ModelError(f"{nested[0]!r} is both a factor and an item; factors of factors are not supported.")
        return cls(tuple((str(name), tuple(items)) for name, items in factors.items()))

    @classmethod
    def numbered(cls, positions: Iterable[Iterable[int]], items: Sequence[str]) -> Structure:
        """Factors f1, f2, … with the items at these positions."""
        return cls(tuple((f"f{k}", tuple(items[i] for i in own)) for k, own in enumerate(positions, 1)))

    @classmethod
    def from_loadings(cls, loadings: Floats, items: Sequence[str]) -> Structure:
        """Each item on the factor of its largest absolute loading; factors with under two items are dropped."""
        return cls.numbered(_core.structure_of(loadings), items)

    def with_sound_markers(self, loadings: Floats, items: Sequence[str]) -> Structure:
        """With each factor led by its first item that is neither weak nor reversed, by these EFA loadings."""
        return self.numbered(_core.with_sound_markers(self.positions(items), loadings), items)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.factors)

    @property
    def items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(item for _, items in self.factors for item in items))

    def alike(self, other: Structure) -> bool:
        return self._partition == other._partition

    @cached
    def _partition(self) -> list[list[str]]:
        return sorted(sorted(items) for _, items in self.factors)

    def positions(self, items: Sequence[str]) -> list[list[int]]:
        """Each factor's items as positions among `items`. Case matters only where it tells two of them apart."""
        places = {item.casefold(): place for place, item in enumerate(items)} | {
            item: place for place, item in enumerate(items)
        }
        if unknown := [item for item in self.items if item not in places and item.casefold() not in places]:
            raise ModelError(f"The structure names {unknown[0]!r}, which is not among the items.")
        return [[places[item if item in places else item.casefold()] for item in own] for _, own in self.factors]

    def is_identified(self, items: Sequence[str]) -> bool:
        try:
            _core.check_structure(self.positions(items), len(items))
        except ModelError:
            return False
        return True

    def __len__(self) -> int:
        return len(self.factors)

    def __str__(self) -> str:
        return "; ".join(f"{name} =~ {' + '.join(map(_quoted, items))}" for name, items in self.factors)


def _quoted(name: str) -> str:
    return f"`{name}`" if re.search(r"[+;#*~\n]", name) else name


def _parse(text: str) -> dict[str, list[str]]:
    factors: dict[str, list[str]] = {}
    # A name in backticks may hold any character. A line that ends or begins with + continues the statement.
    literals = re.findall(r"`([^`]*)`", text)
    text = re.sub(r"#.*", "", re.sub(r"`[^`]*`", "`", text))
    if text.count("`") != len(literals):
        raise ModelError("The structure has a backtick without its partner, or one in a comment.")
    for statement in filter(str.strip, re.split(r"[;\n]", re.sub(r"\s*(\+|=~)\s*", r" \1 ", text))):
        left, operator, right = statement.partition("=~")
        words = [word.strip() for word in [left, *right.split("+")]]
        if not operator or not all(words) or any(re.search(r"[~*]|.`|`.", word) for word in words):
            raise ModelError(
                f"Cannot read {' '.join(statement.split())!r}: write 'factor =~ item + item', "
                "with ';' between factors. Fixed values, labels, ~ and ~~ are not supported."
            )
        name, *items = (literals.pop(0) if word == "`" else word for word in words)
        factors.setdefault(name, []).extend(items)
    return factors
