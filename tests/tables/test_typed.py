"""Workbooks and Parquet."""

import datetime
import math
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, strategies as st

from fuzzylang import FuzzyError, tables


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_read_workbook_selects_sheet_with_the_columns(tmp_path):
    rows = [["Run 7"], [], ["Y", "X (m)"], [0.1, 2], [], ["1,5", "#N/A"], [1.234, None]]
    path = write_workbook(tmp_path / "a.xlsx", Notes=[["x is a length"]], Data=rows)
    expected = [[2, 0.1], [math.nan, 1.5], [math.nan, 1.234]]
    np.testing.assert_equal(tables.read(path, ["x", "y"]).values, expected)


@pytest.mark.parametrize("cell", ["abc", "#DIV/0!", True, datetime.date(2024, 5, 1)])
def test_read_workbook_with_invalid_cell_names_its_row(tmp_path, cell):
    path = write_workbook(
        tmp_path / "a.xlsx", Data=[[], [], [None, "x"], [None, 1], [], [None, cell]]
    )
    with pytest.raises(FuzzyError, match=f'sheet "Data", row 6, column "x": "{cell}" is not'):
        tables.read(path, ["x"])


def test_read_workbook_with_two_matching_sheets_needs_sheet(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", May=[["x"], [1]], June=[["x"], [2]])
    assert tables.read(path, ["x"], sheet="June").values.tolist() == [[2]]
    with pytest.raises(FuzzyError, match="May, June all have the columns"):
        tables.read(path, ["x"])
    with pytest.raises(FuzzyError, match='did you mean "June"'):
        tables.read(path, ["x"], sheet="Juno")


def test_read_parquet_gives_its_values(tmp_path):
    columns = {"car": ["a", "b"], "n": [1, None], "Y": pa.array([0.5, 2], pa.float32())}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    data = tables.read(tmp_path / "a.parquet", ["y"], others=True)
    assert (data.names, data.skipped) == (["n", "y"], ["car"])
    np.testing.assert_equal(data.values, [[1, 0.5], [math.nan, 2]])


def test_read_parquet_without_pyarrow_raises_missing_extra(tmp_path):
    pq.write_table(pa.table({"x": [1]}), tmp_path / "a.parquet")
    script = "import sys; sys.modules['pyarrow'] = None; from fuzzylang import tables\n"
    script += "tables.read(sys.argv[1], ['x'])"
    command = [sys.executable, "-c", script, tmp_path / "a.parquet"]
    stderr = subprocess.run(command, capture_output=True, text=True).stderr
    assert "MissingExtra: this needs pyarrow: run `pip install pyarrow`" in stderr


@pytest.fixture(scope="module", params=["xlsx", "parquet"])
def valid_file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("valid") / f"a.{request.param}"
    if request.param == "xlsx":
        return write_workbook(path, Data=[["x"], [1]])
    pq.write_table(pa.table({"x": [1]}), path)
    return path


@given(st.floats(0, 0.99))
def test_read_truncated_file_raises(valid_file, share):
    data = valid_file.read_bytes()
    cut = valid_file.with_stem("cut")
    cut.write_bytes(data[: int(share * len(data))])
    with pytest.raises(FuzzyError):
        tables.read(cut, ["x"])
