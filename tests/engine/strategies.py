"""Random rule-bases, across all shapes, operators and defuzzifiers."""

import itertools
import random

from hypothesis import strategies as st

from fuzzylang.defuzzifiers import DEFUZZIFIERS
from fuzzylang.model import (
    And,
    Conclusion,
    Formula,
    Hedge,
    Hedged,
    Input,
    Is,
    Or,
    Output,
    Partition,
    Rule,
    RuleBase,
    Term,
)
from fuzzylang.model.options import CHOICES
from fuzzylang.shapes import SHAPES

STRAIGHT = ["triangle", "trapezoid", "ramp", "rectangle", "points"]
CURVED = [name for name, shape in SHAPES.items() if not shape.corners]
FAMILIES = [
    ["triangle"],
    STRAIGHT,
    ["gaussian"],
    ["gaussian", "left-gaussian", "right-gaussian"],
    ["bell", "sigmoid", "gaussian", "triangle"],
    STRAIGHT + CURVED,
]
MONOTONE = ["ramp", "s-curve", "sigmoid", "concave", "arc", "left-gaussian"]
RANGES = [(0, 1), (-10, 10), (0, 30), (-3e-7, 5e-7), (1000, 1064), (-2e9, 7e9)]
HEDGES = ["not", "very", "somewhat", "extremely", "intensify", "seldom"]


def make_random_term(rng, name, family, low, high):
    shape, span = SHAPES[rng.choice(family)], high - low
    # On a lattice, terms share corners and have vertical edges.
    lattice = rng.random() < 0.4

    def draw_parameter(kind):
        fraction = rng.randint(-1, 9) / 8 if lattice else rng.uniform(-0.15, 1.15)
        return {
            "position": low + span * fraction,
            "width": span * rng.uniform(0.03, 0.4),
            "rate": rng.choice([-1, 1]) * rng.uniform(4, 40) / span,
            "exponent": rng.choice([1, 2, rng.uniform(0.6, 4)]),
            "level": rng.choice([0, 1, rng.random()]),
        }[kind]

    kinds = shape.kinds * (rng.randint(2, 5) if shape.is_variadic else 1)
    values = [draw_parameter(kind) for kind in kinds]
    if shape.is_ordered:
        step = 2 if shape.is_variadic else 1
        values[::step] = sorted(values[::step])
    if shape.has_distinct_positions and values[0] == values[1]:
        values[1] += span / 4
    height = rng.uniform(0.3, 1) if rng.random() < 0.06 else 1
    return Term(name=name, shape=shape.name, parameters=values, height=height)


def make_random_terms(rng, family, limits):
    return [make_random_term(rng, f"t{i}", family, *limits) for i in range(rng.randint(2, 5))]


def make_random_hedges(rng, probability):
    choices = [*HEDGES, Hedge(name="power", amount=1.7), Hedge(name="scale", amount=0.6)]
    return rng.sample(choices, rng.choice([1, 1, 2])) if rng.random() < probability else []


def make_random_premise(rng, variables, depth=0):
    if depth > 1 or rng.random() < 0.3 + 0.5 * depth:
        variable = rng.choice(variables)
        term = rng.choice(variable.terms).name
        return Is(variable=variable.name, term=term, hedges=make_random_hedges(rng, 0.25))
    operands = [make_random_premise(rng, variables, depth + 1) for _ in range(rng.randint(2, 3))]
    node = rng.choice([And, Or])(operands=operands)
    return Hedged(hedge=rng.choice(HEDGES), operand=node) if rng.random() < 0.1 else node


def make_random_formula(rng, inputs):
    slopes = {v.name: rng.uniform(-1, 1) / max(map(abs, v.range)) for v in inputs}
    linear = Formula.from_coefficients(slopes if rng.random() < 0.7 else {}, rng.uniform(-1, 1))
    tail = rng.choice([(), (), ("sin()",), (2.0, "^()"), ("tanh()", 0.5, "max()")])
    return Formula(postfix=(*linear.postfix, *tail))


