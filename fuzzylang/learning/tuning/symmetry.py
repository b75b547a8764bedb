"""Detection of odd and even outputs, and the ties between parameters that preserve them.

A reflection S mirrors some inputs about the middles of their ranges. An output is even if
F(Sx) = F(x), and odd if F(Sx) + F(x) is constant. The mirror image of a parameter θᵢ is then the
θⱼ with ∂F/∂θᵢ(Sx) = ±∂F/∂θⱼ(x), whatever terms, formulas or constants the two belong to.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, RuleBaseError, format_list
from fuzzylang.learning.core.approximator import Approximator

_SAMPLE_COUNT = 2000
_MAX_EXHAUSTIVE_INPUTS = 8
"""With more numeric inputs, only the reflections of one input and of all are tried."""
_VALUE_TOLERANCE = 1e-6
"""The asymmetry that counts as none, as a fraction of the spread of F."""
_DERIVATIVE_TOLERANCE = 1e-3
"""The relative distance within which two columns of the Jacobian are equal."""


class Symmetry(NamedTuple):
    """A reflection, and the columns of F that are odd or even under it."""

    inputs: tuple[ir.Input, ...]
    rows: FloatArray
    """Sample points, followed by their mirror images."""
    signs: FloatArray
    """For each column of F: 1 if it is even, -1 if it is odd, and else 0."""


def find_symmetries(model: Approximator) -> list[Symmetry]:
    """Return reflections that generate all those under which an output is odd or even.

    Raises
    ------
    InputError
        If there is none.
    """
    system = model.parameter_map.system
    rng = np.random.default_rng(0)
    points = np.column_stack(
        [
            rng.choice(v.codes, _SAMPLE_COUNT)
            if v.categories
            else rng.uniform(*v.range, _SAMPLE_COUNT)
            for v in system.inputs
        ]
    )
    symmetries: list[Symmetry] = []
    # For each set of symmetric columns, the reflections that the earlier ones generate.
    generated: dict[bytes, set[frozenset[ir.Input]]] = {}
    for inputs in _iterate_reflections([v for v in system.inputs if not v.categories]):
        images = points.copy()
        for variable in inputs:
            images[:, variable.index] = sum(variable.range) - points[:, variable.index]
        rows = np.vstack([points, images])
        signs = _find_signs(model, rows)
        group = generated.setdefault((signs != 0).tobytes(), {frozenset()})
        if signs.any() and frozenset(inputs) not in group:
            group |= {member ^ frozenset(inputs) for member in group}
            symmetries.append(Symmetry(inputs, rows, signs))
    if not symmetries:
        raise InputError(
            "symmetric=True needs an output that is not constant, and is odd or even about the "
            "middle of the inputs' ranges. Make the terms and rules symmetric, or leave it out"
        )
    return symmetries


def _iterate_reflections(inputs: list[ir.Input]) -> Iterator[tuple[ir.Input, ...]]:
    count = len(inputs)
    for size in range(1, count + 1) if count <= _MAX_EXHAUSTIVE_INPUTS else (1, count):
        yield from itertools.combinations(inputs, size)


def _find_signs(model: Approximator, rows: FloatArray) -> FloatArray:
    signs = []
    for column in model(rows).reshape(len(rows), -1).T:
        values, images = column.reshape(2, -1)
        has_result = ~np.isnan(values)
        is_comparable = has_result.any() and np.array_equal(has_result, ~np.isnan(images))
        values, images = values[has_result], images[has_result]
        if not is_comparable or np.ptp(values) <= 1e-12 * np.abs(values).max():
            signs.append(0.0)
            continue
        tolerance = _VALUE_TOLERANCE * np.ptp(values)
        is_even, is_odd = (
            np.abs(images - values).max() < tolerance,
            np.ptp(images + values) < tolerance,
        )
        signs.append(1.0 if is_even else -1.0 if is_odd else 0.0)
    return np.array(signs)


def describe_symmetries(model: Approximator, symmetries: list[Symmetry]) -> list[str]:
    """Return a note for each output and reflection."""
    outputs = list(zip(model.parameter_map.system.outputs, model.column_slices, strict=True))
    return [
        f"kept {output.name} {'even' if signs[columns].sum() > 0 else 'odd'} "
        f"in {format_list(variable.name for variable in inputs)}"
        for inputs, _, signs in symmetries
        for output, columns in outputs
        if signs[columns].all()
    ]


def tie_parameters(model: Approximator, symmetries: list[Symmetry]) -> Approximator:
    """Return the model with one parameter for each set of mirror images.

    A parameter is pinned if it has no mirror image, or if that is its own negative.
    """
    count = len(model.parameters)
    links: list[list[tuple[int, float]]] = [[] for _ in range(count)]
    for symmetry in symmetries:
        for index, image, sign in _iterate_mirror_images(model, symmetry):
            links[index].append((image, sign))
            links[image].append((index, sign))
    parameters = []
    visited: set[int] = set()
    for first in range(count):
        if first in visited:
            continue
        signs, stack, is_consistent = {first: 1.0}, [first], True
        while stack:
            index = stack.pop()
            for image, sign in links[index]:
                if image not in signs:
                    stack.append(image)
                is_consistent &= signs.setdefault(image, signs[index] * sign) == signs[index] * sign
        visited.update(signs)
        if is_consistent:
            tied = tuple((model.parameters[i], sign) for i, sign in signs.items() if i != first)
            parameters.append(replace(model.parameters[first], tied=tied))
    return model.with_parameters(parameters)


def _iterate_mirror_images(
    model: Approximator, symmetry: Symmetry
) -> Iterator[tuple[int, int, float]]:
    """Yield (i, j, sign) if θᵢ must change by sign times the change of θⱼ."""
    parameter_map, (_, rows, signs) = model.parameter_map, symmetry
    outputs = zip(parameter_map.system.outputs, model.column_slices, strict=True)
    indices = sorted(
        {
            i
            for o, columns in outputs
            if signs[columns].any()
            for i in parameter_map.output_dependencies[o.name]
        }
    )
    values = model(rows).reshape(len(rows), -1)
    weights = np.abs(signs) / np.where(
        signs, np.nanmax(np.abs(values), axis=0, initial=1e-300), 1.0
    )
    # The chain rule breaks a tie of min or max by rule order, which is not symmetric.
    differences = np.reshape(
        [model.compute_difference(index, rows, values) * weights for index in indices],
        (len(indices), 2, len(rows) // 2, len(signs)),
    )
    columns = differences.reshape(len(indices), 2 * len(rows) // 2 * len(signs))
    mirrored = (differences[:, ::-1] * signs).reshape(columns.shape)
    products, squares = mirrored @ columns.T, (columns**2).sum(axis=1)
    distances = squares[:, None] + squares - 2 * np.abs(products)
    for row, index in enumerate(indices):
        has_effect = squares[row] * parameter_map.scales[index] ** 2 > 1e-12
        max_distance = _DERIVATIVE_TOLERANCE**2 * squares[row]
        nearest = row if distances[row, row] < max_distance else int(distances[row].argmin())
        if has_effect and distances[row, nearest] < max_distance:
            yield index, indices[nearest], float(np.sign(products[row, nearest]))
        else:
            yield index, index, -1.0


def add_symmetry_check(
    model: Approximator, symmetries: list[Symmetry], find_violations: Callable[[Any], list[int]]
) -> Callable[[FloatArray], list[int]]:
    """Return a nonlinear check that also rejects a θ at which a symmetry fails on its samples.

    The ties are derived at the initial θ. They can fail further away, where a term that had no
    effect, and is not symmetric, starts to have one.
    """

    def find_all_violations(theta: FloatArray) -> list[int]:
        try:
            candidate = model.with_theta(theta)
        except RuleBaseError:
            return list(range(len(theta)))
        for _, rows, signs in symmetries:
            if (_find_signs(candidate, rows) != signs)[signs != 0].any():
                return list(range(len(theta)))
        return find_violations(theta)

    return find_all_violations
