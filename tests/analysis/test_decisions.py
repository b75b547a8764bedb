"""`check` on categories, classes, missing inputs, derived variables and `Otherwise`."""

import itertools
import json
import math
import random
import shlex
from collections import Counter

import pytest

import fuzzylang
from fuzzylang import analysis, ir
from fuzzylang.analysis import Interval, ValueSet
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.program import interpret_program
from tests.cli.support import run_command

JOB = "input job in {employed, retired, student}\n"
X = "input x in [0, 10]\n"
SKIP = "input x in [0, 10] with missing = skip\n"
TERMS = " lo, hi = partition(0, 10)\n"
CLASSES = "output c in {a, b}\n"


def write_rules(*premises):
    return "output y\n" + "".join(f"If {premise} Then y is 1\n" for premise in premises)


def get_findings(text, code):
    return [d for d in fuzzylang.check(fuzzylang.loads(text)) if d.code == code]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (JOB + write_rules("job is employed", "job is retired", "job is student"), []),
        (JOB + write_rules("job is retired", "job is not retired"), []),
        (JOB + write_rules("job is retired"), ["job is employed or student"]),
        (
            JOB + " t = categories(employed = 1, student = 0.1)\n" + write_rules("job is t"),
            ["job is retired"],
        ),
        ("input n in {8, 2, 4}\n" + write_rules("n < 3", "n > 5"), ["n is 4"]),
        (SKIP + TERMS + write_rules("x is lo", "x is not lo"), ["x is missing"]),
        (X + TERMS + write_rules("x is lo", "x is hi", "x is missing"), []),
        (X + write_rules("x is missing"), ["x is in [0, 10]"]),
        (SKIP + write_rules("x < 9"), ["x is in [9, 10]", "x is missing"]),
        (SKIP + write_rules("not (x < 0)"), ["x is missing"]),
        ("input x in [0, 10] with missing = 5\n" + write_rules("x < 5", "x > 5"), ["x = 5"]),
        ("input x in [0, 10] with missing = -1\n" + write_rules("x >= 0"), ["x is missing"]),
        ("input x in [0, 10] with missing = -1, outside = clamp\n" + write_rules("x >= 0"), []),
        (
            JOB.replace("}", "} with missing = skip") + write_rules("job is not student"),
            ["job is student or missing"],
        ),
        (X + write_rules("x < 5", "x >= 5"), []),
        (X + write_rules("x <= 4", "x > 6"), ["x is in (4, 6]"]),
        (SKIP + write_rules("x < 5") + "Otherwise y is 0", []),
        (SKIP + write_rules("x < 5") + "Otherwise y is x", ["x is missing"]),
        (X + "derived d in [0, 20] = 2*x\n" + write_rules("d > 10", "x <= 5"), []),
        (X + "derived d in [-9, 9] = x*x - 3*x + 3\n" + write_rules("d > 0.5"), []),
        (X + "derived d in [0, 5] = x with outside = clamp\n" + write_rules("d <= 5"), []),
        (SKIP + "derived d in [0, 20] = 2*x\n" + write_rules("d >= 0"), ["x is missing"]),
        (
            X
            + CLASSES
            + "If x < 5 Then c is a\nOtherwise c is b\n"
            + write_rules("c is a or c is b"),
            [],
        ),
    ],
)
def test_check_decision_constructs_reports_exact_gaps(text, expected):
    gaps = get_findings(text, "gap")
    assert [d.message.removeprefix("no rule fires for y where ") for d in gaps] == expected
    assert not get_findings(text, "unproved")
    assert not get_findings("\n".join([text, *(d.rule for d in gaps)]), "gap")


def test_gaps_otherwise_after_many_rules_is_proved():
    inputs = "".join(f"input x{i} in [0, 1]\n lo, hi = partition(0, 1)\n" for i in range(20))
    rng = random.Random(0)
    premises = (
        " and ".join(f"x{i} is {rng.choice(['lo', 'hi'])}" for i in rng.sample(range(20), 4))
        for _ in range(200)
    )
    rulebase = fuzzylang.loads(inputs + write_rules(*premises) + "Otherwise y is 0")
    assert analysis.gaps(rulebase)["y"] == analysis.Coverage((), ())


