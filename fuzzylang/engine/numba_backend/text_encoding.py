"""Encoding a long column of words as category codes, with no Python code for each row.

Each cell is reduced to a 64-bit hash, and a small table maps the hashes to codes. Python resolves
only the first occurrence of each distinct cell.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
lazy import polars as pl
lazy import pyarrow as pa

from fuzzylang.data.arrays import FloatArray
from fuzzylang.data.category_columns import CodeResolver, encode_cells
from fuzzylang.data.libraries import is_instance
from fuzzylang.engine.numba_backend import builtin_call
from fuzzylang.engine.numba_backend.compiler import compile_function

_MIN_ROWS = 2_000
_CHUNK_ROWS = 32_768
_SLOT_BITS = 12
_SLOT_COUNT = 1 << _SLOT_BITS
_MAX_DISTINCT_CELLS = _SLOT_COUNT // 4
_MULTIPLIER = 0x9E3779B97F4A7C15
_EMPTY_KEY, _NULL_KEY = 0, 2
_MIN_WORD_COUNT = 2

_KEYS = "Array(uint64, 1, 'C', readonly=True)"
_LOOK_UP_SIGNATURE = f"UniTuple(int64, 2)({_KEYS}, int64, uint64[::1], float64[::1], float64[::1])"
_HASH_SIGNATURE = (
    "void(Array(int64, 1, 'C', readonly=True), "
    "Array(uint64, 1, 'A', readonly=True, aligned=False), uint64[::1])"
)


def _look_up_keys(keys: Any, start: int, slots: Any, codes: Any, out: Any) -> tuple[int, int]:
    """Write the codes from row `start` on. Return the first row with a new key, and its slot."""
    for index in range(start, len(keys)):
        row = np.uint64(index)  # unsigned, so that Numba does not test for a negative index
        key = keys[row] if keys[row] != _EMPTY_KEY else np.uint64(1)
        slot = (key * np.uint64(_MULTIPLIER)) >> np.uint64(64 - _SLOT_BITS)
        while slots[slot] != key:
            if slots[slot] == _EMPTY_KEY:
                slots[slot] = key
                return index, np.int64(slot)  # type: ignore[return-value]
            slot = (slot + np.uint64(1)) & np.uint64(_SLOT_COUNT - 1)
        out[row] = codes[slot]
    return len(keys), 0


def _hash_strings(offsets: Any, words: Any, keys: Any) -> None:
    """Hash the bytes between consecutive offsets. `words[i]` is the 8 bytes from byte i on."""
    for row in range(len(keys)):
        start, stop = offsets[row], offsets[row + 1]
        key = np.uint64(stop - start + 1) * np.uint64(_MULTIPLIER)
        # The same word count for most rows keeps the loop's branch predictable.
        for index in range(max(_MIN_WORD_COUNT, (stop - start + 7) >> 3)):
            position = start + 8 * index
            clamped = min(position, len(words) - 1)
            word = words[np.uint64(clamped)] >> np.uint64(8 * (position - clamped) & 63)
            half_bit_count = np.uint64(4 * max(0, min(8, stop - position)))
            mask = ((np.uint64(1) << half_bit_count) << half_bit_count) - np.uint64(1)
            key = (key ^ (word & mask)) * np.uint64(_MULTIPLIER)
            key ^= key >> np.uint64(29)
        keys[row] = key


def encode_text(cells: Any, resolve_code: CodeResolver) -> FloatArray:
    """As `encode_cells`, which it calls for a short column or one with many distinct cells."""
    if len(cells) < _MIN_ROWS or (hasher := _select_hasher(cells)) is None:
        return encode_cells(cells, resolve_code)
    look_up_keys = compile_function(_look_up_keys, _LOOK_UP_SIGNATURE)
    slots, codes = np.zeros(_SLOT_COUNT, np.uint64), np.empty(_SLOT_COUNT)
    out, first_row, distinct_count = np.empty(len(cells)), 0, 0
    for keys in hasher(cells):
        row, slot = look_up_keys(keys, 0, slots, codes, out[first_row:])
        while row < len(keys):
            if (distinct_count := distinct_count + 1) > _MAX_DISTINCT_CELLS:
                return encode_cells(cells, resolve_code)
            cell = cells[first_row + row]
            codes[slot] = resolve_code(
                cell.as_py() if hasattr(cell, "as_py") else cell, first_row + row
            )
            row, slot = look_up_keys(keys, row, slots, codes, out[first_row:])
        first_row += len(keys)
    return out


def _select_hasher(cells: Any) -> Callable[[Any], Iterator[Any]] | None:
    """Return the function that yields the keys of `cells` in chunks, if there is one."""
    if is_instance(cells, "polars", "Series"):
        return _hash_polars
    if not isinstance(cells, np.ndarray):
        return _hash_arrow
    if cells.dtype.kind == "U" and cells.itemsize:
        return _hash_fixed_width
    return _hash_objects if cells.dtype.kind == "O" and builtin_call.is_supported() else None


def _hash_polars(series: Any) -> Iterator[Any]:
    if series.dtype == pl.String:
        yield series.hash().to_numpy()
    else:
        yield (series.to_physical().cast(pl.UInt64) + _NULL_KEY + 1).fill_null(_NULL_KEY).to_numpy()


def _hash_objects(cells: Any) -> Iterator[Any]:
    for start in range(0, len(cells), _CHUNK_ROWS):
        yield builtin_call.hash_objects(cells[start : start + _CHUNK_ROWS])


def _hash_fixed_width(cells: Any) -> Iterator[Any]:
    for start in range(0, len(cells), _CHUNK_ROWS):
        chunk = np.ascontiguousarray(cells[start : start + _CHUNK_ROWS])
        yield _hash_buffer(np.arange(len(chunk) + 1) * chunk.itemsize, chunk.view(np.uint8))


def _hash_arrow(array: Any) -> Iterator[Any]:
    for part in getattr(array, "chunks", [array]):
        for start in range(0, len(part), _CHUNK_ROWS):
            chunk = part.slice(start, _CHUNK_ROWS)
            if chunk.type not in (pa.string(), pa.large_string()):
                chunk = chunk.cast(pa.large_string())
            _, offset_buffer, data = chunk.buffers()
            offset_type = np.dtype(np.int32 if chunk.type == pa.string() else np.int64)
            offsets = np.frombuffer(
                offset_buffer, offset_type, len(chunk) + 1, chunk.offset * offset_type.itemsize
            )
            keys = _hash_buffer(np.require(offsets, np.int64, ["C", "A"]), memoryview(data or b""))
            if chunk.null_count:
                np.putmask(keys, chunk.is_null().to_numpy(zero_copy_only=False), _NULL_KEY)
            yield keys


def _hash_buffer(offsets: Any, data: Any) -> Any:
    data = data if len(data) >= 8 else bytes(data).ljust(8)
    words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    keys = np.empty(len(offsets) - 1, np.uint64)
    compile_function(_hash_strings, _HASH_SIGNATURE)(offsets, words, keys)
    return keys
