"""The functions that take a rule-base, the path of a rule file, or an engine."""

from collections.abc import Mapping
from typing import Any

from fuzzylang.diagnostics import InputError
from fuzzylang.engine.engine import Engine
from fuzzylang.model import RuleBase
from fuzzylang.model.constants import override_constants
lazy from fuzzylang.engine.explanation import Explanation
lazy from fuzzylang.files import StrPath
lazy from fuzzylang.formats import RuleBaseLike, to_rulebase

type EngineLike = Engine | RuleBase | StrPath


def compile(
    rulebase: RuleBaseLike, *, constants: Mapping[str, float] | None = None, jit: bool = True
) -> Engine:
    """Compile a rule-base.

    Parameters
    ----------
    rulebase
        A rule-base, the path of a rule file, or an engine.
    constants
        Values that override the rule-base's named constants.
    jit
        Whether to run machine code. With False, the same kernels run as Python: each point is much
        slower, but Numba is not loaded, which suits a script that evaluates only a few.

    Returns
    -------
    Engine

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded, or `constants` makes the rule-base invalid.
    InputError
        If `constants` has an unknown name, or a value that is not a finite number.
    """
    if not isinstance(constants, Mapping | None):
        raise InputError(f"constants must be a mapping of names to numbers, got {constants!r:.60}")
    source = rulebase if isinstance(rulebase, RuleBase) else to_rulebase(rulebase)
    return Engine(override_constants(source, constants or {}), jit)


def to_engine(source: EngineLike, *, jit: bool = True) -> Engine:
    """Return `source` if it is an engine, and otherwise compile it."""
    return source if isinstance(source, Engine) else compile(source, jit=jit)


def explain(rulebase: EngineLike, /, *arguments: Any, **keywords: Any) -> Explanation:
    """Explain one point.

    Parameters
    ----------
    rulebase
        A rule-base, the path of a rule file, or an engine.
    *arguments, **keywords
        As for `Engine.explain`.

    Returns
    -------
    Explanation

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    InputError
        If an input is not given, or is invalid.
    """
    return to_engine(rulebase, jit=False).explain(*arguments, **keywords)
