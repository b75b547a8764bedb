"""The function to approximate: its domain, its samples, and the search for its extrema."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray, to_real_array
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.language import formula
from fuzzylang.model import Formula
from fuzzylang.model.names import normalize_name
from fuzzylang.operators import FUNCTIONS

FunctionLike = str | Formula | Callable[..., Any]
MAX_INPUTS = 8
DEFAULT_SAMPLE_COUNT = 500_000

_DOMAIN_ERRORS = (ArithmeticError, ValueError)
_SINGULARITY_OFFSET, _PATCH_RADIUS = 1e-10, 1e-6
"""Distances from a removable singularity, as fractions of a range."""
_RADIUS_DECAY = 0.6
_MAX_STRATA = 16


class DomainBox(NamedTuple):
    """The name and the range of each input."""

    names: tuple[str, ...]
    low: FloatArray
    high: FloatArray

    @classmethod
    def from_domain(cls, domain: Any, names: Sequence[str] = ()) -> DomainBox:
        """Read (low, high), a list of such pairs, or a mapping of names to them."""
        if isinstance(domain, Mapping):
            names, domain = list(map(str, domain)), list(domain.values())
        bounds = np.atleast_2d(to_real_array(domain, "the domain")).astype(float)
        if bounds.shape[1:] != (2,) or not len(bounds):
            raise InputError(
                'domain must be (low, high), a list of such pairs, or a mapping: {"x": (0, 1)}'
            )
        if len(names) != len(bounds):
            names = ["x"] if len(bounds) == 1 else [f"x{i + 1}" for i in range(len(bounds))]
        for name, (low, high) in zip(names, bounds.tolist(), strict=True):
            if not 0 < high - low < math.inf:
                raise InputError(f"{name} needs a finite range, low to high, not [{low}, {high}]")
        return cls(tuple(names), bounds[:, 0], bounds[:, 1])

    @property
    def width(self) -> FloatArray:
        return self.high - self.low

    def clip_points(self, points: FloatArray) -> FloatArray:
        return np.minimum(np.maximum(points, self.low), self.high)

    def choose_output_name(self) -> str:
        """Return "y", or another name if an input is called that."""
        used_names = set(map(normalize_name, self.names))
        candidates = ["y", "z", "f", *(f"y{i + 1}" for i in range(len(used_names)))]
        return next(name for name in candidates if name not in used_names)

    def format_point(self, point: FloatArray) -> str:
        """Format a point with five significant digits of each range."""
        decimals = (4 - math.floor(math.log10(width)) for width in self.width)
        values = (round(x, n) + 0.0 for x, n in zip(point.tolist(), decimals, strict=True))
        return ", ".join(f"{name} = {x:.15g}" for name, x in zip(self.names, values, strict=True))


def build_lattice(axes: Sequence[FloatArray]) -> FloatArray:
    """Return the Cartesian product of `axes` as rows. The last axis varies fastest."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def round_to_digits(values: FloatArray, unit: float, digits: int = 5) -> FloatArray:
    """Round `values` to `digits` decimal digits below the magnitude of `unit`."""
    decimals = digits - math.floor(math.log10(unit))
    # A power of ten above 1e22 is not exact in double precision.
    return np.round(values, decimals) + 0.0 if abs(decimals) <= 22 else values


class FunctionSamples(NamedTuple):
    """Rows of inputs, and the function's value at each."""

    points: FloatArray
    values: FloatArray


@functools.cache
def _get_array_function(name: str) -> Callable[..., Any]:
    function, argument_count = FUNCTIONS[name]
    if name in ("*", "negate") or not argument_count:
        return function
    ufunc = getattr(np, function.__name__, None)
    return ufunc if isinstance(ufunc, np.ufunc) else np.vectorize(function, otypes=[float])


