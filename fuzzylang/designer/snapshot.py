"""One valid version of the text, with all that is derived from it."""

import math
from collections.abc import Mapping
from functools import cached_property

from fuzzylang import ir
from fuzzylang.diagnostics import ModelPath
from fuzzylang.engine import Engine
from fuzzylang.engine.explanation import Explanation
from fuzzylang.language.document import VariableDeclaration
from fuzzylang.language.editing.buffer import get_source, parse_document, parse_rulebase
from fuzzylang.language.source_map import find_node
from fuzzylang.model.pid_constants import declares_pid
from fuzzylang.plot.data.variables import get_default_values, select_outputs

type Point = Mapping[str, float | str | None]
"""Values by input name: numbers or codes, categories, or None for a missing value."""


class Snapshot:
    """A parsed and resolved text. Raises `RuleBaseError` if `text` is invalid."""

    def __init__(self, text: str) -> None:
        self.text, self.document, self.rulebase = text, parse_document(text), parse_rulebase(text)
        self.system = ir.resolve_rulebase(self.rulebase)

    @cached_property
    def engine(self) -> Engine:
        """An interpreting engine, which is ready at once and fast enough for one point."""
        return Engine(self.rulebase, jit=False)

    @property
    def has_pid_variables(self) -> bool:
        """Whether it has two inputs and one output, all numeric."""
        inputs, outputs = self.system.inputs, self.system.outputs
        is_numeric = not any(variable.categories for variable in (*inputs, *outputs))
        return (len(inputs), len(outputs)) == (2, 1) and is_numeric

    @property
    def is_pid(self) -> bool:
        """Whether it is a fuzzy PID, with a sample time and a gain."""
        return self.has_pid_variables and declares_pid(self.rulebase.constants)

    def explain_point(self, point: Mapping[str, float]) -> Explanation:
        """Explain a result of `complete_point`."""
        return self.engine.explain(*point.values())

    def get_variable_path(self, name: str) -> ModelPath:
        """Return the path of a variable in the rule-base."""
        return self._declarations[name][0]

    def get_declaration(self, name: str) -> VariableDeclaration:
        """Return the statements of a variable."""
        return self._declarations[name][1]

    @cached_property
    def _declarations(self) -> dict[str, tuple[ModelPath, VariableDeclaration]]:
        return {
            declaration.fields["name"]: ((field, index), declaration)
            for field, declarations in self.document.declarations.items()
            for index, declaration in enumerate(declarations)
        }

    def get_source(self, path: ModelPath) -> str:
        """Return the text of the number or formula at `path`, or "" if it is not written."""
        location = find_node(self.document, path)
        return get_source(*location) if location else ""

    def get_output(self, name: str | None) -> ir.Output:
        """Return the output called `name`, or else the one that is evaluated last."""
        outputs = select_outputs(self.system)
        return next((output for output in outputs if output.name == name), outputs[-1])

    def complete_point(self, point: Point) -> dict[str, float]:
        """Return a number for each input. One that `point` lacks or cannot have is its default."""
        result = {}
        for variable, default in zip(
            self.system.inputs, get_default_values(self.system), strict=False
        ):
            value = point.get(variable.name, default)
            if isinstance(value, str):
                value = dict(zip(variable.categories, variable.codes, strict=True)).get(
                    value, default
                )
            if value is None or math.isnan(value):
                value = math.nan if variable.is_optional else default
            elif variable.categories and value not in variable.codes:
                value = default
            result[variable.name] = value
        return result
