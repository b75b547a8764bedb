"""A language and an exact, fast engine for fuzzy rule-bases.

The imports below are the public API. Each is lazy, so that commands start quickly.
"""

from fuzzylang import version as _version
lazy from fuzzylang import (
    analysis as analysis,
    language as language,
    learning as learning,
    plot as plot,
    tables as tables,
)
lazy from fuzzylang.analysis import Explanation as Explanation, check as check, explain as explain
lazy from fuzzylang.control import (
    FuzzyPID as FuzzyPID,
    PIDTuning as PIDTuning,
    Response as Response,
    SimulationError as SimulationError,
    simulate as simulate,
    tune_pid as tune_pid,
)
lazy from fuzzylang.diagnostics import (
    Diagnostic as Diagnostic,
    FuzzyError as FuzzyError,
    FuzzyWarning as FuzzyWarning,
    InputError as InputError,
    MissingExtra as MissingExtra,
    NoRuleFired as NoRuleFired,
    RuleBaseError as RuleBaseError,
    SourceSpan as SourceSpan,
    UndefinedResult as UndefinedResult,
)
lazy from fuzzylang.engine import (
    Controller as Controller,
    Engine as Engine,
    RowError as RowError,
    RowErrors as RowErrors,
    RowStatus as RowStatus,
    compile as compile,
)
lazy from fuzzylang.export import (
    export_c as export_c,
    export_fmu as export_fmu,
    export_st as export_st,
)
lazy from fuzzylang.formats import convert as convert, dumps as dumps, load as load, save as save
lazy from fuzzylang.integrations.control import io_system as io_system
lazy from fuzzylang.integrations.sklearn import (
    FuzzyClassifier as FuzzyClassifier,
    FuzzyRegressor as FuzzyRegressor,
)
lazy from fuzzylang.language import formula as formula, loads as loads, rule as rule
lazy from fuzzylang.learning import (
    Adapter as Adapter,
    Approximator as Approximator,
    Fit as Fit,
    Perceptron as Perceptron,
    approximate as approximate,
    learn as learn,
    minimax as minimax,
    radial_basis as radial_basis,
    train as train,
    tune as tune,
)
lazy from fuzzylang.model import (
    Always as Always,
    And as And,
    Comparison as Comparison,
    Conclusion as Conclusion,
    Constant as Constant,
    Derived as Derived,
    Formula as Formula,
    Hedge as Hedge,
    Hedged as Hedged,
    Input as Input,
    Is as Is,
    Options as Options,
    Or as Or,
    Otherwise as Otherwise,
    Output as Output,
    Partition as Partition,
    Rule as Rule,
    RuleBase as RuleBase,
    Term as Term,
)

__version__ = _version.VERSION

# `import *` and `help` load every listed name, so those that need an extra are left out.
_UNLISTED = {"FuzzyClassifier", "FuzzyRegressor", "version"}
__all__ = sorted({name for name in globals() if not name.startswith("_")} - _UNLISTED)


def __dir__() -> list[str]:
    return __all__
