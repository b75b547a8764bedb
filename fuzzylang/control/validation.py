"""Validation of the numeric arguments of this package."""

import math
from typing import Any, Literal

from fuzzylang.diagnostics import InputError


def validate_number(
    name: str, value: Any, kind: Literal["finite", "positive", "non-negative"] = "finite"
) -> float:
    """Return `value` as a float, or raise `InputError` unless it is a finite number of `kind`."""
    try:
        number = math.nan if isinstance(value, str) else float(value)
    except TypeError, ValueError, OverflowError:
        number = math.nan
    is_in_range = {"finite": True, "positive": number > 0, "non-negative": number >= 0}[kind]
    if not (math.isfinite(number) and is_in_range):
        raise InputError(f"{name} must be a {kind} number, got {value!r:.60}")
    return number
