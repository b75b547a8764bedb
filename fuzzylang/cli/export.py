"""`fuzzylang export`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.arguments import RulesArgument, SetOption, load_rulebase, validate_output_path
from fuzzylang.cli.console import print_message
lazy from fuzzylang.control import FuzzyPID
lazy from fuzzylang.export import export_c, export_fmu, export_st
lazy from fuzzylang.model import RuleBase
lazy from fuzzylang.model.pid_constants import declares_pid


def command(
    rules: RulesArgument,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .c file, whose header goes beside it; a .st file; or a .fmu file.",
        ),
    ],
    is_float32: Annotated[
        bool, typer.Option("--float", help="Compute in float, for small processors.")
    ] = False,
    table: Annotated[
        bool, typer.Option("--table", help="Write C as a lookup table of 16-bit integers.")
    ] = False,
    self_test: Annotated[
        bool, typer.Option("--self-test", help="Add a main that checks the C against the engine.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="Call the function NAME_evaluate. [default: FILE]"
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(
            metavar="FRACTION",
            help="The fraction of its range by which an output may differ from the engine's. "
            "[default: 1e-9; 1e-4 with --float; 0.01 for a table]",
        ),
    ] = None,
    rules_only: Annotated[
        bool, typer.Option("--rules-only", help="Omit the gains and state of a fuzzy PID.")
    ] = False,
    constants: SetOption = None,
) -> None:
    """Write a rule-base as C99, IEC 61131-3 Structured Text, or an FMU.

    A file that declares the constant dt and a gain, such as error-gain, is a fuzzy PID, and is
    exported with its gains and state.

    Examples:
      fuzzylang export pendulum.fz -o controller.c
      fuzzylang export pendulum.fz -o check.c --float --self-test
      fuzzylang export pendulum.fz -o controller.c --table
      fuzzylang export pendulum.fz -o controller.st
      fuzzylang export pendulum.fz -o controller.fmu
    """

    validate_output_path(output, rules)
    loaded = load_rulebase(rules, constants)
    is_pid = declares_pid(loaded.constants) and not rules_only
    rulebase: RuleBase | FuzzyPID = FuzzyPID(loaded) if is_pid else loaded
    suffix = output.suffix.lower()
    if suffix in (".st", ".fmu") and (is_float32 or self_test):
        raise typer.BadParameter(f"--float and --self-test apply to C, and not to {output}.")
    if suffix == ".st":
        path = export_st(rulebase, output, name=name, tolerance=tolerance, report=print_message)
        print_message(f"wrote {path}")
        return
    if suffix == ".fmu":
        if table or tolerance is not None:
            raise typer.BadParameter("an FMU is exact: --table and --tolerance do not apply.")
        print_message(f"wrote {export_fmu(rulebase, output, name=name, report=print_message)}")
        return
    precision = "float" if is_float32 else "double"
    source, header = export_c(
        rulebase,
        output,
        name=name,
        precision=precision,
        self_test=self_test,
        tolerance=tolerance,
        table=table,
        report=print_message,
    )
    print_message(f"wrote {source} and {header}")
