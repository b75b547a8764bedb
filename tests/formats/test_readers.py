"""What each format's own notions mean, against values worked out from their definitions."""
# ruff: noqa: E501

import math

import pytest

import fuzzylang
from fuzzylang.formats import fcl, fis, fll, fml
from tests.formats.files import FCL, FILES, FIS, FLL, FML, compute_weighted_average, replace_parts
from tests.formats.helpers import evaluate_point, evaluate_points, get_first_diagnostic

MODULES = {"fis": fis, "fll": fll, "fcl": fcl, "fml": fml}
HIGH = "'trimf',[0 10 20]"
RAMP = "Ramp 0 10"
POINTS = "(0, 0) (10, 1)"
LINEAR = '<rightLinearShape param1="0" param2="10"/>'
SECOND = "if x is high then y is ten"
TEST = "<clause><variable>x</variable><term>high"
SIGNED = ("[S", "#Code automatically generated with jfuzzylite 6.0.\n[S")
PADDED = ("1, 1 (1)", "1.000 , 1.000 (1.000)")
VARIANTS = [
    *((format, (), 2) for format in FILES),
    ("fis", ("2, 2 (1)", "-2.2, 2 (0.5)"), compute_weighted_average(0.48)),
    ("fis", ("2, 2", "2.30, 2"), compute_weighted_average(0.008)),
    ("fis", ("2, 2", "2.30, 2", "[S", "#Code automatically generated with fuzzylite\n[S"), compute_weighted_average(0.08)),
    ("fis", ("2, 2", "2.30, 2", *SIGNED), compute_weighted_average(0.08)),
    ("fis", ("2, 2", "2.300 , 2.000", *PADDED), compute_weighted_average(0.08)),
    ("fis", (HIGH, "'trimf',[0 10 20 0.5]", *SIGNED), compute_weighted_average(0.1)),
    ("fis", (HIGH, "'trimf',[0 8 4]", *SIGNED), compute_weighted_average(0.25)),
    ("fis", (HIGH, "'smf',[3 0]", *SIGNED), 0),
    ("fis", ("'constant',[10]", "'linear',[3 4 0 0]"), 2),
    ("fis", ("AndMethod='prod'", "AndMethod='hamasher_product'"), 2),
    ("fis", ("2, 2", "2, 2.2"), compute_weighted_average(0.2**0.5)),
    ("fis", ("2, 2", "0, 2"), compute_weighted_average(1)),
    ("fis", ("2, 2 (1) : 1", "2.000 , 2.000 (4) : 1 % heavy"), compute_weighted_average(0.8)),
    ("fis", ("'sum'", "'max'", "Rules=2", "Rules=3", "1, 1 (1) : 1", "1, 1 (1) : 1\n2, 2 (1) : 1"), compute_weighted_average(0.4)),
    ("fis", ("'wtaver'", "'wtsum'", "1, 1 (1)", "1, 1 (0.5)"), 2),
    ("fis", ("'constant',[10]", "'linear',[3 4]", "Range=[0 10]\nNumMFs=2\nMF1='n", "Range=[0 0]\nNumMFs=2\nMF1='n"), 2),
    ("fis", ("Name='x'", "Name = 'y' % the same", "'high'", "'low'", "Version=2.0\n", ""), 2),
    ("fis", ("'constant',[0]", "'rampmf',[10 0]", "'constant',[10]", "'rampmf',[0 20]\nDefault=nan"), 0.8 * 2 + 0.2 * 4),
    ("fcl", ("END_FUNCTION_BLOCK", "END_FUNCTION_BLOCK;"), 2),
    ("fis", (HIGH, "'linsmf',[0 4]"), compute_weighted_average(0.5)),
    ("fis", (HIGH, "'linzmf',[0 8]"), compute_weighted_average(0.75)),
    ("fis", (HIGH, "'gbellmf',[2 1 4 0]"), compute_weighted_average(0.5)),
    ("fis", (HIGH, "'gbellmf',[1 -1 4]"), compute_weighted_average(0.8)),
    ("fis", (HIGH, "'gaussmf',[-2 4]"), compute_weighted_average(math.exp(-0.5))),
    ("fis", (HIGH, "'sigmf',[0 4]"), compute_weighted_average(0.5)),
    ("fis", (HIGH, "'smf',[3 1]"), compute_weighted_average(1)),
    ("fis", (HIGH, "'zmf',[1 1]"), 0),
    ("fis", (HIGH, "'trapmf',[-Inf -Inf 1 5]"), compute_weighted_average(0.75)),
    ("fis", (HIGH, "'trapmf',[-2 4 0 3]"), compute_weighted_average(1 / 3)),
    ("fll", (RAMP, "Ramp 0 10 0.5"), compute_weighted_average(0.1)),
    ("fll", (RAMP, "Ramp 2 2"), 0),
    ("fll", (RAMP, "Triangle 0 4 inf"), compute_weighted_average(0.5)),
    ("fll", (RAMP, "Trapezoid 1 0 1.5 3.5"), compute_weighted_average(0.75)),
    ("fll", (RAMP, "Triangle 0 8 4"), compute_weighted_average(0.25)),
    ("fll", (RAMP, "Binary 2 inf"), compute_weighted_average(1)),
    ("fll", (RAMP, "SShape 2 2"), 0),
    ("fll", (RAMP, "Discrete 3 0.4 5 1"), compute_weighted_average(0.4)),
    ("fll", (RAMP, "Constant 0.3"), compute_weighted_average(0.3)),
    ("fll", (RAMP, "Function gt(x, 1) * 2^-x"), compute_weighted_average(0.25)),
    ("fll", ("Constant 10", "Linear 3 4"), 2),
    ("fll", ("Constant 10", "Function -2^2 + ~2^2 + 17 % 9 + pow(2, 1) * (3 and !0)"), 2),
    ("fll", (SECOND, "if x is not very high then y is ten"), compute_weighted_average(0.96)),
    ("fll", (SECOND, "if x is extremely high then y is ten"), compute_weighted_average(0.08)),
    ("fll", (SECOND, "if x is any then y is ten with 0.5"), compute_weighted_average(0.5)),
    ("fll", (SECOND, "if x is low or x is high and x is high then y is ten"), 5),
    ("fll", (SECOND, "if x is high then y is very ten and y is ten with 0.5"), compute_weighted_average(0.02)),
    ("fll", (SECOND, "if y is none then y is ten"), 5),
    ("fll", (SECOND, f"if y is not ten then y is none\n rule: {SECOND}"), compute_weighted_average(0.2, 1.8)),
    ("fll", (SECOND, f"{SECOND}\nRuleBlock:\n enabled: false\n rule: {SECOND}"), 2),
    ("fll", (SECOND, f"{SECOND}\nRuleBlock:\n conjunction: AlgebraicProduct\n rule: if x is low and x is high then y is ten"), compute_weighted_average(0.36)),
    ("fll", ("enabled: true", "enabled: false", "default: nan", "default: 7"), 7),
    ("fll", ("range: 0 10", "range: 5 10\n lock-range: true"), 5),
    ("fll", ("range: 0 10", "range: -inf inf\n lock-range: true"), 2),
    ("fll", ("range: 0 10\n  agg", "range: 3 10\n lock-range: true\n agg"), 3),
    ("fll", ("aggregation", "lock-valid: false\n accumulation", "General", "Minimum"), 2),
    ("fll", ("high Ramp", "hi-gh Ramp", "Engine: demo", "Engine: my demo # note"), 2),
    ("fll", ("Constant 0", "Ramp 10 0", "Constant 10", "Ramp 5 10"), 0.8 * 2 + 0.2 * 6),
    ("fcl", ("x IS high", "x IS low OR x IS high AND x IS high"), 2),
    ("fcl", ("x IS high", "x IS low OR x IS high AND x IS high", "METHOD", "ACCU : MAX; METHOD"), 5),
    ("fcl", ("x IS high", "NOT (x IS low AND x IS NOT high)", "AND : MIN", "AND : MIN; OR : ASUM"), compute_weighted_average(0.36)),
    ("fcl", ("IS ten;", "IS ten; RULE 3 : IF x IS high THEN y IS ten;"), 2),
    ("fcl", ("IS ten;", "IS ten; RULE 3 : IF x IS high THEN y IS ten;", "ACCU : MAX;", ""), compute_weighted_average(0.4)),
    ("fcl", ("IS ten;", "IS ten; RULE 3 : IF x IS high THEN y IS ten;", ":= 10;", ":= FUNCTION 5 * x;"), 2),
    ("fcl", ("y IS ten", "y IS ten, y IS none WITH 0.5", "ACCU : MAX", "ACCU : SUM"), compute_weighted_average(0.1, 0.9)),
    ("fcl", ("y IS ten", "y IS ten WITH 0.5, y IS none", "ACCU : MAX", "ACCU : SUM"), compute_weighted_average(0.1, 1)),
    ("fcl", ("y IS ten", "y IS ten WITH 2.5", "y IS none", "y IS none WITH 2"), compute_weighted_average(0.5, 1)),
    ("fcl", ("IF x IS high THEN y IS ten", "if (X is High) (* a *)\n// b\nthen /* c */ (y is ten)"), 2),
    ("fcl", (":= 10;", ":= FUNCTION -2^2 + 2^1^2 + LOG(100) * LN(EXP(1));"), 2),
    ("fis", (HIGH, "'trimf',[0,4,9]"), compute_weighted_average(0.5)),
    ("fcl", ("END_VAR\nVAR_OUTPUT", ""), 2),
    ("fcl", ("RULEBLOCK rules", "RULEBLOCK Rule1"), 2),
    ("fcl", ("RULEBLOCK rules", "RULEBLOCK rule 1 and more // why", "BLOCK demo", "BLOCK my demo"), 2),
    ("fcl", ("rules\n", "rules ", "demo\n", "demo "), 2),
    ("fcl", ("BLOCK rules", "BLOCK rules;", "FUZZIFY x", "FUZZIFY x;", POINTS, f"{POINTS};", "MIN", "MIN; "), 2),
    ("fcl", ("IS none;", "IS none", "RULE 2 :", "RULE2:"), 2),
    ("fcl", ("DEFUZZIFY y", "FUZZIFY y", "METHOD", "END_FUZZIFY DEFUZZIFY y METHOD"), 2),
    ("fcl", ("TERM ten := 10;", "", "RULEBLOCK", "FUZZIFY y TERM ten := 10; END_FUZZIFY RULEBLOCK"), 2),
    ("fcl", (POINTS, "2"), compute_weighted_average(1)),
    ("fcl", (POINTS, "SINGLETONS (1, 1) (2, 0.4)"), compute_weighted_average(0.4)),
    ("fcl", (POINTS, "gbell 2 1 4"), compute_weighted_average(0.5)),
    ("fcl", (POINTS, "COSINE 4 4"), compute_weighted_average(0.5)),
    ("fcl", (POINTS, "SIGM -3 2"), compute_weighted_average(0.5)),
    ("fcl", (POINTS, "DSIGM 1 9 1 1"), 0),
    ("fcl", (POINTS, "GAUSS 4 x"), compute_weighted_average(math.exp(-0.5))),
    ("fcl", (POINTS, "(0, 0) (x, 0.4) (9, 1)"), compute_weighted_average(0.4)),
    ("fcl", (POINTS, "Gaussian 4 2"), compute_weighted_average(math.exp(-0.5))),
    ("fml", (TEST, TEST.replace("e>", 'e modifier="extremely">', 1)), compute_weighted_average(0.008)),
    ("fml", (TEST, TEST.replace("e>", 'e modifier="very">', 1), '"high">', '"high" complement="true">'), compute_weighted_average(0.64)),
    ("fml", ('name="r2"', 'name="r2" connector="AND" andMethod="prod"', TEST, f"{TEST}</term></clause>{TEST}"), compute_weighted_average(0.04)),
    ("fml", ('"0"><tskValue>10', '"1"><tskValue>4</tskValue><tskValue>3'), 2),
    ("fml", (LINEAR, '<sShape param1="2" param2="0.2"/>'), 0),
    ("fml", (LINEAR, '<pointSetShape><point x="4" y="0"/><point x="0" y="1"/></pointSetShape>'), compute_weighted_average(0.5)),
    ("fml", (LINEAR, '<circularDefinition><and t-norm="PROD"><termName>low</termName><termName>low</termName></and></circularDefinition>'), compute_weighted_average(0.64)),
]  # fmt: skip
REFUSALS = [
    ("fis", ("DefuzzMethod", "TypeReductionAlgorithm='iwa'\nDefuzzMethod"), 12, "type-2"),
    ("fis", (HIGH, f"{HIGH},[1],[0.2 0.2]"), 19, "more than one list"),
    ("fis", (HIGH, "'trimf',[0 0.2 0.4 0.6]"), 19, "takes 3 numbers"),
    ("fcl", (POINTS, "TRIAN 0 0.2 0.4 0.6"), 10, "takes 3 numbers"),
    ("fml", (LINEAR, LINEAR.replace("/", ' param3="0.5"/')), 6, "takes 2 numbers"),
    ("fll", ("Constant 0", "Ramp 10 0 0.5", "Constant 10", "Ramp 5 10"), 12, "with a height"),
    ("fis", (HIGH, "'mymf',[1]"), 19, 'unknown shape "mymf"'),
    ("fis", (HIGH, "'gaussmf',[0 1]"), 19, "must be positive"),
    ("fis", (HIGH, "'gaussmf',[1 2 3 4]"), 19, "takes 2 numbers"),
    ("fis", ("'constant',[10]", HIGH), 26, "constant or linear"),
    ("fis", (HIGH, "'trimf',[0 0,5 1]"), 19, '"0,5" is not a number'),
    ("fcl", (POINTS, "TRAPE 0 0,5 6"), 10, '"0,5" is not a number'),
    ("fis", ("2, 2", "3, 2"), 30, 'no term "3"'),
    ("fis", ("2, 2", "2 1, 2"), 30, "not understood"),
    ("fis", ("NumMFs=2", "NumMFs=3"), 17, "NumMFs is 3"),
    ("fll", ("General", "Highest 2"), 17, '"Highest" is not supported'),
    ("fll", ("Constant 10", "Function 2*x"), 13, '"x" in the formula'),
    ("fll", ("Constant 10", "Function 2*y"), 13, "previous value"),
    ("fll", ("Constant 10", "Function 2*(1"), 13, "ends too early"),
    ("fll", ("WeightedAverage", "Centroid"), 13, "membership of an output"),
    ("fml", ('name="high"', 'name="low"'), 15, "declared twice"),
    ("fis", ("NumInputs=1", "Ninputs=1"), 5, "FisPro's format"),
    ("fis", ("[System]", "[Interface]\nDataFile='a'\n[System]", "NumInputs", "Ninputs"), 7, "FisPro's format"),
    ("fll", ("x is high", "x is hihg"), 19, 'no term "hihg"'),
    ("fll", ("x is high", "x is quite high"), 19, 'unknown hedge "quite"'),
    ("fll", ("x is high", "x is high x is low"), 19, "unexpected"),
    ("fll", ("x is high", "x is low and (" * 500 + "x is low" + ")" * 500), 19, "limit"),
    ("fll", (RAMP, "Ramp 0,5 10"), 6, '"0,5" is not a number'),
    ("fll", (RAMP, "Discrete 5 0 1 1"), 6, "out of order"),
    ("fcl", ("x IS high", "y IS none"), 21, "itself"),
    ("fcl", ("FUZZIFY x", "VAR v : REAL; END_VAR FUZZIFY x"), 8, "local variable"),
    ("fcl", ("END_RULEBLOCK", "END_RULEBLOCK RULEBLOCK b RULE 1 : IF x IS low THEN y IS ten; END_RULEBLOCK"), 22, "second accumulation"),
    ("fcl", ("ACCU", "ACCUM"), 19, 'setting of RULEBLOCK "ACCUM"'),
    ("fcl", ("END_FUZZIFY", ""), 12, "unexpected"),
    ("fml", ("<fuzzySystem", '<!DOCTYPE a [<!ENTITY e "x">]>\n<fuzzySystem'), 2, "entity"),
    ("fml", (LINEAR, '<customShape name="f"/>'), 6, "customShape"),
    ("fml", (LINEAR, '<pointSetShape interpolationMethod="spline"/>'), 6, "spline"),
    ("fml", ("</tskThen>", "</tskThen><tskElse/>"), 18, "tskElse"),
    ("fml", ("<tskVariable", "<anYaDataCloud/><tskVariable"), 8, "anYaDataCloud"),
    ("fml", (TEST, TEST.replace("e>", 'e modifier="above">', 1)), 21, "above"),
    ("fml", ("<term>high", "<term>tall"), 21, 'no term "tall"'),
    ("fml", (LINEAR, "<circularDefinition><or><termName>high</termName></or></circularDefinition>"), 6, "itself"),
]  # fmt: skip
IRREGULARITIES = [
    ("fll", ("Constant 10", "Constant 10\n  term: ten Constant 99"), 2, '14:.*term "ten" twice'),
    ("fll", (RAMP, f"{RAMP}\n  term: high Ramp 0 4"), 2, '7:.*term "high" twice'),
    ("fcl", (POINTS, f"{RAMP};\nTERM high := Ramp 0 4", "METHOD : COGS;", "METHOD : COGS; ACCU : MAX;"), 2, '11:.*term "high" twice'),
    ("fis", ("NumRules=2", "NumRules=1"), 2, "7:1: NumRules is 1, but the file lists 2"),
    ("fml", ('"r1"', '"r1" wieght="0"', '"r2"', '"r2" wieght="0" xmlns:a="b" a:c=""'), 2, '14:1: .*did you mean "weight"'),
    ("fcl", ("x : REAL;", ""), 2, "8:1: x is not declared"),
    ("fcl", ("y : REAL;", ""), 2, "12:1: y is not declared"),
    ("fcl", ("  RULE 2", "END_RULEBLOCK\nRULEBLOCK rules\nRULE 2"), 10, "22:11: this block replaces"),
]  # fmt: skip


