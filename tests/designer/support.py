"""A designer that runs in its own process, and the browser that shows it."""

import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

TIMEOUT = 120
"""In seconds. It allows for Numba's first compilation on a busy machine."""
CHROMIUM = shutil.which("chromium")
CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--enable-unsafe-swiftshader",
]


@contextmanager
def run_designer(*arguments, cwd=None):
    """Yield the process of `fuzzylang view`, and the address that it prints."""
    command = [sys.executable, "-m", "fuzzylang", "view", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGTERM)


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_ARGUMENTS)


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT
    while not predicate():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
