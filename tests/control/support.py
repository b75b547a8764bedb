"""Controllers, plants and an independent PID that the tests share."""

import math

from fuzzylang import FuzzyPID, loads

MOTOR = "4/(0.25*s^2 + s)"
DELAYED = "exp(-0.5*s)/((s + 1)*(0.5*s + 1))"
MOTOR_RULES = """\
# DC motor position, fuzzy PD.
system motor with and = product, outside = clamp

input e in [-1, 1]
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)  # the error
input de in [-1, 1]
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)
output u in [-1.5, 1.5] with defuzzifier = center-average
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)

table u
  | e \\ de | NB | NS | Z  | PS | PB |
  | NB     | NB | NB | NB | NS | Z  |
  | NS     | NB | NB | NS | Z  | PS |
  | Z      | NB | NS | Z  | PS | PB |
  | PS     | NS | Z  | PS | PB | PB |
  | PB     | Z  | PS | PB | PB | PB |
"""
GAP_RULES = """\
input e in [-2, 2]
  small = triangle(-1, 0, 1)
input de in [-1, 1]
output u in [-2, 2]{options}
If e is small Then u is e + 0.1*de
"""


def create_motor_pid(text=MOTOR_RULES, **settings):
    defaults = {"dt": 0.01, "rate_gain": 0.05, "output_gain": 12, "limits": (-12, 12)}
    return FuzzyPID(loads(text), **defaults | settings)


def create_gap_pid(options=""):
    return FuzzyPID(loads(GAP_RULES.format(options=options)), dt=0.1, integral_gain=0.5)


def iterate_linear_pid(errors, kp, ki, kd, dt, filter_time, limits=(-math.inf, math.inf)):
    """A textbook PID: the derivative of the low-passed error, and a clamped integrator."""
    low, high = limits
    filtered = integral = 0.0
    for error in errors:
        previous, filtered = filtered, filtered + dt / (filter_time + dt) * (error - filtered)
        direct, change = kp * error + kd * (filtered - previous) / dt, ki * error * dt
        room = (high if change > 0 else low) - direct - integral
        integral += math.copysign(min(abs(change), abs(room)), change) if room * change > 0 else 0
        yield min(max(direct + integral, low), high)
