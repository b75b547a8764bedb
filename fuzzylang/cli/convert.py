"""`fuzzylang convert`."""

import filecmp
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from fuzzylang.cli.arguments import validate_output_path
from fuzzylang.cli.console import print_message
from fuzzylang.diagnostics import FuzzyError
lazy from fuzzylang.formats import convert


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help="The rule file to read.")],
    target: Annotated[
        Path | None,
        typer.Argument(
            metavar="OUT", help="The file to write: .fz, .fis, .fll, .fcl, .xml, .json."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="Give OUT, and replace it if it exists."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
    dialect: Annotated[
        str | None,
        typer.Option(
            metavar="TOOL",
            help="For .fcl: fuzzylite, jfuzzylogic or generic. For .fis: matlab or octave. "
            "For FML: jfml or ieee1855.",
        ),
    ] = None,
) -> None:
    """Convert a rule file to another format. It fails if that has no exact equivalent.

    Examples:
      fuzzylang convert tipper.fis tipper.fz
      fuzzylang convert tipper.fz tipper.fcl --dialect jfuzzylogic
    """
    if (target and output) or not (target := target or output):
        raise typer.BadParameter("give one file to write, as in: convert tipper.fis tipper.fz")
    if target.suffix.lower() in (".c", ".cpp", ".h"):
        raise typer.BadParameter(f"for C, use: fuzzylang export {source} -o {target.stem}.c")
    validate_output_path(target, source)
    if force or output or not target.is_file() or not target.stat().st_size:
        convert(source, target, dialect=dialect)
        return
    # A shell pattern that matches two files makes the second one OUT.
    with TemporaryDirectory() as directory:
        converted_path = Path(directory, target.name)
        try:
            convert(source, converted_path, dialect=dialect)
        except FuzzyError as error:
            print_message(str(error).replace(str(converted_path), str(target)))
            raise typer.Exit(1) from None
        if not filecmp.cmp(converted_path, target, shallow=False):
            raise FuzzyError(f"{target} exists with other content: to replace it, add --force.")
