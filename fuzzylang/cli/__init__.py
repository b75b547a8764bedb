"""The `fuzzylang` command. Each subcommand is the function `command` of its own module."""

import atexit
import gc
import inspect
import io
import re
import sys
import textwrap
import warnings
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fuzzylang.cli.console import print_message
from fuzzylang.diagnostics import FuzzyError, RuleBaseError
from fuzzylang.version import VERSION
lazy from fuzzylang.cli.approximate import command as approximate_command
lazy from fuzzylang.cli.check import command as check_command
lazy from fuzzylang.cli.convert import command as convert_command
lazy from fuzzylang.cli.diff import command as diff_command
lazy from fuzzylang.cli.eval import command as eval_command
lazy from fuzzylang.cli.explain import command as explain_command
lazy from fuzzylang.cli.export import command as export_command
lazy from fuzzylang.cli.fmt import command as fmt_command
lazy from fuzzylang.cli.learn import command as learn_command
lazy from fuzzylang.cli.lsp import command as lsp_command
lazy from fuzzylang.cli.new import command as new_command
lazy from fuzzylang.cli.new_pid import command as new_pid_command
lazy from fuzzylang.cli.plot import command as plot_command
lazy from fuzzylang.cli.simulate import command as simulate_command
lazy from fuzzylang.cli.tune import command as tune_command
lazy from fuzzylang.cli.tune_pid import command as tune_pid_command
lazy from fuzzylang.cli.view import command as view_command

# In the order of `--help`. A lambda defers the import until the subcommand is needed.
_COMMAND_LOADERS: dict[str, Callable[[], Callable[..., None]]] = {
    "new": lambda: new_command,
    "eval": lambda: eval_command,
    "check": lambda: check_command,
    "diff": lambda: diff_command,
    "explain": lambda: explain_command,
    "plot": lambda: plot_command,
    "view": lambda: view_command,
    "fmt": lambda: fmt_command,
    "convert": lambda: convert_command,
    "tune": lambda: tune_command,
    "learn": lambda: learn_command,
    "approximate": lambda: approximate_command,
    "new-pid": lambda: new_pid_command,
    "simulate": lambda: simulate_command,
    "tune-pid": lambda: tune_pid_command,
    "export": lambda: export_command,
    "lsp": lambda: lsp_command,
}
_EXAMPLES = """
    Examples:
      fuzzylang new mine --from cruise
      fuzzylang eval mine.fz speed-error=2
      fuzzylang eval mine.fz log.csv -o results.csv
      fuzzylang check mine.fz
      fuzzylang convert tipper.fis tipper.fz

    Each command has its own --help.
"""


class _SignedArgumentCommand(TyperCommand):
    """A command that parses -2 as a number and -x^2 as a formula, not as options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        value_options = {
            name
            for parameter in self.params
            if not getattr(parameter, "is_flag", True)
            for name in parameter.opts
        }
        accepts_formula = any(parameter.metavar == "FORMULA" for parameter in self.params)

        def is_signed_value(argument: str) -> bool:
            if re.match(r"-\.?\d", argument):
                return True
            is_option = argument == "-h" or (
                argument[:2] in value_options and not re.search(r"[(^*]", argument)
            )
            return accepts_formula and bool(re.match("-[^-]", argument)) and not is_option

        # A leading space prevents parsing as an option, and the value parsers strip it.
        escaped_arguments = [
            f" {argument}"
            if is_signed_value(argument) and previous not in value_options
            else argument
            for previous, argument in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(ctx, escaped_arguments)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"fuzzylang {VERSION}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Write, check, evaluate, tune and export fuzzy rule-bases."""


def _format_help(text: str | None) -> str:
    """Dedent `text`, and disable rewrapping for paragraphs that contain indented lines."""
    paragraphs = inspect.cleandoc(text or "").split("\n\n")
    return "\n\n".join(f"\b\n{p}" if re.search("^ ", p, re.MULTILINE) else p for p in paragraphs)


def build_application(command_name: str = "") -> typer.Typer:
    """Build the application with only `command_name`, or with all subcommands if it is unknown."""
    app = typer.Typer(
        callback=_declare_global_options,
        epilog=_format_help(_EXAMPLES),
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in [command_name] if command_name in _COMMAND_LOADERS else _COMMAND_LOADERS:
        command = _COMMAND_LOADERS[name]()
        help_text = _format_help(command.__doc__)
        # Without `short_help`, Typer truncates each summary in the list of commands.
        summary = re.split(r"(?<=\.)\s", help_text)[0]
        app.command(name, cls=_SignedArgumentCommand, help=help_text, short_help=summary)(command)
    return app


def main(args: Sequence[str] | None = None) -> None:
    """Run a command and exit: with code 1 for an invalid file, and 2 for a usage error."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if args is None:
        # Imports allocate many long-lived objects. Scanning them takes a fifth of a short run.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    argv = sys.argv[1:] if args is None else args
    try:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: print_message(
                    textwrap.indent(str(message), "warning: ")
                )
                build_application(argv[0] if argv else "")(args, prog_name="fuzzylang")
        finally:
            sys.stdout.flush()
    except FuzzyError as error:
        print_message(str(error) if isinstance(error, RuleBaseError) else f"error: {error}")
        sys.exit(1)
    except MemoryError:
        print_message("error: out of memory: free some, or split the job.")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print_message(
                f"error: {error.filename or 'input or output failed'}: {error.strerror or error}"
            )
        # Otherwise the interpreter flushes the unwritten output again at exit.
        sys.stdout = io.StringIO()
        sys.exit(1)
