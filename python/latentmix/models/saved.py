"""The file format of a saved fit: one JSON object, described in docs/formats.md."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path

from latentmix import _core, checksum
from latentmix.data import Schema, Variable
from latentmix.errors import StorageError
from latentmix.models.bridge import Plain
from latentmix.models.model import Model
from latentmix.models.structure import Structure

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
    return checksum.encode(document)


def _variable(plain: Plain) -> Variable:
    return Variable(str(plain["name"]), None if plain["categories"] is None else tuple(map(str, plain["categories"])))


def _fields(document: Plain) -> Plain:
    plain = document["schema"]
    schema = Schema(
        tuple(map(_variable, plain["categorical"])),
        tuple(map(_variable, plain["continuous"])),
        tuple(map(_variable, plain["covariates"])),
        plain["group"] and _variable(plain["group"]),
        tuple(plain["missing"]),
        tuple(plain.get("valid", ())),
    )
    fields = {name: document[stored] for name, stored in _FIELDS.items()}
    fields |= {"schema": schema, "values": fields["record"]["parameters"]}
    fields["structures"] = tuple(
        Structure(tuple((name, tuple(items)) for name, items in own)) for own in document["structures"]
    )
    fields["factor_names"] = tuple(map(tuple, document["factor_names"]))
    return fields


def _checked_fields(content: bytes, document: Plain) -> Plain:
    """A checksum vouches for the whole file. One without it must have exactly the form that 0.2.0 wrote."""
    if checksum.KEY in document:
        checksum.verify(content)
        return _fields(document)

    from latentmix.models import saved_shape

    saved_shape.check_shape(document)
    fields = _fields(document)
    model = Model(fields["values"], fields["schema"], fields["structures"], fields["factor_names"])
    saved_shape.check_agreement(document, model)
    return fields


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[Plain]:
    """The fields of a `Fit`. Whatever goes wrong with them in the block is blamed on the file."""
    try:
        content = Path(path).read_bytes()
        document = json.loads(content)
        if document["format"] != FORMAT:
            raise ValueError(document["format"])
        if document["format_version"] > VERSION:
            raise StorageError(
                f"{path} says that a newer latentmix ({document['package_version']}) saved it; upgrade to read it. "
                "If none did, it is damaged: restore it from a copy."
            )
        yield _checked_fields(content, document)
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise StorageError(
            f"{path} is not a fit that latentmix saved, or it was edited or damaged; "
            "restore it from a copy, or fit the model again."
        ) from None
