"""Matching column labels and keyword arguments to the names of variables."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.units import is_known_unit, is_same_unit
from fuzzylang.diagnostics import InputError, format_list, format_suggestion
from fuzzylang.model.names import normalize_name, sanitize_name, split_unit

_MAX_LABEL_LENGTH = 500
# pandas gives this label to an empty cell of a multi-level header.
_PLACEHOLDER = re.compile(r"Unnamed: \d+_level_\d+")
_FULL_WIDTH = str.maketrans("（）［］【】％", "()[][]%")
_NO_UNIT = ("", "-", "--", "–", "—")

type Rank = tuple[bool, bool, int]
"""Lower is closer: whether a name is generated, whether it omits levels, and the spelling."""


class Match(NamedTuple):
    """A column that matches a name."""

    position: int
    name: str
    """The part of the label that matched, without the unit."""
    unit: str
    """The unit that the label states, or ""."""


def split_label(text: str) -> tuple[str, str]:
    """Return the name and the unit in a label such as `Speed (m/s)` or `Load %`."""
    text = text.strip()
    plain = text.translate(_FULL_WIDTH)
    name, unit = (plain[:-1].strip(), "%") if plain.endswith("%") else split_unit(plain)
    name = text[: len(name)]
    return name, "" if unit in _NO_UNIT else unit


def join_label(name: str, unit: str) -> str:
    """Return the label that `split_label` splits into `name` and `unit`."""
    return f"{name} ({unit})" if unit else name


def strip_brackets(text: str) -> str:
    """Return the unit in a cell of a units row: `m/s`, `(m/s)` or `[m/s]`."""
    name, unit = split_unit(text.translate(_FULL_WIDTH))
    unit = text if name else unit
    return "" if unit in _NO_UNIT else unit


def is_unit(text: str) -> bool:
    """Return whether a header cell is evidently a unit: it is in brackets, or pint knows it."""
    return bool(text) and (not split_unit(text)[0] or is_known_unit(text))


def flatten_label(label: Any) -> str:
    """Return a label as one line. A multi-level label is joined, with its unit in brackets."""
    *upper, last = _get_levels(label) or [""]
    if upper and (last in _NO_UNIT or is_unit(last)):
        text, unit = " ".join(upper), strip_brackets(last)
        return text if unit == split_label(text)[1] else join_label(text, unit)
    return " ".join([*upper, last])


def _get_levels(label: Any) -> list[str]:
    if not isinstance(label, tuple):
        return [str(label).strip()]
    levels = (str(level).strip() for level in label if level is not None and level == level)
    return [level for level in levels if level and not _PLACEHOLDER.fullmatch(level)]


def _iterate_spellings(label: Any) -> Iterator[tuple[Rank, str, str, str]]:
    """Yield each rank and key by which a label can match, with the label's name and unit."""
    levels = _get_levels(label)
    for start, stop in combinations(range(len(levels) + 1), 2):
        text = " ".join(levels[start:stop])
        if not 0 < len(text) < _MAX_LABEL_LENGTH:
            continue
        name, unit = split_label(text)
        if stop < len(levels) and (not unit or is_unit(levels[-1])):
            unit = strip_brackets(levels[-1]) or unit
        if not unit and start:
            unit = split_label(levels[start - 1])[1]
        is_partial = stop - start < len(levels)
        for level, spelling in enumerate(
            (text, normalize_name(text), normalize_name(name.lstrip("#")))
        ):
            yield (False, is_partial, level), spelling, name, unit
        # These are the names that `learn` and `convert` generate from a label.
        for level, source in enumerate(dict.fromkeys((text, name)), 3):
            generated = sanitize_name(source, "")
            needs_prefix = not generated or generated[0] == "-"
            for prefix in ("", "input", "output") if needs_prefix else ("",):
                yield (True, is_partial, level), normalize_name(prefix + generated), source, unit


def find_candidates(labels: Sequence[Any], specs: Sequence[ColumnSpec]) -> list[list[Match]]:
    """Find the columns that match each name most closely.

    An exact label is closest, then one that differs in case, spaces, hyphens or underscores, then
    one with a unit. Among equals, a column in the variable's own unit is preferred.

    Parameters
    ----------
    labels
        A label for each column. A tuple holds the levels of a multi-level header.
    specs
        The columns to find.

    Returns
    -------
    list of list of Match
        For each specification: no match, one, or several that are equally close.
    """
    index: dict[str, list[tuple[Rank, Match]]] = {}
    for position, label in enumerate(labels):
        for rank, spelling, name, unit in _iterate_spellings(label):
            index.setdefault(spelling, []).append((rank, Match(position, name, unit)))
    return [_select_closest(index, spec) for spec in specs]


