import json
import pickle

import pytest

from fuzzylang import InputError, RuleBaseError, formula, rule
from fuzzylang.model import Constant, Input, Output, Partition, RuleBase
from fuzzylang.model.constants import inline_constants, override_constants

PARTITION = Partition(names=("N", "Z", "P"), peaks=(formula("-a"), 0, formula("a")))
RULEBASE = RuleBase(
    constants=[Constant(name="a", value=formula("2*half")), Constant(name="half", value=0.25)],
    inputs=[Input(name="x", range=(formula("-2*a"), formula("2*a")), terms=[PARTITION])],
    outputs=[
        Output(name="y", range=(-9, 9), terms=[PARTITION]),
        Output(name="z", options={"default": formula("a")}),
    ],
    rules=[rule("If x is P Then y is N and z is a*x").replace(weight=formula("half"))],
)


def get_numbers(rulebase):
    x, y, z = rulebase.get_variables().values()
    return x.range, y.terms[0].parameters, z.options.default, rulebase.rules[0].weight


def test_rulebase_constants_give_numbers_their_values():
    assert get_numbers(RULEBASE) == ((-1, 1), (-1, -0.5, 0), 0.5, 0.25)


@pytest.mark.parametrize(
    "copy_rulebase",
    [
        lambda rulebase: rulebase,
        lambda rulebase: RuleBase.model_validate_json(rulebase.model_dump_json()),
        lambda rulebase: RuleBase.model_validate(rulebase.model_dump()),
        lambda rulebase: pickle.loads(pickle.dumps(rulebase)),
    ],
)
def test_override_constants_after_copy_updates_every_use(copy_rulebase):
    changed = override_constants(copy_rulebase(RULEBASE), {"HALF": 1})
    assert get_numbers(changed) == ((-4, 4), (-4, -2, 0), 2, 1)


def test_inline_constants_leaves_only_literals():
    inlined = inline_constants(RULEBASE)
    assert inlined.rules[0].conclusions[1].formula == formula("0.5*x")
    assert get_numbers(inlined.replace()) == get_numbers(RULEBASE)


@pytest.mark.parametrize(
    ("values", "expected_code"),
    [
        ({}, "unknown-constant"),
        ({"a": formula("x"), "half": 1}, "unknown-constant"),
        ({"a": formula("half"), "half": formula("a")}, "cycle"),
        ({"a": formula("1/half"), "half": 0}, "bad-formula"),
        ({"a": 1, "half": 2}, "bad-value"),
        ({"a": 1, "half": 1, "X": 0}, "duplicate-name"),
    ],
)
def test_rulebase_invalid_constants_raise(values, expected_code):
    with pytest.raises(RuleBaseError) as error:
        RULEBASE.replace(constants=[Constant(name=n, value=v) for n, v in values.items()])
    assert {diagnostic.code for diagnostic in error.value.diagnostics} == {expected_code}


@pytest.mark.parametrize("overrides", [{"halve": 1}, {"half": "1"}, {"half": float("nan")}])
def test_override_constants_bad_argument_raises_input_error(overrides):
    with pytest.raises(InputError, match="half"):
        override_constants(RULEBASE, overrides)


def test_model_validate_json_newer_format_version_is_refused():
    data = json.loads(RULEBASE.model_dump_json())
    with pytest.raises(RuleBaseError, match="upgrade fuzzylang"):
        RuleBase.model_validate(data | {"format_version": data["format_version"] + 1, "new": 1})
