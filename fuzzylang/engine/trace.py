"""The intermediate values of one point."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

from fuzzylang import ir
from fuzzylang.engine import details
from fuzzylang.engine.compiler import Compiler


class Trace(NamedTuple):
    """The intermediate values of one point, by name. Rules are ordered as `ir.Output.rules`."""

    values: dict[str, float]
    """Each variable as the rules see it. A category is its code, and no value is NaN."""
    strengths: dict[str, list[float]]
    shares: dict[str, list[float]]
    """Each strength divided by their sum, even where all underflow; NaN if no rule fires."""
    degrees: dict[str, list[float]]
    """The aggregated strength of each term."""
    labels: dict[str, str | None]
    intervals: dict[str, tuple[float, float]]
    """The type-reduced interval of each type-2 output."""
    strength_intervals: dict[str, list[tuple[float, float]]]
    """For each type-2 output. Its `strengths` and `degrees` are the middles of intervals."""


def emit_trace(compiler: Compiler) -> list[int]:
    """Emit the registers that `decode_trace` reads."""
    registers = list(map(compiler.emit_value, compiler.system.variables))
    for output in compiler.system.outputs:
        registers += compiler.emit_strengths(output) + compiler.emit_shares(output)
        registers += [*details.emit_degrees(compiler, output), details.emit_label(compiler, output)]
        if output.is_type2:
            registers += compiler.emit_interval(output)
            registers += chain(*zip(*compiler.emit_strength_bounds(output), strict=True))
    return registers


def decode_trace(system: ir.System, results: Sequence[float]) -> Trace:
    """Return the trace that the values of the registers of `emit_trace` form."""
    values = iter(results)
    trace = Trace(
        {variable.name: next(values) for variable in system.variables}, {}, {}, {}, {}, {}, {}
    )
    for output in system.outputs:
        trace.strengths[output.name] = list(islice(values, len(output.rules)))
        trace.shares[output.name] = list(islice(values, len(output.rules)))
        trace.degrees[output.name] = list(islice(values, len(output.terms)))
        term = int(next(values))
        trace.labels[output.name] = output.terms[term].name if term >= 0 else None
        if output.is_type2:
            pairs = [(next(values), next(values)) for _ in range(1 + len(output.rules))]
            trace.intervals[output.name], *trace.strength_intervals[output.name] = pairs
    return trace
