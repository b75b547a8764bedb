"""The options that `simulate` and `tune-pid` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fuzzylang.cli.arguments import parse_assignments
from fuzzylang.cli.console import print_message
lazy from fuzzylang import tables
lazy from fuzzylang.control import FuzzyPID
lazy from fuzzylang.control.settings import write_settings
lazy from fuzzylang.data.columns import ColumnSpec
lazy from fuzzylang.formats import load
lazy from fuzzylang.model import RuleBase
lazy from fuzzylang.model.constants import override_constants
lazy from fuzzylang.model.pid_constants import find_settings, get_setting_name

_SIGNAL_HELP = "a number, a formula of t, or a table with the columns time and {}."

PlantOption = Annotated[
    str, typer.Option(metavar="TEXT", help='A transfer function, such as "4/(0.25*s^2 + s)".')
]
ReferenceOption = Annotated[
    str, typer.Option(metavar="SIGNAL", help="The set point: " + _SIGNAL_HELP.format("reference"))
]
DisturbanceOption = Annotated[
    str,
    typer.Option(
        metavar="SIGNAL", help="A load on the control: " + _SIGNAL_HELP.format("disturbance")
    ),
]
DurationOption = Annotated[
    float | None, typer.Option(metavar="TIME", help="The simulated time. [default: 1,000 samples]")
]
NoiseOption = Annotated[
    float, typer.Option(metavar="SIGMA", help="The standard deviation of the sensor noise.")
]
DelayOption = Annotated[float, typer.Option(metavar="TIME", help="The plant's dead time.")]
SettingsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="NAME=NUMBER",
        help="Give a setting, such as dt=0.01 or max-control=12, or override a constant.",
    ),
]
PlotOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Plot the response, as .png, .svg or .pdf.")
]


def load_with_settings(path: Path, assignments: Sequence[str] | None) -> RuleBase:
    """Load a rule file, and apply --set. A setting need not be declared in the file."""
    values = parse_assignments(assignments)
    settings = {name: value for key, value in values.items() if (name := get_setting_name(key))}
    others = {key: value for key, value in values.items() if not get_setting_name(key)}
    return write_settings(override_constants(load(path), others), settings)


def load_controller(path: Path, assignments: Sequence[str] | None) -> FuzzyPID:
    """As `load_with_settings`, but return a controller that keeps the file's comments."""
    rulebase = load_with_settings(path, assignments)
    if "dt" not in find_settings(rulebase.constants):
        raise typer.BadParameter(
            f"{path} has no sample time: add a line such as `const dt = 0.01`, or --set dt=0.01."
        )
    dt = find_settings(rulebase.constants)["dt"].value
    return FuzzyPID(path, dt=dt).with_rulebase(rulebase)


def read_signal(name: str, text: str) -> Any:
    """Return the rows of the table that `text` names, or else the text, as a formula."""
    # A formula has a dot only before a digit, an operator or an exponent.
    if not Path(text).suffix[1:3].isalpha():
        return text
    table = tables.read(text, [ColumnSpec("time"), ColumnSpec(name)])
    for note in table.notes:
        print_message(f"note: {note}")
    return table.values
