"""Compare the speed of batches and single calls with ferrifuzz.

python benchmarks/engine.py [--random COUNT] [--seed SEED]
"""

import argparse
from functools import partial
from statistics import geometric_mean

import numpy as np
from systems import (
    build_ferrifuzz_system,
    build_operator_cases,
    build_rulebase,
    build_standard_cases,
    generate_random_case,
)
from timing import format_duration, make_call_loop, measure_best_times, print_table

import fuzzylang as fz

ROW_COUNT = 100_000


def measure_rulebase(rulebase, row_count=ROW_COUNT, duration=0.4):
    """Return seconds per row and per call, each for both engines, and the median difference."""
    engine, peer = fz.compile(rulebase), build_ferrifuzz_system(rulebase)
    X = np.random.default_rng(0).uniform(0, 10, (row_count, len(engine.inputs)))
    # The peer gets fewer rows only where it would otherwise take seconds.
    peer_row_count = min(row_count, 5_000_000 // len(rulebase.rules))
    columns = dict(zip(engine.inputs, X[:peer_row_count].T.copy(), strict=True))
    seconds, peer_seconds = measure_best_times(
        lambda: engine.batch(X), lambda: peer.compute_batch(columns), seconds=duration
    )
    points = X[:1000].tolist()
    call, peer_call = measure_best_times(
        make_call_loop(engine, points),
        make_call_loop(peer.evaluate, [[p] for p in points]),
        seconds=duration,
    )
    differences = abs(
        engine.evaluate(X[:peer_row_count])[0][:, 0] - peer.compute_batch(columns)["y0"]
    )
    difference = np.median(differences[~np.isnan(differences)].tolist() or [0]) / 10
    return (
        seconds / row_count,
        peer_seconds / peer_row_count,
        call / 1000,
        peer_call / 1000,
        difference,
    )


def print_results(results):
    print_table(
        ["rule-base", "row", "ferrifuzz", "ratio", "call", "ferrifuzz", "ratio", "difference"],
        (
            [
                name,
                *format_comparison(*times[:2]),
                *format_comparison(*times[2:]),
                f"{difference:.0e}",
            ]
            for name, (*times, difference) in results
        ),
    )


def format_comparison(seconds, peer_seconds):
    return format_duration(seconds), format_duration(peer_seconds), f"{peer_seconds / seconds:.1f}"


def print_summary(results):
    for label, index in (("batches", 0), ("calls", 2)):
        ratios = [times[index + 1] / times[index] for _, times in results]
        print(f"{label}: geometric mean {geometric_mean(ratios):.1f}, minimum {min(ratios):.1f}")


def iterate_grid_rows():
    X = np.random.default_rng(0).uniform(0, 10, (ROW_COUNT, 4))
    points = X[:1000].tolist()
    for method in ("centroid", "center-average", "cog", "bisector"):
        small, large = (
            fz.compile(build_rulebase([size] * 4, "triangle", "triangle", 7, defuzzifier=method))
            for size in (3, 10)
        )
        batch_times = measure_best_times(partial(small.batch, X), partial(large.batch, X))
        call_times = measure_best_times(
            make_call_loop(small, points), make_call_loop(large, points)
        )
        yield (
            method,
            *format_comparison(*np.divide(batch_times, ROW_COUNT)),
            *format_comparison(*np.divide(call_times, len(points))),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random", type=int, default=100, help="rule-bases to draw at random")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for cases in (build_standard_cases(options.seed), build_operator_cases(options.seed)):
        results = [(name, measure_rulebase(rulebase)) for name, rulebase in cases.items()]
        print_results(results)
        print_summary(results)
    print_table(
        [
            "defuzzifier",
            "row, 81 rules",
            "10,000 rules",
            "ratio",
            "call, 81 rules",
            "10,000 rules",
            "ratio",
        ],
        iterate_grid_rows(),
    )
    if options.random:
        seeds = range(options.seed, options.seed + options.random)
        results = [
            (name, measure_rulebase(rulebase, 20_000, 0.1))
            for name, rulebase in map(generate_random_case, seeds)
        ]
        for label, index in (("batch", 0), ("call", 2)):
            results.sort(key=lambda result: result[1][index + 1] / result[1][index])
            print(f"\nThe lowest {label} ratios of {options.random} random rule-bases:")
            print_results(results[:4])
        print_summary(results)


if __name__ == "__main__":
    main()
