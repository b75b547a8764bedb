"""Compilation of a whole system, one stage after another."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzzylang import ir, operators
from fuzzylang.engine.compiler.builder import ValidRange
from fuzzylang.engine.compiler.context import CompilationContext, ParameterValues
from fuzzylang.engine.compiler.defuzzifiers import create_defuzzifier_compiler
from fuzzylang.engine.compiler.defuzzifiers.base import DefuzzifierCompiler, RuleActivations
from fuzzylang.engine.compiler.grids import compile_grids
from fuzzylang.engine.compiler.inputs import UNBOUNDED, compile_input
from fuzzylang.engine.compiler.log_domain import UnderflowHandler
from fuzzylang.engine.compiler.premises import StrengthCompiler
from fuzzylang.engine.kernels import status, underflow
from fuzzylang.engine.program import Program
from fuzzylang.scalar_math import divide


class Compiler:
    """The instructions that compute every output. Each `emit_` method adds more.

    `emit_` methods return registers, which `build_program` can make the program's results.

    Parameters
    ----------
    system
        The resolved rule-base.
    is_float32
        Whether the program will run in single precision.
    is_parametric
        Whether the program must be valid for other parameter vectors; see `ParametricEngine`.
    held
        The names of the outputs whose previous results are further inputs, in this order.
    """

    def __init__(
        self,
        system: ir.System,
        *,
        is_float32: bool = False,
        is_parametric: bool = False,
        held: Sequence[str] = (),
    ) -> None:
        self.system = system
        self.context = CompilationContext(
            system, is_float32=is_float32, is_parametric=is_parametric, extra_input_count=len(held)
        )
        self.builder = self.context.builder
        self.strengths = StrengthCompiler(self.context)
        self._underflow = UnderflowHandler(self.strengths)
        self._previous = {name: len(system.inputs) + index for index, name in enumerate(held)}
        self._activations: dict[int, list[RuleActivations]] = {}
        self._interval_emitters: dict[int, Callable[[], list[int]]] = {}
        self._statuses: dict[int, int] = {}
        self._term_checks: dict[int, set[ValidRange]] = {}
        self._value_checks = {v.index: compile_input(self.context, v) for v in system.inputs}
        term_checks = (
            self._emit_term_check(ir.Membership(variable.index, index))
            for variable in system.inputs
            for index, term in enumerate(variable.terms)
            if isinstance(term, ir.FormulaTerm)
        )
        input_status = self.builder.emit_range_check([*self._value_checks.values(), *term_checks])
        for stage in system.stages:
            if isinstance(stage, ir.Derived):
                self._compile_derived(stage)
            else:
                self._compile_output(stage)
            self._value_checks[stage.index] = (self.context.values[stage.index], *UNBOUNDED)
        self.status_registers = [input_status, *self._statuses.values()]
        """1 where an input or its formula term is invalid; then each stage's own status."""

    def build_program(
        self, results: Sequence[int] | None = None, parameters: ParameterValues | None = None
    ) -> Program:
        """Return the program whose results are these registers; by default, the outputs.

        A parametric compilation also takes other `parameters`.
        """
        factories = self.context.record_factories.items()
        records = parameters and {
            out: make_record(out, parameters) for out, make_record in factories
        }
        if results is None:
            results = [self.context.values[output.index] for output in self.system.outputs]
        return self.builder.build_program(results, self.status_registers, records)

    def emit_value(self, variable: ir.Variable) -> int:
        """Emit a variable as the rules see it: NaN where it is skipped or has no result."""
        mask = self.context.emit_skip_mask([variable.index])
        return self.builder.emit_mask(self.context.values[variable.index], mask, math.nan)

    def emit_interval(self, output: ir.Output) -> list[int]:
        """Emit the ends of the type-reduced interval. For type-1 both are the result."""
        if output.is_type2:
            return self._interval_emitters[output.index]()
        return [self.context.values[output.index]] * 2

    def emit_input_error(self, variable: ir.Input) -> int:
        """Emit 1 where an input is infinite, not allowed, or missing without a `missing` option."""
        return self.builder.emit_range_check([self._value_checks[variable.index]])

    def emit_output_status(self, output: ir.Output) -> int:
        """Emit why an output has no result, even if the cause is in an earlier stage; else 0."""
        builder, system = self.builder, self.system
        stages = {output.index}
        for index in reversed(system.stage_order):
            stages.update(system.get_direct_reads(index) if index in stages else ())
        inputs = (self._value_checks[index] for index in system.get_input_reads(output.index))
        terms = (check for index in stages for check in self._term_checks.get(index, ()))
        causes = [
            builder.emit_scalar_call(operators.product, builder.emit_range_check(checks), code)
            for checks, code in ((inputs, status.BAD_INPUT), (terms, status.UNDEFINED))
        ]
        causes += [register for index, register in self._statuses.items() if index in stages]
        return builder.emit_reduction(status.select_first_error, causes)

    def emit_strengths(self, output: ir.Output) -> list[int]:
        """Emit the firing strength of each of `output.rules`; for type-2, the interval's middle."""
        return list(map(self.builder.emit_mean, *self.emit_strength_bounds(output), strict=True))

    def emit_strength_bounds(self, output: ir.Output) -> tuple[list[int], list[int]]:
        """Emit the lower and the upper firing strength of each of `output.rules`."""
        bounds = [
            list(map(b.emit_strength, output.rules)) for b in self.strengths.get_bounds(output)
        ]
        return bounds[0], bounds[-1]

    def emit_premise(self, node: ir.Premise) -> int:
        """Emit the degree of a premise; for type-2, the interval's middle."""
        bounds = self.strengths.opposite, self.strengths
        return self.builder.emit_mean(*(bound.emit_premise(node) for bound in bounds))

    def emit_shares(self, output: ir.Output) -> list[int]:
        """Emit each strength over their sum, even where all underflow; NaN where no rule fires."""

        def emit_normalized(*bounds: list[int]) -> list[int]:
            strengths = list(map(self.builder.emit_mean, *bounds, strict=True))
            total = self.builder.emit_sum((strength, 1.0) for strength in strengths)
            return [*(self.builder.emit_call(divide, w, total) for w in strengths), total]

        registers = emit_normalized(self.emit_strengths(output))
        return self._underflow.emit_with_fallback(output, registers, emit_normalized)[:-1]

    def emit_activations(self, output: ir.Output) -> list[tuple[int, int]]:
        """Emit (strength, index in `output.rules`) for every rule that can fire in a row.

        Unlike `emit_strengths`, it needs only a few registers for a rule grid of any size.
        """
        bounds = self._activations[output.index]
        indices = bounds[0].emit_lookup(self.builder, list(map(float, range(len(output.rules)))))
        strengths = map(self.builder.emit_mean, *(bound.strengths for bound in bounds), strict=True)
        return list(zip(strengths, indices, strict=True))

    def emit_term_degrees(self, output: ir.Output) -> list[int]:
        """Emit the aggregated strength of each term. For a class it is the score.

        For type-2 it is the middle of the aggregated lower and upper strengths.
        """
        aggregation = output.aggregation if output.categories else output.degree_norm
        bounds = self.strengths.get_bounds(output)
        return [
            self.builder.emit_mean(*(b.emit_term_degree(output, term, aggregation) for b in bounds))
            for term in range(len(output.terms))
        ]

    def _emit_term_check(self, leaf: ir.Membership) -> ValidRange:
        """Return the check that the formula of a term has a value, unless it is skipped."""
        term = self.system.get_term(leaf)
        assert isinstance(term, ir.FormulaTerm)
        mask = self.context.emit_skip_mask(term.variables)
        return self.builder.emit_mask(self.strengths.emit_unhedged(leaf)[0], mask, 0.0), *UNBOUNDED

    def _compile_derived(self, variable: ir.Derived) -> None:
        context = self.context
        value = context.emit_expression(variable.expression)
        if (mask := context.emit_skip_mask(variable.expression.variables)) is not None:
            context.skip_masks[variable.index] = mask
            value = self.builder.emit_mask(value, mask, variable.range[0])
        out = self._emit_final(variable, self.builder.emit_constant(1.0), (0.0, 1.0), None, value)
        context.values[variable.index], self._statuses[variable.index] = out, out + 1

    def _compile_output(self, output: ir.Output) -> None:
        defuzzifier = create_defuzzifier_compiler(self.context, output)
        self._underflow.analyze_output(output, defuzzifier.can_area_underflow())
        bounds = self._activations[output.index] = self._compile_rules(output, defuzzifier)
        ends, total_weight = self._emit_result(defuzzifier, bounds)
        checks = self._term_checks[output.index] = set()
        for leaf in output.leaves:
            if isinstance(leaf, ir.Concluded):
                checks |= self._term_checks[leaf.variable]
            elif isinstance(leaf, ir.Membership) and isinstance(
                self.system.get_term(leaf), ir.FormulaTerm
            ):
                checks.add(self._emit_term_check(leaf))
        transform = defuzzifier.origin, defuzzifier.unit
        emit_final = functools.partial(
            self._emit_final, output, total_weight, transform, output.default
        )
        out = emit_final(self.builder.emit_mean(*ends))
        self.context.values[output.index], self._statuses[output.index] = out, out + 1
        self._interval_emitters[output.index] = lambda: list(map(emit_final, ends))

    def _compile_rules(
        self, output: ir.Output, defuzzifier: DefuzzifierCompiler
    ) -> list[RuleActivations]:
        """Return the activations for each of `StrengthCompiler.get_bounds`."""
        grids, remaining = compile_grids(self.context, output, defuzzifier.supports_grid)
        rules, compilers = output.rules, self.strengths.get_bounds(output)
        fallbacks = [index for index in remaining if rules[index].is_fallback]
        bounds = [
            RuleActivations(
                [(bound.emit_strength(rules[i]), i) for i in remaining if not rules[i].is_fallback],
                [replace(g, corners=g.lower_corners) if bound.is_lower else g for g in grids],
            )
            for bound in compilers
        ]
        if fallbacks:
            for bound, opposite in zip(compilers, bounds[::-1], strict=True):
                bound.emit_otherwise(output, opposite.strengths)
            for bound, activations in zip(compilers, bounds, strict=True):
                activations.rules += [(bound.emit_strength(rules[i]), i) for i in fallbacks]
        return bounds

    def _emit_result(
        self, defuzzifier: DefuzzifierCompiler, bounds: Sequence[RuleActivations]
    ) -> tuple[list[int], int]:
        """Emit the value, or for type-2 the ends of the interval, and the total weight."""
        output, registers = defuzzifier.output, defuzzifier.emit_registers(bounds)
        value_count = len(bounds)
        weights = registers[value_count:]
        if (exponent := defuzzifier.get_underflow_exponent()) is not None:

            def emit_again(*ratios: list[int]) -> Sequence[int]:
                return defuzzifier.emit_registers(
                    [self._rescale_ratios(r, exponent) for r in ratios]
                )

            rescaled = self._underflow.emit_with_fallback(
                output, registers, emit_again, defuzzifier.is_lower_reference
            )
            weights = rescaled[value_count:]
            # A sum of underflowed strengths is correctly near 0.
            registers = rescaled if output.defuzzifier.is_normalized else registers
        return list(registers[:value_count]), weights[0]

    def _rescale_ratios(self, ratios: list[int], exponent: float) -> RuleActivations:
        if exponent:
            emit_scalar_call = self.builder.emit_scalar_call
            ratios = [emit_scalar_call(underflow.rescale_strength, w, exponent) for w in ratios]
        return RuleActivations([(strength, index) for index, strength in enumerate(ratios)])

    def _emit_final(
        self,
        stage: ir.Output | ir.Derived,
        total_weight: int,
        transform: tuple[float, float],
        default: float | None,
        value: int,
    ) -> int:
        """Emit a stage's result origin + unit * value, followed by its own status."""
        builder = self.builder
        checks = [self._value_checks[index] for index in self.system.get_direct_reads(stage.index)]
        term_checks = self._term_checks.get(stage.index, set())
        is_blocked = builder.emit_range_check([*checks, *term_checks])
        limits = stage.range if stage.range and stage.outside == "clamp" else UNBOUNDED
        previous = self._previous.get(stage.name)
        unfired_status = status.NO_RULE_FIRED if default is None else 0.0
        constants = (
            *transform,
            *limits,
            math.nan if default is None else default,
            unfired_status if previous is None else status.NO_RULE_FIRED,
        )
        reads = (value, total_weight, is_blocked)
        out = builder.emit_record(
            status.finalize_output,
            lambda out: status.OutputFinalization(out, out + 1, *reads, *constants),
            reads,
            write_count=2,
        )
        if previous is not None:
            sources = (out, out + 1, previous)
            out = builder.emit_record(
                status.hold_previous_output,
                lambda out: status.OutputHold(out, out + 1, *sources, unfired_status),
                sources,
                write_count=2,
            )
        return out
