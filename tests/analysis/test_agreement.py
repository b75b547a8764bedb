"""`check` agrees with the engine on random rule-bases."""

import math
import random

from hypothesis import given, settings

import fuzzylang
from fuzzylang import analysis, ir
from fuzzylang.shapes import SHAPES
from tests.engine.strategies import make_random_rulebase, seeds


def generate_points(rulebase, seed, count):
    """Return points of which many are on knots and range ends, where single-point gaps are."""
    rng = random.Random(seed)

    def draw_value(variable):
        low, high = variable.range
        shapes = [term for term in variable.terms if term.shape]
        knots = [x for term in shapes for x in SHAPES[term.shape].compute_knots(term.parameters)]
        special = [low, high, *(x for x in knots if low <= x <= high)]
        return rng.choice(special) if rng.random() < 0.3 else rng.uniform(low, high)

    return [{v.name: draw_value(v) for v in rulebase.inputs} for _ in range(count)]


def generate_rulebase(seed):
    """Return a rule-base without defaults, and without slow numerical integration."""
    implication = random.Random(seed).choice(["min", "min", "product"])
    rulebase = make_random_rulebase(seed, aggregation="max", implication=implication)
    outputs = [o.replace(options=o.options.replace(default=None)) for o in rulebase.outputs]
    return rulebase.replace(outputs=outputs, options=rulebase.options.replace(default=None))


def evaluate_point(engine, point):
    return engine.compute_trace(**point).values


def assert_gaps_match_engine(rulebase, seed=0, count=25):
    engine, coverages = fuzzylang.compile(rulebase, jit=False), analysis.gaps(rulebase)
    for name, coverage in coverages.items():
        for gap in coverage.gaps[:10]:
            assert gap.example in gap
            assert math.isnan(evaluate_point(engine, gap.example)[name]), gap
    for point in generate_points(rulebase, seed, count):
        values = evaluate_point(engine, point)
        for output in ir.resolve_rulebase(rulebase).stages:
            coverage = coverages[output.name]
            if math.isnan(values[output.name]):
                regions = [*(gap.region for gap in coverage.gaps), *coverage.unproved]
                assert any(all(values[n] in r[n] for n in r) for r in regions), (output.name, point)
                break
            assert not any(gap.exact and point in gap for gap in coverage.gaps), point


def assert_suggestions_close_gaps(rulebase):
    """Return the number of suggested rules that were verified."""
    findings = [d for d in fuzzylang.check(rulebase, reach=False) if d.code == "gap" and d.rule]
    verified_count = 0
    for finding in findings[:3]:
        extended = rulebase.replace(rules=[*rulebase.rules, fuzzylang.rule(finding.rule)])
        values = evaluate_point(fuzzylang.compile(extended, jit=False), finding.gap.example)
        # The output may read another one that has a gap at the same point.
        if not any(math.isnan(x) for name, x in values.items() if name != finding.output):
            assert not math.isnan(values[finding.output]), finding
            verified_count += 1
    return verified_count


@settings(max_examples=60)
@given(seeds)
def test_gaps_random_rulebase_matches_engine(seed):
    assert_gaps_match_engine(generate_rulebase(seed), seed)


def test_check_random_rulebases_suggested_rules_close_gaps():
    assert sum(assert_suggestions_close_gaps(generate_rulebase(seed)) for seed in range(60)) >= 20


def test_reach_random_rulebases_bounds_contain_all_results():
    verified_count = 0
    for seed in range(15):
        rulebase = generate_rulebase(seed)
        engine = fuzzylang.compile(rulebase, jit=False)
        samples = [evaluate_point(engine, point) for point in generate_points(rulebase, seed, 15)]
        for name, reach in analysis.reach(rulebase).items():
            results = [values[name] for values in samples if not math.isnan(values[name])]
            if reach is None:
                assert not results, (seed, name)
                continue
            low, high = reach.low, reach.high
            tolerance = 1e-7 * max(abs(low.value), abs(high.value), 1e-7)
            for extreme in (low, high):
                assert abs(evaluate_point(engine, extreme.at)[name] - extreme.value) <= tolerance
            assert all(low.bound - tolerance <= x <= high.bound + tolerance for x in results), seed
            verified_count += len(results)
    assert verified_count >= 100
