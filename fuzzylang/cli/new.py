"""`fuzzylang new`."""

import re
import shlex
from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.console import print_message
from fuzzylang.diagnostics import FuzzyError, format_suggestion, make_printable
lazy from fuzzylang.files import read_examples, write_text
lazy from fuzzylang.formats import SUFFIXES
lazy from fuzzylang.model.names import sanitize_name


def command(
    name: Annotated[Path, typer.Argument(metavar="NAME", help="The new file; .fz is added.")],
    template: Annotated[
        str,
        typer.Option(
            "--from",
            metavar="TEMPLATE",
            help="credit, cruise, pendulum, pendulum-cog, tipper, gain-schedule, greenhouse or "
            "steering (type-2).",
        ),
    ] = "cruise",
) -> None:
    """Start a rule file from a commented example.

    Examples:
      fuzzylang new mine
      fuzzylang new balance --from pendulum
    """
    examples, file_name = read_examples(), template.lower().removesuffix(".fz") + ".fz"
    if file_name not in examples:
        hint = format_suggestion(template, sorted(key.removesuffix(".fz") for key in examples))
        raise typer.BadParameter(f'there is no example "{template}": {hint}')
    if name.name in ("", ".."):
        raise typer.BadParameter("give a name for the file, such as mine.")
    if name.suffix.lower() in set(SUFFIXES) - {".fz"}:
        raise typer.BadParameter("new writes .fz files: make one, then use fuzzylang convert.")
    path = name if name.suffix.lower() == ".fz" else name.with_name(f"{name.name}.fz")
    if path.exists() or path.is_symlink():
        raise FuzzyError(f"{path} already exists: choose another name.")
    system_name = sanitize_name(path.stem, "system")
    text = examples[file_name].replace(file_name, shlex.quote(make_printable(path.name)))
    text = re.sub(r"(?m)^system +\S+", f"system {system_name}", text, count=1)
    write_text(path, text)
    print_message(f"wrote {path}")
