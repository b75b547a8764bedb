"""Categories, classes, missing values, comparisons, derived variables and Otherwise.

Each random rule-base is generated twice: as text, and as plain Python functions on fractions.
"""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import ir
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.executor import ProgramExecutor
from fuzzylang.engine.kernels import status
from fuzzylang.engine.program import interpret_program

DECLARATIONS = """
const top = 8
input a in [0, top] with missing = skip
  low, high = partition(0, top)
input b in [0, 16] like a with missing = 4
input c in [0, 8] like a
input job in {employed, retired, unemployed} with missing = skip
  secure = categories(employed = 1, retired = 0.5)
input gear in {2, 4, 7}
derived mean in [0, 8] like a = (a + c) / 2
"""
UNKNOWN = (Fraction(0), Fraction(1))
NAN = math.nan


def make_condition(variable, compute_degree):
    """Return a function from a row to the (lowest, highest) degree that the condition can have."""
    return lambda row: UNKNOWN if row[variable] is None else (compute_degree(row[variable]),) * 2


CONDITIONS = {
    "a is high": make_condition("a", lambda x: x / 8),
    "a is not very low": make_condition("a", lambda x: 1 - (1 - x / 8) ** 2),
    "b is low": make_condition("b", lambda x: 1 - x / 16),
    "c is high": make_condition("c", lambda x: x / 8),
    "mean is low": make_condition("mean", lambda x: 1 - x / 8),
    "job is retired": make_condition("job", lambda x: Fraction(x == 1)),
    "job is not secure": make_condition("job", lambda x: x / 2),
    "gear is 4": make_condition("gear", lambda x: Fraction(x == 4)),
    "gear > 2": make_condition("gear", lambda x: Fraction(x > 2)),
    "a <= top / 2": make_condition("a", lambda x: Fraction(x <= 4)),
    "a is missing": lambda row: (Fraction(row["a"] is None),) * 2,
    "b is not missing": lambda row: (Fraction(row["given b"] is not None),) * 2,
}


def generate_premise(rng, depth=0):
    if depth == 2 or rng.random() < 0.4:
        return rng.choice(list(CONDITIONS.items()))
    text, bound = generate_premise(rng, depth + 1)
    if rng.random() < 0.3:
        return f"not ({text})", lambda row: (1 - bound(row)[1], 1 - bound(row)[0])
    other_text, other_bound = generate_premise(rng, depth + 1)
    keyword, norm = rng.choice([("and", min), ("or", max)])
    return f"({text} {keyword} {other_text})", lambda row: tuple(
        map(norm, bound(row), other_bound(row), strict=True)
    )


def evaluate_system(text, rows, emit_results=None):
    """Evaluate rows of codes, both compiled and interpreted."""
    system = ir.resolve_rulebase(fuzzylang.loads(text))
    compiler = Compiler(system)
    program = compiler.build_program(emit_results and emit_results(compiler, system))
    rows = np.array(rows, dtype=float)
    interpreted = np.array([interpret_program(program, row.tolist())[0] for row in rows])
    compiled = ProgramExecutor(system, program, True).batch_runner.evaluate_rows(rows)
    np.testing.assert_allclose(compiled, interpreted, rtol=1e-12)
    return compiled


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32))
def test_compiler_random_decisions_match_exact_fractions(seed):
    rng = random.Random(seed)
    aggregation, aggregate = rng.choice([("max", max), ("sum", sum)])
    rules = [(*generate_premise(rng), rng.randrange(3), rng.choice([1, 0.5])) for _ in range(4)]
    text = f"{DECLARATIONS}output y in {{k0, k1, k2}} with aggregation = {aggregation}\noutput z\n"
    for premise, _, index, weight in rules:
        conclusion = "a" if index == 0 else index
        text += f"If {premise} Then y is k{index} and z is {conclusion} with weight = {weight}\n"
    text += "Otherwise y is k1 and z is 10\n"
    reads_c = any("c is" in rule[0] or "mean" in rule[0] for rule in rules)

    rows, expected = [], []
    for _ in range(12):
        a, b, c = (rng.choice([None, *map(Fraction, range(9))]) for _ in range(3))
        job, gear = rng.choice([None, *map(Fraction, range(3))]), rng.choice([2, 4, 7])
        rows.append([NAN if value is None else float(value) for value in (a, b, c, job, gear)])
        row = {"a": a, "given b": b, "b": Fraction(4) if b is None else b, "c": c}
        row |= {"job": job, "gear": gear, "mean": None if None in (a, c) else (a + c) / 2}
        fired = [(bound(row)[0] * Fraction(weight), index) for _, bound, index, weight in rules]
        votes = [*fired, (1 - max(strength for strength, _ in fired), 1)]
        scores = [aggregate([0, *(w for w, index in votes if index == k)]) for k in range(3)]
        values = [(w, index or a) for w, index in fired if index or a is not None]
        values.append((1 - max((strength for strength, _ in values), default=0), 10))
        z = sum(w * value for w, value in values) / sum(w for w, _ in values)
        expected.append(
            [NAN, NAN] if reads_c and c is None else [scores.index(max(scores)), float(z)]
        )
    np.testing.assert_allclose(evaluate_system(text, rows), expected, rtol=1e-12)


