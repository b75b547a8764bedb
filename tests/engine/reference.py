"""A slow, obvious evaluator that shares no arithmetic with the engine.

It works in extended precision where the platform has it, and finds kinks by refining a dense grid.
"""

import functools
import math
from types import SimpleNamespace

import numpy as np

REAL = np.longdouble
STRAIGHT = ("triangle", "trapezoid", "rectangle", "singleton", "points", "ramp")


ROUNDING = 2e-15
DEFAULTS = {"and": "min", "or": "max", "implication": "min", "aggregation": "max"}


class Ambiguous(Exception):
    """Rounding alone could change the result by more than the tolerance."""


def _evaluate_polyline(x, xs, ys):
    y = np.where(x < xs[0], ys[0], np.where(x > xs[-1], ys[-1], 0 * x))
    for x0, y0, x1, y1 in zip(xs, ys, xs[1:], ys[1:], strict=False):
        if x0 < x1:
            y = np.where((x0 < x) & (x < x1), (y0 * (x1 - x) + y1 * (x - x0)) / (x1 - x0), y)
    for x0, y0 in zip(xs, ys, strict=True):
        y = np.where(x == x0, np.maximum(y, y0), y)
    return y


def _evaluate_ramp(x, a, b):
    return np.clip((x - a) / (b - a), 0, 1)


def _evaluate_s_curve(t):
    return np.where(t < 0.5, 2 * t**2, 1 - 2 * (1 - t) ** 2)


def _evaluate_gaussian(x, c, s):
    return np.exp(-((x - c) ** 2) / (2 * s**2))


def _evaluate_sigmoid(x, c, s):
    return 1 / (1 + np.exp(-s * (x - c)))


def _evaluate_sigmoid_difference(x, c, s, d, t):
    return abs(
        _evaluate_sigmoid(x, c, s) * _evaluate_sigmoid(x, d, -t)
        - _evaluate_sigmoid(x, d, t) * _evaluate_sigmoid(x, c, -s)
    )


