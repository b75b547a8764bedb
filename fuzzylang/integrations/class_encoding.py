"""The output values that represent each class when a classifier tunes a given rule-base."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray, convert_column
from fuzzylang.data.category_inference import name_category
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.matching import find_name
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.engine import compile
from fuzzylang.geometry.fuzzy_set import compute_peak_center
from fuzzylang.model import RuleBase
from fuzzylang.model.names import normalize_category, normalize_name, sanitize_names


def create_output_names(classes: Any) -> list[str]:
    """Return the name `class-NAME` of each class's output."""
    words = _format_labels(classes)
    return sanitize_names((f"class-{word}" for word in words), "output", variables=True)


def create_class_names(classes: Any) -> tuple[str, ...]:
    """Return a category for each label: its own text, with a suffix if two would match."""
    names = [name_category(label) or "" for label in classes.tolist()]
    keys = list(map(normalize_category, names))
    if "" in names or len(set(keys)) < len(keys):
        return tuple(sanitize_names(map(str, classes.tolist()), "class", variables=True))
    return tuple(names)


def find_class_output(rulebase: RuleBase, labels: list[Any]) -> ir.Output | None:
    """Return the output with declared classes that y is for, given the column labels of y."""
    outputs = [output for output in ir.resolve_rulebase(rulebase).outputs if output.categories]
    names = tuple(output.name for output in outputs)
    if len(outputs) < 2:
        return outputs[0] if outputs else None
    if not labels or not (match := find_name(labels[0], names)):
        raise InputError(f"y must be a series that is named after one of {format_list(names)}")
    return outputs[match[0]]


def match_declared_classes(output: ir.Output, y: Any) -> tuple[FloatArray, Any, Any]:
    """Return the code of each label in y, the sorted labels, and the class index of each.

    A declared class that y lacks is labelled by its name, or by its code if y holds numbers.
    """
    spec = ColumnSpec(output.name, output.unit, output.range, categories=output.categories)
    labels, inverse = np.unique(y, return_inverse=True)
    codes = np.asarray(convert_column(labels, "", spec), dtype=float)
    if np.isnan(codes).any():
        raise InputError(f"y has a missing value, {labels[np.isnan(codes)][0]!r}: drop those rows")
    observed = dict(zip(codes.tolist(), labels.tolist(), strict=True))
    is_text = isinstance(labels[0], str)
    defaults = (
        output.categories if is_text else np.array(output.codes).astype(labels.dtype).tolist()
    )
    classes = np.array(list(map(observed.get, output.codes, defaults, strict=True)))
    order = np.argsort(classes)
    return codes[inverse], classes[order], order


def encode_classes(rulebase: RuleBase, classes: Any, X: FloatArray, indices: Any) -> FloatArray:
    """Return classes by outputs: the target values. Row i of X has the class `indices[i]`.

    Classes are matched by name, or else by the untuned rule-base's results on their rows.
    """
    outputs, class_count = ir.resolve_rulebase(rulebase).outputs, len(classes)
    spellings = [
        list(map(normalize_name, spell(classes))) for spell in (create_output_names, _format_labels)
    ]
    named = [
        next(
            (
                words.index(normalize_name(output.name))
                for words in spellings
                if normalize_name(output.name) in words
            ),
            -1,
        )
        for output in outputs
    ]
    means = _compute_class_means(compile(rulebase).evaluate(X)[0], indices)
    if len(outputs) == 1:
        ranks = _rank_classes(means[:, 0], X, indices)
        if class_count == 2 and named != [-1]:
            ranks = (np.arange(2) == named[0]).astype(int)
        return _encode_on_one_output(outputs[0], classes, ranks, means[:, 0])[:, None]
    low, high = np.transpose([_get_levels(output)[[0, -1]] for output in outputs])
    if named == [-1] * class_count:
        named = linear_sum_assignment(((means - low) / (high - low)).T, maximize=True)[1].tolist()
    if sorted(named) != list(range(class_count)):
        raise InputError(
            f"for the classes {format_list(classes)}, give the rule-base an output named after "
            "each, a single output, or an output that declares them"
        )
    return np.asarray(np.where(np.eye(class_count)[:, named], high, low))


def _format_labels(classes: Any) -> list[str]:
    """Return the labels as text. A name has no sign or point; a numeric label is an integer."""
    if classes.dtype.kind in "iuf":
        return [str(int(label)).replace("-", "minus-") for label in classes]
    return list(map(str, classes))


def _compute_class_means(values: FloatArray, indices: Any) -> FloatArray:
    """Return each column's mean for each class. A NaN counts as the column's overall mean."""
    overall = np.ma.masked_invalid(values).mean(axis=0).filled(0.0)
    filled = np.where(np.isfinite(values), values, overall)
    return np.array([filled[indices == index].mean(axis=0) for index in range(indices.max() + 1)])


def _rank_classes(means: FloatArray, X: FloatArray, indices: Any) -> Any:
    """Return each class's rank by mean result. Ties follow the centroids' principal axis."""
    X = np.ma.masked_invalid(X).anom(axis=0).filled(0.0)
    centroids = _compute_class_means(X / np.maximum(X.std(axis=0), 1e-300), indices)
    centroids -= centroids.mean(axis=0)
    axis = np.linalg.svd(centroids, full_matrices=False)[2][0]
    scores = centroids @ axis * np.sign(axis[np.abs(axis).argmax()])
    return np.lexsort((scores, np.round(means / (np.abs(means).max() or 1.0), 12))).argsort()


def _encode_on_one_output(
    output: ir.Output, classes: Any, ranks: Any, means: FloatArray
) -> FloatArray:
    centers = {normalize_name(term.name): _get_center(output, term) for term in output.terms}
    named = np.array(
        [centers.get(normalize_name(word), np.nan) for word in _format_labels(classes)]
    )
    if not np.isnan(named).any() and len(set(named)) == len(classes):
        return named
    levels = _get_levels(output)
    if len(levels) != len(classes):
        levels = np.linspace(levels[0], levels[-1], len(classes))
    codes: FloatArray = levels[ranks]
    if len(classes) == 2 and (named == codes[::-1]).any():
        return codes[::-1]
    if classes.dtype.kind in "iuf" and classes.tolist() != [0, 1] and not _is_score(output):
        low, high = output.range or (-np.inf, np.inf)
        # Numeric labels are their own codes unless the results have another scale or order.
        is_in_range = low <= classes[0] and classes[-1] <= high
        has_other_encoding = np.ptp(means) > 0 and (
            (np.diff(ranks) < 0).any() or np.ptp(classes) < np.ptp(means) / 3
        )
        if is_in_range and not has_other_encoding:
            return np.array(classes, dtype=float)
    return codes


def _is_score(output: ir.Output) -> bool:
    """Return whether a classifier learned this output, with the targets 0 and 1."""
    return output.name.startswith("class-")


def _get_levels(output: ir.Output) -> FloatArray:
    """Return the sorted centers of the terms; 0 and 1 for a score, or with fewer than two."""
    centers = np.unique([_get_center(output, term) for term in output.terms])
    centers = centers[~np.isnan(centers)]
    return np.array([0.0, 1.0]) if _is_score(output) or len(centers) < 2 else centers


def _get_center(output: ir.Output, term: ir.Term) -> float:
    """Return the value that a term represents, or NaN if that depends on the inputs."""
    if isinstance(term, ir.FormulaTerm):
        return np.nan if term.expression.variables else term.expression.compute_value()
    return compute_peak_center(term.function, output.range)