@pytest.mark.parametrize(("format", "changes", "expected"), VARIANTS)
def test_loads_variant_and_its_fz_give_expected_value(format, changes, expected):
    rulebase = MODULES[format].loads(replace_parts(FILES[format], *changes))
    assert evaluate_point(rulebase, 2) == pytest.approx(expected, abs=1e-12)
    assert evaluate_point(fuzzylang.loads(fuzzylang.dumps(rulebase)), 2) == pytest.approx(
        expected, abs=1e-12
    )


@pytest.mark.parametrize(
    ("format", "changes", "line", "expected_text"), REFUSALS, ids=lambda x: str(x)[:30]
)
def test_loads_invalid_file_raises_located_error(format, changes, line, expected_text):
    diagnostic = get_first_diagnostic(MODULES[format].loads, replace_parts(FILES[format], *changes))
    assert expected_text in diagnostic.message
    assert diagnostic.span.line == line and diagnostic.hint


@pytest.mark.parametrize(("format", "changes", "expected", "expected_text"), IRREGULARITIES)
def test_loads_tolerated_irregularity_warns(format, changes, expected, expected_text):
    with pytest.warns(UserWarning, match=expected_text) as caught:
        rulebase = MODULES[format].loads(replace_parts(FILES[format], *changes))
    assert len(caught) == 1
    assert evaluate_point(rulebase, 2) == pytest.approx(expected)


