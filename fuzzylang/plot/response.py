"""The plot of an output over one or two inputs, with its gaps."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.mplot3d.art3d import Poly3DCollection  # type: ignore[import-untyped]

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.formats import RuleBaseLike
from fuzzylang.plot.axes import (
    COLORMAP,
    add_class_legend,
    add_colorbar,
    get_class_colormap,
    limit_tick_count,
    set_category_ticks,
    style_axes,
)
from fuzzylang.plot.data.colors import BLUE, RED
from fuzzylang.plot.data.counterexamples import find_counterexamples, get_violating_point
from fuzzylang.plot.data.response import (
    ResponseGrid,
    ResponseSlice,
    find_gaps,
    select_axes,
    to_engine,
)
from fuzzylang.plot.data.variables import (
    compute_axis_limits,
    find_variable,
    format_assignment,
    format_axis_label,
    select_outputs,
)
from fuzzylang.plot.figures import AxesLike, create_figure, create_panels, get_root_figure
from fuzzylang.plot.markers import mark_points
from fuzzylang.plot.text import (
    SMALL_FONT,
    get_axes_size,
    get_text_properties,
    set_axis_label,
    set_title,
)
lazy from fuzzylang.analysis.requirements import RequirementResult

_GAP_STYLE: dict[str, Any] = {"facecolor": "white", "edgecolor": RED, "hatch": "////", "lw": 0}
_TICK_STEPS = [1, 2, 2.5, 5, 10]
_NARROW_GAP_FRACTION = 0.01
"""A gap narrower than this fraction of a range is drawn as a line."""


def surface(
    rulebase: RuleBaseLike,
    x: str | None = None,
    y: str | None = None,
    *,
    output: str | None = None,
    at: Mapping[str, Any] | None = None,
    kind: Literal["surface", "contour"] | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Plot an output as a surface and a contour map over two inputs, or as a curve over one.

    A class output is drawn as colored regions. A categorical axis has one cell or bar for each
    category. Regions where no rule fires are hatched, and counterexamples are marked.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    x, y
        The inputs on the axes. The default is the two that the output's rules read most often.
    output
        The name of the output. The default is the last in evaluation order.
    at
        Values of other inputs: a number, a category, or None for a missing value. The default is
        the middle of the range, or the first category; or, if a requirement is refuted, its
        counterexample.
    kind
        "surface" or "contour", to draw only that one.
    ax
        The axes to draw in. 3D axes get the surface, and other axes get the map or the curve.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InputError
        If a name or value is invalid, an input is used twice, `kind` does not suit `ax`, or a 3D
        surface is requested for a variable with categories.
    """
    if kind not in (None, "surface", "contour"):
        raise InputError(f'kind must be "surface" or "contour", got {kind!r}')
    engine = to_engine(rulebase)
    system = ir.resolve_rulebase(engine.rulebase)
    target = select_outputs(system, output)[-1]
    held = {_find_input(system, name).name: value for name, value in (at or {}).items()}
    inputs = [_find_input(system, name) for name in (x, y) if name]
    inputs = inputs or select_axes(system, target, held)
    if len({variable.name for variable in inputs} - held.keys()) < len(inputs):
        raise InputError("an input can be x, or y, or held at a value, but only one of these")
    categorical = [variable.name for variable in (*inputs, target) if variable.categories]
    if len(inputs) == 1:
        panels = create_panels(ax, 1, (5.2, 2.0 if target.categories else 3.4))
    elif ax is None:
        kinds = [kind] if kind else ["contour"] if categorical else ["surface", "contour"]
        figure = create_figure(4.4 * len(kinds) + (1.2 if categorical else 0.3), 3.7)
        panels = [
            figure.add_subplot(1, len(kinds), index, projection="3d" if name == "surface" else None)
            for index, name in enumerate(kinds, 1)
        ]
    else:
        panels = list(np.asarray(ax, dtype=object).flat)
    for panel in panels:
        panel_kind = "curve" if len(inputs) == 1 else kind
        if panel_kind and (panel_kind == "surface") != (panel.name == "3d"):
            raise InputError('axes must have projection="3d" for a surface, and only for a surface')
        if panel.name == "3d" and categorical:
            raise InputError(
                f'{categorical[0]} has categories, so it has no 3D surface: use kind "contour"'
            )
    refuted = find_counterexamples(engine.rulebase, target)
    held = get_violating_point(refuted) | held
    response = ResponseSlice(engine, target, inputs, held, find_gaps(engine.rulebase)[target.name])
    for panel in panels:
        draw_response(panel, response, refuted)
    return get_root_figure(panels[0])


