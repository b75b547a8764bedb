import math
import pickle

import pytest
from hypothesis import given

import fuzzylang
from fuzzylang import ir, model
from fuzzylang.defuzzifiers import CENTER_AVERAGE, CENTROID, HIGHEST_SCORE
from fuzzylang.geometry.membership import Hedge
from tests.language.strategies import generate_rulebases

VARIABLES = """
input a in [0, 1]
  low, high = partition(0, 1)
input b in [0, 1]
  low, high = partition(0, 1)
"""


def resolve_text(text):
    return ir.resolve_rulebase(fuzzylang.loads(text))


def test_resolve_rulebase_nearest_option_wins():
    system = resolve_text(
        "system with and = product, or = probor, outside = clamp, samples = 11"
        + VARIABLES
        + """
output y in [0, 1] with and = einstein
  small, large = partition(0, 1)
output z
If a is low and b is low Then y is small and z is 1
If a is low and (a is high or b is low) Then y is large with and = min, implication = product
"""
    )
    y, z = system.outputs
    assert [rule.premise.norm for rule in (*y.rules, *z.rules)] == ["einstein", "min", "product"]
    assert y.rules[1].premise.operands[1].norm == "probor"
    assert [rule.conclusion.implication for rule in y.rules] == ["min", "product"]
    assert [variable.outside for variable in system.variables] == ["clamp", "clamp", "keep", "keep"]
    assert (y.defuzzifier, y.samples) == (CENTROID, 11)
    assert (z.defuzzifier, z.samples) == (CENTER_AVERAGE, None)


def test_resolve_rulebase_chain_orders_stages_and_finds_reads():
    system = resolve_text(
        VARIABLES
        + """
output last
output middle
output first in [0, 1]
  small, large = partition(0, 1)
If first is concluded small Then middle is 1
If a is low Then first is small
If b is low Then last is 2*middle
"""
    )
    assert [stage.name for stage in system.stages] == ["first", "middle", "last"]
    assert [set(system.get_direct_reads(index)) for index in (2, 3, 4)] == [{1, 3}, {0}, {0}]
    assert system.get_input_reads(2) == {0, 1}


@pytest.mark.parametrize(
    ("premise", "expected_degree"),
    [
        ("a is low", 0),
        ("a is not very low", 0),
        ("not (a is low)", 1),
        ("not (a is not low)", 1),
        ("not (not (a is low))", 0),
        ("a is not scale(0.25) low", 0.75),
        ("a is any low", 1),
    ],
)
def test_resolve_rulebase_skipped_input_takes_degree_that_minimizes_premise(
    premise, expected_degree
):
    rulebase = fuzzylang.loads(f"{VARIABLES}output y\nIf {premise} Then y is 1")
    system = ir.resolve_rulebase(rulebase.replace(options={"missing": "skip"}))
    nodes = ir.iterate_nodes(system.outputs[0].rules[0].premise)
    assert [(n.inputs, n.degree) for n in nodes if isinstance(n, ir.IfMissing)] == [
        ((0,), expected_degree)
    ]


def test_resolve_rulebase_categories_become_terms_at_their_codes():
    secure = model.Term(name="secure", categories={"employed": 1, "retired": 0.5})
    rulebase = model.RuleBase(
        inputs=[
            model.Input(name="job", categories=["retired", "none", "employed"], terms=[secure]),
            model.Input(name="gear", categories=[4, 2], options={"missing": 2}),
        ],
        outputs=[model.Output(name="y", categories=["no", "yes"], options={"default": "yes"})],
        rules=[fuzzylang.rule("If job is not missing Then y is no")],
        options={"default": 7, "defuzzifier": "mom"},
    )
    system = ir.resolve_rulebase(rulebase)
    job, gear, y = system.variables
    assert (job.codes, job.range, job.skips_missing) == ((0, 1, 2), (0, 2), True)
    assert job.terms[3].function.parameters == (0, 0.5, 1, 0, 2, 1)
    assert (gear.codes, gear.range, gear.missing_value) == ((4, 2), (2, 4), 2)
    assert (y.defuzzifier, y.default) == (HIGHEST_SCORE, 1)
    assert y.rules[0].premise == ir.Hedged(Hedge("not"), ir.IsMissing((0,)))


def test_resolve_rulebase_like_maps_range_ends_exactly():
    terms = [
        model.Term(name="edge", shape="ramp", parameters=(-0.3, 0.3)),
        model.Term(name="bump", shape="gaussian", parameters=(0, 0.15)),
        model.Term(name="step", shape="sigmoid", parameters=(0, 10)),
        model.Term(name="curve", formula=fuzzylang.formula("x + 0.5")),
    ]
    rulebase = model.RuleBase(
        inputs=[
            model.Input(name="copy", range=(0.1, 0.7), like="x"),
            model.Input(name="x", range=(-0.3, 0.3), terms=terms),
            model.Input(name="wide", range=(0, 6), like="copy"),
        ],
        outputs=[model.Output(name="y")],
    )
    copy, _, wide = ir.resolve_rulebase(rulebase).inputs
    assert copy.terms[0].function.parameters == (0.1, 0.7)
    actual = [value for term in wide.terms[:3] for value in term.function.parameters]
    assert actual == pytest.approx([0, 6, 3, 1.5, 3, 1], rel=1e-14)
    assert wide.terms[3].expression.compute_value({2: 6.0}) == pytest.approx(0.8)


@given(generate_rulebases())
def test_replace_parameters_changes_every_number_once(rulebase):
    system = ir.resolve_rulebase(rulebase)
    vector = [index + math.pi for index in range(system.parameter_count)]
    changed = ir.replace_parameters(system, vector)
    assert ir.get_parameters(changed) == vector
    restored = ir.replace_parameters(changed, ir.get_parameters(system))
    for actual, expected in zip(restored.outputs, system.outputs, strict=True):
        assert (actual.terms, actual.rules) == (expected.terms, expected.rules)


def test_defuzzifier_pickle_keeps_identity():
    assert pickle.loads(pickle.dumps([CENTROID, HIGHEST_SCORE])) == [CENTROID, HIGHEST_SCORE]
