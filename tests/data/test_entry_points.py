"""The same tables, through the command and through every Python entry point."""

import csv
import io
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import fuzzylang
from fuzzylang import tables
from tests.cli.support import run_command
from tests.data.support import RULES, get_engine

SPEED = np.array([5, 10, 15, 20, 25, 30, 35, 40])
LOAD = np.array([85, 10, 50, 0, 100, 30, 70, 20])
POWER = 2 * SPEED + LOAD / 2
TARGET = 3 * SPEED + LOAD / 4
KMH, PERCENT, WATTS = SPEED * 18 // 5, [f"{load}%" for load in LOAD], 1000 * TARGET
TABLES = {
    "plain": {"speed": SPEED, "load": LOAD, "power": TARGET},
    "same units": {"Speed (m/s)": SPEED, "LOAD [%]": LOAD, "power (kW)": TARGET},
    "other units": {"speed (km/h)": KMH, "load (‰)": 10 * LOAD, "power (W)": WATTS},
    "percent text": {"speed": SPEED, "load": PERCENT, "power": TARGET},
    "units row": {("speed", "km/h"): KMH, ("load", "%"): LOAD, ("power", "W"): WATTS},
    "two levels": {("speed", ""): SPEED, ("Cargo", "load"): LOAD, ("Motor", "power (W)"): WATTS},
}


@pytest.fixture(params=TABLES)
def frame(request, tmp_path, monkeypatch):
    """The table as pandas reads it from data.csv. It is in data.xlsx too."""
    monkeypatch.chdir(tmp_path)
    Path("rules.fz").write_text(RULES)
    source = pd.DataFrame(TABLES[request.param])
    source.to_csv("data.csv", index=False)
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(Path("data.csv").read_text())):
        book.active.append([to_number(cell) for cell in row])
        for text, cell in zip(row, book.active[book.active.max_row], strict=True):
            cell.number_format = "0%" if text.endswith("%") else "General"
    book.save("data.xlsx")
    return pd.read_csv("data.csv", header=list(range(source.columns.nlevels)))


def to_number(text):
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return text


def evaluate_batch(rulebase):
    return fuzzylang.compile(rulebase, jit=False).batch(np.column_stack([SPEED, LOAD]))


def test_evaluation_through_each_entry_point_gives_the_same_numbers(frame):
    engine = get_engine()
    held = fuzzylang.loads(RULES.replace('"kW"', '"kW" with hold = true'))
    controller = fuzzylang.Controller(fuzzylang.compile(held, jit=False))
    speed, load = (frame.iloc[:, index] for index in range(2))
    results = {
        "batch": engine.batch(frame).power,
        "mapping": engine.batch(frame.to_dict("list"))["power"],
        "series": engine(speed=speed, load=load),
        "evaluate": engine.evaluate(frame)[0][:, 0],
        "controller": controller.evaluate(frame)[0][:, 0],
        "approximator": fuzzylang.Approximator(engine.rulebase)(frame),
        "dask": engine.batch(dd.from_pandas(frame, 2)).compute().power,
        "xarray": engine.batch(xr.Dataset({label: ("row", frame[label]) for label in frame})).power,
    }
    if frame.columns.nlevels == 1:
        inputs = frame.iloc[:, :2]
        results |= {
            "keywords": engine(**inputs),
            "points": [engine(**row) for row in inputs.to_dict("records")],
            "controller points": [controller(**row) for row in inputs.to_dict("records")],
            "polars": engine.batch(pl.read_csv("data.csv"))["power"],
            "lazy polars": engine.batch(pl.scan_csv("data.csv")).collect()["power"],
            "arrow": engine.batch(pa.table(frame))["power"],
        }
        arguments = [f"{label}={value}" for label, value in inputs.iloc[0].items()]
        assert run_command("eval", "rules.fz", *arguments).out == f"power = {POWER[0]}\n"
    for path in ("data.csv", "data.xlsx"):
        results[f"read {path}"] = engine.batch(tables.read(path, engine.rulebase.inputs).values)
        output = run_command("eval", "rules.fz", path).out
        results[f"eval {path}"] = pd.read_csv(io.StringIO(output)).iloc[:, -1]
        again = run_command("eval", "rules.fz", "-", stdin=output).out
        results[f"eval of the output of {path}"] = pd.read_csv(io.StringIO(again)).iloc[:, -1]
    for name, result in results.items():
        assert np.asarray(result).tolist() == POWER.tolist(), name


def test_tune_through_each_entry_point_gives_the_same_rulebase(frame):
    X, y = frame.iloc[:, :2], frame.iloc[:, 2]
    options = {"move": "conclusions"}
    estimator = fuzzylang.FuzzyRegressor("rules.fz", **options).fit(X, y)
    rulebases = [
        fuzzylang.tune("rules.fz", frame, **options).rulebase,
        fuzzylang.tune("rules.fz", frame, "power", **options).rulebase,
        fuzzylang.tune("rules.fz", X, y, **options).rulebase,
        fuzzylang.tune("rules.fz", X, pa.array(TARGET), **options).rulebase,
        estimator.rulebase_,
    ]
    for path in ("data.csv", "data.xlsx"):
        rulebases.append(
            fuzzylang.loads(run_command("tune", "rules.fz", path, "--move=conclusions").out)
        )
    for rulebase in rulebases:
        assert_allclose(evaluate_batch(rulebase), TARGET, rtol=1e-3)
    assert_allclose(estimator.predict(frame), y, rtol=1e-3)


def test_learn_through_each_entry_point_gives_the_same_variables(frame):
    X, y = frame.iloc[:, :2], frame.iloc[:, 2]
    estimator = fuzzylang.FuzzyRegressor(rules=1).fit(X, y)
    rulebases = [fuzzylang.learn(X, y, rules=1).rulebase, estimator.rulebase_]
    rulebases.append(fuzzylang.learn(frame, "power", rules=1).rulebase)
    for path in ("data.csv", "data.xlsx"):
        rulebases.append(
            fuzzylang.loads(run_command("learn", path, "--target=power", "--rules=1").out)
        )
    for rulebase in rulebases:
        assert rulebase.inputs == rulebases[0].inputs
        assert rulebase.outputs[0].unit == rulebases[0].outputs[0].unit
        assert_allclose(fuzzylang.compile(rulebase, jit=False).evaluate(frame)[0][:, 0], y, 1e-2)
    assert_allclose(estimator.predict(X), y, rtol=1e-2)
