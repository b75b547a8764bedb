"""Conversion of a fitted model to a rule-base with named terms and rounded numbers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.learning.core.results import iterate_precisions, round_to_precision
from fuzzylang.learning.induction.premise_initialization import CURVE_PARAMETERS, PremiseLayout
from fuzzylang.learning.induction.scaling import ColumnScale, StandardizedData
from fuzzylang.learning.induction.sugeno import SugenoModel
from fuzzylang.model import (
    And,
    Conclusion,
    Formula,
    Input,
    Is,
    Options,
    Output,
    Partition,
    Premise,
    Rule,
    RuleBase,
    Term,
)

PRODUCT_OPTIONS = Options(and_="product")
_NAMES_BY_TERM_COUNT = {
    1: "usual",
    2: "low high",
    3: "low medium high",
    4: "lowest low high highest",
    5: "lowest low medium high highest",
    6: "lowest lower low high higher highest",
    7: "lowest lower low medium high higher highest",
}
_MAX_ROUNDING_ERROR = 0.005
"""The largest change that rounding may cause, as a fraction of the model's error."""


def choose_term_names(
    centers: Sequence[float], scale: ColumnScale, is_partition: bool = False
) -> list[str]:
    """Name terms in ascending order, so that each name is true of its center.

    The usual names, from low to high, are taken if each suits its center's position in the range
    or among the values. Otherwise a term is named after its third of the values. The outer terms of
    a partition extend beyond their centers, so they may be just "lower" and "higher".
    """
    ranks = list(map(scale.compute_rank, centers))
    positions = [(center - scale.low) / (scale.high - scale.low) for center in centers]
    usual = _NAMES_BY_TERM_COUNT.get(len(centers), "").split()
    is_suited = [_suits_name(*item) for item in zip(usual, ranks, positions, strict=False)]
    if usual and all(is_suited):
        return usual
    names = [_NAMES_BY_TERM_COUNT[3].split()[min(int(3 * rank), 2)] for rank in ranks]
    for end, word in ((0, "low"), (-1, "high")) if is_partition else ():
        if not _suits_name(word, ranks[end], positions[end]):
            names[end] = f"{word}er"
        else:
            names[end] = f"{word}est" if word in names[1:-1] else word
    counts = Counter(names)
    return [
        f"{name}-{index - names.index(name) + 1}" if counts[name] > 1 else name
        for index, name in enumerate(names)
    ]


def _suits_name(name: str, *fractions: float) -> bool:
    """Return whether a center at any of `fractions` of the way from low to high may have `name`."""
    low, high = {"low": (-1, 0.45), "med": (0.2, 0.8), "hig": (0.55, 2)}.get(name[:3], (-1, 2))
    return any(low <= fraction <= high for fraction in fractions)


def round_term_parameters(
    layout: PremiseLayout, theta: FloatArray, scales: Sequence[ColumnScale], precision: float
) -> tuple[FloatArray, FloatArray]:
    """Return the rounded term parameters in the data's units, and the equivalent θ."""
    origins, units = np.array([(scale.origin, scale.unit) for scale in scales])[
        layout.term_inputs
    ].T
    table = layout.to_term_parameters(theta)
    # Centers and widths have units; a bell's slope has none.
    table[:2] *= units
    table[0] += origins
    sizes = np.vstack([np.minimum(units, table[1]) if len(table) > 1 else units, table[1:]])
    rounded_values = np.vectorize(round_to_precision)(table, sizes * precision)
    lows, highs = np.array([(scale.low, scale.high) for scale in scales])[layout.term_inputs].T
    # Rounding must not move a center out of the data's range.
    is_inside = layout.clip_centers(theta)[: len(lows)] == theta[: len(lows)]
    rounded_values[0, is_inside] = rounded_values[0].clip(lows, highs)[is_inside]
    standardized = rounded_values.copy()
    standardized[0] -= origins
    standardized[:2] /= units
    return rounded_values, np.vstack([standardized[:1], np.log(standardized[1:])]).ravel()


