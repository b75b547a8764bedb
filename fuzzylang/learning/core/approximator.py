"""A rule-base as a function F(x, θ) of its numbers."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.defuzzifiers import CENTROID
from fuzzylang.diagnostics import InputError, RuleBaseError
from fuzzylang.engine import Engine
from fuzzylang.engine.parametric import ParametricEngine
from fuzzylang.engine.probabilities import compute_probabilities
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.learning.core import jacobian
from fuzzylang.learning.core.datasets import read_matrix
from fuzzylang.learning.core.levenberg_marquardt import split_rows
from fuzzylang.learning.core.linear_centroid import compute_linear_centroids
from fuzzylang.learning.core.parameter_map import STEP, ParameterMap
from fuzzylang.learning.core.parameters import DEFAULT_MOVE, Parameter, select_parameters
from fuzzylang.learning.core.rebuilding import rebuild_rulebase
from fuzzylang.model import RuleBase

_MAX_ADJOINT_ENTRIES = 8_000_000
_MAX_LINEAR_CENTROID_ROWS = 3000
"""With more rows, the engine is faster, even though it must build its tables."""


class Approximator:
    """An immutable view of a rule-base as a function F(x, θ), with the Jacobian ζ = ∂F/∂θ.

    F has a column for each numeric output. A class output has a column for each class: its
    probability.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    move
        What θ holds: any of "conclusions", "terms" (of inputs and derived variables), "weights"
        and "constants".
    pin
        What to exclude from θ, such as "speed", "speed.slow", "speed.slow.center" or "rule3".

    Attributes
    ----------
    names : tuple of str
        The name of each parameter.
    theta : numpy.ndarray
        The value of each parameter. It is read-only.

    Raises
    ------
    InputError
        If `move` or `pin` has an unknown name.
    """

    def __init__(
        self,
        rulebase: RuleBaseLike,
        move: str | Iterable[str] = DEFAULT_MOVE,
        pin: str | Iterable[str] = (),
    ) -> None:
        rulebase = to_rulebase(rulebase)
        parameters = select_parameters(rulebase, move, pin)
        self.__setstate__((rulebase, parameters, [parameter.value for parameter in parameters]))

    def __getstate__(self) -> tuple[RuleBase, Sequence[Parameter], Any]:
        return self.parameter_map.rulebase, self.parameters, self.theta

    def __setstate__(self, state: tuple[RuleBase, Sequence[Parameter], Any]) -> None:
        rulebase, parameters, theta = state
        self.parameter_map = ParameterMap(rulebase, parameters)
        self.parameters = self.parameter_map.parameters
        self.names = tuple(parameter.name for parameter in parameters)
        self.theta = _copy_read_only(theta)
        self._base_engine: ParametricEngine | None = None
        self._has_usable_rows = False
        self._ignored_outputs: frozenset[str] = frozenset()

    def __repr__(self) -> str:
        rule_count = self.parameter_map.system.rule_count
        return f"<Approximator of {rule_count} rules, {len(self.names)} parameters>"

    def with_theta(self, theta: Any) -> Self:
        """Return a copy with another θ. Nothing is compiled again.

        Parameters
        ----------
        theta
            One number for each of `names`.

        Returns
        -------
        Approximator

        Raises
        ------
        InputError
            If `theta` has the wrong length or is not finite.
        RuleBaseError
            If it makes a term or a weight invalid.
        """
        theta = _copy_read_only(to_real_array(theta, "theta"))
        if theta.shape != self.theta.shape or not np.isfinite(theta).all():
            raise InputError(
                f"theta must be {len(self.theta)} finite numbers, one for each of `names`"
            )
        other = object.__new__(type(self))
        other.parameter_map, other.parameters = self.parameter_map, self.parameters
        other.names, other.theta, other._base_engine = (
            self.names,
            theta,
            self._get_reusable_engine(),
        )
        other._has_usable_rows = self._has_usable_rows
        other._ignored_outputs = self._ignored_outputs
        if other._has_new_structure or not self.parameter_map.is_valid(other._vector):
            # The model's validation reports the cause.
            other.rulebase  # noqa: B018
        return other

    def with_parameters(self, parameters: Sequence[Parameter]) -> Self:
        """Return the initial rule-base as a function of other parameters, such as a subset.

        Parameters
        ----------
        parameters
            The entries of the new θ.

        Returns
        -------
        Approximator
            The function of those parameters.
        """
        other = object.__new__(type(self))
        other.__setstate__((self.parameter_map.rulebase, parameters, [p.value for p in parameters]))
        if other.parameter_map.system is self.parameter_map.system:
            other._base_engine = self._get_reusable_engine()
        return other

    def assume_usable_rows(self) -> Self:
        """Return a faster copy, for float arrays of valid rows that the caller never modifies.

        Returns
        -------
        Approximator
            A copy that neither converts nor validates its rows.
        """
        other = self.with_theta(self.theta)
        other._has_usable_rows = True
        return other

    def select_outputs(self, names: Iterable[str]) -> Self:
        """Return a faster copy, whose F and ζ are NaN in the columns of the other outputs.

        Parameters
        ----------
        names
            The outputs to evaluate.

        Returns
        -------
        Approximator
            A copy that differentiates only by the parameters that can change those outputs.
        """
        other, outputs = self.with_theta(self.theta), self.parameter_map.system.outputs
        other._ignored_outputs = frozenset(output.name for output in outputs).difference(names)
        return other

    def pin_parameters(self, indices: Iterable[int]) -> Self:
        """Return the initial rule-base as a function of the parameters not at `indices`.

        Parameters
        ----------
        indices
            The indices in θ of the parameters to keep at their initial values.

        Returns
        -------
        Approximator
            The function of the remaining parameters.
        """
        pinned = set(indices)
        return self.with_parameters([p for i, p in enumerate(self.parameters) if i not in pinned])

    @functools.cached_property
    def rulebase(self) -> RuleBase:
        """The rule-base with the current θ. It is built on first use."""
        return rebuild_rulebase(self.parameter_map.rulebase, self.parameters, self.theta)

    @functools.cached_property
    def engine(self) -> Engine:
        """The compiled `rulebase`."""
        return Engine(self.rulebase)

    @property
    def linear(self) -> bool:
        """Whether ζ does not depend on θ, so that F changes by exactly ζ·Δθ.

        The peak of a shape counts as linear, which it is while it stays in the output's range.
        """
        system = self.parameter_map.system
        return all(parameter.is_linear for parameter in self.parameters) and all(
            output.defuzzifier.accepts_formulas
            and not output.is_type2
            and output.outside != "clamp"
            and not jacobian.find_outputs_read(system, output.index)
            and not any(isinstance(c, ir.SetConclusion) and c.hedges for c in output.conclusions)
            for output in system.outputs
        )

    @property
    def column_slices(self) -> list[slice]:
        """The columns of F that belong to each output."""
        counts = (len(output.categories) or 1 for output in self.parameter_map.system.outputs)
        bounds = itertools.accumulate(counts, initial=0)
        return list(itertools.starmap(slice, itertools.pairwise(bounds)))

    def __call__(self, X: Any) -> FloatArray:
        """Evaluate F.

        Parameters
        ----------
        X
            An array of rows by inputs, or a table.

        Returns
        -------
        numpy.ndarray
            Of shape (rows,), or (rows, columns) if F has several; NaN where there is no result.

        Raises
        ------
        InputError
            If a column of `X` is missing or invalid.
        """
        values = self._compute_columns(self._read_rows(X))
        return values[:, 0] if values.shape[1] == 1 else values

    def zeta(self, X: Any) -> FloatArray:
        """Evaluate ζ = ∂F/∂θ: by the chain rule where it applies, and else by finite differences.

        Parameters
        ----------
        X
            An array of rows by inputs, or a table.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, parameters), or (rows, columns, parameters). It is NaN where F is.

        Raises
        ------
        InputError
            If a column of `X` is missing or invalid.
        """
        rows = self._read_rows(X)
        values = self._compute_columns(rows)
        zeta = np.zeros((len(self.theta), *values.T.shape))
        skipped_parameters, skipped_rows = self._apply_chain_rule(rows, values, zeta)
        for index in range(len(self.theta)) if skipped_rows.any() else skipped_parameters:
            subset = slice(None) if index in skipped_parameters else skipped_rows
            zeta[index][:, subset] = self.compute_difference(index, rows[subset], values[subset]).T
        zeta = zeta.T
        zeta[np.isnan(values)] = np.nan
        return zeta[:, 0] if values.shape[1] == 1 else zeta

    def compute_outputs(self, rows: FloatArray) -> FloatArray:
        """Return rows by outputs, with the code of each class, given rows by inputs.

        Parameters
        ----------
        rows
            Rows by inputs, with the code of each category.

        Returns
        -------
        numpy.ndarray
            NaN where an output has no result.
        """
        return self._parametric_engine.evaluate_rows(rows)

    def compute_difference(self, index: int, rows: FloatArray, values: FloatArray) -> FloatArray:
        """Return the difference quotient of F by θ[index], given F as rows by columns.

        It is central, or one-sided where the other side is invalid or has no result.

        Parameters
        ----------
        index
            The index of the parameter in θ.
        rows
            Rows by inputs.
        values
            F at those rows.

        Returns
        -------
        numpy.ndarray
            Rows by columns.
        """
        parameter, theta = self.parameters[index], self.theta.copy()
        step = STEP * parameter.scale
        if parameter.kind == "coefficient":
            step *= 100 * np.abs(values[~np.isnan(values)]).max(initial=0) or 1.0
        quotients = np.full((2, *values.shape), np.nan)
        for side, direction in enumerate((-1, 1)):
            theta[index] = self.theta[index] + direction * step
            try:
                shifted = self.with_theta(theta)._compute_columns(rows)
            except RuleBaseError:
                continue
            quotients[side] = (shifted - values) / (theta[index] - self.theta[index] or np.nan)
        side_counts = np.maximum((~np.isnan(quotients)).sum(axis=0), 1)
        return np.asarray(np.nansum(quotients, axis=0) / side_counts)

    @functools.cached_property
    def _vector(self) -> FloatArray:
        return self.parameter_map.compute_vector(self.theta)

    @property
    def _has_new_structure(self) -> bool:
        initial = self.parameter_map.initial_theta
        return any(self.theta[i] != initial[i] for i in self.parameter_map.structural_indices)

    def _get_reusable_engine(self) -> ParametricEngine | None:
        if self._has_new_structure:
            return self._base_engine
        return vars(self).get("_parametric_engine") or self._base_engine

    @functools.cached_property
    def _system(self) -> ir.System:
        if "_parametric_engine" in vars(self) or self._has_new_structure:
            return self._parametric_engine.system
        return ir.replace_parameters(self.parameter_map.system, self._vector.tolist())

    @functools.cached_property
    def _centroid_cache(self) -> dict[object, tuple[FloatArray, Any]]:
        return {}

    def _get_linear_centroids(self, rows: FloatArray) -> tuple[FloatArray, FloatArray] | None:
        """Return `compute_linear_centroids` of the only output, if it applies."""
        system = self.parameter_map.system
        output, *other_outputs = system.outputs
        if other_outputs or not self._has_usable_rows or len(rows) > _MAX_LINEAR_CENTROID_ROWS:
            return None
        if output.defuzzifier is not CENTROID or not jacobian.supports_chain_rule(system, output):
            return None
        # The key identifies the memory of the rows, which the entry keeps alive.
        if (key := (rows.ctypes.data, rows.shape, rows.strides)) not in self._centroid_cache:
            result = compute_linear_centroids(self._system, self._system.outputs[0], rows)
            self._centroid_cache[key] = rows, result
        return self._centroid_cache[key][1]  # type: ignore[no-any-return]

    @functools.cached_property
    def _parametric_engine(self) -> ParametricEngine:
        if self._has_new_structure:
            engine = ParametricEngine(self.parameter_map.resolve_structure(self.theta))
        else:
            engine = self._base_engine or ParametricEngine(self.parameter_map.system)
        return engine.with_parameters(self._vector.tolist())

    def _read_rows(self, X: Any) -> FloatArray:
        if self._has_usable_rows:
            return np.asarray(X)
        return read_matrix(X, self.parameter_map.rulebase.inputs, "X")[0]

    def _compute_strengths(self, output: ir.Output, rows: FloatArray) -> FloatArray:
        """Return rules by rows, with 0 where there is no strength."""
        if centroids := self._get_linear_centroids(rows):
            return centroids[1]
        normalized = jacobian.uses_normalized_strengths(output)
        strengths = self._parametric_engine.compute_strengths(
            rows, output.index, normalized=normalized
        )
        return np.fmax(strengths.T, 0.0, order="C")

    def _compute_columns(self, rows: FloatArray) -> FloatArray:
        if centroids := self._get_linear_centroids(rows):
            return centroids[0][:, None]
        values, outputs = self.compute_outputs(rows), self.parameter_map.system.outputs
        if not (self._ignored_outputs or any(output.categories for output in outputs)):
            return values
        columns = []
        for output, column in zip(outputs, values.T, strict=True):
            if output.name in self._ignored_outputs:
                column = np.full((len(rows), len(output.categories) or 1), np.nan)
            elif output.categories:
                strengths = self._compute_strengths(output, rows)
                scores = jacobian.compute_class_scores(output, strengths)
                column = compute_probabilities(output, column, scores).T
            columns.append(column)
        return np.column_stack(columns)

    def _apply_chain_rule(
        self, rows: FloatArray, values: FloatArray, zeta: FloatArray
    ) -> tuple[set[int], Any]:
        """Fill `zeta`. Return the parameters, and a row mask, that need finite differences."""
        parameter_map, system = self.parameter_map, self._system
        slopes = parameter_map.compute_slopes(self.theta)
        skipped_parameters = set(parameter_map.structural_indices)
        skipped_rows = np.zeros(len(rows), dtype=bool)
        for output, columns in zip(system.outputs, self.column_slices, strict=True):
            if output.name in self._ignored_outputs:
                continue
            # The initial system has the same structure, and has cached its dependencies.
            if not jacobian.supports_chain_rule(parameter_map.system, output):
                skipped_parameters |= parameter_map.output_dependencies[output.name]
                continue
            width = len(output.rules) * (columns.stop - columns.start)
            for block in split_rows(len(rows), width, _MAX_ADJOINT_ENTRIES):
                differentiator = jacobian.OutputDifferentiator(
                    system,
                    output,
                    slopes,
                    parameter_map.scales,
                    rows[block],
                    zeta[:, columns, block],
                )
                strengths = self._compute_strengths(output, rows[block])
                differentiator.add_derivatives(strengths, values[block, columns].T)
                skipped_parameters |= differentiator.skipped_parameters
                skipped_rows[block] |= differentiator.skipped_rows
        return skipped_parameters, skipped_rows


def encode_one_hot(output: ir.Output, codes: FloatArray) -> FloatArray:
    """Return rows by classes: 1 for the class of each code, else 0; NaN where the code is NaN."""
    return np.where(np.isnan(codes)[:, None], np.nan, codes[:, None] == np.array(output.codes))


def _copy_read_only(values: Any) -> FloatArray:
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array
