"""Converting one value to a float in a variable's unit."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from fuzzylang.data.categories import describe_unknown_category, find_code, find_column_code
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.libraries import is_quantity
from fuzzylang.data.matching import match_columns
from fuzzylang.data.units import find_conversion, get_percent_divisor, parse_percent
from fuzzylang.diagnostics import FuzzyWarning, InputError, format_list

_PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(__file__)) + os.sep


def emit_warning(messages: Iterable[str], prefix: str = "") -> None:
    """Issue the non-empty `messages` as one `FuzzyWarning`, attributed to the package's caller."""
    if text := "\n".join(filter(None, messages)):
        warnings.warn(prefix + text, FuzzyWarning, skip_file_prefixes=(_PACKAGE_DIRECTORY,))


def split_quantity(value: Any, unit: str) -> tuple[Any, str]:
    """Return the magnitude and unit of a pint quantity, or else `value` and `unit` unchanged."""
    return (value.magnitude, f"{value.units:D}") if is_quantity(value) else (value, unit)


def convert_scalar(value: Any, unit: str, spec: ColumnSpec) -> float:
    """Convert one value to the unit of a variable.

    Parameters
    ----------
    value
        A number, a pint quantity, a percentage such as "85%", a category, or a null.
    unit
        The unit that the value's label states, or "".
    spec
        The variable.

    Returns
    -------
    float
        A category's code, or NaN for a missing value of an optional variable.

    Raises
    ------
    InputError
        If the value is not a finite number or a category, or its unit has another dimension.
    """
    if spec.categories and not (is_quantity(value) or (unit and spec.unit)):
        return _convert_category(value, spec)
    number = value
    if type(value) is not float:
        number, unit = split_quantity(value, unit)
        if isinstance(number, str) and (percent := parse_percent(number)) is not None:
            number = percent / get_percent_divisor(unit, spec)
        try:
            number = math.nan if isinstance(number, str | bytes | complex) else float(number)
        except TypeError, ValueError, OverflowError:
            number = math.nan
    if unit:
        conversion = find_conversion(unit, spec)
        emit_warning([conversion.warning])
        number = float(conversion.convert_values(number))
    if not (math.isfinite(number) or (spec.is_optional and _is_missing(value))):
        raise InputError(f"{spec.name} must be a finite number, not {value!r:.60}")
    return number  # type: ignore[no-any-return]


def _is_missing(value: Any) -> bool:
    code = find_code(split_quantity(value, "")[0], ())
    return code is not None and math.isnan(code)


def _convert_category(value: Any, spec: ColumnSpec) -> float:
    code = find_column_code(value, spec)
    if code is None:
        raise InputError(": ".join(describe_unknown_category(value, spec)))
    if math.isnan(code) and not spec.is_optional:
        raise InputError(
            f"{spec.name} is missing, got {value!r}. Give one of {format_list(spec.categories)}, "
            "or declare the input `with missing = ...`."
        )
    return code


def read_record(record: Mapping[Any, Any], specs: tuple[ColumnSpec, ...]) -> list[float]:
    """As `convert_scalar`, for the item of `record` that matches each specification."""
    labels = tuple(record.keys())
    matches = zip(match_columns(labels, specs), specs, strict=True)
    return [convert_scalar(record[labels[m.position]], m.unit, spec) for m, spec in matches]
