"""The result of a simulation, and its metrics."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import FuzzyError

SETTLING_BAND = 0.02
"""A fraction of the size of the step."""
_METRIC_LABELS = {
    "overshoot": "overshoot (%)",
    "rise_time": "rise time",
    "settling_time": "settling time",
    "final_error": "final error",
    "itae": "ITAE",
    "effort": "effort",
}


@dataclass(frozen=True, eq=False, repr=False)
class Response:
    """The signals of a closed loop at each sample. `print` shows its metrics.

    The step metrics are relative to the step from the initial output to the reference. They are
    NaN if the reference is not constant, or equals the initial output.

    Attributes
    ----------
    time, reference, control : numpy.ndarray
        The control does not include the disturbance.
    output : numpy.ndarray
        The output of the plant, without the sensor noise.
    """

    time: FloatArray
    reference: FloatArray
    output: FloatArray
    control: FloatArray

    @property
    def error(self) -> FloatArray:
        """The reference minus the output."""
        return self.reference - self.output

    @property
    def step_size(self) -> float:
        """The reference minus the initial output, or NaN if the response is not to a step."""
        is_constant = len(self.time) and (self.reference == self.reference[0]).all()
        return float(self.reference[0] - self.output[0]) or math.nan if is_constant else math.nan

    @property
    def overshoot(self) -> float:
        """How far the output passes the reference, in percent of the step."""
        return 100 * float(np.max(-self.error / self.step_size, initial=0.0)) + 0.0

    @property
    def rise_time(self) -> float:
        """The time from 10% to 90% of the step. It is infinite if the output stays below that."""
        if math.isnan(step_size := self.step_size):
            return math.nan
        progress = 1 - self.error / step_size
        start, stop = (self.time[np.argmax(progress >= level)] for level in (0.1, 0.9))
        return float(stop - start) if progress.max() >= 0.9 else math.inf

    @property
    def settling_time(self) -> float:
        """The time from which the error stays within 2% of the step; infinite if there is none."""
        if math.isnan(step_size := self.step_size):
            return math.nan
        last_index = np.flatnonzero(np.abs(self.error) > SETTLING_BAND * abs(step_size))[-1]
        return float(np.append(self.time, math.inf)[last_index + 1])

    @property
    def final_error(self) -> float:
        """The error at the last sample."""
        return float(self.error[-1])

    @property
    def itae(self) -> float:
        """The integral of time times the absolute error, by the trapezoidal rule."""
        return float(np.trapezoid(self.time * np.abs(self.error), self.time))

    @property
    def effort(self) -> float:
        """The integral of the squared control."""
        return float(np.diff(self.time) @ self.control[:-1] ** 2)

    @property
    def metrics(self) -> dict[str, float]:
        """The overshoot, rise time, settling time, final error, ITAE and effort, by attribute."""
        return {name: getattr(self, name) for name in _METRIC_LABELS}

    def __repr__(self) -> str:
        return f"<Response of {len(self.time):,} samples, ITAE {self.itae:.4g}>"

    def __str__(self) -> str:
        return format_metrics({"": self})


class SimulationError(FuzzyError):
    """The loop is unstable, or the controller has no result.

    Parameters
    ----------
    message
        The description, which includes the time.
    time
        When the error occurred. It is also an attribute.
    response
        The samples that were computed, for a plot. It is also an attribute.
    """

    def __init__(self, message: str, time: float, response: Response) -> None:
        super().__init__(message, time, response)
        self.time, self.response = time, response

    def __str__(self) -> str:
        return str(self.args[0])


def format_metrics(
    responses: dict[str, Response | None], costs: dict[str, float] | None = None
) -> str:
    """Return a table with a column for each response. None stands for a failed simulation."""
    rows = [["", *responses]] if len(responses) > 1 else []
    for name, label in _METRIC_LABELS.items():
        values = [getattr(response, name, math.nan) for response in responses.values()]
        if not all(map(math.isnan, values)):
            rows.append([label, *map(_format_metric, values)])
    if costs:
        rows.append(["cost", *(_format_metric(costs[name]) for name in responses)])
    return "\n".join(row[0].ljust(14) + "".join(c.rjust(12) for c in row[1:]) for row in rows)


def _format_metric(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4g}"
