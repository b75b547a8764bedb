"""The Data tab: the errors on a table, and tuning and learning from it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import override

from nicegui import ui

from fuzzylang.designer.figures import Figure
from fuzzylang.designer.guard import UPLOAD_LIMIT_TEXT
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.tasks import fitting
from fuzzylang.designer.views.base import View, add_button, add_empty_state
from fuzzylang.designer.views.chart import Chart
from fuzzylang.designer.views.fields import Field, FieldList, make_button
from fuzzylang.designer.views.job import JobView
from fuzzylang.designer.views.uploads import FilePicker
from fuzzylang.diagnostics import FuzzyError

_PARTS = ("conclusions", "terms", "weights", "constants")
_METHODS = ("", "sparse", "clusters", "grid", "wang-mendel")


class DataView(View):
    """Compares the selected output with a table, before and after tuning."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "view", "data")
        self._moved_parts, self._choices = set(_PARTS[:2]), {"target": "", "method": ""}
        with self.root:
            picker = FilePicker(session, self._load_table)
            explanation = (
                "Load a CSV, Excel or Parquet table with a column for each input and output, to "
                f"see the errors, tune, or learn a new rule-base. The limit is {UPLOAD_LIMIT_TEXT}."
            )
            with add_empty_state(
                "table_chart", "No table is loaded", explanation
            ) as self._empty_state:
                picker.attach_to(
                    add_button("Load a table", lambda: None, "upload", is_primary=True)
                )
            with ui.element().classes("columns") as self._content:
                with ui.element().classes("card data-controls scrolling"):
                    self._table_name = ui.label().classes("heading")
                    picker.attach_to(add_button("Load another table", lambda: None, "upload"))
                    self._controls = FieldList()
                    self._worst_rows = FieldList().classes("results")
                with ui.element().classes("stack"):
                    JobView(session)
                    with ui.element().classes("card stack"):
                        self._summary = ui.label().props("role=status")
                        self._chart = Chart("Errors")

    @override
    def get_dependencies(self) -> object:
        session, training = self.session, self.session.training
        return session.snapshot, session.output, training.table, training.proposal

    @override
    async def draw_content(self) -> None:
        snapshot, table = self.session.snapshot, self.session.training.table
        self._empty_state.visible, self._content.visible = not table, bool(table)
        if snapshot and table:
            self._table_name.text = table.name
            self._controls.show_rows(self._build_controls(snapshot))
            await self._chart.show_figure(self._measure_errors(snapshot, table))

    def _build_controls(self, snapshot: Snapshot) -> Iterator[list[Field]]:
        session, columns = self.session, self.session.training.columns
        if len(outputs := [output.name for output in snapshot.system.outputs]) > 1:
            selected = snapshot.get_output(session.output).name
            yield [Field("select", "Output", selected, session.select_output, "Output", outputs)]
        yield [Field("heading", "Tune these rules")]
        boxes = [
            Field(
                "checkbox",
                f"Move {part}",
                part in self._moved_parts,
                partial(self._set_part, part),
                part,
            )
            for part in _PARTS
        ]
        yield from (boxes[:2], boxes[2:])
        yield [make_button("Tune", self._start_tuning, "tune", shows_name=True)]
        yield [Field("heading", "Learn a new rule-base")]
        target, method = self._get_target(), self._choices["method"]
        yield [
            Field(
                "select",
                "Target column",
                target,
                partial(self._set_choice, "target"),
                "Target column",
                columns,
            ),
            Field(
                "select",
                "Method",
                method,
                partial(self._set_choice, "method"),
                "Method",
                _METHODS,
                "automatic",
            ),
        ]
        yield [make_button("Learn", self._start_learning, "auto_fix_high", shows_name=True)]

    def _get_target(self) -> str:
        target, columns = self._choices["target"], self.session.training.columns
        return target if target in columns else columns[-1]

    async def _start_tuning(self) -> None:
        if self.session.errors:
            raise FuzzyError("the text has errors: fix them, or undo, first.")
        training, text, parts = self.session.training, self.session.text, sorted(self._moved_parts)
        await training.run_job("Tuning", fitting.tune_text, text, training.table, parts)

    async def _start_learning(self) -> None:
        training, method = self.session.training, self._choices["method"] or None
        await training.run_job(
            "Learning", fitting.learn_text, training.table, self._get_target(), method
        )

    async def _measure_errors(self, snapshot: Snapshot, table: Path) -> Figure:
        output, versions = snapshot.get_output(self.session.output).name, {"current": snapshot.text}
        proposal = self.session.training.proposal
        if proposal and proposal.original_text == snapshot.text:
            versions["tuned"] = proposal.text
        try:
            report = await self.session.plot_worker.run_function(
                fitting.measure_errors, versions, table, output
            )
        except FuzzyError:
            self._summary.text = "The table does not match these rules, but you can learn from it."
            self._worst_rows.show_rows([])
            raise
        self._summary.text = report.summary
        rows = [
            [
                Field(
                    "button",
                    f"Show error {rank}",
                    action=partial(self._show_row, point),
                    caption=text,
                )
            ]
            for rank, (text, point) in enumerate(report.worst_rows, 1)
        ]
        self._worst_rows.show_rows([[Field("heading", "Largest errors")], *rows] if rows else [])
        return report.figure

    async def _load_table(self, path: Path) -> None:
        columns = await self.session.plot_worker.run_function(fitting.read_column_names, path)
        self.session.training.set_table(path, columns)

    def _set_part(self, part: str, is_moved: bool) -> None:
        (self._moved_parts.add if is_moved else self._moved_parts.discard)(part)
        self.request_redraw()

    def _set_choice(self, name: str, value: str) -> None:
        self._choices[name] = value
        self.request_redraw()

    def _show_row(self, point: dict[str, float]) -> None:
        self.session.move_point(point)
        self.session.select_tab("inference")
