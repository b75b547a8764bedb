"""The Structured Text function block."""

import math
import re

import blark.parse
import numpy as np
import pytest

import fuzzylang
from fuzzylang import FuzzyError, export_st, loads
from fuzzylang.export.table.st_code import format_real
from tests.export.table_support import (
    AWKWARD_NAMES,
    DECISIONS,
    GAP,
    HELD_CLASS,
    MAMDANI,
    run_program,
)

C_PRELUDE = """
typedef float REAL; typedef short INT; typedef int DINT, BOOL; enum { FALSE, TRUE };
#define LIMIT(low, x, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define REAL_TO_INT(x) (INT)((DINT)((x) + 32768.5f) - 32768)
#define INT_TO_REAL(x) (REAL)(x)
"""
C_SUBSTITUTIONS = {
    r"(?s)\(\*.*?\*\)": "",
    r"(?m)^((END_)?(FUNCTION_BLOCK|VAR).*)$": "",
    r"(?s)(\w+) : ARRAY\[0\.\.(\d+)\] OF INT := \[(.*?)\];": r"INT \1[\2 + 1] := {\3};",
    r"(\w+) : ARRAY\[0\.\.(\d+)\] OF REAL;": r"REAL \1[\2 + 1];",
    r"(\w[\w, ]*) : (\w+);": r"\2 \1;",
    r"\d\.\d+(E[-+]\d+)?": r"\g<0>f",
    " = ": " == ",
    ":=": "=",
    r"FOR (\w+) = 0 TO (\d+) DO": r"for (\1 = 0; \1 <= \2; \1++) {",
    r"END_\w+;": "}",
    r"\bELSIF\b": "} else IF",
    r"\bELSE\b": "} else {",
    r"\b(IF|WHILE)\b": lambda match: f"{match[0].lower()} (",
    r"\b(THEN|DO)\b": ") {",
    r"\b(AND|OR|NOT|MOD)\b": lambda m: {"AND": "&&", "OR": "||", "NOT": "!", "MOD": "%"}[m[0]],
}


def run_block(text, directory, inputs, rows, outputs):
    """Call the block once for each row. The few constructs that it uses are respelled as C."""
    for pattern, replacement in C_SUBSTITUTIONS.items():
        text = re.sub(pattern, replacement, text)
    declarations, start, body = text.partition("status = 0;")
    source = directory / "block.c"
    source.write_text(f"{C_PRELUDE}{declarations}void run(void) {{ {start}{body} }}")
    ports = re.findall(r"(?m)^ *(?:REAL|INT|BOOL) \w+;", declarations)
    externs = "".join(f"extern {port}" for port in ports)
    source.with_suffix(".h").write_text(
        f"typedef float REAL; typedef short INT; typedef int BOOL; {externs} void run(void);"
    )
    assignments = "".join(f"{name} = (__typeof__({name}))x[{i}];" for i, name in enumerate(inputs))
    prints = "".join(f'printf("%.9g ", (double){name});' for name in outputs)
    pointers = ", ".join(f"x + {i}" for i in range(len(inputs)))
    statements = f"""double x[{len(inputs)}];
        while (scanf("{"%lf" * len(inputs)}", {pointers}) > 0) {{
            {assignments} run(); {prints} puts("");
        }}"""
    return run_program(source, statements, "\n".join(" ".join(map(str, row)) for row in rows))


