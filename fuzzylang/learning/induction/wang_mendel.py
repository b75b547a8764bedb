"""The Wang-Mendel method: one rule with a linguistic conclusion for each occupied grid cell."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.defuzzifiers import CENTER_AVERAGE
from fuzzylang.diagnostics import InputError
from fuzzylang.learning.core.levenberg_marquardt import split_rows
from fuzzylang.learning.induction.premise_initialization import PremiseLayout, compute_uniform_terms
from fuzzylang.learning.induction.rulebase_builder import (
    PRODUCT_OPTIONS,
    build_inputs_and_premises,
    choose_term_names,
    round_term_parameters,
)
from fuzzylang.learning.induction.scaling import ColumnScale, StandardizedData
from fuzzylang.learning.induction.sugeno import SugenoModel
from fuzzylang.model import Conclusion, Options, Output, Partition, Rule, RuleBase

MAX_RULES = 10_000
_MAX_TRIANGLE_CELLS = 1000
"""Up to this many cells, the default shape is the triangle; above it, the Gaussian."""
_PRECISION = 1e-2


def _compute_output_peaks(scale: ColumnScale, count: int) -> list[float]:
    low, high = (scale.low, scale.high) if scale.distinct_count > 1 else scale.compute_range()
    steps = np.linspace(low, high, count if scale.distinct_count > 1 else 3)
    return [
        scale.to_column_units(z, _PRECISION / count) for z in (steps - scale.origin) / scale.unit
    ]


def fit_wang_mendel_model(
    data: StandardizedData,
    bounds: FloatArray,
    counts: Sequence[int],
    output_term_count: int,
    shape: str | None,
) -> SugenoModel:
    """Conclude in each cell the output term nearest to the weighted mean of its samples.

    A sample belongs to the cell in which its membership is highest, with that membership as its
    weight. With triangles an empty cell would be a gap, so it copies the nearest occupied cells.
    """
    cell_count = math.prod(counts)
    shape = shape or ("triangle" if cell_count <= _MAX_TRIANGLE_CELLS else "gaussian")
    centers, sigmas = compute_uniform_terms(bounds, counts)
    terms = PremiseLayout(shape, centers, sigmas, [[0] * len(counts)], bounds)
    log_memberships = terms.compute_log_memberships(terms.initial_theta, data.Z)
    best_terms = np.array(
        [log_memberships[term_slice].round(9).argmax(axis=0) for term_slice in terms.term_slices]
    )
    degrees = np.exp(
        sum(log_memberships[term_slice].max(axis=0) for term_slice in terms.term_slices)
    )
    cells, cell_indices = np.unique(best_terms.T, axis=0, return_inverse=True)
    if (rule_count := cell_count if shape == "triangle" else len(cells)) > MAX_RULES:
        raise InputError(
            f"the grid needs {rule_count:,} rules, over the limit of {MAX_RULES:,}: "
            "use fewer terms or inputs, or clusters, such as rules=8"
        )
    means = np.array([np.bincount(cell_indices.ravel(), degrees * y) for y in data.Y], dtype=float)
    means /= np.bincount(cell_indices.ravel(), degrees)
    if shape == "triangle":
        all_cells = np.array(list(product(*map(range, counts))))
        parts = [
            _average_nearest_cells(all_cells[rows], cells, means)
            for rows in split_rows(cell_count, len(cells), 10**6)
        ]
        cells, means = all_cells, np.hstack(parts)
    for mean, scale in zip(means, data.outputs, strict=True):
        peaks = (
            np.array(_compute_output_peaks(scale, output_term_count)) - scale.origin
        ) / scale.unit
        mean[:] = peaks[np.abs(mean[:, None] - peaks).argmin(axis=1)]
    return SugenoModel(
        PremiseLayout(shape, centers, sigmas, cells, bounds), terms.initial_theta, means[..., None]
    )


def _average_nearest_cells(
    query_cells: FloatArray, cells: FloatArray, means: FloatArray
) -> FloatArray:
    distances = (cells**2).sum(axis=1) - 2 * query_cells @ cells.T
    nearest = distances == distances.min(axis=1, keepdims=True)
    return np.asarray(means @ nearest.T / nearest.sum(axis=1))


def build_linguistic_rulebase(
    model: SugenoModel, data: StandardizedData, output_term_count: int
) -> tuple[RuleBase, SugenoModel]:
    """Return the rule-base, and the model with the same rounded numbers."""
    layout = model.layout
    precision = _PRECISION * min(layout.sigmas.min(), 1.0)
    terms, theta = round_term_parameters(layout, model.theta, data.varying_inputs, precision)
    inputs, premises = build_inputs_and_premises(layout, terms, data)
    outputs, conclusions = [], []
    for scale, values in zip(data.outputs, model.conclusions, strict=True):
        peaks = _compute_output_peaks(scale, output_term_count)
        names = choose_term_names(peaks, scale)
        partition = Partition(names=tuple(names), peaks=tuple(peaks))
        # The range leaves room for the outer triangles, so that other defuzzifiers work too.
        step = peaks[1] - peaks[0]
        output_range = scale._replace(
            low=peaks[0] - step, high=peaks[-1] + step, distinct_count=2
        ).compute_range()
        options = Options(defuzzifier=CENTER_AVERAGE.name)
        outputs.append(
            Output.model_validate(
                {
                    "name": scale.name,
                    "range": output_range,
                    "terms": [partition],
                    "options": options,
                }
            )
        )
        term_indices = np.abs(scale.origin + scale.unit * values - peaks).argmin(axis=1)
        conclusions.append(
            [Conclusion(variable=scale.name, term=names[index]) for index in term_indices]
        )
    parts = zip(premises, zip(*conclusions, strict=True), strict=True)
    rules = tuple(
        Rule(premise=premise, conclusions=rule_conclusions) for premise, rule_conclusions in parts
    )
    rulebase = RuleBase(
        inputs=tuple(inputs), outputs=tuple(outputs), rules=rules, options=PRODUCT_OPTIONS
    )
    return rulebase, model._replace(theta=theta)
