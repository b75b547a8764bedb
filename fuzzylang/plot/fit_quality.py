"""The plot of how well a rule-base fits data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError
from fuzzylang.engine import Engine
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.learning.core.datasets import read_rulebase_dataset
from fuzzylang.learning.core.results import compute_rmse
from fuzzylang.plot.axes import set_category_ticks, style_axes
from fuzzylang.plot.data.colors import BLUE, GRAY, INK, RED
from fuzzylang.plot.data.variables import format_axis_label, format_significant
from fuzzylang.plot.figures import AxesLike, create_panels, get_root_figure
from fuzzylang.plot.text import SMALL_FONT, add_text, get_axes_size, set_axis_label, set_title

_MAX_POINTS = 5000
"""More rows are subsampled for drawing. The errors in the legend include all rows."""


def fit(
    rulebase: RuleBaseLike,
    X: Any,
    y: Any = None,
    *,
    before: RuleBaseLike | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Plot the results of a rule-base against data, and the error of each row.

    With one numeric input, the data and the response are drawn over that input. A class output
    gets a confusion matrix.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    X, y
        The rows and their targets, as for `tune`.
    before
        A rule-base to compare with, such as the one before tuning.
    ax
        Two axes for each output, or a single one to subdivide.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Raises
    ------
    InputError
        If the data does not match the variables, or no row has both a target and a result.
    """
    rulebase = to_rulebase(rulebase)
    system = ir.resolve_rulebase(rulebase)
    data = read_rulebase_dataset(rulebase, X, y)
    engines = {"after" if before else "rule-base": (Engine(rulebase), BLUE)}
    if before:
        engines = {"before": (Engine(to_rulebase(before)), RED), **engines}
    results = {label: engine.evaluate(data.X)[0] for label, (engine, _) in engines.items()}
    is_valid = np.isfinite(data.Y) & np.isfinite([*results.values()]).all(axis=0)
    if not len(output_indices := np.flatnonzero(is_valid.any(axis=0))):
        raise InputError("there is no row with both a target and a result to draw")
    axes = create_panels(ax, 2 * len(output_indices), (3.8, 2.9), columns=2)
    for index, left, right in zip(output_indices, axes[::2], axes[1::2], strict=True):
        output, valid_rows = system.outputs[index], np.flatnonzero(is_valid[:, index])
        if output.categories:
            for panel, label in zip((left, right), results, strict=False):
                _draw_confusion_matrix(
                    panel,
                    output,
                    label,
                    data.Y[valid_rows, index],
                    results[label][valid_rows, index],
                )
            right.set_visible(len(results) > 1)
            continue
        rows = valid_rows[:: 1 + len(valid_rows) // _MAX_POINTS]
        axis_label = format_axis_label(output)
        targets = data.Y[:, index]
        is_curve = len(system.inputs) == 1 and not system.inputs[0].categories
        markers: dict[str, Any] = {
            "ls": "",
            "marker": "o",
            "mew": 0,
            "rasterized": len(rows) > 1000,
        }
        markers |= {"ms": 3.5, "alpha": 0.7} if len(rows) < 500 else {"ms": 2, "alpha": 0.5}
        if is_curve:
            left.plot(data.X[rows, 0], targets[rows], color=GRAY, label="data", **markers)
        for label, (engine, color) in engines.items():
            values = results[label][:, index]
            error = compute_rmse([label], values[valid_rows], targets[valid_rows, None])[label]
            style: dict[str, Any] = {
                "color": color,
                "label": f"{label}, RMSE {format_significant(error, 3)}",
            }
            if is_curve:
                x = np.linspace(data.X[valid_rows, 0].min(), data.X[valid_rows, 0].max(), 600)
                left.plot(x, engine.evaluate(x)[0][:, index], linewidth=1.4, **style)
            else:
                left.plot(targets[rows], values[rows], **style, **markers)
            right.plot(rows + 1, (values - targets)[rows], color=color, **markers)
        if is_curve:
            _label_axes(left, format_axis_label(system.inputs[0]), axis_label)
        else:
            limits = [targets[valid_rows].min(), targets[valid_rows].max()]
            left.plot(limits, limits, color=INK, linewidth=0.6)
            _label_axes(left, f"{axis_label} in the data", f"{axis_label} by the rules")
        left.legend(fontsize=SMALL_FONT, framealpha=0.7, edgecolor="none", handletextpad=0.4)
        right.axhline(0, color=INK, linewidth=0.6)
        _label_axes(right, "row", f"error of {axis_label}")
    return get_root_figure(axes[0])


def _draw_confusion_matrix(
    ax: Axes, output: ir.Output, label: str, expected: FloatArray, actual: FloatArray
) -> None:
    codes = np.array(output.codes)[:, None]
    counts = (actual == codes).astype(int) @ (expected == codes).T
    ax.imshow(counts, cmap="Blues", vmin=0, vmax=2 * counts.max(), aspect="auto")
    for row, column in np.argwhere(counts) if len(codes) <= 15 else ():
        add_text(ax, column, row, f"{counts[row, column]:,}", ha="center", va="center")
    _label_axes(ax, f"{output.name} in the data", f"{output.name} by the rules")
    for axis, length in zip((ax.xaxis, ax.yaxis), get_axes_size(ax), strict=True):
        set_category_ticks(axis, output, length)
    set_title(ax, f"{label}, accuracy {np.mean(expected == actual):.1%} on {len(actual):,} rows")


def _label_axes(ax: Axes, x_label: str, y_label: str) -> None:
    width, height = get_axes_size(ax)
    set_axis_label(ax.xaxis, x_label, width)
    set_axis_label(ax.yaxis, y_label, height)
    style_axes(ax)
