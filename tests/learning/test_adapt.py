import math
import pickle
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from scipy.optimize import lsq_linear

import fuzzylang
from fuzzylang import Adapter, Approximator, InputError, NoRuleFired
from fuzzylang.learning import radial_basis

METHODS = pytest.mark.parametrize("method", ["rls", "gradient"])
PENDULUM = fuzzylang.load(files("fuzzylang.rulebases") / "pendulum.fz")
NETWORK = radial_basis([(-1, 1), (-1, 1)], 3, gamma=0.8, normalised=True)
MIXED = """
input x in [0, 4]
  low, high = partition(0, 4)
  near      = triangle(0, 1, 2)
input t in [-1, 1]
output y in [-10, 10] with defuzzifier = center-average
  small = triangle(-2, 0, 3)
  steep = ramp(2, 6)
output z with defuzzifier = weighted-sum
  line = 2*x - 3*t - 1
If x is low Then y is small and z is line
If x is high Then y is very steep and z is 0.5*x^2 + 2*sin(t) + t
If x is near Then y is small and z is line with weight = 0.5
"""


def create_first_order_rulebase(low=0, high=1):
    return fuzzylang.loads(f"""
        input x in [{low}, {high}]
          a, b, c = partition({low}, {(low + high) / 2}, {high})
        output y
        If x is a Then y is 0*x + 0
        If x is b Then y is 0*x + 0
        If x is c Then y is 0*x + 0
    """)


def generate_samples(count, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-1, 1, (count, 2))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.05 * random.normal(size=count)


def apply_updates(adapter, X, y):
    return np.array([adapter.update(x, target) for x, target in zip(X, y, strict=True)])


@pytest.mark.parametrize("forgetting", [1.0, 0.98])
def test_update_rls_matches_batch_solution(forgetting):
    X, y = generate_samples(300)
    adapter = Adapter(NETWORK, forgetting=forgetting, covariance=1000)
    apply_updates(adapter, X, y)
    zeta, ages = Approximator(NETWORK, "conclusions").zeta(X), forgetting ** np.arange(300)[::-1]
    information = zeta.T * ages @ zeta + forgetting**300 * np.eye(9) / 1000
    np.testing.assert_allclose(adapter.theta, np.linalg.solve(information, zeta.T * ages @ y))
    np.testing.assert_allclose(adapter.covariance, np.linalg.inv(information))


def test_update_gradient_matches_formula():
    adapter, x = Adapter(NETWORK, "gradient", gain=0.3), (0.2, -0.4)
    (zeta,) = Approximator(NETWORK, "conclusions").zeta([x])
    assert adapter.update(x, 2.0) == 2.0
    np.testing.assert_allclose(adapter.theta, 0.3 * 2.0 * zeta / (0.001 + zeta @ zeta))


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0.05, 1))
def test_update_rls_with_bounds_matches_bounded_least_squares(seed, limit):
    adapter = Adapter(NETWORK, bounds=(-limit, limit), forgetting=1)
    X, y = generate_samples(25, seed)
    for x, target, zeta in zip(X, y, Approximator(NETWORK, "conclusions").zeta(X), strict=True):
        before, error = adapter.theta, adapter.update(x, target)
        free = before + adapter.covariance @ zeta * error
        root = np.linalg.cholesky(np.linalg.inv(adapter.covariance)).T
        nearest = lsq_linear(root, root @ free, (-limit, limit), method="bvls", tol=1e-14).x
        np.testing.assert_allclose(adapter.theta, nearest, atol=1e-7)
        assert abs(adapter.theta).max() <= limit


@METHODS
def test_update_named_bounds_limit_slopes(method):
    adapter = Adapter(
        create_first_order_rulebase(10, 11),
        method,
        bounds={"x": (-1, 1), "rule1.y.constant": (0, 0)},
    )
    for x in np.random.default_rng(0).uniform(10, 11, 500):
        adapter.update(x, 50 * x)
        theta = dict(zip(adapter.names, adapter.theta, strict=True))
        assert theta["rule1.y.constant"] == 0
        assert all(abs(theta[f"rule{i}.y.x"]) <= 1 for i in (1, 2, 3))
    assert theta["rule3.y.constant"] > 400


@METHODS
def test_update_within_dead_zone_keeps_state(method):
    adapter = Adapter(NETWORK, method, dead_zone=0.1)
    state = pickle.dumps(adapter)
    assert adapter.update((0, 0), 0.09) == 0.09
    assert pickle.dumps(adapter) == state
    apply_updates(adapter, [(0, 0)] * 200, [1.0] * 200)
    assert adapter(0, 0) == pytest.approx(0.9, abs=0.001)


