"""The small plot beside the terms, which shows the effect of a drag."""

from typing import override

from nicegui import ui

from fuzzylang.designer.session import Session
from fuzzylang.designer.tasks.step_response import build_step_figure
from fuzzylang.designer.tasks.surface import SurfaceRequest, build_surface_figure
from fuzzylang.designer.views.base import View
from fuzzylang.designer.views.chart import Chart
from fuzzylang.plot.data.response import select_axes


class PreviewView(View):
    """Shows a fuzzy PID's step response, or else the output over the inputs that it reads most."""

    def __init__(self, session: Session) -> None:
        super().__init__(session, "preview card", "variables")
        with self.root:
            self._title = ui.label().classes("caption")
            self._chart = Chart("Preview")

    @override
    def get_dependencies(self) -> object:
        return (
            self.session.snapshot,
            self.session.output,
            dict(self.session.point),
            self.session.loop,
        )

    @override
    async def draw_content(self) -> None:
        if not (snapshot := self.session.snapshot):
            return
        run_function = self.session.plot_worker.run_function
        if snapshot.is_pid:
            loop = self.session.loop
            self._title.text = f"Step response with the plant {loop.plant}"
            await self._chart.show_figure(
                run_function(build_step_figure, snapshot.text, loop, False)
            )
            return
        output = snapshot.get_output(self.session.output)
        axes = tuple(variable.name for variable in select_axes(snapshot.system, output))
        point = snapshot.complete_point(self.session.point)
        request = SurfaceRequest(snapshot.text, output.name, axes, "preview", point)
        self._title.text = f"Response of {output.name}"
        await self._chart.show_figure(run_function(build_surface_figure, request))
