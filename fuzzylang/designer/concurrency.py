"""Running work without blocking the server: coalesced tasks, and worker processes."""

import asyncio
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any

from fuzzylang.diagnostics import FuzzyError

_MAX_MESSAGE_SIZE = 200
_shared_progress: list[Any] = []
"""In a worker process: the fraction and the message that `report_progress` writes."""


class CoalescingTask:
    """Runs `function` once at a time. Requests that arrive meanwhile cause one further run."""

    def __init__(self, function: Callable[[], Awaitable[None]]) -> None:
        self._function, self._is_requested = function, False
        self._task: asyncio.Task[None] | None = None

    def request_run(self) -> None:
        """Start a run as soon as possible."""
        self._is_requested = True
        if not self._task or self._task.done():
            self._task = asyncio.create_task(self._run_requests())

    async def _run_requests(self) -> None:
        while self._is_requested:
            self._is_requested = False
            try:
                await self._function()
            except Exception as error:
                _log_exception(error)


def _log_exception(error: Exception) -> None:
    logging.getLogger("fuzzylang").error("internal error in the designer", exc_info=error)


class Worker:
    """A process that runs one function at a time. It starts on first use."""

    def __init__(self) -> None:
        self._context = multiprocessing.get_context("spawn")
        self._executor: ProcessPoolExecutor | None = None
        self._fraction = self._context.RawValue("d")
        self._message = self._context.RawArray("c", _MAX_MESSAGE_SIZE)

    async def run_function[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)`. Raises `FuzzyError` if the process ends first."""
        self._fraction.value, self._message.value = 0.0, b""
        executor = self._executor = self._executor or ProcessPoolExecutor(
            1, self._context, _initialize_worker, (self._fraction, self._message)
        )
        try:
            return await asyncio.wrap_future(executor.submit(function, *arguments))
        except BrokenProcessPool:
            if self._executor is executor:
                self._executor = None
            raise FuzzyError("the computation was stopped before it finished.") from None
        except FuzzyError:
            raise
        except Exception as error:
            _log_exception(error)
            raise FuzzyError(f"internal error: {error!r}. The terminal has the details.") from error

    def get_progress(self) -> tuple[float, str]:
        """Return what the running function has last passed to `report_progress`."""
        return self._fraction.value, self._message.value.decode(errors="ignore")

    def kill_process(self) -> None:
        """Stop the running function at once. The next one starts a new process."""
        if self._executor:
            self._executor.kill_workers()
            self._executor = None


def report_progress(fraction: float, message: str) -> None:
    """Publish the progress of the function that runs in this worker process."""
    shared_fraction, shared_message = _shared_progress
    shared_fraction.value, shared_message.value = fraction, message.encode()[:_MAX_MESSAGE_SIZE]


def _initialize_worker(*progress: Any) -> None:
    _shared_progress[:] = progress
    # Ctrl+C reaches the whole process group, and the server may decide to continue.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
