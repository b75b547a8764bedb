import json
import math

import pytest

import fuzzylang
from tests.cli.support import run_command


def test_approximate_output_file_writes_rules_and_reports_proof(tmp_path):
    path = tmp_path / "parabola.fz"
    result = run_command(
        "approximate", "1 + x^2", "x=-1..1", "-e", 0.01, "--lipschitz", 2, "-o", path
    )
    measured, proved = result.out.splitlines()
    assert measured.startswith("measured: error 0.01 ") and "10 intervals" in measured
    assert proved.startswith("proved: 201 rules on 200 intervals")
    assert fuzzylang.compile(path, jit=False)(0.5) == pytest.approx(1.26)


def test_approximate_no_output_file_prints_rules():
    result = run_command(
        "approximate", "x*exp(-t)", "t=0..pi", "x=0..1", "-e", 0.02, "--name", "left"
    )
    engine = fuzzylang.compile(fuzzylang.loads(result.out), jit=False)
    assert (engine.inputs, engine.outputs) == (("t", "x"), ("left",))
    assert engine(x=0.7, t=1) == pytest.approx(0.7 / math.e, abs=0.02)
    assert "estimated, not proved" in result.err


def test_approximate_json_option_prints_report():
    options = ["--kind", "steps", "--size", "theorem", "--lipschitz", 1, "--json"]
    report = json.loads(run_command("approximate", "x", "0..1", "-e", 0.1, *options).out)
    assert (report["rules"], report["proved"], report["theorem"]["intervals"]) == (10, True, [10])
    assert report["error"] == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("text", "expected_range"),
    [
        ("x=-1..1", (-1, 1)),
        ("-1.5..-0.5", (-1.5, -0.5)),
        ("x=-pi/2:pi", (-math.pi / 2, math.pi)),
        ("x=[0, 2.5]", (0, 2.5)),
        ("x = .5 .. 1e1", (0.5, 10)),
        ("x=0.1:.5", (0.1, 0.5)),
    ],
)
def test_approximate_range_syntax_parses_bounds(text, expected_range):
    assert (
        fuzzylang.loads(run_command("approximate", "x", text, "-e", 1).out).inputs[0].range
        == expected_range
    )


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["sin(10/x)", "x=-1..1"], 1, "oscillates ever faster near x = 0"),
        (["__import__('os').getcwd()", "x=0..1"], 1, "<formula>:1:"),
        (["sinn(x)", "x=0..1"], 1, 'did you mean "sin'),
        (["x*y", "x=0..1"], 2, "give y=LOW..HIGH"),
        (["x-1", "x=0..1"], 2, "needs a space"),
        (["x-1", "0..1"], 2, "needs a space"),
        (["x", "x=0"], 2, "not a range"),
        (["x", "x=0...5"], 2, "not a range"),
        (["x", "x=0..t"], 2, "must be a number"),
        (["x", "x=0..1", "x=0..2"], 2, "twice"),
        (["x", "x=1..0"], 1, "low to high"),
    ],
)
def test_approximate_invalid_argument_fails_without_writing(arguments, code, message, tmp_path):
    result = run_command("approximate", *arguments, "-e", 0.01, "-o", tmp_path / "out.fz")
    assert result.code == code and message in result.err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("formula", "value"), [("-x^2", -1), ("-x", -1), ("-exp(x)", -math.e)])
def test_approximate_leading_minus_parses_as_formula(formula, value):
    rulebase = fuzzylang.loads(run_command("approximate", formula, "-pi..1", "-e0.1").out)
    assert fuzzylang.compile(rulebase, jit=False)(1) == pytest.approx(value, abs=0.1)


@pytest.mark.parametrize("domain", ["x=0..1", "0..1"])
def test_approximate_undeclared_e_suggests_exp(domain):
    result = run_command("approximate", "e^x", domain, "--error", 0.1)
    assert (result.code, "write exp(x)" in result.err) == (2, True)
