import csv
import io
import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, strategies as st

from fuzzylang import FuzzyError, tables
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.tables import text

nan = math.nan
NAMES = ["speed-error", "load"]
VALUES = [[1.5, -2], [0.25, 40]]


@pytest.fixture
def read(tmp_path):
    def read_table(content, names=("x", "y"), **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tables.read(path, names, **options)

    return read_table


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_SIZE", 64)
    monkeypatch.setattr(text, "_HEADER_SEARCH_SIZE", 128)


@pytest.mark.parametrize(
    "content",
    [
        "speed-error,load\n1.5,-2\n0.25,40",
        "speed-error;load\r\n1,5;-2\r\n0,25;40\r\n",
        "speed-error;load\n1.5;-2\n0.25;40\n",
        "speed-error\tload\r1,5\t-2\r0,25\t40\r",
        "speed-error|load\n1.5|-2\n0.25|40\n",
        "```csv\nspeed-error,load\n1.5,-2\n0.25,40\n```\n",
        "  speed-error   load\n  1.5 \t -2\n  0.25   40  \n",
        "# speed-error load\n1.5e+00 -2\n# a remark\n2.5E-1 4e1\n",
        'speed-error,load\n"1,5",-2\n"0,25",40\n',
        '"speed-error","load"\n"1.5","-2"\n"0.25","40"\n',
        'speed-error, note, load\n1.5, "a, b", -2\n.25, "c", +40.\n',
        "speed-error,\tload\n1.5,\t-2\n0.25,\t40\n",
        "LOAD,id,Speed Error\n-2,a,1.5\n40,b,0.25\n",
        "Speed_Error (m/s),Load [kg]\n1.5,−2\n0.25\xa0,40\n",
        '"Speed error\n(m/(s s))",load\n1.5,–2\n0.25,40\n',
        "Speed error, load\n\nspeed-error,load\n1.5,-2\n0.25,40\n",
        'The 5" test of speed-error and load\n,\nspeed-error,load\n\n1.5,-2\n,\n \n0.25,40\n,\n',
        "speed-error,load\n１．５,－２\n0.25,40\n",
        "sep=;\nspeed-error;load\n1,5;-2\n0,25;40\n",
        "speed-error,load\n1.5,-2,\n0.25,40,,\n\x1a",
        "speed-error,load,\n1.5,-2,\n0.25,40,\n",
        "speed-error,load,note\n1.5,-2\n0.25,40,fine\n",
        'note,speed-error,load\n5" pipe,1.5,-2\n"Big" 6" pipe,0.25,40\n',
        "speed-error,load,Load (raw)\n1.5,-2,7\n0.25,40,7\n",
    ],
)
def test_read_each_layout_gives_the_same_values(read, content):
    assert read(content, NAMES).values.tolist() == VALUES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("note", ["é", "°", "5 €", "Größe", "it’s", "µm²"])
@pytest.mark.parametrize("before", [0, 200])
def test_read_late_non_ascii_text_detects_encoding(tmp_path, small_chunks, encoding, note, before):
    notes = ["plain"] * before + [note, "plain", "añejo"]
    path = tmp_path / "data.csv"
    path.write_text("x,note\n" + "".join(f"1,{note}\n" for note in notes), encoding)
    with tables.open_table(path, ["x"]) as table:
        assert [cell for block in table.blocks for cell in block.get_cells(1)] == notes


@pytest.mark.parametrize("cell", ["", " ", '""', "NA", "NaN", "#N/A", "n/a", "null", "?"])
def test_read_missing_words_gives_nan(read, cell):
    np.testing.assert_equal(read(f"x,y\n{cell},2\n3,4\n").values, [[nan, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x;y\n1,234;0,5\n", [1.234, 0.5]),
        ("x;y\n1.234;0.5\n", [1.234, 0.5]),
        ("x;y;z\n1,234;2;0,5\n", [1.234, 2]),
        ("x,y\n1.234,2\n", [1.234, 2]),
        ("x\ty\n1.234\t2\n", [1.234, 2]),
        ("x;y\n1.234;1.234,5\n", [1234, 1234.5]),
        ('x,y\n"1,234","1,234,567"\n', [1234, 1234567]),
        ("x;y\n1\u202f234,5;1'000\n", [1234.5, 1000]),
    ],
)
def test_read_unambiguous_numbers_detects_decimal_mark(read, content, expected):
    assert read(content).values.tolist() == [expected]


@pytest.mark.parametrize("separator", ";\t")
def test_read_late_unambiguous_number_detects_decimal_mark(read, small_chunks, separator):
    content = "x;y\n" + "1;2\n" * 100 + "1,234;2\n" * 100 + "0,5;2\n"
    values = read(content.replace(";", separator)).values
    assert values[:, 0].tolist() == [1] * 100 + [1.234] * 100 + [0.5]


@pytest.mark.parametrize(("decimal", "value"), [(",", 1.234), (".", 1234)])
def test_read_with_decimal_argument_uses_that_mark(read, decimal, value):
    assert read("x;y\n1,234;2\n", decimal=decimal).values.tolist() == [[value, 2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y\n1,234;2\n", 'row 2, column "x": "1,234" could be 1.234 or 1234'),
        ("x;y\n1.234;2\n", "could be 1.234 or 1234"),
        ("x\ty\n1,234\t2\n", "could be"),
        ('x,y\n"1,234",2.5\n', "could be"),
        ("x;y\n1.234;2,5\n", "could be"),
        ("x;y\n1,5;2,5\n3;4.5\n", 'row 3, column "y": "4.5" does not fit'),
        ('Title\n\nx,y,z\n1,2,"a\nb"\n\n3,abc,\nbad,1,\n', 'row 7, column "y": "abc" is not a'),
        ("x,y\n1_0,2\n", '"1_0" is not a number'),
        ("x,y\n1,12%%\n", '"12%%" is not a number'),
        ("x,y\n1,2\nx,y\n3,4\n", 'row 3, column "x"'),
        ("x,y\n1,5,2,5\n", "row 2: the header has 2 cells, but this row has 4"),
        ("x y z\n1 2 3\n1 3\n", "row 3: the header has 3 cells, but this row has 2"),
        ('x,y,z\n1,2,"open\n3,4,a\n', "row 2: a quote is open"),
        ("x,y,x\n1,2,3\n", "x could be any of columns 1"),
        ("x (m),x (ft),y\n1,2,3\n", "x could be any of columns 1"),
        ("x;yy\n1;2\n", 'no column is named y\n.*did you mean "yy"'),
        ("a,b\n1,2\n", "The columns are a, b"),
        ("a;b\n1,5;2\n", "The columns are a, b"),
        ("1,2\n3,4\n", "add a first row with the names: x,y"),
        ("n,x,y\na,1,2\nb,3,4\nTotal,4,6\n", 'row 4: "Total" marks a sum'),
        ("Run 7,,\na,b,c\n1,2,3\n", "The columns are a, b, c"),
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
    ],
)
def test_read_invalid_table_names_the_cause(read, content, message):
    with pytest.raises(FuzzyError, match=message):
        read(content)


def test_read_single_column_gives_its_values(read):
    np.testing.assert_equal(read('Log\nx\n1,5\n""\n\n2\n', ["x"]).values, [[1.5], [nan], [2]])
    assert read("speed error (m/s)\n1.5\n", ["speed-error"]).values.tolist() == [[1.5]]


def test_read_comma_in_header_detects_other_separator(read):
    with pytest.raises(FuzzyError, match="no column is named x"):
        read("x, in m;y\n1,5;2\n", ["x"])


def test_read_generated_name_finds_its_column(read):
    assert read("Speed (m/s),rh %\n1,2\n", ["Speed-m-s", "rh"]).values.tolist() == [[1, 2]]


def test_read_with_others_adds_numeric_columns(read):
    data = read(
        ",a,y,car,b (m),void\n0,1,2,ford,,\n1,4,5,fiat,6,\n2,7,8,500,9,\n", ["Y"], others=True
    )
    assert data.names == ["a", "b (m)", "Y"]
    np.testing.assert_equal(data.values, [[1, nan, 2], [4, 6, 5], [7, 9, 8]])
    assert data.skipped == ["column 1", "car", "void"]


def test_read_with_others_and_invalid_cell_raises(read):
    with pytest.raises(FuzzyError, match='row 3, column "a": "2o"'):
        read("a,y\n1,1\n2o,2\n3,3\n", ["y"], others=True)


def test_read_header_only_gives_no_rows(read):
    assert read("x,y\n").values.shape == (0, 2)


def test_read_row_over_length_limit_raises(read, small_chunks, monkeypatch):
    monkeypatch.setattr(text, "MAX_ROW_LENGTH", 500)
    with pytest.raises(FuzzyError, match="row 3: the row is over the limit"):
        read('x,y\n1,2\n"' + "1,2\n" * 500)


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from(".,"))
def test_format_numbers_and_parse_cells_round_trip(values, mark):
    notation = tables.Notation(mark, is_known=True)
    assert [float(cell.replace(",", ".")) for cell in notation.format_numbers(values)] == values
    for spell in repr, lambda value: str(Decimal(value)):
        cells = [spell(value).replace(".", mark) for value in values]
        assert notation.parse_cells(cells)[0].tolist() == values


@given(
    st.lists(st.tuples(st.text('a ,;\t"\n\ré😀'), st.text('0,"\n')), max_size=30),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_open_text_with_any_cells_equals_csv_module(notes, separator, quoting, encoding):
    rows = [[a, str(index), b] for index, (a, b) in enumerate(notes)]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows([["a", "x", "b"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK_SIZE", 32)
        patch.setattr(text, "_HEADER_SEARCH_SIZE", 64)
        table = text.open_text(
            io.BytesIO(buffer.getvalue().encode(encoding)), "t", None, [ColumnSpec("x")]
        )
        blocks = [zip(*map(block.get_cells, range(3)), strict=True) for block in table.blocks]
    assert [list(row) for block in blocks for row in block] == rows
