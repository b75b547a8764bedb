"""The plot of the rules as a heat map."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.text import Text

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.language.printer import format_premise
from fuzzylang.plot.axes import COLORMAP, add_class_legend, add_colorbar, get_class_colormap
from fuzzylang.plot.data.colors import INK
from fuzzylang.plot.data.rule_tables import GridLayout, RuleTableData, compute_relative_peak
from fuzzylang.plot.data.variables import compute_axis_limits, select_outputs
from fuzzylang.plot.figures import AxesLike, create_panels, get_root_figure
from fuzzylang.plot.text import (
    SMALL_FONT,
    add_text,
    estimate_text_width,
    fit_text,
    get_axes_size,
    set_axis_label,
    set_tick_labels,
)

_MAX_CELL_TEXTS = 1200
_MAX_SEPARATORS = 40
_MIN_FONT_SIZE = 4.5


def rules(rulebase: RuleBaseLike, output: str | None = None, *, ax: AxesLike = None) -> Figure:
    """Plot the rules as a table, colored by their conclusions.

    Rules that fill a grid are drawn as that grid. Otherwise each rule is a row.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    output
        The name of one output. By default each output gets a table.
    ax
        One axes for each table, or a single one to subdivide.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InputError
        If the output does not exist, or `ax` has too few axes.
    """
    rulebase = to_rulebase(rulebase)
    outputs = select_outputs(ir.resolve_rulebase(rulebase), output)
    tables = [RuleTableData(rulebase, selected) for selected in outputs]
    width, height = np.max([estimate_table_size(table) for table in tables], axis=0)
    panels = create_panels(ax, len(tables), (width, height), columns=2 if width < 5.5 else 1)
    for table, panel in zip(tables, panels, strict=True):
        draw_rule_table(panel, table)
    return get_root_figure(panels[0])


def estimate_table_size(table: RuleTableData) -> tuple[float, float]:
    """Return the preferred width and height of a table, in inches."""
    texts = {entry.text for entry in table.entries}
    if table.grid:
        row_count, column_count, row_height = len(table.grid.rows), len(table.grid.columns), 0.4
    else:
        row_count, column_count, row_height = len(table.entries), len(table.variables) + 1, 0.22
        texts |= {c.text for entry in table.entries[:60] for c in (entry.conditions or {}).values()}
    text_width = max((estimate_text_width(text, SMALL_FONT) for text in texts), default=0) / 72
    width = 2 + column_count * min(max(text_width + 0.15, 0.5), 1.2)
    return min(max(width, 4.4), 11), min(max(1.2 + row_height * row_count, 2.2), 9.5)


def draw_rule_table(ax: Axes, table: RuleTableData) -> None:
    """Draw the rules of one output, with a color key if the cells' text does not replace it."""
    output = table.output
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, which="both")
    if not table.entries:
        ax.set_axis_off()
        add_text(ax, 0.5, 0.5, f"No rule concludes {output.name}", ha="center")
        return
    values = [entry.value for entry in table.entries if math.isfinite(entry.value)] or [0.0]
    low, high = min(values), max(values)
    limits = (low, high) if low < high else compute_axis_limits(output, [low])
    colors = {"cmap": COLORMAP, "norm": Normalize(*limits)}
    colors = get_class_colormap(output) if output.categories else colors
    mesh = (
        _draw_grid(ax, table, table.grid, colors) if table.grid else _draw_list(ax, table, colors)
    )
    if output.categories and (table.grid or len(table.entries) > 30):
        add_class_legend(ax, output)
    elif low < high and not output.categories:
        add_colorbar(ax, mesh, output)


def _draw_grid(ax: Axes, table: RuleTableData, grid: GridLayout, colors: dict[str, Any]) -> Any:
    values = np.full((len(grid.rows), len(grid.columns)), np.nan)
    for cell, entries in grid.cells.items():
        values[cell] = table.compute_cell_value(entries)
    mesh = _draw_mesh(ax, values, 0, **colors)
    if values.size <= _MAX_CELL_TEXTS:
        texts: dict[Any, str] = dict.fromkeys(np.ndindex(values.shape), "–")
        for cell, entries in grid.cells.items():
            texts[cell] = "\n".join(dict.fromkeys(entry.text for entry in entries))
        _write_cells(ax, texts, mesh.to_rgba(values))
    width, height = get_axes_size(ax)
    _set_headings(ax.yaxis, grid.row_variables, grid.rows, height)
    _set_headings(ax.xaxis, grid.column_variables, grid.columns, width)
    if grid.fallbacks:
        conclusions = ", ".join(entry.text for entry in grid.fallbacks)
        text = fit_text(f"Otherwise {table.output.name} is {conclusions}", width, SMALL_FONT)
        add_text(ax, 0.5, -0.03, text, ha="center", va="top", transform=ax.transAxes)
    return mesh


