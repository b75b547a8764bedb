"""Each editing operation changes the lines that it concerns, and nothing else."""

import difflib
from collections import Counter

import pytest
from hypothesis import given, strategies as st

from fuzzylang import FuzzyError, check, compile, loads
from fuzzylang.language import dumps
from fuzzylang.language.editing import combinations, numbers, renaming, rules, terms, variables
from fuzzylang.language.statement_splitter import split_comment
from fuzzylang.shapes import SHAPES
from tests.language.samples import PENDULUM, read_shipped_file
from tests.language.strategies import ANY_RULEBASES

TEXT = """\
# Header
const a = 2

input x in [-5,5]  "m"   # position
  N, Z, P = partition(-a, 0, a)  # three
input v in [0, 1]
  slow = triangle(0,0, 1)
  fast = gaussian(sigma = 0.2, center = 1) with height = 0.9
input job in {clerk, cook, "night nurse"}
  safe = categories(clerk, cook = 0.5)

output y in [0, 10] with default = 0
  low, high = partition(3, 7)
output z

table y
  | x \\ v | slow | fast |
  |-------|------|------|
  | N     | low  |      | # first row
  | Z     | high | low  |

if job is safe   # why
  then y is low and z is 2*x
Otherwise z is 0
require y <= 9 when job is cook
"""


def get_changed_lines(old, new):
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm="")
    return [line for line in list(lines)[2:] if not line.startswith("@@")]


def get_added_lines(new):
    return [line[1:] for line in get_changed_lines(TEXT, new) if line[0] == "+"]


def get_comments(text):
    return Counter(filter(None, (split_comment(line)[1].strip() for line in text.splitlines())))


