"""The membership curves of a variable's terms."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.engine.polylines import ImpliedTerm
from fuzzylang.geometry.fuzzy_set import compute_membership, compute_peak_center
from fuzzylang.geometry.membership import Hedge, MembershipFunction, apply_hedges
from fuzzylang.plot.data.variables import compute_axis_limits, get_crisp_values

_FORMULA_SAMPLES = 501


class Polyline(NamedTuple):
    """The coordinates of connected points."""

    x: FloatArray
    y: FloatArray

    @classmethod
    def from_points(cls, points: Sequence[tuple[float, float]]) -> Polyline:
        """Return the polyline through (x, y) pairs."""
        return cls(*np.reshape(points, (-1, 2)).T)

    def join_reversed(self, other: Polyline) -> Polyline:
        """Return the outline of the region between this polyline and `other`."""
        return Polyline(np.append(self.x, other.x[::-1]), np.append(self.y, other.y[::-1]))


class TermCurve(NamedTuple):
    """The points of a term, in axis coordinates. Of a type-2 term, `y` is the upper membership."""

    name: str
    style: Literal["line", "stem", "bars"]
    """A polyline; the foot and the top of a crisp value; or one bar for each category."""
    x: FloatArray
    y: FloatArray
    peak: float
    """The x of the term's maximum."""
    lower: Polyline | None = None
    """The lower membership of a type-2 term. An interval is a rectangle whose `lower` is 0."""

    @property
    def footprint(self) -> Polyline | None:
        """The outline of the footprint of uncertainty, or None for a type-1 term."""
        return self.lower and Polyline(self.x, self.y).join_reversed(self.lower)


class TermPlot(NamedTuple):
    """The terms of one variable."""

    variable: ir.Variable
    limits: tuple[float, float]
    curves: list[TermCurve]
    formulas: list[ir.FormulaTerm]
    """The Takagi-Sugeno conclusions that read variables, and so have no curve."""


def get_variables_with_terms(system: ir.System) -> list[ir.Variable]:
    """Return the variables that have membership functions or formulas. Classes have neither."""
    outputs = [output for output in system.outputs if not output.categories]
    return [variable for variable in (*system.inputs, *system.derived, *outputs) if variable.terms]


def compute_degree_bounds(
    term: ir.Term, variable: ir.Variable, values: Sequence[float], hedges: Sequence[Hedge] = ()
) -> tuple[float, float]:
    """Return the lower and upper membership in a hedged term, given the value of each variable.

    They are equal for a type-1 term, and NaN if a value is missing.
    """
    if isinstance(term, ir.FormulaTerm):
        degrees = [float(np.clip(end.compute_value(values), 0, 1)) for end in term.expressions]
    elif math.isnan(x := values[variable.index]):
        degrees = [x]
    else:
        degrees = [compute_membership(function, x) for function in (term.lower, term.function)]
    if any(map(math.isnan, degrees)):
        return math.nan, math.nan
    degrees = [apply_hedges(hedges, degree) for degree in degrees]
    return min(degrees), max(degrees)


def compute_term_curve(
    variable: ir.Variable, term: ir.Term, values: Sequence[float], hedges: Sequence[Hedge] = ()
) -> TermCurve:
    """Return the membership curve of a hedged term. A formula's other variables take `values`."""
    limits = compute_axis_limits(variable)
    if isinstance(term, ir.ShapeTerm) and not variable.categories:
        lower, upper = term.get_bounds(hedges)
        x, y = _trace_function(upper, limits)
        lower_curve = _trace_function(lower, limits) if term.is_type2 else None
        return TermCurve(term.name, "line", x, y, compute_peak_center(upper, limits), lower_curve)
    x = np.array(variable.codes) if variable.categories else np.linspace(*limits, _FORMULA_SAMPLES)
    point, lower_y, y = list(values), np.empty(len(x)), np.empty(len(x))
    for index, point[variable.index] in enumerate(x.tolist()):
        lower_y[index], y[index] = compute_degree_bounds(term, variable, point, hedges)
    x = np.arange(len(x), dtype=float) if variable.categories else x
    peak = float(x[np.nan_to_num(y).argmax()])
    lower_curve = Polyline(x, lower_y) if term.is_type2 else None
    return TermCurve(term.name, "bars" if variable.categories else "line", x, y, peak, lower_curve)


def _trace_function(function: MembershipFunction, limits: tuple[float, float]) -> Polyline:
    return Polyline.from_points(ImpliedTerm(function, "min", 1.0, limits).compute_points())


def _build_crisp_curve(term: ir.Term, ends: Sequence[float]) -> TermCurve:
    """Return a stem for one value, or a rectangle for an interval."""
    low, high = min(ends), max(ends)
    if low < high:
        x, y = Polyline.from_points([(low, 0.0), (low, 1.0), (high, 1.0), (high, 0.0)])
        return TermCurve(term.name, "line", x, y, (low + high) / 2, Polyline(x, np.zeros(4)))
    height, lower = 1.0, None
    if isinstance(term, ir.ShapeTerm):
        height = term.function.height
        if term.is_type2:
            lower = Polyline.from_points([(low, 0.0), (low, compute_membership(term.lower, low))])
    x, y = Polyline.from_points([(low, 0.0), (low, height)])
    return TermCurve(term.name, "stem", x, y, low, lower)


def build_term_plot(
    variable: ir.Variable, values: Sequence[float], terms: Sequence[ir.Term] | None = None
) -> TermPlot:
    """Return the curves of `terms`, by default all. `values` is as for `compute_term_curve`."""
    curves, formulas, crisp_values = [], [], []
    for term in variable.terms if terms is None else terms:
        is_conclusion = isinstance(term, ir.FormulaTerm) and isinstance(variable, ir.Output)
        is_crisp = is_conclusion or (isinstance(term, ir.ShapeTerm) and not variable.categories)
        if is_crisp and (ends := get_crisp_values(term)):
            curves.append(_build_crisp_curve(term, ends))
            crisp_values += ends
        elif is_conclusion and isinstance(term, ir.FormulaTerm):
            formulas.append(term)
        else:
            curves.append(compute_term_curve(variable, term, values))
    return TermPlot(variable, compute_axis_limits(variable, crisp_values), curves, formulas)
