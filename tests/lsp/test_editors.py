"""Highlighting, the VS Code extension and the pre-commit hooks."""

import json
import re
from pathlib import Path

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from fuzzylang.language.keywords import DECLARATION_KINDS
from fuzzylang.model.names import KEYWORDS
from fuzzylang.operators import HEDGES
from tests.cli.support import run_command

ROOT = Path(__file__).parents[2]
VSCODE = ROOT / "editors" / "vscode"

HIGHLIGHT_CASES = [
    ("input x in [0, 1]", "input", Keyword.Declaration, "storage.type"),
    ("input x in [0, 1]", "in", Keyword, "keyword.control"),
    ('input x in [0, 1] "# per day"', '"# per day"', String, "string.quoted"),
    ("x = ramp(0, 1e-3)  # why", "# why", Comment.Single, "comment.line.number-sign"),
    ("x = s-curve(0, 1e-3)", "s-curve", Name.Function, "support.function"),
    ("x = ramp(0, 1e-3)", "1e-3", Number, "constant.numeric"),
    ("IF android is or-else", "IF", Keyword, "keyword.control"),
    ("IF android is or-else", "android", Name, "meta.name"),
    ("IF android is or-else", "or-else", Name, "meta.name"),
    ("If तापमान-2 is very hot", "तापमान-2", Name, "meta.name"),
    ("If x is very hot", "very", Operator.Word, "storage.modifier"),
    ("If power is low", "power", Name, "meta.name"),
    ("const a = 1", "const", Keyword.Declaration, "storage.type"),
    ("const = ramp(0, 1)", "const", Name.Attribute, "variable.parameter"),
    ("derived d like x = 2*x", "like", Keyword, "keyword.control"),
    ("input like in [0, 1]", "like", Name, "meta.name"),
    ("input x in {a, b}", "in", Keyword, "keyword.control"),
    ("rest: Otherwise y is big", "Otherwise", Keyword, "keyword.control"),
    ("otherwise: If x is low", "otherwise", Name.Label, "entity.name.tag"),
    ("If x >= 3", ">=", Operator, "keyword.operator"),
    ("If x≥3", "≥", Operator, "keyword.operator"),
    ("a = ramp(0, 2) with lower-lag = 0.2", "lower-lag", Name.Attribute, "variable.parameter"),
    ("a = ramp(0, 2) with lower = arc(1, 2)", "arc", Name.Function, "support.function"),
    ("If x is a Then y is [0, scale]", "scale", Name, "meta.name"),
    ("If x is missing", "missing", Name.Constant, "constant.language"),
    ("system s with and = min", "and", Name.Attribute, "variable.parameter"),
]


def read_textmate_patterns():
    [entry] = json.loads((VSCODE / "package.json").read_text())["contributes"]["grammars"]
    return json.loads((VSCODE / entry["path"]).read_text(encoding="utf-8"))["patterns"]


def get_textmate_scopes(line):
    """Tokenize as TextMate does: the leftmost match wins, then the first pattern."""
    patterns = read_textmate_patterns()
    alternation = "|".join(f"({pattern['match']})" for pattern in patterns)
    return {
        match[0].strip(): patterns[match.lastindex - 1]["name"]
        for match in re.finditer(alternation, line)
    }


@pytest.mark.parametrize(("line", "text", "token_type", "scope"), HIGHLIGHT_CASES)
def test_highlighters_token_gets_expected_class(line, text, token_type, scope):
    assert (token_type, text) in get_lexer_by_name("fz").get_tokens(line)
    assert get_textmate_scopes(line)[text] == f"{scope}.fuzzylang"


def test_textmate_grammar_keywords_and_hedges_are_highlighted():
    for text in (*KEYWORDS, *HEDGES):
        assert get_textmate_scopes(f"x {text} y")[text].startswith(("keyword", "storage"))
    for text in DECLARATION_KINDS:
        assert get_textmate_scopes(f"{text} x")[text] == "storage.type.fuzzylang"


def test_lexer_shipped_files_preserves_text():
    for path in (ROOT / "rulebases").glob("*.fz"):
        text = path.read_text(encoding="utf-8")
        assert "".join(text for _, text in get_lexer_for_filename(path).get_tokens(text)) == text


def test_pre_commit_hooks_invalid_file_exit_with_1(tmp_path):
    entries = re.findall("entry: fuzzylang (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())
    valid_path, invalid_path = tmp_path / "good.fz", tmp_path / "bad.fz"
    valid_path.write_bytes((ROOT / "rulebases" / "cruise.fz").read_bytes())
    invalid_path.write_text("If (")
    assert [
        (run_command(entry, valid_path).code, run_command(entry, valid_path, invalid_path).code)
        for entry in entries
    ] == [(0, 1), (0, 1)]
