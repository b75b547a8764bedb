"""Converting any library's array or series to a NumPy array in a variable's unit."""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa

from fuzzylang.data.categories import MISSING_WORDS, is_null
from fuzzylang.data.category_columns import TextEncoder, encode_cells, encode_column
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.libraries import is_instance, is_quantity
from fuzzylang.data.units import (
    accepts_percent,
    find_conversion,
    get_percent_divisor,
    parse_percent,
)
from fuzzylang.diagnostics import InputError

FloatArray = NDArray[np.float64]

_TEXT_KINDS = "OUST"
_PANDAS_REAL_TYPES = ("floating", "integer", "mixed-integer-float", "decimal", "boolean")
_ARROW_REAL_TYPES = ("integer", "floating", "decimal", "boolean", "null")


def to_real_array(values: Any, name: str) -> NDArray[Any]:
    """Return `values` as an array of real numbers, with no copy if possible. A mask is kept.

    Raises
    ------
    InputError
        If the values are ragged or are not real numbers. The message calls them `name`.
    """
    if type(values) is np.ndarray and values.dtype.kind == "f":
        return values
    array = _to_array(values, name)
    if array.dtype.kind not in "fiub":
        raise _make_type_error(name, "text" if array.dtype.kind in _TEXT_KINDS else array.dtype)
    return array


def fill_masked(array: NDArray[Any]) -> FloatArray:
    """Return a float64 array with NaN for each masked value."""
    return np.ma.filled(array.astype(np.float64, copy=False), np.nan)


def convert_column(
    values: Any, unit: str, spec: ColumnSpec, encode_text: TextEncoder = encode_cells
) -> NDArray[Any]:
    """Convert the in-memory values of one column to the unit of a variable.

    Parameters
    ----------
    values
        A number, a sequence, or an array or series of any supported library.
    unit
        The unit that the data states, or "".
    spec
        The variable.
    encode_text
        The function that converts words to category codes.

    Returns
    -------
    numpy.ndarray
        Real numbers or category codes, in which each null is NaN or masked.

    Raises
    ------
    InputError
        If the values are not real numbers, percentages or categories, or cannot be converted.
    """
    if spec.categories and (codes := encode_column(values, spec, encode_text)) is not None:
        return codes
    if type(values) is not np.ndarray:
        values = _export_values(values, spec)
    if type(values) is not np.ndarray or values.dtype.kind not in "fiub":
        values = _to_array(values, spec.name)
        if values.dtype.kind in _TEXT_KINDS:
            values = _parse_text(values, unit, spec)
        values = to_real_array(values, spec.name)
    if unit and (function := find_conversion(unit, spec).function):
        return np.asarray(function(fill_masked(values)))
    return values  # type: ignore[no-any-return]


def has_text(values: Any) -> bool:
    """Return whether a column that `convert_column` accepts holds text, that is, percentages."""
    array = _to_array(_export_values(values, ColumnSpec("")), "")
    return array.dtype.kind in _TEXT_KINDS and array.size > 0


def _to_array(values: Any, name: str) -> NDArray[Any]:
    first = values
    while isinstance(first, (list, tuple)) and first:
        # NumPy would drop their units. The first row shows the type of each column.
        if is_quantity(first[0]) or (first is not values and any(map(is_quantity, first))):
            raise InputError(f"{name} is a list of quantities: give one Quantity of an array")
        first = first[0]
    try:
        # NumPy drops the masks of a list's items.
        if isinstance(values, (list, tuple)) and any(
            issubclass(item_type, np.ma.MaskedArray) for item_type in set(map(type, values))
        ):
            values = np.ma.stack(values)
        array = np.asanyarray(values)
        if array.dtype.kind == "O" and not any(isinstance(v, str | bytes) for v in array.flat):
            array = _convert_objects(array)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be numbers in rows of equal length: {error}") from None
    return array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)


def _convert_objects(array: NDArray[Any]) -> FloatArray:
    try:
        return array.astype(np.float64)
    except TypeError:  # NumPy converts None, but not the null of pandas.
        items = [None if is_null(item) else item for item in array.flat]
        return np.array(items, np.float64).reshape(array.shape)


def _parse_text(cells: NDArray[Any], unit: str, spec: ColumnSpec) -> FloatArray:
    """Parse a column in which every text cell is a percentage or a missing value."""
    parsed: dict[Any, float] = {}
    for cell in dict.fromkeys(cell for cell in cells.flat if isinstance(cell, str | bytes)):
        text = str(cell)
        if text.strip().lower() in MISSING_WORDS:
            parsed[cell] = math.nan
        elif (percent := parse_percent(text)) is not None:
            parsed[cell] = percent / get_percent_divisor(unit, spec)
        else:
            raise _make_type_error(spec.name, f"text such as {text[:60]!r}")
    if spec.unit is None and cells.size and all(map(math.isnan, parsed.values())):
        raise _make_type_error(spec.name, "text")
    items = [parsed[cell] if isinstance(cell, str) else cell for cell in cells.ravel().tolist()]
    return fill_masked(to_real_array(items, spec.name)).reshape(cells.shape)


def _export_values(values: Any, spec: ColumnSpec) -> Any:
    """Use each library's own export, since one through Python objects is ten times slower."""
    if is_instance(values, "pandas", "Series", "Index") or is_instance(
        values, "pandas.api.extensions", "ExtensionArray"
    ):
        return _export_pandas(values, spec)
    if is_instance(values, "polars", "Series"):
        dtype = values.dtype
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return (values if dtype.is_float() else values.cast(pl.Float64)).to_numpy()
        if dtype == pl.String:
            _check_text_allowed(values, spec)
        elif dtype != pl.Object:
            raise _make_type_error(spec.name, dtype)
        return values.to_numpy()
    if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
        dtype = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
        if any(getattr(pa.types, f"is_{name}")(dtype) for name in _ARROW_REAL_TYPES):
            return values.cast(dtype).cast("float64", safe=False)
        if str(dtype) not in ("string", "large_string", "string_view"):
            raise _make_type_error(spec.name, dtype)
        return values.cast(dtype).to_numpy(zero_copy_only=False)
    return values


def _export_pandas(values: Any, spec: ColumnSpec) -> Any:
    dtype = values.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return values.to_numpy()
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.dtype.kind in "fiub":
        # A null's code is -1.
        categories = np.append(_export_pandas(dtype.categories, spec), np.nan)
        return categories[pd.Categorical(values).codes]
    if isinstance(dtype, pd.ArrowDtype) and dtype.type is Decimal:
        return _export_values(pa.array(values), spec)
    if dtype.kind in "mM":
        raise _make_type_error(spec.name, dtype)
    if dtype.type is str:
        _check_text_allowed(values, spec)
    elif dtype.kind in "fiub" or pd.api.types.infer_dtype(values) in _PANDAS_REAL_TYPES:
        return values.to_numpy(np.float64, na_value=np.nan)
    return np.where(values.isna(), np.nan, values.to_numpy(object))


def _check_text_allowed(values: Any, spec: ColumnSpec) -> None:
    """Reject the empty sample of a lazy text column, so that it fails before the query runs."""
    if not len(values) and not accepts_percent(spec):
        raise _make_type_error(spec.name, "text")


def _make_type_error(name: str, actual: object) -> InputError:
    return InputError(f"{name} must be real numbers, not {actual}")