def test_loads_unknown_term_locates_token():
    span = get_first_diagnostic(fcl.loads, replace_parts(FCL, "IS ten", "IS tne"), "a.fcl").span
    assert (str(span), span.length) == ("a.fcl:21:35", 3)


@pytest.mark.parametrize(
    ("changes", "aggregation"),
    [
        ((), "sum"),
        (PADDED, "probor"),
        ((*PADDED, *SIGNED), "sum"),
        ((*PADDED, "2.0", "6.0"), "sum"),
    ],
)
def test_loads_fis_sum_before_fuzzylite_6_is_probor(changes, aggregation):
    mamdani = replace_parts(
        FIS, "sugeno", "mamdani", "wtaver", "centroid", *["'constant',[", "'gaussmf',[2 "] * 2
    )
    assert fis.loads(replace_parts(mamdani, *changes)).outputs[0].options.aggregation == aggregation


def test_loads_fcl_without_range_infers_it_from_terms():
    text = replace_parts(FCL, ":= 0;", ":= GAUSS 0 2;", ":= 10;", ":= SIGM 3 10;", "COGS", "COG")
    assert fcl.loads(text).outputs[0].range == (-8, 13)


def test_loads_lock_previous_sets_hold():
    fll_text = replace_parts(
        FLL, "default: nan", "default: 1\n lock-previous: true", "Ramp 10 0", "Ramp 1 0"
    )
    controller = fuzzylang.Controller(
        fuzzylang.compile(fll.loads(replace_parts(fll_text, RAMP, "Ramp 9 10")), jit=False)
    )
    assert [controller(x) for x in (5, 10, 5)] == [1, 10, 10]
    assert fcl.loads(replace_parts(FCL, "METHOD", "DEFAULT := NC; METHOD")).outputs[0].options.hold


