"""Keeping the requirements of a rule-base while it is tuned.

The prover checks each fit. If the fit loses a requirement, it is repeated with that requirement as
a constraint at sample points, to which each new counterexample is added.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fuzzylang import ir
from fuzzylang.analysis.requirement_checks import describe_violation
from fuzzylang.analysis.requirements import RequirementResult, verify_requirement
from fuzzylang.analysis.verification import SearchOptions, Status
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.results import Fit
from fuzzylang.learning.tuning.sampled_requirements import SampledRequirement
from fuzzylang.model import RuleBase

_OPTIONS = SearchOptions(max_steps=50_000_000)
_MAX_REFITS = {True: 8, False: 3}
"""By whether the model is linear in θ, in which case a refit is fast and exact."""
_RESERVED_FRACTIONS = (1 / 32, 1 / 2)
"""The last refits keep these fractions of the initial margins.

A fit on the boundary of a requirement can cross it between the samples, or be too close to prove.
"""


def enforce_requirements(
    fit: Fit,
    initial: Approximator,
    premise_parameters: set[int],
    refit: Callable[[Approximator, Sequence[SampledRequirement]], Fit] | None,
) -> Fit:
    """Return `fit` with a note on each requirement that it lost; or, with `refit`, a fit with all.

    A requirement is lost if its verdict is worse than for the initial rule-base. If refitting does
    not recover it, `premise_parameters` are pinned, which makes a weighted average linear.
    """
    rulebase, system = initial.parameter_map.rulebase, initial.parameter_map.system
    before = [verify_requirement(rulebase, i, _OPTIONS) for i in range(len(rulebase.requirements))]

    def find_lost(tuned: RuleBase) -> list[RequirementResult]:
        held = (result for result in before if result.status is not Status.REFUTED)
        pairs = ((old, verify_requirement(tuned, old.index, _OPTIONS)) for old in held)
        return [new for old, new in pairs if new.status not in (old.status, Status.PROVED)]

    lost = find_lost(fit.rulebase)
    losses = [_describe_loss(fit.rulebase, result) for result in lost]
    if refit is None or not lost:
        return replace(fit, notes=(*fit.notes, *(f"the result {loss}" for loss in losses)))
    notes = [f"kept a requirement, since the unconstrained fit {loss}" for loss in losses]
    samples: dict[int, SampledRequirement] = {}
    for pinned in [set(), premise_parameters] if premise_parameters else [set[int]()]:
        model = initial.pin_parameters(pinned)
        fractions = [0.0] * _MAX_REFITS[model.linear]
        fractions += _RESERVED_FRACTIONS if pinned == premise_parameters else ()
        for attempt, fraction in enumerate(fractions):
            if attempt and not (fraction or any(result.counterexample for result in lost)):
                continue
            has_slope = any(system.requirements[r.index].input is not None for r in lost)
            if has_slope and pinned != premise_parameters:
                break  # Moving terms move the kinks between the samples, so this rarely converges.
            for result in lost:
                sample = samples.setdefault(result.index, SampledRequirement(system, result))
                sample.add_counterexample(result)
            if fraction:
                for sample in samples.values():
                    sample.reserve_margins(model, fraction)
            fit = refit(model, list(samples.values()))
            if not (lost := find_lost(fit.rulebase)):
                notes += ["pinned the premises' terms, to keep the requirements"] * bool(pinned)
                return replace(fit, notes=(*fit.notes, *notes))
    fit = refit(initial.pin_parameters(range(len(initial.names))), ())
    return replace(fit, notes=(*fit.notes, *notes))


def _describe_loss(tuned: RuleBase, result: RequirementResult) -> str:
    if result.status is Status.UNDECIDED:
        return f'is not proved to meet "{result.text}"'
    return f'violates "{result.text}": {describe_violation(ir.resolve_rulebase(tuned), result)}'
