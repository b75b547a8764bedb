"""Rejecting a float export that is less accurate than its tolerance."""

import math
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import batched
from pathlib import Path

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.cost_model import estimate_evaluation_cost
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.engine.compiler import Compiler
from fuzzylang.export import c_syntax, evaluators
from fuzzylang.export.controller import ControllerCode
from fuzzylang.export.evaluators import Evaluator
from fuzzylang.export.interface import Interface
from fuzzylang.export.test_vectors import VectorSet

# The minimum and maximum point count, and the limit on point count times evaluation cost.
_COMPILED_LIMITS = 2_000, 100_000, 50_000_000
_EMULATED_LIMITS = 24, 2_000, 1_600_000
_TOLERANCE_FACTOR = 0.8
"""The margin is for a target whose math library rounds differently."""


def validate_float32(code: ControllerCode, tolerance: float) -> str:
    """Compare float `code` with double precision, and return a line that says on what.

    Raises `FuzzyError` if a number does not fit a float, or if an error exceeds `tolerance`.
    """
    _validate_numbers(code.scaled_system)
    system = code.interface.system
    cost = estimate_evaluation_cost(system, code.program)

    def compare_evaluators(actual: Evaluator, reference: Evaluator, limits: tuple[int, ...]) -> str:
        min_count, max_count, budget = limits
        count = min(max(budget // cost, min_count), max_count)
        _validate_results(system, actual, VectorSet(code.interface, reference, count, tolerance))
        return f"The error is within {tolerance:g} of each output's range at {count:,}"

    if compiler := evaluators.find_c_compiler():
        double_code = ControllerCode(
            Interface(system, code.interface.name, False), code.header_name
        )
        # A compiler may be installed but unusable, as on macOS without the developer tools.
        with (
            suppress(OSError, subprocess.CalledProcessError),
            tempfile.TemporaryDirectory() as root,
        ):
            actual = evaluators.make_compiled_evaluator(code, compiler, Path(root, "float"))
            double = evaluators.make_compiled_evaluator(double_code, compiler, Path(root, "double"))
            return f"{compare_evaluators(actual, double, _COMPILED_LIMITS)} compiled sample points."
    engine = evaluators.make_engine_evaluator(Compiler(system).build_program())
    summary = compare_evaluators(evaluators.make_emulated_evaluator(code), engine, _EMULATED_LIMITS)
    return f"{summary} emulated sample points. With a working cc, gcc or clang, export checks more."


def _validate_numbers(system: ir.System) -> None:
    """Raise if a number does not fit a float. Only shape parameters may saturate."""
    for variable in system.variables:
        for number in _iterate_numbers(variable):
            if number is not None and abs(number) > c_syntax.FLOAT_MAX:
                raise FuzzyError(
                    f"{variable.name} needs the number {number:g}, too large for a float: "
                    "export as double"
                )
        if len(set(map(c_syntax.round_to_float32, variable.codes))) < len(variable.codes):
            raise FuzzyError(
                f"two categories of {variable.name} are the same number as a float: export as "
                "double, or give them names that are not numbers"
            )


def _iterate_numbers(variable: ir.Variable) -> Iterator[float | None]:
    yield from variable.codes
    expressions = [
        e for t in variable.terms if isinstance(t, ir.FormulaTerm) for e in t.expressions
    ]
    match variable:
        case ir.Input():
            yield variable.missing_value
        case ir.Derived():
            expressions.append(variable.expression)
        case ir.Output():
            yield variable.default
            formulas = (c for c in variable.conclusions if isinstance(c, ir.FormulaConclusion))
            expressions += [end for conclusion in formulas for end in conclusion.expressions]
    for expression in expressions:
        yield from expression.numbers


def _validate_results(system: ir.System, evaluate_points: Evaluator, vectors: VectorSet) -> None:
    actual, expected = evaluate_points(vectors.points), vectors.expected
    all_rows = np.arange(len(vectors.points))
    mismatches = vectors.find_mismatches(all_rows, actual.values, _TOLERANCE_FACTOR)
    candidates = all_rows[mismatches.any(axis=1) | (actual.statuses != expected.statuses)]
    for rows in batched(candidates, len(all_rows) // 20 + 1, strict=False):
        for row in vectors.select_continuous(np.array(rows), direction_count=4):
            index = mismatches[row].argmax()
            actual_text, expected_text = (
                "no result" if math.isnan(y) else f"{y:.12g}"
                for y in (actual.values[row, index], expected.values[row, index])
            )
            point = zip(system.inputs, vectors.points[row], strict=True)
            point_text = ", ".join(f"{variable.name} = {x:.15g}" for variable, x in point)
            raise FuzzyError(
                f"float has too few digits for {system.outputs[index].name}: at {point_text} it "
                f"gives {actual_text}, and the engine {expected_text}. Export as double, or allow "
                "a larger tolerance."
            )
