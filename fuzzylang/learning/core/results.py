"""The results of tuning and learning."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.model import RuleBase

ProgressCallback = Callable[[float, str], None]
"""Receives the fraction of the work that is done, and a status message."""


@dataclass(frozen=True)
class Errors:
    """The measured quality of a rule-base.

    Attributes
    ----------
    training
        The root-mean-square error of each numeric output, on all the rows that were fitted.
    held_out
        The same on the held-out rows, measured before any of them were fitted.
    cost
        The value of the `cost` function, if `tune` was given one.
    accuracy, held_out_accuracy
        The fraction of those rows that each class output classifies correctly.
    confusion
        For each class output that `learn` cross-validated, the number of held-out rows by true
        class, and then by predicted class.
    """

    training: dict[str, float] = field(default_factory=dict)
    held_out: dict[str, float] = field(default_factory=dict)
    cost: float | None = None
    accuracy: dict[str, float] = field(default_factory=dict)
    held_out_accuracy: dict[str, float] = field(default_factory=dict)
    confusion: dict[str, dict[str, dict[str, int]]] = field(default_factory=dict)


@dataclass(frozen=True)
class Fit:
    """A tuned or learned rule-base, with its errors. `print` shows a report.

    Attributes
    ----------
    rulebase
        The result.
    method
        The name of the algorithm.
    after, before
        The errors of the result, and of the rule-base that `tune` was given.
    rows, held_out_rows
        The numbers of training rows and of held-out rows.
    notes
        Messages on skipped rows and pinned parameters.
    held_out_from
        Whether the held-out rows are a "share" of the training rows, cross-validation "folds" of
        them, or "other" rows.
    text
        From the method "sparse": the rule-base as `.fz` text, with a comment on each rule.
    """

    rulebase: RuleBase = field(repr=False)
    method: str
    after: Errors
    before: Errors | None = None
    rows: int = 0
    held_out_rows: int = 0
    notes: tuple[str, ...] = ()
    held_out_from: Literal["share", "folds", "other"] = "share"
    text: str | None = field(default=None, repr=False)

    def __str__(self) -> str:
        count = len(self.rulebase.rules)
        lines = [f"{count} rule{'s' * (count != 1)}, by {self.method}"]
        columns = {"before": self.before, "after": self.after} if self.before else {"": self.after}
        table = [["", *columns]] if self.before else []
        if self.after.cost is not None:
            table.append(["cost", *(f"{errors.cost:.4g}" for errors in columns.values())])
        training_rows = f"the {self.rows:,} training rows"
        held_out_rows = {
            "share": f"{self.held_out_rows:,} of them, while held out",
            "folds": "unseen rows, by cross-validation",
            "other": f"{self.held_out_rows:,} validation rows",
        }[self.held_out_from]
        for attribute, metric, rows in (
            ("training", "RMSE", training_rows),
            ("held_out", "RMSE", held_out_rows),
            ("accuracy", "accuracy", training_rows),
            ("held_out_accuracy", "accuracy", held_out_rows),
        ):
            for name in getattr(self.after, attribute):
                cells = (f"{getattr(errors, attribute)[name]:.4g}" for errors in columns.values())
                table.append([f"{metric} of {name} on {rows}", *cells])
        width = max(len(row[0]) for row in table)
        lines += [row[0].ljust(width) + "".join(c.rjust(11) for c in row[1:]) for row in table]
        for matrix in self.after.confusion.values():
            lines += _format_confusion(matrix)
        return "\n".join(lines)


def _format_confusion(matrix: dict[str, dict[str, int]]) -> list[str]:
    """Return a row for each true class, with its predictions and its recall."""
    table = [["true \\ predicted", *matrix, "recall"]]
    for name, counts in matrix.items():
        recall = f"{counts[name] / total:.3f}" if (total := sum(counts.values())) else "-"
        table.append([name, *(f"{count:,}" for count in counts.values()), recall])
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)])
        for row in table
    ]


def compute_rmse(names: list[str], values: FloatArray, targets: FloatArray) -> dict[str, float]:
    """Return the RMSE of each output that has targets; infinity if a target's row has no value."""
    result = {}
    for name, value, target in zip(names, values.reshape(targets.shape).T, targets.T, strict=True):
        if len(errors := (value - target)[~np.isnan(target)]):
            size = float(np.abs(errors).max()) or 1.0
            result[name] = size * math.sqrt(np.mean((errors / size) ** 2)) if size > 0 else math.inf
    return result


def iterate_precisions() -> Iterator[float]:
    """Yield decreasing precisions for rounding, as fractions of a number's scale."""
    return (10.0**-digits for digits in range(3, 15))


def round_to_precision(value: float, precision: float) -> float:
    """Round to the decimal digit at or below `precision`."""
    return round(float(value), -math.floor(math.log10(precision))) + 0.0


def describe_skipped_rows(count: int, reason: str) -> list[str]:
    """Return a note on the rows that could not be used, if there are any."""
    return [f"left out {count:,} row{'s' * (count != 1)} {reason}"] if count else []
