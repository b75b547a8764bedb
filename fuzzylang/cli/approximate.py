"""`fuzzylang approximate`."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from fuzzylang.cli.arguments import JsonOption
from fuzzylang.cli.console import print_json, print_message
lazy from fuzzylang.formats import save
lazy from fuzzylang.language import dumps, formula
lazy from fuzzylang.learning import approximate

_RANGE = re.compile(r"(?:([^=]+)=)?\s*\[?([^=]+?)\s*(?:(?<!\.)\.\.(?!\.)|:|,)\s*(.+?)\]?")


def _parse_number(text: str) -> float:
    value = formula(text)
    if value.get_variables():
        raise typer.BadParameter(f'"{text}" must be a number, or arithmetic such as pi/2.')
    return value.compute_value({})


def _parse_domain(ranges: list[str], names: list[str]) -> dict[str, tuple[float, float]]:
    """Parse NAME=LOW..HIGH arguments. A range without a name applies to all other variables."""
    domain: dict[str, tuple[float, float]] = {}
    for text in ranges:
        if not (match := _RANGE.fullmatch(text.strip())):
            raise typer.BadParameter(f'"{text.strip()}" is not a range: write x=-1..1.')
        if (name := (match[1] or "").strip()) in domain:
            raise typer.BadParameter(f"{name or 'a range'} is given twice: write x=0..1 y=0..2.")
        domain[name] = _parse_number(match[2]), _parse_number(match[3])
    if default_range := domain.pop("", None):
        # "x-1" parses as one name. It and "e" are more likely typing errors than variables.
        candidates = (name for name in sorted(names or ["x"]) if "-" not in name and name != "e")
        remaining = [name for name in candidates if name not in domain]
        domain |= dict.fromkeys(remaining, default_range)
    if missing := [f"{name}=LOW..HIGH" for name in names if name not in domain]:
        hint = " A minus after a name needs a space." if "-" in "".join(missing) else ""
        hint += " For a power of Euler's number, write exp(x)." * ("e=LOW..HIGH" in missing)
        raise typer.BadParameter(f"give {' '.join(missing)}.{hint}")
    return domain


def command(
    function: Annotated[str, typer.Argument(metavar="FORMULA", help='Such as "sin(x) * y".')],
    ranges: Annotated[
        list[str],
        typer.Argument(metavar="NAME=LOW..HIGH...", help="The range of each input."),
    ],
    error: Annotated[
        float, typer.Option("--error", "-e", metavar="EPSILON", help="The largest error to allow.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The rule file. [default: print it]"),
    ] = None,
    kind: Annotated[
        Literal["linear", "steps"], typer.Option(help="Join the values by lines, or make steps.")
    ] = "linear",
    lipschitz: Annotated[
        list[float] | None,
        typer.Option(metavar="L", help="A bound on the slope. Repeat it for one on each input."),
    ] = None,
    size: Annotated[
        Literal["measured", "theorem"],
        typer.Option(help="A small grid that passes a dense check, or the theorem's."),
    ] = "measured",
    minimax: Annotated[
        bool, typer.Option("--minimax", help="Fit the conclusions to minimize the maximum error.")
    ] = False,
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="The output's name. [default: y]")
    ] = None,
    json: JsonOption = False,
) -> None:
    """Build a rule-base that stays within an error of a formula.

    The error is measured on a dense sample. With --lipschitz, it also reports a number of rules
    that is proved to be sufficient.

    Examples:
      fuzzylang approximate "sin(x)" x=-pi..pi --error 0.01 -o sine.fz
      fuzzylang approximate "x*exp(-y)" x=0..1 y=0..3 -e 0.001 --minimax -o decay.fz
      fuzzylang approximate "1 + x^2" x=-1..1 -e 0.01 --lipschitz 2 --size theorem
    """
    parsed = formula(function.strip())
    result = approximate(
        parsed,
        _parse_domain(ranges, parsed.get_variables()),
        error,
        kind=kind,
        lipschitz=lipschitz or None,
        size=size,
        minimax=minimax,
        output=name,
    )
    if output:
        save(result.rulebase, output)
    if json:
        report = {key: value for key, value in vars(result).items() if key != "rulebase"}
        theorem = result.theorem and asdict(result.theorem)
        print_json(report | {"rules": len(result.rulebase.rules), "theorem": theorem})
    elif output:
        print(result)
    else:
        print(dumps(result.rulebase), end="")
        print_message(str(result))
