"""From a rule-base to an FMU."""

import math
from collections.abc import Callable
from pathlib import Path
lazy import tempfile

from fuzzylang import files, ir
from fuzzylang.diagnostics import FuzzyError
from fuzzylang.export.exporter import (
    choose_function_prefix,
    export_c,
    get_pid,
    validate_replaceable,
)
from fuzzylang.export.interface import Status
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.model import RuleBase
lazy from fuzzylang.control import FuzzyPID
lazy from fuzzylang.export.fmu.archive import SIGNATURE_PATTERN, write_unit
lazy from fuzzylang.export.fmu.description import Unit, UnitVariable
lazy from fuzzylang.export.pid.fmu_unit import make_pid_unit

_WARNINGS = {
    Status.NO_RULE_FIRED: "No rule fired for an output, so it is NaN. Give it a default.",
    Status.UNDEFINED: "The formula of a rule that fired has no finite value, so its output is NaN.",
    Status.BAD_INPUT: "An input is NaN, infinite or not allowed, so outputs are NaN.",
}


def export_fmu(
    rulebase: RuleBaseLike | FuzzyPID,
    path: files.StrPath,
    *,
    name: str | None = None,
    report: Callable[[str], object] | None = None,
) -> Path:
    """Write a rule-base as an FMI 2.0 co-simulation unit around the exact C.

    The unit has its C sources, and a binary for this platform if `cc`, `gcc` or `clang` is found.

    Parameters
    ----------
    rulebase
        A `RuleBase`, an engine, or the path of a rule file. The unit of a `FuzzyPID` has the
        inputs `reference` and `measurement`, and the output `control`.
    path
        The `.fmu` file. An existing file is replaced only if `export_fmu` wrote it.
    name
        The model identifier. The default is the name of the file.
    report
        Is called with a line that says whether the unit has a binary.

    Returns
    -------
    Path
        The file.

    Raises
    ------
    FuzzyError
        If the compiler fails, or `path` cannot be written.

    Examples
    --------
    >>> fuzzylang.export_fmu("pendulum.fz", "pendulum.fmu")  # doctest: +SKIP
    """
    pid, rulebase, path = get_pid(rulebase), to_rulebase(rulebase), files.to_path(path)
    if path.suffix.lower() != ".fmu":
        raise FuzzyError(f"cannot write an FMU to {path}: give a name that ends in .fmu")
    validate_replaceable(path, SIGNATURE_PATTERN)
    identifier = choose_function_prefix(name, path, rulebase)
    if pid:
        unit = make_pid_unit(pid, identifier, _export_sources(pid, identifier))
    else:
        unit = make_unit(rulebase, identifier)
    binary_name = write_unit(unit, path)
    if report:
        reason = "no binary, since no C compiler (cc, gcc or clang) was found for this platform"
        report(f"the FMU has its C sources and {binary_name or reason}")
    return path


def _export_sources(source: RuleBase | FuzzyPID, identifier: str) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as directory:
        paths = export_c(source, Path(directory, f"{identifier}_rules.c"), name=identifier)
        return {path.name: path.read_text(encoding="utf-8") for path in paths}


def make_unit(rulebase: RuleBase, identifier: str) -> Unit:
    """Return the unit that calls the exact C of a rule-base."""
    system = ir.resolve_rulebase(rulebase)
    arguments = [f"values[{variable.index}]" for variable in system.inputs]
    arguments += [f"&values[{output.index}]" for output in system.outputs]
    body = [
        "(void)previous;",
        *(f"values[{y.index}] = previous[{y.index}];" for y in system.outputs if y.hold),
        f"switch ({identifier}_evaluate({', '.join(arguments)})) {{",
        *(f'case {status.constant}: return "{text}";' for status, text in _WARNINGS.items()),
        "default: return NULL;",
        "}",
    ]
    ports: tuple[ir.Input | ir.Output, ...] = (*system.inputs, *system.outputs)
    return Unit(
        identifier=identifier,
        name=system.name or identifier,
        variables=tuple(describe_variable(system, v) for v in ports),
        sources=_export_sources(rulebase, identifier),
        body=tuple(body),
    )


def describe_variable(system: ir.System, variable: ir.Input | ir.Output) -> UnitVariable:
    """Return an input or output. Categories are an Enumeration if their codes are integers."""
    codes, extent, start, dependencies = variable.codes, variable.range, None, list[int]()
    is_enumeration = all(code.is_integer() and abs(code) < 2**31 for code in codes)
    if isinstance(variable, ir.Input):
        start = codes[0] if codes else variable.range[0] / 2 + variable.range[1] / 2
    else:
        dependencies = sorted(system.get_input_reads(variable.index))
        if extent and variable.default is not None and not math.isnan(variable.default):
            extent = min(extent[0], variable.default), max(extent[1], variable.default)
    return UnitVariable(
        name=variable.name,
        causality="input" if isinstance(variable, ir.Input) else "output",
        unit=variable.unit,
        range=extent,
        start=start,
        items=dict(zip(variable.categories, map(int, codes), strict=True))
        if is_enumeration
        else {},
        dependencies=tuple(dependencies),
    )
