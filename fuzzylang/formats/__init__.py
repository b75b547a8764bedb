"""Reading and writing rule files. The suffix of a path selects the format."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from fuzzylang import language
from fuzzylang.diagnostics import (
    FuzzyWarning,
    InputError,
    RuleBaseError,
    SourceSpan,
    format_list,
    format_suggestion,
    get_source_map,
)
from fuzzylang.files import StrPath, read_text, to_path, write_text
from fuzzylang.language.printer import format_requirement
from fuzzylang.language.sources import RuleBaseLike, extract_rulebase
from fuzzylang.model import RuleBase
lazy import fuzzylang.formats.fcl as _fcl
lazy import fuzzylang.formats.fis as _fis
lazy import fuzzylang.formats.fll as _fll
lazy import fuzzylang.formats.fml as _fml
lazy import fuzzylang.formats.json as _json
lazy from fuzzylang.formats.expansion import describe_category_codes

__all__ = ["SUFFIXES", "RuleBaseLike", "convert", "dumps", "load", "save", "to_rulebase"]

_MODULE_GETTERS: dict[str, Callable[[], ModuleType]] = {
    ".fz": lambda: language,
    ".json": lambda: _json,
    ".fis": lambda: _fis,
    ".t2fis": lambda: _fis,
    ".fll": lambda: _fll,
    ".fcl": lambda: _fcl,
    ".xml": lambda: _fml,
    ".fml": lambda: _fml,
}
"""Each module has `loads(text, file)` and `dumps(rulebase)`. The functions defer the imports."""
SUFFIXES = tuple(_MODULE_GETTERS)
WRITABLE_SUFFIXES = tuple(suffix for suffix in SUFFIXES if suffix != ".t2fis")
_NATIVE_SUFFIXES = (".fz", ".json")
_DIALECT_SUFFIXES = (".fcl", ".fis", ".xml", ".fml")


def _get_suffix(path: StrPath) -> str:
    """Return the suffix of a rule file in lower case, or raise if no format has it."""
    suffix = to_path(path).suffix.lower()
    if suffix not in SUFFIXES:
        if "\n" in str(path):
            raise InputError("expected a path, not text: fuzzylang.loads reads rules from text")
        message = f'"{suffix}" is not a suffix' if suffix else "the name lacks the suffix"
        hint = format_suggestion(suffix, SUFFIXES, "The suffix selects the format:")
        raise RuleBaseError.from_message(
            "unknown-format", f"{message} of a rule file", hint, SourceSpan(str(path))
        )
    return suffix


def load(path: StrPath) -> RuleBase:
    """Read a rule file.

    Parameters
    ----------
    path
        A .fz, .json, .fis, .t2fis, .fll, .fcl, .xml or .fml file.

    Returns
    -------
    RuleBase
        The validated rule-base.

    Raises
    ------
    RuleBaseError
        If the suffix is unknown, or the file is unreadable, invalid or uses an unsupported feature.
    """
    rulebase: RuleBase = _MODULE_GETTERS[_get_suffix(path)]().loads(read_text(path), str(path))
    return rulebase


def to_rulebase(source: RuleBaseLike) -> RuleBase:
    """Return the rule-base that an argument stands for.

    Parameters
    ----------
    source
        A rule-base, an object with a `rulebase` attribute such as an engine, or a path.

    Returns
    -------
    RuleBase
        `source`, its `rulebase`, or the content of the file.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    InputError
        If `source` has another type.
    """
    return extract_rulebase(source, load)


def dumps(rulebase: RuleBaseLike) -> str:
    """Serialize a rule-base as .fz text.

    Parameters
    ----------
    rulebase
        A rule-base, an engine, or the path of a rule file in any format.

    Returns
    -------
    str
        Text in the canonical layout, from which `loads` builds an equal rule-base.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    InputError
        If `rulebase` has another type.
    """
    return language.dumps(to_rulebase(rulebase))


def save(rulebase: RuleBaseLike, path: StrPath, *, dialect: str | None = None) -> None:
    """Write a rule-base to a file, with the same results or not at all.

    Parameters
    ----------
    rulebase
        A rule-base, an engine, or the path of a rule file.
    path
        The file to write. Its suffix selects the format.
    dialect
        The tool that will read the file: "fuzzylite", "jfuzzylogic" or "generic" for .fcl,
        "matlab" or "octave" for .fis, and "jfml" or "ieee1855" for FML.

    Raises
    ------
    RuleBaseError
        If the format cannot express the rule-base.
    InputError
        If the format has no such dialect, or `path` is the file that `rulebase` names.

    Warns
    -----
    FuzzyWarning
        For each variable whose categories or classes are written as numeric codes, and for
        requirements, which only .fz and .json keep.
    """
    _write_file(_load_source(rulebase, to_path(path)), path, dialect)


def convert(source: RuleBaseLike, target: StrPath, *, dialect: str | None = None) -> None:
    """Write a rule-base in another format. Unlike `save`, arrange grids as tables in .fz.

    Parameters
    ----------
    source
        The path of a rule file, a rule-base or an engine.
    target
        The file to write. Its suffix selects the format.
    dialect
        As for `save`.

    Raises
    ------
    RuleBaseError
        If `source` cannot be loaded, or the format cannot express it.
    InputError
        If the format has no such dialect, or `target` is the source file.

    Warns
    -----
    FuzzyWarning
        As for `save`.
    """
    is_fz, rulebase = _get_suffix(target) == ".fz", _load_source(source, target)
    _write_file(language.tidy(rulebase) if is_fz else rulebase, target, dialect)


def _load_source(source: RuleBaseLike, target: StrPath) -> RuleBase:
    """As `to_rulebase`, but raise if `target` is the source file, which would lose its comments."""

    def load_distinct_file(path: StrPath) -> RuleBase:
        rulebase = load(path)
        if to_path(target).exists() and to_path(target).samefile(to_path(path)):
            raise InputError(f"{target} is also the source: write to another file")
        return rulebase

    return extract_rulebase(source, load_distinct_file)


def _write_file(rulebase: RuleBase, path: StrPath, dialect: str | None) -> None:
    suffix = _get_suffix(path)
    if suffix not in WRITABLE_SUFFIXES:
        message, hint = f"{suffix} files are read, but not written", "write .fz or .fis."
        raise RuleBaseError.from_message("unsupported", message, hint, SourceSpan(str(path)))
    if dialect and suffix not in _DIALECT_SUFFIXES:
        raise InputError(f"only .fcl, .fis and FML files have dialects, not {path}")
    module = _MODULE_GETTERS[suffix]()
    try:
        text = module.dumps(rulebase, dialect) if dialect else module.dumps(rulebase)
    except RuleBaseError as error:
        alternatives = _describe_alternatives(rulebase, module)
        raise RuleBaseError(
            replace(diagnostic, hint=f"{diagnostic.hint}\n{alternatives}")
            for diagnostic in error.diagnostics
        ) from None
    write_text(path, text)
    if suffix not in _NATIVE_SUFFIXES:
        for message in describe_category_codes(rulebase):
            warnings.warn(message, FuzzyWarning, stacklevel=3)
        if calibrated := [o.name for o in rulebase.outputs if o.options.temperature is not None]:
            message = (
                f"{suffix} has no probabilities, so the option temperature of "
                f"{', '.join(calibrated)} is left out. The classes are unchanged."
            )
            warnings.warn(message, FuzzyWarning, stacklevel=3)
        if rulebase.requirements:
            names = (
                item.label or f'"{format_requirement(item)}"' for item in rulebase.requirements
            )
            message = f"{suffix} has no requirements, so these are left out: {', '.join(names)}"
            warnings.warn(message, FuzzyWarning, stacklevel=3)


def _describe_alternatives(rulebase: RuleBase, failed_module: ModuleType) -> str:
    """Return a hint that lists the formats that can express `rulebase`, by trying each."""
    suffixes = [".fz"]
    for suffix in (".fis", ".fll", ".fcl", ".xml"):
        if (module := _MODULE_GETTERS[suffix]()) is not failed_module:
            with suppress(RuleBaseError):
                module.dumps(rulebase)
                suffixes.append(suffix)
    source_map = get_source_map(rulebase)
    # Hints use the names of .fz options and shapes, which another format may not have.
    is_imported = source_map and Path(source_map.file).suffix.lower() in set(SUFFIXES) - {".fz"}
    prefix = "To make that change, convert to .fz and edit it there. " if is_imported else ""
    return f"{prefix}As it stands, it fits {format_list(suffixes)}."
