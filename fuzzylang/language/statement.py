"""One parsed statement, and the conversion of its nodes to names, numbers and formulas."""

import math
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from fuzzylang.diagnostics import format_suggestion
from fuzzylang.language import parser
from fuzzylang.language.aliases import get_canonical_name, get_foreign_name_hint
from fuzzylang.language.nodes import Node
from fuzzylang.language.parser import ParseFailure
from fuzzylang.language.statement_splitter import (
    compute_source_offsets,
    normalize_text,
    unquote_string,
)
from fuzzylang.model import ConstantExpression, Formula
from fuzzylang.model.names import format_category_number, is_name
from fuzzylang.operators import FUNCTIONS
from fuzzylang.shapes import SHAPES

type ConstantValues = Mapping[str, float] | None
"""The constants of a file; an invalid one is NaN. With None, any name may be a constant."""

PI_ALIASES = dict.fromkeys(("π", "Pi", "PI"), Formula(postfix=("pi()",)))
_FUNCTION_NAMES = [name for name in FUNCTIONS if name.isalnum() and name not in ("negate", "pi")]
_INVALID_TREE = Node("invalid", 0, 0)


class ParseError(NamedTuple):
    """An error at a node. It becomes a `Diagnostic` once the statement's line is known."""

    node: Node
    code: str
    message: str
    hint: str


@lru_cache(maxsize=1 << 16)
def parse_name(token: str) -> str:
    """Convert a token to a name.

    Parameters
    ----------
    token
        A bare or quoted name.

    Returns
    -------
    str
        The NFC-normalized name. Spaces inside quotes become hyphens.
    """
    name = "-".join(token[1:-1].split()) if token[0] in "\"'" else token
    return unicodedata.normalize("NFC", name)


@lru_cache(maxsize=4096)
def get_postfix_nodes(formula: Node) -> list[Node]:
    """Traverse a formula in post-order.

    Parameters
    ----------
    formula
        The formula's root node.

    Returns
    -------
    list[Node]
        Its operands and operators, including unary plus. A signed number is one operand.
    """
    nodes, stack = [], [formula]
    while stack:
        node = stack.pop()
        if node.kind != "parenthesized" and node.kind != "named_argument":
            nodes.append(node)
        if node.kind == "call":
            stack += node.arguments.children
        elif node.kind == "named_argument":
            stack.append(node.value)
        elif not node.is_number:
            stack += node.children
    return nodes[::-1]


