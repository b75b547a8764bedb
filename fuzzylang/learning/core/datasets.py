"""Data sets: rows of inputs and targets, read from arrays, data frames and mappings of columns."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fuzzylang.data.arrays import FloatArray, fill_masked, to_real_array
from fuzzylang.data.columns import ColumnSpec, get_input_specs, get_output_specs
from fuzzylang.data.frames import Column, get_labels, normalize_table, read_columns
from fuzzylang.data.libraries import is_array, is_foreign, is_frame, is_instance
from fuzzylang.data.matching import (
    find_candidates,
    find_name,
    flatten_label,
    match_columns,
    name_columns,
)
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.model import RuleBase
from fuzzylang.model.names import find_category
from fuzzylang.model.variables import Variable


class Dataset(NamedTuple):
    """Rows by inputs, rows by outputs, and the names of the columns."""

    X: FloatArray
    Y: FloatArray
    input_names: list[str]
    output_names: list[str]
    units: Sequence[str] = ()
    """The unit that the data states for each input, and then for each output."""
    skipped_labels: Sequence[str] = ()
    """The labels of the columns that could not be read."""
    categories: Sequence[tuple[str, ...]] = ()
    """Of each input, and then of each output. A column with categories holds their indices."""
    has_fixed_inputs: bool = False
    """Whether every column must become an input, as it is matched by position or was asked for."""

    def get_input_categories(self) -> list[tuple[str, ...]]:
        """Return the categories of each input; none for a numeric one."""
        return list(self.categories[: len(self.input_names)]) or [()] * len(self.input_names)

    def get_output_categories(self) -> list[tuple[str, ...]]:
        """Return the classes of each output; none for a numeric one."""
        return list(self.categories[len(self.input_names) :]) or [()] * len(self.output_names)

    def select_inputs(self, indices: Sequence[int]) -> Dataset:
        """Return the data set with only the inputs at `indices`."""
        count = len(self.input_names)
        kept = [*indices, *range(count, count + len(self.output_names))]
        return self._replace(
            X=self.X[:, indices],
            input_names=[self.input_names[index] for index in indices],
            units=self.units and [self.units[index] for index in kept],
            categories=self.categories and [self.categories[index] for index in kept],
        )

    def select_rows(self, rows: Any) -> Dataset:
        """Return the data set with only the rows that an index, slice or mask selects."""
        return self._replace(X=self.X[rows], Y=self.Y[rows])

    def assign_units(self, rulebase: RuleBase) -> RuleBase:
        """Return a rule-base that was learned from this data set, with its units."""
        if not any(self.units):
            return rulebase
        pairs = zip((*rulebase.inputs, *rulebase.outputs), self.units, strict=True)
        variables = [v.replace(unit=unit if unit.isprintable() else "") for v, unit in pairs]
        count = len(rulebase.inputs)
        return rulebase.replace(inputs=variables[:count], outputs=variables[count:])


def get_column_labels(data: Any) -> list[Any]:
    """Return the labels of a table's columns, or the name of a series, or else none."""
    if labels := get_labels(data):
        return labels
    name = getattr(data, "name", None)
    return [name] if name and isinstance(name, str | tuple) and len(data.shape) == 1 else []


def read_table(
    data: Any,
    specs: Sequence[ColumnSpec] | None,
    argument_name: str,
    infer_categories: bool = False,
) -> list[Column]:
    """Read the columns of an array or a table.

    Parameters
    ----------
    data
        Rows by columns, a single column, or a table with labels.
    specs
        The columns to read and convert, or None for all that are numeric.
    argument_name
        The name of the argument, for messages.
    infer_categories
        As for `read_columns`.

    Returns
    -------
    list of Column

    Raises
    ------
    InputError
        If a column is missing or cannot be converted, or an array has the wrong shape.
    """
    if specs and is_instance(data, "xarray", "DataArray"):
        data = normalize_table(data, tuple(specs))
    if get_labels(data):
        if not (columns := read_columns(data, specs, infer_categories=infer_categories)):
            raise InputError(f"{argument_name} has no column of numbers")
        return columns
    if infer_categories and (inferred := read_unlabeled_words(data)):
        return inferred
    has_categories = any(spec.categories for spec in specs or ())
    if is_foreign(data) and is_array(data):
        table = data
    elif has_categories:
        table = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    else:
        table = to_real_array(data, argument_name)
    shape, names = (
        getattr(table, "shape", None) or np.shape(table),
        [spec.name for spec in specs or ()],
    )
    if len(shape) == 1 and len(names) <= 1:
        label = flatten_label(next(iter(get_column_labels(data)), ""))
        spec = specs[0] if specs else ColumnSpec("")
        # The column is selected by position, and its own label may state a unit.
        column = read_columns(
            {label or argument_name: table}, [spec._replace(name=label or argument_name)]
        )[0]
        return [column._replace(label=spec.name or label)]
    if len(shape) != 2 or not shape[1] or (names and shape[1] != len(names)):
        expected = f"(n, {len(names)}), for {format_list(names)}" if names else "(rows, columns)"
        raise InputError(f"{argument_name} must have the shape {expected}, not {shape}")
    if specs and has_categories and isinstance(table, np.ndarray):
        table = dict(zip(names, table.T, strict=True))
    return read_columns(table, specs or [ColumnSpec("")] * shape[1])


