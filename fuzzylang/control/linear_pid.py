"""The `.fz` text of the fuzzy PID that equals a linear one."""

import math
from typing import Any

from fuzzylang.control.settings import parse_limits
from fuzzylang.control.validation import validate_number
from fuzzylang.diagnostics import InputError
from fuzzylang.language import format_text
from fuzzylang.language.printer import format_number

_TERMS = ("NB", "NS", "Z", "PS", "PB")
_ERROR_PEAKS = (-1.0, -0.5, 0.0, 0.5, 1.0)
_TEMPLATE = """\
# A fuzzy PID controller. The inputs are the scaled error and its scaled rate.
system pid with and = product, outside = clamp

{constants}

input error in [-1, 1]
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)
# The outer terms cover the spike in the rate that a step of the reference causes.
input rate in [-{max_rate}, {max_rate}]
  NB, NS, Z, PS, PB = partition(-{max_rate}, -0.5, 0, 0.5, {max_rate})
output action

table action
  | error \\ rate | NB | NS | Z | PS | PB |
{rows}

require action increases with error
require action increases with rate
"""


def format_linear_pid(
    kp: float, ki: float, kd: float, dt: float, max_error: float, limits: Any, filter_time: Any
) -> str:
    """Return a controller whose rules give error + rate; see `FuzzyPID.from_pid`."""
    kp, ki, kd = map(validate_number, ("kp", "ki", "kd"), (kp, ki, kd), strict=True)
    dt = validate_number("dt", dt, "positive")
    max_error = validate_number("max_error", max_error, "positive")
    if kd and not kp:
        raise InputError(f"kp must not be 0 if kd is not, got kd = {kd:g}")
    derivative_time = kd / kp if kd else 0.0
    if filter_time is None:
        filter_time = max(abs(derivative_time) / 10, dt)
    filter_time = validate_number("filter_time", filter_time, "non-negative")
    # The filtered rate is (error - filtered previous error) / (filter_time + dt).
    max_rate = max(1, math.ceil(2 * abs(derivative_time) / (filter_time + dt) - 1e-9))
    settings = {
        "dt": dt,
        "error_gain": 1 / max_error,
        "rate_gain": derivative_time / max_error,
        "output_gain": kp * max_error,
        "integral_gain": 0.0,
        "error_integral_gain": ki,
        "filter_time": filter_time,
        **{name: limit for name, limit in parse_limits(limits).items() if not math.isinf(limit)},
    }
    constants = (
        f"const {name.replace('_', '-')} = {_format_setting(name, value)}"
        for name, value in settings.items()
    )
    rate_peaks = (-max_rate, -0.5, 0.0, 0.5, max_rate)
    rows = (
        f"  | {term} | {' | '.join(format_number(error + rate) for rate in rate_peaks)} |"
        for term, error in zip(_TERMS, _ERROR_PEAKS, strict=True)
    )
    return format_text(
        _TEMPLATE.format(constants="\n".join(constants), max_rate=max_rate, rows="\n".join(rows))
    )


def _format_setting(name: str, value: float) -> str:
    """Return 15 digits, which hide the rounding error of a quotient such as 0.3 / 3."""
    return format_number(float(f"{validate_number(name, value):.15g}"))
