import csv
import datetime
import io
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fuzzylang.tables import text
from tests.cli.support import run_command

# y = a - b/4, wherever a is below 100.
RULES = """
input a in [-100, 200]
  low = ramp(100, 99)
input b in [-10, 10]
output y {}
If a is low Then y is a - b/4
"""


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.fz").write_text(RULES.format(""))


def evaluate_table(content, *args):
    Path("in.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return run_command("eval", "r.fz", "in.csv", *args)


@pytest.mark.parametrize(
    "values", [["a=-2", "b=1"], ["B = 1", "a=−2"], ["-2", "1"], ["-.2e1", "b=1"], ["--", "-2", "1"]]
)
def test_eval_point_prints_result(values):
    assert run_command("eval", "r.fz", *values) == (0, "y = -2.25\n", "")


def test_eval_point_with_json_prints_object():
    assert json.loads(run_command("eval", "r.fz", "--json", -2, 1).out) == {"y": -2.25}


@pytest.mark.parametrize(
    ("values", "code", "message"),
    [
        ([], 2, "give a=NUMBER, b=NUMBER"),
        (["1"], 2, "give b=NUMBER"),
        (["1", "2", "3"], 2, "too many"),
        (["1", "a=2"], 2, "a is given twice"),
        (["aa=1"], 2, 'did you mean "a"'),
        (["1,5"], 2, 'not "1,5"'),
        (["a=nan", "b=1"], 2, "a needs a number"),
        (["1", "2", "-o", "out.csv"], 2, "for one table"),
        (["150", "2"], 1, "no rule fires"),
        (["none.csv"], 1, "none.csv: cannot read"),
        (["."], 1, "cannot read"),
    ],
)
def test_eval_with_invalid_arguments_names_the_cause(values, code, message):
    result = run_command("eval", "r.fz", *values)
    assert (result.code, result.out) == (code, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Run 1\n\nB,A (m)\n1,0.5\n", "B,A (m),y\n1,0.5,0.25\n"),
        ("a;b\r\n0,5;1\r\n", "a;b;y\n0,5;1;0,25\n"),
        ("a;b\n0.5;1\n", "a;b;y\n0.5;1;0.25\n"),
        ("a;b\n1;1\n", "a;b;y\n1;1;0,75\n"),
        ("a\tb\n1\t1\n", "a\tb\ty\n1\t1\t0.75\n"),
        ('a,b\n"0,5",1\n', 'a,b,y\n"0,5",1,"0,25"\n'),
        ("a  b\n1  1\nNA 1\n", "a  b y\n1  1 0.75\nNA 1 NaN\n"),
        ("a,b,note\n1,1\n", "a,b,note,y\n1,1,,0.75\n"),
        ("a,b\n0.30000000000000004,0\n", "a,b,y\n0.30000000000000004,0,0.30000000000000004\n"),
        ("a,b\n", "a,b,y\n"),
        ("a,b,Y,y-result\n1,1,7,8\n", "a,b,Y,y-result,y-result-2\n1,1,7,8,0.75\n"),
    ],
)
def test_eval_table_keeps_its_layout(content, expected):
    assert evaluate_table(content).out == expected


def test_eval_table_keeps_other_cells():
    row = '007,"say ""hi"",\r\nthen\ngo",  =1+1 ,1,1'
    assert evaluate_table(f"id,note,f,a,b\n{row}\n").out == f"id,note,f,a,b,y\n{row},0.75\n"


def test_eval_one_column_with_decimal_commas_keeps_the_mark():
    Path("r.fz").write_text("input x in [0, 9]\n t = ramp(0, 1)\noutput y\nIf x is t Then y is x/2")
    assert evaluate_table("x\n1,5\n").out == "x;y\n1,5;0,75\n"


@pytest.mark.parametrize("args", [["-"], []])
def test_eval_standard_input_reads_table(args):
    result = run_command("eval", "r.fz", *args, stdin="a,b,é\n1,1,ü\n".encode("utf-16"))
    assert result == (0, "a,b,é,y\n1,1,ü,0.75\n", "")


def test_eval_failing_rows_warns_once_with_file_row_numbers():
    code, out, err = evaluate_table('Title\na,b,n\n1,1,"x\ny"\n\n150,1,\n,1,\n150,1,\n')
    assert (code, out.splitlines()[-3:]) == (0, ["150,1,,", ",1,,", "150,1,,"])
    assert err.count("warning") == 1
    assert "(rows 6, 8): no rule fires" in err
    assert "(row 7): a is missing" in err


def test_eval_held_output_holds_across_blocks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_SIZE", 32)
    monkeypatch.setattr(text, "_HEADER_SEARCH_SIZE", 32)
    Path("r.fz").write_text(RULES.format("with hold = true"))
    _, out, err = evaluate_table("a,b\n" + ("3,0\n" + "150,0\n" * 40) + ("4,0\n" + "150,0\n" * 40))
    assert [row["y"] for row in csv.DictReader(io.StringIO(out))] == ["3.0"] * 41 + ["4.0"] * 41
    assert err == ""


def test_eval_decimal_option_sets_the_mark():
    assert "--decimal comma" in evaluate_table("a;b\n1,250;0\n").err
    assert evaluate_table("a;b\n1,250;0\n", "--decimal", "comma").out.endswith(";1,25\n")


def test_eval_excel_csv_keeps_preamble_and_newlines():
    evaluate_table("sep=;\r\na;b;°\r\n1;1;é\r\n".encode("cp1252"), "-o", "out.csv")
    assert Path("out.csv").read_bytes() == "sep=;\r\na;b;°;y\r\n1;1;é;0,75\r\n".encode("utf-8-sig")


