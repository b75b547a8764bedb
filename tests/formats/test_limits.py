"""Files that exceed a limit, and files whose declared counts are wrong."""

import re

import pytest

import fuzzylang
from fuzzylang.formats import fcl, fis, fll, fml, json
from tests.cli.support import run_command
from tests.formats.files import FCL, FIS, FLL, FML, replace_parts
from tests.formats.helpers import evaluate_point, get_first_diagnostic


@pytest.mark.parametrize(
    ("module", "text", "rule"),
    [
        (fis, FIS, "9, 9 (1) : 1\n"),
        (fll, FLL, "rule: if\n"),
        (fcl, FCL, "RULE 1 : IF THEN ;\n"),
        (fml, FML, "<antecedent></antecedent>"),
        (json, "", '{"premise": 1},'),
    ],
    ids=["fis", "fll", "fcl", "fml", "json"],
)
def test_loads_too_many_rules_raises_before_parsing(module, text, rule):
    assert "200,000" in get_first_diagnostic(module.loads, text + rule * 200_001).message


@pytest.mark.parametrize(("module", "text"), [(fll, FLL), (fcl, FCL)], ids=["fll", "fcl"])
@pytest.mark.parametrize("level", ["(", "not ", "not ("])
def test_loads_deep_premise_raises_before_parsing(module, text, level):
    deep = re.sub(r"(?i)if (?=x)", f"if {level * 10_000}", text, count=1)
    assert "100 levels" in get_first_diagnostic(module.loads, deep).message


@pytest.mark.parametrize("level", "(-")
def test_loads_deep_formula_raises_before_parsing(level):
    deep = replace_parts(FLL, "Constant 10", f"Function {level * 10_000}")
    assert "100 levels" in get_first_diagnostic(fll.loads, deep).message


def test_eval_fis_with_missing_rules_warns(tmp_path):
    (tmp_path / "a.fis").write_text(FIS.removesuffix("2, 2 (1) : 1\n"))
    code, out, err = run_command("eval", tmp_path / "a.fis", 2)
    assert (code, out) == (0, "y = 0.0\n")
    assert re.fullmatch(r"warning: .*a.fis:7:1: NumRules is 2, but the file lists 1: .*\n", err)


def test_loads_fll_truncated_before_rules_warns():
    with pytest.warns(UserWarning, match="no rules"):
        assert not fll.loads(FLL.partition("  rule:")[0]).rules


@pytest.mark.parametrize("change", [("MF1='low'", "MF2='low'"), ("[Input1]", "[Input2]")])
def test_loads_fis_misnumbered_item_warns(change):
    with pytest.warns(UserWarning, match="number 2 stands in position 1"):
        assert evaluate_point(fis.loads(replace_parts(FIS, *change)), 2) == pytest.approx(2)


def test_loads_fis_more_terms_than_declared_keeps_them():
    assert evaluate_point(
        fis.loads(replace_parts(FIS, "NumMFs=2", "NumMFs=1")), 2
    ) == pytest.approx(2)
    assert (
        "NumMFs is 3"
        in get_first_diagnostic(fis.loads, replace_parts(FIS, "NumMFs=2", "NumMFs=3")).message
    )


def test_eval_out_of_memory_prints_error(monkeypatch):
    monkeypatch.setattr(fuzzylang.formats, "read_text", lambda _: bytes(1 << 60))
    code, _, err = run_command("eval", "a.fz", 2)
    assert (code, err.startswith("error: out of memory")) == (1, True)
