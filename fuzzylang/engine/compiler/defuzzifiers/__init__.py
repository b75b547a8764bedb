"""Compilation of an output's conclusions: from firing strengths to a value and a total weight."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fuzzylang import ir
from fuzzylang.defuzzifiers import CENTROID, HIGHEST_SCORE, Position, Weight
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.compiler.defuzzifiers.base import DefuzzifierCompiler, RuleActivations
from fuzzylang.engine.compiler.defuzzifiers.crisp import AverageCompiler, ClassCompiler
from fuzzylang.engine.compiler.defuzzifiers.sets import (
    AggregateCompiler,
    PerRuleCompiler,
    SampledCompiler,
    SetCompiler,
    TsukamotoCompiler,
)
from fuzzylang.engine.program import interpret_program
lazy from fuzzylang.engine.compiler.defuzzifiers.type2 import (
    IntervalAverageCompiler,
    IntervalSetCompiler,
)

_COMPILERS: dict[tuple[Position, Weight], type[DefuzzifierCompiler]] = {
    (Position.AGGREGATE, Weight.AREA): AggregateCompiler,
    (Position.AGGREGATE, Weight.HEIGHT): AggregateCompiler,
    (Position.CENTROID, Weight.AREA): PerRuleCompiler,
    (Position.PEAK, Weight.STRENGTH): AverageCompiler,
    (Position.PEAK, Weight.HEIGHT): AverageCompiler,
    (Position.INVERSE, Weight.STRENGTH): TsukamotoCompiler,
}


def create_defuzzifier_compiler(
    context: CompilationContext, output: ir.Output
) -> DefuzzifierCompiler:
    """Return the compiler for the defuzzifier of `output`."""
    compiler_class = _select_compiler_class(output)
    if not output.is_type2:
        return compiler_class(context, output)
    if issubclass(compiler_class, SetCompiler):
        return IntervalSetCompiler(context, output, compiler_class)
    return IntervalAverageCompiler(context, output)


def _select_compiler_class(output: ir.Output) -> type[DefuzzifierCompiler]:
    if not output.rules:
        return AverageCompiler
    if output.defuzzifier is HIGHEST_SCORE:
        return ClassCompiler
    if output.samples:
        return SampledCompiler
    if output.defuzzifier is CENTROID and output.aggregation == "sum":
        # The centroid of a sum is the mean of the centroids, weighted by area.
        return PerRuleCompiler
    return _COMPILERS[output.defuzzifier.position, output.defuzzifier.weight]


def handles_underflow(system: ir.System, output: ir.Output) -> bool:
    """Return whether `output` has a result where its strengths are positive but all underflow."""
    compiler = create_defuzzifier_compiler(CompilationContext(system), output)
    return compiler.get_underflow_exponent() is not None


def compute_rule_weights(
    system: ir.System, output: ir.Output, strengths: Sequence[tuple[int, float]]
) -> list[float]:
    """Return the weight that the defuzzifier would give each rule, if only that rule fired.

    Each item of `strengths` is (index in `output.rules`, firing strength). For a defuzzifier that
    weights by area, the weight is the area of the implied set, up to a common factor.
    """
    # Rules with equal conclusions share one program, for an output that has only that conclusion.
    groups: dict[ir.Conclusion, list[int]] = defaultdict(list)
    for index, (rule, _) in enumerate(strengths):
        groups[output.rules[rule].conclusion].append(index)
    weights: dict[int, float] = {}
    for indices in groups.values():
        isolated = replace(output, rules=(output.rules[strengths[indices[0]][0]],))
        outputs = tuple(isolated if other is output else other for other in system.outputs)
        context = CompilationContext(replace(system, outputs=outputs))
        builder = context.builder
        context.values = dict.fromkeys(range(len(system.variables)), builder.emit_constant(0.0))
        compiler = create_defuzzifier_compiler(context, isolated)
        weight_registers = []
        for index in indices:
            strength = builder.emit_constant(strengths[index][1])
            _, total_weight = compiler.emit_result(RuleActivations([(strength, 0)]))
            weight_registers.append(total_weight)
        values, _ = interpret_program(
            builder.build_program(weight_registers, []), [0.0] * builder.input_count
        )
        weights.update(zip(indices, values, strict=True))
    return [weights[index] for index in range(len(strengths))]
