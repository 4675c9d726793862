"""Files and frames in, checked arrays out."""

from latentmix.data.dataset import MISSING, Dataset, Schema, Variable
from latentmix.data.loading import load, load_like
from latentmix.data.options import Columns, ReadOptions, Source
from latentmix.data.present import describe, to_frame

__all__ = [
    "MISSING",
    "Columns",
    "Dataset",
    "ReadOptions",
    "Schema",
    "Source",
    "Variable",
    "describe",
    "load",
    "load_like",
    "to_frame",
]
