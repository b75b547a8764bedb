import pytest

from fuzzylang import FuzzyError
from fuzzylang.language import Document, completion, hover, occurrence_at
from fuzzylang.language.editing import renaming
from fuzzylang.lsp import symbols
from fuzzylang.model.options import CHOICES, SCOPES
from fuzzylang.operators import HEDGES
from tests.language.samples import read_shipped_file

DECLARATIONS = """\
input speed in [0, 1]
  slow, fast = partition(0, 1)
input load in [0, 1]
  light, heavy = partition(0, 1)
output brake in [0, 1]
  soft, hard = partition(0, 1)
"""
CREDIT = read_shipped_file("credit.fz")
TABLE = "table brake\n| speed \\ load | light | heavy |\n"


def get_completion_labels(text):
    lines = text.split("\n")
    _, completions = completion.get_completions(Document(text), len(lines), len(lines[-1]) + 1)
    return [item.label for item in completions]


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("", ["If", "input"]),
        ("If ", ["speed", "load", "brake"]),
        ("R1: if (sp", ["speed"]),
        ("If speed ", ["is"]),
        ("If speed is ", ["slow", "fast", "not"]),
        ("If speed is not power(2) f", ["slow", "fast"]),
        ("If brake is concluded ", ["soft", "hard"]),
        ("If speed is fast ", ["and", "or", "Then"]),
        ("If speed is fast\n  and load is ", ["light", "heavy"]),
        ("If speed is fast and\n  ", ["speed", "load"]),
        ("If speed is fast Then ", ["brake"]),
        ("If speed is fast Then brake is ", ["soft", "hard"]),
        ("If speed is fast Then brake is 2*sp", ["speed", "load"]),
        ("If speed is fast Then brake is hard with ", ["weight", "and"]),
        ("If (speed is fast or load is light with or = ", ["max", "probor"]),
        ("If (speed is fast or load is light with or = max) Then ", ["brake"]),
        ("  mid = ", ["trapezoid", "triangle"]),
        ("  mid = ramp(0, 1) with ", ["height"]),
        ("output y in [0, 1] with and = min, defuzzifier = ce", ["centroid"]),
        ("input x in [0, 1] with ", ["outside"]),
        ("table ", ["brake"]),
        ("table brake\n| ", ["speed", "load"]),
        ("table brake\n| speed \\ load | ", ["light", "heavy"]),
        (TABLE + "| ", ["slow", "fast"]),
        (TABLE + "| slow | soft | hard |\n| fast | ", ["soft", "hard"]),
    ],
)
def test_get_completions_prefix_ranks_expected_labels_first(prefix, expected):
    assert get_completion_labels(DECLARATIONS + prefix)[: len(expected)] == expected


def test_get_completions_in_comment_returns_nothing():
    assert get_completion_labels(DECLARATIONS + "# If speed is ") == []


def test_get_completions_every_prefix_returns_valid_column():
    rule = 'A: If not (speed is "fast") Then brake is 1 # x'
    text = f"{DECLARATIONS}{TABLE}| slow | soft | 2*load |\n{rule}"
    answer_count = 0
    for stop in range(len(text) + 1):
        document = Document(text[:stop])
        cursor = len(document.lines), len(document.lines[-1]) + 1
        start, completions = completion.get_completions(document, *cursor)
        assert 1 <= start <= cursor[1]
        answer_count += bool(completions or hover.get_hover(document, *cursor))
    assert answer_count > len(text) / 2


def test_builtin_descriptions_hedges_and_options_are_complete():
    names = {*HEDGES, *SCOPES["output"], *CHOICES["defuzzifier"]} - {"not", "and", "or"}
    assert names <= hover.BUILTIN_DESCRIPTIONS.keys()


def test_find_rename_spans_table_includes_cells():
    document = Document(DECLARATIONS + TABLE + "| slow | soft | 2*load |")
    spans = renaming.find_rename_spans(document, occurrence_at(document, 3, 7), "mass")
    assert [(span.line, span.column) for span in spans] == [(3, 7), (8, 11), (9, 19)]


def test_find_rename_spans_term_shadows_variable_raises():
    document = Document(DECLARATIONS + "If speed is fast Then brake is load")
    with pytest.raises(FuzzyError, match="would change what a rule means"):
        renaming.find_rename_spans(document, occurrence_at(document, 6, 3), "load")


def get_position(text, fragment):
    lines = text[: text.rindex(fragment)].split("\n")
    return len(lines), len(lines[-1]) + 1


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("If job is ", ["employed", "self-employed", "unemployed", "secure"]),
        ("If savings is ", ["low", "medium", "high"]),
        ("If burden is ", ["light", "heavy"]),
        ("If age ", ["is", "<"]),
        ("If age > ", ["limit"]),
        ("If 18 < ", ["income"]),
        ("If age > 18 ", ["and", "or", "Then"]),
        ("Otherwise ", ["decision"]),
        ("rest: Otherwise decision is ", ["decline", "refer"]),
        ("Otherwise decision is refer with ", ["weight"]),
        ("Otherwise decision is refer with weight = ", ["limit"]),
        ("input q like ", ["income"]),
        ("input q in [0, ", ["limit"]),
        ('input q in {a, "A+"} with missing = ', ["a", '"A+"', "skip"]),
        ('input q in {a, "A+"}\n  t = categories(', ["a", '"A+"']),
        ("  t = ramp(", ["limit"]),
        ("const a = ", ["limit"]),
        ("derived d in [0, 1] = ", ["income"]),
    ],
)
def test_get_completions_decision_prefix_ranks_expected_labels_first(prefix, expected):
    assert get_completion_labels(CREDIT + prefix)[: len(expected)] == expected


@pytest.mark.parametrize(
    ("fragment", "expected_text"),
    [
        ("limit)", "Value: 0.4"),
        ("yes  ", "input defaulted in {no, yes}"),
        ("low and age", "low, medium, high = partition"),
        ("burden is", "= debt/(income + 1)"),
        ("Otherwise", "1 minus the greatest"),
        ("missing or", "has no value"),
    ],
)
def test_get_hover_decision_name_shows_description(fragment, expected_text):
    assert expected_text in hover.get_hover(Document(CREDIT), *get_position(CREDIT, fragment))[1]


@pytest.mark.parametrize(
    ("fragment", "expected_count"), [("limit)", 3), ("self-employed =", 2), ("low and age", 3)]
)
def test_find_rename_spans_constant_category_or_inherited_term_finds_all(fragment, expected_count):
    document = Document(CREDIT)
    target = occurrence_at(document, *get_position(CREDIT, fragment))
    assert len(renaming.find_rename_spans(document, target, "other")) == expected_count


@pytest.mark.parametrize(
    ("fragment", "new_name"),
    [("limit)", "Age"), ("burden is", "limit"), ("yes  ", "NO"), ("low and age", "missing")],
)
def test_find_rename_spans_conflicting_decision_name_raises(fragment, new_name):
    document = Document(CREDIT)
    target = occurrence_at(document, *get_position(CREDIT, fragment))
    with pytest.raises(FuzzyError, match=r"already declared|would change"):
        renaming.find_rename_spans(document, target, new_name)


def test_get_symbols_constant_between_terms_nests_terms_under_variable():
    document = Document("input c in {a, b}\nconst k = 1\nt = categories(a = k)\nderived d like c")
    actual = [
        (symbol.name, symbol.kind, [child.name for child in symbol.children])
        for symbol in symbols.get_symbols(document)
    ]
    assert actual == [
        ("c", "Variable", ["a", "b", "t"]),
        ("k", "Constant", []),
        ("d", "Variable", []),
    ]
