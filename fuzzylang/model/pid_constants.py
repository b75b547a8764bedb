"""The constants that make a rule-base a fuzzy PID controller; see `fuzzylang.control`."""

from collections.abc import Iterable

from fuzzylang.model.names import normalize_name
from fuzzylang.model.numbers import Constant

GAIN_NAMES = ("error_gain", "rate_gain", "output_gain", "integral_gain", "error_integral_gain")
SETTING_NAMES = ("dt", *GAIN_NAMES, "filter_time", "min_control", "max_control")
_SETTINGS_BY_KEY = {normalize_name(name): name for name in SETTING_NAMES}


def get_setting_name(constant_name: str) -> str | None:
    """Return the setting that a constant of this name holds, or None."""
    return _SETTINGS_BY_KEY.get(normalize_name(constant_name))


def find_settings(constants: Iterable[Constant]) -> dict[str, Constant]:
    """Return the constants that hold settings, by the name of the setting."""
    return {name: constant for constant in constants if (name := get_setting_name(constant.name))}


def declares_pid(constants: Iterable[Constant]) -> bool:
    """Return whether the constants include `dt` and at least one gain."""
    settings = find_settings(constants)
    return "dt" in settings and not settings.keys().isdisjoint(GAIN_NAMES)