def test_gaps_narrow_range_of_derived_variable_is_found():
    inputs = X + "input z in [1, 10]\nderived d in [0, 10] = x / z\n"
    rulebase = fuzzylang.loads(inputs + write_rules("d < 3.3", "d > 3.30001"))
    [gap] = analysis.gaps(rulebase)["y"].gaps
    assert gap.region == {"d": Interval(3.3, 3.30001)}
    assert 3.3 <= gap.example["x"] / gap.example["z"] <= 3.30001


def test_check_gap_in_derived_variable_suggests_rule_for_whole_region():
    text = (
        JOB + X + "derived d in [0, 20] = 2*x\n" + write_rules("d < 5", "d > 9", "job is retired")
    )
    [gap] = get_findings(text, "gap")
    assert gap.rule == "If (job is employed or job is student) and d >= 5 and d <= 9 Then y is 1"


def test_gaps_undecidable_derived_variable_is_unproved():
    text = X + "derived d in [0, 2] = sin(1e6*x)^2 + cos(1e6*x)^2\n" + write_rules("d > 0.5")
    assert not get_findings(text, "gap")
    [note] = get_findings(text, "unproved")
    assert "the values which d can take" in note.message


def test_gaps_untested_class_is_named():
    text = X + CLASSES + "If x < 5 Then c is a\nOtherwise c is b\n" + write_rules("c is a")
    [gap] = analysis.gaps(fuzzylang.loads(text))["y"].gaps
    assert gap.region == {"c": ValueSet(("b",), (1,))}
    assert gap.example["x"] >= 5


@pytest.mark.parametrize(
    ("text", "code", "expected"),
    [
        (
            "const p = 1\nconst q = 2*p\nconst r = 3\n" + X + write_rules("x > q"),
            "unused-constant",
            [("warning", 3)],
        ),
        ("const p = 1\n" + X + "output y\nIf x > 0 Then y is p*x", "unused-constant", []),
        (
            X + "derived d in [0, 10] = x\n" + write_rules("x > 1"),
            "unused-variable",
            [("warning", 2)],
        ),
        (
            X + "derived d in [0, 10] = x\nderived e in [0, 10] = d\n" + write_rules("e > 1"),
            "unused-variable",
            [],
        ),
        (X + "derived d in [0, 10] = x\n" + write_rules("d is missing"), "unused-variable", []),
        (JOB + write_rules("job is retired", "job is student"), "unused-term", [("note", 1)]),
        ("input flag in {no, yes}\n" + write_rules("flag is yes"), "unused-term", []),
        (
            X
            + " t = ramp(0, 9)\n u = ramp(9, 0)\ninput z in [0, 1] like x\n"
            + write_rules("x is u and z is t"),
            "unused-term",
            [("note", 4)],
        ),
        (
            X
            + " t = ramp(11, 12)\ninput z in [0, 1] like x\n u = ramp(3, 4)\n"
            + write_rules("z is t"),
            "outside-range",
            [("warning", 2), ("warning", 3), ("warning", 4)],
        ),
        (
            "input x in [0, 10] with missing = 11\n" + write_rules("x > 1"),
            "beyond-range",
            [("warning", 1)],
        ),
        (X + "derived d in [0, 9] = x\n" + write_rules("d > 1"), "beyond-range", [("note", 2)]),
        (
            X + "derived d in [0, 9] = x with outside = clamp\n" + write_rules("d > 1"),
            "beyond-range",
            [],
        ),
        (X + "derived d in [0, 25] = x*(10 - x)\n" + write_rules("d > 1"), "beyond-range", []),
        (X + "derived d in [0, 9] = 1/x\n" + write_rules("d > 1"), "undefined", [("warning", 2)]),
        (SKIP + "derived d in [0, 9] = 1/(x + 1)\n" + write_rules("d > 1"), "undefined", []),
        (
            X + write_rules("x > 10", "x >= 10", "x < 3 and x > 4"),
            "dead-rule",
            [("warning", 3), ("warning", 5)],
        ),
        (JOB + write_rules("job is retired and job is student"), "dead-rule", [("warning", 3)]),
        (
            X
            + "derived d in [0, 20] = 2*x\n"
            + write_rules("d > 10 and x <= 5", "d >= 10 and x <= 5"),
            "dead-rule",
            [("warning", 4)],
        ),
        (X + write_rules("x < 5", "x >= 5") + "Otherwise y is 0", "dead-rule", [("warning", 5)]),
        (SKIP + write_rules("x < 5", "x >= 5") + "Otherwise y is 0", "dead-rule", []),
    ],
)
def test_check_decision_declarations_reports_severity_and_line(text, code, expected):
    assert [(d.severity, d.span.line) for d in get_findings(text, code)] == expected


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("If x is lo Then c is a\nIf x is hi Then c is b", []),
        ("If x is lo Then c is a", ["b"]),
        ("If x is lo Then c is a\nIf x > 10 Then c is b", ["b"]),
        ("If x is lo Then c is a\nIf x is lo and x > 1 Then c is b", ["b"]),
        ("If x is lo Then c is b\nIf x is lo and x > 1 Then c is a", []),
        ("If x is lo Then c is b\nIf x is lo Then c is a with weight = 0.9", ["a"]),
        ("If x is lo or x is hi Then c is b\nIf x > 2 Then c is a with weight = 0.4", ["a"]),
        ("If x is lo or x is hi Then c is b\nIf x > 2 Then c is a with weight = 0.501", []),
    ],
)
def test_check_class_that_never_wins_is_reported(rules, expected):
    findings = get_findings(X + TERMS + CLASSES + rules, "dead-class")
    assert [d.message.partition(":")[0] for d in findings] == [f"c is never {c}" for c in expected]


