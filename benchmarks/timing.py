"""Timing and reporting helpers for the benchmarks."""

import time


def measure_best_times(*jobs, seconds=0.4, clock=time.perf_counter):
    """Return the best time of each job over at least three rounds.

    The jobs are interleaved, so that a change in the machine's load affects all of them.
    """
    best_times, start_time, round_count = [float("inf")] * len(jobs), time.perf_counter(), 0
    while round_count < 3 or time.perf_counter() - start_time < seconds:
        for index, job in enumerate(jobs):
            start = clock()
            job()
            best_times[index] = min(best_times[index], clock() - start)
        round_count += 1
    return best_times


def make_call_loop(function, points):
    def call_at_points():
        for point in points:
            function(*point)

    return call_at_points


def format_duration(seconds):
    for unit, scale in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)):
        if seconds >= scale or unit == "ns":
            return f"{float(f'{seconds / scale:.3g}'):g} {unit}"


def print_table(header, rows):
    """Print a Markdown table."""
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
