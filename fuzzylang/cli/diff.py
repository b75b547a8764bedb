"""`fuzzylang diff`."""

import math
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.arguments import JsonOption, validate_output_path
from fuzzylang.cli.console import print_json
from fuzzylang.cli.search_options import MaxStepsOption, show_search_progress
from fuzzylang.diagnostics import make_printable
lazy from fuzzylang import ir
lazy from fuzzylang.analysis.changes import Change, list_changes
lazy from fuzzylang.analysis.differences import compare_rulebases
lazy from fuzzylang.analysis.findings import format_box, format_point
lazy from fuzzylang.analysis.requirement_checks import format_result
lazy from fuzzylang.analysis.verification import OutputDifference
lazy from fuzzylang.formats import load
lazy from fuzzylang.plot.difference import draw_differences
lazy from fuzzylang.plot.figures import save, validate_image_suffix

_MAX_SHOWN_CHANGES = 50
_MAX_SHOWN_REGIONS = 8


def command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A rule file, in any format.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The rule file to compare with it.")],
    tolerance: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="X", help="The change to ignore; by default 1e-4 of an output's range."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the difference to a .png, .svg or .pdf file."),
    ] = None,
    max_steps: MaxStepsOption = None,
    json: JsonOption = False,
) -> None:
    """Compare two rule-bases: what changed, how much each output changes, and where.

    Exits 0 if the behaviour is proved to be the same, and 1 otherwise.

    Examples:
      fuzzylang diff old.fz new.fz
      fuzzylang diff tipper.fis tipper.fz --plot difference.png
    """
    if plot:
        validate_output_path(plot, old, new)
        validate_image_suffix(plot)
    before, after = load(old), load(new)
    changes = list_changes(before, after)
    with show_search_progress("comparing", max_steps) as options:
        differences = compare_rulebases(before, after, tolerance=tolerance, options=options)
    if any(item.is_different for item in differences.values()):
        status, summary = "different", "the behaviour differs"
    elif any(change.changes_interface for change in changes):
        status, summary = "different", "the inputs or outputs differ"
    elif all(item.is_equivalent for item in differences.values()):
        status, summary = "equivalent", "the behaviour is the same within the inputs' ranges"
    else:
        status, summary = "undecided", "no difference was found, but equal behaviour is not proved"
    if json:
        outputs = {name: asdict(item) for name, item in differences.items()}
        print_json({"status": status, "changes": list(map(asdict, changes)), "outputs": outputs})
    else:
        lines = list(_format_changes(changes))
        for name, item in differences.items():
            lines += _format_difference(name, item, ir.resolve_rulebase(before))
        print(*map(make_printable, [*lines, f"{old}, {new}: {summary}"]), sep="\n")
    if plot:
        save(draw_differences(before, after, differences), plot)
    if status != "equivalent":
        raise typer.Exit(1)


def _format_changes(changes: list[Change]) -> Iterator[str]:
    for change in changes[:_MAX_SHOWN_CHANGES]:
        yield from (f"{sign} {x}" for sign, x in (("-", change.old), ("+", change.new)) if x)
    if (omitted_count := len(changes) - _MAX_SHOWN_CHANGES) > 0:
        yield f"and {omitted_count:,} more changes, which --json lists"
    if changes:
        yield ""


def _format_difference(name: str, item: OutputDifference, system: ir.System) -> Iterator[str]:
    has_classes = bool(system.variables[system.variable_indices[name]].categories)
    if item.is_equivalent:
        yield f"{name} is unchanged{f', to within {item.tolerance:.3g}' * (not has_classes)}"
        return
    if item.is_different and item.point:
        is_number = not has_classes and math.isfinite(item.max_difference)
        amount = f" by up to {item.max_difference:.6g}" if is_number else ""
        old, new = (format_result(x, item.max_difference) for x in (item.old_value, item.new_value))
        yield f"{name} changes{amount}: from {old} to {new} at {format_point(item.point)}"
    else:
        yield f"{name} has no change that the search found"
    if not item.is_proved and not has_classes:
        bound = f"at most {item.upper_bound:.6g}" if item.upper_bound < math.inf else "unbounded"
        yield f"  the search reached --max-steps: the proved change is {bound}"
    regions = [format_box(region, system) for region in item.regions]
    if regions and regions != ["anywhere"]:
        yield "  it is unchanged, except"
        yield from (f"    {region}" for region in regions[:_MAX_SHOWN_REGIONS])
    if (omitted_count := len(regions) - _MAX_SHOWN_REGIONS) > 0:
        yield f"    and in {omitted_count:,} more regions, which --json lists"
