"""The Fuzzy Control Language of IEC 61131-7."""

from fuzzylang.formats.fcl.reader import loads
from fuzzylang.formats.fcl.writer import dumps

__all__ = ["dumps", "loads"]
