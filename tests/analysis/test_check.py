import ast
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import assume, given, strategies as st

import fuzzylang
from fuzzylang import analysis, ir
from tests.analysis.test_agreement import evaluate_point
from tests.cli.support import run_command

ROOT = Path(__file__).parents[2]
SHIPPED = sorted((ROOT / "rulebases").glob("*.fz"))

CLEAN = """\
input x in [0, 1]
  lo = ramp(1, 0)
  hi = ramp(0, 1)
output y in [0, 10] with defuzzifier = centroid
  a = triangle(0, 2, 4)
  b = triangle(6, 8, 10)
If x is lo Then y is a
If x is hi Then y is b
"""
WITH_GAP = CLEAN.replace("ramp(0, 1)", "ramp(0.6, 1)").replace("ramp(1, 0)", "ramp(0.4, 0)")


def get_findings(text):
    return fuzzylang.check(fuzzylang.loads(text), reach=False)


def add_term(owner, term):
    """Return CLEAN with the term on line 2 or 5, and a rule that uses it on line 10."""
    rule = "If x is t Then y is a" if owner == "x" else "If x is very hi Then y is t"
    first_term = "  lo =" if owner == "x" else "  a ="
    return CLEAN.replace(first_term, f"  t = {term}\n{first_term}") + rule


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLEAN, []),
        (CLEAN + "If x is hi Then y is a", [("conflict", 9)]),
        (CLEAN + "If (x is hi) Then y is b with weight = 0.5", [("duplicate-rule", 9)]),
        (CLEAN + "If x is very hi Then y is a and y is b", []),
        (
            CLEAN + "If x is lo and x is hi Then y is a\nIf x is hi and x is lo Then y is b",
            [("conflict", 10)],
        ),
        (CLEAN + "If x is lo and x is hi Then y is a\nIf x is lo or x is hi Then y is b", []),
        (CLEAN + "If x is hi Then y is a with weight = 0", [("dead-rule", 9)]),
        (CLEAN + "If x is not any hi Then y is a", [("dead-rule", 9)]),
        (WITH_GAP + "If x is lo and x is hi Then y is a", [("dead-rule", 9), ("gap", 4)]),
        (CLEAN + "input z in [0, 1]\n t = ramp(0, 1)", [("unused-variable", 9)]),
        (CLEAN + "output w", [("unused-variable", 9), ("gap", 9)]),
        (CLEAN.replace("is b", "is a"), [("unused-term", 6)]),
        (add_term("x", "ramp(1, 2)"), [("outside-range", 2), ("dead-rule", 10)]),
        (add_term("x", "gaussian(50, 1)"), [("outside-range", 2)]),
        (add_term("x", "triangle(1, 1, 1)"), [("no-area", 2)]),
        (add_term("x", "singleton(1)"), []),
        (add_term("y", "triangle(11, 12, 13)"), [("outside-range", 5)]),
        (add_term("y", "triangle(5, 10, 15)"), []),
        (add_term("y", "triangle(5, 5, 5)"), [("no-area", 5)]),
        (add_term("y", "points(0, 0, 1, 0)"), [("no-area", 5)]),
        (add_term("y", "singleton(5)"), [("singleton-centroid", 5)]),
        (add_term("y", "singleton(5)").replace("centroid", "mom"), []),
        (
            add_term("y", "triangle(5.1, 5.2, 5.3)").replace("oid", "oid, samples = 11"),
            [("no-area", 5)],
        ),
    ],
)
def test_check_faulty_rulebase_reports_code_and_line(text, expected):
    diagnostics = get_findings(text)
    assert [(d.code, d.span.line) for d in diagnostics] == expected
    assert all(d.severity == "warning" and d.hint for d in diagnostics)


def test_check_gap_has_example_and_closing_rule():
    [gap] = get_findings(WITH_GAP)
    assert gap.message == "no rule fires for y where x is in [0.4, 0.6]"
    assert "x=0.5" in gap.hint
    assert gap.rule in gap.hint
    assert get_findings(WITH_GAP + gap.rule) == []


@pytest.mark.parametrize("option", ["default = 2", "default = nan", "hold = true"])
def test_check_gap_with_default_is_note(option):
    [gap] = get_findings(WITH_GAP.replace("centroid", f"centroid, {option}"))
    assert (gap.code, gap.severity) == ("gap", "note")


