"""A whole rule-base: constants, variables, rules, requirements and options."""

from typing import Any, Literal

from pydantic import model_validator

from fuzzylang.diagnostics import RuleBaseError, format_list
from fuzzylang.model.base import MAX_RULES, Model, make_rule_limit_error
from fuzzylang.model.constants import bind_constants
from fuzzylang.model.numbers import Constant
from fuzzylang.model.options import NO_OPTIONS, Options
from fuzzylang.model.requirements import Requirement
from fuzzylang.model.rules import Rule
from fuzzylang.model.validation import validate_rulebase
from fuzzylang.model.variables import Derived, Input, Output, Variable
lazy from fuzzylang.language import dumps
lazy from fuzzylang.plot.notebook import render_html

FORMAT_VERSION = 2
"""Of the JSON form. Version 2 only adds fields, so version 1 needs no migration."""


class RuleBase(Model):
    """A valid rule-base. `print` shows it as `.fz` text.

    Attributes
    ----------
    format_version
        The version of the JSON form. JSON without one is version 1.
    name
        The name of the system.
    constants
        The named constants.
    inputs, outputs
        The variables, in the order of the engine's arguments and results.
    derived
        The variables that formulas compute.
    rules
        The rules.
    requirements
        The claims that `check` proves or refutes. They do not affect any result.
    options
        The system's options, which variables and rules inherit.

    Raises
    ------
    RuleBaseError
        On construction, with every validation error.
    """

    format_version: Literal[2] = 2
    name: str | None = None
    constants: tuple[Constant, ...] = ()
    inputs: tuple[Input, ...]
    derived: tuple[Derived, ...] = ()
    outputs: tuple[Output, ...]
    rules: tuple[Rule, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    options: Options = NO_OPTIONS

    @model_validator(mode="before")
    @classmethod
    def _migrate_format(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        version = data.get("format_version", 1)
        if version not in range(1, FORMAT_VERSION + 1):
            message = f"format_version must be from 1 to {FORMAT_VERSION}, got {version!r:.40}"
            raise RuleBaseError.from_message(
                "unsupported", message, "upgrade fuzzylang to read this file."
            )
        return data | {"format_version": FORMAT_VERSION}

    def _validate_fields(self) -> None:
        if len(self.rules) > MAX_RULES:
            raise make_rule_limit_error()
        # The instance is still under construction, so it may change.
        vars(self).update(vars(bind_constants(self)))
        if errors := list(validate_rulebase(self)):
            raise RuleBaseError(errors)

    def __repr__(self) -> str:
        title = f"{self.name}: " if self.name else ""
        inputs, outputs = (
            format_list(v.name for v in side) for side in (self.inputs, self.outputs)
        )
        count = f"{len(self.rules):,} rule{'s' * (len(self.rules) != 1)}"
        return f"<RuleBase {title}{inputs} -> {outputs}, {count}>"

    def __str__(self) -> str:
        return dumps(self)

    def _repr_html_(self) -> str:
        return render_html(self)

    def get_variables(self) -> dict[str, Variable]:
        """Return the variables by name.

        Returns
        -------
        dict
            A new dictionary of the inputs, then the outputs, then the derived variables.
        """
        return {v.name: v for v in (*self.inputs, *self.outputs, *self.derived)}
