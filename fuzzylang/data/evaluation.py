"""Evaluating a function on other libraries' arrays and tables, with results of the same type."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import dask.array as da
lazy import pandas as pd
lazy import polars as pl
lazy import xarray as xr
lazy from pandas.api.internals import create_dataframe_from_blocks

from fuzzylang.data import deferred
from fuzzylang.data.arrays import convert_column
from fuzzylang.data.category_columns import TextEncoder, encode_cells
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.frames import (
    PLAIN_TYPES,
    align_series,
    get_pandas_labels,
    normalize_table,
    select_columns,
    unwrap_column,
)
from fuzzylang.data.libraries import (
    are_plain_arrays,
    find_column_type,
    is_array,
    is_frame,
    is_instance,
)
from fuzzylang.data.matching import match_columns
from fuzzylang.data.rasters import apply_to_rasters, get_georeference
from fuzzylang.data.results import get_numpy_type, to_arrow, to_numpy, to_pandas, to_polars
from fuzzylang.data.scalars import emit_warning
from fuzzylang.data.units import find_conversion
from fuzzylang.diagnostics import InputError, format_list

type ArrayFunction = Callable[[Sequence[NDArray[Any]], int | None], tuple[Any, list[str]]]
"""Takes an array for each input and a thread limit. Returns the results, as a list of
`ResultColumn` or stacked in one array, and warning messages. It must be picklable for Dask and
Polars queries."""


@functools.lru_cache
def _get_pandas_header(outputs: tuple[ColumnSpec, ...]) -> Any:
    """Building an index of strings takes longer than evaluating a small frame."""
    return pd.Index([spec.name for spec in outputs])


def _build_pandas_frame(results: NDArray[Any], index: Any, outputs: tuple[ColumnSpec, ...]) -> Any:
    """Wrap an array of outputs by rows, in half the time that the constructor takes."""
    blocks = [(results, np.arange(len(results)))]
    return create_dataframe_from_blocks(blocks, index, _get_pandas_header(outputs).view())


@functools.lru_cache
def _find_unitless_columns(labels: tuple[Any, ...], inputs: tuple[ColumnSpec, ...]) -> list[int]:
    """Return the position of each input; none if a label states a unit, or is not a string."""
    if not all(type(label) is str for label in labels):
        return []
    matches = match_columns(labels, inputs)
    return [] if any(match.unit for match in matches) else [match.position for match in matches]


def evaluate_plain_frame(
    function: ArrayFunction,
    inputs: tuple[ColumnSpec, ...],
    outputs: tuple[ColumnSpec, ...],
    frame: Any,
    threads: int | None,
) -> Any:
    """As `Evaluation.evaluate_table` for a pandas frame, or None unless it needs no conversion.

    On a few rows the general dispatch takes several times as long as the evaluation. No input or
    output may have categories.
    """
    positions = _find_unitless_columns(tuple(get_pandas_labels(frame.columns)), inputs)
    columns = list(map(frame._get_column_array, positions))
    if not are_plain_arrays(columns):
        return None
    results, messages = function(columns, threads)
    if messages:
        emit_warning(messages)
    return _build_pandas_frame(results, frame.index, outputs)


@dataclass(slots=True)
class Evaluation:
    """One call of `function` on a table or on columns, which issues at most one warning."""

    function: ArrayFunction
    inputs: tuple[ColumnSpec, ...]
    outputs: tuple[ColumnSpec, ...]
    threads: int | None = None
    encode_text: TextEncoder = encode_cells
    has_details: bool = False
    """Whether `outputs` has further columns, so that even an array's results need names."""
    units: Sequence[str] = ()
    """The unit that the data states for each input."""
    messages: list[str] = field(default_factory=list)

    def evaluate_table(self, table: Any) -> Any:
        """Evaluate a table that has a column for each input.

        Parameters
        ----------
        table
            A frame, a dataset, a mapping of columns, or a foreign array of rows by inputs.

        Returns
        -------
        A table of the same type with a column for each output; a lazy one stays lazy. An array
        with no type of table gives one column, or a tuple of several.

        Raises
        ------
        InputError
            If a column is missing, ambiguous, not numeric, or in a unit of another dimension.
        """
        table = normalize_table(table, self.inputs)
        result = self._map_table(table, self._unwrap_columns(*select_columns(table, self.inputs)))
        if self.messages:
            emit_warning(self.messages)
        return result

    def evaluate_columns(self, values: Sequence[Any], units: Sequence[str]) -> Any:
        """Evaluate a column or a number for each input, broadcast together.

        Parameters
        ----------
        values
            Arrays, series, rasters, expressions or numbers.
        units
            The unit that each value's label states, or "".

        Returns
        -------
        A sequence with a column for each output, of the same type as the inputs.

        Raises
        ------
        InputError
            If the values cannot be converted or paired.
        """
        results = self.map_columns(self._unwrap_columns(values, units))
        if self.messages:
            emit_warning(self.messages)
        return results

    def _unwrap_columns(self, values: Sequence[Any], units: Sequence[str]) -> Sequence[Any]:
        """Decode the values and check their units now, even if the evaluation is deferred."""
        pairs = map(unwrap_column, values, units, self.inputs, strict=True)
        columns, self.units = zip(*pairs, strict=True)
        if any(self.units):
            conversions = map(find_conversion, self.units, self.inputs, strict=True)
            self.messages += [conversion.warning for conversion in conversions]
        return list(columns)

    def _map_table(self, table: Any, columns: Sequence[Any]) -> Any:
        if is_instance(table, "pandas", "DataFrame"):
            results = self.map_arrays(columns)
            if isinstance(results, np.ndarray):
                return _build_pandas_frame(results, table.index, self.outputs)
            return pd.DataFrame(
                self._name_columns(map(to_pandas, results)), table.index, copy=False
            )
        if is_instance(table, "dask.dataframe", "DataFrame"):
            return deferred.map_dask_series(self, columns)
        if is_instance(table, "polars", "LazyFrame"):
            # With no rows, a column of the wrong type fails now and not when the query runs.
            empty = pl.DataFrame(schema=table.collect_schema())
            self.map_arrays(select_columns(empty, self.inputs)[0])
            return table.select(self.map_columns(columns))
        if is_instance(table, "polars", "DataFrame"):
            return pl.DataFrame(
                list(map(to_polars, self.map_arrays(columns), self.outputs, strict=True))
            )
        if is_instance(table, "pyarrow", "Table", "RecordBatch"):
            return table.from_pydict(self._name_columns(map(to_arrow, self.map_arrays(columns))))
        results = self.map_columns(columns)
        named = self._name_columns(results)
        if is_array(table) and len(results) == 1:
            return results[0]
        if is_instance(table, "xarray", "Dataset", "DataArray"):
            return xr.Dataset(named, attrs=get_georeference([table.attrs]))
        if is_array(table) and self.has_details:
            return named
        if is_instance(table, "dask.array", "Array"):
            return da.hstack([result[:, None] for result in results], allow_unknown_chunksizes=True)
        if is_array(table):
            return tuple(results)
        if isinstance(table, np.ndarray):
            fields = [(spec.name, get_numpy_type(spec)) for spec in self.outputs]
            return np.rec.fromarrays(results, fields).view(type(table))
        return named

    def _name_columns(self, columns: Iterable[Any]) -> dict[str, Any]:
        return {spec.name: column for spec, column in zip(self.outputs, columns, strict=True)}

    def map_columns(self, values: Sequence[Any]) -> Any:
        """Map decoded columns to a column for each output, dispatching on their library."""
        if all(type(value) in PLAIN_TYPES for value in values):
            return self.map_to_numpy(values)
        for spec, value in zip(self.inputs, values, strict=True):
            if is_frame(value):
                raise InputError(
                    f"{spec.name} is given a whole table. Give one column, or use batch()."
                )
        types = set(filter(None, map(find_column_type, values)))
        libraries = {library for library, _ in types}
        if len(libraries) > 1:
            raise InputError(
                f"the inputs mix {format_list(sorted(libraries))}, whose rows cannot be matched: "
                "convert them to one of these"
            )
        if "xarray" in libraries:
            return apply_to_rasters(self._map_chunked_arrays, values, self.outputs)
        if "dask.dataframe" in libraries:
            frame = deferred.map_dask_series(self, values)
            return [frame[spec.name] for spec in self.outputs]
        if ("polars", "Expr") in types:
            return deferred.map_polars_expressions(self, values)
        return self._map_series(values) if libraries else self._map_chunked_arrays(values)

    def map_arrays(self, values: Sequence[Any]) -> Any:
        """Map in-memory values, paired by position, to the results of `function`."""
        encoders = repeat(self.encode_text, len(values))
        arrays = list(map(convert_column, values, self.units, self.inputs, encoders, strict=True))
        results, messages = self.function(arrays, self.threads)
        self.messages += messages
        return results

    def map_to_numpy(self, values: Sequence[Any]) -> list[Any]:
        """As `map_arrays`, but return a NumPy array for each output."""
        return list(map(to_numpy, self.map_arrays(values)))

    def _map_chunked_arrays(self, values: Sequence[Any]) -> Any:
        if any(is_instance(value, "dask.array", "Array") for value in values):
            return deferred.map_dask_arrays(self, values)
        return self.map_to_numpy(values)

    def _map_series(self, values: Sequence[Any]) -> list[Any]:
        values, index = align_series(values, self.inputs)
        results, series_type = self.map_arrays(values), pl.Series if index is None else pd.Series
        for spec, value in zip(self.inputs, values, strict=True):
            if isinstance(value, series_type) and value.shape != results[0].shape:
                raise InputError(
                    f"{spec.name} is a series of length {len(value)}, but the inputs broadcast to "
                    f"{results[0].shape}. Pass .to_numpy() of it to get an array of that shape."
                )
        pairs = zip(self.outputs, results, strict=True)
        if index is None:
            return [to_polars(column, spec) for spec, column in pairs]
        return [
            pd.Series(to_pandas(column), index, name=spec.name, copy=False)
            for spec, column in pairs
        ]
