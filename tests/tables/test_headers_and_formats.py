"""Units rows, two-level headers, percent cells and unsaved formulas."""

import json
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest

from fuzzylang import InputError, tables
from fuzzylang.data.columns import ColumnSpec
from tests.cli.support import run_command

WORKBOOKS = Path(__file__).with_name("workbooks")
SPECS = [ColumnSpec("speed", "m/s"), ColumnSpec("load", "%")]


def read_text(tmp_path, content, columns=SPECS, **options):
    (tmp_path / "data.csv").write_text(content)
    return tables.read(tmp_path / "data.csv", columns, **options)


def save_workbook(path, cells, formats=None, rewrite=None):
    """Save cells by reference. `rewrite` edits the sheet's XML, as other programs write it."""
    book = openpyxl.Workbook()
    for reference, value in cells.items():
        book.active[reference] = value
        book.active[reference].number_format = (formats or {}).get(reference, "General")
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, re.sub(*rewrite, text) if rewrite and "sheet1" in name else text)
    return path


@pytest.mark.parametrize("name", ["percent", "merged2", "merged3"])
def test_eval_workbook_gives_the_result_for_85_percent(name):
    result = run_command("eval", WORKBOOKS / "speed-load.fz", WORKBOOKS / f"{name}.xlsx", "--json")
    assert (json.loads(result.out)[0]["risk"], result.err) == (pytest.approx(82.17, abs=0.005), "")


@pytest.mark.parametrize(
    "content",
    [
        "speed,load\nkm/h,%\n18,85\n",
        "Run 7\nid;speed;load\n;[km/h];[-]\n\na;18,0;85\n",
        "id,speed,load\n,-,-\na,5,85\n",
        "speed （km/h）,load（％）\n18,85\n",
        "speed load\nkm/h %\n18 85\n",
        "speed,speed,load\nkm/h,m/s,%\n18,5,85\n",
        "speed;load\n5;85,0 %\n",
        "id,speed,Cargo,\n,,kind,load\na,5,x,85\n",
        "id,speed,Cargo,\n,,kind,load\n,km/h,,%\na,18,x,85\n",
        "speed,load,Cargo,\n,,kind,mass\n5,85,x,3\n",
    ],
)
def test_read_multirow_header_gives_the_same_row(tmp_path, content):
    assert read_text(tmp_path, content).values.tolist() == [[5, 85]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("speed,load\nERR,OFF\n5,85\n", 'row 2, column "speed": "ERR" is not a number'),
        ("speed,load\nkg,%\n5,85\n", r'column "speed \(kg\)".* "kg", but speed is in "m/s"'),
        ("speed,load\n5%,85\n", 'row 2, column "speed": "5%": speed is in "m/s"'),
        ("speed,June\nvelocity,load\n5,85\n", "no column is named"),
    ],
)
def test_read_doubtful_row_raises(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_text(tmp_path, content)


def test_read_first_row_of_missing_values_is_data(tmp_path):
    assert len(read_text(tmp_path, "id,speed,load\na,NA,\nb,5,85\n").values) == 2


def test_read_by_name_keeps_the_tables_units(tmp_path):
    data = read_text(tmp_path, "a,b,c\nkm/h,,\n18,5%,85%\n", ["c"], others=True)
    assert (data.values.tolist(), data.units) == ([[18, 5, 85]], ["km/h", "%", "%"])


@pytest.mark.parametrize(
    ("number_format", "expected"), [("0.00%", 7), ("0.0%;[Red]-0.0%", 7), ('0"%"', 0.07)]
)
def test_read_percent_format_away_from_first_cell(tmp_path, number_format, expected):
    cells = {"AB3": "speed", "AC3": "load", "AB4": 5, "AC4": 0.07}
    path = save_workbook(tmp_path / "a.xlsx", cells, {"AC4": number_format})
    assert tables.read(path, SPECS).values.tolist() == [[5, expected]]


def test_read_cells_without_references(tmp_path):
    cells = {"A1": "speed", "B1": "load", "A2": 5, "B2": 0.85}
    path = save_workbook(tmp_path / "a.xlsx", cells, {"B2": "0%"}, (r' r="\w+"', ""))
    assert tables.read(path, SPECS).values.tolist() == [[5, 85]]


def test_eval_unsaved_formula_names_the_cell():
    result = run_command("eval", "rulebases/tipper.fz", WORKBOOKS / "nosaved.xlsx")
    assert (result.code, result.out) == (1, "")
    assert "the formula in A3 has no saved value" in result.err
    assert "recalculate" in result.err


@pytest.mark.parametrize("value", ["<v/>", "", "<v>0</v>"])
def test_read_unsaved_formula_in_last_row_raises(tmp_path, value):
    cells = {"A1": "x", "A2": 1, "A3": "=A2+1"}
    path = save_workbook(tmp_path / "a.xlsx", cells, None, (r"<v ?/>|<v></v>", value))
    with pytest.raises(InputError, match="formula in A3"):
        tables.read(path, ["x"])


def test_read_saved_formula_gives_its_value(tmp_path):
    cells = {"A1": "x", "A2": 1, "A3": "=A2+1"}
    path = save_workbook(tmp_path / "a.xlsx", cells, None, (r"<v ?/>|<v></v>", "<v>2</v>"))
    assert tables.read(path, ["x"]).values.tolist() == [[1], [2]]


def test_eval_keeps_other_formulas_and_percentages_as_text(tmp_path):
    cells = {"A1": "speed", "B1": "load", "C1": "note", "A2": 30, "B2": 0.855, "C2": "=1+1"}
    path = save_workbook(tmp_path / "a.xlsx", cells, {"B2": "0%"})
    assert "\n30,85.5%,'=1+1," in run_command("eval", WORKBOOKS / "speed-load.fz", path).out


def test_read_fractions_without_number_formats_raises(tmp_path):
    cell = '<table:table-cell office:value-type="{}" office:{}="{}"/>'
    rows = [cell.format("string", "string-value", "load"), cell.format("percentage", "value", 0.85)]
    content = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{content}</table:table>')
    with pytest.raises(InputError, match="may be percentages"):
        tables.read(tmp_path / "a.ods", SPECS[1:])
