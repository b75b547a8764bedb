"""Points with no result, and jumps."""

import math

import pytest

import fuzzylang
from fuzzylang.analysis.verification import (
    QUICK_OPTIONS,
    SearchOptions,
    Status,
    verify_continuous,
    verify_defined,
)
from tests.analysis.verification.rulebases import MOTOR, TIPPER


def load_rules(rules, options=""):
    return fuzzylang.loads(f"""
        input v in [0, 40]
          slow, fast = partition(0, 40)
          middle = rectangle(17.25, 30)
          late = ramp(20, 30)
        input e in [-1, 1]
        derived total in [-1, 41] = v + e
        output u in [-10, 10] {options}
        {rules}
    """)


def load_formula(formula):
    return load_rules(f"If v is slow Then u is {formula}\nIf v is fast Then u is e")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("e / (v - 13.37)", 13.37), ("log(abs(v - 0.123456789))", 0.123456789), ("v^(-1)", 0)],
)
def test_verify_defined_pole_at_a_float_gives_that_float(formula, expected):
    verdict = verify_defined(load_formula(formula), "u", options=QUICK_OPTIONS)
    assert (verdict.counterexample[0]["v"], verdict.values) == (expected, [None])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1 / (v*v - 2)", math.sqrt(2)),
        ("e / (v*v - 2)", math.sqrt(2)),
        ("tan(v / 20)", 10 * math.pi),
    ],
)
def test_verify_defined_pole_between_floats_gives_adjacent_float(formula, expected):
    verdict = verify_defined(load_formula(formula), "u", options=QUICK_OPTIONS)
    assert verdict.counterexample[0]["v"] == pytest.approx(expected, rel=1e-15)
    assert abs(verdict.values[0]) > 1e10


@pytest.mark.parametrize(
    "formula", ["1 / (e*e + 0.001)", "sqrt(v) + asin(e)", "1 / (v*v - 2*v + 2)"]
)
def test_verify_defined_safe_formula_is_proved(formula):
    assert verify_defined(load_formula(formula), "u", options=QUICK_OPTIONS).status is Status.PROVED


def test_verify_defined_pole_where_rule_does_not_fire_counts_only_as_gap():
    rulebase = load_rules("If v is late Then u is 1 / (v - 5)")
    assert verify_defined(rulebase, "u", options=QUICK_OPTIONS).counterexample[0]["v"] <= 20
    verdict = verify_defined(rulebase, "u", ignores_gaps=True, options=QUICK_OPTIONS)
    assert verdict.status is Status.PROVED


@pytest.mark.parametrize(
    ("rules", "options", "locate_jump"),
    [
        ("If v is middle Then u is 1\nOtherwise u is 0", "", lambda v, e: (v - 17.25) * (v - 30)),
        ("If total > 7.77 Then u is 1\nOtherwise u is 0", "", lambda v, e: v + e - 7.77),
        ("If v is late Then u is 1", "with default = 0", lambda v, e: v - 20),
        ("If v >= 0 Then u is floor(v / 33)", "", lambda v, e: v - 33),
    ],
)
def test_verify_continuous_jump_gives_points_on_both_sides(rules, options, locate_jump):
    verdict = verify_continuous(load_rules(rules, options), "u", options=QUICK_OPTIONS)
    assert [locate_jump(**p) for p in verdict.counterexample] == pytest.approx([0, 0], abs=1e-10)
    assert abs(verdict.values[1] - verdict.values[0]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("rulebase", "output"),
    [
        (fuzzylang.loads(MOTOR), "u"),
        (TIPPER, "tip"),
        (load_formula("sqrt(v)"), "u"),
        (load_formula("tanh(1e6 * (v - 3))"), "u"),
    ],
)
def test_verify_continuous_continuous_output_is_proved(rulebase, output):
    options = SearchOptions(max_steps=300_000, jit=False)
    assert verify_continuous(rulebase, output, options=options).status is Status.PROVED
