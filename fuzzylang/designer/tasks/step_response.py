"""The step response of a fuzzy PID in closed loop."""

from typing import Any, NamedTuple

from fuzzylang.designer.figures import Figure, to_preview
from fuzzylang.language.editing.buffer import parse_rulebase
from fuzzylang.plot.data.colors import BLUE, GRAY, RED
lazy from fuzzylang.control import FuzzyPID, SimulationError, simulate

_MAX_POINTS = 1000


class Loop(NamedTuple):
    """The arguments of `simulate` that a rule file does not hold."""

    plant: str = "1/(s + 1)^2"
    reference: float = 1.0
    duration: float = 10.0
    delay: float = 0.0


def build_step_figure(text: str, loop: Loop, shows_control: bool) -> Figure:
    """Return the figure of the response. Its caption has the metrics, or the cause of a failure."""
    options = loop._asdict()
    try:
        response = simulate(FuzzyPID(parse_rulebase(text)), options.pop("plant"), **options)
        summary = f"overshoot {response.overshoot:.3g}%, settling time {response.settling_time:.3g}"
        summary += f", rise time {response.rise_time:.3g}, ITAE {response.itae:.3g}" * shows_control
    except SimulationError as error:
        response, summary = error.response, str(error).partition(":")[0]
    shown = slice(None, None, 1 + len(response.time) // _MAX_POINTS)

    def build_trace(name: str, **line: Any) -> dict[str, Any]:
        x, y = response.time[shown].tolist(), getattr(response, name)[shown].tolist()
        return {"x": x, "y": y, "name": name, "mode": "lines", "line": line}

    traces = [build_trace("reference", color=GRAY, dash="dot"), build_trace("output", color=BLUE)]
    layout: dict[str, Any] = {"xaxis": {"title": {"text": "time"}}}
    if shows_control:
        traces.append(build_trace("control", color=RED) | {"yaxis": "y2"})
        layout["xaxis"]["anchor"] = "y2"
        layout["yaxis"] = {"domain": [0.36, 1], "title": {"text": "output"}}
        layout["yaxis2"] = {"domain": [0, 0.3], "title": {"text": "control"}}
    figure = {"data": traces, "layout": layout, "caption": summary}
    return figure if shows_control else to_preview(figure)
