"""Normalizing source text and splitting it into statements."""

import re
import unicodedata
from collections.abc import Iterator

from fuzzylang.diagnostics import SourceSpan
from fuzzylang.files import validate_text_size
from fuzzylang.language.keywords import PREMISE_KEYWORDS
from fuzzylang.language.parser import get_token_types, tokenize_text
from fuzzylang.model.base import MAX_NESTING, MAX_RULES, make_nesting_error, make_rule_limit_error
from fuzzylang.model.names import KEYWORDS, LIGATURES

QUOTES = '"“”„‟«»″＂'
_TYPOGRAPHIC_VARIANTS = {
    "": "\ufeff\u00ad\u200b\u200c\u200d\u200e\u200f\u2060",
    " ": "\u00a0\u2007\u2009\u202f",
    '"': QUOTES,
    "'": "‘’‚",
    "-": "‐‑‒–—―−﹣－",
    "*": "×∗⋅",
    "/": "÷⁄∕",
    "|": "│∣",
    ">=": "≥⩾≧",
    "<=": "≤⩽≦",
    "^2": "²",
    "^3": "³",
}
_TRANSLATION_TABLE = {
    ord(variant): replacement
    for replacement, variants in _TYPOGRAPHIC_VARIANTS.items()
    for variant in variants
} | {
    ord(variant): unicodedata.normalize("NFKC", variant)
    for variant in f"{LIGATURES}（）［］｛｝＜＞，：；＝＃｜＼"
}

LINE_END = re.compile(r"\r\n?|\n")
TABLE_DIVIDER = re.compile(r"\s*\|[\s|:]*-[\s|:-]*(?:#.*)?")
"""Markdown's |---|---| below a table's header row."""

_KEYWORD_END = r"""(?![^\s("'\#])"""
# `const` and `derived` are absent: a continuation line may start with a term of either name.
_RECOVERY_KEYWORDS = "input|output|table|system"
_LINE_START = re.compile(
    rf"""\s*(?:
        (?P<blank>\#|$)
      | (?P<row>\|)
      | (?P<rule>(?:[^\#:()\]{{]*:\s*|\d+\.?\s*)?(?a:if){_KEYWORD_END})
      | (?P<declaration>
            (?a:{_RECOVERY_KEYWORDS})\s+(?!(?:is|and|or|then){_KEYWORD_END})[\w"])
      | (?P<continuation>(?a:and|or|then|with){_KEYWORD_END}(?!\s*=)|(?!/[/*]|.\s*if\s)[-+*/^)\]<>])
      | (?P<term>[^\#()=<>]*=)
    )?""",
    re.IGNORECASE | re.VERBOSE,
)
_CONTINUATION_TOKENS = frozenset({*KEYWORDS, *",=+-*/^<>", "**", "<=", ">="})
"""A line that ends with one of these continues on the next line."""
_KEYWORD_RULE_START = re.compile(r"\s*(?:[^#:]*:\s*)?(?:otherwise|always)(?![\w-])", re.IGNORECASE)
_REQUIREMENT_START = re.compile(r"\s*(?:[^#:]*:\s*|\d+\.?\s*)?require(?![\w-])", re.IGNORECASE)
_WHEN_START = re.compile(r"\s*when(?![\w-])(?!\s*[=,:])", re.IGNORECASE)
_CODE = re.compile(r"""(?:"[^"]*"|“[^”]*”|'[^']*'|[^#＃])*""")
_NONEMPTY_CELL = re.compile(r"\|\s*(?:[^\s|#-]|-\s*[^\s|-])")


def normalize_text(text: str) -> str:
    """Replace typographic characters by ASCII ones, and remove invisible characters.

    Parameters
    ----------
    text
        Source text.

    Returns
    -------
    str
        The normalized text, whose length may differ.
    """
    return text if text.isascii() else text.translate(_TRANSLATION_TABLE)


def compute_source_offsets(text: str) -> list[int] | range:
    """Map normalized text back to its source.

    Parameters
    ----------
    text
        Source text.

    Returns
    -------
    list[int] | range
        For each character of `normalize_text(text)`, its offset in `text`.
    """
    if text.isascii():
        return range(len(text))
    return [index for index, character in enumerate(text) for _ in normalize_text(character)]


def split_comment(line: str) -> tuple[str, str]:
    """Separate a line's code from its comment.

    Parameters
    ----------
    line
        One line of source text.

    Returns
    -------
    tuple[str, str]
        The code, and the comment including its "#".
    """
    match = _CODE.match(line)
    assert match
    code = match[0]
    return code, line[len(code) :].rstrip()


