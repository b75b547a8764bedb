"""The parts of Plotly figures that several charts share. The browser adds the theme."""

import html
from typing import Any

from fuzzylang import ir
from fuzzylang.plot.data.variables import compute_axis_limits, format_axis_label

type Figure = dict[str, Any]
"""Plotly's `data` and `layout`, and optionally its `config` and a `caption` of plain text."""


def to_preview(figure: Figure) -> Figure:
    """Return a figure without interaction, legends and automatic margins, which draws faster."""
    margin = {"l": 52, "r": 8, "t": 6, "b": 38, "autoexpand": False}
    layout = figure["layout"] | {"showlegend": False, "margin": margin}
    data = [trace | {"showscale": False} for trace in figure["data"]]
    return figure | {"data": data, "layout": layout, "config": {"staticPlot": True}}


def escape_label(text: str) -> str:
    """Escape a user's text, in which Plotly would otherwise interpret HTML tags."""
    return html.escape(text, quote=False)


def build_axis(variable: ir.Variable) -> dict[str, Any]:
    """Return the axis of a variable. Categories are at 0, 1, 2..."""
    axis: dict[str, Any] = {"title": {"text": escape_label(format_axis_label(variable))}}
    if variable.categories:
        axis["tickvals"] = list(range(len(variable.categories)))
        axis["ticktext"] = list(map(escape_label, variable.categories))
    if variable.range:
        axis["range"] = compute_axis_limits(variable)
    return axis
