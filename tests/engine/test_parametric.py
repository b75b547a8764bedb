"""`ParametricEngine` against engines that are compiled for each parameter vector."""

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang
from fuzzylang import ir
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.parametric import ParametricEngine
from fuzzylang.shapes import SHAPES
from tests.engine.strategies import make_random_points, make_random_rulebase, seeds


def shift_numbers(rulebase):
    """Return the rule-base with other weights, shapes and formula numbers."""

    def shift_formula(formula):
        postfix = [item if isinstance(item, str) else item * 1.25 for item in formula.postfix]
        return formula.replace(postfix=postfix)

    def shift_term(term, ends):
        if term.formula:
            return term.replace(formula=shift_formula(term.formula))
        origin = -0.03 * (ends[1] - ends[0])
        return term.replace(
            parameters=SHAPES[term.shape].rescale_parameters(term.parameters, origin, 1)
        )

    def shift_variable(variable):
        terms = [shift_term(term, variable.range) for term in variable.terms]
        return variable.replace(terms=terms, partitions=())

    def shift_rule(rule, index):
        conclusions = [
            part.replace(formula=shift_formula(part.formula)) if part.formula else part
            for part in rule.conclusions
        ]
        return rule.replace(weight=rule.weight * (1, 0.75)[index % 2], conclusions=conclusions)

    return rulebase.replace(
        inputs=list(map(shift_variable, rulebase.inputs)),
        outputs=list(map(shift_variable, rulebase.outputs)),
        rules=[shift_rule(rule, index) for index, rule in enumerate(rulebase.rules)],
    )


def get_vector(rulebase):
    return ir.get_parameters(ir.resolve_rulebase(rulebase))


@settings(max_examples=60)
@given(seed=seeds)
def test_with_parameters_random_rulebase_matches_compiled_engine(seed):
    original = make_random_rulebase(seed)
    shifted, rows = shift_numbers(original), np.array(make_random_points(original, seed, 4))
    engine = ParametricEngine(ir.resolve_rulebase(original), jit=False)
    widths = np.array([output.range[1] - output.range[0] for output in original.outputs])
    for candidate, rulebase in (
        (engine.with_parameters(get_vector(shifted)), shifted),
        (engine, original),
    ):
        expected = fuzzylang.compile(rulebase, jit=False).evaluate(rows)[0]
        np.testing.assert_allclose(
            candidate.evaluate_rows(rows) / widths, expected / widths, atol=1e-7
        )


def test_with_parameters_same_structure_does_not_compile(monkeypatch):
    tipper = fuzzylang.load("rulebases/tipper.fz")
    shifted, rows = shift_numbers(tipper), np.array([[2.0, 1.0], [7.0, 8.5]])
    expected = fuzzylang.compile(shifted).batch(rows)
    engine = ParametricEngine(ir.resolve_rulebase(tipper))
    monkeypatch.delattr(Compiler, "_compile_output")
    assert engine.with_parameters(get_vector(shifted)).evaluate_rows(rows)[:, 0] == pytest.approx(
        expected
    )


def test_with_parameters_separated_singletons_are_no_longer_merged():
    text = "input x in [0, 1]\noutput y with defuzzifier = cogs\n"
    text += "If x < 2 Then y is 0\nIf x < 2 Then y is 6\nIf x < 2 Then y is {}"
    engine = ParametricEngine(ir.resolve_rulebase(fuzzylang.loads(text.format(6))), jit=False)
    separated = engine.with_parameters(get_vector(fuzzylang.loads(text.format(9))))
    assert [
        candidate.evaluate_rows(np.zeros((1, 1))).item() for candidate in (engine, separated)
    ] == [
        3,
        5,
    ]
