"""Evaluation of written files by fuzzylite and by Octave's toolkit."""

import itertools
import shutil
import subprocess

import pytest

import fuzzylang

needs_fuzzylite = pytest.mark.skipif(not shutil.which("fuzzylite"), reason="no fuzzylite")


def run_fuzzylite(path, points):
    data = path.with_suffix(".fld")
    data.write_text("".join(" ".join(map(repr, point)) + "\n" for point in points))
    options = [
        "-of",
        "fld",
        "-d",
        data,
        "-decimals",
        "12",
        "-dheader",
        "false",
        "-dinputs",
        "false",
    ]
    run = subprocess.run(["fuzzylite", "-i", path, *options], capture_output=True, text=True)
    return [[float(cell) for cell in line.split()] for line in run.stdout.splitlines()]


def run_octave(cases, directory):
    """Return Octave's rows of outputs for each (rulebase, points), from one process."""
    if not shutil.which("octave-cli"):
        pytest.skip("no Octave")
    script = ["try pkg load fuzzy-logic-toolkit; catch exit(77); end"]
    for index, (rulebase, points) in enumerate(cases):
        fuzzylang.save(rulebase, directory / f"{index}.fis", dialect="octave")
        rows = "; ".join(" ".join(map(repr, point)) for point in points)
        script.append(
            f"printf('%.15g ', evalfis([{rows}], readfis('{index}.fis'), 301)'); disp('')"
        )
    (directory / "cases.m").write_text("\n".join(script))
    command = ["octave-cli", "--norc", "cases.m"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if process.returncode == 77:
        pytest.skip("no fuzzy-logic-toolkit")
    lines = process.stdout.splitlines()
    assert len(lines) == len(cases), process.stderr
    return [
        list(itertools.batched(map(float, line.split()), len(rulebase.outputs), strict=True))
        for (rulebase, _), line in zip(cases, lines, strict=True)
    ]
