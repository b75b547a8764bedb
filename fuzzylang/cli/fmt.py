"""`fuzzylang fmt`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.console import print_message
from fuzzylang.diagnostics import FuzzyError, RuleBaseError, SourceSpan
lazy from fuzzylang import files
lazy from fuzzylang.formats import SUFFIXES
lazy from fuzzylang.language.formatter import format_text
lazy from fuzzylang.language.statement_splitter import LINE_END


def command(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="RULES...", help="The .fz files, or - for standard input."),
    ],
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if a file would change.")
    ] = False,
) -> None:
    """Format .fz files in place. Comments and meaning are preserved.

    Examples:
      fuzzylang fmt cruise.fz pendulum.fz
      fuzzylang fmt --check cruise.fz
      fuzzylang fmt - < cruise.fz
    """
    has_failed = False
    for path in paths:
        try:
            has_failed |= _format_file(path, check) and check
        except FuzzyError as error:
            print_message(str(error))
            has_failed = True
    if has_failed:
        raise typer.Exit(1)


def _format_file(path: Path, check: bool) -> bool:
    """Format one file, or with `check` only report it. Return whether formatting changes it."""
    is_stdin = str(path) == "-"
    name = "<stdin>" if is_stdin else str(path)
    if path.suffix.lower() in set(SUFFIXES) - {".fz"}:
        hint = f"convert it first: fuzzylang convert {path} {path.with_suffix('.fz')}"
        raise RuleBaseError.from_message(
            "unreadable", "only .fz text has a layout", hint, SourceSpan(name)
        )

    def format_source(text: str) -> str:
        line_end = LINE_END.search(text)
        return format_text(text, name).replace("\n", line_end[0] if line_end else "\n")

    original = (
        sys.stdin.buffer.read(files.MAX_TEXT_SIZE + 1) if is_stdin else files.read_bytes(path)
    )
    formatted = files.edit_text(original, name, format_source)
    if is_stdin and not check:
        sys.stdout.buffer.write(formatted)
    elif formatted != original:
        if not check:
            files.write_bytes(path, formatted)
        print_message(f"{'would reformat' if check else 'reformatted'} {name}")
    return formatted != original
