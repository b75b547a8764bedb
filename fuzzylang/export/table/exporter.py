"""From a rule-base to the C files of its table."""

from pathlib import Path

from fuzzylang import files
from fuzzylang.export import c_syntax
from fuzzylang.export.table.builder import tabulate_rulebase
from fuzzylang.export.table.c_code import TableCode
from fuzzylang.export.table.self_test import format_self_test
from fuzzylang.model import RuleBase


def write_table(
    rulebase: RuleBase, source: Path, header: Path, name: str, tolerance: float, *, self_test: bool
) -> str:
    """Write both files, and return the size and the worst error of each output's table."""
    code = TableCode(tabulate_rulebase(rulebase, tolerance), name)
    sections = code.format_sections(header.name)
    if self_test:
        sections.append(format_self_test(code))
    # Both temporary files are complete before either is renamed.
    with files.replace_atomically(source) as temporary_source:
        temporary_source.write_bytes(c_syntax.join_sections(*sections).encode())
        files.write_text(header, code.format_header())
    return code.table.format_summary()