class TargetFunction:
    """A formula, or a Python function of one number or array for each input, on a box."""

    def __init__(
        self, function: FunctionLike, domain: Any, samples: int = DEFAULT_SAMPLE_COUNT
    ) -> None:
        self.function = formula(function) if isinstance(function, str) else function
        variables = (
            sorted(self.function.get_variables()) if isinstance(self.function, Formula) else []
        )
        if not (callable(self.function) or isinstance(self.function, Formula)):
            raise InputError('the function must be a callable, or a formula such as "sin(x)"')
        self.box = box = DomainBox.from_domain(domain, variables)
        if unknown := [name for name in variables if name not in box.names]:
            hint = format_suggestion(unknown[0], box.names, "There are ranges for")
            raise InputError(f"the formula reads {format_list(unknown)}, with no range: {hint}")
        self.input_count = len(box.names)
        if self.input_count > MAX_INPUTS:
            raise InputError(
                f"{self.input_count} inputs are over the limit of {MAX_INPUTS}: use learn"
            )
        self.rng = np.random.default_rng(0)
        self._takes_arrays = True
        self._sample_count = max(samples >> max(self.input_count - 2, 0), 100)
        self._patches: list[tuple[float, float]] = []
        self._coarse_points = self.generate_jittered_points(min(self._sample_count, 4096))
        self._critical_points = np.vstack(
            [box.clip_points(0 * box.low), self._find_critical_points(self._coarse_points)]
        )
        if self.input_count == 1:
            self._patch_singularities()

    def __call__(self, points: FloatArray) -> FloatArray:
        """Evaluate at rows of points. A removable singularity takes the value next to it."""
        with np.errstate(all="ignore"):
            values = np.array(self._evaluate_raw(points), dtype=float)
            if (is_undefined := np.isnan(values)).any():
                inward_signs = np.where(
                    points[is_undefined] - self.box.low < self.box.width / 2, 1, -1
                )
                direction = np.sqrt(np.arange(1, self.input_count + 1))
                neighbors = (
                    points[is_undefined]
                    + _SINGULARITY_OFFSET * inward_signs * direction * self.box.width
                )
                values[is_undefined] = self._evaluate_raw(
                    np.nextafter(neighbors, inward_signs * np.inf)
                )
        for singularity, value in self._patches:
            values[abs(points[:, 0] - singularity) < _PATCH_RADIUS * self.box.width] = value
        if not (finite := np.isfinite(values)).all():
            row = finite.argmin()
            problem = "has no value" if np.isnan(values[row]) else "is infinite"
            where = self.box.format_point(points[row])
            raise InputError(f"the function {problem} at {where}: exclude it from the domain")
        return values

    def _patch_singularities(self) -> None:
        """Replace the values near a 0/0 where cancellation dominates, as in (1 - cos x)/x² at 0."""

        def evaluate_around(singularity: float, fractions: Any) -> FloatArray:
            points = singularity + np.append(-fractions, fractions)[:, None] * self.box.width
            return np.asarray(
                self._evaluate_raw(points[(points == self.box.clip_points(points))[:, 0]])
            )

        with np.errstate(all="ignore"):
            for singularity in self._critical_points[
                np.isnan(self._evaluate_raw(self._critical_points)), 0
            ]:
                near_values = evaluate_around(singularity, np.geomspace(1e-17, _PATCH_RADIUS, 40))
                neighbors = evaluate_around(singularity, _PATCH_RADIUS * np.arange(1, 9))
                value_range = np.ptp(neighbors)
                if (
                    1e3 * value_range < abs(neighbors[0])
                    and (abs(near_values - neighbors[0]) > 100 * value_range).any()
                ):
                    self._patches.append((singularity, neighbors.mean()))

    def sample_points(self, points: FloatArray) -> FunctionSamples:
        return FunctionSamples(points, self(points))

    def _evaluate_raw(self, points: FloatArray) -> Any:
        if isinstance(self.function, Formula):
            values = self._reduce_formula(
                points, lambda name, arguments: _get_array_function(name)(*arguments)
            )
            return np.broadcast_to(values, len(points))
        # With a single row, a function that takes only numbers looks vectorized.
        if self._takes_arrays and len(points) > 1:
            try:
                values = self.function(*np.array(points.T))
                if np.shape(values) == (len(points),):
                    return to_real_array(values, "the function's values")
            except Exception:  # a genuine error is raised again by the scalar calls below
                pass
            self._takes_arrays = False
        values = to_real_array(
            list(map(self._evaluate_point, points.tolist())), "the function's values"
        )
        if values.ndim != 1:
            raise InputError("the function must give one number for a point")
        return values

    def _evaluate_point(self, point: list[float]) -> Any:
        assert callable(self.function)
        try:
            value = self.function(*point)
        except _DOMAIN_ERRORS:
            return math.nan
        except TypeError as error:
            names = format_list(self.box.names)
            raise InputError(f"the function must take a number for {names}: {error}") from error
        return math.nan if isinstance(value, complex) else value

    def _reduce_formula(
        self, points: FloatArray, apply_function: Callable[[str, list[Any]], Any]
    ) -> Any:
        assert isinstance(self.function, Formula)
        columns = dict(zip(self.box.names, np.array(points.T), strict=True))
        return self.function.reduce_postfix(np.float64, columns.__getitem__, apply_function)

    def generate_jittered_points(self, count: int) -> FloatArray:
        """Return about `count` points, one at random in each cell of a grid, to avoid aliasing."""
        cells_per_axis = max(2, round(count ** (1 / self.input_count)))
        cells = build_lattice([np.arange(cells_per_axis, dtype=float)] * self.input_count)
        # The cells extend beyond the domain, so clipping puts some points on its boundary.
        fractions = (cells + self.rng.random(cells.shape) - 0.5) / (cells_per_axis - 1)
        return self.box.clip_points(self.box.low + fractions * self.box.width)

    @functools.cached_property
    def dense_samples(self) -> FunctionSamples:
        """The samples of the dense check."""
        return self.sample_points(self.generate_jittered_points(self._sample_count))

    @functools.cached_property
    def sparse_samples(self) -> FunctionSamples:
        """A few thousand samples, including the likely locations of spikes and poles."""
        extremes = self.dense_samples.points[
            [self.dense_samples.values.argmin(), self.dense_samples.values.argmax()]
        ]
        signs = np.array([-1.0, 1.0])[:, None]
        extremes = self.maximize_locally(
            lambda trials: signs * self.evaluate_nested(trials), extremes, self.dense_spacing
        )
        # A pulse starts at a critical point and can have any width, so sample at many distances.
        fractions = np.outer([-1, 1], np.geomspace(1e-14, 1e-4, 6)).reshape(-1, 1, 1)
        fractions = fractions * self.rng.uniform(
            0.5, 1, (len(fractions), *self._critical_points.shape)
        )
        neighbors = self.box.clip_points(self._critical_points + fractions * self.box.width)
        return self.sample_points(
            np.vstack([self._coarse_points, extremes, self._critical_points, *neighbors])
        )

    @property
    def dense_spacing(self) -> FloatArray:
        """The mean distance between dense samples along each axis."""
        return np.asarray(self.box.width / len(self.dense_samples.points) ** (1 / self.input_count))

    def evaluate_nested(self, trials: FloatArray) -> FloatArray:
        """Evaluate an array of any shape whose last axis holds the inputs."""
        return self(trials.reshape(-1, self.input_count)).reshape(trials.shape[:-1])

    def _evaluate_subexpressions(self, points: FloatArray) -> FloatArray:
        """Evaluate the arguments of the formula's functions, and the differences it compares."""
        subexpressions = []

        def apply_function(name: str, arguments: list[Any]) -> Any:
            if name not in ("+", "-", "*", "negate"):
                subexpressions.extend(
                    arguments
                    if len(arguments) < 2 or name in "/^"
                    else [*arguments, arguments[0] - arguments[1]]
                )
            return _get_array_function(name)(*arguments)

        with np.errstate(all="ignore"):
            self._reduce_formula(points, apply_function)
        return np.array(
            [subexpression for subexpression in subexpressions if np.ndim(subexpression)]
        ).reshape(-1, len(points))

    def _find_critical_points(self, points: FloatArray) -> FloatArray:
        """Find the zeros, maxima and minima of the formula's subexpressions.

        A spike that is too narrow to sample lies at such a point of a smooth subexpression.
        """
        if not isinstance(self.function, Formula) or not len(
            subexpressions := self._evaluate_subexpressions(points)
        ):
            return points[:0]
        stratum_count = max(1, min(_MAX_STRATA, 400 // len(subexpressions), len(points)))
        strata_rows = np.array_split(np.arange(len(points)), stratum_count)
        subexpression, objective, stratum = np.indices(
            (len(subexpressions), 3, stratum_count)
        ).reshape(3, -1)

        def compute_objectives(values: FloatArray) -> Any:
            return np.nan_to_num(np.stack([values, -values, -abs(values)]), nan=-np.inf)

        def compute_score(trials: FloatArray) -> FloatArray:
            values = self._evaluate_subexpressions(trials.reshape(-1, self.input_count)).reshape(
                -1, *trials.shape[:2]
            )
            indices = np.arange(len(trials))
            return np.asarray(
                compute_objectives(values[subexpression, indices])[objective, indices]
            )

        objectives = compute_objectives(subexpressions)
        best = np.array([rows[objectives[..., rows].argmax(axis=-1)] for rows in strata_rows])
        radius = 2 * self.box.width / len(points) ** (1 / self.input_count)
        optima = self.maximize_locally(
            compute_score, points[best[stratum, objective, subexpression]], radius
        ).T
        # Rounding moves an optimum onto the exact literal in the formula.
        rounded_optima = [
            round_to_digits(x, width, 13) for x, width in zip(optima, self.box.width, strict=True)
        ]
        return np.asarray(np.unique(self.box.clip_points(np.column_stack(rounded_optima)), axis=0))

    def maximize_locally(
        self,
        compute_score: Callable[[FloatArray], FloatArray],
        points: FloatArray,
        radius: FloatArray,
        iterations: int = 64,
    ) -> FloatArray:
        """Move each point to a local maximum, by random search within a shrinking radius.

        `compute_score` takes an array of shape (points, trials, inputs).
        """
        indices = np.arange(len(points))
        for _ in range(iterations):
            offsets = self.rng.uniform(-1, 1, (len(points), 8 * self.input_count, self.input_count))
            offsets[:, 0] = 0.0
            trials = self.box.clip_points(points[:, None] + offsets * radius)
            points = trials[indices, compute_score(trials).argmax(axis=1)]
            radius = radius * _RADIUS_DECAY
        return points
