"""Every enclosure contains the values, and the difference quotients, of the scalar code."""

import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import ir, operators
from fuzzylang.analysis.verification import QUICK_OPTIONS
from fuzzylang.analysis.verification.domains import resolve_domain
from fuzzylang.analysis.verification.evaluator import Evaluator
from fuzzylang.analysis.verification.functions import apply_hedge, apply_norm, build_function
from fuzzylang.analysis.verification.graph import Graph
from fuzzylang.analysis.verification.memberships import build_membership
from fuzzylang.analysis.verification.problem import Problem
from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.shapes import SHAPES
from tests.engine.strategies import (
    make_random_hedges,
    make_random_rulebase,
    make_random_term,
    seeds,
)


def draw_interval(rng, low, high, special=()):
    """Return an interval of any scale, which often ends at a special point."""
    start = rng.choice(special) if special and rng.random() < 0.4 else rng.uniform(low, high)
    stop = start + (high - low) * rng.choice([-1, 1]) * 10 ** rng.uniform(-4, 0)
    return sorted(min(max(x, low), high) for x in (start, stop))


def draw_point(rng, box):
    return [rng.choice([low, high, rng.uniform(low, high)]) for low, high in box]


def assert_enclosed(node, function, boxes, rng, error=1e-13, failure=None):
    """Compare the value and the gradient of `node` with `function` of a list of points."""
    graph = node.graph
    slopes = [graph.build_partial_derivative(node, axis) for axis in range(len(graph.inputs))]
    roots = [node, failure or graph.build_failure([node]), *slopes]
    ends = np.array(boxes)
    lows, highs = Evaluator(roots, jit=False).enclose_boxes(ends[..., 0], ends[..., 1])
    for box, low, high in zip(boxes, lows, highs, strict=True):
        for _ in range(4):
            point, axis = draw_point(rng, box), rng.randrange(len(box))
            other = [*point[:axis], draw_point(rng, box)[axis], *point[axis + 1 :]]
            y, z = function([point, other])
            if not math.isfinite(y):
                assert high[1] > 0, (box, point)
                continue
            assert low[1] == 0, (box, point)
            assert low[0] <= y <= high[0], (box, point)
            if high[1] == 0 and (step := other[axis] - point[axis]):
                margin = 2 * error * max(1, abs(y)) / abs(step) + 1e-9 * abs((z - y) / step)
                assert low[2 + axis] - margin <= (z - y) / step <= high[2 + axis] + margin, (
                    box,
                    point,
                    other,
                )


@pytest.mark.parametrize("name", [name for name in operators.FUNCTIONS if name != "pi"])
def test_build_function_any_box_encloses_values_and_slopes(name):
    rng, (function, count) = random.Random(0), operators.FUNCTIONS[name]
    graph = Graph(count)
    boxes = [[draw_interval(rng, -7, 7, [-1, 0, 1, 2]) for _ in range(count)] for _ in range(150)]
    node = build_function(graph, name, graph.inputs)
    assert_enclosed(node, lambda points: [function(*p) for p in points], boxes, rng)


@pytest.mark.parametrize("exponent", [-2, -1, -0.5, 0.5, 2, 2.5, 3])
def test_build_function_constant_exponent_encloses_values_and_slopes(exponent):
    rng, graph, power = random.Random(0), Graph(1), operators.FUNCTIONS["^"][0]
    boxes = [[draw_interval(rng, -3, 3, [0])] for _ in range(80)]
    node = build_function(graph, "^", [graph.inputs[0], graph.to_node(exponent)])
    assert_enclosed(node, lambda points: [power(x, exponent) for (x,) in points], boxes, rng)


@pytest.mark.parametrize("norm", [*operators.T_NORMS.values(), *operators.AGGREGATIONS.values()])
def test_apply_norm_any_box_encloses_values_and_slopes(norm):
    rng, graph = random.Random(0), Graph(2)
    boxes = [[draw_interval(rng, 0, 1, [0, 0.5, 1]) for _ in range(2)] for _ in range(200)]
    node = apply_norm(norm, graph.inputs)
    assert_enclosed(node, lambda points: [norm(*p) for p in points], boxes, rng, 1e-12)


