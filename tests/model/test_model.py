import math
import pickle

import pytest
from hypothesis import given
from pydantic import ValidationError

import fuzzylang
from fuzzylang import (
    And,
    Conclusion,
    Formula,
    Hedge,
    Input,
    Is,
    Options,
    Output,
    Partition,
    Rule,
    RuleBase,
    RuleBaseError,
    Term,
    formula,
    rule,
)
from fuzzylang.model import names
from tests.language.strategies import generate_rulebases

LOW_HIGH = Partition(names=("low", "high"), peaks=(0, 1))
X = Input(name="x", range=(0, 1), terms=[LOW_HIGH])
Y = Output(name="y", range=(0, 1), terms=[LOW_HIGH])
Z = Output(name="z", terms=[Term(name="one", formula=formula("1"))])
RULE = Rule(
    premise=Is(variable="x", term="low"), conclusions=[Conclusion(variable="y", term="high")]
)
BASE = RuleBase(inputs=[X], outputs=[Y, Z], rules=[RULE])


def change_input(**changes):
    return {"inputs": [X, Input(name="q", range=(0, 1)).replace(**changes)]}


def change_shape(shape, *parameters, **more):
    return change_input(terms=[Term(name="t", shape=shape, parameters=parameters, **more)])


def change_rule(text, **options):
    return {"rules": [rule(text)], "outputs": [Y.replace(options=Options(**options)), Z]}


def nest_premise(levels):
    premise = RULE.premise
    for _ in range(levels):
        premise = And(operands=[RULE.premise, premise])
    return {"rules": [RULE.replace(premise=premise)]}


def test_rulebase_built_in_python_equals_loaded_text():
    assert fuzzylang.loads(
        "input x in [0, 1]\nlow, high = partition(0, 1)\n"
        "output y in [0, 1]\nlow, high = partition(0, 1)\n"
        "output z\none = 1\nIf x is low Then y is high"
    ) == BASE  # fmt: skip


def test_partition_on_input_only_has_shoulders():
    assert [(t.shape, t.parameters) for t in X.terms] == [("ramp", (1, 0)), ("ramp", (0, 1))]
    assert [t.parameters for t in Y.terms] == [(-1, 0, 1), (0, 1, 2)]
    assert X.get_term_declarations() == Y.get_term_declarations() == [LOW_HIGH]


def test_model_is_frozen_and_validates_copies():
    with pytest.raises(ValidationError):
        BASE.name = "other"
    with pytest.raises(RuleBaseError, match="no input"):
        BASE.model_copy(update={"inputs": ()})


@given(generate_rulebases())
def test_rulebase_json_and_pickle_round_trip_exactly(rulebase):
    assert RuleBase.model_validate_json(rulebase.model_dump_json()) == rulebase
    assert hash(pickle.loads(pickle.dumps(rulebase))) == hash(rulebase)


