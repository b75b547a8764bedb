"""The difference in behaviour between two rule-bases."""

import math
from dataclasses import replace
from typing import Any

from fuzzylang import ir
from fuzzylang.analysis.changes import list_changes
from fuzzylang.analysis.missing_inputs import (
    MAX_COMBINED_INPUTS,
    assume_missing,
    find_optional_inputs,
    list_missing_cases,
    mark_missing,
)
from fuzzylang.analysis.requirements import list_attempts
from fuzzylang.analysis.verification import (
    QUICK_OPTIONS,
    Domain,
    OutputDifference,
    SearchOptions,
    clear_held_defaults,
    compare_outputs,
)
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.model.names import normalize_name
from fuzzylang.model.rules import MISSING

_MAX_INTERPRETED_STAGES = 4
"""With more stages, an interpreted search of each takes longer than loading Numba."""


def compare_rulebases(
    old: RuleBaseLike,
    new: RuleBaseLike,
    domain: Domain | None = None,
    *,
    tolerance: float | None = None,
    options: SearchOptions | None = None,
) -> dict[str, OutputDifference]:
    """Find the largest change of each output, and the regions in which it changes.

    Variables and categories are matched by name. An input takes the values that both rule-bases
    allow, and is also missing if both treat that alike. A result that `hold` repeats counts as
    no result. If an input's `outside` differs, values beyond its range are searched too.

    Parameters
    ----------
    old, new
        Each a rule-base, an engine or a path, in any format.
    domain
        As for `compute_bounds`.
    tolerance
        The difference that counts as none; by default 1e-4 of each old output's range.
    options
        The step limit for each output, and a progress callback.

    Returns
    -------
    dict of str to OutputDifference
        For each output that both have, by its old name. A missing input is None in a `point`, and
        ("missing",) in a region.

    Raises
    ------
    RuleBaseError
        If a file cannot be loaded.
    InputError
        If an input has no value that both allow, or has categories in only one rule-base.
    """
    old, new = to_rulebase(old), to_rulebase(new)
    before, after = ir.resolve_rulebase(old), ir.resolve_rulebase(new)
    new_names = _match_optional_inputs(before, after, domain or {})
    differences: dict[str, OutputDifference] = {}
    for names in list_missing_cases(list(new_names)):
        systems = (
            assume_missing(before, names),
            assume_missing(after, [new_names[x] for x in names]),
        )
        results = _compare_systems(*systems, domain, tolerance, options)
        # Where only one system holds its result, even an equal `default` does not make them equal.
        cleared = clear_held_defaults(systems[0]), clear_held_defaults(systems[1])
        if cleared[0] is not systems[0] and cleared[1] is not systems[1]:
            held = _compare_systems(*cleared, domain, tolerance, options)
            results = {
                name: result if result.is_different else _add_case(result, held[name], ())
                for name, result in results.items()
            }
        for name, result in results.items():
            differences[name] = _add_case(differences[name], result, names) if names else result
    if wider := _widen_domain(before, after, domain or {}):
        results = compare_outputs(before, after, wider, tolerance, options=QUICK_OPTIONS)
        for name, result in results.items():
            if result.is_different and not differences[name].is_different:
                differences[name] = _add_case(differences[name], result, ())
    if len(new_names) > MAX_COMBINED_INPUTS and list_changes(old, new):
        return {name: replace(item, upper_bound=math.inf) for name, item in differences.items()}
    return differences


def _compare_systems(
    old: ir.System,
    new: ir.System,
    domain: Domain | None,
    tolerance: float | None,
    options: SearchOptions | None,
) -> dict[str, OutputDifference]:
    attempts = list_attempts(options)
    for attempt in attempts[-1:] if len(new.stages) > _MAX_INTERPRETED_STAGES else attempts:
        results = compare_outputs(old, new, domain, tolerance, options=attempt)
        if all(result.is_equivalent for result in results.values()):
            break
    return results


def _widen_domain(old: ir.System, new: ir.System, domain: Domain) -> Domain:
    """Return `domain`, extended beyond the range of each input whose `outside` differs, or {}."""
    settings = {normalize_name(variable.name): variable.outside for variable in new.inputs}
    restricted = set(map(normalize_name, domain))
    wider = {
        v.name: (2 * v.range[0] - v.range[1], 2 * v.range[1] - v.range[0])
        for v in old.inputs
        if not v.categories
        and (key := normalize_name(v.name)) not in restricted
        and settings.get(key, v.outside) != v.outside
    }
    return {**domain, **wider} if wider else {}


def _match_optional_inputs(old: ir.System, new: ir.System, domain: Domain) -> dict[str, str]:
    """Return the new name of each input whose missing value is a case of its own."""

    def get_key(variable: ir.Input) -> tuple[str, bool, float | None]:
        return normalize_name(variable.name), variable.skips_missing, variable.missing_value

    special = {get_key(v) for s in (old, new) for v in find_optional_inputs(s, s.outputs)}
    restricted = set(map(normalize_name, domain))
    names = {key: v.name for v in new.inputs if (key := get_key(v)) in special}
    return {
        variable.name: names[key]
        for variable in old.inputs
        if (key := get_key(variable)) in names and key[0] not in restricted
    }


def _add_case(
    total: OutputDifference, case: OutputDifference, names: tuple[str, ...]
) -> OutputDifference:
    """Merge the result of the case in which the inputs `names` are missing into `total`."""
    point: Any = case.point and mark_missing(case.point, names)
    is_larger = case.max_difference > total.max_difference
    regions = (region | dict.fromkeys(names, (MISSING,)) for region in case.regions)
    return replace(
        replace(case, point=point) if is_larger else total,
        upper_bound=max(total.upper_bound, case.upper_bound),
        regions=(*total.regions, *regions),
    )
