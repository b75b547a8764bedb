"""Finding the references to a constant, variable or term, and renaming it."""

import unicodedata

from fuzzylang.diagnostics import FuzzyError, SourceSpan
from fuzzylang.language.document import Document
from fuzzylang.language.editing.buffer import TextBuffer
from fuzzylang.language.references import Occurrence, occurrences
from fuzzylang.model import names


def validate_name(name: str, *, is_term: bool = False) -> str:
    """Return `name` in its normal form, or raise `FuzzyError` if it cannot be declared."""
    name = unicodedata.normalize("NFC", name.strip())
    if not names.is_name(name) or (name == "pi" and not is_term):
        raise FuzzyError(f'"{name}" cannot be a name. Try "{names.sanitize_name(name, "my")}".')
    return name


def rename_symbol(text: str, variable: str, term: str | None, new_name: str) -> str:
    """Rename a constant or variable or, if `term` is given, one of its terms or categories."""
    buffer = TextBuffer(text)
    owner = buffer.document.terms_by_variable.get(variable, {}).get(term or "", variable)
    target = Occurrence(SourceSpan(buffer.document.file), owner, term, is_declaration=True)
    new_name = validate_name(new_name, is_term=term is not None)
    for span in find_rename_spans(buffer.document, target, new_name):
        buffer.replace_span(span, new_name)
    return buffer.commit_edits()


def find_references(document: Document, target: Occurrence) -> list[Occurrence]:
    """Find every occurrence of one variable or term.

    Parameters
    ----------
    document
        The parsed text.
    target
        Any occurrence of the variable or term.

    Returns
    -------
    list[Occurrence]
        The occurrences in source order, including the declaration.
    """
    symbol = _get_symbol(target)
    return [occurrence for occurrence in occurrences(document) if _get_symbol(occurrence) == symbol]


def _get_symbol(occurrence: Occurrence) -> tuple[str, str | None]:
    return occurrence.variable, occurrence.term


def find_rename_spans(document: Document, target: Occurrence, new_name: str) -> list[SourceSpan]:
    """Validate a rename and find the text that it replaces.

    Parameters
    ----------
    document
        The parsed text.
    target
        Any occurrence of the variable or term to rename.
    new_name
        The replacement name.

    Returns
    -------
    list[SourceSpan]
        The spans to replace with `new_name`, in source order.

    Raises
    ------
    FuzzyError
        If `new_name` is invalid, is already declared, or would change how a name resolves.
    """
    new_name = validate_name(new_name, is_term=target.term is not None)
    if target.term is None:
        others = sorted(document.value_names - {target.variable, "pi"})
        conflicts = [
            name for name in others if names.normalize_name(name) == names.normalize_name(new_name)
        ]
    else:
        # The term is also in each variable that inherits it. Categories are matched loosely.
        is_category = target.term in document.categories.get(target.variable, ())
        normalize = names.normalize_category if is_category else str
        conflicts = [
            name
            for owners in document.terms_by_variable.values()
            if owners.get(target.term) == target.variable
            for name in owners
            if name != target.term and normalize(name) == normalize(new_name)
        ]
    if conflicts:
        raise FuzzyError(f'"{conflicts[0]}" is already declared.')
    spans = [occurrence.span for occurrence in find_references(document, target)]
    lines = list(document.lines)
    for span in reversed(spans):
        line, start = lines[span.line - 1], span.column - 1
        lines[span.line - 1] = line[:start] + new_name + line[start + span.length :]

    def get_renamed_symbol(occurrence: Occurrence) -> tuple[str, str | None]:
        variable, term = _get_symbol(occurrence)
        if variable != target.variable or target.term not in (None, term):
            return variable, term
        return (new_name, term) if target.term is None else (variable, new_name)

    actual = list(map(_get_symbol, occurrences(Document("\n".join(lines)))))
    if actual != list(map(get_renamed_symbol, occurrences(document))):
        raise FuzzyError(f'"{new_name}" would change what a rule means. Choose another name.')
    return spans
