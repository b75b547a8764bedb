"""Indirect adaptive control: a rule-base estimates the plant, and the control cancels it.

The plant is x' = f(x) + u with f unknown. With e = x - r, the control is u = r' - k e - θᵀζ(x), and
the adaptive law is θ' = Γ (ζ(x) e - σ (θ - θ₀)).
"""

import math

import matplotlib.pyplot as plt
import numpy as np

import fuzzylang

FEEDBACK_GAIN, ADAPTATION_GAIN, LEAKAGE, TIME_STEP = 5.0, 100.0, 1e-4, 0.002
PERIOD_COUNT = 4
TIMES = np.arange(0, PERIOD_COUNT * math.tau, TIME_STEP)
NAMES = [f"near{index}" for index in range(13)]
RULES = f"""
input x in [-2, 2]
  {", ".join(NAMES)} = partition({", ".join(map(str, np.linspace(-2, 2, len(NAMES))))})
output drift
""" + "".join(f"If x is {name} Then drift is 0\n" for name in NAMES)


def compute_drift(x):
    return x + math.sin(2 * x) + x**2 / 2


def simulate_loop(estimate, correct=None):
    x, errors = 0.0, []
    for time in TIMES.tolist():
        error = x - 1.5 * math.sin(time)
        control = 1.5 * math.cos(time) - FEEDBACK_GAIN * error - estimate(x)
        if correct:
            correct(x, error)  # x is too high, so the estimate of f is too low
        x += TIME_STEP * (compute_drift(x) + control)
        errors.append(error)
    return np.array(errors)


rulebase = fuzzylang.loads(RULES)
adapter = fuzzylang.Adapter(
    rulebase, "gradient", normalised=False, gain=ADAPTATION_GAIN * TIME_STEP, leakage=LEAKAGE
)
runs = {
    "fixed": simulate_loop(fuzzylang.compile(rulebase)),
    "adaptive": simulate_loop(adapter, adapter.correct),
}

figure, (error_axes, drift_axes) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for name, errors in runs.items():
    rms = [math.sqrt(np.mean(part**2)) for part in np.array_split(errors, PERIOD_COUNT)]
    print(f"{name}: RMS error in each period", *(f"{value:.5f}" for value in rms))
    error_axes.plot(TIMES, errors, label=name)
error_axes.set(xlabel="time (s)", ylabel="x - r", title="Tracking error")
error_axes.legend(loc="upper right")
grid = np.linspace(-1.5, 1.5, 200)
drift_axes.plot(grid, [compute_drift(x) for x in grid], "k:", label="f(x)")
drift_axes.plot(grid, [adapter.zeta(x) @ adapter.theta for x in grid], "C1", label="θᵀζ(x)")
drift_axes.set(xlabel="x", title="The estimate of the plant")
drift_axes.legend()
figure.savefig("indirect_adaptive.png")
