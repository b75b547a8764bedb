import math
from importlib.resources import files

import pytest

import fuzzylang
from fuzzylang import And, Conclusion, Formula, Hedge, Hedged, Is, Options, Or, Rule, Term, loads
from fuzzylang.diagnostics import get_source_map
from tests.language.samples import DECLARATIONS, PENDULUM, read_shipped_file

X_LOW, X_HIGH, V_FAST = (
    Is(variable="x", term="low"),
    Is(variable="x", term="high"),
    Is(variable="v", term="fast"),
)


def load_single_rule(text):
    (rule,) = loads(DECLARATIONS + text).rules
    return rule


def test_loads_declarations_builds_variables_and_terms():
    rulebase = loads(
        """System plant WITH And = Prod, default = NaN
        input x in [-pi, 2^3] "m/s" with outside = clamp
        a = gaussian(sigma = 1/2, centre = -1) with height = 0.5
        b = Left_Gaussian(1, sigma = sqrt(4))
        c = x/8
        output y with hold = true, defuzzifier = weighted_sum
        """
    )
    assert (rulebase.name, rulebase.options) == ("plant", Options(and_="product", default="nan"))
    (x,), (y,) = rulebase.inputs, rulebase.outputs
    assert (x.range, x.unit, x.options.outside) == ((-math.pi, 8), "m/s", "clamp")
    assert x.terms == (
        Term(name="a", shape="gaussian", parameters=(-1, 0.5), height=0.5),
        Term(name="b", shape="left-gaussian", parameters=(1, 2)),
        Term(name="c", formula=Formula(postfix=("x", 8, "/()"))),
    )
    assert (y.range, y.options) == (None, Options(hold=True, defuzzifier="weighted-sum"))


@pytest.mark.parametrize(
    ("text", "premise"),
    [
        (
            "x is low or x is high and v is fast",
            Or(operands=(X_LOW, And(operands=(X_HIGH, V_FAST)))),
        ),
        (
            "(x is low or x is high) and v is fast",
            And(operands=(Or(operands=(X_LOW, X_HIGH)), V_FAST)),
        ),
        (
            "(x is low and x is high) and v is fast",
            And(operands=(And(operands=(X_LOW, X_HIGH)), V_FAST)),
        ),
        ("not x is low and v is fast", And(operands=(Hedged(hedge="not", operand=X_LOW), V_FAST))),
        ("x is not VERY low", X_LOW.replace(hedges=("not", "very"))),
        ("x is power(1/2) low", X_LOW.replace(hedges=(Hedge(name="power", amount=0.5),))),
        (
            "very (x is low or v is fast)",
            Hedged(hedge="very", operand=Or(operands=(X_LOW, V_FAST))),
        ),
        ("scale(1) (x is low)", Hedged(hedge=Hedge(name="scale", amount=1), operand=X_LOW)),
        ("(x is low or v is fast with or = probor)", Or(operands=(X_LOW, V_FAST), norm="probor")),
        ("y is not concluded big", Is(variable="y", term="big", hedges=("not",), concluded=True)),
    ],
)
def test_loads_premise_builds_expected_tree(text, premise):
    assert load_single_rule(f"If {text} Then z is 1").premise == premise


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 - 2 - 3", -4),
        ("-x^2", -9),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("12/x/2", 2),
        ("2*-x + +1", -5),
        ("x - .5e1", -2),
        ("max(x, 4)*COS(pi)", -4),
        ("2 × x² − 1", 17),
    ],
)
def test_formula_operators_follow_precedence(text, value):
    assert fuzzylang.formula(text).compute_value({"x": 3}) == value


@pytest.mark.parametrize(
    "text",
    [
        'If (x is "low") and (v is "fast") Then (y is "big")',
        "if x IS low AND v is fast, then y is big.",
        "If x is low and v is fast Then y is big;",
        "If x is low and  # why\n\n# more\n v is fast Then\n y is big",
        "If x is low\n and v is fast\n Then y is big\n with weight = 1",
        "If (\nx is low\n) and (v\nis fast) Then y is big",
        "If\u00a0x is “low” and v is ‘fast’ Then\u200b y is b\u00adig",
    ],
)
def test_loads_equivalent_spellings_build_same_rule(text):
    big = Conclusion(variable="y", term="big")
    assert load_single_rule(text) == Rule(premise=And(operands=(X_LOW, V_FAST)), conclusions=(big,))


