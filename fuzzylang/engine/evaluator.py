"""The programs of one rule-base, each built on first use. `Engine` and `Controller` run them."""

import functools
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from fuzzylang import ir
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.ranges import OutsideCount, describe_counts
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.details import NO_DETAILS, DetailOptions
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.engine.row_errors import RowErrors
from fuzzylang.model import RuleBase
lazy from fuzzylang.data.arrays import FloatArray
lazy from fuzzylang.engine.batch import OutsideCounter
lazy from fuzzylang.engine.diagnosis import ErrorDiagnoser
lazy from fuzzylang.engine.result_columns import ResultLayout


class Evaluator:
    """Compiles a rule-base once, and derives further programs from that compilation. Thread-safe.

    The previous results of the outputs in `held` are further inputs.
    """

    def __init__(self, rulebase: RuleBase, jit: bool, held: Sequence[str] = ()) -> None:
        self.rulebase, self.system = rulebase, ir.resolve_rulebase(rulebase)
        self.outputs = tuple(output.name for output in self.system.outputs)
        self.input_specs = tuple(map(_to_column_spec, self.system.inputs))
        self._jit, self._held = jit, held
        self._compiler = Compiler(self.system, held=held)
        self.executor = ProgramExecutor(self.system, self._compiler.build_program(), jit)
        self.lock = threading.RLock()
        self._cache: dict[Hashable, Any] = {}

    def get_probe(
        self, key: Hashable, emit_results: Callable[[Compiler], list[int]], *, jit: bool = True
    ) -> ProgramExecutor:
        """Return the program, cached by `key`, whose results `emit_results` emits."""

        def build_probe() -> ProgramExecutor:
            program = self._compiler.build_program(emit_results(self._compiler))
            return ProgramExecutor(self.system, program, jit and self._jit)

        return self._get_cached(key, build_probe)

    def get_layout(self, options: DetailOptions) -> tuple[ResultLayout, ProgramExecutor]:
        """Return the result columns for `options`, and the program that computes them."""

        def build_layout() -> tuple[ResultLayout, ProgramExecutor]:
            if options == NO_DETAILS:
                return ResultLayout(self.rulebase, self._compiler, options), self.executor
            # The shared compilation also has the instructions of probes, which would slow a batch.
            compiler = Compiler(self.system, held=self._held)
            layout = ResultLayout(self.rulebase, compiler, options)
            program = compiler.build_program(layout.registers)
            return layout, ProgramExecutor(self.system, program, self._jit)

        return self._get_cached(options, build_layout)

    @property
    def diagnoser(self) -> ErrorDiagnoser:
        return self._get_cached("diagnoser", lambda: ErrorDiagnoser(self._compiler, self._jit))

    @functools.cached_property
    def outside_counter(self) -> OutsideCounter:
        return OutsideCounter(self.input_specs, jit=self.executor.native is not None)

    def _get_cached[T](self, key: Hashable, build: Callable[[], T]) -> T:
        if key not in self._cache:
            with self.lock:
                if key not in self._cache:
                    self._cache[key] = build()
        value: T = self._cache[key]
        return value


def _to_column_spec(variable: ir.Input) -> ColumnSpec:
    warn_outside = variable.outside == "keep" and not variable.categories
    fields = variable.name, variable.unit, variable.range, warn_outside, variable.categories
    return ColumnSpec(*fields, variable.is_optional, variable.accepts_unknown)


class BatchMonitor:
    """Collects the errors of one batch, and optionally its values outside the inputs' ranges."""

    __slots__ = ("_counter", "_evaluator", "errors", "outside_counts")

    def __init__(self, evaluator: Evaluator, counts_outside: bool) -> None:
        self._evaluator = evaluator
        self._counter = evaluator.outside_counter if counts_outside else None
        self.errors = RowErrors(evaluator.outputs)
        self.outside_counts: list[OutsideCount] = []

    def observe_chunk(
        self, rows: FloatArray, results: FloatArray, first_row: int, has_errors: bool
    ) -> None:
        """Inspect a chunk that has just been evaluated. Several threads may call it."""
        if self._counter:
            self.outside_counts += self._counter.count_outside(rows, first_row)
        if has_errors:
            for error, mask in self._evaluator.diagnoser.find_errors(rows, results):
                with self._evaluator.lock:
                    self.errors.add_mask(error, first_row, mask)

    def get_errors(self, row_count: int) -> RowErrors:
        """Return the errors of the finished batch, which has `row_count` rows."""
        self.errors.row_count = row_count
        return self.errors

    def describe_problems(self, row_count: int) -> list[str]:
        """Return the messages of the batch's warning; none if it needs no warning."""
        if not (self.outside_counts or self.errors.counts):
            return []
        specs = self._evaluator.input_specs
        return [self.errors.message(), *describe_counts(specs, self.outside_counts, row_count)]
