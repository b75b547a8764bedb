"""The base class of all models, and the size limits of a rule-base."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from fuzzylang.diagnostics import Diagnostic, RuleBaseError, SourceSpan

MAX_RULES = 200_000
MAX_NESTING = 100


def make_rule_limit_error(span: SourceSpan | None = None) -> RuleBaseError:
    """Return the error for more than `MAX_RULES` rules."""
    message = f"the rules are over the limit of {MAX_RULES:,}"
    return RuleBaseError.from_message("limit", message, "split the rule-base into stages.", span)


def make_nesting_error(span: SourceSpan | None = None) -> RuleBaseError:
    """Return the error for more than `MAX_NESTING` levels of nesting."""
    message = f"the nesting is over the limit of {MAX_NESTING} levels"
    return RuleBaseError.from_message(
        "limit", message, "split it into several rules or stages.", span
    )


class Model(BaseModel):
    """An immutable, hashable object that is validated however it is constructed."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, populate_by_name=True, defer_build=True
    )

    @model_validator(mode="wrap")
    @classmethod
    def _translate_errors(cls, data: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            model = validate(data)
            if model is not data:
                model._validate_fields()
        except ValidationError as error:
            raise RuleBaseError(
                Diagnostic("bad-value", "error", e["msg"], path=(cls.__name__, *e["loc"]))
                for e in error.errors()
            ) from None
        except ValueError as error:
            diagnostic = Diagnostic("bad-value", "error", str(error), path=(cls.__name__,))
            raise RuleBaseError([diagnostic]) from None
        return model

    def _validate_fields(self) -> None:
        """Raise if the fields, each of which has the right type, are inconsistent."""

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **settings: Any) -> Self:
        """Construct a model from JSON.

        Parameters
        ----------
        json_data
            The output of `model_dump_json`, from this or an earlier release.
        **settings
            Passed to pydantic's `model_validate`.

        Returns
        -------
        Self
            The validated model.

        Raises
        ------
        RuleBaseError
            If the text is not JSON, or the model is invalid.
        """
        # Pydantic's own parser has a recursion limit below `MAX_NESTING`.
        try:
            data = json.loads(json_data)
        except (ValueError, RecursionError) as error:
            hint = "pass the output of model_dump_json()."
            raise RuleBaseError.from_message(
                "syntax", f"cannot read the JSON: {error}", hint
            ) from None
        return cls.model_validate(data, **settings)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed.

        Parameters
        ----------
        **changes
            The new value of each field to change.

        Returns
        -------
        Self
            The validated copy.

        Raises
        ------
        RuleBaseError
            If the copy is invalid.
        """
        return type(self)(**{**self.__dict__, **changes})

    def replace_unchecked(self, **changes: Any) -> Self:
        """As `replace`, without validation or conversion, for changes known to be valid.

        Parameters
        ----------
        **changes
            The new value of each field to change, already of the right type.

        Returns
        -------
        Self
            The copy.
        """
        return super().model_copy(update=changes)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """As `replace`. Pydantic's own method would skip validation.

        Parameters
        ----------
        update
            The new value of each field to change.
        deep
            Ignored, since models are immutable.

        Returns
        -------
        Self
            The validated copy.
        """
        return self.replace(**update or {})
