"""The compiled parser of text tables, against `float` and the general parser."""

import io
import random

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

from fuzzylang import tables
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.diagnostics import InputError
from fuzzylang.engine.numba_backend.number_parsing import parse_columns
from fuzzylang.tables import text


def parse_row(cells):
    values = np.empty((1, len(cells)))
    data = f"{','.join(cells)}\n".encode()
    is_parsed = parse_columns(data, ord(","), ord("."), list(range(len(cells))), values)
    return [x.hex() if ok else None for x, ok in zip(values[0].tolist(), is_parsed, strict=True)]


@pytest.mark.parametrize("template", ["{!r}", "{:.18e}", "{:.3E}", '"{:+.17g}"', " {:.15g} "])
def test_parse_columns_with_usual_formats_equals_float(template):
    rng = random.Random(0)
    # From 2**53 on, integers can lie exactly between two floats.
    cells = [
        template.format(rng.uniform(-9, 9) * 10 ** rng.randint(-60, 12)) for _ in range(20_000)
    ]
    assert parse_row(cells) == [float(cell.strip('"')).hex() for cell in cells]


@given(st.integers(2**52, 2**53 - 1), st.integers(-3, 9), st.integers(-1, 1))
def test_parse_columns_near_rounding_boundary_is_exact_or_declines(mantissa, power, offset):
    digits = (2 * mantissa + 1) * (2**power if power >= 0 else 5**-power) + offset
    cell = f"{digits}e{min(power, 0)}"
    assert parse_row([cell])[0] in (None, float(cell).hex())


@pytest.mark.parametrize(
    "cell", [".", "-", "e5", "1e", "1e+", "1.2.3", "1 2", '"1', '1"', "1e999", "9" * 20, "--1"]
)
def test_parse_columns_with_other_text_declines_only_that_column(cell):
    assert parse_row(["-0", cell, "", "5."]) == [(-0.0).hex(), None, "nan", (5.0).hex()]


def read_blocks(content, notation, parser):
    specs = [ColumnSpec("y", ""), ColumnSpec("x", "")]
    try:
        table = text.open_text(io.BytesIO(content.encode()), "t", None, specs)
        return [notation.read_block(table, block, parser).tobytes() for block in table.blocks]
    except InputError as error:
        return str(error)


NUMBER_CELLS = st.from_regex(r'\A( ?-?[0-9]{0,4}[.,]?[0-9]{0,3}|"[0-9][.,][0-9]+")\Z')
CELLS = NUMBER_CELLS | st.text('019.,e+- "%é', max_size=5)


@given(
    st.lists(st.tuples(CELLS, st.sampled_from(["a", '"a,;\n b"', "é"]), CELLS), max_size=3),
    st.sampled_from(",;\t "),
    st.sampled_from([(".", True), (",", True), (",", False)]),
)
@example([('"1,5"', "a", "2")], ",", (",", True))
@example([("1,500", "a", "2")], ";", (",", False))
@example([("1.500", "a", "2")], ";", (",", True))
def test_read_block_with_compiled_parser_equals_general_parser(rows, separator, fields):
    content = "\r\n".join(map(separator.join, [("x", "note", "y"), ("1", "a", "2"), *rows]))
    notation = tables.Notation(*fields)
    assert read_blocks(content, notation, parse_columns) == read_blocks(content, notation, None)


@pytest.mark.parametrize(
    "content", ["x;y\n1,5;\n", 'x,y\n"1,5",\n', "x y\n 1,5   2 \n", "x\n1,5\n"]
)
def test_read_block_with_plain_numbers_creates_no_cells(content, monkeypatch):
    table = text.open_text(io.BytesIO(content.encode()), "t", None, [ColumnSpec("x")])
    monkeypatch.delattr(text.TextBlock, "get_cells")
    monkeypatch.delattr(tables.Block, "get_cells")
    notation = tables.Notation(",", is_known=True)
    assert notation.read_block(table, next(table.blocks), parse_columns).tolist() == [[1.5]]
