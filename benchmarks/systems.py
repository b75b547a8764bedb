"""The rule-bases that are timed, each built for fuzzylang and for its peers."""

import itertools
import random

import ferrifuzz

import fuzzylang as fz
from fuzzylang import ir


def generate_terms(rng, shape, count, overlap=1):
    """Return uneven terms that cover [0, 10]. A triangle spans `overlap` peaks to each side."""
    step = 10 / (count - 1)
    peaks = [step * (i + rng.uniform(-0.3, 0.3)) for i in range(-overlap, count + overlap)]
    peaks[overlap], peaks[-overlap - 1] = 0, 10
    terms = []
    for i in range(count):
        left, peak, right = peaks[i], peaks[i + overlap], peaks[i + 2 * overlap]
        kind = (
            rng.choice(["triangle", "gaussian", "bell", "trapezoid"]) if shape == "mixed" else shape
        )
        parameters = {
            "triangle": (left, peak, right),
            "trapezoid": (left, peak - step / 8, peak + step / 8, right),
            "gaussian": (peak, step * rng.uniform(0.35, 0.6)),
            "bell": (peak, step * rng.uniform(0.4, 0.6), rng.uniform(1.5, 3)),
            "sigmoid": (peak, rng.uniform(2, 5) / step * (1 if 2 * i >= count else -1)),
            "singleton": (peak,),
        }[kind]
        terms.append(fz.Term(name=f"t{i}", shape=kind, parameters=parameters))
    return terms


def build_rulebase(
    sizes,
    shape,
    conclusions,
    term_count,
    *,
    seed=0,
    overlap=1,
    outputs=1,
    premises="grid",
    **options,
):
    """Build a rule grid. `conclusions` is a shape, or "linear" for first-order formulas."""
    rng = random.Random(seed)
    inputs = [
        fz.Input(name=f"x{i}", range=(0, 10), terms=generate_terms(rng, shape, size, overlap))
        for i, size in enumerate(sizes)
    ]
    cells = list(itertools.product(*(variable.terms for variable in inputs)))

    def generate_output_terms():
        if conclusions != "linear":
            return generate_terms(rng, conclusions, term_count, overlap)
        slopes = [{variable.name: rng.uniform(-1, 1) for variable in inputs} for _ in cells]
        formulas = [fz.Formula.from_coefficients(slope, rng.uniform(-5, 5)) for slope in slopes]
        return [fz.Term(name=f"t{i}", formula=formula) for i, formula in enumerate(formulas)]

    output_variables = [
        fz.Output(name=f"y{i}", range=(0, 10), terms=generate_output_terms())
        for i in range(outputs)
    ]
    rules = []
    for index, cell in enumerate(cells):
        clauses = [
            fz.Is(variable=variable.name, term=term.name)
            for variable, term in zip(inputs, cell, strict=True)
        ]
        if premises == "hedges":
            hedges = [[], [], ["very"], ["somewhat"], ["extremely"], ["not"]]
            clauses = [clause.replace(hedges=rng.choice(hedges)) for clause in clauses]
        if premises == "don't care":
            clauses = rng.sample(clauses, rng.randint(1, len(clauses)))
        connective = fz.Or if premises == "or" and rng.random() < 0.5 else fz.And
        rule_conclusions = [
            fz.Conclusion(
                variable=output.name, term=f"t{rng.randrange(term_count) if term_count else index}"
            )
            for output in output_variables
        ]
        premise = connective(operands=clauses) if len(clauses) > 1 else clauses[0]
        rules.append(fz.Rule(premise=premise, conclusions=rule_conclusions))
    options = {"default": "nan", **options}
    return fz.RuleBase(inputs=inputs, outputs=output_variables, rules=rules, options=options)


def build_standard_cases(seed=0):
    sugeno = {"and": "product", "seed": seed}
    return {
        "Mamdani, 25 triangular rules": build_rulebase(
            [5, 5], "triangle", "triangle", 5, seed=seed
        ),
        "Mamdani, 49 rules, four terms overlap": build_rulebase(
            [7, 7], "triangle", "triangle", 7, overlap=2, seed=seed
        ),
        "Mamdani, 27 Gaussian rules": build_rulebase(
            [3, 3, 3], "gaussian", "gaussian", 5, seed=seed
        ),
        "Mamdani, 2,401-rule grid": build_rulebase([7] * 4, "triangle", "triangle", 7, seed=seed),
        "center-average, 49 rules": build_rulebase([7, 7], "triangle", "singleton", 7, **sugeno),
        "Sugeno, 16 bell rules": build_rulebase([2] * 4, "bell", "linear", 0, **sugeno),
        "Sugeno, 243 Gaussian rules": build_rulebase([3] * 5, "gaussian", "linear", 0, **sugeno),
    }


