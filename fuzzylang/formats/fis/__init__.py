"""MATLAB's and Octave's .fis files."""

from fuzzylang.formats.fis.reader import loads
from fuzzylang.formats.fis.writer import dumps

__all__ = ["dumps", "loads"]
