"""Data that is already in memory: frames, arrays and mappings. A Parquet file is a frame on disk."""

from __future__ import annotations

import io
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from latentmix import forking
from latentmix.data import limits
from latentmix.data.cells import cell_text
from latentmix.data.names import new_names
from latentmix.data.options import ReadOptions
from latentmix.data.table import Column, Table, renamed
from latentmix.errors import DataError

if TYPE_CHECKING:
    import polars as pl


def read_frame(source: Any, options: ReadOptions) -> Table:
    names = new_names(options.get("names"))
    if _is(source, "polars", "LazyFrame"):
        forking.require_polars("a LazyFrame")
        source = source.head(limits.ROWS + 1).collect()
    if _is(source, "polars", "DataFrame"):
        return Table(renamed(source.columns, names), source.height, lambda i: polars_column(source.to_series(i)))
    if _is(source, "pandas", "DataFrame"):
        series = [column for _, column in source.items()]
        return Table(renamed(list(source.columns), names), len(source), lambda i: _pandas_column(series[i]))
    if isinstance(source, np.ndarray) and source.dtype.names:
        source = {name: source[name] for name in source.dtype.names}
    if isinstance(source, Mapping):
        columns = list(source.values())
        for name, column in source.items():
            if isinstance(column, str | Mapping) or not hasattr(column, "__len__") or getattr(column, "ndim", 1) != 1:
                raise DataError(f"Column {name!r} must be a sequence with one value per row.")
            if len(column) != len(columns[0]):
                raise DataError(f"Column {name!r} has {len(column)} rows, but the first has {len(columns[0])}.")
        return Table(renamed(list(source), names), len(columns[0]) if columns else 0, lambda i: any_column(columns[i]))
    if not isinstance(source, np.ndarray):
        raise DataError(f"The data must be a path, a frame, an array or a mapping, not a {type(source).__name__}.")
    if source.ndim != 2:
        raise DataError(f"An array needs two dimensions, rows by columns; this one has shape {source.shape}.")
    limits.check(source.shape[1], limits.COLUMNS, "columns")
    array = source.A if isinstance(source, np.matrix) else source
    header = [f"y{j + 1}" for j in range(array.shape[1])]
    return Table(renamed(header, names), len(array), lambda i: Column.of_array(array[:, i]), by_position=not names)


def read_parquet(content: bytes, options: ReadOptions) -> Table:
    forking.require_polars("a Parquet file")
    import polars as pl

    frame = pl.scan_parquet(io.BytesIO(content))
    limits.check_shape(frame.select(pl.len()).collect().item(), len(frame.collect_schema()))
    return read_frame(frame, options)


def _is(value: object, library: str, kind: str) -> bool:
    """`isinstance` that imports nothing: a library that is not loaded has made no frames."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], kind))


def any_column(values: Any) -> Column:
    if isinstance(values, Column):
        return values
    if _is(values, "polars", "Series"):
        return polars_column(values)
    if _is(values, "pandas", "Series"):
        return _pandas_column(values)
    if isinstance(values, np.ndarray):
        return Column.of_array(values)
    if set(map(type, values)) <= {float, type(None)}:
        return Column(np.array(values, np.float64))
    return Column.of_array(np.array(values)) if set(map(type, values)) == {int} else Column.of_cells(values)


def polars_column(series: pl.Series) -> Column:
    import polars as pl

    dtype = series.dtype
    if dtype.is_nested():
        raise DataError(f"Column {series.name!r} holds lists or records, not one value per row.")
    if isinstance(dtype, pl.Enum):
        texts = dtype.categories.to_list()
        return _categories(texts, np.nan_to_num(series.to_physical().to_numpy(), nan=-1), ordered=True, ranked=True)
    if dtype.is_integer() or dtype.is_float():
        numbers = series.to_numpy()
        # Nulls turn integers into floats, which would round a long ID.
        if numbers.dtype.kind != "f" or dtype.is_float() or not (np.abs(numbers) >= 2**53).any():
            return Column.of_array(numbers)
    if dtype == pl.String and len(series) > 2000 and forking.polars_can_run():
        distinct = series.drop_nulls().unique()
        index = series.cast(pl.Enum(distinct)).to_physical().to_numpy()
        return _categories(distinct.to_list(), np.nan_to_num(index, nan=-1), ordered=False)
    column = Column.of_cells(series.to_list())
    # Labels keep a Categorical of digits from being taken for a numeric covariate.
    return replace(column, labels={text: text for text in column.texts or ()}) if dtype == pl.Categorical else column


def _pandas_column(series: Any) -> Column:
    if series.dtype.name == "category":
        categories = series.cat
        return _categories(categories.categories, categories.codes.to_numpy(), ordered=True, ranked=categories.ordered)
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufb":
        return Column.of_array(series.to_numpy())
    if series.dtype.kind == "f":
        return Column(series.to_numpy(np.float64, na_value=np.nan))
    index, distinct = series.factorize()
    return _categories(distinct, index, ordered=False)


def _categories(values: Any, index: Any, *, ordered: bool, ranked: bool = False) -> Column:
    """A column from its distinct values and each row's index into them, -1 for a null."""
    return Column(index.astype(np.intp) + 1, ["", *map(cell_text, values)], ordered, ranked=ranked)
