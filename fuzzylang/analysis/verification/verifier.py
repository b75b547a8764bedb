"""The proof or refutation of a claim."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fuzzylang import ir
from fuzzylang.analysis.verification.claims import (
    BoundClaim,
    Claim,
    ClassClaim,
    MonotonicityClaim,
    SlopeClaim,
    Verdict,
)
from fuzzylang.analysis.verification.defuzzification import CLASS_TIE_FACTORS
from fuzzylang.analysis.verification.domains import (
    BoxSpace,
    Domain,
    decode_value,
    find_category_index,
    find_variable,
    resolve_domain,
)
from fuzzylang.analysis.verification.evaluator import FloatArray
from fuzzylang.analysis.verification.graph import Graph
from fuzzylang.analysis.verification.objectives import (
    CountedEvaluator,
    Function,
    SlopeObjective,
    ValueObjective,
    measure_changes,
    unpack_pairs,
)
from fuzzylang.analysis.verification.problem import (
    Problem,
    Status,
    SystemLike,
    build_quantity,
    clear_held_defaults,
    make_space,
    resolve_claim_tolerance,
    to_system,
)
from fuzzylang.analysis.verification.search import DEFAULT_OPTIONS, Boxes, Search, SearchOptions
from fuzzylang.analysis.verification.system_graph import SystemGraph, get_default
from fuzzylang.diagnostics import InputError


def verify_claim(
    system: SystemLike,
    claim: Claim,
    domain: Domain | None = None,
    tolerance: float | None = None,
    *,
    options: SearchOptions = DEFAULT_OPTIONS,
) -> Verdict:
    """Prove a claim at every point of a domain, or find where the engine breaks it.

    A point with no result breaks every claim, and a jump has an infinite slope. A claim that
    depends on a result that `hold` repeats is undecided.

    Parameters
    ----------
    system
        A rule-base, an engine, a path, or a resolved system.
    claim
        A `BoundClaim`, `SlopeClaim`, `MonotonicityClaim` or `ClassClaim`.
    domain
        For each input that is narrowed: a value, (low, high), an `Interval`, or categories.
    tolerance
        By how much the claim may be broken: a slope for a `SlopeClaim`, else in the output's unit.
        The default is 1e-4 of the output's range (for a slope, over the input's range). It is
        raised to the error of the engine's results, up to that default. A `ClassClaim` has none.
    options
        The step limit, and a progress callback.

    Returns
    -------
    Verdict
        The status, with a counterexample or with the part of the domain that remains.

    Raises
    ------
    InputError
        If a name is unknown, the domain is empty, or the claim does not suit the output.
    """
    system = to_system(system)
    verdict = _verify_stateless(system, claim, domain, tolerance, options)
    output = find_variable(system.outputs, claim.output, "output")
    # A bound on every result is also a bound on the results that are held.
    is_invariant = not domain and isinstance(claim, BoundClaim | ClassClaim)
    cleared = clear_held_defaults(system, output if is_invariant else None)
    if verdict.status is not Status.PROVED or cleared is system:
        return verdict
    held = _verify_stateless(cleared, claim, domain, verdict.tolerance, options)
    if held.status is not Status.REFUTED:
        return held
    space = BoxSpace(resolve_domain(system.inputs, domain))
    return replace(
        verdict,
        status=Status.UNDECIDED,
        remaining_region=space.decode_region(space.low, space.high),
        remaining_fraction=1.0,
        held_point=held.counterexample[0],
    )


def _verify_stateless(
    system: ir.System,
    claim: Claim,
    domain: Domain | None,
    tolerance: float | None,
    options: SearchOptions,
) -> Verdict:
    """Verify the claim for a single call of the engine, which ignores `hold`."""
    output = find_variable(system.outputs, claim.output, "output")
    axes = resolve_domain(system.inputs, domain)
    if isinstance(claim, ClassClaim):
        index = find_category_index(output, claim.category)
        return _verify_class(Problem(system, output, axes, options), index)
    score = None if claim.score is None else find_category_index(output, claim.score)
    if output.categories and score is None and isinstance(claim, SlopeClaim):
        raise InputError(f'the output "{output.name}" is a class, and has no slope')
    if not isinstance(claim, MonotonicityClaim) and not (
        claim.low <= claim.high and claim.low < math.inf and claim.high > -math.inf
    ):
        raise InputError(f"no number lies between low = {claim.low} and high = {claim.high}")
    if isinstance(claim, BoundClaim):
        return _verify_bound(Problem(system, output, axes, options, score=score), claim, tolerance)
    axis = find_variable(system.inputs, claim.input, "input").index
    if isinstance(claim, SlopeClaim):
        variable, low, high, codes = axes[axis]
        if codes:
            raise InputError(f'the input "{variable.name}" has categories, and so has no slope')
        if low == high:
            # The slope at a point is taken over a short interval around it.
            (start, stop), radius = variable.range, 1e-6 * np.ptp(variable.range)
            axes[axis] = axes[axis]._replace(
                low=max(start, low - radius), high=min(stop, high + radius)
            )
    problem = Problem(system, output, axes, options, score=score, slope_axis=axis)
    if isinstance(claim, SlopeClaim):
        return _verify_slope(problem, axis, claim, tolerance)
    return _verify_monotonicity(problem, axis, 1.0 if claim.is_increasing else -1.0, tolerance)


def make_verdict(
    problem: Problem, search: Search, tolerance: float, pair_axis: int | None = None
) -> Verdict:
    """Return the verdict of a search with a threshold. Its witnesses may be pairs along an axis."""
    space = BoxSpace(problem.axes)
    if search.is_exceeded:
        points = search.shorten_witness(search.cutoff / 2 + search.best_value / 2)[None]
        points = points if pair_axis is None else np.vstack(unpack_pairs(points, pair_axis))
        values = problem.measure(points)
        if (is_missing := np.isnan(values)).any():
            points, values = points[is_missing][:1], values[is_missing][:1]
        results = [
            decode_value(problem.output, y) if problem.score is None or math.isnan(y) else y
            for y in values.tolist()
        ]
        counterexample = list(map(space.decode_point, points))
        return Verdict(
            Status.REFUTED, tolerance, problem.counter.step_count, counterexample, results
        )
    lows, highs = search.remaining_boxes[:2]
    if not len(lows):
        return Verdict(Status.PROVED, tolerance, problem.counter.step_count)
    fraction = search.remaining_fraction
    if lows.shape[1] > len(problem.axes) and pair_axis is not None:
        lows, highs = _join_pairs(lows, highs, pair_axis)
    return Verdict(
        Status.UNDECIDED,
        tolerance,
        problem.counter.step_count,
        remaining_region=space.decode_region(lows.min(axis=0), highs.max(axis=0)),
        remaining_fraction=fraction,
    )


def _join_pairs(lows: FloatArray, highs: FloatArray, axis: int) -> tuple[FloatArray, FloatArray]:
    """Return the boxes that hold both points of the pairs in some boxes."""
    return np.minimum(*unpack_pairs(lows, axis)), np.maximum(*unpack_pairs(highs, axis))


def _verify_bound(problem: Problem, claim: BoundClaim, tolerance: float | None) -> Verdict:
    tolerance = resolve_claim_tolerance(tolerance, problem.claim_scale, problem.error)
    excesses = [problem.value - claim.high] if claim.high < math.inf else []
    excesses += [claim.low - problem.value] if claim.low > -math.inf else []
    function = Function(
        problem.graph.build_extremum(excesses, 1.0), problem.failure, problem.counter
    )

    def measure_points(points: FloatArray) -> FloatArray:
        values = problem.measure(points)
        return np.maximum(values - claim.high, claim.low - values)

    space = make_space(problem.graph, problem.axes)
    objective = ValueObjective(
        space,
        problem.counter,
        function.input_mask,
        function,
        measure_points,
        tolerance,
        problem.scale,
    )
    search = Search(objective, threshold=tolerance)
    search.run_rounds(problem.step_share)
    return make_verdict(problem, search, tolerance)


def _verify_class(problem: Problem, index: int) -> Verdict:
    """Prove that no other score comes near enough to win."""
    graph, output = problem.graph, problem.output
    scores = problem.nodes.outputs[output.index].build_scores()
    margins = [score * CLASS_TIE_FACTORS[1] - scores[index] for score in scores[:index]]
    margins += [score - scores[index] * CLASS_TIE_FACTORS[0] for score in scores[index + 1 :]]
    failures = [problem.failure]
    if get_default(output) != output.codes[index]:
        failures.append(graph.build_if_positive(problem.nodes.get_support(output.index), 0.0, 1.0))
    margin, failure = (graph.build_extremum(nodes, 1.0) for nodes in (margins, failures))
    function = Function(margin, failure, problem.counter)

    def measure_points(points: FloatArray) -> FloatArray:
        return np.where(problem.measure(points) == output.codes[index], -np.inf, np.inf)

    space = make_space(graph, problem.axes)
    objective = ValueObjective(
        space, problem.counter, function.input_mask, function, measure_points, 1e-6, 1.0
    )
    search = Search(objective, threshold=0.0)
    search.run_rounds(problem.step_share)
    return make_verdict(problem, search, 0.0)


def _make_slope_objective(problem: Problem, axis: int, low: float, high: float) -> SlopeObjective:
    slopes = CountedEvaluator(
        lambda: [problem.graph.build_partial_derivative(problem.value, axis), problem.failure],
        problem.counter,
    )
    space = make_space(problem.graph, problem.axes, connected=[axis])
    mask = problem.value.input_mask | problem.failure.input_mask
    return SlopeObjective(
        space, problem.counter, mask, axis, problem.measure, slopes, low, high, problem.error
    )


def _verify_slope(
    problem: Problem, axis: int, claim: SlopeClaim, tolerance: float | None
) -> Verdict:
    width = float(np.ptp(problem.axes[axis].variable.range))
    tolerance = resolve_claim_tolerance(
        tolerance, problem.claim_scale / width, problem.error / width
    )
    search = Search(
        _make_slope_objective(problem, axis, claim.low, claim.high), threshold=tolerance
    )
    search.run_rounds(problem.step_share)
    return make_verdict(problem, search, tolerance, axis)


def _verify_monotonicity(
    problem: Problem, axis: int, sign: float, tolerance: float | None
) -> Verdict:
    """Prove it from the slope. If the slope has the wrong sign somewhere, bound the total drop."""
    tolerance = resolve_claim_tolerance(tolerance, problem.claim_scale, problem.error)
    slopes = _make_slope_objective(problem, axis, *sorted((0.0, sign * math.inf)))
    _, low, high, codes = problem.axes[axis]
    seeds = np.empty((0, len(problem.axes) + 1))
    if not codes and low < high:
        slope_search = Search(slopes, threshold=(tolerance - 2 * problem.error) / (high - low))
        slope_search.run_rounds(problem.step_share / 2)
        if not slope_search.is_exceeded and not len(slope_search.remaining_boxes.uppers):
            return make_verdict(problem, slope_search, tolerance, axis)
        if slope_search.witness is not None:
            seeds = _widen_pair(slopes.witness_space, slope_search.witness, axis)
    search = Search(_make_drop_objective(problem, slopes, sign, tolerance), threshold=tolerance)
    search.try_witnesses(seeds)
    search.run_rounds(problem.step_share)
    return make_verdict(problem, search, tolerance, axis)


def _widen_pair(space: BoxSpace, witness: FloatArray, axis: int) -> FloatArray:
    """Return the pair, and pairs that extend it by distances of all scales."""
    distances = space.widths[axis] * np.array([0.0, *0.3 ** np.arange(1, 12)])
    pairs = np.tile(witness, (3, len(distances), 1))
    pairs[:2, :, axis] -= distances
    pairs[1:, :, -1] += distances
    return space.snap_points(pairs.reshape(-1, len(witness)))


@dataclass(kw_only=True)
class _DropObjective(ValueObjective):
    """How far the output moves the wrong way, from the first point of a pair to the second."""

    slopes: SlopeObjective

    def bound_boxes(self, lows: FloatArray, highs: FloatArray, cutoff: float) -> Boxes:
        boxes, axis = super().bound_boxes(lows, highs, cutoff), self.slopes.axis
        rows = np.flatnonzero(boxes.uppers > cutoff)
        start, stop = _join_pairs(boxes.lows[rows], boxes.highs[rows], axis)
        drops = np.maximum(self.slopes.compute_uppers(start, stop), 0.0) * (stop - start)[:, axis]
        boxes.uppers[rows] = np.fmin(boxes.uppers[rows], drops + 2 * self.slopes.error)
        return boxes


def _make_drop_objective(
    problem: Problem, slopes: SlopeObjective, sign: float, tolerance: float
) -> _DropObjective:
    axis, graph = slopes.axis, Graph(len(problem.axes) + 1)
    *first, stop = graph.inputs
    # A pair in falling order counts as a pair of equal points.
    second = [*first[:axis], graph.build_extremum([first[axis], stop], 1.0), *first[axis + 1 :]]
    graph.cuts[stop] = graph.cuts[second[axis]] = graph.cuts[first[axis]] = set()
    jit = problem.counter.options.jit
    (before, first_failure), (after, second_failure) = (
        build_quantity(
            SystemGraph(graph, problem.system, inputs, jit), problem.output, problem.score
        )
        for inputs in (first, second)
    )
    is_rising = graph.build_choice(stop, first[axis], 0.0, 1.0)
    drop = graph.build_masked(is_rising, (before - after) * sign)
    failure = graph.build_extremum([first_failure, second_failure], 1.0)
    function = Function(drop, failure, problem.counter)

    def measure_points(pairs: FloatArray) -> FloatArray:
        drops = -sign * measure_changes(problem.measure, pairs, axis)
        return np.where(np.isnan(drops) | (pairs[:, -1] > pairs[:, axis]), drops, -np.inf)

    space = make_space(graph, [*problem.axes, problem.axes[axis]])
    mask = function.input_mask
    return _DropObjective(
        space,
        problem.counter,
        mask,
        function,
        measure_points,
        tolerance,
        problem.scale,
        slopes=slopes,
    )
