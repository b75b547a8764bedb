"""An evaluation as a task in a Dask graph or a Polars query."""

import functools
import pickle
import threading
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
lazy import dask.array as da
lazy import dask.dataframe as dd
lazy import pandas as pd
lazy import polars as pl

from fuzzylang.data.arrays import convert_column, fill_masked, to_real_array
from fuzzylang.data.results import (
    get_numpy_type,
    get_pandas_type,
    get_polars_type,
    to_numpy,
    to_polars,
)
from fuzzylang.data.scalars import emit_warning
from fuzzylang.diagnostics import InputError

if TYPE_CHECKING:
    from fuzzylang.data.evaluation import Evaluation

_LOCK = threading.Lock()


@functools.lru_cache(maxsize=16)
def _deserialize_payload(payload: bytes) -> Any:
    return pickle.loads(zlib.decompress(payload))


class _Task:
    """Evaluates one chunk on one thread. The function travels as bytes, loaded once a process."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.payload = zlib.compress(pickle.dumps(evaluation.function), 1)
        self.create_evaluation = functools.partial(
            type(evaluation),
            inputs=evaluation.inputs,
            outputs=evaluation.outputs,
            threads=1,
            encode_text=evaluation.encode_text,
            units=evaluation.units,
        )
        self.outputs = evaluation.outputs
        self.names = [spec.name for spec in evaluation.outputs]
        self.record = np.dtype([(spec.name, get_numpy_type(spec)) for spec in self.outputs])

    def evaluate_chunk(self, values: Sequence[Any], keep_index: bool = False) -> Any:
        with _LOCK:
            evaluation = self.create_evaluation(_deserialize_payload(self.payload))
        results = evaluation.map_columns(values) if keep_index else evaluation.map_arrays(values)
        emit_warning(evaluation.messages, "in one chunk, ")
        return results

    # Dask names its tasks after these methods.
    def fuzzy_block(self, *blocks: Any) -> Any:
        results = list(map(to_numpy, self.evaluate_chunk(blocks)))
        if len(results) == 1:
            return results[0]
        records = np.empty(np.shape(results[0]), self.record)
        for name, result in zip(self.names, results, strict=True):
            records[name] = result
        return records

    def fuzzy_frame(self, *values: Any) -> Any:
        columns = zip(self.evaluate_chunk(values, keep_index=True), self.outputs, strict=True)
        return pd.concat([column.astype(get_pandas_type(spec)) for column, spec in columns], axis=1)

    def fuzzy_struct(self, columns: Sequence[Any]) -> Any:
        results = map(to_polars, self.evaluate_chunk(columns), self.outputs, strict=True)
        return pl.DataFrame(list(results)).to_struct()


def _convert_constants(
    evaluation: Evaluation, values: Sequence[Any], lazy_type: type
) -> tuple[_Task, list[Any]]:
    """Convert the in-memory values now. Return them, and a task that converts only the others."""
    values, units, specs = list(values), list(evaluation.units), list(evaluation.inputs)
    for index, spec in enumerate(evaluation.inputs):
        if not isinstance(values[index], lazy_type):
            values[index], units[index] = convert_column(values[index], units[index], spec), ""
            specs[index] = spec._replace(categories=())
    return _Task(replace(evaluation, inputs=tuple(specs), units=units)), values


def map_dask_arrays(evaluation: Evaluation, values: Sequence[Any]) -> list[Any]:
    """Map arrays that broadcast to a Dask array for each output.

    Raises
    ------
    InputError
        If an array is not numeric, or the shapes do not broadcast.
    """
    task, values = _convert_constants(evaluation, values, da.Array)
    arrays = [v if isinstance(v, da.Array) else da.from_array(v, asarray=False) for v in values]
    for spec, array in zip(evaluation.inputs, arrays, strict=True):
        if not spec.categories:
            to_real_array(np.empty(0, array.dtype), spec.name)
    # Blocks are paired by their axes, counted from the last as in broadcasting.
    pairs = [part for array in arrays for part in (array, tuple(range(array.ndim))[::-1])]
    axes = max(pairs[1::2], key=len)
    meta = np.empty((0,) * len(axes), task.record if len(task.names) > 1 else task.record[0])
    try:
        result = da.blockwise(task.fuzzy_block, axes, *pairs, dtype=meta.dtype, meta=meta)
    except ValueError:
        inputs = zip(evaluation.inputs, arrays, strict=True)
        shapes = ", ".join(f"{spec.name} has {array.shape}" for spec, array in inputs)
        raise InputError(f"the shapes of the inputs do not broadcast: {shapes}") from None
    return [result[name] for name in task.names] if len(task.names) > 1 else [result]


def map_dask_series(evaluation: Evaluation, values: Sequence[Any]) -> Any:
    """Map Dask series and numbers to a Dask frame of the outputs.

    Raises
    ------
    InputError
        If a value is not numeric, or the series are partitioned differently.
    """
    values = [value.to_series() if isinstance(value, dd.Index) else value for value in values]
    samples = []
    for spec, unit, value in zip(evaluation.inputs, evaluation.units, values, strict=True):
        if isinstance(value, dd.Series):
            samples.append(dd.utils.make_meta(value))
            convert_column(samples[-1], unit, spec)
        elif np.ndim(value):
            raise InputError(
                f"beside a Dask series, {spec.name} must be one too, or a single number"
            )
        elif not hasattr(value, "compute"):
            convert_column(value, unit, spec)
    if len({value.npartitions for value in values if isinstance(value, dd.Series)}) > 1:
        raise InputError("the Dask series are split differently: join them in one data frame")
    task = _Task(evaluation)
    meta = pd.DataFrame(index=samples[0].index, columns=task.names)
    meta = meta.astype({spec.name: get_pandas_type(spec) for spec in task.outputs})
    return dd.map_partitions(task.fuzzy_frame, *values, meta=meta)


def map_polars_expressions(evaluation: Evaluation, values: Sequence[Any]) -> list[Any]:
    """Map Polars expressions and numbers to an expression for each output.

    Raises
    ------
    InputError
        If a value that is not an expression is not numeric or not flat.
    """
    task, values = _convert_constants(evaluation, values, pl.Expr)
    expressions = []
    for spec, value in zip(evaluation.inputs, values, strict=True):
        if not isinstance(value, pl.Expr):
            array = fill_masked(value)
            if array.ndim > 1:
                raise InputError(f"beside a Polars expression, {spec.name} must be flat")
            value = pl.lit(array if array.ndim else array.item())
        expressions.append(value)
    results = pl.map_batches(
        expressions,
        task.fuzzy_struct,
        pl.Struct({spec.name: get_polars_type(spec) for spec in task.outputs}),
        # So that Polars streams the rows on its own threads, and makes no call for each group.
        is_elementwise=True,
    )
    return [results.struct.field(name) for name in task.names]
