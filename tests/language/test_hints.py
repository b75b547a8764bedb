"""Plausible guesses at the syntax either load, or get a hint that leads to valid text."""

import pytest

from fuzzylang import RuleBaseError, loads
from fuzzylang.language.printer import format_rule
from tests.language.samples import DECLARATIONS

RULE = "If x is low Then y is big"
AND_RULE = "If x is low and v is fast Then y is big"
OR_RULE = "If x is low or v is fast Then y is big"
NOT_RULE = "If x is not low Then y is big"
EXCEPTION_RULE = "If (x is low) and not (v is fast) Then y is big"
WEIGHTED_RULE = f"{RULE} with weight = 0.5"
INPUT = "input q in [0, 10]"
JOB = "input job in {a, b}"
JOB_RULE = f"{JOB}\nIf (job is a or job is b) Then z is 1"
GRADE = 'input q in {"A+", "3rd"}'
OTHERWISE_RULES = f"{RULE}\nOtherwise y is small"

RULE_USAGE = "a rule reads: If speed is high"
INPUT_USAGE = "write: input speed in [0, 40]"
WEIGHT_HINT = "with weight = 0.5"
EXCEPTION_HINT = "If (...) and not (...) Then"
MOVE_HINT = 'move the condition before "Then", joined by "and"'


def make_rule_with_term(term):
    return f"{INPUT}\n{term}\nIf q is {term.split()[0]} Then y is big"


