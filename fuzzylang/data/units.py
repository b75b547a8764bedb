"""Unit conversion and percentages. pint is imported only when two units differ as text."""

import functools
import math
import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

lazy import pint

from fuzzylang.data.columns import ColumnSpec
from fuzzylang.diagnostics import InputError

_MAX_UNIT_LENGTH = 60
_MAX_EXACT_INTEGER = 2**53
_PERCENT_TEXT = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}\D)([+-]?(?:\d+[.,]?\d*|[.,]\d+))\s*%")
_TEMPERATURE = re.compile(r"(?i)(?:[°º˚]|\bdeg(?:rees?)?)[ _]?([CFK])(?:elsius|ahrenheit|elvin)?\b")
_EXPONENT = re.compile(r"(?<=[^\W\d])(?:\*\*|\^)(?:-?\d|\(-?\d\))(?!\d)")


class Conversion(NamedTuple):
    """How the values of one column become values in a variable's unit."""

    function: Callable[[Any], Any] | None = None
    """Converts a float or a float64 array. None if the values are used as given."""
    note: str = ""
    """Describes the conversion, for the command to print."""
    warning: str = ""
    """Set if the units differ, and pint does not know one of them."""

    def convert_values(self, values: Any) -> Any:
        """Return `values` in the variable's unit."""
        return self.function(values) if self.function else values


_IDENTITY = Conversion()


@functools.lru_cache(maxsize=1024)
def find_conversion(unit: str, spec: ColumnSpec) -> Conversion:
    """Find the conversion from the unit that the data states to the unit of a variable.

    Parameters
    ----------
    unit
        The data's unit, or "" if it states none.
    spec
        The variable. One with no unit takes values as given, except that one whose range ends
        at 1 takes percentages as fractions.

    Returns
    -------
    Conversion

    Raises
    ------
    InputError
        If the units have different dimensions.
    """
    if _is_percent(unit) and spec.unit == "" and _find_percent_divisor(spec) == 100:
        note = f"{spec.name} is converted from {unit} to a fraction of 1."
        return Conversion(functools.partial(_apply_affine, 1.0, 0.0, 100.0), note)
    if not unit or not spec.unit or is_same_unit(unit, spec.unit):
        return _IDENTITY
    sources, targets = _parse_unit(unit), _parse_unit(spec.unit)
    for source, target in product(sources, targets):
        if function := _build_function(source, target):
            note = f"{spec.name} is converted from {unit} to {spec.unit}."
            return _IDENTITY if source == target else Conversion(function, note)
    if is_same_unit(unit.casefold(), spec.unit.casefold()):
        return _IDENTITY
    mismatch = f'the data for {spec.name} is in "{unit}", but {spec.name} is in "{spec.unit}"'
    if sources and targets:
        raise InputError(f"{mismatch}, which has another dimension. Correct one of the units.")
    unknown = spec.unit if sources else unit
    return Conversion(warning=f'{mismatch}. "{unknown}" is unknown, so values are used as given.')


def find_inverse_conversion(unit: str, spec: ColumnSpec) -> Conversion:
    """Return the inverse of `find_conversion(unit, spec)`."""
    if not find_conversion(unit, spec).function:
        return _IDENTITY
    return find_conversion(spec.unit or "1", spec._replace(unit=unit))


def is_same_unit(first: str, second: str) -> bool:
    """Return whether two units are equal as text, ignoring spaces."""
    return "".join(first.split()) == "".join(second.split())


def is_known_unit(text: str) -> bool:
    """Return whether `text` is a unit that can be converted."""
    return text == "%" or bool(_parse_unit(text))


def get_percent_divisor(unit: str, spec: ColumnSpec) -> int:
    """Return the divisor that takes the 85 of a cell `85%` to the unit of its column.

    Parameters
    ----------
    unit
        The unit that the column states, or "".
    spec
        The variable that the column is read for.

    Returns
    -------
    int
        1 or 100. The column's own conversion is applied afterwards.

    Raises
    ------
    InputError
        If the variable does not determine whether 85% is 85 or 0.85.
    """
    if find_conversion(unit, spec).function:
        if _is_percent(unit):
            return 1
        raise InputError(f'the data for {spec.name} has percentages, but its unit is "{unit}"')
    if divisor := _find_percent_divisor(spec):
        return divisor
    if spec.unit:
        raise InputError(f'{spec.name} is in "{spec.unit}", so it cannot take a percentage')
    raise InputError(
        f"a percentage is ambiguous for {spec.name}, which has no unit and no range that ends at "
        '1 or 100: 85% could be 85 or 0.85. Declare its unit as "%", or give plain numbers'
    )


