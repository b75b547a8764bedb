"""Evaluating exported code on many points: compiled by the host's C compiler, or interpreted."""

import math
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fuzzylang.engine.program import Program, interpret_program
from fuzzylang.export import c_syntax
from fuzzylang.export.controller import ControllerCode
from fuzzylang.export.float32_emulation import make_float32_interpreter
from fuzzylang.export.interface import Status
from fuzzylang.export.rescaling import apply_transform, invert_transform

type Matrix = NDArray[np.float64]


class Results(NamedTuple):
    """For each point, a row of outputs and a `Status`."""

    values: Matrix
    statuses: Matrix


type Evaluator = Callable[[Matrix], Results]

_DRIVER = Template("""\
#include <stdio.h>

int main(void)
{
    FILE *points = fopen("points.bin", "rb"), *results = fopen("results.bin", "wb");
    double in[$input_count + 1];
    if (!points || !results) return 1;
    while (fread(in, sizeof in, 1, points)) {
        $declarations
        double status = $function($arguments);
        double out[] = {$outputs, status};
        fwrite(out, sizeof out, 1, results);
    }
    return fclose(results);
}""")


def find_c_compiler() -> str | None:
    """Return the path of the host's C compiler, or None."""
    return next(filter(None, map(shutil.which, ("cc", "gcc", "clang"))), None)


def make_compiled_evaluator(code: ControllerCode, compiler: str, directory: Path) -> Evaluator:
    """Build `code` in a new `directory`. A failure raises `CalledProcessError` or `OSError`."""
    interface = code.interface
    arguments = [f"in[{index}]" for index in range(len(interface.inputs))]
    driver = _DRIVER.substitute(
        input_count=len(interface.inputs),
        declarations=" ".join(f"{port.c_type} {port.name} = NAN;" for port in interface.outputs),
        function=interface.function,
        arguments=", ".join([*arguments, *(f"&{port.name}" for port in interface.outputs)]),
        outputs=", ".join(port.name for port in interface.outputs),
    )
    directory.mkdir()
    (directory / code.header_name).write_text(code.header, "utf-8")
    source = c_syntax.join_sections(*code.sections, driver.split("\n"))
    (directory / "driver.c").write_text(source, "utf-8")

    def run_process(*command: str | Path) -> None:
        subprocess.run(command, cwd=directory, capture_output=True, check=True)

    def evaluate_points(points: Matrix) -> Results:
        # The extra column lets the driver count rows even if there are no inputs.
        np.pad(points, ((0, 0), (0, 1))).tofile(directory / "points.bin")
        run_process(directory / "driver.exe")
        table = np.fromfile(directory / "results.bin").reshape(len(points), -1)
        return Results(table[:, :-1], table[:, -1])

    run_process(compiler, "-std=c99", "-ffp-contract=off", "driver.c", "-lm", "-o", "driver.exe")
    return evaluate_points


def make_engine_evaluator(program: Program) -> Evaluator:
    """Return an evaluator that runs the engine's interpreter."""
    return lambda points: _collect_results(
        [interpret_program(program, point) for point in points.tolist()]
    )


def make_emulated_evaluator(code: ControllerCode) -> Evaluator:
    """Return an evaluator that computes in Python what the float `code` computes."""
    interface, interpret_point = code.interface, make_float32_interpreter(code.program)
    transforms = [port.transform for port in interface.inputs]
    previous = [port.scaled_default for port in interface.held]

    def evaluate_point(point: list[float]) -> tuple[list[float], int]:
        scaled_point = map(apply_transform, transforms, point, strict=True)
        results, status_code = interpret_point([*scaled_point, *previous])
        for index, port in enumerate(interface.outputs):
            default = math.nan if port.variable.default is None else port.variable.default
            is_default = results[index] == c_syntax.round_to_float32(port.scaled_default)
            results[index] = (
                default if is_default else invert_transform(port.transform, results[index])
            )
        return results, status_code

    return lambda points: _collect_results(list(map(evaluate_point, points.tolist())))


def _collect_results(rows: Sequence[tuple[list[float], int]]) -> Results:
    statuses = [_decode_status(status_code) for _, status_code in rows]
    return Results(np.array([values for values, _ in rows]), np.array(statuses, dtype=float))


def _decode_status(status_code: int) -> Status:
    """Convert the result of `program.get_status_code`."""
    if not status_code:
        return Status.OK
    register_index, status = divmod(status_code - 1, 2)
    return Status(status + 1) if register_index else Status.BAD_INPUT