def test_check_many_duplicates_are_truncated():
    diagnostics = get_findings(CLEAN + "If x is hi Then y is b\n" * 500)
    assert len(diagnostics) == 51
    assert "449 more" in diagnostics[-1].message


def test_check_without_source_reports_model_path():
    rulebase = fuzzylang.loads(CLEAN + "If x is hi Then y is a")
    assert str(fuzzylang.check(rulebase.replace())[0]).startswith("rules[2]: warning:")


@pytest.mark.parametrize(
    ("options", "low", "high", "proved"),
    [
        ("centroid", 2, 8, True),
        ("center-average", 2, 8, True),
        ("cog", 2, 8, True),
        ("som", 1, 8, False),
    ],
)
def test_reach_each_defuzzifier_gives_expected_extremes(options, low, high, proved):
    reach = analysis.reach(fuzzylang.loads(CLEAN.replace("centroid", options)))["y"]
    assert (reach.low.value, reach.high.value) == pytest.approx((low, high), abs=1e-3)
    assert reach.low.proved == reach.high.proved == proved


def test_reach_extreme_between_knots_is_found():
    text = "input x in [0, 1]\n t = rectangle(0, 1)\noutput y\nIf x is t Then y is (x - 0.31)^2"
    reach = analysis.reach(fuzzylang.loads(text))["y"]
    assert reach.low.at["x"] == pytest.approx(0.31, abs=1e-3)
    assert (reach.high.value, reach.high.proved) == (pytest.approx(0.69**2), True)


def test_reach_infinite_first_bound_is_tightened():
    text = "input x in [0, 1]\n t = rectangle(0, 1)\noutput y\nIf x is t Then y is tan(4*x*(1 - x))"
    high = analysis.reach(fuzzylang.loads(text))["y"].high
    assert (high.value, high.bound) == pytest.approx((math.tan(1), math.tan(1)))


@pytest.mark.parametrize("formula", ["sqrt(x - 0.1)", "1/x", "log(first - 1)"])
def test_check_undefined_formula_warns(formula):
    rulebase = fuzzylang.loads(f"""
        input x in [0, 1]
          t = rectangle(0, 1)
        output y with default = 0
        output first
        If x is t Then first is 3*x
        If x is t Then y is {formula} + first
    """)
    [warning] = [d for d in fuzzylang.check(rulebase) if d.severity == "warning"]
    assert (warning.code, warning.output) == ("undefined", "y")
    with pytest.raises(fuzzylang.UndefinedResult):
        fuzzylang.compile(rulebase, jit=False)(float(warning.message.partition("x=")[2]))


def test_reach_extreme_at_vanishing_strength_is_found():
    """As the strength tends to 0, the clipped ramp tends to a rectangle, with centroid 1/2."""
    inputs = "".join(f"input {x} in [0, 150]\n t = triangle(-1, 2, 4)\n" for x in "abc")
    rule = "If a is t and b is t and c is t Then y is up"
    rulebase = fuzzylang.loads(f"{inputs}output y in [0, 1]\n up = ramp(0, 1)\n{rule}")
    reach = analysis.reach(rulebase)["y"]
    assert (reach.low.value, reach.high.value) == pytest.approx((1 / 2, 2 / 3), abs=1e-4)


@pytest.mark.parametrize("default", [-1, 2])
def test_reach_with_default_excludes_default(default):
    text = WITH_GAP.replace("centroid", f"center-average, default = {default}")
    reach = analysis.reach(fuzzylang.loads(text))["y"]
    assert (reach.low.value, reach.high.value) == (2, 8)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_check_shipped_rulebase_has_only_notes(path):
    expected = ["unused-term", "beyond-range"] if path.stem == "credit" else ["reach"]
    expected += ["proved"] * bool(fuzzylang.load(path).requirements)
    assert {(d.code, d.severity) for d in fuzzylang.check(path)} == {(c, "note") for c in expected}


@pytest.mark.parametrize("suffix", ["fis", "fcl", "fll"])
def test_gaps_corpus_examples_have_no_result(corpus, suffix):
    example_count = 0
    for path in sorted((corpus / suffix).glob(f"*.{suffix}"))[::3]:
        diagnostics = fuzzylang.check(path, reach=False)
        for finding in [d for d in diagnostics if d.code == "gap" and d.gap][:2]:
            engine = fuzzylang.compile(path, jit=False)
            system = ir.resolve_rulebase(engine.rulebase)
            value = evaluate_point(engine, finding.gap.example)[finding.output]
            default = system.variables[system.variable_indices[finding.output]].default
            assert math.isnan(value) or value == default, (path.name, finding)
            example_count += 1
    assert example_count


