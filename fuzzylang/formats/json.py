"""The JSON form of the model."""

import json
from dataclasses import replace

from fuzzylang.diagnostics import Diagnostic, RuleBaseError, SourceMap, SourceSpan
from fuzzylang.files import validate_text_size
from fuzzylang.model import RuleBase
from fuzzylang.model.base import MAX_RULES, make_rule_limit_error


def loads(text: str, file: str = "<text>") -> RuleBase:
    """Parse the output of `dumps`, from this or an earlier release."""
    validate_text_size(len(text), SourceSpan(file))
    if text.count('"premise":') > MAX_RULES:
        raise make_rule_limit_error(SourceSpan(file))
    try:
        rulebase = RuleBase.model_validate(json.loads(text))
    except json.JSONDecodeError as error:
        line = text.split("\n")[error.lineno - 1]
        span = SourceSpan(file, error.lineno, error.colno, text=line)
        message = f"this is not JSON: {error.msg}"
        raise RuleBaseError.from_message("syntax", message, "correct it here.", span) from None
    except RecursionError, ValueError:
        message = "the JSON is nested too deeply, or has a number that is too long"
        raise RuleBaseError.from_message(
            "limit", message, "simplify it.", SourceSpan(file)
        ) from None
    except RuleBaseError as error:
        raise RuleBaseError(_add_field_path(d, file) for d in error.diagnostics) from None
    SourceMap(file, lambda _: None).attach_to(rulebase)
    return rulebase


def _add_field_path(diagnostic: Diagnostic, file: str) -> Diagnostic:
    """Prefix the message with the path of the field, since the parser records no positions."""
    field_path = ".".join(map(str, diagnostic.path))
    message = f"{field_path}: {diagnostic.message}" if field_path else diagnostic.message
    return replace(diagnostic, message=message, span=SourceSpan(file))


def dumps(rulebase: RuleBase) -> str:
    """Serialize every field that is not None."""
    return rulebase.model_dump_json(indent=1, exclude_none=True) + "\n"
