"""Recognizing other libraries' types without importing the libraries."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

_LIBRARIES = ("pandas", "polars", "pyarrow", "xarray", "dask", "pint")
_FRAME_TYPES = (
    ("pandas", "DataFrame"),
    ("polars", "DataFrame", "LazyFrame"),
    ("pyarrow", "Table", "RecordBatch"),
    ("xarray", "Dataset"),
    ("dask.dataframe", "DataFrame"),
)
_COLUMN_TYPES = (
    ("pandas", "Series"),
    ("polars", "Series"),
    ("polars", "Expr"),
    ("xarray", "DataArray"),
    ("xarray", "Variable"),
    ("dask.dataframe", "Series"),
)


def is_instance(value: Any, module: str, *class_names: str) -> bool:
    """`isinstance` with no import: a library that is not loaded has created no value."""
    value_type: type = type(value)
    return _is_subclass(value_type, module, class_names)


@functools.lru_cache(maxsize=1024)
def _is_subclass(value_type: Any, module: str, class_names: tuple[str, ...]) -> bool:
    library = sys.modules.get(module)
    return any(issubclass(value_type, getattr(library, name, ())) for name in class_names)


def is_foreign(value: object) -> bool:
    """Return whether `value` belongs to a library whose labels, units or laziness matter."""
    value_type: type = type(value)
    return bool(_get_libraries(value_type))


def is_quantity(value: object) -> bool:
    """Return whether `value` is a pint quantity, of any registry."""
    value_type: type = type(value)
    return "pint" in _get_libraries(value_type) and hasattr(value, "magnitude")


@functools.lru_cache
def _get_libraries(value_type: type) -> set[str]:
    return {base.__module__.partition(".")[0] for base in value_type.__mro__} & {*_LIBRARIES}


def is_frame(data: Any) -> bool:
    """Return whether `data` is a table of a library that is read directly."""
    data_type: type = type(data)
    return _is_frame_type(data_type)


@functools.lru_cache
def _is_frame_type(data_type: type) -> bool:
    return any(_is_subclass(data_type, module, tuple(names)) for module, *names in _FRAME_TYPES)


def find_column_type(value: Any) -> tuple[str, str] | None:
    """Return the module and class of a series, a raster or an expression; None for others."""
    value_type: type = type(value)
    return _find_column_type(value_type)


@functools.lru_cache
def _find_column_type(value_type: type) -> tuple[str, str] | None:
    return next((t for t in _COLUMN_TYPES if _is_subclass(value_type, t[0], t[1:])), None)


def is_array(data: Any) -> bool:
    """Return whether `data` is one array or series, as opposed to named columns."""
    if is_instance(data, "numpy", "ndarray"):
        return not data.dtype.names
    if is_quantity(data) or is_instance(data, "polars", "Expr"):
        return True
    if is_instance(data, "pyarrow", "Array", "ChunkedArray"):
        return True
    return not is_frame(data) and hasattr(type(data), "dtype")


def is_column(value: Any) -> bool:
    """Return whether an argument of a call holds many values, as opposed to a single one."""
    if is_quantity(value):
        value = value.magnitude
    if is_foreign(value):
        return not is_instance(value, "pandas.api.typing", "NAType")
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def are_plain_arrays(values: Sequence[Any]) -> bool:
    """Return whether the values are numeric NumPy arrays, perhaps beside plain numbers."""
    has_array = False
    for value in values:
        value_type: type = type(value)
        if _is_ndarray_type(value_type) and value.dtype.kind in "fiub":
            has_array = True
        elif value_type is not float and value_type is not int:
            return False
    return has_array


@functools.lru_cache
def _is_ndarray_type(value_type: type) -> bool:
    return value_type is getattr(sys.modules.get("numpy"), "ndarray", None)


def needs_adapter(rows: Any) -> bool:
    """Return whether `rows` is a frame, a mapping or a foreign array, and not plain rows."""
    rows_type: type = type(rows)
    if _is_ndarray_type(rows_type) or is_instance(rows, "numpy", "ndarray"):
        return rows.dtype.names is not None
    return is_foreign(rows) or hasattr(rows, "keys") or hasattr(rows, "columns")
