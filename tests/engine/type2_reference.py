"""Interval type-2 inference in extended precision, which tries every switch point.

It reads only the model, and takes its shapes, norms and integration from the type-1 reference.
"""

import functools
import math

import numpy as np

from tests.engine import reference
from tests.engine.reference import HEDGES, REAL, ROUNDING, S_NORMS, SHAPES, T_NORMS, Ambiguous


def compute_bounds(term, hedges, x):
    """(lower, upper) of a hedged shape."""
    x = np.asarray(x, REAL)
    shape = SHAPES[term.shape](x, *map(REAL, term.parameters))
    lower = SHAPES[term.lower.shape](x, *map(REAL, term.lower.parameters)) if term.lower else shape
    lag = term.lower_lag or 0
    lower = (term.lower_height or term.height) * np.maximum((lower - lag) / (1 - REAL(lag)), 0)
    return _apply_hedges(hedges, lower, term.height * shape)


def _apply_hedges(hedges, lower, upper):
    for hedge in reversed(hedges):
        lower, upper = (HEDGES[hedge.name](degree, hedge.amount) for degree in (lower, upper))
        if hedge.name == "not":
            lower, upper = upper, lower
            if np.ndim(lower) == 0 and (0 < lower < 1e-6 or 0 < upper < 1e-6):
                raise Ambiguous
    return lower, upper


def _compute_ends(owner, values):
    def apply_function(name, arguments):
        return reference.FUNCTIONS[name](*arguments)

    formulas = owner.formula, owner.upper_formula or owner.formula
    return sorted(formula.reduce_postfix(REAL, values.get, apply_function) for formula in formulas)


def _compute_degree(node, rulebase, values, output, options):
    if node.kind == "otherwise":
        others = [r for r in _get_rules(rulebase, output) if r.premise.kind != "otherwise"]
        strengths = [_compute_strength(rule, rulebase, values, output) for rule in others]
        return [1 - max((pair[side] for pair in strengths), default=0) for side in (1, 0)]
    if node.kind == "hedged":
        inner = _compute_degree(node.operand, rulebase, values, output, options)
        return _apply_hedges([node.hedge], *inner)
    if node.kind != "is":
        name = node.norm or options[node.kind]
        pairs = [_compute_degree(part, rulebase, values, output, options) for part in node.operands]
        if name in ("bounded", "drastic", "nilpotent") and any(
            0 < min(degree, 1 - degree) < 100 * ROUNDING or degree == 1
            for pair in pairs
            for degree in pair
        ):
            raise Ambiguous
        norm = (T_NORMS if node.kind == "and" else S_NORMS)[name]
        return [functools.reduce(norm, degrees) for degrees in zip(*pairs, strict=True)]
    variable = rulebase.get_variables()[node.variable]
    if node.concluded:
        rules = [r for r in _get_rules(rulebase, variable) if r.conclusions[0].term == node.term]
        pairs = [_compute_strength(rule, rulebase, values, variable) for rule in rules]
        return _apply_hedges(node.hedges, *np.max([(0, 0), *pairs], axis=0))
    term = variable.get_terms_by_name()[node.term]
    if term.formula:
        return _apply_hedges(node.hedges, *np.clip(_compute_ends(term, values), 0, 1))
    return compute_bounds(term, node.hedges, values[node.variable])


def _get_rules(rulebase, output):
    """Each rule must have one conclusion."""
    return [rule for rule in rulebase.rules if rule.conclusions[0].variable == output.name]


def _get_options(rulebase, output, *rules):
    return vars(reference._resolve_settings(rulebase, output)) | reference._merge_options(*rules)


def _compute_strength(rule, rulebase, values, output):
    options = _get_options(rulebase, output, rule)
    degrees = _compute_degree(rule.premise, rulebase, values, output, options)
    return [degree * rule.weight for degree in degrees]


def find_min_average(positions, lower, upper):
    """The least of the averages that take the upper weights up to each switch point."""
    order = np.argsort(positions)
    positions, lower, upper = (np.asarray(v, REAL)[order] for v in (positions, lower, upper))
    return np.nanmin(_compute_centroids(upper, upper * positions, lower, lower * positions))


def _compute_centroids(left_areas, left_moments, right_areas, right_moments):
    """For each k, the centroid of the first k left cells and the remaining right ones."""

    def sum_at_switch_points(left, right):
        return np.r_[0, np.cumsum(left)] + np.r_[np.cumsum(right[::-1])[::-1], 0]

    with np.errstate(all="ignore"):
        return sum_at_switch_points(left_moments, right_moments) / sum_at_switch_points(
            left_areas, right_areas
        )