SHAPES = {
    "triangle": lambda x, *p: _evaluate_polyline(x, p, [0, 1, 0]),
    "trapezoid": lambda x, *p: _evaluate_polyline(x, p, [0, 1, 1, 0]),
    "rectangle": lambda x, *p: _evaluate_polyline(x, np.repeat(p, 2), [0, 1, 1, 0]),
    "singleton": lambda x, at: (x == at) + 0 * x,
    "points": lambda x, *p: _evaluate_polyline(x, p[::2], p[1::2]),
    "ramp": _evaluate_ramp,
    "gaussian": _evaluate_gaussian,
    "left-gaussian": lambda x, c, s: np.where(x < c, 1, _evaluate_gaussian(x, c, s)),
    "right-gaussian": lambda x, c, s: np.where(x > c, 1, _evaluate_gaussian(x, c, s)),
    "two-gaussians": lambda x, c, s, d, t: (
        np.where(x > c, 1, _evaluate_gaussian(x, c, s))
        * np.where(x < d, 1, _evaluate_gaussian(x, d, t))
    ),
    "gaussian-overlap": lambda x, c, d, s: np.minimum(
        _evaluate_gaussian(x, c, s), _evaluate_gaussian(x, d, s)
    ),
    "bell": lambda x, c, a, b: 1 / (1 + abs((x - c) / a) ** (2 * b)),
    "sigmoid": _evaluate_sigmoid,
    "sigmoid-product": lambda x, c, s, d, t: (
        _evaluate_sigmoid(x, c, s) * _evaluate_sigmoid(x, d, t)
    ),
    "sigmoid-difference": _evaluate_sigmoid_difference,
    "s-curve": lambda x, a, b: _evaluate_s_curve(_evaluate_ramp(x, a, b)),
    "pi-curve": lambda x, *p: _evaluate_s_curve(_evaluate_polyline(x, p, [0, 1, 1, 0])),
    "cosine": lambda x, c, w: (abs(x - c) < w / 2) * (1 + np.cos(2 * np.pi * (x - c) / w)) / 2,
    "concave": lambda x, i, e: np.where((x - e) * (e - i) < 0, (e - i) / (2 * e - i - x), 1),
    "spike": lambda x, c, w: np.exp(-abs(10 / w * (x - c))),
    "arc": lambda x, a, b: np.sqrt(1 - (1 - _evaluate_ramp(x, a, b)) ** 2),
    "semi-ellipse": lambda x, a, b: np.sqrt(np.maximum((x - a) * (b - x), 0)) / ((b - a) / 2),
}
POWERS = {"very": 2, "extremely": 3, "somewhat": 0.5}
# 1 - f, for the shapes that round to 1 over a wide stretch.
COMPLEMENTS = {
    "sigmoid": lambda x, c, s: _evaluate_sigmoid(x, c, -s),
    "bell": lambda x, c, a, b: 1 / (1 + abs(a / (x - c)) ** (2 * b)),
    "sigmoid-product": lambda x, c, s, d, t: (
        _evaluate_sigmoid(x, c, -s) + _evaluate_sigmoid(x, c, s) * _evaluate_sigmoid(x, d, -t)
    ),
    "sigmoid-difference": lambda x, c, s, d, t: (
        np.minimum(_evaluate_sigmoid(x, c, s), _evaluate_sigmoid(x, d, t))
        + np.minimum(_evaluate_sigmoid(x, c, -s), _evaluate_sigmoid(x, d, -t))
    ),
}
# Where a curve is neither 0 nor 1, though it may round to either. Other curves: everywhere.
SLOPES = {
    **dict.fromkeys(["gaussian", "bell", "spike"], lambda x, c, *_: x != c),
    **dict.fromkeys(["s-curve", "arc"], lambda x, a, b: (x - a) * (b - x) > 0),
    "left-gaussian": lambda x, c, s: x > c,
    "gaussian-overlap": lambda x, c, d, s: (x != c) | (x != d),
    "right-gaussian": lambda x, c, s: x < c,
    "two-gaussians": lambda x, c, s, d, t: (x < c) | (x > d),
    "pi-curve": lambda x, *p: SHAPES["trapezoid"](x, *p) % 1 > 0,
    "cosine": lambda x, c, w: (abs(x - c) < w / 2) & (x != c),
    "concave": lambda x, i, e: (x - e) * (e - i) < 0,
    "semi-ellipse": lambda x, a, b: (a < x) & (x < b) & (2 * x != a + b),
    **{name: lambda x, *p, name=name: SHAPES[name](x, *p) % 1 > 0 for name in STRAIGHT},
}


def _exceeds_one(a, b):
    return (a + b > 1 + ROUNDING) | (np.maximum(a, b) == 1)


