"""Rule-bases as scikit-learn estimators."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray, fill_masked, to_real_array
from fuzzylang.data.categories import is_null
from fuzzylang.data.columns import ColumnSpec, get_output_specs
from fuzzylang.data.frames import get_labels
from fuzzylang.data.libraries import is_quantity
from fuzzylang.data.matching import find_name, flatten_label
from fuzzylang.data.units import Conversion, find_inverse_conversion
from fuzzylang.diagnostics import InputError, MissingExtra, format_list
from fuzzylang.formats import RuleBaseLike
from fuzzylang.integrations.class_encoding import (
    create_class_names,
    create_output_names,
    encode_classes,
    find_class_output,
    match_declared_classes,
)
from fuzzylang.integrations.estimator_base import FuzzyEstimator, convert_value_errors
from fuzzylang.learning import Approximator
from fuzzylang.learning.core.datasets import (
    get_column_labels,
    read_dataset,
    read_table,
    stack_columns,
)
from fuzzylang.learning.core.parameters import DEFAULT_MOVE
from fuzzylang.learning.induction.weighting import (
    ClassWeight,
    compute_class_factors,
    read_sample_weight,
)

try:
    from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted
except ImportError:
    raise MissingExtra.for_library("scikit-learn", "sklearn") from None

_SOFTPLUS_WIDTH = 0.02
"""The width of the softplus that makes a score positive."""


class FuzzyRegressor(RegressorMixin, MultiOutputMixin, FuzzyEstimator):  # type: ignore[misc]
    """A scikit-learn regressor that learns a rule-base, or tunes a given one.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path to tune. By default, one is learned from the data.
    method, max_rules, max_conditions, monotone, rules, terms, shape, conclusions
        With no `rulebase`: as for `fuzzylang.learn`.
    move, pin, width_limits
        With a `rulebase`: as for `fuzzylang.tune`.
    random_state
        The seed.

    Attributes
    ----------
    rulebase_, engine_, result_
        The fitted rule-base, its engine, and the `Fit` with its errors.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self.method != "sparse"
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the rule-base. Columns are matched by name if they have names, else by position.

        Parameters
        ----------
        X
            An array or a table. It may hold words, and missing cells, if the rule-base takes them.
        y
            One or more columns of targets.
        sample_weight
            The relative weight of each row.

        Returns
        -------
        FuzzyRegressor

        Raises
        ------
        InputError
            If the data is invalid.
        """
        initial, labels, targets = self._get_initial_rulebase(), get_column_labels(y), y
        self._output_indices: Any = slice(None)
        self._to_target_units: list[Conversion] = []
        if has_metadata := bool(labels) or is_quantity(y):
            specs = None
            if initial:
                self._output_indices, specs = _match_outputs(get_output_specs(initial), labels)
            columns = read_table(y, specs, "y")
            if specs:
                units = (column.unit for column in columns)
                self._to_target_units = list(
                    map(find_inverse_conversion, units, specs, strict=True)
                )
            y = stack_columns(columns) if get_labels(y) or y.shape[1:] else columns[0].values
        if initial and any(
            initial.outputs[i].categories
            for i in np.arange(len(initial.outputs))[self._output_indices]
        ):
            raise InputError(
                "FuzzyRegressor cannot predict an output with classes: use FuzzyClassifier, or "
                "name the columns of y after numeric outputs"
            )
        X, y = self._read_training_data(
            initial, X, y, multi_output=self.method != "sparse", y_numeric=True
        )
        Y = fill_masked(to_real_array(y, "y")).reshape(len(y), -1)
        self._is_flat, weights = y.ndim == 1, read_sample_weight(sample_weight, len(Y))
        if not initial:
            data = read_dataset(X, targets if has_metadata else Y, infer_categories=True)
            # A boolean target is a number here.
            categories = [*data.get_input_categories(), *[()] * Y.shape[1]]
            self._learn_rulebase(data._replace(categories=categories), weights, classes=False)
            return self
        names = np.array([output.name for output in initial.outputs])[self._output_indices]
        means = dict(zip(names.tolist(), np.average(Y, 0, weights).tolist(), strict=False))
        if has_metadata:
            # Outputs with no column, such as an earlier stage, have no target.
            Y, columns_of_y = np.full((len(Y), len(initial.outputs)), np.nan), Y
            Y[:, self._output_indices] = columns_of_y
        self._tune_rulebase(initial, X, Y, weights, means)
        return self

    def predict(self, X: Any) -> FloatArray:
        """Evaluate the rule-base. Where no rule fires it gives the training mean, with a warning.

        Parameters
        ----------
        X
            An array or a table. It may hold words, and missing cells, if the rule-base takes them.

        Returns
        -------
        numpy.ndarray
            The predictions, in the unit of the training targets.

        Raises
        ------
        InputError
            If the data is invalid.
        """
        check_is_fitted(self)
        _, values = self._evaluate_rows(X, self._output_indices, "the mean of the training targets")
        # Scores compare predictions with y, so they are in its unit.
        for index, conversion in enumerate(self._to_target_units):
            values[:, index] = conversion.convert_values(values[:, index])
        return values[:, 0] if self._is_flat else values


class FuzzyClassifier(ClassifierMixin, FuzzyEstimator):  # type: ignore[misc]
    """A scikit-learn classifier that learns a rule-base, or tunes a given one.

    A given rule-base has an output that declares the classes, a numeric output for each class, or
    a single numeric output. Classes are matched to numeric outputs or terms by name, and otherwise
    by the untuned rule-base's results on their rows.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path to tune. By default, one is learned from the data.
    method, max_rules, max_conditions, monotone, rules, terms, shape, conclusions
        With no `rulebase`: as for `fuzzylang.learn`.
    move, pin, width_limits
        With a `rulebase`: as for `fuzzylang.tune`.
    class_weight
        "balanced", or a factor on the weights of the rows of each label.
    random_state
        The seed.

    Attributes
    ----------
    rulebase_, engine_, result_
        The fitted rule-base, its engine, and the `Fit` with its errors.
    classes_
        The sorted labels. They include every class that the rule-base declares.
    """

    def __init__(
        self,
        rulebase: RuleBaseLike | None = None,
        *,
        rules: int | None = None,
        terms: int | None = None,
        method: str | None = None,
        shape: str | None = None,
        conclusions: str | None = None,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        monotone: Mapping[str, str] | None = None,
        class_weight: ClassWeight = None,
        move: str | Iterable[str] = DEFAULT_MOVE,
        pin: str | Iterable[str] = (),
        width_limits: bool = True,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            rulebase,
            rules=rules,
            terms=terms,
            method=method,
            shape=shape,
            conclusions=conclusions,
            max_rules=max_rules,
            max_conditions=max_conditions,
            monotone=monotone,
            move=move,
            pin=pin,
            width_limits=width_limits,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the rule-base to each row's class.

        Parameters
        ----------
        X
            An array or a table. It may hold words, and missing cells, if the rule-base takes them.
        y
            The labels.
        sample_weight
            The relative weight of each row.

        Returns
        -------
        FuzzyClassifier

        Raises
        ------
        InputError
            If the data is invalid.
        """
        initial, labels = self._get_initial_rulebase(), get_column_labels(y)
        output = find_class_output(initial, labels) if initial else None
        _validate_labels(y)
        X, y = self._read_training_data(initial, X, y)
        with convert_value_errors():
            check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        names, weights = (
            create_class_names(self.classes_),
            read_sample_weight(sample_weight, len(y)),
        )
        class_weight = self.class_weight
        if isinstance(class_weight, Mapping):
            names_by_label = dict(zip(self.classes_.tolist(), names, strict=True))
            class_weight = {names_by_label.get(k, k): v for k, v in class_weight.items()}
        weighted = weights * compute_class_factors(class_weight, names, indices, weights)
        commonest = int(np.bincount(indices, weighted).argmax())
        if initial and output:
            codes, self.classes_, self._class_indices = match_declared_classes(output, y)
            Y = np.full((len(y), len(initial.outputs)), np.nan)
            Y[:, output.index - len(initial.inputs)] = codes
            default = output.categories[output.codes.index(codes[indices == commonest][0])]
            self._tune_rulebase(initial, X, Y, weighted, {output.name: default})
        elif len(names) < 2:
            raise InputError("a classifier needs two classes or more, but y has one class")
        elif initial:
            self._codes = encode_classes(initial, self.classes_, X, indices)
            output_names = (output.name for output in initial.outputs)
            defaults = dict(zip(output_names, self._codes[commonest].tolist(), strict=True))
            self._tune_rulebase(initial, X, self._codes[indices], weighted, defaults)
        elif self._allows_sparse_method():
            label = flatten_label(labels[0]) if labels else "y"
            data = read_dataset(X, {label: indices}, infer_categories=True)
            data = data._replace(categories=[*data.get_input_categories(), names])
            self._learn_rulebase(data, weights, class_weight=class_weight)
            [output] = ir.resolve_rulebase(self.rulebase_).outputs
            self._class_indices = np.arange(len(names))
        else:
            first = int(len(names) == 2)
            self._codes, columns = np.eye(len(names))[:, first:], create_output_names(self.classes_)
            targets = dict(zip(columns[first:], self._codes[indices].T, strict=True))
            self._learn_rulebase(read_dataset(X, targets), weighted)
        self._class_position = self.engine_.outputs.index(output.name) if output else None
        if output:
            self._class_codes = np.take(output.codes, self._class_indices)
            self._scorer = Approximator(self.rulebase_, move=())
        return self

    def predict_proba(self, X: Any) -> FloatArray:
        """Return the probability of each class.

        For an output with classes, it is what `Engine.batch` gives, and the method "sparse"
        calibrates it. Numeric outputs are scaled to sum to 1, and are not calibrated.

        Parameters
        ----------
        X
            An array or a table. It may hold words, and missing cells, if the rule-base takes them.

        Returns
        -------
        numpy.ndarray
            Rows by `classes_`. Where no rule fires, the most frequent class has 1, with a warning.

        Raises
        ------
        InputError
            If the data is invalid.
        """
        rows, values = self._evaluate_classes(X)
        if self._class_position is not None:
            columns = self._scorer.column_slices[self._class_position]
            return self._scorer(rows)[:, columns][:, self._class_indices]
        codes = self._codes
        if codes.shape[1] == 1:
            order = np.argsort(codes[:, 0])
            units = np.eye(len(codes))[:, order]
            scores = np.transpose([np.interp(values[:, 0], codes[order, 0], u) for u in units])
        else:
            scores = ((values - codes.min(axis=0)) / np.ptp(codes, axis=0))[
                :, codes.argmax(axis=0).argsort()
            ]
        scores = np.logaddexp(0, scores / _SOFTPLUS_WIDTH) + 1e-300
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:
        """Return the class with the highest score.

        Parameters
        ----------
        X
            An array or a table. It may hold words, and missing cells, if the rule-base takes them.

        Returns
        -------
        numpy.ndarray
            The labels. Where no rule fires it is the most frequent class, with a warning.

        Raises
        ------
        InputError
            If the data is invalid.
        """
        check_is_fitted(self)
        if self._class_position is None:
            return self.classes_[self.predict_proba(X).argmax(axis=1)]
        # The engine breaks a tie by declaration order.
        matches = self._evaluate_classes(X)[1] == self._class_codes
        return self.classes_[matches.argmax(axis=1)]

    def _evaluate_classes(self, X: Any) -> tuple[FloatArray, FloatArray]:
        check_is_fitted(self)
        outputs = slice(None) if self._class_position is None else [self._class_position]
        return self._evaluate_rows(X, outputs, "the most frequent class in training")


def _validate_labels(y: Any) -> None:
    """Raise for a missing label among words: scikit-learn's own errors do not name the cause."""
    labels = np.asarray(y, object if isinstance(y, list | tuple) else None)
    if labels.dtype.kind != "O" or not labels.ndim:
        return
    if rows := [row for row, label in enumerate(labels.flat) if is_null(label) or label != label]:
        raise InputError(f"y contains NaN or a null, first in row {rows[0]}: drop those rows")


def _match_outputs(
    specs: tuple[ColumnSpec, ...], labels: list[Any]
) -> tuple[list[int], list[ColumnSpec]]:
    """Return the index of the output, and the specification, for each column of y."""
    names = tuple(spec.name for spec in specs)
    indices = [match[0] for label in labels if (match := find_name(label, names))]
    if len(set(indices)) == len(labels):
        indices = indices or list(range(len(specs)))
        return indices, [specs[index] for index in indices]
    if len(labels) == len(specs) == 1:
        return [0], [specs[0]._replace(name=str(labels[0]))]
    raise InputError(
        f"y has {format_list(labels)}, but the outputs are {format_list(names)}. "
        "Name each column after one, or pass an array to pair them by position."
    )
