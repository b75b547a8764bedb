"""The refuted requirements of an output, for plots to mark."""

from typing import Any

from fuzzylang import ir
from fuzzylang.model import RuleBase
lazy from fuzzylang.analysis.requirements import RequirementResult, verify_requirement
lazy from fuzzylang.analysis.verification import SearchOptions

_MAX_STEPS = 20_000_000
"""Under a second when compiled. A plot needs counterexamples, and no proof."""


def find_counterexamples(rulebase: RuleBase, output: ir.Output) -> list[RequirementResult]:
    """Return the result of each requirement on `output` that a short search refutes."""
    requirements = ir.resolve_rulebase(rulebase).requirements
    indices = (index for index, item in enumerate(requirements) if item.output == output.index)
    results = (verify_requirement(rulebase, index, SearchOptions(_MAX_STEPS)) for index in indices)
    return [result for result in results if result.counterexample]


def get_violating_point(results: list[RequirementResult]) -> dict[str, Any]:
    """Return the values at which a slice holds its other inputs by default; none if all hold."""
    return dict(results[0].counterexample[0]) if results else {}
