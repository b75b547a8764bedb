"""Tuning interval type-2 rule-bases."""

import re

import numpy as np
import pytest

import fuzzylang
from fuzzylang import Approximator, FuzzyError, RuleBaseError, ir, tune
from fuzzylang.language.rewriter import rewrite
from fuzzylang.learning.core.conclusions import split_conclusions

MIXED = """\
const h = 0.9
input x in [0, 10]
  low, mid, high = partition(0, 5, 10) with lower-height = 0.8, lower-lag = 0.2  # Shared.
  near = gaussian(4, 2) with lower = gaussian(4, 1.5), lower-height = 0.7
  far = triangle(5, 8, 12) with height = h, lower = triangle(6, 8, 11)
  curved = bell(3, 2, 2) with lower-lag = 0.1
  vague = [0.05*x, 0.08*x + 0.1]
input z in [-1, 1] like x
output y in [0, 10]
  small = [1, 2]
If x is low and z is not near Then y is small
If x is mid or z is far Then y is [0.3*x + 3, x + z + 1]
If x is high and z is vague Then y is [8, 9]
If x is far or z is curved or z is mid Then y is 6
If x is near and x is curved and x is vague Then y is 4
"""
SETS = """\
input x in [0, 10]
  low = gaussian(2, 3) with lower = gaussian(2, {}), lower-height = {}
  high = triangle(-2, {}, 16) with lower = triangle({}, {}, 14)
output y in [0, 10]
  small = triangle(0, 2, 6) with lower-lag = {}
  large = trapezoid(4, 7, 8, 10) with lower = triangle(5, 7.5, 9), lower-height = 0.6
If x is low Then y is small
If x is high Then y is large
"""
INITIAL_SETS = SETS.format(2.5, 0.9, 8, -1, 8, 0.1)
ALL_GROUPS = "conclusions, terms, constants"


def make_rows(rulebase, count=150):
    lows, highs = zip(*(variable.range for variable in rulebase.inputs), strict=True)
    return np.random.default_rng(0).uniform(lows, highs, (count, len(lows)))


def strip_numbers(text):
    return re.sub(r"[-+]? ?[\d.]+(e[-+]?\d+)?\*?", "", text).replace(" ", "").replace("+", "")


def test_approximator_type2_names_include_lower_bounds_and_both_ends():
    names = set(Approximator(fuzzylang.loads(MIXED)).names)
    assert {"x.low.lower-height", "x.low.lower-lag", "x.near.lower.sigma", "y.small.high"} <= names
    assert "x.near.lower.center" not in names


@pytest.mark.parametrize("text", [MIXED, INITIAL_SETS], ids=["crisp", "sets"])
def test_with_theta_each_parameter_equals_engine_of_rebuilt_rulebase(text):
    rulebase = fuzzylang.loads(text)
    model, rows = Approximator(rulebase, ALL_GROUPS), make_rows(rulebase, 30)
    for index, name in enumerate(model.names):
        moved = model.with_theta(model.theta + 0.01 * (np.arange(len(model.theta)) == index))
        expected = fuzzylang.compile(moved.rulebase, jit=False).batch(rows)
        assert moved.rulebase != rulebase
        np.testing.assert_allclose(moved(rows), expected, atol=1e-6, err_msg=name)


@pytest.mark.parametrize(
    ("name", "value"),
    [("x.near.lower.sigma", 2.1), ("x.low.lower-height", 1.1), ("y.small.low", 3)],
)
def test_with_theta_lower_above_upper_raises(name, value):
    model = Approximator(fuzzylang.loads(MIXED))
    with pytest.raises(RuleBaseError):
        model.with_theta(np.where(np.array(model.names) == name, value, model.theta))


def test_tune_data_of_other_footprints_fits_them():
    rulebase, teacher = map(fuzzylang.loads, (INITIAL_SETS, SETS.format(1.5, 0.6, 7, 1, 7, 0.3)))
    rows = make_rows(rulebase)
    fit = tune(rulebase, rows, fuzzylang.compile(teacher).batch(rows), holdout=0, steps=12)
    assert fit.after.training["y"] < fit.before.training["y"] / 20
    high = fit.rulebase.inputs[0].terms[1]
    assert high.parameters[1] == high.lower.parameters[1] != 8


@pytest.mark.parametrize("text", [MIXED, INITIAL_SETS], ids=["crisp", "sets"])
def test_tune_unreachable_targets_keeps_lower_below_upper_and_the_text(text):
    rulebase = fuzzylang.loads(text)
    rows = make_rows(rulebase)
    fit = tune(rulebase, rows, 5 + 4 * np.sin(rows[:, 0] - 4), holdout=0, steps=4)
    assert fit.after.training["y"] < 0.8 * fit.before.training["y"]
    variables = ir.resolve_rulebase(fit.rulebase).variables
    for term in (t for v in variables for t in v.terms if isinstance(t, ir.ShapeTerm)):
        for x in np.linspace(-10, 20, 301):
            lower, upper = (
                f.height * f.shape.compute_membership(x, f.parameters) for f in term.get_bounds()
            )
            assert lower <= upper + 1e-12
    rewritten = rewrite(text, fit.rulebase)
    assert fuzzylang.loads(rewritten) == fit.rulebase
    assert strip_numbers(rewritten) == strip_numbers(text)


@pytest.mark.parametrize("text", [MIXED, INITIAL_SETS], ids=["crisp", "sets"])
def test_split_conclusions_type2_keeps_results(text):
    rulebase = fuzzylang.loads(text)
    rows = make_rows(rulebase, 20)
    split = fuzzylang.compile(split_conclusions(rulebase), jit=False)
    np.testing.assert_allclose(split.batch(rows), Approximator(rulebase)(rows), atol=1e-6)


def test_adapter_type2_is_refused_by_name():
    with pytest.raises(FuzzyError, match="adaptation does not support interval type-2"):
        fuzzylang.Adapter(fuzzylang.loads(MIXED))
