"""Properties of the plot data, on random decision rules."""

import random
import re

import numpy as np
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang.plot.data.inference import InferenceData
from fuzzylang.plot.data.rule_tables import RuleTableData
from tests.engine.test_decisions import DECLARATIONS, generate_premise


def generate_rulebase(premises):
    rules = "".join(f"If {text} Then y is k{index % 3}\n" for index, text in enumerate(premises))
    return fuzzylang.loads(f"{DECLARATIONS}output y in {{k0, k1, k2}}\n{rules}")


def generate_point(rng):
    numbers = [rng.choice([None, rng.uniform(0, 8), rng.uniform(0, 8)]) for _ in range(2)]
    return [*numbers, rng.uniform(0, 8), rng.choice([None, 0, 1, 2]), rng.choice([2, 4, 7])]


def read_premise(entry):
    """Write the premise that a reader takes from the cells of a row."""

    def expand_cell(name, text):
        parts = re.split(" (and|or) ", text)
        parts[::2] = (f"{name} {'' if p[0] in '<>' else 'is '}{p}" for p in parts[::2])
        return f"({' '.join(parts)})"

    operator = " or " if entry.written.premise.kind == "or" else " and "
    return operator.join(expand_cell(name, c.text) for name, c in entry.conditions.items())


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_rule_table_data_cells_read_back_give_same_scores(seed):
    rng = random.Random(seed)
    premises = [generate_premise(rng)[0] for _ in range(6)]
    engine = fuzzylang.compile(generate_rulebase(premises), jit=False)
    entries = RuleTableData(engine.rulebase, engine.system.outputs[0]).entries
    pairs = zip(entries, premises, strict=True)
    read_back = generate_rulebase([read_premise(e) if e.conditions else text for e, text in pairs])
    other = fuzzylang.compile(read_back, jit=False)
    for point in (generate_point(rng) for _ in range(5)):
        expected, actual = (e.explain(*point).outputs["y"].rules for e in (engine, other))
        assert [(r.index, r.strength) for r in actual] == [(r.index, r.strength) for r in expected]


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_inference_data_single_clause_degree_and_curve_match_strength(seed):
    rng = random.Random(seed)
    premises = [generate_premise(rng, depth=2)[0] for _ in range(5)]
    engine = fuzzylang.compile(generate_rulebase(premises), jit=False)
    explanation = engine.explain(*generate_point(rng))
    data = InferenceData(engine.rulebase, explanation, engine.system.outputs[0], 9)
    assert len(data.rows) == 5
    for row in data.rows:
        (clause,), strength = row.clauses, sum(strength for _, strength in row.implied)
        np.testing.assert_allclose(np.nan_to_num(clause.degree), strength, atol=1e-12)
        x, variable = data.values[clause.variable], engine.system.variables[clause.variable]
        if clause.curve and not np.isnan(x):
            x = variable.codes.index(x) if variable.categories else x
            assert abs(np.interp(x, clause.curve.x, clause.curve.y) - strength) < 2e-3
