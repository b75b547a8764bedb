"""Predicting the chaotic Mackey-Glass series six steps ahead, with 16 learned rules.

The series obeys x' = 0.2 x(t-17) / (1 + x(t-17)^10) - 0.1 x (Mackey and Glass, 1977).
"""

import matplotlib.pyplot as plt
import numpy as np

import fuzzylang


def generate_series(length, substep_count=10):
    """Integrate from x(0) = 1.2 by Heun's method, and return x at integer times."""
    delay = 17 * substep_count
    x = [0.0] * delay + [1.2]

    def compute_derivative(current, delayed):
        return 0.2 * delayed / (1 + delayed**10) - 0.1 * current

    for index in range(length * substep_count):
        derivative = compute_derivative(x[-1], x[index])
        end_derivative = compute_derivative(x[-1] + derivative / substep_count, x[index + 1])
        x.append(x[-1] + (derivative + end_derivative) / (2 * substep_count))
    return np.array(x[delay::substep_count])


def get_lagged_inputs(times):
    return {f"lag{lag}": x[times - lag] for lag in (18, 12, 6, 0)}


x = generate_series(1124)
training_times, test_times = np.arange(118, 618), np.arange(618, 1118)
fit = fuzzylang.learn(
    get_lagged_inputs(training_times), {"ahead": x[training_times + 6]}, terms=2, shape="bell"
)
fuzzylang.save(fit.rulebase, "mackey_glass.fz")
predicted = fuzzylang.compile(fit.rulebase)(**get_lagged_inputs(test_times))
errors = predicted - x[test_times + 6]
rmse = np.sqrt(np.mean(errors**2))
print(f"{len(fit.rulebase.rules)} rules: RMSE {rmse:.5f} on the test set")

figure, (series_axes, error_axes) = plt.subplots(
    2, sharex=True, figsize=(9, 5), layout="constrained"
)
series_axes.plot(test_times + 6, x[test_times + 6], color="0.75", linewidth=4, label="series")
series_axes.plot(test_times + 6, predicted, linewidth=1, label="predicted")
series_axes.set(ylabel="x", ylim=(0.2, 1.4), title="Mackey-Glass, six steps ahead, on the test set")
series_axes.legend(loc="lower right", ncols=2)
error_axes.plot(test_times + 6, errors, linewidth=1)
error_axes.set(xlabel="time", ylabel="error")
figure.savefig("mackey_glass.png")
