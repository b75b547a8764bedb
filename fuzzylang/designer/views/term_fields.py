"""The form fields of a variable's terms and categories."""

from collections.abc import Iterator
from functools import partial

from fuzzylang.designer.drawing import get_term_color
from fuzzylang.designer.snapshot import Snapshot
from fuzzylang.designer.views.base import View
from fuzzylang.designer.views.fields import Field, make_button
from fuzzylang.designer.views.naming import make_unique_name
from fuzzylang.diagnostics import ModelPath
from fuzzylang.language.editing import numbers, terms
from fuzzylang.language.editing.buffer import get_option_sources, get_source
from fuzzylang.language.editing.renaming import rename_symbol
from fuzzylang.language.option_builder import OPTIONS_BY_SCOPE
from fuzzylang.language.printer import format_written_number
from fuzzylang.language.statement import LocatedStatement
from fuzzylang.model import Output, Term
from fuzzylang.shapes import SHAPES

_NAME_WIDTH, _SHAPE_WIDTH = 104, 104


class TermFields:
    """Builds a row for each term. `expanded` has the terms whose options are shown too."""

    def __init__(self, view: View, snapshot: Snapshot, name: str, expanded: set[str]) -> None:
        self._view, self._snapshot, self._name, self._expanded = view, snapshot, name, expanded
        self._variable = snapshot.rulebase.get_variables()[name]
        self._owners = snapshot.document.terms_by_variable[name]
        resolved = snapshot.system.variables[snapshot.system.variable_indices[name]]
        self._colors = {term: get_term_color(i) for term, i in resolved.term_indices.items()}
        self._categories = resolved.categories

    def build_rows(self) -> Iterator[list[Field]]:
        """Yield the rows of the inherited terms, the categories, the terms, and the buttons."""
        bind, name, variable = self._view.bind_edit, self._name, self._variable
        if variable.like:
            inherited = ", ".join(term for term, owner in self._owners.items() if owner != name)
            yield [Field("label", f"From {variable.like}: {inherited}")]
        kind = "class" if isinstance(variable, Output) else "category"
        for category in self._categories:
            if self._owners[category] == name:
                yield self._build_row(category, [Field("label", kind)])
        origins = self._snapshot.get_declaration(name).term_origins
        for index, (term, (located, _)) in enumerate(zip(variable.terms, origins, strict=True)):
            path = (*self._snapshot.get_variable_path(name), "terms", index)
            fields = self._build_value_fields(term, located, path)
            if term.shape:
                toggle = partial(self._toggle_options, term.name)
                is_expanded = term.name in self._expanded
                fields.append(
                    Field("button", f"Options of {term.name}", is_expanded, toggle, icon="tune")
                )
            yield self._build_row(term.name, fields)
            if term.shape and term.name in self._expanded:
                yield self._build_option_row(term.name, located)
        buttons = []
        if self._categories and not variable.like:
            add = bind(terms.add_category, name, make_unique_name(kind, self._owners))
            buttons.append(make_button(f"Add {kind}", add, "add", shows_name=True))
        if not (self._categories and isinstance(variable, Output)):
            add = bind(terms.add_term, name, make_unique_name("term", self._owners))
            buttons.append(make_button("Add term", add, "add", shows_name=True))
        yield buttons

    def _build_row(self, term: str, fields: list[Field]) -> list[Field]:
        rename = self._view.bind_edit(rename_symbol, self._name, term)
        delete = self._view.bind_deletion(terms.delete_term, self._name, term)
        return [
            Field("swatch", "", self._colors[term]),
            Field("text", f"Name of term {term}", term, rename, width=_NAME_WIDTH),
            *fields,
            make_button(f"Delete term {term}", delete, "close"),
        ]

    def _build_value_fields(
        self, term: Term, located: LocatedStatement, path: ModelPath
    ) -> list[Field]:
        bind, names = self._view.bind_edit, (self._name, term.name)

        def make_number(label: str, index: int) -> Field:
            number_path = (*path, "parameters", index)
            source = self._snapshot.get_source(number_path)
            return Field(
                "text", f"{term.name} {label}", source, bind(numbers.set_value, number_path), label
            )

        if term.categories:
            degrees = {category: format_written_number(d) for category, d in term.categories}
            return [
                Field(
                    "text", f"{term.name} {category}", degrees.get(category, "0"), action, category
                )
                for category in self._categories
                for action in [bind(terms.set_category_degree, *names, category)]
            ]
        make_select = partial(Field, "select", f"Shape of {term.name}", width=_SHAPE_WIDTH)
        if len(located.statement.tree.names.children) > 1:
            split = bind(terms.split_partition, *names)
            choices = ["partition", "separate terms"]
            return [
                make_select("partition", lambda _: split(), choices=choices),
                make_number("peak", 1),
            ]
        choices = [*SHAPES, *([] if term.shape else ["formula"])]
        select = make_select(
            term.shape or "formula", bind(terms.set_shape, *names), choices=choices
        )
        if not term.shape or SHAPES[term.shape].is_variadic:
            source = get_source(located, located.statement.tree.value)
            action = bind(terms.set_definition, *names)
            return [select, Field("text", f"Definition of {term.name}", source, action)]
        return [select, *(make_number(n, i) for i, n in enumerate(SHAPES[term.shape].parameters))]

    def _toggle_options(self, term: str) -> None:
        self._expanded ^= {term}
        self._view.request_redraw()

    def _build_option_row(self, term: str, located: LocatedStatement) -> list[Field]:
        sources = get_option_sources(located)

        def make_option(name: str) -> Field:
            edit = self._view.bind_edit(terms.set_term_option, self._name, term, name)
            value = sources.get(name, "")
            return Field(
                "text", f"{term} {name}", value, lambda text: edit(text.strip() or None), name
            )

        scope = "partition" if len(located.statement.tree.names.children) > 1 else "term"
        return [Field("swatch", ""), *map(make_option, OPTIONS_BY_SCOPE[scope])]
