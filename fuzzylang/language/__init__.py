"""The .fz language: parsing, printing, formatting and rewriting."""

lazy from fuzzylang.language.document import Document
lazy from fuzzylang.language.formatter import format_text
lazy from fuzzylang.language.grids import tidy
lazy from fuzzylang.language.printer import dumps
lazy from fuzzylang.language.reader import build, formula, loads, rule
lazy from fuzzylang.language.references import Occurrence, occurrence_at, occurrences
lazy from fuzzylang.language.rewriter import rewrite

__all__ = [
    "Document",
    "Occurrence",
    "build",
    "dumps",
    "format_text",
    "formula",
    "loads",
    "occurrence_at",
    "occurrences",
    "rewrite",
    "rule",
    "tidy",
]
