"""The syntax of lower memberships and intervals."""

import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import RuleBaseError
from fuzzylang.language import Document, format_text, occurrences, rewrite
from fuzzylang.language.completion import get_completions
from fuzzylang.language.hover import get_hover
from fuzzylang.model import LowerShape

from .strategies import generate_type2_rulebases

TEXT = """\
system with type-reduction = nie-tan

const lag = 0.2

input x in [-1, 1]
  zero = triangle(-0.5, 0, 0.5) with lower = triangle(-0.4, 0, 0.3), lower-height = 0.8
  wide = gaussian(0, 1)
  N, P = partition(-1, 1) with lower-lag = lag

input v in [0, 1]
  A, B = partition(0, 1)

output y
  big = [2*x, 2*x + lag]

If x is zero Then y is [0.9, 1]
If x is wide Then y is big

table y
  | x \\ v | A         | B   |
  | N     | [-1, 0.5] | big |
  | P     | [x, 3]    | 4   |
"""


def test_loads_lower_memberships_and_intervals_builds_the_model():
    rulebase = fuzzylang.loads(TEXT)
    zero, _, negative, positive = rulebase.inputs[0].terms
    assert zero.lower == LowerShape(shape="triangle", parameters=(-0.4, 0, 0.3))
    assert (zero.lower_height, negative.lower_lag, positive.lower_lag) == (0.8, 0.2, 0.2)
    assert rulebase.outputs[0].terms[0].upper_formula.postfix == (2, "x", "*()", "lag", "+()")
    cell = rulebase.rules[4].conclusions[0]
    assert (cell.formula.postfix, cell.upper_formula.postfix) == (("x",), (3,))
    assert rulebase.options.type_reduction == "nie-tan"
    assert fuzzylang.dumps(rulebase) == TEXT


def test_format_text_other_spellings_gives_the_canonical_text():
    text = TEXT.replace("lower = tri", "Lower=Tri").replace("lower-height", "\n  LOWER_HEIGHT")
    assert format_text(text.replace("[0.9, 1]", "[ 0.9 ,\n1 ]")) == TEXT


def test_loads_type2_words_as_names_reserves_none():
    rulebase = fuzzylang.loads(
        "input lower in [0, 1]\n lower = ramp(1, 0) with lower = ramp(0.5, 0)\n"
        "output lower-lag\n lower-height = 1\n lower-lag = 0.5\n"
        "lower: If lower is lower Then lower-lag is [lower, 2]"
    )
    assert [term.name for term in rulebase.outputs[0].terms] == ["lower-height", "lower-lag"]
    assert fuzzylang.loads(fuzzylang.dumps(rulebase)) == rulebase


@settings(max_examples=40)
@given(generate_type2_rulebases())
def test_dumps_random_type2_rulebase_round_trips(rulebase):
    text = fuzzylang.dumps(rulebase)
    assert fuzzylang.loads(text) == rulebase
    assert format_text(text) == text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(-0.4, 0, 0.3), lower-height = 0.8", "(-0.35, 0, 0.25), lower-height = 0.7"),
        ("lower-lag = lag", "lower-lag = 0.3"),
        ("lower-lag = lag", "lower-lag = lag, lower-height = 0.5"),
        ("gaussian(0, 1)", "gaussian(0, 2) with height = 0.9, lower-height = 0.5, lower-lag = 0.1"),
        ("partition(0, 1)", "partition(0, 1) with lower-height = 0.5, lower-lag = 0.1"),
        ("[2*x, 2*x + lag]", "[-3*x, 4*x + lag]"),
        ("[0.9, 1]", "[-0.9, 1.5]"),
        ("[-1, 0.5]", "[-2, 0.7]"),
    ],
)
def test_rewrite_tuned_type2_numbers_changes_only_them(old, new):
    expected = f"# Kept.\n{TEXT.replace(old, new)}"
    assert rewrite(f"# Kept.\n{TEXT}", fuzzylang.loads(expected)) == expected


