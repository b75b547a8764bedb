"""The specification of a column, which is all that this package knows about a variable."""

from typing import NamedTuple, Self

from fuzzylang.model import RuleBase
from fuzzylang.model.expansion import expand_terms
from fuzzylang.model.inheritance import inherit_options
from fuzzylang.model.variables import Variable


class ColumnSpec(NamedTuple):
    """The name that a column must match, and the unit that its values are converted to."""

    name: str
    unit: str | None = None
    """Empty for a variable with no unit. None if there is no variable: values keep their unit."""
    range: tuple[float, float] | None = None
    warn_outside: bool = False
    """Whether values outside `range` are reported."""
    categories: tuple[str, ...] = ()
    """The categories or classes, if any. The column's values are converted to their codes."""
    is_optional: bool = False
    """Whether a single value may be missing."""
    accepts_unknown: bool = False
    """Whether a word that is none of `categories` is a missing value, and not an error."""
    is_text: bool = False
    """Whether it is a result that holds text, and not numbers."""

    @classmethod
    def from_variable(cls, variable: Variable | str) -> Self:
        """Return the specification of a variable, or of a column that has only a name."""
        if isinstance(variable, str):
            return cls(variable)
        return cls(
            variable.name,
            variable.unit,
            variable.range,
            categories=variable.categories,
            accepts_unknown=variable.options.unknown == "missing",
        )


def get_input_specs(rulebase: RuleBase) -> tuple[ColumnSpec, ...]:
    """Return the specification of each input of `rulebase`, in declaration order."""
    options = inherit_options(rulebase, expand_terms(rulebase))
    return tuple(
        spec._replace(warn_outside=options[spec.name].outside == "keep" and not spec.categories)
        for spec in map(ColumnSpec.from_variable, rulebase.inputs)
    )


def get_output_specs(rulebase: RuleBase) -> tuple[ColumnSpec, ...]:
    """Return the specification of each output of `rulebase`, in declaration order."""
    return tuple(map(ColumnSpec.from_variable, rulebase.outputs))
