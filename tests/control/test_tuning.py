"""`tune_pid`, and the commands of this package."""

import json
import re

import numpy as np
import pytest
from scipy.optimize import minimize

import fuzzylang
from fuzzylang import FuzzyError, FuzzyPID, InputError, analysis, loads, simulate, tune_pid
from tests.cli.support import run_command
from tests.control.support import DELAYED, MOTOR, MOTOR_RULES, create_gap_pid, create_motor_pid

SETTINGS = {"dt": 0.05, "max_error": 1.2, "limits": (-3, 3), "filter_time": 0.05}


@pytest.fixture(scope="module")
def tuning():
    pid = FuzzyPID.from_pid(0.5, 0.3, 0.2, **SETTINGS)
    return tune_pid(pid, DELAYED, duration=8, max_overshoot=1, effort_weight=0.01, steps=15)


def compute_cost(response):
    return response.itae + 0.01 * response.effort


def test_tune_pid_delayed_plant_beats_linear_pid_within_limits(tuning):
    response = simulate(tuning.controller, DELAYED, duration=8)
    assert tuning.cost == pytest.approx(compute_cost(response))
    assert tuning.cost < 0.98 * tuning.linear_cost
    assert response.overshoot <= 1 and np.abs(response.control).max() <= 3
    results = analysis.verify_requirements(tuning.controller.rulebase)
    assert [result.status for result in results] == ["proved", "proved"]


def test_tune_pid_linear_baseline_matches_independent_search(tuning):
    def measure_gains(gains):
        response = simulate(FuzzyPID.from_pid(*gains, **SETTINGS), DELAYED, duration=8)
        return compute_cost(response) + max(response.overshoot - 1, 0)

    assert measure_gains(tuning.linear_gains.values()) == pytest.approx(tuning.linear_cost)
    result = minimize(measure_gains, [1.5, 0.8, 0.5], method="Nelder-Mead", options={"maxfev": 80})
    assert tuning.linear_cost <= 1.002 * result.fun


@pytest.mark.parametrize("reference", [0.5, 0.1])
def test_tune_pid_smaller_step_stays_near_linear_pid(tuning, reference):
    linear = FuzzyPID.from_pid(**tuning.linear_gains, **SETTINGS)
    actual, expected = (
        simulate(pid, DELAYED, duration=8, reference=reference)
        for pid in (tuning.controller, linear)
    )
    costs = [r.itae / reference + 0.01 * r.effort / reference**2 for r in (actual, expected)]
    assert costs[0] <= 1.05 * costs[1]
    assert actual.overshoot <= expected.overshoot + 2


@pytest.mark.parametrize("per_rule", [False, True])
def test_tune_pid_positive_step_keeps_negative_step_equal(per_rule):
    tuning = tune_pid(create_motor_pid(dt=0.05), DELAYED, duration=8, per_rule=per_rule, steps=8)
    mirrored = simulate(tuning.controller, DELAYED, duration=8, reference=-1)
    assert tuning.cost < tuning.linear_cost and not tuning.notes
    assert mirrored.output == pytest.approx(-tuning.response.output, abs=1e-9)


def test_tune_pid_asymmetric_surface_includes_negative_step():
    text = MOTOR_RULES.replace("-0.5, 0, 0.5, 1)  #", "-0.3, 0, 0.5, 1)  #")
    tuning = tune_pid(create_motor_pid(text), MOTOR, duration=1, steps=3, pin="e")
    costs = [simulate(tuning.controller, MOTOR, duration=1, reference=r).itae for r in (1, -1)]
    assert tuning.cost == pytest.approx(np.mean(costs))


def test_tune_pid_keeps_requirement_that_binds():
    def tune_rules(text):
        pid = create_motor_pid(text, dt=0.05)
        tuning = tune_pid(pid, DELAYED, duration=8, scales=[1], steps=8)
        return tuning.controller.rulebase.replace(requirements=loads(constrained).requirements)

    constrained = f"{MOTOR_RULES}require u in [0.49, 0.51] when e = 0.5 and de = 0\n"
    assert analysis.verify_requirements(tune_rules(MOTOR_RULES))[0].status == "refuted"
    assert analysis.verify_requirements(tune_rules(constrained))[0].status == "proved"


def test_tune_pid_useless_rules_are_replaced_unless_pinned():
    pid = create_motor_pid(MOTOR_RULES.split("table")[0] + "If e > -9 or de is Z Then u is Z\n")
    tuning = tune_pid(pid, MOTOR, duration=1, steps=2)
    assert tuning.cost <= tuning.linear_cost * (1 + 1e-9) and "replaced" in tuning.notes[0]
    pinned = tune_pid(pid, MOTOR, duration=1, steps=2, pin="output-gain", move=())
    assert pinned.controller.settings.output_gain == 12 and "is better" in pinned.notes[0]


def test_tune_pid_unstable_start_of_wrong_sign_finds_stable_controller():
    pid = FuzzyPID.from_pid(1, dt=0.05, max_error=1, limits=(-5, 5))
    tuning = tune_pid(pid, "-2/(s - 1)", duration=3, steps=2)
    assert tuning.initial_response is None and tuning.response.settling_time < 0.5