# The guess, a part of its hint, and the text that results from following the hint.
CORRECTIONS = [
    ("When x is low Then y is big", RULE_USAGE, RULE),
    ("y is big when x is low", RULE_USAGE, RULE),
    ("y is big if x is low", RULE_USAGE, RULE),
    ("Unless x is low Then y is big", "If not (...) Then", "If not (x is low) Then y is big"),
    (f"{RULE} unless v is fast", EXCEPTION_HINT, EXCEPTION_RULE),
    (f"{RULE} unless (v is fast)", EXCEPTION_HINT, EXCEPTION_RULE),
    (f"{RULE}, unless v is fast", EXCEPTION_HINT, EXCEPTION_RULE),
    (f"{RULE} except when v is fast", EXCEPTION_HINT, EXCEPTION_RULE),
    ("If x is low unless v is fast Then y is big", EXCEPTION_HINT, EXCEPTION_RULE),
    (f"{RULE} when v is fast", MOVE_HINT, AND_RULE),
    (f"{RULE} if v is fast", MOVE_HINT, AND_RULE),
    ("If x is low but v is fast Then y is big", '"and" for "but"', AND_RULE),
    ("If x is low && v is fast Then y is big", '"and" for "&&"', AND_RULE),
    ("If (x is low) & (v is fast) Then y is big", '"and" for "&"', AND_RULE),
    ("If x is low ∧ v is fast Then y is big", '"and" for "∧"', AND_RULE),
    ("If x is low || v is fast Then y is big", '"or" for "||"', OR_RULE),
    (
        "If x is low xor v is fast Then y is big",
        "(a and not b) or (b and not a)",
        "If (x is low and not v is fast) or (v is fast and not x is low) Then y is big",
    ),
    (
        "If x is low nor v is fast Then y is big",
        "not (a or b)",
        "If not (x is low or v is fast) Then y is big",
    ),
    ("If x is more or less low Then y is big", '"somewhat"', "If x is somewhat low Then y is big"),
    ("If x is low -> y is big", '"Then" for "->"', RULE),
    ("If x is low => y is big", '"Then" for "=>"', RULE),
    ("If x is low → y is big", '"Then" for "→"', RULE),
    ("If x is low: y is big", '"Then" for ":"', RULE),
    ("If x is low, y is big", '"Then" for the comma', RULE),
    ("If x == low Then y is big", "write: x is ...", RULE),
    ("If x equals low Then y is big", "write: x is ...", RULE),
    ("If x very low Then y is big", "write: x is very low", "If x is very low Then y is big"),
    ("If x != low Then y is big", "write: x is not ...", NOT_RULE),
    ("If x isn't low Then y is big", "write: is not", NOT_RULE),
    ("If !(x is low) Then y is big", '"not" for "!"', "If not (x is low) Then y is big"),
    ("If x is low Then y = big", "write: y is ...", RULE),
    ("If x is low Then y := big", "write: y is ...", RULE),
    ("If x is low Then y should be big", "write: y is ...", RULE),
    ("If x is low Then set y to big", "write: y is ...", RULE),
    ("If x is above 5 Then y is big", "write x > 5", "If x > 5 Then y is big"),
    ("If x is at most 5 Then y is big", "write x <= 5", "If x <= 5 Then y is big"),
    ("If x is between 4 and 6 Then y is big", "4 <= x <= 6", "If 4 <= x <= 6 Then y is big"),
    ("If x in [4, 6] Then y is big", "(4 <= x <= 6)", "If (4 <= x <= 6) Then y is big"),
    ("If x = 3 Then y is big", "3 <= x <= 3", "If 3 <= x <= 3 Then y is big"),
    ("If x =< 3 Then y is big", '"<=" for "=<"', "If x <= 3 Then y is big"),
    ("If x => 3 Then y is big", '">=" for "=>"', "If x >= 3 Then y is big"),
    ("If x <> low Then y is big", "x is not ...", NOT_RULE),
    ("If x is not > 3 Then y is big", "not x > 3", "If not x > 3 Then y is big"),
    ("If x > 1 and < 5 Then y is big", "x > 1 and x < 5", "If x > 1 and x < 5 Then y is big"),
    ("If x > 5 km Then y is big", "write just 5", "If x > 5 Then y is big"),
    (
        "If x > v Then y is big",
        "derived d in [LOW, HIGH] = x - v, and write: If d > 0",
        "derived d in [-1, 10] = x - v\nIf d > 0 Then y is big",
    ),
    *(
        (f"{keyword} a = 1\nIf x > a Then z is a", '"const"', "const a = 1\nIf x > a Then z is a")
        for keyword in ("let", "constant", "define")
    ),
    ("const a: 1", "const limit = 0.4", "const a = 1"),
    (f"{JOB}\nIf job is in {{a, b}} Then z is 1", "(job is a or job is b)", JOB_RULE),
    (f"{JOB}\nIf job in (a, b) Then z is 1", "(job is a or job is b)", JOB_RULE),
    (f"{JOB}\nIf job not in [a, b] Then z is 1", "not (job is a or job is b)", JOB_RULE),
    (f"{JOB}\nIf job = a Then z is 1", "job is ...", JOB_RULE),
    *(
        (f"input job {guess}\nIf job is a Then z is 1", "in {a, b", JOB_RULE)
        for guess in ("in (a, b)", "in [a, b]", "in [a, b, c]", "{a, b}", "in {a; b}", "in {a, b,}")
    ),
    ("input q in {A+, 3rd, or}", '{"A+", "3rd", "or"}', 'input q in {"A+", "3rd", "or"}'),
    ("input q in {a b, c}", '{"a b", c}', 'input q in {"a b", c}'),
    (f"{GRADE}\nIf q is A+ Then z is 1", '"A+"', f'{GRADE}\nIf q is "A+" Then z is 1'),
    (f"{GRADE}\nIf q is 3rd Then z is 1", '"3rd"', f'{GRADE}\nIf q is "3rd" Then z is 1'),
    ("If x is null Then y is big", "x is missing", "If x is missing Then y is big"),
    ("If x is NaN Then y is big", "x is missing", "If x is missing Then y is big"),
    (f"{RULE}\nElse y is small", '"Otherwise" for "Else"', OTHERWISE_RULES),
    (f"{RULE} else y is small", 'new line with "Otherwise"', OTHERWISE_RULES),
    (f"{RULE} Otherwise y is small", 'new line with "Otherwise"', OTHERWISE_RULES),
    (f"{RULE}\nOtherwise Then y is small", 'remove "Then"', OTHERWISE_RULES),
    (f"{RULE}\nOtherwise y = small", "y is ...", OTHERWISE_RULES),
    (f"Else {RULE}", 'start with "If"', RULE),
    (f"{RULE} * 0.5", "is big with weight = 0.5", WEIGHTED_RULE),
    (
        "If x is less than 5 Then y is big",
        "low = ramp(10, 5)",
        make_rule_with_term("low = ramp(10, 5)"),
    ),
    (
        "If x is between 4 and 6 Then y is big",
        "medium = trapezoid(3, 4, 6, 7)",
        make_rule_with_term("medium = trapezoid(3, 4, 6, 7)"),
    ),
    (
        "If x == 5 Then y is big",
        "triangle that peaks at 5",
        make_rule_with_term("five = triangle(4, 5, 6)"),
    ),
    (
        "If x is 5°C Then y is big",
        "triangle that peaks at 5",
        make_rule_with_term("five = triangle(4, 5, 6)"),
    ),
    (f"{RULE} WEIGHT 0.5", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE} with weight 0.5", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE} with weight: 0.5", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE}, weight = 0.5", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE} WITH 0.5;", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE} [0.5]", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE} (0.5)", WEIGHT_HINT, WEIGHTED_RULE),
    (f"{RULE} 0.5", WEIGHT_HINT, WEIGHTED_RULE),
    (
        "If x is low Then z is 3 weight 0.5",
        WEIGHT_HINT,
        "If x is low Then z is 3 with weight = 0.5",
    ),
    (f"{RULE} with weight = 50%", "from 0 to 1: 0.5", WEIGHTED_RULE),
    ("If x is low Then z is 20°C", "write just 20", "If x is low Then z is 20"),
    ("If x is low Then z is 20 km/h", "write just 20", "If x is low Then z is 20"),
    ("If x > 5% Then z is 1", "write just 5", "If x > 5 Then z is 1"),
    ("If x between 1 and 5 Then z is 1", "write 1 <= x <= 5", "If 1 <= x <= 5 Then z is 1"),
    (f"{RULE}\ndefault y is small", 'write "Otherwise"', OTHERWISE_RULES),
    ("If x is low Then z is 20%", "write just 20", "If x is low Then z is 20"),
    ("If x is low Then z is 2x", "write 2*x", "If x is low Then z is 2*x"),
    ("input q in [0°C, 10°C]", "write just 0", f'{INPUT} "°C"'),
    ("input q in [0, 10 m]", "write just 10", f'{INPUT} "m"'),
    (f"{INPUT}\nwarm = ramp(2°C, 8°C)", "write just 2", f"{INPUT}\nwarm = ramp(2, 8)"),
    ("input q in [0, 2pi]", "write 2*pi", "input q in [0, 2*pi]"),
    ("input q in [0, 1,000]", "write 1000", "input q in [0, 1000]"),
    ("input q in [0,5, 1]", "write 0.5, not 0,5", "input q in [0.5, 1]"),
    ("input q in [0, 1_000]", "separators: 1000", "input q in [0, 1000]"),
    (f"{INPUT} km/h", 'quotes: "km/h"', f'{INPUT} "km/h"'),
    (f"{INPUT} (m)", 'quotes: "m"', f'{INPUT} "m"'),
    (f"{INPUT} %", 'quotes: "%"', f'{INPUT} "%"'),
    ("input q in [0 to 10]", "comma between the bounds", INPUT),
    ("input q in [0..10]", "commas between the numbers", INPUT),
    ("input q in (0, 10)", INPUT_USAGE, INPUT),
    ("input q from 0 to 10", INPUT_USAGE, INPUT),
    ("output w with default 0", "with default = ...", "output w with default = 0"),
    (f"{INPUT}:", 'remove the ":"', INPUT),
    (f"{RULE}!", 'remove the "!"', RULE),
    (f"{RULE}?", 'remove the "?"', RULE),
    (f"{RULE},", 'remove the ","', RULE),
    (f"{RULE} endif", 'remove "endif"', RULE),
    (f"{RULE}\nend", "remove it", RULE),
    (f"{RULE} // why", "starts with #", f"{RULE} # why"),
]


