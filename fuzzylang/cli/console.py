"""Console output that the commands share: messages, JSON and a progress bar."""

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import Progress, TextColumn

from fuzzylang.diagnostics import make_printable

_PROGRESS_DELAY_SECONDS = 0.5


def print_message(message: str) -> None:
    """Print a message to standard error, with no control characters except newlines."""
    print(*map(make_printable, message.split("\n")), sep="\n", file=sys.stderr)


def print_json(value: object) -> None:
    """Print standard JSON, in which NaN and infinities are null."""
    print(json.dumps(_replace_non_finite(value), indent=2, allow_nan=False))


def _replace_non_finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _replace_non_finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def show_progress(label: str) -> Iterator[Callable[..., None]]:
    """Yield `update_progress(fraction, note="")`, which draws a bar on a terminal in a long run.

    `fraction` is the completed part of the work, from 0 to 1, or None if that is unknown.
    """
    start_time = time.monotonic()
    bar = None

    def update_progress(fraction: float | None, note: str = "") -> None:
        nonlocal bar
        if not sys.stderr.isatty() or time.monotonic() - start_time < _PROGRESS_DELAY_SECONDS:
            return
        if bar is None:
            bar = stack.enter_context(_create_progress_bar())
            bar.add_task("", total=None if fraction is None else 1)
        description = make_printable(f"{label} {note}".strip())
        bar.update(bar.task_ids[0], completed=fraction, description=description)

    with ExitStack() as stack:
        yield update_progress


def _create_progress_bar() -> Any:
    return Progress(
        TextColumn("{task.description}", markup=False),
        *Progress.get_default_columns()[1:],
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
