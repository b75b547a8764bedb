"""Result columns, which hold numbers or text, and their conversion to each library's type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa

from fuzzylang.data.columns import ColumnSpec


@dataclass(frozen=True, slots=True)
class TextColumn:
    """Dictionary-encoded text: the cells are `dictionary[indices]`, and index -1 is missing."""

    indices: NDArray[np.signedinteger]
    dictionary: Sequence[str]
    """Distinct strings."""

    @classmethod
    def from_codes(
        cls, values: NDArray[np.float64], codes: Sequence[float], dictionary: Sequence[str]
    ) -> Self:
        """Return the column in which `codes[i]` becomes `dictionary[i]`, and NaN is missing."""
        indices = np.full(np.shape(values), -1, np.min_scalar_type(-len(codes) - 1))
        for index, code in enumerate(codes):
            indices += (values == code) * indices.dtype.type(index + 1)
        return cls(indices, dictionary)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the cells."""
        return self.indices.shape


type ResultColumn = NDArray[np.float64] | TextColumn


def to_numpy(column: ResultColumn, missing: str | None = None) -> Any:
    """Return numbers unchanged, and text as an object array with `missing` for a missing cell."""
    if not isinstance(column, TextColumn):
        return column
    return np.array([*column.dictionary, missing], object)[column.indices]


def to_pandas(column: ResultColumn) -> Any:
    """Return numbers unchanged, and text as a pandas `Categorical`."""
    if not isinstance(column, TextColumn):
        return column
    return pd.Categorical.from_codes(column.indices, pd.Index(column.dictionary, dtype="str"))


def to_polars(column: ResultColumn, spec: ColumnSpec) -> Any:
    """Return a Polars series that has the name and type of `spec`."""
    if not isinstance(column, TextColumn):
        return pl.Series(spec.name, column)
    dictionary = pl.Series(spec.name, [*column.dictionary, None], get_polars_type(spec))
    return dictionary.gather(column.indices)


def to_arrow(column: ResultColumn) -> Any:
    """Return numbers unchanged, and text as an Arrow dictionary array."""
    if not isinstance(column, TextColumn):
        return column
    indices = pa.array(column.indices.astype(np.int32), mask=column.indices < 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(column.dictionary, pa.string()))


def get_numpy_type(spec: ColumnSpec) -> type:
    """Return the dtype of a result in a NumPy or Dask array."""
    return object if spec.is_text else np.float64


def get_pandas_type(spec: ColumnSpec) -> Any:
    """Return the dtype of a result in a Dask frame, which must be known before it is computed."""
    if spec.categories:
        return pd.CategoricalDtype(pd.Index(spec.categories, dtype="str"))
    return "str" if spec.is_text else np.float64


def get_polars_type(spec: ColumnSpec) -> Any:
    """Return the type of a result in a Polars frame."""
    if spec.categories:
        return pl.Enum(spec.categories)
    return pl.String if spec.is_text else pl.Float64
