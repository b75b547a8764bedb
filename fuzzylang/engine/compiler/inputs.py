"""Compilation of an input: missing values, category codes and the `outside` option."""

import math

from fuzzylang import ir
from fuzzylang.engine.compiler.builder import ValidRange
from fuzzylang.engine.compiler.context import CompilationContext
from fuzzylang.engine.kernels import decisions

UNBOUNDED = (-math.inf, math.inf)


def compile_input(context: CompilationContext, variable: ir.Input) -> ValidRange:
    """Set the register of the value that the rules see, and return the check of its validity."""
    builder, register = context.builder, variable.index
    if variable.skips_missing:
        context.skip_masks[variable.index] = builder.emit_call(decisions.detect_missing, register)
    if variable.is_optional:
        value = variable.range[0] if variable.missing_value is None else variable.missing_value
        register = builder.emit_scalar_call(decisions.replace_missing, register, value)
    if codes := sorted(variable.codes):
        if codes == [math.floor(codes[0]) + offset for offset in range(len(codes))]:
            register = builder.emit_call(decisions.require_integer, register)
        else:
            register = builder.emit_membership(decisions.require_code, register, codes)
    is_clamped = variable.outside == "clamp"
    context.values[variable.index] = (
        context.emit_clamp(register, *variable.range) if is_clamped else register
    )
    return register, *(variable.range if codes or variable.outside == "error" else UNBOUNDED)
