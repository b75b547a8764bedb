"""Construction of a program in which each register is written once, and no value twice."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise, starmap
from typing import Any

from fuzzylang.engine.kernels import decisions, elementwise, status
from fuzzylang.engine.program import ALWAYS, Instruction, Kernel, Program, make_kernel_loop
from fuzzylang.geometry.shape_functions import ShapeFunction
from fuzzylang.operators import Norm

type ValidRange = tuple[int, float, float]
"""A register, and the lowest and highest value that it may have."""


class ProgramBuilder:
    """Each `emit_` method adds an operation, and returns the register of its result."""

    def __init__(self, input_count: int) -> None:
        self.input_count = input_count
        self._scratch_size = 0
        self._instructions: list[tuple[Kernel, dict[int, Any], int]] = []
        """The kernel, its records by their first output register, and the guard."""
        self._writers = [-1] * input_count
        """For each register, the index of the instruction that writes it."""
        self._instructions_by_kernel: dict[tuple[Kernel, int], list[int]] = defaultdict(list)
        self._registers: dict[Hashable, int] = {}
        self._guard = ALWAYS

    def emit_record(
        self,
        kernel: Kernel,
        make_record: Callable[[int], Any],
        reads: Iterable[int],
        write_count: int = 1,
    ) -> int:
        """Add the record `make_record(out)`, which writes `write_count` registers from `out`."""
        out = len(self._writers)
        earliest = max(map(self._writers.__getitem__, reads), default=-1)
        # Appending to an earlier instruction of the same kernel saves a call.
        candidates = self._instructions_by_kernel[kernel, self._guard]
        if not candidates or candidates[-1] < earliest:
            candidates.append(len(self._instructions))
            self._instructions.append((kernel, {}, self._guard))
        index = candidates[bisect_left(candidates, earliest)]
        self._instructions[index][1][out] = make_record(out)
        self._writers += [index] * write_count
        return out

    def emit_shared(
        self, kernel: Kernel, record_class: type, reads: tuple[int, ...], *constants: Any
    ) -> int:
        """Add `record_class(out, *reads, *constants)`, unless the program already has it."""
        key = (kernel, reads, constants)
        if (out := self._registers.get(key)) is None:
            out = self._registers[key] = self.emit_record(
                kernel, lambda out: record_class(out, *reads, *constants), reads
            )
        return out

    def emit_once(self, key: Hashable, emit: Callable[[], int]) -> int:
        """Call `emit`, unless the program already has the value that `key` identifies."""
        if (out := self._registers.get(key)) is None:
            out = self._registers[key] = emit()
        return out

    @contextmanager
    def guard_by(self, guard: int) -> Iterator[None]:
        """Run the operations of the `with` block only for blocks of rows that set `guard`."""
        registers, self._guard = dict(self._registers), guard
        yield
        self._registers, self._guard = registers, ALWAYS

    def reserve_scratch(self, size: int) -> None:
        """Make the scratch buffer at least `size` numbers long."""
        self._scratch_size = max(self._scratch_size, size)

    def emit_constant(self, value: float) -> int:
        return self.emit_shared(elementwise.fill_constant, elementwise.ConstantOperation, (), value)

    def emit_call(self, function: Callable[..., float], *registers: int) -> int:
        """Apply a scalar function of at most two arguments to registers."""
        if len(registers) == 2:
            kernel = elementwise.make_binary_kernel(function)
            return self.emit_shared(kernel, elementwise.BinaryOperation, registers)
        if registers:
            kernel = elementwise.make_unary_kernel(function)
            return self.emit_shared(kernel, elementwise.UnaryOperation, registers)
        return self.emit_constant(function())

    def emit_scalar_call(self, function: Norm, register: int, scalar: float) -> int:
        """Apply a function to a register and a number."""
        kernel = elementwise.make_scalar_kernel(function)
        return self.emit_shared(kernel, elementwise.ScalarOperation, (register,), scalar)

    def emit_membership(self, function: ShapeFunction, x: int, parameters: Sequence[float]) -> int:
        """Apply a function to a register and a sequence of numbers."""
        kernel = elementwise.make_membership_kernel(function)
        return self.emit_shared(kernel, elementwise.MembershipOperation, (x,), tuple(parameters))

    def emit_mask(self, source: int, mask: int | None, replacement: float) -> int:
        """Replace the source in the rows where `mask` is set."""
        if mask is None:
            return source
        reads = (source, mask)
        return self.emit_shared(decisions.apply_mask, decisions.MaskOperation, reads, replacement)

    def emit_reduction(self, function: Norm, registers: Sequence[int]) -> int:
        """Join any number of registers by an operator whose identity is 0."""
        if len(registers) < 2:
            return registers[0] if registers else self.emit_constant(0.0)
        kernel, operands = elementwise.make_reduce_kernel(function), tuple(registers)
        return self.emit_once(
            (kernel, operands),
            lambda: self.emit_record(
                kernel, lambda out: elementwise.ReduceOperation(out, operands), operands
            ),
        )

    def emit_sum(self, summands: Iterable[tuple[int, float]]) -> int:
        """Compute Σ register * factor."""
        pairs = tuple(summand for summand in summands if summand[1])
        if len(pairs) == 1 and pairs[0][1] == 1:
            return pairs[0][0]
        return self._emit_table(
            elementwise.compute_weighted_sum, elementwise.SumOperation, elementwise.Summand, pairs
        )

    def emit_mean(self, *registers: int) -> int:
        """Compute the mean, such as the middle of an interval. A register is its own mean."""
        if len(set(registers)) == 1:
            return registers[0]
        return self.emit_sum((register, 1 / len(registers)) for register in registers)

    def emit_range_check(self, ranges: Iterable[ValidRange]) -> int:
        """Compute 1 where any register is not finite or is outside its range, else 0."""
        rows = tuple(sorted(set(ranges)))
        return self._emit_table(status.check_ranges, status.RangeCheck, status.ValidRange, rows)

    def _emit_table(
        self, kernel: Kernel, record_class: type, row_class: type, rows: tuple[tuple[Any, ...], ...]
    ) -> int:
        """Add a record with one table, in which each row starts with a register to read."""

        def make_record(out: int) -> Any:
            return record_class(out, list(starmap(row_class, rows)))

        reads = (row[0] for row in rows)
        return self.emit_once((kernel, rows), lambda: self.emit_record(kernel, make_record, reads))

    def build_program(
        self,
        results: Sequence[int],
        statuses: Sequence[int],
        replacements: Mapping[int, Any] | None = None,
    ) -> Program:
        """Return the program, with the records in `replacements` by their first output register."""
        instructions = [
            Instruction(
                make_kernel_loop(kernel),
                tuple(
                    starmap(replacements.get, records.items()) if replacements else records.values()
                ),
                guard,
            )
            for kernel, records, guard in self._instructions
        ]
        for later, earlier in pairwise(reversed(instructions)):
            if earlier.guard == later.guard:
                earlier.skip_count += later.skip_count
        register_count = len(self._writers)
        return Program(
            instructions, self.input_count, results, statuses, register_count, self._scratch_size
        )
