"""The plot of how the outputs of two rule-bases differ."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from fuzzylang.analysis import OutputDifference
from fuzzylang.diagnostics import InputError
from fuzzylang.model import RuleBase
from fuzzylang.plot.axes import add_colorbar
from fuzzylang.plot.data.colors import BLUE, RED
from fuzzylang.plot.data.difference import DifferenceSlice
from fuzzylang.plot.data.variables import format_axis_label
from fuzzylang.plot.figures import create_panels, get_root_figure
from fuzzylang.plot.markers import mark_points
from fuzzylang.plot.response import compute_cell_edges, draw_cells, label_axes
from fuzzylang.plot.text import get_axes_size, set_axis_label

_MAX_OUTPUTS = 4


def draw_differences(
    old: RuleBase, new: RuleBase, differences: Mapping[str, OutputDifference]
) -> Figure:
    """Plot new minus old for each changed output, on a slice through its largest change."""
    if not differences:
        raise InputError("the rule-bases have no output in common, so there is nothing to plot")
    names = [name for name, item in differences.items() if item.is_different] or [*differences]
    names = names[:_MAX_OUTPUTS]
    panels = create_panels(None, len(names), (5.4, 4.0), columns=2)
    for ax, name in zip(panels, names, strict=True):
        _draw_difference(ax, DifferenceSlice(old, new, name, differences[name]))
    return get_root_figure(panels[0])


def _draw_difference(ax: Axes, data: DifferenceSlice) -> None:
    response, values = data.response, data.grid.values
    output = response.output
    name = f"{output.name} changes" if output.categories else f"new - old {output.name}"
    quantity = replace(output, name=name, categories=())
    label_axes(ax, response)
    limit = max(float(np.abs(values[np.isfinite(values)]).max(initial=0)), data.tolerance)
    if len(response.axes) == 1:
        if response.has_categorical_axis:
            ax.bar(range(len(values)), values, 0.5, color=BLUE)
        else:
            ax.plot(*data.grid.coordinates, values, color=BLUE, lw=1.8)
        ax.axhline(0, color="#999999", lw=0.6, zorder=1)
        ax.set_ylim(-1.1 * limit, 1.1 * limit)
        ax.set_yticks(*([[0, 1], ["no", "yes"]] if output.categories else [ax.get_yticks()[1:-1]]))
        set_axis_label(ax.yaxis, format_axis_label(quantity), get_axes_size(ax)[1])
    else:
        edges = compute_cell_edges(response, data.grid)
        ax.set_facecolor("#cccccc")
        if output.categories:
            colormap = ListedColormap(["white", (RED, 0.4)])
            ax.set_facecolor("white")
            draw_cells(ax, response, edges, values, cmap=colormap, vmin=0, vmax=1)
        else:
            mesh = draw_cells(ax, response, edges, values, cmap="RdBu_r", vmin=-limit, vmax=limit)
            add_colorbar(ax, mesh, quantity)
    if data.point:
        label = f"{name} here" if output.categories else "largest change"
        mark_points(ax, response, [data.point], [data.point_value], label)
