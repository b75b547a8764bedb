"""Random rule-bases that use every feature of the model, with edge-case names and numbers."""

import random
from itertools import product

from hypothesis import strategies as st

from fuzzylang.model import (
    And,
    Comparison,
    Conclusion,
    Constant,
    ConstantExpression,
    Derived,
    Formula,
    Hedge,
    Hedged,
    Input,
    Is,
    LowerShape,
    Options,
    Or,
    Otherwise,
    Output,
    Partition,
    Rule,
    RuleBase,
    Term,
)
from fuzzylang.model.base import Model
from fuzzylang.model.options import CHOICES
from fuzzylang.operators import FUNCTIONS, HEDGES, HEDGES_WITH_AMOUNT
from fuzzylang.shapes import SHAPES

NAMES = [
    *("input", "output", "table", "system", "in", "very", "concluded", "android", "sin", "power"),
    *("triangle", "partition", "weight", "nan", "e", "x-1", "if-x", "or-else", "_", "Pi", "π"),
    *("तापमान", "อุณหภูมิ", "温度", "Größe", "or·x", "wıth", "a-rather-long-name-for-anything"),
]
UNITS = [
    "",
    "m/s",
    "°C",
    'in "x"',
    "# per day",
    r"$\mu$m",
    "a\\",
    "m−s²",
    "“q”",
    "it's: if (",
    "＼",
]


SOFT_KEYWORDS = [
    *("const", "like", "derived", "missing", "otherwise", "Otherwise", "categories", "skip"),
    *("require", "when"),
]
CATEGORY_LISTS = [
    ("no", "Yes"),
    ("1", "2", "-3", "0.5", "1e-07"),
    ("01", "2.0", "7"),
    ("A+", "3rd-class", "or", "C#", "a|b", "it's", "18–25", "≥65", "a=b"),
    ("skip", "NaN", "missing", "Prod", "pi", "in", "very", "otherwise", "input"),
]


def generate_type2_rulebases():
    names = [*NAMES, "lower", "lower-lag", "type-reduction"]
    return st.integers(0, 2**32).map(lambda seed: _Type2Generator(seed, names).make_rulebase())


def generate_rulebases(decisions=False, names=NAMES):
    """With `decisions`: constants, categories, `like`, derived variables and their premises too."""
    generator = _DecisionGenerator if decisions else _RuleBaseGenerator
    return st.integers(0, 2**32).map(lambda seed: generator(seed, names).make_rulebase())


