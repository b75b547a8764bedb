"""`eval` and `explain` on tables with categories."""

import csv
import datetime
import io
import json

import openpyxl
import pyarrow.parquet as pq
import pytest

from fuzzylang.tables import xlsx_writer
from tests.cli.support import run_command
from tests.data.credit import APPLICANTS, CREDIT, DECISIONS, REASONS

ROWS = [list(APPLICANTS), *map(list, zip(*APPLICANTS.values(), strict=True))]
POINT = ["income=", "savings=0", "debt=0", "age=NA", "job=Self employed", "defaulted=false"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_csv(rows, separator=","):
    with open("in.csv", "w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return "in.csv"


def write_workbook(rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cell in workbook.active["A"]:
        cell.data_type = "s"
    workbook.save("in.xlsx")
    return "in.xlsx"


@pytest.mark.parametrize("write_table", [write_csv, write_workbook])
def test_eval_to_xlsx_keeps_cells_and_adds_decision_label_and_reasons(write_table):
    result = run_command(
        "eval", CREDIT, write_table(ROWS), "--labels", "--reasons", 3, "-o", "out.xlsx"
    )
    assert "(row 6): debt is missing" in result.err
    sheet = openpyxl.load_workbook("out.xlsx").active
    columns = {name: list(cells) for name, *cells in zip(*sheet.values, strict=True)}
    expected = APPLICANTS | {"decision": DECISIONS, "decision-label": DECISIONS}
    if write_table is write_csv:
        expected["defaulted"] = list(map(str, expected["defaulted"]))
    assert columns == expected | {"decision-reasons": REASONS}
    assert sheet["A3"].data_type == "s"


def test_eval_to_xlsx_keeps_types_and_full_precision():
    cells = [
        datetime.datetime(2026, 3, 1, 8),
        datetime.time(8, 30),
        "http://a.invalid",
        "<r>x</r>",
        "{=A1}",
        True,
    ]
    path = write_workbook(
        [[*"abcdef", "speed-error"], ["x", *cells[:5], 1.3], ["y", *cells[1:], 2]]
    )
    rules = CREDIT.with_name("cruise.fz")
    assert run_command("eval", rules, path, "-o", "out.xlsx").code == 0
    _, first, second = openpyxl.load_workbook("out.xlsx").active.values
    assert (list(first[1:6]), second[5]) == (cells[:5], True)
    assert (
        first[-1] == json.loads(run_command("eval", rules, 1.3, "--json").out)["change-in-throttle"]
    )


def test_eval_to_xlsx_over_the_row_limit_writes_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(xlsx_writer, "_MAX_ROWS", 5)
    assert "at most 5 rows" in run_command("eval", CREDIT, write_csv(ROWS), "-o", "out.xlsx").err
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_eval_to_csv_json_and_parquet_keeps_words():
    path = write_csv(ROWS, ";")
    text = run_command("eval", CREDIT, path, "--reasons", 3).out
    run_command("eval", CREDIT, path, "--reasons", 3, "-o", "out.parquet")
    for rows in (
        list(csv.DictReader(io.StringIO(text), delimiter=";")),
        json.loads(run_command("eval", CREDIT, path, "--reasons", 3, "--json").out),
        pq.read_table("out.parquet").to_pylist(),
    ):
        assert [row["Job"] for row in rows] == APPLICANTS["Job"]
        assert [row["decision-reasons"] or None for row in rows] == REASONS


def test_eval_from_workbook_to_csv_escapes_formulas():
    assert "\n'=1+1," in run_command("eval", CREDIT, write_workbook(ROWS)).out


@pytest.mark.parametrize("word", ["summr", "m", "1"])
def test_eval_with_unknown_word_in_first_row_names_row_and_column(tmp_path, word):
    (tmp_path / "r.fz").write_text("input s in {summer, none}\noutput y\nIf s is none Then y is 1")
    result = run_command(
        "eval", "r.fz", write_csv([["Title"], ["s", "id"], [word, "a"], ["none", "b"]])
    )
    assert result.code == 1
    assert f'row 3, column "s": "{word}" is not a category of s' in result.err
    assert run_command("eval", "r.fz", "none").out == "y = 1.0\n"


def test_eval_point_with_words_blanks_and_details_prints_them():
    assert run_command("eval", CREDIT, *POINT, "--reasons", 1).out == (
        "decision = refer\ndecision-reasons = needs-review\n"
    )
    assert "job=employed|self-employed|unemployed" in run_command("eval", CREDIT, "age=3").err


def test_eval_with_set_overrides_a_constant():
    point = 50000, 0, 25000, 30, "employed", "no"
    assert run_command("eval", CREDIT, *point, "--set", "limit=2/2").out == "decision = approve\n"
    assert run_command("eval", CREDIT, *point, "--set", "limit").code == 2


def test_explain_table_row_shows_categories_derived_and_missing_inputs():
    path = write_workbook(ROWS)
    text = run_command("explain", CREDIT, path, "--row", 3).out
    for part in (
        "job = self-employed",
        "age = 40, in place of a missing value",
        "burden = 0.99",
        "decision is decline\n",
    ):
        assert part in text
    assert (
        "decision has no result\n  It needs debt."
        in run_command("explain", CREDIT, path, "--row", 6).out
    )
    data = json.loads(run_command("explain", CREDIT, path, "--row", 4, "--json").out)
    assert (data["missing"], data["derived"]) == (["income"], {"burden": None})
    assert data["outputs"]["decision"]["degrees"] == {"decline": 0, "refer": 0.7, "approve": 0}
    assert "its data is in rows 2 to 6" in run_command("explain", CREDIT, path, "--row", 1).err
    assert run_command("explain", CREDIT, path).code == 2


HEATER = """\
const boost = 7
input x in [0, 1]
  low, high = partition(0, 1)
output power in [0, 10]
  idle = 1
If x is high Then power is boost
If x is low Then power is idle
"""


def test_explain_and_reasons_with_constant_conclusion_print_it_as_written(tmp_path):
    (path := tmp_path / "heater.fz").write_text(HEATER)
    assert "Then power is boost\n" in run_command("explain", path, 1).out
    assert "Then power is boost\n" in run_command("eval", path, 1, "--reasons", 1).out


def test_check_with_set_reports_findings_for_the_new_value_with_their_location(tmp_path):
    (path := tmp_path / "heater.fz").write_text(HEATER)
    assert run_command("check", "--strict", path).code == 0
    result = run_command("check", "--strict", path, "--set", "boost=20")
    assert result.code == 1
    assert "heater.fz:4:8: warning: power is 20 at x=1" in result.out


def test_tune_with_set_fits_around_the_new_value_and_writes_it(tmp_path):
    (path := tmp_path / "heater.fz").write_text(HEATER)
    (data := tmp_path / "log.csv").write_text("x,power\n0,3\n0.5,6\n1,9\n")
    run_command("tune", path, data, "--set", "boost=9", "--move", "conclusions", "--in-place")
    assert path.read_text() == HEATER.replace("boost = 7", "boost = 9").replace(
        "idle = 1", "idle = 3"
    )
