"""Completion candidates at a cursor position."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from fuzzylang.language.document import Document
from fuzzylang.language.hover import BUILTIN_DESCRIPTIONS
from fuzzylang.language.keywords import DECLARATION_KINDS, NAME_TOKEN_TYPES
from fuzzylang.language.option_builder import OPTIONS_BY_SCOPE, SUBSTITUTE_KEYWORDS
from fuzzylang.language.parser import (
    get_token_pattern,
    get_token_type,
    get_token_types,
    tokenize_text,
)
from fuzzylang.language.printer import format_term_name
from fuzzylang.language.statement import LocatedStatement, parse_name
from fuzzylang.language.statement_splitter import normalize_text
from fuzzylang.model.names import KEYWORDS
from fuzzylang.model.options import CHOICES
from fuzzylang.model.requirements import DIRECTIONS, SLOPE
from fuzzylang.model.rules import MISSING
from fuzzylang.operators import FUNCTIONS, HEDGES
from fuzzylang.shapes import SHAPES

CompletionKind = Literal[
    "Variable", "Constant", "EnumMember", "Function", "Property", "Value", "Keyword"
]

_OPTION_VALUES = CHOICES | {"hold": ("true", "false")}
_COMPARATORS = ("<", "<=", ">", ">=")
_OPERATORS = ("+", "-", "*", "/", "^", "(")
_FUNCTION_NAMES = [name for name in FUNCTIONS if name.isalnum() and name != "negate"]


class Completion(NamedTuple):
    """One candidate. `kind` names a member of the protocol's `CompletionItemKind`."""

    label: str
    kind: CompletionKind
    detail: str = ""


def get_completions(document: Document, line: int, column: int) -> tuple[int, list[Completion]]:
    """List the candidates for the token at a cursor.

    Parameters
    ----------
    document
        The parsed text, which may contain errors.
    line, column
        The one-based cursor position, in characters.

    Returns
    -------
    tuple[int, list[Completion]]
        The one-based column at which the token starts, and the candidates, most relevant first.
    """
    prefix = document.lines[line - 1][: column - 1]
    if any(token[0] == "#" for token in get_token_pattern().findall(normalize_text(prefix))):
        return column, []
    start = len(prefix)
    while start and (prefix[start - 1] == "-" or f"_{prefix[start - 1]}".isidentifier()):
        start -= 1
    start = len(prefix) - len(prefix[start:].lstrip("-0123456789"))
    preceding = [located for located in document.statements if located.line < line]
    is_continuation = preceding and _extends_to_line(preceding[-1], line)
    first_line = preceding.pop().line if is_continuation else line - 1
    text = "\n".join([*document.lines[first_line : line - 1], prefix[:start]])
    tokens = tokenize_text(normalize_text(text))
    return start + 1, _CompletionContext(document, preceding).complete_statement(tokens)


def _extends_to_line(located: LocatedStatement, line: int) -> bool:
    """Whether the statement includes the one-based `line`, or would if text were typed there."""
    statement = located.statement
    is_incomplete = "".join(statement.tokens[-1:]).lower() in (*KEYWORDS, ",", *_COMPARATORS)
    return is_incomplete or line - located.line <= statement.text.count("\n") + 1


def _make_completions(labels: Iterable[str], kind: CompletionKind) -> list[Completion]:
    return [
        Completion(label, kind, BUILTIN_DESCRIPTIONS.get(label, "").partition("\n")[0].strip("`"))
        for label in labels
    ]


