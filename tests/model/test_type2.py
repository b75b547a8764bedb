"""Interval type-2 terms in the model and the IR."""

import pytest

from fuzzylang import ir
from fuzzylang.defuzzifiers import DEFUZZIFIERS, TypeReduction
from fuzzylang.diagnostics import RuleBaseError
from fuzzylang.geometry.footprint import apply_lag
from fuzzylang.geometry.fuzzy_set import compute_membership
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.model import (
    Conclusion,
    Constant,
    Formula,
    Input,
    Is,
    LowerShape,
    Options,
    Output,
    Partition,
    Rule,
    RuleBase,
    Term,
)
from fuzzylang.shapes import SHAPES

TRIANGLE = ("triangle", 0, 5, 10)


def make_term(upper=TRIANGLE, lower=None, name="a", **fields):
    lower = lower and LowerShape(shape=lower[0], parameters=lower[1:])
    return Term(name=name, shape=upper[0], parameters=upper[1:], lower=lower, **fields)


def make_formula(*postfix):
    return Formula(postfix=postfix)


def make_rulebase(term, conclusion=None, output_term=None, options=None, **fields):
    output = Output(name="y", range=(0, 10), terms=[output_term or make_term()])
    rule = Rule(
        premise=Is(variable="x", term="a"),
        conclusions=[conclusion or Conclusion(variable="y", term="a")],
    )
    return RuleBase(
        inputs=[Input(name="x", range=(0, 10), terms=[term])],
        outputs=[output],
        rules=[rule],
        options=options or Options(),
        **fields,
    )


@pytest.mark.parametrize(
    ("upper", "lower", "height"),
    [
        (TRIANGLE, TRIANGLE, 1),
        (TRIANGLE, ("triangle", 2, 4, 8), 0.8),
        (TRIANGLE, ("singleton", 5), 1),
        (("gaussian", 5, 2), ("gaussian", 5, 1), 1),
        (("gaussian", 5, 2), ("gaussian", 5, 2), 1),
        (("gaussian", 5, 2), ("triangle", 2, 5, 8), 0.9),
        (("trapezoid", 0, 2, 8, 10), ("cosine", 5, 6), 1),
        (("bell", 5, 2, 2), ("gaussian", 5, 1), 1),
    ],
)
def test_rulebase_lower_within_upper_is_valid(upper, lower, height):
    rulebase = make_rulebase(make_term(upper, lower, lower_height=height))
    assert RuleBase.model_validate_json(rulebase.model_dump_json()) == rulebase
    assert ir.resolve_rulebase(rulebase).outputs[0].is_type2


@pytest.mark.parametrize(
    ("upper", "lower", "height"),
    [
        (TRIANGLE, ("triangle", 2, 4, 8), 0.81),
        (TRIANGLE, ("triangle", -0.001, 5, 10), 0.5),
        (TRIANGLE, ("singleton", 4), 1),
        (TRIANGLE, ("gaussian", 5, 1), 0.5),
        (("ramp", 0, 5), ("rectangle", 0, 5), 0.1),
        (("gaussian", 5, 2), ("gaussian", 5, 2.01), 0.5),
        (("gaussian", 5, 2), ("gaussian", 5.001, 1), 1),
        (("gaussian", 5, 2), ("triangle", -3, 5, 13), 1),
    ],
)
def test_rulebase_lower_above_upper_raises(upper, lower, height):
    with pytest.raises(RuleBaseError, match="lower membership of a is above its upper"):
        make_rulebase(make_term(upper, lower, lower_height=height))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"lower_height": 0}, "not a membership"),
        ({"lower_height": 0.9, "height": 0.8}, "above its height"),
        ({"lower_lag": 1}, "below 1"),
        ({"lower_lag": 0.1, "lower": TRIANGLE}, "both lower and lower-lag"),
        ({"lower": ("triangle", 1, 2)}, "takes 3 numbers"),
    ],
)
def test_rulebase_invalid_lower_option_raises(fields, message):
    with pytest.raises(RuleBaseError, match=message):
        make_rulebase(make_term(**fields))


