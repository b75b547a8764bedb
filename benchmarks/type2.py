"""Compare the speed of interval type-2 inference with ferrifuzz, on one thread.

python benchmarks/type2.py [--match TEXT] [--seed SEED]
"""

import argparse
import os
import time

# ferrifuzz reads this when it starts its thread pool.
os.environ["RAYON_NUM_THREADS"] = "1"

import numpy as np
from engine import print_results, print_summary
from systems import build_ferrifuzz_system, build_rulebase
from timing import make_call_loop, measure_best_times

import fuzzylang as fz
from fuzzylang.model import LowerShape

ROW_COUNT, PEER_ROW_COUNT, CALL_COUNT = 20_000, 2_000, 500
PRODUCT = {"and": "product"}
CASES = {
    "Mamdani, 25 triangular rules": ([5, 5], "triangle", "triangle", 5, {}),
    "Mamdani, 25 rules, type-1 conclusions": ([5, 5], "triangle", "triangle", 5, {}),
    "Mamdani, 9 triangular rules": ([3, 3], "triangle", "triangle", 3, {}),
    "Mamdani, 49 trapezoidal rules": ([7, 7], "trapezoid", "trapezoid", 7, {}),
    "Mamdani, 49 rules, four terms overlap": ([7, 7], "triangle", "triangle", 7, {"overlap": 2}),
    "Mamdani, 625-rule grid": ([5] * 4, "triangle", "triangle", 7, {}),
    "Mamdani, 25 rules, product": ([5, 5], "triangle", "triangle", 5, {"implication": "product"}),
    "Mamdani, 25 Gaussian rules": ([5, 5], "gaussian", "gaussian", 5, {}),
    "Mamdani, 25 Gaussian rules, product": (
        *([5, 5], "gaussian", "gaussian", 5),
        {"implication": "product"},
    ),
    "Mamdani, 27 bell rules": ([3, 3, 3], "bell", "bell", 5, {}),
    "Sugeno, 25 triangular rules": ([5, 5], "triangle", "singleton", 25, {}),
    "Sugeno, 9 triangular rules": ([3, 3], "triangle", "singleton", 9, {}),
    "Sugeno, 49 trapezoidal rules": ([7, 7], "trapezoid", "singleton", 49, PRODUCT),
    "Sugeno, 25 Gaussian rules": ([5, 5], "gaussian", "singleton", 25, PRODUCT),
    "Sugeno, 16 bell rules": ([2] * 4, "bell", "singleton", 16, PRODUCT),
    "Sugeno, 243 Gaussian rules": ([3] * 5, "gaussian", "singleton", 243, PRODUCT),
}


def add_lower_membership(term):
    """Give a term a lower membership that is narrower and lower."""
    values = list(term.parameters)
    if term.shape == "singleton":
        return term
    if term.shape in ("gaussian", "bell"):
        values[1] *= 0.75
    else:
        values[0] += 0.2 * (values[1] - values[0])
        values[-1] += 0.2 * (values[-2] - values[-1])
    return term.replace(lower=LowerShape(shape=term.shape, parameters=values), lower_height=0.8)


def build_type2_rulebase(name, seed):
    *arguments, options = CASES[name]
    rulebase = build_rulebase(*arguments, seed=seed, **options)
    if rulebase.outputs[0].terms[0].shape == "singleton":
        # ferrifuzz merges the rules that conclude one term, so each rule has its own.
        rules = [
            rule.replace(conclusions=[fz.Conclusion(variable="y0", term=f"t{index}")])
            for rule, index in zip(
                rulebase.rules,
                np.random.default_rng(seed).permutation(len(rulebase.rules)),
                strict=True,
            )
        ]
        rulebase = rulebase.replace(rules=rules)
    changes = {
        side: [
            variable.replace(terms=list(map(add_lower_membership, variable.terms)))
            for variable in getattr(rulebase, side)
        ]
        for side in (["inputs"] if "type-1" in name else ["inputs", "outputs"])
    }
    return rulebase.replace(**changes)


def measure_rulebase(rulebase):
    """Return seconds per row and per call, each for both engines, and the median difference."""
    engine, peer = fz.compile(rulebase), build_ferrifuzz_system(rulebase)
    X = np.random.default_rng(0).uniform(0, 10, (ROW_COUNT, len(engine.inputs)))
    columns = dict(zip(engine.inputs, X[:PEER_ROW_COUNT].T.copy(), strict=True))
    points = X[:CALL_COUNT].tolist()
    # The peer's batch runs on a worker thread, so only the process's clock counts it.
    times = measure_best_times(
        lambda: engine.batch(X, threads=1),
        lambda: peer.compute_batch(columns),
        make_call_loop(engine, points),
        make_call_loop(peer.evaluate, [[point] for point in points]),
        clock=time.process_time,
    )
    differences = abs(engine.batch(X[:PEER_ROW_COUNT]) - peer.compute_batch(columns)["y0"])
    counts = ROW_COUNT, PEER_ROW_COUNT, CALL_COUNT, CALL_COUNT
    return (*np.divide(times, counts), np.nanmedian(differences) / 10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only the rule-bases whose name has this text")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    names = [name for name in CASES if options.match in name]
    results = [(name, measure_rulebase(build_type2_rulebase(name, options.seed))) for name in names]
    print_results(results)
    print_summary(results)


if __name__ == "__main__":
    main()