T_NORMS = {
    "min": np.minimum,
    "product": lambda a, b: a * b,
    "bounded": lambda a, b: _exceeds_one(a, b) * (np.minimum(a, b) - (1 - np.maximum(a, b))),
    "drastic": lambda a, b: (
        (_exceeds_one(a, b) & (np.maximum(a, b) > 1 - ROUNDING)) * np.minimum(a, b)
    ),
    "einstein": lambda a, b: a * b / (1 + (1 - a) * (1 - b)),
    "hamacher": lambda a, b: np.where(a * b > 0, 1 / (1 / a + 1 / b - 1), 0),
    "nilpotent": lambda a, b: _exceeds_one(a, b) * np.minimum(a, b),
}
S_NORMS = {
    "max": np.maximum,
    "probor": lambda a, b: np.where(np.maximum(a, b) == 1, 1, a + b - a * b),
    "bounded": lambda a, b: np.minimum(a + b, 1),
    "drastic": lambda a, b: np.where(a == 0, b, np.where(b == 0, a, 1)),
    "einstein": lambda a, b: np.minimum((a + b) / (1 + a * b), 1),
    "hamacher": lambda a, b: 1 / (1 + 1 / (a / (1 - a) + b / (1 - b))),
    "nilpotent": lambda a, b: np.where(a + b < 1 - ROUNDING, np.maximum(a, b), 1),
    "sum": lambda a, b: a + b,
}
HEDGES = {
    "not": lambda d, _: 1 - d,
    "very": lambda d, _: d**2,
    "extremely": lambda d, _: d**3,
    "somewhat": lambda d, _: d**0.5,
    "intensify": lambda d, _: _evaluate_s_curve(d),
    "seldom": lambda d, _: np.where(d < 0.5, np.sqrt(d / 2), 1 - np.sqrt((1 - d) / 2)),
    "any": lambda d, _: 1 + 0 * d,
    "power": lambda d, p: d**p,
    "scale": lambda d, k: d * k,
}
FUNCTIONS = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "^": np.power,
    "sin": np.sin,
    "tanh": np.tanh,
    "max": np.maximum,
}


def evaluate_membership(term, hedges, x):
    x, parameters = np.asarray(x, REAL), list(map(REAL, term.parameters))
    degree = SHAPES[term.shape](x, *parameters) * term.height
    if term.shape in COMPLEMENTS and term.height == 1 and hedges and hedges[0].name == "not":
        powers = [POWERS.get(h.name, h.amount if h.name == "power" else 0) for h in hedges[1:]]
        if all(powers):
            rest = np.minimum(COMPLEMENTS[term.shape](x, *parameters), 1)
            near_one = -np.expm1(math.prod(powers) * np.log1p(-rest))
            return np.where(rest < 0.5, near_one, 1 - degree ** math.prod(powers))
    if term.shape in COMPLEMENTS and term.height == 1 and hedges and hedges[-1].name == "not":
        degree, hedges = COMPLEMENTS[term.shape](x, *parameters), hedges[:-1]
    for hedge in reversed(hedges):
        degree = HEDGES[hedge.name](degree, hedge.amount)
    return degree


def _undo_rounding(degree, term, hedges, x, margin):
    """Keep a degree above 0, and `margin` below 1, where the term slopes."""
    if any(hedge.name == "any" for hedge in hedges):
        return degree
    slopes = SLOPES.get(term.shape, lambda *_: True)(x, *map(REAL, term.parameters))
    return np.where(slopes, np.clip(degree, np.finfo(REAL).tiny ** 0.5, 1 - REAL(margin)), degree)


def _compute_degree(node, rulebase, values, norms):
    if node.kind == "is":
        term = rulebase.get_variables()[node.variable].get_terms_by_name()[node.term]
        return evaluate_membership(term, node.hedges, values[node.variable])
    if node.kind == "hedged":
        inner = _compute_degree(node.operand, rulebase, values, norms)
        is_one = node.hedge.name == "not" and inner > 1 - ROUNDING
        return REAL(0) if is_one else HEDGES[node.hedge.name](inner, node.hedge.amount)
    name = node.norm or norms[node.kind]
    degrees = [_compute_degree(operand, rulebase, values, norms) for operand in node.operands]
    if node.kind == "and" and name in ("bounded", "drastic", "nilpotent"):
        for index, clause in enumerate(node.operands):
            if clause.kind == "is" and degrees[index] > 0.5:
                term = rulebase.get_variables()[clause.variable].get_terms_by_name()[clause.term]
                x = values[clause.variable]
                degrees[index] = _undo_rounding(degrees[index], term, clause.hedges, x, 2e-16)
    return functools.reduce((T_NORMS if node.kind == "and" else S_NORMS)[name], degrees)


def _build_grid(terms, low, high):
    marks = [p for term in terms for p in term.parameters if low < p < high]
    return np.unique(np.concatenate([np.linspace(REAL(low), REAL(high), 2049), marks]))


