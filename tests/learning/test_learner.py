import numpy as np
import pytest

import fuzzylang
from fuzzylang import InputError, learn

RNG = np.random.default_rng(0)
X, X_TEST = RNG.uniform(-2, 2, (2, 250, 2))


def evaluate_target(X):
    return np.sin(X[:, 0]) * X[:, 1]


Y = evaluate_target(X) + RNG.normal(0, 0.03, len(X))


def measure_rmse(rulebase, X, y):
    return np.sqrt(np.mean((fuzzylang.compile(rulebase).batch(X) - y) ** 2))


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        ({}, 0.04),
        ({"rules": 4, "shape": "bell"}, 0.04),
        ({"terms": 3}, 0.04),
        ({"terms": 4, "shape": "triangle", "conclusions": "constant"}, 0.1),
        ({"method": "wang-mendel"}, 0.3),
    ],
)
def test_learn_each_method_generalizes_and_reports_engine_error(options, bound):
    fit = learn(X, Y, **options)
    assert measure_rmse(fit.rulebase, X_TEST, evaluate_target(X_TEST)) < bound
    assert fit.after.training["y"] == pytest.approx(measure_rmse(fit.rulebase, X, Y))
    assert measure_rmse(fuzzylang.loads(fuzzylang.dumps(fit.rulebase)), X, Y) == pytest.approx(
        fit.after.training["y"]
    )
    assert np.isfinite(fuzzylang.compile(fit.rulebase).evaluate(100 * X_TEST)[0]).all()


def test_learn_rescaled_data_gives_same_predictions():
    fit = learn(X, Y, rules=3)
    assert learn(X, Y, rules=3).rulebase == fit.rulebase
    rescaled = X * [1e-9, 1e3] + [0, 1e9]
    predictions = fuzzylang.compile(learn(rescaled, Y * 1e6 - 5e7, rules=3).rulebase).batch(
        rescaled
    )
    assert measure_rmse(fit.rulebase, X, (predictions + 5e7) / 1e6) < 1e-3


def test_learn_collinear_missing_and_constant_columns_fits_all_targets():
    a, b = X.T
    with_missing = np.where(np.arange(len(a)) < 5, np.nan, b)
    table = {
        "a (m)": a,
        "twin": 2 * a,
        "b": with_missing,
        "flat": 0 * a + 0.1,
        "y": Y,
        "z": 3 * a + 1,
    }
    fit = learn(table, ["y", "z"], terms=2)
    assert fit.rows == 245
    assert fit.after.training["y"] < 0.05
    assert fit.after.training["z"] < 1e-5
    assert [term.name for term in fit.rulebase.inputs[0].terms] == ["low", "high"]
    assert "flat" in fit.notes[1]


def test_learn_linear_target_gives_one_rule():
    (rule,) = learn(X, 2 * X[:, 0] - 3).rulebase.rules
    assert rule.conclusions[0].formula.to_affine() == pytest.approx({"x1": 2, "": -3})


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (X[:2], {}, "at least 3 rows"),
        (X[:5], {"rules": 8}, "as many rows"),
        (np.tile(X, 10), {"terms": 5}, "limit of 3,000"),
        (X * 0, {}, "no input varies"),
        (X, {"rules": 2, "terms": 2}, "either rules"),
        (X, {"shape": "bel"}, 'did you mean "bell"'),
    ],
)
def test_learn_invalid_argument_raises_input_error(rows, options, message):
    with pytest.raises(InputError, match=message):
        learn(rows, Y[: len(rows)], **options)


def test_learn_high_frequency_target_is_fitted():
    x, x_test = np.random.default_rng(0).uniform(0, 1, (2, 300, 1))
    fit = learn(x, np.sin(60 * x[:, 0]))
    assert measure_rmse(fit.rulebase, x_test, np.sin(60 * x_test[:, 0])) < 0.05


def test_learn_pure_noise_gives_one_rule():
    assert len(learn(X, np.random.default_rng(1).normal(size=len(X))).rulebase.rules) == 1


def test_learn_skewed_data_bounds_peaks_unless_clearly_worse():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(200, 3))
    y = np.log(X).sum(axis=1) + rng.normal(0, 0.5, 200)
    # Two terms follow a logarithm only by their tails: bounding them adds 26% to the test error.
    for options, is_bounded in (({"rules": 3}, True), ({"terms": 2}, False)):
        is_inside = []
        for x, variable in zip(X.T, fuzzylang.learn(X, y, **options).rulebase.inputs, strict=True):
            for term in variable.terms:
                peak = term.parameters[0]
                is_inside.append(x.min() <= peak <= x.max())
                assert not term.name.startswith("low") or peak < (x.min() + x.max()) / 2
                assert not term.name.startswith("high") or peak > np.median(x)
        assert all(is_inside) == is_bounded


def test_learn_symmetric_bump_on_coarse_grid_is_not_constant():
    X = np.stack(np.meshgrid(*[np.linspace(-1, 1, 9)] * 2), axis=-1).reshape(-1, 2)
    y = np.sinc(2.6 * X).prod(axis=1)
    assert fuzzylang.learn(X, y).after.training["y"] < y.std() / 2
