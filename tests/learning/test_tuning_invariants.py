"""`tune` keeps a rule-base's meaning. Terms are measured here by sampling them densely."""

import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import Approximator, InputError, NoRuleFired, tune
from fuzzylang.model import Input
from fuzzylang.shapes import SHAPES
from tests.engine.strategies import make_random_rulebase
from tests.learning.cases import read_shipped_text, sample_rows

FLAG = """
input income in [0, 200000]
  low, high = partition(20000, 100000)
input defaulted in [0, 1]
  no = singleton(0)
  yes = singleton(1)
output risk in [0, 100]
  low, medium, high = partition(10, 50, 90)
If defaulted is yes Then risk is high
If income is low Then risk is medium
If income is high and defaulted is no Then risk is low
"""
TERMS = [
    "triangle(3, 5, 7)",
    "triangle(0, 0, 4)",
    "trapezoid(-2, 0, 1, 3)",
    "trapezoid(4, 4, 4, 7)",
    "ramp(6, 9)",
    "ramp(4, 0)",
    "rectangle(3, 6)",
    "points(0, 1, 2, 0.7, 4, 0.2, 6, 0)",
    "points(2, 0, 4, 0.6, 5, 1, 7, 0)",
    "gaussian(0, 1.5)",
    "gaussian(6, 1)",
    "left-gaussian(1, 1)",
    "right-gaussian(9, 1)",
    "two-gaussians(4, 1, 5, 0.5)",
    "two-gaussians(6, 1, 5, 1)",
    "bell(10, 2, 3)",
    "bell(0.2, 3, 4)",
    "sigmoid(6, 8)",
    "sigmoid(4, -2)",
    "sigmoid-product(4, 3, 6, -3)",
    "sigmoid-difference(3, 4, 5, 4)",
    "s-curve(5, 10)",
    "pi-curve(1, 4, 5, 7)",
    "cosine(7, 4)",
    "concave(7, 9)",
    "spike(3, 8)",
    "arc(3, 1)",
    "semi-ellipse(2, 5)",
]
SAMPLE_COUNT = 1001


def sample_term(term, xs):
    if term.formula:
        return np.clip([term.formula.compute_value({"x": x}) for x in xs.tolist()], 0, 1)
    return np.array(
        [SHAPES[term.shape].compute_membership(x, term.parameters) for x in xs.tolist()]
    )


def measure_term(term, low, high):
    """The peak, the peak within the range, the values at its ends, and the half-height width."""
    span = high - low
    inside = sample_term(term, np.linspace(low, high, SAMPLE_COUNT))
    candidates = np.r_[np.linspace(low - 3 * span, high + 3 * span, 141), term.parameters]
    if term.formula:
        candidates = np.array([low])
    levels = sample_term(term, candidates)
    inner_peak = max([inside.max(), *levels[(low <= candidates) & (candidates <= high)]])
    peak = max(inner_peak, levels.max())
    return peak, inner_peak, inside[[0, -1]], int((inside >= peak / 2).sum())


def assert_meaning_is_kept(initial, tuned):
    for name, variable in initial.get_variables().items():
        for old, new in zip(variable.terms, tuned.get_variables()[name].terms, strict=True):
            is_input = isinstance(variable, Input)
            if old == new or (old.formula and not is_input):
                continue
            context = f"{name}: {old!r} became {new!r}"
            assert not (is_input and old.shape == "singleton"), context
            old_peak, old_inner, old_ends, old_width = measure_term(old, *variable.range)
            peak, inner, ends, width = measure_term(new, *variable.range)
            if old_inner >= old_peak * (1 - 1e-9) > 0:
                assert inner >= peak * (1 - 1e-4), context
            assert (ends[old_ends > 1 - 1e-6] > 1 - 1e-6).all(), context
            # Each end of a cut is known to within one sample.
            if old_width > 2 and old_peak:
                assert (old_width - 2) / 3 - 2 <= width <= 3 * (old_width + 2) + 2, context
            if old.shape in ("triangle", "trapezoid", "ramp", "s-curve", "pi-curve"):
                extent, old_extent = np.ptp(new.parameters), np.ptp(old.parameters)
                assert old_extent / 3 <= extent <= 3 * old_extent, context


def create_step_targets(X, low, high, seed):
    """Targets that pull terms far: a step function of the first input, partly out of range."""
    rng = np.random.default_rng(seed)
    levels = low + (high - low) * rng.uniform(-0.5, 1.5, 3)
    return levels[np.searchsorted(np.quantile(X[:, 0], np.sort(rng.random(2))), X[:, 0])]


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_tune_random_rulebase_keeps_meaning(seed):
    rulebase = make_random_rulebase(seed)
    X = sample_rows(rulebase, 12, seed=seed)
    Y = np.transpose([create_step_targets(X, *v.range, seed) for v in rulebase.outputs])
    if np.isnan(Approximator(rulebase)(X)).all():
        with pytest.raises(InputError, match="no rows to fit"):
            tune(rulebase, X, Y)
    else:
        assert_meaning_is_kept(rulebase, tune(rulebase, X, Y, holdout=0, steps=3).rulebase)


def create_input_rulebase(definition):
    return fuzzylang.loads(f"""
        input x in [0, 10]
          tuned = {definition}
        output y with defuzzifier = weighted-sum, default = 0
        If x is tuned Then y is 1
    """)


@pytest.mark.parametrize("definition", [*TERMS, "exp(-0.5*(x - 4)^2)", "1 - x/5"])
def test_tune_input_term_keeps_meaning(definition):
    rulebase, x = create_input_rulebase(definition), np.linspace(0, 10, 60)
    initial = Approximator(rulebase)(x)
    for y in (x * 0, x * 0 + 1, np.roll(initial, 8), np.roll(initial, -8)):
        fit = tune(rulebase, x, y, move="terms", holdout=0, steps=12)
        assert_meaning_is_kept(rulebase, fit.rulebase)


