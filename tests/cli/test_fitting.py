import json
import re

import numpy as np
import pytest

import fuzzylang
from tests.cli.support import run_command
from tests.learning.cases import read_shipped_text, sample_rows


@pytest.fixture
def files(tmp_path):
    rules, data = tmp_path / "rules.fz", tmp_path / "data.csv"
    rules.write_text(read_shipped_text("gain-schedule"), encoding="utf-8")
    X = sample_rows(fuzzylang.load(rules), 100)
    rows = np.column_stack([X, 1.2 * fuzzylang.compile(rules).batch(X)])
    np.savetxt(data, rows, delimiter=",", header="Speed (m/s),speed error,throttle", comments="")
    return rules, data, tmp_path / "out.fz"


def test_tune_rewrites_only_numbers_and_draws_the_fit(files):
    rules, data, out = files
    picture = out.with_suffix(".png")
    result = run_command("tune", rules, data, "-o", out, "--json", "--plot", picture)
    report = json.loads(result.out)
    assert report["after"]["held_out"]["throttle"] < 1e-3 < report["before"]["held_out"]["throttle"]
    assert re.sub(r"[-\d. ]", "", out.read_text()) == re.sub(r"[-\d. ]", "", rules.read_text())
    assert fuzzylang.compile(out)(25, 2) == pytest.approx(
        1.2 * fuzzylang.compile(rules)(25, 2), 1e-3
    )
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_an_input_is_written_over_only_when_asked(files):
    rules, data, _ = files
    assert run_command("tune", rules, data, "-o", rules).code == 2
    assert rules.read_text() == read_shipped_text("gain-schedule")
    assert run_command("tune", rules, data, "--in-place").code == 0
    assert rules.read_text() != read_shipped_text("gain-schedule")


def test_learn_written_rules_evaluate_the_training_table(files):
    _, data, out = files
    assert (
        "3 rules" in run_command("learn", data, "--target", "throttle", "--rules", 3, "-o", out).out
    )
    rows = np.loadtxt(run_command("eval", out, data).out.splitlines(), delimiter=",", skiprows=1)
    assert np.abs(rows[:, 2] - rows[:, 3]).max() < 0.1
    assert 'did you mean "throttle"' in run_command("learn", data, "--target", "trottle").err


def test_learn_headers_that_are_invalid_names_still_match_columns(tmp_path):
    data, out = tmp_path / "data.csv", tmp_path / "out.fz"
    X = np.random.default_rng(0).uniform(0, 1, (20, 3))
    rows = np.column_stack([X, X @ [1, 2, 3]])
    np.savetxt(data, rows, delimiter=",", header="If,2nd try,pi,3rd", comments="")
    assert run_command("learn", data, "--target", "3rd", "-o", out).code == 0
    results = np.loadtxt(run_command("eval", out, data).out.splitlines(), delimiter=",", skiprows=1)
    assert results[:, -1] == pytest.approx(rows[:, -1], abs=1e-4)
    assert run_command("tune", out, data).code == 0


def test_the_summary_says_how_the_held_out_rows_relate_to_the_others(files):
    rules, data, out = files
    learnt = run_command("learn", data, "--target", "throttle", "--input", "speed", "-o", out).out
    assert "on the 100 training rows" in learnt
    assert "on unseen rows, by cross-validation" in learnt
    assert "on 20 of them, while held out" in run_command("tune", rules, data, "-o", out).out
    assert "on 100 validation rows" in run_command("tune", rules, data, "--validation", data).err
    data.write_text("\n".join(data.read_text().splitlines()[:13]))
    assert "too few rows to hold some out" in run_command("tune", rules, data).err
    assert "too few" not in run_command("tune", rules, data, "--holdout", 0).err


def test_learn_header_with_unit_sets_variable_unit(tmp_path):
    data, out = tmp_path / "data.csv", tmp_path / "out.fz"
    X = np.random.default_rng(0).uniform(0, 1, (20, 3))
    rows = np.column_stack([X, X @ [1, 2, 3]])
    header = "Flow rate [L/min],T (K),T (F),Valve (%)"
    np.savetxt(data, rows, delimiter=",", header=header, comments="")
    result = run_command("learn", data, "--target", "valve", "--rules", 1, "-o", out)
    assert "the inputs are Flow-rate, T-K, T-F" in result.err
    units = {name: v.unit for name, v in fuzzylang.load(out).get_variables().items()}
    assert units == {"Flow-rate": "L/min", "T-K": "K", "T-F": "F", "Valve": "%"}
    results = np.loadtxt(run_command("eval", out, data).out.splitlines(), delimiter=",", skiprows=1)
    assert results[:, -1] == pytest.approx(rows[:, -1], abs=1e-4)