def test_loads_fcl_several_function_blocks_merges_them():
    rulebase = fcl.loads(FCL + replace_parts(FCL, ":= 10;", ":= FUNCTION x;"))
    assert list(rulebase.get_variables()) == ["x", "x-2", "y", "y-2"]
    assert evaluate_points(rulebase, [[2, 5]]) == [pytest.approx([2, 2.5])]


def test_loads_fll_premise_after_all_rules_of_output_is_concluded():
    second = "OutputVariable: z\n defuzzifier: WeightedSum\n term: one Constant 1\nRuleBlock:"
    rulebase = fll.loads(
        replace_parts(FLL, "RuleBlock:", second) + "rule: if y is ten then z is one"
    )
    assert rulebase.rules[-1].premise.concluded
    assert evaluate_points(rulebase, [[2]]) == [pytest.approx([2, 0.2])]


def test_loads_fcl_points_become_equal_shapes():
    terms = fcl.loads(replace_parts(FCL, POINTS, "(-1, 0) (0, 0) (4, 1) (9, 0)")).inputs[0].terms
    assert [(t.shape, t.parameters) for t in terms] == [("ramp", (10, 0)), ("triangle", (0, 4, 9))]


def test_loads_fis_invalid_names_are_sanitized():
    rulebase = fis.loads(
        replace_parts(FIS, "'x'", "'air speed (m/s)'", "'low'", "'1'", "'high'", "''")
    )
    assert rulebase.inputs[0].name == "air-speed-m-s"
    assert [term.name for term in rulebase.inputs[0].terms] == ["term-1", "term"]


def test_loads_fml_without_default_uses_zero():
    assert fml.loads(FML).outputs[0].options.default == 0
