"""Fitting a rule-base to data by least squares, with early stopping on held-out rows.

A numeric output contributes its squared error, relative to the variance of its targets. A class
output contributes the Brier score: the squared error of its normalized scores from one-hot targets.
"""

import math
from collections.abc import Callable, Iterator
from itertools import compress, islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.learning.core.approximator import Approximator, encode_one_hot
from fuzzylang.learning.core.datasets import (
    Dataset,
    compute_standard_deviation,
    read_rulebase_dataset,
    shuffle_indices,
)
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints, iterate_least_squares
from fuzzylang.learning.core.results import (
    Errors,
    Fit,
    ProgressCallback,
    compute_rmse,
    describe_skipped_rows,
)
from fuzzylang.learning.tuning.rounding import round_parameters

_MIN_HELD_OUT_ROWS = 10
_EARLY_STOPPING_STEPS = 12
"""The fit stops after this many consecutive steps that overfit."""
_OVERFITTING_RATIO = 1.1
"""A step overfits if its cost on the held-out rows exceeds the lowest so far by this factor."""

type ConstrainModel = Callable[[Approximator], tuple[Approximator, LinearConstraints]]


class DataSplit(NamedTuple):
    """The usable rows, and their division for early stopping."""

    training: Dataset
    held_out: Dataset
    remainder: Dataset | None
    """The other training rows, if the held-out rows are some of `training`."""
    notes: list[str]


class _Metrics(NamedTuple):
    """The RMSE of each numeric output, and the accuracy of each class output, with targets."""

    rmse: dict[str, float]
    accuracy: dict[str, float]

    def find_worse_outputs(self, baseline: _Metrics) -> set[str]:
        return {
            *(name for name, value in self.rmse.items() if value > baseline.rmse[name]),
            *(name for name, value in self.accuracy.items() if value < baseline.accuracy[name]),
        }


def split_data(
    model: Approximator, X: Any, y: Any, holdout: float | tuple[Any, Any], seed: int
) -> DataSplit:
    """Read and divide the data. The arguments are those of `tune`."""
    data, notes = _read_usable_rows(model, X, y, "rows")
    if isinstance(holdout, tuple) and len(holdout) == 2:
        held_out, held_out_notes = _read_usable_rows(model, *holdout, "held-out rows")
        return DataSplit(data, held_out, None, notes + held_out_notes)
    if not isinstance(holdout, Real) or not 0 <= holdout < 1:
        raise InputError(f"holdout must be a fraction in [0, 1), or (X, y), got {holdout!r:.60}")
    if _MIN_HELD_OUT_ROWS <= (count := round(holdout * len(data.X))) < len(data.X):
        order = shuffle_indices(len(data.X), seed)
        return DataSplit(
            data, data.select_rows(order[:count]), data.select_rows(order[count:]), notes
        )
    if holdout:
        notes.append("too few rows to hold some out, so the error on new rows may be larger")
    return DataSplit(data, data.select_rows(slice(0)), None, notes)


def _read_usable_rows(
    model: Approximator, X: Any, y: Any, description: str
) -> tuple[Dataset, list[str]]:
    """Return the rows with a target for which the rule-base has a result, and notes on the rest."""
    data = read_rulebase_dataset(model.rulebase, X, y)
    has_target = np.isfinite(data.Y)
    is_usable = has_target & ~np.isnan(model.compute_outputs(data.X))
    is_kept = is_usable.any(axis=1)
    is_complete = has_target.any(axis=1) & np.isfinite(data.X).all(axis=1)
    gap_reason = "for which the rule-base has no result; `fuzzylang check` lists its gaps"
    notes = describe_skipped_rows(int((~is_kept & ~is_complete).sum()), "with missing values")
    notes += describe_skipped_rows(int((~is_kept & is_complete).sum()), gap_reason)
    if not is_kept.any():
        raise InputError(
            f"there are no {description} to fit{': ' * bool(notes)}{format_list(notes)}"
        )
    return data._replace(Y=np.where(is_usable, data.Y, np.nan)).select_rows(is_kept), notes


