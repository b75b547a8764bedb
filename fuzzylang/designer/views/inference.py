"""The Inference tab: the result at one point, and the rules that give it."""

import asyncio
import math
from typing import Any, override

from fuzzylang import ir
from fuzzylang.designer.drawing import (
    Drawing,
    Limits,
    compute_ticks,
    draw_bars,
    draw_polyline,
    draw_term,
    get_term_color,
    to_percent,
)
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import Component, View, describe_error
from fuzzylang.designer.views.inputs import InputsView
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.plot.data.inference import ConclusionData, InferenceData, RuleRow
from fuzzylang.plot.data.terms import build_term_plot
from fuzzylang.plot.data.variables import compute_axis_limits, to_axis_position

_MAX_RULES = 12
_ACCENT = "var(--accent)"


class _Diagram(
    Component, component="../static/inference_diagram.js", dependencies=["../static/curve_plot.js"]
):
    """The aggregated set, and a row of small plots for each rule."""


class InferenceView(View):
    """Shows how the selected output is computed."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "view columns", "inference")
        with self.root:
            InputsView(session, "inference")
            self._diagram = _Diagram()

    @override
    def get_dependencies(self) -> object:
        return self.session.snapshot, self.session.output, dict(self.session.point)

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        point, output = (
            snapshot.complete_point(self.session.point),
            snapshot.get_output(self.session.output),
        )
        try:
            self._diagram.show_data(await asyncio.to_thread(build_diagram, snapshot, output, point))
        except FuzzyError as error:
            self._diagram.show_data({"caption": "No result", "summary": describe_error(error)})


def build_diagram(snapshot: Snapshot, output: ir.Output, point: dict[str, float]) -> dict[str, Any]:
    """Return the data of inference_diagram.js."""
    explanation = snapshot.explain_point(point)
    data = InferenceData(snapshot.rulebase, explanation, output, _MAX_RULES)
    parts = data.build_defuzzifier_inputs()
    positions = [x for part in parts if part.is_crisp for x in part.x.tolist()]
    limits = compute_axis_limits(output, [*positions, data.values[output.index]])
    terms = [] if output.categories else build_term_plot(output, data.values).curves
    colors = [get_term_color(output.term_indices[curve.name]) for curve in terms]
    pairs = list(zip(terms, colors, strict=True))
    return {
        "caption": data.format_caption(output),
        "label": None if output.categories else explanation.outputs[output.name].label,
        "summary": data.format_summary(),
        "aggregate": {
            "ticks": compute_ticks(output, limits),
            "curves": [
                *(draw_term(curve, limits, color) | {"isFaint": True} for curve, color in pairs),
                *(_draw_conclusion(part, output, limits) for part in parts),
            ],
            "labels": [(to_percent(c.peak, limits), c.name, color) for c, color in pairs[:15]],
            "shaded": [[to_percent(end, limits) for end in data.interval]] if data.interval else [],
            "markers": _get_markers(output, data.values, limits),
        },
        "columns": [*map(data.format_caption, data.variables), output.name],
        "rows": [_build_row(data, row, limits) for row in data.rows],
    }


def _format_degree(lower: float, upper: float) -> str:
    if math.isnan(upper):
        return "missing"
    return f"{upper:.2g}" if lower == upper else f"[{lower:.2g}, {upper:.2g}]"


def _get_markers(variable: ir.Variable, values: list[float], limits: Limits) -> list[float]:
    value = values[variable.index]
    return [] if math.isnan(value) else [to_percent(to_axis_position(variable, value), limits)]


def _draw_conclusion(part: ConclusionData, output: ir.Output, limits: Limits) -> Drawing:
    if part.is_crisp:
        drawing = draw_bars(part.x, part.y, limits, _ACCENT, 0.5 * bool(output.categories))
    else:
        drawing = draw_polyline(part.x, part.y, limits, _ACCENT, part.lower)
    return drawing | {"isSolid": True}


def _build_row(data: InferenceData, row: RuleRow, output_limits: Limits) -> dict[str, Any]:
    cells = []
    for variable in data.variables:
        limits = compute_axis_limits(variable, [data.values[variable.index]])
        clauses = [clause for clause in row.clauses if clause.variable == variable.index]
        cells.append(
            {
                "curves": [draw_term(c.curve, limits, _ACCENT) for c in clauses if c.curve],
                "markers": _get_markers(variable, data.values, limits),
                "text": ", ".join(
                    f"{clause.text}: {_format_degree(clause.lower_degree, clause.degree)}"
                    for clause in clauses
                ),
            }
        )
    curves = [draw_term(term, output_limits, _ACCENT) | {"isFaint": True} for term in row.terms]
    curves += (_draw_conclusion(part, data.output, output_limits) for part, _ in row.implied)
    strength = max((strength for _, strength in row.implied), default=0.0)
    text = _format_degree(max(row.lower_strengths, default=strength), strength)
    cells.append({"curves": curves, "text": f"strength: {text}"})
    return {"text": row.text, "fires": bool(row.implied), "cells": cells}