@pytest.fixture
def get_paths(tmp_path):
    for name, text in {"clean": CLEAN, "with_gap": WITH_GAP, "broken": CLEAN + "If x is"}.items():
        (tmp_path / f"{name}.fz").write_text(text)
    return lambda *names: [tmp_path / f"{name}.fz" for name in names]


@pytest.mark.parametrize(
    ("names", "default_code", "strict_code"),
    [
        (["clean"], 0, 0),
        (["with_gap", "clean"], 0, 1),
        (["broken", "clean"], 1, 1),
        (["none"], 1, 1),
    ],
)
def test_command_each_severity_gives_expected_exit_code(
    get_paths, names, default_code, strict_code
):
    assert run_command("check", *get_paths(*names)).code == default_code
    assert run_command("check", "--strict", *get_paths(*names)).code == strict_code


def test_command_several_files_reports_each(get_paths):
    out = run_command("check", *get_paths("broken", "with_gap", "clean")).out
    for line in (
        "broken.fz: 1 error",
        "with_gap.fz: 1 warning",
        "clean.fz: ok",
        "y reaches [2, 8]",
    ):
        assert line in out


def test_command_clean_file_prints_reach_and_summary(get_paths):
    [path] = get_paths("clean")
    reach, summary = run_command("check", path).out.splitlines()
    assert reach.endswith("note: y reaches [2, 8] of its range [0, 10]")
    assert summary == f"{path}: ok"


@pytest.mark.parametrize("function", [fuzzylang.check, analysis.gaps, analysis.reach])
def test_analysis_path_or_engine_gives_same_result(get_paths, function):
    [path] = get_paths("with_gap")
    assert (
        function(path)
        == function(fuzzylang.compile(path, jit=False))
        == function(fuzzylang.load(path))
    )
    with pytest.raises(fuzzylang.FuzzyError, match=r" int$"):
        function(3)


def test_command_json_includes_gap_and_reach(get_paths):
    error, gap, reach = json.loads(
        run_command("check", "--json", *get_paths("broken", "with_gap")).out
    )
    assert (error["severity"], error["line"], Path(error["file"]).name) == ("error", 9, "broken.fz")
    assert gap["gap"]["example"] == {"x": 0.5}
    assert gap["gap"]["region"]["x"]["high"] == 0.6
    assert reach["reach"]["high"]["value"] == pytest.approx(8)


def test_check_and_explain_import_only_needed_libraries(get_paths):
    script = (
        "import sys, fuzzylang; fuzzylang.check(sys.argv[1], reach=False);"
        "fuzzylang.compile(sys.argv[1], jit=False).explain(0.2).to_dict();"
        "assert 'numpy' not in sys.modules; fuzzylang.check(sys.argv[1]);"
        "sys.exit(bool({'numba', 'scipy', 'matplotlib'} & sys.modules.keys()))"
    )
    assert subprocess.run([sys.executable, "-c", script, *get_paths("with_gap")]).returncode == 0