# fmt: off
EDITS = [
    (numbers.move_number, (("inputs", 0, "terms", 0, "parameters", 1), -3), ["const a = 3"]),
    (numbers.move_number, (("inputs", 0, "terms", 1, "parameters", 1), 0.5),
     ["  N, Z, P = partition(-a, 0.5, a)  # three"]),
    (numbers.move_number, (("inputs", 1, "terms", 1, "parameters", 1), 0.3),
     ["  fast = gaussian(sigma = 0.3, center = 1) with height = 0.9"]),
    (numbers.set_value, (("inputs", 1, "terms", 0, "parameters", 1), " a/4"),
     ["  slow = triangle(0,a/4, 1)"]),
    (numbers.add_constant, ("b", "2*a"), ["const b = 2*a"]),
    (variables.set_range, ("x", "-pi", "5"), ['input x in [-pi,5]  "m"   # position']),
    (variables.set_range, ("z", "-10", "10"), ["output z in [-10, 10]"]),
    (variables.set_unit, ("x", ""), ["input x in [-5,5]   # position"]),
    (variables.set_unit, ("y", "# of °"), ['output y in [0, 10] "# of °" with default = 0']),
    (variables.set_option, ("y", "default", None), ["output y in [0, 10]"]),
    (variables.set_option, ("y", "defuzzifier", "mom"),
     ["output y in [0, 10] with default = 0, defuzzifier = mom"]),
    (variables.set_option, (None, "and", "product"), ["", "system with and = product", ""]),
    (variables.add_variable, ("output", "w", (0, 4), ["a", "b", "c"]),
     ["output w in [0, 4]", "  a, b, c = partition(1, 2, 3)", ""]),
    (variables.add_variable, ("derived", "w", (0, 4), ["l", "h"], "x*v"),
     ["derived w in [0, 4] = x*v", "  l, h = partition(0, 4)", ""]),
    (variables.add_categorical_variable, ("input", "w", ["a b", "2"]),
     ['input w in {"a b", 2}', ""]),
    (terms.add_term, ("x", "NL"), ["  NL, N, Z, P = partition(-3.5, -a, 0, a)  # three"]),
    (terms.add_term, ("v", "mid"), ["  mid = triangle(0, 0.5, 1)"]),
    (terms.add_term, ("z", "zero"), ["  zero = 0"]),
    (terms.add_category, ("job", "pilot"), ['input job in {clerk, cook, "night nurse", pilot}']),
    (terms.delete_term, ("x", "P"), ["  N, Z = partition(-a, 0)  # three"]),
    (terms.delete_term, ("x", "N"), ["  Z, P = partition(0, a)  # three", "  # first row"]),
    (terms.delete_term, ("v", "slow"),
     ["  | x \\ v | fast |", "  |-------|------|", "  | N     |      | # first row",
      "  | Z     | low  |"]),
    (terms.delete_term, ("y", "high"),
     ["  low  = triangle(-1, 3, 7)", "  | Z     |      | low  |"]),
    (terms.delete_term, ("job", "cook"),
     ['input job in {clerk, "night nurse"}', "  safe = categories(clerk)"]),
    (terms.set_category_degree, ("job", "safe", "clerk", "0.9"),
     ["  safe = categories(clerk = 0.9, cook = 0.5)"]),
    (terms.set_category_degree, ("job", "safe", "night nurse", "1"),
     ['  safe = categories(clerk, cook = 0.5, "night nurse" = 1)']),
    (terms.set_term_option, ("v", "fast", "height", None),
     ["  fast = gaussian(sigma = 0.2, center = 1)"]),
    (terms.set_definition, ("v", "slow", "1 - v"), ["  slow = 1 - v"]),
    (renaming.rename_symbol, ("a", None, "b"),
     ["const b = 2", "  N, Z, P = partition(-b, 0, b)  # three"]),
    (renaming.rename_symbol, ("y", "high", "big"),
     ["  low, big = partition(3, 7)", "  | Z     | big  | low  |"]),
    (rules.add_rules, (["If v is fast and x is N Then y is high"],),
     ["  | N     | low  | high | # first row"]),
    (rules.add_rules, (["If x is P and v is fast Then y is low"],), ["  | P     |      | low  |"]),
    (rules.add_rules, (["If x is N and v is slow Then y is high"],),
     ["If x is N and v is slow Then y is high"]),
    (rules.delete_rule, (0,), ["  | N     |      |      | # first row"]),
    (rules.delete_rule, (3,), ["# why"]),
    (rules.set_conclusion, (2, "y", "high"), ["  | Z     | high | high |"]),
    (rules.set_conclusion, (3, "z", "x + 1"), ["  then y is low and z is x + 1"]),
    (rules.set_conclusion, (3, "y", None), ["  then z is 2*x"]),
    (rules.replace_rule, (3, "If job is cook Then y is low and z is 2*x with weight = 0.5"),
     ["if job is cook   # why", "  then y is low and z is 2*x with weight = 0.5"]),
    (rules.replace_rule, (2, "If x is Z and v is fast Then y is low with weight = 0.5"),
     ["  | x \\ v | slow | fast                  |", "  |-------|------|-----------------------|",
      "  | N     | low  |                       | # first row",
      "  | Z     | high | low with weight = 0.5 |"]),
    (terms.set_term_option, ("x", "Z", "lower-lag", "0.2"),
     ["  N, Z, P = partition(-a, 0, a) with lower-lag = 0.2  # three"]),
    (rules.replace_rule, (4, "If x > 1 Then z is 0"), ["If x > 1 Then z is 0"]),
    (combinations.fill_combinations, ("y", ["x", "v"]),
     ["  | N     | low  | low  | # first row", "  | P     | high | low  |"]),
]
# fmt: on


@pytest.mark.parametrize(("operation", "arguments", "expected"), EDITS)
def test_operation_valid_arguments_writes_expected_lines(operation, arguments, expected):
    actual = operation(TEXT, *arguments)
    assert sorted(get_added_lines(actual)) == sorted(expected)
    assert get_comments(actual) == get_comments(TEXT)
    crlf_text = TEXT.replace("\n", "\r\n").removesuffix("\r\n")
    assert operation(crlf_text, *arguments) == actual.replace("\n", "\r\n").removesuffix("\r\n")


@pytest.mark.parametrize(
    ("operation", "arguments", "message"),
    [
        (variables.set_range, ("x", "1 # 2", "5"), "no comment"),
        (variables.set_range, ("x", "0]\ninput q in [0", "5"), "no line break"),
        (variables.set_range, ("x", "0,5", "5"), ","),
        (variables.set_range, ("x", "9", "5"), "range"),
        (variables.set_range, ("job", "0", "5"), "categories"),
        (variables.delete_variable, ("q",), "no variable"),
        (numbers.delete_constant, ("a",), "line 5"),
        (numbers.move_number, (("inputs", 0, "terms", 1, "parameters", 1), 3), "increas"),
        (renaming.rename_symbol, ("x", None, "v"), "already declared"),
        (terms.add_term, ("x", "two words"), "two-words"),
        (terms.set_shape, ("x", "Z", "bell"), "partition"),
        (rules.set_conclusion, (0, "y", "low | high"), "one term"),
        (rules.add_rules, (["If x is huge Then y is low"],), "huge"),
    ],
)
def test_operation_invalid_arguments_raises(operation, arguments, message):
    with pytest.raises(FuzzyError, match=message):
        operation(TEXT, *arguments)


