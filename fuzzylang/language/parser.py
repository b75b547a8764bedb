"""Tokenizing and parsing of one statement.

A tree holds token indices, not token text. Lark therefore parses each sequence of token types
once, and rules that differ only in their names and numbers share one cached tree.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files
from importlib.util import cache_from_source
from itertools import accumulate
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedToken

from fuzzylang.language.keywords import NAME_TOKEN_TYPES, PREMISE_KEYWORDS
from fuzzylang.language.nodes import Node
from fuzzylang.model.base import MAX_NESTING
from fuzzylang.model.requirements import DIRECTIONS

OPENING_TYPES = ("LPAR", "LSQB", "LBRACE")
CLOSING_TYPES = ("RPAR", "RSQB", "RBRACE")
_REQUIREMENT_KEYWORD_TYPES = {"when": "WHEN", **dict.fromkeys(DIRECTIONS, "DIRECTION")}
_LONG_STATEMENT_LENGTH = 50_000
_MAX_STACK_SIZE = 20 * MAX_NESTING
"""Limits unary operators and hedges, which nest without brackets. A level takes under 20 states."""


class ParseFailure(NamedTuple):
    """The index of the rejected token, and the token types that the parser accepts there.

    `expected_types` is empty if the nesting limit was exceeded.
    """

    token_index: int
    expected_types: frozenset[str]


class _NodeBuilder:
    """A Lark transformer that builds `Node` objects during parsing."""

    def __default__(self, kind: str, parts: list[Any], _: object) -> Any:
        if kind.startswith("_"):
            return Tree(kind, parts)
        nodes = [
            part if isinstance(part, Node) else Node.from_token(part.start_pos) for part in parts
        ]
        nonempty = list(filter(None, nodes)) or [Node(kind, 0, 0)]
        children = tuple(part for part in parts if isinstance(part, Node))
        return Node(str(kind), nonempty[0].start, nonempty[-1].stop, children)


@cache
def _get_parser() -> Lark:
    grammar = files("fuzzylang.grammar").joinpath("fz.lark").read_text(encoding="utf-8")
    # The LALR tables are cached beside the bytecode, which is already trusted. Lark rebuilds them
    # if the cache is stale or not writable.
    cache_path = f"{cache_from_source(__file__)}.lalr"
    return Lark(
        grammar,
        parser="lalr",
        lexer="basic",
        keep_all_tokens=True,
        transformer=_NodeBuilder(),
        cache=cache_path,
    )


@cache
def _get_literal_types() -> dict[str, str]:
    """Map each literal terminal's text to its token type."""
    terminals = [terminal for terminal in _get_parser().terminals if terminal.name[0] != "_"]
    return {item.pattern.value: item.name for item in terminals if item.pattern.type == "str"}


@cache
def _get_type_patterns() -> dict[str, str]:
    """Map each non-literal token type to its regular expression."""
    terminals = [terminal for terminal in _get_parser().terminals if terminal.name[0] != "_"]
    return {item.name: item.pattern.to_regexp() for item in terminals if item.pattern.type == "re"}


@cache
def get_token_pattern() -> re.Pattern[str]:
    """Compile the tokenizer's regular expression.

    Returns
    -------
    re.Pattern[str]
        A pattern that matches a token or comment.
    """
    return re.compile("|".join([*_get_type_patterns().values(), r"\S"]))


@lru_cache(maxsize=1 << 16)
def get_token_type(token: str) -> str:
    """Classify a token.

    Parameters
    ----------
    token
        The token's text.

    Returns
    -------
    str
        The name of its terminal in the grammar, or "UNKNOWN".
    """
    patterns = _get_type_patterns().items()
    matches = (token_type for token_type, pattern in patterns if re.fullmatch(pattern, token))
    return _get_literal_types().get(token.lower()) or next(matches, "UNKNOWN")


def get_token_types(tokens: tuple[str, ...]) -> tuple[str, ...]:
    """Classify the tokens of a statement.

    Parameters
    ----------
    tokens
        The result of `tokenize_text`.

    Returns
    -------
    tuple[str, ...]
        The type of each token. One token of lookahead cannot tell the keywords `Otherwise`,
        `Always` and `require` from a label or term of that name, so it is decided here.
    """
    types = tuple(map(get_token_type, tokens))
    if "IF" in types or not types or ("IS" not in types and types[1:2] in (("EQUAL",), ("COMMA",))):
        return types
    label_length = types.index("COLON") + 1 if "COLON" in types[:3] else int(types[0] == "NUMBER")
    for index in (label_length, 0):
        word = "".join(tokens[index : index + 1]).lower()
        if word in PREMISE_KEYWORDS:
            return (*types[:index], word.upper(), *types[index + 1 :])
        if word == "require":
            return _mark_requirement_keywords(tokens, types, index)
    return types


