"""An in-process runner for the `fuzzylang` command."""

import io
import sys
from typing import NamedTuple
from unittest import mock

from fuzzylang.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


def run_command(*args, stdin=b"", encoding="utf-8"):
    """Run `fuzzylang ARGS`, and return its exit code and output. Other exceptions propagate."""
    data = stdin.encode() if isinstance(stdin, str) else stdin
    source = io.TextIOWrapper(io.BufferedReader(io.BytesIO(data)), encoding)
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding, newline="") for _ in range(2))
    code = 0
    with mock.patch.multiple(sys, stdin=source, stdout=out, stderr=err):
        try:
            main([str(arg) for arg in args])
        except SystemExit as error:
            code = error.code or 0
    texts = (stream.detach().getvalue().decode(encoding) for stream in (out, err))
    return Result(code, *texts)