@pytest.mark.parametrize("forgetting", [0.5, 0.9, 0.995])
def test_update_constant_input_has_no_windup(forgetting):
    adapter, (X, y) = Adapter(NETWORK, forgetting=forgetting), generate_samples(2000)
    apply_updates(adapter, X, y)
    noise = 0.05 * np.random.default_rng(1).normal(size=30_000)
    apply_updates(adapter, [(0.3, 0.3)] * len(noise), math.sin(0.6) + 0.3 + noise)
    assert adapter.covariance.diagonal().max() <= 401
    assert np.linalg.eigvalsh(adapter.covariance).min() > 0
    assert abs(apply_updates(adapter, X[:200], y[:200])).max() < 2
    apply_updates(adapter, [(0.3, 0.3)] * 2000, [5.0] * 2000)
    assert adapter(0.3, 0.3) == pytest.approx(5, abs=0.01)
    fresh = Adapter(NETWORK, forgetting=forgetting)
    assert (
        apply_updates(adapter, X, -y)[-300:].std()
        < 1.05 * apply_updates(fresh, X, -y)[-300:].std()
        < 0.3 * y.std()
    )


def test_update_noisy_constant_input_keeps_accuracy():
    adapter, (X, y) = Adapter(NETWORK), generate_samples(2000)
    known = apply_updates(adapter, X, y)[-500:].std()
    noise = np.random.default_rng(1).normal(size=(50_000, 3))
    apply_updates(adapter, 0.3 + 1e-3 * noise[:, :2], math.sin(0.6) + 0.3 + 0.05 * noise[:, 2])
    assert np.std([adapter(*x) for x in X] - y) < 1.5 * known


@METHODS
@pytest.mark.parametrize(("low", "width"), [(0, 1), (1e6, 1), (0, 1e-8), (-3e9, 1e9)])
def test_update_first_order_rules_converge_at_any_scale(method, low, width):
    adapter = Adapter(create_first_order_rulebase(low, low + width), method)
    shares = np.random.default_rng(0).random(6000)
    errors = apply_updates(adapter, low + width * shares, 3 * shares**2 - shares)
    assert abs(errors[-200:]).max() < 0.01


@METHODS
@pytest.mark.parametrize("per_rule", [False, True])
def test_adapter_after_updates_matches_its_rulebase(method, per_rule):
    rulebase = fuzzylang.loads(MIXED)
    adapter = Adapter(rulebase, method, per_rule=per_rule)
    X = np.random.default_rng(0).uniform((0, -1), (4, 1), (1500, 2))
    truth = fuzzylang.compile(rulebase).batch(X)
    np.testing.assert_allclose([adapter(*x) for x in X[:20]], truth[:20])
    # Far beyond y's range, and with its terms in the other order.
    moved = np.column_stack([40 - 5 * truth[:, 0], truth[:, 1] + X[:, 0] * (1 - X[:, 0] / 4)])
    errors = apply_updates(adapter, X, moved)
    assert abs(errors[-100:]).mean() < 0.1
    engine = fuzzylang.compile(fuzzylang.loads(fuzzylang.dumps(adapter.rulebase)))
    np.testing.assert_allclose([adapter(t=t, x=x) for x, t in X[:20]], engine.batch(X[:20]))
    assert adapter(1, 0)._fields == adapter.update((1, 0), {"z": 0, "y": 0})._fields == ("y", "z")


def test_adapter_per_rule_has_parameter_for_each_rule():
    assert Adapter(PENDULUM).names == tuple(f"force.{t}" for t in ("NL", "NS", "Z", "PS", "PL"))
    assert len(Adapter(PENDULUM, per_rule=True).names) == 25
    adapter = Adapter(PENDULUM, pin="force.Z")
    adapter.update((0.1, 0.1), 50)
    assert adapter(0, 0) == 0 and adapter(0.1, 0.1) > 40


@pytest.mark.parametrize("options", [{}, {"method": "gradient", "gain": 1}])
def test_correct_either_method_takes_gradient_step(options):
    updated, corrected = Adapter(NETWORK, "gradient", gain=1), Adapter(NETWORK, **options)
    for x, target in zip(*generate_samples(50), strict=True):
        updated.update(x, target)
        corrected.correct(x, target - corrected(*x))
    np.testing.assert_allclose(corrected.theta, updated.theta)


def test_update_labelled_point_is_matched_by_name():
    adapter = Adapter(PENDULUM, dead_zone=1e9)
    labelled = {"rate": 0.3, "error": -1}
    for x in ([-1, 0.3], np.array([-1, 0.3]), labelled, pd.Series(labelled)):
        assert adapter.update(x, 0) == pytest.approx(-fuzzylang.compile(PENDULUM)(-1, 0.3))


