"""The outline of a document: its constants, and its variables with their terms."""

from typing import Literal, NamedTuple

from fuzzylang.diagnostics import SourceSpan
from fuzzylang.language import Document, occurrences


class Symbol(NamedTuple):
    """A declared name. `kind` names a member of the protocol's `SymbolKind`."""

    name: str
    kind: Literal["Constant", "Variable", "EnumMember"]
    span: SourceSpan
    children: list[Symbol]


def get_symbols(document: Document) -> list[Symbol]:
    """List the declarations of a document.

    Parameters
    ----------
    document
        The parsed text, which may contain errors.

    Returns
    -------
    list[Symbol]
        The constants and variables in source order. Categories and terms are their children.
    """
    symbols: list[Symbol] = []
    variable: Symbol | None = None
    for span, name, term, is_declaration in occurrences(document):
        if not is_declaration or not (name if term is None else term):
            continue
        if term is None and name in document.constant_values:
            symbols.append(Symbol(name, "Constant", span, []))
        elif term is None:
            symbols.append(variable := Symbol(name, "Variable", span, []))
        elif variable:
            variable.children.append(Symbol(term, "EnumMember", span, []))
    return symbols
