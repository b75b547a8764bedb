"""Time the prover, after its kernels are cached: python benchmarks/verification.py"""

import itertools
import random
import time

from systems import build_standard_cases
from timing import format_duration, print_table

import fuzzylang as fz
from fuzzylang.analysis.verification import (
    BoundClaim,
    MonotonicityClaim,
    SearchOptions,
    enclose_output,
    verify_claim,
)


def build_monotone_table(terms):
    """Return a 7 by 7 by 7 Sugeno table that rises with each input, and is often flat."""
    lines = ["system table with and = product", "output y in [-4, 4]"]
    for name in "abc":
        lines += [f"input {name} in [0, 6]", *terms]
    for a, b, c in itertools.product(range(7), repeat=3):
        value = max(-4, min(4, a + b // 2 + (a * c) // 6 - 6))
        lines.append(f"If a is t{a} and b is t{b} and c is t{c} Then y is {value}")
    return fz.loads("\n".join(lines))


def build_sparse_sum(input_count=12, rule_count=12):
    """Return a weighted sum such as a learner writes, which rises with x0."""
    rng = random.Random(0)
    lines = ["system sum with and = product", "output y with defuzzifier = weighted-sum"]
    for index in range(input_count):
        lines += [f"input x{index} in [0, 10]", "  low, medium, high = partition(1, 5, 9)"]
    for _ in range(rule_count):
        others = rng.sample(range(1, input_count), 2)
        term, sign = rng.choice([("high", 1), ("low", -1)])
        tests = [f"x{index} is {rng.choice(['low', 'medium', 'high'])}" for index in others]
        weight = sign * rng.uniform(0.1, 2)
        lines.append(f"If x0 is {term} and {' and '.join(tests)} Then y is {weight:.3f}")
    lines.append("Otherwise y is 0")
    return fz.loads("\n".join(lines))


def measure_time(function, *arguments):
    """Return the result and the processor time, after a short run that loads the kernels."""
    function(*arguments, options=SearchOptions(max_steps=2_000_000))
    start = time.process_time()
    return function(*arguments), format_duration(time.process_time() - start)


def iterate_bound_rows():
    for name, rulebase in build_standard_cases().items():
        enclosure, enclosure_time = measure_time(enclose_output, rulebase, "y0")
        claim = BoundClaim("y0", high=enclosure.maximum.value)
        verdict, proof_time = measure_time(verify_claim, rulebase, claim)
        yield name, verdict.status, proof_time, enclosure.is_tight, enclosure_time


def iterate_monotonicity_rows():
    triangles = ["  t0, t1, t2, t3, t4, t5, t6 = partition(0, 1, 2, 3, 4, 5, 6)"]
    gaussians = [f"  t{index} = gaussian({index}, 0.5)" for index in range(7)]
    cases = {
        "7×7×7 Sugeno table, triangles": (build_monotone_table(triangles), "a"),
        "7×7×7 Sugeno table, Gaussians": (build_monotone_table(gaussians), "a"),
        "weighted sum, 12 rules, 12 inputs": (build_sparse_sum(), "x0"),
    }
    for name, (rulebase, variable) in cases.items():
        verdict, duration = measure_time(verify_claim, rulebase, MonotonicityClaim("y", variable))
        yield name, verdict.status, duration


if __name__ == "__main__":
    header = ["rule-base", "y <= its maximum", "time", "both bounds within 1e-4", "time"]
    print_table(header, iterate_bound_rows())
    print_table(["rule-base", "monotonic", "time"], iterate_monotonicity_rows())