def test_eval_to_tsv_writes_tabs():
    evaluate_table('a,b,n\n1,1,"x,\ty"\n', "-o", "out.tsv")
    assert Path("out.tsv").read_text() == 'a\tb\tn\ty\n1\t1\t"x,\ty"\t0.75\n'


@pytest.mark.parametrize("name", ["out.csv", "out.json", "out.parquet"])
def test_eval_failing_table_leaves_output_unchanged(name):
    Path(name).write_text("before")
    assert evaluate_table("a,b\n1,1\n1,oops\n", "-o", name).code == 1
    assert Path(name).read_text() == "before"
    assert len(list(Path().iterdir())) == 3


def test_eval_invalid_output_path_fails():
    assert "cannot write .ods" in evaluate_table("a,b\n1,1\n", "-o", "out.ods").err
    assert evaluate_table("a,b\n1,1\n", "-o", "./in.csv").code == 2
    assert Path("in.csv").read_text() == "a,b\n1,1\n"


def test_eval_table_with_json_prints_array():
    assert json.loads(evaluate_table("n;a;b;n\n01;0,5;1;x\n02;;1;\n", "--json").out) == [
        {"n": "01", "a": 0.5, "b": 1, "n-4": "x", "y": 0.25},
        {"n": "02", "a": None, "b": 1, "n-4": "", "y": None},
    ]
    assert json.loads(evaluate_table("a,b\n", "--json").out) == []


def test_eval_workbook_to_csv_escapes_formulas():
    book = openpyxl.Workbook()
    book.active.append(["a", "b", "id", "day", "note"])
    book.active.append([-0.5, 1, "007", datetime.date(2024, 5, 1), "=1+1, or so"])
    book.active["E2"].data_type = "s"
    book.save("in.xlsx")
    expected = 'a,b,id,day,note,y\n-0.5,1,007,2024-05-01,"\'=1+1, or so",-0.75\n'
    assert run_command("eval", "r.fz", "in.xlsx").out == expected
    assert run_command("eval", "r.fz", "-", stdin=Path("in.xlsx").read_bytes()).out == expected


def test_eval_parquet_keeps_column_types():
    times = pa.array([1, None], pa.timestamp("ns"))
    given = pa.table({"a": pa.array([1, None], pa.int8()), "b": [1.0, 2], "t": times})
    pq.write_table(given, "in.parquet")
    assert "(row 2)" in run_command("eval", "r.fz", "in.parquet", "-o", "out.parquet").err
    assert pq.read_table("out.parquet") == given.append_column("y", pa.array([0.75, None]))
    out = run_command("eval", "r.fz", "in.parquet").out
    assert out == "a,b,t,y\n1,1.0,1970-01-01 00:00:00.000000001,0.75\n,2.0,,\n"


@pytest.mark.parametrize(
    ("cells", "written"),
    [
        (["p, q", "r"], ['"p, q"', "r"]),
        (['5" disk', "r"], ['"5"" disk"', "r"]),
        (["r", " =A1"], ["r", "' =A1"]),
        (["-", "-2"], ["-", "-2"]),
        ([None, "r"], ["", "r"]),
    ],
)
def test_eval_parquet_to_csv_quotes_special_text(cells, written):
    pq.write_table(pa.table({"t": cells, "a": [0.5, 0.5], "b": [1, 1]}), "in.parquet")
    rows = run_command("eval", "r.fz", "in.parquet").out.splitlines()[1:]
    assert rows == [f"{cell},0.5,1,0.25" for cell in written]


def test_eval_total_row_warns():
    assert 'row 3: "Total" marks a sum' in evaluate_table("id,a,b\nx,0.5,1\nTotal,0.5,1\n").err


def test_eval_unnamed_index_column_gives_hint():
    assert "name that column" in evaluate_table('"a" "b"\n"1" 0.5 1\n').err


def test_eval_csv_to_parquet_writes_doubles_and_text():
    evaluate_table("id;a;b\n007;0,5;1\n", "-o", "out.parquet")
    assert pq.read_table("out.parquet").to_pylist() == [{"id": "007", "a": 0.5, "b": 1, "y": 0.25}]


@pytest.mark.parametrize(
    "values", ["a = -2 b = 1", "a=-2, b=1", "[-2 1]", "[-2, 1]", "a=-4/2 b=sin(pi/2)"]
)
def test_eval_point_in_other_spellings_gives_the_same_result(values):
    assert run_command("eval", "r.fz", *values.split()) == (0, "y = -2.25\n", "")


@pytest.mark.parametrize("value", ["1/0", "1-5", "2*x", "(1", "sqrt(-1)"])
def test_eval_point_with_invalid_arithmetic_fails(value):
    assert "b needs a number" in run_command("eval", "r.fz", "a=1", f"b={value}").err


def test_eval_outside_range_or_other_unit_prints_note():
    Path("r.fz").write_text(RULES.format("").replace("10]", '10] "m"'))
    note = "note: b is outside its range [-10, 10] m {}at 40, and is used as given.\n"
    assert run_command("eval", "r.fz", 1, 40) == (0, "y = -9.0\n", note.format(""))
    assert run_command("explain", "r.fz", 1, 40).err == note.format("")
    assert evaluate_table("a,b (cm)\n1,400\n1,4000\n1,-8000\n").err == (
        "note: b is converted from cm to m.\n" + note.format("in 2 of 3 rows, first ")
    )
    assert evaluate_table("a (s),b [m]\n1,10\n").err == ""
    Path("r.fz").write_text(RULES.format("").replace("10]", "10] with outside = clamp"))
    assert run_command("eval", "r.fz", 1, 40) == (0, "y = -1.5\n", "")


def test_eval_headerless_table_gives_hint():
    assert (
        "add a first row with the names: a,b" in evaluate_table("  1.0e+00   2.0e+00\n  3 4\n").err
    )