def _find_input(system: ir.System, name: str) -> ir.Input:
    for variable in (derived for derived in system.derived if derived.name == name):
        sources = (system.variables[i].name for i in sorted(system.get_input_reads(variable.index)))
        raise InputError(f"{name} is derived, not an input: use {format_list(sources)}")
    return find_variable(name, system.inputs, "input")


def label_axes(ax: Axes, response: ResponseSlice) -> None:
    """Label the axes of a slice, and name the held inputs in the title."""
    is_3d = ax.name == "3d"
    if held := [format_assignment(*item) for item in response.get_relevant_held_values()]:
        set_title(ax, f"at {format_list(held, 5)}")
    width, height = get_axes_size(ax)
    ax.set_xlim(compute_axis_limits(response.axes[0]))
    style_axes(ax)
    limit_tick_count(ax, response.axes[0], width)
    variables = [*response.axes, response.output]
    for name, variable in zip("xyz" if is_3d else "xy", variables, strict=False):
        axis = getattr(ax, f"{name}axis")
        length = 0.7 * height if is_3d else width if name == "x" else height
        set_axis_label(axis, format_axis_label(variable), length)
        if variable.categories:
            set_category_ticks(axis, variable, length)


def draw_response(
    ax: Axes, response: ResponseSlice, refuted: Sequence[RequirementResult] = ()
) -> None:
    """Draw a slice in the form that suits its variables and `ax`, and mark counterexamples."""
    label_axes(ax, response)
    if ax.name == "3d":
        _draw_surface(ax, response, response.sample_grid(41))
    else:
        _draw_flat_response(ax, response)
    for result in refuted:
        pairs = zip(result.counterexample, result.values, strict=True)
        if visible := [pair for pair in pairs if response.contains_point(pair[0])]:
            points, values = zip(*visible, strict=True)
            mark_points(ax, response, points, values, f"refuted: {result.label or result.text}")


def _draw_flat_response(ax: Axes, response: ResponseSlice) -> None:
    is_1d = len(response.axes) == 1
    # Class boundaries are not interpolated, so they need more samples than contours do.
    is_fine = response.output.categories and response.engine.jit
    grid = response.sample_grid(601 if is_1d else 481 if is_fine else 161)
    if response.output.categories:
        _draw_classes(ax, response, grid)
    elif is_1d:
        _draw_curve(ax, response, grid)
    else:
        _draw_map(ax, response, grid)
    _mark_gaps(ax, response, grid)


