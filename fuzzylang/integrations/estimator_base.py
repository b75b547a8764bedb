"""What the scikit-learn estimators share: their parameters, data validation and fitting."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray, convert_column
from fuzzylang.data.columns import get_input_specs
from fuzzylang.data.frames import get_labels, read_rows
from fuzzylang.data.matching import find_candidates, flatten_label, match_columns
from fuzzylang.diagnostics import FuzzyWarning, InputError, MissingExtra, format_list
from fuzzylang.engine import compile
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.integrations.fallbacks import add_input_fallbacks, add_output_defaults
from fuzzylang.learning import learn, tune
from fuzzylang.learning.core.datasets import (
    Dataset,
    read_table,
    read_unlabeled_words,
    stack_columns,
)
from fuzzylang.learning.core.parameters import DEFAULT_MOVE
from fuzzylang.learning.induction.scaling import make_variable_names
from fuzzylang.learning.induction.weighting import repeat_rows
from fuzzylang.model import RuleBase

try:
    from sklearn.base import BaseEstimator
    from sklearn.utils import check_array, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise MissingExtra.for_library("scikit-learn", "sklearn") from None

_DENSE_OPTIONS = ("rules", "terms", "shape", "conclusions")
_LEARN_OPTIONS = ("method", "max_rules", "max_conditions", "monotone", *_DENSE_OPTIONS)


@contextmanager
def convert_value_errors() -> Iterator[None]:
    """Convert scikit-learn's `ValueError` to `InputError`, which is a subclass of it."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class FuzzyEstimator(BaseEstimator):  # type: ignore[misc]
    """The base class of `FuzzyRegressor` and `FuzzyClassifier`."""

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
        move: str | Iterable[str] = DEFAULT_MOVE,
        pin: str | Iterable[str] = (),
        width_limits: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.rulebase = rulebase
        self.rules = rules
        self.terms = terms
        self.method = method
        self.shape = shape
        self.conclusions = conclusions
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.monotone = monotone
        self.move = move
        self.pin = pin
        self.width_limits = width_limits
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allows_sparse_method()
        return tags

    def _allows_sparse_method(self) -> bool:
        is_unset = (getattr(self, name) is None for name in ("rulebase", *_DENSE_OPTIONS))
        return self.method in (None, "sparse") and all(is_unset)

    def _validate_arrays(self, *data: Any, **options: Any) -> Any:
        # scikit-learn would read the numbers under a mask.
        parts = (row for part in data for row in (part if isinstance(part, list) else [part]))
        if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
            raise InputError("some values are masked: drop those rows, or impute them")
        with convert_value_errors():
            return validate_data(self, *data, **options)

    def _get_initial_rulebase(self) -> RuleBase | None:
        """Return the rule-base to tune, if there is one."""
        if self.rulebase is None:
            return None
        if given := [name for name in _LEARN_OPTIONS if getattr(self, name) is not None]:
            raise InputError(f"a given rule-base is tuned as it is: leave out {format_list(given)}")
        return to_rulebase(self.rulebase)

    def _read_training_data(
        self, initial: RuleBase | None, X: Any, y: Any, **options: Any
    ) -> tuple[Any, Any]:
        """Validate X and y. Return X as rows by the inputs of `initial`, or as `learn` takes it."""
        labels, specs = get_labels(X), get_input_specs(initial) if initial else None
        self._matches: list[tuple[int, str]] = []
        """For each input of the rule-base, the position and the unit of its column."""
        is_sparse = self._allows_sparse_method()
        options["ensure_all_finite"] = "allow-nan" if is_sparse else _get_finiteness_option(initial)
        if labels or (specs and any(spec.categories for spec in specs)):
            columns = read_table(X, specs, "X", infer_categories=is_sparse)
        else:
            columns = read_unlabeled_words(X) if is_sparse else []
        self._has_words = any(item.categories for item in specs or columns)
        if not columns:
            X, y = self._validate_arrays(X, y, dtype=float, ensure_min_samples=3, **options)
            return X, y
        names = list(map(flatten_label, labels))
        if specs and labels:
            self._matches = [(m.position, m.unit) for m in match_columns(tuple(labels), specs)]
        elif skipped := sorted(set(names).difference(column.label for column in columns)):
            kinds = "real numbers or words" if is_sparse else "real numbers"
            raise InputError(
                f"the columns {format_list(skipped)} of X must be {kinds}: drop or convert them"
            )
        rows, y = self._validate_arrays(stack_columns(columns), y, ensure_min_samples=3, **options)
        if labels:
            self.feature_names_in_, self.n_features_in_ = np.array(names, object), len(names)
        return rows if initial else X, y

    def _read_features(self, X: Any) -> Any:
        """Validate X, and return it as rows by the inputs of `engine_`, in their units."""
        labels, specs = get_labels(X), list(self.engine_.input_specs)
        names = list(getattr(self, "feature_names_in_", ()))
        finiteness = (
            "allow-nan" if self._allows_sparse_method() else _get_finiteness_option(self.rulebase_)
        )
        matches = self._matches or [(index, "") for index in range(len(specs))]
        if labels and (names or all(find_candidates(labels, specs))):
            if self.rulebase is None and labels == names:
                # Labels that differ only in case give names that match no column by themselves.
                specs = [
                    s._replace(name=labels[i]) for s, (i, _) in zip(specs, matches, strict=True)
                ]
            rows = read_rows(X, specs)
        else:
            if self._has_words and not (labels or isinstance(X, np.ndarray)):
                X = np.array(X, dtype=object)
            X = self._validate_arrays(
                X,
                reset=False,
                dtype=None if self._has_words else "numeric",
                ensure_all_finite=False,
            )
            pairs = zip(matches, specs, strict=True)
            rows = np.column_stack([convert_column(X[:, i], unit, s) for (i, unit), s in pairs])
        with convert_value_errors():
            return check_array(
                rows, dtype=float, ensure_all_finite=finiteness, estimator=self, input_name="X"
            )

    def _get_seed(self) -> Any:
        if isinstance(self.random_state, int | np.integer):
            return self.random_state
        with convert_value_errors():
            return check_random_state(self.random_state).randint(2**31 - 1)

    def _learn_rulebase(self, data: Dataset, weights: FloatArray, **options: Any) -> None:
        options |= {name: getattr(self, name) for name in _LEARN_OPTIONS}
        if self.method != "sparse" and not any(data.categories):
            # Clusters depend on the rows' order, and scikit-learn requires that weights do not.
            order = np.lexsort([*data.Y.T, *data.X.T])
            data, weights = data.select_rows(order), weights[order]
        self.result_ = learn(
            data,
            None,
            sample_weight=weights,
            cross_validate=False,
            seed=self._get_seed(),
            **options,
        )
        names, rulebase = make_variable_names(data), self.result_.rulebase
        positions = [names.index(variable.name) for variable in rulebase.inputs]
        self._matches = [(position, "") for position in positions]
        if self.result_.method == "sparse":
            rulebase = add_input_fallbacks(rulebase, data.X[:, positions], weights)
        self.rulebase_, self.engine_ = rulebase, compile(rulebase)
        self._engine_without_defaults = self.engine_

    def _tune_rulebase(
        self,
        initial: RuleBase,
        X: FloatArray,
        Y: FloatArray,
        weights: FloatArray,
        defaults: Mapping[str, float | str],
    ) -> None:
        """Tune to rows by outputs `Y`, then give the outputs `defaults` for their gaps."""
        rows = repeat_rows(weights)
        self.result_ = tune(
            initial,
            X[rows],
            Y[rows],
            move=self.move,
            pin=self.pin,
            width_limits=self.width_limits,
            seed=self._get_seed(),
        )
        self.rulebase_ = add_output_defaults(self.result_.rulebase, defaults)
        self.engine_ = compile(self.rulebase_)
        self._engine_without_defaults = compile(self.result_.rulebase)

    def _evaluate_rows(self, X: Any, outputs: Any, fallback: str) -> tuple[FloatArray, FloatArray]:
        """Return X as rows by inputs, and the results of `engine_` for the indices `outputs`."""
        check_is_fitted(self)
        rows = self._read_features(X)
        values, gaps = self._engine_without_defaults.evaluate(rows)
        if np.isnan(values[:, outputs]).any():
            values, row_errors = self.engine_.evaluate(rows)
            if np.isnan(values[:, outputs]).any():
                raise InputError(row_errors.message())
            message = gaps.message() if gaps else "no rule fires for some rows."
            warnings.warn(
                f"{message}\nFor those, the prediction is {fallback}.", FuzzyWarning, stacklevel=3
            )
        return rows, values[:, outputs]


def _get_finiteness_option(rulebase: RuleBase | None) -> bool | str:
    """Return scikit-learn's `ensure_all_finite`: NaN is valid if an input may be missing."""
    inputs = ir.resolve_rulebase(rulebase).inputs if rulebase else ()
    return "allow-nan" if any(variable.is_optional for variable in inputs) else True
