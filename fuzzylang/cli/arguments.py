"""Command-line arguments and options that the commands share."""

import math
import os
import re
from collections.abc import Sequence
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from fuzzylang.cli.console import print_message
from fuzzylang.diagnostics import FuzzyError, InputError, format_list
lazy from fuzzylang.data.categories import MISSING_WORDS, find_code
lazy from fuzzylang.data.columns import ColumnSpec
lazy from fuzzylang.data.matching import find_name, resolve_name
lazy from fuzzylang.data.scalars import convert_scalar
lazy from fuzzylang.data.units import find_conversion, parse_percent
lazy from fuzzylang.formats import load
lazy from fuzzylang.language import formula
lazy from fuzzylang.model import RuleBase
lazy from fuzzylang.model.constants import override_constants


class DecimalMark(Enum):
    """The choices of --decimal."""

    point = "point"
    comma = "comma"

    @property
    def mark(self) -> str:
        """The character, as `tables.read` takes it."""
        return "," if self is DecimalMark.comma else "."


RulesArgument = Annotated[
    Path,
    typer.Argument(metavar="RULES", help="A rule file: .fz, .fis, .t2fis, .fll, .fcl or .xml."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for a script to read.")]
DecimalOption = Annotated[
    DecimalMark | None, typer.Option(help="The table's decimal mark, if its numbers are ambiguous.")
]
SheetOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet to read, if several have the columns.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=NUMBER", help="Override a constant. May be repeated."),
]


def load_rulebase(path: Path, assignments: Sequence[str] | None) -> RuleBase:
    """Load a rule file, and override its constants with the `name=value` texts of --set."""
    return override_constants(load(path), parse_assignments(assignments))


def parse_assignments(assignments: Sequence[str] | None) -> dict[str, float]:
    """Return the values of --set, by name."""
    overrides: dict[str, float] = {}
    for assignment in assignments or ():
        name, _, text = assignment.partition("=")
        if (value := _evaluate_arithmetic(text)) is None:
            raise typer.BadParameter(f'--set needs NAME=NUMBER, got "{assignment}".')
        overrides[name.strip()] = value
    return overrides


def parse_number(text: str) -> float | None:
    """Return the number that `text` spells, or None."""
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        return None


def split_values(arguments: Sequence[str]) -> list[str]:
    """Return the arguments as `name=value` or `value`, from `a = 1, b = 2` or `[1 2]` too."""
    # An empty value, as in `a= b=2`, does not take the next assignment.
    joined = re.sub(r"[\0 ]*=(?:[\0 ]*+(?![^\0=]*=|[^\0=]*\0 *=))?", "=", "\0".join(arguments))
    words = (word.strip(" [],;") for word in joined.split("\0"))
    return [word for word in words if word]


def _evaluate_arithmetic(text: str) -> float | None:
    """Return the value of a number or of arithmetic such as pi/8, or None."""
    # Not 1-5, which is more likely a range than a subtraction.
    if not re.search(r"pi|[/*^(]", text):
        return parse_number(text)

    try:
        parsed = formula(text)
    except FuzzyError:
        return None
    return None if parsed.get_variables() else parsed.compute_value({})


def parse_point(arguments: Sequence[str], specs: Sequence[ColumnSpec]) -> list[float]:
    """Return a number for each input, from `name=value` arguments and bare values in order."""
    names = [spec.name for spec in specs]
    bare_indices = count()
    point: dict[int, float] = {}
    for argument in split_values(arguments):
        label, is_named, text = argument.rpartition("=")
        try:
            index, unit = (
                resolve_name(label, names, "input") if is_named else (next(bare_indices), "")
            )
            if index >= len(names):
                raise InputError(f"too many values: the inputs are {format_list(names)}.")
            if index in point:
                raise InputError(f"{names[index]} is given twice.")
            point[index] = _parse_value(text, unit, specs[index])
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
    if missing := [_format_placeholder(s) for index, s in enumerate(specs) if index not in point]:
        raise typer.BadParameter(f"give {format_list(missing)}.")
    return [point[index] for index in range(len(names))]


def parse_input_values(
    values: list[str], specs: Sequence[ColumnSpec], requires_all: bool = False
) -> dict[str, float]:
    """Return the values by input name. Unless `requires_all`, inputs may be omitted."""
    names = tuple(spec.name for spec in specs)
    matches = [find_name(value.rpartition("=")[0], names) for value in split_values(values)]
    if not requires_all and all(matches):
        specs = [specs[index] for index in sorted({match[0] for match in matches if match})]
    return dict(zip((spec.name for spec in specs), parse_point(values, specs), strict=True))


def _format_placeholder(spec: ColumnSpec) -> str:
    choices = [*spec.categories[:5], "..."] if spec.categories[5:] else spec.categories
    return f"{spec.name}={'|'.join(choices) or 'NUMBER'}"


def _parse_value(text: str, unit: str, spec: ColumnSpec) -> float:
    if spec.categories or (spec.is_optional and text.lower() in MISSING_WORDS):
        return convert_scalar(text, unit, spec)
    if note := find_conversion(unit, spec).note:
        print_message(f"note: {note}")
    if parse_percent(text) is not None:
        return convert_scalar(text, unit, spec)
    if (value := _evaluate_arithmetic(text)) is None or not math.isfinite(value):
        hint = " Decimals take a point, and spaces separate the values." * ("," in text)
        raise InputError(f'{spec.name} needs a number such as -2.5, not "{text}".{hint}')
    return convert_scalar(value, unit, spec)


def is_table_argument(arguments: Sequence[str], specs: Sequence[ColumnSpec]) -> bool:
    """Return whether the arguments are the path of one table, and not the values of a point."""
    if len(arguments) != 1 or parse_number(text := arguments[0]) is not None:
        return False
    if text != "-" and len(specs) == 1 and find_code(text, specs[0].categories) is not None:
        return False
    return os.path.exists(text) or not re.search(r"=|^ ?[-+\d.,]*\d$", text)


def validate_output_path(output: Path | None, *inputs: Path | str) -> None:
    """Raise `BadParameter` if `output` is the same file as one of `inputs`."""
    for path in map(Path, inputs):
        if output and output.is_file() and path.exists() and output.samefile(path):
            raise typer.BadParameter(f"{output} is also an input: write to another file.")
