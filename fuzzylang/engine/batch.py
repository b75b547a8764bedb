"""Running a program over arrays, in chunks and on threads, with no copy of the whole input."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fuzzylang.data.arrays import FloatArray, fill_masked, to_real_array
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.ranges import OutsideCount, count_outside, get_warning_bounds
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.engine.program import Program, interpret_program
lazy from fuzzylang.engine.numba_backend import compile_function

type RowFunction = Callable[[FloatArray, FloatArray], bool]
"""Evaluates rows by inputs into rows by results, and returns whether any row has an error."""
type ChunkReader = Callable[[int, int], FloatArray]
"""Returns the rows from a start index to a stop index, by inputs."""
type ChunkObserver = Callable[[FloatArray, FloatArray, int, bool], None]
"""Receives a chunk's rows, its results, its first row's index, and whether it has errors."""

_FLOAT64 = np.dtype(np.float64)
_FIRST_CHUNK_ROWS = 448
_MIN_CHUNK_ROWS, _MAX_CHUNK_ROWS = 112, 56_000
_SECONDS_PER_CHUNK = 0.005
_MIN_SECONDS_PER_THREAD = 0.0004


def interpret_rows(program: Program, rows: FloatArray, out: FloatArray) -> bool:
    """As `NativeProgram.evaluate_rows`, in Python."""
    has_errors = False
    for index, row in enumerate(rows.tolist()):
        out[index], status_code = interpret_program(program, row)
        has_errors |= status_code != 0
    return has_errors


def _has_outside_value(rows: Any, bounds: Any) -> bool:
    """Compiled, this has no branch, and reads rows that are still in the CPU cache."""
    is_outside = False
    for column in range(rows.shape[1]):
        low, high = bounds[column, 0], bounds[column, 1]
        for row in range(rows.shape[0]):
            is_outside |= (rows[row, column] < low) | (rows[row, column] > high)
    return is_outside


class OutsideCounter:
    """Counts the values outside the inputs' ranges, at almost no cost where there are none."""

    def __init__(self, specs: Sequence[ColumnSpec], jit: bool) -> None:
        self._specs, self._bounds = specs, np.array(list(map(get_warning_bounds, specs)))
        signature = "boolean(Array(float64, 2, 'A', readonly=True), float64[:, ::1])"
        self._has_outside = compile_function(_has_outside_value, signature) if jit else None

    def count_outside(self, rows: FloatArray, first_row: int) -> list[OutsideCount]:
        """Return the counts for a chunk of rows that starts at `first_row`."""
        if self._has_outside is None or self._has_outside(rows, self._bounds):
            return count_outside(self._specs, rows, first_row)
        return []


def _is_native_array(array: Any) -> bool:
    """Return whether compiled code can read `array` with no conversion."""
    return type(array) is np.ndarray and array.dtype == _FLOAT64 and array.flags.aligned


def _fit_one_chunk(columns: Sequence[Any]) -> bool:
    """Return whether the columns are short float64 vectors of equal length."""
    shape: tuple[int, ...] = getattr(columns[0], "shape", ())
    for column in columns:
        if type(column) is not np.ndarray or column.dtype is not _FLOAT64 or column.shape != shape:
            return False
    return len(shape) == 1 and 0 < shape[0] <= _FIRST_CHUNK_ROWS


def _make_row_reader(table: NDArray[Any]) -> ChunkReader:
    if _is_native_array(table):
        return lambda start, stop: table[start:stop]
    return lambda start, stop: fill_masked(table[start:stop])


def _make_column_reader(
    columns: Sequence[NDArray[Any]], names: Sequence[str]
) -> tuple[ChunkReader, tuple[int, ...]]:
    """Return a reader of arrays that broadcast, and the shape that they broadcast to."""
    shapes = {column.shape for column in columns}
    try:
        shape = columns[0].shape if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        actual = ", ".join(f"{n} has {c.shape}" for n, c in zip(names, columns, strict=True))
        raise InputError(f"the shapes of the inputs do not broadcast: {actual}") from None
    masks = {i: c.mask for i, c in enumerate(columns) if type(c) is not np.ndarray and c.mask.any()}  # type: ignore[attr-defined]

    def read_chunk(start: int, stop: int) -> FloatArray:
        chunk = np.empty((len(columns), stop - start))
        for index, column in enumerate(columns):
            if column.shape == shape and column.ndim == 1:
                chunk[index] = column[start:stop]
            else:
                _copy_flat(np.asarray(column), shape, start, chunk[index])
        for index, mask in masks.items():
            is_masked = np.empty(stop - start, dtype=bool)
            _copy_flat(mask, shape, start, is_masked)
            chunk[index, is_masked] = np.nan
        return chunk.T

    return read_chunk, shape


def _copy_flat(array: NDArray[Any], shape: tuple[int, ...], start: int, out: NDArray[Any]) -> None:
    """out[:] = broadcast_to(array, shape).ravel()[start:], by slices, which are much faster."""
    if array.size == 1:
        out[:] = array.reshape(())
    elif array.shape == shape and (array.ndim == 1 or array.flags.c_contiguous):
        out[:] = array.reshape(-1)[start : start + len(out)]
    else:
        array, stride, copied_count = np.broadcast_to(array, shape), math.prod(shape[1:]), 0
        while copied_count < len(out):
            index, offset = divmod(start + copied_count, stride)
            slice_count = 0 if offset else (len(out) - copied_count) // stride
            part = out[copied_count : copied_count + (slice_count * stride or stride - offset)]
            if slice_count:
                part.reshape(slice_count, *shape[1:])[:] = array[index : index + slice_count]
            else:
                _copy_flat(array[index], shape[1:], offset, part)
            copied_count += len(part)


