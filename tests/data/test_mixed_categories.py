"""Categories that mix numbers and words: a number always means the category that it spells."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang.model.variables import compute_category_codes

DOORS = """\
input doors in {1, 2, more}
output price
If doors is 1 Then price is 10
If doors is 2 Then price is 20
If doors is more Then price is 30
"""


@pytest.fixture(scope="module", params=[False, True])
def engine(request):
    return fuzzylang.compile(fuzzylang.loads(DOORS), jit=request.param)


@pytest.mark.parametrize("make_table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_batch_integer_column_names_categories(engine, make_table):
    assert np.asarray(engine.batch(make_table({"doors": [2, 1]}))["price"]).tolist() == [20, 10]


def test_call_number_names_category(engine):
    assert [engine(1), engine(doors=2), engine("1"), engine("more")] == [10, 20, 10, 30]
    assert engine(np.array([1, 2])).tolist() == [10, 20]
    assert engine.explain(1).inputs == {"doors": "1"}


def test_call_index_is_refused(engine):
    with pytest.raises(fuzzylang.InputError, match='"0" is not a category of doors'):
        engine(0)


@pytest.mark.parametrize(
    ("categories", "expected"),
    [
        ("a b c", (0, 1, 2)),
        ("2 4 more", (2, 4, 5)),
        ("none 1 2", (0, 1, 2)),
        ("a 0 b", (1, 0, 2)),
        ("0.5 more", (0.5, 1)),
        ("1e300 more", (1e300, 0)),
    ],
)
def test_compute_category_codes_examples(categories, expected):
    assert compute_category_codes(categories.split()) == expected


@given(st.lists(st.integers(-3, 6) | st.sampled_from("abcde"), unique=True))
def test_compute_category_codes_are_distinct_and_keep_numbers(items):
    codes = compute_category_codes(list(map(str, items)))
    assert len(set(codes)) == len(items)
    assert all(isinstance(item, str) or item == c for item, c in zip(items, codes, strict=True))
