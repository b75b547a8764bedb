"""`fuzzylang tune-pid`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli import loop_options
from fuzzylang.cli.arguments import JsonOption, RulesArgument
from fuzzylang.cli.console import print_json, print_message, show_progress
from fuzzylang.cli.training_options import SeedOption, check_destinations
lazy from fuzzylang import plot as plotting
lazy from fuzzylang.control import tune_pid


def command(
    rules: RulesArgument,
    plant: loop_options.PlantOption,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="The .fz file to write.")
    ],
    reference: loop_options.ReferenceOption = "1",
    duration: loop_options.DurationOption = None,
    disturbance: loop_options.DisturbanceOption = "0",
    noise: loop_options.NoiseOption = 0.0,
    delay: loop_options.DelayOption = 0.0,
    seed: SeedOption = 0,
    max_overshoot: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="The limit on the overshoot.")
    ] = None,
    effort_weight: Annotated[
        float, typer.Option(metavar="WEIGHT", help="The cost of the integral of control squared.")
    ] = 0.0,
    scale: Annotated[
        list[float] | None,
        typer.Option(metavar="FACTOR", help="Tune on this multiple of the reference. Repeatable."),
    ] = None,
    move: Annotated[
        str,
        typer.Option(
            metavar="PARTS", help='Any of conclusions,terms,weights,constants; "" for gains only.'
        ),
    ] = "conclusions,terms",
    pin: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep a gain, variable, term or number: integral-gain."),
    ] = None,
    per_rule: Annotated[
        bool, typer.Option("--per-rule", help="Give each rule its own copy of its conclusion.")
    ] = False,
    steps: Annotated[
        int, typer.Option(min=1, metavar="N", help="The maximum number of steps on the surface.")
    ] = 40,
    settings: loop_options.SettingsOption = None,
    plot: loop_options.PlotOption = None,
    json: JsonOption = False,
) -> None:
    """Tune a fuzzy PID against a linear plant, and compare it with the best linear PID.

    Only numbers change: comments and tables stay, except with --per-rule.

    Example:
      fuzzylang tune-pid motor.fz --plant "4/(0.25*s^2 + s)" --max-overshoot 2 -o tuned.fz
    """
    if output.suffix.lower() not in (".fz", ".json"):
        raise typer.BadParameter(f"end the name {output} in .fz or .json.")
    check_destinations(output, plot, json, rules)
    controller = loop_options.load_controller(rules, settings)
    with show_progress("tuning") as advance:
        tuning = tune_pid(
            controller,
            plant,
            max_overshoot=max_overshoot,
            effort_weight=effort_weight,
            scales=scale,
            move=move,
            pin=pin or (),
            per_rule=per_rule,
            steps=steps,
            progress=advance,
            reference=loop_options.read_signal("reference", reference),
            duration=duration,
            disturbance=loop_options.read_signal("disturbance", disturbance),
            noise=noise,
            delay=delay,
            seed=seed,
        )
    tuning.controller.save(output)
    for note in tuning.notes:
        print_message(f"note: {note}.")
    if json:
        results = {
            "before": (tuning.initial_response, tuning.initial_cost),
            "linear": (tuning.linear_response, tuning.linear_cost),
            "after": (tuning.response, tuning.cost),
        }
        report = {
            name: response and response.metrics | {"cost": cost}
            for name, (response, cost) in results.items()
        }
        print_json({**report, "linear_gains": tuning.linear_gains, "notes": tuning.notes})
    else:
        print(tuning)
    if plot:
        plotting.save(plotting.step_response(tuning), plot)
