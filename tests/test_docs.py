"""The examples in the README and the docs run, and print what they show.

CONTRIBUTING.md describes how each kind of code block is tested.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fuzzylang

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS_PAGES = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CONTRIBUTING.md", *DOCS_PAGES]
CODE_BLOCK = re.compile(r"^```(\w+) ?(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
COMMAND_WITH_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# The subcommands that are excluded wait for a user or an editor.
TESTED_COMMAND = re.compile(r"^(?:fuzzylang(?! view| lsp| design)|gcc) (?:.*\\\n)*.*", re.MULTILINE)


def run_shell_command(command, expected_code=0):
    if command.startswith("gcc ") and not shutil.which("gcc"):
        pytest.skip("gcc is not installed")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert "Traceback" not in process.stdout, f"{command}\n{process.stdout}"
    assert process.returncode == expected_code, f"{command}\n{process.stdout}"
    return process.stdout


def get_expected_exit_code(command, expected_output):
    if match := re.search(r"# exit code (\d+)$", command):
        return int(match[1])
    return 1 if re.search("error:|would reformat", expected_output) else 0


def run_console_block(text):
    for command, expected in COMMAND_WITH_OUTPUT.findall(text):
        actual = run_shell_command(command, get_expected_exit_code(command, expected))
        pattern = ".*".join(re.escape(" ".join(part.split())) for part in expected.split("..."))
        assert re.fullmatch(pattern, " ".join(actual.split())), f"{command}\n{actual}"


def write_example_files():
    """Create the files that pages name as the reader's own, without showing their content."""
    fuzzylang.convert("rulebases/tipper.fz", "tipper.fis")
    error, rate = np.random.default_rng(0).uniform(-0.7, 0.7, (2, 100))
    force = fuzzylang.compile("rulebases/pendulum.fz", jit=False)(error, rate)
    tables = {
        "log.csv": {"error": error, "rate": rate},
        "data.csv": {"error": error, "rate": rate, "force": 0.8 * force, "y": error * rate},
    }
    for name, columns in tables.items():
        rows = np.column_stack(list(columns.values()))
        np.savetxt(name, rows, "%.4f", ",", header=",".join(columns), comments="")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::fuzzylang.FuzzyWarning")
def test_page_examples_run_and_print_shown_output(page, tmp_path, monkeypatch):
    for directory in ("rulebases", "examples"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    monkeypatch.chdir(tmp_path)
    write_example_files()
    namespace = {"__name__": "__main__"}
    for language, file_name, text in CODE_BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "fz":
            fuzzylang.loads(text)
            file_name = "".join(re.findall(r"\A# (\S+\.fz)\n", text))
        if file_name:
            Path(file_name).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "console":
            run_console_block(text)
        elif language == "sh":
            for command in TESTED_COMMAND.findall(text):
                run_shell_command(command)


@pytest.mark.parametrize(
    "text", ["$ echo a; exit 1\n...\n", "$ echo a\nb\n", "$ echo error:\nerror:\n"]
)
def test_run_console_block_wrong_exit_code_or_output_fails(text):
    with pytest.raises(AssertionError):
        run_console_block(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_have_existing_targets(page):
    text = CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_links_to_every_page():
    readme = README.read_text(encoding="utf-8")
    assert [page.name for page in DOCS_PAGES if f"(docs/{page.name})" not in readme] == []
