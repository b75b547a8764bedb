import pytest
from hypothesis import given, strategies as st

import fuzzylang
from fuzzylang.defuzzifiers import DEFUZZIFIERS, Defuzzifier, Position, Weight
from fuzzylang.formats import fcl, fis, fll, fml
from tests.formats.helpers import WRITERS, assert_same_results, evaluate_point, get_first_diagnostic
from tests.formats.samples import (
    FORMATS,
    NEEDS_DIALECT,
    RULES,
    SETS,
    load_sample,
    make_mamdani_text,
    make_shape_text,
    make_sugeno_text,
)

MODULES = {"fis": fis, "fll": fll, "fcl": fcl, "xml": fml}


@pytest.mark.parametrize("name", FORMATS)
def test_dumps_sample_keeps_results_or_raises_located_error(name):
    rulebase = load_sample(name)
    for suffix, module in MODULES.items():
        if dialect := NEEDS_DIALECT.get((name, suffix)):
            assert f'dialect "{dialect}"' in get_first_diagnostic(module.dumps, rulebase).hint
            assert_same_results(rulebase, module.loads(module.dumps(rulebase, dialect)))
        elif suffix in FORMATS[name]:
            assert_same_results(rulebase, module.loads(module.dumps(rulebase)))
        else:
            diagnostic = get_first_diagnostic(module.dumps, rulebase)
            assert diagnostic.code == "unsupported" and diagnostic.span.line and diagnostic.hint


@pytest.mark.parametrize(
    "name",
    [
        *("min", "product", "bounded", "drastic", "nilpotent", "bisector", "sum", "cogs", "peaks"),
        *("linear", "nonlinear", "nested", "own-norms", "complement", "concluded", "names"),
        *("default", "bell(4, 2, 3)", "sigmoid(4, -2)", "ramp(6, 2)", "pendulum-cog"),
    ],
)
def test_dumps_jfuzzylogic_dialect_keeps_results(name):
    text = fcl.dumps(load_sample(name), "jfuzzylogic")
    assert " IF " in text and "nan" not in text
    assert_same_results(load_sample(name), fcl.loads(text))


def test_dumps_fcl_unsupported_by_fuzzylite_uses_jfuzzylogic():
    rules = "If a is low and b is neg Then y is p with and = product\n"
    rules += "If a is mid and b is pos Then y is p\n"
    text = make_mamdani_text("defuzzifier = cogs, default = 0", rules, "\n  p = singleton(2)\n")
    assert "for jFuzzyLogic" in fcl.dumps(fuzzylang.loads(text))


@pytest.mark.parametrize(
    ("text", "suffix", "expected_text"),
    [
        (make_mamdani_text("samples = 50"), "fis", "samples = 50"),
        (make_mamdani_text("samples = 101"), "fll", "samples = 101"),
        (make_mamdani_text("defuzzifier = cog"), "fll", "not symmetric"),
        (make_mamdani_text("hold = true", "If a is mid Then y is big"), "fis", "hold on y"),
        (make_mamdani_text("hold = true"), "xml", "hold on y"),
        (
            make_mamdani_text().replace("[-1, 1]", "[-1, 1] with outside = error"),
            "fll",
            "outside = error",
        ),
        (
            make_mamdani_text().replace("[-1, 1]", "[-1, 1] with outside = clamp"),
            "fis",
            "clamp on b",
        ),
        (
            make_mamdani_text(rules=RULES.replace("y is big", "y is very big")),
            "fll",
            "y is very big",
        ),
        (make_sugeno_text(terms="\n  small = 1\n  big = a*b\n"), "xml", "not linear"),
        (make_shape_text("gaussian(1, 2) with height = 0.5"), "fis", "height 0.5"),
    ],
)
def test_dumps_unsupported_feature_names_it(text, suffix, expected_text):
    assert (
        expected_text in get_first_diagnostic(MODULES[suffix].dumps, fuzzylang.loads(text)).message
    )