def make_random_output(rng, name, inputs, settings):
    def choose_option(option, *common):
        return rng.choice(common if rng.random() < 0.7 else CHOICES[option])

    options = {
        "and": choose_option("and", "min", "product"),
        "or": choose_option("or", "max", "probor"),
        "implication": choose_option("implication", "min", "min", "product"),
        "aggregation": choose_option("aggregation", "max"),
        "defuzzifier": rng.choice([*CHOICES["defuzzifier"], "centroid", "centroid", "bisector"]),
        **settings,
    }
    method, limits = options["defuzzifier"], rng.choice(RANGES)
    if DEFUZZIFIERS[method].reads_aggregate and rng.random() < 0.1:
        options["samples"] = rng.choice([11, 101])
    if rng.random() < 0.2:
        options["default"] = limits[0]
    if method == "cogs":
        positions = [rng.uniform(*limits) for _ in range(3)]
        terms = [
            Term(name=f"t{i}", shape="singleton", parameters=[positions[i % 3]]) for i in range(4)
        ]
    elif DEFUZZIFIERS[method].accepts_formulas and rng.random() < 0.6:
        limits = (-2, 2)
        terms = [Term(name=f"t{i}", formula=make_random_formula(rng, inputs)) for i in range(4)]
    else:
        family = MONOTONE if method == "tsukamoto" else rng.choice(FAMILIES)
        terms = make_random_terms(rng, family, limits)
    return Output(name=name, range=limits, terms=terms, options=options)


def make_random_input(rng, name, grid):
    limits = rng.choice(RANGES)
    if grid:
        peaks = sorted(rng.uniform(*limits) for _ in range(rng.randint(5, 15)))
        terms = [Partition(names=[f"t{i}" for i in range(len(peaks))], peaks=peaks)]
        if rng.random() < 0.5:
            terms = [make_random_term(rng, f"t{i}", STRAIGHT[:4], *limits) for i in range(3)]
            terms += [
                Term(name=f"s{i}", shape="trapezoid", parameters=[a, rng.choice([a, b]), b, c])
                for i, (a, b, c) in enumerate(zip(peaks, peaks[1:], peaks[2:], strict=False))
            ]
            terms = terms[rng.choice([0, 3, 3]) :]
    else:
        terms = make_random_terms(rng, rng.choice(FAMILIES), limits)
    outside = rng.choice(["keep", "keep", "clamp"])
    return Input(name=name, range=limits, terms=terms, options={"outside": outside})


def make_random_rulebase(seed, **settings):
    """`settings` fix options of the outputs."""
    rng = random.Random(seed)
    grid = rng.random() < 0.2
    inputs = [
        make_random_input(rng, f"x{i}", grid) for i in range(2 if grid else rng.randint(1, 3))
    ]
    outputs, rules = [], []
    for name in ["y", "z"][: rng.choice([1, 1, 2])]:
        output = make_random_output(rng, name, inputs, settings)
        chained = [o for o in outputs if o.terms[0].shape not in (None, "singleton")]
        tested = inputs + (chained if rng.random() < 0.3 else [])
        premises = [make_random_premise(rng, tested) for _ in range(rng.randint(1 - grid, 6))]
        cell_probability = rng.choice([1, 1, 0.8])
        premises += [
            And(
                operands=[
                    Is(variable=v.name, term=t.name) for v, t in zip(inputs, cell, strict=True)
                ]
            )
            for cell in (itertools.product(*(v.terms for v in inputs)) if grid else ())
            if rng.random() < cell_probability
        ]
        method = output.options.defuzzifier
        hedging = rng.choice([0, 0, 0.4]) if DEFUZZIFIERS[method].needs_range else 0
        weighing, mixing = rng.choice([0, 0.5]), rng.choice([0, 0, 0, 0, 0.4])
        for premise in premises:
            term, hedges = rng.choice(output.terms).name, make_random_hedges(rng, hedging)[:1]
            rules.append(
                Rule(
                    premise=premise,
                    conclusions=[Conclusion(variable=name, term=term, hedges=hedges)],
                    weight=rng.random() if rng.random() < weighing else 1,
                    options={"implication": "product"} if rng.random() < mixing else {},
                )
            )
        outputs.append(output)
    return RuleBase(inputs=inputs, outputs=outputs, rules=rules)


def make_random_points(rulebase, seed, count):
    """Mostly inside the ranges; some beyond them, and some at the terms' own corners."""
    rng = random.Random(seed)

    def draw_value(variable):
        low, high = variable.range
        term = rng.choice(variable.terms)
        if term.shape in STRAIGHT and rng.random() < 0.15:
            return term.parameters[0]
        return low + (high - low) * rng.uniform(-0.05, 1.05)

    return [[draw_value(variable) for variable in rulebase.inputs] for _ in range(count)]


seeds = st.integers(0, 2**32)


def generate_rulebases(**settings):
    return seeds.map(lambda seed: make_random_rulebase(seed, **settings))


def generate_points(rulebase, count=5):
    return seeds.map(lambda seed: make_random_points(rulebase, seed, count))
