"""The `require` statement: parsing, validation, printing and editing."""

import math

import pytest

import fuzzylang
from fuzzylang import ir, language
from fuzzylang.diagnostics import FuzzyWarning, RuleBaseError
from fuzzylang.language.completion import get_completions
from fuzzylang.language.formatter import format_text
from fuzzylang.model import Constraint, Requirement, RuleBase

HEADER = """const limit = 2
input x in [0, 10]
  low, high = partition(0, 10)
input job in {employed, retired, other}
output y in [0, 4]
output decision in {approve, decline}
If x is low Then y is 1 and decision is approve
If x is high Then y is 3 and decision is decline
"""
CANONICAL = [
    "require y in [-limit, 2*limit]",
    "sign: require y <= 0 when x >= 0.1 and x < 3",
    "7: require y = 15 when x = 5 and job is not other with tolerance = 0.01",
    "require y increases with x when job in {employed, retired}",
    "require y decreases with x with tolerance = limit/100",
    "require slope(y, x) in [-30, 0] when x in [1, limit]",
    "require decision is decline when job is retired",
]


def load_requirement(text):
    (requirement,) = fuzzylang.loads(HEADER + text).requirements
    return requirement


@pytest.mark.parametrize("line", CANONICAL)
def test_dumps_requirement_round_trips(line):
    rulebase = fuzzylang.loads(HEADER + line)
    from_json = RuleBase.model_validate_json(rulebase.model_dump_json())
    for text in (str(from_json), str(language.tidy(rulebase)), format_text(HEADER + line)):
        assert text.splitlines()[-1] == line


def test_loads_requirement_builds_model():
    assert load_requirement("s: require slope(y, x) >= 1 when x > 2") == Requirement(
        claim=Constraint(variable="y", operator=">=", values=(1,)),
        input="x",
        conditions=(Constraint(variable="x", operator=">", values=(2,)),),
        label="s",
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("require 0 <= y <= limit", "require y in [0, limit]"),
        ("require limit ≥ y when 1 < x <= 2", "require y <= limit when x > 1 and x <= 2"),
        (
            "REQUIRE y Increases WITH x WHEN x IN [0, 1].",
            "require y increases with x when x in [0, 1]",
        ),
        (
            "require y = 1\n  when x = 0\n  with tolerance = 1",
            "require y = 1 when x = 0 with tolerance = 1",
        ),
        ("require y = 1 when\n  x = 0 and\n  x = 0", "require y = 1 when x = 0 and x = 0"),
    ],
)
def test_loads_other_spelling_gives_same_requirement(text, expected):
    assert load_requirement(text) == load_requirement(expected)
    formatted = format_text(HEADER + text)
    assert fuzzylang.loads(formatted).requirements == (load_requirement(expected),)
    assert format_text(formatted) == formatted


def test_format_text_long_requirement_wraps_and_loads():
    text = HEADER + "require y <= 1 when " + " and ".join(["x = 1.00000000001"] * 9)
    formatted = format_text(text)
    assert max(map(len, formatted.splitlines())) <= 100
    assert fuzzylang.loads(formatted) == fuzzylang.loads(text)


def test_loads_keywords_as_names_loads():
    rulebase = fuzzylang.loads("""input when in [0, 1]
      require, increases = partition(0, 1)
    output require in [0, 1]
      require = 0
      when = 1
    output slope in {when, require}
    require: If when is require and
      when is increases Then
      require is when
    require: Otherwise slope is when
    require: require require increases with when when when >= 0.5
    require slope is when
    when: If when is require Then require is require
    """)
    assert (len(rulebase.rules), len(rulebase.requirements)) == (3, 2)
    assert fuzzylang.loads(str(rulebase)) == rulebase


