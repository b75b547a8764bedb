"""`learn(method="sparse")`: a data set's rule-base, with its errors by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.data.matching import find_name
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.learning.core.datasets import Dataset, shuffle_indices
from fuzzylang.learning.core.results import Errors, Fit, ProgressCallback
from fuzzylang.learning.induction.sparse.declarations import declare_rulebase
from fuzzylang.learning.induction.sparse.learner import fit_sparse_model
from fuzzylang.learning.induction.sparse.model import Column, SparseModel
from fuzzylang.learning.induction.weighting import (
    ClassWeight,
    compute_class_factors,
    normalize_weights,
)

_FOLD_COUNT = 5
_VALIDATION_ROWS = 5000
"""Folds are held out in turn until this many rows have been, or all of them."""
_DIRECTIONS = ("increasing", "decreasing")


@dataclass(frozen=True)
class SparseSettings:
    """The arguments of `learn` that only this method takes."""

    max_rules: int = 12
    """It includes the `Always` rule."""
    max_conditions: int = 3
    class_weight: ClassWeight = None
    monotone: Mapping[str, str] | None = None


def learn_sparse(
    data: Dataset,
    weights: FloatArray,
    settings: SparseSettings,
    seed: int,
    cross_validate: bool,
    report_progress: ProgressCallback,
) -> Fit:
    """Learn from rows that have positive `weights` and one target."""
    [classes], target = data.get_output_categories(), data.Y[:, 0]
    columns = _describe_columns(data, settings.monotone or {})
    weights = fitted_weights = normalize_weights(weights)
    if classes:
        indices = target.astype(np.intp)
        factors = compute_class_factors(settings.class_weight, classes, indices, weights)
        fitted_weights = weights * factors
    folds = _split_folds(target if classes else np.zeros(len(target)), seed) * cross_validate

    def fit_rows(rows: Any, step: int, status: str) -> SparseModel:
        return fit_sparse_model(
            data.X[rows],
            target[rows],
            columns,
            class_count=len(classes),
            sample_weight=fitted_weights[rows],
            max_rules=settings.max_rules - 1,
            max_conditions=settings.max_conditions,
            seed=seed,
            progress=lambda done: report_progress((step + done) / (len(folds) + 1), status),
        )

    model = fit_rows(slice(None), 0, "searching for rules")
    predictions = [
        fit_rows(np.delete(np.arange(len(target)), fold), step, "cross-validating").predict(
            data.X[fold]
        )
        for step, fold in enumerate(folds, 1)
    ]
    rulebase, text, input_columns = declare_rulebase(model, data, columns, weights)
    name, measure = rulebase.outputs[0].name, _compute_accuracy if classes else _compute_rmse
    training, held_out, confusion = {name: measure(model.predict(data.X), target, weights)}, {}, {}
    if folds:
        rows, predicted = np.concatenate(folds), np.concatenate(predictions)
        held_out = {name: measure(predicted, target[rows], weights[rows])}
        confusion = {name: _count_confusion(classes, predicted, target[rows])} if classes else {}
    errors = Errors(training, held_out)
    if classes:
        errors = Errors(accuracy=training, held_out_accuracy=held_out, confusion=confusion)
    unused = [name for index, name in enumerate(data.input_names) if index not in input_columns]
    notes = (f"no rule needs {format_list(unused)}, so the rule-base omits them",) * bool(unused)
    held_out_rows = sum(map(len, folds))
    return Fit(rulebase, "sparse", errors, None, len(target), held_out_rows, notes, "folds", text)


def _describe_columns(data: Dataset, monotone: Mapping[str, str]) -> list[Column]:
    """Return the learner's description of each input. Raise if `monotone` is invalid."""
    if not isinstance(monotone, Mapping):
        raise InputError(
            f'monotone must be a mapping such as {{"x": "increasing"}}, got {monotone!r}'
        )
    columns = [Column(len(categories)) for categories in data.get_input_categories()]
    if monotone and len(classes := data.get_output_categories()[0]) > 2:
        raise InputError(
            f"monotone needs a numeric target or two classes, but {data.output_names[0]} has "
            f"{len(classes)} classes"
        )
    for name, direction in monotone.items():
        if direction not in _DIRECTIONS:
            raise InputError(
                f'monotone of {name} must be "increasing" or "decreasing", got {direction!r}'
            )
        if not (match := find_name(str(name), tuple(data.input_names))):
            hint = format_suggestion(str(name), data.input_names, "The inputs are")
            raise InputError(f'monotone names "{name}", which is not an input: {hint}')
        if columns[match[0]].category_count:
            raise InputError(f"monotone needs a numeric input, but {name} has categories")
        columns[match[0]] = Column(monotonicity=1 if direction == "increasing" else -1)
    return columns


def _split_folds(strata: FloatArray, seed: int) -> list[Any]:
    """Return the rows of each fold that is held out. Each has its share of every stratum."""
    order = shuffle_indices(len(strata), seed)
    order = order[np.argsort(strata[order], kind="stable")]
    folds = [order[start::_FOLD_COUNT] for start in range(min(_FOLD_COUNT, len(order)))]
    return folds[: -(-_VALIDATION_ROWS // len(folds[0]))]


def _compute_accuracy(predicted: Any, target: FloatArray, weights: FloatArray) -> float:
    return float(np.average(predicted == target, weights=weights))


def _compute_rmse(predicted: Any, target: FloatArray, weights: FloatArray) -> float:
    return float(np.average((predicted - target) ** 2, weights=weights) ** 0.5)


def _count_confusion(
    classes: tuple[str, ...], predicted: Any, target: FloatArray
) -> dict[str, dict[str, int]]:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (target.astype(np.intp), predicted), 1)
    rows = (dict(zip(classes, row, strict=True)) for row in counts.tolist())
    return dict(zip(classes, rows, strict=True))
