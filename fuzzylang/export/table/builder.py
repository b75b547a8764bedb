"""From a rule-base to a lookup table for each output."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fuzzylang import ir
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.engine import Engine
from fuzzylang.export.interface import Status
from fuzzylang.export.table.encoding import Encoding, FloatArray, make_input_encoding
from fuzzylang.export.table.error_search import ErrorReport, get_span, sample_points
from fuzzylang.export.table.grid import Evaluate, Grid, decode_points, make_product
from fuzzylang.export.table.refinement import MAX_ENTRIES, format_remedy, format_size, refine_grid
from fuzzylang.model import RuleBase

DEFAULT_TOLERANCE = 0.01
MAX_INTERPOLATED_INPUTS = 4
_RANGE_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class OutputTable:
    """The table of one output, with its worst error."""

    variable: ir.Output
    grid: Grid
    report: ErrorReport
    error: float
    """The worst error of the exported code, as a fraction of the range."""

    @property
    def no_result_status(self) -> Status:
        """The status at an entry with no result. A table does not store the cause."""
        default = self.variable.default
        if default is None:
            return Status.NO_RULE_FIRED
        return Status.OK if math.isnan(default) else Status.UNDEFINED

    @property
    def initial_value(self) -> float:
        """What a held output takes until it has had a result; NaN for nothing."""
        default = self.variable.default
        return default if self.variable.hold and default is not None else math.nan

    def format_summary(self) -> str:
        """Return the size, the worst error, and how that was established."""
        variable, report = self.variable, self.report
        method = "proved" if report.is_proved else "searched, not proved"
        # Rounded up, so that the printed number is not below the error.
        percent = f"{math.ceil(self.error * 1e5) / 1e3:g}%"
        if variable.categories:
            error = f"class boundaries move by at most {percent} of an input's range ({method})"
        else:
            absolute = f"{self.error * get_span(self.grid.output):.3g} {variable.unit}".strip()
            qualifier = "at most " * report.is_proved
            error = f"worst error {qualifier}{percent} of the range, or {absolute} ({method})"
        note = "; within one input step of a jump, either side's result" * report.has_jumps
        return f"{variable.name}: {format_size(self.grid.values.shape)}, {error}{note}"


@dataclass(frozen=True, eq=False)
class LookupTable:
    """What the C and Structured Text generators read."""

    system: ir.System
    evaluate: Evaluate
    inputs: tuple[Encoding, ...]
    outputs: tuple[OutputTable, ...]
    tolerance: float

    @property
    def stages(self) -> list[OutputTable]:
        """The outputs in evaluation order, which decides whose status is returned."""
        return sorted(self.outputs, key=lambda t: self.system.stage_order.index(t.variable.index))

    def format_summary(self) -> str:
        """Return one line for each output."""
        return "\n".join(output.format_summary() for output in self.outputs)


def tabulate_rulebase(
    rulebase: RuleBase, tolerance: float | None = None, *, is_float32: bool = False
) -> LookupTable:
    """Build the table of each output.

    Parameters
    ----------
    rulebase
        The rule-base, which is evaluated by the compiled engine.
    tolerance
        The largest error, as a fraction of an output's range.
    is_float32
        Whether the target interpolates in single precision, and not in integers.

    Returns
    -------
    LookupTable

    Raises
    ------
    FuzzyError
        If an output has no table within `tolerance`.
    """
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    if not 0 < tolerance < 1:
        raise FuzzyError(f"tolerance must be between 0 and 1, such as 0.01, got {tolerance}")
    system, evaluate = ir.resolve_rulebase(rulebase), _compile_stateless(rulebase)
    inputs = tuple(make_input_encoding(system, variable) for variable in system.inputs)
    tables = []
    for output in system.outputs:
        reads = [inputs[index] for index in sorted(system.get_input_reads(output.index))]
        _validate_input_count(output, reads)
        evaluate_output = _restrict_function(evaluate, inputs, reads, output)
        encoding = _make_output_encoding(output, reads, evaluate_output)
        _validate_resolution(encoding, tolerance)
        margin = _compute_float32_margin(encoding, len(reads), tolerance) if is_float32 else 0.0
        grid, report = refine_grid(system, reads, encoding, evaluate_output, tolerance - margin)
        _validate_stateless(system, output, grid)
        tables.append(OutputTable(output, grid, report, float(report.errors[0]) + margin))
    return LookupTable(system, evaluate, inputs, tuple(tables), tolerance)


def _compile_stateless(rulebase: RuleBase) -> Evaluate:
    """Return the engine. A held output is NaN where no rule fires, and not its default."""
    system = ir.resolve_rulebase(rulebase)
    outputs = tuple(
        output.replace(options=output.options.replace(default=math.nan))
        if resolved.hold
        else output
        for output, resolved in zip(rulebase.outputs, system.outputs, strict=True)
    )
    engine = Engine(rulebase.replace(outputs=outputs))
    return lambda rows: engine.evaluate(rows)[0]


def _validate_input_count(output: ir.Output, reads: Sequence[Encoding]) -> None:
    names = [encoding.variable.name for encoding in reads if not encoding.is_discrete]
    if len(names) > MAX_INTERPOLATED_INPUTS:
        raise FuzzyError(
            f"{output.name} reads {len(names)} numeric inputs ({', '.join(names)}), and a table "
            f"has at most {MAX_INTERPOLATED_INPUTS}. Export exact C instead."
        )


def _validate_resolution(output: Encoding, tolerance: float) -> None:
    """Raise if rounding the results alone exceeds `tolerance`, since no refinement would help."""
    if not output.is_discrete and (error := output.step / 2 / get_span(output)) > tolerance:
        raise FuzzyError(
            f"rounding {output.variable.name} to "
            f"16 bits alone moves it by {100 * error:.3g}% of its range, and the tolerance is "
            f"{100 * tolerance:.3g}%. {format_remedy(output)}, or export exact C."
        )


def _validate_stateless(system: ir.System, output: ir.Output, grid: Grid) -> None:
    if not output.hold or not np.isnan(grid.output.decode(grid.values)).any():
        return
    for stage in system.stages:
        if output.index in system.get_direct_reads(stage.index):
            raise FuzzyError(
                f"{stage.name} reads the held value of {output.name}, so it is not a function of "
                f"the inputs, and has no table. Add rules so that {output.name} always has a "
                "result, or export exact C."
            )


def _restrict_function(
    evaluate: Evaluate, inputs: Sequence[Encoding], reads: Sequence[Encoding], output: ir.Output
) -> Evaluate:
    """Return one output as a function of the inputs that it reads."""
    base_row = [e.variable.codes[0] if e.is_discrete else e.center for e in inputs]
    columns = [encoding.variable.index for encoding in reads]

    def evaluate_output(points: FloatArray) -> FloatArray:
        rows = np.tile(base_row, (len(points), 1))
        rows[:, columns] = points
        return evaluate(rows)[:, output.index - len(inputs)]

    return evaluate_output


def _make_output_encoding(
    output: ir.Output, reads: Sequence[Encoding], evaluate: Evaluate
) -> Encoding:
    """Return an encoding of the declared range, widened to the results that lie outside it."""
    if output.categories:
        return Encoding(output, min(output.codes), max(output.codes))
    axes = [np.array(encoding.required_codes) for encoding in reads]
    points = sample_points(reads, axes, _RANGE_SAMPLES, np.random.default_rng(0))
    if math.prod(map(len, axes)) <= MAX_ENTRIES:
        points = np.vstack([points, decode_points(reads, make_product(axes))])
    values = evaluate(points)
    if output.hold and output.default is not None:
        values = np.append(values, output.default)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    if output.range:
        # The engine's rounding alone must not change the scale.
        slack = 1e-9 * (output.range[1] - output.range[0])
        low = output.range[0] if low > output.range[0] - slack or not len(values) else low
        high = output.range[1] if high < output.range[1] + slack or not len(values) else high
    elif math.isclose(low, high, rel_tol=1e-12):
        low, high = low - (abs(low) or 1.0), high + (abs(high) or 1.0)
    return Encoding(output, low, high)


def _compute_float32_margin(output: Encoding, input_count: int, tolerance: float) -> float:
    """Bound the difference between single-precision and integer interpolation."""
    if output.is_discrete:
        return 0.0
    # On each axis the integer fraction is up to 2 codes short, and the result is rounded.
    rounding = 2.0**-22 * max(abs(output.low), abs(output.high))
    margin = ((2.5 * input_count + 0.5) * output.step + rounding) / get_span(output)
    if margin >= tolerance:
        raise FuzzyError(
            f"rounding alone can move {output.variable.name} by {100 * margin:.3g}% of its range, "
            f"and the tolerance is {100 * tolerance:.3g}%. Allow a larger tolerance."
        )
    return margin
