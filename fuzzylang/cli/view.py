"""`fuzzylang view`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.arguments import parse_input_values
from fuzzylang.cli.console import print_message
lazy from fuzzylang import formats, ir
lazy from fuzzylang.data.columns import get_input_specs
lazy from fuzzylang.designer.rule_file import RuleFile
lazy from fuzzylang.designer.server import run_server
lazy from fuzzylang.designer.session import Session
lazy from fuzzylang.plot.data.variables import select_outputs


def command(
    rules: Annotated[
        Path | None,
        typer.Argument(metavar="RULES", help="A rule file. Without one, choose an example."),
    ] = None,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="VALUES", help="NAME=VALUE: where a slider starts."),
    ] = None,
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The output to show first.")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 is any free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the address in the browser.")] = True,
) -> None:
    """Design a rule-base in the browser. It reloads the file when that changes.

    Examples:
      fuzzylang view
      fuzzylang view pendulum.fz
      fuzzylang view greenhouse.fz temperature=31 --variable vents
    """
    file, point = RuleFile.from_path(rules) if rules else None, {}
    if values or variable:
        if not rules:
            raise typer.BadParameter("--variable needs a rule file.")
        rulebase = formats.load(rules)
        point = parse_input_values(values or [], get_input_specs(rulebase))
        variable = variable and select_outputs(ir.resolve_rulebase(rulebase), variable)[0].name
    run_server(
        Session(file, point, variable), port=port, opens_browser=browser, report=print_message
    )
