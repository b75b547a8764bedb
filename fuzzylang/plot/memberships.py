"""The plot of each variable's membership functions."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.language.printer import format_formula
from fuzzylang.plot.axes import limit_tick_count, set_category_ticks, style_axes
from fuzzylang.plot.data.colors import TERM_COLORS
from fuzzylang.plot.data.terms import TermPlot, build_term_plot, get_variables_with_terms
from fuzzylang.plot.data.variables import find_variable, format_axis_label, get_default_values
from fuzzylang.plot.figures import AxesLike, create_panels, get_root_figure
from fuzzylang.plot.text import (
    SMALL_FONT,
    add_text,
    estimate_text_width,
    fit_text,
    get_axes_size,
    set_axis_label,
)

_MAX_LABEL_ROWS = 4
_LABEL_ROW_HEIGHT = 1.3 * SMALL_FONT
_MAX_FORMULAS = 6


class _Label(NamedTuple):
    x: float
    text: str
    color: str


def terms(
    rulebase: RuleBaseLike, variable: str | Sequence[str] | None = None, *, ax: AxesLike = None
) -> Figure:
    """Plot membership functions: as curves, or as bars for a categorical input.

    The footprint of an interval type-2 term, between its lower and upper membership, is shaded.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    variable
        One or more variable names. The default is every variable that has terms.
    ax
        One axes for each variable, or a single one to subdivide.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InputError
        If a variable does not exist, no variable has terms, or `ax` has too few axes.
    """
    system = ir.resolve_rulebase(to_rulebase(rulebase))
    variables = get_variables_with_terms(system)
    if variable:
        names = [variable] if isinstance(variable, str) else variable
        variables = [find_variable(name, system.variables, "variable") for name in names]
    if not (count := len(variables)):
        raise InputError("no variable has terms to plot: plot the rules or the response instead")
    columns = 1 if count <= 4 else 2 if count <= 10 else round(count**0.45)
    panels = create_panels(ax, count, (5.6 if columns == 1 else 3.8, 1.8), columns)
    values = get_default_values(system)
    for panel, selected in zip(panels, variables, strict=True):
        draw_terms(panel, build_term_plot(selected, values))
    return get_root_figure(panels[0])


def draw_terms(ax: Axes, plot: TermPlot) -> None:
    """Draw and label the terms of one variable."""
    style_axes(ax)
    limit_tick_count(ax, plot.variable, get_axes_size(ax)[0])
    labels = _draw_bars(ax, plot) if plot.variable.categories else _draw_curves(ax, plot)
    ax.set_xlim(plot.limits)
    ax.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    ax.spines["left"].set_bounds(0, 1)
    ax.set_ylabel("membership", fontsize=SMALL_FONT)
    placed_count = _position_labels(ax, labels)
    note = f": {placed_count} of {len(labels):,} terms named" if placed_count < len(labels) else ""
    set_axis_label(ax.xaxis, format_axis_label(plot.variable) + note, get_axes_size(ax)[0])
    if plot.formulas:
        _list_formulas(ax, plot)


def _draw_curves(ax: Axes, plot: TermPlot) -> list[_Label]:
    labels = []
    # Beside a footprint, the shading below a type-1 term would look like another one.
    is_type2 = any(curve.lower for curve in plot.curves)
    for curve, color in zip(plot.curves, cycle(TERM_COLORS)):
        x, y = curve.x, curve.y
        style: dict[str, Any] = {"color": color, "clip_on": False, "zorder": 3}
        if curve.style == "stem":
            ax.plot(x, y, marker="o", markevery=[1], ms=4, lw=1.5, label=curve.name, **style)
            if curve.lower:
                ax.plot(x[-1], curve.lower.y[-1], "o", ms=4, mfc="white", **style)
        else:
            ax.plot(x, _hide_zero_segments(y), lw=1.5, label=curve.name, **style)
            if curve.lower and (footprint := curve.footprint):
                ax.fill(*footprint, color=color, alpha=0.28, lw=0)
                ax.plot(curve.lower.x, _hide_zero_segments(curve.lower.y), lw=0.8, **style)
            elif not is_type2:
                ax.fill_between(x, y, color=color, alpha=min(0.1, 0.4 / len(plot.curves)), lw=0)
        labels.append(_Label(curve.peak, curve.name, color))
    return labels


def _hide_zero_segments(y: FloatArray) -> FloatArray:
    """Return `y` with NaN along the segments at 0, where the lines of all terms would overlap."""
    return np.where(np.convolve(y > 1e-3 * y.max(), [1, 1, 1])[1:-1] > 0, y, np.nan)


def _draw_bars(ax: Axes, plot: TermPlot) -> list[_Label]:
    """Draw for each category a gray bar for its own term, and a colored bar for each other term."""
    count = len(plot.variable.categories)
    declared = plot.curves[count:]
    width = min(0.4, 0.8 / (len(declared) + 1))
    offsets = width * (np.arange(len(declared) + 1) - len(declared) / 2)
    ax.bar(np.arange(count) + offsets[0], 1, width, color="#cccccc")
    labels = []
    for curve, offset, color in zip(declared, offsets[1:], cycle(TERM_COLORS)):
        ax.bar(curve.x + offset, curve.y, width, color=color, label=curve.name)
        labels.append(_Label(curve.peak + offset, curve.name, color))
    set_category_ticks(ax.xaxis, plot.variable, get_axes_size(ax)[0])
    return labels


def _position_labels(ax: Axes, labels: list[_Label]) -> int:
    """Write each label above its peak, or all as a legend if they collide. Return how many fit."""
    (width, height), (low, high) = get_axes_size(ax), ax.get_xlim()
    max_rows = max(1, min(_MAX_LABEL_ROWS, int(0.45 * height / _LABEL_ROW_HEIGHT)))
    max_width = max(width * min(0.5, max_rows / max(len(labels), 1)), 60)
    # From here, x and widths are fractions of the axes' width.
    labels = sorted(
        _Label((x - low) / (high - low), fit_text(text, max_width, SMALL_FONT), color)
        for x, text, color in labels
    )
    half_widths = [estimate_text_width(label.text, SMALL_FONT) / 2 / width for label in labels]
    row_ends, placed = [-np.inf] * max_rows, []
    for label, half_width in zip(labels, half_widths, strict=True):
        center = min(max(label.x, half_width), 1 - half_width)
        row = next((i for i, end in enumerate(row_ends) if center - half_width >= end), None)
        if row is not None:
            row_ends[row] = center + half_width + 4 / width
            placed.append((row, label._replace(x=center)))
    columns = int(0.5 / (max(half_widths, default=0) + 2 / width))
    if len(placed) < len(labels) <= columns * max_rows:
        top_row = (len(labels) - 1) // columns
        placed = [
            (top_row - index // columns, label._replace(x=(index % columns + 0.5) / columns))
            for index, label in enumerate(labels)
        ]
    row_count = 1 + max((row for row, _ in placed), default=0)
    step = _LABEL_ROW_HEIGHT / max(height - row_count * _LABEL_ROW_HEIGHT, _LABEL_ROW_HEIGHT)
    ax.set_ylim(0, 1.04 + row_count * step)
    for row, (x, text, color) in placed:
        inches = (2.5 + row * _LABEL_ROW_HEIGHT) / 72
        transform = ax.get_yaxis_transform() + ScaledTranslation(
            0, inches, ax.figure.dpi_scale_trans
        )
        add_text(ax, x, 1, text, color=color, ha="center", va="bottom", transform=transform)
    return len(placed)


def _format_term_formula(term: ir.FormulaTerm) -> str:
    text = ", ".join(format_formula(end.formula) for end in term.expressions)
    return f"[{text}]" if term.is_type2 else text


def _list_formulas(ax: Axes, plot: TermPlot) -> None:
    shown = plot.formulas[:_MAX_FORMULAS]
    lines = [f"{term.name} = {_format_term_formula(term)}" for term in shown]
    if len(plot.formulas) > len(shown):
        lines[-1] = f"and {len(plot.formulas) - len(shown) + 1:,} more formulas"
    text = "\n".join(fit_text(line, get_axes_size(ax)[0], SMALL_FONT) for line in lines)
    background = {"color": "white", "alpha": 0.85, "lw": 0}
    placement = {"ha": "center", "va": "center", "ma": "left", "transform": ax.transAxes}
    add_text(ax, 0.5, 0.45, text, bbox=background, zorder=4, in_layout=False, **placement)
    if not plot.curves:
        ax.set(xticks=[], yticks=[], ylabel="")
        ax.spines["left"].set_visible(False)
