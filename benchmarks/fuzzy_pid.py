"""The fuzzy PID: its cost beside the best linear PID's, and its speed.

python benchmarks/fuzzy_pid.py [speed] [tuning] [baseline]
"""

import math
import sys
import time

import numpy as np
from scipy.optimize import differential_evolution
from timing import format_duration, make_call_loop, measure_best_times, print_table
lazy import control

import fuzzylang
from fuzzylang import FuzzyPID, simulate, tune_pid
from fuzzylang.control.scenario import Scenario
from fuzzylang.control.tuning.gains import create_linear_controller
from fuzzylang.control.tuning.objective import Objective

MOTOR = "4/(0.25*s^2 + s)"
MAX_OVERSHOOT = 5


def compute_tank_flows(t, x, u):
    upper, lower = (math.sqrt(max(level, 0)) for level in x)
    return u - upper, upper - lower


# The plant, the sample time, the limits and the scenario.
PROBLEMS = {
    "DC motor": (MOTOR, 0.005, (-12, 12), {"duration": 3}),
    "delayed": ("exp(-0.5*s)/((s + 1)*(0.5*s + 1))", 0.02, (-3, 3), {"duration": 10}),
    "third order": ("1/(s + 1)^3", 0.05, (-4, 4), {"duration": 15}),
    "resonant": ("1/(s^2 + 0.4*s + 1)", 0.02, (-4, 4), {"duration": 8}),
    "two tanks": (
        compute_tank_flows,
        0.2,
        (0, 3),
        {"duration": 20, "output": lambda t, x, u: x[1]},
    ),
}


def create_controller(dt, limits):
    return FuzzyPID.from_pid(1, 0.3, 0.3, dt=dt, max_error=1, limits=limits)


def report_speed():
    pid = create_controller(0.005, (-12, 12))
    plant = control.ss(control.c2d(control.tf(4, [0.25, 1, 0]), 0.005))
    plant = control.ss(plant, inputs="control", outputs="measurement")
    blocks = [fuzzylang.io_system(pid), plant]
    loop = control.interconnect(blocks, inputs="reference", outputs="measurement")
    response = simulate(pid, MOTOR, duration=3)
    outputs = control.input_output_response(loop, response.time, 1).outputs
    assert np.allclose(outputs, response.output, atol=1e-9)
    ours, theirs = measure_best_times(
        lambda: simulate(pid, MOTOR, duration=3),
        lambda: control.input_output_response(loop, response.time, 1),
        seconds=3,
    )
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (2000, 2)).tolist()
    step, call = measure_best_times(
        make_call_loop(pid.step, points), make_call_loop(fuzzylang.compile(pid), points)
    )
    rows = [
        ("simulate, 601 samples", ours, "input_output_response", theirs),
        ("pid.step", step / len(points), "an engine call", call / len(points)),
    ]
    print_table(
        ["ours", "time", "beside", "time", "ratio"],
        ([a, format_duration(x), b, format_duration(y), f"{x / y:.3g}"] for a, x, b, y in rows),
    )


def iterate_tuning_rows():
    for name, (plant, dt, limits, scenario) in PROBLEMS.items():
        pid, cells = create_controller(dt, limits), []
        for scales in (None, [1]):
            start = time.process_time()
            tuning = tune_pid(pid, plant, max_overshoot=MAX_OVERSHOOT, scales=scales, **scenario)
            gain = 1 - tuning.cost / tuning.linear_cost
            cells += [f"{gain:.1%}", format_duration(time.process_time() - start)]
        yield [name, f"{tuning.linear_cost:.5g}", *cells]


def report_tuning():
    header = ["plant", "linear ITAE", "gain", "CPU time", "gain with scales=[1]", "CPU time"]
    print_table(header, iterate_tuning_rows())


def search_linear_cost(plant, dt, limits, scenario):
    """Return the least ITAE of a linear PID that SciPy's differential evolution finds."""
    settings = create_controller(dt, limits).settings._replace(error_gain=1.0)
    executor = create_linear_controller(settings).executor
    objective = Objective({1: Scenario(plant, dt, **scenario)}, MAX_OVERSHOOT, 0)

    def compute_merit(exponents):
        kp, ki, kd = (10**exponents).tolist()
        gains = settings._replace(output_gain=kp, error_integral_gain=ki, rate_gain=kd / kp)
        result = objective.measure_controller(executor, gains)
        return math.log(result.cost) + 20 * (not result.is_feasible) if result else 100

    bounds = [(-1, 3), (-4, 3), (-3, 2)]
    options = {"maxiter": 60, "popsize": 12, "tol": 0, "polish": False, "rng": 0}
    return math.exp(differential_evolution(compute_merit, bounds, **options).fun)


def report_baseline():
    rows = ([name, f"{search_linear_cost(*problem):.5g}"] for name, problem in PROBLEMS.items())
    print_table(["plant", "linear ITAE by differential evolution"], rows)


if __name__ == "__main__":
    reports = {"speed": report_speed, "tuning": report_tuning, "baseline": report_baseline}
    for name in sys.argv[1:] or reports:
        reports[name]()