def read_unlabeled_words(data: Any) -> list[Column]:
    """Return the columns of an array or a series; or none unless one holds words or booleans."""
    if not hasattr(data, "__len__") or (is_foreign(data) and is_array(data) and np.ndim(data) != 1):
        return []
    table = np.array(data, object) if isinstance(data, list | tuple) else data
    if isinstance(table, np.ndarray) and (table.dtype.kind not in "bOUT" or table.ndim > 2):
        return []
    label = flatten_label(next(iter(get_column_labels(data)), ""))
    arrays = list(table.T) if isinstance(table, np.ndarray) and table.ndim == 2 else [table]
    if is_frame(data):
        arrays = [data[position] for position in data.columns]
    named = {str(index): array for index, array in enumerate(arrays)}
    columns = read_columns(named, infer_categories=True)
    if len(columns) < len(arrays) or not any(column.categories for column in columns):
        return []
    return [column._replace(label=label) for column in columns]


def read_matrix(
    data: Any, columns: Sequence[str | Variable] | None, argument_name: str
) -> tuple[FloatArray, list[str]]:
    """As `read_table`, for names or variables. Return rows by columns, and their labels."""
    specs = list(map(ColumnSpec.from_variable, columns)) if columns else None
    if (
        specs
        and type(data) is np.ndarray
        and data.dtype.kind == "f"
        and data.shape[1:] == (len(specs),)
    ):
        return fill_masked(to_real_array(data, argument_name)), [spec.name for spec in specs]
    result = read_table(data, specs, argument_name)
    return stack_columns(result), [column.label for column in result]


def read_dataset(
    X: Any, y: Any, inputs: Sequence[str] | None = None, *, infer_categories: bool = False
) -> Dataset:
    """Read the data for a new model, whose variables are named after the columns.

    Parameters
    ----------
    X
        An array or a table; or a `Dataset`, which is returned as it is.
    y
        The target columns, or the names of columns of `X`.
    inputs
        The columns of `X` to read. By default, all numeric ones that are not targets.
    infer_categories
        As for `read_columns`. With it, `y` may be a list with the class of each row.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If a column is missing or is not numeric, or the row counts differ.
    """
    if isinstance(X, Dataset):
        return X
    _validate_not_path(X)
    labels = [flatten_label(label) for label in get_column_labels(X)]
    if _is_name_list(y) and not (infer_categories and _is_label_list(y, labels)):
        specs = tuple(map(ColumnSpec, [y] if isinstance(y, str) else y))
        targets = _read_named_targets(X, specs, infer_categories)
        target_labels = [labels[m.position] for m in match_columns(tuple(get_labels(X)), specs)]
    else:
        targets, target_labels = read_table(y, None, "y", infer_categories), []
    columns = read_table(
        X, list(map(ColumnSpec, inputs)) if inputs else None, "X", infer_categories
    )
    if not (columns := [c for c in columns if inputs or c.label not in target_labels]):
        raise InputError("there is no column of numbers for an input, beside the target")
    rows, values = _stack_dataset(columns, targets)
    header = list(dict.fromkeys([*labels, *(t.label for t in targets if not target_labels)]))
    names = dict(zip(header, name_columns(header), strict=True))
    used = {*target_labels, *(column.label for column in columns)}
    return Dataset(
        rows,
        values,
        _name_variables(columns, names, "x"),
        _name_variables(targets, names, "y"),
        [column.unit for column in (*columns, *targets)],
        [label for label in labels if label not in used],
        [column.categories for column in (*columns, *targets)],
        has_fixed_inputs=bool(inputs) or not get_labels(X),
    )


def find_named_outputs(rulebase: RuleBase, labels: Sequence[Any]) -> list[str]:
    """Return the names of the outputs that match any of `labels`."""
    specs = get_output_specs(rulebase)
    candidates = find_candidates(labels, specs)
    return [spec.name for spec, matches in zip(specs, candidates, strict=True) if matches]


def match_targets(rulebase: RuleBase, labels: Sequence[Any]) -> dict[str, ColumnSpec]:
    """Assign target columns to outputs: by name, or in order if none is named after an output.

    Returns
    -------
    dict
        For the output of each label, in that order, the specification of its column.

    Raises
    ------
    InputError
        If only some labels name an output, or unnamed ones are not one for each output.
    """
    specs = get_output_specs(rulebase)
    names = tuple(spec.name for spec in specs)
    indices = [match[0] for label in labels if (match := find_name(label, names))]
    if not indices and len(labels) != len(names):
        raise InputError(f"y must have a column for each of {format_list(names)}, or their names")
    if indices and len(set(indices)) < len(labels):
        raise InputError(f"name each column of y after one of the outputs: {format_list(names)}")
    pairs = zip(indices or range(len(names)), labels, strict=True)
    return {names[index]: specs[index]._replace(name=label) for index, label in pairs}