def _pad_limits(low: float, high: float) -> tuple[float, float]:
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def _compute_value_limits(output: ir.Output, values: FloatArray) -> tuple[float, float]:
    """Return the extremes of `values`, widened if they differ only by rounding error."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    scale = output.range[1] - output.range[0] if output.range else abs(high) or 1.0
    if high - low > 1e-7 * scale:
        return low, high
    if output.range and not finite.size:
        return output.range
    return low - 0.47 * scale, high + 0.53 * scale


def compute_cell_edges(response: ResponseSlice, grid: ResponseGrid) -> list[Any]:
    """Return for each axis the boundaries of the cells that are centered on the samples."""
    return [
        np.arange(len(x) + 1) - 0.5
        if variable.categories
        else np.concatenate([x[:1], (x[:-1] + x[1:]) / 2, x[-1:]])
        for variable, x in zip(response.axes, grid.coordinates, strict=True)
    ]


def _draw_curve(ax: Axes, response: ResponseSlice, grid: ResponseGrid) -> None:
    if response.has_categorical_axis:
        ax.bar(range(len(grid.values)), grid.values, 0.5, color=BLUE, zorder=3)
    else:
        has_value = np.pad(~np.isnan(grid.values), 1)
        isolated = np.flatnonzero(has_value[1:-1] & ~has_value[2:] & ~has_value[:-2]).tolist()
        markers: dict[str, Any] = {"marker": "o", "ms": 4, "markevery": isolated}
        ax.plot(*grid.coordinates, grid.values, c=BLUE, lw=1.8, clip_on=False, zorder=3, **markers)
        ax.set_ylim(_pad_limits(*_compute_value_limits(response.output, grid.values)))
    ax.grid(color="#e6e6e6", lw=0.6)
    ax.set_axisbelow(True)


def _draw_classes(ax: Axes, response: ResponseSlice, grid: ResponseGrid) -> None:
    indices = np.full(grid.values.shape, np.nan)
    for index, code in enumerate(response.output.codes):
        indices[grid.values == code] = index
    edges = compute_cell_edges(response, grid)
    if len(edges) == 1:
        # Over one input, each class has a row of its own, which the y axis names.
        rows = np.arange(len(response.output.codes))
        indices = np.where(indices == rows[:, None], indices, np.nan)
        edges.append(np.arange(len(rows) + 1) - 0.5)
    else:
        add_class_legend(ax, response.output)
    draw_cells(ax, response, edges, indices, **get_class_colormap(response.output))


def draw_cells(
    ax: Axes, response: ResponseSlice, edges: list[FloatArray], values: FloatArray, **colors: Any
) -> Any:
    """Draw one colored cell for each value, and return the mesh."""
    mesh = ax.pcolormesh(*edges, np.ma.masked_invalid(values), rasterized=True, **colors)
    ax.set_ylim(edges[1][0], edges[1][-1])
    ax.spines[:].set_visible(True)
    for variable, boundaries, draw_line in zip(
        response.axes, edges, (ax.axvline, ax.axhline), strict=False
    ):
        for boundary in boundaries[1:-1] if 0 < len(variable.categories) <= 40 else ():
            draw_line(boundary, color="white", lw=1.5)
    return mesh


def _draw_map(ax: Axes, response: ResponseSlice, grid: ResponseGrid) -> None:
    values = grid.values
    low, high = _compute_value_limits(response.output, values)
    colors: dict[str, Any] = {"cmap": COLORMAP, "vmin": low, "vmax": high}
    if response.has_categorical_axis:
        mappable = draw_cells(ax, response, compute_cell_edges(response, grid), values, **colors)
    else:
        levels = np.asarray(MaxNLocator(20, steps=_TICK_STEPS).tick_values(low, high))
        # Snap to the levels: otherwise rounding error speckles a plateau that lies on one.
        step = levels[1] - levels[0]
        nearest = levels[np.searchsorted(levels, values - step / 2).clip(max=len(levels) - 1)]
        snapped = np.where(abs(values - nearest) < 1e-6 * step, nearest, values)
        mappable = ax.contourf(*grid.coordinates, np.ma.masked_invalid(snapped), levels, **colors)
        mappable.set(edgecolor="face", linewidth=0.2)
        ax.set_ylim(response.axes[1].range)
        ax.spines[:].set_visible(True)
    add_colorbar(ax, mappable, response.output)


def _draw_surface(ax: Any, response: ResponseSlice, grid: ResponseGrid) -> None:
    low, high = _compute_value_limits(response.output, grid.values)
    points = np.dstack([*np.meshgrid(*grid.coordinates), grid.values])
    corners = [points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]]
    facets = np.stack(corners, axis=2).reshape(-1, 4, 3)
    facets = facets[np.isfinite(facets).all(axis=(1, 2))]
    if len(facets):
        colors = colormaps[COLORMAP]((facets[..., 2].mean(axis=1) - low) / (high - low))[:, :3]
        ax.add_collection3d(Poly3DCollection(facets, fc=colors, ec=0.85 * colors, lw=0.3, zorder=3))
    z_limits = _pad_limits(low, high)
    if response.gaps:
        boxes = [[(*corner, z_limits[0]) for corner in box] for box in _get_gap_boxes(response)]
        ax.add_collection3d(Poly3DCollection(boxes, **_GAP_STYLE | {"lw": 0.6}, zorder=2))
    ax.computed_zorder = False
    ax.set(xlim=response.axes[0].range, ylim=response.axes[1].range, zlim=z_limits)
    # Viewing from the lowest quadrant minimizes self-occlusion.
    halves = np.array_split(np.nan_to_num(grid.values, nan=low), 2)
    quadrant_means = [part.mean() for half in halves for part in np.array_split(half, 2, axis=1)]
    ax.view_init(26, (-125, -55, 125, 55)[np.argmin(quadrant_means)])
    ax.set_box_aspect((1, 1, 0.75), zoom=0.98)
    ax.zaxis.set_rotate_label(False)
    ax.zaxis.label.set_rotation(90)
    ax.tick_params(pad=0)
    for axis in (ax.xaxis, ax.yaxis, ax.zaxis):
        axis.set_major_locator(MaxNLocator(5, steps=_TICK_STEPS))
        axis.set_pane_color((1, 1, 1, 0))
        axis.labelpad = 1


def _get_gap_boxes(response: ResponseSlice) -> list[list[tuple[float, float]]]:
    """Return the corners of each exact gap. Over one input, y is a fraction of the axes' height."""
    boxes = []
    for x, *y in response.gaps:
        bottom, top = (y[0].low, y[0].high) if y else (0.0, 1.0)
        boxes.append([(x.low, bottom), (x.high, bottom), (x.high, top), (x.low, top)])
    return boxes


