"""`fuzzylang tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fuzzylang.cli import training_options
from fuzzylang.cli.arguments import (
    DecimalOption,
    JsonOption,
    RulesArgument,
    SetOption,
    SheetOption,
    load_rulebase,
)
from fuzzylang.cli.console import print_message, show_progress
from fuzzylang.cli.training_options import DataArgument, OutputOption, PlotOption, SeedOption
from fuzzylang.diagnostics import FuzzyError
lazy from fuzzylang import files, language, learning, tables
lazy from fuzzylang.data.columns import get_input_specs
lazy from fuzzylang.data.ranges import count_outside, describe_counts
lazy from fuzzylang.learning.core.datasets import find_named_outputs, match_targets
lazy from fuzzylang.model import RuleBase


def command(
    rules: RulesArgument,
    data: DataArgument,
    output: OutputOption = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="Overwrite RULES.")] = False,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="A column to fit, if not those named after outputs."),
    ] = None,
    move: Annotated[
        str, typer.Option(metavar="PARTS", help="Any of conclusions,terms,weights,constants.")
    ] = "conclusions,terms",
    pin: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep a variable, term or number: speed.slow, rule3."),
    ] = None,
    per_rule: Annotated[
        bool, typer.Option("--per-rule", help="Give each rule its own copy of its conclusion.")
    ] = False,
    symmetric: Annotated[
        bool, typer.Option("--symmetric", help="Preserve odd or even symmetry.")
    ] = False,
    width_limits: Annotated[
        bool, typer.Option(help="Keep each term between a third of and three times its width.")
    ] = True,
    keep_requirements: Annotated[
        bool, typer.Option(help="Keep each requirement that holds, even if the fit is worse.")
    ] = True,
    holdout: Annotated[
        float,
        typer.Option(
            min=0, max=0.9, metavar="FRACTION", help="The fraction of rows for early stopping."
        ),
    ] = 0.2,
    validation: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table for early stopping, instead of --holdout."),
    ] = None,
    steps: Annotated[
        int, typer.Option(min=1, metavar="N", help="The maximum number of steps.")
    ] = 100,
    seed: SeedOption = 0,
    plot: PlotOption = None,
    json: JsonOption = False,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
    constants: SetOption = None,
) -> None:
    """Fit a rule-base's numbers to a table of inputs and outputs.

    In a .fz file only numbers change: comments and tables stay, except with --per-rule.

    Examples:
      fuzzylang tune cruise.fz log.csv -o tuned.fz --plot fit.png
      fuzzylang tune tipper.fz tips.csv -o tuned.fz --move conclusions --pin tip.average
    """
    if in_place and output:
        raise typer.BadParameter("give either -o or --in-place.")
    if output and output.is_file() and rules.is_file() and output.samefile(rules):
        raise typer.BadParameter(f"{output} is also an input: to write over it, use --in-place.")
    if in_place and rules.suffix.lower() not in ((".json",) if per_rule else (".fz", ".json")):
        raise typer.BadParameter(
            f"--in-place would drop the comments and descriptions of {rules}: use -o."
        )
    output = rules if in_place else output
    training_options.check_destinations(output, plot, json, data, validation or data)

    rulebase = load_rulebase(rules, constants)
    original = files.read_bytes(rules)
    inputs = get_input_specs(rulebase)
    targets = match_targets(rulebase, target or _find_targets(rulebase, data, sheet))

    def read_data(path: Path | str) -> tuple[Any, Any]:
        mark = decimal.mark if decimal else None
        table = tables.read(path, [*inputs, *targets.values()], decimal=mark, sheet=sheet)
        values = table.values
        outside = describe_counts(inputs, count_outside(inputs, values), len(values))
        for note in (*table.notes, *outside):
            print_message(f"note: {note}")
        return values[:, : len(inputs)], dict(zip(targets, values.T[len(inputs) :], strict=True))

    X, y = read_data(data)
    held_out = read_data(validation) if validation else holdout
    with show_progress("tuning") as advance:
        fit = learning.tune(
            rulebase,
            X,
            y,
            move=move,
            pin=pin or (),
            per_rule=per_rule,
            symmetric=symmetric,
            width_limits=width_limits,
            keep_requirements=keep_requirements,
            holdout=held_out,
            steps=steps,
            seed=seed,
            progress=advance,
        )
    tuned = fit.rulebase
    if in_place and files.read_bytes(rules) != original:
        raise FuzzyError(f"{rules} changed during tuning, and was not replaced: run tune again.")
    if rules.suffix.lower() == ".fz" and not per_rule:
        content = files.edit_text(original, str(rules), lambda text: language.rewrite(text, tuned))
    else:
        content = language.dumps(tuned).encode()
    training_options.write_fit_result(fit, content, output, json)
    if plot:
        training_options.save_fit_plot(plot, tuned, X, y, before=rulebase)


def _find_targets(rulebase: RuleBase, data: str, sheet: str | None) -> list[str]:
    """Return the outputs that the table has a column for, or all of them if it has none."""
    names = [output.name for output in rulebase.outputs]
    if len(names) == 1 or not Path(data).is_file():
        return names
    with tables.open_table(data, rulebase.inputs, sheet) as table:
        return find_named_outputs(rulebase, table.labels) or names