def read_targets(rulebase: RuleBase, X: Any, y: Any) -> dict[str, Column]:
    """Return the target column of each output that has one, in the output's unit.

    `X` and `y` are as for `read_rulebase_dataset`.
    """
    specs = {spec.name: spec for spec in get_output_specs(rulebase)}
    if _is_name_list(y) and not _has_class_labels(y, specs.values()):
        specs = match_targets(rulebase, [y] if isinstance(y, str) else y)
        return dict(zip(specs, _read_named_targets(X, tuple(specs.values())), strict=True))
    source = X if y is None else y
    labels = get_labels(X) if y is None else get_column_labels(y)
    if named := find_named_outputs(rulebase, labels):
        specs = {name: specs[name] for name in named}
    elif y is None:
        raise InputError(f"give y, or a column of X that is named after {format_list(specs)}")
    elif get_labels(y) and len(labels) == len(specs) == 1:
        specs = match_targets(rulebase, [str(labels[0])])
    return dict(zip(specs, read_table(source, list(specs.values()), "y"), strict=True))


def read_rulebase_dataset(rulebase: RuleBase, X: Any, y: Any) -> Dataset:
    """Read the data for a rule-base, in the order and the units of its variables.

    Parameters
    ----------
    rulebase
        Its variables select the columns.
    X
        An array of rows by inputs, or a table.
    y
        The target columns; the names of columns of `X`; or None for those named after outputs.

    Returns
    -------
    Dataset
        An output with no column has NaN targets.

    Raises
    ------
    InputError
        If a column is missing or cannot be converted, or the row counts differ.
    """
    _validate_not_path(X)
    targets = read_targets(rulebase, X, y)
    columns = read_table(X, get_input_specs(rulebase), "X")
    rows, values = _stack_dataset(columns, list(targets.values()))
    inputs, outputs = ([v.name for v in vs] for vs in (rulebase.inputs, rulebase.outputs))
    Y = np.full((len(rows), len(outputs)), np.nan)
    Y[:, [outputs.index(name) for name in targets]] = values
    return Dataset(rows, Y, inputs, outputs)


def _read_named_targets(
    X: Any, specs: tuple[ColumnSpec, ...], infer_categories: bool = False
) -> list[Column]:
    if not (labels := get_labels(X)):
        raise InputError("y is text: give numbers, or name a column of a data frame X")
    if len({match.position for match in match_columns(tuple(labels), specs)}) < len(specs):
        raise InputError(f"a column is named twice, among {format_list(s.name for s in specs)}")
    return read_columns(X, specs, infer_categories=infer_categories)


def stack_columns(columns: Sequence[Column]) -> FloatArray:
    """Return the columns as one array of rows by columns."""
    return np.column_stack([column.values for column in columns])


def _stack_dataset(
    inputs: Sequence[Column], targets: Sequence[Column]
) -> tuple[FloatArray, FloatArray]:
    rows, values = stack_columns(inputs), stack_columns(targets)
    if len(rows) != len(values):
        raise InputError(f"X has {len(rows):,} rows, but y has {len(values):,}")
    return rows, values


def _name_variables(columns: Sequence[Column], names: dict[str, str], letter: str) -> list[str]:
    if any(column.label for column in columns):
        return [names.get(column.label, column.label) for column in columns]
    return [letter] if len(columns) == 1 else [f"{letter}{i + 1}" for i in range(len(columns))]


def _validate_not_path(X: Any) -> None:
    if isinstance(X, str | os.PathLike):
        raise InputError("X must hold the rows, not name a file: read it, as with pandas.read_csv")


def _is_name_list(y: Any) -> bool:
    return isinstance(y, str) or (isinstance(y, list | tuple) and bool(y) and isinstance(y[0], str))


def _is_label_list(y: Any, labels: Sequence[str]) -> bool:
    """Return whether a list of strings is too long, or too repetitive, to name columns."""
    return not isinstance(y, str) and len(y) > 2 and (len(y) > len(labels) or len(set(y)) < len(y))


def _has_class_labels(y: Any, specs: Iterable[ColumnSpec]) -> bool:
    """Return whether a list of strings holds a class for each row, and not names of columns."""
    classes = (spec.categories for spec in specs if spec.categories)
    return not isinstance(y, str) and any(find_category(c, y[0]) is not None for c in classes)


def compute_standard_deviation(values: FloatArray) -> float:
    """Return the standard deviation without NaNs, or 0 if the values differ only by rounding."""
    known = values[~np.isnan(values)]
    size = float(np.abs(known).max(initial=0))
    if not size or np.ptp(known / size) < 1e-15:
        return 0.0
    return size * float(np.std(known / size))


def shuffle_indices(row_count: int, seed: int) -> Any:
    """Return a permutation of the row indices that depends only on `seed`."""
    return np.random.default_rng(validate_integer("seed", seed, 0)).permutation(row_count)


def validate_integer(name: str, value: Any, minimum: int) -> int:
    """Return the argument `name` as an int. Raise `InputError` unless it is one >= `minimum`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, got {value!r}")
    return int(value)