@pytest.mark.parametrize(
    ("text", "label"),
    [("R1: ", "R1"), ("7: ", "7"), ("7. ", "7"), ("Rule 2 : ", "Rule-2"), ("table:\n", "table")],
)
def test_loads_labeled_rule_sets_label(text, label):
    assert load_single_rule(f"{text}If x is low Then y is big").label == label


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_loads_typographic_text_equals_plain_text(line_end):
    text = PENDULUM.replace("rate", "flow")
    pasted = (
        text.replace("\n", line_end).replace("-pi", "−pi").replace(" ", "\u00a0").replace("fl", "ﬂ")
    )
    pasted = pasted.replace('"N"', "“N”").replace("center-average", "center–average")
    assert loads("\ufeff" + pasted) == loads(text)


def test_loads_bare_name_prefers_term_to_variable():
    rules = loads(
        DECLARATIONS + "x = 1\nIf x is low Then z is x and z is (x) and z is v and z is pi"
    ).rules
    actual = [part.term or part.formula.postfix for part in rules[0].conclusions]
    assert actual == ["x", ("x",), ("v",), ("pi()",)]


def test_loads_table_equals_explicit_rules():
    table = r"""
    table z if x is low and v is fast with weight = 0.5
    | x \ v    | slow | not fast |
    |:---------|------|---------:|
    | low      | 2*x  |          |  # a comment
    | very high| -    | -1 with weight = 0.25, and = product
    """
    rules = """
    If x is low and v is fast and x is low and v is slow Then z is 2*x with weight = 0.5
    If x is low and v is fast and x is very high and v is not fast Then z is -1
      with weight = 0.25, and = product
    """
    assert loads(DECLARATIONS + table) == loads(DECLARATIONS + rules)


@pytest.mark.parametrize(
    ("model_path", "line", "expected_text"),
    [
        (("options", "implication"), 4, "product"),
        (("inputs", 1, "range", 0), 11, "-pi/2"),
        (("inputs", 0, "terms", 1, "parameters", 2), 9, "0"),
        (("inputs", 0, "terms", 0, "parameters", 0), 9, "-pi/4"),
        (("outputs", 0, "terms", 4), 16, "PL"),
        (("outputs", 0, "options", "default"), 15, "with defuzzifier = center-average"),
        (("rules", 8), 22, "Z"),
        (("rules", 8, "premise", "operands", 0, "term"), 22, "NS"),
        (("rules", 8, "premise", "operands", 1, "term"), 20, "PS"),
        (("rules", 8, "premise", "operands", 1, "variable"), 20, "rate"),
        (("rules", 8, "conclusions", 0, "variable"), 19, "force"),
    ],
)
def test_source_map_model_path_returns_span(model_path, line, expected_text):
    rulebase = loads(PENDULUM, "p.fz")
    span = get_source_map(rulebase).get_span(model_path)
    assert (span.file, span.line) == ("p.fz", line)
    assert span.text[span.column - 1 :][: span.length] == expected_text


def test_loads_shipped_files_use_every_term():
    names = [path.name for path in files("fuzzylang.rulebases").iterdir() if ".fz" in path.name]
    assert len(names) >= 6
    for name in names:
        rulebase = loads(read_shipped_file(name))
        used = {
            (clause.variable, clause.term)
            for rule in rulebase.rules
            for clause in (*rule.get_clauses(), *rule.conclusions)
        }
        assert used >= {
            (variable.name, term.name)
            for variable in rulebase.get_variables().values()
            for term in variable.terms
        }


def test_loads_wrapped_range_with_rule_like_unit_parses_as_one_statement():
    (variable,) = loads('input x in [0,\n 1] "note: if ("\noutput y').inputs
    assert (variable.range, variable.unit) == ((0, 1), "note: if (")
