"""The file format of a saved fit: one JSON object, described in docs/formats.md."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from latentmix import _core
from latentmix.data import Schema, Variable
from latentmix.errors import StorageError
from latentmix.models.bridge import Plain
from latentmix.models.model import Model
from latentmix.models.structure import Structure
from latentmix.models.table import labelled

FORMAT = "latentmix-fit"
VERSION = 1
_FIELDS = {"kind": "model", "spec": "spec", "record": "fit", "se": "se", "tests": "tests", "stored": "estimates"}


def encode(model: Model, fields: Plain) -> bytes:
    document = {
        "format": FORMAT,
        "format_version": VERSION,
        "package_version": _core.VERSION,
        "schema": asdict(model.schema),
    }
    document |= {
        "structures": [structure.factors for structure in model.structures],
        "factor_names": model.factor_names,
    }
    document |= {stored: fields[name] for name, stored in _FIELDS.items()}
    return json.dumps(document, indent=1).encode()


def _variable(plain: Plain) -> Variable:
    return Variable(str(plain["name"]), None if plain["categories"] is None else tuple(map(str, plain["categories"])))


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[Plain]:
    """The fields of a `Fit`. Whatever goes wrong with them in the block is blamed on the file."""
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] != FORMAT:
            raise ValueError(document["format"])
        if document["format_version"] > VERSION:
            raise StorageError(
                f"{path} was saved by a newer latentmix ({document['package_version']}); upgrade to read it."
            )
        plain = document["schema"]
        lists = (tuple(map(_variable, plain[key])) for key in ("categorical", "continuous", "covariates"))
        schema = Schema(
            next(lists), next(lists), next(lists), plain["group"] and _variable(plain["group"]), tuple(plain["missing"])
        )
        fields = {name: document[stored] for name, stored in _FIELDS.items()}
        fields |= {"schema": schema, "values": fields["record"]["parameters"]}
        fields["structures"] = tuple(
            Structure(tuple((name, tuple(items)) for name, items in own)) for own in document["structures"]
        )
        fields["factor_names"] = tuple(map(tuple, document["factor_names"]))
        labelled(_core.table(fields["values"]), schema, fields["factor_names"])
        yield fields
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise StorageError(f"{path} is not a fit that latentmix saved, or it is damaged.") from None
