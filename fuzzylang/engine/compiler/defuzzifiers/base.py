"""What the compilers of all defuzzifiers share."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fuzzylang import ir, operators
from fuzzylang.engine.compiler.builder import ProgramBuilder
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.compiler.grids import CompiledGrid
from fuzzylang.engine.kernels.aggregated_set import RuleActivation
from fuzzylang.engine.kernels.grid import ScatterOperation, scatter_max_strengths
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.scalar_math import divide, select_max
from fuzzylang.shapes import SHAPES


@dataclass
class RuleActivations:
    """The firing strengths of an output's rules."""

    rules: list[tuple[int, int]]
    """For each rule outside a grid: the register of its strength, and its index in the output."""
    grids: list[CompiledGrid] = field(default_factory=list)

    @property
    def strengths(self) -> list[int]:
        """Every register that holds a strength."""
        corners = (corner.strength for grid in self.grids for corner in grid.corners)
        return [*(strength for strength, _ in self.rules), *corners]

    def emit_lookup(self, builder: ProgramBuilder, values: Sequence[float]) -> list[int]:
        """Emit, for each of `strengths`, the entry of `values` for its rule."""
        registers = [builder.emit_constant(values[rule]) for _, rule in self.rules]
        return registers + [r for grid in self.grids for r in grid.emit_lookup(builder, values)]


def to_membership_function(conclusion: ir.Conclusion, is_lower: bool = False) -> MembershipFunction:
    """Return a conclusion that reads no variable as a set. A number is a singleton."""
    if isinstance(conclusion, ir.SetConclusion):
        return conclusion.lower if is_lower and conclusion.lower else conclusion.function
    return MembershipFunction(SHAPES["singleton"], (conclusion.expression.compute_value(),))


class DefuzzifierCompiler(ABC):
    """Emits a value and a total weight. Unless that is 0, the result is origin + unit * value."""

    def __init__(self, context: CompilationContext, output: ir.Output) -> None:
        self.context, self.builder, self.output = context, context.builder, output
        self.origin, self.unit = 0.0, 1.0
        self.conclusion_indices: list[int] = []
        """For each rule, the index of its conclusion in `conclusions`."""
        self._first_rules: list[int] = []
        indices_by_id: dict[int, int] = {}
        indices_by_value: dict[object, int] = {}
        for position, rule in enumerate(output.rules):
            if (index := indices_by_id.get(id(rule.conclusion))) is None:
                # Equal formulas differ after a change of parameters.
                key = id(rule.conclusion) if context.is_parametric else rule.conclusion
                index = indices_by_value.setdefault(key, len(indices_by_value))
                indices_by_id[id(rule.conclusion)] = index
                self._first_rules += [position] * (index == len(self._first_rules))
            self.conclusion_indices.append(index)
        self.conclusions = self.get_conclusions(context.system)

    @abstractmethod
    def emit_result(self, activations: RuleActivations) -> tuple[int, int]:
        """Return the registers of the value and of the total weight."""

    def emit_registers(self, bounds: Sequence[RuleActivations]) -> Sequence[int]:
        """Return a value for each bound of the strengths, then one or more total weights.

        The first weight is 0 where no rule fires. The last shows where the strengths underflow.
        """
        return self.emit_result(bounds[0])

    @property
    def is_lower_reference(self) -> bool:
        """Whether the ratios of all strengths to the greatest lower one decide the result."""
        return False

    def supports_grid(self, rule: int) -> bool:
        """Return whether the conclusion of `output.rules[rule]` can be looked up by cell."""
        return True

    def get_underflow_exponent(self) -> float | None:
        """Return the power of `UNDERFLOW_THRESHOLD` that the greatest strength can be scaled to.

        It must not change the result where all strengths underflow. None if any scaling would.
        """
        return 0.0

    def can_area_underflow(self) -> bool:
        """Return whether the total weight can underflow while the strengths are far from it."""
        return False

    def get_conclusions(self, system: ir.System) -> list[ir.Conclusion]:
        """Return the distinct conclusions, with the parameters of `system`."""
        rules = system.get_output(self.output.index).rules
        return [rules[position].conclusion for position in self._first_rules]

    def emit_bound_factor(self, index: int, compute: Callable[[ir.Conclusion], float]) -> int:
        """Emit `compute` of the conclusion at `index`, so that it follows the parameters."""
        output, position = self.output.index, self._first_rules[index]
        return self.context.emit_bound_constant(
            lambda values: compute(values.system.get_output(output).rules[position].conclusion)
        )

    def emit_total(self, activations: RuleActivations, factors: Sequence[float]) -> int:
        """Emit Σ strength * factor, given a factor for each of `conclusions`."""
        by_rule = [factors[index] for index in self.conclusion_indices]
        summands = [(strength, by_rule[rule]) for strength, rule in activations.rules]
        for grid in activations.grids:
            strengths = [corner.strength for corner in grid.corners]
            if len(distinct := {by_rule[rule] for rule in grid.rules}) == 1:
                summands += [(strength, min(distinct)) for strength in strengths]
            else:
                pairs = zip(strengths, grid.emit_lookup(self.builder, by_rule), strict=True)
                summands += [(self.builder.emit_call(operators.product, *p), 1.0) for p in pairs]
        return self.builder.emit_sum(summands)

    def emit_total_strength(self, activations: RuleActivations) -> int:
        return self.builder.emit_sum((strength, 1.0) for strength in activations.strengths)

    def emit_quotient(self, moment: int, total_weight: int) -> tuple[int, int]:
        return self.builder.emit_call(divide, moment, total_weight), total_weight

    def emit_activation_records(self, activations: RuleActivations) -> list[RuleActivation]:
        """Pair each strength with a register that holds the index of its conclusion."""
        indices = activations.emit_lookup(self.builder, list(map(float, self.conclusion_indices)))
        return list(map(RuleActivation, activations.strengths, indices, strict=True))

    def emit_max_strengths(self, activations: RuleActivations) -> list[int]:
        """Emit, for each of `conclusions`, the greatest strength of its rules."""
        count = len(self.conclusions)
        strengths: list[list[int]] = [[] for _ in range(count)]
        for strength, rule in activations.rules:
            strengths[self.conclusion_indices[rule]].append(strength)
        for grid in activations.grids:
            table = [self.conclusion_indices[rule] for rule in grid.rules]
            first = self.builder.emit_record(
                scatter_max_strengths,
                functools.partial(
                    ScatterOperation, sets=count, cell=grid.cell, corners=grid.corners, table=table
                ),
                [grid.cell, *(corner.strength for corner in grid.corners)],
                count,
            )
            for index in set(table):
                strengths[index].append(first + index)
        return [self.builder.emit_reduction(select_max, registers) for registers in strengths]
