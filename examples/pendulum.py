"""An inverted pendulum, balanced from 0.1 rad by two controllers with the same table of rules."""

from importlib.resources import files
from math import cos, sin

import matplotlib.pyplot as plt
import numpy as np

import fuzzylang

CONTROLLERS = {"min, cog": "pendulum-cog.fz", "product, center-average": "pendulum.fz"}
TIME_STEP = 0.001
TIMES = TIME_STEP * np.arange(1000)


def compute_derivatives(state, command):
    """Return the derivatives of the angle, its rate, and the force, which lags the command."""
    angle, rate, force = state
    numerator = 9.8 * sin(angle) + cos(angle) * (-force - 0.25 * rate**2 * sin(angle)) / 1.5
    return np.array(
        [rate, numerator / (0.5 * (4 / 3 - cos(angle) ** 2 / 3)), 100 * (command - force)]
    )


def simulate_loop(engine):
    """Return the angle and the command at each step, by Runge-Kutta with a zero-order hold."""
    state, rows = np.array([0.1, 0.0, 0.0]), []
    for _ in TIMES:
        command = 5 * engine(error=-2 * state[0], rate=-0.1 * state[1])
        rows.append((state[0], command))
        k1 = compute_derivatives(state, command)
        k2 = compute_derivatives(state + TIME_STEP / 2 * k1, command)
        k3 = compute_derivatives(state + TIME_STEP / 2 * k2, command)
        k4 = compute_derivatives(state + TIME_STEP * k3, command)
        state = state + TIME_STEP / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return np.transpose(rows)


figure, (angle_axes, command_axes) = plt.subplots(2, sharex=True, layout="constrained")
for name, file_name in CONTROLLERS.items():
    angles, commands = simulate_loop(fuzzylang.compile(files("fuzzylang.rulebases") / file_name))
    settling_time = TIMES[abs(angles) > 0.002][-1] + TIME_STEP
    peak = abs(commands).max()
    print(f"{name}: settles in {settling_time:.3f} s, with a peak of {peak:.2f} N")
    angle_axes.plot(TIMES, angles, label=name)
    command_axes.plot(TIMES, commands)
angle_axes.set(ylabel="angle (rad)", title="Balancing an inverted pendulum")
command_axes.set(xlabel="time (s)", ylabel="command (N)")
angle_axes.legend()
figure.savefig("pendulum.png")
