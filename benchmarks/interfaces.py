"""Time the Python API, commands, file readers, language server, exported C, growth and limits.

python benchmarks/interfaces.py [TABLE ...]
"""

import argparse
import contextlib
import csv
import itertools
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from growth_cases import GROWTH_CASES
from systems import build_ferrifuzz_system, build_rulebase
from timing import format_duration, make_call_loop, measure_best_times, print_table

import fuzzylang as fz

RULEBASES = Path(__file__).resolve().parents[1] / "rulebases"


def measure_calls(*jobs, repeat=200):
    return [
        format_duration(seconds / repeat)
        for seconds in measure_best_times(*(make_call_loop(job, [()] * repeat) for job in jobs))
    ]


def iterate_python_rows():
    rulebase = build_rulebase([5, 5], "triangle", "triangle", 5)
    engine, peer = fz.compile(rulebase), build_ferrifuzz_system(rulebase)
    yield (
        "one call, by keywords",
        *measure_calls(lambda: engine(x0=1, x1=2), lambda: peer({"x0": 1, "x1": 2})),
    )
    for count in (1, 10, 1000, 100_000):
        X = np.random.default_rng(0).uniform(0, 10, (count, 2))
        columns = dict(zip(engine.inputs, X.T.copy(), strict=True))
        peer_job, repeat = partial(peer.compute_batch, columns), max(1, 200 // count)
        jobs = {
            "batch, an array": partial(engine.batch, X),
            "call, arrays": partial(engine, *columns.values()),
        }
        if count in (10, 100_000):
            jobs["batch, a pandas frame"] = partial(engine.batch, pd.DataFrame(columns))
            jobs["batch, a Polars frame"] = partial(engine.batch, pl.DataFrame(columns))
        for name, job in jobs.items():
            yield (
                f"{name} of {count:,} row{'s' * (count > 1)}",
                *measure_calls(job, peer_job, repeat=repeat),
            )
    axis = np.linspace(0, 10, 1000)
    yield (
        "call, arrays that broadcast to 1,000 × 1,000",
        *measure_calls(lambda: engine(axis[:, None], axis), repeat=1),
        "",
    )
    yield "explain one point", *measure_calls(lambda: engine.explain(1, 2), repeat=5), ""
    adapter = fz.Adapter(build_rulebase([5, 5], "triangle", "singleton", 25))
    yield "one adaptation step", *measure_calls(lambda: adapter.update((1.0, 2.0), 3.0)), ""
    for count in (1000, 100_000):
        X = np.random.default_rng(0).uniform(0, 10, (count, 2))
        tuning = partial(fz.tune, rulebase, X, 5 + 3 * np.sin(X[:, 0] / 3) * np.cos(X[:, 1] / 3))
        yield f"tune, {count:,} rows", *measure_calls(tuning, repeat=1), ""


# A child inherits its parent's peak memory, so a minimal process starts each command.
LAUNCHER = """
import contextlib, resource, subprocess, sys
if {limits_memory}:
    resource.setrlimit(resource.RLIMIT_AS, (500 << 20, 500 << 20))
with contextlib.suppress(subprocess.TimeoutExpired):
    run = subprocess.run(
        sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout={timeout}
    )
    assert run.returncode in {statuses} and b"Traceback" not in run.stderr, run.stderr
    assert (b"limit" in run.stderr) if {limits_memory} else b"error:" not in run.stderr, run.stderr
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_command(*arguments, statuses=(0,), limits_memory=False, timeout=None):
    """Return the wall time in seconds and the peak memory in MB of one run."""
    launcher = LAUNCHER.format(statuses=statuses, limits_memory=limits_memory, timeout=timeout)
    for path in Path().glob("result.*"):
        path.unlink()
    command_line = [sys.executable, "-m", "fuzzylang", *map(str, arguments)]
    start_time = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-SIc", launcher, *command_line])
    return time.perf_counter() - start_time, int(peak) // 1024


def measure_command(*arguments, runs=3, **options):
    """Return the wall time and the peak memory of the fastest run, as text."""
    seconds, megabytes = min(run_command(*arguments, **options) for _ in range(runs))
    return format_duration(seconds), f"{megabytes} MB"


SMALL_COMMANDS = {
    "--help": "--help",
    "new": "new result.fz",
    "eval at one point, 25 rules": "eval small.fz 0.1 0.2",
    "eval on 100 rows, 25 rules": "eval small.fz log.csv",
    "explain, 25 rules": "explain small.fz 0.1 0.2",
    "check, 25 rules and their requirements": "check small.fz",
    "fmt, 25 rules": "fmt --check small.fz",
    "convert to .fll, 25 rules": "convert small.fz result.fll",
    "diff with one term moved, 25 rules": "diff grid.fz moved.fz",
    "plot, 25 rules": "plot small.fz -o result.png",
    "export as C, 25 rules": "export small.fz -o result.c",
    "export as a lookup table in C, 25 rules": "export small.fz -o result.c --table",
    "export as Structured Text, 25 rules": "export small.fz -o result.st",
    "tune on 100 rows, 25 rules": "tune small.fz log.csv -o result.fz",
    "learn from 100 rows": "learn log.csv --target force -o result.fz",
    "approximate sin(x) within 0.01": "approximate sin(x) x=-pi..pi --error 0.01 -o result.fz",
    "new-pid": "new-pid result.fz --kp 2 --ki 1 --kd 0.1 --dt 0.005 --max-error 1",
    "simulate a step response": "simulate pid.fz --plant 4/(0.25*s^2+s)",
    "tune-pid": "tune-pid pid.fz --plant 4/(0.25*s^2+s) -o result.fz",
}


def write_training_table(rulebase, path):
    """Write 100 random rows of inputs, with results that differ a little from the rule-base's."""
    rng, engine = np.random.default_rng(0), fz.compile(rulebase)
    frame = pd.DataFrame(
        {
            v.name: rng.choice(v.categories, 100) if v.categories else rng.uniform(*v.range, 100)
            for v in rulebase.inputs
        }
    )
    frame.join(0.9 * engine.batch(frame)).to_csv(path, index=False)


def iterate_command_rows():
    Path("small.fz").write_text((RULEBASES / "pendulum.fz").read_text())
    write_training_table(fz.load("small.fz"), "log.csv")
    write_variants(GROWTH_CASES["terms"][0](25), "grid.fz", "moved.fz")
    run_command(*SMALL_COMMANDS["new-pid"].replace("result", "pid").split())
    for name, command in SMALL_COMMANDS.items():
        statuses = (1,) if name.startswith("diff") else (0,)
        yield name, *measure_command(*command.split(), runs=2, statuses=statuses)
    for inputs in (4, 5):
        rulebase = build_rulebase([10] * inputs, "triangle", "triangle", 7, default=None)
        size = f"{len(rulebase.rules):,} rules"
        for suffix in ("fz", "fis", "fll", "fcl", "xml")[: 5 if inputs == 4 else 4]:
            fz.save(rulebase, path := f"grid{inputs}.{suffix}")
            measurements = measure_command("eval", path, *[1] * inputs, runs=1)
            yield f"eval at one point, {size} in .{suffix}", *measurements
        yield f"check, {size}", *measure_command("check", f"grid{inputs}.fz", runs=1)
        yield f"fmt, {size}", *measure_command("fmt", "--check", f"grid{inputs}.fz", runs=1)


def iterate_csv_rows():
    """Compare the whole command with pandas' two calls, which add no column and exclude imports."""
    fz.save(build_rulebase([3] * 4, "triangle", "triangle", 7), "rules.fz")
    X = np.random.default_rng(0).uniform(0, 10, (1_000_000, 4))
    exact = pd.DataFrame(X, columns=["x0", "x1", "x2", "x3"])
    rounded = exact.round(2)
    cases = {
        "100,000 rows, 17 digits": (exact[:100_000], {}),
        "1 million rows, 17 digits": (exact, {}),
        "1 million rows, 2 decimals": (rounded, {}),
        "1 million rows, decimal commas": (rounded, {"sep": ";", "decimal": ","}),
        "1 million rows, and 2 text columns": (rounded.assign(name="Roe, J", city="Köln"), {}),
        "1 million rows, every cell quoted": (rounded, {"quoting": csv.QUOTE_ALL}),
    }
    command = "eval", "rules.fz", "rows.csv", "-o", "result.csv"
    for name, (frame, options) in cases.items():
        frame.to_csv("rows.csv", index=False, **options)
        seconds, megabytes = min(run_command(*command) for _ in range(3))
        start_time = time.perf_counter()
        pd.read_csv("rows.csv", **options).to_csv("copy.csv", index=False, **options)
        peer_seconds = time.perf_counter() - start_time
        times = map(format_duration, (seconds, peer_seconds))
        yield name, *times, f"{seconds / peer_seconds:.2f}", f"{megabytes} MB"
    header, _, rows = exact.to_csv(index=False).partition("\n")
    with open("rows.csv", "w") as file:
        file.writelines([f"{header}\n", *[rows] * 10])
    seconds, megabytes = run_command(*command)
    yield "10 million rows, 17 digits", format_duration(seconds), "", "", f"{megabytes} MB"


GROWTH_COMMANDS = {
    "fmt": "fmt grown.fz",
    "eval": "eval grown.fz {point}",
    "explain": "explain grown.fz {point}",
    "check": "check grown.fz",
    "convert": "convert grown.fz result.json",
    "export": "export grown.fz -o result.c",
    "plot": "plot grown.fz -o result.png",
    "diff": "diff grown.fz moved.fz",
    "tune": "tune grown.fz log.csv -o result.fz",
}
GROWTH_TIMEOUT_SECONDS = 30


def measure_growth_command(command):
    statuses = (0, 1) if command[0] in ("check", "diff") else (0,)
    seconds, megabytes = run_command(*command, statuses=statuses, timeout=GROWTH_TIMEOUT_SECONDS)
    if seconds >= GROWTH_TIMEOUT_SECONDS:
        return f"over {GROWTH_TIMEOUT_SECONDS} s"
    return f"{format_duration(seconds)}, {megabytes} MB"


def write_variants(text, path, moved_path):
    """Write a rule-base of `growth_cases`, and a copy in which one peak has moved."""
    Path(path).write_text(text)
    Path(moved_path).write_text(text.replace("partition(0.0,", "partition(0.01,", 1))


def iterate_growth_rows():
    for dimension, (write_rulebase, base_size) in GROWTH_CASES.items():
        for size in (base_size, 10 * base_size):
            write_variants(text := write_rulebase(size), "grown.fz", "moved.fz")
            write_training_table(rulebase := fz.loads(text), "log.csv")
            point = " ".join((*v.categories, "0.3")[0] for v in rulebase.inputs)
            commands = (line.format(point=point).split() for line in GROWTH_COMMANDS.values())
            cells = list(map(measure_growth_command, commands))
            yield f"{size:,} {dimension}", *cells, measure_keystroke(text)


def iterate_limit_rows():
    declarations = "input x in [0, 1]\n  a = ramp(0, 1)\noutput y\n"
    for name, text in (
        ("60 MB of text", "# comment\n" * 6_000_000),
        ("200,001 rules", "".join(f"If x is a Then y is {i}\n" for i in range(200_001))),
        ("100,000 levels of nesting", f"If {'(' * 100_000}x is a{')' * 100_000} Then y is 1"),
    ):
        Path("big.fz").write_text(declarations + text)
        yield (
            f"refusing {name}",
            *measure_command("eval", "big.fz", 1, statuses=(1,), limits_memory=True),
        )


def measure_keystroke(text):
    """Return the time from an edit to the language server's diagnostics."""
    command_line = [sys.executable, "-m", "fuzzylang", "lsp"]
    with subprocess.Popen(command_line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send_message(method, parameters, **fields):
            body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters, **fields})
            server.stdin.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
            server.stdin.flush()
            headers = list(iter(server.stdout.readline, b"\r\n"))
            server.stdout.read(int(headers[0].split()[1]))

        file, edit_counter = {"uri": "file:///a.fz", "version": 1}, itertools.count()

        def send_edit():
            edited = text.replace(" in [", f" in [{-next(edit_counter) / 1e6} + ", 1)
            changes = {"textDocument": file, "contentChanges": [{"text": edited}]}
            send_message("textDocument/didChange", changes)

        send_message("initialize", {"capabilities": {}}, id=1)
        send_message(
            "textDocument/didOpen", {"textDocument": {**file, "languageId": "fz", "text": text}}
        )
        return format_duration(measure_best_times(send_edit)[0])


