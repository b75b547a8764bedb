"""Proofs about interval type-2 rule-bases, against the engine and closed forms."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import ir
from fuzzylang.analysis.changes import list_changes
from fuzzylang.analysis.verification import (
    DEFAULT_OPTIONS,
    QUICK_OPTIONS,
    BoundClaim,
    MonotonicityClaim,
    Status,
    compare_outputs,
    compute_bounds,
    verify_claim,
)
from fuzzylang.analysis.verification.domains import resolve_domain
from fuzzylang.analysis.verification.evaluator import Evaluator
from fuzzylang.analysis.verification.problem import Problem
from tests.analysis.verification.test_enclosures import assert_enclosed, draw_interval
from tests.engine.strategies import seeds
from tests.engine.test_type2_reference import METHODS, make_type2_rulebase

REDUCTIONS = ["karnik-mendel", "nie-tan"]
CONTROLLER = """
input e in [-1, 1]
  N, Z, P = partition(-1, 0, 1) with lower-lag = 0.2, lower-height = 0.9
input de in [-1, 1]
  N = gaussian(-1, 0.8) with lower = gaussian(-1, 0.6)
  P = gaussian(1, 0.8) with lower-lag = 0.01
output u in [-2, 2] with {options}
  N, Z, P = partition(-1, 0, 1) with lower-lag = 0.3
If e is N and de is not P Then u is N
If e is Z Then u is Z
If e is P or de is very P Then u is P
Otherwise u is Z with weight = 0.5
"""
# The strengths are [(1 - x) / 2, 1 - x] and [x / 2, x], so y = (x / (2 - x) + 2 x / (1 + x)) / 2.
TWO_RULES = """
input x in [0, 1]
  low, high = partition(0, 1) with lower-height = 0.5
output y in [0, 1]
If x is low Then y is 0
If x is high Then y is 1
"""


def compute_two_rules(x):
    return (x / (2 - x) + 2 * x / (1 + x)) / 2


def make_problem(rulebase, options=QUICK_OPTIONS):
    system = ir.resolve_rulebase(rulebase)
    return Problem(system, system.outputs[-1], resolve_domain(system.inputs, None), options)


def assert_problem_enclosed(problem, rng, box_count):
    knots = [sorted(problem.graph.cuts.get(node, ())) for node in problem.graph.inputs]
    pairs = list(zip(problem.axes, knots, strict=True))
    boxes = [[draw_interval(rng, a.low, a.high, k) for a, k in pairs] for _ in range(box_count)]

    def evaluate_points(points):
        return problem.measure(np.array(points)).tolist()

    assert_enclosed(problem.value, evaluate_points, boxes, rng, problem.error, problem.failure)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=20)
@given(seed=seeds)
def test_system_graph_random_type2_rulebase_encloses_engine(method, reduction, seed):
    problem = make_problem(make_type2_rulebase(seed, method, type_reduction=reduction))
    assert_problem_enclosed(problem, random.Random(seed), 4)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("method", [*METHODS, "centroid, samples = 21"])
def test_system_graph_small_box_has_tight_value_and_slope(method, reduction):
    options = f"defuzzifier = {method}, type-reduction = {reduction}"
    problem = make_problem(fuzzylang.loads(CONTROLLER.format(options=options)), DEFAULT_OPTIONS)
    assert_problem_enclosed(problem, random.Random(0), 6)
    points = np.random.default_rng(0).uniform(-0.99, 0.99, (6, 2))
    roots = [problem.value, problem.graph.build_partial_derivative(problem.value, 0)]
    lows, highs = Evaluator(roots, jit=True).enclose_boxes(points, points + 1e-8)
    assert ((highs - lows).max(axis=0) < [1e-5, 0.05]).all()


def test_compute_bounds_two_rules_equals_closed_form():
    low, high = compute_bounds(fuzzylang.loads(TWO_RULES), {"x": (0.2, 0.7)})["y"]
    assert 0 <= compute_two_rules(0.2) - low < 1e-4
    assert 0 <= high - compute_two_rules(0.7) < 1e-4


def test_compute_bounds_zero_lower_strength_is_middle_of_upper_support():
    rulebase = fuzzylang.loads("""
        input x in [0, 1]
          high = ramp(0, 1) with lower-lag = 0.5
        output y in [0, 10]
          skewed = triangle(1, 2, 9)
        If x is high Then y is skewed
    """)
    assert compute_bounds(rulebase, {"x": (0.1, 0.4)})["y"] == pytest.approx((5, 5), abs=1e-6)


def test_compute_bounds_centroid_matches_dense_grid():
    rulebase = fuzzylang.loads(CONTROLLER.format(options="defuzzifier = centroid"))
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 201)] * 2), -1).reshape(-1, 2)
    values = fuzzylang.compile(rulebase).batch(grid)
    low, high = compute_bounds(rulebase)["u"]
    assert 0 <= values.min() - low < 2e-3
    assert 0 <= high - values.max() < 2e-3


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (MonotonicityClaim("y", "x"), Status.PROVED),
        (MonotonicityClaim("y", "x", is_increasing=False), Status.REFUTED),
        (BoundClaim("y", 0, 1), Status.PROVED),
        (BoundClaim("y", 0, 0.99), Status.REFUTED),
    ],
)
def test_verify_claim_two_rules_agrees_with_closed_form(claim, expected):
    assert verify_claim(fuzzylang.loads(TWO_RULES), claim).status is expected


def test_compare_outputs_only_lower_height_differs_equals_closed_form():
    old, new = TWO_RULES.replace(" with lower-height = 0.5", ""), TWO_RULES
    difference = compare_outputs(fuzzylang.loads(old), fuzzylang.loads(new))["y"]
    x = np.linspace(0, 1, 10_001)
    assert difference.is_proved
    assert difference.max_difference == pytest.approx(max(compute_two_rules(x) - x), abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y is 1", "y is [1, 1.5]"),
        ("y in [0, 1]", "y in [0, 1] with type-reduction = nie-tan"),
        ("= 0.5", "= 0.5, lower-lag = 0.1"),
    ],
)
def test_compare_outputs_type2_setting_differs_finds_difference(old, new):
    before, after = fuzzylang.loads(TWO_RULES), fuzzylang.loads(TWO_RULES.replace(old, new))
    assert compare_outputs(before, after)["y"].is_different
    assert compare_outputs(after, after)["y"].is_equivalent
    assert list_changes(before, after)
    assert not list_changes(after, after)
