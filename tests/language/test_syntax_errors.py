import re

import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang import FuzzyError, RuleBaseError, dumps, loads
from fuzzylang.language import Document, format_text, occurrences
from tests.language.samples import DECLARATIONS, read_shipped_file
from tests.language.strategies import ANY_RULEBASES

INPUT_Q = "input q in [0, 1]\n"
RULE_USING_Q = "\nIf q is a Then y is big"
TABLE = "table y\n| x \\ v | slow | fast |\n"


def get_errors(text):
    with pytest.raises(RuleBaseError) as error_info:
        loads(text, "f.fz")
    return error_info.value.diagnostics


def test_loads_unknown_term_formats_location_excerpt_and_hint():
    (error,) = get_errors(read_shipped_file("cruise.fz").replace("is positive", "is postive"))
    assert str(error).splitlines() == [
        'f.fz:19:19: error: speed-error has no term "postive"',
        "   19 | If speed-error is postive Then change-in-throttle is increase",
        "      |                   ^^^^^^^",
        '      = did you mean "positive"? Its terms are negative, zero, positive.',
    ]


@pytest.mark.parametrize(
    ("text", "underlined", "expected_text"),
    [
        ("If x is low v is fast Then y is big", "v", "missing and/or"),
        ("If x is low y is big", "y", 'missing "Then"'),
        ("If x is low adn v is fast Then y is big", "adn", 'did you mean "and"?'),
        ("If x low Then y is big", "low", "write: x is low"),
        ("If x is low or high Then y is big", "Then", "each clause names its variable"),
        ("If x is none Then y is big", "none", "leave its test out"),
        ("If x is 5 Then y is big", "5", "a triangle that peaks at 5"),
        ("If x is low Then (big)", ")", "each conclusion names its output"),
        ("x==low => y=big (1)", "x", 'starts with "If"'),
        ("If x is low Then z is x.^2", ".", 'no operator ".^"'),
        ("If x is low Then z is np.sin(x)", "np", "write just sin"),
        ("If x is low Then y is big ...", ".", "does not continue a line"),
        (INPUT_Q + "a = gaussmf([1 0])", "gaussmf", "in reverse order"),
        (INPUT_Q + "a = 'trimf',[0 1 2]", "'trimf'", "write triangle("),
        (INPUT_Q + "a = ramp(0, 1) // up", "/", "a comment starts with #"),
        (INPUT_Q + "a = ramp(0%, 1%)", "%", "write just 0"),
        (INPUT_Q + "term a = ramp(0, 1)", "term", "write: a = "),
        ("input q in [-40 -10]", "-", "put a comma"),
        ("Input: q in [0, 1]", ":", "takes no colon"),
        ("output w with type = sugeno", "type", "remove it"),
        ("If x > v Then y is big", "v", "derived d in [LOW, HIGH] = x - v"),
        ("If x + v > 1 and x is low Then y is big", "x + v", "tests one variable"),
        (TABLE.replace("y", "y if 1 < 2") + "| low | big | big |", "1", "tests one variable"),
        ("If 1 < w < 2 Then y is big", "w", 'no variable "w"'),
        ("const a = 1\nIf a < w + 1 Then y is big", "a", "= a - (w + 1)"),
        ("const a = b\nIf x > a Then z is a", "b", "const b = 1"),
        ("const a = b\nconst b = a\nIf x > a Then z is b", "a", "depends on itself"),
        ("const a = 0\nIf x > 1/a Then y is big", "1/a", "no finite value"),
        ("const a = 2\nIf x is low Then y is big with weight = a", "a", "from 0 to 1"),
        ("const a = 2\nIf x > a-1 Then y is big", "a-1", "a - 1"),
        ("const a = 1 2\ninput q in [0, a]\nIf q > a Then z is a", "2", "expected"),
        ("const pi = 3", "pi", "pi is the number"),
        ("const X = 3", "x", "already declared"),
        ("input q in {a}", "{a}", "two or more"),
        ("input q in {a, A}", "A", "already declared"),
        ("input q in {a, b\nIf q is a Then y is big", "{", "never closed"),
        ("input q in {a, b} with missing = c", "c", "a, b, skip"),
        ("input q in {a, b}\nt = categories(c = 1)", "c", 'no category "c"'),
        ("input q in {a, b}\nt = categories(a = 2)", "2", "from 0 to 1"),
        ("input q in {a, b}\nt = categories()", "categories()", "their degrees"),
        ("input q in {a, b}\nt = ramp(0, 1)", "t", "no values between"),
        ("input q in {a, b}\nIf 1 < q Then y is big", "q", "not numbers"),
        ("input q in {1, 2}\nIf q is not -3 Then y is big", "-3", 'no term "-3"'),
        ("output w in {1, 2}\nIf x is low Then w is 3", "3", 'no term "3"'),
        ("output w in {a, b}\nOtherwise w is 2*x", "2*x", "has classes"),
        (INPUT_Q + "missing = skip", "missing", "with missing = skip"),
        (INPUT_Q + "missing = 40", "40", "with missing = 40"),
        ("input q like w" + RULE_USING_Q, "w", 'no variable "w"'),
        ("input q like q" + RULE_USING_Q, "q", "like itself"),
        ("input q like z", "z", "z needs a range"),
        ("input q like x\nlow = ramp(0, 1)", "low", "from x"),
        ("input q in [0, 1] = x", "= x", "derived q"),
        ("derived q in [0, 1]", "q", "needs a formula"),
        ("derived q = x", "q", "needs a range"),
        ("derived q in [0, 1] = x + w", "w", 'no variable "w"'),
        ("derived q in [0, 1] = q + 1", "q + 1", "depends on itself"),
        ("derived q in [0, 1] = x\nOtherwise q is 1", "q", "cannot conclude"),
        ("If y is missing Then z is 1", "missing", "is an output"),
        ("If (x is low Then y is big", "(", "never closed"),
        ("If x is low) Then y is big", ")", "never opened"),
        ("When x is low Then y is big", "When", 'starts with "If"'),
        ("If x is low Then y is big or z is 1", "or", "cannot be joined"),
        ("If x is low Then y is big else y is small", "else", "no else"),
        ("If x is vrey low Then y is big", "vrey", 'did you mean "very"?'),
        ("If x is low Then z is x-1", "x-1", "x - 1"),
        ("If x is low Then z is 2*x-v", "x-v", "x - v"),
        ("If x is low Then z is 2*x-0.5*v", "x-0", "a subtraction needs"),
        ("If x is low Then z is 2x", "x", "2*x"),
        ("If x is low Then z is sine(x)", "sine", 'did you mean "sin"?'),
        ("If x is low Then z is min(x)", "min(x)", "2 arguments"),
        ("If x is low Then z is 1e999", "1e999", "too large"),
        ("If x is low Then y is big with weight = 0,5", ",", "0.5"),
        ("If x is low Then y is big with 0.5", "0.5", "with weight = 0.5"),
        ("If x is low Then y is big weight = 0.5", "weight", 'missing "with"'),
        ("If x is low Then y is big with weight = 2", "2", "from 0 to 1"),
        ("If x is low Then y is big with samples = 2", "samples", "system or output"),
        ("If x is low Then y is big with and = pro", "pro", 'did you mean "product"?'),
        ("If x is low Then y is concluded big", "concluded big", "belongs in a premise"),
        ("If\u200b x is ﬂat Then y is big", "ﬂat", 'no term "flat"'),
        ("If x not low Then y is big", "not", "x is not low"),
        ("If x is low Then the y is big", "the", "remove it"),
        ("If x is low, v is fast Then y is big", ",", 'write "and"'),
        ("If x is low => y is big", "=", '"Then" for "=>"'),
        ("1. If (x is low) then (y is big) (0.5)", "(", "with weight = 0.5"),
        ("If x is low Then y is big with weight = 50%", "%", "plain number"),
        ("If x is low Then y is big; If x is low Then z is 1", "If", "its own line"),
        ("If x is fast Then y is big", "fast", "fast is a term of v"),
        ("If x is low Then y is big\n  weight = 0.5", "weight", "with weight = 0.5"),
        ("output w in [0, 1]\n  default = -1", "default", "with default = -1"),
        ("output w in [0, 1]\n  defuzzifier = mom", "defuzzifier", "with defuzzifier = mom"),
        ("output w in [0, 1] with method = mom", "method", "write defuzzifier"),
        ("and = product", "and", 'missing "with"'),
        ("input q in [0, 1] m", "m", 'quotes: "m"'),
        (INPUT_Q + "a = 15" + RULE_USING_Q, "15", "singleton(15)"),
        (INPUT_Q + "a = 1 - low" + RULE_USING_Q, "low", "only a rule can test"),
        (INPUT_Q + "a = very low" + RULE_USING_Q, "low", "a hedge belongs in a rule"),
        (INPUT_Q + "a = triangle([0, 1, 2])" + RULE_USING_Q, "[", "no square brackets"),
        (INPUT_Q + "a = points((0, 0), (1, 1))" + RULE_USING_Q, ",", "without inner parentheses"),
        (INPUT_Q + "a b = partition(0, 1)" + RULE_USING_Q, "b", "commas between the names"),
        ("// note", "/", "a comment starts with #"),
        ("inptu q in [0, 1]\na = ramp(0, 1)" + RULE_USING_Q, "inptu", 'did you mean "input"?'),
        ("input q in [0, 1\na = ramp(0, 1)" + RULE_USING_Q, "[", "never closed"),
        ("input q\na = ramp(0, 1)" + RULE_USING_Q, "q", "needs a range"),
        ("input q r in [0, 1]\na = ramp(0, 1)\nIf q r is a Then y is big", "r", "q-r"),
        ("input q in [0, inf]", "inf", "finite"),
        (INPUT_Q + "a = ramp(0, 1" + RULE_USING_Q, "(", "never closed"),
        (INPUT_Q + "a = gaussmf(1, 2)" + RULE_USING_Q, "gaussmf", "in reverse order"),
        (INPUT_Q + "a = triangel(1, 2, 3)" + RULE_USING_Q, "triangel", 'did you mean "triangle"?'),
        (INPUT_Q + "a = triangle(1 2 3)" + RULE_USING_Q, "2", "commas"),
        (INPUT_Q + "a = triangle(1, 3, 2)" + RULE_USING_Q, "1, 3, 2", "out of order"),
        (INPUT_Q + "a = gaussian(sigma = 0, center = 1)" + RULE_USING_Q, "0", "must be positive"),
        (INPUT_Q + "a = gaussian(1, center = 1)" + RULE_USING_Q, "center = 1", "twice"),
        (
            INPUT_Q + "a = gaussian(sigma = 1)" + RULE_USING_Q,
            "gaussian(sigma = 1)",
            'missing the parameter "center"',
        ),
        (INPUT_Q + "a = ramp(1/0, 1)" + RULE_USING_Q, "1/0", "no finite value"),
        (INPUT_Q + "a, b = partition(1)" + RULE_USING_Q, "partition(1)", "2 names"),
        (INPUT_Q + "a, b = partition(1, 0)" + RULE_USING_Q, "1, 0", "must increase"),
        (INPUT_Q + "not = ramp(0, 1)", "not", "keyword"),
        (INPUT_Q + "a-b = ramp(0, 1)\nIf q is a b Then y is big", "a", "write a-b"),
        (TABLE + "| lo | big | big |", "lo", 'did you mean "low"?'),
        (TABLE + "| low | big | bgi |", "bgi", 'no term "bgi"'),
        (TABLE + "| low | big |", "| low | big |", "2 cells"),
        (TABLE + "| 1 | big | big |", "1", 'no term "1"'),
        (TABLE + "| 2*x | big | big |", "2*x", "needs a term"),
        (TABLE.replace("y", "w") + "| low | big | big |", "w", 'no variable "w"'),
        (TABLE.replace("table", "tabel") + "| low | big | big |", "tabel", '"table"?'),
        ("table y\n| x | slow |\n| low | big |", "x", "first cell"),
        ("table y\n|\n| low | big |", "|", "first cell"),
        ("table y", "table", "no rows"),
        ("| a |\n| b |", "| a |", "not in a table"),
    ],
)
def test_loads_one_error_reports_one_diagnostic(text, underlined, expected_text):
    (error,) = get_errors(DECLARATIONS + text)
    assert error.span.text[error.span.column - 1 :][: error.span.length] == underlined
    assert expected_text in f"{error.message} {error.hint}"
    assert error.hint