def test_delete_variable_table_axis_deletes_table_and_conclusions():
    actual = variables.delete_variable(TEXT, "x")
    assert "|" not in actual and "\n\n\n" not in actual
    assert get_comments(actual) == get_comments(TEXT)
    assert [len(rule.conclusions) for rule in loads(actual).rules] == [1, 1]


def test_delete_variable_read_by_formula_raises_with_reader_name():
    with pytest.raises(FuzzyError, match="a formula of w reads v"):
        variables.delete_variable(TEXT + "derived w in [0, 2] = 2*v\n", "v")


def test_move_number_nonlinear_expression_solves_for_constant():
    text = "const a = 2\nconst b = a^2\ninput x in [0, 99]\n t = singleton(b + 1)\noutput y\n"
    actual = numbers.move_number(text, ("inputs", 0, "terms", 0, "parameters", 0), 10)
    assert actual == text.replace("a = 2", "a = 3")


def test_split_partition_any_variable_keeps_results():
    text = terms.split_partition(terms.split_partition(PENDULUM, "error", "Z"), "force", "Z")
    assert text.count("partition(") == 1
    before, after = (compile(loads(source), jit=False) for source in (PENDULUM, text))
    for error in (-3, -1, 0.3, 1.5):
        assert after(error, 0.1) == before(error, 0.1)


@pytest.mark.parametrize("shape", SHAPES)
def test_set_shape_every_shape_resembles_original(shape):
    text = "input x in [0, 100]\n  t = triangle(20, 40, 60)\noutput y\n"
    (term,) = loads(terms.set_shape(text, "x", "t", shape)).inputs[0].terms
    degrees = [SHAPES[shape].compute_membership(x, term.parameters) for x in (0, 40, 100)]
    assert term.shape == shape and degrees[1] > 0.55 and min(degrees) < 0.2


@pytest.mark.parametrize(
    "names", [["temperature"], ["wind", "humidity"], ["wind", "humidity", "temperature"]]
)
def test_fill_combinations_no_rules_closes_every_gap(names):
    text = read_shipped_file("greenhouse.fz").partition("output vents")[0]
    filled = combinations.fill_combinations(text, "stress", names)
    assert len(loads(filled).rules) == 3 ** len(names)
    assert "gap" not in [diagnostic.code for diagnostic in check(loads(filled), reach=False)]
    assert combinations.fill_combinations(filled, "stress", names) == filled


def add_comments(text):
    lines = (
        f"{line}  # note {index}" if line else "" for index, line in enumerate(text.split("\n"))
    )
    return "\n".join(lines)


@given(ANY_RULEBASES, st.data())
def test_operations_random_rulebase_agree_with_model_and_keep_comments(rulebase, data):
    text = add_comments(dumps(rulebase))
    variable = data.draw(st.sampled_from(list(rulebase.get_variables().values())))
    results = [renamed := renaming.rename_symbol(text, variable.name, None, "fresh-name")]
    assert loads(renaming.rename_symbol(renamed, "fresh-name", None, variable.name)) == rulebase

    results.append(with_unit := variables.set_unit(text, variable.name, "a # b"))
    assert loads(with_unit).get_variables()[variable.name] == variable.replace(unit="a # b")

    if rulebase.rules:
        index = data.draw(st.integers(0, len(rulebase.rules) - 1))
        expected = rulebase.rules[:index] + rulebase.rules[index + 1 :]
        try:
            rulebase.replace(rules=expected)
        except FuzzyError:
            with pytest.raises(FuzzyError):
                rules.delete_rule(text, index)
        else:
            results.append(deleted := rules.delete_rule(text, index))
            assert loads(deleted).rules == expected

    for term in variable.terms[:1]:
        try:
            results.append(without_term := terms.delete_term(text, variable.name, term.name))
        except FuzzyError as error:
            # What remains may be invalid as a whole, but never misspelt or dangling.
            codes = {diagnostic.code for diagnostic in getattr(error, "diagnostics", ())}
            assert not codes & {"syntax", "bad-table", "unknown-term"}
        else:
            remaining = loads(without_term).get_variables()[variable.name].terms
            assert [item.name for item in remaining] == [item.name for item in variable.terms[1:]]
    for result in results:
        assert get_comments(result) == get_comments(text)
