"""Searches that are exact to one floating-point number."""

import math
import struct
from collections.abc import Callable

_SIGN_BIT = 1 << 63


def next_float_up(x: float) -> float:
    """Return the smallest float above x."""
    return math.nextafter(x, math.inf)


def next_float_down(x: float) -> float:
    """Return the largest float below x."""
    return math.nextafter(x, -math.inf)


def bisect_boundary(predicate: Callable[[float], bool], low: float, high: float) -> float:
    """Return the last float at which `predicate` is as at `low`; it changes once before `high`."""
    initial, left, right = predicate(low), _to_ordinal(low), _to_ordinal(high)
    while right - left > 1:
        middle = (left + right) // 2
        is_unchanged = predicate(_from_ordinal(middle)) == initial
        left, right = (middle, right) if is_unchanged else (left, middle)
    return _from_ordinal(left)


def _to_ordinal(x: float) -> int:
    """Map floats to integers in the same order, so that bisection takes 64 steps at any scale."""
    bits: int = struct.unpack("Q", struct.pack("d", x))[0]
    return _SIGN_BIT - bits if bits & _SIGN_BIT else bits


def _from_ordinal(ordinal: int) -> float:
    bits = _SIGN_BIT - ordinal if ordinal < 0 else ordinal
    value: float = struct.unpack("d", struct.pack("Q", bits))[0]
    return value
