"""`Adapter` in closed loops, and the adaptive laws against their formulas."""

import math

import numpy as np
import pytest

import fuzzylang
from fuzzylang import Adapter, Approximator, InputError, NoRuleFired
from tests.learning.cases import SUGENO, sample_rows
from tests.learning.test_adapt import MIXED

CAR = """
input error in [-10, 10]
  negative, zero, positive = partition(-2, 0, 2)
output force
If error is negative Then force is -2000
If error is zero     Then force is 0
If error is positive Then force is 2000
"""


def create_estimator(conclusion="0"):
    names, peaks = "abcdefg", ", ".join(map(str, np.linspace(-2, 2, 7)))
    rules = "".join(f"If x is {name} Then y is {conclusion}\n" for name in names)
    return fuzzylang.loads(
        f"input x in [-2, 2]\n {', '.join(names)} = partition({peaks})\noutput y\n{rules}"
    )


class LyapunovLaw:
    """The textbook's θ' = Γ ζ e on the same seven triangles, as a reference."""

    def __init__(self):
        self.theta = [0.0] * 7

    def __call__(self, x):
        index, fraction = divmod((x + 2) * 1.5, 1)
        return (1 - fraction) * self.theta[int(index)] + fraction * self.theta[int(index) + 1]

    def correct(self, x, error):
        index, fraction = divmod((x + 2) * 1.5, 1)
        self.theta[int(index)] += (1 - fraction) * error
        self.theta[int(index) + 1] += fraction * error


def measure_tracking_error(adapter, drift, adaptation_gain):
    """The RMS error in the last 5 s of 20, for x' = drift(x) + u and r = 1.5 sin t."""
    x, errors = 0.0, []
    for index in range(20_000):
        error = x - 1.5 * math.sin(index / 1000)
        control = 1.5 * math.cos(index / 1000) - 5 * error - adapter(x)
        adapter.correct(x, adaptation_gain * 0.001 * error)
        x += 0.001 * (drift(x) + control)
        errors.append(error)
    return math.sqrt(np.mean(np.square(errors[-5000:])))


@pytest.mark.parametrize("options", [{}, {"bounds": (-2500, 2500)}])
@pytest.mark.parametrize(("mass", "load"), [(1200, 0), (800, 600), (1500, -500)])
def test_correct_with_defaults_removes_cruise_offset(options, mass, load):
    adapter, speed = Adapter(fuzzylang.loads(CAR), **options), 20.0
    for _ in range(3000 if load == 0 else 6000):
        error = 25 - speed
        speed += 0.01 * (adapter(error) - 0.4 * speed**2 - load) / mass
        adapter.correct(error, 4 * error)
    assert speed == pytest.approx(25, abs=0.001)
    assert adapter(0) == pytest.approx(0.4 * 25**2 + load, abs=1)


def test_correct_with_defaults_matches_reference_tracking_error():
    def compute_drift(x):
        return x + math.sin(2 * x) + x**2 / 2

    errors = [
        measure_tracking_error(Adapter(create_estimator()), compute_drift, g) for g in (0, 100)
    ]
    assert errors == pytest.approx([0.305, 0.012], abs=0.0005)


@pytest.mark.parametrize("conclusion", ["0", "0*x + 0"])
@pytest.mark.parametrize(
    "drift", [lambda x: -(x**3), lambda x: 3 * math.tanh(2 * x) - 1, lambda x: 2 * abs(x)]
)
def test_correct_with_defaults_tracks_other_plants(conclusion, drift):
    rulebase = create_estimator(conclusion)
    error = measure_tracking_error(Adapter(rulebase), drift, 100)
    assert error < 1.1 * measure_tracking_error(LyapunovLaw(), drift, 100)
    assert error < measure_tracking_error(Adapter(rulebase), drift, 0) / 5


def test_correct_under_least_squares_leaves_covariance():
    adapter = Adapter(create_estimator())
    covariance = adapter.covariance
    adapter.correct(0.5, 1.0)
    assert adapter(0.5) == pytest.approx(1, abs=0.01)
    np.testing.assert_array_equal(adapter.covariance, covariance)


def test_unnormalised_law_with_leakage_matches_formula():
    rulebase = fuzzylang.loads(SUGENO)
    model, X = Approximator(rulebase, "conclusions"), sample_rows(rulebase, 20)
    adapter = Adapter(rulebase, "gradient", normalised=False, gain=3, leakage=0.05)
    expected = model.theta.copy()
    for x, zeta, error in zip(X, model.zeta(X), np.arange(-10.0, 10.0), strict=True):
        expected += 3 * (zeta * error - 0.05 * (expected - model.theta))
        adapter.correct(x, error)
        np.testing.assert_allclose(adapter.theta, expected)


def test_leakage_bounds_theta_under_constant_error():
    adapter = Adapter(create_estimator(), "gradient", leakage=0.1)
    for _ in range(1000):
        adapter.correct(0.0, 1.0)
    assert adapter(0.0) == pytest.approx(1 / (1.001 * 0.1))


@pytest.mark.parametrize("text", [SUGENO, MIXED], ids=["one output", "two outputs"])
def test_zeta_predicts_effect_of_assigning_theta(text):
    adapter = Adapter(fuzzylang.loads(text))
    rng = np.random.default_rng(0)
    for x in sample_rows(adapter.rulebase, 5):
        change, before, zeta = rng.normal(size=len(adapter.names)), adapter(*x), adapter.zeta(x)
        adapter.theta += change
        after = fuzzylang.compile(adapter.rulebase, jit=False)(*x)
        np.testing.assert_allclose(np.subtract(after, before), zeta @ change, atol=1e-12)
        np.testing.assert_allclose(adapter(*x), after)


def test_zeta_without_firing_rule_follows_call():
    text = "input x in [0, 2]\n low = ramp(1, 0)\noutput y {}\nIf x is low Then y is 1"
    plain, default = (Adapter(fuzzylang.loads(text.format(s))) for s in ("", "with default = 7"))
    assert default.zeta(2).tolist() == [0]
    with pytest.raises(NoRuleFired):
        plain.zeta(2)
    for x in (math.nan, -math.inf):
        with pytest.raises(InputError, match="finite"):
            default.zeta(x)


def test_theta_assignment_is_validated_and_projected():
    adapter = Adapter(fuzzylang.loads(CAR), bounds=(-2500, 2500))
    adapter.theta = [-9000, 1, 2]
    for invalid in ([1, 2], [1, 2, math.nan], "abc", 0):
        with pytest.raises(InputError):
            adapter.theta = invalid
    assert adapter.theta.tolist() == [-2500, 1, 2]
