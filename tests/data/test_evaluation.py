import subprocess
import sys
from decimal import Decimal

import narwhals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import fuzzylang
from fuzzylang import FuzzyWarning, InputError
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.frames import read_columns
from tests.integrations.support import get_adder_engine

DATA = {"note": ["a", "b", "c"], "LOAD": [1, 2, 3], "Air Speed": [10.0, 20.0, 30.0]}
TOTAL, MARGIN = [21, 42, 63], [9, 18, 27]


def read_by_label(table, names=None):
    columns = read_columns(table, names and list(map(ColumnSpec, names)))
    return {column.label: column.values for column in columns}


@pytest.mark.parametrize("jit", [False, True])
@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_batch_on_table_matches_by_name_and_keeps_its_type(kind, jit):
    table = kind(DATA)
    result = get_adder_engine(2, jit).batch(table)
    assert type(result) is type(table)
    assert_array_equal(result["total"], TOTAL)
    assert_array_equal(result["margin"], MARGIN)


def test_batch_on_pandas_keeps_index_and_shares_no_state():
    index = pd.MultiIndex.from_tuples([("x", 2), ("x", 2), ("a", 0)], names=["site", "day"])
    frame = pd.DataFrame(DATA, index)
    get_adder_engine().batch(frame).columns.name = "changed"
    pd.testing.assert_frame_equal(
        get_adder_engine().batch(frame), pd.DataFrame({"total": TOTAL}, index, dtype=float)
    )
    assert get_adder_engine().batch(frame.iloc[:0]).shape == (0, 1)


@pytest.mark.parametrize(
    "load",
    [
        *(pd.Series([1, None], dtype=t) for t in ("Int8", "Float32", "boolean", "int64[pyarrow]")),
        pd.Series([1, pd.NA], dtype=object),
        pd.Series([1, None], dtype="category"),
        pd.Series([Decimal(1), None]),
        pd.Series([Decimal(1), None], dtype=pd.ArrowDtype(pa.decimal128(5, 2))),
        pl.Series([1, None]),
        pl.Series([1, None], dtype=pl.Int128),
        pl.Series([True, None]),
        pl.Series([Decimal(1), None]),
    ],
)
def test_batch_with_null_gives_nan_and_warns_at_the_caller(load):
    kind = pd.DataFrame if isinstance(load, pd.Series) else pl.DataFrame
    frame = kind({"air-speed": [5, 5], "load": load})
    for evaluate in (
        lambda: get_adder_engine().batch(frame)["total"],
        lambda: get_adder_engine()(5, load),
    ):
        with pytest.warns(FuzzyWarning, match=r"1 row has no result \(row 1\)") as caught:
            assert_array_equal(evaluate(), [11, np.nan])
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("load", [1, True, Decimal(1)])
def test_batch_with_null_in_arrow_dictionary_gives_nan(load):
    plain = pa.array([load, None])
    for column in (plain, plain.dictionary_encode()):
        with pytest.warns(FuzzyWarning):
            total = get_adder_engine().batch(pa.table({"air-speed": [5, 5], "load": column}))[
                "total"
            ]
        assert_array_equal(total, [11, np.nan])


def test_call_with_scalar_null_and_series_warns_at_the_caller():
    with pytest.warns(FuzzyWarning) as caught:
        assert get_adder_engine()(pd.Series([1]), pd.NA).isna().all()
    assert caught[0].filename == __file__


@pytest.mark.parametrize("nest", [pl.concat_arr, pl.struct])
def test_batch_with_nested_column_raises(nest):
    with pytest.raises(InputError, match="load must be real numbers"):
        get_adder_engine().batch(pl.DataFrame(DATA).with_columns(LOAD=nest("LOAD")))


