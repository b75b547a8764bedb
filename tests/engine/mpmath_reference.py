"""One term at any firing strength, beside a rectangle, evaluated with mpmath on [0, 10].

Every kink is located first, so that each integral is of a smooth function.
"""

import functools
from itertools import pairwise

import mpmath
from mpmath import mpf

RECTANGLE = (8.9, 9.6)


def evaluate_ramp(x, start, end):
    return min(max((x - start) / (end - start), 0), 1)


def evaluate_s_curve(t):
    return 2 * t**2 if t < 0.5 else 1 - 2 * (1 - t) ** 2


def evaluate_gaussian(x, center, sigma):
    return mpmath.exp(-(((x - center) / sigma) ** 2) / 2)


def evaluate_sigmoid(x, center, slope):
    return 1 / (1 + mpmath.exp(slope * (center - x)))


def evaluate_trapezoid(x, a, b, c, d):
    return min(evaluate_ramp(x, a, b), evaluate_ramp(x, d, c))


def evaluate_cosine(x, center, width):
    return (1 + mpmath.cospi(2 * min(abs(x - center) / width, 0.5))) / 2


# For each shape: parameters, and the function. The pairs of sigmoids are symmetric.
TERMS = {
    "triangle": ((0.4, 1.8, 9.2), lambda x, a, b, c: evaluate_trapezoid(x, a, b, b, c)),
    "trapezoid": ((0.7, 2.3, 3.1, 7.9), evaluate_trapezoid),
    "ramp": ((7.3, 1.1), evaluate_ramp),
    "rectangle": ((1.3, 4.7), lambda x, a, b: mpf(a <= x <= b)),
    "points": (
        (1.1, 0, 3.3, 1, 6.1, 0.4, 9.3, 0),
        lambda x, a, _, b, __, c, y, d, ___: min(
            evaluate_ramp(x, a, b), y * evaluate_ramp(x, d, c) + (1 - y) * evaluate_ramp(x, c, b)
        ),
    ),
    "gaussian": ((2.3, 0.13), evaluate_gaussian),
    "left-gaussian": ((1.7, 0.31), lambda x, c, s: evaluate_gaussian(max(x, c), c, s)),
    "right-gaussian": ((7.1, 0.11), lambda x, c, s: evaluate_gaussian(min(x, c), c, s)),
    "two-gaussians": (
        (3.1, 0.07, 4.3, 0.4),
        lambda x, c, s, d, t: (
            evaluate_gaussian(min(x, c), c, s) * evaluate_gaussian(max(x, d), d, t)
        ),
    ),
    "gaussian-overlap": (
        (3.1, 3.3, 0.2),
        lambda x, c, d, s: min(evaluate_gaussian(x, c, s), evaluate_gaussian(x, d, s)),
    ),
    "bell": ((3.7, 0.9, 3), lambda x, c, w, s: 1 / (1 + abs((x - c) / w) ** (2 * s))),
    "sigmoid": ((3.3, -41), evaluate_sigmoid),
    "sigmoid-product": (
        (2.1, 13, 4.7, -13),
        lambda x, c, s, d, t: evaluate_sigmoid(x, c, s) * evaluate_sigmoid(x, d, t),
    ),
    "sigmoid-difference": (
        (2.1, 11, 5.3, 11),
        lambda x, c, s, d, t: evaluate_sigmoid(x, c, s) - evaluate_sigmoid(x, d, t),
    ),
    "s-curve": ((6.7, 1.9), lambda x, a, b: evaluate_s_curve(evaluate_ramp(x, a, b))),
    "pi-curve": ((0.3, 2.9, 3.7, 8.1), lambda x, *p: evaluate_s_curve(evaluate_trapezoid(x, *p))),
    "cosine": ((4.1, 6.3), evaluate_cosine),
    "concave": ((3.1, 1.7), lambda x, i, e: (e - i) / (2 * e - i - max(x, e))),
    "spike": ((2.9, 0.17), lambda x, c, w: mpmath.exp(-10 * abs(x - c) / w)),
    "arc": ((7.7, 2.1), lambda x, a, b: mpmath.sqrt(1 - (1 - evaluate_ramp(x, a, b)) ** 2)),
    "semi-ellipse": (
        (0.9, 6.7),
        lambda x, a, b: 2 * mpmath.sqrt(max((x - a) * (b - x), 0)) / (b - a),
    ),
}
HEDGES = {
    "not": lambda d: 1 - d,
    "very": lambda d: d**2,
    "extremely": lambda d: d**3,
    "somewhat": mpmath.sqrt,
    "intensify": evaluate_s_curve,
    "seldom": lambda d: mpmath.sqrt(d / 2) if d < 0.5 else 1 - mpmath.sqrt(max(1 - d, 0) / 2),
    "power(1.75)": lambda d: d**1.75,
    "scale(0.625)": lambda d: d * 0.625,
}
IMPLICATIONS = {
    "min": min,
    "product": lambda a, b: a * b,
    "bounded": lambda a, b: max(a - (1 - b), 0),
    "drastic": lambda a, b: min(a, b) if max(a, b) == 1 else 0,
    "einstein": lambda a, b: a * b / (2 - a - b + a * b),
    "hamacher": lambda a, b: a * b / (a + b - a * b),
    "nilpotent": lambda a, b: min(a, b) if a > 1 - b else 0,
}
AGGREGATIONS = {
    "max": max,
    "sum": lambda a, b: a + b,
    "probor": lambda a, b: a + b - a * b,
    "bounded": lambda a, b: min(a + b, 1),
    "drastic": lambda a, b: 1 if a and b else a + b,
    "einstein": lambda a, b: (a + b) / (1 + a * b),
    "hamacher": lambda a, b: (a + b - 2 * a * b) / (1 - a * b) if a * b < 1 else 1,
    "nilpotent": lambda a, b: max(a, b) if a + b < 1 else 1,
}


