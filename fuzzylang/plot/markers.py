"""Labeled points on the plot of a slice."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from fuzzylang import ir
from fuzzylang.plot.data.colors import RED
from fuzzylang.plot.data.response import ResponseSlice
from fuzzylang.plot.text import SMALL_FONT, fit_text, get_axes_size, get_text_properties


def _to_position(variable: ir.Variable, value: Any) -> float:
    return variable.categories.index(value) if isinstance(value, str) else float(value)


def mark_points(
    ax: Axes,
    response: ResponseSlice,
    points: Sequence[Mapping[str, Any]],
    values: Sequence[float | str | None],
    label: str,
) -> None:
    """Draw joined markers at points of the slice, where the output has `values`."""
    columns = [[_to_position(v, point[v.name]) for point in points] for v in response.axes]
    if ax.name == "3d" or len(columns) == 1:
        floor = (ax.get_zlim() if ax.name == "3d" else ax.get_ylim())[0]  # type: ignore[attr-defined]
        columns.append([floor if y is None else _to_position(response.output, y) for y in values])
    style: dict[str, Any] = {"mfc": RED, "mec": "white", "ms": 9, "zorder": 5, "clip_on": False}
    ax.plot(*columns, "X-", color=RED, lw=1.5, scalex=False, scaley=False, gid="marker", **style)
    if ax.name == "3d":
        return
    # The label extends toward the center, so that it stays inside the axes.
    position = columns[0][-1], columns[1][-1]
    x, y = ax.transLimits.transform(position)
    text = fit_text(label, 0.48 * get_axes_size(ax)[0], SMALL_FONT, max_lines=3)
    properties: dict[str, Any] = get_text_properties(text, SMALL_FONT) | {"color": RED}
    ax.annotate(
        text,
        position,
        xytext=(-7 if x > 0.5 else 7, -7 if y > 0.75 else 7),
        textcoords="offset points",
        ha="right" if x > 0.5 else "left",
        va="top" if y > 0.75 else "bottom",
        path_effects=[withStroke(linewidth=3, foreground="white")],
        zorder=6,
        **properties,
    ).set_in_layout(False)
