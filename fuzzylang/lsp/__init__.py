"""The language server. Completion, hover and renaming are in `language`."""

import sys

from fuzzylang.diagnostics import MissingExtra
lazy from fuzzylang.lsp.server import language_server


def run_server() -> None:
    """Serve the Language Server Protocol on standard input and output until the client exits.

    Raises
    ------
    MissingExtra
        If pygls is not installed.
    """
    try:
        start_io = language_server.start_io
    except ModuleNotFoundError as error:
        raise MissingExtra.for_library("pygls", "lsp") from error
    # pygls closes the stream that it is given.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
        start_io(stdout=stdout)
