"""Rule-bases that grow along one dimension, as `.fz` text."""

import itertools


def declare_variable(kind, name, term_count=3):
    terms = ", ".join(f"t{index}" for index in range(term_count))
    peaks = ", ".join(str(index / (term_count - 1)) for index in range(term_count))
    return f"{kind} {name} in [0, 1]\n  {terms} = partition({peaks})\n"


def write_mapping(source, target, term_count=3):
    return "".join(
        f"If {source} is t{index} Then {target} is t{term_count - 1 - index}\n"
        for index in range(term_count)
    )


def write_rules(count):
    declarations = [declare_variable("input", f"x{index}", 6) for index in range(5)]
    cells = itertools.islice(itertools.product(range(6), repeat=5), count)
    rules = [
        f"If {' and '.join(f'x{index} is t{term}' for index, term in enumerate(cell))} "
        f"Then y is t{sum(cell) % 3}\n"
        for cell in cells
    ]
    return "".join([*declarations, declare_variable("output", "y"), *rules, "Otherwise y is t0\n"])


def write_terms(count):
    declarations = declare_variable("input", "x", count) + declare_variable("output", "y", count)
    return declarations + write_mapping("x", "y", count)


def write_inputs(count):
    names = [f"x{index}" for index in range(count)]
    declarations = [declare_variable("input", name) for name in names]
    rules = [write_mapping(name, "y") for name in names]
    return "".join([*declarations, declare_variable("output", "y"), *rules])


def write_outputs(count):
    names = [f"y{index}" for index in range(count)]
    declarations = [declare_variable("output", name) for name in names]
    rules = [write_mapping("x", name) for name in names]
    return "".join([declare_variable("input", "x"), *declarations, *rules])


def write_constants(count):
    constants = [f"const c{index + 1} = c{index} + 0.1/{count}\n" for index in range(count - 1)]
    declarations = declare_variable("input", "x").replace("0.5", f"c{count - 1}")
    output = declare_variable("output", "y")
    return "".join(["const c0 = 0.4\n", *constants, declarations, output, write_mapping("x", "y")])


def write_categories(count):
    names = [f"c{index}" for index in range(count)]
    rules = [f"If kind is {name} Then y is t{index % 3}\n" for index, name in enumerate(names)]
    declarations = f"input kind in {{{', '.join(names)}}}\n" + declare_variable("input", "x")
    return "".join([declarations, declare_variable("output", "y"), *rules, write_mapping("x", "y")])


def write_stages(count):
    names = ["x", *(f"y{index}" for index in range(count))]
    declarations = [declare_variable("output", name) for name in names[1:]]
    rules = itertools.starmap(write_mapping, itertools.pairwise(names))
    return "".join([declare_variable("input", "x"), *declarations, *rules])


GROWTH_CASES = {
    "rules": (write_rules, 432),
    "terms": (write_terms, 20),
    "inputs": (write_inputs, 20),
    "outputs": (write_outputs, 20),
    "constants": (write_constants, 100),
    "categories": (write_categories, 100),
    "chained stages": (write_stages, 100),
}
"""For each dimension: the function that writes a rule-base of a given size, and a base size."""
