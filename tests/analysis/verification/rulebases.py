"""Rule-bases that several tests of the prover share."""

import functools
import math
from pathlib import Path

from fuzzylang import ir
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.program import interpret_program

TIPPER = Path(__file__).parents[3] / "rulebases" / "tipper.fz"

# Between the cells, u = clip(e + de, -1, 1) is interpolated bilinearly.
MOTOR = r"""
system motor with and = product, outside = clamp

input e in [-1, 1]
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)
input de in [-1, 1]
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)
output u in [-1.5, 1.5] with defuzzifier = center-average
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)

table u
  | e \ de | NB | NS | Z  | PS | PB |
  | NB     | NB | NB | NB | NS | Z  |
  | NS     | NB | NB | NS | Z  | PS |
  | Z      | NB | NS | Z  | PS | PB |
  | PS     | NS | Z  | PS | PB | PB |
  | PB     | Z  | PS | PB | PB | PB |
"""
SIGN_SLIP = MOTOR.replace("| PS     | NS | Z  | PS |", "| PS     | NS | Z  | NS |")

LOAN = """
input income in [0, 200000]
input debt in [0, 200000]
input job in {employed, self-employed, unemployed}
  secure = categories(employed = 1, self-employed = 0.5)
input defaulted in {no, yes}
derived burden in [0, 1] = debt / (income + 1)
  light, heavy = partition(0.2, 0.4)
output decision in {approve, refer, decline}
If defaulted is yes Then decision is decline
If job is secure and burden is light Then decision is approve
Otherwise decision is refer
"""


def evaluate_point(source, output, point):
    """Return the engine's result for one output at a point by name, or None if it has none."""
    system = ir.resolve_rulebase(getattr(source, "rulebase", source))
    variable = system.variables[system.variable_indices[output]]
    row = [
        v.codes[v.categories.index(point[v.name])] if v.categories else float(point[v.name])
        for v in system.inputs
    ]
    values, _ = interpret_program(_compile_program(system), row)
    if math.isnan(value := values[system.outputs.index(variable)]):
        return None
    return variable.categories[variable.codes.index(value)] if variable.categories else value


@functools.cache
def _compile_program(system):
    return Compiler(system).build_program()
