"""`fuzzylang simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli import loop_options
from fuzzylang.cli.arguments import JsonOption, RulesArgument, validate_output_path
from fuzzylang.cli.console import print_json, print_message
from fuzzylang.cli.training_options import SeedOption, check_destinations
lazy from fuzzylang import files, plot as plotting
lazy from fuzzylang.control import FuzzyPID, Response, SimulationError, simulate
lazy from fuzzylang.control.settings import write_settings
lazy from fuzzylang.control.transfer_function import parse_transfer_function
lazy from fuzzylang.model.pid_constants import find_settings

_COLUMNS = ("time", "reference", "output", "control")


def command(
    rules: RulesArgument,
    plant: loop_options.PlantOption,
    reference: loop_options.ReferenceOption = "1",
    duration: loop_options.DurationOption = None,
    disturbance: loop_options.DisturbanceOption = "0",
    noise: loop_options.NoiseOption = 0.0,
    delay: loop_options.DelayOption = 0.0,
    seed: SeedOption = 0,
    settings: loop_options.SettingsOption = None,
    plot: loop_options.PlotOption = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the signals to a .csv file."),
    ] = None,
    json: JsonOption = False,
) -> None:
    """Simulate a controller in closed loop with a linear plant.

    A rule-base with two inputs is a fuzzy PID. One with a single input maps the error to the
    control.

    Examples:
      fuzzylang simulate motor.fz --plant "4/(0.25*s^2 + s)" --plot step.png
      fuzzylang simulate motor.fz --plant "1/(s + 1)" --delay 0.2 --disturbance "0.5*ge(t, 2)"
    """
    check_destinations(None, plot, False, rules)
    validate_output_path(output, rules, reference, disturbance)
    if output and output.suffix.lower() != ".csv":
        raise typer.BadParameter(f"end the name {output} in .csv.")
    rulebase = loop_options.load_with_settings(rules, settings)
    if "dt" not in find_settings(rulebase.constants):
        dt = parse_transfer_function(plant).choose_sample_time()
        rulebase = write_settings(rulebase, {"dt": dt})
        print_message(
            f"note: {rules} has no sample time, so dt = {dt:g} comes from the plant. "
            "Give the real one as `const dt = ...` or with --set dt=..."
        )
    is_plain = len(rulebase.inputs) == 1 and find_settings(rulebase.constants).keys() == {"dt"}

    def write_response(response: Response) -> None:
        if plot:
            plotting.save(plotting.step_response(response), plot)
        if output:
            rows = zip(*(getattr(response, name).tolist() for name in _COLUMNS), strict=True)
            lines = (",".join(f"{value:.12g}" for value in row) for row in rows)
            files.write_text(output, "\n".join([",".join(_COLUMNS), *lines, ""]))

    try:
        response = simulate(
            rulebase if is_plain else FuzzyPID(rulebase),
            plant,
            reference=loop_options.read_signal("reference", reference),
            duration=duration,
            disturbance=loop_options.read_signal("disturbance", disturbance),
            noise=noise,
            delay=delay,
            seed=seed,
            dt=find_settings(rulebase.constants)["dt"].value,
        )
    except SimulationError as error:
        write_response(error.response)
        raise
    write_response(response)
    if json:
        print_json(response.metrics)
    else:
        print(response)
