"""Validation of names, options and shapes, which needs nothing else of the rule-base."""

import math
from collections.abc import Callable, Iterator, Sequence

from fuzzylang.diagnostics import Diagnostic, ModelPath, format_suggestion
from fuzzylang.model import names
from fuzzylang.model.options import CHOICES, MAX_SAMPLES, SCOPES, SKIP, Options
from fuzzylang.shapes import SHAPES

_PARAMETER_CONSTRAINTS: dict[str, tuple[Callable[[float], bool], str]] = {
    "width": (lambda value: value > 0, "must be positive"),
    "exponent": (lambda value: value > 0, "must be positive"),
    "rate": (lambda value: value != 0, "cannot be 0"),
    "level": (lambda value: 0 <= value <= 1, "must be from 0 to 1"),
}
_NUMERIC_OPTIONS = ("defuzzifier", "samples", "outside", "implication", "type-reduction")
"""These have no meaning for a variable with categories."""
_CATEGORY_OPTIONS = {"unknown": "categories", "temperature": "classes"}


def make_error(code: str, path: ModelPath, message: str, hint: str) -> Diagnostic:
    """Return an error on the part of the rule-base at `path`."""
    return Diagnostic(code, "error", message, hint, path=path)


def validate_name(name: str, path: ModelPath) -> Iterator[Diagnostic]:
    """Yield an error unless `name` is one word that is not a keyword."""
    if not names.is_name(name):
        hint = (
            "a name starts with a letter, goes on with letters, digits, - and _, and is no "
            f'keyword. Try "{names.sanitize_name(name, "my")}".'
        )
        yield make_error("bad-name", path, f'"{name}" cannot be a name', hint)


def validate_label(label: str | None, path: ModelPath) -> Iterator[Diagnostic]:
    """Yield an error unless `label` is absent, a name or a whole number."""
    if label is not None and not (label.isascii() and label.isdigit()):
        yield from validate_name(label, path)


def validate_value_name(name: str, path: ModelPath) -> Iterator[Diagnostic]:
    """As `validate_name`, for a variable or constant, which formulas must be able to read."""
    yield from validate_name(name, path)
    if name == "pi":
        yield make_error("bad-name", path, "pi is the number", "choose another name.")


def validate_choice(option: str, value: str, path: ModelPath) -> Iterator[Diagnostic]:
    """Yield an error unless `value` is one of the choices of `option`."""
    if value not in CHOICES[option]:
        message = f'{option} cannot be "{value}"'
        yield make_error("bad-option", path, message, format_suggestion(value, CHOICES[option]))


def validate_options(
    options: Options, scope: str, path: ModelPath, categories: Sequence[str] = ()
) -> Iterator[Diagnostic]:
    """Yield the errors in the options of a statement of the kind `scope`."""
    statement = "derived variable" if scope == "derived" else scope
    for name, value in options.get_explicit_options().items():
        option_path = (*path, "options", name)
        if name not in SCOPES[scope]:
            message = f'"{name}" is not an option of this {statement}'
            scopes = " or ".join(other for other in SCOPES if name in SCOPES[other])
            yield make_error("bad-option", option_path, message, f"set it on the {scopes}.")
        elif categories and name in _NUMERIC_OPTIONS:
            message = f'"{name}" is not an option of an {scope} with categories'
            yield make_error("bad-option", option_path, message, "remove the option.")
        elif (name, value) == ("outside", "error") and scope in ("output", "derived"):
            message = f'outside cannot be "error" on this {statement}'
            yield make_error("bad-option", option_path, message, "use keep or clamp.")
        elif name in _CATEGORY_OPTIONS and not categories:
            message = f'"{name}" is an option of an {scope} with {_CATEGORY_OPTIONS[name]}'
            yield make_error("bad-option", option_path, message, "remove the option.")
        elif name in CHOICES:
            yield from validate_choice(name, value, option_path)
        elif name == "samples" and not (2 <= value <= MAX_SAMPLES and value % 1 == 0):
            message = f"samples must be from 2 to {MAX_SAMPLES:,}, and whole"
            hint = "leave it out for the exact result."
            yield make_error("bad-option", option_path, message, hint)
        elif name == "temperature" and not value > 0:
            message = f"temperature must be positive, got {value:g}"
            yield make_error("bad-option", option_path, message, "for example: temperature = 0.2")
        elif (scope, name) == ("system", "missing") and value != SKIP:
            message = f"missing can only be {SKIP} on the system"
            yield make_error("bad-option", option_path, message, "set a value on each input.")
        elif name in ("default", "missing"):
            yield from _validate_substitute(name, value, categories, option_path)


def _validate_substitute(
    option: str, value: float | str, categories: Sequence[str], path: ModelPath
) -> Iterator[Diagnostic]:
    """Validate `default` or `missing`: a value of the variable, or the option's one keyword."""
    keyword = "nan" if option == "default" else SKIP
    if value == keyword:
        return
    if not categories and isinstance(value, str):
        message = f'{option} cannot be "{value}"'
        yield make_error("bad-option", path, message, f"write a number, or {keyword}.")
    elif categories and names.find_category(categories, value) is None:
        text = str(value).removesuffix(".0")
        hint = format_suggestion(text, [*categories, keyword])
        yield make_error("bad-option", path, f'{option} cannot be "{text}"', hint)


def validate_shape(name: str, values: Sequence[float], path: ModelPath) -> Iterator[Diagnostic]:
    """Yield the errors in the name and parameters of a shape."""
    if name not in SHAPES:
        hint = format_suggestion(name, [*SHAPES, "partition"], "The shapes are")
        yield make_error("unknown-shape", (*path, "shape"), f'there is no shape "{name}"', hint)
        return
    shape, path = SHAPES[name], (*path, "parameters")
    count = len(shape.parameters)
    usage = f"write {name}({', '.join(shape.parameters)}{', ...' if shape.is_variadic else ''})"
    if not values or (len(values) % count if shape.is_variadic else len(values) != count):
        expected = "pairs of" if shape.is_variadic else count
        message = f"{name} takes {expected} numbers, not {len(values)}"
        yield make_error("bad-parameters", path, message, f"{usage}.")
        return
    kinds = shape.get_parameter_kinds(values)
    for index, (value, kind) in enumerate(zip(values, kinds, strict=True)):
        if kind != "position":
            is_allowed, constraint = _PARAMETER_CONSTRAINTS[kind]
            if not is_allowed(value):
                message = f"the {shape.parameters[index % count]} of {name} {constraint}"
                yield make_error("bad-parameters", (*path, index), message, f"{usage}.")
    positions = [value for value, kind in zip(values, kinds, strict=True) if kind == "position"]
    if shape.is_ordered and positions != sorted(positions):
        message = f"the numbers of {name} are out of order"
        yield make_error("bad-parameters", path, message, f"{usage}, from left to right.")
    elif shape.has_distinct_positions and positions[0] == positions[1]:
        message = f"the {' and '.join(shape.parameters)} of {name} must differ"
        yield make_error("bad-parameters", path, message, "for a step, write points(x, 0, x, 1).")
    elif max(positions) - min(positions) == math.inf:
        yield make_error("bad-parameters", path, f"this {name} is too wide", "use smaller numbers.")