def _draw_list(ax: Axes, table: RuleTableData, colors: dict[str, Any]) -> Any:
    """Draw a row for each rule. A condition is darker if its term peaks higher in the range."""
    entries, count = table.entries, len(table.variables)
    shades, texts = np.full((len(entries), count), np.nan), {}
    for row, entry in enumerate(entries):
        texts[row, count], prefix = entry.text, ""
        for column, variable in enumerate(table.variables):
            if condition := (entry.conditions or {}).get(variable.name):
                shades[row, column] = compute_relative_peak(variable, condition)
                texts[row, column] = prefix + condition.text
                prefix = "or " if entry.written.premise.kind == "or" else ""
    values = np.array([[entry.value] for entry in entries])
    # Blue conditions would look like one of the classes.
    colormap, low, high = ("Greys", -0.5, 2.2) if table.output.categories else ("Blues", -0.25, 1.5)
    shade_mesh = _draw_mesh(ax, shades, 0, cmap=colormap, vmin=low, vmax=high)
    mesh = _draw_mesh(ax, values, count, **colors)
    width, height = get_axes_size(ax)
    step = math.ceil(len(entries) / max(1, height / SMALL_FONT))
    if len(texts) <= _MAX_CELL_TEXTS:
        _write_cells(ax, texts, np.hstack([shade_mesh.to_rgba(shades), mesh.to_rgba(values)]))
    for row, entry in enumerate(entries):
        if not entry.conditions and step == 1 and count:
            size, premise = 0.85 * SMALL_FONT, format_premise(entry.written.premise)
            text = fit_text(premise, 0.9 * width * count / (count + 1), size)
            add_text(ax, count / 2, row + 0.5, text, size, ha="center", va="center")
    rows = range(0, len(entries), step if step == 1 else 2 * step)
    labels = [entries[row].written.label or str(entries[row].number) for row in rows]
    labels = labels if count else [format_premise(entries[row].written.premise) for row in rows]
    labels = [fit_text(label, 80, SMALL_FONT) for label in labels]
    set_tick_labels(ax.yaxis, (row + 0.5 for row in rows), labels)
    set_axis_label(ax.yaxis, "rule", height)
    names = [*(variable.name for variable in table.variables), f"→ {table.output.name}"]
    _set_headings(ax.xaxis, [], [(name,) for name in names], width)
    ax.axvline(count, color="white", lw=4)
    return mesh


def _draw_mesh(ax: Axes, values: FloatArray, first_column: int, **colors: Any) -> Any:
    rows, columns = values.shape
    ax.set(xlim=(0, max(first_column + columns, 1)), ylim=(rows, 0), facecolor="#f4f4f4")
    style = {"edgecolors": "white", "lw": 0.8} if max(rows, columns) <= 60 else {"rasterized": True}
    x, y = first_column + np.arange(columns + 1), np.arange(rows + 1)
    return ax.pcolormesh(x, y, np.ma.masked_invalid(values), **style, **colors)


def _set_headings(
    axis: Any, names: Sequence[str], headings: list[tuple[str, ...]], length: float
) -> None:
    """Label rows or columns with every variable's heading, or the outermost if those do not fit."""
    is_horizontal, capacity = axis.axis_name == "x", length / (1.1 * SMALL_FONT)
    depth = len(headings[0]) if len(headings) <= capacity else 1
    group_sizes = [len(list(group)) for _, group in groupby(headings, key=lambda key: key[:1])]
    if len(headings[0]) > 1 and len(group_sizes) <= _MAX_SEPARATORS:
        for position in np.cumsum(group_sizes)[:-1]:
            (axis.axes.axvline if is_horizontal else axis.axes.axhline)(position, c="white", lw=2)
    span = 1 if depth == len(headings[0]) else group_sizes[0]
    starts = range(0, len(headings), span * math.ceil(len(headings) / span / max(1, capacity)))
    labels = [
        ", ".join(fit_text(text, 110 / depth**0.5, SMALL_FONT) for text in headings[start][:depth])
        for start in starts
    ]
    style: dict[str, Any] = {}
    if is_horizontal:
        axis.set_ticks_position("top")
        axis.set_label_position("top")
        spacing = length / len(labels)
        if max(estimate_text_width(label, SMALL_FONT) for label in labels) > spacing:
            rotation, alignment = (90, "center") if spacing < 2 * SMALL_FONT else (40, "bottom")
            style = {"rotation": rotation, "va": alignment, "ha": "left", "rotation_mode": "anchor"}
    set_tick_labels(axis, (start + span / 2 for start in starts), labels, **style)
    nested = f" (within each: {', '.join(names[depth:])})" if names[depth:] else ""
    set_axis_label(axis, ", ".join(names[:depth]) + nested, length)


def _write_cells(ax: Axes, texts: Mapping[tuple[int, int], str], colors: FloatArray) -> None:
    artists = []
    for (row, column), text in texts.items():
        *rgb, alpha = colors[row, column]
        is_dark = alpha and np.dot(rgb, (0.3, 0.59, 0.11)) < 0.52
        style = {"ha": "center", "va": "center", "color": "white" if is_dark else INK}
        artists.append(add_text(ax, column + 0.5, row + 0.5, text, in_layout=False, **style))
    ax.add_artist(_CellTextFitter(artists, *colors.shape[:2]))


class _CellTextFitter(Artist):
    """Resizes and wraps the cell texts at draw time, when the layout has fixed the cell size."""

    def __init__(self, texts: list[Text], row_count: int, column_count: int) -> None:
        super().__init__()
        self.texts = [(text, text.get_text().split("\n")) for text in texts]
        self.row_count, self.column_count = row_count, column_count
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        width, height = get_axes_size(self.axes)  # type: ignore[arg-type]
        width, height = 0.9 * width / self.column_count, height / self.row_count
        widest = max(estimate_text_width(line, 1) for _, lines in self.texts for line in lines)
        min_size = 6.0 if width > 30 else _MIN_FONT_SIZE
        size = min(SMALL_FONT, 0.85 * height, max(width / widest, min_size))
        for text, lines in self.texts:
            max_lines = max(1, int(height / (1.2 * size) / len(lines)))
            text.set_text("\n".join(fit_text(line, width, size, max_lines) for line in lines))
            text.set_fontsize(min(size, 0.85 * height / len(lines)))
            text.set_visible(size >= _MIN_FONT_SIZE and width >= size * min(widest, 3))
