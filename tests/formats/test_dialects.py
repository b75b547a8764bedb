"""Workarounds and refusals for what JFML, jFuzzyLogic and Octave evaluate wrongly."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from defusedxml import ElementTree
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang.formats import fcl, fis, fml
from tests.formats.helpers import (
    assert_same_results,
    evaluate_point,
    evaluate_points,
    find_mismatches,
    get_first_diagnostic,
    make_grid,
)
from tests.formats.samples import (
    FORMATS,
    INPUTS,
    RULES,
    load_sample,
    make_mamdani_text,
    make_sugeno_text,
)

REGRESSIONS = Path(__file__).with_name("regressions")
BRACKET = "If (a is low or b is pos) and b is neg Then y is big" + RULES
AND_BRACKET = "If (a is low and b is pos) or b is neg Then y is big" + RULES
GAP = "If a is mid Then y is big\n"
RAMPS = "\n  small = ramp(5, 1)\n  big = ramp(4, 14)\n"
NEGATIVE_BISECTOR = make_mamdani_text(
    "defuzzifier = bisector", sets="\n  small = ramp(-4, -9)\n  big = ramp(-6, -1)\n"
).replace("y in [0, 10]", "y in [-10, 0]")


def make_output_term_text(definition, options=""):
    return make_mamdani_text(options, sets=f"\n  small = triangle(0, 2, 5)\n  big = {definition}\n")


def make_input_term_text(definition):
    inputs = INPUTS.replace("input b", f"  edge = {definition}\ninput b")
    return make_mamdani_text(rules="If a is edge Then y is big" + RULES, inputs=inputs)


def load_case(source):
    if source.endswith(".fz"):
        return fuzzylang.load(REGRESSIONS / source)
    return load_sample(source) if source in FORMATS else fuzzylang.loads(source)


JFML_REWRITES = {
    "repeated term name": "fml-same-term-name-in-bracket.fz",
    "term named like a variable": "fml-term-named-like-variable.fz",
    "system named like a variable": "system y\n" + make_mamdani_text(),
    "level end": "fml-points-1e30.fz",
    "constants under a bracket": "fml-sugeno-bracket.fz",
    "cog": "pendulum-cog",
    "hedged conclusion": "fml-hedge-on-conclusion.fz",
    "bisector default": "fml-bisector-default.fz",
    "somewhat gaussian": make_sugeno_text(rules=RULES.replace("b is pos", "b is somewhat pos")),
    "negated bracket": make_sugeno_text(
        rules="If not (a is low and b is neg) Then y is big" + RULES
    ),
    "intensify ramp": make_input_term_text("ramp(2, 9)").replace("is edge", "is intensify edge"),
    "vertical edge": make_input_term_text("points(5, 0, 5, 0.8, 8, 0.4)"),
    "peak beyond the range": make_output_term_text("trapezoid(4, 7, 12, 30)", "defuzzifier = lom"),
    "tsukamoto": make_mamdani_text("defuzzifier = tsukamoto", BRACKET, RAMPS),
    "tsukamoto default": make_mamdani_text("defuzzifier = tsukamoto, default = 2", GAP, RAMPS),
}
REFUSALS = [
    (fml, "fml-somewhat.fz", "somewhat cold"),
    (fml, "fml-hamacher.fz", "and = hamacher"),
    (fml, "fml-einstein-implication.fz", "implication = einstein"),
    (fml, "fml-tsukamoto-gaussian.fz", "tsukamoto over"),
    (fml, "fcl-mom.fz", "mom"),
    (fml, make_mamdani_text("aggregation = hamacher"), "aggregation = hamacher"),
    (fml, make_mamdani_text("implication = drastic"), "implication = drastic"),
    (fml, make_mamdani_text("and = einstein", AND_BRACKET), "in a bracket"),
    (fml, make_sugeno_text(rules=BRACKET), "which has formulas"),
    (fml, make_mamdani_text(rules=RULES.replace("y is big", "y is very big")), "y is very big"),
    (fml, make_mamdani_text("defuzzifier = bisector", GAP), "no rule may fire"),
    (fml, NEGATIVE_BISECTOR, "at or below 0"),
    (fml, make_output_term_text("gaussian(12, 2)"), "beyond the range"),
    (fml, make_output_term_text("triangle(7, 7.01, 7.02)"), "as narrow as"),
    (fcl, "fcl-mom.fz", "mom"),
    (fcl, "fcl-no-default.fz", "without a default"),
    (fcl, make_output_term_text("triangle(7, 7.01, 7.02)"), "as narrow as"),
    (fis, "octave-bisector.fz", "bisector"),
]  # fmt: skip
DIALECTS = {fml: ("jfml", "ieee1855"), fcl: ("jfuzzylogic", "generic"), fis: ("octave", "matlab")}


@pytest.mark.parametrize("name", JFML_REWRITES)
def test_dumps_jfml_dialect_keeps_results_without_misread_features(name):
    rulebase = load_case(JFML_REWRITES[name])
    text = fml.dumps(rulebase)
    assert_same_results(rulebase, fml.loads(text))
    root = ElementTree.fromstring(text)
    ids = [element.get("name") for element in root.iter() if element.get("name")]
    assert len(ids) == len(set(ids))
    assert set(re.findall(r'modifier="(\w+)"', text)) <= {"not", "very", "extremely", "any"}
    assert not root.findall(".//{*}then/{*}clause[@modifier]")
    assert not root.findall(".//{*}tsukamotoVariable")
    assert not any("premise." in term.text for term in root.findall(".//{*}tskRule//{*}term"))
    for output in root.findall(".//{*}fuzzyVariable[@type='output']"):
        low, high = float(output.get("domainleft")), float(output.get("domainright"))
        assert all(low <= float(point.get("x")) <= high for point in output.findall(".//{*}point"))


@pytest.mark.parametrize(
    ("module", "source", "expected_text"), REFUSALS, ids=lambda x: str(x)[-30:]
)
def test_dumps_feature_that_tool_misreads_needs_standard_dialect(module, source, expected_text):
    rulebase, (tool, standard) = load_case(source), DIALECTS[module]
    diagnostic = get_first_diagnostic(module.dumps, rulebase, tool)
    assert expected_text in diagnostic.message and diagnostic.span.line
    assert f'dialect "{standard}"' in diagnostic.hint
    points = make_grid(rulebase)
    actual = evaluate_points(module.loads(module.dumps(rulebase, standard)), points)
    assert not find_mismatches(actual, evaluate_points(rulebase, points), [1e-9])


def test_dumps_fml_repeated_term_names_survive_round_trip():
    text = fml.dumps(load_case("fml-same-term-name-in-bracket.fz"))
    assert '"b.low"' in text
    assert [term.name for term in fml.loads(text).inputs[1].terms] == ["low", "high"]


def test_loads_fml_repeated_ids_keeps_results():
    text = fml.dumps(load_case("fml-same-term-name-in-bracket.fz")).replace("b.low", "low")
    assert evaluate_point(fml.loads(text), 4, 8) == pytest.approx((2 * 0.84 + 8 * 0.96) / 1.8)


def test_dumps_jfml_bisector_default_becomes_rule():
    assert '<singletonShape param1="3"' in fml.dumps(load_case("fml-bisector-default.fz"))


def test_dumps_jfuzzylogic_rising_edge_is_slanted():
    text = fcl.dumps(load_case(JFML_REWRITES["vertical edge"]), "jfuzzylogic")
    assert "(4.999999999999999, 0) (5, 0.8)" in text


@given(st.lists(st.tuples(st.integers(-2, 11), st.integers(1, 8)), min_size=1, max_size=5))
def test_dumps_jfuzzylogic_without_default_raises_only_for_gap(supports):
    text = "input a in [0, 10]\n"
    for index, (start, width) in enumerate(supports):
        text += f"  t{index} = triangle({start}, {start + width / 2}, {start + width})\n"
    text += "output y\n" + "".join(f"If a is t{i} Then y is {i}\n" for i in range(len(supports)))
    if all(any(start < x < start + width for start, width in supports) for x in range(11)):
        assert "DEFAULT" not in fcl.dumps(fuzzylang.loads(text), "jfuzzylogic")
    else:
        assert (
            "default"
            in get_first_diagnostic(fcl.dumps, fuzzylang.loads(text), "jfuzzylogic").message
        )


def test_save_unknown_dialect_lists_dialects(tmp_path):
    with pytest.raises(fuzzylang.FuzzyError, match="jfml"):
        fuzzylang.save(load_sample("min"), tmp_path / "a.xml", dialect="jfm")


@pytest.mark.parametrize(
    ("variable", "suffix", "dialect"),
    [("FUZZYLANG_JFML", "xml", "jfml"), ("FUZZYLANG_JFUZZYLOGIC", "fcl", "jfuzzylogic")],
)
def test_save_java_tool_gives_same_results(variable, suffix, dialect, tmp_path):
    if not (class_path := os.environ.get(variable)):
        pytest.skip(f"{variable} does not name the tool's class path")
    cases, lines = [], []
    for index, source in enumerate([*FORMATS, *JFML_REWRITES.values()]):
        rulebase, path = load_case(source), tmp_path / f"{index}.{suffix}"
        try:
            fuzzylang.save(rulebase, path, dialect=dialect)
        except fuzzylang.RuleBaseError:
            assert suffix == "fcl" or source in FORMATS
            continue
        points, written = make_grid(rulebase, (0.125, 0.5, 0.875)), fuzzylang.load(path)
        names = [" ".join(v.name for v in side) for side in (written.inputs, written.outputs)]
        lines.append("\t".join([str(path), *names, *(" ".join(map(str, p)) for p in points)]))
        cases.append((source, rulebase, points))
    assert len(cases) > 30
    command = ["java", "-cp", class_path, Path(__file__).with_name("Evaluate.java")]
    run = subprocess.run(command, input="\n".join(lines), capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    for (source, rulebase, points), line in zip(cases, run.stdout.splitlines(), strict=True):
        values, count = list(map(float, line.split())), len(rulebase.outputs)
        actual = [values[start : start + count] for start in range(0, len(values), count)]
        tolerances = [3e-3 * (v.range[1] - v.range[0] if v.range else 1) for v in rulebase.outputs]
        assert not find_mismatches(actual, evaluate_points(rulebase, points), tolerances), source
