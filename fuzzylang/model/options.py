"""The options that follow `with`, as they are written."""

import math
from typing import Any

from pydantic import Field, field_validator

from fuzzylang.defuzzifiers import DEFUZZIFIERS, TypeReduction
from fuzzylang.model.base import Model
from fuzzylang.model.numbers import ConstantExpression, WithConstants
from fuzzylang.operators import AGGREGATIONS, S_NORMS, T_NORMS

MAX_SAMPLES = 1_000_000
SKIP = "skip"
"""The value of `missing` with which a missing input gives each premise its least degree."""

CHOICES: dict[str, tuple[str, ...]] = {
    "and": tuple(T_NORMS),
    "or": tuple(S_NORMS),
    "implication": tuple(T_NORMS),
    "aggregation": tuple(AGGREGATIONS),
    "defuzzifier": tuple(DEFUZZIFIERS),
    "type-reduction": tuple(method.value for method in TypeReduction),
    "outside": ("keep", "clamp", "error"),
    "unknown": ("error", "missing"),
}
"""The options whose value is one of a fixed set of names."""

_RULE_OPTIONS = ("and", "or", "implication")
_OUTPUT_OPTIONS = (
    *_RULE_OPTIONS,
    *("aggregation", "defuzzifier", "default", "hold", "samples", "outside", "type-reduction"),
)
SCOPES = {
    "system": (*_OUTPUT_OPTIONS, "missing"),
    "input": ("outside", "missing", "unknown"),
    "derived": ("outside",),
    "output": (*_OUTPUT_OPTIONS, "temperature"),
    "rule": _RULE_OPTIONS,
}
"""The options that each kind of statement accepts."""


class Options(Model):
    """The options of a statement. One that is None is inherited: rule, then output, then system.

    Attributes
    ----------
    and_, or_, implication, aggregation, defuzzifier
        The name of each operator.
    default
        The result where no rule fires: a number, a class, or "nan". NaN is stored as "nan", so
        that it compares equal and can be serialized.
    hold
        Whether a `Controller` keeps the previous result where no rule fires.
    samples
        The number of points at which the aggregated set is sampled, in place of exact integration.
    outside
        "keep", "clamp" or "error", for a value outside the range. On the system it applies to
        inputs only.
    missing
        The number or category that replaces a missing input, or "skip".
    type_reduction
        "karnik-mendel" or "nie-tan", for an interval type-2 output.
    unknown
        "error" or "missing", for a word that is none of an input's categories.
    temperature
        On an output with classes: their probabilities are softmax(scores / temperature).
    """

    and_: str | None = Field(default=None, validation_alias="and")
    or_: str | None = Field(default=None, validation_alias="or")
    implication: str | None = None
    aggregation: str | None = None
    defuzzifier: str | None = None
    default: WithConstants[float | str] | None = None
    hold: bool | None = None
    samples: WithConstants[int] | None = None
    outside: str | None = None
    missing: WithConstants[float | str] | None = None
    type_reduction: str | None = Field(default=None, validation_alias="type-reduction")
    unknown: str | None = None
    temperature: WithConstants[float] | None = None

    @field_validator("default", mode="before")
    @classmethod
    def _encode_nan(cls, value: Any) -> Any:
        is_literal = isinstance(value, float) and not isinstance(value, ConstantExpression)
        return "nan" if is_literal and math.isnan(value) else value

    def get_explicit_options(self) -> dict[str, Any]:
        """Return the options that are set here, by their names in the language.

        Returns
        -------
        dict
            The value of each option that is not None.
        """
        fields = self.__dict__.items()
        return {name.rstrip("_").replace("_", "-"): v for name, v in fields if v is not None}


NO_OPTIONS = Options()
