"""`simulate`, against python-control and closed forms."""

import math
import pickle

import control
import numpy as np
import pytest
from scipy.special import gammainc

from fuzzylang import FuzzyPID, InputError, SimulationError, io_system, loads, plot, simulate
from fuzzylang.control.transfer_function import parse_transfer_function
from fuzzylang.plot.data.time_response import compute_time_response
from tests.control.support import GAP_RULES, MOTOR, create_gap_pid, create_motor_pid

MOTOR_SYSTEM = control.tf(4, [0.25, 1, 0])
PROPORTIONAL = loads("input e in [-9, 9]\noutput u\nIf e > -1000 Then u is 2*e")


def create_linear_pid(kp=2, ki=1, kd=0.1, **settings):
    return FuzzyPID.from_pid(kp, ki, kd, **{"dt": 0.01, "max_error": 5} | settings)


def close_linear_loop(delay_samples=0):
    z = control.tf([1, 0], 1, 0.01)
    derivative = (z - 1) / (0.01 * z)
    pid = control.ss(2 + 1 / derivative + 0.1 * derivative / (0.01 * derivative + 1))
    return control.feedback(pid * control.ss(control.c2d(MOTOR_SYSTEM, 0.01) / z**delay_samples))


@pytest.mark.parametrize(
    "plant",
    [
        MOTOR,
        MOTOR_SYSTEM,
        control.ss(MOTOR_SYSTEM),
        control.c2d(MOTOR_SYSTEM, 0.01),
        ([[0, 1], [0, -4]], [0, 16], [1, 0], 0),
        lambda t, x, u: [x[1], 16 * u - 4 * x[1]],
        control.nlsys(
            lambda t, x, u, _: [x[1], 16 * u[0] - 4 * x[1]],
            lambda t, x, u, _: x[0],
            inputs=1,
            outputs=1,
            states=2,
        ),
    ],
)
@pytest.mark.parametrize("delay_samples", [0, 3])
def test_simulate_each_plant_form_matches_python_control(plant, delay_samples):
    response = simulate(create_linear_pid(), plant, duration=3, delay=0.01 * delay_samples)
    expected = control.step_response(close_linear_loop(delay_samples), response.time)
    assert response.output == pytest.approx(expected.outputs, abs=2e-6)


def test_metrics_match_python_control():
    response = simulate(create_linear_pid(), MOTOR, reference=-2, duration=8)
    expected = control.step_info(close_linear_loop(), response.time)
    assert response.overshoot == pytest.approx(expected["Overshoot"], abs=1e-4)
    assert response.rise_time == pytest.approx(expected["RiseTime"])
    assert response.settling_time == pytest.approx(expected["SettlingTime"])


def test_metrics_of_first_order_loop_match_closed_form():
    response = simulate(PROPORTIONAL, "1/s", dt=0.001, duration=8)
    assert (response.itae, response.effort) == pytest.approx((1 / 4, 1), rel=3e-3)
    assert response.overshoot == 0


def test_metrics_without_step_are_nan():
    response = simulate(create_linear_pid(), MOTOR, reference="sin(t)")
    assert math.isnan(response.overshoot) and math.isnan(response.settling_time)
    assert "overshoot" not in str(response)


@pytest.mark.parametrize("plant", ["exp(-0.25s)/(s + 1)", "1/(s + 1)", lambda t, x, u: u - x])
def test_simulate_fractional_delay_is_exact(plant):
    delay = 0 if "exp" in str(plant) else 0.25
    response = simulate(create_linear_pid(0, 0, 0, dt=0.1), plant, disturbance=1, delay=delay)
    assert response.output == pytest.approx(1 - np.exp(np.minimum(0.25 - response.time, 0)), 1e-6)


def test_simulate_feedthrough_measures_before_control_changes():
    response = simulate(create_linear_pid(0.25, 0, 0, dt=1), "2", duration=3)
    assert response.output == pytest.approx([0, 0.5, 0.25, 0.375])


def test_simulate_saturated_fuzzy_loop_matches_io_system():
    pid = create_motor_pid(integral_gain=20, limits=(-4, 4))
    plant = control.ss(control.c2d(MOTOR_SYSTEM, 0.01), inputs="control", outputs="measurement")
    loop = control.interconnect([io_system(pid), plant], inputs="reference", outputs="measurement")
    response = simulate(pid, MOTOR, duration=1)
    expected = control.input_output_response(loop, response.time, 1)
    assert response.control.max() == 4
    assert response.output == pytest.approx(expected.outputs, abs=1e-9)
    assert not any(pid.state)