def test_tune_pid_short_duration_returns_stable_controllers():
    # Within the duration, the least cost belongs to gains that are unstable.
    pid = FuzzyPID.from_pid(1, dt=0.05, max_error=1)
    tuning = tune_pid(pid, DELAYED, duration=0.8, steps=2)
    linear = FuzzyPID.from_pid(**tuning.linear_gains, dt=0.05, max_error=99, filter_time=0.05)
    for controller in tuning.controller, linear:
        assert np.abs(simulate(controller, DELAYED, duration=300).error).max() < 10


def test_tune_pid_nonlinear_plant_is_no_worse_than_linear_pid():
    pid = FuzzyPID.from_pid(1, 1, dt=0.25, max_error=1, limits=(0, 3))
    tuning = tune_pid(pid, lambda t, x, u: u - x * abs(x), duration=3, steps=2)
    assert tuning.cost <= tuning.linear_cost * (1 + 1e-9) < tuning.initial_cost / 2


def test_tune_pid_noise_without_overshoot_finds_feasible_controller():
    pid = FuzzyPID.from_pid(2, 1, 0.1, dt=0.02, max_error=1, limits=(-12, 12))
    tuning = tune_pid(pid, MOTOR, duration=3, noise=0.01, max_overshoot=0, steps=2)
    assert tuning.response.overshoot <= 0.01 and tuning.cost < tuning.initial_cost


def test_tune_pid_with_hold_improves_cost():
    pid = create_gap_pid(" with hold = true")
    tuning = tune_pid(pid, "1/(s + 1)^2", reference=0.5, duration=6, steps=2, pin="error-gain")
    assert tuning.cost < tuning.initial_cost / 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("require u <= 0\n", {}, "does not hold before tuning"),
        ("", {"max_overshoot": 5, "reference": "t"}, "needs a constant reference"),
        ("", {"scales": [1, 0]}, "other than 0"),
        ("", {"pin": "eror-gain"}, "eror-gain"),
    ],
)
def test_tune_pid_invalid_argument_names_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        tune_pid(create_motor_pid(MOTOR_RULES + text), MOTOR, **options)


def test_tune_pid_unstabilizable_plant_raises():
    pid = create_motor_pid(limits=(1, 2), dt=0.1)
    with pytest.raises(FuzzyError, match="no stable controller"):
        tune_pid(pid, "1/(s - 1)", duration=8, steps=2)


def test_commands_tune_only_numbers_and_reproduce_metrics(tmp_path, monkeypatch):
    def remove_numbers(path):
        return re.sub(r"-?[\d.]+(e-?\d+)?| +", "", path.read_text())

    monkeypatch.chdir(tmp_path)
    gains = "--kp 0.5 --ki 0.3 --kd 0.2 --dt 0.05 --max-error 1 --limits -3 3"
    assert run_command("new-pid", "a", *gains.split()).code == 0
    assert "already exists" in run_command("new-pid", "a.fz", *gains.split()).err
    assert run_command("check", "--strict", "a.fz").code == 0
    loop = "--plant", DELAYED, "--duration", 8, "--json"
    result = run_command("tune-pid", "a.fz", *loop, "--steps", 4, "-o", "b.fz", "--plot", "b.svg")
    report = json.loads(result.out)
    assert report["after"]["cost"] < report["linear"]["cost"] < report["before"]["cost"]
    assert remove_numbers(tmp_path / "a.fz") == remove_numbers(tmp_path / "b.fz")
    assert json.loads(run_command("simulate", "b.fz", *loop).out)["itae"] == report["after"]["itae"]
    assert run_command("tune-pid", "a.fz", *loop, "-o", "a.fz").code == 2


def test_simulate_command_reads_settings_and_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "motor.fz").write_text(MOTOR_RULES)
    (tmp_path / "ramp.csv").write_text("time,reference\n0,0\n1,0.5\n")
    arguments = "simulate", "motor.fz", "--plant", MOTOR, "--reference", "ramp.csv", "-o", "out.csv"
    assert (
        "--set dt=0.01" in run_command("tune-pid", "motor.fz", "--plant", MOTOR, "-o", "b.fz").err
    )
    result = run_command(*arguments, "--set", "rate-gain=0.1")
    assert result.code == 0 and "dt = 0.01 comes from the plant" in result.err
    assert run_command(*arguments, "--set", "dt=0.01", "--set", "rate-gain=0.1").code == 0
    pid = fuzzylang.FuzzyPID("motor.fz", dt=0.01, rate_gain=0.1)
    expected = simulate(pid, MOTOR, reference="min(t, 1)/2").output
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1)[:, 2] == pytest.approx(expected)


def test_simulate_command_unstable_loop_fails_and_plots(tmp_path):
    create_motor_pid().save(path := tmp_path / "motor.fz")
    result = run_command("simulate", path, "--plant", "-1/s", "--plot", tmp_path / "a.svg")
    assert (result.code, result.out) == (1, "") and "unstable at t = " in result.err
    assert (tmp_path / "a.svg").exists()
