"""A C `main` that compares an exported table with results of the engine."""

import math
from string import Template

import numpy as np

from fuzzylang.export.interface import Status
from fuzzylang.export.table.c_code import TableCode, format_array
from fuzzylang.export.table.encoding import RESERVED_CODE
from fuzzylang.export.table.error_search import get_span, sample_points
from fuzzylang.export.table.grid import decode_points, encode_points

_POINT_COUNT = 200
_MAIN = Template("""\
#ifndef FUZZYLANG_NO_MAIN
#include <stdio.h>

/* The self-test. Each row has the inputs, the engine's outputs, and the status. */
$cases

int main(void)
{
    static const int32_t tolerances[] = {$tolerances};
    int failures = 0;
    for (int i = 0; i < $count; i++) {
        const int16_t *row = cases + i * $width;
        int16_t actual[] = {$initial};
        int status = $function($arguments);
        int failed = status != READ_16(row + $width - 1);
        if (failed) printf("point %d: status %d, not %d\\n", i, status, READ_16(row + $width - 1));
        for (int j = 0; j < $outputs; j++) {
            int16_t expected = READ_16(row + $inputs + j);
            int32_t error = (int32_t)actual[j] - expected;
            int is_absent = expected == $none || actual[j] == $none;
            if (is_absent ? error != 0 : error > tolerances[j] || error < -tolerances[j]) {
                printf("point %d: output %d is %d, not %d\\n", i, j, actual[j], expected);
                failed = 1;
            }
        }
        failures += failed;
    }
    printf("$name: %d of $count points agree with the engine\\n", $count - failures);
    return failures > 0;
}
#endif""")


def format_self_test(code: TableCode) -> list[str]:
    """Return a `main` that checks random points, and each output's worst point."""
    table = code.table
    axes = [np.array(encoding.required_codes) for encoding in table.inputs]
    points = sample_points(table.inputs, axes, _POINT_COUNT, np.random.default_rng(1))
    for point, output in zip(points, table.outputs, strict=False):
        point[[encoding.variable.index for encoding in output.grid.inputs]] = output.report.points[
            0
        ]
    codes = encode_points(table.inputs, points)
    results = table.evaluate(decode_points(table.inputs, codes))

    expected = np.empty(results.shape, np.int64)
    statuses, is_kept = np.zeros(len(codes), np.int64), np.ones(len(codes), bool)
    for output in table.stages:
        grid, index = output.grid, table.outputs.index(output)
        column = grid.output.encode(results[:, index])
        if grid.output.is_discrete:
            # Within the tolerance of a class boundary, either class is correct.
            is_kept &= column == grid.look_up(codes[:, [e.variable.index for e in grid.inputs]])
        column[column == RESERVED_CODE] = grid.output.encode(np.array([output.initial_value]))[0]
        statuses[(statuses == Status.OK) & (column == RESERVED_CODE)] = output.no_result_status
        expected[:, index] = column
    rows = np.column_stack([codes, expected, statuses])[is_kept]

    encodings = [output.grid.output for output in table.outputs]
    tolerances = [
        0 if e.is_discrete else math.ceil(table.tolerance * get_span(e) / e.step) for e in encodings
    ]
    arguments = [f"READ_16(row + {index})" for index in range(len(table.inputs))]
    arguments += [f"&actual[{index}]" for index in range(len(encodings))]
    return _MAIN.substitute(
        name=code.name,
        function=code.function,
        none=code.none,
        cases="\n".join(format_array("int16_t", "cases", rows)),
        tolerances=", ".join(map(str, tolerances)),
        count=len(rows),
        width=rows.shape[1],
        inputs=len(table.inputs),
        outputs=len(encodings),
        initial=", ".join([code.none] * len(encodings)),
        arguments=", ".join(arguments),
    ).split("\n")