@pytest.mark.parametrize(
    "name", sorted(DEFUZZIFIERS.keys() - {"centroid", "center-average", "weighted-sum"})
)
def test_rulebase_type1_only_defuzzifier_raises_by_name(name):
    with pytest.raises(RuleBaseError, match=f"{name} has no interval type-2 meaning"):
        make_rulebase(make_term(lower_lag=0.1), options=Options(defuzzifier=name))


def test_rulebase_reversed_interval_raises():
    conclusion = Conclusion(variable="y", formula=make_formula(2), upper_formula=make_formula(1))
    with pytest.raises(RuleBaseError, match=r"\[2, 1\] are out of order"):
        make_rulebase(make_term(), conclusion)


def test_resolve_rulebase_concluded_passes_on_type2_and_value_does_not():
    rulebase = make_rulebase(make_term(lower_lag=0.1))
    rules = [
        Rule(
            premise=Is(variable="y", term="a", concluded=name == "u"),
            conclusions=[Conclusion(variable=name, formula=make_formula(1))],
        )
        for name in "uv"
    ]
    rulebase = rulebase.replace(
        outputs=[*rulebase.outputs, Output(name="u"), Output(name="v")],
        rules=[*rules, *rulebase.rules],
    )
    assert [y.is_type2 for y in ir.resolve_rulebase(rulebase).outputs] == [True, True, False]


def test_resolve_rulebase_like_and_constants_apply_to_lower():
    term = make_term(lower=("triangle", make_formula("foot"), 5, 8))
    options = Options(type_reduction="nie-tan")
    rulebase = make_rulebase(term, options=options, constants=[Constant(name="foot", value=1)])
    copy = Input(name="z", range=(100, 200), like="x")
    system = ir.resolve_rulebase(rulebase.replace(inputs=[*rulebase.inputs, copy]))
    assert system.inputs[1].terms[0].lower.parameters == (110, 150, 180)
    assert system.outputs[0].type_reduction is TypeReduction.NIE_TAN


def test_get_term_declarations_partition_keeps_lower_options():
    partition = Partition(names=("a", "b"), peaks=(0, 10), lower_height=0.8, lower_lag=0.2)
    variable = make_rulebase(partition).inputs[0]
    assert variable.get_term_declarations() == [partition]


def test_resolve_rulebase_not_swaps_bounds():
    conclusion = Conclusion(variable="y", term="a", hedges=["not"])
    rulebase = make_rulebase(make_term(), conclusion, make_term(lower_height=0.5))
    resolved = ir.resolve_rulebase(rulebase).outputs[0].conclusions[0]
    assert [compute_membership(f, 5) for f in (resolved.lower, resolved.function)] == [0, 0.5]


def test_replace_parameters_lower_numbers_equal_resolved_ones():
    def resolve_system(foot, height, lag, end):
        interval = Conclusion(
            variable="y", formula=make_formula(1), upper_formula=make_formula(end)
        )
        term = make_term(lower=("triangle", foot, 5, 8), lower_height=height)
        return ir.resolve_rulebase(make_rulebase(term, interval, make_term(lower_lag=lag)))

    expected = resolve_system(2, 0.6, 0.3, 4)
    actual = ir.replace_parameters(resolve_system(1, 0.5, 0.2, 3), ir.get_parameters(expected))
    assert [v.terms for v in actual.variables] == [v.terms for v in expected.variables]
    assert actual.outputs[0].rules == expected.outputs[0].rules


@pytest.mark.parametrize(
    "definition",
    [
        TRIANGLE,
        ("trapezoid", 1, 1, 4, 9),
        ("ramp", 8, 2),
        ("rectangle", 2, 6),
        ("points", 1, 0.5, 3, 0.1, 6, 1, 6, 0.2, 9, 0),
        ("gaussian", 5, 1),
        ("sigmoid", 5, -2),
        ("s-curve", 2, 8),
        ("two-gaussians", 4, 1, 6, 2),
    ],
)
def test_apply_lag_any_shape_follows_definition(definition):
    function = MembershipFunction(SHAPES[definition[0]], definition[1:])
    lagged = apply_lag(function, 0.3)
    for x in (step / 8 for step in range(-8, 90)):
        expected = max(0, (compute_membership(function, x) - 0.3) / 0.7)
        assert compute_membership(lagged, x) == pytest.approx(expected, abs=1e-14)
