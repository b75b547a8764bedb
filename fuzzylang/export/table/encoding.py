"""The 16-bit code of each variable's values."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fuzzylang import ir

type FloatArray = NDArray[np.float64]
type Codes = NDArray[np.int64]

MAX_CODE = 32767
RESERVED_CODE = -32768
"""A missing input, or an output with no result."""
TIE_MARGIN = 0.02
"""In codes: how far single-precision arithmetic on the target may move a scaled input."""


@dataclass(frozen=True, eq=False)
class Encoding:
    """A linear map of [low, high] onto the codes ±`MAX_CODE`, or one code for each category."""

    variable: ir.Variable
    low: float
    high: float
    knots: dict[int, float] = field(default_factory=dict)
    """The terms' breakpoints, by code. A table holds the result at the exact breakpoint."""
    required_codes: tuple[int, ...] = ()
    """The breakpoints that every table over this input has."""

    @property
    def is_discrete(self) -> bool:
        return bool(self.variable.categories)

    @property
    def is_optional(self) -> bool:
        return isinstance(self.variable, ir.Input) and self.variable.is_optional

    @property
    def center(self) -> float:
        return self.low / 2 + self.high / 2

    @property
    def step(self) -> float:
        """The distance between consecutive codes, in the variable's unit."""
        return (self.high / 2 - self.low / 2) / MAX_CODE

    @property
    def category_codes(self) -> list[int]:
        """The variable's own codes if they are 16-bit integers, else the categories' indices."""
        values = self.variable.codes
        if all(value.is_integer() and abs(value) <= MAX_CODE for value in values):
            return [int(value) for value in values]
        return list(range(len(values)))

    def encode(self, values: FloatArray) -> Codes:
        """Return the nearest codes, saturated. NaN becomes `RESERVED_CODE`."""
        if self.is_discrete:
            pairs = zip(self.variable.codes, self.category_codes, strict=True)
            matches = {code: values == value for value, code in pairs}
            return np.select(list(matches.values()), list(matches), RESERVED_CODE)
        codes = np.clip(np.floor((values - self.center) / self.step + 0.5), -MAX_CODE, MAX_CODE)
        return np.where(np.isnan(values), RESERVED_CODE, codes).astype(np.int64)

    def decode(self, codes: Codes) -> FloatArray:
        """Return the values that the codes stand for. `RESERVED_CODE` becomes NaN."""
        if self.is_discrete:
            matches = [codes == code for code in self.category_codes]
            return np.select(matches, self.variable.codes, np.nan)
        values = np.clip(self.center + codes * self.step, self.low, self.high)
        if self.knots:
            knot_values = np.full(2 * MAX_CODE + 2, np.nan)
            knot_values[list(self.knots)] = list(self.knots.values())
            values = np.where(np.isnan(knot_values[codes]), values, knot_values[codes])
        return np.where(codes == RESERVED_CODE, np.nan, values)


def make_input_encoding(system: ir.System, variable: ir.Input) -> Encoding:
    """Return the encoding of an input, with the breakpoints of its terms and comparisons."""
    low, high = variable.range
    linear = Encoding(variable, low, high)
    required = {RESERVED_CODE} if variable.is_optional else set()
    if linear.is_discrete:
        return Encoding(variable, low, high, {}, tuple(sorted({*required, *linear.category_codes})))

    breakpoints, edges = _find_breakpoints(system, variable)
    candidates = defaultdict[int, list[float]](list)
    for x in sorted({low, high, *(x for x in breakpoints if low < x < high)}):
        position = (x - linear.center) / linear.step
        # Halfway between two codes, the target may round either way: both stand for x.
        first, last = round(position - TIE_MARGIN), round(position + TIE_MARGIN)
        for code in {first, last}:
            candidates[code].append(x)
        required.update(range(first - 1, last + 2) if x in edges else [round(position)])
    # Of a term narrower than one step, the median is the peak.
    knots = {code: statistics.median_low(values) for code, values in candidates.items()}
    required -= {MAX_CODE + 1} if variable.is_optional else {MAX_CODE + 1, RESERVED_CODE}
    return Encoding(variable, low, high, knots, tuple(sorted(required)))


def _find_breakpoints(system: ir.System, variable: ir.Input) -> tuple[set[float], set[float]]:
    """Return all breakpoints on an input, and those at which a membership is discontinuous."""
    premises = (rule.premise for output in system.outputs for rule in output.rules)
    edges = {
        node.threshold
        for node in ir.iterate_nodes(*premises)
        if isinstance(node, ir.Comparison) and node.variable == variable.index
    }
    breakpoints = set[float]()
    for term in variable.terms:
        for function in set(term.get_bounds()) if isinstance(term, ir.ShapeTerm) else ():
            shape, parameters = function.shape, function.parameters
            breakpoints.update(shape.compute_knots(parameters))
            levels = dict[float, float]()
            for x, level in shape.corners(*parameters) if shape.corners else ():
                if levels.setdefault(x, level) != level and x not in variable.range:
                    edges.add(x)
    return breakpoints | edges, edges
