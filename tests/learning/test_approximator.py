import numpy as np
import pytest

import fuzzylang
from fuzzylang import Approximator, InputError, RuleBaseError
from fuzzylang.learning import train
from tests.learning.cases import MIXED, SUGENO, read_shipped_text, sample_rows

ALL_GROUPS = ("conclusions", "terms", "weights")
CASES = {
    "sugeno": SUGENO,
    "min": SUGENO.replace("and = product", "and = min"),
    "sum": SUGENO.replace("output z", "output z with defuzzifier = weighted-sum"),
    "einstein": SUGENO.replace("and = product", "and = einstein"),
    "clamped": SUGENO.replace("[0, 10]", "[0, 10] with outside = clamp"),
    "mixed": MIXED,
    **{
        name: read_shipped_text(name)
        for name in ("pendulum", "tipper", "greenhouse", "gain-schedule")
    },
}


@pytest.mark.parametrize("case", CASES)
def test_zeta_any_rulebase_matches_finite_differences(case):
    model = Approximator(fuzzylang.loads(CASES[case]), ALL_GROUPS)
    X = sample_rows(model.rulebase, 40, beyond=0.1)
    # Away from the start, where weights are at their bound and knots coincide.
    shift = np.random.default_rng(1).uniform(0.01, 0.02, len(model.theta))
    model = model.with_theta(model.theta - shift * [p.scale for p in model.parameters])
    zeta = model.zeta(X)
    for index, parameter in enumerate(model.parameters):
        step = np.eye(len(shift))[index] * 1e-5 * parameter.scale
        ahead, behind = (model.with_theta(model.theta + s)(X) for s in (step, -step))
        expected = (ahead - behind) / (2 * step[index])
        tolerance = 1e-5 * np.nanmax(np.abs(ahead)) / parameter.scale
        np.testing.assert_allclose(
            zeta[..., index], expected, atol=tolerance, err_msg=parameter.name
        )


def test_approximator_sugeno_names_each_parameter():
    model = Approximator(fuzzylang.loads(SUGENO))
    named = dict(zip(model.names, model.theta, strict=True))
    assert len(named) == len(model.theta)
    assert named["x.low.sigma"] == 3
    assert named["y.far.peak"] == 1
    assert named["z.gentle.y"] == -2
    assert named["z.gentle.constant"] == 1
    assert named["rule2.z"] == 4


def test_with_theta_new_values_keeps_original():
    model = Approximator(fuzzylang.loads(SUGENO), "conclusions")
    other = model.with_theta(-model.theta)
    X = sample_rows(model.rulebase, 20)
    np.testing.assert_allclose(other(X), -model(X))
    assert model.rulebase == fuzzylang.loads(SUGENO) == other.with_theta(model.theta).rulebase
    assert "- -" not in fuzzylang.dumps(other.rulebase)
    np.testing.assert_array_equal(Approximator(other.rulebase, "conclusions").theta, other.theta)


@pytest.mark.parametrize(
    ("text", "move", "linear"),
    [
        (SUGENO, "conclusions", True),
        (SUGENO, "conclusions,terms", False),
        (SUGENO, "weights", False),
        (SUGENO.replace("is 4", "is 4*x^2"), "conclusions", True),
        (SUGENO.replace("is 4", "is sin(4*x)"), "conclusions", False),
        (read_shipped_text("pendulum"), "conclusions", True),
        (read_shipped_text("tipper"), "conclusions", False),
    ],
    ids=range(7),
)
def test_linear_is_true_only_if_zeta_predicts_change(text, move, linear):
    model = Approximator(fuzzylang.loads(text), move)
    X = sample_rows(model.rulebase, 30)
    step = np.linspace(-0.3, -0.1, len(model.theta))
    change = model.with_theta(model.theta + step)(X) - model(X)
    assert model.linear == linear == np.allclose(model.zeta(X) @ step, change, atol=1e-7)


def test_approximator_pin_paths_exclude_parameters():
    rulebase = fuzzylang.loads(SUGENO)
    everything = set(Approximator(rulebase).names)

    def get_pinned_names(*pin):
        return everything - set(Approximator(rulebase, pin=pin).names)

    assert get_pinned_names("x.low") == get_pinned_names("low") == {"x.low.center", "x.low.sigma"}
    assert get_pinned_names("X.Low.Sigma", "rule2") == {"x.low.sigma", "rule2.z"}
    assert get_pinned_names("y.near") == {"y.near.peak", "y.mid.peak"}
    assert get_pinned_names("z") == set(Approximator(rulebase, "conclusions").names)
    with pytest.raises(InputError, match=r'did you mean "x\.low"'):
        get_pinned_names("x.lwo")
    with pytest.raises(InputError, match='did you mean "weights"'):
        Approximator(rulebase, "weight")


def test_with_theta_invalid_values_raises():
    model = Approximator(fuzzylang.loads(SUGENO), "terms")
    with pytest.raises(RuleBaseError, match="must be positive"):
        model.with_theta(-model.theta)
    for theta in (model.theta[1:], model.theta * np.nan):
        with pytest.raises(InputError, match="finite numbers"):
            model.with_theta(theta)


def test_train_custom_model_recovers_parameters():
    class Decay:
        def __init__(self, theta):
            self.theta = np.array(theta)

        def with_theta(self, theta):
            return Decay(theta)

        def __call__(self, x):
            return self.theta[0] * np.exp(-self.theta[1] * x)

        def zeta(self, x):
            return np.column_stack([np.exp(-self.theta[1] * x), -x * self(x)])

    x = np.linspace(0, 3, 20)
    np.testing.assert_allclose(train(Decay([1.0, 0.0]), x, 5 * np.exp(-2 * x)).theta, [5, 2])
