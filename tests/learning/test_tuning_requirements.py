"""`tune` keeps the requirements that hold."""

from importlib.resources import files

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import fuzzylang
from fuzzylang import analysis
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints
from fuzzylang.learning.tuning import sampled_requirements
from fuzzylang.learning.tuning.sampled_requirements import (
    RequirementConstraints,
    SampledRequirement,
)

CURVE = """const limit = 3
input x in [0, 4]
  a, b, c, d, e = partition(0, 1, 2, 3, 4)
output y in [0, 5]
If x is a Then y is 0.5
If x is b Then y is 1
If x is c Then y is 1.5
If x is d Then y is 2
If x is e Then y is 2.5
"""
X = np.linspace(0, 4, 81)[:, None]
Y = np.interp(X[:, 0], range(5), [0.2, 2, 1, 3, 4])
BASIS = np.maximum(1 - abs(X - np.arange(5)), 0)


def tune_curve(claim, **options):
    return fuzzylang.tune(fuzzylang.loads(f"{CURVE}require {claim}"), X, Y, holdout=0, **options)


def get_statuses(fit):
    return {result.status for result in analysis.verify_requirements(fit.rulebase)}


@pytest.mark.parametrize(
    ("claim", "basis", "bounds"),
    [
        ("y <= limit", BASIS, (-np.inf, 3)),
        ("y = 1.5 when x = 2", BASIS, ([-9, -9, 1.5, -9, -9], [9, 9, 1.5 + 1e-9, 9, 9])),
        ("y increases with x", BASIS @ np.tri(5), ([-9, 0, 0, 0, 0], 9)),
        ("slope(y, x) <= 1", BASIS @ np.tri(5), (-9, [9, 1, 1, 1, 1])),
    ],
)
def test_tune_active_requirement_equals_bounded_least_squares(claim, basis, bounds):
    fit = tune_curve(claim, move="conclusions")
    expected = np.sqrt(np.mean(lsq_linear(basis, Y, bounds).fun ** 2))
    assert fit.after.training["y"] == pytest.approx(expected, rel=2e-3)
    assert get_statuses(fit) == {"proved"}
    assert any(note.startswith("kept a requirement") and claim in note for note in fit.notes)


@pytest.mark.parametrize("claim", ["y increases with x", "y <= limit", "slope(y, x) in [0, 1]"])
def test_tune_moving_terms_and_constants_keeps_requirement_and_improves(claim):
    fit = tune_curve(claim, move="conclusions,terms,constants")
    assert get_statuses(fit) == {"proved"}
    assert fit.after.training["y"] < 0.8 * fit.before.training["y"]
    assert fit.rulebase.constants[0].value == 3 or "limit" not in claim


def test_tune_without_keep_requirements_reports_violation():
    fit = tune_curve("y increases with x", move="conclusions", keep_requirements=False)
    assert get_statuses(fit) == {"refuted"} and fit.after.training["y"] < 1e-6
    assert 'the result violates "require y increases with x": y goes from 2 to 1' in fit.notes[0]


def test_tune_requirement_that_never_held_does_not_constrain():
    assert tune_curve("y <= 1", move="conclusions").after.training["y"] < 1e-6


def test_tune_cost_function_keeps_requirement():
    rulebase = fuzzylang.loads(CURVE + "require y <= limit")
    fit = fuzzylang.tune(rulebase, cost=lambda f: (f(4) - 4) ** 2, move="conclusions", steps=60)
    assert get_statuses(fit) == {"proved"} and fit.after.cost == pytest.approx(1, abs=0.01)


def test_tune_class_requirement_keeps_class():
    rulebase = fuzzylang.loads("""input x in [0, 4]
      low = ramp(3, 1)
      high = ramp(1, 3)
    output y in {no, yes}
    If x is low Then y is no
    If x is high Then y is yes
    require y is no when x <= 1.7""")
    fit = fuzzylang.tune(rulebase, X, np.where(X[:, 0] > 1.3, "yes", "no"), holdout=0)
    assert get_statuses(fit) == {"proved"} and fit.notes
    assert fit.after.accuracy["y"] > fit.before.accuracy["y"]


