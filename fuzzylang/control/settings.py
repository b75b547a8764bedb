"""The settings of a fuzzy PID, as constants of its rule-base and of its source text."""

import math
from collections.abc import Mapping
from typing import Any

from fuzzylang import language
from fuzzylang.control.kernels import PIDSettings
from fuzzylang.control.validation import validate_number
from fuzzylang.diagnostics import InputError
from fuzzylang.model import Constant, RuleBase
from fuzzylang.model.pid_constants import find_settings


def parse_limits(limits: Any) -> dict[str, float]:
    """Return `limits` as the settings `min_control` and `max_control`."""
    if limits is None:
        return {}
    try:
        low, high = limits
        return {
            "min_control": -math.inf if low is None else float(low),
            "max_control": math.inf if high is None else float(high),
        }
    except TypeError, ValueError:
        raise InputError(f"limits must be a pair such as (-12, 12), got {limits!r:.60}") from None


def read_settings(rulebase: RuleBase) -> PIDSettings:
    """Return the settings that the constants of a rule-base give, with defaults for the others."""
    values = {name: float(c.value) for name, c in find_settings(rulebase.constants).items()}
    if "dt" not in values:
        raise InputError(
            "a fuzzy PID needs its sample time: give dt, or declare it as in: const dt = 0.01"
        )
    values.setdefault("filter_time", validate_number("dt", values["dt"], "positive"))
    validate_number("filter_time", values["filter_time"], "non-negative")
    settings = PIDSettings(**values)
    if not settings.min_control < settings.max_control:
        raise InputError(
            f"min_control must be below max_control, got the limits "
            f"({settings.min_control:g}, {settings.max_control:g})"
        )
    return settings


def write_settings(rulebase: RuleBase, values: Mapping[str, Any]) -> RuleBase:
    """Return the rule-base with a constant for each setting in `values`, except an infinite limit.

    A constant that already has its value stays as written, so it may remain a formula.
    """
    declared = find_settings(rulebase.constants)
    constants = {constant.name: constant for constant in rulebase.constants}
    for name, value in values.items():
        constant_name = declared[name].name if name in declared else name.replace("_", "-")
        if (name, value) in (("min_control", -math.inf), ("max_control", math.inf)):
            constants.pop(constant_name, None)
        elif name not in declared or declared[name].value != validate_number(name, value):
            constants[constant_name] = Constant(
                name=constant_name, value=validate_number(name, value)
            )
    if tuple(constants.values()) == rulebase.constants:
        return rulebase
    return rulebase.replace(constants=tuple(constants.values()))


def rewrite_source(text: str, rulebase: RuleBase) -> str:
    """Return `text` with the numbers of `rulebase`, and with its further constants at the end."""
    declared = {constant.name for constant in language.loads(text).constants}
    lines = [f"const {c.name} = 0" for c in rulebase.constants if c.name not in declared]
    if lines:
        line_end = "\r\n" if "\r\n" in text else "\n"
        text = line_end.join([text.rstrip("\r\n"), "", *lines, ""])
    return language.rewrite(text, rulebase)
