"""The proof that a table's error is nowhere much above the worst one that the search found."""

import numpy as np

from fuzzylang import ir
from fuzzylang.export.table.encoding import RESERVED_CODE, TIE_MARGIN
from fuzzylang.export.table.error_search import ErrorReport, get_span, measure_errors
from fuzzylang.export.table.grid import Evaluate, Grid
lazy from fuzzylang.analysis.verification import interpolation, search

_MAX_STEPS = 60_000_000
"""The steps of one output's proof: at most a few seconds."""
_SLACK = 0.05
"""How far the proved error may be above the searched one, as a fraction of the tolerance."""


def prove_error(
    system: ir.System, grid: Grid, evaluate: Evaluate, report: ErrorReport, tolerance: float
) -> ErrorReport:
    """Return `report` with a proved error, with a worse point, or unchanged if neither is found."""
    output, span = grid.output.variable, get_span(grid.output)
    assert isinstance(output, ir.Output)
    is_continuous = not (report.has_jumps or grid.output.is_discrete)
    is_complete = RESERVED_CODE not in grid.values and not any(e.is_optional for e in grid.inputs)
    if report.is_proved or not (is_continuous and is_complete):
        return report
    interpolant = _make_interpolant(grid)
    threshold = min(report.errors[0] + _SLACK * tolerance, tolerance)
    bound, witness = interpolation.bound_interpolation_error(
        system,
        output,
        interpolant,
        threshold * span,
        tolerance * span,
        search.SearchOptions(_MAX_STEPS),
    )
    if bound <= tolerance * span:
        return report._replace(errors=np.r_[bound / span, report.errors[1:]], is_proved=True)
    if witness is not None:
        points = witness[None, interpolant.axes]
        errors, has_jumps = measure_errors(grid, evaluate, points)
        if errors[0] > report.errors[0]:
            points, errors = np.r_[points, report.points], np.r_[errors, report.errors]
            report = ErrorReport(points, errors, has_jumps, is_proved=False)
            if errors[0] <= tolerance:
                return prove_error(system, grid, evaluate, report, tolerance)
    return report


def _make_interpolant(grid: Grid) -> interpolation.Interpolant:
    """Return the table in real arithmetic, with margins for the rounding in `Grid.look_up`."""
    values, nodes = grid.output.decode(grid.values), []
    for axis, (encoding, codes) in enumerate(zip(grid.inputs, grid.breakpoints, strict=True)):
        if encoding.is_discrete:
            order = np.argsort(encoding.decode(codes))
            values, positions = values.take(order, axis), encoding.decode(codes[order])
        else:
            inner = encoding.center + codes[1:-1] * encoding.step
            positions = np.r_[encoding.low, inner, encoding.high]
        nodes.append(positions)
    numeric_axes = [axis for axis, encoding in enumerate(grid.inputs) if not encoding.is_discrete]
    margins = np.zeros(values.shape)
    for axis in numeric_axes:
        changes = abs(np.diff(values, axis=axis, append=values.take([-1], axis)))
        for other in set(numeric_axes) - {axis}:
            following = np.arange(1, values.shape[other] + 1)
            changes = np.maximum(changes, changes.take(following, other, mode="clip"))
        # The input and the blend are rounded to codes, and the fraction is up to 2 units short.
        widths = np.append(np.diff(grid.breakpoints[axis]), 1)
        fractions = (0.5 + TIE_MARGIN) / widths + 2.0**-15
        other_axes = tuple(other for other in range(values.ndim) if other != axis)
        margins += changes * np.expand_dims(fractions, other_axes) + grid.output.step / 2
    axes = [encoding.variable.index for encoding in grid.inputs]
    return interpolation.Interpolant(axes, nodes, values, margins)
