"""The engine against a slow, independent evaluator, on random rule-bases."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

import fuzzylang as fz
from fuzzylang.model.options import CHOICES
from fuzzylang.shapes import SHAPES
from tests.engine import reference
from tests.engine.strategies import STRAIGHT, make_random_points, make_random_rulebase, seeds

MAX_AMBIGUOUS_FRACTION = 0.2


def get_tolerances(rulebase):
    hedged = any(c.hedges for rule in rulebase.rules for c in rule.conclusions)
    for output in rulebase.outputs:
        straight = not hedged and all(term.shape in (None, *STRAIGHT) for term in output.terms)
        yield (1e-9 if straight else 1e-7) * (output.range[1] - output.range[0])


def move_options(rulebase, rng):
    """The first output's options, each moved to the system, left in place, or left to default."""
    output, *others = rulebase.outputs
    own, shared = (
        output.options.model_dump(exclude_none=True),
        {"outside": rng.choice(["keep", "clamp"])},
    )
    for name in ("and_", "or_", "implication", "aggregation"):
        if rng.random() < 0.3:
            shared[name] = own.pop(name)
        elif own[name] in ("min", "max"):
            del own[name]
    if own["defuzzifier"] == "centroid" or (
        output.terms[0].formula and own["defuzzifier"] == "center-average"
    ):
        del own["defuzzifier"]
    inputs = [v.replace(options={}) if rng.random() < 0.5 else v for v in rulebase.inputs]
    return rulebase.replace(
        options=shared, inputs=inputs, outputs=[output.replace(options=own), *others]
    )


def check_agreement(example_count, decades=0, **options):
    """Weights are scaled by up to 10^-decades. Few points may be dropped as ambiguous."""
    is_ambiguous = []

    @settings(max_examples=example_count)
    @given(seed=seeds)
    def check_rulebase(seed):
        rng = random.Random(seed)
        rulebase = move_options(make_random_rulebase(seed, **options), rng)
        factor = 10.0 ** -rng.uniform(0, decades)
        rulebase = rulebase.replace(
            rules=[r.replace(weight=r.weight * factor) for r in rulebase.rules]
        )
        points = make_random_points(rulebase, seed, 3)
        for point, actual in zip(points, fz.compile(rulebase).evaluate(points)[0], strict=True):
            try:
                expected = reference.evaluate_outputs(rulebase, point, actual)
            except reference.Ambiguous:
                is_ambiguous.append(True)
                continue
            is_ambiguous.append(False)
            for actual_value, expected_value, tolerance in zip(
                actual, expected, get_tolerances(rulebase), strict=True
            ):
                assert actual_value == pytest.approx(
                    expected_value, rel=0, abs=tolerance, nan_ok=True
                )

    check_rulebase()
    assert sum(is_ambiguous) <= MAX_AMBIGUOUS_FRACTION * len(is_ambiguous)


def test_reference_covers_every_shape():
    assert reference.SHAPES.keys() == SHAPES.keys()


@pytest.mark.parametrize("defuzzifier", CHOICES["defuzzifier"])
def test_engine_each_defuzzifier_matches_reference(defuzzifier):
    check_agreement(20, defuzzifier=defuzzifier)


@pytest.mark.parametrize("implication", ["min", "product"])
def test_engine_common_centroids_match_reference(implication):
    check_agreement(60, defuzzifier="centroid", aggregation="max", implication=implication)


@pytest.mark.parametrize("defuzzifier", ["centroid", "bisector", "cog"])
@pytest.mark.parametrize("implication", ["min", "product"])
def test_overlapping_terms_with_weak_rules_match_reference(implication, defuzzifier):
    check_agreement(10, decades=200, defuzzifier=defuzzifier, implication=implication)


@pytest.mark.parametrize(
    ("option", "value"),
    [(option, value) for option in ("implication", "aggregation") for value in CHOICES[option]],
)
def test_engine_each_operator_matches_reference(option, value):
    check_agreement(6, **{"defuzzifier": "centroid", option: value})


@settings(max_examples=60)
@given(seed=seeds)
def test_engine_calls_batches_and_interpreter_agree(seed):
    rulebase = make_random_rulebase(seed)
    engine, points = fz.compile(rulebase), make_random_points(rulebase, seed, 130)
    batch, _ = engine.evaluate(points)
    for point, row in zip(points[::10], batch[::10], strict=True):
        try:
            np.testing.assert_array_equal(np.ravel(engine(*point)), row)
        except fz.NoRuleFired:
            assert np.isnan(row).any()
    plain, _ = fz.compile(rulebase, jit=False).evaluate(points[:2])
    for column, tolerance in enumerate(get_tolerances(rulebase)):
        expected = pytest.approx(batch[:2, column], rel=1e-9, abs=tolerance, nan_ok=True)
        assert plain[:, column] == expected