def test_batch_with_duplicate_column_raises_only_if_needed():
    names = ["load", "air-speed", "note", "note"]
    assert get_adder_engine().batch(pa.table([[1], [2], [3], [4]], names))["total"].to_pylist() == [
        5
    ]
    with pytest.raises(InputError, match="keep one"):
        get_adder_engine().batch(pa.table([[1], [2], [3]], ["load", "air-speed", "load"]))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_batch_with_invalid_column_names_it(kind):
    with pytest.raises(InputError, match='no column "load"'):
        get_adder_engine().batch(kind({"air-speed": [1], "lode": [1]}))
    with pytest.raises(InputError, match="load must be real numbers, not text"):
        # A lazy column of text may hold percentages, so it fails when it is read.
        read_columns(get_adder_engine().batch(kind({"air-speed": [1], "load": ["1"]})))
    with pytest.raises(InputError, match="load must be real numbers"):
        get_adder_engine().batch(
            kind({"air-speed": [1], "load": np.array(["2020-01-01"], "M8[ms]")})
        )
    with pytest.raises(InputError, match="keep one"):
        get_adder_engine().batch(kind({"air-speed": [1], "LOAD": [1], "Load": [2]}))


@given(st.permutations(range(5)))
def test_call_with_series_pairs_by_label(order):
    speed = pd.Series(np.arange(5.0), list("abcde"))
    result = get_adder_engine(2)(speed, (10 * speed).iloc[list(order)])
    pd.testing.assert_series_equal(result.total, (12 * speed).rename("total"))


@pytest.mark.parametrize("labels", [[1, 2], [0, 0], [0], [0, 1, 2]])
def test_call_with_differently_labeled_series_raises(labels):
    speed, load = pd.Series([1, 2]), pd.Series(1, labels)
    with pytest.raises(InputError, match="different indexes"):
        get_adder_engine()(speed, load)
    with pytest.raises(InputError, match="different indexes"):
        get_adder_engine().batch({"air-speed": speed, "load": load})


def test_call_with_multiindex_pairs_levels_by_name():
    index = pd.MultiIndex.from_tuples([(1, 2), (2, 1)], names=["site", "day"])
    speed = pd.Series([10.0, 20.0], index)
    assert get_adder_engine()(speed, speed.swaplevel().sort_index()).tolist() == [30, 60]
    with pytest.raises(InputError, match="different indexes"):
        get_adder_engine()(pd.Series([1, 2]), speed)


def test_call_with_incompatible_columns_raises():
    with pytest.raises(InputError, match="mix pandas, polars"):
        get_adder_engine()(pd.Series([1]), pl.Series([1]))
    with pytest.raises(InputError, match="series of length 1"):
        get_adder_engine()(pd.Series([1]), [1, 2])
    with pytest.raises(InputError, match="use batch"):
        get_adder_engine()(pd.DataFrame(DATA), 1)
    with pytest.raises(InputError, match="expected rows of 2 inputs"):
        get_adder_engine().batch(pd.Series([1, 2]))
    with pytest.raises(InputError, match="load must be a finite number"):
        get_adder_engine()(1, pd.NA)
    with pytest.raises(InputError, match="not DataFrameGroupBy"):
        get_adder_engine().batch(pd.DataFrame(DATA).groupby("note"))


def test_batch_with_series_for_single_input_evaluates_rows():
    engine = fuzzylang.compile("rulebases/cruise.fz", jit=False)
    assert engine.batch(pd.Series([5.0], ["a"])).to_dict() == {"a": pytest.approx(2)}
    assert engine.batch(pl.Series([5.0])).to_list() == [pytest.approx(2)]


def test_batch_on_polars_query_stays_lazy():
    query = get_adder_engine(2).batch(pl.LazyFrame(DATA))
    assert query.collect().to_dict(as_series=False) == {"total": TOTAL, "margin": MARGIN}
    frame = pl.DataFrame(DATA).with_columns(get_adder_engine()(pl.col("Air Speed"), 1))
    assert frame["total"].to_list() == [21, 41, 61]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_call_with_polars_expressions_broadcasts_aggregates(engine):
    speed = np.linspace(0, 100, 300_000)
    query, column = pl.LazyFrame({"speed": speed}), pl.col("speed")
    for load, value in ((column.max(), 100), (speed[::-1], speed[::-1]), (7, 7)):
        actual = query.select(get_adder_engine(jit=True)(column, load)).collect(engine=engine)
        np.testing.assert_allclose(actual["total"], 2 * speed + value)
    with pytest.raises(InputError, match="not text"):
        get_adder_engine()(column, "load")


