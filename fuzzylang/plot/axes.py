"""The styling of axes, categorical ticks and color keys."""

import math
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import AutoLocator

from fuzzylang import ir
from fuzzylang.plot.data.colors import get_class_colors
from fuzzylang.plot.data.variables import compute_axis_limits, format_axis_label
from fuzzylang.plot.text import (
    SMALL_FONT,
    estimate_text_width,
    fit_text,
    get_axes_size,
    get_text_properties,
    set_axis_label,
)

COLORMAP = "viridis"
# Widths are in points.
_MIN_TICK_WIDTH = 3 * SMALL_FONT
_MAX_LABEL_WIDTH = 90
_MAX_LEGEND_TITLE_WIDTH = 110


def style_axes(ax: Axes) -> None:
    """Hide the top and right spines, and use the small font for ticks."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL_FONT)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(SMALL_FONT)


def limit_tick_count(ax: Axes, variable: ir.Variable, width: float) -> None:
    """Use few enough x ticks that the labels of long numbers do not overlap in `width` points."""
    digit_count = max(len(f"{limit:.0f}") for limit in compute_axis_limits(variable))
    if 4 < digit_count <= 7:  # Longer numbers share an exponent or an offset.
        ax.locator_params(axis="x", nbins=max(2, int(width / (digit_count * SMALL_FONT))))


def set_category_ticks(
    axis: Any, variable: ir.Variable, length: float, font_size: float = SMALL_FONT
) -> None:
    """Label the categories on an axis of `length` points, skipping some if they do not fit."""
    names, is_horizontal = variable.categories, axis.axis_name == "x"
    max_name_width = max(estimate_text_width(name, font_size) for name in names)
    min_spacing = (
        min(max_name_width + font_size / 2, _MIN_TICK_WIDTH) if is_horizontal else 1.2 * font_size
    )
    step = math.ceil(len(names) * min_spacing / length)
    width = length * step / len(names) - 2 if is_horizontal else _MAX_LABEL_WIDTH
    labels = [
        fit_text(name, width, font_size, max_lines=1 + is_horizontal) for name in names[::step]
    ]
    axis.set_ticks(
        range(0, len(names), step), labels, **get_text_properties("".join(labels), font_size)
    )


def get_class_colormap(output: ir.Output) -> dict[str, Any]:
    """Return the `cmap` and `norm` that give each class index its color."""
    class_count = len(output.categories)
    return {
        "cmap": ListedColormap(get_class_colors(class_count)),
        "norm": Normalize(-0.5, class_count - 0.5),
    }


def add_class_legend(ax: Axes, output: ir.Output) -> None:
    """Add a legend with the color of each class to the right of `ax`."""
    height = get_axes_size(ax)[1]
    handles = [Patch(color=color) for color in get_class_colors(len(output.categories))]
    legend = ax.legend(
        handles,
        [fit_text(name, _MAX_LABEL_WIDTH, SMALL_FONT) for name in output.categories],
        title=fit_text(output.name, _MAX_LEGEND_TITLE_WIDTH, SMALL_FONT),
        ncols=math.ceil((len(handles) + 1) * 1.6 * SMALL_FONT / height),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        alignment="left",
        fontsize=SMALL_FONT,
        frameon=False,
        handlelength=1.2,
    )
    for text in (legend.get_title(), *legend.get_texts()):
        text.set(**get_text_properties(text.get_text(), SMALL_FONT))
    # As a plain artist, it is not replaced by the next call of `ax.legend`.
    ax.add_artist(legend).set_clip_on(False)
    ax.legend_ = None


def add_colorbar(ax: Axes, mappable: Any, variable: ir.Variable) -> None:
    """Add a color bar, labeled with `variable`, to the right of `ax`."""
    height = get_axes_size(ax)[1]
    placement: dict[str, Any] = {"ax": ax, "pad": 0.015, "aspect": max(20, height / 8)}
    if ax.get_box_aspect():
        placement = {"cax": ax.inset_axes((1.04, 0, 0.045, 1))}
    colorbar = ax.figure.colorbar(mappable, ticks=AutoLocator(), **placement)
    colorbar.ax.tick_params(labelsize=SMALL_FONT)
    colorbar.outline.set_visible(False)
    set_axis_label(colorbar.ax.yaxis, format_axis_label(variable), height)
