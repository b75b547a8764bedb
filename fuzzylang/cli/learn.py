"""`fuzzylang learn`."""

from typing import Annotated

import typer

from fuzzylang.cli import training_options
from fuzzylang.cli.arguments import DecimalOption, JsonOption, SheetOption
from fuzzylang.cli.console import print_message, show_progress
from fuzzylang.cli.training_options import DataArgument, OutputOption, PlotOption, SeedOption
from fuzzylang.diagnostics import InputError, format_list
lazy from fuzzylang import language, tables
lazy from fuzzylang.data.arrays import FloatArray
lazy from fuzzylang.data.matching import name_columns
lazy from fuzzylang.learning import learn
lazy from fuzzylang.learning.core.datasets import Dataset
lazy from fuzzylang.learning.induction.columns import select_columns
lazy from fuzzylang.learning.induction.weighting import ClassWeight


def command(
    data: DataArgument,
    target: Annotated[
        list[str], typer.Option(metavar="COLUMN", help="The column to predict. Repeat for several.")
    ],
    output: OutputOption = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option(
            "--input", metavar="COLUMN", help="An input; repeatable. [default: all others]"
        ),
    ] = None,
    rules: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The number of rules, one per cluster.")
    ] = None,
    terms: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="The number of terms per input of a grid."),
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="sparse, clusters, grid or wang-mendel.")
    ] = None,
    max_rules: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="For sparse: the rule limit. [default: 12]"),
    ] = None,
    max_conditions: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="For sparse: the limit per rule. [default: 3]"),
    ] = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=DIRECTION", help="For sparse: increasing or decreasing. Repeatable."
        ),
    ] = None,
    classes: Annotated[
        bool | None,
        typer.Option("--classes/--no-classes", help="Whether the target's numbers are classes."),
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS=WEIGHT", help="For sparse: repeatable, or the word balanced."),
    ] = None,
    sample_weight: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column with each row's weight.")
    ] = None,
    shape: Annotated[
        str | None, typer.Option(metavar="NAME", help="gaussian, bell or triangle.")
    ] = None,
    conclusions: Annotated[
        str | None, typer.Option(metavar="KIND", help="linear or constant.")
    ] = None,
    seed: SeedOption = 0,
    plot: PlotOption = None,
    json: JsonOption = False,
    decimal: DecimalOption = None,
    sheet: SheetOption = None,
) -> None:
    """Build a rule-base from a table. With no size given, one is chosen from the data.

    Examples:
      fuzzylang learn penguins.csv --target species -o penguins.fz
      fuzzylang learn loans.csv --target defaulted --monotone income=decreasing -o loans.fz
      fuzzylang learn cars.csv --target mpg -o cars.fz --plot fit.png
      fuzzylang learn cars.csv --target mpg --input weight --input year --terms 3 -o grid.fz
      fuzzylang learn tips.csv --target tip --method wang-mendel -o words.fz
    """
    training_options.check_destinations(output, plot, json, data)
    directions = _parse_assignments("--monotone", monotone) if monotone else None
    class_factors = _parse_class_weight(class_weight) if class_weight else None
    decimal_mark = decimal.mark if decimal else None
    dataset, weights = _read_dataset(data, inputs or [], target, sample_weight, decimal_mark, sheet)
    with show_progress("learning") as report_progress:
        fit = learn(
            dataset,
            None,
            method=method,
            max_rules=max_rules,
            max_conditions=max_conditions,
            monotone=directions,
            classes=classes,
            class_weight=class_factors,
            sample_weight=weights,
            rules=rules,
            terms=terms,
            shape=shape,
            conclusions=conclusions,
            seed=seed,
            progress=report_progress,
        )
    if not inputs:
        names = format_list(variable.name for variable in fit.rulebase.inputs)
        print_message(f"note: the inputs are {names}. To choose others, use --input.")
    header = "".join(f"# {line}\n" for line in str(fit).splitlines())
    text = fit.text or language.dumps(fit.rulebase)
    training_options.write_fit_result(fit, header + text, output, json)
    if plot:
        training_options.save_fit_plot(plot, fit.rulebase, *select_columns(dataset, fit.rulebase))


def _read_dataset(
    path: str,
    inputs: list[str],
    targets: list[str],
    weight_column: str | None,
    decimal: str | None,
    sheet: str | None,
) -> tuple[Dataset, FloatArray | None]:
    """Return the data set, and the weight of each row if there is a `weight_column`."""
    requested = [*inputs, *targets, *filter(None, [weight_column])]
    if duplicates := _find_duplicates(requested):
        raise typer.BadParameter(f"{format_list(duplicates)} is given twice.")
    table = tables.read(
        path, requested, others=not inputs, infer_categories=True, decimal=decimal, sheet=sheet
    )
    if not len(table.values):
        raise InputError(f"{path} has no rows below its header")
    if table.skipped:
        print_message(
            f"note: left out the columns with no values or no name: {format_list(table.skipped)}."
        )
    if duplicates := _find_duplicates([str(position + 1) for position in table.positions]):
        raise typer.BadParameter(f"column {format_list(duplicates)} is given twice.")
    if duplicates := _find_duplicates(table.names):
        raise InputError(
            f"{path} has several columns named {format_list(duplicates)}: rename or drop one"
        )
    if weight_column and table.categories[-1]:
        raise InputError(f"the weights in {weight_column} must be numbers, but they are text")
    column_names = name_columns(table.header)
    names = [column_names[position] for position in table.positions]
    stop = len(names) - bool(weight_column)
    if not (split := stop - len(targets)):
        raise InputError(f"{path} has no column for an input, beside the target")
    dataset = Dataset(
        table.values[:, :split],
        table.values[:, split:stop],
        names[:split],
        names[split:stop],
        table.units[:stop],
        categories=table.categories[:stop],
        has_fixed_inputs=bool(inputs),
    )
    return dataset, table.values[:, -1] if weight_column else None


def _parse_assignments(option: str, items: list[str]) -> dict[str, str]:
    parts = [item.rpartition("=") for item in items]
    if invalid := [value for name, _, value in parts if not name]:
        raise typer.BadParameter(f'{option} takes NAME=VALUE, got "{invalid[0]}".')
    return {name.strip(): value.strip() for name, _, value in parts}


def _parse_class_weight(items: list[str]) -> ClassWeight:
    if items == ["balanced"]:
        return "balanced"
    try:
        return {name: float(x) for name, x in _parse_assignments("--class-weight", items).items()}
    except ValueError:
        raise typer.BadParameter(
            f"--class-weight takes CLASS=NUMBER or balanced, got {format_list(items)}."
        ) from None


def _find_duplicates(names: list[str]) -> list[str]:
    return sorted({name for name in names if names.count(name) > 1})
