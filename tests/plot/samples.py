"""Rule-bases that are difficult to draw."""

# ruff: noqa: E501

import functools
import itertools
import random

import fuzzylang


def _generate_grid(inputs, count, shape):
    names = (
        ["NL", "NM", "NS", "Z", "PS", "PM", "PL"] if count == 7 else [f"t{i}" for i in range(count)]
    )
    lines = []
    for k in range(inputs + 1):
        lines.append(
            f"input x{k} in [0, {count - 1}]" if k < inputs else f"output y in [-1, {count}]"
        )
        lines += [f"{name} = {shape(i)}" for i, name in enumerate(names)]
    for cell in itertools.product(range(count), repeat=inputs):
        premise = " and ".join(f"x{k} is {names[i]}" for k, i in enumerate(cell))
        lines.append(f"If {premise} Then y is {names[sum(cell) // inputs]}")
    return "\n".join(lines)


def _generate_sparse(inputs, rules):
    rng, terms = random.Random(0), ["low", "mid", "high"]
    lines = [f"input x{k} in [0, 1]\nlow, mid, high = partition(0, 0.5, 1)" for k in range(inputs)]
    lines.append("output y with default = 0")
    for _ in range(rules):
        clauses = [f"x{k} is {rng.choice(terms)}" for k in rng.sample(range(inputs), 3)]
        lines.append(f"If {' and '.join(clauses)} Then y is {rng.random():.2f} + x0")
    return "\n".join(lines)


TEXTS = {
    "bells": _generate_grid(2, 7, lambda i: f"gaussian({i}, 0.6)"),
    "cube": _generate_grid(3, 3, lambda i: f"triangle({i - 1}, {i}, {i + 1})"),
    "sparse": _generate_sparse(16, 80),
    "gaps": """
        input x in [0, 10]
          low = trapezoid(0, 0, 2, 4)
          mid = trapezoid(4.00001, 5, 6, 6)
          needle = triangle(7.00001, 7.00002, 7.00003)
          high = ramp(8, 9)
        input y in [0, 1]
          no, yes = partition(0.2, 0.6)
        output z in [0, 3]
          a = rectangle(0, 1)
          b = triangle(1, 2, 3)
          c = triangle(2.5, 2.500001, 2.500002)
        If x is low and y is no Then z is a
        If x is low and y is yes Then z is b
        If x is mid Then z is b
        If x is needle Then z is c
        If x is high and y is yes Then z is a
    """,
    "long-names": r"""
        system цена-и-спрос
        input the-price-of-one-barrel-of-crude-oil-on-the-spot-market in [0, 200] "$ per $_{bbl} \\x"
          unbelievably-and-historically-cheap, rather-less-than-usual, just-about-the-usual, _dear = partition(20, 60, 80, 150)
        input спрос in [1000000, 1000010] "τόνοι"
          низкий, высокий = partition(1000002, 1000008)
        output the-number-of-wells-to-drill-in-the-coming-quarter in [0, 100] "$/$"
          hardly-any-wells-at-all, a-moderate-number-of-wells, as-many-as-we-can = partition(20, 50, 80)
        table the-number-of-wells-to-drill-in-the-coming-quarter
          | the-price-of-one-barrel-of-crude-oil-on-the-spot-market \ спрос | низкий | высокий |
          | unbelievably-and-historically-cheap | hardly-any-wells-at-all | hardly-any-wells-at-all |
          | rather-less-than-usual | | a-moderate-number-of-wells |
          | just-about-the-usual | a-moderate-number-of-wells | as-many-as-we-can with weight = 0.5 |
          | _dear | as-many-as-we-can | as-many-as-we-can |
    """,
    "mixed": """
        input x in [0, 10]
          low = 1 - x/6
          high = sigmoid(7, 3)
          five = singleton(5)
        input y in [0, 10]
          big = s-curve(2, 8) with height = 0.8
        output u with default = 1
          off = singleton(0)
          on = 4
          law = log(x - 1)
        output v in [0, 1] with defuzzifier = tsukamoto
          up = ramp(0, 1)
        output unused in [0, 1]
        first: If x is very low Then u is off and v is up
        If not (x is high or y is big) Then u is law
        If x is five or y is not big Then u is on with weight = 0.5
        If u is concluded on Then v is up
    """,
    "modes": """
        const boost = 2
        const trust = 0.5
        input mode in {eco, normal, sport}
          quick = categories(normal = 0.5, sport = 1)
        input gear in {5, 1, 3}
        input load in [0, 10] with missing = skip
          light, heavy = partition(2, 8)
        output power with default = 0
        If mode is eco and load <= 6 Then power is 1
        If mode is quick and gear is 5 Then power is boost*load
        If mode is sport and gear > 2 and load > 1 and load < 4 Then power is boost with weight = trust
        If load is missing Then power is 0.5
    """,
    "classes": r"""
        input color in {red, green}
        input size in [0, 10]
          small, large = partition(4, 6)
        output fruit in {cherry, apple, pea, unknown}
        output ripe in {yes, no}
        table fruit
          | color \ size | small  | large |
          | red          | cherry | apple |
          | green        | pea    |       |
        Otherwise fruit is unknown
        If color is red and size > 3 Then ripe is yes
        If fruit is pea Then ripe is no
    """,
    "crisp": """
        input x in [0, 1]
        output y in {low, high}
        output z
        If x > 0.3 Then y is high
        Otherwise y is low and z is 1
    """,
}


@functools.cache
def load_sample(name):
    """Load one of `TEXTS`, or a shipped rule-base."""
    return fuzzylang.loads(TEXTS[name]) if name in TEXTS else fuzzylang.load(f"rulebases/{name}.fz")
