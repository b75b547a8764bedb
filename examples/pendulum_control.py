"""Balance an inverted pendulum with a fuzzy controller, in python-control.

Run: python examples/pendulum_control.py [PICTURE.png]
"""

import sys
from importlib.resources import files
from math import cos, sin

import control
import numpy as np

import fuzzylang


def compute_derivatives(t, state, inputs, params):
    """Model a pole on a cart, whose motor follows the command with a time constant of 10 ms."""
    angle, speed, force = state
    cart_term = cos(angle) * (-force - 0.25 * speed**2 * sin(angle)) / 1.5
    acceleration = (9.8 * sin(angle) + cart_term) / (0.5 * (4 / 3 - cos(angle) ** 2 / 3))
    return [speed, acceleration, 100 * (inputs[0] - force)]


def build_closed_loop(rules):
    """Connect the blocks by signal name: command = 5 fuzzy(-2 angle, -0.1 speed)."""
    plant = control.nlsys(
        compute_derivatives,
        lambda t, x, u, p: x[:2],
        states=3,
        inputs="command",
        outputs=["angle", "speed"],
    )
    sensors = control.ss(
        [], [], [], np.diag([-2, -0.1]), inputs=["angle", "speed"], outputs=["error", "rate"]
    )
    amplifier = control.ss([], [], [], 5, inputs="force", outputs="command")
    blocks = [plant, sensors, fuzzylang.io_system(rules), amplifier]
    return control.interconnect(blocks, inplist=[], outlist=["angle", "command"], outputs=2)


def simulate_loop(name):
    """Return times, angles and commands over one second, from an initial angle of 0.1 rad."""
    loop = build_closed_loop(files("fuzzylang.rulebases") / f"{name}.fz")
    times = np.linspace(0, 1, 1001)
    response = control.input_output_response(
        loop, times, 0, [0.1, 0, 0], solve_ivp_kwargs={"rtol": 1e-6, "atol": 1e-9}
    )
    return times, *response.outputs


if __name__ == "__main__":
    runs = {name: simulate_loop(name) for name in ("pendulum-cog", "pendulum")}
    for name, (times, angles, commands) in runs.items():
        settling_time, peak = times[abs(angles) > 0.002].max(), abs(commands).max()
        print(f"{name}: within 0.002 rad after {settling_time:.2f} s, peak command {peak:.1f} N")
    if len(sys.argv) > 1:
        from matplotlib import pyplot

        for name, (times, angles, _) in runs.items():
            pyplot.plot(times, angles, label=name)
        pyplot.gca().set(xlabel="time (s)", ylabel="angle (rad)")
        pyplot.legend()
        pyplot.savefig(sys.argv[1])
