"""The difference between two systems."""

import math

import pytest

import fuzzylang
from fuzzylang.analysis.verification import SearchOptions, compare_outputs
from tests.analysis.verification.rulebases import LOAN, MOTOR, SIGN_SLIP


def compare_texts(old, new, domain=None, max_steps=200_000):
    options = SearchOptions(max_steps=max_steps, jit=False)
    return compare_outputs(fuzzylang.loads(old), fuzzylang.loads(new), domain, options=options)


def test_compare_outputs_one_changed_cell_gives_its_peak_and_support():
    difference = compare_texts(MOTOR, SIGN_SLIP)["u"]
    assert difference.is_proved and difference.is_different
    assert (difference.max_difference, difference.point) == (1, {"e": 0.5, "de": 0})
    assert (difference.old_value, difference.new_value) == (0.5, -0.5)
    assert difference.regions == ({"e": (0, 1), "de": (-0.5, 0.5)},)


@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "mom", "cog"])
def test_compare_outputs_same_rules_fire_is_equivalent_at_once(defuzzifier):
    old, new = (text.replace("center-average", defuzzifier) for text in (MOTOR, SIGN_SLIP))
    difference = compare_texts(old, new, {"e": (-1, 0)}, max_steps=1)["u"]
    assert difference.is_equivalent and not difference.regions
    assert compare_texts(old, new)["u"].is_different


def test_compare_outputs_searched_defuzzifiers_are_not_taken_as_equal():
    old, new = (MOTOR.replace("center-average", name) for name in ("som", "lom"))
    difference = compare_texts(old, new, max_steps=1)["u"]
    assert difference.is_different and difference.upper_bound >= 1


def test_compare_outputs_reordered_names_are_matched():
    new = LOAN.replace(
        "{employed, self-employed, unemployed}", "{unemployed, employed, self-employed}"
    )
    new = new.replace(
        "input income in [0, 200000]\ninput debt", "input debt in [0, 200000]\ninput income"
    )
    assert compare_texts(LOAN, new)["decision"].is_equivalent


def test_compare_outputs_changed_class_names_both_results():
    difference = compare_texts(
        LOAN, LOAN.replace("Otherwise decision is refer", "Otherwise decision is decline")
    )["decision"]
    assert (difference.max_difference, difference.old_value, difference.new_value) == (
        1,
        "refer",
        "decline",
    )
    assert difference.is_proved


CHAIN = """
    input x in [0, 4]
      a, b, c = partition(0, 2, 4)
    output y in [0, 1]
      low, high = partition(0, 1)
    output z in [0, 10]
    If x is a Then y is low
    If x is b Then y is low
    If x is c Then y is high
    If y is low Then z is 0
    If y is high Then z is 10
"""


def test_compare_outputs_changed_stage_propagates_only_where_it_fires():
    new = CHAIN.replace("c Then y is high", "c Then y is low")
    difference = compare_texts(CHAIN, new)["z"]
    assert difference.max_difference == pytest.approx(10 / 3, abs=1e-3)
    assert difference.regions == ({"x": (2, 4)},)


def test_compare_outputs_lost_result_is_infinite_difference():
    difference = compare_texts(CHAIN, CHAIN.replace("If x is b Then y is low", ""))["y"]
    assert (difference.max_difference, difference.point, difference.new_value) == (
        math.inf,
        {"x": 2},
        None,
    )