class _RuleBaseGenerator(random.Random):
    def __init__(self, seed, names):
        super().__init__(seed)
        self.names = names

    def make_number(self):
        scale = 10.0 ** self.choice([0, 0, 0, 1, -5, 17, -300])
        return (
            self.choice([self.randint(-9, 9), round(self.uniform(-9, 9), 1), self.random()]) * scale
        )

    def make_increasing_numbers(self, count):
        numbers = set()
        while len(numbers) < count:
            numbers.add(self.make_number())
        return sorted(numbers)

    def make_options(self, *names):
        values = CHOICES | {"default": (self.make_number(), "nan"), "outside": ("keep", "clamp")}
        return {name: self.choice(values[name]) for name in names if self.random() < 0.2}

    def make_shape_term(self, name):
        shape = self.choice(list(SHAPES.values()))
        kinds = shape.kinds * (self.randint(1, 12) if shape.is_variadic else 1)
        positions = iter(self.make_increasing_numbers(len(kinds)))
        values = [next(positions) if kind == "position" else self.uniform(0.1, 1) for kind in kinds]
        return Term(name=name, shape=shape.name, parameters=values, height=self.choice([1, 1, 0.5]))

    def make_postfix(self, names, size):
        if size <= 0:
            return [
                self.choice([self.make_number(), self.make_number(), self.choice(names), "pi()"])
            ]
        name = self.choice([*"+-*/^+-*", "negate", self.choice(list(FUNCTIONS))])
        parts = [
            self.make_postfix(names, size - self.randint(1, 2)) for _ in range(FUNCTIONS[name][1])
        ]
        return [*(item for part in parts for item in part), f"{name}()"]

    def make_formula(self, names):
        formula = Formula(postfix=self.make_postfix(names, self.choice([0, 0, 1, 2, 5])))
        return (
            formula if formula.get_variables() or formula.to_affine() else self.make_formula(names)
        )

    def make_terms(self, formula_variables, is_input=False):
        names = self.sample([*self.names, "pi"], self.randint(2, 6))
        count = self.choice([0, 2, len(names)])
        terms = (
            [Partition(names=names[:count], peaks=self.make_increasing_numbers(count))]
            if count
            else []
        )
        for name in names[count:]:
            formula = (
                self.make_formula(formula_variables)
                if formula_variables and self.random() < 0.3
                else None
            )
            if formula and is_input and not formula.get_variables():
                formula = Formula(postfix=[self.random()])
            terms.append(
                Term(name=name, formula=formula) if formula else self.make_shape_term(name)
            )
        self.shuffle(terms)
        return terms

    def make_hedge(self):
        name = self.choice(list(HEDGES))
        return Hedge(name=name, amount=self.uniform(0.1, 1) if name in HEDGES_WITH_AMOUNT else None)

    def make_hedges(self):
        return [self.make_hedge() for _ in range(self.choice([0, 0, 0, 1, 3]))]

    def make_clause(self, variable, term):
        concluded = isinstance(variable, Output) and (bool(term.formula) or self.random() < 0.5)
        return Is(
            variable=variable.name, term=term.name, hedges=self.make_hedges(), concluded=concluded
        )

    def make_premise(self, variables, depth):
        kind = self.choice([Is, Is, And, And, Or, Hedged]) if depth else Is
        if kind is Is:
            variable = self.choice(variables)
            return self.make_clause(variable, self.choice(variable.terms))
        if kind is Hedged:
            return Hedged(hedge=self.make_hedge(), operand=self.make_premise(variables, depth - 1))
        operands = [self.make_premise(variables, depth - 1) for _ in range(self.randint(2, 3))]
        option_name = kind.__name__.lower()
        return kind(operands=operands, norm=self.make_options(option_name).get(option_name))

    def make_conclusion(self, output, inputs):
        if output.options.defuzzifier == "center-average" and self.random() < 0.5:
            return Conclusion(
                variable=output.name,
                formula=self.make_formula([variable.name for variable in inputs]),
            )
        term = self.choice(output.terms)
        hedges = () if term.formula else self.make_hedges()
        return Conclusion(variable=output.name, term=term.name, hedges=hedges)

    def make_rule(self, premise, outputs, inputs, label=None):
        return Rule(
            premise=premise,
            conclusions=[self.make_conclusion(output, inputs) for output in outputs],
            weight=self.choice([1, 1, 1, 0.5, self.random()]),
            label=label,
            options=Options(**self.make_options("and", "or", "implication")),
        )

    def make_rule_grid(self, inputs, outputs):
        conditions = [self.make_premise(inputs, 1) for _ in range(self.choice([0, 0, 1, 2]))]
        clauses = [
            [self.make_clause(variable, term) for term in self.sample(variable.terms, 2)]
            for variable in self.sample(inputs, 2)
        ]
        clauses[1].append(clauses[1][0].replace(hedges=["not", "not", "very", "any"]))
        outputs = self.sample(outputs, self.choice([1, 1, 2]))
        pairs = [pair for pair in product(*clauses) if self.random() < 0.9]
        return [
            self.make_rule(And(operands=[*conditions, *pair]), outputs, inputs) for pair in pairs
        ]

    def make_variable(self, kind, name, formula_variables, **options):
        bounds, unit = self.make_increasing_numbers(2), self.choice(UNITS)
        terms = self.make_terms(formula_variables, kind is Input)
        return kind(name=name, range=bounds, unit=unit, terms=terms, options=Options(**options))

    def make_rulebase(self):
        *names, first, second = self.sample(self.names, self.randint(4, 5))
        inputs = [
            self.make_variable(Input, name, names, **self.make_options("outside")) for name in names
        ]
        first_options = self.make_options("and", "aggregation", "default", "outside")
        second_options = {
            "samples": self.choice([None, 101]),
            "hold": self.choice([None, True, False]),
        }
        outputs = [
            self.make_variable(Output, first, names, defuzzifier="center-average", **first_options),
            self.make_variable(Output, second, [], defuzzifier="bisector", **second_options),
        ]
        rules = []
        for _ in range(self.randint(0, 5)):
            label = self.choice([None, None, "007", self.choice(self.names)])
            if self.random() < 0.3:
                rules += self.make_rule_grid(inputs, outputs)
            elif self.random() < 0.3:
                premise = self.make_premise([*inputs, outputs[0]], 2)
                rules.append(self.make_rule(premise, outputs[1:], inputs, label))
            else:
                selected_outputs = self.sample(outputs, self.randint(1, 2))
                rules.append(
                    self.make_rule(self.make_premise(inputs, 3), selected_outputs, inputs, label)
                )
        return RuleBase(
            name=self.choice([None, *self.names]),
            inputs=inputs,
            outputs=outputs,
            rules=rules,
            options=Options(**self.make_options("and", "or", "implication", "default", "outside")),
        )