class _CompletionContext:
    """A document, and the statements that precede the one being edited."""

    def __init__(self, document: Document, preceding: list[LocatedStatement]) -> None:
        self.document, self.preceding = document, preceding
        inputs = [Completion(variable.name, "Variable", "input") for variable in document.inputs]
        self.outputs = [
            Completion(output.name, "Variable", "output") for output in document.outputs
        ]
        derived = [Completion(item.name, "Variable", "derived") for item in document.derived]
        self.variables = inputs + derived + self.outputs
        self.constants = [
            Completion(name, "Constant", "const") for name in document.constant_values
        ]

    def complete_statement(self, tokens: Sequence[str]) -> list[Completion]:
        """List the candidates for the next token.

        Parameters
        ----------
        tokens
            The statement's tokens before the cursor.

        Returns
        -------
        list[Completion]
            The candidates, most relevant first.
        """
        lowercase = [token.lower() for token in tokens]
        if not tokens:
            return _make_completions(
                ("If", *DECLARATION_KINDS, "Otherwise", "Always", "require"), "Keyword"
            )
        types = get_token_types(tuple(tokens))
        if "REQUIRE" in types:
            return self._complete_requirement(tokens, types)
        if (options := self._complete_options(tokens, lowercase)) is not None:
            return options
        keyword = lowercase[0]
        if keyword not in DECLARATION_KINDS and tokens.count("[") > tokens.count("]"):
            return self._complete_formula()
        if keyword == "|":
            return self._complete_cell(tokens)
        for keyword_type in {"OTHERWISE", "ALWAYS"}.intersection(types):
            lowercase[types.index(keyword_type)] = "then"
        if "if" in lowercase or "then" in lowercase:
            return self._complete_rule(tokens, lowercase)
        if "=" in lowercase:
            return self._complete_definition(lowercase)
        if keyword == "table":
            return (
                self.outputs if len(tokens) == 1 else _make_completions(("if", "with"), "Keyword")
            )
        if keyword in DECLARATION_KINDS and len(tokens) > 1:
            return self._complete_declaration(lowercase)
        return []

    def _complete_requirement(
        self, tokens: Sequence[str], types: Sequence[str]
    ) -> list[Completion]:
        inputs = [item for item in self.variables if item.detail == "input"]
        match types:
            case [*_, "REQUIRE"]:
                return self.outputs + _make_completions([SLOPE], "Function")
            case [*_, "REQUIRE", _, "LPAR"]:
                return self.outputs
            case [*_, "WHEN" | "AND"] | [*_, "DIRECTION", "WITH"] | [*_, "LPAR", _, "COMMA"]:
                return inputs
            case [*_, "DIRECTION"]:
                return _make_completions(["with"], "Keyword")
            case [*_, "WITH"]:
                return _make_completions(OPTIONS_BY_SCOPE["requirement"], "Property")
            case [*_, "IS"] | [*_, "IS", "NOT"]:
                return self._complete_categories(parse_name(tokens[-2 - (types[-1] == "NOT")]))
            case [*_, "REQUIRE" | "WHEN" | "AND" as keyword, _]:
                directions = DIRECTIONS if keyword == "REQUIRE" else ()
                return _make_completions(["in", "is", "<=", ">=", "=", *directions], "Keyword")
            case [*_, "NUMBER" | "NAME" | "RSQB" | "RBRACE" | "STRING"]:
                return _make_completions(["and" if "WHEN" in types else "when", "with"], "Keyword")
        return self.constants

    def _complete_declaration(self, lowercase: list[str]) -> list[Completion]:
        kind, rest = DECLARATION_KINDS[lowercase[0]], lowercase[2:]
        if kind == "constant" or rest.count("{") > rest.count("}"):
            return []
        if rest.count("[") > rest.count("]"):
            return self.constants
        if rest[-1:] == ["like"]:
            return [item for item in self.variables if item.label.lower() != lowercase[1]]
        keywords = ["in"] * (not rest) + ["with"] + ["like"] * ("like" not in rest)
        return _make_completions(keywords if kind == "variable" else ["with"], "Keyword")

    def _complete_definition(self, lowercase: list[str]) -> list[Completion]:
        """Complete what follows the "=" of a term, a constant or a derived variable."""
        is_term, value = lowercase[1:2] in (["="], [","]), lowercase[lowercase.index("=") + 1 :]
        if is_term and not value:
            shapes = _make_completions([*SHAPES, "partition", "categories"], "Function")
            return shapes + self._complete_formula()
        if value[:1] == ["categories"] and value[-1] in ("(", ","):
            declarations = self.document.all_declarations
            preceding = {located.line for located in self.preceding}
            owners = {
                d.located.line: d.fields["name"]
                for d in declarations
                if d.located.line in preceding
            }
            return self._complete_categories(owners[max(owners)]) if owners else []
        is_shape = is_term and value[0] in (*SHAPES, "partition", "categories")
        if is_shape or (lowercase[0] == "const" and not is_term):
            return self.constants + _make_completions(_FUNCTION_NAMES, "Function")
        return self._complete_formula()

    def _complete_categories(self, variable: str) -> list[Completion]:
        return [
            Completion(format_term_name(category), "EnumMember", f"category of {variable}")
            for category in self.document.categories.get(variable, ())
        ]

    def _complete_formula(self) -> list[Completion]:
        return self.variables + self.constants + _make_completions(_FUNCTION_NAMES, "Function")

    def _complete_term(self, variable_token: str) -> list[Completion]:
        variable = parse_name(variable_token)
        terms = self.document.terms_by_variable.get(variable, ())
        completions = [
            Completion(format_term_name(term), "EnumMember", f"term of {variable}")
            for term in terms
        ]
        return completions + _make_completions(HEDGES, "Keyword")

    def _complete_options(
        self, tokens: Sequence[str], lowercase: list[str]
    ) -> list[Completion] | None:
        """Return None if the cursor is not in a `with` list."""
        if "with" not in lowercase:
            return None
        option_tokens = lowercase[_find_last_index(lowercase, "with") :]
        if "|" in option_tokens or option_tokens.count(")") > option_tokens.count("("):
            return None
        if option_tokens.count("(") > option_tokens.count(")"):
            return self.constants + _make_completions(_FUNCTION_NAMES, "Function")
        if lowercase[-1] == "=":
            option = lowercase[-2]
            if option == "lower":
                return _make_completions(SHAPES, "Function")
            if option in _OPTION_VALUES:
                return _make_completions(_OPTION_VALUES[option], "Value")
            if option not in SUBSTITUTE_KEYWORDS:
                return self.constants
            # The statement is incomplete, so the document does not have its categories.
            listed = (
                tokens[tokens.index("{") + 1 : tokens.index("}")] if {"{", "}"} <= {*tokens} else ()
            )
            categories = _make_completions(filter(None, "".join(listed).split(",")), "EnumMember")
            keyword = _make_completions([SUBSTITUTE_KEYWORDS[option]], "Value")
            return categories + keyword + ([] if categories else self.constants)
        if lowercase[-1] not in ("with", ","):
            return []
        scope = lowercase[0] if lowercase[0] in DECLARATION_KINDS else "term"
        if scope == "term" and lowercase[1:2] == [","]:
            scope = "partition"
        if "is" in lowercase or "if" in lowercase or lowercase[0] in ("table", "|"):
            scope = "rule"
        in_parentheses = lowercase.count("(") > lowercase.count(")")
        names = ("and", "or") if in_parentheses else OPTIONS_BY_SCOPE[scope]
        return _make_completions((name for name in names if name not in option_tokens), "Property")

    def _complete_rule(self, tokens: Sequence[str], lowercase: list[str]) -> list[Completion]:
        in_conclusions = "then" in lowercase
        if lowercase[-1] == "]":
            return _make_completions(["and", "with"], "Keyword")
        keyword_index = _find_last_index(
            lowercase, "if", "then", "and", "or", "is", ",", *_COMPARATORS
        )
        if lowercase[keyword_index] in _COMPARATORS:
            if lowercase[-1] not in (*_COMPARATORS, *_OPERATORS):
                return _make_completions(["and", "or", "Then"], "Keyword")
            has_variable = any(
                item.label in tokens[keyword_index - 2 : keyword_index] for item in self.variables
            )
            return self.constants if has_variable else self.variables
        if lowercase[keyword_index] != "is":
            is_name = get_token_type(tokens[-1]) in NAME_TOKEN_TYPES
            if is_name and parse_name(tokens[-1]) in self.document.terms_by_variable:
                return _make_completions(
                    ["is", *(() if in_conclusions else _COMPARATORS)], "Keyword"
                )
            if in_conclusions:
                return self.outputs
            return self.variables + _make_completions(["not"], "Keyword")
        variable, value_tokens = tokens[keyword_index - 1], lowercase[keyword_index + 1 :]
        has_only_hedges = all(
            token in HEDGES or token in "()" or get_token_type(token) == "NUMBER"
            for token in value_tokens
        )
        if has_only_hedges and (not value_tokens or value_tokens[0] in HEDGES):
            is_output = any(output.label == parse_name(variable) for output in self.outputs)
            keywords = ["concluded"] if is_output and not in_conclusions else []
            if not is_output and MISSING not in self.document.terms_by_variable.get(
                parse_name(variable), ()
            ):
                keywords.append(MISSING)
            constants = self.constants if in_conclusions and not value_tokens else []
            return (
                self._complete_term(variable) + _make_completions(keywords, "Keyword") + constants
            )
        if lowercase[-1] == "concluded":
            return self._complete_term(variable)
        if in_conclusions and lowercase[-1] in _OPERATORS:
            return self._complete_formula()
        keywords = ["and", "with"] if in_conclusions else ["and", "or", "Then"]
        return _make_completions(keywords, "Keyword")

    def _complete_cell(self, tokens: Sequence[str]) -> list[Completion]:
        header, table = tokens, None
        for located in reversed(self.preceding):
            if located.statement.tokens[:1] != ("|",):
                table = located.statement.tokens
                break
            header = located.statement.tokens
        if not table or len(table) < 2 or table[0].lower() != "table":
            return []
        is_header, is_first_cell = header is tokens, tokens.count("|") == 1
        if is_header and is_first_cell:
            return self.variables
        if len(header) < 4:
            return []
        (_, output, *_), (_, row_variable, _, column_variable, *_) = table, header
        heading_variable = row_variable if is_first_cell else column_variable
        return self._complete_term(heading_variable if is_first_cell or is_header else output)


def _find_last_index(tokens: list[str], *targets: str) -> int:
    return max(index for index, token in enumerate(tokens) if token in targets)
