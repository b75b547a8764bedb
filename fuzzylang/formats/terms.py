"""Conversion of other tools' terms, including the degenerate ones that those tools accept."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fuzzylang.formats.name_mappings import INFINITY_SUBSTITUTE, NameMapping
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.model import LowerShape
from fuzzylang.shapes import SHAPES

type ShapeSpec = tuple[str, Sequence[float]]
"""A shape's name and its parameters."""
type Postfix = list[float | str]


@dataclass
class ImportedTerm:
    """A term as a file declares it: a shape, or a formula of the file's variable names."""

    name: str
    span: Offsets
    shape: str | None = None
    parameters: Sequence[float] = ()
    height: float = 1.0
    formula: Postfix | None = None
    is_complement: bool = False
    """Whether the file's term is 1 minus this one."""
    lower: LowerShape | None = None
    lower_height: float | None = None
    lower_lag: float | None = None
    upper_formula: Postfix | None = None


def import_shape(
    text: SourceText,
    name: str,
    mapping: NameMapping,
    values: list[float],
    span: Offsets,
    *,
    allow_height: bool = False,
) -> ImportedTerm:
    """Return the term for a format's shape. With `allow_height`, one more value is a height."""
    shape, external_name = SHAPES[mapping.internal_name], mapping.external_name
    count = len(values) // 2 * 2 if shape.is_variadic else len(shape.parameters)
    if not count or len(values) not in (count, count + allow_height):
        message = f'"{external_name}" takes {count or "pairs of"} numbers, not {len(values)}'
        hint = f"give {', '.join(mapping.to_external_order(shape.parameters))}."
        raise text.make_error(message, hint, span, "bad-parameters")
    values, height = values[:count], (*values, 1.0)[count]
    term = ImportedTerm(name, span, height=height or 1.0)
    if mapping.is_ascending and values[0] >= values[1]:
        term.shape, term.parameters = _convert_degenerate_slope(mapping, *values)
    elif external_name in _UNORDERED_CONVERTERS and values != sorted(values):
        term.shape, term.parameters = _UNORDERED_CONVERTERS[external_name](*values)
    else:
        values = mapping.to_internal_order(values)
        if shape.name == "bell" and values[2] < 0 and height == 1:
            term.is_complement, values[2] = True, -values[2]
        term.shape, term.parameters = _normalize_shape(shape.name, values)
    if not all(map(math.isfinite, (*term.parameters, height))):
        feature = f'"{external_name}" with a parameter that is not finite'
        raise text.make_unsupported_error(feature, "give finite numbers.", span)
    if height == 0:
        term.shape, term.parameters = make_constant_shape(0.0, term.parameters[0])
    return term


def make_constant_shape(degree: float, position: float = 0.0) -> ShapeSpec:
    """Return the shape that is `degree` everywhere."""
    return "points", (position, degree)


def make_step(position: float, is_rising: bool) -> ShapeSpec:
    """Return the shape that is 1 at `position` and on one side of it, and 0 on the other."""
    return "points", (position, float(not is_rising), position, float(is_rising))


def _convert_degenerate_slope(mapping: NameMapping, a: float, b: float) -> ShapeSpec:
    """A ramp or s-curve whose ends meet or cross is a step, at a position that varies by tool."""
    positions = {
        "smf": (a + b) / 2,
        "zmf": (a + b) / 2,
        "SShape": math.nextafter(a, math.inf),
        "sShape": math.nextafter(a, math.inf),
        "linzmf": math.nextafter(a, -math.inf),
    }
    return make_step(positions.get(mapping.external_name, a), is_rising=mapping.order == (0, 1))


def _convert_fuzzylite_trapezoid(a: float, b: float, c: float, d: float) -> ShapeSpec:
    """fuzzylite's trapezoid is 0 outside [a, d]. Inside, it rises before b and falls after c."""
    if not a < d:
        return make_constant_shape(0.0, a) if d < a else ("singleton", (a,))
    top = max(a, b)
    if top <= min(c, d):
        return _normalize_shape("trapezoid", [a, top, min(c, d), d])
    rise = (min(b, d), (min(b, d) - a) / (b - a)) if a < b else ()
    fall = (top, (d - top) / (d - c)) if top < d else ()
    return "points", (a, 0.0, *rise, *fall, d, 0.0)


