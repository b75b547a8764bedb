"""A C `main` that compares the exported function with results of the engine."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from string import Template
from typing import NamedTuple

import numpy as np

from fuzzylang.analysis.cost_model import estimate_evaluation_cost
from fuzzylang.engine.compiler import Compiler
from fuzzylang.export import c_syntax
from fuzzylang.export.evaluators import make_engine_evaluator
from fuzzylang.export.interface import Interface, Status
from fuzzylang.export.test_vectors import VectorSet

_MIN_SAMPLE_COUNT = 24
_MAX_SAMPLE_COUNT = 160
_EVALUATION_BUDGET = 200_000
"""The limit on sample count times evaluation cost, since the interpreter computes them."""
_MAIN = Template("""\
#ifndef FUZZYLANG_NO_MAIN
#include <stdio.h>

/* The self-test: results computed by the engine, at points away from discontinuities. */
int main(void)
{
    static const struct {
        $c_type in[$inputs], out[$outputs], tolerance[$outputs];
        fuzzylang_status status;
    } cases[] = {
$rows
    };
    int failures = 0;
    for (int i = 0; i < $count; i++) {
$variables
        fuzzylang_status status = $function($arguments);
        const $c_type actual[] = {$actual};
        int failed = status != cases[i].status;
        if (failed) {
            printf("point %d: status %d, not %d\\n", i, (int)status, (int)cases[i].status);
        }
        for (int j = 0; j < $outputs; j++) {
            $c_type expected = cases[i].out[j], tolerance = cases[i].tolerance[j];
            $c_type error = actual[j] - expected;
            int within_tolerance = error <= tolerance && error >= -tolerance;
            if (isnan(expected) ? !isnan(actual[j]) : !within_tolerance) {
                printf("point %d: output %d is %.${digits}g, not %.${digits}g\\n",
                        i, j, (double)actual[j], (double)expected);
                failed = 1;
            }
        }
        failures += failed;
    }
    printf("$name: %d of $count points agree with the engine\\n", $count - failures);
    return failures > 0;
}
#endif""")


class _TestCase(NamedTuple):
    point: Sequence[float]
    expected: Sequence[float]
    tolerances: Sequence[float]
    status: Status


def _select_test_cases(interface: Interface, tolerance: float) -> Iterator[_TestCase]:
    """Yield continuous points for each status. The last two have a non-finite input."""
    program = Compiler(interface.system).build_program()
    count = _EVALUATION_BUDGET // estimate_evaluation_cost(interface.system, program)
    count = min(max(count, _MIN_SAMPLE_COUNT), _MAX_SAMPLE_COUNT)
    vectors = VectorSet(interface, make_engine_evaluator(program), count, tolerance)
    cases = [
        _TestCase(point.tolist(), values.tolist(), tolerances.tolist(), Status(int(status)))
        for point, tolerances, values, status in zip(
            vectors.points, vectors.tolerances, *vectors.expected, strict=True
        )
    ]
    counts_by_outcome = Counter[tuple[int, ...]]()
    for row, case in enumerate(cases):
        max_count = 4 if case.status else min(32, count // 2)
        outcome = (case.status, *map(math.isnan, case.expected))
        is_needed = counts_by_outcome[outcome] < max_count or row >= count - 2
        if is_needed and len(vectors.select_continuous(np.array([row]), direction_count=1)):
            counts_by_outcome[outcome] += 1
            yield case


def format_self_test(interface: Interface, tolerance: float) -> list[str]:
    """Return the lines of the `main` function."""
    inputs, outputs = interface.inputs, interface.outputs
    is_float32 = all(port.c_type == "float" for port in interface.ports)
    c_type = "float" if is_float32 else "double"
    rows = []
    for case in _select_test_cases(interface, tolerance):
        tolerances = [float(f"{x:.2g}") for x in case.tolerances]
        groups = (
            ", ".join(c_syntax.format_float(x, is_float32) for x in group or [0.0])
            for group in (case.point, case.expected, tolerances)
        )
        rows.append(f"{{{{{'}, {'.join(groups)}}}, {case.status.constant}}},")
    arguments = [
        f"{'' if port.c_type == c_type else '(float)'}cases[i].in[{index}]"
        for index, port in enumerate(inputs)
    ]
    return _MAIN.substitute(
        name=interface.name,
        function=interface.function,
        c_type=c_type,
        digits=9 if is_float32 else 17,
        inputs=len(inputs) or 1,
        outputs=len(outputs),
        count=len(rows),
        rows="\n".join(c_syntax.indent_lines(c_syntax.indent_lines(rows))),
        variables="\n".join(f"        {port.c_type} {port.name} = NAN;" for port in outputs),
        arguments=", ".join([*arguments, *(f"&{port.name}" for port in outputs)]),
        actual=", ".join(port.name for port in outputs),
    ).split("\n")
