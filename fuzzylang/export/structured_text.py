"""From a rule-base to a Structured Text file."""

from collections.abc import Callable
from pathlib import Path

from fuzzylang import files, ir
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.export.exporter import choose_function_prefix, get_pid, validate_replaceable
from fuzzylang.formats import RuleBaseLike, to_rulebase
lazy from fuzzylang.control import FuzzyPID
lazy from fuzzylang.export.pid.st_code import format_pid_block, remove_hold
lazy from fuzzylang.export.table.builder import tabulate_rulebase
lazy from fuzzylang.export.table.st_code import BANNER_PATTERN, FunctionBlock


def export_st(
    rulebase: RuleBaseLike | FuzzyPID,
    path: files.StrPath,
    *,
    name: str | None = None,
    tolerance: float | None = None,
    report: Callable[[str], object] | None = None,
) -> Path:
    """Write a rule-base as a lookup table in an IEC 61131-3 Structured Text function block.

    Parameters
    ----------
    rulebase
        A `RuleBase`, an engine, or the path of a rule file. For a `FuzzyPID`, `FB_name` is the
        controller with its state, and `FB_name_rules` is the table.
    path
        The `.st` file. An existing file is replaced only if `export_st` wrote it.
    name
        The block is called `FB_name`. The default is the name of the file.
    tolerance
        The largest error of an output, as a fraction of its range. The default is 0.01.
    report
        Is called with the size and the worst error of the tables, as text.

    Returns
    -------
    Path
        The file.

    Raises
    ------
    FuzzyError
        If no table meets `tolerance`, or `path` cannot be written.

    Examples
    --------
    >>> fuzzylang.export_st("pendulum.fz", "pendulum.st", report=print)  # doctest: +SKIP
    """
    pid, rulebase, path = get_pid(rulebase), to_rulebase(rulebase), files.to_path(path)
    if path.suffix.lower() != ".st":
        raise FuzzyError(f"cannot write Structured Text to {path}: give a name that ends in .st")
    validate_replaceable(path, BANNER_PATTERN)
    name = choose_function_prefix(name, path, rulebase)
    table = tabulate_rulebase(
        remove_hold(rulebase) if pid else rulebase, tolerance, is_float32=True
    )
    block = FunctionBlock(table, f"{name}_rules" if pid else name)
    text = block.format_text()
    if pid:
        hold = ir.resolve_rulebase(rulebase).outputs[0].hold
        text += "\n" + format_pid_block(block, name, pid.settings, hold)
    files.write_text(path, text)
    if report:
        report(table.format_summary())
    return path