class _DecisionGenerator(_RuleBaseGenerator):
    def make_number(self):
        return super().make_number() + 0.0  # Negative zero prints as 0, but differs in JSON.

    def make_premise(self, variables, depth):
        if self.random() < 0.2:
            operator = self.choice(["<", "<=", ">", ">="])
            name = self.choice(variables).name
            return Comparison(variable=name, operator=operator, value=self.make_number())
        return super().make_premise(variables, depth)

    def make_category_input(self, name):
        categories = self.choice(CATEGORY_LISTS)
        degrees = {category: self.choice([1, 0.5]) for category in self.sample(categories, 2)}
        return Input(
            name=name,
            categories=categories,
            terms=[Term(name="some", categories=degrees)],
            options=Options(missing=self.choice([None, "skip", *categories])),
        )

    def make_decision_rules(self, headings, output, inputs):
        def make_rule(premise, label=None):
            conclusion = Conclusion(variable=output.name, term=self.choice(output.categories))
            weight = self.choice([1, 0.5])
            return Rule(premise=premise, conclusions=[conclusion], weight=weight, label=label)

        rules = [make_rule(Otherwise(), self.choice([None, "7", *SOFT_KEYWORDS]))]
        for _ in range(3):
            conditions = [self.make_premise(inputs, 0) for _ in range(self.randint(0, 1))]
            axes = [
                [
                    Is(
                        variable=name,
                        term=term,
                        hedges=self.choice([[], ["not"], self.make_hedges()]),
                    )
                    for term in self.sample(headings[name], 2)
                ]
                for name in self.sample(list(headings), 2)
            ]
            rules += [make_rule(And(operands=[*conditions, *pair])) for pair in product(*axes)]
        return rules

    def use_constants(self, node, constants, free_names):
        """Replace some numbers by expressions of equal value, which `==` cannot tell from them."""
        if type(node) is float and self.random() < 0.3:
            if node not in constants and free_names:
                constants[node] = free_names.pop()
            if node in constants:
                suffix = self.choice([(), (), (1.0, "*()")])
                return ConstantExpression(Formula(postfix=(constants[node], *suffix)), node)
        if isinstance(node, Formula):
            return Formula(postfix=[constants.get(item, item) for item in node.postfix])
        if isinstance(node, tuple | list):
            return tuple(self.use_constants(item, constants, free_names) for item in node)
        if not isinstance(node, Model):
            return node
        fields = dict(vars(node))
        if "terms" in fields:
            fields["terms"] = node.get_term_declarations()
        if isinstance(node, Term) and not node.shape:
            del fields["height"]
        return type(node)(
            **{k: self.use_constants(v, constants, free_names) for k, v in fields.items()}
        )

    def make_rulebase(self):
        base = super().make_rulebase()
        taken = {name.lower() for name in base.get_variables()} | {"_"}
        candidates = [*SOFT_KEYWORDS, "nan", "Height", "Prod", "k-1", "in", "very", "e", "π"]
        free = [name for name in candidates if name.lower() not in taken and name != "Otherwise"]
        self.shuffle(free)
        source, input_names = base.inputs[0], [variable.name for variable in base.inputs]
        category_input = self.make_category_input(free.pop())
        heir = Input(
            name=free.pop(),
            range=source.range,
            like=source.name,
            options=Options(missing=self.choice([None, "skip", self.make_number()])),
        )
        derived = self.make_variable(
            lambda **fields: Derived(formula=self.make_formula(input_names), **fields),
            free.pop(),
            [],
        )
        classes = self.choice(CATEGORY_LISTS)
        options = Options(default=self.choice([None, *classes]))
        output = Output(name=free.pop(), categories=classes, options=options)
        headings = {
            category_input.name: [*category_input.categories, "some"],
            heir.name: [term.name for term in source.terms] + ["missing"],
            derived.name: [term.name for term in derived.terms],
        }
        fields = vars(base) | {
            "inputs": [*base.inputs, category_input, heir],
            "derived": [derived],
            "outputs": [*base.outputs, output],
            "rules": [*base.rules, *self.make_decision_rules(headings, output, base.inputs)],
        }
        constants = {0.5: free.pop(), 1.0: free.pop()}
        fields = {key: self.use_constants(value, constants, free) for key, value in fields.items()}
        fields["constants"] = [
            Constant(name=name, value=value) for value, name in constants.items()
        ]
        return RuleBase(**fields)


