import functools

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

from fuzzylang import Engine, FuzzyWarning, InputError, compile
from fuzzylang.data import deferred
from tests.integrations.support import get_adder_engine

SPEED, LOAD = np.random.default_rng(0).uniform(0, 100, (2, 12, 10))
FRAME = pd.DataFrame({"load": LOAD[0], "air_speed": SPEED[0], "note": "a"}, range(10, 20))


def test_call_on_dask_arrays_with_any_chunks_broadcasts():
    result = get_adder_engine(2)(da.from_array(SPEED, (5, 3)), da.from_array(LOAD[:, :1], 7))
    assert_allclose(result.margin.compute(), SPEED - LOAD[:, :1])
    assert_allclose(
        get_adder_engine()(da.from_array(SPEED[0], 4), LOAD).compute(), 2 * SPEED[0] + LOAD
    )
    assert_allclose(get_adder_engine()(1, da.from_array(LOAD, 4)).compute(), 2 + LOAD)


def test_batch_on_dask_array_of_unknown_length_evaluates_rows():
    for rows in (da.from_array(SPEED[:, :2], (5, 1)), dd.from_array(SPEED[:, :2], 5).values):
        assert_allclose(get_adder_engine(2).batch(rows).compute(), SPEED[:, :2] @ [[2, 1], [1, -1]])


def test_call_on_dask_is_lazy_and_single_threaded(monkeypatch):
    thread_counts, evaluate = [], Engine._evaluate_arrays

    @functools.wraps(evaluate)
    def record_threads(self, columns, threads):
        thread_counts.append(threads)
        return evaluate(self, columns, threads=threads)

    deferred._deserialize_payload.cache_clear()
    monkeypatch.setattr(Engine, "_evaluate_arrays", record_threads)
    array = get_adder_engine()(da.from_array(SPEED, 6), 1)
    frame = get_adder_engine().batch(dd.from_pandas(FRAME, 2))
    assert thread_counts == []
    array.compute(), frame.compute()
    deferred._deserialize_payload.cache_clear()
    assert thread_counts == [1] * 6


def test_call_on_masked_dask_array_gives_nan():
    speed = da.ma.masked_equal(da.from_array(np.array([1, -99, 3]), 2), -99)
    with pytest.warns(FuzzyWarning, match="in one chunk, 1 row"):
        assert_allclose(get_adder_engine()(speed, 0).compute(), [2, np.nan, 6])


def test_call_on_invalid_dask_arrays_raises_before_compute():
    with pytest.raises(InputError, match="do not broadcast"):
        get_adder_engine()(da.ones(4, chunks=2), da.ones(5, chunks=2))
    with pytest.raises(InputError, match="not text"):
        get_adder_engine()(da.from_array(np.array(["a"])), 1)
    with pytest.raises(InputError, match="no column"):
        get_adder_engine().batch(dd.from_pandas(FRAME[["load"]], 2))


def test_batch_on_dask_text_column_raises_before_compute():
    frame = dd.from_pandas(FRAME, 2)
    with pytest.raises(InputError, match="not text"):
        compile("rulebases/cruise.fz", jit=False).batch(frame.assign(speed_error=frame.note))
    # An input that takes percentages may have text, so its cells decide.
    with pytest.raises(InputError, match="not text such as 'a'"):
        get_adder_engine().batch(frame.assign(load=frame.note)).compute()
    with pytest.raises(InputError, match="not text"):
        get_adder_engine()(frame.load, "a")


def test_batch_on_dask_unknown_categories_evaluates_rows():
    frame = dd.from_pandas(FRAME, 2).astype({"load": "category"})
    assert_allclose(
        get_adder_engine().batch(frame).compute().total, 2 * FRAME.air_speed + FRAME.load
    )


def test_batch_on_unlabeled_dask_frame_matches_by_position():
    frame = pd.DataFrame(SPEED[:, :2], np.arange(12) // 3)
    lazy_frame = dd.from_pandas(frame, 3)
    pd.testing.assert_frame_equal(
        get_adder_engine(2).batch(lazy_frame).compute(), get_adder_engine(2).batch(frame)
    )
    assert_allclose(get_adder_engine()(lazy_frame.index, 1).compute(), 2 * frame.index + 1)


def test_call_on_dask_series_pairs_by_index():
    speed = dd.from_pandas(FRAME.air_speed, 2)
    with pytest.raises(InputError, match="different indexes"):
        get_adder_engine()(speed, dd.from_pandas(FRAME.load.reset_index(drop=True), 2)).compute()


def test_call_on_cluster_compiles_once_per_worker():
    engine = get_adder_engine(2, jit=True)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        speed = xr.DataArray(SPEED, {"y": range(12), "x": range(10)})
        total = engine(speed.chunk(3), speed.T.chunk(4)).total
        assert total.chunks
        xr.testing.assert_allclose(total.compute(), 3 * speed)

        frame = dd.from_pandas(FRAME, 3)
        margin = (FRAME.air_speed - FRAME.load).rename("margin")
        pd.testing.assert_series_equal(engine.batch(frame).compute().margin, margin)
        pd.testing.assert_series_equal(engine(frame.air_speed, frame.load).margin.compute(), margin)

        counts = client.run(lambda: deferred._deserialize_payload.cache_info()[:2]).values()
    assert sum(hits for hits, _ in counts) > 16
    assert all(misses <= 1 for _, misses in counts)