C_LOOP = """
#include <stdio.h>
#include <time.h>
#include "a.h"
int main(void) {
    double y, sum = 0;
    clock_t start = clock();
    for (int i = 0; i < 1000000; i++) {
        a_evaluate(i % 1009 / 500.0 - 1, i % 997 / 500.0 - 1, &y);
        sum += y;
    }
    printf("%g %g", (clock() - start) / 1e6 / CLOCKS_PER_SEC, sum);
}
"""


def iterate_editor_and_c_rows():
    large = fz.dumps(build_rulebase([10] * 4, "triangle", "triangle", 7, default=None))
    for size, text in (("25", (RULEBASES / "pendulum.fz").read_text()), ("10,000", large)):
        yield f"keystroke to diagnostics, {size} rules", measure_keystroke(text)
    Path("loop.c").write_text(C_LOOP)
    for name in ("pendulum", "pendulum-cog"):
        fz.export_c(RULEBASES / f"{name}.fz", "a.c")
        subprocess.run(["gcc", "-O2", "loop.c", "a.c", "-lm", "-o", "loop"], check=True)
        yield (
            f"a call in C, {name}",
            format_duration(float(subprocess.check_output("./loop").split()[0])),
        )


TABLES = {
    "python": (["25 rules, from Python", "fuzzylang", "ferrifuzz"], iterate_python_rows),
    "commands": (["command", "time", "memory"], iterate_command_rows),
    "csv": (["eval, CSV with 4 inputs", "time", "pandas", "ratio", "memory"], iterate_csv_rows),
    "growth": (["size", *GROWTH_COMMANDS, "keystroke"], iterate_growth_rows),
    "limits": (["eval", "time", "memory"], iterate_limit_rows),
    "other": (["other", "time"], iterate_editor_and_c_rows),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", choices=TABLES, help="by default, all")
    names = parser.parse_args().tables or TABLES
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for header, iterate_rows in map(TABLES.get, names):
            print_table(header, iterate_rows())