@pytest.mark.parametrize("definition", TERMS)
def test_tune_output_term_with_cost_keeps_meaning(definition):
    rulebase = fuzzylang.loads(f"""
        input x in [0, 1]
          all = ramp(-1, 0)
        output y in [0, 10]
          tuned = {definition}
        If x is all Then y is tuned
    """)
    for sign in (-1, 1):
        fit = tune(rulebase, cost=lambda e, s=sign: s * e(0.5), move="conclusions", steps=20)
        assert fit.after.cost < fit.before.cost
        assert_meaning_is_kept(rulebase, fit.rulebase)


@pytest.mark.parametrize("row_count", [60, 500])
def test_tune_input_singletons_do_not_move(row_count):
    rng, rulebase = np.random.default_rng(0), fuzzylang.loads(FLAG)
    X = np.c_[rng.uniform(2e4, 1.2e5, row_count), rng.random(row_count) < 0.15]
    risk = 25 - X[:, 0] / 5000 + 50 * X[:, 1] + rng.normal(0, 3, row_count)
    fit = tune(rulebase, X, risk, steps=15)
    assert fit.rulebase.inputs[1] == rulebase.inputs[1]
    assert fit.after.training["risk"] < 0.6 * fit.before.training["risk"]
    assert_meaning_is_kept(rulebase, fit.rulebase)


def test_tune_tipper_keeps_meaning():
    rulebase = fuzzylang.loads(read_shipped_text("tipper"))
    X = sample_rows(rulebase, 100)
    fit = tune(rulebase, X, 7 + X[:, 0] + 0.06 * X[:, 1] ** 2, steps=20)
    poor, good, excellent = (term.parameters[0] for term in fit.rulebase.inputs[0].terms)
    assert all(np.diff(term.parameters).max() <= 15 for term in fit.rulebase.outputs[0].terms)
    assert min(good - poor, excellent - good) >= 5 / 3
    assert fit.after.training["tip"] < 0.5 * fit.before.training["tip"]
    assert_meaning_is_kept(rulebase, fit.rulebase)


def test_tune_output_singleton_stays_in_range():
    rulebase = fuzzylang.loads(
        "input x in [0, 1]\n all = ramp(-1, 0)\noutput y in [0, 10]\n some = singleton(5)\n"
        "If x is all Then y is some"
    )
    fit = tune(rulebase, [0.1, 0.5, 0.9], [50, 50, 50])
    assert fit.rulebase.outputs[0].terms[0].parameters == (10,)


def test_tune_without_width_limits_reaches_narrow_term():
    rulebase, x = create_input_rulebase("gaussian(5, 2)"), np.linspace(0, 10, 101)
    y = np.exp(-0.5 * ((x - 5) / 0.25) ** 2)
    limited, free = (
        tune(rulebase, x, y, move="terms", width_limits=flag).rulebase.inputs[0].terms[0]
        for flag in (True, False)
    )
    assert 2 / 3 <= limited.parameters[1] < 0.68
    assert free.parameters == pytest.approx((5, 0.25), abs=1e-3)


def test_tune_bounded_norm_opens_no_gap():
    rulebase = fuzzylang.loads("""
        system bounded with and = bounded
        input x in [0, 10]
          low = ramp(9, 3)
          high = ramp(1, 7)
        output y with defuzzifier = weighted-sum
        If x is low and x is low Then y is 1
        If x is high and x is high Then y is 1
    """)
    x = np.array([0, 1, 2, 3, 3.5, 6.5, 7, 8, 9, 10])
    y = np.array([1, 1, 0.7, 0.3, 0.1, 0.1, 0.3, 0.7, 1, 1])
    fit = tune(rulebase, x, y, holdout=0)
    assert not np.isnan(Approximator(fit.rulebase)(np.linspace(0, 10, 1001))).any()
    assert fit.after.training["y"] < fit.before.training["y"]
    assert "opened a gap in y" in fit.notes[-1]


def test_tune_with_only_fixed_parameters_returns_rulebase():
    rulebase = create_input_rulebase("singleton(3)")
    assert tune(rulebase, [3, 3, 4], [2, 2, 0], move="terms").rulebase == rulebase
    assert tune(rulebase, cost=lambda engine: engine(3), move="terms").rulebase == rulebase


@pytest.mark.parametrize(
    "error_type", [ZeroDivisionError, OverflowError, InputError, KeyError, np.linalg.LinAlgError]
)
def test_tune_exception_in_cost_propagates(error_type):
    rulebase = create_input_rulebase("gaussian(5, 2)")

    def compute_cost(engine):
        if engine.rulebase != rulebase:
            raise error_type("from the cost")
        return 1.0

    with pytest.raises(error_type, match="from the cost"):
        tune(rulebase, cost=compute_cost)


def test_tune_candidate_without_result_is_rejected_with_note():
    rulebase = fuzzylang.loads(
        "input x in [0, 10]\n near = triangle(3, 5, 7)\noutput y with defuzzifier = weighted-sum\n"
        "If x is near Then y is 1"
    )
    fit = tune(rulebase, cost=lambda engine: engine(3.5), move="terms", steps=40)
    assert 0 < fit.after.cost < fit.before.cost < math.inf
    assert "with no result, such as: no rule fires" in fit.notes[0]
    with pytest.raises(NoRuleFired):
        tune(rulebase, cost=lambda engine: engine(1.0))
