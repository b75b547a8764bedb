"""The options and the output that `tune` and `learn` share."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from fuzzylang.cli.arguments import validate_output_path
from fuzzylang.cli.console import print_json, print_message
lazy from fuzzylang import files, formats, plot as plotting
lazy from fuzzylang.formats import WRITABLE_SUFFIXES
lazy from fuzzylang.learning import Fit
lazy from fuzzylang.plot.figures import validate_image_suffix

DataArgument = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A table: CSV, .xlsx, Parquet, or - for standard input."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option(
        "--output", "-o", metavar="OUT", help="The rule file to write. [default: print it]"
    ),
]
PlotOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Plot the fit, as .png, .svg or .pdf.")
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="N", help="The random seed.")]


def check_destinations(
    output: Path | None, plot: Path | None, json: bool, *inputs: Path | str
) -> None:
    """Validate the output paths before the training starts."""
    if json and not output:
        raise typer.BadParameter("with --json, give -o for the rule file.")
    if output and output.suffix.lower() not in WRITABLE_SUFFIXES:
        raise typer.BadParameter(f"end the name {output} in one of {', '.join(WRITABLE_SUFFIXES)}.")
    for path in filter(None, (output, plot)):
        validate_output_path(path, *inputs)
        if not path.parent.is_dir():
            raise typer.BadParameter(f"there is no directory {path.parent}.")
    if plot:
        validate_image_suffix(plot)


def write_fit_result(fit: Fit, content: str | bytes, output: Path | None, json: bool) -> None:
    """Write the rule-base, whose .fz file is `content`, and print the report."""
    for note in fit.notes:
        print_message(f"note: {note}.")
    data = content.encode() if isinstance(content, str) else content
    if not output:
        if sys.stdout.isatty():
            print(files.decode_text(data, "<stdout>"), end="")
        else:
            sys.stdout.buffer.write(data)
        print_message(str(fit))
        return
    if output.suffix.lower() == ".fz":
        files.write_bytes(output, data)
    else:
        formats.save(fit.rulebase, output)
    if json:
        report = {
            name: value for name, value in vars(fit).items() if name not in ("rulebase", "text")
        }
        report |= {name: asdict(report[name]) for name in ("before", "after") if report[name]}
        print_json({"rules": len(fit.rulebase.rules), **report})
    else:
        print(fit)


def save_fit_plot(path: Path, *arguments: Any, **options: Any) -> None:
    """Save the plot of a fit."""
    plotting.save(plotting.fit(*arguments, **options), path)