def test_check_default_class_is_named_and_not_dead():
    text = X + "output c in {a, b} with default = b\nIf x < 5 Then c is a"
    [note] = fuzzylang.check(fuzzylang.loads(text))
    assert note.message == "no rule fires for c where x is in [5, 10], so it takes its default, b"


def test_reach_categories_and_missing_inputs_give_only_real_values():
    rules = "output y\nIf x >= 0 Then y is x + (n - 3)^2\nIf x is missing Then y is 99"
    result = analysis.reach(fuzzylang.loads("input n in {1, 2, 5}\n" + X + rules))["y"]
    assert (result.low.value, result.low.at) == (1, {"n": "2", "x": 0})
    assert (result.high.value, result.high.at["x"]) == (99, None)


def test_command_gap_example_reproduces_in_eval(tmp_path):
    path = tmp_path / "rules.fz"
    path.write_text(SKIP + JOB + write_rules("x >= 0", "job is not retired"))
    record = next(
        r for r in json.loads(run_command("check", "--json", path).out) if r["code"] == "gap"
    )
    assert record["gap"]["example"] == {"x": None, "job": "retired"}
    arguments = shlex.split(record["hint"].splitlines()[0].removeprefix("for example at "))
    result = run_command("eval", path, *arguments)
    assert result.code == 1
    assert "no rule fires" in result.err


def generate_rulebase(seed):
    """Return a text whose knots are integers, so that half-integers sample every cell."""
    rng = random.Random(seed)

    def choose_missing(*values):
        return rng.choice(["", *(f"with missing = {value}" for value in ("skip", *values))])

    def generate_condition(variables):
        name = rng.choice(variables)
        hedge = rng.choice(["", "", "not", "very"])
        if name != "c" and rng.random() < 0.12:
            return f"{name} is {hedge} missing"
        if name in "xzd" and rng.random() < 0.4:
            return f"{name} {rng.choice(['<', '<=', '>', '>='])} {rng.randrange(4)}"
        terms = {"job": ["p", "q", "r", "t"], "c": ["a", "b", "e"]}.get(name, ["lo", "hi"])
        return f"{name} is {hedge} {rng.choice(terms)}"

    def generate_premise(variables):
        conditions = [generate_condition(variables) for _ in range(rng.randint(1, 3))]
        premise = rng.choice([" and ", " and ", " or "]).join(conditions)
        return f"not ({premise})" if rng.random() < 0.15 else premise

    lines = [
        f"input x in [0, 3] {choose_missing(1, -1)}\n lo = ramp(2, 1)\n hi = triangle(1, 2, 3)",
        f"input z in [0, 3] like x {choose_missing(2)}",
        f"input job in {{p, q, r}} {choose_missing('q')}\n t = categories(p = 1, r = 0.5)",
        "output c in {a, b, e}\noutput y",
    ]
    variables = ["x", "z", "job"]
    if seed % 3 == 1:
        formula = rng.choice(["x + z", "x - z", "x * z", "2 * x"])
        lines.append(f"derived d in [0, 3] like x = {formula}")
        variables += ["d", "d"]
    for output, conclusions in (("c", "abe"), ("y", ["1", "2", "x"])):
        for _ in range(rng.randint(2, 6)):
            conclusion, weight = rng.choice(conclusions), rng.choice([1, 1, 0.5])
            premise = generate_premise(variables)
            lines.append(f"If {premise} Then {output} is {conclusion} with weight = {weight}")
        if rng.random() < 0.25:
            lines.append(f"Otherwise {output} is {rng.choice(conclusions)}")
        variables += ["c"] * (seed % 3 == 2)
    return "\n".join(lines)