def test_batch_on_narwhals_frame_keeps_index_and_laziness():
    frame = narwhals.from_native(pd.DataFrame(DATA, list("xyz")))
    assert get_adder_engine().batch(frame).total.to_dict() == dict(zip("xyz", TOTAL, strict=True))
    assert isinstance(
        get_adder_engine().batch(narwhals.from_native(pl.LazyFrame(DATA))), pl.LazyFrame
    )


def test_evaluate_on_each_table_type_equals_batch():
    bands = xr.DataArray([[1], [10]], {"band": ["load", "air-speed"], "x": [0]})
    for rows in (pd.DataFrame([[10, 1]]), xr.DataArray([[10, 1]]), bands):
        assert get_adder_engine().evaluate(rows)[0].tolist() == [[21]]
    cruise = fuzzylang.compile("rulebases/cruise.fz", jit=False)
    for rows in (pd.Series([5.0]), pl.Series([5.0])):
        assert cruise.evaluate(rows)[0].tolist() == [[cruise(5)]]


def test_batch_on_unlabeled_frame_matches_by_position():
    assert get_adder_engine().batch(pd.DataFrame([[10, 1]])).total.tolist() == [21]


def test_batch_on_structured_array_returns_one():
    rows = np.array([(1, 10.0), (2, 20.0)], [("load", int), ("air_speed", float)])
    assert_array_equal(get_adder_engine(2).batch(rows)["margin"], [9, 18])


def make_raster():
    x = xr.DataArray([5, 6, 7], dims="x", attrs={"units": "m"})
    speed = xr.DataArray([[1, 2, 3], [4, 5, 6]], {"y": [9, 8], "x": x}, attrs={"units": "m/s"})
    return speed.assign_coords(spatial_ref=0)


def test_call_on_rasters_broadcasts_and_keeps_coordinates():
    speed = make_raster()
    for load in (speed.T, speed.y, speed.x):
        total = get_adder_engine()(speed, load)
        xr.testing.assert_equal(total, 2 * speed + load)
        assert (total.name, total.attrs, total.x.attrs) == (
            "total",
            {"units": "kW"},
            {"units": "m"},
        )
    assert speed.attrs == {"units": "m/s"}


def test_batch_on_dataset_or_bands_matches_by_name():
    speed = make_raster()
    dataset = xr.Dataset({"load": speed.y * 1, "air_speed": speed})
    for rows in (dataset, dataset.to_dataarray("band")):
        xr.testing.assert_equal(
            get_adder_engine(2).batch(rows).margin.transpose("y", "x"), speed - speed.y
        )
    assert_array_equal(get_adder_engine().batch(xr.DataArray([[1, 2], [3, 4]])), [4, 10])
    with pytest.raises(InputError, match="no column"):
        get_adder_engine().batch(xr.DataArray([[1, 2]], {"row": [0], "band": ["load", "sped"]}))


def test_batch_with_misspelled_band_raises():
    with pytest.raises(InputError, match="no column"):
        get_adder_engine().batch(
            xr.DataArray([[1, 2], [3, 4]], {"band": ["load", "sped"], "x": [0, 1]})
        )


@pytest.mark.parametrize("word", ["_FillValue", "missing_value", "nodata"])
@pytest.mark.parametrize("kind, mark", [("int16", -9999), ("float32", -9999.9), ("uint8", 255)])
def test_call_on_raster_with_nodata_gives_nan(word, kind, mark):
    load = xr.DataArray(np.array([1, mark], kind), dims="x", attrs={word: mark})
    dataset = xr.Dataset({"load": load, "air_speed": load.copy(data=[5, 5]).drop_attrs()})
    for rows in (
        dataset,
        dataset.chunk(1),
        dataset.to_dataarray().astype(kind).assign_attrs(load.attrs),
    ):
        with pytest.warns(FuzzyWarning):
            assert_array_equal(get_adder_engine().batch(rows).total, [11, np.nan])
    assert_array_equal(read_by_label(dataset)["load"], [1, np.nan])


