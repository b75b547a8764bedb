import math

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, settings, strategies as st

import fuzzylang as fz
from fuzzylang.data.categories import find_code
from fuzzylang.engine.numba_backend.text_encoding import encode_text
from tests.data.credit import APPLICANTS, APPROVE_DEGREES, CREDIT, DECISIONS, REASONS

MODES = """
input mode in {CATEGORIES} with missing = skip
output y
output state in {stop, go}
If mode is missing Then y is -1
If mode is FIRST Then y is 0
Otherwise y is 1
If mode is FIRST Then state is go
Otherwise state is stop
"""
TABLES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas-object": lambda data: pd.DataFrame(data, dtype=object),
    "pandas-nullable": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas-category": lambda data: pd.DataFrame(data).astype("category"),
    "polars": pl.DataFrame,
    "polars-category": lambda data: pl.DataFrame(data).cast({"Job": pl.Categorical}),
    "polars-lazy": pl.LazyFrame,
    "arrow": pa.table,
    "arrow-dictionary": lambda data: pa.table(
        data | {"Job": pa.array(data["Job"]).dictionary_encode()}
    ),
    "dask": lambda data: dd.from_pandas(pd.DataFrame(data), npartitions=2),
    "xarray-dask": lambda data: xr.Dataset.from_dataframe(pd.DataFrame(data)).chunk(index=3000),
}


def compile_modes(categories, jit=False):
    text = MODES.replace("CATEGORIES", categories).replace("FIRST", categories.split(",")[0])
    return fz.compile(fz.loads(text), jit=jit)


def to_lists(table):
    for method in ("collect", "compute"):
        table = getattr(table, method)() if hasattr(table, method) else table
    columns = table.to_pydict() if isinstance(table, pa.Table) else table
    names = table.columns if isinstance(table, pl.DataFrame) else list(columns)
    cells = {name: getattr(columns[name], "values", columns[name]) for name in names}
    return {name: [None if pd.isna(x) else x for x in cells[name]] for name in names}


@pytest.fixture(scope="module")
def credit():
    return fz.compile(CREDIT)


@pytest.mark.parametrize("repeat_count", [1, 900])
@pytest.mark.parametrize("kind", TABLES)
def test_batch_with_details_on_each_table_type_gives_worked_results(credit, kind, repeat_count):
    table = TABLES[kind]({name: cells * repeat_count for name, cells in APPLICANTS.items()})
    with pytest.warns(fz.FuzzyWarning, match="debt is missing"):
        result = credit.batch(table, labels=True, degrees=True, reasons=3)
        columns = to_lists(result)
    assert type(result) is type(table)
    suffixes = ["", "-label", "-decline", "-refer", "-approve", "-reasons"]
    assert list(columns) == [f"decision{suffix}" for suffix in suffixes]
    assert columns["decision"] == columns["decision-label"] == DECISIONS * repeat_count
    assert columns["decision-reasons"] == REASONS * repeat_count
    assert columns["decision-approve"] == APPROVE_DEGREES * repeat_count


@pytest.mark.parametrize("kind", TABLES)
def test_batch_with_unknown_word_raises_with_row_and_suggestion(credit, kind):
    data = {name: cells[:4] * 600 for name, cells in APPLICANTS.items()}
    data["Job"][7] = "emploied"
    with pytest.raises(fz.InputError, match=r'row 7: "emploied" .* did you mean "employed"'):
        to_lists(credit.batch(TABLES[kind](data)))


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "dict"])
def test_batch_with_no_rows_returns_empty_columns(credit, kind):
    table = TABLES[kind](APPLICANTS)
    empty = {name: [] for name in table} if kind == "dict" else table[:0]
    assert to_lists(credit.batch(empty, reasons=2)) == {"decision": [], "decision-reasons": []}


@pytest.mark.parametrize(
    ("categories", "value", "expected"),
    [
        (("none", "some"), "None", 0),
        (("none", "some"), "N/A", math.nan),
        (("no", "yes"), "TRUE", 1),
        (("yes", "no"), True, 1),
        (("yes", "no"), "1", 1),
        (("True", "False"), "no", 0),
        (("false", "true"), "No", 0),
        (("a", "b"), True, None),
        (("a", "b"), "1", None),
        (("a", "b"), 1, 1),
        (("a", "b"), 0.5, None),
        (("12", "24"), "24.0", 24),
        (("12", "24"), 1, None),
        (("a", "b"), pd.NA, math.nan),
    ],
)
def test_find_code_for_each_kind_of_value_returns_expected_code(categories, value, expected):
    np.testing.assert_equal(find_code(value, categories), expected)


