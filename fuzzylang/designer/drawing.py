"""Curves as SVG paths. Both coordinates are percentages of the plot, from its top left corner."""

import math
from typing import Any

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.plot.data.colors import TERM_COLORS
from fuzzylang.plot.data.terms import Polyline, TermCurve
from fuzzylang.plot.data.variables import format_significant

type Limits = tuple[float, float]
type Drawing = dict[str, Any]
"""A stroked `line`, a filled `area`, and their `color`."""
_TERM_COLORS = (*TERM_COLORS[:-1], "#8a8f98")
"""The last color of the palette is too dark for the dark theme."""


def get_term_color(index: int) -> str:
    """Return the color of the term at `index`."""
    return _TERM_COLORS[index % len(_TERM_COLORS)]


def to_percent(x: Any, limits: Limits) -> Any:
    """Return the horizontal coordinate of a value or an array."""
    return np.round(100 * (x - limits[0]) / (limits[1] - limits[0]), 2)


def _format_points(x: FloatArray, y: FloatArray, limits: Limits) -> list[str]:
    heights = np.round(100 - 100 * np.nan_to_num(y), 2)
    return [
        f"{a},{b}" for a, b in zip(to_percent(x, limits).tolist(), heights.tolist(), strict=True)
    ]


def draw_polyline(
    x: FloatArray, y: FloatArray, limits: Limits, color: str, lower: Polyline | None = None
) -> Drawing:
    """Draw a membership function, filled down to 0 or, for type-2, down to `lower`."""
    if not len(x):
        return {"line": "", "area": "", "color": color}
    line = "M" + "L".join(_format_points(x, y, limits))
    if lower is None or not len(lower.x):
        return {"line": line, "area": f"{line}V100H{to_percent(x[0], limits)}Z", "color": color}
    bottom = "L".join(_format_points(*lower, limits)[::-1])
    paths = {"line": f"{line}M{bottom}", "area": f"{line}L{bottom}Z"}
    return paths | {"color": color, "isSolid": True}


def draw_bars(
    x: FloatArray, y: FloatArray, limits: Limits, color: str, width: float = 0
) -> Drawing:
    """Draw a bar of `width`, in axis units, at each point. With no width it is a stem."""
    is_finite = np.isfinite(x)
    size = round(100 * width / (limits[1] - limits[0]), 2)
    path = "".join(
        f"M{point}V100h{size}V{point.split(',')[1]}Z"
        for point in _format_points(x[is_finite] - width / 2, y[is_finite], limits)
    )
    return {"line": path, "area": path, "color": color, "isStem": not width}


def draw_term(
    curve: TermCurve, limits: Limits, color: str, slot: tuple[int, int] = (0, 1)
) -> Drawing:
    """Draw a term. `slot` is its index among the terms with bars, and their count."""
    if curve.style == "line":
        return draw_polyline(curve.x, curve.y, limits, color, curve.lower)
    if curve.style == "stem":
        return draw_bars(curve.x[-1:], curve.y[-1:], limits, color)
    index, count = slot
    width = 0.7 / count
    return draw_bars(curve.x + (index - (count - 1) / 2) * width, curve.y, limits, color, width)


def compute_ticks(variable: ir.Variable, limits: Limits) -> list[tuple[float, str]]:
    """Return the coordinate and the text of each tick: the categories, or round numbers."""
    if variable.categories:
        return [(to_percent(i, limits), name) for i, name in enumerate(variable.categories)]
    low, high = limits
    magnitude = 10 ** math.floor(math.log10((high - low) / 8))
    step = next(f * magnitude for f in (1, 2, 5, 10) if 8 * f * magnitude >= high - low)
    values = (i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [(to_percent(value, limits), format_significant(value, 10)) for value in values]


def compute_step(limits: Limits) -> float:
    """Return the power of ten to which a slider or a handle snaps: 200 to 2,000 on the axis."""
    return float(f"1e{math.floor(math.log10((limits[1] - limits[0]) / 200))}")