@METHODS
@pytest.mark.parametrize(
    ("x", "target"),
    [
        ((math.nan, 0), (1, 1)),
        ((math.inf, 0), (1, 1)),
        ((1, math.nan), (1, 1)),
        ((1, 0), (1, math.nan)),
        ((1, 0), (1, 1e300)),
        ((1e200, 0), (1, 1)),
        ((1, 0), (1, None)),
        ((1, 0), 1),
        ((1,), (1, 1)),
        (1, (1, 1)),
        (("1", 0), (1, 1)),
        (np.zeros((5, 2)), (1, 1)),
    ],
)
def test_update_invalid_sample_raises_and_keeps_state(method, x, target):
    adapter = Adapter(fuzzylang.loads(MIXED), method)
    adapter.update((2, 0.5), (1, 2))
    state = pickle.dumps(adapter)
    for step in (adapter.update, adapter.correct):
        with pytest.raises(fuzzylang.FuzzyError):
            step(x, target)
    assert pickle.dumps(adapter) == state


@METHODS
def test_update_nan_with_one_output_raises(method):
    adapter = Adapter(PENDULUM, method)
    for x, target in [((0, 0), math.nan), ((math.nan, 0), 1.0), ((0, math.inf), 1.0)]:
        with pytest.raises(InputError, match="finite"):
            adapter.update(x, target)
    with pytest.raises(InputError, match="rate must be a finite number"):
        adapter(0, math.inf)
    assert adapter.theta.tolist() == [-20, -10, 0, 10, 20]


@pytest.mark.parametrize("defuzzifier", ["center-average", "weighted-sum"])
def test_update_no_rule_fires_raises(defuzzifier):
    text = "input x in [0, 2]\n low = ramp(1, 0)\noutput y with {}\nIf x is low Then y is 1"
    plain, default = (
        Adapter(fuzzylang.loads(text.format(f"defuzzifier = {defuzzifier}{more}")))
        for more in ("", ", default = 7")
    )
    for refused in (lambda: plain(2), lambda: plain.update(2, 0), lambda: default.correct(2, 1)):
        with pytest.raises(NoRuleFired, match="x = 2"):
            refused()
    assert default(2) == 7 and default.theta == plain.theta == [1]


def test_update_underflowing_strengths_converges():
    adapter = Adapter(NETWORK)
    adapter.update((100, 100), 3.0)
    assert adapter(100, 100) == pytest.approx(3, abs=0.05)


@METHODS
def test_adapter_pickled_or_reset_repeats_results(method):
    adapter, (X, y) = Adapter(NETWORK, method, bounds=(-1, 1)), generate_samples(60)
    first = apply_updates(adapter, X[:30], y[:30])
    restored = pickle.loads(pickle.dumps(adapter))
    assert (apply_updates(restored, X[30:], y[30:]) == apply_updates(adapter, X[30:], y[30:])).all()
    adapter.reset()
    assert (apply_updates(adapter, X[:30], y[:30]) == first).all()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("center-average", "centroid", "its defuzzifier is centroid"),
        ("center-average", "center-average, outside = clamp", "it is clamped"),
        ("2*sin(t)", "y", "z is not linear in its conclusions: it reads y"),
        ("2*sin(t)", "sin(2*t)", 'not linear in its numbers.*pin="rule2.z"'),
    ],
)
def test_adapter_nonlinear_output_raises_with_hint(old, new, message):
    with pytest.raises(InputError, match=message):
        Adapter(fuzzylang.loads(MIXED.replace(old, new)))


def test_adapter_pinned_nonlinear_formula_is_accepted():
    rulebase = fuzzylang.loads(MIXED.replace("2*sin(t)", "sin(2*t)"))
    expected = fuzzylang.compile(rulebase)(3, 0.4)
    assert Adapter(rulebase, pin="rule2.z")(3, 0.4) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "lms"}, "no method"),
        ({"forgetting": 1.1}, "forgetting must be"),
        ({"covariance": 0}, "covariance must be"),
        ({"gain": 1}, "gain is for"),
        ({"method": "gradient", "gain": 2}, "between 0 and 2"),
        ({"method": "gradient", "forgetting": 0.9}, "are for"),
        ({"leakage": 0.1}, "leakage is for"),
        ({"normalised": False}, "normalised is for"),
        ({"method": "gradient", "leakage": -1}, "leakage must be"),
        ({"method": "gradient", "normalised": False, "gain": 10, "leakage": 1}, "1/gain = 0.1"),
        ({"dead_zone": math.nan}, "dead_zone must be"),
        ({"bounds": 3}, "bounds must be"),
        ({"bounds": (-15, 15)}, "force.NL starts at -20"),
        ({"bounds": {"farce.Z": (0, 1)}}, 'did you mean "force.Z"'),
        ({"pin": "force"}, "free to move"),
    ],
)
def test_adapter_invalid_settings_raises(options, message):
    with pytest.raises(InputError, match=message):
        Adapter(PENDULUM, **options)
