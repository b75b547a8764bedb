"""A control for each input, and the results at that point."""

import asyncio
import math
from collections.abc import Iterator
from functools import partial
from typing import override

from fuzzylang import ir
from fuzzylang.designer.drawing import compute_step
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import View, describe_error
from fuzzylang.designer.views.fields import Field, FieldList, parse_number
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.plot.data.variables import (
    format_assignment,
    format_axis_label,
    format_significant,
    format_value,
    select_outputs,
)


class InputsView(View):
    """The side panel of the Inference and Surface tabs. A result is a button that selects it."""

    def __init__(self, session: Session, tab: str) -> None:
        super().__init__(session, "inputs-view card", tab)
        with self.root:
            self._inputs = FieldList().classes("scrolling")
            self._results = FieldList().classes("results")

    @override
    def get_dependencies(self) -> object:
        return self.session.snapshot, self.session.output, dict(self.session.point)

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        point = snapshot.complete_point(self.session.point)
        rows = (
            row for v in snapshot.system.inputs for row in self._build_input_rows(v, point[v.name])
        )
        self._inputs.show_rows([[Field("heading", "Inputs")], *rows])
        try:
            results = await asyncio.to_thread(self._build_result_rows, snapshot, point)
        except FuzzyError as error:
            results = [[Field("label", describe_error(error))]]
        self._results.show_rows([[Field("heading", "Results")], *results])

    def _build_input_rows(self, variable: ir.Input, value: float) -> Iterator[list[Field]]:
        name, label = variable.name, Field("label", format_axis_label(variable))
        is_missing = math.isnan(value)
        if variable.categories:
            choices = [*variable.categories, *[""] * variable.is_optional]
            text = "" if is_missing else format_value(variable, value)
            action = partial(self._set_category, name)
            yield [
                label,
                Field(
                    "select",
                    f"Value of {name}",
                    text,
                    action,
                    choices=choices,
                    placeholder="(missing)",
                    width=108,
                ),
            ]
            return
        text = "" if is_missing else format_significant(value, 8)
        action = partial(self._set_number, variable)
        yield [
            label,
            Field("text", f"Value of {name}", text, action, placeholder="missing", width=92),
        ]
        low, high = variable.range
        step = compute_step(variable.range)
        bounds = math.ceil(low / step - 1e-9) * step, high, step
        position = low if is_missing else value
        yield [
            Field(
                "slider",
                name,
                position,
                lambda x: self.session.move_point({name: x}),
                bounds=bounds,
            )
        ]

    def _set_category(self, name: str, category: str) -> None:
        self.session.move_point({name: category or None})

    def _set_number(self, variable: ir.Input, source: str) -> None:
        is_missing = variable.is_optional and not source.strip()
        value = None if is_missing else parse_number(variable.name, source)
        self.session.move_point({variable.name: value})

    def _build_result_rows(self, snapshot: Snapshot, point: dict[str, float]) -> list[list[Field]]:
        explanation = snapshot.explain_point(point)
        selected = snapshot.get_output(self.session.output)
        return [
            [
                Field(
                    "button",
                    f"Show output {output.name}",
                    output is selected,
                    partial(self.session.select_output, output.name),
                    format_assignment(output, explanation.values[output.name]),
                )
            ]
            for output in select_outputs(snapshot.system)
        ]
