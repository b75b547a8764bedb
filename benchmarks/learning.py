"""Test errors and times of `learn`, beside anfis-toolbox.

FUZZYLANG_DATASETS=DIRECTORY python benchmarks/learning.py [--no-peer] [--large] [SET...]

Sets defined by equations are generated. The others are NAME.train.csv and NAME.test.csv
in DIRECTORY, with a header and the target last. Each tool runs in a process of its own on one
thread. A time is that of the fit, the best of up to three, without imports. The peer is shown at
whichever of its settings gives the lowest test error.
"""

import argparse
import itertools
import multiprocessing
import os
import resource
import time
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
from timing import format_duration, print_table

CASES = [
    ("mackey_glass", {"terms": 2, "shape": "bell"}),
    ("mackey_glass", {"rules": 16}),
    ("three_input", {"terms": 2}),
    ("sinc", {"terms": 4}),
    ("gas_furnace", {"terms": 2}),
    ("auto_mpg", {"rules": 4}),
    ("concrete", {"rules": 8}),
]
PEER_SETTINGS = [
    {},
    {"optimizer": "hybrid_adam"},
    {"optimizer": "hybrid_adam", "learning_rate": 0.01},
]


def generate_mackey_glass():
    """x' = 0.2 x(t-17) / (1 + x(t-17)^10) - 0.1 x, by Runge-Kutta with steps of 0.1."""

    def compute_derivative(x, delayed):
        return 0.2 * delayed / (1 + delayed**10) - 0.1 * x

    series = [1.2]
    for step in range(11_240):
        x = series[-1]
        delayed_start, delayed_end = series[-171:-169] if step >= 170 else (0.0, 0.0)
        k1 = compute_derivative(x, delayed_start)
        k2 = compute_derivative(x + 0.05 * k1, (delayed_start + delayed_end) / 2)
        k3 = compute_derivative(x + 0.05 * k2, (delayed_start + delayed_end) / 2)
        k4 = compute_derivative(x + 0.1 * k3, delayed_end)
        series.append(x + 0.1 * (k1 + 2 * k2 + 2 * k3 + k4) / 6)
    rows = np.array(series[::10])[np.arange(118, 1118)[:, None] + [-18, -12, -6, 0, 6]]
    return rows[:500], rows[500:]


def sample_on_grids(function, inputs, points):
    """Yield training rows on a grid, then test rows at the centers of its cells."""
    for axis in (points, (points[1:] + points[:-1]) / 2):
        X = np.array(list(itertools.product(axis, repeat=inputs)))
        yield np.column_stack([X, function(*X.T)])


def generate_friedman():
    """Friedman's first function with unit noise, and three inputs that do not matter."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (110_000, 8))
    a, b, c, d, e = X.T[:5]
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    rows = np.column_stack([X, y + rng.normal(size=len(y))])
    return rows[:100_000], rows[100_000:]


# The first three are examples 4, 1 and 2 of Jang's paper on ANFIS (1993).
GENERATORS = {
    "mackey_glass": generate_mackey_glass,
    "sinc": lambda: sample_on_grids(
        lambda x, y: np.sinc(x / np.pi) * np.sinc(y / np.pi), 2, np.arange(-10.0, 11, 2)
    ),
    "three_input": lambda: sample_on_grids(
        lambda x, y, z: (1 + x**0.5 + 1 / y + z**-1.5) ** 2, 3, np.arange(1.0, 7)
    ),
    "friedman": generate_friedman,
}


def load_dataset(name):
    """Return the training and test rows, or None if the files do not exist."""
    if name in GENERATORS:
        return tuple(GENERATORS[name]())
    dataset_directory = Path(os.environ.get("FUZZYLANG_DATASETS", "."))
    paths = [dataset_directory / f"{name}.{part}.csv" for part in ("train", "test")]
    if not all(path.exists() for path in paths):
        return None
    return tuple(np.loadtxt(path, delimiter=",", skiprows=1) for path in paths)


def make_fuzzylang_learner(size):
    from fuzzylang import compile, learn

    def fit_model(X, y):
        rulebase = learn(X, y, **size).rulebase
        return lambda rows: compile(rulebase).batch(rows)

    return fit_model


def make_peer_learner(size, **setting):
    """Configure anfis-toolbox with the same size, on scaled data: its steps depend on units."""
    from anfis_toolbox import ANFISRegressor
    from anfis_toolbox.membership import GaussianMF
    from scipy.cluster.vq import kmeans2

    def fit_model(X, y):
        low, span = X.min(axis=0), np.ptp(X, axis=0)
        Z = (X - low) / span
        options = {"n_mfs": size.get("terms", 2), "mf_type": size.get("shape", "gaussian")}
        if count := size.get("rules"):
            # Its own start from clusters is so narrow that no rule fires on many inputs.
            centers = kmeans2(Z, count, minit="++", seed=0)[0].T
            terms = {f"x{i}": [GaussianMF(c, 0.3) for c in row] for i, row in enumerate(centers, 1)}
            options = {"inputs_config": terms, "rules": [[r] * len(low) for r in range(count)]}
        model = ANFISRegressor(random_state=0, **options, **setting).fit(Z, y / y.std())
        return lambda rows: model.predict((rows - low) / span).ravel() * y.std()

    return fit_model


def measure_learner(make_learner, train, test, size):
    fit_model, times = make_learner(size), []
    while len(times) < 3 and sum(times) < 3:
        start_time = time.perf_counter()
        predict = fit_model(train[:, :-1], train[:, -1])
        times.append(time.perf_counter() - start_time)
    peak_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return np.sqrt(np.mean((predict(test[:, :-1]) - test[:, -1]) ** 2)), min(times), peak_memory


def measure_in_subprocess(*job):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure_learner, job)


def iterate_result_rows(cases, with_peer):
    for name, size in cases:
        title = [name, ", ".join(f"{key}={value}" for key, value in size.items())]
        if (data := load_dataset(name)) is None:
            yield [*title, "not in FUZZYLANG_DATASETS"]
            continue
        error, seconds, peak_memory = measure_in_subprocess(make_fuzzylang_learner, *data, size)
        row = [*title, f"{error:.3g}", format_duration(seconds), f"{peak_memory / 1000:.0f} MB"]
        if with_peer and name != "friedman":
            results = (
                measure_in_subprocess(partial(make_peer_learner, **setting), *data, size)
                for setting in PEER_SETTINGS
            )
            error, peer_seconds, _ = min(results)
            row += [f"{error:.3g}", format_duration(peer_seconds), f"{peer_seconds / seconds:.1f}"]
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", help="only these sets")
    parser.add_argument("--no-peer", action="store_true", help="leave out anfis-toolbox")
    parser.add_argument("--large", action="store_true", help="add 100,000 rows of 8 inputs")
    options = parser.parse_args()
    cases = [*CASES, *[("friedman", {"rules": 16})] * options.large]
    cases = [case for case in cases if case[0] in options.sets or not options.sets]
    header = ["set", "size", "test RMSE", "time", "memory"]
    header += [] if options.no_peer else ["anfis-toolbox", "time", "ratio"]
    print_table(header, iterate_result_rows(cases, not options.no_peer))


if __name__ == "__main__":
    main()
