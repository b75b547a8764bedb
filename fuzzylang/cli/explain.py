"""`fuzzylang explain`."""

from typing import Annotated

import typer

from fuzzylang.cli.arguments import (
    DecimalOption,
    JsonOption,
    RulesArgument,
    SetOption,
    SheetOption,
    is_table_argument,
    load_rulebase,
    parse_point,
)
from fuzzylang.cli.console import print_json, print_message
from fuzzylang.cli.input_warnings import report_outside_point
from fuzzylang.diagnostics import make_printable
lazy from fuzzylang.engine import compile
lazy from fuzzylang.engine.table_evaluation import read_point


def command(
    rules: RulesArgument,
    values: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="VALUES", help="NAME=VALUE for each input, values in order, or a table."
        ),
    ] = None,
    row: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The table's row, numbered as in a spreadsheet or an editor."
        ),
    ] = None,
    constants: SetOption = None,
    json: JsonOption = False,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
) -> None:
    """Show, for one point, the memberships and the rules that fire, with their shares.

    Examples:
      fuzzylang explain cruise.fz speed-error=2
      fuzzylang explain tipper.fis 7 8 --json
      fuzzylang explain credit.fz applicants.xlsx --row 12
    """
    engine, arguments = compile(load_rulebase(rules, constants), jit=False), values or []
    if is_table_argument(arguments, engine.input_specs):
        if row is None:
            raise typer.BadParameter(
                f"give NAME=VALUE for each input, or --row N to read {arguments[0]}."
            )
        mark = decimal.mark if decimal else None
        point, messages = read_point(engine.rulebase, arguments[0], row, mark, sheet)
        for message in messages:
            print_message(message)
    elif row is not None or decimal or sheet:
        raise typer.BadParameter("--row, --decimal and --sheet are for one table, not for values.")
    else:
        specs = [spec._replace(is_optional=True) for spec in engine.input_specs]
        point = parse_point(arguments, specs)
    report_outside_point(engine.input_specs, point)
    explanation = engine.explain(*point)
    if json:
        print_json(explanation.to_dict())
    else:
        print(*map(make_printable, str(explanation).split("\n")), sep="\n")
