"""Arguments that stand for a rule-base: the rule-base, an object that holds one, or a path."""

import os
from collections.abc import Callable
from typing import Protocol

from fuzzylang.diagnostics import InputError
from fuzzylang.files import StrPath, read_text, to_path
from fuzzylang.model import RuleBase
lazy from fuzzylang.language.reader import loads


class HasRuleBase(Protocol):
    """An engine, a controller, a fit, or any other object that holds a rule-base."""

    @property
    def rulebase(self) -> RuleBase: ...


type RuleBaseLike = RuleBase | HasRuleBase | StrPath


def _load_fz_file(path: StrPath) -> RuleBase:
    if to_path(path).suffix.lower() != ".fz":
        raise InputError(
            f"expected the path of a .fz file, got {str(path)!r:.80}. "
            "fuzzylang.load reads other formats, and fuzzylang.loads reads text."
        )
    return loads(read_text(path), str(path))


def extract_rulebase(
    source: RuleBaseLike, load_file: Callable[[StrPath], RuleBase] = _load_fz_file
) -> RuleBase:
    """Return `source`, the rule-base that it holds, or `load_file(source)` if it is a path."""
    if isinstance(source, str | os.PathLike):
        return load_file(source)
    rulebase = getattr(source, "rulebase", source)
    if not isinstance(rulebase, RuleBase):
        raise InputError(f"expected a RuleBase, an engine or a path, not {type(source).__name__}")
    return rulebase
