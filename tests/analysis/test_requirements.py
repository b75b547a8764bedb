"""Requirements in `check`, and the other diagnostics that the prover gives."""

import json
import re
import shlex

import pytest

import fuzzylang
from fuzzylang import analysis, plot
from tests.cli.support import run_command

MOTOR = r"""system motor with and = product, outside = clamp
input e in [-1, 1]
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)
input de in [-1, 1] like e
output u in [-1.5, 1.5] with defuzzifier = center-average
  NB, NS, Z, PS, PB = partition(-1, -0.5, 0, 0.5, 1)
table u
  | e \ de | NB | NS | Z  | PS | PB |
  | NB     | NB | NB | NB | NS | Z  |
  | NS     | NB | NB | NS | Z  | PS |
  | Z      | NB | NS | Z  | PS | PB |
  | PS     | NS | Z  | PS | PB | PB |
  | PB     | Z  | PS | PB | PB | PB |
"""
SIGN_SLIP = MOTOR.replace("| NS | Z  | PS | PB | PB |", "| NS | Z  | NS | PB | PB |")
NEAR_JUMP = """input t in [0, 40]
  cold = trapezoid(0, 0, 18, 20)
  hot  = trapezoid(19.999, 22, 40, 40)
output p in [0, 100]
If t is cold Then p is 100
If t is hot Then p is 0
"""
LOAN = """const limit = 30
input income in [0, 100] with missing = skip
input job in {employed, retired, student}
output decision in {approve, decline}
If job is employed and income >= limit Then decision is approve
Otherwise decision is decline
"""
SCALAR = "input x in [0, 40]\n  a, b = partition(0, 40)\noutput y in [-10, 10]\n"


@pytest.mark.parametrize(
    ("text", "claim", "expected"),
    [
        (MOTOR, "u increases with e", "proved"),
        (MOTOR, "u decreases with e", "refuted"),
        (MOTOR, "u = 0.25 when e = 0.25 and de = 0", "proved"),
        (MOTOR, "u = 0.26 when e = 0.25 and de = 0", "refuted"),
        (MOTOR, "u = 0.26 when e = 0.25 and de = 0 with tolerance = 0.02", "proved"),
        (MOTOR, "slope(u, e) in [0, 1]", "proved"),
        (MOTOR, "slope(u, de) <= 0.9", "refuted"),
        (SIGN_SLIP, "u increases with e when de >= 0.5", "proved"),
        (LOAN, "decision is decline when income < limit", "proved"),
        (LOAN, "decision is decline when income <= limit", "refuted"),
        (LOAN, "decision is decline when job is not employed", "proved"),
        (LOAN, "decision is decline when job in {employed, student}", "refuted"),
        (LOAN, "decision decreases with income", "proved"),
    ],
)
def test_verify_requirements_each_claim_gives_expected_status(text, claim, expected):
    rulebase = fuzzylang.loads(f"{text}require {claim}")
    [result] = analysis.verify_requirements(rulebase)
    assert (result.status, result.text) == (expected, f"require {claim}")
    assert fuzzylang.check(rulebase)[-1].code == expected


@pytest.mark.parametrize(
    ("text", "claim", "rule"),
    [
        (
            SIGN_SLIP,
            "u increases with e",
            "line 12, strength 1: If e is PS and de is Z Then u is NS",
        ),
        (NEAR_JUMP, "slope(p, t) in [-60, 0]", "If t is hot Then p is 0"),
    ],
)
def test_check_command_refuted_requirement_reproduces_in_eval(tmp_path, text, claim, rule):
    path = tmp_path / "my rules.fz"
    path.write_text(f"{text}require {claim}")
    result = run_command("check", path)
    assert result.code == 1 and rule in result.out
    assert run_command("check", path).out == result.out
    commands = re.findall(r"= fuzzylang (eval .*)  # \w+: (.*)", result.out)
    values = [
        json.loads(run_command(*shlex.split(line), "--json").out).popitem()[1]
        for line, _ in commands
    ]
    assert values == pytest.approx([float(value) for _, value in commands])
    assert len(values) == 2 and values[1] < values[0]
    record = json.loads(run_command("check", "--json", path).out)[-1]["requirement"]
    assert (record["status"], record["values"]) == ("refuted", values)


def test_check_command_overridden_constant_is_in_eval_command(tmp_path):
    path = tmp_path / "rules.fz"
    path.write_text(LOAN + "require decision is decline when income < 20")
    assert run_command("check", path).code == 0
    [command] = re.findall(
        r"= fuzzylang (eval .*)  #", run_command("check", path, "--set", "limit=5").out
    )
    assert "approve" in run_command(*shlex.split(command)).out


