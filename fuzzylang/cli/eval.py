"""`fuzzylang eval`."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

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
    validate_output_path,
)
from fuzzylang.cli.console import print_json, print_message, show_progress
from fuzzylang.cli.input_warnings import report_outside_point
lazy from fuzzylang import tables
lazy from fuzzylang.data.columns import get_input_specs
lazy from fuzzylang.data.results import to_numpy
lazy from fuzzylang.engine import Controller, compile
lazy from fuzzylang.engine.details import DetailOptions
lazy from fuzzylang.engine.table_evaluation import TableEvaluation
lazy from fuzzylang.model import RuleBase
lazy from fuzzylang.tables import writing
lazy from fuzzylang.tables.table import Block


def command(
    rules: RulesArgument,
    values: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="VALUES",
            help="NAME=VALUE for each input, values in order, a table, or - for standard input.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write the table to .csv, .tsv, .xlsx, .json or .parquet."
        ),
    ] = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Add the term that best names each result.")
    ] = False,
    degrees: Annotated[
        bool, typer.Option("--degrees", help="Add the aggregated strength of each output term.")
    ] = False,
    reasons: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", show_default=False, help="Add the N strongest rules of each output."
        ),
    ] = 0,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add the probability of each class.")
    ] = False,
    constants: SetOption = None,
    json: JsonOption = False,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
) -> None:
    """Evaluate a rule-base at one point, or on every row of a table.

    A table is CSV, TSV, .xlsx or Parquet, with a header that names the inputs. It is written with
    a column added for each output.

    Examples:
      fuzzylang eval cruise.fz speed-error=2
      fuzzylang eval tipper.fis 7 8 --json
      fuzzylang eval cruise.fz log.csv -o results.csv
      fuzzylang eval credit.fz applicants.xlsx --labels --reasons 3 -o scored.xlsx
    """
    rulebase = load_rulebase(rules, constants)
    options = DetailOptions(labels, degrees, reasons, probabilities)
    arguments = values or (["-"] if _has_piped_input() else [])
    if is_table_argument(arguments, get_input_specs(rulebase)):
        validate_output_path(output, rules, arguments[0])
        if output and json and output.suffix.lower() != ".json":
            raise typer.BadParameter("with --json, give -o a .json file.")
        output_path = None if str(output) == "-" else output
        mark = decimal.mark if decimal else None
        _evaluate_table(rulebase, arguments[0], output_path, options, json, mark, sheet)
    elif output or decimal or sheet:
        raise typer.BadParameter("-o, --decimal and --sheet are for one table, not for values.")
    elif json:
        print_json(_evaluate_point(rulebase, arguments, options))
    else:
        for name, value in _evaluate_point(rulebase, arguments, options).items():
            print(f"{name} = {'' if value is None else value}".rstrip())


def _has_piped_input() -> bool:
    stream = sys.stdin and sys.stdin.buffer
    return isinstance(stream, io.BufferedReader) and not stream.isatty() and bool(stream.peek(1))


def _evaluate_point(
    rulebase: RuleBase, arguments: list[str], options: DetailOptions
) -> dict[str, Any]:
    engine = compile(rulebase, jit=False)
    point = parse_point(arguments, engine.input_specs)
    report_outside_point(engine.input_specs, point)
    result = engine(*point)
    if not any(options):
        return dict(
            zip(engine.outputs, result if isinstance(result, tuple) else [result], strict=True)
        )
    controller = Controller(engine)
    columns, _ = controller.evaluate_details([point], options)
    specs = controller.get_result_specs(options)
    return {spec.name: to_numpy(column).item() for spec, column in zip(specs, columns, strict=True)}


def _evaluate_table(
    rulebase: RuleBase,
    path: str,
    output_path: Path | None,
    options: DetailOptions,
    json: bool,
    decimal: str | None,
    sheet: str | None,
) -> None:
    if output_path:
        writing.validate_suffix(output_path)
    specs = get_input_specs(rulebase)
    with tables.open_table(path, specs, sheet) as table, show_progress(path) as update_progress:

        def report_progress(block: Block) -> None:
            # Rows that are printed to the terminal would overwrite the bar.
            if output_path or not sys.stdout.isatty():
                update_progress(block.progress, f"row {block.rows[-1]:,}")

        evaluation = TableEvaluation(rulebase, table, options, decimal, report_progress)
        if output_path:
            evaluation.save_table(output_path)
        else:
            writing.print_chunks(evaluation.format_json() if json else evaluation.format_text())
    for message in evaluation.iterate_messages():
        print_message(message)