def find_codes_in_source():
    """Yield the literals passed as `code`, to any function or class that has such a parameter."""
    trees = [ast.parse(p.read_text(encoding="utf-8")) for p in (ROOT / "fuzzylang").rglob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    positions = {"Finding": {0}}
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            names = [a.arg for a in node.args.args if a.arg not in ("self", "cls")]
        elif isinstance(node, ast.ClassDef):
            names = [getattr(f.target, "id", "") for f in node.body if isinstance(f, ast.AnnAssign)]
        else:
            continue
        if "code" in names:
            positions.setdefault(node.name, set()).add(names.index("code"))
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
        if getattr(getattr(call.func, "value", None), "id", "") == "MissingExtra":
            continue
        arguments = [a for index, a in enumerate(call.args) if index in positions.get(name, ())]
        arguments += [keyword.value for keyword in call.keywords if keyword.arg == "code"]
        for value in arguments:
            for part in [value.body, value.orelse] if isinstance(value, ast.IfExp) else [value]:
                if isinstance(part, ast.Constant) and re.fullmatch("[a-z-]{3,}", str(part.value)):
                    yield part.value


def test_docs_code_table_matches_source():
    page = (ROOT / "docs" / "checking.md").read_text(encoding="utf-8").partition("## Codes")[2]
    assert set(re.findall(r"^\| `([a-z-]+)` ", page, re.MULTILINE)) == set(find_codes_in_source())


def test_check_output_with_default_suggests_no_rule_and_names_default():
    text = (
        "input x in [0, 1]\n high = ramp(0.5, 1)\noutput alarm with default = 0\n"
        "If x is high Then alarm is 1"
    )
    gap, reach = fuzzylang.check(fuzzylang.loads(text))
    assert "alarm is 1" not in gap.hint
    assert reach.message == "alarm reaches [1, 1], apart from its default, 0"


def get_warnings(text):
    return [d for d in fuzzylang.check(fuzzylang.loads(text)) if d.severity == "warning"]


VALVE = """\
input level in [0, 2]
  low, high = partition(0, 2)
output valve in [0, 100] {}
If level is low  Then valve is {}
If level is high Then valve is {}
"""


@pytest.mark.parametrize(
    ("options", "low", "high", "expected"),
    [
        ("", "150 - 20*level", -30, ["valve is -30 at level=2", "valve is 150 at level=0"]),
        ("", 100.00001, 0, ["valve is 100.00001 at level=0"]),
        ("", 100, 0, []),
        ("", 100, 100, []),
        # The conclusion reaches 120 only where its rule has no strength.
        ("", "60*level", 0, []),
        ("with outside = clamp", 150, -30, []),
        ("with default = 101", 100, 0, ["the default of valve, 101, is"]),
        ("with default = -1, hold = true", 100, 0, ["the default of valve, -1, is"]),
        ("with default = 100", 100, 0, []),
        ("with default = nan", 100, 0, []),
    ],
)
def test_check_result_or_default_beyond_range_warns(options, low, high, expected):
    warnings = get_warnings(VALVE.format(options, low, high))
    assert {d.code for d in warnings} <= {"beyond-range"}
    assert [d.message.partition(" beyond")[0].rstrip(",") for d in warnings] == expected


@pytest.mark.parametrize("output", ["y", "y in [0, 2]\n one = triangle(0, 1, 2)"])
@pytest.mark.parametrize(
    ("term", "hedge", "zero"),
    [
        ("sigmoid-difference(3, 1, 4, 3)", "", 4.5),
        ("sigmoid-difference(3, 1, 4, 3)", "very", 4.5),
        ("sigmoid-difference(3, 1, 3, -2)", "", 3),
        ("points(0, 1, 4.3, 0, 10, 1)", "", 4.3),
        ("gaussian(4.3, 1)", "not", 4.3),
        ("bell(4.3, 1, 2)", "not", 4.3),
        ("spike(4.3, 1)", "not", 4.3),
        ("two-gaussians(4.3, 1, 4.3, 2)", "not", 4.3),
        ("cosine(4.3, 2)", "not", 4.3),
        ("semi-ellipse(4, 5)", "not", 4.5),
        ("triangle(1, 4.3, 5)", "not", 4.3),
        ("abs(x - 4.3)", "", 4.3),
        ("(x - 4.321)^2", "", 4.321),
    ],
)
def test_check_isolated_zero_reports_gap(output, term, hedge, zero):
    conclusion = "one" if "one" in output else 1
    rule = f"If x is {hedge} t Then y is {conclusion}"
    [warning] = get_warnings(f"input x in [0, 10]\n t = {term}\noutput {output}\n{rule}")
    assert warning.gap.example == {"x": zero}


@given(*[st.integers(-50, 50).filter(bool).map(lambda n: n / 10)] * 4)
def test_gaps_sigmoid_difference_agrees_with_engine_near_crossing(c1, s1, c2, s2):
    assume(s1 != s2)
    rulebase = fuzzylang.loads(
        f"input x in [-600, 600]\n t = sigmoid-difference({c1}, {s1}, {c2}, {s2})\n"
        "output y with default = 0\nIf x is t Then y is 1"
    )
    engine, crossing = fuzzylang.compile(rulebase, jit=False), (s1 * c1 - s2 * c2) / (s1 - s2)
    gaps = analysis.gaps(rulebase)["y"].gaps
    assert [gap.example["x"] for gap in gaps] == pytest.approx([crossing] * len(gaps), abs=1e-9)
    if any(engine(crossing + n * math.ulp(crossing)) == 0 for n in range(-40, 41)):
        assert len(gaps) == 1
