"""The plot of a variable's terms, whose handles edit the text."""

from dataclasses import replace
from typing import Any

from nicegui.events import GenericEventArguments

from fuzzylang import ir
from fuzzylang.designer.concurrency import CoalescingTask
from fuzzylang.designer.drawing import (
    Limits,
    compute_step,
    compute_ticks,
    draw_term,
    get_term_color,
    to_percent,
)
from fuzzylang.designer.handles import Handle, find_handles
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import Component, run_action
from fuzzylang.language.editing.numbers import move_number
from fuzzylang.plot.data.terms import build_term_plot
from fuzzylang.plot.data.variables import get_default_values

_MAX_OVERHANG = 0.3
"""How far the axis extends beyond the range to show a handle, as a fraction of the range."""
_MAX_LABELS = 15


class TermPlot(
    Component, component="../static/term_plot.js", dependencies=["../static/curve_plot.js"]
):
    """Shows one variable. During a drag its axis stays fixed, and only the last position counts."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._handles: dict[str, Handle] = {}
        self._limits: Limits = (0, 1)
        self._shown: tuple[Snapshot, ir.Variable] | None = None
        self._is_dragging = False
        self._drag: dict[str, Any] = {}
        self._drag_task = CoalescingTask(self._apply_drag)
        self.on("drag", self._receive_drag).on("release", self._finish_drag)

    def show_variable(self, snapshot: Snapshot, variable: ir.Variable) -> None:
        """Draw the terms of `variable`."""
        self._shown, values = (snapshot, variable), get_default_values(snapshot.system)
        # The categories themselves need no bars if other terms give them degrees.
        terms = variable.terms[len(variable.categories) :] or variable.terms
        plot = build_term_plot(variable, values, terms)
        self.visible = bool(plot.curves)
        step = compute_step(self._limits if self._is_dragging else plot.limits)
        written = snapshot.rulebase.get_variables()[variable.name]
        handles = list(find_handles(written, snapshot.get_variable_path(variable.name), step))
        if not self._is_dragging:
            low, high = plot.limits
            margin = _MAX_OVERHANG * (high - low)
            xs = [low, high, *(h.x for h in handles if low - margin <= h.x <= high + margin)]
            self._limits = float(min(xs)), float(max(xs))
        limits = self._limits
        if limits != plot.limits:
            plot = build_term_plot(replace(variable, range=limits), values, terms)
        colors = {term.name: get_term_color(index) for index, term in enumerate(variable.terms)}
        slot_count = len(plot.curves) if len(terms) < len(variable.terms) else 1
        inner = variable.range if variable.range and not variable.categories else limits
        self._handles = {handle.label: handle for handle in handles}
        self.show_data(
            {
                "limits": limits,
                "step": step,
                "ticks": compute_ticks(variable, limits),
                "shaded": [(0, to_percent(inner[0], limits)), (to_percent(inner[1], limits), 100)],
                "curves": [
                    draw_term(curve, limits, colors[curve.name], (index % slot_count, slot_count))
                    for index, curve in enumerate(plot.curves)
                ],
                "labels": [
                    (to_percent(curve.peak, limits), curve.name, colors[curve.name])
                    for curve in plot.curves
                    if len(plot.curves) <= _MAX_LABELS and slot_count == 1
                ],
                "handles": [
                    {"label": h.label, "value": float(h.x), "color": colors[h.term]}
                    | {"x": min(max(to_percent(h.x, limits), 0), 100), "y": 100 - 100 * h.y}
                    for h in handles
                ],
            }
        )

    def _receive_drag(self, event: GenericEventArguments) -> None:
        self._drag, self._is_dragging = event.args, True
        self._drag_task.request_run()

    def _finish_drag(self) -> None:
        self._is_dragging = False
        if self._shown:
            self.show_variable(*self._shown)

    async def _apply_drag(self) -> None:
        if handle := self._handles.get(self._drag["label"]):
            number = handle.compute_number(self._drag["value"])
            with self:
                await run_action(
                    self._session.apply_edit,
                    lambda text: move_number(text, handle.path, number),
                    self._drag["gesture"],
                )
