"""Fitting of Takagi-Sugeno rules to standardized data.

Each step solves the conclusions by ridge regression (variable projection) and moves the terms by
Levenberg-Marquardt. One prior shrinks each rule's conclusion towards the mean conclusion, and
another shrinks each term towards its initial value. MacKay's evidence approximation sets their
precisions: noisy or scarce data gives a nearly linear model, and exact data gives a close fit.

Memberships, their slopes and the optimizer come from `learning.core`. The strengths and ζ do not:
every rule here is a product of one term per input, so each is one matrix product, with no rule-base
or engine to rebuild at each step.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.core.levenberg_marquardt import (
    QuadraticModel,
    iterate_levenberg_marquardt,
    split_rows,
)
from fuzzylang.learning.core.results import ProgressCallback
from fuzzylang.learning.induction.premise_initialization import PremiseLayout

_BLOCK_SIZE = 250_000
"""The number of entries of ζ that fit in the CPU cache."""

# These were chosen by cross-validation on noisy, gridded and time-series data.
_WIDTH_FACTORS = (1.0, 0.65, 0.4, 1.45)
"""The relative term width of each initialization."""
_INITIAL_NOISE, _INITIAL_RIDGE, _INITIAL_TERM_PRECISION = 0.1, 0.3, 10.0
"""The initial noise variance, and the initial prior precisions of conclusions and terms."""
_TERM_PRIOR_COUNT = 10.0
"""The pseudo-count, in parameters, of `_INITIAL_TERM_PRECISION`."""
_RIDGE_POOLING_COUNT = 2.0
"""The pseudo-count with which the ridge of all slopes enters the ridge of one input."""
_NOISE_INFLATION, _NOISELESS_VARIANCE = 0.6, 1e-3
"""The evidence overfits noisy data, so a variance well above the second is raised by the first."""
_WARMUP_STEPS = 10
"""One run assumes no noise for this many steps, so that fine detail is not treated as noise."""
_MAX_BOUNDED_ERROR_RATIO = 1.1
"""Centers leave the data's range only if that divides the estimated error by more than this."""


class SugenoModel(NamedTuple):
    """A premise layout, its parameters θ, and the coefficients of the conclusions."""

    layout: PremiseLayout
    theta: FloatArray
    conclusions: FloatArray
    """By output, rule and regressor: the constant, then any slopes."""

    def __call__(self, Z: FloatArray) -> FloatArray:
        """Evaluate Z of shape (inputs, samples), giving (outputs, samples)."""
        layout, values = self.layout, []
        for rows in split_rows(Z.shape[1], len(self.theta) + len(layout.rule_terms), _BLOCK_SIZE):
            strengths = layout.compute_normalized_strengths(
                layout.compute_log_memberships(self.theta, Z[:, rows])
            )
            values.append((self.compute_rule_values(Z[:, rows]) * strengths).sum(axis=1))
        return np.hstack(values)

    def compute_rule_values(self, Z: FloatArray) -> FloatArray:
        """Return the value of each conclusion, by output, rule and sample."""
        return self.conclusions @ _build_regressors(Z, self.conclusions.shape[2])


def _build_regressors(Z: FloatArray, coefficient_count: int) -> FloatArray:
    return np.vstack([np.ones(Z.shape[1]), Z[: coefficient_count - 1]])


def _build_design_matrix(
    strengths: FloatArray, Z: FloatArray, coefficient_count: int
) -> FloatArray:
    return (strengths[:, None] * _build_regressors(Z, coefficient_count)).reshape(
        -1, strengths.shape[1]
    )


class _Projection(NamedTuple):
    """The quadratic model of the cost in θ, with the conclusions eliminated."""

    quadratic: QuadraticModel
    inverse_factors: list[FloatArray]
    """For each output, the inverse of the Cholesky factor of its Gauss-Newton matrix."""
    couplings: list[FloatArray]
    """That inverse, times the block of that matrix that couples conclusions and terms."""


