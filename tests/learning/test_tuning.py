import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import Approximator, InputError, tune
from tests.learning.cases import SUGENO, read_shipped_text, sample_rows

SEPARATE_SHAPES = """
input x in [0, 10]
  low = trapezoid(0, 0, 2, 5)
  mid = triangle(3, 5, 7)
  high = ramp(6, 9)
output y in [0, 10] with defuzzifier = center-average
  a, b, c = partition(2, 5, 8)
If x is low Then y is a
If x is mid Then y is b
If x is high Then y is c
"""


def test_tune_linear_conclusions_gives_least_squares_solution():
    model = Approximator(fuzzylang.loads(SUGENO), "conclusions")
    X = sample_rows(model.rulebase, 300)
    y = X[:, 0] * X[:, 1] + np.random.default_rng(1).normal(0, 0.1, 300)
    fit = tune(model.rulebase, X, y, move="conclusions")
    solution = np.linalg.lstsq(model.zeta(X), y)[0]
    assert fit.method == "least squares"
    np.testing.assert_allclose(Approximator(fit.rulebase, "conclusions").theta, solution, atol=1e-3)
    errors = fuzzylang.compile(fit.rulebase).batch(X) - y
    assert fit.after.training["z"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert fit.after.held_out["z"] < fit.before.held_out["z"]


def test_tune_mamdani_recovers_terms_and_keeps_pinned_term():
    text = read_shipped_text("tipper")
    truth = fuzzylang.loads(text.replace("(0, 5, 10)", "(1, 7, 11)"))
    X = sample_rows(truth, 150)
    y = fuzzylang.compile(truth).batch(X)
    fit = tune(fuzzylang.loads(text), X, y, move="conclusions", pin="average")
    assert fit.rulebase.outputs[0].terms[0].parameters == pytest.approx((1, 7, 11), abs=0.02)
    assert fit.rulebase.outputs[0].terms[1] == truth.outputs[0].terms[1]


@settings(max_examples=12)
@given(st.integers(0, 1000))
def test_tune_step_data_keeps_order_and_coverage(seed):
    random, rulebase = np.random.default_rng(seed), fuzzylang.loads(SEPARATE_SHAPES)
    x = random.uniform(0, 10, 60)
    y = random.uniform(-5, 15, 4)[np.searchsorted(np.sort(random.uniform(0, 10, 3)), x)]
    fit = tune(rulebase, x, y, holdout=0, steps=25, move="conclusions,terms,weights")
    assert fit.after.training["y"] <= fit.before.training["y"]
    low, mid, high = (term.parameters for term in fit.rulebase.inputs[0].terms)
    assert (low[1] + low[2]) / 2 < mid[1] < high[1]
    assert not np.isnan(Approximator(fit.rulebase)(np.linspace(0, 10, 5001))).any()
    (peaks,) = (item.peaks for item in fit.rulebase.outputs[0].get_term_declarations())
    assert 0 <= peaks[0] < peaks[1] < peaks[2] <= 10


def test_tune_exact_rulebase_returns_it_unchanged():
    rulebase = fuzzylang.loads(SEPARATE_SHAPES)
    X = sample_rows(rulebase, 100)
    assert tune(rulebase, X, Approximator(rulebase)(X)).rulebase == rulebase


def test_tune_frame_with_missing_value_fits_one_output():
    rulebase = fuzzylang.loads(read_shipped_text("greenhouse"))
    X = sample_rows(rulebase, 80)
    frame = pd.DataFrame(X, columns=["Temperature", "humidity", "wind"]).iloc[:, ::-1].copy()
    frame["vents"] = 0.8 * Approximator(rulebase)(X)[:, 1]
    frame.loc[3, "wind"] = np.nan
    fit = tune(rulebase, frame, move="conclusions", pin="stress")
    assert fit.after.training["vents"] < 0.01 * fit.before.training["vents"]
    assert fit.notes == ("left out 1 row with missing values",)


def test_tune_cost_function_minimizes_it():
    def compute_cost(engine):
        return (engine(0.0) - 1) ** 2 + (engine(10.0) - 9.5) ** 2

    fit = tune(fuzzylang.loads(SEPARATE_SHAPES), cost=compute_cost, move="conclusions", steps=60)
    assert fit.before.cost == 3.25
    assert fit.after.cost == compute_cost(fuzzylang.compile(fit.rulebase)) < 1e-4


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((), {}, "either data"),
        (([1, 2], [1]), {}, "2 rows, but y has 1"),
        (([1], [np.nan]), {}, "no rows to fit"),
        (([1], [1]), {"pin": "x,y"}, "nothing is left"),
        (([1], [1]), {"holdout": 2}, "holdout must be"),
    ],
)
def test_tune_invalid_arguments_raises(data, options, message):
    with pytest.raises(InputError, match=message):
        tune(fuzzylang.loads(SEPARATE_SHAPES), *data, **options)