def _integrate_between(function, grid, start, stop):
    """The area and moment in each cell of `grid`; 0 outside [start, stop]."""
    totals = np.zeros((2, len(grid) - 1), REAL)
    cells = reference._integrate_cells(function, grid[(grid >= start) & (grid <= stop)])
    indices = np.minimum(np.searchsorted(grid, cells[:, 0], "right") - 1, len(grid) - 2)
    for total, column in zip(totals, cells[:, 2:].T, strict=True):
        np.add.at(total, indices, column)
    return totals


def _find_min_centroid(lower, upper, grid, round_count):
    """Try each point of the grid as the switch point, then refine the grid around the best."""
    start, stop = grid[0], grid[-1]
    for _ in range(round_count):
        grid = np.union1d(grid, np.linspace(start, stop, 129))
        centroids = _compute_centroids(
            *_integrate_between(upper, grid, grid[0], stop),
            *_integrate_between(lower, grid, start, grid[-1]),
        )
        minimum = np.nanmin(centroids[(grid >= start) & (grid <= stop)])
        # The best switch point is the least centroid itself.
        index = np.searchsorted(grid, minimum)
        start, stop = grid[max(index - 3, 0)], grid[min(index + 2, len(grid) - 1)]
    return minimum


def _reduce_sets(output, options, fired):
    def aggregate_bound(side, y):
        implied = (
            T_NORMS[implication](strengths[side], compute_bounds(term, hedges, y)[side])
            for strengths, term, hedges, implication in fired
        )
        return functools.reduce(S_NORMS[options["aggregation"]], implied)

    lower, upper = (functools.partial(aggregate_bound, side) for side in (0, 1))
    (low, high), is_nie_tan = output.range, options.get("type_reduction") == "nie-tan"
    if count := options["samples"]:
        ys = np.array([low + i * (high - low) / (count - 1) for i in range(count - 1)] + [high])
        return _reduce_points(options, ys, ys, lower(ys), upper(ys)) if upper(ys).any() else None
    shapes = [shape for _, term, *_ in fired for shape in (term, term.lower) if shape]
    grid = reference._build_grid(shapes, low, high)
    totals = [_integrate_between(f, grid, low, high).sum(axis=1) for f in (lower, upper)]
    # As for type-1: under drastic implication, such a sliver is a peak that only rounds to 1.
    if totals[1][0] <= 1e-5 * (high - low) * upper(grid).max():
        raise Ambiguous
    if is_nie_tan:
        area, moment = sum(totals)
        return moment / area, moment / area
    if not totals[0][0]:
        ys = np.union1d(grid, (grid[1:] + grid[:-1]) / 2)
        first, last = np.flatnonzero(upper(ys) > 0)[[0, -1]]
        outside = ys[[max(first - 1, 0), min(last + 1, len(ys) - 1)]]
        return reference._find_boundary(lambda y: upper(y) > 0, ys[[first, last]], outside)
    # The smaller the lower set, the more the centroid varies with the switch point.
    round_count = 3 if totals[0][0] > 1e-3 * totals[1][0] else 7
    return (
        _find_min_centroid(lower, upper, grid, round_count),
        -_find_min_centroid(lambda y: lower(-y), lambda y: upper(-y), -grid[::-1], round_count),
    )


def _reduce_points(options, left, right, lower, upper):
    is_sum = options["defuzzifier"] == "weighted-sum"
    if options.get("type_reduction") == "nie-tan":
        weights = (lower + upper) / 2
        return [(weights * (left + right) / 2).sum() / (1 if is_sum else weights.sum())] * 2
    if is_sum:
        return (
            np.minimum(lower * left, upper * left).sum(),
            np.maximum(lower * right, upper * right).sum(),
        )
    return find_min_average(left, lower, upper), -find_min_average(-right, lower, upper)


def compute_interval(rulebase, output, values):
    """The interval of one output, given the value of each variable by name; NaN if none fires."""
    options, fired, ends = _get_options(rulebase, output), [], []
    values = {name: REAL(value) for name, value in values.items()}
    with np.errstate(all="ignore"):
        for rule in _get_rules(rulebase, output):
            strengths, [part] = _compute_strength(rule, rulebase, values, output), rule.conclusions
            if strengths[1] > 0:
                term = output.get_terms_by_name().get(part.term, part)
                implication = _get_options(rulebase, output, rule)["implication"]
                fired.append((strengths, term, part.hedges, implication))
                if options["defuzzifier"] != "centroid":
                    ends.append(_compute_ends(term, values))
        if not fired:
            return math.nan, math.nan
        if ends:
            strengths = np.array([strengths for strengths, *_ in fired], REAL)
            interval = _reduce_points(options, *np.array(ends).T, *strengths.T)
        else:
            interval = _reduce_sets(output, options, fired)
    return (math.nan, math.nan) if interval is None else tuple(map(float, interval))