def _integrate_simpson(f, a, b):
    """Area, and moment about 0, of each cell."""
    nudge = (b - a) * 1e-13
    ys = f(a + nudge), f((a + b) / 2), f(b - nudge)
    area = (ys[0] + 4 * ys[1] + ys[2]) * (b - a) / 6
    return area, (a * ys[0] + 2 * (a + b) * ys[1] + b * ys[2]) * (b - a) / 6


def _integrate_cells(f, grid):
    """Rows of start, stop, area and moment, halved until Simpson's rule is content."""
    a, b, done = grid[:-1], grid[1:], []
    allowed = 1e-14 * _integrate_simpson(f, a, b)[0].sum()
    for depth in range(38):
        middle = (a + b) / 2
        area, moment = np.add(_integrate_simpson(f, a, middle), _integrate_simpson(f, middle, b))
        good = (
            (abs(area - _integrate_simpson(f, a, b)[0]) <= allowed)
            | (depth == 37)
            | (len(a) > 20000)
        )
        done.append(np.stack([a, b, area, moment], axis=1)[good])
        a, b = np.r_[a[~good], middle[~good]], np.r_[middle[~good], b[~good]]
        if not len(a):
            break
    cells = np.concatenate(done)
    return cells[np.argsort(cells[:, 0])]


def _find_boundary(holds, inside, outside):
    for _ in range(64):
        middle = (inside + outside) / 2
        ok = holds(middle)
        inside, outside = np.where(ok, middle, inside), np.where(ok, outside, middle)
    return inside


def _find_quantile(f, cells, share):
    passed = np.cumsum(cells[:, 2])
    index = np.searchsorted(passed, share * passed[-1])
    a, b, area, _ = cells[index]
    rest = share * passed[-1] - (passed[index] - area)
    return _find_boundary(lambda x: _integrate_simpson(f, a, x)[0] < rest, a, b)


def _find_maxima(f, grid, method, span):
    xs = np.unique(np.r_[grid, _integrate_cells(f, grid)[:, 0]])
    ys = f(xs)
    if not ys.max() > 0:
        return None
    padded = np.r_[-1, ys, -1]
    peaks = np.flatnonzero((ys > padded[:-2]) & (ys >= padded[2:]) & (ys > 0.9 * ys.max()))
    low, high = xs[np.maximum(peaks - 1, 0)], xs[np.minimum(peaks + 1, len(xs) - 1)]
    for _ in range(100):
        left, right = low + (high - low) / 3, high - (high - low) / 3
        rising = f(left) < f(right)
        low, high = np.where(rising, left, low), np.where(rising, high, right)
    xs = np.unique(np.r_[xs, low])
    ys = f(xs)

    def find_intervals(slack):
        level = ys.max() * (1 - slack)
        change = np.diff(np.r_[0, ys >= level, 0])
        first, last = np.flatnonzero(change == 1), np.flatnonzero(change == -1) - 1
        a = _find_boundary(lambda x: f(x) >= level, xs[first], xs[np.maximum(first - 1, 0)])
        b = _find_boundary(lambda x: f(x) >= level, xs[last], xs[np.minimum(last + 1, len(xs) - 1)])
        return a, b

    def compute_result(a, b):
        if not plateaus.any():
            a = b = (a + b) / 2
        mean = np.average((a + b) / 2, weights=(b - a) * plateaus if plateaus.any() else None)
        return {"som": a[0], "lom": b[-1], "mom": mean}[method]

    tight, loose = find_intervals(1e-14), find_intervals(1e-11)
    if len(tight[0]) != len(loose[0]):
        raise Ambiguous
    # A point's stretch grows with the slack; a plateau's hardly does.
    plateaus = 1.1 * (tight[1] - tight[0]) > loose[1] - loose[0] + 1e-12 * span
    width, middle = tight[1] - tight[0], (tight[0] + tight[1]) / 2
    is_level = (f(middle - width / 4) == f(middle)) & (f(middle + width / 4) == f(middle))
    plateaus |= is_level & (width > 1e-9 * span)
    if abs(compute_result(*tight) - compute_result(*loose)) > 1e-9 * span:
        raise Ambiguous
    return compute_result(*tight)


