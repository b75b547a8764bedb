"""Random interval type-2 rule-bases, against a reference that tries every switch point."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang as fz
from fuzzylang import ir
from fuzzylang.engine.parametric import ParametricEngine
from fuzzylang.model import Formula, LowerShape, Otherwise, Partition, Rule, Term
from fuzzylang.shapes import SHAPES
from tests.engine import strategies, type2_reference
from tests.engine.reference import Ambiguous
from tests.engine.strategies import seeds

METHODS = ["centroid", "center-average", "weighted-sum"]


def add_lower_bound(rng, item):
    """Return a term or partition, usually with a lower membership or a second formula."""
    if rng.random() < 0.15:
        return item
    if isinstance(item, Term) and item.formula:
        tail = rng.choice([(rng.uniform(0, 0.5), "+()"), ("sin()", 2.0, "^()", 1.0, "+()")])
        upper = Formula(postfix=(*item.formula.postfix, *tail))
        return (
            item.replace(upper_formula=upper)
            if item.formula.get_variables() or len(tail) == 2
            else item
        )
    height = getattr(item, "height", 1) * rng.choice([1, rng.uniform(0.3, 1)])
    if isinstance(item, Partition) or rng.random() < 0.5:
        return item.replace(lower_height=height, lower_lag=rng.choice([None, rng.uniform(0, 0.6)]))
    values = list(item.parameters)
    if item.shape in ("gaussian", "left-gaussian", "right-gaussian", "bell", "cosine", "spike"):
        values[1] *= rng.uniform(0.5, 1)
    elif item.shape in ("triangle", "trapezoid", "pi-curve", "rectangle", "semi-ellipse"):
        center = values[1] if item.shape == "triangle" else np.median(values)
        factor = rng.uniform(0.4, 1)
        values = [center + factor * (value - center) for value in values]
    return item.replace(lower=LowerShape(shape=item.shape, parameters=values), lower_height=height)


def map_terms(rulebase, transform):
    def map_variable(variable):
        return variable.replace(terms=list(map(transform, variable.get_term_declarations())))

    return rulebase.replace(
        inputs=list(map(map_variable, rulebase.inputs)),
        outputs=list(map(map_variable, rulebase.outputs)),
    )


def make_type2_rulebase(seed, method, **options):
    rng = random.Random(seed)
    rulebase = strategies.make_random_rulebase(seed, defuzzifier=method, **options)
    outputs = [
        output.replace(
            terms=output.terms
            if method == "centroid"
            else [
                Term(name=term.name, formula=strategies.make_random_formula(rng, rulebase.inputs))
                for term in output.terms
            ],
            range=output.range if method == "centroid" else (-2, 2),
            options=output.options.replace(default=None),
        )
        for output in rulebase.outputs
    ]
    names = {output.name for output in outputs}
    rules = [
        rule
        for rule in rulebase.rules
        if method == "centroid" or names.isdisjoint(c.variable for c in rule.get_clauses())
    ]
    if rules and rng.random() < 0.2:
        rules.append(Rule(premise=Otherwise(), conclusions=rules[0].conclusions))
    rulebase = rulebase.replace(outputs=outputs, rules=rules)
    return map_terms(rulebase, lambda item: add_lower_bound(rng, item))


def is_straight(output):
    functions = [
        function
        for conclusion in output.conclusions
        if isinstance(conclusion, ir.SetConclusion)
        for function in (conclusion.function, conclusion.lower or conclusion.function)
    ]
    return all(function.shape.corners and not function.hedges for function in functions)


def assert_matches_reference(rulebase, points, jit):
    """Return the number of intervals that were compared."""
    engine, count = fz.compile(rulebase, jit=jit), 0
    for point in points:
        trace = engine.compute_trace(*point)
        probe = engine.evaluator.get_probe(
            "ends", lambda c: [end for y in c.system.outputs for end in c.emit_interval(y)]
        )
        intervals = np.reshape(probe.evaluate_point(point)[0], (-1, 2))
        for written, output, actual in zip(
            rulebase.outputs, engine.system.outputs, intervals, strict=True
        ):
            reads = engine.system.get_direct_reads(output.index)
            if any(np.isnan(trace.values[engine.system.variables[i].name]) for i in reads):
                continue
            try:
                expected = type2_reference.compute_interval(rulebase, written, trace.values)
            except Ambiguous:
                continue
            tolerance = (1e-9 if is_straight(output) else 1e-7) * np.ptp(output.range)
            assert actual == pytest.approx(expected, abs=tolerance, rel=0, nan_ok=True), point
            count += 1
    return count


@pytest.mark.parametrize("reduction", ["karnik-mendel", "nie-tan"])
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=20)
@given(seed=seeds)
def test_compute_interval_random_rulebase_matches_reference(method, reduction, seed):
    rulebase = make_type2_rulebase(seed, method, type_reduction=reduction)
    assert_matches_reference(rulebase, strategies.make_random_points(rulebase, seed, 2), jit=False)


@pytest.mark.parametrize("shape", sorted(SHAPES.keys() - {"singleton"}))
def test_compute_interval_each_output_shape_matches_reference(shape):
    rng = random.Random(shape)
    terms = [strategies.make_random_term(rng, name, [shape], 0, 10) for name in "abc"]
    rulebase = fz.loads("""
        input x in [0, 1]
          low, high = partition(0, 1)
        output y in [0, 10]
          a, b, c = partition(0, 5, 10)
        If x is low Then y is a
        If x is high Then y is b
        If x is very high Then y is c
    """)
    output = rulebase.outputs[0].replace(terms=terms, partitions=())
    rulebase = map_terms(rulebase.replace(outputs=[output]), lambda t: add_lower_bound(rng, t))
    assert assert_matches_reference(rulebase, [[0.3], [0.98]], jit=False) == 2


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=20)
@given(seed=seeds)
def test_engine_lower_equal_to_upper_equals_type1(method, seed):
    def copy_upper_bound(item):
        if isinstance(item, Term) and item.formula:
            return item.replace(upper_formula=item.formula)
        return item.replace(lower_height=getattr(item, "height", 1))

    type1 = strategies.make_random_rulebase(seed, defuzzifier=method)
    points = strategies.make_random_points(type1, seed, 3)
    expected, actual = (
        fz.compile(rulebase, jit=False).evaluate(points)[0]
        for rulebase in (type1, map_terms(type1, copy_upper_bound))
    )
    tolerance = 1e-7 * np.ptp(type1.outputs[0].range)
    assert actual[:, 0] == pytest.approx(expected[:, 0], abs=tolerance, rel=0, nan_ok=True)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=10)
@given(seed=seeds)
def test_parametric_engine_other_lower_bounds_equals_engine(method, seed):
    def shrink_lower_bound(item):
        if item.lower_height is None:
            return item
        lag = item.lower_lag and item.lower_lag / 2
        return item.replace(lower_height=item.lower_height * 0.8, lower_lag=lag)

    first = make_type2_rulebase(seed, method)
    second, points = (
        map_terms(first, shrink_lower_bound),
        strategies.make_random_points(first, seed, 3),
    )
    engine = ParametricEngine(ir.resolve_rulebase(first), jit=False)
    engine = engine.with_parameters(ir.get_parameters(ir.resolve_rulebase(second)))
    actual = engine.evaluate_rows(np.array(points))
    expected = fz.compile(second, jit=False).evaluate(points)[0]
    tolerance = 1e-7 * np.ptp(first.outputs[0].range)
    assert actual[:, 0] == pytest.approx(expected[:, 0], abs=tolerance, rel=0, nan_ok=True)
