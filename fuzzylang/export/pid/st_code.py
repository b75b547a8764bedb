"""The Structured Text of a fuzzy PID: a function block around that of its rule-base."""

from collections.abc import Iterable

from fuzzylang import ir
from fuzzylang.control.kernels import PIDSettings, PIDState
from fuzzylang.export.c_syntax import indent_lines
from fuzzylang.export.interface import Status
from fuzzylang.export.pid.equations import Notation, translate_equations
from fuzzylang.export.table.st_code import REAL_MAX, FunctionBlock, format_comment, format_real
from fuzzylang.model import RuleBase

# Every name has a prefix, since `dt` and `reference` are keywords.
_NOTATION = Notation(
    local="next_{}",
    setting="setting_{}",
    state="state_{}",
    functions={
        "select_min": "MIN({}, {})",
        "select_max": "MAX({}, {})",
        "clip": "LIMIT({1}, {0}, {2})",
    },
)
_DOCUMENTATION = """\
The fuzzy PID. Call it every {dt:g} units of time. If in_reset is TRUE, the sample starts from \
rest. Unless status is 0, the state and out_control do not change."""


def remove_hold(rulebase: RuleBase) -> RuleBase:
    """Return the rule-base with no result where it would hold, since the PID's state does that."""
    if not ir.resolve_rulebase(rulebase).outputs[0].hold:
        return rulebase
    [output] = rulebase.outputs
    return rulebase.replace(
        options=rulebase.options.replace(hold=None, default=None),
        outputs=[output.replace(options=output.options.replace(hold=None, default=None))],
    )


def format_pid_block(rules: FunctionBlock, name: str, settings: PIDSettings, hold: bool) -> str:
    """Return the block `FB_name`, which calls an instance of `rules`."""
    before, (error, rate, previous), after = translate_equations(_NOTATION)
    error_word, rate_word, output_word = rules.words
    local_names = ["error", "value", *(name for name, _ in (*before, *after))]
    constants = (
        f"setting_{name} : REAL := {format_real(min(max(value, -REAL_MAX), REAL_MAX))};"
        for name, value in settings._asdict().items()
    )
    variables = [
        f"rules : {rules.name};",
        *(f"state_{name} : REAL;" for name in PIDState._fields),
        *(f"next_{name} : REAL;" for name in local_names),
    ]
    held = _format_if(
        f"status = {Status.NO_RULE_FIRED.value}", [f"next_value := {previous};", "status := 0;"]
    )
    update = [
        *(f"next_{name} := {expression};" for name, expression in after),
        *(f"state_{name} := next_{name};" for name in PIDState._fields),
    ]
    lines = [
        *format_comment(_DOCUMENTATION.format(dt=settings.dt)),
        f"FUNCTION_BLOCK FB_{name}",
        *_declare_variables(
            "VAR_INPUT", ["in_reference : REAL;", "in_measurement : REAL;", "in_reset : BOOL;"]
        ),
        *_declare_variables("VAR_OUTPUT", ["out_control : REAL;", "status : INT;"]),
        *_declare_variables("VAR CONSTANT", constants),
        *_declare_variables("VAR", variables),
        "",
        *_format_if("in_reset", (f"state_{name} := 0.0;" for name in PIDState._fields)),
        "next_error := in_reference - in_measurement;",
        *(f"next_{name} := {expression};" for name, expression in before),
        f"rules(in_{error_word} := {error}, in_{rate_word} := {rate});",
        f"next_value := rules.out_{output_word};",
        "status := rules.status;",
        *(held if hold else ()),
        *_format_if("status = 0" if hold else f"rules.valid_{output_word}", update),
        "out_control := state_control;",
        "END_FUNCTION_BLOCK",
    ]
    return "\n".join(lines) + "\n"


def _declare_variables(section: str, declarations: Iterable[str]) -> list[str]:
    return [section, *indent_lines(declarations), "END_VAR"]


def _format_if(condition: str, statements: Iterable[str]) -> list[str]:
    return [f"IF {condition} THEN", *indent_lines(statements), "END_IF;"]
