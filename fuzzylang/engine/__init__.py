"""From a rule-base to results: `compiler` builds a program of `kernels`, and a backend runs it."""

from fuzzylang.engine.controller import Controller
from fuzzylang.engine.engine import Engine
from fuzzylang.engine.entry_points import EngineLike, compile, explain, to_engine
from fuzzylang.engine.row_errors import RowError, RowErrors, RowStatus
from fuzzylang.engine.trace import Trace

__all__ = [
    "Controller",
    "Engine",
    "EngineLike",
    "RowError",
    "RowErrors",
    "RowStatus",
    "Trace",
    "compile",
    "explain",
    "to_engine",
]
