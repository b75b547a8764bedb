"""Converting a column of words or booleans to category codes."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa

from fuzzylang.data.categories import describe_unknown_category, find_column_code
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.libraries import is_instance
from fuzzylang.diagnostics import InputError

type CodeResolver = Callable[[Any, int], float]
"""Takes a cell and its row index. Returns the cell's code, or raises `InputError`."""
type TextEncoder = Callable[[Any, CodeResolver], NDArray[np.float64]]
"""As `encode_cells`."""


def encode_cells(cells: Any, resolve_code: CodeResolver) -> NDArray[np.float64]:
    """Return the code of each cell of a flat NumPy, Arrow or Polars array.

    `resolve_code` is called for the first occurrence of each distinct cell.
    """
    if isinstance(cells, np.ndarray):
        items = cells.tolist()
    else:
        items = cells.to_list() if hasattr(cells, "to_list") else cells.to_pylist()
    codes: dict[Any, float] = {}
    for row, item in enumerate(items):
        if item not in codes:
            codes[item] = resolve_code(item, row)
    return np.fromiter(map(codes.__getitem__, items), np.float64, len(items))


def encode_column(
    values: Any, spec: ColumnSpec, encode_text: TextEncoder = encode_cells
) -> NDArray[np.float64] | None:
    """Convert a column of words or booleans to the codes of a categorical variable.

    Parameters
    ----------
    values
        One value, a sequence, or an array or series of any supported library.
    spec
        The variable.
    encode_text
        The function that encodes a column of strings or objects.

    Returns
    -------
    numpy.ndarray or None
        The codes, with NaN for a missing value. None if the column's type holds neither words nor
        booleans.

    Raises
    ------
    InputError
        If a cell matches no category.
    """
    codes: NDArray[np.float64] | None = _ColumnEncoder(spec, encode_text).encode_values(values)
    return codes


class _ColumnEncoder:
    def __init__(self, spec: ColumnSpec, encode_text: TextEncoder) -> None:
        self._spec, self._encode_text = spec, encode_text

    def encode_values(self, values: Any) -> Any:
        if is_instance(values, "pandas", "Series", "Index"):
            values = values.array
        if is_instance(values, "pandas.api.extensions", "ExtensionArray"):
            return self._encode_pandas(values)
        if is_instance(values, "polars", "Series"):
            return self._encode_polars(values)
        if is_instance(values, "pyarrow", "Array", "ChunkedArray"):
            return self._encode_arrow(values)
        is_sequence = isinstance(values, list | tuple)
        if is_sequence and set(map(type, values)) <= {int, float}:
            return None
        # NumPy would turn the NaN and booleans of a mixed list into text or numbers.
        return self._encode_numpy(np.array(values, object) if is_sequence else values)

    def _encode_numpy(self, values: Any) -> Any:
        array = np.asanyarray(values)
        if array.dtype.kind not in "bOUT":
            return None
        if isinstance(array, np.ma.MaskedArray):
            array = np.where(np.ma.getmaskarray(array), np.array(None), array.data.astype(object))
        if array.dtype.kind == "b":
            codes = self._encode_dictionary(array.ravel().view(np.int8), [False, True])
            return codes.reshape(array.shape)
        try:
            return self._encode_text(array.ravel(), self._resolve_code).reshape(array.shape)
        except TypeError as error:
            raise InputError(f"each cell of {self._spec.name} must be one value: {error}") from None

    def _encode_pandas(self, array: Any) -> Any:
        if isinstance(array, pd.Categorical):
            if array.categories.dtype.kind in "fiu":
                return None
            return self._encode_dictionary(array.codes, array.categories.tolist())
        if isinstance(array, pd.arrays.ArrowExtensionArray):
            return self._encode_arrow(array.__arrow_array__())
        if isinstance(array, pd.arrays.BooleanArray):
            return self._encode_dictionary(array.to_numpy(np.int8, na_value=-1), [False, True])
        return self._encode_numpy(np.asarray(array)) if array.dtype.kind in "bO" else None

    def _encode_polars(self, series: Any) -> Any:
        if series.dtype == pl.Boolean:
            indices = series.cast(pl.Int8).fill_null(-1).to_numpy()
            return self._encode_dictionary(indices, [False, True])
        if series.dtype in (pl.String, pl.Categorical, pl.Enum):
            return self._encode_text(series, self._resolve_code)
        return self._encode_numpy(series.to_numpy()) if series.dtype == pl.Object else None

    def _encode_arrow(self, array: Any) -> Any:
        if pa.types.is_dictionary(array.type):
            if not (_is_arrow_text(array.type.value_type) or array.type.value_type == pa.bool_()):
                return None
            array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            indices = array.indices.cast(pa.int32()).fill_null(-1).to_numpy()
            return self._encode_dictionary(indices, array.dictionary.to_pylist())
        if pa.types.is_boolean(array.type):
            indices = array.cast(pa.int8()).fill_null(-1).to_numpy()
            return self._encode_dictionary(indices, [False, True])
        return self._encode_text(array, self._resolve_code) if _is_arrow_text(array.type) else None

    def _encode_dictionary(self, indices: NDArray[Any], dictionary: list[Any]) -> Any:
        """Encode `dictionary[indices]`, where -1 is a null. An unused entry may be any word."""
        codes = [find_column_code(entry, self._spec) for entry in dictionary]
        table = np.array([math.inf if code is None else code for code in codes] + [math.nan])
        result = table[indices]
        if None in codes and len(unknown_rows := np.flatnonzero(np.isinf(result))):
            self._resolve_code(dictionary[indices[unknown_rows[0]]], int(unknown_rows[0]))
        return result

    def _resolve_code(self, cell: Any, row: int) -> float:
        code = find_column_code(cell, self._spec)
        if code is None:
            message, hint = describe_unknown_category(cell, self._spec)
            raise InputError(f"row {row}: {message}: {hint}")
        return code


def _is_arrow_text(data_type: Any) -> bool:
    return str(data_type) in ("string", "large_string", "string_view")
