"""Direct adaptive control: a rule-base estimates the ideal control itself.

The plant is x' = f(x) + g(x) u, of which only g > 0 is known. With e = x - r and v = r' - k e, the
ideal control is (v - f(x)) / g(x). The controller is u = θᵀζ(x, v), and the adaptive law is
θ' = -Γ ζ(x, v) e.
"""

import math

import matplotlib.pyplot as plt
import numpy as np

import fuzzylang

FEEDBACK_GAIN, ADAPTATION_GAIN, TIME_STEP = 5.0, 40.0, 0.002
PERIOD_COUNT = 8
TIMES = np.arange(0, PERIOD_COUNT * math.tau, TIME_STEP)
NAMES = [f"near{index}" for index in range(9)]
RULES = f"""
input x in [-2, 2]
  {", ".join(NAMES)} = partition({", ".join(map(str, np.linspace(-2, 2, len(NAMES))))})
input v in [-10, 10]
output u
""" + "".join(f"If x is {name} Then u is 1*v + 0\n" for name in NAMES)


def simulate_loop(controller, correct=None):
    x, errors = 0.0, []
    for time in TIMES.tolist():
        error = x - 1.5 * math.sin(time)
        v = 1.5 * math.cos(time) - FEEDBACK_GAIN * error
        control = controller(x, v)
        if correct:
            correct((x, v), -error)  # x is too high, so the control is too high
        x += TIME_STEP * (x + x**2 / 2 + (2 + 0.5 * math.cos(x)) * control)
        errors.append(error)
    return np.array(errors)


rulebase = fuzzylang.loads(RULES)
# The bounds keep each rule's coefficient of v, which estimates 1/g, positive.
adapter = fuzzylang.Adapter(
    rulebase, "gradient", normalised=False, gain=ADAPTATION_GAIN * TIME_STEP, bounds={"v": (0.1, 2)}
)
runs = {
    "fixed": simulate_loop(fuzzylang.compile(rulebase)),
    "adaptive": simulate_loop(adapter, adapter.correct),
}

figure, axes = plt.subplots(layout="constrained")
for name, errors in runs.items():
    rms = [math.sqrt(np.mean(part**2)) for part in np.array_split(errors, PERIOD_COUNT)]
    print(f"{name}: RMS error in each period", *(f"{value:.5f}" for value in rms))
    axes.plot(TIMES, errors, label=name)
axes.set(xlabel="time (s)", ylabel="x - r", title="Tracking error")
figure.legend(loc="outside lower center", ncols=2)
figure.savefig("direct_adaptive.png")
