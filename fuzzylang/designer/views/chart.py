"""A Plotly chart whose figure a worker computes."""

from collections.abc import Awaitable

from nicegui import ui
from nicegui.elements import plotly as plotly  # Registers the module that chart.js imports.

from fuzzylang.designer.figures import Figure
from fuzzylang.designer.views.base import Component, describe_error
from fuzzylang.diagnostics import FuzzyError


class _Plot(Component, component="../static/chart.js"):
    """Plotly. A click emits `pick` with the x and y of the nearest data point."""


class Chart(ui.element):
    """A plot, with a message in its place until there is a figure."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.classes("chart").props.update({"role": "figure", "aria-label": name})
        with self:
            self._caption = ui.label().props("role=status")
            self.plot = _Plot()
            self._message = ui.label("Compiling the engine…").classes("chart-message muted")

    async def show_figure(self, figure: Awaitable[Figure]) -> None:
        """Dim the previous figure until `figure` is ready. If that fails, show the error."""
        self.props["aria-busy"] = "true"
        try:
            self.plot.show_data(result := await figure)
            self._caption.text, self._message.text = result.get("caption", ""), ""
        except FuzzyError as error:
            self.plot.show_data({"data": [], "layout": {}})
            self._message.text = describe_error(error)
        self.props["aria-busy"] = "false"
