"""`fuzzylang lsp`."""

from typing import Annotated

import typer

lazy from fuzzylang.lsp import run_server


def command(
    # Some editors add this flag to any server's command.
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = True,
) -> None:
    """Run the language server on standard input and output, for an editor to start.

    Example:
      fuzzylang lsp
    """
    run_server()
