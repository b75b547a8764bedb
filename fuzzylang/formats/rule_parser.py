"""Parsing the rules and formulas that FLL and FCL share."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from fuzzylang.formats.name_mappings import FLL_HEDGES
from fuzzylang.formats.premises import NOT, add_hedges, join_premises
from fuzzylang.formats.reader_ir import (
    ImportedConclusion,
    ImportedSystem,
    ImportedVariable,
    get_clause_fields,
)
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.formats.terms import Postfix
from fuzzylang.model import Conclusion, Hedge, Is, Premise
from fuzzylang.model.base import MAX_NESTING, make_nesting_error
from fuzzylang.operators import FUNCTIONS

_TO_BOOLEAN: Postfix = [0.0, "neq()"]
_BINARY_OPERATORS: dict[str, Postfix] = {
    "%": ["fmod()"],
    "**": ["^()"],
    "and": ["min()"],
    "or": ["max()"],
}
_UNARY_OPERATORS: dict[str, Postfix] = {
    "+": [],
    "-": ["negate()"],
    "~": ["negate()"],
    "!": [0.0, "eq()"],
}
_FUNCTION_ALIASES = {
    "formula": {"fabs": "abs", "pow": "^"},
    "function": {"ln": "log", "log": "log10"},
}
"""By start symbol: fuzzylite's "formula", and jFuzzyLogic's "function"."""
_MAX_PARSE_DEPTH = 10 * MAX_NESTING
_NESTING = re.compile(rf"(?i)[()]|(?:[-+~!]\s?|not\s){{1,{2 * _MAX_PARSE_DEPTH}}}")
_RULE_HINT = "a rule reads: if x is low and y is not high then z is small with 0.5"


class _ListBuilder(Transformer[Token, Any]):
    """Builds nested lists. A formula is in postfix order; a call ends in (name, arity)."""

    rule = condition = conclusion = list
    negation = tuple

    def build_number(self, items: list[Any]) -> Any:
        return [float(items[0])]

    def build_name(self, items: list[Any]) -> Any:
        return [str(items[0])]

    def build_call(self, items: list[Any]) -> Any:
        return [items[1:], (items[0], len(items) - 1)]

    def build_unary(self, items: list[Any]) -> Any:
        operator, operand = items
        if operator in "-~" and isinstance(operand[0], float):
            return [-operand[0]]
        return [operand, _UNARY_OPERATORS[operator]]

    def build_binary(self, items: list[Any]) -> Any:
        left, operator, right = items
        cast = _TO_BOOLEAN if operator.isalpha() else []
        return [left, cast, right, cast, _BINARY_OPERATORS.get(operator.lower(), f"{operator}()")]


@cache
def get_parser(grammar: str, start: str) -> Lark:
    """Return the parser for one start symbol of a file in grammar/."""
    source = files("fuzzylang.grammar").joinpath(f"{grammar}.lark").read_text("utf-8")
    transformer = _ListBuilder() if grammar == "rules" else None
    return Lark(source, parser="lalr", start=start, transformer=transformer)


def parse_fragment(
    text: SourceText, parser: Lark, content: str, offset: int, kind: str, hint: str
) -> Any:
    """Parse `content`, which starts at `offset` in `text`. `kind` and `hint` describe errors."""
    try:
        return parser.parse(content)
    except UnexpectedInput as error:
        is_at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        start = len(content.rstrip()) if is_at_end else error.pos_in_stream or 0
        token = "".join(content[start : start + 40].split()[:1])
        message = (
            f"the {kind} ends too early" if is_at_end else f'unexpected "{token}" in this {kind}'
        )
        raise text.make_error(
            message, hint, (offset + start, offset + start + len(token))
        ) from None


def _validate_depth(text: SourceText, content: str, span: Offsets) -> None:
    """Raise before parsing extreme nesting. The model enforces the exact limit."""
    if len(content) > _MAX_PARSE_DEPTH:
        depth = 0
        for match in _NESTING.finditer(content):
            depth += (match[0] == "(") - (match[0] == ")")
            if depth > _MAX_PARSE_DEPTH or len(match[0]) > _MAX_PARSE_DEPTH:
                raise make_nesting_error(text.locate_span(span))


def parse_formula(text: SourceText, content: str, span: Offsets, start: str = "formula") -> Postfix:
    """Parse a formula that ends with `span`. `start` is a key of `_FUNCTION_ALIASES`."""
    offset, hint = span[1] - len(content), "a formula reads: 2 * x + sin(y)"
    _validate_depth(text, content, span)
    postfix: Postfix = []
    stack = [parse_fragment(text, get_parser("rules", start), content, offset, "formula", hint)]
    while stack:
        item = stack.pop()
        if isinstance(item, list):
            stack += reversed(item)
            continue
        if isinstance(item, tuple):
            token, arity = item
            name = _FUNCTION_ALIASES[start].get(token.lower(), token.lower())
            if name not in FUNCTIONS:
                raise text.make_unknown_error(
                    "function", token, filter(str.isalnum, FUNCTIONS), span
                )
            if FUNCTIONS[name][1] != arity:
                message = f'"{token}" takes {FUNCTIONS[name][1]} arguments, not {arity}'
                raise text.make_error(message, "check the brackets and commas.", span)
            item = f"{name}()"
        postfix.append(item)
    return postfix


class RuleParser:
    """Parses the rules of one namespace, caching their few distinct clauses and structures."""

    def __init__(self, system: ImportedSystem, *, is_left_to_right: bool = False) -> None:
        """With `is_left_to_right`, `and` has the same precedence as `or`."""
        self.system, self._is_left_to_right = system, is_left_to_right
        self._parser = get_parser("rules", "rule")
        self._clause_pattern = re.compile(
            f"({self._parser.get_terminal('CLAUSE').pattern.to_regexp()})"
        )
        self._trees: dict[tuple[str, ...], Any] = {}
        self._clauses: dict[str, Is] = {}
        self._conclusions: dict[str, ImportedConclusion] = {}

    def parse_rule(
        self, content: str, span: Offsets
    ) -> tuple[Premise, list[ImportedConclusion], list[float | None]]:
        """Return a rule's premise, its conclusions, and the weight after each conclusion."""
        text = self.system.text
        _validate_depth(text, content, span)
        parts = self._clause_pattern.split(content)
        structure, sources = tuple(parts[::2]), parts[1::2]
        if structure not in self._trees:
            self._trees[structure] = parse_fragment(
                text, self._parser, content, span[0], "rule", _RULE_HINT
            )
        condition, *rest = self._trees[structure]
        weights = [
            item[1] and text.parse_number(item[1], span) for item in rest if isinstance(item, list)
        ]
        clauses = _parse_cached(self._clauses, self._parse_clause, sources[: -len(weights)], span)
        premise = self._build_premise(condition, iter(clauses), span, 0)
        conclusions = _parse_cached(
            self._conclusions, self._parse_conclusion, sources[len(clauses) :], span
        )
        return premise, conclusions, weights

    def _build_premise(
        self, node: Any, clauses: Iterator[Is], span: Offsets, depth: int
    ) -> Premise:
        if depth > MAX_NESTING:
            raise make_nesting_error(self.system.text.locate_span(span))
        if isinstance(node, tuple):
            return add_hedges([NOT], self._build_premise(node[0], clauses, span, depth + 1))
        if isinstance(node, str):
            return next(clauses)
        operands = [self._build_premise(item, clauses, span, depth + 1) for item in node[::2]]
        groups, kind = [[operands[0]]], "and"
        for connective, operand in zip(node[1::2], operands[1:], strict=True):
            if self._is_left_to_right and connective.lower() != kind:
                groups, kind = [[join_premises(kind, groups[0])]], connective.lower()
            elif connective.lower() != kind:
                groups.append([])
            groups[-1].append(operand)
        return join_premises("or", [join_premises(kind, group) for group in groups])

    def _split_clause(
        self, source: str, span: Offsets
    ) -> tuple[ImportedVariable, list[Hedge], str]:
        variable_name, _, *hedge_names, term_name = source.split()
        for name in hedge_names:
            if name.lower() not in FLL_HEDGES:
                raise self.system.text.make_unknown_error("hedge", name, FLL_HEDGES, span)
        hedges = [Hedge(name=FLL_HEDGES[name.lower()]) for name in hedge_names]
        return self.system.get_variable(variable_name, span), hedges, term_name

    def _parse_clause(self, source: str, span: Offsets) -> Is:
        variable, hedges, name = self._split_clause(source, span)
        input_variable = variable if variable.is_input else None
        if name == "any" and all(term.name != name for term in variable.terms):
            clause = self.system.make_constant_clause(variable.is_enabled, input_variable)
            return clause.replace(hedges=(*hedges * variable.is_enabled, *clause.hedges))
        term = self.system.get_term(variable, name, span)
        if not variable.is_enabled:
            return self.system.make_constant_clause(False, input_variable)
        return Is(**get_clause_fields(variable, term, hedges), concluded=not variable.is_input)

    def _parse_conclusion(self, source: str, span: Offsets) -> ImportedConclusion:
        variable, hedges, name = self._split_clause(source, span)
        fields = get_clause_fields(variable, self.system.get_term(variable, name, span))
        return ImportedConclusion(Conclusion(**fields), tuple(hedges), variable)


def _parse_cached[T](
    results: dict[str, T], parse: Callable[[str, Offsets], T], sources: list[str], span: Offsets
) -> list[T]:
    return [
        results.get(source) or results.setdefault(source, parse(source, span)) for source in sources
    ]