def test_loads_several_errors_reports_all_in_order():
    text = """a = ramp(0, 1)
    input x in [1, 0]
      low = ramp(0, 1
      high = ramp(1, 1)
    output y in [0, 1] with defuzzifier = centriod
      big = ramp(0, 1)
    If x is low and
    If x is hihg Then y is bug
    If x is low Then y is big
    """
    assert [(diagnostic.span.line, diagnostic.code) for diagnostic in get_errors(text)] == [
        (1, "syntax"),
        (2, "bad-range"),
        (3, "syntax"),
        (4, "bad-parameters"),
        (5, "bad-option"),
        (7, "syntax"),
        (8, "unknown-term"),
        (8, "unknown-term"),
    ]


def test_loads_invalid_constants_and_like_reports_other_errors_too():
    text = """const a = b
    const c = c
    input x in [0, a]
      low = ramp(1, 1)
    input v like w
    input u like x
    input job in {employed, retired}
    output y
    If v is fast and u is low and job is employd Then y is a with weight = 2
    """
    assert [(diagnostic.span.line, diagnostic.code) for diagnostic in get_errors(text)] == [
        (1, "bad-value"),
        (2, "cycle"),
        (4, "bad-parameters"),
        (5, "unknown-variable"),
        (9, "unknown-term"),
        (9, "bad-value"),
    ]


