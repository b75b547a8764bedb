import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import fuzzylang
from fuzzylang import InputError
from fuzzylang.learning import approximate, minimax, radial_basis
from fuzzylang.learning.approximation.target_function import TargetFunction
from fuzzylang.model import Formula
from fuzzylang.operators import FUNCTIONS

UNIT = (-1, 1)


def evaluate_wave(x):
    return np.sin(x) ** 2 + 2 * np.cos(4 * x) ** 2


def measure_max_error(rulebase, function, count=200_001):
    """Measure the error through the engine, on a grid independent of the dense check."""
    points_per_axis = round(count ** (1 / len(rulebase.inputs)))
    axes = np.meshgrid(
        *(np.linspace(*variable.range, points_per_axis) for variable in rulebase.inputs)
    )
    return abs(fuzzylang.compile(rulebase)(*axes) - function(*axes)).max()


@pytest.mark.parametrize(
    ("text", "function", "slope", "theorem", "measured_intervals"),
    [
        ("1 + x^2", lambda x: 1 + x**2, 2, 200, 10),
        ("sin(x)^2 + 2*cos(4*x)^2", evaluate_wave, 8.92, 893, 58),
    ],
)
def test_approximate_textbook_functions_gives_known_sizes(
    text, function, slope, theorem, measured_intervals
):
    for representation in (text, function):
        result = approximate(representation, UNIT, 0.01)
        assert (result.intervals, result.theorem.intervals) == ((measured_intervals,), (theorem,))
        assert result.theorem.lipschitz[0] == pytest.approx(slope, abs=0.005)
        assert result.error == pytest.approx(measure_max_error(result.rulebase, function), rel=1e-5)
        assert not result.proved and not result.theorem.proved
    assert "estimated, not proved" in str(result)
    assert fuzzylang.loads(fuzzylang.dumps(result.rulebase)) == result.rulebase


@pytest.mark.parametrize(("kind", "count"), [("linear", 200), ("steps", 400)])
def test_approximate_given_lipschitz_proves_only_theorem_size(kind, count):
    result = approximate("1 + x^2", UNIT, 0.01, kind=kind, lipschitz=2, size="theorem")
    assert result.intervals == (count,) and result.proved
    assert measure_max_error(result.rulebase, lambda x: 1 + x**2) <= 0.01
    small = approximate("1 + x^2", UNIT, 0.01, kind=kind, lipschitz=2)
    assert small.theorem.proved and not small.proved and small.intervals[0] <= count / 2
    assert not approximate("1 + x^2", UNIT, 0.01, kind=kind, size="theorem").proved


def test_approximate_lipschitz_too_small_is_not_proved():
    with pytest.raises(InputError, match=r"1 is not a Lipschitz constant.* reaches 2"):
        approximate("1 + x^2", UNIT, 0.01, lipschitz=1)
    theorem = approximate(evaluate_wave, UNIT, 0.01, lipschitz=8.92).theorem
    assert theorem.intervals == (893,) and not theorem.proved


@pytest.mark.parametrize("kind", ["linear", "steps"])
def test_approximate_anisotropic_function_refines_steeper_axis(kind):
    def evaluate_target(speed, load):
        return np.sin(speed) * np.cos(4 * load)

    result = approximate(evaluate_target, {"speed": (0, 1), "load": (-2, 1)}, 0.05, kind=kind)
    assert result.intervals[1] > 4 * result.intervals[0]
    assert measure_max_error(result.rulebase, evaluate_target) <= result.error * 1.001 <= 0.05005
    assert result.error > 0.04


def test_approximate_several_inputs_divides_error_equally():
    result = approximate("abs(x) + 2*abs(y)", [UNIT] * 2, 0.4, lipschitz=(1, 2), size="theorem")
    assert result.intervals == (5, 10) and result.rulebase.outputs[0].name == "z"
    assert approximate("x*y*z", [UNIT] * 3, 1e-6).intervals == (1, 1, 1)


@settings(max_examples=8)
@given(
    st.floats(-0.9, 0.9),
    st.floats(1, 30),
    st.sampled_from(["linear", "steps"]),
    st.sampled_from([(0, 1), (1e6, 1), (0, 1e-9), (-5e8, 1e8)]),
)
def test_approximate_any_scale_engine_meets_error(kink, rate, kind, transform):
    origin, unit = transform

    def evaluate_target(x):
        x = (x - origin) / unit
        return origin + unit * (abs(x - kink) + np.sin(rate * x))

    domain = (origin - unit, origin + unit)
    result = approximate(evaluate_target, domain, 0.03 * unit, kind=kind, samples=20_000)
    assert measure_max_error(result.rulebase, evaluate_target) <= 0.03 * unit * (1 + 1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.sin(2 * np.pi * 64 * x),
        lambda x: np.cos(2 * np.pi * 100 * x),
        lambda x: x + np.exp(-(((x - 0.3337) / 2e-3) ** 2)),
    ],
)
def test_approximate_periodic_or_spiked_function_meets_error(function):
    result = approximate(function, (0, 1), 0.05)
    assert measure_max_error(result.rulebase, function, 1_000_003) <= 0.05


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        ("sin(10/x)", "oscillates ever faster near x = 0,"),
        (lambda x: math.sin(10 / x), "oscillates ever faster near x = 0,"),
        (lambda x: np.sin(1 / (x - 0.3)), "oscillates ever faster near x = 0.3,"),
        ("1/x", "infinite at x = 0:"),
        ("1e-12/(x - 0.3)", "infinite at x = 0.3:"),
        ("tan(2*x)", "pole.*0.7854"),
        ("sqrt(x)", "has no value at x = -"),
        (lambda x: x**0.5, "has no value at x = -"),
        ("sign(x - 0.123)", "jumps by 2 at x = 0.123"),
        (lambda x: x + 0.05 * (x > 0.3), "jumps by 0.05 at x = 0.3"),
        ("sin(1e6*x)", "limit of 200,000 rules"),
        ("x + exp(-((x - 0.3337)/1e-9)^2)", "at x = 0.3337"),
        ("x + 1/(1 + 1e18*(sin(x) - 0.5)^2)", "at x = 0.5236"),
        ("gt(x, 0.3)*lt(x, 0.30000001)", "at x = 0.3"),
        (lambda x: x + np.exp(-(((x - 0.3337) / 2e-6) ** 2)), "at x = 0.3337"),
    ],
)
def test_approximate_singularity_raises_with_location(function, reason):
    with pytest.raises(InputError, match=reason):
        approximate(function, UNIT, 0.01)