def accepts_percent(spec: ColumnSpec) -> bool:
    """Return whether a percentage has a defined value for the variable."""
    return _find_percent_divisor(spec) is not None


def expects_percent_points(spec: ColumnSpec) -> bool:
    """Return whether the variable takes 85% as 85."""
    return spec.unit is not None and _find_percent_divisor(spec) == 1


def parse_percent(text: str) -> float | None:
    """Return 85.0 for the text `85%`, and None for text that is not an unambiguous percentage."""
    match = _PERCENT_TEXT.fullmatch(text.strip().replace("−", "-"))
    return float(match[1].replace(",", ".")) if match else None


def _is_percent(unit: str) -> bool:
    return bool(re.fullmatch(r"(?i)%[^/]*|per ?cent|pct", unit.strip()))


def _find_percent_divisor(spec: ColumnSpec) -> int | None:
    if spec.unit is None or _is_percent(spec.unit):
        return 1
    return None if spec.unit or not spec.range else {100.0: 1, 1.0: 100}.get(spec.range[1])


@functools.cache
def _get_registry(number_type: type = Fraction) -> Any:
    """With fractions, 18 km/h is exactly 5 m/s, so rounding does not cross the end of a range."""
    return pint.UnitRegistry(non_int_type=number_type)


@functools.lru_cache(maxsize=1024)
def _parse_unit(text: str) -> tuple[Any, ...]:
    """Return the pint units that `text` can mean, most literal first."""
    text = _TEMPERATURE.sub(lambda match: f"deg{match[1].upper()}", text)
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("·", "*").strip()
    spellings = [
        text,
        # The CF conventions write exponents with no operator: "m s-1", "m3/h".
        re.sub(r"(?<=[^\W\d])(-?\d)\b", r"^\1", text),
        re.sub(r"\b([CF])\b", r"deg\1", text),
        text.lower() if text.isupper() or (text.istitle() and len(text) > 3) else text,
        re.sub(r"(?i)^kmh$", "km/h", text),
    ]
    units = []
    for spelling in dict.fromkeys(spellings):
        # pint evaluates arithmetic, and a tower of powers would not finish.
        has_power = re.search(r"\*\s*\*|\^|\d[eE]", _EXPONENT.sub("", spelling))
        if spelling and len(spelling) <= _MAX_UNIT_LENGTH and not has_power:
            registry = _get_registry()
            try:
                units.append(registry.parse_units(spelling))
            except Exception:  # pint's parser raises many types, including AssertionError.
                continue
    return tuple(units)


def _get_angle_exponent(unit: Any) -> Any:
    root = _get_registry().get_root_units(unit)[1]
    return dict(_get_factors(root)).get("radian", 0)


def _build_function(source: Any, target: Any) -> Callable[[Any], Any] | None:
    """Return a picklable function from `source` to `target`, or None if there is none."""
    registry = _get_registry()
    if source.dimensionality != target.dimensionality:
        return None
    # pint takes the radian as 1, which would make 60 rpm equal to 6.28 Hz.
    if exponent := _get_angle_exponent(target) - _get_angle_exponent(source):
        if not re.search("hertz|revolution|turn", repr((source, target))):
            return None
        source = source * registry.turn**exponent
    try:
        zero, one, two = (registry.convert(Fraction(x), source, target) for x in range(3))
    except pint.DimensionalityError:  # a temperature and a temperature difference
        return None
    except TypeError:  # a logarithmic unit, which has no exact arithmetic
        zero = one = two = math.nan
    if not math.isclose(two - one, one - zero):
        names = ("*".join(f"{n}**{e}" for n, e in _get_factors(u)) for u in (source, target))
        return functools.partial(_apply_nonlinear, *names)
    scale, offset = Fraction(one - zero), Fraction(zero)
    divisor = math.lcm(scale.denominator, offset.denominator)
    if divisor * max(1.0, abs(float(scale))) > _MAX_EXACT_INTEGER:
        divisor = 1
    return functools.partial(
        _apply_affine, *map(float, (scale * divisor, offset * divisor, divisor))
    )


def _get_factors(unit: Any) -> Any:
    return _get_registry().Quantity(1, unit).unit_items()


def _apply_affine(scale: float, offset: float, divisor: float, values: Any) -> Any:
    return (values * scale + offset) / divisor


def _apply_nonlinear(source: str, target: str, values: Any) -> Any:
    return _get_registry(float).convert(values, source, target)