class _Optimization:
    """One optimization from one layout. It keeps its hyperparameters between stages."""

    def __init__(
        self,
        layout: PremiseLayout,
        outputs: int,
        coefficient_count: int,
        assume_noiseless: bool = False,
    ) -> None:
        self.layout = layout
        self.coefficient_count = coefficient_count
        self.rule_count = len(layout.rule_terms)
        self.model = SugenoModel(
            layout, layout.initial_theta, np.zeros((outputs, self.rule_count, coefficient_count))
        )
        self.noise_variance = np.full(
            outputs, _NOISELESS_VARIANCE / 10 if assume_noiseless else _INITIAL_NOISE
        )
        self.warmup_steps = _WARMUP_STEPS * assume_noiseless
        self.ridges = np.full((outputs, coefficient_count), _INITIAL_RIDGE)
        self.term_precision, self.update_count = _INITIAL_TERM_PRECISION, 0
        self.centering = np.eye(self.rule_count) - 1 / self.rule_count
        self.negative_log_evidence = math.inf
        """Scaled by 2."""
        self.is_bounded = False
        """Whether the centers must stay within the data's range."""

    def iterate_steps(self, Z: FloatArray, Y: FloatArray) -> Iterator[SugenoModel]:
        self.Z, self.Y = Z, Y
        size = self.rule_count * self.coefficient_count + len(self.layout.initial_theta)
        self.blocks = list(split_rows(Z.shape[1], size, max(_BLOCK_SIZE, size * size)))
        self._update_penalties()
        self.model = self._solve_conclusions(self.model.theta)[0]
        path = iterate_levenberg_marquardt(
            self.model,
            self._build_quadratic_model,
            self._solve_conclusions,
            self.layout.damping_weights,
            None,
            0.1,
            1e-4,
        )
        with contextlib.suppress(np.linalg.LinAlgError):
            for self.model in path:
                yield self.model
        # The penalties have changed since the conclusions were last solved.
        self.model = self._solve_conclusions(self.model.theta)[0]

    def _update_penalties(self) -> None:
        # A weak prior on the mean conclusion keeps the system regular for collinear inputs.
        mean_precision = np.diag([0.01] + [1.0] * (self.coefficient_count - 1))
        mean = np.kron(
            np.full((self.rule_count, self.rule_count), self.rule_count**-2.0), mean_precision
        )
        jitter = 1e-13 * self.Z.shape[1] * np.eye(len(mean))
        self.penalties = [
            np.kron(self.centering, np.diag(ridges)) + mean + jitter / noise_variance
            for ridges, noise_variance in zip(self.ridges, self.noise_variance, strict=True)
        ]

    def _compute_prior_penalty(self, model: SugenoModel) -> float:
        return float(self.layout.damping_weights @ (model.theta - self.layout.initial_theta) ** 2)

    def _compute_cost(self, model: SugenoModel, squared_errors: FloatArray) -> float:
        pairs = zip(model.conclusions, self.penalties, strict=True)
        ridge = sum(c.ravel() @ penalty @ c.ravel() for c, penalty in pairs)
        return float(
            (squared_errors / self.noise_variance).sum()
            + ridge
            + self.term_precision * self._compute_prior_penalty(model)
        )

    def _solve_conclusions(self, theta: FloatArray) -> tuple[SugenoModel, float]:
        """Return the model with the optimal conclusions for θ, and its cost."""
        layout, count = self.layout, self.rule_count * self.coefficient_count
        theta = layout.clip_centers(theta) if self.is_bounded else theta
        if not layout.is_valid(theta):
            return self.model, math.inf
        gram, moments = np.zeros((count, count)), np.zeros((len(self.Y), count))
        block_strengths = []
        for rows in self.blocks:
            block_strengths.append(
                layout.compute_normalized_strengths(
                    layout.compute_log_memberships(theta, self.Z[:, rows])
                )
            )
            design = _build_design_matrix(
                block_strengths[-1], self.Z[:, rows], self.coefficient_count
            )
            gram += design @ design.T
            moments += self.Y[:, rows] @ design.T
        systems = gram + self.noise_variance[:, None, None] * self.penalties
        solved = np.linalg.solve(systems, moments[..., None])
        model = SugenoModel(layout, theta, solved.reshape(self.model.conclusions.shape))
        squared_errors = np.zeros(len(self.Y))
        for rows, strengths in zip(self.blocks, block_strengths, strict=True):
            values = (model.compute_rule_values(self.Z[:, rows]) * strengths).sum(axis=1)
            squared_errors += ((self.Y[:, rows] - values) ** 2).sum(axis=1)
        return model, self._compute_cost(model, squared_errors)

    def _build_quadratic_model(self, model: SugenoModel) -> QuadraticModel:
        grams = self._compute_gram_matrices(model)
        if self.warmup_steps:
            self.warmup_steps -= 1
        else:
            self._update_hyperparameters(
                model, grams[:, -1, -1], self._eliminate_conclusions(model, grams)
            )
        quadratic = self._eliminate_conclusions(model, grams).quadratic
        if not self.is_bounded:
            return quadratic
        # A center stays on its bound while the gradient points out of the data's range.
        probe = model.theta + 1e-9 * np.sign(quadratic.negative_half_gradient)
        is_free = self.layout.clip_centers(probe) == probe
        mask = np.outer(is_free, is_free) | np.eye(len(probe), dtype=bool)
        return quadratic._replace(
            negative_half_gradient=quadratic.negative_half_gradient * is_free,
            gauss_newton_matrix=quadratic.gauss_newton_matrix * mask,
        )

    def _compute_gram_matrices(self, model: SugenoModel) -> FloatArray:
        """Return for each output the Gram matrix of [∂F/∂conclusions, ∂F/∂θ, residual]."""
        layout, count = self.layout, self.rule_count * self.coefficient_count
        size = count + len(model.theta) + 1
        grams = np.zeros((len(self.Y), size, size))
        for rows in self.blocks:
            Z = self.Z[:, rows]
            log_memberships = layout.compute_log_memberships(model.theta, Z)
            strengths = layout.compute_normalized_strengths(log_memberships)
            slopes = list(layout.iterate_log_slopes(model.theta, Z, log_memberships))
            jacobian = np.empty((size, Z.shape[1]))
            jacobian[:count] = _build_design_matrix(strengths, Z, self.coefficient_count)
            for gram, values, y in zip(
                grams, model.compute_rule_values(Z), self.Y[:, rows], strict=True
            ):
                mean = (values * strengths).sum(axis=0)
                layout.write_zeta(slopes, strengths * (values - mean), jacobian[count:-1])
                jacobian[-1] = y - mean
                gram += jacobian @ jacobian.T
        return grams

    def _eliminate_conclusions(self, model: SugenoModel, grams: FloatArray) -> _Projection:
        count = self.rule_count * self.coefficient_count
        prior_precision = self.term_precision * self.layout.damping_weights
        cost = self._compute_cost(model, grams[:, -1, -1])
        negative_half_gradient = prior_precision * (self.layout.initial_theta - model.theta)
        gauss_newton_matrix, inverse_factors, couplings = np.diag(prior_precision), [], []
        scaled = grams / self.noise_variance[:, None, None]
        for gram, penalty, c in zip(scaled, self.penalties, model.conclusions, strict=True):
            inverse_factor = _invert_lower_triangular(
                np.linalg.cholesky(gram[:count, :count] + penalty)
            )
            coupling = inverse_factor @ gram[:count, count:-1]
            step = inverse_factor @ (gram[:count, -1] - penalty @ c.ravel())
            terms = gram[count:-1, count:-1]
            gauss_newton_matrix += terms - coupling.T @ coupling + np.diag(1e-13 * terms.diagonal())
            negative_half_gradient += gram[count:-1, -1] - step @ coupling
            cost -= step @ step
            inverse_factors.append(inverse_factor)
            couplings.append(coupling)
        return _Projection(
            QuadraticModel(model.theta, cost, negative_half_gradient, gauss_newton_matrix),
            inverse_factors,
            couplings,
        )

    def _update_hyperparameters(
        self, model: SugenoModel, squared_errors: FloatArray, projection: _Projection
    ) -> None:
        """Set each precision to the effective number of parameters over their squared norm."""
        row_count, term_count = self.Z.shape[1], len(model.theta)
        term_factor = _invert_lower_triangular(
            np.linalg.cholesky(projection.quadratic.gauss_newton_matrix)
        )
        factors = (term_factor, *projection.inverse_factors)
        self.negative_log_evidence = (
            projection.quadratic.cost
            + row_count * np.log(self.noise_variance).sum()
            - 2 * sum(np.log(factor.diagonal()).sum() for factor in factors)
            - np.log(self.term_precision * self.layout.damping_weights).sum()
            - (self.rule_count - 1) * np.log(self.ridges).sum()
        )
        effective_term_count = (
            term_count
            - self.term_precision * (term_factor**2).sum(axis=0) @ self.layout.damping_weights
        )
        for output, (inverse_factor, coupling) in enumerate(
            zip(projection.inverse_factors, projection.couplings, strict=True)
        ):
            factor = np.vstack([inverse_factor, term_factor @ coupling.T @ inverse_factor])
            covariance = factor.T @ factor
            effective_conclusion_count = len(inverse_factor) - np.vdot(
                covariance, self.penalties[output]
            )
            residual_degrees = max(
                row_count - effective_conclusion_count - effective_term_count / len(self.Y), 1.0
            )
            noise_variance = max(squared_errors[output] / residual_degrees, 1e-15)
            self.noise_variance[output] = noise_variance * (
                1 + _NOISE_INFLATION * noise_variance / (noise_variance + _NOISELESS_VARIANCE)
            )

            covariance_blocks = covariance.reshape(
                self.rule_count, self.coefficient_count, self.rule_count, self.coefficient_count
            )
            posterior_variance = np.einsum("rjsj,rs->j", covariance_blocks, self.centering)
            effective_counts = np.maximum(
                self.rule_count - 1 - self.ridges[output] * posterior_variance, 1e-6
            )
            squared_norms = ((self.centering @ model.conclusions[output]) ** 2).sum(axis=0) + 1e-12
            if self.coefficient_count > 1:
                squared_norms[1:] += (
                    _RIDGE_POOLING_COUNT * squared_norms[1:].sum() / effective_counts[1:].sum()
                )
                effective_counts[1:] += _RIDGE_POOLING_COUNT
            self.ridges[output] = np.clip(effective_counts / squared_norms, 1e-4, 1e4)
        # An output that is fitted exactly must not freeze the terms for the others.
        np.maximum(self.noise_variance, 1e-3 * self.noise_variance.max(), out=self.noise_variance)
        self.update_count += 1
        if self.update_count > 3:
            term_precision = (effective_term_count + _TERM_PRIOR_COUNT) / (
                self._compute_prior_penalty(model) + _TERM_PRIOR_COUNT / _INITIAL_TERM_PRECISION
            )
            self.term_precision = max(float(term_precision), 1.0)
        self._update_penalties()