def _select_closest(index: dict[str, list[tuple[Rank, Match]]], spec: ColumnSpec) -> list[Match]:
    ranked = [entry for entry in index.get(spec.name, ()) if entry[0][2] == 0]
    ranked += [entry for entry in index.get(normalize_name(spec.name), ()) if entry[0][2] > 0]
    best = min((rank for rank, _ in ranked), default=None)
    matches = list({match.position: match for rank, match in ranked if rank == best}.values())
    same_unit = [match for match in matches if spec.unit and is_same_unit(match.unit, spec.unit)]
    return same_unit if len(same_unit) == 1 else matches


@functools.lru_cache(maxsize=256)
def match_columns(labels: tuple[Any, ...], specs: tuple[ColumnSpec, ...]) -> tuple[Match, ...]:
    """Return the one column for each specification. Other columns are ignored.

    Parameters
    ----------
    labels, specs
        As for `find_candidates`. The result is cached for each header.

    Raises
    ------
    InputError
        If a name matches no column, or several equally, or two names match one column.
    """
    candidates = find_candidates(labels, specs)
    for spec, matches in zip(specs, candidates, strict=True):
        if len(matches) > 1:
            duplicates = format_list(repr(labels[match.position]) for match in matches)
            raise InputError(f"the columns {duplicates} all match {spec.name}: keep one")
        if not matches:
            hint = format_suggestion(spec.name, map(str, labels), "The columns are")
            raise InputError(f'there is no column "{spec.name}"{": " if hint else ""}{hint}')
    names: dict[int, str] = {}
    for spec, (match,) in zip(specs, candidates, strict=True):
        if (other := names.setdefault(match.position, spec.name)) != spec.name:
            label = labels[match.position]
            raise InputError(f"the column {label!r} matches both {other} and {spec.name}")
    return tuple(matches[0] for matches in candidates)


@functools.lru_cache(maxsize=1024)
def find_name(label: Any, names: tuple[str, ...]) -> tuple[int, str] | None:
    """Return the index of the name that `label` matches and the label's unit, or None."""
    indices = {normalize_name(name): index for index, name in enumerate(names)}
    for rank, spelling, _, unit in sorted(_iterate_spellings(label)):
        if rank[2] > 0 and spelling in indices:
            return indices[spelling], unit
    return None


def resolve_name(label: Any, names: Sequence[str], kind: str) -> tuple[int, str]:
    """As `find_name`, but raise `InputError` if no name matches. `kind` is, say, "input"."""
    if match := find_name(label, tuple(names)):
        return match
    hint = format_suggestion(str(label), names, f"The {kind}s are")
    raise InputError(f'there is no {kind} "{label}": {hint}')


def bind_arguments[T](
    names: Sequence[str], arguments: Sequence[T], keywords: Mapping[str, T]
) -> tuple[list[T], list[str]]:
    """Assign the arguments of a call to the inputs.

    Parameters
    ----------
    names
        The names of the inputs.
    arguments, keywords
        Values by position, and values by label.

    Returns
    -------
    values, units
        For each input, its value and the unit that its keyword states, or "".

    Raises
    ------
    InputError
        If an input has no value or two, or a value has no input.
    """
    if len(arguments) == len(names) and not keywords:
        return list(arguments), [""] * len(names)
    if len(arguments) > len(names):
        given = f"{len(arguments)} were given"
        raise InputError(f"expected {len(names)} inputs ({format_list(names)}), but {given}")
    values, units = dict(enumerate(arguments)), [""] * len(names)
    for label, value in keywords.items():
        index, unit = resolve_name(label, names, "input")
        if index in values:
            raise InputError(f"{names[index]} is given twice")
        values[index], units[index] = value, unit
    if len(values) < len(names):
        missing = [name for index, name in enumerate(names) if index not in values]
        has_rows = arguments and hasattr(arguments[0], "__len__")
        hint = " For rows of inputs, use batch()." if has_rows else ""
        raise InputError(
            f"no value for {format_list(missing)}. The inputs are {format_list(names)}.{hint}"
        )
    return [values[index] for index in range(len(names))], units


def name_columns(labels: Sequence[str]) -> list[str]:
    """Return the text that names a new variable for each label: the label without its unit.

    The unit stays where only it tells two columns apart, as in `T (K)` and `T (F)`.
    """
    names = [split_label(label)[0] for label in labels]
    candidates = find_candidates(
        labels, [ColumnSpec(sanitize_name(name, "input")) for name in names]
    )
    return [
        name if name and [match.position for match in matches] == [position] else labels[position]
        for position, (name, matches) in enumerate(zip(names, candidates, strict=True))
    ]