def test_approximate_narrow_spike_in_two_inputs_raises_with_location():
    with pytest.raises(InputError, match=r"x = 0\.3, y = 0\.1"):
        approximate("exp(-((x - 0.3)^2 + (y - 0.1)^2)/1e-12)", [UNIT] * 2, 0.1)


@pytest.mark.parametrize(
    ("text", "limit"), [("sin(x)/x", 1), ("(exp(x) - 1)/x", 1), ("(1 - cos(x))/x^2", 0.5)]
)
def test_approximate_removable_singularity_uses_limit(text, limit):
    engine = fuzzylang.compile(approximate(text, UNIT, 0.001).rulebase, jit=False)
    assert engine(0) == pytest.approx(limit, abs=0.001)


def test_approximate_unbounded_slope_has_no_theorem_size():
    result = approximate("sqrt(x)", (0, 1), 0.012)
    # The first interval misses by sqrt(h)/4.
    assert result.intervals == (math.ceil(1 / 0.048**2),) and result.theorem is None
    with pytest.raises(InputError, match="no bound"):
        approximate("sqrt(x)", (0, 1), 0.012, size="theorem")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_target_function_on_arrays_matches_scalar_evaluation(name):
    formula = Formula(postfix=(*["x", "y"][: FUNCTIONS[name][1]], f"{name}()"))
    points = np.array([[0.5, 0.5], [-0.5, 2.0], [2.5, -1.0], [1.5, 0.25]])
    expected = [formula.compute_value({"x": x, "y": y}) for x, y in points.tolist()]
    with np.errstate(all="ignore"):
        actual = TargetFunction(formula, {"x": UNIT, "y": UNIT}, 100)._evaluate_raw(points)
    np.testing.assert_allclose(actual, expected, rtol=1e-14)


def test_approximate_minimax_on_parabola_halves_error():
    result = approximate("1 + x^2", UNIT, 0.01, minimax=True)
    assert result.error == pytest.approx(0.005, rel=0.003)
    assert measure_max_error(result.rulebase, lambda x: 1 + x**2) == pytest.approx(
        result.error, 1e-4
    )


def test_minimax_cubic_for_quartic_gives_chebyshev_coefficients():
    rulebase = fuzzylang.loads("""
        input x in [-1, 1]
          all = rectangle(-1, 1)
        output y
        If x is all Then y is 1 + 1*x + 1*x^2 + 1*x^3
    """)
    ideal = minimax(rulebase, "x^4", samples=20_000)
    assert ideal.error == pytest.approx(1 / 8, rel=0.003)
    assert ideal.theta == pytest.approx([-1 / 8, 0, 1, 0], abs=0.003)


def test_minimax_network_has_lower_max_error_than_least_squares():
    network = radial_basis(UNIT, 8, normalised=True)
    ideal, x = minimax(network, evaluate_wave, samples=20_000), np.linspace(-1, 1, 400)
    least_squares = fuzzylang.learning.train(
        fuzzylang.Approximator(network, "conclusions"), x, evaluate_wave(x)
    )
    assert ideal.error == pytest.approx(measure_max_error(ideal.rulebase, evaluate_wave), rel=1e-4)
    assert ideal.error < 0.9 * measure_max_error(least_squares.rulebase, evaluate_wave)


def test_minimax_gap_raises_with_location():
    text = "input x in [0, 2]\n low = ramp(1, 0)\noutput y\nIf x is low Then y is 1"
    with pytest.raises(InputError, match="no result at x = 1"):
        minimax(fuzzylang.loads(text), "x")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"error": 0}, "positive"),
        ({"error": math.nan}, "positive"),
        ({"error": "small"}, "real numbers"),
        ({"domain": (1, 0)}, "low to high"),
        ({"domain": (0, math.inf)}, "finite range"),
        ({"domain": (0, 1, 2)}, "domain must be"),
        ({"domain": [UNIT] * 9}, "no range|limit of 8"),
        ({"function": "x + t"}, "reads t"),
        ({"function": 3}, "callable"),
        ({"function": lambda x, y: x}, "must take a number for x"),
        ({"function": lambda x: (x, x)}, "one number"),
        ({"kind": "step"}, 'did you mean "steps"'),
        ({"lipschitz": -1}, ">= 0"),
        ({"lipschitz": 1e6, "size": "theorem"}, "over the limit of 200,000"),
        ({"error": 1e-8, "minimax": True}, "minimax fit's limit"),
    ],
)
def test_approximate_invalid_argument_raises_input_error(arguments, message):
    with pytest.raises(InputError, match=message):
        approximate(
            **{"function": "x^2", "domain": UNIT, "error": 0.1, "samples": 1000} | arguments
        )