def test_compiler_bad_input_voids_only_outputs_that_read_it():
    text = f"""{DECLARATIONS}
derived ratio in [0, 1] = a / c
output p
output q
output r
If c > 2 Then p is 1
If gear is 4 or job is secure Then q is 2
If ratio < 100 Then r is q
"""
    rows_and_expected = [
        ([1, 1, 3, 0, 4], [1, 2, 2], [0, 0, 0]),
        ([1, 1, NAN, 0, 4], [NAN, 2, NAN], [status.BAD_INPUT, 0, status.BAD_INPUT]),
        ([1, 1, 3, 0, 3], [1, NAN, NAN], [0, status.BAD_INPUT, status.BAD_INPUT]),
        ([1, 1, 3, 0.5, 4], [1, NAN, NAN], [0, status.BAD_INPUT, status.BAD_INPUT]),
        ([1, 1, 3, 3, 4], [1, NAN, NAN], [0, status.BAD_INPUT, status.BAD_INPUT]),
        ([math.inf, 1, 3, 0, 4], [1, 2, NAN], [0, 0, status.BAD_INPUT]),
        ([1, 1, 0, 0, 4], [NAN, 2, NAN], [status.NO_RULE_FIRED, 0, status.UNDEFINED]),
        ([NAN, 1, 3, 0, 4], [1, 2, NAN], [0, 0, status.NO_RULE_FIRED]),
        ([1, 1, 3, NAN, 2], [1, NAN, NAN], [0, status.NO_RULE_FIRED, status.NO_RULE_FIRED]),
    ]
    rows, expected_values, expected_statuses = zip(*rows_and_expected, strict=True)
    np.testing.assert_array_equal(evaluate_system(text, rows), expected_values)
    actual_statuses = evaluate_system(
        text, rows, lambda compiler, system: list(map(compiler.emit_output_status, system.outputs))
    )
    np.testing.assert_array_equal(actual_statuses, expected_statuses)


@pytest.mark.parametrize("output", ["y in {k0, k1, k2, k3}", "y\nk0 = 0\nk1 = 1\nk2 = 2\nk3 = 3"])
def test_compiler_grid_with_missing_axis_falls_to_otherwise(output):
    text = f"""
input x in [0, 7] with missing = skip
  {", ".join(f"t{i}" for i in range(8))} = partition({", ".join(map(str, range(8)))})
input job in {{j0, j1, j2, j3}} with missing = skip
output {output}
Otherwise y is k3
"""
    cells = list(itertools.product(range(8), range(4)))
    text += "".join(f"If x is t{i} and job is j{j} Then y is k{(i + j) % 3}\n" for i, j in cells)
    rows = [*cells, (NAN, 1), (2, NAN)]
    assert evaluate_system(text, rows)[:, 0].tolist() == [*((i + j) % 3 for i, j in cells), 3, 3]

    def emit_activations(compiler, system):
        return [
            register for pair in compiler.emit_activations(system.outputs[0]) for register in pair
        ]

    activations = evaluate_system(text, [(2.25, 1)], emit_activations).reshape(-1, 2)
    assert sorted(activations.tolist()) == [[0.25, 0], [0.25, 14], [0.75, 10]]


@pytest.mark.parametrize(("x", "expected_code"), [(-900, 0), (900, 1), (0, 0)])
def test_compiler_class_scores_underflow_gives_nearest_class(x, expected_code):
    text = """
input x in [-1, 1]
  left = gaussian(-1, 0.1)
  right = gaussian(1, 0.1)
output y in {west, east}
If x is right Then y is east
If x is left Then y is west
"""
    assert evaluate_system(text, [[x]]) == expected_code


def test_compiler_class_scores_equal_up_to_rounding_give_first_class():
    text = """
input x in [0, 1]
output y in {first, second} with aggregation = sum
If x >= 0 Then y is first with weight = 0.3
If x >= 0 Then y is second with weight = 0.1
If x >= 0 Then y is second with weight = 0.2
"""
    assert evaluate_system(text, [[0]]) == 0
