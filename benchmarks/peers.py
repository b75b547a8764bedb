"""Compare speed and error with ferrifuzz, fuzzylite and scikit-fuzzy at their default settings.

python benchmarks/peers.py

fuzzylite is the C++ command, timed by its own benchmark. scikit-fuzzy has no default universe, so
it gets 101 points, and has no Sugeno. Errors are the largest over the points, as a fraction of the
range, from the tests' extended-precision reference.
"""

import functools
import operator
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from skfuzzy import control
from systems import build_ferrifuzz_system, build_standard_cases
from timing import format_duration, make_call_loop, measure_best_times, print_table

import fuzzylang as fz
from fuzzylang import ir
from fuzzylang.defuzzifiers import CENTROID

sys.path.append(str(Path(__file__).parents[1]))
from tests.engine import reference

POINT_COUNT = 200
CHECKED_POINT_COUNT = 20


def measure_fuzzylang(rulebase, points):
    engine = fz.compile(rulebase)
    [seconds] = measure_best_times(make_call_loop(engine, points))
    return seconds, [engine(*point) for point in points]


def measure_ferrifuzz(rulebase, points):
    evaluate = build_ferrifuzz_system(rulebase).evaluate
    [seconds] = measure_best_times(make_call_loop(evaluate, [[point] for point in points]))
    return seconds, [evaluate(point)[0] for point in points]


def measure_fuzzylite(rulebase, points):
    if not shutil.which("fuzzylite"):
        return None
    with tempfile.TemporaryDirectory() as directory:
        rules, input_path, output_path = (
            Path(directory, name) for name in ("a.fll", "in.fld", "out.fld")
        )
        fz.save(rulebase, rules)
        rules.write_text(re.sub(r"Centroid \d+", "Centroid", rules.read_text()))
        np.savetxt(input_path, points)
        options = ["-of", "fld", "-d", input_path, "-decimals", "17", "-dheader", "false"]
        subprocess.run(["fuzzylite", "-i", rules, "-o", output_path, *options], check=True)
        report = subprocess.check_output(
            ["fuzzylite", "benchmark", rules, input_path, "3"], text=True
        )
        return min(map(float, report.split()[-3:])) * 1e-9, np.loadtxt(output_path)[:, -1]


def measure_scikit_fuzzy(rulebase, points):
    [output] = rulebase.outputs
    # Its rule graph takes minutes to build for thousands of rules.
    if (
        ir.resolve_rulebase(rulebase).outputs[0].defuzzifier is not CENTROID
        or len(rulebase.rules) > 100
    ):
        return None
    peer_variables = {}
    for variable in (*rulebase.inputs, output):
        variable_class = control.Consequent if variable is output else control.Antecedent
        peer_variable = peer_variables[variable.name] = variable_class(
            np.linspace(*variable.range, 101), variable.name
        )
        for term in variable.terms:
            peer_variable[term.name] = reference.evaluate_membership(
                term, (), peer_variable.universe
            ).astype(float)
    rules = [
        control.Rule(
            functools.reduce(
                operator.and_, (peer_variables[c.variable][c.term] for c in rule.get_clauses())
            ),
            peer_variables[output.name][rule.conclusions[0].term],
        )
        for rule in rulebase.rules
    ]
    simulation = control.ControlSystemSimulation(control.ControlSystem(rules), cache=False)

    def evaluate_point(*point):
        simulation.inputs({v.name: x for v, x in zip(rulebase.inputs, point, strict=True)})
        simulation.compute()
        return simulation.output[output.name]

    checked_points = points[:CHECKED_POINT_COUNT]
    [seconds] = measure_best_times(make_call_loop(evaluate_point, checked_points))
    values = [evaluate_point(*point) for point in checked_points]
    return seconds * len(points) / len(checked_points), values


def iterate_result_rows():
    for name, rulebase in build_standard_cases().items():
        points = (
            np.random.default_rng(0).uniform(0, 10, (POINT_COUNT, len(rulebase.inputs))).tolist()
        )
        expected = np.array(
            [
                reference.evaluate_outputs(rulebase, point, [0])[0]
                for point in points[:CHECKED_POINT_COUNT]
            ]
        )
        cells = []
        for measure_tool in (
            measure_fuzzylang,
            measure_ferrifuzz,
            measure_fuzzylite,
            measure_scikit_fuzzy,
        ):
            if result := measure_tool(rulebase, points):
                error = abs(expected - result[1][:CHECKED_POINT_COUNT]).max() / 10
                cells.append(f"{format_duration(result[0] / POINT_COUNT)}, {error:.0e}")
            else:
                cells.append("")
        yield name, *cells


if __name__ == "__main__":
    print_table(
        ["one point: time, error", "fuzzylang", "ferrifuzz", "fuzzylite", "scikit-fuzzy"],
        iterate_result_rows(),
    )
