"""The form fields of a variable's declaration, of constants, and of options."""

from collections.abc import Iterator
from itertools import batched

from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import View
from fuzzylang.designer.views.fields import Field, make_button
from fuzzylang.designer.views.naming import make_unique_name
from fuzzylang.language.editing import numbers, variables
from fuzzylang.language.editing.buffer import get_option_sources
from fuzzylang.language.editing.renaming import rename_symbol
from fuzzylang.language.printer import format_written_number
from fuzzylang.model import Derived
from fuzzylang.model.options import CHOICES, SCOPES

_OPTION_CHOICES = CHOICES | {"hold": ("true", "false")}
_OPTIONS_PER_ROW = 5


def build_declaration_row(view: View, snapshot: Snapshot, name: str) -> list[Field]:
    """Return the fields of a variable's name, range, unit and formula."""
    variable, path = snapshot.rulebase.get_variables()[name], snapshot.get_variable_path(name)
    kind = type(variable).__name__
    rename = view.bind_edit(rename_symbol, name, None)
    fields = [Field("text", "Variable name", name, rename, f"{kind} name", width=160)]
    if not variable.categories:
        low, high = map(format_written_number, variable.range) if variable.range else ("", "")
        if snapshot.get_declaration(name).located.statement.tree.range:
            low, high = (snapshot.get_source((*path, "range", index)) for index in (0, 1))
        set_range = view.bind_edit(variables.set_range, name)
        # An output may have no range yet. The other bound then starts 1 away.
        fields += [
            Field("text", "Minimum", low, lambda s: set_range(s, high or f"{s} + 1"), "Minimum"),
            Field("text", "Maximum", high, lambda s: set_range(low or f"{s} - 1", s), "Maximum"),
            Field("text", "Unit", variable.unit, view.bind_edit(variables.set_unit, name), "Unit"),
        ]
    if isinstance(variable, Derived):
        source = snapshot.get_source(formula_path := (*path, "formula"))
        action = view.bind_edit(numbers.set_value, formula_path)
        fields.append(Field("text", "Formula", source, action, "Formula", width=220))
    return fields


def build_option_rows(view: View, snapshot: Snapshot, name: str | None) -> list[list[Field]]:
    """Return the fields of the options of the variable `name`, or of the system if it is None."""
    located = snapshot.get_declaration(name).located if name else snapshot.document.system
    scope = type(snapshot.rulebase.get_variables()[name]).__name__.lower() if name else "system"
    sources = get_option_sources(located) if located else {}

    def make_option(option: str) -> Field:
        edit = view.bind_edit(variables.set_option, name, option)
        value, choices = sources.get(option, ""), _OPTION_CHOICES.get(option, ())
        return Field(
            "select" if choices else "text",
            f"Option {option}",
            value,
            lambda source: edit(source.strip() or None),
            caption=option,
            choices=list(dict.fromkeys(("", *choices, value))),
            placeholder="(not set)",
            width=150,
        )

    return list(map(list, batched(map(make_option, SCOPES[scope]), _OPTIONS_PER_ROW, strict=False)))


def build_constant_rows(view: View, snapshot: Snapshot) -> Iterator[list[Field]]:
    """Yield a row for each constant, and the button that adds one."""
    for index, constant in enumerate(snapshot.rulebase.constants):
        name, path = constant.name, ("constants", index, "value")
        rename, set_value = (
            view.bind_edit(rename_symbol, name, None),
            view.bind_edit(numbers.set_value, path),
        )
        yield [
            Field("text", f"Name of constant {name}", name, rename, width=160),
            Field("text", f"Value of {name}", snapshot.get_source(path), set_value),
            make_button(
                f"Delete constant {name}", view.bind_edit(numbers.delete_constant, name), "close"
            ),
        ]
    name = make_unique_name("constant", snapshot.document.value_names)
    yield [
        make_button(
            "Add constant", view.bind_edit(numbers.add_constant, name, "1"), "add", shows_name=True
        )
    ]
