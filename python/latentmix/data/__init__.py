"""Files and frames in, checked arrays out."""

from latentmix.data.dataset import MISSING, Dataset, Schema, Variable
from latentmix.data.loading import Opened, load, load_like
from latentmix.data.options import Columns, ReadOptions, Source, SourceOptions
from latentmix.data.ordinal import Levels
from latentmix.data.present import describe, to_frame

__all__ = [
    "MISSING",
    "Columns",
    "Dataset",
    "Levels",
    "Opened",
    "ReadOptions",
    "Schema",
    "Source",
    "SourceOptions",
    "Variable",
    "describe",
    "load",
    "load_like",
    "to_frame",
]
