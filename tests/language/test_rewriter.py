import math

import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang import Formula, FuzzyError, Partition, dumps, loads
from fuzzylang.language import format_text, rewrite
from tests.language.samples import DECLARATIONS, PENDULUM
from tests.language.strategies import generate_rulebases


def replace_conclusion_formula(rulebase, formula):
    (rule,) = rulebase.rules
    conclusion = rule.conclusions[0].replace(formula=formula)
    return rulebase.replace(rules=[rule.replace(conclusions=[conclusion])])


def test_rewrite_changed_numbers_preserves_other_text():
    text = "\ufeffinput x in [0,1]#c\r\n a=gaussian(sigma=1/2,center=−pi/2) # d\r\noutput y\r\n"
    text += "If x is a\r\n Then y is 1.50.\r\nIf x is a Then y is 2 with and=min"
    tuned = loads(
        "input x in [0, 1]\na = gaussian(-pi/2, 0.75) with height = 0.5\noutput y\n"
        "If x is a Then y is 1.5 with weight = 0.5\nIf x is a Then y is -3 with and=min, weight=0"
    )
    expected = text.replace("1/2", "0.75").replace(") #", ") with height = 0.5 #")
    expected = expected.replace("1.50.", "1.50 with weight = 0.5.").replace("is 2", "is -3")
    assert rewrite(text, tuned) == expected + ", weight = 0"


@pytest.mark.parametrize(
    ("original", "tuned", "expected"),
    [
        ("1*x + 2*v - 3", "-1*x + -2*v - -3", "-1*x - 2*v + 3"),
        ("1*x+2", "1*x - 2", "1*x - 2"),
        ("x*2 + 3^v", "x*-2 + (-3)^v", "x*(-2) + (-3)^v"),
        ("pi/2*x + 1.0", "pi/3*x + 1", "pi/3*x + 1.0"),
        ("x", "2*x + -1", "2*x - 1"),
    ],
)
def test_rewrite_negative_coefficients_normalizes_signs(original, tuned, expected):
    prefix = DECLARATIONS + "If x is low Then z is "
    rulebase = replace_conclusion_formula(loads(prefix + original), fuzzylang.formula(tuned))
    assert rewrite(prefix + original, rulebase) == prefix + expected


def test_rewrite_replaced_formula_keeps_comments():
    text = DECLARATIONS + "If x is low Then z is x + # why\n v\n"
    result = rewrite(
        text, replace_conclusion_formula(loads(text), Formula.from_coefficients({"x": 2}))
    )
    assert result == DECLARATIONS + "# why\nIf x is low Then z is 2*x\n"


def test_rewrite_table_cell_realigns_table():
    pendulum = loads(PENDULUM)
    tuned = pendulum.replace(rules=[pendulum.rules[0].replace(weight=0.5), *pendulum.rules[1:]])
    result = rewrite(PENDULUM, tuned)
    assert "  | NL           | PL with weight = 0.5 | PL | PL | PS | Z  |\n" in result
    assert (loads(result), format_text(result)) == (tuned, result)


def test_rewrite_different_structure_raises():
    pendulum = loads(PENDULUM)
    with pytest.raises(FuzzyError, match="more than numbers, at rules"):
        rewrite(PENDULUM, pendulum.replace(rules=pendulum.rules[::-1]))


@given(generate_rulebases(), st.randoms(use_true_random=True))
def test_rewrite_random_parameters_loads_as_tuned(rulebase, rng):
    def perturb_term(item):
        if isinstance(item, Partition):
            return item.replace(peaks=[2 * peak for peak in item.peaks])
        if item.formula:
            return item
        return item.replace(
            parameters=[parameter / 2 for parameter in item.parameters], height=rng.random()
        )

    def perturb_weight(item):
        return item.replace(weight=rng.choice([item.weight, 1, rng.random()]))

    def perturb_variables(items):
        return [
            item.replace(terms=list(map(perturb_term, item.get_term_declarations())))
            for item in items
        ]

    tuned = rulebase.replace(
        inputs=perturb_variables(rulebase.inputs),
        outputs=perturb_variables(rulebase.outputs),
        rules=list(map(perturb_weight, rulebase.rules)),
    )
    assert loads(rewrite(dumps(rulebase), tuned)) == tuned


@given(generate_rulebases(), st.randoms(use_true_random=True))
def test_rewrite_random_coefficients_evaluates_as_tuned(rulebase, rng):
    def get_formulas(model):
        return [
            conclusion.formula
            for rule in model.rules
            for conclusion in rule.conclusions
            if conclusion.formula
        ]

    def randomize_coefficients(conclusion):
        if not conclusion.formula or not conclusion.formula.get_variables():
            return conclusion
        items = [
            item if isinstance(item, str) else rng.uniform(-2, 2)
            for item in conclusion.formula.postfix
        ]
        return conclusion.replace(formula=Formula(postfix=items))

    rules = [
        rule.replace(conclusions=list(map(randomize_coefficients, rule.conclusions)))
        for rule in rulebase.rules
    ]
    tuned = rulebase.replace(rules=rules)
    point = dict.fromkeys(rulebase.get_variables(), 0.7)
    result = loads(rewrite(dumps(rulebase), tuned))
    for actual, expected in zip(get_formulas(result), get_formulas(tuned), strict=True):
        actual_value, expected_value = actual.compute_value(point), expected.compute_value(point)
        assert actual_value == expected_value or (
            math.isnan(actual_value) and math.isnan(expected_value)
        )
