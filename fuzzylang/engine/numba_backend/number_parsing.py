"""Parsing the plain decimal numbers of delimited text, with no Python object for each cell.

A number is its digits times a power of ten. Each factor is held as the sum of two floats, which
gives the product to about 100 bits. If the rounding of that is in doubt, or a cell has any other
form, its column is left to the general parser. Every result is therefore correctly rounded.
"""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine.numba_backend.compiler import compile_function

_MAX_EXPONENT = 100
_MAX_DIGITS_PREFIX = 10**18
"""Below this, one more digit fits in 64 bits."""
_RELATIVE_ERROR_BOUND = 2.0**-98
_SPLIT_FACTOR = 2.0**27 + 1
_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _NINE, _LOWER_E, _UPPER_E = b'\n "+-09eE'
_SIGNATURE = (
    "void(Array(uint8, 1, 'C', readonly=True), int64, int64, int64[::1], float64[:, ::1], "
    "float64[:, ::1], boolean[::1])"
)


@cache
def _compute_powers() -> FloatArray:
    """Return each power of ten as its nearest float and the remainder."""
    powers = (Fraction(10) ** exponent for exponent in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1))
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in powers])


def _split_float(x: float) -> tuple[float, float]:
    """Return two floats of at most 26 bits whose sum is `x` (Veltkamp)."""
    scaled = _SPLIT_FACTOR * x
    high = scaled - (scaled - x)
    return high, x - high


def _scale_digits(digits: Any, power: float, power_remainder: float) -> float:
    """Return digits × (power + power_remainder), or NaN if it is too near a rounding boundary."""
    rounded = float(digits)
    remainder = float(np.int64(digits - np.uint64(rounded)))
    product = rounded * power
    (a, b), (c, d) = _split_float(rounded), _split_float(power)
    error = ((a * c - product) + a * d + b * c) + b * d  # exact (Dekker)
    error += rounded * power_remainder + remainder * power
    margin = product * _RELATIVE_ERROR_BOUND
    result = product + (error + margin)
    return result if result == product + (error - margin) else math.nan


def _parse_number(data: Any, index: int, mark: int, powers: Any) -> tuple[float, int]:
    """Return the number that starts at `index`, or NaN, and the index after it."""
    sign = -1.0 if data[index] == _MINUS else 1.0
    index += data[index] == _MINUS or data[index] == _PLUS
    start, mark_index, digits = index, -1, np.uint64(0)
    while True:
        byte = data[np.uint64(index)]  # unsigned, so that Numba does not test for a negative index
        if _ZERO <= byte <= _NINE and digits < np.uint64(_MAX_DIGITS_PREFIX):
            digits = digits * np.uint64(10) + np.uint64(byte - _ZERO)
        elif byte == mark and mark_index < 0:
            mark_index = index
        else:
            break
        index += 1
    is_valid = index - start > (mark_index >= 0)
    exponent = mark_index + 1 - index if mark_index >= 0 else 0
    if byte in (_LOWER_E, _UPPER_E):
        exponent_sign = -1 if data[index + 1] == _MINUS else 1
        index += 1 + (data[index + 1] == _MINUS or data[index + 1] == _PLUS)
        start, magnitude = index, 0
        while _ZERO <= data[index] <= _NINE and magnitude <= _MAX_EXPONENT:
            magnitude = 10 * magnitude + (data[index] - _ZERO)
            index += 1
        is_valid &= index > start
        exponent += exponent_sign * magnitude
    if not is_valid or abs(exponent) > _MAX_EXPONENT:
        return math.nan, index
    row = exponent + _MAX_EXPONENT
    return sign * _scale_digits(digits, powers[row, 0], powers[row, 1]), index


def _skip_spaces(data: Any, index: int, separator: int) -> int:
    while data[index] == _SPACE and separator != _SPACE:
        index += 1
    return index


def _parse_rows(
    data: Any, separator: int, mark: int, targets: Any, powers: Any, out: Any, is_parsed: Any
) -> None:
    """Each row of `out` has `len(targets)` cells in `data`, and a line feed after the last."""
    index = 0
    for row in range(out.shape[0]):
        for position in range(len(targets)):
            column = targets[position]
            end_byte = separator if position < len(targets) - 1 else _NEWLINE
            if column >= 0 and is_parsed[column]:
                index = _skip_spaces(data, index, separator)
                value = math.nan
                if data[index] != end_byte:
                    is_quoted = data[index] == _QUOTE
                    value, index = _parse_number(data, index + is_quoted, mark, powers)
                    is_closed = is_quoted and data[index] == _QUOTE
                    index = _skip_spaces(data, index + is_closed, separator)
                    is_complete = is_closed == is_quoted and data[index] == end_byte
                    is_parsed[column] = is_complete and not math.isnan(value)
                out[row, column] = value
            while data[np.uint64(index)] != end_byte:
                index += 1
            index += 1


def parse_columns(
    data: bytes, separator: int, mark: int, targets: list[int], out: FloatArray
) -> list[bool]:
    """The compiled `tables.numbers.ColumnParser`. An empty cell is NaN."""
    is_parsed = np.zeros(out.shape[1], np.bool_)
    is_parsed[[column for column in targets if column >= 0]] = True
    arguments = np.frombuffer(data, np.uint8), separator, mark, np.array(targets, np.int64)
    compile_function(_parse_rows, _SIGNATURE)(*arguments, _compute_powers(), out, is_parsed)
    return is_parsed.tolist()
