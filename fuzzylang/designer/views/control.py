"""The Control tab: the step response of a fuzzy PID, with its plant and gains."""

from collections.abc import Iterator
from functools import partial
from itertools import batched
from typing import Any, override

from nicegui import ui

from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.tasks.step_response import Loop, build_step_figure
from fuzzylang.designer.views.base import View, add_button, add_empty_state
from fuzzylang.designer.views.chart import Chart
from fuzzylang.designer.views.fields import Field, FieldList, parse_number
from fuzzylang.language.editing import numbers
from fuzzylang.language.editing.buffer import parse_rulebase
from fuzzylang.language.printer import format_number
from fuzzylang.model.pid_constants import SETTING_NAMES, find_settings


class ControlView(View):
    """Edits `Session.loop`, and the constants that are the controller's settings."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "view", "control")
        explanation = (
            "A fuzzy PID has two inputs, the error and its rate, one output, and constants for "
            "its sample time and gains. Its step response follows your edits."
        )
        with self.root:
            with add_empty_state(
                "ssid_chart", "This is not a fuzzy PID", explanation
            ) as self._empty_state:
                add_settings = self.bind_edit(_add_required_settings)
                self._button = add_button("Use it as a fuzzy PID", add_settings, is_primary=True)
            with ui.element().classes("columns") as self._content:
                self._fields = FieldList().classes("card inputs-view scrolling")
                with ui.element().classes("card stack"):
                    self._chart = Chart("Step response")

    @override
    def get_dependencies(self) -> object:
        return self.session.snapshot, self.session.loop

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        self._empty_state.visible, self._content.visible = not snapshot.is_pid, snapshot.is_pid
        self._button.visible = snapshot.has_pid_variables
        if snapshot.is_pid:
            self._fields.show_rows(self._build_rows(snapshot))
            run_function, loop = self.session.plot_worker.run_function, self.session.loop
            await self._chart.show_figure(
                run_function(build_step_figure, snapshot.text, loop, True)
            )

    def _build_rows(self, snapshot: Snapshot) -> Iterator[list[Field]]:
        plant, *values = self.session.loop
        yield [Field("heading", "Loop")]
        yield [
            Field(
                "text",
                "Plant",
                plant,
                partial(self._set_loop, "plant"),
                "Plant, as a transfer function",
            )
        ]
        yield [
            Field(
                "text",
                name.title(),
                format_number(float(value)),
                partial(self._set_loop, name),
                name.title(),
            )
            for name, value in zip(self.session.loop._fields[1:], values, strict=True)
        ]
        yield [Field("heading", "Controller")]
        fields = (self._make_setting(snapshot, name) for name in SETTING_NAMES)
        yield from map(list, batched(fields, 2, strict=False))

    def _make_setting(self, snapshot: Snapshot, setting: str) -> Field:
        constants, name = snapshot.rulebase.constants, setting.replace("_", "-")
        if not (constant := find_settings(constants).get(setting)):
            add = self.bind_edit(numbers.add_constant, name)
            return Field("text", name, "", add, name, placeholder="(default)")
        path = ("constants", constants.index(constant), "value")
        set_value = self.bind_edit(numbers.set_value, path)
        delete = self.bind_edit(numbers.delete_constant, constant.name)
        source = snapshot.get_source(path)
        return Field("text", name, source, lambda s: set_value(s) if s.strip() else delete(), name)

    def _set_loop(self, name: str, source: str) -> None:
        value: Any = source if name == "plant" else parse_number(name, source)
        self.session.loop = Loop(**self.session.loop._asdict() | {name: value})
        self.session.notify_listeners()


def _add_required_settings(text: str) -> str:
    for name, source in ("dt", "0.01"), ("output-gain", "1"):
        if name.replace("-", "_") not in find_settings(parse_rulebase(text).constants):
            text = numbers.add_constant(text, name, source)
    return text
