"""A parsed file: its statements, the model objects built from them, and the origin of each."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

from fuzzylang.diagnostics import Diagnostic, SourceSpan
from fuzzylang.language.aliases import NUMERIC_OPTIONS
from fuzzylang.language.keywords import FIELD_BY_KEYWORD, NAME_TOKEN_TYPES, STATEMENT_KINDS
from fuzzylang.language.model_builder import PLACEHOLDER_FORMULA, PLACEHOLDER_RANGE, build_statement
from fuzzylang.language.nodes import Node
from fuzzylang.language.option_builder import OPTIONS_BY_SCOPE
from fuzzylang.language.parser import get_token_type
from fuzzylang.language.rule_builder import intern_conclusion
from fuzzylang.language.scope import (
    find_term_owners,
    get_constant_name,
    inherit_domain,
    read_constants,
)
from fuzzylang.language.statement import LocatedStatement, Statement, parse_name
from fuzzylang.language.statement_splitter import (
    TABLE_DIVIDER,
    normalize_text,
    split_lines,
    split_statements,
)
from fuzzylang.language.syntax_errors import infer_statement_keyword
from fuzzylang.language.table_builder import CellOrigin, build_table_rules, get_number_category
from fuzzylang.model import (
    Conclusion,
    Constant,
    Derived,
    Formula,
    Input,
    Output,
    Requirement,
    Rule,
    Variable,
)
from fuzzylang.model.options import SCOPES

MAX_ERRORS = 1000
_CATEGORY_SIGNS = re.compile(r"(?i)\{|\slike\s|in\s*[\[(]\s*[^\W\d]")
"""Braces, `like`, or a word at the start of other brackets."""
_FIRST_TOKEN = Node.from_token(0)


@dataclass
class VariableDeclaration:
    """An `input`, `output` or `derived` statement, its model fields, and its term statements."""

    located: LocatedStatement
    fields: dict[str, Any]
    term_statements: list[LocatedStatement] = field(default_factory=list)

    @cached_property
    def term_origins(self) -> list[tuple[LocatedStatement, int]]:
        """For each term, its statement and its index among that statement's names."""
        return [
            (located, index)
            for located in self.term_statements
            for index in range(len(located.statement.tree.names.children))
        ]


