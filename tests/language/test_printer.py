import random
from collections import Counter

import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang import Formula, dumps, loads
from fuzzylang.language import format_text, tidy
from fuzzylang.language.printer import format_formula, format_number, format_rule
from tests.language.samples import DECLARATIONS, PENDULUM
from tests.language.strategies import ANY_RULEBASES, generate_rulebases


@given(generate_rulebases())
def test_dumps_random_rulebase_round_trips_and_is_canonical(rulebase):
    text = dumps(rulebase)
    assert loads(text) == rulebase
    assert format_text(text) == text
    assert all(fuzzylang.rule(format_rule(rule)) == rule for rule in rulebase.rules)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_format_number_any_float_round_trips(number):
    assert fuzzylang.formula(format_number(number)).postfix == (number,)


def test_format_number_examples_use_shortest_text():
    numbers = [2.0, -0.0, 0.1, 1e-7, 1.5e22, 100]
    assert list(map(format_number, numbers)) == ["2", "0", "0.1", "1e-7", "1.5e22", "100"]


@pytest.mark.parametrize(
    "text",
    ["a - (b - c)", "a/(b*c)", "-2*a + b", "(-2)^a", "-2^a", "(a^b)^c", "a^-b", "-(2)", "a*(-b)"],
)
def test_format_formula_minimal_parentheses_round_trip(text):
    assert format_formula(fuzzylang.formula(text)) == text


def test_format_formula_negative_coefficients_prints_subtraction():
    assert format_formula(Formula.from_coefficients({"x": -1.5, "y": -2}, -3)) == "-1.5*x - 2*y - 3"


def test_dumps_rule_grid_prints_table():
    table = PENDULUM[PENDULUM.index("\ntable force") :].partition("\n\n")[0]
    assert f"{table}\n\n" in dumps(loads(PENDULUM))


def test_tidy_shuffled_grid_restores_order():
    pendulum = loads(PENDULUM)
    rules = random.Random(0).sample(pendulum.rules, 25)
    rules[3] = rules[3].replace(premise=fuzzylang.And(operands=rules[3].premise.operands[::-1]))
    assert "table" not in dumps(pendulum.replace(rules=rules))
    assert tidy(pendulum.replace(rules=rules)) == pendulum


def test_tidy_multiple_conclusions_splits_by_output():
    pairs = [(x, v) for v in ("slow", "fast") for x in ("low", "high")]
    rules = [f"If x is {x} and v is {v} Then y is big and z is {len(x)}" for x, v in pairs]
    text = dumps(
        tidy(loads(DECLARATIONS + "\n".join([*rules, "If x is low Then y is small and z is 0"])))
    )
    assert text.endswith(
        r"""
table y
  | x \ v | slow | fast |
  | low   | big  | big  |
  | high  | big  | big  |

table z
  | x \ v | slow | fast |
  | low   | 3    | 3    |
  | high  | 4    | 4    |

If x is low Then y is small and z is 0
"""
    )


@given(ANY_RULEBASES)
def test_tidy_random_rulebase_preserves_conclusions(rulebase):
    def count_conclusions(rules):
        return Counter(
            (
                frozenset(getattr(rule.premise, "operands", [rule.premise])),
                conclusion,
                rule.weight,
                rule.options,
                rule.label,
            )
            for rule in rules
            for conclusion in rule.conclusions
        )

    assert count_conclusions(tidy(rulebase).rules) == count_conclusions(rulebase.rules)