@pytest.mark.parametrize(("guess", "expected_hint", "corrected"), CORRECTIONS)
def test_loads_invalid_guess_gives_hint_that_leads_to_valid_text(guess, expected_hint, corrected):
    with pytest.raises(RuleBaseError) as error_info:
        loads(DECLARATIONS + guess)
    (error,) = error_info.value.diagnostics
    assert expected_hint in error.hint
    assert loads(DECLARATIONS + corrected) != loads(DECLARATIONS)


@pytest.mark.parametrize(
    ("guess", "canonical"),
    [
        ("If x is very not low Then y is big", "If x is very not low Then y is big"),
        ("IF x IS low THEN y IS big;", RULE),
        ("if x is low, then y is big.", RULE),
        ("If x ≥ 3 and v≤1 Then y is big", "If x >= 3 and v <= 1 Then y is big"),
        ("If -3 < x Then y is big", "If x > -3 Then y is big"),
        ("If 1 <= x < 6 Then y is big", "If x >= 1 and x < 6 Then y is big"),
        ("If x is > 3 Then y is big", "If x > 3 Then y is big"),
        ("If v is fast and\n x >= 3 Then y is big", "If v is fast and x >= 3 Then y is big"),
        ("If x >\n 3 and v\n <= 1 Then y is big", "If x > 3 and v <= 1 Then y is big"),
        ("const a = 1\nIf a < x Then y is big", "If x > a Then y is big"),
        ("If a - 1 < x Then y is big\nconst a = 1", "If x > a - 1 Then y is big"),
        ("If very (not 2*3 > x) Then y is big", "If very not (x < 6) Then y is big"),
        ("OTHERWISE, y is big.", "Otherwise y is big"),
        ("otherwise: y is big", "Otherwise y is big"),
        ("Otherwise\n  y is big", "Otherwise y is big"),
        ("7. Otherwise y is big", "7: Otherwise y is big"),
        (
            "rest:\nOtherwise y is big with weight = .5",
            "rest: Otherwise y is big with weight = 0.5",
        ),
        (
            "input q in {-1, 2.0}\nIf q is not -1.0 and q is +2 Then z is 1",
            "If q is not -1 and q is 2 Then z is 1",
        ),
        (f"RULE 1: {RULE}", f"RULE-1: {RULE}"),
        (f"{RULE} WITH WEIGHT = .5", WEIGHTED_RULE),
        (f"{RULE}, z is 1", f"{RULE} and z is 1"),
    ],
)
def test_loads_valid_guess_builds_expected_rule(guess, canonical):
    (rule,) = loads(DECLARATIONS + guess).rules
    assert format_rule(rule) == canonical


@pytest.mark.parametrize(
    "guess",
    ["If x is low Then z is 20°C", "input q in [0, 10 m]", f"{INPUT}\nwarm = ramp(2 m, 8 m)"],
)
def test_loads_unit_that_cannot_be_a_variable_does_not_suggest_a_product(guess):
    with pytest.raises(RuleBaseError) as error_info:
        loads(DECLARATIONS + guess)
    assert "*" not in error_info.value.diagnostics[0].hint