@pytest.mark.parametrize("name", [name for name in FORMATS if "fis" not in FORMATS[name]])
def test_save_unsupported_feature_lists_other_formats(name, tmp_path):
    hint = get_first_diagnostic(fuzzylang.save, load_sample(name), tmp_path / "a.fis").hint
    suffixes = [suffix for suffix in FORMATS[name] if (name, suffix) not in NEEDS_DIALECT]
    assert hint.endswith(f"\nAs it stands, it fits {', .'.join(['.fz', *suffixes])}.")


def test_convert_unsupported_imported_file_suggests_fz(tmp_path):
    fuzzylang.save(load_sample("default"), tmp_path / "a.xml")
    hint = get_first_diagnostic(fuzzylang.convert, tmp_path / "a.xml", tmp_path / "a.fis").hint
    assert "convert to .fz" in hint


def test_dumps_hold_survives_round_trip():
    rulebase = fuzzylang.loads(make_mamdani_text("hold = true, default = 2"))
    for module in (fll, fcl):
        options = module.loads(module.dumps(rulebase)).outputs[0].options
        assert (options.hold, options.default) == (True, 2)


@given(st.lists(st.floats(-1e20, 1e20), min_size=3, max_size=3).map(sorted))
def test_dumps_any_parameter_keeps_every_digit(corners):
    rulebase = fuzzylang.loads(make_shape_text("triangle({!r}, {!r}, {!r})".format(*corners)))
    for module in MODULES.values():
        text = fml.dumps(rulebase, "ieee1855") if module is fml else module.dumps(rulebase)
        assert module.loads(text).inputs[0].terms[0].parameters == tuple(corners)


def test_dumps_fml_markup_in_unit_is_escaped():
    rulebase = fuzzylang.loads(
        make_mamdani_text().replace("[0, 10]", '[0, 10] "<m²> & \\"s\\""', 1)
    )
    assert fml.loads(fml.dumps(rulebase)).inputs[0].unit == '<m²> & "s"'


def test_dumps_fis_ramps_and_half_gaussians_survive_round_trip():
    rulebase = load_sample("min")
    assert [v.terms for v in fis.loads(fis.dumps(rulebase)).inputs] == [
        v.terms for v in rulebase.inputs
    ]


@pytest.mark.parametrize("position", Position)
@pytest.mark.parametrize("weight", Weight)
def test_dumps_defuzzifier_without_name_mapping_names_it(position, weight, monkeypatch):
    monkeypatch.setitem(DEFUZZIFIERS, "novel", Defuzzifier("novel", "", position, weight))
    rulebase = fuzzylang.loads(make_mamdani_text())
    rulebase = rulebase.replace_unchecked(options=fuzzylang.Options(defuzzifier="novel"))
    for module, dialect in WRITERS:
        diagnostic = get_first_diagnostic(module.dumps, rulebase, *dialect)
        assert diagnostic.message.endswith("cannot express defuzzifier = novel")


@pytest.mark.parametrize("module", MODULES.values())
def test_dumps_concluded_term_ignores_rules_on_its_complement(module):
    rules = (
        "If a is low Then y is not big\nIf a is high Then y is big\n"
        "If y is concluded big Then z is small\nIf b is neg Then z is big\n"
    )
    text = make_mamdani_text(sets=f"{SETS}output z in [0, 10]{SETS}", rules=rules)
    rulebase = fuzzylang.loads(text)
    assert_same_results(rulebase, module.loads(module.dumps(rulebase)))


@pytest.mark.parametrize("module", MODULES.values())
def test_dumps_center_average_of_two_plateaus_weights_them_by_length(module):
    text = "input a in [0, 1]\n  t = ramp(0, 1)\noutput y in [0, 10] with defuzzifier = "
    text += "center-average\n  u = trapezoid(2, 3, 4, 6)\nIf a is t Then y is not u\n"
    rulebase = module.loads(module.dumps(fuzzylang.loads(text)))
    assert evaluate_point(rulebase, 0.5) == pytest.approx((2 * 1 + 4 * 8) / 6)
