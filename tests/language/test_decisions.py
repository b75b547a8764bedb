"""Constants, categories, `like`, derived variables, comparisons and `Otherwise` as text."""

import re

import pytest
from hypothesis import given, strategies as st

from fuzzylang import FuzzyError, RuleBase, dumps, loads
from fuzzylang.language import Document, format_text, occurrences, rewrite, tidy
from fuzzylang.model import Comparison, Is, Or, Otherwise
from fuzzylang.model.constants import inline_constants, override_constants
from fuzzylang.model.names import is_name
from tests.language.samples import DECLARATIONS, read_shipped_file
from tests.language.strategies import NAMES, SOFT_KEYWORDS, generate_rulebases

DECISION_RULEBASES = generate_rulebases(True, [*NAMES, *SOFT_KEYWORDS[:5]])
EVERY_NUMBER = r"""const one  = 1
const half = one/2
const n    = 101

input x in [-one, 2*one] with missing = half
  low, high = partition(-half, half)
  near = gaussian(0, half) with height = one

input c in {1, 2} with missing = (one)
  some = categories(1 = one, 2 = half)

output y in [0, 1] with default = half, samples = n
  big = ramp(0, one)

output z

If x is power(half) low and x > half Then y is scale(one) big with weight = one
If x is power(0.5) low and x > 0.5   Then y is scale(1) big

table z if x < one
  | x \ c | 1                       | not 2                |
  | low   | half with weight = half | 1 with weight = 0.5  |
  | high  | -one with weight = 0.5  | 2 with weight = half |
"""


def test_loads_credit_example_builds_expected_model():
    rulebase = loads(read_shipped_file("credit.fz"))
    variables = rulebase.get_variables()
    assert [(item.name, item.value) for item in rulebase.constants] == [("limit", 0.4)]
    assert [variables[name].options.missing for name in ("income", "age")] == ["skip", 40]
    assert variables["savings"].like == "income"
    assert variables["job"].terms[0].categories == (("employed", 1), ("self-employed", 0.5))
    assert variables["burden"].formula.postfix == ("debt", "income", 1, "+()", "/()")
    assert variables["burden"].get_term_declarations()[0].peaks == (0.2, 0.4)
    is_old = Comparison(variable="age", operator=">=", value=80)
    assert rulebase.rules[2].premise == Or(operands=(Is(variable="income", term="missing"), is_old))
    assert rulebase.rules[-1].premise == Otherwise()


def test_dumps_constant_in_every_position_prints_source_text():
    rulebase = loads(EVERY_NUMBER)
    assert dumps(rulebase) == dumps(tidy(rulebase)) == format_text(EVERY_NUMBER) == EVERY_NUMBER


@given(DECISION_RULEBASES)
def test_dumps_random_decisions_round_trips_and_is_canonical(rulebase):
    text = dumps(rulebase)
    # JSON, unlike ==, tells an expression from an equal literal.
    assert loads(text).model_dump_json() == rulebase.model_dump_json()
    assert dumps(RuleBase.model_validate_json(rulebase.model_dump_json())) == text
    assert format_text(text) == rewrite(text, rulebase) == text


@given(
    generate_rulebases(names=[*SOFT_KEYWORDS[:5], *SOFT_KEYWORDS[6:]]),
    st.randoms(use_true_random=True),
)
def test_loads_soft_keywords_as_names_equal_ordinary_names(rulebase, rng):
    def break_line(match):
        return match[0].rstrip() + rng.choice(" \n")

    lines = [
        re.sub(r"(?:\b(?:is|and|or|Then)|^\w+:) +(?!=)", break_line, line)
        if "If " in line and '"' not in line
        else line
        for line in dumps(rulebase).split("\n")
    ]
    assert loads("\n".join(lines)) == rulebase
    assert loads(format_text("\n".join(lines))) == rulebase


@pytest.mark.parametrize("name", SOFT_KEYWORDS)
@pytest.mark.parametrize(
    "template",
    [
        "input NAME in [0, 1]\nNAME = triangle(0, 0.5, 1)\nNAME: If NAME is NAME Then z is NAME",
        "output NAME\nNAME = 0\nNAME 1: If x is low Then\nNAME is\nNAME with weight = 0.5",
        "output w in [0, 1]\nNAME, b = partition(0, 1)\nNAME:\nIf x is low Then w is\nNAME, z is 1",
        "system NAME\ninput q in [0, 1]\nNAME = 0",
        "input NAME in [0, 1]\nNAME, b = partition(0, 1)\ntable z\n|NAME\\v|slow|\n|NAME|NAME|",
    ],
)
def test_loads_soft_keyword_in_name_position_is_a_name(name, template):
    actual = loads(DECLARATIONS + template.replace("NAME", name)).model_dump_json()
    expected = loads(DECLARATIONS + template).model_dump_json()
    assert actual == expected.replace("NAME", name)