@pytest.mark.parametrize(
    ("written", "truth"),
    [
        ("a - b", "a - 3*b"),
        ("-b + 2", "4*b - 1"),
        ("a*b - sin(a) + b^2", "2*a*b + sin(a) - 0.5*b^2"),
        ("-(a + b)", "2*(a + b)"),
    ],
)
def test_tune_implicit_coefficients_are_fitted(written, truth):
    text = (
        "input a in [0, 1]\n  wide = gaussian(0, 9)\ninput b in [0, 1]\noutput y\n"
        f"If a is wide Then y is {written}  # kept\n"
    )
    X = np.random.default_rng(0).uniform(0, 1, (40, 2))
    y = [fuzzylang.language.formula(truth).compute_value({"a": a, "b": b}) for a, b in X]
    tuned = fuzzylang.language.rewrite(text, tune(fuzzylang.loads(text), X, y).rulebase)
    assert tuned.endswith("  # kept\n")
    assert fuzzylang.compile(fuzzylang.loads(tuned)).batch(X) == pytest.approx(y, abs=1e-5)


TWO_OUTPUTS = (
    SEPARATE_SHAPES + "output z with defuzzifier = center-average\nIf x is low Then z is 1\n"
)
TWO_OUTPUTS += "If x is mid Then z is 7\nIf x is high Then z is 2\n"


@pytest.mark.parametrize("holdout", [0, 0.2])
def test_tune_shared_terms_makes_no_output_worse(holdout):
    rulebase, x = fuzzylang.loads(TWO_OUTPUTS), np.linspace(0, 10, 80)
    z = Approximator(rulebase)(x)[:, 1]
    fit = tune(rulebase, x, {"y": 1 + 0.08 * x**2, "z": z}, holdout=holdout)
    assert Approximator(fit.rulebase)(x)[:, 1] == pytest.approx(z)
    assert fit.after.training["y"] < 0.8 * fit.before.training["y"]
    assert fit.notes == ("pinned the parameters that would have made z worse",)


def test_tune_output_without_targets_adds_note():
    x = np.linspace(0, 10, 80)
    fit = tune(fuzzylang.loads(TWO_OUTPUTS), x, {"y": 1 + 0.08 * x**2})
    assert fit.notes == ("z changed too, but the data has no targets for that",)


def test_tune_accepts_engine_and_rejects_data_path():
    engine = fuzzylang.compile(fuzzylang.loads(read_shipped_text("pendulum")), jit=False)
    assert fuzzylang.Approximator(engine).rulebase == engine.rulebase
    assert fuzzylang.Adapter(engine)(0.3, 0.1) == pytest.approx(engine(0.3, 0.1))
    with pytest.raises(fuzzylang.InputError, match="not name a file"):
        fuzzylang.tune(engine, "log.csv")
    with pytest.raises(fuzzylang.InputError, match="not name a file"):
        fuzzylang.learn("log.csv", "y")


def test_tune_labels_with_units_are_matched():
    rulebase = fuzzylang.loads(
        "input x in [0, 1]\n a = ramp(-1, 0)\noutput y\nIf x is a Then y is 2*x"
    )
    x = np.linspace(0, 1, 9)
    fit = fuzzylang.tune(rulebase, {"X (m)": x, "Y [%]": 3 * x}, move="conclusions")
    assert fuzzylang.compile(fit.rulebase, jit=False)(0.5) == pytest.approx(1.5)
    with pytest.raises(fuzzylang.InputError):
        fuzzylang.tune(rulebase, {"X (m)": x, "X (ft)": x, "y": x})