@pytest.mark.parametrize(
    ("old", "new", "underlined", "expected"),
    [
        ("(-0.4, 0, 0.3)", "(-0.6, 0, 0.3)", "triangle(-0.6, 0, 0.3)", "above its upper"),
        ("(-0.4, 0, 0.3)", "(-0.4, 0)", "-0.4, 0", "triangle"),
        ("lower = triangle", "lower = trimf", "trimf", "write triangle"),
        ("lower = triangle(-0.4, 0, 0.3)", "lower = 0.7", "0.7", "lower-height = 0.7"),
        ("lower = triangle(-0.4, 0, 0.3)", "lower = [-0.4 0 0.3]", "[", "lower takes a shape"),
        (" with lower = tri", ", tri", ",", "with lower ="),
        ("lower = tri", "upper = tri", "upper", "Set lower"),
        ("lower-height = 0.8", "lower-height = 1.8", "1.8", "not a membership"),
        ("lower-height", "LowerScale", "LowerScale", "write lower-height"),
        ("lower-height", "lower height", "height", "write: lower-height"),
        (", lower-height", "\nlower-height", "lower-height", 'missing ","'),
        ("lower-lag = lag", "lower-lag = 1", "1", "below 1"),
        ("lower-lag = lag", "lower-lag = [0.1 0.2]", "[", "one number"),
        ("lower-lag = lag", "lower = ramp(0, 1)", "lower", "a partition takes lower-height"),
        ("gaussian(0, 1)", "gaussian([0, 1], 1)", "[", "with lower ="),
        ("gaussian(0, 1)", "[ramp(0, 1), 1]", "ramp", "with lower ="),
        ("gaussian(0, 1)", "[0 1 2]", "[", "for a shape"),
        ("[2*x, 2*x + lag]", "2 with lower = 1", "with lower = 1", "big = [low, high]"),
        ("2*x + lag]", "2*z]", "z", '"z"'),
        ("[0.9, 1]", "[1, 0.9]", "1", "out of order"),
        ("[0.9, 1]", "[0.9 1]", "1", "comma"),
        ("is [0.9, 1]", "in [0.9, 1]", "in", "y is [low, high]"),
        ("x is zero", "x is [0, 1]", "[", "LOW <= x <= HIGH"),
        ("| A  ", "| [1, 2]", "[1, 2]", "needs a term"),
        ("nie-tan", "ekm", "ekm", "write karnik-mendel"),
    ],
)
def test_loads_invalid_type2_syntax_locates_the_cause(old, new, underlined, expected):
    text = TEXT.replace(old, new)
    with pytest.raises(RuleBaseError) as caught:
        fuzzylang.loads(text)
    error = caught.value.diagnostics[0]
    span = error.span
    assert text.split("\n")[span.line - 1][span.column - 1 :][: span.length] == underlined
    assert expected in f"{error.message} {error.hint}"


def test_formula_interval_is_rejected():
    with pytest.raises(RuleBaseError, match="not one formula"):
        fuzzylang.language.formula("[1, 2]")


def test_occurrences_constant_in_lower_and_interval_lists_each_use():
    document = Document(TEXT.replace("0.3), lower-height", "lag), lower-height"))
    lines = [item.span.line for item in occurrences(document) if item.variable == "lag"]
    assert lines == [3, 6, 8, 14]


@pytest.mark.parametrize(
    ("line", "included", "excluded"),
    [
        ("a = ramp(0, 1) with ", "lower", "weight"),
        ("a, b = partition(0, 1) with ", "lower-lag", "lower"),
        ("a = ramp(0, 1) with lower = ", "ramp", "partition"),
        ("a = ramp(0, 1) with lower = ramp(0, ", "lag", "and"),
        ("a = ramp(0, 1) with lower = ramp(0, 1), ", "lower-height", "lower"),
        ("If x is N Then y is [0, ", "lag", "big"),
        ("If x is N Then y is [0, 1] ", "with", "y"),
    ],
)
def test_get_completions_type2_context_lists_valid_tokens(line, included, excluded):
    text = f"{TEXT}\n{line}"
    _, completions = get_completions(Document(text), text.count("\n") + 1, len(line) + 1)
    labels = [completion.label for completion in completions]
    assert included in labels and excluded not in labels


def test_get_hover_lower_lag_describes_it():
    assert "leaves 0" in get_hover(Document(TEXT), 8, 34)[1]