@pytest.mark.parametrize(("options", "first"), [("", 0.5), (", default = 2", 1.5)])
def test_io_system_discrete_with_hold_repeats_last_result(options, first):
    block = io_system(loads(GAP_RULES.format(options=f" with hold = true{options}")), dt=1)
    signals = [[first, 1.5, -0.25, 1.5], [0] * 4]
    start = 2 if options else first
    outputs = control.input_output_response(block, np.arange(4), signals).outputs
    assert np.ravel(outputs) == pytest.approx([start, start, -0.25, -0.25])


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("t-0.1", [-0.1, 0.2, 0.5, 0.8, 1.1]),
        (lambda t: 2 * t, [0, 0.6, 1.2, 1.8, 2.4]),
        ([(0.9, 0), (0.9, 1), (1.5, 2)], [0, 0, 0, 1, 1.5]),
        ([1, 2, 3, 2, 1], [1, 2, 3, 2, 1]),
    ],
)
def test_simulate_each_reference_form_is_sampled(reference, expected):
    response = simulate(PROPORTIONAL, "1/s", dt=0.3, duration=1.2, reference=reference)
    assert response.reference == pytest.approx(expected)


def test_simulate_noise_reaches_only_measurement():
    response = simulate(PROPORTIONAL, "0", dt=1, reference=0, noise=0.1)
    assert not response.output.any()
    assert response.control.std() == pytest.approx(0.2, rel=0.1)


def test_simulate_plain_engine_balances_pendulum():
    def compute_derivatives(t, x, u):
        angle, rate, force = x
        sine, cosine = math.sin(angle), math.cos(angle)
        torque = 9.8 * sine + cosine * (-force - 0.25 * rate**2 * sine) / 1.5
        return rate, torque / (0.5 * (4 / 3 - cosine**2 / 3)), 100 * (5 * u - force)

    response = simulate(
        "rulebases/pendulum.fz",
        compute_derivatives,
        dt=0.001,
        reference=0,
        x0=[0.1, 0, 0],
        inputs=lambda t, x, reference, measurement: (-2 * x[0], -0.1 * x[1]),
    )
    # From a separate Runge-Kutta simulation.
    assert response.settling_time == pytest.approx(0.456, abs=0.005)


@pytest.mark.parametrize(
    ("pid", "plant", "message", "time"),
    [
        # y = exp(t) - 1 for a control of 1.
        (create_linear_pid(0, 0, 0, limits=(1, 2)), "1/(s - 1)", "exceeds 10", math.log(12)),
        (create_linear_pid(0, 0, 0, limits=(1, 2)), "99/(s - 99)", "exceeds 10", 0.03),
        (create_linear_pid(30, 0, 0, limits=(-3, 3)), "1/(0.2s + 1)^3", "oscillates", 5),
        (create_linear_pid(0, 0, 0), lambda t, x, u: 1 + x**2, "unstable", math.atan(11)),
        (create_gap_pid(), "1/(s + 1)", "no result at t = 0: no rule", 0),
    ],
)
def test_simulate_failed_loop_reports_time(pid, plant, message, time):
    with pytest.raises(SimulationError, match=message) as caught:
        simulate(pid, plant)
    assert pickle.loads(pickle.dumps(caught.value)).time == pytest.approx(time, abs=0.011)
    plot.step_response(caught.value.response)


@pytest.mark.parametrize(
    ("controller", "plant", "options"),
    [
        (create_linear_pid(0.05, 0, 0), "1/(s - 0.1)", {}),
        (create_linear_pid(0.05, 0, 0), "1/(s - 0.1)", {"disturbance": "0.01*sin(t)"}),
        (create_linear_pid(0.05, 0, 0), lambda t, x, u: u + 0.1 * x, {"dt": 0.1, "duration": 10}),
        (PROPORTIONAL, "0.01/(s - 0.1)", {"dt": 0.1, "duration": 10}),
        (create_linear_pid(0.1, 0, 0), "exp(-20s)/s", {}),
        # The critical gain is 8.
        (create_linear_pid(8.5, 0, 0), "1/(s + 1)^3", {}),
        (create_linear_pid(30, 0, 0, limits=(-3, 3)), "1/(0.2s + 1)^3", {"noise": 0.001}),
        (create_linear_pid(30, 0, 0, limits=(-3, 3)), "1/(0.2s + 1)^3", {"reference": "ge(t, 1)"}),
        # The error is within the settling band at the end, and a pole is near the zero.
        (create_linear_pid(99, 0, 0), "(s - 0.02)/((s - 0.0201)(2s + 1))", {}),
    ],
)
def test_simulate_instability_beyond_duration_raises(controller, plant, options):
    with pytest.raises(SimulationError, match=r"unstable.*beyond the duration, 10,") as caught:
        simulate(controller, plant, **options)
    assert caught.value.time > 10 == caught.value.response.time[-1]


@pytest.mark.parametrize("options", [{}, {"noise": 0.1}, {"reference": "sin(1.7*t)"}])
def test_simulate_lightly_damped_loop_returns(options):
    assert np.isfinite(simulate(create_linear_pid(7.5, 0, 0), "1/(s + 1)^3", **options).itae)