class BatchRunner:
    """Runs one program over arrays."""

    def __init__(self, function: RowFunction, inputs: Sequence[str], result_count: int) -> None:
        self._function, self._inputs, self._result_count = function, inputs, result_count
        self._row_shape = (len(inputs),)

    def validate_rows(self, rows: Any) -> NDArray[Any]:
        """Return `rows` as a real array of rows by inputs, or raise `InputError`."""
        table, width = to_real_array(rows, "the rows"), len(self._inputs)
        if table.ndim == 1 and (width == 1 or table.size == 0):
            table = table.reshape(-1, width)
        if table.ndim != 2 or table.shape[1] != width:
            raise InputError(
                f"expected rows of {width} inputs ({format_list(self._inputs)}), "
                f"of shape (n, {width}), not {table.shape}"
            )
        return table

    def evaluate_chunk(self, rows: FloatArray) -> FloatArray:
        """Map one or more rows by inputs to results by rows, on the calling thread."""
        out = np.empty((self._result_count, len(rows)))
        self._function(rows, out.T)
        return out

    def evaluate_rows(
        self, rows: Any, threads: int | None = None, observe: ChunkObserver | None = None
    ) -> FloatArray:
        """Map rows by inputs to rows by results."""
        is_native = _is_native_array(rows) and rows.shape[1:] == self._row_shape
        table = rows if is_native else self.validate_rows(rows)
        out = np.empty((len(table), self._result_count))
        is_short = 0 < len(table) <= _FIRST_CHUNK_ROWS and threads is None
        if is_short and (is_native or _is_native_array(table)):
            self._run_single_chunk(table, out, observe)
        else:
            self._run_chunks(_make_row_reader(table), out, threads, observe)
        return out

    def evaluate_columns(
        self,
        columns: Sequence[Any],
        threads: int | None = None,
        observe: ChunkObserver | None = None,
    ) -> FloatArray:
        """Map an array for each input, broadcast, to an array of shape (results, ...)."""
        if len(columns) != len(self._inputs):
            raise InputError(f"expected one array for each of {format_list(self._inputs)}")
        if _fit_one_chunk(columns):
            out = np.empty((self._result_count, len(columns[0])))
            self._run_single_chunk(np.array(columns).T, out.T, observe)
            return out
        arrays = list(map(to_real_array, columns, self._inputs, strict=True))
        read_chunk, shape = _make_column_reader(arrays, self._inputs)
        out = np.empty((self._result_count, math.prod(shape)))
        self._run_chunks(read_chunk, out.T, threads, observe)
        return out.reshape(len(out), *shape)

    def _run_chunks(
        self,
        read_chunk: ChunkReader,
        out: FloatArray,
        threads: int | None,
        observe: ChunkObserver | None,
    ) -> None:
        """Time the first chunk, and choose the chunk size and the thread count from that."""
        if threads is not None and not (isinstance(threads, int | np.integer) and threads > 0):
            raise InputError(f"threads must be a positive integer, got {threads!r}")

        def run_range(start: int, size: int) -> float:
            stop = min(start + size, len(out))
            start_time = time.perf_counter()
            rows = read_chunk(start, stop)
            has_errors = self._function(rows, out[start:stop])
            # The observer is not timed, since its first error builds a program.
            seconds = time.perf_counter() - start_time
            if observe:
                observe(rows, out[start:stop], start, has_errors)
            return seconds

        seconds = run_range(0, _FIRST_CHUNK_ROWS) if len(out) else 0.0
        if (remaining_count := len(out) - _FIRST_CHUNK_ROWS) <= 0:
            return
        seconds_per_row = max(seconds, 1e-6) / _FIRST_CHUNK_ROWS
        thread_count = int(seconds_per_row * remaining_count / _MIN_SECONDS_PER_THREAD)
        size = min(_MAX_CHUNK_ROWS, max(int(_SECONDS_PER_CHUNK / seconds_per_row), _MIN_CHUNK_ROWS))
        if thread_count > 1:
            thread_count = min(threads or _count_processors(), thread_count)
            size = min(size, -(-remaining_count // (4 * max(thread_count, 1))))
        starts = iter(range(_FIRST_CHUNK_ROWS, len(out), size))
        _run_in_threads(lambda start: run_range(start, size), starts, thread_count)

    def _run_single_chunk(
        self, rows: FloatArray, out: FloatArray, observe: ChunkObserver | None
    ) -> None:
        has_errors = self._function(rows, out)
        if observe:
            observe(rows, out, 0, has_errors)


def _count_processors() -> int:
    """Dask, joblib and job schedulers state a process's limit in OMP_NUM_THREADS."""
    limit, available = os.environ.get("OMP_NUM_THREADS", ""), os.process_cpu_count() or 1
    return min(int(limit), available) if limit.isdecimal() else available


def _run_in_threads(task: Callable[[int], object], items: Iterator[int], thread_count: int) -> None:
    """The calling thread works too, and no thread outlives the call, so `fork` is safe."""
    errors: list[BaseException] = []

    def run_tasks() -> None:
        try:
            for item in items:
                if errors:
                    break
                task(item)
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=run_tasks) for _ in range(thread_count - 1)]
    for thread in threads:
        thread.start()
    run_tasks()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
