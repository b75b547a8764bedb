"""Cruise control: a fixed rule-base leaves an offset, and adaptation removes it.

The car obeys 1200 v' = -0.4 v² + u, so holding 25 m/s takes 250 N. The initial rules give no force
at zero error. The adapter estimates the missing force from the speed error alone.
"""

import matplotlib.pyplot as plt

import fuzzylang

RULES = """
input error in [-10, 10] "m/s"
  negative, zero, positive = partition(-2, 0, 2)
output force in [-4000, 4000] "N" with defuzzifier = center-average
  brake, hold, push = partition(-2000, 0, 2000)

If error is negative Then force is brake
If error is zero     Then force is hold
If error is positive Then force is push
"""
SETPOINT, TIME_STEP = 25.0, 0.01
TIMES = [TIME_STEP * index for index in range(3000)]


def simulate_speed(controller, correct=None):
    speed, speeds = 20.0, []
    for _ in TIMES:
        speeds.append(speed)
        error = SETPOINT - speed
        speed += TIME_STEP * (controller(error) - 0.4 * speed**2) / 1200
        if correct:
            correct(error, 400 * TIME_STEP * error)  # A positive error requires more force.
    return speeds


rulebase = fuzzylang.loads(RULES)
adapter = fuzzylang.Adapter(rulebase, bounds=(-2500, 2500))
runs = {
    "fixed": simulate_speed(fuzzylang.compile(rulebase)),
    "adaptive": simulate_speed(adapter, adapter.correct),
}

figure, axes = plt.subplots(layout="constrained")
axes.axhline(SETPOINT, color="gray", linestyle=":", label="setpoint")
for name, speeds in runs.items():
    print(f"{name}: ends at {speeds[-1]:.4f} m/s")
    axes.plot(TIMES, speeds, label=name)
for name, value in zip(adapter.names, adapter.theta, strict=True):
    print(f"{name} = {value:.1f} N")
axes.set(xlabel="time (s)", ylabel="speed (m/s)", title="A step from 20 to 25 m/s")
axes.legend()
figure.savefig("cruise.png")