@pytest.mark.parametrize(("lag", "order"), [(1e-6, 8), (1e-3, 20), (1000, 8)])
def test_simulate_high_order_plant_matches_closed_form(lag, order):
    pid = create_linear_pid(0, 0, 0, dt=lag / 10)
    response = simulate(pid, f"1/({lag}*s + 1)^{order}", disturbance=1)
    assert response.output == pytest.approx(gammainc(order, response.time / lag), abs=1e-10)


def test_simulate_discrete_plant_with_feedthrough_needs_delay():
    pid, plant = create_linear_pid(0.5, 0, 0), control.tf([0.5, 0.1], [1, -0.5], 0.01)
    with pytest.raises(InputError, match="algebraic loop"):
        simulate(pid, plant)
    response = simulate(pid, plant, delay=0.01, duration=0.2)
    loop = control.feedback(0.5 * plant * control.tf(1, [1, 0], 0.01))
    assert response.output == pytest.approx(control.step_response(loop, response.time).outputs)


def test_simulate_gap_reports_first_sample_without_result():
    with pytest.raises(SimulationError, match=r"no result at t = 2: no rule"):
        simulate(create_gap_pid(), "0", reference="0.5*t")


@pytest.mark.parametrize("plant", ["1/(s^2 + 0.1s + 4)", "1/s", "20/(9s + 1)"])
def test_simulate_stable_loop_with_large_disturbance_returns(plant):
    pid = create_linear_pid(0.01, 0, 0, max_error=1000)
    assert np.isfinite(simulate(pid, plant, reference=0.01, disturbance=5).itae)


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("2/(s-1)", lambda s: 2 / (s - 1)),
        ("1/(s-1) + 2/(s-1)", lambda s: 3 / (s - 1)),
        ("2·e^(-0.2S)/(1E-1S + 1)", lambda s: 2 * np.exp(-0.2 * s) / (0.1 * s + 1)),
        ("e^-0.2s/(s + 1)", lambda s: np.exp(-0.2 * s) / (s + 1)),
        ("1/(s + 1)exp(-2s)", lambda s: np.exp(-2 * s) / (s + 1)),
        ("1e-2s/(s(s+1)(0.5s+1))", lambda s: 0.01 / (s + 1) / (0.5 * s + 1)),
        ("-(s - 3)/(s**2 + 2*pi) + s^-1", lambda s: (3 - s) / (s**2 + 2 * np.pi) + 1 / s),
        ("3exp(-s/2)/(s²+1)^2", lambda s: 3 * np.exp(-s / 2) / (s**2 + 1) ** 2),
    ],
)
def test_parse_transfer_function_matches_python_arithmetic(text, function):
    s, parsed = 0.3 + 0.7j, parse_transfer_function(text)
    a, b, c, d = parsed.to_state_space()
    value = (c @ np.linalg.solve(s * np.eye(len(a)) - a, b) + d) * np.exp(-parsed.delay * s)
    assert value == pytest.approx(function(s))


@pytest.mark.parametrize(
    ("plant", "options", "message"),
    [
        ("s + 1", {}, "higher degree"),
        ("1/(z + 1)", {}, "only variable is s"),
        ("1/s(s + 1)", {}, "ambiguous"),
        ("1/(s(s + 1))(s + 2)", {}, "ambiguous"),
        ("1/(s + 1)^2(s + 2)", {}, "ambiguous"),
        ("1/(s - s)", {}, "denominator is 0"),
        ("1/sqrt(s)", {}, "integer powers"),
        ("exp(s)/s", {}, "delay is negative"),
        ("1/(s + 1", {}, "not a transfer function"),
        (3, {}, "a plant"),
        (control.c2d(MOTOR_SYSTEM, 0.5), {}, "the plant has dt = 0.5"),
        (MOTOR, {"x0": [1, 0]}, "no x0"),
        (MOTOR, {"duration": 1e12}, "duration must be from"),
        (MOTOR, {"reference": "1/t"}, "not finite at t = 0"),
        (MOTOR, {"reference": [(1, 0), (0, 1)]}, "in order of time"),
        (lambda t, x, u: [u], {"x0": [0, 0]}, "x0 has 2 items"),
    ],
)
def test_simulate_invalid_argument_names_cause(plant, options, message):
    with pytest.raises(InputError, match=message):
        simulate(create_linear_pid(), plant, **options)


@pytest.mark.parametrize(
    ("plant", "expected"),
    [("1/s^2", 0.01), ("1/(0.001s + 1)", 1e-4), ("1/(300s + 1)", 10), ("exp(-2s)/(300s + 1)", 0.1)],
)
def test_choose_sample_time_resolves_shortest_time_constant(plant, expected):
    assert parse_transfer_function(plant).choose_sample_time() == pytest.approx(expected)


def test_compute_time_response_long_signal_keeps_extremes():
    response = simulate(create_linear_pid(), MOTOR, duration=1000, noise=0.01)
    [curve] = compute_time_response(response).curves
    assert len(curve.control.time) < 4100
    assert np.ptp(curve.control.values) == np.ptp(response.control)