def test_call_on_rasters_keeps_georeference():
    load = make_raster().assign_attrs(crs="EPSG:4326")
    load.encoding = {"grid_mapping": "spatial_ref", "dtype": "int16"}
    total = get_adder_engine()(make_raster(), load)
    assert total.attrs == {"crs": "EPSG:4326", "units": "kW"}
    assert total.encoding == {"grid_mapping": "spatial_ref"}
    dataset = xr.Dataset({"load": load, "air_speed": load}, attrs={"crs": "EPSG:4326", "title": ""})
    assert get_adder_engine().batch(dataset).attrs == {"crs": "EPSG:4326"}


def test_call_on_rasters_with_different_grids_raises():
    speed = make_raster()
    for load in (speed[:, 1:], speed.assign_coords(x=[5, 6, 7.001]), xr.DataArray([1], dims="x")):
        with pytest.raises(InputError, match="not on one grid"):
            get_adder_engine()(speed, load)
    with pytest.raises(InputError, match="differ in lat"):
        get_adder_engine()(speed.assign_coords(lat=speed), speed.assign_coords(lat=speed + 1))


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_read_columns_keeps_numeric_columns(kind):
    actual = read_by_label(kind(DATA | {"gappy": [1, None, 3]}))
    assert list(actual) == ["LOAD", "Air Speed", "gappy"]
    assert_array_equal(actual["gappy"], [1, np.nan, 3])
    assert read_by_label(kind(DATA), ["load"])["load"].dtype == np.float64
    with pytest.raises(InputError, match="note must be real numbers"):
        read_by_label(kind(DATA), ["note"])


def test_read_columns_flattens_rasters_and_refuses_ragged_columns():
    actual = read_by_label(xr.Dataset({"a": make_raster(), "b": make_raster().T}))
    assert_array_equal(actual["a"], actual["b"])
    with pytest.raises(InputError, match="one length"):
        read_by_label({"a": [1], "b": [1, 2]})


def test_batch_without_extra_says_how_to_install_it():
    script = """
import sys, fuzzylang
sys.modules["narwhals"] = None
class Frame:
    columns = ["speed-error"]
fuzzylang.compile("rulebases/cruise.fz", jit=False).batch(Frame())
"""
    stderr = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "MissingExtra: this needs narwhals: run `pip install narwhals`" in stderr


def test_call_with_series_subclasses_pairs_by_index():
    class SeriesSubclass(pd.Series):
        pass

    actual = get_adder_engine()(
        SeriesSubclass([10.0, 20.0], ["a", "b"]), SeriesSubclass([2.0, 1.0], ["b", "a"])
    )
    assert actual.to_dict() == {"a": 21, "b": 42}


def test_call_with_null_in_arrow_array_gives_nan():
    speeds = pa.chunked_array([pa.array([1, None]).dictionary_encode()])
    with pytest.warns(FuzzyWarning):
        assert_array_equal(get_adder_engine()(speeds, 1), [3, np.nan])


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "Float64", "object"])
def test_batch_with_reordered_pandas_columns_returns_independent_frame(dtype):
    engine = fuzzylang.compile(
        fuzzylang.loads("input a in [0, 9]\ninput b in [0, 9]\noutput y\nOtherwise y is a - 2*b\n")
    )
    frame = pd.DataFrame({"B": [1, 2], "a": [7, 3]}, ["p", "q"], dtype=dtype).assign(note="x")
    expected = pd.DataFrame({"y": [5.0, -1.0]}, ["p", "q"])
    first = engine.batch(frame)
    pd.testing.assert_frame_equal(first, expected)
    first.columns.name, first.iloc[0, 0], first["z"] = "changed", 0.0, 1
    pd.testing.assert_frame_equal(engine.batch(frame), expected)