def test_block_is_within_the_tolerance_of_the_engine(tmp_path):
    text = export_st(loads(MAMDANI), tmp_path / "u.st").read_text()
    points = np.random.default_rng(2).uniform(-1.1, 1.1, (5000, 2))
    actual = run_block(text, tmp_path, ["in_e", "in_de"], points, ["out_u"])[:, 0]
    expected = fuzzylang.compile(loads(MAMDANI)).batch(points.clip(-1, 1))
    assert actual == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", [[0, 0, 1], [1, 1, 0], [1, 0, 1], [3, 1, 0], [3, 0, 3]]),
        ("with hold = true", [[0, 0, 1], [1, 1, 0], [1, 1, 0], [3, 1, 0], [3, 1, 3]]),
        ("with hold = true, default = 2", [[2, 1, 0], [1, 1, 0], [1, 1, 0], [3, 1, 0], [3, 1, 3]]),
    ],
)
def test_output_with_no_result_keeps_its_value(tmp_path, options, expected):
    text = export_st(loads(GAP.format(options=options)), tmp_path / "y.st").read_text()
    rows = [[5], [3], [3.001], [8], [math.nan]]
    actual = run_block(text, tmp_path, ["in_x"], rows, ["out_y", "valid_y", "status"])
    assert actual == pytest.approx(np.array(expected), abs=1e-3)


def parse_declarations(text):
    """The names that the block declares, according to blark."""
    result = blark.parse.parse_source_code(text)
    assert result.exception is None, result.exception
    (block,) = result.transform().items
    items = (item for section in block.declarations for item in section.items)
    return [str(variable.variable.name) for item in items for variable in item.variables]


@pytest.mark.parametrize(
    ("text", "ports"),
    [
        (MAMDANI, ["in_e", "in_de", "out_u", "valid_u", "status"]),
        (GAP.format(options="with hold = true, default = 2"), ["in_x", "out_y"]),
        (AWKWARD_NAMES, ["in_int", "in_INT_2", "in_HIGH", "in_end_if", "in_5", "out_status"]),
    ],
    ids=range(3),
)
def test_blark_parses_the_block(tmp_path, text, ports):
    path = export_st(loads(text), tmp_path / "limit.st", tolerance=0.05)
    names = parse_declarations(path.read_text(encoding="utf-8"))
    assert names[: len(ports)] == ports
    assert len({name.lower() for name in names}) == len(names)
    assert not any(re.search("__|_$", name) for name in names)


def test_categories_classes_and_missing_inputs(tmp_path):
    text = export_st(loads(DECISIONS), tmp_path / "loan.st").read_text()
    assert parse_declarations(text)[:4] == ["in_job", "in_age", "missing_age", "in_gear"]
    inputs = ["in_job", "in_age", "missing_age", "in_gear"]
    rows = [[0, 79.99, 0, 2], [0, 80, 0, 2], [0, 30, 1, 2], [2, 30, 0, 3]]
    actual = run_block(text, tmp_path, inputs, rows, ["out_decision", "out_limit", "status"])
    expected = [[0, 79.99, 0], [1, 80, 0], [1, 80, 1], [2, 80, 3]]
    assert actual == pytest.approx(np.array(expected), abs=0.01)


def test_export_st_held_class_and_derived_variable_follow_the_rules(tmp_path):
    text = export_st(loads(HELD_CLASS), tmp_path / "held.st").read_text()
    assert parse_declarations(text)[:3] == ["in_x", "missing_x", "in_y"]
    rows = [[1.5, 0, 0], [1, 0, 1], [1.5, 0, 0], [0, 1, 1], [1.999, 0, 1]]
    outputs = ["out_mode", "out_level", "status"]
    actual = run_block(text, tmp_path, ["in_x", "missing_x", "in_y"], rows, outputs)
    expected = [[1, 3, 0], [0, -3, 0], [0, 3, 0], [1, 15, 0], [1, -1.002, 0]]
    assert actual == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    ("x", "literal"), [(1, "1.0"), (-0.25, "-2.5E-01"), (1e10, "1.0E+10"), (0, "0.0")]
)
def test_format_real_has_a_decimal_point(x, literal):
    assert format_real(x) == literal


def test_range_that_real_cannot_resolve_is_refused(tmp_path):
    text = "input t in [1e9, 1000000001]\n  a = ramp(0, 1)\noutput y\nIf t is a Then y is 1"
    with pytest.raises(FuzzyError, match="a REAL cannot resolve"):
        export_st(loads(text), tmp_path / "t.st")