def _defuzzify_samples(f, low, high, count, method):
    xs = np.array([low + i * (high - low) / (count - 1) for i in range(count - 1)] + [high], REAL)
    ys = f(xs)
    if not ys.sum() > 0:
        return None
    tops = xs[ys == ys.max()]
    passed = np.cumsum(ys) / ys.sum()
    if method == "centroid":
        return (xs * ys).sum() / ys.sum()
    if method == "bisector":
        if abs(passed - 0.5).min() < 1e-12:
            raise Ambiguous
        return xs[np.argmax(passed >= 0.5)]
    if len(tops) != (ys >= ys.max() * (1 - 1e-12)).sum():
        raise Ambiguous
    return {"som": tops[0], "lom": tops[-1], "mom": tops.mean()}[method]


def _invert_term(term, level, ends):
    span = ends[1] - ends[0]
    if level >= term.height and term.shape == "sigmoid" and ends[0] < term.parameters[0] < ends[1]:
        return ends[term.parameters[1] > 0]
    if level >= term.height and term.shape != "sigmoid":
        return term.parameters[term.shape != "left-gaussian"]
    if term.shape == "concave":
        inflection, end = map(REAL, term.parameters)
        return end - (end - inflection) * (term.height / level - 1)
    far = REAL(1e7) * span
    low, high = term.parameters[0] - far, term.parameters[0] + far
    if evaluate_membership(term, (), low) > evaluate_membership(term, (), high):
        low, high = high, low
    if (
        not evaluate_membership(term, (), low)
        < level
        < evaluate_membership(term, (), high) * (1 - 1e-6)
    ):
        raise Ambiguous
    x = _find_boundary(lambda x: evaluate_membership(term, (), x) < level, low, high)
    if abs(x - term.parameters[0]) > 10 * span:
        raise Ambiguous
    return x


