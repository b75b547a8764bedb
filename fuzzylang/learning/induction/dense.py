"""The methods of `learn` in which each rule tests every input: clusters and grids."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.learning.core.datasets import (
    Dataset,
    shuffle_indices,
    validate_integer,
)
from fuzzylang.learning.core.results import (
    Errors,
    Fit,
    ProgressCallback,
    compute_rmse,
)
from fuzzylang.learning.induction import premise_initialization, sugeno, wang_mendel
from fuzzylang.learning.induction.rulebase_builder import build_sugeno_rulebase
from fuzzylang.learning.induction.scaling import StandardizedData, standardize_dataset
from fuzzylang.learning.induction.sugeno import SugenoModel
from fuzzylang.learning.induction.weighting import repeat_rows

CONCLUSIONS = ("linear", "constant")
MAX_PARAMETERS = 3000

_CANDIDATE_SIZES = {
    "clusters": (1, 2, 3, 4, 6, 8, 12, 16, 24, 32),
    "grid": (2, 3, 4, 5, 7, 9, 12),
    "wang-mendel": (2, 3, 4, 5, 7),
}
_VALIDATION_ROWS = 400
"""Folds are held out in turn until a size has been validated on about this many rows."""
_FOLD_COUNT = 5
_IMPROVEMENT_RATIO = 0.97
"""A larger size is selected only if its validation error is below this fraction of the best."""


def learn_dense(
    dataset: Dataset,
    weights: FloatArray,
    settings: DenseSettings,
    size: int | None,
    report_progress: ProgressCallback,
) -> Fit:
    """Learn from complete rows with positive `weights`. With no `size`, cross-validate one."""
    source_rows, notes = repeat_rows(weights), []
    data = standardize_dataset(dataset.select_rows(source_rows))
    if constant_inputs := [scale.name for scale in data.inputs if scale.distinct_count == 1]:
        if not data.varying_inputs:
            raise InputError(
                f"cannot learn, because no input varies: {format_list(constant_inputs)}"
            )
        notes.append(f"no rule reads the inputs that never vary: {format_list(constant_inputs)}")
    held_out_rows, progress_start = 0, 0.0
    held_out: dict[str, float] = {}
    if size is None:
        size, held_out, held_out_rows = _select_size(
            settings, data, source_rows, lambda fraction, note: report_progress(fraction / 2, note)
        )
        progress_start = 0.5
    if size_error := settings.describe_size_error(data, size):
        raise InputError(size_error)
    model = settings.fit_model(
        data,
        size,
        lambda fraction, note: report_progress(
            progress_start + (1 - progress_start) * fraction, note
        ),
    )
    if settings.method == "wang-mendel":
        rulebase, model = wang_mendel.build_linguistic_rulebase(
            model, data, settings.get_output_term_count(size)
        )
    else:
        rulebase, model = build_sugeno_rulebase(model, data)
    errors = Errors(_compute_output_errors(data, model(data.Z), data.Y), held_out)
    rulebase = dataset.assign_units(rulebase)
    return Fit(
        rulebase,
        settings.method,
        errors,
        None,
        len(dataset.X),
        held_out_rows,
        tuple(notes),
        "folds",
    )


def _compute_output_errors(data: StandardizedData, values: Any, targets: Any) -> dict[str, float]:
    errors = compute_rmse([scale.name for scale in data.outputs], values.T, targets.T)
    return {scale.name: errors[scale.name] * scale.unit for scale in data.outputs}


@dataclass(frozen=True)
class DenseSettings:
    """The settings of `learn` other than the size."""

    method: str
    shape: str | None
    has_linear_conclusions: bool
    seed: int
    effort: float = 1.0

    def get_output_term_count(self, size: int) -> int:
        """Return the number of terms of a Wang-Mendel output."""
        return max(size, 7)

    def describe_size_error(self, data: StandardizedData, size: int) -> str:
        """Return why a rule-base of this size cannot be learned, or "" if it can."""
        input_count, row_count = data.Z.shape
        if self.method == "wang-mendel":
            return ""
        counts = (
            [size] * input_count if self.method == "clusters" else self.get_term_counts(data, size)
        )
        rule_count = size if self.method == "clusters" else math.prod(counts)
        parameter_count = rule_count * self.get_coefficient_count(data) + sum(counts) * (
            2 + (self.shape == "bell")
        )
        subject = (
            f"{rule_count:,} rules"
            if rule_count < 10**12
            else f"about 10^{math.log10(rule_count):.0f} rules"
        )
        remedy = "Ask for fewer rules, or use fewer inputs"
        if self.method == "grid":
            subject = f"a grid of {size} terms on {input_count} inputs has {subject}, which"
            remedy = "Use fewer terms or inputs, or clusters, such as rules=4"
        if parameter_count > MAX_PARAMETERS:
            return f"{subject} take more than the limit of {MAX_PARAMETERS:,} parameters. {remedy}."
        if rule_count > row_count:
            return f"{subject} need at least as many rows, but there are {row_count:,}. {remedy}."
        return ""

    def get_term_counts(self, data: StandardizedData, size: int) -> list[int]:
        """Return each input's term count: `size`, limited to its number of distinct values."""
        return [min(size, scale.distinct_count) for scale in data.varying_inputs]

    def get_coefficient_count(self, data: StandardizedData) -> int:
        """Return the number of coefficients in a conclusion."""
        return 1 + len(data.Z) * self.has_linear_conclusions

    def fit_model(
        self, data: StandardizedData, size: int, report_progress: ProgressCallback
    ) -> SugenoModel:
        """Fit a model with `size` rules, or terms on each input."""
        counts, shape = self.get_term_counts(data, size), self.shape or "gaussian"
        bounds = np.array(
            [[(x - a.origin) / a.unit for x in (a.low, a.high)] for a in data.varying_inputs]
        )
        if self.method == "wang-mendel":
            return wang_mendel.fit_wang_mendel_model(
                data, bounds, counts, self.get_output_term_count(size), self.shape
            )
        rng = np.random.default_rng(self.seed)
        data = data.select_rows(rng.permutation(data.Z.shape[1]))
        initialize_layout = partial(premise_initialization.initialize_grid, bounds, counts, shape)
        if self.method == "clusters":
            initialize_layout = partial(
                premise_initialization.initialize_clusters, data.Z, size, shape, rng
            )
        return sugeno.fit_sugeno_model(
            initialize_layout,
            data.Z,
            data.Y,
            self.get_coefficient_count(data),
            self.effort,
            report_progress,
        )