def _mark_requirement_keywords(
    tokens: tuple[str, ...], types: tuple[str, ...], start: int
) -> tuple[str, ...]:
    """A word is a keyword only after a complete operand, where a name cannot be."""
    marked = [*types[:start], "REQUIRE"]
    for token, token_type in zip(tokens[start + 1 :], types[start + 1 :], strict=True):
        if marked[-1] in (*NAME_TOKEN_TYPES, *CLOSING_TYPES, "NUMBER"):
            token_type = _REQUIREMENT_KEYWORD_TYPES.get(token.lower(), token_type)
        marked.append(token_type)
    return tuple(marked)


def get_literal_text(token_type: str) -> str | None:
    """Look up the text of a literal terminal.

    Parameters
    ----------
    token_type
        A terminal's name, such as "LPAR".

    Returns
    -------
    str | None
        The text, or None if the terminal is a regular expression.
    """
    return next((text for text, name in _get_literal_types().items() if name == token_type), None)


def tokenize_text(text: str) -> tuple[str, ...]:
    """Split text into tokens.

    Parameters
    ----------
    text
        The result of `normalize_text`.

    Returns
    -------
    tuple[str, ...]
        The tokens, without comments. If a prefix of a long text already exceeds the nesting limit,
        only the tokens of that prefix.
    """
    if len(text) > _LONG_STATEMENT_LENGTH:
        prefix = tokenize_text(text[: len(text) // 16])
        if _exceeds_nesting_limit(prefix):
            return prefix
    tokens = get_token_pattern().findall(text)
    return tuple([token for token in tokens if token[0] != "#"] if "#" in text else tokens)


def _exceeds_nesting_limit(tokens: tuple[str, ...]) -> bool:
    token_types = get_token_types(tokens)
    result = parse_statement(token_types)
    is_rejected = isinstance(result, ParseFailure) and not result.expected_types
    return is_rejected or max(compute_bracket_depths(token_types), default=0) > 2 * MAX_NESTING


def compute_bracket_depths(token_types: tuple[str, ...]) -> list[int]:
    """Count open brackets.

    Parameters
    ----------
    token_types
        The type of each token.

    Returns
    -------
    list[int]
        The number of open brackets after each token.
    """
    changes = ((name in OPENING_TYPES) - (name in CLOSING_TYPES) for name in token_types)
    return list(accumulate(changes))


@lru_cache(maxsize=4096)
def parse_statement(token_types: tuple[str, ...]) -> Node | ParseFailure:
    """Parse one statement.

    Parameters
    ----------
    token_types
        The type of each token.

    Returns
    -------
    Node | ParseFailure
        The parse tree, or the position at which parsing failed.
    """
    parser = _get_parser().parse_interactive()
    depth, state_stack = 0, parser.parser_state.state_stack
    for index, token_type in enumerate((*token_types, "$END")):
        depth += (token_type == "LPAR") - (token_type == "RPAR")
        # A hedge's argument, as in power(2), does not count as a nesting level.
        is_too_deep = (
            depth > MAX_NESTING
            and token_type == "LPAR"
            and token_types[index + 2 : index + 3] != ("RPAR",)
        )
        if is_too_deep or len(state_stack) > _MAX_STACK_SIZE:
            return ParseFailure(index, frozenset())
        try:
            root = parser.feed_token(Token(token_type, token_type, index))
        except UnexpectedToken:
            return ParseFailure(index, _get_expected_types(token_types[:index]))
    statement: Node
    (statement,) = root.children
    return statement


def _get_expected_types(prefix: tuple[str, ...]) -> frozenset[str]:
    """Parse `prefix` again: the failed parser has made reductions that exclude valid tokens."""
    parser = _get_parser().parse_interactive()
    for index, token_type in enumerate(prefix):
        parser.feed_token(Token(token_type, token_type, index))
    return frozenset(parser.accepts())  # type: ignore[no-untyped-call]
