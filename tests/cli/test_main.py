import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import fuzzylang
from fuzzylang.cli import arguments, build_application, console
from tests.cli.support import run_command

COMMAND = [sys.executable, "-m", "fuzzylang"]
TIPPER = "rulebases/tipper.fz"
COMMAND_NAMES = [command.name for command in build_application().registered_commands]


def test_build_application_by_default_registers_every_command_module():
    modules = Path(fuzzylang.__file__).parent.glob("cli/*.py")
    expected = [path.stem for path in modules if "\ndef command(" in path.read_text("utf-8")]
    assert sorted(name.replace("-", "_") for name in COMMAND_NAMES) == sorted(expected)


def test_main_version_option_prints_version():
    assert run_command("--version") == (0, f"fuzzylang {fuzzylang.__version__}\n", "")


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_main_help_lists_command_and_shows_example(name):
    assert f"\n  {name} " in run_command("--help").out
    code, out, _ = run_command(name, "--help")
    assert code == 0
    assert any(line.strip().startswith(f"fuzzylang {name}") for line in out.splitlines())


@pytest.mark.parametrize("args", [["evl"], ["eval"], ["eval", TIPPER, "--fast"], ["console"]])
def test_main_usage_error_exits_with_2(args):
    code, out, err = run_command(*args)
    assert (code, out) == (2, "")
    assert "Usage" in err


def test_main_missing_file_exits_with_1(tmp_path):
    code, out, err = run_command("eval", tmp_path / "none.fz", "1")
    assert (code, out) == (1, "")
    assert "none.fz: error: cannot read" in err
    assert "fuzzylang new" not in err


def test_main_missing_example_suggests_command_that_creates_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, _, err = run_command("eval", "rulebases/cruise.fz", "5")
    assert code == 1
    assert run_command(*err.partition("run: fuzzylang ")[2].split()).code == 0
    assert run_command("eval", "cruise.fz", "5").out == "change-in-throttle = 2.0\n"


def test_main_keyboard_interrupt_exits_silently_with_130(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("fuzzylang.cli.eval.parse_point", raise_interrupt)
    assert run_command("eval", TIPPER, 1, 2) == (130, "", "")


def test_main_broken_pipe_exits_silently_with_1():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        process = subprocess.run(
            [*COMMAND, "eval", TIPPER, "1", "2"], stdout=pipe, stderr=subprocess.PIPE
        )
    assert (process.returncode, process.stderr) == (1, b"")


def test_main_unencodable_output_is_escaped(tmp_path):
    (tmp_path / "a.fz").write_text(
        "input x in [0, 1]\n a = ramp(0, 1)\noutput θ\nIf x is a Then θ is 2", "utf-8"
    )
    assert run_command("eval", tmp_path / "a.fz", 1, encoding="ascii") == (0, "\\u03b8 = 2.0\n", "")


@pytest.mark.parametrize("args", [["--help"], ["eval", TIPPER, "1", "2"]])
def test_main_help_and_point_evaluation_import_no_large_library(args):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *args]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "scipy", "matplotlib", "rich"}


def test_print_json_non_finite_number_prints_null(capsys):
    console.print_json({"a": (float("nan"), [float("inf"), 1.5])})
    assert "".join(capsys.readouterr().out.split()) == '{"a":[null,[null,1.5]]}'


def test_validate_output_path_hard_link_to_input_raises(tmp_path):
    (tmp_path / "a").touch()
    os.link(tmp_path / "a", tmp_path / "b")
    with pytest.raises(typer.BadParameter):
        arguments.validate_output_path(tmp_path / "b", "-", tmp_path / "a")


@pytest.mark.parametrize("terminal", [False, True])
def test_show_progress_prints_only_on_terminal(capsys, monkeypatch, terminal):
    monkeypatch.setattr(console, "_PROGRESS_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with console.show_progress("[log].csv") as advance:
        advance(0.5)
    assert ("[log].csv" in capsys.readouterr().err) == terminal


def test_main_help_does_not_truncate_summaries():
    assert "..." not in run_command("--help").out.partition("Commands:")[2]


@pytest.mark.filterwarnings("ignore:.fll has no requirements")
def test_convert_output_option_writes_file(tmp_path):
    assert run_command("convert", TIPPER, "-o", tmp_path / "t.fll").code == 0
    assert (tmp_path / "t.fll").read_text().startswith("Engine")
    assert run_command("convert", TIPPER).code == 2
    assert "fuzzylang export" in run_command("convert", TIPPER, tmp_path / "t.c").err