@pytest.mark.parametrize(
    ("changes", "code", "end"),
    [
        ({"outputs": [], "rules": []}, "incomplete", ()),
        ({"name": "two words"}, "bad-name", ("name",)),
        ({"options": Options(and_="max")}, "bad-option", ("options", "and")),
        ({"options": Options(samples=1)}, "bad-option", ("options", "samples")),
        (change_input(name="X_"), "duplicate-name", ("inputs", 1, "name")),
        (change_input(name="pi"), "bad-name", ("name",)),
        (change_input(name="Then"), "bad-name", ("name",)),
        (change_input(name="ﬂow"), "bad-name", ("name",)),
        (change_input(unit="a\nb"), "bad-value", ("unit",)),
        (change_input(range=(1, 1)), "bad-range", ("range",)),
        (change_input(range=(-1e308, 1e308)), "bad-range", ("range",)),
        (change_input(options=Options(default=0)), "bad-option", ("default",)),
        (change_input(terms=[X.terms[0]] * 2), "duplicate-name", ("terms", 1, "name")),
        (change_input(terms=[LOW_HIGH.replace(peaks=(1, 0))]), "bad-parameters", ("parameters",)),
        (change_input(terms=Y.terms, partitions=Y.partitions), "bad-parameters", ("partitions",)),
        (change_input(terms=[Term(name="t", formula=formula("y"))]), "bad-formula", ("postfix", 0)),
        (change_shape("square", 1), "unknown-shape", ("shape",)),
        (change_shape("triangle", 1, 2), "bad-parameters", ("parameters",)),
        (change_shape("triangle", 1, 3, 2), "bad-parameters", ("parameters",)),
        (change_shape("ramp", 1, 1), "bad-parameters", ("parameters",)),
        (change_shape("ramp", -1e308, 1e308), "bad-parameters", ("parameters",)),
        (change_shape("gaussian", 1, 0), "bad-parameters", ("parameters", 1)),
        (change_shape("sigmoid", 1, 0), "bad-parameters", ("parameters", 1)),
        (change_shape("points", 0, 0, 1, 2), "bad-parameters", ("parameters", 3)),
        (change_shape("ramp", 0, 1, height=2), "bad-value", ("height",)),
        ({"outputs": [Y.replace(range=None)]}, "bad-range", ("outputs", 0, "name")),
        (change_rule("If q is low Then y is low"), "unknown-variable", ("premise", "variable")),
        (change_rule("If x is low Then y is odd"), "unknown-term", ("conclusions", 0, "term")),
        (change_rule("If x is oddly low Then y is low"), "unknown-hedge", ("hedges", 0)),
        (change_rule("If x is very(2) low Then y is low"), "bad-value", ("hedges", 0)),
        (change_rule("If scale(2) (x is low) Then y is low"), "bad-value", ("hedge",)),
        (change_rule("If x is low Then y is low with weight = -1"), "bad-value", ("weight",)),
        (change_rule("If x is concluded low Then y is low"), "bad-premise", ("variable",)),
        (change_rule("If z is one Then y is low"), "bad-premise", ("term",)),
        (change_rule("If x is low Then x is low"), "bad-conclusion", ("variable",)),
        (change_rule("If x is low Then z is very one"), "bad-conclusion", ("term",)),
        (change_rule("If x is low Then z is 1/0"), "bad-formula", ("formula",)),
        (change_rule("If x is low Then z is 2*q"), "unknown-variable", ("postfix", 1)),
        (change_rule("If x is low Then y is 1", defuzzifier="cog"), "bad-conclusion", ("formula",)),
        (change_rule("If x is low Then y is low", defuzzifier="tsukamoto"), "bad-conclusion", ()),
        (change_rule("If x is low Then y is 1", samples=9), "bad-option", ("samples",)),
        (change_rule("If x is low Then y is 1", outside="error"), "bad-option", ("outside",)),
        (change_rule("If y is low Then y is high"), "cycle", ("rules", 0)),
        ({"rules": [RULE] * 200_001}, "limit", ()),
        (nest_premise(101), "limit", ("premise",)),
        (change_rule(f"If x is low Then z is {'x^' * 101}x"), "limit", ("formula",)),
    ],
)
def test_rulebase_invalid_reports_code_path_and_hint(changes, code, end):
    with pytest.raises(RuleBaseError) as caught:
        BASE.replace(**changes)
    (actual,) = caught.value.diagnostics
    assert (actual.code, actual.path[len(actual.path) - len(end) :]) == (code, end)
    assert actual.hint


@pytest.mark.parametrize(
    "make",
    [
        lambda: Input(name="x", range=(0, math.nan)),
        lambda: Input(name="x"),
        lambda: Term(name="t"),
        lambda: Term(name="t", shape="ramp", parameters=(0, 1), colour="red"),
        lambda: Partition(names=("a", "b"), peaks=(1,)),
        lambda: Conclusion(variable="y"),
        lambda: And(operands=[RULE.premise]),
        lambda: Hedge(name="power", amount=math.inf),
        lambda: Formula(postfix=(1, "+()")),
        lambda: Formula(postfix=(1, 2)),
        lambda: Formula(postfix=(1, "eval()")),
        lambda: RuleBase.model_validate_json('{"inputs": 3}'),
        lambda: RuleBase.model_validate_json('{"inputs": '),
    ],
)
def test_model_invalid_field_raises_rulebase_error(make):
    with pytest.raises(RuleBaseError):
        make()


def test_rulebase_at_nesting_limit_round_trips():
    deep = BASE.replace(**nest_premise(100))
    assert fuzzylang.loads(fuzzylang.dumps(deep)) == deep
    assert RuleBase.model_validate_json(deep.model_dump_json()) == deep


@pytest.mark.parametrize(
    ("text", "coefficients"),
    [("2*(x - 1)/4 - -y", {"x": 0.5, "y": 1, "": -0.5}), ("x*y", None), ("x/0", None)],
)
def test_to_affine_gives_coefficients_or_none(text, coefficients):
    assert formula(text).to_affine() == coefficients


def test_sanitize_names_gives_valid_distinct_names():
    texts = ["wind speed", "Wind_Speed", "2nd", "and", "", "ﬂow (l/s)"]
    assert names.sanitize_names(texts, "input", variables=True) == [
        *("wind-speed", "Wind_Speed-2", "input-2nd", "input-and", "input", "flow-l-s")
    ]