class Document:
    """The parsed form of .fz text. Invalid statements are recorded and skipped.

    Parameters
    ----------
    text
        The .fz source text.
    file
        The file name for diagnostics.

    Raises
    ------
    RuleBaseError
        If `text` exceeds the size, rule or nesting limit.
    """

    def __init__(self, text: str, file: str = "<text>") -> None:
        self.file, self.lines = file, split_lines(text, file)
        self.statements: list[LocatedStatement] = []
        self.diagnostics: list[Diagnostic] = []
        """The errors that are detected before name resolution."""
        self.suppressed_names: set[str] = set()
        """Names that an invalid statement may have declared. They are not reported as unknown."""
        self.system: LocatedStatement | None = None
        self.incomplete_variables: set[str] = set()
        """Variables whose invalid declaration may have had categories or `like`."""
        self.constants: list[Constant] = []
        self.constant_origins: list[LocatedStatement] = []
        self.declarations: dict[str, list[VariableDeclaration]] = {
            field_name: [] for field_name in FIELD_BY_KEYWORD.values()
        }
        self.tables: list[list[LocatedStatement]] = []
        """For each table, the `table` statement followed by its rows."""
        self.rules: list[Rule] = []
        self.rule_origins: list[LocatedStatement | CellOrigin] = []
        self.requirements: list[Requirement] = []
        self.requirement_origins: list[LocatedStatement] = []
        statement_texts = list(split_statements(self.lines, file))
        self.constant_values, self._cycle_errors = read_constants(t for _, t in statement_texts)
        self._add_statements(statement_texts)
        self._fields = {item.fields["name"]: item.fields for item in self.all_declarations}
        self.inputs = self._build_variables(Input, "inputs")
        self.outputs = self._build_variables(Output, "outputs")
        self.derived = self._build_variables(Derived, "derived")
        variables = (*self.inputs, *self.outputs, *self.derived)
        self.terms_by_variable = find_term_owners(variables)
        """For each variable, its terms and categories, each with the variable that declares it."""
        self.categories = {item.name: item.categories for item in variables if item.categories}
        self._resolve_conclusions()
        for declaration in self.all_declarations:
            for located in declaration.term_statements:
                self._check_missing_with(located)
            for previous, located in pairwise(declaration.term_statements):
                self._check_missing_comma(previous.statement, located)

    @property
    def all_declarations(self) -> list[VariableDeclaration]:
        """The declarations of the inputs, then of the outputs, then of the derived variables."""
        return [item for items in self.declarations.values() for item in items]

    def _build_variables(self, variable_class: type[Variable], field_name: str) -> list[Variable]:
        default = {} if variable_class is Output else {"range": PLACEHOLDER_RANGE}
        return [
            variable_class.model_validate(
                default
                | item.fields
                | inherit_domain(item.fields, self._fields)
                | {"terms": [located.statement.value for located in item.term_statements]}
            )
            for item in self.declarations[field_name]
        ]

    def get_span(self, located: LocatedStatement, node: Node) -> SourceSpan:
        """Locate a node in the file.

        Parameters
        ----------
        located
            A statement of this document.
        node
            A node of that statement.

        Returns
        -------
        SourceSpan
            The node's source span, truncated to its first line.
        """
        text = located.statement.text
        start, stop = located.statement.get_offsets(node)
        line = located.line + text.count("\n", 0, start)
        column = start - text.rfind("\n", 0, start)
        length = min(stop - start, len(self.lines[line]) - column + 1)
        return SourceSpan(self.file, line + 1, column, max(1, length), self.lines[line])

    def _add_error(
        self, located: LocatedStatement, node: Node, code: str, message: str, hint: str
    ) -> None:
        span = self.get_span(located, node)
        self.diagnostics.append(Diagnostic(code, "error", message, hint, span))

    def _add_statements(self, statement_texts: list[tuple[int, str]]) -> None:
        declaration: VariableDeclaration | None = None
        table: list[LocatedStatement] = []
        report_orphan_term = True
        for line, text in statement_texts:
            if len(self.diagnostics) >= MAX_ERRORS:
                message = f"parsing stopped here, after {MAX_ERRORS:,} errors"
                span = SourceSpan(self.file, line + 1)
                hint = "check that this is a .fz file."
                self.diagnostics.append(Diagnostic("limit", "error", message, hint, span))
                self.rules, self.rule_origins = [], []
                return
            is_divider = table and TABLE_DIVIDER.fullmatch(normalize_text(text))
            if is_divider and (len(table) == 2 or "--" in normalize_text(text)):
                continue
            statement = build_statement(text, self.constant_values)
            self.statements.append(located := LocatedStatement(line, statement))
            for error in statement.errors:
                self._add_error(located, *error)
            kind = statement.tree.kind
            if statement.failure:
                kind = STATEMENT_KINDS.get(infer_statement_keyword(statement), "unknown")
            if (kind == "constant" or statement.failure) and self._add_constant(located):
                continue
            if kind == "row":
                if not table and not statement.failure:
                    message = "this row is not in a table"
                    hint = "put a line above it that names the output: table force"
                    self._add_error(located, statement.tree, "bad-table", message, hint)
                table.append(located)
                continue
            if table:
                self._add_table(table)
            table = [located] if kind in ("table", "unknown") else []
            if kind == "rule":
                if statement.value:
                    self.rules.append(statement.value)
                    self.rule_origins.append(located)
            elif kind == "requirement":
                if statement.value:
                    self.requirements.append(statement.value)
                    self.requirement_origins.append(located)
            elif kind == "system":
                if self.system and not statement.failure:
                    message = f"the system is already declared, on line {self.system.line + 1}"
                    self._add_error(located, _FIRST_TOKEN, "duplicate-name", message, "remove one.")
                self.system = self.system or located
            elif kind == "variable":
                declaration, report_orphan_term = self._add_variable(located), False
            elif kind == "term" and declaration and statement.value:
                declaration.term_statements.append(located)
            elif kind != "table":
                self.suppressed_names.update(_get_names_before(statement, "="))
                if "[" in statement.tokens and kind != "term":
                    declaration, report_orphan_term = None, False
                elif statement.value and report_orphan_term:
                    message = "this term belongs to no variable"
                    hint = "declare an input or an output above it: input speed in [0, 40]"
                    if statement.tree.value.is_number:
                        hint += f"\nFor a constant, write: const {' '.join(statement.tokens)}"
                    self._add_error(located, _FIRST_TOKEN, "syntax", message, hint)
                    report_orphan_term = False
        if table:
            self._add_table(table)

    def _add_constant(self, located: LocatedStatement) -> bool:
        """Return whether the statement declares a constant. An invalid one gets a placeholder."""
        if (name := get_constant_name(located.statement)) is None:
            return False
        if error := self._cycle_errors.get(name):
            self._add_error(located, Node.from_token(1), error.code, error.message, error.hint)
        self.constants.append(located.statement.value or Constant(name=name, value=1))
        self.constant_origins.append(located)
        return True

    def _add_variable(self, located: LocatedStatement) -> VariableDeclaration | None:
        statement = located.statement
        fields, keyword = statement.value, infer_statement_keyword(statement)
        if statement.failure or not fields:
            names = _get_names_before(statement, "in")[1:]
            self.suppressed_names.update([*names, "-".join(names)])
            if not names:
                return None
            name = "-".join(names) if "in" in statement.tokens else names[0]
            fields = {"name": name, "range": PLACEHOLDER_RANGE}
            fields |= {"formula": PLACEHOLDER_FORMULA} if keyword == "derived" else {}
        if (
            statement.errors
            and "categories" not in fields
            and _CATEGORY_SIGNS.search(statement.text)
        ):
            self.incomplete_variables.add(fields["name"])
        declaration = VariableDeclaration(located, fields)
        self.declarations[FIELD_BY_KEYWORD[keyword]].append(declaration)
        return declaration

    def _add_table(self, statements: list[LocatedStatement]) -> None:
        if (rules := build_table_rules(statements, self._add_error)) is not None:
            self.tables.append(statements)
            self.rules.extend(rule for rule, _ in rules)
            self.rule_origins.extend(origin for _, origin in rules)

    def _check_missing_with(self, located: LocatedStatement) -> None:
        """Report an option without its `with`, which would otherwise parse as an unused term."""
        statement = located.statement
        names, value = statement.tree.names, statement.tree.value
        option, value_name = statement.get_builtin_name(names), statement.get_name(value)
        has_named_value = (
            option in SCOPES["system"]
            and value.kind == "name"
            and value_name not in self.value_names
        )
        is_number = value.is_number or (value.kind == "name" and value_name in self.constant_values)
        if not has_named_value and not (option in NUMERIC_OPTIONS and is_number):
            return
        if has_named_value or statement.get_name(names) not in self._used_terms:
            self.suppressed_names.update([value_name] * has_named_value)
            text = "".join(statement.tokens[value.start : value.stop])
            message = f'missing "with" before the option {option}'
            hint = f"write: with {option} = {text}\nIf it is a term, put its value in parentheses."
            self._add_error(located, names, "bad-option", message, hint)

    def _check_missing_comma(self, previous: Statement, located: LocatedStatement) -> None:
        """Report `lower-height = 0.8` on its own line, after a term with another such option."""
        statement, tree = located.statement, located.statement.tree
        option = statement.get_builtin_name(tree.names)
        if (
            option in OPTIONS_BY_SCOPE["partition"]
            and tree.value.is_number
            and statement.get_name(tree.names) not in self._used_terms
            and any(
                previous.get_builtin_name(node).startswith("lower")
                for node in previous.tree.options.children
            )
        ):
            message = f'missing "," before the option {option}'
            hint = 'end the line above with ",".\nIf it is a term, put its value in parentheses.'
            self._add_error(located, tree.names, "bad-option", message, hint)

    @cached_property
    def _used_terms(self) -> set[str | None]:
        in_premises = {clause.term for rule in self.rules for clause in rule.get_clauses()}
        return in_premises | {part.term for rule in self.rules for part in rule.conclusions}

    def is_formula_name(self, output: str, name: str) -> bool:
        """Decide whether the conclusion `output is name` is a formula rather than a term.

        Parameters
        ----------
        output
            The name of the concluded variable.
        name
            The bare name after `is`.

        Returns
        -------
        bool
            True if `name` is in `value_names`, and `output` exists and has no such term.
        """
        return name in self.value_names and name not in self.terms_by_variable.get(output, [name])

    @cached_property
    def value_names(self) -> set[str]:
        """The names that a formula can read."""
        return {*self.terms_by_variable, *self.constant_values, "pi"}

    def _resolve_conclusions(self) -> None:
        names, classes = self.value_names, self.categories
        for index, rule in enumerate(self.rules):
            if any(
                p.term in names or (p.formula and p.variable in classes) for p in rule.conclusions
            ):
                conclusions = map(self._resolve_conclusion, rule.conclusions)
                self.rules[index] = rule.replace(conclusions=conclusions)

    def _resolve_conclusion(self, conclusion: Conclusion) -> Conclusion:
        output, name = conclusion.variable, conclusion.term or ""
        if output in self.categories and (term := get_number_category(vars(conclusion))):
            return intern_conclusion(variable=output, term=term)
        if (
            conclusion.hedges
            or name in self.suppressed_names
            or not self.is_formula_name(output, name)
        ):
            return conclusion
        formula = Formula(postfix=("pi()" if name == "pi" else name,))
        return intern_conclusion(variable=output, formula=formula)


def _get_names_before(statement: Statement, delimiter: str) -> list[str]:
    tokens = statement.tokens
    prefix = tokens[: tokens.index(delimiter)] if delimiter in tokens[1:] else tokens
    return [parse_name(token) for token in prefix if get_token_type(token) in NAME_TOKEN_TYPES]
