"""The loaded table, and the tuning or learning job that runs on it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from fuzzylang.designer.concurrency import Worker
from fuzzylang.diagnostics import FuzzyError


class Proposal(NamedTuple):
    """The result of a job, which the user keeps or discards."""

    text: str
    report: str
    original_text: str | None
    """The text that was tuned. None for a new rule-base."""


class Training:
    """At most one job, and its outcome. `on_change` is called whenever an attribute changes."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.worker, self._on_change = Worker(), on_change
        self.table: Path | None = None
        self.columns: list[str] = []
        self.job_name = ""
        """What is running, or "" if nothing is."""
        self.proposal: Proposal | None = None
        self.error = ""

    def set_table(self, path: Path, columns: list[str]) -> None:
        """Use another table."""
        self.table, self.columns, self.error = path, columns, ""
        self._on_change()

    async def run_job(self, name: str, function: Callable[..., Proposal], *arguments: Any) -> None:
        """Run `function` in the worker, and store its result or its error."""
        if self.job_name:
            return
        self.job_name, self.proposal, self.error = name, None, ""
        self._is_cancelled = False
        self._on_change()
        try:
            self.proposal = await self.worker.run_function(function, *arguments)
        except FuzzyError as error:
            self.error = "" if self._is_cancelled else str(error)
        finally:
            self.job_name = ""
            self._on_change()

    def cancel_job(self) -> None:
        """Stop the running job at once."""
        self._is_cancelled = True
        self.worker.kill_process()

    def discard_proposal(self) -> None:
        """Forget the result of the last job."""
        self.proposal = None
        self._on_change()