class Statement:
    """A tokenized and parsed statement. Of its file it knows only the constants.

    Parameters
    ----------
    text
        The statement's source text.
    constants
        The constants that its numbers may use.
    """

    def __init__(self, text: str, constants: ConstantValues = None) -> None:
        self.text, self.constants = text, constants
        self.tokens = parser.tokenize_text(normalized := normalize_text(text))
        if normalized != text and ('"' in normalized or "'" in normalized):
            self.tokens = tuple(self._restore_literal(*item) for item in enumerate(self.tokens))
        result = parser.parse_statement(self.token_types)
        self.failure = result if isinstance(result, ParseFailure) else None
        self.tree = _INVALID_TREE if isinstance(result, ParseFailure) else result
        self.errors: list[ParseError] = []
        self.value: Any = None
        """The model object or fields that `model_builder.build_statement` derives from `tree`."""

    def _restore_literal(self, index: int, token: str) -> str:
        """Keep the typography of a quoted category such as "18–25", which data must match."""
        if token[0] not in "\"'" or len(token) < 2 or is_name(parse_name(token)):
            return token
        start, stop = self._token_offsets[index]
        source = f"{token[0]}{self.text[start + 1 : stop - 1]}{token[0]}"
        return source if source.isprintable() else token

    @property
    def token_types(self) -> tuple[str, ...]:
        """The terminal name of each token."""
        return parser.get_token_types(self.tokens)

    def iterate_lexemes(self) -> Iterator[tuple[int, int, bool]]:
        """Locate the tokens and comments in `text`.

        Returns
        -------
        Iterator[tuple[int, int, bool]]
            The start offset, the stop offset and `is_comment` for each.
        """
        offsets = compute_source_offsets(self.text)
        for match in parser.get_token_pattern().finditer(normalize_text(self.text)):
            yield offsets[match.start()], offsets[match.end() - 1] + 1, match[0][0] == "#"

    @cached_property
    def _token_offsets(self) -> list[tuple[int, int]]:
        lexemes = self.iterate_lexemes()
        offsets = ((start, stop) for start, stop, is_comment in lexemes if not is_comment)
        return list(islice(offsets, len(self.tokens)))

    def get_offsets(self, node: Node) -> tuple[int, int]:
        """Locate a node in `text`.

        Parameters
        ----------
        node
            A node of this statement.

        Returns
        -------
        tuple[int, int]
            Its start and stop offsets. A node past the last token is the empty range after it.
        """
        offsets = self._token_offsets
        if node.start >= len(self.tokens):
            return offsets[-1][1], offsets[-1][1]
        return offsets[node.start][0], offsets[node.stop - 1][1]

    def add_error(self, node: Node, code: str, message: str, hint: str) -> None:
        """Append to `errors` without raising.

        Parameters
        ----------
        node
            The node to underline.
        code, message, hint
            The fields of the diagnostic.
        """
        self.errors.append(ParseError(node, code, message, hint))

    def get_name(self, node: Node) -> str:
        """Read a user-defined name.

        Parameters
        ----------
        node
            A node that starts with a name.

        Returns
        -------
        str
            The name, without quotes.
        """
        return parse_name(self.tokens[node.start])

    def get_term_name(self, node: Node) -> str:
        """Read the name of a term or category.

        Parameters
        ----------
        node
            A name or a number.

        Returns
        -------
        str
            The name without quotes, or the canonical text of the number.
        """
        if node.is_number:
            return format_category_number(float("".join(self.tokens[node.start : node.stop])))
        return self.get_name(node)

    def is_constant(self, name: str) -> bool:
        """Decide whether a name stands for a number.

        Parameters
        ----------
        name
            A name, without quotes.

        Returns
        -------
        bool
            True for a declared constant, and for pi.
        """
        return name == "pi" or name in (self.constants or ())

    def get_builtin_name(self, node: Node) -> str:
        """Read the name of a shape, hedge, function, option or option value.

        Parameters
        ----------
        node
            A node that starts with a name.

        Returns
        -------
        str
            The name in its canonical spelling.
        """
        return get_canonical_name(self.get_name(node))

    def get_string(self, node: Node) -> str:
        """Read a string literal.

        Parameters
        ----------
        node
            A node that consists of one literal.

        Returns
        -------
        str
            Its value, with typographic characters preserved.
        """
        start, stop = self.get_offsets(node)
        return unquote_string(self.text[start:stop])

    def build_formula(self, node: Node) -> Formula:
        """Convert a node to a formula.

        Parameters
        ----------
        node
            An arithmetic expression.

        Returns
        -------
        Formula
            The formula, or the constant 0 after adding an error.
        """
        return Formula(postfix=tuple(self._build_postfix(node)))

    def build_formula_fields(self, node: Node) -> dict[str, Any]:
        """Convert a formula or an interval to fields of `Term` or `Conclusion`.

        Parameters
        ----------
        node
            An arithmetic expression, or a `bounds` node.

        Returns
        -------
        dict[str, Any]
            `formula`, and for an interval `upper_formula`.
        """
        return {field: self.build_formula(end) for field, end in node.formulas.items()}

    def evaluate_constant(self, node: Node, variable_hint: str = "") -> float | None:
        """Evaluate a constant expression.

        Parameters
        ----------
        node
            An arithmetic expression without variables.
        variable_hint
            An addition to the hint for a name that is not a constant.

        Returns
        -------
        float | None
            Its finite value, or a `ConstantExpression` if it reads constants. None after adding an
            error, or if it reads an invalid constant.
        """
        error_count = len(self.errors)
        items = self._build_postfix(node)
        if len(self.errors) > error_count:
            return None
        if isinstance(items[0], float) and len(items) == 1:
            return items[0]
        values = self.constants or {}
        aliases = {name: value for name, value in PI_ALIASES.items() if name not in values}
        formula = Formula(postfix=tuple(items)).substitute_names(aliases)
        names = formula.get_variables()
        if names and self.constants is None:
            return ConstantExpression(formula)
        if unknown := [name for name in names if name not in values]:
            self._add_unknown_constant_error(node, unknown[0], variable_hint)
        elif any(math.isnan(values[name]) for name in names):
            return None
        elif math.isfinite(value := formula.compute_value(values)):
            # It stays NaN until `RuleBase` binds it, so no cache takes it for an equal literal.
            return ConstantExpression(formula) if names else value
        else:
            message = "this expression has no finite value"
            self.add_error(node, "bad-value", message, "check the arithmetic.")
        return None

    def _add_unknown_constant_error(self, formula: Node, name: str, variable_hint: str) -> None:
        known = format_suggestion(name, self.constants or (), "The constants are")
        hint = f"{known}\nTo declare it, write: const {name} = 1\n{variable_hint}".strip()
        if "-" in name and any(map(self.is_constant, name.split("-"))):
            hint = f"a subtraction needs spaces: {name.replace('-', ' - ')}"
        elif name.lower() in ("inf", "infinity"):
            hint = "write a finite number. For a term that stays at 1 on one side, use ramp."
        nodes = (node for node in get_postfix_nodes(formula) if node.kind == "name")
        node = next((node for node in nodes if self.get_name(node) == name), formula)
        self.add_error(node, "bad-value", f'"{name}" is not a number or a constant', hint)

    def _build_postfix(self, formula: Node) -> list[float | str]:
        items: list[float | str] = []
        tokens, error_count = self.tokens, len(self.errors)
        for node in get_postfix_nodes(formula):
            if node.kind == "name":
                name = self.get_name(node)
                items.append("pi()" if name == "pi" else name.replace("()", "( )"))
            elif node.kind == "binary_operation":
                items.append(f"{tokens[node.operator_index].replace('**', '^')}()")
            elif node.kind == "call":
                items.append(self._build_call(node))
            elif node.is_number:
                items.append(number := float("".join(tokens[node.start : node.stop])))
                if math.isinf(number):
                    self.add_error(node, "bad-value", "this number is too large", "rescale it.")
            elif tokens[node.start] == "-":
                items.append("negate()")
        return items if len(self.errors) == error_count else [0.0]

    def _build_call(self, call: Node) -> str:
        name, arguments = self.get_builtin_name(call), call.arguments.children
        if name not in _FUNCTION_NAMES:
            hint = get_foreign_name_hint(name) or format_suggestion(
                name, _FUNCTION_NAMES, "The functions are"
            )
            if len(arguments) == 1 and arguments[0].is_number and self.tree.kind == "rule":
                weight = "".join(self.tokens[arguments[0].start : arguments[0].stop])
                hint += f"\nA rule's weight is written: with weight = {weight}"
            if name in SHAPES:
                hint = f"declare a shape as a term, below its variable: some-name = {name}(...)"
                if self.tree.kind == "term" and self.tree.value.kind == "bounds":
                    hint = f"a type-2 term reads: some-name = {name}(...) with lower = {name}(...)"
            message = f'there is no function "{self.get_name(call)}"'
            self.add_error(call.name, "bad-formula", message, hint)
        elif len(arguments) != (arity := FUNCTIONS[name][1]) or any(
            argument.kind == "named_argument" for argument in arguments
        ):
            message = f"{name} takes {arity} argument{'s' * (arity != 1)}, by position"
            self.add_error(
                call, "bad-formula", message, f"write {name}({', '.join('xy'[:arity])})."
            )
        return f"{name}()"


class LocatedStatement(NamedTuple):
    """A statement and the zero-based index of its first line."""

    line: int
    statement: Statement