def test_tune_pendulum_with_moving_terms_keeps_equality_and_beats_pinned_terms():
    rulebase = fuzzylang.load(files("fuzzylang.rulebases") / "pendulum.fz")
    rows = np.random.default_rng(0).uniform(-1, 1, (200, 2)) * [2, 1]
    force = rows @ [-8, -9] + 3 * np.sin(3 * rows[:, 0]) + 1
    fit = fuzzylang.tune(rulebase, rows, force)
    pinned = fuzzylang.tune(rulebase, rows, force, move="conclusions")
    assert get_statuses(fit) == {"proved"}
    assert fuzzylang.compile(fit.rulebase, jit=False)(0, 0) == pytest.approx(0, abs=6e-3)
    assert fit.after.training["force"] < pinned.after.training["force"]


TYPE2 = """system t with and = product
input error in [-1, 1]
  N, Z, P = partition(-1, 0, 1) with lower-lag = 0.2
  g = gaussian(0, 0.3) with lower = gaussian(0, 0.2), lower-height = 0.8
input rate in [-1, 1]
  N, P = partition(-1, 1) with lower-height = 0.7
output level in [0, 10]
  a, b = partition(3, 7) with lower-height = 0.6
output force in [-20, 20]
If error is N and rate is N Then force is [9, 10]
If error is N and rate is P Then force is [-error - 0.1, -error]
If error is Z Then force is 0
If error is P Then force is -10
If error is g Then level is a
If error is not g Then level is b
require force <= 0 when error >= 0.1 and rate >= 0
require force = 0 when error = 0 and rate = 0 with tolerance = 0.01
require slope(force, error) in [-30, 0] when rate in [-0.2, 0.2]
"""


@pytest.fixture
def differenced_names(monkeypatch):
    """The name of the parameter in each call of `compute_difference`."""
    names, compute_difference = [], Approximator.compute_difference

    def record_difference(model, index, rows, values):
        names.append(model.names[index])
        return compute_difference(model, index, rows, values)

    monkeypatch.setattr(Approximator, "compute_difference", record_difference)
    return names


def test_select_outputs_keeps_selected_columns_and_skips_other_parameters(differenced_names):
    model, rows = Approximator(fuzzylang.loads(TYPE2)), np.linspace([-0.9, 0.7], [0.9, -0.6], 9)
    selected = model.select_outputs(["force"])
    zeta = selected.zeta(rows)
    assert not any(name.startswith(("level.", "error.g.")) for name in differenced_names)
    np.testing.assert_allclose(zeta[:, 1], model.zeta(rows)[:, 1], atol=1e-7)
    np.testing.assert_array_equal(selected(rows)[:, 1], model(rows)[:, 1])
    assert np.isnan(selected(rows)[:, 0]).all() and np.isnan(zeta[:, 0]).all()


def test_project_point_differences_each_parameter_once_per_newton_step(
    differenced_names, monkeypatch
):
    monkeypatch.setattr(sampled_requirements, "_MAX_PROJECTIONS", 1)
    model = Approximator(fuzzylang.loads(TYPE2), move="conclusions")
    results = analysis.verify_requirements(model.rulebase)
    samples = [SampledRequirement(model.parameter_map.system, result) for result in results]
    base = LinearConstraints(np.empty((0, len(model.names))), np.empty(0))
    constraints = RequirementConstraints.extend_constraints(base, model, samples)
    is_force = np.array([not name.startswith("level.") for name in model.names])
    shifts = is_force * np.where(model.theta == -10, 40, 1)
    with pytest.raises(np.linalg.LinAlgError, match="no step satisfies the requirements"):
        constraints.project_point(model.theta + shifts, np.eye(len(shifts)))
    assert sorted(differenced_names) == sorted(np.array(model.names)[is_force])


def test_tune_slope_requirement_active_at_kink_is_proved_and_improves(differenced_names):
    rulebase = fuzzylang.loads(TYPE2)
    rows = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    force = 0.6 * Approximator(rulebase)(rows)[:, 1] + 1
    data = {"error": rows[:, 0], "rate": rows[:, 1], "force": force}
    fit = fuzzylang.tune(rulebase, data, move="conclusions", holdout=0, steps=15)
    assert get_statuses(fit) == {"proved"}
    assert fit.after.training["force"] < 0.5 * fit.before.training["force"]
    assert not any(name.startswith("level.") for name in differenced_names)


def test_is_feasible_requirement_without_samples_is_true():
    model = Approximator(fuzzylang.loads(CURVE + "require y increases with x when x = 2"))
    [result] = analysis.verify_requirements(model.rulebase)
    sample = SampledRequirement(model.parameter_map.system, result)
    sample.reserve_margins(model, 0.5)
    base = LinearConstraints(np.empty((0, len(model.names))), np.empty(0))
    assert RequirementConstraints.extend_constraints(base, model, [sample]).is_feasible(model.theta)
