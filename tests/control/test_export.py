"""The C, the Structured Text and the FMU of a fuzzy PID, against `FuzzyPID.step`."""

import ctypes
import math
import re
from types import SimpleNamespace

import blark.parse
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException

import fuzzylang
from fuzzylang import FuzzyError, export_c, export_fmu, export_st
from tests.cli.support import run_command
from tests.control.support import GAP_RULES, create_gap_pid, create_motor_pid
from tests.export.avr import measure_on_avr
from tests.export.support import C99, CPP, build_and_run, run_checked
from tests.export.test_fmu import instantiate_unit, needs_compiler

MEASUREMENTS = [0.0, 0.0, 0.0, -1.2, math.nan, *(0.3 + 0.9 * np.sin(np.arange(200) / 20))]
CONTROLLERS = {
    "motor": lambda: create_motor_pid(integral_gain=9, error_integral_gain=20, limits=(-9, 11)),
    "gap": create_gap_pid,
    "hold": lambda: create_gap_pid(" with hold = true, default = 1"),
}
each_controller = pytest.mark.parametrize("create_pid", CONTROLLERS.values(), ids=CONTROLLERS)


def iterate_expected(pid):
    """Yield whether each step succeeds, and the control after it."""
    for measurement in MEASUREMENTS:
        try:
            yield True, pid.step(0.3, measurement)
        except FuzzyError:
            yield False, pid.state.control


@each_controller
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-11), ("float", 2e-4)])
def test_export_c_pid_matches_step(create_pid, precision, tolerance, tmp_path):
    pid, real = create_pid(), getattr(ctypes, f"c_{precision}")
    source, _ = export_c(pid, tmp_path / "loop.c", precision=precision)
    flags = ["-shared", "-fPIC", *["-Wdouble-promotion"] * (precision == "float")]
    run_checked(*C99, *flags, source, "-lm", "-o", tmp_path / "loop.so")
    step, state, control = ctypes.CDLL(str(tmp_path / "loop.so")).loop_step, (real * 5)(), real()
    for measurement, (is_ok, expected) in zip(MEASUREMENTS, iterate_expected(pid), strict=True):
        status = step(state, real(0.3), real(measurement), ctypes.byref(control))
        assert (status == 0, control.value) == (is_ok, pytest.approx(expected, abs=tolerance))
    assert list(state) == pytest.approx(pid.state, abs=tolerance)


@pytest.mark.parametrize("name", ["motor", "hold"])
def test_export_c_float_pid_on_atmega328p_matches_step(name, tmp_path):
    pid, measurements = CONTROLLERS[name](), MEASUREMENTS[5::10]
    source, _ = export_c(pid, tmp_path / "loop.c", precision="float")
    call = "static loop_state state; status = loop_step(&state, 0.3f, in[0], out);"
    result = measure_on_avr(source, [[y] for y in measurements], c_type="float", call=call)
    expected = [[pid.step(0.3, y) for _ in range(3)][-1] for y in measurements]
    assert result.results == [(0, [pytest.approx(u, abs=2e-4)]) for u in expected]
    assert result.ram_bytes <= 300


def test_export_c_pid_self_test_builds_as_cpp(tmp_path):
    source, _ = export_c(create_motor_pid(), tmp_path / "loop.cpp", self_test=True)
    assert build_and_run(source, *CPP).returncode == 0


@needs_compiler
@each_controller
def test_export_fmu_pid_matches_step(create_pid, tmp_path):
    pid = create_pid()
    with instantiate_unit(export_fmu(pid, tmp_path / "loop.fmu")) as unit:
        for measurement, (_, expected) in zip(MEASUREMENTS, iterate_expected(pid), strict=True):
            unit.setReal([0, 1], [0.3, measurement])
            before = unit.getReal([2])
            unit.doStep(0, pid.settings.dt)
            assert before == unit.getReal([2]) == pytest.approx([expected], abs=1e-11)


@needs_compiler
def test_export_fmu_pid_steps_once_for_each_sample(tmp_path):
    pid = create_gap_pid()
    with instantiate_unit(export_fmu(pid, tmp_path / "loop.fmu")) as unit:
        unit.setReal([0, 1], [0.3, 0])
        unit.doStep(0, 0.1)
        unit.doStep(0.1, 0.3)
        assert unit.getReal([2]) == pytest.approx([pid.step(0.3, 0) for _ in range(4)][-1:])
        with pytest.raises(FMICallException):
            unit.doStep(0.4, 0.15)


def translate_block(text):
    """Return the variables and the statements of the last block, as Python."""
    declarations, _, body = text[text.rindex("\nFUNCTION_BLOCK") :].rpartition("END_VAR")
    pairs = re.findall(r"(\w+) : (?:REAL|BOOL|INT)(?: := (\S+))?;", declarations)
    for pattern, replacement in [("END_.*|;", ""), (" = ", " == "), (":=", "="), ("IF", "if")]:
        body = re.sub(pattern, replacement, body)
    variables = {name: float(value or 0) for name, value in pairs}
    functions = {"MIN": min, "MAX": max, "LIMIT": lambda low, x, high: min(max(x, low), high)}
    return variables | functions, compile(body.replace(" THEN", ":"), "block", "exec")


@each_controller
def test_export_st_pid_matches_step(create_pid, tmp_path):
    class ExactRules(SimpleNamespace):
        def __call__(self, in_e, in_de):
            values, _ = engine.evaluate([[in_e, in_de]])
            self.out_u, self.valid_u = values.item(), not np.isnan(values.item())
            self.status = 0 if self.valid_u else 3 if math.isnan(in_e) else 1

    pid = create_pid()
    is_motor = pid.rulebase.name == "motor"
    engine = fuzzylang.compile(pid if is_motor else fuzzylang.loads(GAP_RULES.format(options="")))
    text = export_st(pid, tmp_path / "loop.st").read_text()
    variables, code = translate_block(text)
    variables["rules"] = ExactRules()
    for measurement, (is_ok, expected) in zip(MEASUREMENTS, iterate_expected(pid), strict=True):
        variables.update(in_reference=0.3, in_measurement=measurement)
        exec(code, variables)
        assert variables["out_control"] == pytest.approx(expected, abs=1e-5)
        assert (variables["status"] == 0) == is_ok
    variables.update(in_reset=True, in_measurement=0.2)
    exec(code, variables)
    assert variables["out_control"] == pytest.approx(create_pid().step(0.3, 0.2), abs=1e-5)


def test_export_st_pid_block_parses(tmp_path):
    text = export_st(CONTROLLERS["hold"](), tmp_path / "loop.st").read_text()
    block = blark.parse.parse_source_code(text[text.rindex("\nFUNCTION_BLOCK") :]).transform()
    assert [item.name for item in block.items] == ["FB_loop"]


@pytest.mark.parametrize(("options", "is_pid"), [([], True), (["--rules-only"], False)])
def test_export_command_chooses_pid_by_constants(options, is_pid, tmp_path):
    create_motor_pid().save(path := tmp_path / "motor.fz")
    assert run_command("export", path, "-o", tmp_path / "motor.c", *options).code == 0
    assert ("motor_step" in (tmp_path / "motor.h").read_text()) == is_pid
    assert (
        run_command("export", path, "-o", tmp_path / "table.c", "--table", *options).code == is_pid
    )