def _convert_matlab_trapezoid(a: float, b: float, c: float, d: float) -> ShapeSpec:
    """MATLAB's trapezoid is the minimum of its sides, which may cross below 1."""
    if not (a <= b and c <= d and a < d):
        return "trapezoid", (a, b, c, d)
    height = (d - a) / (b - a + d - c)
    return "points", (a, 0.0, a + height * (b - a), height, d, 0.0)


_UNORDERED_CONVERTERS: dict[str, Callable[..., ShapeSpec]] = {
    "Trapezoid": _convert_fuzzylite_trapezoid,
    "Triangle": lambda a, b, c: _convert_fuzzylite_trapezoid(a, b, b, c),
    "trapmf": _convert_matlab_trapezoid,
}


def _normalize_shape(name: str, values: list[float]) -> ShapeSpec:
    """Replace negative widths, zero slopes and infinite positions by valid equivalents."""
    kinds = SHAPES[name].get_parameter_kinds(values)
    # The sign of a width has no effect, except in the cosine.
    if name != "cosine":
        values = [abs(v) if kind == "width" else v for v, kind in zip(values, kinds, strict=True)]
    match name, values:
        case "ramp", [start, end] if start == end:
            return make_constant_shape(0.0, start)
        case ("sigmoid", [center, 0]) | ("bell", [center, _, 0]):
            return make_constant_shape(0.5, center)
        case "two-gaussians", [left, _, *right] if left == -INFINITY_SUBSTITUTE:
            return "left-gaussian", right
        case "two-gaussians", [*left, right, _] if right == INFINITY_SUBSTITUTE:
            return "right-gaussian", left
        case ("triangle" | "trapezoid" | "rectangle", _) if values == sorted(values):
            return _convert_infinite_corners(values) or (name, values)
    return name, values


def _convert_infinite_corners(values: list[float]) -> ShapeSpec | None:
    """Return the shoulder that a shape with a corner at infinity is, or None if it has none."""
    a, d = values[0], values[-1]
    b, c = (a, d) if len(values) == 2 else (values[1], values[-2])
    is_left_open = a == -math.inf or b == -INFINITY_SUBSTITUTE
    is_right_open = d == math.inf or c == INFINITY_SUBSTITUTE
    if is_left_open == is_right_open:
        return make_constant_shape(1.0) if is_left_open else None
    foot, top = (d, c) if is_left_open else (a, b)
    return make_step(top, is_rising=is_right_open) if foot == top else ("ramp", (foot, top))


def build_linear_formula(
    coefficients: Sequence[float], inputs: Sequence[str], constant: float
) -> Postfix:
    """Return a*x + b*y + ... + constant, without the addends that are 0."""
    addends: list[tuple[float, Postfix]]
    addends = [(c, [name, "*()"]) for c, name in zip(coefficients, inputs, strict=False) if c]
    if constant or not addends:
        addends.append((constant, []))
    postfix: Postfix = [addends[0][0], *addends[0][1]]
    for number, factor in addends[1:]:
        postfix += [abs(number), *factor, "-()" if number < 0 else "+()"]
    return postfix


def infer_range(terms: Sequence[ImportedTerm]) -> tuple[float, float]:
    """Return the range that jFuzzyLogic gives a variable that declares none."""
    ends = [
        x for term in terms if term.shape for x in _estimate_support(term.shape, term.parameters)
    ]
    low, high = min(ends, default=0.0), max(ends, default=1.0)
    return (low, high) if low < high else (low - max(1, abs(low)), high + max(1, abs(high)))


def _estimate_support(name: str, values: Sequence[float]) -> list[float]:
    """Return positions whose minimum and maximum are the ends of a term in jFuzzyLogic."""
    kinds = SHAPES[name].get_parameter_kinds(values)
    if name == "bell" and values[2] > 0.01:
        radius = values[1] * 999 ** (0.5 / values[2])
        return [values[0] - radius, values[0] + radius]
    if name == "two-gaussians":
        return [values[0] - 4 * values[1], values[2] + 4 * values[3]]
    ends = []
    for value, kind, next_value, next_kind in zip(
        values, kinds, [*values[1:], 0], [*kinds[1:], ""], strict=True
    ):
        if kind == "position":
            radius = 9 / next_value if next_kind == "rate" and next_value else 0.0
            if next_kind == "width":
                radius = next_value / 2 if name == "cosine" else 4 * next_value
            ends += [value - radius, value + radius]
    return ends