def _invert_lower_triangular(lower: Any) -> FloatArray:
    """Invert by block recursion, which is several times faster than `numpy.linalg.inv`."""
    half = len(lower) // 2
    if half < 16:
        return np.asarray(np.linalg.inv(lower), dtype=float)
    inverse = np.zeros(lower.shape)
    first = inverse[:half, :half] = _invert_lower_triangular(lower[:half, :half])
    second = inverse[half:, half:] = _invert_lower_triangular(lower[half:, half:])
    inverse[half:, :half] = -second @ lower[half:, :half] @ first
    return inverse


def fit_sugeno_model(
    initialize_layout: Callable[[float], PremiseLayout],
    Z: FloatArray,
    Y: FloatArray,
    coefficient_count: int,
    effort: float,
    report_progress: ProgressCallback,
) -> SugenoModel:
    """Run a short optimization from each initialization, then continue the best by evidence.

    The samples must be in random order, because each stage uses a longer prefix of them. A stage's
    step limit comes from an operation count times `effort`, so results do not depend on the clock.
    """
    runs = [_Optimization(initialize_layout(_WIDTH_FACTORS[0]), len(Y), coefficient_count)]
    parameter_count = runs[0].rule_count * coefficient_count + len(runs[0].layout.initial_theta)
    row_count = Z.shape[1]

    def compute_step_budget(sample_count: int, operation_count: float) -> int:
        return int(
            effort
            * operation_count
            / (
                len(Y)
                * parameter_count
                * (min(sample_count, row_count) * (parameter_count + 300) + 3 * parameter_count**2)
            )
        )

    def run_stage(
        run: _Optimization,
        sample_count: int,
        steps: int,
        progress_start: float,
        progress_span: float,
    ) -> None:
        for step, _ in enumerate(
            islice(run.iterate_steps(Z[:, :sample_count], Y[:, :sample_count]), steps), 1
        ):
            error = math.sqrt(run.noise_variance.mean())
            report_progress(
                progress_start + progress_span * step / steps,
                f"the error is {error:.2%} of the standard deviation",
            )

    screening_rows = max(2000, 5 * parameter_count)
    refinement_rows = max(15_000, 20 * parameter_count)
    if compute_step_budget(screening_rows, 1e11) >= 60 and effort >= 1:
        # The widths of a single rule have no effect, so rounding would choose among them.
        has_one_rule = runs[0].rule_count == 1
        runs += [
            _Optimization(initialize_layout(width_factor), len(Y), coefficient_count)
            for width_factor in (() if has_one_rule else _WIDTH_FACTORS[1:])
        ]
        noiseless_layout = initialize_layout(_WIDTH_FACTORS[0] if has_one_rule else 0.8)
        runs.append(
            _Optimization(noiseless_layout, len(Y), coefficient_count, assume_noiseless=True)
        )
    for index, run in enumerate(runs):
        run_stage(
            run,
            screening_rows,
            min(compute_step_budget(screening_rows, 1e11) + 3, 15) + run.warmup_steps,
            0.3 * index / len(runs),
            0.3 / len(runs),
        )
    best = min(runs, key=lambda run: run.negative_log_evidence)
    run_stage(
        best,
        refinement_rows,
        min(compute_step_budget(refinement_rows, 2e11) + 3, int(200 * effort)),
        0.3,
        0.5,
    )
    if row_count > refinement_rows:
        run_stage(best, row_count, min(compute_step_budget(row_count, 1e11) + 1, 10), 0.8, 0.1)
    free_model, free_variance = best.model, best.noise_variance.copy()
    clipped = best.layout.clip_centers(free_model.theta)
    if effort < 1 or (clipped == free_model.theta).all() or not best.layout.is_valid(clipped):
        return free_model
    best.is_bounded = True
    run_stage(best, row_count, min(compute_step_budget(row_count, 5e10) + 1, 20), 0.9, 0.1)
    is_worse = best.noise_variance > _MAX_BOUNDED_ERROR_RATIO**2 * free_variance
    return free_model if is_worse.any() else best.model
