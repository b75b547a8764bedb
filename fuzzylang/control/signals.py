"""References and disturbances as arrays of samples."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.diagnostics import InputError, RuleBaseError, format_list
from fuzzylang.language import formula

type SignalLike = float | str | Callable[[float], float] | Any
"""A constant, a formula or a function of the time t, or rows of (time, value)."""


def sample_signal(name: str, signal: SignalLike, times: FloatArray) -> FloatArray:
    """Return the value of `signal` at each of `times`. Error messages call it `name`."""
    if isinstance(signal, str):
        signal = _parse_signal(name, signal)
    values = to_real_array(list(map(signal, times.tolist())) if callable(signal) else signal, name)
    if values.ndim == 2 and values.shape[1] == 2 and len(values):
        values = _interpolate_table(name, values, times)
    if values.shape not in ((), times.shape):
        raise InputError(
            f"{name} must be a number, a formula of t, a function, rows of (time, value), or "
            f"{len(times):,} samples; got an array of shape {values.shape}"
        )
    values = np.broadcast_to(values, times.shape)
    if not (is_finite := np.isfinite(values)).all():
        raise InputError(f"{name} is not finite at t = {times[is_finite.argmin()]:g}")
    return values


def _parse_signal(name: str, text: str) -> Callable[[float], float]:
    try:
        # `t-1` would be one name.
        parsed = formula(text.replace("t-", "t - "))
    except RuleBaseError as error:
        reason = error.diagnostics[0].message
        raise InputError(f'{name} "{text:.80}" is not a formula of t: {reason}') from None
    if unknown := [variable for variable in parsed.get_variables() if variable != "t"]:
        raise InputError(f"the only variable of {name} is the time t, got {format_list(unknown)}")
    return lambda time: parsed.compute_value({"t": time})


def _interpolate_table(name: str, rows: FloatArray, times: FloatArray) -> FloatArray:
    """Join the rows by straight lines. Two rows with the same time are a jump."""
    knots, values = rows.T
    if not (np.isfinite(rows).all() and (np.diff(knots) >= 0).all()):
        raise InputError(f"the rows of {name} must be finite (time, value), in order of time")
    # A sample that rounding puts just before a jump belongs after it.
    nearest = knots[np.searchsorted(knots, times).clip(max=len(knots) - 1)]
    times = np.where(np.isclose(times, nearest, rtol=1e-12, atol=0), nearest, times)
    return np.asarray(np.interp(times, knots, values))
