"""The Fuzzy Markup Language of IEEE 1855."""

from fuzzylang.formats.dialects import write_dialect
from fuzzylang.formats.fml.jfml import JfmlWriter
from fuzzylang.formats.fml.reader import loads
from fuzzylang.formats.fml.writer import FmlWriter
from fuzzylang.model import RuleBase

__all__ = ["dumps", "loads"]


def dumps(rulebase: RuleBase, dialect: str = "jfml") -> str:
    """Return the text of an FML file, for JFML or for any tool that follows "ieee1855"."""
    writers = {"jfml": JfmlWriter.format_file, "ieee1855": FmlWriter.format_file}
    return write_dialect(writers, dialect, rulebase)
