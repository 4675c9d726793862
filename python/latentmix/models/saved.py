"""The file format of a saved fit: one JSON object, described in docs/formats.md."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from latentmix import _core, checksum
from latentmix.data import Schema, Variable
from latentmix.data.recipe import Recipe
from latentmix.errors import StorageError
from latentmix.models.bridge import Plain
from latentmix.models.job import Job
from latentmix.models.request import Asked
from latentmix.models.structure import Structure

if TYPE_CHECKING:
    from latentmix.models.fit import Fit

FORMAT = "latentmix-fit"
VERSION = 2


def encode(fit: Fit) -> bytes:
    estimates = fit.estimates | {"reading": fit.reading, "scaling": fit.scaling, "data_digest": fit.data_digest}
    return checksum.encode(
        {
            "format": FORMAT,
            "format_version": VERSION,
            "package_version": _core.VERSION,
            "model": fit.kind,
            "schema": asdict(fit.schema),
            "structures": [asdict(structure) for structure in fit.structures],
            "asked": asdict(fit.asked),
            "spec": fit.spec,
            "parameters": fit.values.to_plain(),
            "fit": {key: value for key, value in fit.record.items() if key != "parameters"},
            "se": fit.se,
            "tests": fit.tests,
            "estimates": estimates,
            "class_names": fit.given_names,
            "reference_class": fit.given_reference,
            "recipe": asdict(fit.recipe),
            "settings": {"search": fit.job.search, "draws": fit.draws, "correction": fit.correction},
            "provenance": fit.provenance,
        }
    )


@contextmanager
def reading(path: str | PathLike[str]) -> Iterator[tuple[Plain, Plain]]:
    """The fields of a `Fit`, and the document as it stands. Whatever goes wrong in the block is blamed on the file."""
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
        yield _fields(_current(content, document)), document
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise StorageError(
            f"{path} is not a fit that latentmix saved, or it was edited or damaged; "
            "restore it from a copy, or fit the model again."
        ) from None


def check_agreement(document: Plain, fit: Fit) -> None:
    """Where no checksum vouches for a document, its parts must agree with one another."""
    if checksum.KEY not in document:
        from latentmix.models import format_1_checks

        format_1_checks.check_agreement(document, fit)


def _current(content: bytes, document: Plain) -> Plain:
    """The document in the present format. One without a checksum must have exactly the form that 0.2.0 wrote."""
    if checksum.KEY in document:
        checksum.verify(content)
    else:
        from latentmix.models import format_1_checks

        format_1_checks.check_shape(document)
    if document["format_version"] == VERSION:
        return document

    from latentmix.models import format_1

    return format_1.migrated(document)


def _fields(document: Plain) -> Plain:
    values = _core.Parameters(document["parameters"])
    unknown = {"file": None, "sha256": None, "commands": [], "version": document["package_version"], "seed": None}
    provenance, settings = document.get("provenance", unknown), document.get("settings", {})
    return {
        "values": values,
        "schema": _schema(document["schema"]),
        "structures": tuple(Structure(**_frozen(structure)) for structure in document["structures"]),
        "kind": document["model"],
        "spec": document["spec"],
        "asked": Asked(**_frozen(document["asked"])),
        "record": document["fit"] | {"parameters": values},
        "se": document["se"],
        "tests": document["tests"],
        "stored": document["estimates"],
        "given_names": tuple(document.get("class_names", ())),
        "given_reference": document.get("reference_class"),
        "saved_recipe": _recipe(document["recipe"]) if "recipe" in document else None,
        "job": Job.of(settings.get("search", {})),
        "draws": settings.get("draws", 199),
        "correction": settings.get("correction"),
        "commands": tuple(provenance["commands"]),
        "saved_provenance": provenance,
    }


def _frozen(value: Any) -> Any:
    """With tuples in place of JSON's lists."""
    if isinstance(value, dict):
        return {key: _frozen(inner) for key, inner in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _schema(plain: Plain) -> Schema:
    return Schema(
        tuple(map(_variable, plain["categorical"])),
        tuple(map(_variable, plain["continuous"])),
        tuple(map(_variable, plain["covariates"])),
        plain["group"] and _variable(plain["group"]),
        tuple(plain["missing"]),
        tuple(plain.get("valid", ())),
    )


def _recipe(plain: Plain) -> Recipe:
    variables: Plain = {role: tuple(map(_variable, plain[role])) for role in ("covariates", "distal")}
    return Recipe(**_frozen(plain) | variables)


def _variable(plain: Plain) -> Variable:
    categories, scores = plain["categories"], plain.get("scores")
    return Variable(
        str(plain["name"]),
        None if categories is None else tuple(map(str, categories)),
        None if scores is None else tuple(map(float, scores)),
        bool(plain.get("is_count")),
        plain.get("label"),
        _frozen(plain.get("read_as")),
        plain.get("plotted"),
    )
