"""From a rule-base to a C file and its header."""

import re
from collections.abc import Callable
from pathlib import Path

from fuzzylang import files, ir
from fuzzylang.diagnostics import FuzzyError, InputError
from fuzzylang.export import c_syntax
from fuzzylang.export.controller import ControllerCode
from fuzzylang.export.interface import BANNER_PATTERN, Interface
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.model import RuleBase
lazy from fuzzylang.control import FuzzyPID
lazy from fuzzylang.export.float32_validation import validate_float32
lazy from fuzzylang.export.pid.c_code import PIDCode
lazy from fuzzylang.export.self_test import format_self_test
lazy from fuzzylang.export.table.builder import DEFAULT_TOLERANCE as TABLE_TOLERANCE
lazy from fuzzylang.export.table.exporter import write_table

_SUFFIXES = (".c", ".cpp", ".cc")
_STANDARD_HEADERS = (
    "assert ctype errno features float inttypes limits math stddef stdint stdio stdlib string"
)


def export_c(
    rulebase: RuleBaseLike | FuzzyPID,
    path: files.StrPath,
    *,
    name: str | None = None,
    precision: str = "double",
    self_test: bool = False,
    tolerance: float | None = None,
    table: bool = False,
    report: Callable[[str], object] | None = None,
) -> tuple[Path, Path]:
    """Write a rule-base as self-contained C99, with a header beside it, and return both paths.

    Parameters
    ----------
    rulebase
        A `RuleBase`, an engine, or the path of a rule file. A `FuzzyPID` also gets the
        function `NAME_step` and the struct `NAME_state`.
    path
        The `.c` or `.cpp` file. An existing file is replaced only if `export_c` wrote it.
    name
        The function is `NAME_evaluate`. The default is the name of the file.
    precision
        "double" or "float".
    self_test
        Whether to add a `main` that checks points computed by the engine.
    tolerance
        The largest error allowed in an output, as a fraction of its range. The default is 1e-9,
        1e-4 in float, or 0.01 for a table.
    table
        Whether to write an integer lookup table instead of exact code.
    report
        Is called with text that gives the memory use and the result of the accuracy check.

    Returns
    -------
    tuple of Path
        The source file and the header.

    Raises
    ------
    InputError
        If an argument is invalid.
    FuzzyError
        If float code or a table exceeds `tolerance`, or if a file cannot be written.
    """
    pid, rulebase = get_pid(rulebase), to_rulebase(rulebase)
    if table and pid:
        raise InputError(
            "a fuzzy PID computes in floating point, and a table in integers: choose float, or "
            "export only the rule-base (pid.rulebase, or --rules-only)"
        )
    if precision not in ("double", "float"):
        raise InputError(f'precision must be "double" or "float", got {precision!r}')
    is_float32 = precision == "float"
    if table and is_float32:
        raise InputError("a table computes in integers: choose either a table or float")
    if tolerance is None:
        tolerance = TABLE_TOLERANCE if table else 1e-4 if is_float32 else 1e-9
    if not 0 < tolerance < 1:
        raise InputError(f"tolerance must be between 0 and 1, such as 1e-3, got {tolerance}")
    source = Path(path)
    header = _get_header_path(source)
    validate_replaceable(source)
    validate_replaceable(header)
    name = choose_function_prefix(name, source, rulebase)
    if table:
        summary = write_table(rulebase, source, header, name, tolerance, self_test=self_test)
        if report:
            report(summary)
        return source, header

    interface = Interface(ir.resolve_rulebase(rulebase), name, is_float32)
    pid_code = PIDCode(interface, pid.settings) if pid else None
    code = ControllerCode(interface, header.name, rulebase.rules)
    summaries = [validate_float32(code, tolerance)] if is_float32 else []
    sections = [
        *code.sections,
        pid_code.format_definition() if pid_code else [],
        format_self_test(interface, tolerance) if self_test else [],
    ]

    # Both temporary files are complete before either is renamed.
    with files.replace_atomically(source) as temporary_source:
        temporary_source.write_bytes(c_syntax.join_sections(*sections).encode())
        files.write_text(header, code.header + (pid_code.format_header() if pid_code else ""))
    if report:
        report("\n".join([*summaries, code.memory_summary]))
    return source, header


def get_pid(source: object) -> FuzzyPID | None:
    """Return `source` if it is a `FuzzyPID`. A rule-base does not import that class."""
    return source if not isinstance(source, RuleBase) and isinstance(source, FuzzyPID) else None


def _get_header_path(source: Path) -> Path:
    if source.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"cannot write C to {source}: give a name that ends in .c or .cpp "
            "(the other targets are .st and .fmu)"
        )
    if re.search(r"""["'\\]|\?\?""", source.name) or not source.name.isprintable():
        raise InputError(
            f"C cannot #include a file named like {source.name!r}: choose another name"
        )
    header = source.with_suffix(".h")
    if source.stem.lower() in _STANDARD_HEADERS.split():
        raise InputError(f"{header.name} would hide C's own header: choose another name")
    return header


def validate_replaceable(path: Path, banner: re.Pattern[str] = BANNER_PATTERN) -> None:
    """Raise unless `path` is absent, empty, or starts with the banner that export writes."""
    try:
        if not path.is_file():
            return
        with path.open("rb") as file:
            prefix = file.read(100_000)
    except OSError as error:
        raise FuzzyError(f"cannot write {path}: {error.strerror}") from None
    if prefix and not banner.match(prefix.decode("utf-8-sig", "replace")):
        raise FuzzyError(
            f"{path} exists, and export did not write it: move it, or choose another name"
        )


def choose_function_prefix(preferred_name: str | None, source: Path, rulebase: RuleBase) -> str:
    """Return `preferred_name` as an identifier, or else one from the file or system name."""
    if preferred_name is None:
        name = (
            c_syntax.to_identifier(source.stem)
            or c_syntax.to_identifier(rulebase.name or "")
            or "controller"
        )
        return f"fuzzy_{name}" if name[0].isdigit() else name
    if not re.fullmatch("[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", preferred_name):
        raise InputError(
            f"{preferred_name!r} cannot name a C function: use ASCII letters, digits and "
            "underscores, such as fan_2"
        )
    return c_syntax.to_identifier(preferred_name)