def build_operator_cases(seed=0):
    """Variants of the 25-rule Mamdani rule-base, with other operators or curved terms."""
    variants = {
        "product implication": ("triangle", {"implication": "product"}),
        "bisector": ("triangle", {"defuzzifier": "bisector"}),
        "mean of maxima": ("triangle", {"defuzzifier": "mom"}),
        "bell terms": ("bell", {}),
        "Gaussian terms": ("gaussian", {}),
    }
    return {
        f"Mamdani, 25 rules, {name}": build_rulebase([5, 5], shape, shape, 5, seed=seed, **options)
        for name, (shape, options) in variants.items()
    }


def describe_case(sizes, shape, conclusions, term_count, options):
    """Return a row name that lists the terms, and each option that the rule-base uses."""
    output_count, premises = options["outputs"], options["premises"]
    has_connectives = len(sizes) > 1
    parts = [
        f"{'×'.join(map(str, sizes))} {shape} input terms",
        f"{term_count} {conclusions} output terms" if term_count else "linear conclusions",
        output_count > 1 and f"{output_count} outputs",
        premises == "hedges" and "hedges",
        has_connectives and premises == "don't care" and "partial premises",
        has_connectives and f"and = {options['and']}",
        has_connectives and premises == "or" and f"or = {options['or']}",
        options["defuzzifier"] != "center-average" and f"{options['implication']} implication",
        options["defuzzifier"],
    ]
    return ", ".join(filter(None, parts))


def generate_random_case(seed):
    """Return a description and a random rule-base that ferrifuzz also supports."""
    rng = random.Random(seed)
    shapes = ["triangle", "trapezoid", "gaussian", "bell", "sigmoid", "mixed"]
    sizes = [rng.randint(2, 5) for _ in range(rng.randint(1, 3))]
    method = rng.choice(["centroid", "centroid", "bisector", "mom", "som", "lom", "center-average"])
    conclusions = rng.choice(["singleton", "linear"] if method == "center-average" else shapes)
    term_count = 0 if conclusions == "linear" else rng.randint(3, 7)
    options = {
        "premises": rng.choice(["grid", "or", "hedges", "don't care"]),
        "and": rng.choice(["min", "product", "bounded", "drastic", "einstein", "hamacher"]),
        "or": rng.choice(["max", "probor", "bounded", "drastic", "einstein", "hamacher"]),
        "implication": rng.choice(["min", "product"]),
        "defuzzifier": method,
        "outputs": rng.choice([1, 1, 2, 3]),
    }
    shape = rng.choice(shapes)
    rulebase = build_rulebase(sizes, shape, conclusions, term_count, seed=seed, **options)
    return describe_case(sizes, shape, conclusions, term_count, options), rulebase


def build_ferrifuzz_system(rulebase):
    output = ir.resolve_rulebase(rulebase).outputs[0]
    names = {"bounded": "lukasiewicz", "center-average": "weighted_average"}
    method_names = [output.t_norm, output.s_norm, output.defuzzifier.name]
    if output.is_type2:
        # It then ignores the defuzzifier.
        method_names.pop()
    peer = ferrifuzz.FuzzySystem(
        *(names.get(name, name) for name in method_names),
        implication=output.implication,
        type_reduction="cos" if output.defuzzifier.is_crisp else "km",
    )
    for variable in (*rulebase.inputs, *rulebase.outputs):
        peer_variable = ferrifuzz.Variable(variable.name, *variable.range)
        for term in variable.terms:
            shape = getattr(ferrifuzz.mf, term.shape or "singleton")
            peer_variable[term.name] = shape(*term.parameters or [0])
            if term.lower:
                lower = getattr(ferrifuzz.mf, term.lower.shape)(*term.lower.parameters)
                upper = peer_variable[term.name]
                peer_variable[term.name] = ferrifuzz.mf.it2(upper, lower, term.lower_height)
        (peer.add_input if variable in rulebase.inputs else peer.add_output)(peer_variable)
        for term in (term for term in variable.terms if term.formula):
            slopes = term.formula.to_affine()
            peer.add_consequent(variable.name, term.name, bias=slopes.pop(""), coeffs=slopes)
    for rule in rulebase.rules:
        conditions = [
            " ".join([clause.variable, "IS", *(hedge.name for hedge in clause.hedges), clause.term])
            for clause in rule.get_clauses()
        ]
        premise = f" {rule.premise.kind} ".join(conditions)
        conclusions = " AND ".join(f"{item.variable} IS {item.term}" for item in rule.conclusions)
        peer += f"IF {premise} THEN {conclusions}"
    return peer
