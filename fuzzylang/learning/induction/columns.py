"""Selection of the rows and columns of a data set that a rule-base is learned from."""

import re
from typing import Any

import numpy as np

from fuzzylang.data.arrays import FloatArray
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.learning.core.datasets import Dataset
from fuzzylang.learning.core.results import describe_skipped_rows
from fuzzylang.learning.induction.scaling import make_variable_names
from fuzzylang.model import RuleBase
from fuzzylang.model.variables import compute_category_codes

MIN_ROWS = 3
_MIN_IDENTIFIER_COUNT = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|key)|id[\W_].*|index|row(.?(number|names?|no))?|no|unnamed-0)"
    r"|.*[a-z]I[Dd]"
)


def is_identifier(name: str, values: FloatArray, is_text: bool, has_classes: bool) -> bool:
    """Return whether a column names its rows, and so cannot predict anything on new ones.

    That is mostly distinct text; mostly distinct integers under a name such as `id`; or the row
    number, if the target is a class, by which tables are often sorted.
    """
    is_named = _IDENTIFIER_NAME.fullmatch(name[-100:]) is not None
    values = values[~np.isnan(values)]
    if len(values) < _MIN_IDENTIFIER_COUNT or (values != np.rint(values)).any():
        return False
    if is_text or is_named:
        return len(np.unique(values)) > max(len(values) / 2, _MIN_IDENTIFIER_COUNT - 1)
    return has_classes and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def drop_identifiers(data: Dataset) -> tuple[Dataset, list[str]]:
    """Return the data set without its identifier columns, and a note on them."""
    if data.has_fixed_inputs or len(data.input_names) < 2:
        return data, []
    has_classes = any(data.get_output_categories())
    columns = zip(data.input_names, data.X.T, data.get_input_categories(), strict=True)
    is_dropped = [is_identifier(name, x, bool(c), has_classes) for name, x, c in columns]
    return drop_inputs(data, is_dropped, "that look like identifiers")


def drop_inputs(data: Dataset, is_dropped: list[bool], reason: str) -> tuple[Dataset, list[str]]:
    """Return the data set without some inputs, and a note. Raise `InputError` if none remains."""
    if not (names := [n for n, drop in zip(data.input_names, is_dropped, strict=True) if drop]):
        return data, []
    note = f"left out the columns {reason}: {format_list(names)}"
    if all(is_dropped):
        raise InputError(f"there is no column for an input, beside the target; {note}")
    return data.select_inputs([i for i, drop in enumerate(is_dropped) if not drop]), [note]


def select_columns(data: Dataset, rulebase: RuleBase) -> tuple[FloatArray, FloatArray]:
    """Return rows by the inputs, and by the outputs, of a rule-base learned from `data`."""
    names = make_variable_names(data)
    columns = dict(zip(names, [*data.X.T, *data.Y.T], strict=True))
    categories = [*data.get_input_categories(), *data.get_output_categories()]
    for name, items in zip(names, categories, strict=True):
        if items:
            indices = np.nan_to_num(columns[name], nan=-1).astype(np.intp)
            columns[name] = np.array([*compute_category_codes(items), np.nan])[indices]
    X, Y = ([columns[v.name] for v in side] for side in (rulebase.inputs, rulebase.outputs))
    return np.column_stack(X), np.column_stack(Y)


def find_usable_rows(data: Dataset, allows_missing: bool) -> tuple[Any, list[str]]:
    """Return a mask of the rows with a target and finite inputs, and a note on the others."""
    inputs = np.isinf(data.X) if allows_missing else ~np.isfinite(data.X)
    is_invalid = np.column_stack([inputs, ~np.isfinite(data.Y)])
    is_usable = ~is_invalid.any(axis=1)
    counts = zip(is_invalid.sum(axis=0), [*data.input_names, *data.output_names], strict=True)
    summary = format_list((f"{n:,} in {name}" for n, name in sorted(counts, reverse=True) if n), 3)
    kind = "infinite or missing" if allows_missing and inputs.any() else "missing"
    notes = describe_skipped_rows(int((~is_usable).sum()), f"with {kind} values ({summary})")
    if is_usable.sum() < MIN_ROWS:
        hint = f"; {notes[0]}. Fill or drop those columns" if notes else ""
        raise InputError(f"learning needs at least {MIN_ROWS} rows, got {is_usable.sum()}{hint}")
    return is_usable, notes
