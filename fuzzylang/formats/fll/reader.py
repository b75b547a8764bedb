"""Reading the FuzzyLite Language, of versions 4 to 8."""

import re
from dataclasses import dataclass, field

from fuzzylang.formats import fuzzylite
from fuzzylang.formats.name_mappings import NAME_MAPPINGS
from fuzzylang.formats.premises import Norms
from fuzzylang.formats.reader_ir import ImportedRule, ImportedSystem, ImportedVariable
from fuzzylang.formats.rule_parser import RuleParser
from fuzzylang.formats.source_text import Offsets, SourceText
from fuzzylang.model import RuleBase

_VARIABLE_KEYS = ("description", "enabled", "range", "lock-range", "term")
_BLOCK_KEYS = {
    "Engine": ("description",),
    "InputVariable": _VARIABLE_KEYS,
    "OutputVariable": (*_VARIABLE_KEYS, "aggregation", "defuzzifier", "default", "lock-previous"),
    "RuleBlock": (
        *("description", "enabled", "conjunction", "disjunction"),
        *("implication", "activation", "rule"),
    ),
}
_RENAMED_KEYS = {"accumulation": "aggregation", "lock-valid": "lock-previous"}
_NORM_KINDS = {"conjunction": "and", "disjunction": "or", "implication": "implication"}


@dataclass
class _FllBlock:
    kind: str
    name: str
    span: Offsets
    settings: dict[str, tuple[str, Offsets]] = field(default_factory=dict)
    items: list[tuple[str, Offsets]] = field(default_factory=list)
    """The terms of a variable, or the rules."""

    def get_setting(self, key: str, default: str = "none") -> tuple[str, Offsets]:
        value, span = self.settings.get(key, ("", self.span))
        return value or default, span


def loads(content: str, file: str = "<text>") -> RuleBase:
    """Parse the text of an .fll file."""
    text = SourceText(content, file)
    text.validate_rule_count(r"\n[ \t]*rule[ \t]*:")
    blocks = _split_blocks(text)
    engines = [block for block in blocks if block.kind == "Engine"]
    if len(engines) > 1:
        raise text.make_unsupported_error(
            "a second engine", "give each its own file.", engines[1].span
        )
    inputs = [block.name for block in blocks if block.kind == "InputVariable"]
    variables = [_parse_variable(text, b, inputs) for b in blocks if b.kind.endswith("Variable")]
    fuzzylite.resolve_variables(text, variables)
    # fuzzylite drops other characters from the names that it declares.
    system = ImportedSystem(
        text, [variables], lambda name: re.sub(r"[^A-Za-z0-9_.]", "", name) or name
    )
    system.keep_first_terms()
    if not any(block.kind == "RuleBlock" for block in blocks):
        raise text.make_truncation_error("a RuleBlock")
    if blocks[-1].kind == "RuleBlock" and not blocks[-1].items:
        text.emit_warning("the last block has no rules", "is the file truncated?", blocks[-1].span)
    parser = RuleParser(system)
    for block in blocks:
        if block.kind == "RuleBlock":
            _add_rules(parser, block)
    fuzzylite.resolve_output_clauses(system)
    return system.build_rulebase(engines[0].name if engines else "")


def _split_blocks(text: SourceText) -> list[_FllBlock]:
    blocks: list[_FllBlock] = []
    for raw_line, (start, _) in text.iterate_lines():
        line = raw_line.partition("#")[0].rstrip()
        if not line or line.startswith("//"):
            continue
        key, colon, value = line.partition(":")
        key, value, end = key.rstrip(), value.lstrip(), start + len(line)
        key = _RENAMED_KEYS.get(key, key)
        if not colon:
            raise text.make_error("this line is not understood", "write key: value", (start, end))
        if key in _BLOCK_KEYS:
            blocks.append(_FllBlock(key, value, (start, end)))
        elif not blocks or key not in _BLOCK_KEYS[blocks[-1].kind]:
            choices = [*_BLOCK_KEYS[blocks[-1].kind], *_BLOCK_KEYS] if blocks else _BLOCK_KEYS
            raise text.make_unknown_error("key", key, choices, (start, end))
        elif key in ("term", "rule"):
            blocks[-1].items.append((value, (end - len(value), end)))
        else:
            if key == "activation" and value.casefold() in NAME_MAPPINGS["implication"]["fll"]:
                key = "implication"  # Its name before version 6.
            blocks[-1].settings[key] = (value, (start, end))
    return blocks


def _parse_norm(text: SourceText, kind: str, block: _FllBlock, key: str) -> str | None:
    value, span = block.get_setting(key)
    return None if value == "none" else text.parse_norm(kind, "fll", value.split()[0], span)


def _parse_variable(text: SourceText, block: _FllBlock, inputs: list[str]) -> ImportedVariable:
    variable = ImportedVariable(block.name, block.kind == "InputVariable", block.span)
    variable.range = text.parse_range(*block.get_setting("range", "-inf inf"))
    variable.is_enabled = text.parse_boolean(*block.get_setting("enabled", "true"))
    variable.is_clamped = text.parse_boolean(*block.get_setting("lock-range", "false"))
    for line, span in block.items:
        name, kind, body = [*line.split(None, 2), "", "", ""][:3]
        variable.terms.append(fuzzylite.parse_term(text, name, kind, body, inputs, span))
    if variable.is_input:
        return variable
    variable.aggregation = _parse_norm(text, "aggregation", block, "aggregation")
    variable.default = text.parse_default(*block.get_setting("default", "nan"))
    variable.hold = text.parse_boolean(*block.get_setting("lock-previous", "false"))
    defuzzifier, span = block.get_setting("defuzzifier")
    if defuzzifier != "none":
        variable.defuzzifier = text.parse_defuzzifier("fll", defuzzifier.split()[0], span)
    elif variable.is_enabled:
        hint = "add a line such as: defuzzifier: Centroid"
        raise text.make_error(f"{block.name} has no defuzzifier", hint, span, "incomplete")
    if defuzzifier.endswith("TakagiSugeno") and any(term.shape for term in variable.terms):
        hint = "fuzzylite would average memberships. Use constants, or Centroid."
        raise text.make_unsupported_error('"TakagiSugeno" over shapes', hint, span)
    return variable


def _add_rules(parser: RuleParser, block: _FllBlock) -> None:
    text = parser.system.text
    activation, span = block.get_setting("activation")
    is_enabled = text.parse_boolean(*block.get_setting("enabled", "true"))
    if is_enabled and not re.fullmatch(r"none|General|Threshold\s+>=?\s+0(\.0*)?", activation):
        hint = "here every rule fires by its own strength, as under General."
        raise text.make_unsupported_error(f'the activation "{activation.split()[0]}"', hint, span)
    norms = Norms(*(_parse_norm(text, kind, block, key) for key, kind in _NORM_KINDS.items()))
    for line, span in block.items:
        premise, conclusions, weights = parser.parse_rule(line, span)
        if any(weight is not None for weight in weights[:-1]):
            raise text.make_error("a rule takes one weight", "put it at the end.", span)
        weight = 1.0 if weights[-1] is None else weights[-1]
        if not is_enabled:
            weight, conclusions = (
                0.0,
                [conclusion._replace(hedges=()) for conclusion in conclusions],
            )
        fuzzylite.add_rule(
            parser.system, ImportedRule(premise, (), weight, norms, span), conclusions
        )
