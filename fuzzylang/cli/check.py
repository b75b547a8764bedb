"""`fuzzylang check`."""

import re
import shlex
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from fuzzylang.cli.arguments import JsonOption, SetOption, load_rulebase
from fuzzylang.cli.console import print_json
from fuzzylang.cli.search_options import MaxStepsOption, show_search_progress
from fuzzylang.diagnostics import Diagnostic, RuleBaseError, SourceSpan, make_printable
lazy from fuzzylang.analysis import Finding, check


def command(
    files: Annotated[list[Path], typer.Argument(metavar="RULES...", help="The rule files.")],
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on warnings too.")] = False,
    max_steps: MaxStepsOption = None,
    json: JsonOption = False,
    constants: SetOption = None,
) -> None:
    """Find errors, gaps where no rule fires, conflicts and output ranges, and prove requirements.

    Exits 1 if there is an error, such as a refuted requirement. Notes do not affect the exit code.

    Examples:
      fuzzylang check cruise.fz
      fuzzylang check --strict --json cruise.fz tipper.fis
    """
    failing_severities = ("error", "warning") if strict else ("error",)
    records, has_failed = list[dict[str, Any]](), False
    for path in files:
        try:
            with show_search_progress(f"checking {path}", max_steps) as options:
                diagnostics = check(load_rulebase(path, constants), options=options)
            diagnostics = [_add_overrides(item, constants or []) for item in diagnostics]
        except RuleBaseError as error:
            diagnostics = list(error.diagnostics)
        has_failed |= any(diagnostic.severity in failing_severities for diagnostic in diagnostics)
        if json:
            records += (_to_record(diagnostic, path) for diagnostic in diagnostics)
        else:
            summary = make_printable(f"{path}: {_format_summary(diagnostics)}")
            print(*map(_shorten_diagnostic, diagnostics), summary, sep="\n")
    if json:
        print_json(records)
    if has_failed:
        raise typer.Exit(1)


def _add_overrides(diagnostic: Diagnostic, assignments: list[str]) -> Diagnostic:
    """Add the --set options to each `eval` command of a hint, so that it gives the same result."""
    options = "".join(f" --set {shlex.quote(assignment)}" for assignment in assignments)
    hint = re.sub(
        r"(?m)^fuzzylang eval .*(?=  # )", lambda match: match[0] + options, diagnostic.hint
    )
    return replace(diagnostic, hint=hint)


def _shorten_diagnostic(diagnostic: Diagnostic) -> Diagnostic:
    """Omit the source line of a finding about values, and the hint of a `reach` note."""
    if isinstance(diagnostic, Finding) and diagnostic.span:
        diagnostic = replace(diagnostic, span=replace(diagnostic.span, text=""))
    return replace(diagnostic, hint="") if diagnostic.code == "reach" else diagnostic


def _format_summary(diagnostics: list[Diagnostic]) -> str:
    counts = Counter[str](diagnostic.severity for diagnostic in diagnostics)
    severities = (severity for severity in ("error", "warning") if counts[severity])
    return ", ".join(f"{counts[s]} {s}{'s' * (counts[s] > 1)}" for s in severities) or "ok"


def _to_record(diagnostic: Diagnostic, path: Path) -> dict[str, Any]:
    span = diagnostic.span or SourceSpan(str(path))
    location = {
        "file": span.file,
        "line": span.line or None,
        "column": span.column if span.line else None,
    }
    fields = asdict(diagnostic)
    del fields["span"], fields["path"]
    return location | {name: value for name, value in fields.items() if value is not None}
