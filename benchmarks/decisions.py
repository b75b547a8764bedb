"""The cost of categorical columns, and of labels with reasons: python benchmarks/decisions.py

Each figure is for a million rows. The targets are a ratio of at most 2 for categorical columns,
and at most 20 for labels with three reasons.
"""

import functools
import tracemalloc
from importlib.resources import files

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from systems import build_standard_cases
from timing import format_duration, measure_best_times, print_table

import fuzzylang

ROW_COUNT = 1_000_000


def generate_columns(engine):
    """Return random values for each input. A categorical input has its codes."""
    rng = np.random.default_rng(0)
    return {
        variable.name: rng.choice(variable.codes, ROW_COUNT)
        if variable.categories
        else rng.uniform(*variable.range, ROW_COUNT)
        for variable in engine.system.inputs
    }


def compare_column_types(engine):
    codes = generate_columns(engine)
    words = {
        variable.name: np.array(variable.categories)[codes[variable.name].astype(int)]
        for variable in engine.system.inputs
        if variable.categories
    }
    frame = pd.DataFrame(codes | words)
    objects = {name: pd.Series(column.tolist(), dtype=object) for name, column in words.items()}
    polars_frame = pl.DataFrame(codes | words)
    cases = {
        "pandas, str": (pd.DataFrame, frame),
        "pandas, object": (pd.DataFrame, frame.assign(**objects)),
        "pandas, category": (pd.DataFrame, frame.astype(dict.fromkeys(words, "category"))),
        "Polars, String": (pl.DataFrame, polars_frame),
        "Polars, Categorical": (pl.DataFrame, polars_frame.cast({pl.String: pl.Categorical})),
        "Arrow, string": (pa.table, pa.table(codes | words)),
    }
    for name, (make_table, table) in cases.items():
        jobs = (functools.partial(engine.batch, data) for data in (make_table(codes), table))
        numeric, categorical = measure_best_times(*jobs)
        yield name, *map(format_duration, (numeric, categorical)), f"{categorical / numeric:.2f}"


def measure_details(name, engine):
    evaluate_plain = functools.partial(engine.batch, pd.DataFrame(generate_columns(engine)))
    evaluate_details = functools.partial(evaluate_plain, labels=True, reasons=3)
    plain, details = measure_best_times(evaluate_plain, evaluate_details)
    tracemalloc.start()
    evaluate_details()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    durations = map(format_duration, (plain, details))
    return name, *durations, f"{details / plain:.1f}", f"{peak_bytes / 1e6:.0f} MB"


def main():
    credit = fuzzylang.compile(files("fuzzylang.rulebases") / "credit.fz")
    print_table(["credit.fz", "Codes", "Words", "Ratio"], compare_column_types(credit))
    rulebases = {"credit.fz": credit, **build_standard_cases()}
    print_table(
        ["Rule-base", "Plain", "Labels, 3 reasons", "Ratio", "Peak memory"],
        (measure_details(name, fuzzylang.compile(source)) for name, source in rulebases.items()),
    )


if __name__ == "__main__":
    main()
