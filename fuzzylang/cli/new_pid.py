"""`fuzzylang new-pid`."""

from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.console import print_message
from fuzzylang.diagnostics import FuzzyError
lazy from fuzzylang.control import FuzzyPID


def command(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="The .fz file to create.")],
    kp: Annotated[float, typer.Option(metavar="GAIN", help="The proportional gain.")],
    dt: Annotated[float, typer.Option(metavar="TIME", help="The sample time.")],
    max_error: Annotated[
        float, typer.Option(metavar="ERROR", help="The largest error that the rules must cover.")
    ],
    ki: Annotated[float, typer.Option(metavar="GAIN", help="The integral gain.")] = 0.0,
    kd: Annotated[float, typer.Option(metavar="GAIN", help="The derivative gain.")] = 0.0,
    limits: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The minimum and maximum control signal."),
    ] = None,
    filter_time: Annotated[
        float | None,
        typer.Option(
            metavar="TIME", help="The derivative's filter. [default: kd/kp/10, at least dt]"
        ),
    ] = None,
) -> None:
    """Start a fuzzy PID controller that equals a linear PID.

    Example:
      fuzzylang new-pid motor.fz --kp 2 --ki 1 --kd 0.1 --dt 0.005 --max-error 1 --limits -12 12
    """
    path = path if path.suffix else path.with_name(f"{path.name}.fz")
    if path.exists():
        raise FuzzyError(f"{path} already exists: choose another name.")
    FuzzyPID.from_pid(
        kp, ki, kd, dt=dt, max_error=max_error, limits=limits, filter_time=filter_time
    ).save(path)
    print_message(f"wrote {path}")
