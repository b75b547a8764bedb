"""`tune`: fitting the numbers of a rule-base to data, or to a user's cost."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from fuzzylang import ir
from fuzzylang.analysis import gaps
from fuzzylang.diagnostics import InputError, format_list
from fuzzylang.engine import Engine
from fuzzylang.formats import RuleBaseLike, to_rulebase
from fuzzylang.learning.core.approximator import Approximator
from fuzzylang.learning.core.conclusions import split_conclusions
from fuzzylang.learning.core.datasets import validate_integer
from fuzzylang.learning.core.levenberg_marquardt import LinearConstraints
from fuzzylang.learning.core.parameter_map import find_theta_indices
from fuzzylang.learning.core.parameters import (
    DEFAULT_MOVE,
    find_constant_uses,
    find_tested_variables,
    is_fixed_use,
    select_parameters,
    split_names,
)
from fuzzylang.learning.core.results import Fit, ProgressCallback
from fuzzylang.learning.core.term_numbers import get_numbers
from fuzzylang.learning.tuning import symmetry
from fuzzylang.learning.tuning.constraints import constrain_model
from fuzzylang.learning.tuning.data_fit import fit_data, split_data
from fuzzylang.learning.tuning.derivative_free import minimize_cost
from fuzzylang.model import RuleBase
from fuzzylang.model.numbers import ConstantExpression
lazy from fuzzylang.learning.tuning.requirements import enforce_requirements
lazy from fuzzylang.learning.tuning.sampled_requirements import (
    RequirementConstraints,
    SampledRequirement,
)

MAX_PARAMETERS = 5000
_DEFAULT_STEPS = 100


def tune(
    rulebase: RuleBaseLike,
    X: Any = None,
    y: Any = None,
    *,
    cost: Callable[[Engine], float] | None = None,
    move: str | Iterable[str] = DEFAULT_MOVE,
    pin: str | Iterable[str] = (),
    per_rule: bool = False,
    symmetric: bool = False,
    width_limits: bool = True,
    keep_requirements: bool = True,
    holdout: float | tuple[Any, Any] = 0.2,
    steps: int | None = None,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> Fit:
    """Fit the numbers of a rule-base to data, or minimize a cost. The result is never worse.

    Terms keep their meaning: they stay in order, a peak stays in its range, a term that is 1 at an
    end of the range stays 1 there, and categories and the singletons of inputs do not move. The
    lower membership of an interval type-2 term stays below the upper one.

    Parameters
    ----------
    rulebase
        A rule-base, an engine or a path.
    X
        An array of rows by inputs, a data frame or a mapping of columns.
    y
        The targets, or the names of columns of `X`. By default, the columns named after outputs.
    cost
        In place of data: a function of an engine, to minimize. To reject a candidate it returns
        infinity or NaN, or raises `NoRuleFired` or `UndefinedResult`. Other exceptions propagate.
    move, pin
        What may change, and what may not; see `Approximator`.
    per_rule
        Whether each rule gets its own copy of the term that it concludes.
    symmetric
        Whether an output that is odd or even, about the middle of the inputs' ranges, stays so.
    width_limits
        Whether a term stays between a third of and three times its width.
    keep_requirements
        Whether to fit again, under constraints, if the result loses a requirement that held. Each
        fit has its own `steps`. In either case, `Fit.notes` names such a requirement.
    holdout
        The fraction of the rows to hold out for early stopping, or validation rows as (X, y).
    steps
        The maximum number of steps, or of calls of `cost`.
    seed
        Selects the held-out rows.
    progress
        A function that receives the fraction of the work that is done, and a status message.

    Returns
    -------
    Fit
        The tuned rule-base, with its errors before and after.

    Raises
    ------
    InputError
        If an argument is invalid, no row is usable, no parameter is free, or `symmetric` is true
        and no output is odd or even.
    """
    if (cost is None) == (X is None):
        raise InputError("give tune either data, as X and y, or a function, as cost=")
    steps = None if steps is None else validate_integer("steps", steps, 1)
    rulebase, move, pin = to_rulebase(rulebase), split_names(move), split_names(pin)
    if per_rule:
        if "conclusions" not in move:
            raise InputError('per_rule has no effect unless move includes "conclusions"')
        rulebase = split_conclusions(rulebase, _find_unsplittable_terms(rulebase, pin))
    initial_model = Approximator(rulebase, move, pin)
    notes = _describe_constants(rulebase, move)
    _validate_parameter_count(len(initial_model.names), notes)
    symmetries = symmetry.find_symmetries(initial_model) if symmetric else []
    if symmetries:
        notes += symmetry.describe_symmetries(initial_model, symmetries)
        initial_model = symmetry.tie_parameters(initial_model, symmetries)
    data_split = None if cost else split_data(initial_model, X, y, holdout, seed)

    def apply_constraints(
        model: Approximator, samples: Sequence[SampledRequirement]
    ) -> tuple[Approximator, LinearConstraints]:
        model, constraints = constrain_model(model, width_limits)
        if symmetries:
            find_violations = symmetry.add_symmetry_check(
                model, symmetries, constraints.find_violations
            )
            constraints = constraints._replace(find_violations=find_violations)
        if samples:
            constraints = RequirementConstraints.extend_constraints(constraints, model, samples)
        return model, constraints

    def fit_model(model: Approximator, samples: Sequence[SampledRequirement]) -> Fit:
        if data_split:
            return fit_data(
                model,
                partial(apply_constraints, samples=samples),
                data_split,
                steps or _DEFAULT_STEPS,
                progress,
            )
        assert cost
        return minimize_cost(*apply_constraints(model, samples), cost, steps, progress)

    def fit_without_gaps(model: Approximator, samples: Sequence[SampledRequirement] = ()) -> Fit:
        fit = fit_model(model, samples)
        # The constraints cannot prevent a gap under a bounded norm, or between formula terms.
        premise_parameters = _find_premise_parameters(model)
        if not (premise_parameters and (outputs := _find_new_gaps(rulebase, fit.rulebase))):
            return fit
        fit = fit_model(model.pin_parameters(premise_parameters), samples)
        cause = f"moving them opened a gap in {format_list(outputs)}"
        return replace(fit, notes=(*fit.notes, f"pinned the premises' terms, since {cause}"))

    fit = fit_without_gaps(initial_model)
    if rulebase.requirements:
        refit = fit_without_gaps if keep_requirements else None
        fit = enforce_requirements(
            fit, initial_model, _find_premise_parameters(initial_model), refit
        )
    return replace(fit, notes=(*fit.notes, *notes))


def _validate_parameter_count(count: int, notes: list[str]) -> None:
    if not count:
        raise InputError(
            "nothing is left to move: move more, or pin less. A pinned term of a partition also "
            'pins its neighbours\' peaks; "variable.term.peak" pins only its own.'
            + "".join(f" Note: {note}." for note in notes)
        )
    if count > MAX_PARAMETERS:
        raise InputError(
            f"{count:,} parameters are over the limit of {MAX_PARAMETERS:,}: move less, or pin more"
        )


def _describe_constants(rulebase: RuleBase, move: list[str]) -> list[str]:
    """Return a note on the constants that do not move, if there are any."""
    uses = find_constant_uses(rulebase)
    if "constants" not in move:
        movable = [
            name for name, paths in uses.items() if paths and not any(map(is_fixed_use, paths))
        ]
        return [f'did not move {format_list(movable)}: add "constants" to move'] if movable else []
    fixed = [name for name, paths in uses.items() if any(map(is_fixed_use, paths))]
    users = (
        "a range, an option or a requirement" if rulebase.requirements else "a range or an option"
    )
    return [f"did not move {format_list(fixed)}, which {users} uses"] if fixed else []


def _find_unsplittable_terms(rulebase: RuleBase, pin: list[str]) -> set[str]:
    """Return the paths of the output terms that `per_rule` must not copy for each rule.

    These are the terms that are pinned, or whose parameters are written with constants.
    """
    free = select_parameters(rulebase, "conclusions", pin)
    pinned = set(select_parameters(rulebase, "conclusions", ())).difference(free)
    movable_terms = {user for parameter in free for user in parameter.users}
    unsplittable = set()
    for written, output in zip(
        rulebase.outputs, ir.resolve_rulebase(rulebase).outputs, strict=True
    ):
        paths = {f"{output.name}.{term.name}" for term in output.terms}
        unsplittable |= paths - movable_terms
        for term in written.terms:
            if any(isinstance(number, ConstantExpression) for number in get_numbers(term)):
                unsplittable.add(f"{output.name}.{term.name}")
    return unsplittable | {".".join(parameter.name.split(".")[:2]) for parameter in pinned}


def _find_premise_parameters(model: Approximator) -> set[int]:
    """Return the indices in θ of the parameters that change where a premise is true."""
    parameter_map = model.parameter_map
    system = parameter_map.system
    terms = (term for i in find_tested_variables(system) for term in system.variables[i].terms)
    items = (*terms, *(derived.expression for derived in system.derived))
    indices = (find_theta_indices(parameter_map.initial_slopes, item) for item in items)
    return set(parameter_map.structural_indices).union(*indices)


def _find_new_gaps(initial: RuleBase, tuned: RuleBase) -> list[str]:
    """Return the outputs that have a gap in `tuned`, and none in `initial`."""
    if tuned is initial:
        return []
    outputs = [name for name, coverage in gaps(tuned).items() if coverage.gaps]
    initial_gaps = gaps(initial) if outputs else {}
    return [name for name in outputs if not initial_gaps[name].gaps]