def fit_data(
    initial: Approximator,
    constrain_model: ConstrainModel,
    split: DataSplit,
    max_steps: int,
    progress: ProgressCallback | None,
) -> Fit:
    """Return the fitted rule-base, in which no output with targets is worse than in `initial`."""
    training, held_out, notes = split.training, split.held_out, list(split.notes)
    tuned, validated, protected = _fit_all_outputs(
        initial, constrain_model, split, max_steps, progress
    )
    if np.array_equal(tuned.theta, tuned.parameter_map.initial_theta):
        notes.append("found nothing better, so the rule-base is unchanged")
    elif protected:
        notes.append(
            f"pinned the parameters that would have made {format_list(sorted(protected))} worse"
        )
    if changed := _find_changed_outputs(initial, tuned, training):
        notes.append(f"{format_list(changed)} changed too, but the data has no targets for that")
    return Fit(
        tuned.rulebase,
        "least squares" if initial.linear else "Levenberg-Marquardt",
        _create_errors(_compute_metrics(tuned, training), _compute_metrics(validated, held_out)),
        _create_errors(_compute_metrics(initial, training), _compute_metrics(initial, held_out)),
        len(training.X),
        len(held_out.X),
        tuple(notes),
        "other" if len(held_out.X) and not split.remainder else "share",
    )


def _create_errors(training: _Metrics, held_out: _Metrics) -> Errors:
    return Errors(training.rmse, held_out.rmse, None, training.accuracy, held_out.accuracy)


def _fit_all_outputs(
    model: Approximator,
    constrain_model: ConstrainModel,
    split: DataSplit,
    max_steps: int,
    progress: ProgressCallback | None,
) -> tuple[Approximator, Approximator, set[str]]:
    """Repeat `_Fitter.fit_model` until no output gets worse. Also return those that did.

    The parameters that such an output shares with others are pinned; then, if need be, all of its.
    """
    protected: set[str] = set()
    datasets = [split.training] if split.remainder else [split.training, split.held_out]
    while True:
        model, constraints = constrain_model(model)
        if not model.names:
            break
        tuned, validated = _Fitter(model, constraints, split, max_steps, progress).fit_model()
        worse = {
            name
            for data in datasets
            for name in _compute_metrics(tuned, data).find_worse_outputs(
                _compute_metrics(model, data)
            )
        }
        if not worse:
            return tuned, validated, protected
        protected |= worse
        dependencies = model.parameter_map.output_dependencies
        shared = {
            index
            for name in worse
            for other in dependencies.keys() - {name}
            for index in dependencies[name] & dependencies[other]
        }
        if not (pinned := shared or {index for name in worse for index in dependencies[name]}):
            break
        model = model.pin_parameters(pinned)
    return model, model, protected


def _find_changed_outputs(initial: Approximator, tuned: Approximator, data: Dataset) -> list[str]:
    """Return the outputs that have no targets, and whose results differ."""
    old_values, new_values = (model.compute_outputs(data.X).T for model in (initial, tuned))
    return [
        name
        for name, y, old, new in zip(
            data.output_names, data.Y.T, old_values, new_values, strict=True
        )
        if np.isnan(y).all() and not np.array_equal(old, new, equal_nan=True)
    ]


def _compute_metrics(model: Approximator, data: Dataset) -> _Metrics:
    values, metrics = model.compute_outputs(data.X), _Metrics({}, {})
    for output, actual, y in zip(
        model.parameter_map.system.outputs, values.T, data.Y.T, strict=True
    ):
        if not output.categories:
            metrics.rmse.update(compute_rmse([output.name], actual, y[:, None]))
        elif target_count := np.count_nonzero(~np.isnan(y)):
            metrics.accuracy[output.name] = float(np.count_nonzero(actual == y) / target_count)
    return metrics


