"""The Surface tab: an output over two inputs."""

from functools import partial
from typing import override

from nicegui import ui
from nicegui.events import GenericEventArguments

from fuzzylang import ir
from fuzzylang.designer.session import Session
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.tasks.surface import SurfaceRequest, SurfaceStyle, build_surface_figure
from fuzzylang.designer.views.base import View
from fuzzylang.designer.views.chart import Chart
from fuzzylang.designer.views.fields import Field, FieldList
from fuzzylang.designer.views.inputs import InputsView
from fuzzylang.designer.views.problems import get_example_points
from fuzzylang.plot.data.response import select_axes

_STYLES: dict[SurfaceStyle, tuple[str, str]] = {
    "surface": ("3D", "view_in_ar"),
    "contour": ("Contour", "layers"),
}


class SurfaceView(View):
    """Shows the selected output, with the other inputs held at the session's point."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "view columns", "surface")
        self._style: SurfaceStyle = "surface"
        self._chosen_axes: list[str] = []
        self._axes: list[ir.Input] = []
        with self.root:
            InputsView(session, "surface")
            with ui.element().classes("card stack"):
                self._controls = FieldList()
                self._chart = Chart("Surface")
                ui.label("Click a point to move the inputs there.").classes("caption")
        self._chart.plot.on("pick", self._move_point)

    @override
    def get_dependencies(self) -> object:
        session = self.session
        return session.snapshot, session.output, dict(session.point), session.findings

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        output, inputs = (
            snapshot.get_output(self.session.output),
            {v.name: v for v in snapshot.system.inputs},
        )
        self._axes = [inputs[name] for name in self._chosen_axes if name in inputs]
        self._axes = self._axes or select_axes(snapshot.system, output)
        names = tuple(variable.name for variable in self._axes)
        x, y = (*names, "")[:2]
        others = ["", *(name for name in inputs if name != x)]
        self._controls.show_rows(
            [
                [
                    Field(
                        "select",
                        "X axis",
                        x,
                        lambda s: self._set_axes(s, x if s == y else y),
                        "X axis",
                        list(inputs),
                    ),
                    Field(
                        "select",
                        "Y axis",
                        y,
                        partial(self._set_axes, x),
                        "Y axis",
                        others,
                        "(none)",
                    ),
                    *(
                        Field(
                            "button",
                            title,
                            style == self._style,
                            partial(self._set_style, style),
                            title,
                            icon=icon,
                        )
                        for style, (title, icon) in _STYLES.items()
                        if y and not any(v.categories for v in (*self._axes, output))
                    ),
                ]
            ]
        )
        point = snapshot.complete_point(self.session.point)
        marks = (self._find_points(snapshot, output, is_gap) for is_gap in (True, False))
        request = SurfaceRequest(snapshot.text, output.name, names, self._style, point, *marks)
        await self._chart.show_figure(
            self.session.plot_worker.run_function(build_surface_figure, request)
        )

    def _find_points(
        self, snapshot: Snapshot, output: ir.Output, is_gap: bool
    ) -> list[dict[str, float]]:
        """Return the examples of the output's gaps, or else its counterexamples."""
        return [
            snapshot.complete_point(point)
            for finding in self.session.findings
            if getattr(finding, "output", None) == output.name and (finding.code == "gap") == is_gap
            for point in get_example_points(finding)
        ]

    def _set_axes(self, *names: str) -> None:
        self._chosen_axes = list(filter(None, names))
        self.request_redraw()

    def _set_style(self, style: SurfaceStyle) -> None:
        self._style = style
        self.request_redraw()

    def _move_point(self, event: GenericEventArguments) -> None:
        positions = zip(self._axes, (event.args["x"], event.args["y"]), strict=False)
        self.session.move_point(
            {v.name: v.codes[round(x)] if v.categories else x for v, x in positions}
        )
