"""`check` on interval type-2 rule-bases."""

import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import analysis
from tests.analysis.test_agreement import assert_gaps_match_engine
from tests.engine.strategies import seeds
from tests.engine.test_type2_reference import METHODS, make_type2_rulebase

HEADER = """
input x in [0, 10]
  mid = trapezoid(2, 4, 6, 8) with {lower}
output y in [0, 5]
"""
NARROW = "lower = trapezoid(3, 4.5, 5.5, 7)"


def load_rules(lower, rules):
    return fuzzylang.loads(HEADER.format(lower=lower) + rules)


def list_codes(rulebase):
    return [finding.code for finding in fuzzylang.check(rulebase)]


@pytest.mark.parametrize(
    ("lower", "premise", "expected"),
    [
        (NARROW, "x is mid", ["[0, 2]", "[8, 10]"]),
        (NARROW, "x is not mid", ["[4.5, 5.5]"]),
        (NARROW, "not (x is mid or x is mid)", ["[4.5, 5.5]"]),
        ("lower-height = 0.9", "x is not mid", []),
    ],
)
def test_gaps_type2_premise_is_where_upper_strength_is_zero(lower, premise, expected):
    coverage = analysis.gaps(load_rules(lower, f"If {premise} Then y is 1"))["y"]
    assert [str(gap.region["x"]) for gap in coverage.gaps] == expected
    assert not coverage.unproved


@pytest.mark.parametrize(("height", "is_dead"), [(1, True), (0.8, False)])
def test_check_otherwise_is_dead_only_if_a_lower_strength_is_one(height, is_dead):
    rulebase = fuzzylang.loads(f"""
        input x in [0, 10]
          all = rectangle(0, 10) with lower-height = {height}
        output y in [0, 5]
        If x is all Then y is 1
        Otherwise y is 2
    """)
    assert ("dead-rule" in list_codes(rulebase)) == is_dead


def test_check_intervals_with_one_equal_end_conflict():
    rules = "If x is mid Then y is [1, 2]\nIf x is mid Then y is [1, 3]"
    (conflict,) = (f for f in fuzzylang.check(load_rules(NARROW, rules)) if f.code == "conflict")
    assert "[1, 3]" in conflict.message


def test_check_undefined_upper_formula_is_reported():
    assert "undefined" in list_codes(load_rules(NARROW, "If x is mid Then y is [0, sqrt(x - 5)]"))


def test_reach_interval_conclusions_spans_their_middles():
    rules = "If x <= 5 Then y is [0, 2]\nIf x > 5 Then y is [3, 5]"
    reach = analysis.reach(load_rules(NARROW, rules))["y"]
    assert (reach.low.value, reach.high.value) == (1, 4)
    assert reach.low.proved and reach.high.proved


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=15)
@given(seed=seeds)
def test_gaps_random_type2_rulebase_matches_engine(method, seed):
    rulebase = make_type2_rulebase(seed, method, aggregation="max", implication="min")
    rulebase = rulebase.replace(options=rulebase.options.replace(default=None))
    assert_gaps_match_engine(rulebase, seed, 10)
