"""`fuzzylang plot`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.arguments import (
    RulesArgument,
    SetOption,
    load_rulebase,
    parse_input_values,
    validate_output_path,
)
lazy from fuzzylang import plot
lazy from fuzzylang.data.columns import get_input_specs
lazy from fuzzylang.plot.figures import validate_image_suffix


class PlotKind(Enum):
    """The choices of --kind."""

    overview = "overview"
    terms = "terms"
    rules = "rules"
    surface = "surface"
    contour = "contour"
    inference = "inference"


def command(
    rules: RulesArgument,
    values: Annotated[
        list[str] | None,
        typer.Argument(metavar="VALUES", help="NAME=VALUE: the point, or the fixed inputs."),
    ] = None,
    *,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")
    ],
    kind: Annotated[PlotKind | None, typer.Option(help="What to draw.")] = None,
    x: Annotated[
        str | None, typer.Option("-x", "--x", metavar="INPUT", help="The response's first axis.")
    ] = None,
    y: Annotated[
        str | None, typer.Option("-y", "--y", metavar="INPUT", help="Its second axis, if any.")
    ] = None,
    variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The one output, or variable, to draw.")
    ] = None,
    constants: SetOption = None,
) -> None:
    """Draw a rule-base: an overview, the inference at a point, or the response over -x and -y.

    Examples:
      fuzzylang plot pendulum.fz -o pendulum.pdf
      fuzzylang plot tipper.fz service=7 food=8 -o inference.svg
      fuzzylang plot greenhouse.fz -x temperature -y wind humidity=70 -o vents.png
      fuzzylang plot tipper.fz --kind terms --variable service -o service.png
    """
    validate_output_path(output, rules)
    is_response = kind in (PlotKind.surface, PlotKind.contour) or (not kind and bool(x or y))
    if not (kind or is_response):
        kind = PlotKind.inference if values else PlotKind.overview
    if (x or y) and not is_response:
        raise typer.BadParameter("-x and -y go with --kind surface or contour.")
    if values and not is_response and kind is not PlotKind.inference:
        raise typer.BadParameter("values go with --kind inference, surface or contour.")
    if variable and kind is PlotKind.overview:
        raise typer.BadParameter("--variable needs a --kind, such as terms or surface.")

    rulebase = load_rulebase(rules, constants)
    # The plot functions decide whether an input may be missing.
    specs = [spec._replace(is_optional=True) for spec in get_input_specs(rulebase)]
    point = parse_input_values(values or [], specs, requires_all=kind is PlotKind.inference)

    validate_image_suffix(output)
    if is_response:
        figure = plot.surface(rulebase, x, y, output=variable, at=point, kind=kind and kind.value)  # type: ignore[arg-type]
    elif kind is PlotKind.inference:
        figure = plot.inference(rulebase, at=point, output=variable)
    elif kind is PlotKind.overview:
        figure = plot.overview(rulebase)
    else:
        figure = (plot.terms if kind is PlotKind.terms else plot.rules)(rulebase, variable)
    plot.save(figure, output)
