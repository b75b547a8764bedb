"""Selecting columns from any kind of table."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy import narwhals.stable.v2 as narwhals
lazy import polars as pl
lazy import xarray as xr

from fuzzylang.data.arrays import FloatArray, convert_column, fill_masked, has_text
from fuzzylang.data.category_inference import collect_categories
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.libraries import is_array, is_frame, is_instance, needs_adapter
from fuzzylang.data.matching import find_name, flatten_label, match_columns, split_label
from fuzzylang.data.rasters import decode_flags, decode_raster, is_raster, split_bands
from fuzzylang.data.scalars import emit_warning, split_quantity
from fuzzylang.data.units import find_conversion
from fuzzylang.diagnostics import InputError, MissingExtra, format_list

PLAIN_TYPES = (np.ndarray, float, int, list)
"""Types that have no labels, unit or laziness."""


class Column(NamedTuple):
    """A column that is in memory."""

    label: str
    """The name that was asked for, or else its label in the table as one line."""
    values: FloatArray
    unit: str
    """The unit that the table states, before any conversion; or ""."""
    categories: tuple[str, ...] = ()
    """The categories that were inferred from its cells, if any. `values` holds their indices."""


def normalize_table(data: Any, specs: tuple[ColumnSpec, ...] = ()) -> Any:
    """Return `data` as an array, a mapping of columns, or a frame that is read directly.

    Raises
    ------
    InputError
        If `data` is not a table.
    MissingExtra
        If reading it needs narwhals, which is not installed.
    """
    if is_frame(data) or type(data) is dict:
        return data
    if specs and is_instance(data, "xarray", "DataArray"):
        return split_bands(data, specs)
    if is_array(data) or isinstance(data, np.ndarray):
        return data
    if callable(getattr(type(data), "keys", None)) and not hasattr(type(data), "columns"):
        return data
    try:
        frame = narwhals.from_native(data, pass_through=True)
    except ImportError:
        raise MissingExtra.for_library("narwhals", "frames") from None
    if not (hasattr(frame, "to_native") and hasattr(frame, "columns")):
        raise InputError(
            f"expected a data frame or a mapping of columns, not {type(data).__name__}"
        )
    if not is_frame(frame.to_native()) and hasattr(frame, "collect"):
        frame = frame.collect()
    return frame.to_native() if is_frame(frame.to_native()) else frame.to_pandas()


def _index_table(table: Any) -> tuple[list[Any], Callable[[int], Any]]:
    """Return the labels of a table's columns, and a function from a position to its column."""
    if is_instance(table, "pandas", "DataFrame"):
        return get_pandas_labels(table.columns), partial(_get_pandas_column, table)
    if is_instance(table, "polars", "DataFrame"):
        return table.columns, table.to_series
    if is_instance(table, "polars", "LazyFrame"):
        return table.collect_schema().names(), pl.nth
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return table.column_names, table.column
    if is_instance(table, "dask.dataframe", "DataFrame"):
        labels = table.columns.tolist()
    elif is_instance(table, "xarray", "Dataset"):
        labels = list(table.variables)
    else:
        labels = list(table.dtype.names or () if isinstance(table, np.ndarray) else table.keys())
    return labels, lambda position: table[labels[position]]


def get_pandas_labels(header: Any) -> Any:
    """Return the `columns` of a pandas frame as a list."""
    # `tolist` converts Arrow strings through NumPy, which takes four times as long.
    if is_instance(labels := header._values, "pandas.arrays", "ArrowStringArray"):
        return labels.__arrow_array__().to_pylist()
    return header.tolist()


def _get_pandas_column(frame: Any, position: int) -> Any:
    # Building a series takes 12 µs, which is longer than evaluating a small frame.
    array = frame._get_column_array(position)
    return frame.iloc[:, position] if array.dtype.kind == "O" else array


def split_rows(rows: Any, specs: Sequence[ColumnSpec]) -> dict[str, Any] | None:
    """Return plain rows that hold words, booleans or nulls as named columns; otherwise None."""
    if isinstance(rows, np.ndarray):
        table = rows if rows.dtype.kind in "bOUT" else None
    elif isinstance(rows, list | tuple):
        table = np.array(rows, object)
        table = None if set(map(type, table.flat)) <= {int, float} else table
    else:
        table = None
    if table is None:
        return None
    columns, _ = select_columns(table, tuple(specs))
    return {spec.name: column for spec, column in zip(specs, columns, strict=True)}


