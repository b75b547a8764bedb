"""`FuzzyPID`: its equations, its errors and its file."""

import copy
import math
import pickle

import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang import FuzzyPID, InputError, NoRuleFired, loads
from tests.control.support import (
    MOTOR_RULES,
    create_gap_pid,
    create_motor_pid,
    iterate_linear_pid,
)


@given(
    kp=st.sampled_from([-3, 0.2, 40]),
    integral_rate=st.floats(0, 50),
    derivative_time=st.floats(0, 2),
    limits=st.sampled_from([(-math.inf, math.inf), (-2, 5), (1, 3)]),
    errors=st.lists(st.floats(-2.5, 2.5), min_size=1, max_size=30),
)
def test_from_pid_within_max_error_equals_linear_pid(
    kp, integral_rate, derivative_time, limits, errors
):
    gains = kp, kp * integral_rate, kp * derivative_time
    pid = FuzzyPID.from_pid(*gains, dt=0.01, max_error=2.5, limits=limits)
    expected = iterate_linear_pid(errors, *gains, 0.01, max(derivative_time / 10, 0.01), limits)
    assert [pid.step(error, 0) for error in errors] == pytest.approx(list(expected), abs=1e-8)


def test_step_scales_inputs_and_integrates_result():
    pid = create_motor_pid(error_gain=2, integral_gain=3, filter_time=0, limits=None)
    engine = fuzzylang.compile(loads(MOTOR_RULES))
    first, second = engine(0.2, 0.05 * 10), engine(0.16, 0.05 * -2)
    assert pid.step(1, 0.9) == pytest.approx(12 * first + 0.03 * first)
    assert pid.step(1, 0.92) == pytest.approx(12 * second + 0.03 * (first + second))
    pid.reset()
    assert pid.step(1, 0.9) == pytest.approx(12.03 * first)


def test_step_after_long_saturation_leaves_limit_at_once():
    pid = FuzzyPID.from_pid(1, 10, dt=0.01, max_error=1, limits=(-2, 2))
    assert [pid.step(1, 0) for _ in range(1000)][-1] == 2
    assert pid.step(0, 0.1) == pytest.approx(-0.1 + 1 - 0.01)


def test_step_without_numba_gives_same_control(monkeypatch):
    errors = [0.3, 0.25, -0.1]
    compiled = create_motor_pid(integral_gain=3)
    expected = [compiled.step(error, 0) for error in errors]
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    interpreted = create_motor_pid(integral_gain=3)
    assert [interpreted.step(error, 0) for error in errors] == pytest.approx(expected)
    assert interpreted.executor.native is None


@pytest.mark.parametrize(
    ("measurement", "error", "message"),
    [
        (math.nan, InputError, "measurement must be a finite number"),
        (math.inf, InputError, "measurement must be a finite number"),
        (None, InputError, "got None"),
        (-1.5, NoRuleFired, "e = 1.5"),
    ],
)
def test_step_without_result_raises_and_keeps_state(measurement, error, message):
    pid = create_gap_pid()
    pid.step(0.5, 0)
    state = pid.state
    with pytest.raises(error, match=message):
        pid.step(0, measurement)
    assert pid.state == state


def test_step_with_hold_repeats_last_value():
    pid = create_gap_pid(" with hold = true")
    assert pid.step(1.5, 0) == 0
    pid.step(0.5, 0)
    value = pid.state.value
    pid.step(1.5, 0)
    assert pid.state.value == value != 0


@pytest.mark.parametrize("clone", [copy.copy, lambda pid: pickle.loads(pickle.dumps(pid))])
def test_copy_has_equal_and_independent_state(clone):
    pid = create_motor_pid(integral_gain=3)
    pid.step(0.3, 0)
    other = clone(pid)
    assert other.step(0.2, 0) == pid.step(0.2, 0)


@pytest.mark.parametrize("name", ["saved.fz", "saved.json"])
def test_save_then_load_restores_settings(name, tmp_path):
    pid = create_motor_pid(integral_gain=1 / 3, limits=(None, 5))
    pid.save(tmp_path / name)
    loaded = FuzzyPID(tmp_path / name)
    assert (loaded.settings, loaded.rulebase) == (pid.settings, pid.rulebase)


def test_save_changes_only_numbers_and_appends_settings(tmp_path):
    text = f"const dt = 0.01  # s\nconst filter-time = 2*dt\n{MOTOR_RULES}".replace("\n", "\r\n")
    (tmp_path / "a.fz").write_bytes(text.encode())
    FuzzyPID(tmp_path / "a.fz", dt=0.02, error_gain=3).save(tmp_path / "b.fz")
    expected = text.replace("0.01", "0.02") + "\r\nconst error-gain = 3\r\n"
    assert (tmp_path / "b.fz").read_bytes().decode() == expected
    assert FuzzyPID(tmp_path / "b.fz").settings.filter_time == 0.04


def test_check_reports_only_constants_that_are_no_settings():
    def list_unused(text):
        findings = fuzzylang.check(loads(text + MOTOR_RULES))
        return [finding.message for finding in findings if finding.code == "unused-constant"]

    assert list_unused("const dt = 1\nconst Rate_Gain = 2\nconst max-control = 3\n") == []
    assert len(list_unused("const dt = 1\nconst rate-gain = 2\nconst eror-gain = 3\n")) == 1
    assert len(list_unused("const dt = 1\n")) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dt": None}, "needs its sample time"),
        ({"dt": 0}, "dt must be a positive number"),
        ({"error_gain": "2"}, "error_gain must be a finite number"),
        ({"filter_time": -1}, "filter_time must be a non-negative number"),
        ({"limits": (1, -1)}, "min_control must be below max_control"),
        ({"limits": 12}, "limits must be a pair"),
        ({"text": "input x in [0, 1]\noutput y\nIf x > 0 Then y is 1"}, "two numeric inputs"),
    ],
)
def test_constructor_invalid_setting_names_it(settings, message):
    with pytest.raises(InputError, match=message):
        create_motor_pid(**settings)
