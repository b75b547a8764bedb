"""The step limit and the progress bar of the commands that run the prover."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

import typer

from fuzzylang.cli.console import show_progress
lazy from fuzzylang.analysis.verification import DEFAULT_OPTIONS, Progress, SearchOptions

MaxStepsOption = Annotated[
    float | None,
    typer.Option(
        min=1, max=1e18, metavar="N", help="The step limit of each proof; by default 4e8."
    ),
]


@contextmanager
def show_search_progress(label: str, max_steps: float | None) -> Iterator[SearchOptions]:
    """Yield options with the limit of --max-steps, whose searches draw a progress bar."""
    with show_progress(label) as update_progress:

        def report_progress(progress: Progress) -> None:
            note = f"({progress.remaining_fraction:.1%} of the domain remains)"
            update_progress(min(1.0, progress.step_count / progress.max_steps), note)

        options = replace(DEFAULT_OPTIONS, progress=report_progress)
        yield (
            replace(options, max_steps=int(max_steps)) if max_steps and max_steps >= 1 else options
        )