@pytest.mark.parametrize(
    ("text", "underlined", "expected"),
    [
        ("require yy <= 1", "yy", 'did you mean "y"'),
        ("require x <= 1", "x", "x is not an output"),
        ("require y <= 1 when y >= 0", "y", "y is not an input"),
        ("require y < 1", "y < 1", 'write "<="'),
        ("require 0 < y < 1", "0 < y < 1", "in [LOW, HIGH]"),
        ("require y in [2, 1]", "y in [2, 1]", "out of order"),
        ("require y <= 1 when x > 10", "x > 10", "no value of x"),
        ("require y <= 1 when job is other and job is retired", "job is retired", "no value"),
        ("require y <= 1 when x is low", "low", "tests no term"),
        ("require y <= 1 when job is retird", "retird", '"retired"'),
        ("require y <= 1 when job = retired", "retired", "job is CATEGORY"),
        ("require y <= x", "x", "not a number or a constant"),
        ("require decision <= 1", "decision <= 1", "decision is approve"),
        ("require decision is not approve", "decision is not approve", "one class"),
        ("require slope(y, job) <= 1", "slope(y, job) <= 1", "no slope"),
        ("require abs(y) <= 1", "abs(y)", "absolute value"),
        ("require y <= 1 with tolerance = -1", "-1", "negative"),
        ("require y <= 1 if x > 1", "if", "when CONDITION"),
        ("s: require y <= 1 where x > 1", "where", 'write "when"'),
        ("require y <= 1 when x < 1 or x > 2", "or", "each alternative"),
        ("require y <= 1 and y >= 0", "and", "one claim"),
        ("require y == 1", "=", 'one "="'),
        ("require y rises with x", "rises", "y increases with x"),
        ("require y increases in x", "in", "increases with INPUT"),
        ("require y between 0 and 1", "between", "in [LOW, HIGH]"),
        ("require y = 1 within 0.1", "within", "with tolerance"),
        ("require sign: y <= 1", ":", "sign: require"),
        ("assert y <= 1", "assert", 'write "require"'),
        ("requir y <= 1", "requir", 'write "require"'),
    ],
)
def test_loads_invalid_requirement_reports_one_error(text, underlined, expected):
    with pytest.raises(RuleBaseError) as raised:
        load_requirement(text)
    (error,) = raised.value.diagnostics
    assert expected in f"{error.message} {error.hint}"
    assert text[error.span.column - 1 :][: error.span.length] == underlined


def test_resolve_rulebase_conditions_intersects_them():
    text = "require y <= limit when x > 1 and x in [0, 50] and job is not retired"
    (requirement,) = ir.resolve_rulebase(fuzzylang.loads(HEADER + text)).requirements
    assert (requirement.kind, requirement.bounds) == ("value", (-math.inf, 2))
    assert requirement.domain[0] == (math.nextafter(1, 2), 10, ())
    assert requirement.domain[1].categories == ("employed", "other")


def test_rewrite_changed_bound_keeps_layout():
    text = HEADER + "require 0  <= y <= 3 when x in [1, limit]  # safe\n"
    changed = text.replace("<= 3", "<= 3.5").replace("[1,", "[0.5,")
    assert language.rewrite(text, fuzzylang.loads(changed)) == changed


def test_occurrences_requirement_lists_names():
    document = language.Document(
        HEADER + "require slope(y, x) <= limit when 0 < x < 1 and job is other"
    )
    names = [item.term or item.variable for item in language.occurrences(document, 9)]
    assert names == ["y", "x", "limit", "x", "job", "other"]


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("require ", ["y", "decision", "slope"]),
        ("require y increases with ", ["x", "job"]),
        ("require y <= 1 ", ["when", "with"]),
        ("require y <= 1 when job is ", ["employed", "retired", "other"]),
        ("require y <= 1 with ", ["tolerance"]),
    ],
)
def test_get_completions_requirement_lists_next_tokens(prefix, expected):
    _, completions = get_completions(language.Document(HEADER + prefix), 9, len(prefix) + 1)
    assert [item.label for item in completions] == expected


def test_save_foreign_format_warns_and_omits_requirements(tmp_path):
    text = """input x in [0, 1]
      a, b = partition(0, 1)
    output y in [0, 1]
    If x is a Then y is 0
    If x is b Then y is 1
    safe: require y <= 1
    require y increases with x"""
    with pytest.warns(FuzzyWarning, match='left out: safe, "require y increases with x"'):
        fuzzylang.save(fuzzylang.loads(text), tmp_path / "a.fll")
    assert fuzzylang.load(tmp_path / "a.fll").requirements == ()