@pytest.mark.parametrize(("name", "amount"), [*itertools.product(operators.HEDGES, [0.3, 1.0])])
def test_apply_hedge_any_box_encloses_values_and_slopes(name, amount):
    rng, graph, hedge = random.Random(0), Graph(1), operators.HEDGES[name]
    boxes = [[draw_interval(rng, 0, 1, [0, 0.5, 1])] for _ in range(50)]
    node = apply_hedge(hedge, graph.inputs[0], amount)
    assert_enclosed(node, lambda points: [hedge(x, amount) for (x,) in points], boxes, rng)


@pytest.mark.parametrize("shape", SHAPES)
def test_build_membership_any_box_encloses_values_and_slopes(shape):
    rng = random.Random(0)
    for _ in range(12):
        term = make_random_term(rng, "t", [shape], -3, 5)
        clause = fuzzylang.Is(variable="x", term="t", hedges=make_random_hedges(rng, 0.3))
        function = ir.resolve_membership(term, clause.hedges)
        knots = function.shape.compute_knots(function.parameters)
        boxes = [[draw_interval(rng, -5, 7, knots)] for _ in range(25)]
        node = build_membership(function, Graph(1).inputs[0])

        def compute_degrees(points, function=function):
            return [compute_membership(function, x) for (x,) in points]

        assert_enclosed(node, compute_degrees, boxes, rng, 1e-7 if function.hedges else 1e-13)


@pytest.mark.parametrize("shape", [name for name, shape in SHAPES.items() if not shape.corners])
def test_build_membership_small_box_has_tight_slope(shape):
    function = ir.resolve_membership(make_random_term(random.Random(1), "t", [shape], -3, 5))
    graph = Graph(1)
    slope = graph.build_partial_derivative(build_membership(function, graph.inputs[0]), 0)
    x = np.linspace(-2.987, 4.913, 20)[:, None]
    lows, highs = Evaluator([slope], jit=False).enclose_boxes(x, x + 1e-9)
    assert (highs - lows).max() < 1e-5


@settings(max_examples=60)
@given(seeds)
def test_system_graph_random_rulebase_encloses_engine(seed):
    rng, rulebase = random.Random(seed), make_random_rulebase(seed)
    system = ir.resolve_rulebase(rulebase)
    axes = resolve_domain(system.inputs, None)
    problem = Problem(system, system.outputs[-1], axes, QUICK_OPTIONS, slope_axis=0)
    knots = [sorted(problem.graph.cuts.get(node, ())) for node in problem.graph.inputs]
    boxes = [
        [
            draw_interval(rng, axis.low, axis.high, cuts)
            for axis, cuts in zip(axes, knots, strict=True)
        ]
        for _ in range(5)
    ]

    def evaluate_points(points):
        return problem.measure(np.array(points)).tolist()

    assert_enclosed(problem.value, evaluate_points, boxes, rng, problem.error, problem.failure)


@pytest.mark.parametrize("implication", operators.T_NORMS)
@pytest.mark.parametrize("aggregation", operators.AGGREGATIONS)
def test_build_aggregate_any_norms_encloses_engine(implication, aggregation):
    rulebase = fuzzylang.loads(f"""
        input a in [0, 1]
          on = ramp(0.1, 0.9)
        input b in [0, 1]
          on = ramp(0.3, 1)
        output y in [0, 10] with implication = {implication}, aggregation = {aggregation}
          small = trapezoid(0, 1, 3, 7)
          large = triangle(3, 8, 10)
        If a is on Then y is small
        If b is on Then y is large
    """)
    rng, system = random.Random(implication + aggregation), ir.resolve_rulebase(rulebase)
    problem = Problem(system, system.outputs[0], resolve_domain(system.inputs, None), QUICK_OPTIONS)
    boxes = [[draw_interval(rng, 0, 1, [0.9, 1]) for _ in "ab"] for _ in range(5)]

    def evaluate_points(points):
        return problem.measure(np.array(points)).tolist()

    assert_enclosed(problem.value, evaluate_points, boxes, rng, problem.error, problem.failure)
