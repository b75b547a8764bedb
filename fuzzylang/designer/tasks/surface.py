"""The figure of an output over one or two inputs."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis import Coverage
from fuzzylang.data.arrays import FloatArray
from fuzzylang.designer.figures import Figure, build_axis, escape_label, to_preview
from fuzzylang.designer.tasks.engines import compile_text
from fuzzylang.plot.data.colors import BLUE, RED, get_class_colors
from fuzzylang.plot.data.response import ResponseGrid, ResponseSlice
from fuzzylang.plot.data.variables import format_value, to_axis_position

type SurfaceStyle = Literal["surface", "contour", "preview"]
_SAMPLE_COUNTS = {"surface": 41, "contour": 61, "preview": 51}
_CURVE_SAMPLE_COUNT = 301
_UNKNOWN_COVERAGE = Coverage((), ({},))
"""With it, gaps are found by sampling, which is fast enough to follow a drag."""
_MARKER_STYLES: dict[str, dict[str, Any]] = {
    "gap found by check": {"symbol": "square-open", "color": RED, "size": 11},
    "counterexample": {"symbol": "x", "color": "#e0115f", "size": 11},
    "inputs": {"color": "white", "size": 11, "line": {"color": "black", "width": 2}},
}


class SurfaceRequest(NamedTuple):
    """What to draw. Each point has a number for every input."""

    text: str
    output: str
    axes: tuple[str, ...]
    style: SurfaceStyle
    point: dict[str, float]
    gap_points: Sequence[dict[str, float]] = ()
    counterexamples: Sequence[dict[str, float]] = ()


def build_surface_figure(request: SurfaceRequest) -> Figure:
    """Return a curve for one axis; otherwise a 3D surface, a contour plot or a heat map."""
    engine = compile_text(request.text)
    system = engine.system
    output = system.get_output(system.variable_indices[request.output])
    axes = [system.inputs[system.variable_indices[name]] for name in request.axes]
    response = ResponseSlice(engine, output, axes, request.point, _UNKNOWN_COVERAGE)
    is_curve = len(axes) == 1
    grid = response.sample_grid(_CURVE_SAMPLE_COUNT if is_curve else _SAMPLE_COUNTS[request.style])
    coordinates = list(map(_to_positions, axes, grid.coordinates, strict=True))
    values = _to_positions(output, grid.values)
    is_discrete = bool(output.categories) or response.has_categorical_axis
    is_3d = request.style == "surface" and not is_curve and not is_discrete
    if is_curve:
        mode = "markers" if response.has_categorical_axis else "lines"
        traces = [{"x": coordinates[0], "y": values, "mode": mode, "line": {"color": BLUE}}]
    else:
        kind = "heatmap" if is_discrete or request.style == "preview" else request.style
        traces = [_build_field(kind, coordinates, values, output)]
    traces[0] |= {"name": "", "showlegend": False}
    if not is_discrete:
        pairs = zip((*axes, output), "xyz", strict=False)
        traces[0]["hovertemplate"] = "<br>".join(f"{v.name} = %{{{key}:.5~g}}" for v, key in pairs)
    finite_values = values[np.isfinite(values)]
    floor = float(finite_values.min()) if finite_values.size else 0.0
    if grid.sampled_gaps.any():
        name = escape_label(response.describe_gaps(grid))
        traces.append(_build_gap_trace(grid, coordinates, floor, is_3d) | {"name": name})
    point_lists = request.gap_points, request.counterexamples, [request.point]
    for name, points in zip(_MARKER_STYLES, point_lists, strict=True):
        for is_on_slice in True, False:
            if selected := [p for p in points if response.contains_point(p) == is_on_slice]:
                trace = _build_marker_trace(response, selected, floor, is_3d)
                trace["marker"] = _MARKER_STYLES[name] | ({"size": 5} if is_3d else {})
                trace["name"] = name if is_on_slice else f"{name}, at other held values"
                traces.append(trace | {"opacity": 1 if is_on_slice else 0.55})
    layout_axes = dict(
        zip(("xaxis", "yaxis", "zaxis"), map(build_axis, (*axes, output)), strict=False)
    )
    if is_3d:
        layout_axes["zaxis"].pop("range", None)
        layout: dict[str, Any] = {"scene": layout_axes | {"camera": _choose_camera(values)}}
    else:
        layout = {name: layout_axes[name] for name in ("xaxis", "yaxis")}
    figure = {
        "data": traces,
        "layout": layout
        | {"showlegend": request.style != "preview", "uirevision": repr(request.axes)},
    }
    if request.style != "preview" or (output.categories and not is_curve):
        return figure
    # A caption replaces the color bar.
    ends = (finite_values.min(), finite_values.max()) if finite_values.size and not is_curve else ()
    texts = [format_value(output, float(end)) for end in ends]
    return to_preview(figure) | {
        "caption": "{} (dark) to {} (light)".format(*texts) if ends else ""
    }


def _build_marker_trace(
    response: ResponseSlice, points: list[dict[str, float]], floor: float, is_3d: bool
) -> dict[str, Any]:
    """Mark points at the height of their result, or at `floor`, if there is a value axis."""
    engine, output = response.engine, response.output
    columns: list[Any] = [[to_axis_position(v, p[v.name]) for p in points] for v in response.axes]
    if is_3d or len(columns) == 1:
        results, _ = engine.evaluate_columns([[p[name] for p in points] for name in engine.inputs])
        heights = _to_positions(output, results[engine.outputs.index(output.name)])
        columns.append(np.nan_to_num(heights, nan=floor))
    trace = {"type": "scatter3d" if is_3d else "scatter", "mode": "markers", "hoverinfo": "name"}
    return trace | dict(zip("xyz", columns, strict=False))


def _choose_camera(values: FloatArray) -> dict[str, Any]:
    """Look from the lowest corner, so that the surface hides as little of itself as possible."""
    corners = np.nan_to_num(values[np.ix_([0, -1], [0, -1])], nan=math.inf)
    row, column = divmod(int(corners.argmin()), 2)
    eye = {"x": 1.1 if column else -1.1, "y": 1.8 if row else -1.8, "z": 1.0}
    return {"eye": eye, "center": {"z": -0.1}}


def _to_positions(variable: ir.Variable, values: FloatArray) -> FloatArray:
    """Convert the codes of categories to their indices. The result is contiguous, for JSON."""
    if not variable.categories:
        return np.ascontiguousarray(values)
    conditions = [values == code for code in variable.codes]
    return np.asarray(np.select(conditions, list(range(len(conditions))), math.nan), dtype=float)


def _build_field(
    kind: str,
    coordinates: list[FloatArray],
    values: FloatArray,
    output: ir.Output,
) -> dict[str, Any]:
    axis = build_axis(output)
    colorbar = {"title": axis["title"] | {"side": "right"}, "thickness": 12, "outlinewidth": 0}
    trace: dict[str, Any] = {"type": kind, "x": coordinates[0], "y": coordinates[1], "z": values}
    trace |= {"colorscale": "Viridis", "colorbar": colorbar}
    if count := len(output.categories):
        colors = enumerate(get_class_colors(count))
        trace["colorscale"] = [
            [(i + side) / count, color] for i, color in colors for side in (0, 1)
        ]
        trace["zmin"], trace["zmax"] = axis["range"]
        trace["colorbar"] |= {"tickvals": axis["tickvals"], "ticktext": axis["ticktext"]}
    if kind == "contour":
        # Rounding errors on a plateau would draw contours there, if it is at a contour's level.
        trace["z"] = values.astype(np.float32)
        trace |= {"ncontours": 21, "line": {"width": 0.5, "color": "#0005"}, "connectgaps": False}
    return trace


def _build_gap_trace(
    grid: ResponseGrid, coordinates: list[FloatArray], floor: float, is_3d: bool
) -> dict[str, Any]:
    """Mark the samples at which no rule fires, at the height `floor` if there is a value axis."""
    mask = grid.sampled_gaps
    if len(coordinates) == 1:
        x = coordinates[0][mask]
        return {"x": x, "y": [floor] * len(x), "mode": "markers", "marker": {"color": RED}}
    return {
        "type": "surface" if is_3d else "heatmap",
        "x": coordinates[0],
        "y": coordinates[1],
        "z": np.where(mask, floor, math.nan),
        "colorscale": [[0, RED], [1, RED]],
        "opacity": 0.55,
        "showscale": False,
        "showlegend": True,
        "hoverongaps": False,
        "hoverinfo": "x+y+name",
    }