@pytest.mark.parametrize(
    ("make_text", "expected_text"),
    [
        (lambda: "#" * 50_000_001, "50 MB"),
        (lambda: "If x is low Then y is big\n" * 200_001, "200,000"),
        (lambda: TABLE + ("| low" + "| 1" * 1000 + "\n") * 201, "200,000"),
        (lambda: f"If {'(' * 5000}x is low{')' * 5000} Then y is big", "100 levels"),
        (lambda: f"If {'not ' * 5000}x is low Then y is big", "100 levels"),
        (lambda: f"If x is {'very ' * 5000}low Then y is big", "100 levels"),
        (lambda: f"If x is low Then z is {'sin(' * 5000}x{')' * 5000}", "100 levels"),
        (lambda: f"If x is low Then z is {'-' * 5000}x", "100 levels"),
        (lambda: f"If x is low Then z is {'x^' * 5000}x", "100 levels"),
    ],
)
def test_loads_limit_exceeded_reports_limit(make_text, expected_text):
    (error,) = get_errors(DECLARATIONS + make_text())
    assert (error.code, expected_text in error.message) == ("limit", True)


@pytest.mark.parametrize("repeated_text", ["(", "not ", "a is b or ("])
def test_document_excessive_nesting_stops_tokenizing(repeated_text):
    (statement,) = Document("If " + repeated_text * 1_000_000).statements
    assert statement.statement.errors[0].code == "limit"
    assert len(statement.statement.tokens) < 50_000


