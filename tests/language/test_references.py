from hypothesis import given

from fuzzylang import dumps, loads
from fuzzylang.language import Document, occurrence_at, occurrences
from tests.language.samples import DECLARATIONS, PENDULUM
from tests.language.strategies import generate_rulebases


def test_occurrences_invalid_text_returns_partial_result():
    document = Document(DECLARATIONS + 'If x is "low" and v is very fast Then y is\ninput q in [')
    actual = [(item.span.column, item.span.length, *item[1:]) for item in occurrences(document, 9)]
    assert actual == [
        (4, 1, "x", None, False),
        (10, 3, "x", "low", False),
        (19, 1, "v", None, False),
        (29, 4, "v", "fast", False),
        (39, 1, "y", None, False),
    ]
    assert occurrence_at(document, 10, 7)[1:] == ("q", None, True)
    assert occurrence_at(document, 9, 1) is None


def test_occurrence_at_table_cell_resolves_row_column_or_output():
    document = Document(PENDULUM)
    assert occurrence_at(document, 20, 20)[1:3] == ("rate", "NL")
    assert occurrence_at(document, 21, 5)[1:3] == ("error", "NL")
    assert occurrence_at(document, 21, 20)[1:3] == ("force", "PL")


@given(generate_rulebases())
def test_occurrences_rename_round_trip_restores_text(rulebase):
    def rename_all(text, transform):
        lines = text.split("\n")
        for span, *_ in reversed(occurrences(Document(text))):
            line, start = lines[span.line - 1], span.column - 1
            stop = start + span.length
            lines[span.line - 1] = line[:start] + transform(line[start:stop]) + line[stop:]
        return "\n".join(lines)

    text = dumps(rulebase)
    renamed_text = rename_all(text, lambda name: f"new{name}")
    assert list(loads(renamed_text).get_variables()) == [
        f"new{name}" for name in rulebase.get_variables()
    ]
    assert rename_all(renamed_text, lambda name: name.removeprefix("new")) == text