@pytest.mark.parametrize("jit", [False, True])
def test_call_with_words_booleans_and_none_returns_class_names(jit):
    engine = compile_modes("yes, no", jit)
    assert engine(True) == engine(mode="Yes") == engine(np.True_) == (0, "go")
    assert engine(None) == engine(math.nan) == engine(mode="") == (-1, "stop")
    assert engine(np.array([True, False])).state.tolist() == ["go", "stop"]
    assert engine(["no", None, math.nan]).y.tolist() == [1, -1, -1]
    assert engine.batch([["no"], [True]]).tolist() == [[1, "stop"], [0, "go"]]
    assert engine.batch([[pd.NA]]).tolist() == [[-1, "stop"]]
    assert engine(pd.Series(["yes"], index=[5])).state.to_dict() == {5: "go"}
    with pytest.raises(fz.InputError, match='did you mean "yes"'):
        engine("yess")


def test_batch_with_plain_rows_of_words_and_nulls_gives_classes(credit):
    rows = [[pd.NA, 0, 0, None, "employed", "no"], [1e5, 25000, 0, 35, "employed", False]]
    assert credit.batch(rows).tolist() == ["refer", "approve"]


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("categories", ["yes, no", "no, yes"])
def test_engine_with_numbers_for_boolean_categories_reads_one_as_yes(categories, jit):
    text = f"input x in {{{categories}}}\noutput y\nIf x is yes Then y is 7\nIf x is no Then y is 2"
    engine = fz.compile(fz.loads(text), jit=jit)
    assert [engine(1), engine(x=1.0), engine(True), engine("yes"), engine(0)] == [7, 7, 7, 7, 2]
    assert engine.explain(1).inputs == {"x": "yes"}
    assert engine.batch([[1], [0]]).tolist() == engine(np.array([1, 0])).tolist() == [7, 2]
    assert engine.batch(pd.DataFrame({"x": [1, 0]})).y.tolist() == [7, 2]


def test_batch_with_unused_unknown_category_ignores_it():
    column = pd.Categorical(["b", None], categories=["other", "b"])
    assert compile_modes("a, b").batch(pd.DataFrame({"mode": column})).y.tolist() == [1, -1]


def test_call_on_raster_of_codes_decodes_flags_and_fill_values():
    engine = compile_modes("forest, water")
    raster = xr.DataArray([[0, 1], [255, 0]], dims=["y", "x"], attrs={"nodata": 255})
    assert engine(raster).state.values.tolist() == [["go", "stop"], ["stop", "go"]]
    flagged = raster.assign_attrs(flag_values=[0, 1], flag_meanings="water forest").chunk(y=1)
    assert engine(flagged).y.values.tolist() == [[1, 0], [-1, 1]]
    assert engine(da.from_array(np.array([1, 0]))).state.compute().tolist() == ["stop", "go"]
    with pytest.warns(fz.FuzzyWarning, match=r"\(row 1\): mode is infinite, or is not one of"):
        assert engine(np.array([0, 7])).state.tolist() == ["go", None]


@settings(max_examples=25, deadline=None)
@given(st.lists(st.none() | st.text("ab\0é", max_size=20), min_size=1, max_size=8, unique=True))
def test_encode_text_for_any_words_equals_list_index(words):
    cells = [words[index] for index in np.random.default_rng(0).integers(len(words), size=2100)]
    columns = [
        np.array(cells, object),
        pl.Series(cells, dtype=pl.String),
        pa.array(["unused", *cells], pa.string())[1:],
        pa.chunked_array([cells[:5], cells[5:]], pa.string_view()),
    ]
    for column in columns:
        actual = encode_text(column, lambda cell, _: words.index(cell))
        assert actual.tolist() == list(map(words.index, cells))


def test_encode_text_with_many_distinct_cells_resolves_each():
    cells = np.arange(5000).astype(str)
    assert encode_text(cells, lambda cell, _: int(cell)).tolist() == list(range(5000))


def test_batch_with_list_of_records_raises_with_the_conversion():
    with pytest.raises(fz.InputError, match=r"pass pandas.DataFrame\(rows\)"):
        compile_modes("a, b").batch([{"mode": "a"}])


@pytest.mark.parametrize("value", ["b", "B ", 1, 1.0, None, math.nan, True, 0.5, 2, "c", math.inf])
def test_call_with_category_gives_same_result_or_error_with_and_without_jit(value):
    def call_engine(jit):
        try:
            return compile_modes("a, b", jit)(value)
        except fz.InputError as error:
            return str(error)

    assert call_engine(True) == call_engine(False)