def _defuzzify_output(output, settings, fired, values):
    """`fired` has (strength, term, hedges, implication) for each rule whose strength is not 0."""
    method, (low, high) = settings.defuzzifier, output.range
    span, total = high - low, sum(w for w, *_ in fired)
    grid = _build_grid([term for _, term, *_ in fired], low, high)

    def make_implied_set(strength, term, hedges, implication):
        def compute_height(x):
            degree = evaluate_membership(term, hedges, x)
            if implication == "drastic":
                degree = _undo_rounding(degree, term, hedges, x, 10 * ROUNDING)
            elif settings.aggregation == "drastic":
                degree = _undo_rounding(degree, term, hedges, x, 0)
            return T_NORMS[implication](strength, degree)

        return compute_height

    def evaluate_aggregate(x):
        return functools.reduce(
            S_NORMS[settings.aggregation], (make_implied_set(*r)(x) for r in fired)
        )

    def compute_value(term, strength):
        if term.formula:
            return term.formula.reduce_postfix(
                REAL, values.get, lambda name, on: FUNCTIONS[name](*on)
            )
        if method == "tsukamoto":
            return _invert_term(term, strength, output.range)
        if term.shape in ("gaussian", "bell", "spike"):
            return np.clip(term.parameters[0], low, high)
        if term.shape == "sigmoid":
            return high if term.parameters[1] > 0 else low
        peak = _find_maxima(lambda x: evaluate_membership(term, (), x), grid, "mom", span)
        return np.clip(term.parameters[0], low, high) if peak is None else peak

    if method == "cogs":
        positions = {term.parameters[0] for _, term, *_ in fired}
        heights = {at: evaluate_aggregate(REAL(at)) for at in positions}
        return sum(at * h for at, h in heights.items()) / sum(heights.values())
    if method in ("center-average", "weighted-sum", "tsukamoto"):
        moment = sum(w * compute_value(term, w) for w, term, *_ in fired)
        return moment if method == "weighted-sum" else moment / total
    if settings.samples:
        return _defuzzify_samples(evaluate_aggregate, low, high, settings.samples, method)
    if method in ("mom", "som", "lom"):
        return _find_maxima(evaluate_aggregate, grid, method, span)
    if method == "cog":
        area, moment = 0, 0
        for rule in fired:
            whole = _integrate_cells(make_implied_set(REAL(1), *rule[1:3], "min"), grid)[:, 2:].sum(
                axis=0
            )
            share = _integrate_cells(make_implied_set(*rule), grid)[:, 2].sum()
            area, moment = area + share, moment + (share and share * whole[1] / whole[0])
    else:
        cells = _integrate_cells(evaluate_aggregate, grid)
        area, moment = cells[:, 2:].sum(axis=0)
    tallest = max(
        min(w, evaluate_membership(term, hedges, grid).max()) for w, term, hedges, _ in fired
    )
    # Under these, the implied set of a weak rule is too narrow for the grid.
    is_narrow = any(w < 1e-4 and name in ("bounded", "nilpotent") for w, *_, name in fired)
    if not area and not (is_narrow and tallest):
        return None
    if area < 1e-5 * span * tallest:
        raise Ambiguous
    if method != "bisector":
        return moment / area
    a, b, c, d = (
        _find_quantile(evaluate_aggregate, cells, 0.5 + e) for e in (-1e-11, -1e-13, 1e-13, 1e-11)
    )
    if max(b - a, d - c) > 1e-9 * span:
        raise Ambiguous
    return (b + c) / 2


def _merge_options(*levels):
    """The options that are set, by their names in the language. Later levels win."""
    return {
        name.rstrip("_"): value
        for level in levels
        for name, value in level.options.model_dump().items()
        if value is not None
    }


def _resolve_settings(rulebase, output):
    parts = [c for rule in rulebase.rules for c in rule.conclusions if c.variable == output.name]
    terms = output.get_terms_by_name()
    is_crisp = any(c.formula or terms[c.term].shape in (None, "singleton") for c in parts)
    defuzzifier = "center-average" if is_crisp else "centroid"
    defaults = DEFAULTS | {"defuzzifier": defuzzifier, "samples": None, "default": None}
    return SimpleNamespace(**defaults | _merge_options(rulebase, output))


def evaluate_outputs(rulebase, point, upstream):
    """Each output, or NaN. A later stage reads `upstream`, so that errors do not compound."""
    values = {
        v.name: REAL(
            np.clip(x, *v.range) if _merge_options(rulebase, v).get("outside") == "clamp" else x
        )
        for v, x in zip(rulebase.inputs, point, strict=True)
    } | {output.name: REAL(y) for output, y in zip(rulebase.outputs, upstream, strict=True)}
    results = []
    for output in rulebase.outputs:
        settings, fired, blocked = _resolve_settings(rulebase, output), [], False
        with np.errstate(all="ignore"):
            for rule in rulebase.rules:
                own = vars(settings) | _merge_options(rule)
                for part in (c for c in rule.conclusions if c.variable == output.name):
                    blocked |= any(np.isnan(values[c.variable]) for c in rule.get_clauses())
                    strength = _compute_degree(rule.premise, rulebase, values, own) * rule.weight
                    term = output.get_terms_by_name()[part.term]
                    if strength > 0:
                        fired.append((strength, term, part.hedges, own["implication"]))
            result = (
                _defuzzify_output(output, settings, fired, values)
                if fired and not blocked
                else None
            )
        default = math.nan if blocked or settings.default is None else settings.default
        results.append(float(default if result is None else result))
    return results