def test_loads_one_bracket_per_line_reports_nesting_limit():
    assert "100 levels" in get_errors("If " + "(\n" * 100_000)[0].message


def test_loads_long_shallow_statement_parses_completely():
    rulebase = loads(f"{DECLARATIONS}If {'(x is low) or ' * 9999}x is low Then y is big")
    assert len(rulebase.rules[0].premise.operands) == 10_000


@pytest.mark.parametrize("lines", ["default = (2)", "default = 2\nIf x is low Then w is default"])
def test_loads_term_named_like_option_round_trips(lines):
    rulebase = loads(f"{DECLARATIONS}output w\n{lines}")
    assert rulebase.outputs[-1].terms[0].name == "default"
    assert loads(format_text(dumps(rulebase), "f.fz")) == rulebase


def test_loads_text_at_limits_round_trips():
    nested = "x is low and (" * 99 + "x is low and x is power(2) low" + ")" * 99
    rulebase = loads(
        f"{DECLARATIONS}If {nested} Then z is {'sin(' * 100}x{')' * 100}{' + 2*x' * 2000}"
    )
    assert loads(dumps(rulebase)) == rulebase


def test_loads_unrelated_file_stops_at_error_limit():
    assert "1,000 errors" in get_errors("1 2 3\n" * 5000)[-1].message


@pytest.mark.parametrize("text", ["", "#", "x) + (y", "1 with a = 1", "a, b", "input x in [0, 1]"])
@pytest.mark.parametrize("parse", [fuzzylang.formula, fuzzylang.rule])
def test_formula_and_rule_other_text_raises(parse, text):
    with pytest.raises(RuleBaseError):
        parse(text)


@given(ANY_RULEBASES, st.randoms(use_true_random=True))
def test_loads_mutated_text_succeeds_or_reports_locations(rulebase, rng):
    parts = re.findall(r"\w+|.|\n", dumps(rulebase))
    for _ in range(rng.choice([1, 1, 3, 20])):
        index = rng.randrange(len(parts))
        noise = [*'()[]{}<>|\\"#=,:.-\n\r\u200b\0\ud800', " # c\n", "", "1e999", rng.choice(parts)]
        parts[index : index + rng.randint(0, 2)] = [rng.choice(noise)]
    text = "".join(parts)
    occurrences(Document(text))
    try:
        loaded = loads(text)
    except FuzzyError as error:
        assert all(diagnostic.span and diagnostic.hint for diagnostic in error.diagnostics)
        str(error).encode()
    else:
        assert loads(format_text(text)) == loaded


@pytest.mark.parametrize(
    ("call", "expected_text"),
    [
        (lambda: loads("cruise.fz"), "use fuzzylang.load"),
        (lambda: loads(b"input x"), "got bytes"),
        (lambda: fuzzylang.formula("y = sin(x)"), "no left side"),
        (lambda: fuzzylang.formula("f(x) = x"), "no left side"),
    ],
)
def test_entry_points_wrong_argument_type_names_the_fix(call, expected_text):
    with pytest.raises(FuzzyError, match=expected_text):
        call()
