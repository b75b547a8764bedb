import pytest
from hypothesis import given, strategies as st

from fuzzylang import InputError
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.matching import match_columns
from fuzzylang.model.names import sanitize_name


@pytest.mark.parametrize(
    ("name", "labels", "position", "unit"),
    [
        ("speed-error", ["Speed error (m/s)"], 0, "m/s"),
        ("speed-error", ["Speed_Error", "speed-error"], 1, ""),
        ("Speed-m-s", ["Speed (m/s)"], 0, "m/s"),
        ("speed", ["speed (km/h)", "speed (m/s)"], 1, "m/s"),
        ("speed", ["#speed [-]"], 0, ""),
        ("rh", ["rh %"], 0, "%"),
        ("input-2nd", ["2nd"], 0, ""),
        ("output-if", ["if"], 0, ""),
        ("_2nd", ["2nd (m)"], 0, "m"),
        ("input-1", ["a", 1], 1, ""),
        ("air-speed", [("air", "speed", "km/h")], 0, "km/h"),
        ("speed", [("max", "speed"), ("speed", "Unnamed: 1_level_1")], 1, ""),
        ("speed", [("Wind (km/h)", "speed")], 0, "km/h"),
        ("speed", [("speed (front)", "km/h")], 0, "km/h"),
    ],
)
def test_match_columns_finds_position_and_unit(name, labels, position, unit):
    (match,) = match_columns(tuple(labels), (ColumnSpec(name, "m/s"),))
    assert (match.position, match.unit) == (position, unit)


@pytest.mark.parametrize(
    "labels",
    [("X", "x_"), ("x (m)", "x (ft)"), (("x", "min"), ("x", "max")), (("a", "x"), ("b", "x"))],
)
def test_match_columns_equal_candidates_raise(labels):
    with pytest.raises(InputError, match="all match x"):
        match_columns(labels, (ColumnSpec("x"),))


def test_match_columns_one_column_for_two_names_raises():
    with pytest.raises(InputError, match="matches both speed and load"):
        match_columns((("speed", "load"),), (ColumnSpec("speed"), ColumnSpec("load")))


@given(st.text(min_size=1, max_size=20).filter(str.strip), st.sampled_from(["input", "output"]))
def test_match_columns_generated_name_finds_its_label(label, kind):
    assert match_columns((label,), (ColumnSpec(sanitize_name(label, kind)),))[0].position == 0