def _get_sampled_gap_boxes(response: ResponseSlice, grid: ResponseGrid) -> list[Any]:
    """Return the corners of each run of gap cells along an axis, a numeric one if there is one."""
    x, y, *_ = *compute_cell_edges(response, grid), (0.0, 1.0)
    mask = np.atleast_2d(grid.sampled_gaps)
    if is_vertical := len(response.axes) == 2 and bool(response.axes[0].categories):
        x, y, mask = y, x, mask.T
    runs = np.argwhere(np.diff(np.pad(mask, ((0, 0), (1, 1))))).reshape(-1, 4)
    boxes = [
        [(x[start], y[row]), (x[stop], y[row]), (x[stop], y[row + 1]), (x[start], y[row + 1])]
        for row, start, _, stop in runs
    ]
    return [np.fliplr(box) for box in boxes] if is_vertical else boxes


def _mark_gaps(ax: Axes, response: ResponseSlice, grid: ResponseGrid) -> None:
    is_1d = len(response.axes) == 1
    transform = ax.get_xaxis_transform() if is_1d else ax.transData
    extent = np.array([np.ptp(ax.get_xlim()), 1.0 if is_1d else np.ptp(ax.get_ylim())])
    boxes, sampled_boxes = _get_gap_boxes(response), _get_sampled_gap_boxes(response, grid)
    if not (boxes or sampled_boxes):
        return
    style: dict[str, Any] = {"transform": transform, "gid": "gap"}
    wide_boxes = []
    if is_1d or response.has_categorical_axis:
        boxes += sampled_boxes
    elif sampled_boxes:
        mask = grid.sampled_gaps.astype(float)
        region = ax.contourf(*grid.coordinates, mask, [0.5, 1.5], colors="none", hatches=["////"])
        region.set(facecolor="white", edgecolor=RED, linewidth=0.8, gid="gap")
    for box in boxes:
        is_narrow = np.ptp(box, axis=0) < _NARROW_GAP_FRACTION * extent
        if is_narrow.any():
            marker: dict[str, Any] = {"marker": "o" if is_narrow.all() else "", "mec": "white"}
            diagonal = np.transpose([box[0], box[2]])
            ax.plot(*diagonal, color=RED, lw=1.8, zorder=2.8, clip_on=False, **marker, **style)
        else:
            wide_boxes.append(box)
    if wide_boxes:
        ax.add_collection(PolyCollection(wide_boxes, **style, **_GAP_STYLE), autolim=False)
    handle = Patch(label=response.describe_gaps(grid), fill=False, ec=RED, hatch="////", lw=0.8)
    placement: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderpad": 0}
    legend = ax.legend(handles=[handle], fontsize=SMALL_FONT, frameon=False, **placement)
    legend.get_texts()[0].set(**get_text_properties(str(handle.get_label()), SMALL_FONT))
    ax.set_title(ax.get_title(), pad=18, **get_text_properties(ax.get_title(), SMALL_FONT))
