import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

import fuzzylang
from fuzzylang import FuzzyWarning, InputError
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.scalars import convert_scalar
from fuzzylang.data.units import find_conversion
from tests.data.support import RULES, get_engine


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (144, "km/h", "m/s", 40),
        (18, "KM/H", "m/s", 5),
        (18, "km h-1", "m s⁻¹", 5),
        (3.6, "m3/h", "L/s", 1),
        (68, "°F", "°C", 20),
        (68, "F", "C", 20),
        (20, "C", "K", 293.15),
        (20, "℃", "degrees_F", 68),
        (20, "Celsius", "deg F", 68),
        (9, "F/min", "K/min", 5),
        (2, "C", "mC", 2000),
        (1, "MW", "mW", 1e9),
        (5, "M/S", "m/s", 5),
        (0.85, "1", "%", 85),
        (120, "rpm", "Hz", 2),
        (120, "1/min", "rpm", 120),
        (1, "Hz", "rad/s", pytest.approx(2 * math.pi)),
        (180, "°", "rad", pytest.approx(math.pi)),
        (20, "dBm", "mW", pytest.approx(100)),
    ],
)
def test_convert_scalar_other_unit_is_exact(value, source, target, expected):
    assert convert_scalar(value, source, ColumnSpec("x", target)) == expected


@given(st.integers(-500, 500))
def test_convert_scalar_whole_temperatures_stay_whole(step):
    assert convert_scalar(32 + 9 * step, "°F", ColumnSpec("x", "°C")) == 5 * step


@pytest.mark.parametrize(
    ("source", "target"), [("kg", "m/s"), ("%", "rad"), ("1/s", "rad/s"), ("delta_degC", "°C")]
)
def test_find_conversion_other_dimension_names_both_units(source, target):
    with pytest.raises(InputError, match=f'"{source}", but x is in "{target}"'):
        find_conversion(source, ColumnSpec("x", target))


@pytest.mark.parametrize("unit", ["USD", "0-10", "9**9**9**9", "m^(9)^(9)^(9)", "1e999999999", "("])
def test_batch_unknown_unit_warns_once(unit):
    speed = xr.DataArray([5.0], attrs={"units": unit})
    with pytest.warns(FuzzyWarning, match='speed is in "m/s"') as caught:
        assert get_engine()(speed, 10) == 15
    assert [(unit in str(w.message), w.filename) for w in caught] == [(True, __file__)]


@pytest.mark.parametrize(
    ("unit", "limits", "expected"), [("%", (0, 1), 85), ("", (0, 100), 85), ("", (-1, 1), 0.85)]
)
def test_convert_scalar_percent_follows_the_variable(unit, limits, expected):
    spec = ColumnSpec("x", unit, limits)
    assert convert_scalar("85%", "", spec) == convert_scalar("85 %", "%", spec) == expected
    assert convert_scalar(85, "%", spec) == expected


@pytest.mark.parametrize(("unit", "message"), [("", "85 or 0.85"), ("kg", 'in "kg"')])
def test_convert_scalar_ambiguous_percent_raises(unit, message):
    with pytest.raises(InputError, match=message):
        convert_scalar("85%", "", ColumnSpec("x", unit, (0, 50)))


@pytest.mark.parametrize("jit", [False, True])
def test_call_converts_quantities(jit):
    quantity, engine = pint.get_application_registry().Quantity, get_engine(jit)
    assert engine(quantity(18, "km/h"), load=quantity(0.1, "")) == 15
    assert type(engine(quantity(18, "km/h"), 10)) is float
    speeds = quantity(np.array([18, 36]), "km/h")
    assert_array_equal(engine(speeds, 10), [15, 25])
    assert_array_equal(engine(xr.DataArray(speeds), 10), [15, 25])
    assert_array_equal(engine.evaluate({"speed": speeds, "load": [10, 10]})[0], [[15], [25]])
    frame = pl.DataFrame({"load": [10]})
    assert frame.select(engine(quantity(18, "km/h"), pl.col("load"))).item() == 15
    with pytest.raises(InputError, match="kilogram"):
        engine(quantity(1, "kg"), 10)


def test_batch_list_of_quantities_raises():
    with pytest.raises(InputError, match="list of quantities"):
        get_engine().batch([[5, pint.Quantity(10, "%")]])


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("fill", [{"_FillValue": -99}, {"nodata": -99}, {"nodatavals": (-99.0,)}])
def test_call_decodes_packed_raster(fill, is_chunked):
    attributes = {"scale_factor": 0.5, "add_offset": 8.0, "units": "km/h"} | fill
    raster = xr.DataArray(np.array([20, -99], "int16"), dims="x", attrs=attributes)
    with pytest.warns(FuzzyWarning, match="1 row has no result"):
        assert_array_equal(
            get_engine()(raster.chunk(1) if is_chunked else raster, 10), [15, np.nan]
        )
    assert (raster.attrs, raster.values.tolist()) == (attributes, [20, -99])


def test_batch_decodes_each_band_with_its_own_attributes():
    attributes = {"scales": (1, 2), "units": ("%", "km/h"), "nodatavals": (9, 10)}
    coordinates = {"band": ["load", "speed"], "x": [0, 1]}
    bands = xr.DataArray([[10, 9], [9, 9]], coordinates, attrs=attributes)
    with pytest.warns(FuzzyWarning, match="1 row has no result"):
        assert_array_equal(get_engine().batch(bands).power, [15, np.nan])


def test_batch_list_of_masked_rows_is_missing():
    rows = list(np.ma.masked_equal([[5, 10], [7, 10]], 7))
    with pytest.warns(FuzzyWarning, match=r"\(row 1\)"):
        assert_array_equal(get_engine().batch(rows), [15, np.nan])


@pytest.mark.parametrize("jit", [False, True])
def test_array_calls_outside_range_warn_once_with_count(jit):
    rows, engine = np.full((1000, 2), 40.01), get_engine(jit)
    rows[[600, 900], 0] = 50, -7
    frame = pd.DataFrame(rows, columns=["speed", "load"])
    expected = "speed is outside its range [0, 40] m/s in 2 of 1,000 rows, first at 50, "
    for call in (lambda: engine.batch(rows), lambda: engine(*rows.T), lambda: engine.batch(frame)):
        with pytest.warns(FuzzyWarning) as caught:
            call()
        assert [str(w.message) for w in caught] == [f"{expected}and is used as given."]


def test_batch_clamped_input_does_not_warn():
    rulebase = fuzzylang.loads(RULES.replace('"m/s"', '"m/s" with outside = clamp'))
    assert fuzzylang.compile(rulebase, jit=False).batch([[50, 0]]) == 80


def test_equal_units_import_neither_pint_nor_numpy():
    script = f"""
import sys, fuzzylang
engine = fuzzylang.compile(fuzzylang.loads({RULES!r}), jit=False)
assert engine(**{{"speed (m / s)": 5, "load": "10%"}}) == 15
assert "numpy" not in sys.modules
assert engine.batch({{"speed [m/s]": [5], "load (%)": [10]}})["power"] == 15
assert not {{"pint", "pandas", "xarray", "numba"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