def parse_dense_settings(
    rules: Any,
    terms: Any,
    method: str | None,
    shape: str | None,
    conclusions: str | None,
    seed: int,
) -> DenseSettings:
    for name, value, choices in (
        ("shape", shape, premise_initialization.LEARNABLE_SHAPES),
        ("conclusions", conclusions, CONCLUSIONS),
    ):
        if value is not None and value not in choices:
            raise InputError(f'unknown {name} "{value}": {format_suggestion(str(value), choices)}')
    for name, size, minimum in (("rules", rules, 1), ("terms", terms, 2)):
        if size is not None:
            validate_integer(name, size, minimum)
    if rules and terms:
        raise InputError("give either rules, for clusters, or terms, for a grid")
    method = method or ("grid" if terms or (shape == "triangle" and not rules) else "clusters")
    if method == "clusters" and (terms or shape == "triangle"):
        raise InputError("terms and triangles are for a grid: give terms, and leave out rules")
    if method != "clusters" and rules:
        raise InputError(f"the size of {method} is given by terms, not rules")
    if method == "wang-mendel" and conclusions:
        raise InputError("wang-mendel concludes terms: omit conclusions")
    return DenseSettings(method, shape, conclusions != "constant", seed)


def _compute_nearest_neighbor_error(data: StandardizedData) -> float:
    """Return the leave-one-out error of 1-nearest-neighbor, an upper bound on the noise."""
    Z, Y, errors = data.Z, data.Y, []
    for row in range(min(Z.shape[1], _VALIDATION_ROWS)):
        distances = ((Z - Z[:, [row]]) ** 2).sum(axis=0)
        # A duplicate row gives no information about its neighborhood.
        errors.append(Y[:, row] - Y[:, np.where(distances, distances, np.inf).argmin()])
    return math.sqrt(np.mean(np.square(errors)))


def _select_size(
    settings: DenseSettings,
    data: StandardizedData,
    source_rows: Any,
    report_progress: ProgressCallback,
) -> tuple[int, dict[str, float], int]:
    """Return the size with the lowest validation error, that error, and the row count.

    Adjacent rows with the same entry of `source_rows` are copies, which must share a fold.
    """
    groups = np.cumsum(np.diff(source_rows, prepend=source_rows[0]) != 0)
    ranks = np.argsort(shuffle_indices(int(groups.max()) + 1, settings.seed))[groups]
    order = np.argsort(ranks, kind="stable")[:20_000]
    fold_ranks = np.array_split(np.unique(ranks[order]), _FOLD_COUNT)
    folds = [order[np.isin(ranks[order], fold)] for fold in fold_ranks if len(fold)]
    folds = folds[: math.ceil(_VALIDATION_ROWS / len(folds[0]))]
    splits = [(data.select_rows(np.setdiff1d(order, fold)), data.Z[:, fold]) for fold in folds]
    targets = data.Y[:, np.concatenate(folds)]
    sizes = _CANDIDATE_SIZES[settings.method]
    noise_bound = _compute_nearest_neighbor_error(data.select_rows(order))
    best: tuple[int, dict[str, float], int] = (sizes[0], {}, 0)
    best_error, stalled_count = math.inf, 0
    for index, size in enumerate(sizes):
        if (
            index
            and settings.method == "clusters"
            and size * settings.get_coefficient_count(data) > len(order)
        ):
            break
        # Search longer while a nearest neighbor predicts better, or the model explains little.
        is_underfitted = noise_bound < 0.9 * best_error
        max_stalled = len(sizes) if is_underfitted else 4 if best_error > 0.8 else 2
        if (
            settings.describe_size_error(splits[0][0], size)
            or stalled_count >= max_stalled
            or best_error < 1e-3
        ):
            break
        trial_settings = replace(
            settings, effort=1.0 if stalled_count >= 2 and is_underfitted else 0.25
        )
        report_progress(
            index / len(sizes),
            f"trying {size} {'rules' if settings.method == 'clusters' else 'terms'}",
        )
        try:
            values = np.hstack(
                [
                    trial_settings.fit_model(training_data, size, lambda *_: None)(Z)
                    for training_data, Z in splits
                ]
            )
        except InputError:
            break
        error, stalled_count = math.sqrt(np.mean((values - targets) ** 2)), stalled_count + 1
        if error < _IMPROVEMENT_RATIO * best_error:
            best = (size, _compute_output_errors(data, values, targets), targets.shape[1])
            best_error = error
            stalled_count = 0
    return best
