"""The curves of closed-loop responses over time."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fuzzylang.control.response import SETTLING_BAND, Response
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import make_type_error
from fuzzylang.plot.data.colors import GRAY, TERM_COLORS
lazy from fuzzylang.control import PIDTuning

type ResponsesLike = Response | PIDTuning | Mapping[str, Response | None]

_MAX_POINTS = 4000
_COLORS_BY_LABEL = {"before": GRAY, "linear PID": TERM_COLORS[1], "tuned": TERM_COLORS[0]}


class TimeSeries(NamedTuple):
    """The samples to draw. Those of a long signal are the extremes of each short interval."""

    time: FloatArray
    values: FloatArray


class ResponseCurves(NamedTuple):
    """One response. Its control is held from each sample to the next."""

    label: str
    color: str
    output: TimeSeries
    control: TimeSeries
    summary: str
    """The metrics that apply, for a legend."""


class TimeResponseData(NamedTuple):
    """What a plot of responses to one reference shows."""

    reference: TimeSeries
    settling_band: tuple[float, float] | None
    """None unless the reference is a step."""
    curves: list[ResponseCurves]


def compute_time_response(responses: ResponsesLike) -> TimeResponseData:
    """Return the curves of a response, of a tuning, or of responses by label."""
    if isinstance(responses, Response):
        responses = {"output": responses}
    labelled = responses if isinstance(responses, Mapping) else getattr(responses, "responses", {})
    items = [(str(label), item) for label, item in labelled.items() if item is not None]
    if not items or not all(isinstance(item, Response) for _, item in items):
        raise make_type_error("a Response, a PIDTuning or a mapping of responses", responses)
    curves = [
        ResponseCurves(
            label,
            _COLORS_BY_LABEL.get(label, TERM_COLORS[index % len(TERM_COLORS)]),
            _decimate_signal(response.time, response.output),
            _decimate_signal(response.time, response.control),
            _format_summary(response),
        )
        for index, (label, response) in enumerate(items)
    ]
    longest = max((response for _, response in items), key=lambda response: len(response.time))
    band = None
    if not math.isnan(width := SETTLING_BAND * abs(longest.step_size)):
        band = float(longest.reference[0] - width), float(longest.reference[0] + width)
    return TimeResponseData(_decimate_signal(longest.time, longest.reference), band, curves)


def _decimate_signal(time: FloatArray, values: FloatArray) -> TimeSeries:
    if len(values) <= _MAX_POINTS:
        return TimeSeries(time, values)
    size = math.ceil(2 * len(values) / _MAX_POINTS)
    blocks = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    extremes = size * np.arange(len(blocks)) + [blocks.argmin(axis=1), blocks.argmax(axis=1)]
    indices = np.union1d(extremes, [0, len(values) - 1]).astype(int)
    return TimeSeries(time[indices], values[indices])


def _format_summary(response: Response) -> str:
    parts = [f"ITAE {response.itae:.3g}"]
    if not math.isnan(response.step_size):
        time = response.settling_time
        settling = f"settles at {time:.3g}" if math.isfinite(time) else "does not settle"
        parts[:0] = f"overshoot {response.overshoot:.1f}%", settling
    return ", ".join(parts)
