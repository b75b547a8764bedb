"""The Pygments lexer for .fz text, registered through an entry point."""

from collections.abc import Iterable
from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from fuzzylang.language.keywords import DECLARATION_KINDS
from fuzzylang.model.names import KEYWORDS
from fuzzylang.operators import HEDGES

# As in the grammar: anything but ASCII punctuation and space, with hyphens inside.
_NAME_CHARACTER = r"[^≤≥\s!-,./:-@\[-^`{-~]"
_NAME = rf"[^≤≥\s!-@\[-^`{{-~]{_NAME_CHARACTER}*(?<!-)"


def _make_keyword_pattern(keywords: Iterable[str]) -> str:
    return rf"(?i:{'|'.join(sorted(keywords))})(?!{_NAME_CHARACTER})"


_DECLARATION_KEYWORD = _make_keyword_pattern(DECLARATION_KINDS)
_RESERVED = _make_keyword_pattern(KEYWORDS)
_HEDGE = _make_keyword_pattern([*HEDGES, "concluded"])


class FuzzyLexer(RegexLexer):  # type: ignore[misc]
    """Lexer for the fuzzylang rule-base language."""

    name = "fuzzylang"
    aliases = ("fuzzylang", "fz")
    filenames = ("*.fz",)
    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"#.*", Comment.Single),
            (r""""(?:\\.|[^"\\\n])*"|'[^'\n]*'|“[^”\n]*”""", String),
            (
                rf"^([ \t]*)({_DECLARATION_KEYWORD})(?![ \t]*[=,]|\s+is\s)",
                bygroups(Text.Whitespace, Keyword.Declaration),
            ),
            (rf"(?i:require|when)(?=[ \t]+(?!{_RESERVED}|in[ \t]*[\[{{])[^\s=,:|<>#])", Keyword),
            (r"(?i:increases|decreases)(?=[ \t]+(?i:with)[ \t]+[^\s=]+(?!\S|[ \t]*=))", Keyword),
            (r"[^\S\n]+|\n", Text.Whitespace),
            (rf"(?i:like)(?=[ \t]+(?!{_RESERVED}|in\b|like\b){_NAME})", Keyword),
            (
                rf"(?i:otherwise|always)(?=[,:]?[ \t]+\(?(?!{_RESERVED}){_NAME}[ \t]+(?i:is)\s)",
                Keyword,
            ),
            (rf"{_NAME}(?=[ \t]*=)", Name.Attribute),
            (rf"{_RESERVED}|(?i:in)(?=\s*[\[{{])", Keyword),
            (
                rf"{_HEDGE}(?![ \t]+is\s|[ \t]*(?:$|[|)\]#,]|in\s))",
                Operator.Word,
            ),
            (
                _make_keyword_pattern(["pi", "nan", "true", "false", "missing", "skip"]),
                Name.Constant,
            ),
            (rf"{_NAME}(?=\()", Name.Function),
            (rf"{_NAME}(?=[ \t]*:)", Name.Label),
            (r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", Number),
            (_NAME, Name),
            (r"[<>]=?|[-+*/^=≤≥]", Operator),
            (r".", Punctuation),
        ]
    }
