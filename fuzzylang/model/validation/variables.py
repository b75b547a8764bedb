"""Validation of a variable's range, categories, terms and `like`."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

from fuzzylang.diagnostics import Diagnostic, ModelPath, format_list, format_suggestion
from fuzzylang.model import names
from fuzzylang.model.validation.declarations import (
    make_error,
    validate_name,
    validate_shape,
    validate_value_name,
)
from fuzzylang.model.validation.type2 import validate_lower_membership
from fuzzylang.model.variables import Derived, Input, Partition, Term, Variable


def validate_variable(variable: Variable, path: ModelPath) -> Iterator[Diagnostic]:
    """Yield the errors in the declaration of one variable and its terms."""
    yield from validate_value_name(variable.name, (*path, "name"))
    if not variable.unit.isprintable():
        yield make_error("bad-value", (*path, "unit"), "a unit must be printable", "retype it.")
    if variable.categories:
        yield from _validate_categories(variable, (*path, "categories"))
    elif variable.range and not 0 < variable.range[1] - variable.range[0] < math.inf:
        message = "the range [{:g}, {:g}] has no finite, positive width".format(*variable.range)
        hint = "write [low, high], with low < high."
        yield make_error("bad-range", (*path, "range"), message, hint)
    partition_errors = list(_validate_partitions(variable, path))
    yield from partition_errors
    # The triangles of an invalid partition would each repeat its error.
    skipped = {name for run in variable.partitions for name in run} if partition_errors else set()
    declared = set(variable.categories)
    for index, term in enumerate(variable.terms):
        term_path = (*path, "terms", index)
        yield from validate_name(term.name, (*term_path, "name"))
        if term.name in declared:
            message = f'{variable.name} already has a term "{term.name}"'
            hint = "rename or remove one."
            yield make_error("duplicate-name", (*term_path, "name"), message, hint)
        declared.add(term.name)
        shape_errors = []
        if variable.categories or term.categories:
            yield from _validate_category_term(variable, term, term_path)
        elif term.shape is not None and term.name not in skipped:
            shape_errors = list(validate_shape(term.shape, term.parameters, term_path))
        yield from shape_errors
        if not 0 < term.height <= 1:
            message = f"a height of {term.height:g} is not a membership"
            hint = "keep it above 0 and at most 1."
            yield make_error("bad-value", (*term_path, "height"), message, hint)
        elif (
            term.is_type2
            and term.shape
            and not (shape_errors or variable.categories)
            # The terms of a partition would each repeat the error of the first.
            and not any(term.name in run[1:] for run in variable.partitions)
        ):
            yield from validate_lower_membership(term, term_path)


def validate_like(
    variable: Variable, source_name: str, variables: Mapping[str, Variable], path: ModelPath
) -> Iterator[Diagnostic]:
    """Yield an error unless `variable` can take the terms of the variable `source_name`."""
    source = variables.get(source_name)
    if source is None:
        hint = format_suggestion(
            source_name, variables.keys() - {variable.name}, "The variables are"
        )
        yield make_error("unknown-variable", path, f'there is no variable "{source_name}"', hint)
    elif set(source.categories) != set(variable.categories):
        message = f"{variable.name} and {source.name} do not have the same categories"
        yield make_error("bad-range", path, message, "declare the same ones, or remove `like`.")
    elif (source.range is None) != (variable.range is None):
        name = source.name if source.range is None else variable.name
        message = f"{name} needs a range, between which `like` maps the terms"
        yield make_error("bad-range", path, message, f"write: output {name} in [low, high]")


def _validate_categories(variable: Variable, path: ModelPath) -> Iterator[Diagnostic]:
    if isinstance(variable, Derived):
        message = "a derived variable is a number, so it cannot have categories"
        yield make_error("bad-range", path, message, "write [low, high].")
    elif len(variable.categories) < 2:
        message = f"{variable.name} needs two or more categories"
        yield make_error("bad-range", path, message, "list them all, as in {no, yes}.")
    declared: dict[str | float, str] = {}
    for index, category in enumerate(variable.categories):
        key = names.normalize_category(category)
        if key == "" or not category.isprintable() or any(c in ' "\\' for c in category):
            message = f'"{category}" cannot be a category'
            suggestion = names.sanitize_name(category, "my")
            hint = f'leave out spaces, quotes and backslashes: "{suggestion}".'
            yield make_error("bad-name", (*path, index), message, hint)
        elif key in declared:
            message = f'"{category}" is already declared, as "{declared[key]}"'
            hint = "remove one. Case, hyphens and underscores do not tell categories apart."
            yield make_error("duplicate-name", (*path, index), message, hint)
        declared.setdefault(key, category)


def _validate_category_term(
    variable: Variable, term: Term, path: ModelPath
) -> Iterator[Diagnostic]:
    if not variable.categories:
        message = f"{variable.name} has no categories"
        hint = f"declare them: input {variable.name} in {{{format_list(dict(term.categories))}}}"
        yield make_error("bad-parameters", (*path, "name"), message, hint)
    elif not isinstance(variable, Input):
        message = f"the classes of {variable.name} are its only terms"
        yield make_error("bad-parameters", (*path, "name"), message, "remove this term.")
    elif not term.categories:
        message = f"{variable.name} has categories, with no values between them"
        hint = f"give the degree of each: {term.name} = categories({variable.categories[0]} = 1)"
        yield make_error("bad-parameters", (*path, "name"), message, hint)
    else:
        listed = set()
        for index, (category, degree) in enumerate(term.categories):
            item_path = (*path, "categories", index)
            if category not in variable.categories:
                message = f'{variable.name} has no category "{category}"'
                hint = format_suggestion(category, variable.categories, "Its categories are")
                yield make_error("unknown-term", (*item_path, 0), message, hint)
            elif category in listed:
                message = f'"{category}" is listed twice'
                yield make_error("duplicate-name", item_path, message, "remove one.")
            elif not 0 <= degree <= 1:
                message = f"the degree of {category} must be from 0 to 1, got {degree:g}"
                hint = "divide all by the largest."
                yield make_error("bad-parameters", (*item_path, 1), message, hint)
            listed.add(category)


def _validate_partitions(variable: Variable, path: ModelPath) -> Iterator[Diagnostic]:
    if not variable.partitions:
        return
    index, actual_partitions = 0, []
    for item in variable.get_term_declarations():
        run = item.build_terms(variable.shoulders) if isinstance(item, Partition) else [item]
        if isinstance(item, Partition):
            if any(a >= b for a, b in pairwise(item.peaks)):
                peaks_path = (*path, "terms", index, "parameters")
                message = "the peaks of a partition must increase"
                hint = "list them from left to right."
                yield make_error("bad-parameters", peaks_path, message, hint)
            if tuple(run) == variable.terms[index : index + len(run)]:
                actual_partitions.append(item.names)
        index += len(run)
    if tuple(actual_partitions) != variable.partitions:
        message = f"the terms of {variable.name} are not the partitions that it lists"
        hint = "put a Partition among the terms, or pass partitions=()."
        yield make_error("bad-parameters", (*path, "partitions"), message, hint)