def get_labels(data: Any) -> list[Any]:
    """Return the labels of a table's columns, or none for data that is matched by position."""
    # A sparse matrix can be a mapping too.
    if (
        not needs_adapter(data)
        or is_array(data)
        or is_instance(data, "scipy.sparse", "sparray", "spmatrix")
    ):
        return []
    if is_instance(data, "xarray", "Dataset"):
        return list(data.data_vars)
    is_direct = is_frame(data) or not hasattr(data, "columns")
    labels = _index_table(normalize_table(data))[0] if is_direct else list(data.columns)
    # A frame that was built from an array has only integer labels.
    is_unlabeled = is_frame(data) and all(isinstance(label, int) for label in labels)
    return [] if is_unlabeled else labels


def select_columns(data: Any, specs: tuple[ColumnSpec, ...]) -> tuple[list[Any], list[str]]:
    """Select a column for each specification: by label, or by position if there are no labels.

    Parameters
    ----------
    data
        A result of `normalize_table`.
    specs
        The columns to select.

    Returns
    -------
    columns, units
        The columns in their library's own type, and the unit that each label states, or "".

    Raises
    ------
    InputError
        If a column is missing or ambiguous, or an array has the wrong shape.
    """
    count = len(specs)
    if is_frame(data) or type(data) is dict or not is_array(data):
        labels, get_column = _index_table(data)
        if labels == list(range(count)) and is_frame(data):
            return list(map(get_column, labels)), [""] * count
        matches = match_columns(tuple(labels), specs)
        return [get_column(match.position) for match in matches], [match.unit for match in matches]
    shape: tuple[int, ...] = getattr(data, "shape", (0,))
    if len(shape) == 2 and shape[1] == count:
        return [data[:, index] for index in range(count)], [""] * count
    if len(shape) == count == 1:
        return [data], [""]
    raise InputError(
        f"expected rows of {count} inputs ({format_list(spec.name for spec in specs)}), "
        f"of shape (n, {count}), not {shape}"
    )


def unwrap_column(column: Any, unit: str, spec: ColumnSpec) -> tuple[Any, str]:
    """Return a column's decoded values and their unit.

    The unit is that of a pint quantity or a raster; or else `unit`, from the column's label; or
    else the one in a series' own name, if that name matches `spec`.
    """
    if type(column) in PLAIN_TYPES:
        return column, unit
    name = getattr(column, "name", None)
    if not unit and isinstance(name, (str, tuple)) and name != spec.name:
        unit = match[1] if (match := find_name(name, (spec.name,))) else ""
    if is_instance(column, "pandas", "Series") or is_instance(column, "polars", "Series"):
        return column, unit
    if is_instance(column, "pandas.api.typing", "NAType"):
        return np.nan, unit
    if not is_raster(column):
        return split_quantity(column, unit)
    raster, unit = decode_raster(column, unit)
    return decode_flags(raster, spec), unit


def align_series(columns: Sequence[Any], specs: Sequence[ColumnSpec]) -> tuple[list[Any], Any]:
    """Reorder every pandas series like the first. Return the columns, and its index or None.

    Raises
    ------
    InputError
        If two series have different labels.
    """
    aligned, index, first_name = [], None, None
    for column, spec in zip(columns, specs, strict=True):
        if is_instance(column, "pandas", "Series"):
            if index is None:
                index, first_name = column.index, spec.name
            elif (column := _reindex_series(column, index)) is None:
                raise InputError(
                    f"{first_name} and {spec.name} have different indexes. Join them in one data "
                    "frame, or pass .to_numpy() of each to pair them by position."
                )
        aligned.append(column)
    return aligned, index


