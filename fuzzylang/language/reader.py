"""The entry points that convert .fz text to a validated model."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from fuzzylang.diagnostics import (
    Diagnostic,
    ModelPath,
    RuleBaseError,
    SourceMap,
    SourceSpan,
    make_type_error,
)
from fuzzylang.language.document import Document
from fuzzylang.language.model_builder import build_statement
from fuzzylang.language.parser import tokenize_text
from fuzzylang.language.source_map import find_node
from fuzzylang.language.statement import Statement
from fuzzylang.language.statement_splitter import normalize_text
from fuzzylang.language.syntax_errors import diagnose_failure
from fuzzylang.model import Formula, Rule, RuleBase


def loads(text: str, file: str = "<text>") -> RuleBase:
    """Parse and validate .fz text.

    Parameters
    ----------
    text
        The .fz source text.
    file
        The file name for diagnostics.

    Returns
    -------
    RuleBase
        The rule-base that `text` declares.

    Raises
    ------
    RuleBaseError
        If `text` is invalid. Its `diagnostics` lists every error in source order.
    FuzzyError
        If `text` is not a string.
    """
    if not isinstance(text, str):
        raise make_type_error("the rules as text (fuzzylang.load takes a path)", text)
    if file == "<text>" and re.fullmatch(r"[^\n\r#=]+\.[A-Za-z]{2,4}", text):
        hint = "to read a file, use fuzzylang.load."
        raise RuleBaseError.from_message(
            "syntax", "expected .fz text, got a file name", hint, SourceSpan(file)
        )
    return build(Document(text, file))


def build(document: Document) -> RuleBase:
    """Validate a parsed document.

    Parameters
    ----------
    document
        The parsed text.

    Returns
    -------
    RuleBase
        The same rule-base as `loads` returns for the text.

    Raises
    ------
    RuleBaseError
        If the document is invalid. Its `diagnostics` lists every error in source order.
    """
    source = SourceMap(document.file, partial(_find_span, document))
    errors = list(document.diagnostics)
    system_fields = document.system.statement.value if document.system else None
    field_names = ("constants", "inputs", "derived", "outputs", "rules", "requirements")
    fields = {name: getattr(document, name) for name in field_names}
    try:
        rulebase = RuleBase.model_validate(fields | (system_fields or {}))
    except RuleBaseError as error:
        errors += _drop_cascading_errors(document, map(source.locate_diagnostic, error.diagnostics))
    if errors:
        # An error in a table heading is reported once for each rule in its row or column.
        unique = {(error.span, error.message): error for error in reversed(errors)}.values()
        raise RuleBaseError(sorted(unique, key=_get_position))
    source.attach_to(rulebase)
    return rulebase


def _find_span(document: Document, path: ModelPath) -> SourceSpan | None:
    location = find_node(document, path)
    return document.get_span(*location) if location else None


def _get_position(diagnostic: Diagnostic) -> tuple[int, int]:
    return (diagnostic.span.line, diagnostic.span.column) if diagnostic.span else (0, 0)


def _drop_cascading_errors(
    document: Document, diagnostics: Iterable[Diagnostic]
) -> Iterable[Diagnostic]:
    """Yield the diagnostics that are not caused by an error already reported."""
    suppressed, terms = document.suppressed_names, document.terms_by_variable
    reported_tokens: set[tuple[int, int]] = set()
    for diagnostic in diagnostics:
        if diagnostic.code == "incomplete" and document.diagnostics:
            continue
        if diagnostic.message.partition(" has no ")[0] in document.incomplete_variables:
            continue
        if diagnostic.code == "bad-requirement" and document.diagnostics:
            continue  # It may concern the placeholder of an invalid declaration.
        location = find_node(document, diagnostic.path)
        # The placeholder for an invalid comparison is `Otherwise`, which is invalid when nested.
        is_nested_otherwise = diagnostic.code == "bad-premise" and diagnostic.path[-1] == "premise"
        if is_nested_otherwise and location and location[0].statement.errors:
            continue
        if location and diagnostic.code.startswith("unknown-"):
            (line, statement), node = location
            name = statement.get_name(node)
            if name in suppressed or (line, node.start) in reported_tokens:
                continue
            # Two adjacent names parse as a hedge and a term, whatever the first one is.
            if diagnostic.code == "unknown-hedge" and node.stop < len(statement.tokens):
                joined_name = "-".join(statement.tokens[node.start : node.start + 2])
                if any(joined_name in names for names in (suppressed, terms, *terms.values())):
                    reported_tokens.add((line, node.stop))
                    if joined_name in suppressed:
                        continue
                    hint = f"a name has no spaces: write {joined_name}"
                    diagnostic = replace(diagnostic, hint=hint)
                elif any(name in names for names in terms.values()):
                    reported_tokens.add((line, node.stop))
                    extra = statement.tokens[node.stop]
                    hint = (
                        f'"{name}" is a term, which ends its clause: remove "{extra}", '
                        f'or move it before "{name}" if it is a hedge.'
                    )
                    diagnostic = replace(diagnostic, hint=hint)
        yield diagnostic


def formula(text: str) -> Formula:
    """Parse one formula.

    Parameters
    ----------
    text
        An arithmetic expression, such as "2*x + sin(y)".

    Returns
    -------
    Formula
        The parsed formula.

    Raises
    ------
    RuleBaseError
        If `text` is not a valid formula.
    """
    if re.match(r"\s*[\w-]+(\([^()]*\))?\s*=(?!=)", text):
        hint = 'give only what follows "=".'
        raise RuleBaseError.from_message(
            "syntax", "a formula has no left side", hint, SourceSpan("<formula>")
        )
    statement = Statement(f"y = {text}")
    result = None
    if statement.failure:
        usage = "a formula reads: 2*x + sin(y)"
        statement.errors.append(diagnose_failure(statement, statement.failure, usage))
    elif statement.tree.value.kind == "bounds":
        message, hint = "an interval is not one formula", "parse each of its ends separately."
        statement.add_error(statement.tree.value, "syntax", message, hint)
    elif not statement.tree.options:
        result = statement.build_formula(statement.tree.value)
    _raise_for_errors(statement, text, "<formula>")
    if not result:
        hint = 'remove "with" and what follows it.'
        raise RuleBaseError.from_message(
            "syntax", "a formula takes no options", hint, SourceSpan("<formula>")
        )
    return result


def rule(text: str) -> Rule:
    """Parse one rule.

    Parameters
    ----------
    text
        The text of one rule. A bare name in a conclusion is read as a term: write `(x)`
        for the variable or constant x, and `"2"` for the class 2.

    Returns
    -------
    Rule
        The parsed rule. Its names are resolved when it is added to a `RuleBase`.

    Raises
    ------
    RuleBaseError
        If `text` is not a valid rule.
    """
    statement = build_statement(text) if tokenize_text(normalize_text(text)) else None
    if statement:
        _raise_for_errors(statement, text, "<rule>")
    if not statement or not isinstance(statement.value, Rule):
        hint = "write: If speed is high Then brake is hard"
        raise RuleBaseError.from_message("syntax", "this is not a rule", hint, SourceSpan("<rule>"))
    return statement.value


def _raise_for_errors(statement: Statement, text: str, file: str) -> None:
    """Raise the statement's errors, located in `text`, which is a suffix of `statement.text`."""
    prefix_length = len(statement.text) - len(text)
    diagnostics = []
    for node, code, message, hint in statement.errors:
        start, stop = (max(0, offset - prefix_length) for offset in statement.get_offsets(node))
        span = SourceSpan(file, 1, start + 1, stop - start, text)
        diagnostics.append(Diagnostic(code, "error", message, hint, span))
    if diagnostics:
        raise RuleBaseError(diagnostics)