class _Type2Generator(_RuleBaseGenerator):
    def make_lower_numbers(self):
        return {
            "lower_height": self.choice([None, 0.5, self.uniform(0.1, 0.5)]),
            "lower_lag": self.choice([None, 0, self.uniform(0, 0.9)]),
        }

    def make_shape_term(self, name):
        term = super().make_shape_term(name)
        if self.random() < 0.3:
            a, b, c, d = self.make_increasing_numbers(4)
            lower = LowerShape(shape="rectangle", parameters=(b, c))
            return term.replace(shape="trapezoid", parameters=(a, b, c, d), lower=lower)
        return term.replace(**self.make_lower_numbers())

    def make_interval(self, owner, names):
        if not owner.formula or self.random() < 0.3:
            return owner
        if not owner.formula.get_variables():
            return owner.replace(upper_formula=owner.formula)
        return owner.replace(upper_formula=self.make_formula(names))

    def make_terms(self, formula_variables, is_input=False):
        return [
            term.replace(**self.make_lower_numbers())
            if isinstance(term, Partition)
            else term
            if is_input
            else self.make_interval(term, formula_variables)
            for term in super().make_terms(formula_variables, is_input)
        ]

    def make_conclusion(self, output, inputs):
        names = [variable.name for variable in inputs]
        return self.make_interval(super().make_conclusion(output, inputs), names)

    def make_variable(self, kind, name, formula_variables, **options):
        if options.get("defuzzifier") == "bisector":
            options |= {"defuzzifier": "centroid", **self.make_options("type-reduction")}
        return super().make_variable(kind, name, formula_variables, **options)


ANY_RULEBASES = (
    generate_rulebases()
    | generate_rulebases(True, [*NAMES, *SOFT_KEYWORDS[:5]])
    | generate_type2_rulebases()
)