def test_loads_like_without_range_takes_range_or_categories():
    rulebase = loads(
        "input rate like error\ninput error in [-a, a]\ninput c like b with missing = 2\n"
        "input b in {1, 2}\noutput y like rate\nconst a = 3"
    )
    rate, _, c, _, y = rulebase.get_variables().values()
    assert (rate.range, y.range, c.categories, c.options.missing) == (
        (-3, 3),
        (-3, 3),
        ("1", "2"),
        "2",
    )
    assert override_constants(rulebase, {"a": 5}).inputs[0].range == (-5, 5)


def test_loads_constant_between_terms_keeps_their_variable():
    rulebase = loads("input x in [0, 1]\na = ramp(0, k)\nconst k = 1\nb = ramp(k, 0)\noutput y")
    assert [term.name for term in rulebase.inputs[0].terms] == ["a", "b"]


def test_loads_bare_name_prefers_term_and_class_to_constant():
    (rule,) = loads(
        DECLARATIONS + "const big = 1\noutput w like y\noutput c in {big, 2}\n"
        "If x is low Then z is big and y is big and w is big and c is big and c is 2.0"
    ).rules
    actual = [part.term or part.formula.postfix for part in rule.conclusions]
    assert actual == [("big",), "big", "big", "big", "2"]


def test_format_text_decisions_keeps_case_of_categories_and_constants():
    text = """CONST Height=.5
    INPUT a IN{ Yes,Prod , -1 }WITH Missing=Yes
    t=Categories(Prod=Height,Yes)
    input b LIKE a with missing=SKIP
    DERIVED d in[0,1]=Height*2
    otherwise , y is 1 with weight=Height
    if 0≤d<Height then y is 2
    """
    assert format_text(text).split("\n") == [
        "const Height = .5",
        "input a in {Yes, Prod, -1} with missing = Yes",
        "  t = categories(Prod = Height, Yes)",
        "input b like a with missing = skip",
        "derived d in [0, 1] = Height*2",
        "Otherwise y is 1 with weight = Height",
        "If 0 <= d < Height Then y is 2",
        "",
    ]


def test_rewrite_new_constant_values_changes_only_const_lines():
    tuned = override_constants(loads(EVERY_NUMBER), {"n": 51, "half": 0.25})
    assert rewrite(EVERY_NUMBER, tuned) == EVERY_NUMBER.replace("101", "51").replace(
        "one/2", "0.25"
    )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("65", "70"),
        ("18", "k"),
        ("2*k", "3"),
        ("b = 0.5", "b = 0.25"),
        ("(a,", "(a = 0.75,"),
        ("x/4", "x/5"),
        ("q like", "q in [0, 2] like"),
        ("[0, 90]", "[0, 95]"),
        ("is 1", "is 1 with weight = k"),
    ],
)
def test_rewrite_one_changed_number_edits_that_number(old, new):
    text = (
        "const k = 1\ninput x in [0, 90]\nt = ramp(0, 2*k)\ninput q like x\ninput c in {a, b}\n"
        "s = categories(a, b = 0.5)\nderived d in [0, 1] = x/4\noutput y\n"
        "If 18 <= x < 65 Then y is 1"
    )
    assert rewrite(text, loads(text.replace(old, new))) == text.replace(old, new)


def test_rewrite_literal_equal_to_old_expression_replaces_expression():
    text = "const k = 1\ninput x in [0, 2*k]\noutput y"
    tuned_text = "const k = 3\ninput x in [0, 2]\noutput y"
    assert rewrite(text, loads(tuned_text)) == tuned_text


def test_rewrite_other_constants_raises():
    with pytest.raises(FuzzyError, match="at constants"):
        rewrite(EVERY_NUMBER, inline_constants(loads(EVERY_NUMBER)))


@given(DECISION_RULEBASES)
def test_occurrences_renaming_every_name_keeps_structure(rulebase):
    text = dumps(rulebase)
    lines = text.split("\n")
    for span, variable, term, _ in reversed(occurrences(Document(text))):
        if is_name(term or variable):
            line, start = lines[span.line - 1], span.column - 1
            lines[span.line - 1] = f"{line[:start]}NEW{line[start:]}"
    renamed = loads("\n".join(lines))
    assert all(item.name.startswith("NEW") for item in (*renamed.constants, *renamed.derived))
    assert renamed.model_dump_json().replace("NEW", "") == rulebase.model_dump_json()