def build_inputs_and_premises(
    layout: PremiseLayout, rounded_values: FloatArray, data: StandardizedData
) -> tuple[list[Input], list[Premise]]:
    """Build the inputs, with their terms in ascending order, and each rule's premise."""
    terms: dict[str, list[Term | Partition]] = {scale.name: [] for scale in data.inputs}
    clauses = {}
    for scale, term_slice in zip(data.varying_inputs, layout.term_slices, strict=True):
        order = sorted(
            range(term_slice.start, term_slice.stop), key=lambda term: rounded_values[0, term]
        )
        centers = rounded_values[0, order].tolist()
        names = choose_term_names(centers, scale, layout.shape not in CURVE_PARAMETERS)
        for term, name in zip(order, names, strict=True):
            clauses[term] = Is(variable=scale.name, term=name)
            if layout.shape in CURVE_PARAMETERS:
                parameters = tuple(rounded_values[:, term].tolist())
                terms[scale.name].append(Term(name=name, shape=layout.shape, parameters=parameters))
        if layout.shape not in CURVE_PARAMETERS:
            terms[scale.name].append(Partition(names=tuple(names), peaks=tuple(centers)))
    inputs = [
        Input.model_validate(
            {"name": scale.name, "range": scale.compute_range(), "terms": terms[scale.name]}
        )
        for scale in data.inputs
    ]
    rules = [tuple(clauses[term] for term in term_indices) for term_indices in layout.rule_terms]
    return inputs, [And(operands=parts) if len(parts) > 1 else parts[0] for parts in rules]


def _round_conclusions(
    model: SugenoModel, data: StandardizedData, precision: float
) -> tuple[FloatArray, FloatArray]:
    """Return the rounded coefficients in the data's units, and their standardized values."""
    scales = data.varying_inputs[: model.conclusions.shape[2] - 1]
    origins, units = np.reshape([(scale.origin, scale.unit) for scale in scales], (-1, 2)).T
    rounded_values, standardized = np.empty((2, *model.conclusions.shape))
    round_values = np.vectorize(round_to_precision, otypes=[float])
    for index, (output, table) in enumerate(zip(data.outputs, model.conclusions, strict=True)):
        gains = output.unit / units
        slopes = round_values(table[:, 1:] * gains, gains * precision)
        # The constant compensates for the rounding of the slopes, however far the data is from 0.
        base = output.origin - slopes @ origins
        constants = round_values(base + output.unit * table[:, 0], output.unit * precision)
        rounded_values[index] = np.column_stack([constants, slopes])
        standardized[index] = np.column_stack([(constants - base) / output.unit, slopes / gains])
    return rounded_values, standardized


def build_sugeno_rulebase(
    model: SugenoModel, data: StandardizedData
) -> tuple[RuleBase, SugenoModel]:
    """Return the rule-base, and the model with the same rounded numbers."""
    sample = data.select_rows(np.arange(data.Z.shape[1])[:: data.Z.shape[1] // 5000 + 1])
    predictions = model(sample.Z)
    tolerance = _MAX_ROUNDING_ERROR * np.linalg.norm(predictions - sample.Y, axis=1) + 1e-7
    for precision in iterate_precisions():
        terms, theta = round_term_parameters(
            model.layout, model.theta, data.varying_inputs, precision
        )
        formulas, conclusions = _round_conclusions(model, data, precision)
        rounded_model = SugenoModel(model.layout, theta, conclusions)
        if (np.linalg.norm(rounded_model(sample.Z) - predictions, axis=1) <= tolerance).all():
            break
    inputs, premises = build_inputs_and_premises(model.layout, terms, data)
    names = [scale.name for scale in data.varying_inputs]
    rules = []
    for rule in np.lexsort(terms[0, model.layout.rule_terms].T[::-1]):
        rule_conclusions = []
        for output, (constant, *slopes) in zip(
            data.outputs, formulas[:, rule].tolist(), strict=True
        ):
            factors = {name: slope for name, slope in zip(names, slopes, strict=False) if slope}
            rule_conclusions.append(
                Conclusion(
                    variable=output.name, formula=Formula.from_coefficients(factors, constant)
                )
            )
        rules.append(Rule(premise=premises[rule], conclusions=tuple(rule_conclusions)))
    outputs = tuple(Output(name=scale.name) for scale in data.outputs)
    return RuleBase(
        inputs=tuple(inputs), outputs=outputs, rules=tuple(rules), options=PRODUCT_OPTIONS
    ), rounded_model