def quote_string(text: str) -> str:
    """Convert text to a string literal.

    Parameters
    ----------
    text
        Any text.

    Returns
    -------
    str
        The literal. A backslash is escaped only before a quote or another backslash.
    """
    return '"' + re.sub(rf"[{QUOTES}]|[\\＼](?=[\\＼{QUOTES}]|$)", r"\\\g<0>", text) + '"'


def unquote_string(literal: str) -> str:
    """Invert `quote_string`.

    Parameters
    ----------
    literal
        A string literal, including its quotes.

    Returns
    -------
    str
        Its value, with whitespace replaced by spaces and invisible characters removed.
    """
    text = re.sub(rf"\\([\\＼{QUOTES}])", r"\1", literal[1:-1])
    return "".join(
        char if char.isprintable() else " " if char.isspace() else normalize_text(char)
        for char in text
    )


def split_lines(text: str, file: str) -> list[str]:
    """Split text at LF, CRLF and CR.

    Parameters
    ----------
    text
        Source text.
    file
        The file name for diagnostics.

    Returns
    -------
    list[str]
        The lines, without line terminators.

    Raises
    ------
    RuleBaseError
        If `text` exceeds the size limit.
    """
    validate_text_size(len(text), SourceSpan(file))
    return LINE_END.split(text)


def split_statements(lines: list[str], file: str) -> Iterator[tuple[int, str]]:
    """Group lines into statements.

    Parameters
    ----------
    lines
        The result of `split_lines`.
    file
        The file name for diagnostics.

    Returns
    -------
    Iterator[tuple[int, str]]
        Each statement's zero-based first line, and its text including interior comments.

    Raises
    ------
    RuleBaseError
        If the rule limit or the nesting limit is exceeded.
    """
    first_line = last_line = first_unscanned_line = -1
    depth = rule_count = 0
    last_token = previous_kind = ""
    for line_index, line in enumerate(map(normalize_text, lines)):
        line_start = _LINE_START.match(line)
        assert line_start
        kind = line_start.lastgroup or "other"
        if kind == "blank":
            continue
        rule_count += kind == "rule"
        if kind == previous_kind == "row":
            rule_count += max(0, len(_NONEMPTY_CELL.findall(line.partition("#")[0])) - 1)
        if rule_count > MAX_RULES:
            raise make_rule_limit_error(SourceSpan(file, line_index + 1))
        # Error recovery: these lines start a statement even after an unclosed bracket.
        if first_line < 0 or previous_kind == "row" or kind in ("row", "declaration"):
            is_continuation = False
        elif kind == "rule":
            is_continuation = previous_kind == "other" and _ends_with_colon(lines[last_line])
        elif kind == "continuation":
            is_continuation = True
        else:
            tokens = tokenize_text(
                normalize_text("\n".join(lines[first_unscanned_line:line_index]))
            )
            depth += sum((token in "([{") - (token in ")]}") for token in tokens)
            if depth > 2 * MAX_NESTING:
                raise make_nesting_error(SourceSpan(file, first_line + 1))
            last_token = tokens[-1].lower() if tokens else last_token
            first_unscanned_line = line_index
            is_continuation = depth > 0 or last_token in _CONTINUATION_TOKENS
            if _REQUIREMENT_START.match(normalize_text(lines[first_line])) and (
                last_type := _get_last_requirement_type(lines[first_line:line_index])
            ):
                is_continuation |= last_type == "WHEN" or bool(_WHEN_START.match(line))
            elif kind == "term" and not re.search(r"(?i)(?<![\w-])(?:is|with)\s", line_start[0]):
                is_continuation = last_token in ("(", ",", "with")
            elif first_line == last_line and last_token in (":", *PREMISE_KEYWORDS):
                # The line break follows the label, or the keyword, of a rule with no `If`.
                text = " ".join([*tokens, line])
                is_continuation |= bool(_KEYWORD_RULE_START.match(text)) and len(tokens) < 5
        if not is_continuation:
            if first_line >= 0:
                yield first_line, "\n".join(lines[first_line : last_line + 1])
            first_line, first_unscanned_line, depth = line_index, line_index, 0
        last_line, previous_kind = line_index, kind
    if first_line >= 0:
        yield first_line, "\n".join(lines[first_line : last_line + 1])


def _get_last_requirement_type(lines: list[str]) -> str | None:
    """Return the type of the last token, or None if the lines are not a requirement."""
    types = get_token_types(tokenize_text(normalize_text("\n".join(lines))))
    return types[-1] if "REQUIRE" in types else None


def _ends_with_colon(line: str) -> bool:
    return tokenize_text(normalize_text(line))[-1:] == (":",)
