"""The FuzzyLite Language."""

from fuzzylang.formats.fll.reader import loads
from fuzzylang.formats.fll.writer import dumps

__all__ = ["dumps", "loads"]
