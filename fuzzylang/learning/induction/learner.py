"""Induction of a rule-base from a table."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fuzzylang.data.category_inference import CategoryCollector
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.learning.core.datasets import Dataset, read_dataset, validate_integer
from fuzzylang.learning.core.results import Fit, ProgressCallback
from fuzzylang.learning.induction import columns
from fuzzylang.learning.induction.dense import learn_dense, parse_dense_settings
from fuzzylang.learning.induction.scaling import make_variable_names
from fuzzylang.learning.induction.sparse.induction import SparseSettings, learn_sparse
from fuzzylang.learning.induction.weighting import ClassWeight, read_sample_weight

METHODS = ("sparse", "clusters", "grid", "wang-mendel")
MAX_CLASSES = 100
_BOOLEAN = ("false", "true")


def learn(
    X: Any,
    y: Any,
    *,
    method: str | None = None,
    max_rules: int | None = None,
    max_conditions: int | None = None,
    monotone: Mapping[str, str] | None = None,
    classes: bool | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Any = None,
    rules: int | None = None,
    terms: int | None = None,
    shape: str | None = None,
    conclusions: str | None = None,
    cross_validate: bool = True,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Fit:
    """Build a rule-base from data.

    Parameters
    ----------
    X
        An array, a data frame or a mapping of columns. Only "sparse" uses columns of text, and rows
        with a missing input.
    y
        One or more target columns, or the names of columns of `X`.
    method
        "sparse" for a few short rules; "clusters"; "grid"; or "wang-mendel" for a grid whose rules
        conclude terms. By default, the one that the other arguments belong to; or else "sparse" if
        the target is a class or `X` has text or missing cells, and "clusters" if not.
    max_rules, max_conditions
        For "sparse": the most rules, by default 12, and the most conditions in each, by default 3.
    monotone
        For "sparse": "increasing" or "decreasing", by the name of an input. With two classes, it
        is the direction of the probability of the second, in sorted order.
    classes
        Whether numbers in the target are classes. By default they are if there is a
        `class_weight`, or if the method is "sparse" and there are just two integers.
    class_weight
        For "sparse": "balanced", or a factor on the weights of each class's rows.
    sample_weight
        The relative weight of each row.
    rules
        The number of rules, each placed at a cluster.
    terms
        The number of terms on each input of a grid. With neither `rules` nor `terms`, the size
        is selected by cross-validation.
    shape
        "gaussian", "bell" or, on a grid, "triangle".
    conclusions
        "linear" or "constant".
    cross_validate
        For "sparse": whether to measure the held-out error, which takes up to five more fits.
    seed
        The seed of the initialization and of the folds.
    progress
        Called with the completed fraction and a status message.

    Returns
    -------
    Fit
        The rule-base and its errors.

    Raises
    ------
    InputError
        If the arguments conflict, the data is too small for the size, or no input varies.
    """
    seed, report_progress = validate_integer("seed", seed, 0), progress or (lambda *_: None)
    sparse_options = _omit_none(
        max_rules=max_rules,
        max_conditions=max_conditions,
        monotone=monotone,
        class_weight=class_weight,
    )
    for name in {"max_rules", "max_conditions"}.intersection(sparse_options):
        validate_integer(name, sparse_options[name], 1)
    dense_options = _omit_none(rules=rules, terms=terms, shape=shape, conclusions=conclusions)
    data = read_dataset(X, y, infer_categories=True)
    notes = [
        f"left out the columns that are not numbers or words: {format_list(data.skipped_labels)}"
    ] * bool(data.skipped_labels)
    data = data._replace(input_names=make_variable_names(data)[: len(data.input_names)])
    weights = read_sample_weight(sample_weight, len(data.X))
    if not weights.all():
        data, weights = data.select_rows(weights > 0), weights[weights > 0]
    if classes or class_weight is not None:
        data = _convert_to_classes(data)
    data, identifier_notes = columns.drop_identifiers(data)
    notes += identifier_notes
    is_sparse = _choose_sparse(data, method, [*sparse_options], [*dense_options])
    if not is_sparse:
        data, text_notes = _drop_categories(data)
        notes += text_notes
    is_usable, row_notes = columns.find_usable_rows(data, allows_missing=is_sparse)
    data, weights = data.select_rows(is_usable), weights[is_usable]
    if is_sparse:
        levels = np.unique(data.Y)
        if classes is None and len(levels) == 2 and not (levels % 1).any():
            data = _convert_to_classes(data)
        _validate_target(data)
        settings = SparseSettings(**sparse_options)
        fit = learn_sparse(data, weights, settings, seed, cross_validate, report_progress)
    else:
        dense_settings = parse_dense_settings(rules, terms, method, shape, conclusions, seed)
        fit = learn_dense(data, weights, dense_settings, rules or terms, report_progress)
    return replace(fit, notes=(*row_notes, *notes, *fit.notes))


def _omit_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _choose_sparse(
    data: Dataset, method: str | None, sparse_options: list[str], dense_options: list[str]
) -> bool:
    """Return whether the method is "sparse". Raise if an option belongs to another method."""
    if method is not None and method not in METHODS:
        raise InputError(f'unknown method "{method}": {format_suggestion(str(method), METHODS)}')
    if method == "sparse" or (sparse_options and not method):
        if dense_options:
            raise InputError(
                f'the method "sparse" does not take {format_list(dense_options)}: its size is '
                "limited by max_rules and max_conditions"
            )
        return True
    if sparse_options:
        raise InputError(f'only the method "sparse" takes {format_list(sparse_options)}')
    if method or dense_options or len(data.output_names) > 1:
        return False
    has_text = any(categories not in ((), _BOOLEAN) for categories in data.get_input_categories())
    return has_text or any(data.get_output_categories()) or bool(np.isnan(data.X).any())


def _drop_categories(data: Dataset) -> tuple[Dataset, list[str]]:
    """Return the data set for clusters or a grid, in which booleans are the numbers 0 and 1."""
    for name, categories in zip(data.output_names, data.get_output_categories(), strict=True):
        if categories not in ((), _BOOLEAN):
            raise InputError(
                f'{name} holds classes, which only the method "sparse" learns, one target at a '
                "time: leave out method, rules, terms, shape and conclusions"
            )
    is_text = [categories not in ((), _BOOLEAN) for categories in data.get_input_categories()]
    return columns.drop_inputs(data, is_text, 'with text, which only the method "sparse" uses')


def _convert_to_classes(data: Dataset) -> Dataset:
    """Return the data set with each number in a single target as a class."""
    if len(data.output_names) > 1 or any(data.get_output_categories()):
        return data
    collector = CategoryCollector()
    collector.add_cells(y if math.isfinite(y) else None for y in data.Y[:, 0].tolist())
    names, indices = collector.factorize_cells()
    return data._replace(Y=indices[:, None], categories=[*data.get_input_categories(), names])


def _validate_target(data: Dataset) -> None:
    name, *others = data.output_names
    if others:
        raise InputError(
            f'the method "sparse" learns one target, got {format_list([name, *others])}'
        )
    [classes] = data.get_output_categories()
    if len(classes) == 1:
        raise InputError(f'{name} has one class, "{classes[0]}", but learning needs two or more')
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{name} has {len(classes):,} classes, more than the limit of {MAX_CLASSES}: merge the "
            "rare ones, or choose another target"
        )
