"""The crate's imports run one way. Its modules reach each other's public items through the root, so names count too."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "rust" / "latentmix" / "src"
LAYERS = ["numeric", "data", "estimate", "parameters", "families", "latent", "kernels", "models", "inference"]


def code(path):
    return re.sub(r"//.*", "", path.read_text("utf-8"))


def offered(layer):
    """The layer's name, and all that it defines for others."""
    pattern = r"\bpub (?:struct|enum|trait|type|const) (\w+)|^pub fn (\w+)"
    found = (re.findall(pattern, code(path), re.MULTILINE) for path in (SOURCE / layer).rglob("*.rs"))
    return {layer} | {name for names in found for pair in names for name in pair if name}


def taken(text):
    """The first name of every path from the crate's root."""
    lists = re.findall(r"\bcrate::(\w+|\{[^;]*\})", text)
    return {name for names in lists for name in re.findall(r"(?:^|[{,]\s*)(\w+)", names)}


def test_paths_and_lists_are_both_seen():
    assert taken("use crate::{Fit,\n Data};\nlet x = crate::models::simplex::pack(y);") == {"Fit", "Data", "models"}
    assert {"Fit", "fit_all", "MAX_CLASSES"} <= offered("models")


def test_every_folder_is_a_layer():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_a_layer_uses_none_above_it(layer):
    above = set().union(*map(offered, LAYERS[LAYERS.index(layer) + 1 :]))
    for path in (SOURCE / layer).rglob("*.rs"):
        assert not taken(code(path)) & above, path
