"""`fuzzylang diff`."""

import json

import numpy as np
import pytest

import fuzzylang
from fuzzylang import analysis
from fuzzylang.plot.data.difference import DifferenceSlice
from tests.analysis.test_requirements import HELD, LOAN, MOTOR, POLE, SCALAR, SIGN_SLIP
from tests.cli.support import run_command

IDENTITY = 'input x in [0, 1] "m" with outside = clamp\noutput y\nAlways y is x'


@pytest.fixture
def run_diff(tmp_path):
    def diff_texts(old, new, *options):
        for name, text in (("old.fz", old), ("new.fz", new)):
            (tmp_path / name).write_text(text)
        return run_command("diff", tmp_path / "old.fz", tmp_path / "new.fz", *options)

    return diff_texts


def test_diff_changed_cell_reports_rule_size_and_region(run_diff):
    result = run_diff(MOTOR, SIGN_SLIP)
    assert result.code == 1
    assert result.out.splitlines()[:-1] == [
        "- If e is PS and de is Z Then u is PS",
        "+ If e is PS and de is Z Then u is NS",
        "",
        "u changes by up to 1: from 0.5 to -0.5 at e=0.5 de=0",
        "  it is unchanged, except",
        "    where e is in [0, 1] and de is in [-0.5, 0.5]",
    ]
    assert run_diff(MOTOR, SIGN_SLIP, "--tolerance", "1.5").code == 0


@pytest.mark.parametrize("suffix", ["json", "fis", "fll", "fcl", "xml"])
def test_diff_converted_file_is_equivalent(tmp_path, suffix):
    (old := tmp_path / "old.fz").write_text(MOTOR)
    fuzzylang.convert(old, new := tmp_path / f"new.{suffix}")
    result = run_command("diff", old, new, "--json")
    report = json.loads(result.out)
    assert (result.code, report["status"]) == (0, "equivalent")
    assert "rule" not in {change["kind"] for change in report["changes"]}


def test_list_changes_reordered_and_respelled_rules_is_empty():
    old = SCALAR + "If x is a and x > 3 Then y is 1\nIf x is b Then y is 2"
    new = SCALAR + "r: If x is b Then y is 2\nIf x > 3 and x is a Then y is 1"
    assert analysis.list_changes(fuzzylang.loads(old), fuzzylang.loads(new.replace("x", "X"))) == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (LOAN, LOAN.replace("= 30", "= 30.0001"), "from approve to decline at income=30"),
        (LOAN, LOAN + "If income is missing Then decision is approve", "income=nan"),
        (LOAN, LOAN.replace("skip", "50"), "+ income: missing = 50"),
        (LOAN, LOAN.replace("student", "student, other"), "the inputs or outputs differ"),
        (LOAN, LOAN + "output z\nOtherwise z is 1", "+ output z"),
        (MOTOR, MOTOR.replace("0.5, 1)", "0.6, 1)", 1), "+ e: PS = triangle(0, 0.6, 1)"),
        (SCALAR + "If x >= 0 Then y is 1", SCALAR + "If x > 0 Then y is 1", "to no result at x=0"),
        (POLE, POLE + "If x >= 0.5 Then y is 21", "y changes by up to 10:"),
        (HELD, HELD + "If x >= 0.5 Then y is 0", "from no result to 0"),
        (IDENTITY, IDENTITY.replace("clamp", "keep"), "y changes by up to 1"),
        (IDENTITY, IDENTITY.replace("clamp", "error"), "to no result"),
        (IDENTITY, IDENTITY.replace('"m"', '"mm"'), '+ x: unit = "mm"'),
    ],
)
def test_diff_changed_behaviour_exits_1_and_plots(run_diff, tmp_path, old, new, expected):
    result = run_diff(old, new, "--plot", tmp_path / "difference.svg")
    assert result.code == 1 and expected in result.out
    assert (tmp_path / "difference.svg").exists()


def test_diff_step_limit_is_undecided_and_exits_1(run_diff):
    texts = SCALAR + "Otherwise y is 1", SCALAR + "Otherwise y is sin(x)^2 + cos(x)^2"
    result = run_diff(*texts, "--max-steps", "1000")
    assert result.code == 1 and "not proved" in result.out


def test_difference_slice_changed_cell_equals_closed_form():
    old, new = fuzzylang.loads(MOTOR), fuzzylang.loads(SIGN_SLIP)
    grid = DifferenceSlice(old, new, "u", analysis.compare_rulebases(old, new)["u"]).grid
    e, de = np.meshgrid(*grid.coordinates)
    expected = -np.maximum(1 - abs(2 * e - 1), 0) * np.maximum(1 - abs(2 * de), 0)
    assert grid.values == pytest.approx(expected, abs=1e-12)


def test_list_changes_partition_foot_has_no_rounding_error():
    text = "input x in [0, 1]\noutput y in [0, 200]\n  a, b = partition({})\nAlways y is a"
    old, new = (fuzzylang.loads(text.format(peaks)) for peaks in ("50, 100", "50.1, 100.1"))
    assert [change.new for change in analysis.list_changes(old, new)] == [
        "y: a = triangle(0.1, 50.1, 100.1)",
        "y: b = triangle(50.1, 100.1, 150.1)",
    ]