def find_crossings(function, level, knots):
    """Where a function that is monotone between the knots passes a level, to a relative precision
    of the distance from the nearer knot."""
    crossings = []
    for a, b in pairwise(knots):
        for end, middle in ((a, (a + b) / 2), (b, (a + b) / 2)):
            low, high = -mpmath.mp.prec + 8.0, 0.0

            def is_above(exponent, end=end, middle=middle):
                return (
                    function(
                        end + (middle - end) * mpmath.ldexp(2 ** (exponent % 1), int(exponent // 1))
                    )
                    > level
                )

            side = is_above(high)
            if is_above(low) != side:
                for _ in range(52):
                    exponent = (low + high) / 2
                    low, high = (low, exponent) if is_above(exponent) == side else (exponent, high)
                crossings.append(end + (middle - end) * mpf(2) ** high)
    return crossings


def integrate_moments(function, knots):
    """The area and the moment. Each interval is scaled so that floats can hold its values."""
    area = moment = 0
    for a, b in pairwise(knots):
        scale = max(function(a + (b - a) * t) for t in (1e-9, 0.5, 1 - 1e-9))
        if scale:

            @functools.cache
            def sample_function(t, a=a, b=b, scale=scale):
                return min(float(function(a + (b - a) * t) / scale), 2.0)

            piece = mpmath.fp.quad(sample_function, [0, 1]) * scale * (b - a)
            local_moment = (
                mpmath.fp.quad(lambda t, f=sample_function: t * f(t), [0, 1]) * scale * (b - a) ** 2
            )
            area, moment = area + piece, moment + a * piece + local_moment
    return area, moment


class ImpliedSet:
    """A hedged term of `TERMS` under an implication. `knots` has every kink and turning point."""

    def __init__(self, shape, hedges, implication, strength):
        parameters, self.function = TERMS[shape]
        self.parameters, self.hedges = list(map(mpf, parameters)), hedges
        self.implication, self.strength = IMPLICATIONS[implication], strength
        p = self.parameters
        derived = {
            "gaussian-overlap": [(p[0] + p[1]) / 2],
            "cosine": [p[0] - p[1] / 2, p[0] + p[1] / 2],
            "semi-ellipse": [(p[0] + p[1]) / 2],
            "s-curve": [(p[0] + p[1]) / 2],
            "pi-curve": [(p[0] + p[1]) / 2, (p[-2] + p[-1]) / 2],
        }.get(shape, [(p[0] + p[-2]) / 2] if shape.startswith("sigmoid-") else [])
        self.knots = sorted({mpf(0), mpf(10), *(x for x in [*p, *derived] if 0 < x < 10)})
        if {"intensify", "seldom"} & {*hedges}:
            self.add_crossings(lambda x: self.function(x, *p), [0.5])
        self.term_knots = self.knots
        self.add_crossings(self.compute_membership, [strength, 1 - strength])

    def add_crossings(self, function, levels):
        crossings = (x for level in levels for x in find_crossings(function, level, self.knots))
        self.knots = sorted({*self.knots, *crossings})

    def compute_membership(self, x):
        degree = self.function(x, *self.parameters)
        for hedge in reversed(self.hedges):
            degree = HEDGES[hedge](mpf(degree))
        return degree

    def __call__(self, x):
        return self.implication(self.strength, self.compute_membership(x))

    def find_maxima(self, tie):
        """The results of som, mom and lom. Local maxima within `tie` of the highest count too."""
        heights = [0, *map(self, self.knots), 0]
        level = max(heights) * (1 - mpf(tie))
        plateaus = [
            (a, b)
            for a, b in pairwise(self.knots)
            if self(a + (b - a) / 4) == self(b - (b - a) / 4) >= level
        ]
        tops = plateaus or [
            (x, x)
            for index, x in enumerate(self.knots)
            if heights[index + 1] >= max(level, heights[index], heights[index + 2])
        ]
        weights = [b - a or 1 for a, b in tops]
        mean = sum(w * (a + b) / 2 for w, (a, b) in zip(weights, tops, strict=True)) / sum(weights)
        return {"som": tops[0][0], "mom": mean, "lom": tops[-1][1]} if level else {}
