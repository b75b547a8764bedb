"""The state that all parts of the compiler share."""

from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple

from fuzzylang import ir, operators
from fuzzylang.engine.compiler.builder import ProgramBuilder
from fuzzylang.engine.kernels import elementwise
from fuzzylang.engine.program import Kernel
from fuzzylang.geometry.shape_functions import ShapeFunction
from fuzzylang.scalar_math import select_max


class ParameterValues(NamedTuple):
    """A parameter vector, and the system that has it."""

    system: ir.System
    vector: Sequence[float]


class CompilationContext:
    """A system, its program under construction, and the registers of its variables.

    In a parametric compilation no parameter is folded into the program's structure. Each record
    that depends on one is registered in `record_factories`, so that it can be built again.
    """

    def __init__(
        self,
        system: ir.System,
        *,
        is_float32: bool = False,
        is_parametric: bool = False,
        extra_input_count: int = 0,
    ) -> None:
        self.system, self.is_parametric = system, is_parametric
        self.max_error_amplification = 50.0 if is_float32 else 1e5
        """The factor by which a fast method may amplify rounding and still be accurate enough."""
        self.builder = ProgramBuilder(len(system.inputs) + extra_input_count)
        self.values: dict[int, int] = {}
        """By variable. A skipped variable holds a valid placeholder where it is missing."""
        self.skip_masks: dict[int, int] = {}
        """By variable: a register that is 1 where it is missing, if it has `missing = skip`."""
        self.record_factories: dict[int, Callable[[int, ParameterValues], Any]] = {}
        self.assumptions: list[tuple[Callable[[ir.System], object], object]] = []
        """Functions of the parameters, with the values that the program's structure relies on."""
        self._values = ParameterValues(system, ir.get_parameters(system) if is_parametric else ())

    def assume_constant[T](self, compute: Callable[[ir.System], T]) -> T:
        """Return `compute(system)`, and record that other parameters must give the same."""
        value = compute(self.system)
        self.assumptions.append((compute, value))
        return value

    def emit_bound_record(
        self,
        kernel: Kernel,
        make_record: Callable[[int, ParameterValues], Any],
        reads: Iterable[int],
        write_count: int = 1,
    ) -> int:
        """As `ProgramBuilder.emit_record`, for a record that depends on the parameters."""
        out = self.builder.emit_record(
            kernel, lambda out: make_record(out, self._values), reads, write_count
        )
        self.record_factories[out] = make_record
        return out

    def emit_bound_constant(self, compute: Callable[[ParameterValues], float]) -> int:
        """Emit a number that depends on the parameters."""
        return self.emit_bound_record(
            elementwise.fill_constant,
            lambda out, values: elementwise.ConstantOperation(out, compute(values)),
            (),
        )

    def emit_parameter(self, index: int) -> int:
        """Emit one entry of the parameter vector."""
        return self.builder.emit_once(
            ("parameter", index), lambda: self.emit_bound_constant(lambda new: new.vector[index])
        )

    def emit_term_call(
        self,
        function: ShapeFunction,
        leaf: ir.Membership,
        get_arguments: Callable[[ir.System], Sequence[float]],
        is_lower: bool = False,
    ) -> int:
        """Apply `function` to the variable of `leaf`, and to numbers that depend on its term.

        `is_lower` tells whether they are those of its lower membership.
        """
        x = self.values[leaf.variable]
        if not self.is_parametric:
            return self.builder.emit_membership(function, x, get_arguments(self.system))

        def make_record(out: int, values: ParameterValues) -> elementwise.MembershipOperation:
            return elementwise.MembershipOperation(out, x, get_arguments(values.system))

        kernel = elementwise.make_membership_kernel(function)
        return self.builder.emit_once(
            (kernel, leaf, is_lower), lambda: self.emit_bound_record(kernel, make_record, (x,))
        )

    def emit_expression(self, expression: ir.Expression) -> int:
        indices = count(expression.offset)
        builder = self.builder
        return expression.reduce_postfix(
            (lambda _: self.emit_parameter(next(indices)))
            if self.is_parametric
            else builder.emit_constant,
            self.values.__getitem__,
            lambda name, arguments: builder.emit_call(operators.FUNCTIONS[name][0], *arguments),
        )

    def emit_clamp(self, register: int, low: float, high: float) -> int:
        """Clip a register to [low, high]. NaN stays NaN."""
        raised = self.builder.emit_scalar_call(operators.select_max_or_nan, register, low)
        return self.builder.emit_scalar_call(operators.select_min_or_nan, raised, high)

    def emit_skip_mask(self, variables: Iterable[int]) -> int | None:
        """Emit 1 where any of `variables` is missing and skipped; None if none of them can be."""
        masks = [self.skip_masks[index] for index in variables if index in self.skip_masks]
        return self.builder.emit_reduction(select_max, masks) if masks else None