class _Fitter:
    """Runs Levenberg-Marquardt from one initial model."""

    def __init__(
        self,
        initial: Approximator,
        constraints: LinearConstraints,
        split: DataSplit,
        max_steps: int,
        progress: ProgressCallback | None,
    ) -> None:
        has_targets = ~np.isnan(np.vstack([split.training.Y, split.held_out.Y])).all(axis=0)
        fitted_outputs = compress(split.training.output_names, has_targets)
        self._initial = initial.assume_usable_rows().select_outputs(fitted_outputs)
        self._constraints, self._split = constraints, split
        self._max_steps, self._progress, self._step_count = max_steps, progress, 0
        self._outputs, data = initial.parameter_map.system.outputs, split.training
        self._initial_accuracy = _compute_metrics(initial, data).accuracy
        columns = zip(self._outputs, data.Y.T, initial.compute_outputs(data.X).T, strict=True)
        units = {o.name: 1.0 if o.categories else _compute_error_unit(y, f) for o, y, f in columns}
        self._units = np.repeat(
            list(units.values()), [len(o.categories) or 1 for o in self._outputs]
        )
        factors = [
            units[p.variable] if p.kind == "coefficient" else 1.0 for p in initial.parameters
        ]
        self._scales = initial.parameter_map.scales * factors

    def fit_model(self) -> tuple[Approximator, Approximator]:
        """Return the result, and the last model that was fitted without the held-out rows."""
        training, held_out, remainder, _ = self._split
        if remainder:
            validated, has_converged = self._fit_with_early_stopping(remainder)
            tuned = self._fit_all_rows(validated) if has_converged else validated
            return self._round_model(tuned), validated
        if len(held_out.X):
            tuned = self._round_model(self._fit_with_early_stopping(training)[0], held_out)
        else:
            tuned = self._round_model(self._fit_all_rows(self._initial))
        return tuned, tuned

    def _encode_targets(self, data: Dataset) -> FloatArray:
        pairs = zip(self._outputs, data.Y.T, strict=True)
        return np.column_stack([encode_one_hot(o, y) if o.categories else y for o, y in pairs])

    def _compute_cost(self, model: Approximator, data: Dataset) -> float:
        targets = self._encode_targets(data)
        has_target = ~np.isnan(targets)
        residuals = np.where(has_target, model(data.X).reshape(targets.shape) - targets, 0.0)
        with np.errstate(over="ignore"):
            sums = ((residuals / self._units) ** 2).sum(axis=0)
        cost = float((sums / np.maximum(has_target.sum(axis=0), 1)).sum())
        return math.inf if math.isnan(cost) else cost

    def _keeps_accuracy(self, model: Approximator) -> bool:
        """Return whether every class output is as accurate on the training rows as initially."""
        if not self._initial_accuracy:
            return True
        accuracy = _compute_metrics(model, self._split.training).accuracy
        return all(accuracy[name] >= value for name, value in self._initial_accuracy.items())

    def _iterate_steps(self, model: Approximator, data: Dataset) -> Iterator[Approximator]:
        models = iterate_least_squares(
            model,
            data.X,
            self._encode_targets(data),
            scales=self._scales,
            constraints=self._constraints,
            units=self._units,
            tolerance=1e-13 if self._initial.linear else 3e-4,
            has_kinks=not self._initial.linear,
        )
        for improved in islice(models, self._max_steps):
            self._step_count += 1
            if self._progress:
                error = math.sqrt(self._compute_cost(improved, data))
                fraction = self._step_count / (self._step_count + 15)
                self._progress(fraction, f"step {self._step_count}, relative error {error:.4g}")
            yield improved

    def _fit_all_rows(self, model: Approximator) -> Approximator:
        for improved in self._iterate_steps(model, self._split.training):
            if self._keeps_accuracy(improved):
                model = improved
        return model

    def _fit_with_early_stopping(self, data: Dataset) -> tuple[Approximator, bool]:
        """Return the last step that does not overfit, and whether that was the final step."""
        selected = model = self._initial
        min_cost = initial_cost = self._compute_cost(model, self._split.held_out)
        overfitting_steps = 0
        for model in self._iterate_steps(self._initial, data):
            cost = self._compute_cost(model, self._split.held_out)
            min_cost, overfitting_steps = min(min_cost, cost), overfitting_steps + 1
            if cost <= min(initial_cost, min_cost * _OVERFITTING_RATIO):
                overfitting_steps = 0
                selected = model if self._keeps_accuracy(model) else selected
            if overfitting_steps > _EARLY_STOPPING_STEPS:
                break
        return selected, selected is model

    def _round_model(self, model: Approximator, held_out: Dataset | None = None) -> Approximator:
        max_held_out_cost = self._compute_cost(self._initial, held_out) if held_out else math.inf

        def compute_cost(candidate: Approximator) -> float:
            is_worse = held_out and self._compute_cost(candidate, held_out) > max_held_out_cost
            if is_worse or not self._keeps_accuracy(candidate):
                return math.inf
            return self._compute_cost(candidate, self._split.training)

        tolerance = 1e-9 if self._initial.linear else 1e-4
        return round_parameters(
            model, self._initial, self._scales, self._constraints, compute_cost, tolerance
        )


def _compute_error_unit(targets: FloatArray, values: FloatArray) -> float:
    """Return the size of a significant error in one output."""
    candidates = (targets, values, np.append(targets, 0))
    return next(filter(None, map(compute_standard_deviation, candidates)), 1.0)
