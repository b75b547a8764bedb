"""Compare the theoretical and the measured number of intervals for an error of 0.01 on [-1, 1]."""

import matplotlib.pyplot as plt
import numpy as np

import fuzzylang

FORMULAS = ["1 + x^2", "sin(x)^2 + 2*cos(4*x)^2", "sin(10/x)"]
TOLERANCE = 0.01

x = np.linspace(-1, 1, 4001)
figure, axes = plt.subplots(2, 2, sharex=True, figsize=(9, 5), layout="constrained")
columns = iter(axes.T)
for text in FORMULAS:
    try:
        result = fuzzylang.approximate(text, (-1, 1), TOLERANCE)
    except fuzzylang.FuzzyError as error:
        print(f"{text}: {error}")
        continue
    minimax_result = fuzzylang.approximate(text, (-1, 1), TOLERANCE, minimax=True)
    (measured,), (theorem,) = result.intervals, result.theorem.intervals
    lipschitz_constant = result.theorem.lipschitz[0]
    print(
        f"{text}: L = {lipschitz_constant:.3g}, theorem {theorem}, measured {measured}, "
        f"W = {minimax_result.error:.4f}"
    )

    formula = fuzzylang.formula(text)
    exact = np.array([formula.compute_value({"x": point}) for point in x])
    function_axes, error_axes = next(columns)
    function_axes.plot(x, exact, color="black")
    function_axes.set(
        title=f"{text}\n{measured} intervals; the theorem requires {theorem}", ylabel="value"
    )
    error_axes.axhspan(-TOLERANCE, TOLERANCE, color="0.92")
    for name, fit in {"interpolation": result, "minimax": minimax_result}.items():
        error_axes.plot(x, fuzzylang.compile(fit.rulebase)(x) - exact, linewidth=1, label=name)
    error_axes.set(xlabel="x", ylabel="error")
axes[1, 0].legend(loc="lower center", ncols=2)
figure.savefig("sizes.png")