def test_check_command_step_limit_warns_and_fails_only_if_strict(tmp_path):
    path = tmp_path / "rules.fz"
    path.write_text(SCALAR + "Otherwise y is sin(x)^2 + cos(x)^2\nrequire y = 1")
    result = run_command("check", path, "--max-steps", "1e3")
    assert result.code == 0 and "warning: undecided" in result.out and "% of the" in result.out
    assert run_command("check", path, "--max-steps", "1e3", "--strict").code == 1


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("If x is a Then y is 1/(x - 13.37)\nIf x is b Then y is 1", "no finite value at x=13.37"),
        ("Otherwise y is 1/(x*x - 2)", "pole next to x=1.41421356"),
        ("derived d in [0, 1] = 1/(x - 13.37)\nIf d > 0 Then y is 1", "of d has no finite value"),
        ("If x > 20 Then y is 1/(x - 13.37)\nOtherwise y is 0", None),
    ],
)
def test_check_division_by_zero_warns_only_where_rule_fires(rules, expected):
    messages = [
        d.message for d in fuzzylang.check(fuzzylang.loads(SCALAR + rules)) if d.code == "undefined"
    ]
    assert [expected in message for message in messages] == [True] * bool(expected)


def test_check_jump_is_noted_and_steep_slope_is_not():
    step = fuzzylang.loads(SCALAR + "If x > 12.5 Then y is 3\nOtherwise y is 1")
    note = fuzzylang.check(step)[-1]
    assert (note.severity, note.message) == ("note", "y jumps from 1 to 3 as x rises at x=12.5")
    assert [d.code for d in fuzzylang.check(fuzzylang.loads(NEAR_JUMP))] == ["reach"]


def test_check_loose_enclosure_is_reported_with_outward_rounding():
    rulebase = fuzzylang.loads(SCALAR + "Otherwise y is x/40 + sin(1e6*x)^2 + cos(1e6*x)^2")
    [note] = [d for d in fuzzylang.check(rulebase) if d.code == "reach"]
    low, high = json.loads(note.message.partition("proved to stay in ")[2])
    assert low <= note.reach.low.bound <= 1 and 2 <= note.reach.high.bound <= high


def test_surface_refuted_requirement_marks_counterexample_in_its_slice():
    def get_markers(text, **arguments):
        rulebase = fuzzylang.loads(text + "require u increases with e")
        [ax] = plot.surface(rulebase, "e", **arguments).axes
        return [line.get_xydata().tolist() for line in ax.lines if line.get_gid() == "marker"]

    assert get_markers(SIGN_SLIP) == [[[0, 0], [0.5, -0.5]]]
    assert get_markers(SIGN_SLIP, at={"de": 1}) == get_markers(MOTOR) == []


EXPONENTIAL = "input x in [0, 50]\noutput y\nAlways y is exp(x)\n"
POLE = "input x in [1e-9, 1]\noutput y\nAlways y is 1/x\n"
LINEAR = "input x in [0, 1e6]\noutput y\nAlways y is 1000*x\n"
SPIKE = "input x in [0, 1]\noutput y\nIf 0.3 < x < 0.3000001 Then y is 1e-5\nOtherwise y is 0\n"
OFFSET = """input x in [0, 1]
  a, b = partition(0, 1)
output y in [1e12, 1e12 + 1]
If x is a Then y is 1e12
If x is b Then y is 1e12 + 1
"""
HELD = """input x in [0, 1]
output y in [0, 10] with default = 0, hold = true
output z in [0, 10]
If x < 0.5 Then y is 10
Always z is y*x
"""


@pytest.mark.parametrize(
    ("text", "claim", "expected"),
    [
        (EXPONENTIAL, "y >= 5", "refuted"),
        (EXPONENTIAL, "y >= 1", "proved"),
        (EXPONENTIAL, "y <= 1 when x <= 10 with tolerance = 0.01", "refuted"),
        (EXPONENTIAL, "slope(y, x) <= 0 when x <= 3", "refuted"),
        (EXPONENTIAL, "y decreases with x when x <= 5", "refuted"),
        (EXPONENTIAL, "y increases with x", "proved"),
        (POLE, "y <= 10 when x >= 0.001", "refuted"),
        (LINEAR, "slope(y, x) = 1000", "proved"),
        (SPIKE, "y <= 0", "refuted"),
        (OFFSET, "y <= 1e12 + 0.9", "refuted"),
    ],
)
def test_verify_requirements_large_values_do_not_inflate_tolerance(text, claim, expected):
    [result] = analysis.verify_requirements(fuzzylang.loads(f"{text}require {claim}"))
    assert result.status == expected


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        ("y <= 1 when x >= 0.6", "undecided"),
        ("z <= 5", "undecided"),
        ("y decreases with x", "undecided"),
        ("y in [0, 10]", "proved"),
        ("y = 10 when x < 0.5", "proved"),
        ("y >= 1", "refuted"),
    ],
)
def test_check_requirement_on_held_result_is_not_proved(claim, expected):
    """After x = 0, a controller gives y = 10 and z = 10 at x = 1."""
    verdict = fuzzylang.check(fuzzylang.loads(f"{HELD}require {claim}"))[-1]
    assert (verdict.code, "hold = true" in verdict.hint) == (expected, expected == "undecided")