def create_evaluator(rulebase):
    """Return a function from input codes to the engine's values and rule strengths."""
    system = ir.resolve_rulebase(rulebase)
    compiler = Compiler(system)
    registers = list(map(compiler.emit_value, system.variables))
    registers += [
        register for output in system.outputs for register in compiler.emit_strengths(output)
    ]
    program = compiler.build_program(registers)
    indices = [rule.index for output in system.outputs for rule in output.rules]

    def evaluate_point(point):
        results = interpret_program(program, point)[0]
        values = dict(zip(system.variable_indices, [*point, *results[len(point) :]], strict=False))
        return values, dict(zip(indices, results[len(values) :], strict=True))

    return evaluate_point


def compare_with_engine(seed):
    """Compare `check` with the engine at every cell, and return the count of each code."""
    text = generate_rulebase(seed)
    rulebase, has_only_inputs = fuzzylang.loads(text), seed % 3 == 0
    system, evaluate_point = ir.resolve_rulebase(rulebase), create_evaluator(rulebase)
    axes = [
        [*(v.codes or [i / 2 for i in range(7)]), *[math.nan] * v.is_optional]
        for v in system.inputs
    ]
    rows = [(point, *evaluate_point(point)) for point in itertools.product(*axes)]

    def is_inside(values, region):
        # A missing input that the region does not distinguish is its replacement.
        replaced = {v.name: v.missing_value for v in system.inputs if math.isnan(values[v.name])}
        return all(
            values[n] in side or (n in replaced and n not in distinct and replaced[n] in side)
            for n, side in region.items()
        )

    tested = {
        i
        for o in system.outputs
        for leaf in o.leaves
        if isinstance(leaf, ir.IsMissing)
        for i in leaf.inputs
    }
    distinct = {
        v.name
        for v in system.inputs
        if v.skips_missing or v.index in tested or v.missing_value == -1
    }
    for name, coverage in analysis.gaps(rulebase).items():
        index = system.variable_indices[name]
        reads = [o.name for o in system.outputs if o.index in system.get_direct_reads(index)]
        regions = [*(gap.region for gap in coverage.gaps), *coverage.unproved]
        for _, values, _ in rows:
            if not math.isnan(values[name]):
                assert not any(is_inside(values, gap.region) for gap in coverage.gaps), text
            elif not any(math.isnan(values[other]) for other in reads):
                assert any(is_inside(values, region) for region in regions), (text, values)
        for gap in coverage.gaps:
            codes = {None: math.nan, "p": 0.0, "q": 1.0, "r": 2.0}
            values, _ = evaluate_point([codes.get(x, x) for x in gap.example.values()])
            assert math.isnan(values[name]) and values in gap, text
        if has_only_inputs:
            assert not coverage.unproved and all(gap.exact for gap in coverage.gaps), text

    findings = fuzzylang.check(rulebase, reach=False)
    dead_rules = {d.path[1] for d in findings if d.code == "dead-rule"}
    valid_rows = [row for row in rows if seed % 3 != 2 or not math.isnan(row[1]["c"])]
    firing = {index for *_, strengths in valid_rows for index, w in strengths.items() if w > 0}
    assert dead_rules.isdisjoint(firing), text
    if has_only_inputs:
        assert dead_rules | firing == set(range(len(rulebase.rules))), text
    dead_classes = {d.path[-1] for d in findings if d.code == "dead-class"}
    assert dead_classes.isdisjoint(values["c"] for _, values, _ in rows), text
    for finding in [d for d in findings if d.code == "gap" and d.gap and d.gap.exact][:2]:
        evaluate_extended = create_evaluator(fuzzylang.loads(f"{text}\n{finding.rule}"))
        for point, values, _ in valid_rows if finding.output == "y" else rows:
            if is_inside(values, finding.gap.region):
                assert not math.isnan(evaluate_extended(point)[0][finding.output]), (text, finding)
    return Counter(d.code for d in findings)


def test_check_random_decision_rulebases_agrees_with_exhaustive_evaluation():
    counts = sum(map(compare_with_engine, range(45)), Counter())
    assert min(counts[code] for code in ("gap", "dead-rule", "dead-class")) >= 10
