"""The verification of the requirements that a rule-base declares."""

from dataclasses import dataclass, fields, replace

from fuzzylang import ir
from fuzzylang.analysis import verification
from fuzzylang.analysis.verification import SearchOptions, Status, Verdict
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.language.printer import format_requirement
from fuzzylang.model import RuleBase


@dataclass(frozen=True, slots=True, kw_only=True)
class RequirementResult(Verdict):
    """The verdict on one requirement.

    Attributes
    ----------
    status
        "proved", "refuted" or "undecided".
    index, label, text
        The requirement's index in `rulebase.requirements`, its label if any, and its statement.
    tolerance
        The tolerance that was used, in the claim's own unit.
    counterexample
        If refuted: a list of one point, or of two for a slope or a direction. A point maps each
        input to a number or a category. Otherwise the list is empty.
    values
        The result at each point of the counterexample; None where there is none.
    remaining_region, remaining_fraction
        If undecided: a box around the points that remain, and their share of the domain.
    held_point
        If undecided because of `hold`: a point at which the result depends on an earlier call.
    step_count
        The number of steps that the search took.
    """

    index: int
    label: str | None
    text: str


def verify_requirements(
    rulebase: RuleBaseLike, *, options: SearchOptions | None = None
) -> list[RequirementResult]:
    """Prove each requirement at every point of its domain, or find where the engine violates it.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    options
        The step limit for each requirement, and a progress callback.

    Returns
    -------
    list of RequirementResult
        In declared order.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    """
    rulebase = to_rulebase(rulebase)
    return [verify_requirement(rulebase, i, options) for i in range(len(rulebase.requirements))]


def verify_requirement(
    rulebase: RuleBase, index: int, options: SearchOptions | None = None
) -> RequirementResult:
    """Verify the requirement at `index`."""
    system, written = ir.resolve_rulebase(rulebase), rulebase.requirements[index]
    requirement = system.requirements[index]
    claim = _build_claim(system, requirement)
    domain: verification.Domain = {
        system.inputs[input_index].name: frozenset(categories) or (low, high)
        for input_index, (low, high, categories) in requirement.domain.items()
    }
    for attempt in list_attempts(options):
        verdict = verification.verify_claim(
            system, claim, domain, requirement.tolerance, options=attempt
        )
        if verdict.status is not Status.UNDECIDED or verdict.held_point is not None:
            break
    return RequirementResult(
        **{field.name: getattr(verdict, field.name) for field in fields(verdict)},
        index=index,
        label=written.label,
        text=format_requirement(written),
    )


def list_attempts(options: SearchOptions | None) -> list[SearchOptions]:
    """Return the options to try in turn. A short interpreted search often saves compiling."""
    options, quick = options or verification.DEFAULT_OPTIONS, verification.QUICK_OPTIONS
    if options.max_steps <= quick.max_steps:
        return [replace(options, jit=False)]
    return [quick, options] if options.jit else [options]


def _build_claim(system: ir.System, requirement: ir.Requirement) -> verification.Claim:
    output = system.get_output(requirement.output)
    input_name = system.inputs[requirement.input or 0].name
    match requirement.kind:
        case "value":
            return verification.BoundClaim(output.name, *requirement.bounds)
        case "slope":
            return verification.SlopeClaim(output.name, input_name, *requirement.bounds)
        case "increases" | "decreases" as kind:
            return verification.MonotonicityClaim(output.name, input_name, kind == "increases")
        case "class":
            return verification.ClassClaim(
                output.name, output.categories[requirement.category or 0]
            )