def _reindex_series(series: Any, index: Any) -> Any:
    """Return the series in the order of `index`, or None if it has other labels."""
    levels = list(series.index.names)
    if levels != index.names and len(set(levels)) > 1 and set(levels) == set(index.names):
        series = series.reorder_levels(index.names)
    own = series.index
    if own.equals(index):
        return series
    same_shape = (len(own), own.nlevels) == (len(index), index.nlevels)
    if same_shape and own.is_unique and index.is_unique and own.isin(index).all():
        return series.reindex(index)
    return None


def read_columns(
    data: Any, specs: Sequence[ColumnSpec] | None = None, *, infer_categories: bool = False
) -> list[Column]:
    """Read columns of a table into memory, as flat float64 arrays with NaN for missing values.

    Parameters
    ----------
    data
        A frame, a dataset, a mapping of columns, or a foreign array of rows by columns.
    specs
        The columns to read and convert. By default, every column of numbers is read as it is.
    infer_categories
        Whether to read columns of words or booleans too, with the categories that they hold.

    Returns
    -------
    list of Column

    Raises
    ------
    InputError
        If a specified column is missing or cannot be converted, or the lengths differ.
    """
    is_required, specs = specs is not None, tuple(specs or ())
    data = normalize_table(data, specs)
    if is_instance(data, "dask.dataframe", "DataFrame"):
        data = data.compute()
    elif is_instance(data, "polars", "LazyFrame"):
        data = data.collect()
    if is_required:
        columns, units = select_columns(data, specs)
    else:
        columns, units, specs = _select_all(data)
    pairs = list(map(unwrap_column, columns, units, specs, strict=True))
    columns, units = [column for column, _ in pairs], [unit for _, unit in pairs]
    if is_instance(data, "xarray", "Dataset"):
        columns = [raster.values.ravel() for raster in xr.broadcast(*columns)]
    result = []
    for column, unit, spec in zip(align_series(columns, specs)[0], units, specs, strict=True):
        try:
            values = fill_masked(convert_column(column, unit, spec))
        except InputError:
            collector = collect_categories(column) if infer_categories else None
            if collector and (collector.is_mostly_text() or collector.has_levels()):
                categories, indices = collector.factorize_cells()
                result.append(Column(spec.name, indices, "", categories))
            elif is_required:
                raise
            continue
        if infer_categories and _is_boolean(column, values):
            result.append(Column(spec.name, values, "", ("false", "true")))
            continue
        is_percent = spec.unit is None and has_text(column)
        result.append(Column(spec.name, values, "%" if is_percent else unit))
    shapes = {column.values.shape for column in result}
    if len(shapes) > 1 or any(len(shape) != 1 for shape in shapes):
        sizes = format_list(f"{column.label} has shape {column.values.shape}" for column in result)
        raise InputError(f"the columns must be flat and of one length: {sizes}")
    emit_warning(
        find_conversion(unit, spec).warning for unit, spec in zip(units, specs, strict=True)
    )
    return result


def _is_boolean(column: Any, values: FloatArray) -> bool:
    """Return whether a column, whose numbers are `values`, holds True and False."""
    if values.ndim != 1 or not len(rows := np.flatnonzero((values == 0) | (values == 1))):
        return False
    if len(rows) + np.isnan(values).sum() < len(values):
        return False
    collector = collect_categories(getattr(column, "iloc", column)[rows[0] : rows[0] + 1])
    return bool(
        collector and {"false", "true"}.intersection(collector.factorize_cells().categories)
    )


def read_rows(data: Any, specs: Sequence[ColumnSpec]) -> FloatArray:
    """As `read_columns`, but return one array of rows by columns."""
    return np.column_stack([column.values for column in read_columns(data, specs)])


def _select_all(data: Any) -> tuple[list[Any], list[str], tuple[ColumnSpec, ...]]:
    labels, get_column = _index_table(data)
    is_dataset = is_instance(data, "xarray", "Dataset")
    positions = [i for i, label in enumerate(labels) if not is_dataset or label in data.data_vars]
    names = [flatten_label(labels[position]) for position in positions]
    if duplicates := sorted(name for name, count in Counter(names).items() if count > 1):
        raise InputError(f"there are several columns named {format_list(duplicates)}: keep one")
    units = [split_label(name)[1] for name in names]
    return list(map(get_column, positions)), units, tuple(map(ColumnSpec, names))
