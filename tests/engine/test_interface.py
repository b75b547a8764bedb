import copy
import inspect
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fuzzylang as fz

PLANE = """
    input speed-error in [0, 10]
      any-speed = rectangle(0, 8)
    input Höhe in [0, 10] with outside = error
    output y
    If speed-error is any-speed Then y is 2*speed-error + sqrt(Höhe - 1)
"""
CHAIN = """
    input x in [0, 10]
      low = rectangle(0, 4)
      all = rectangle(0, 10)
    output first-stage in [0, 10] OPTIONS
    output class with default = -1
    If x is low Then first-stage is x + 1
    If x is all Then class is READ
"""


@pytest.fixture(params=[True, False], ids=["compiled", "python"])
def jit(request):
    return request.param


@pytest.fixture
def plane(jit):
    return fz.compile(fz.loads(PLANE), jit=jit)


def compile_chain(jit, options="", read="2*first-stage"):
    return fz.compile(fz.loads(CHAIN.replace("OPTIONS", options).replace("READ", read)), jit=jit)


def test_call_with_each_argument_style_returns_the_same_float(plane):
    results = [
        plane(3, 5.0),
        plane(3, höhe=5),
        plane(HÖHE=5, speed_error=3),
        plane(**{"Speed Error": 3, "Höhe": 5}),
        plane(np.float32(3), np.int8(5)),
        plane(Decimal(3), np.float64(5)),
    ]
    assert results == [8.0] * 6
    assert {type(result) for result in results} == {float}
    assert plane(np.array(3), 5) == 8


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ((1,), {}, "no value for Höhe"),
        (([[1, 2]],), {}, "use batch"),
        ((1, 2, 3), {}, "expected 2 inputs"),
        ((1,), {"hohe": 2}, 'did you mean "Höhe"'),
        ((1, 2), {"höhe": 2}, "given twice"),
        ((np.nan, 2), {}, "speed-error must be a finite number"),
        ((1, np.inf), {}, "Höhe must be a finite number"),
        ((10**400, 2), {}, "finite number"),
        (("1", 2), {}, "finite number, not '1'"),
        ((None, 2), {}, "not None"),
        ((1j, 2), {}, "finite number"),
        ((np.complex128(1j), 2), {}, "finite number"),
        ((1, 11), {}, "outside its range"),
        ((["1"], 2), {}, "not text"),
        (([1, 2], [1, 2, 3]), {}, "do not broadcast"),
    ],
)
def test_call_with_invalid_arguments_raises_input_error(plane, arguments, keywords, message):
    with pytest.raises(fz.InputError, match=message):
        plane(*arguments, **keywords)


@pytest.mark.parametrize("rows", [[1, 2], [[1, 2, 3]], [[1, 2], [3]], [["a", "b"]], 5, None, "ab"])
def test_batch_with_invalid_rows_raises_input_error(plane, rows):
    with pytest.raises(fz.InputError):
        plane.batch(rows)


def test_call_with_no_result_raises(plane):
    with pytest.raises(fz.NoRuleFired, match=r"for y at speed-error = 9, Höhe = 2.*default"):
        plane(9, 2)
    with pytest.raises(fz.UndefinedResult, match="for y"):
        plane(1, 0)


def test_batch_with_failing_rows_gives_nan_and_one_warning(plane):
    rows = np.tile([3.0, 5.0], (1000, 1))
    rows[[2, 700]], rows[5], rows[600:610], rows[999] = [9, 0], [1, 0], [np.nan, 5], [1, 11]
    with pytest.warns(fz.FuzzyWarning) as recorded:
        results = plane.batch(rows)
    assert np.flatnonzero(results != 8).tolist() == [2, 5, *range(600, 610), 700, 999]
    [warning] = recorded
    assert warning.filename == __file__
    for part in (
        "2 rows have no result (rows 2, 700): no rule",
        "(row 5): a formula",
        "10 rows have no result (rows 600, 601, 602, 603, 604, ...): speed-error is missing",
        "(row 999): Höhe is infinite, or is not one of its allowed values",
    ):
        assert part in str(warning.message)


def test_batch_with_bad_input_or_failed_stage_ignores_default(jit):
    with pytest.warns(fz.FuzzyWarning):
        results = compile_chain(jit).batch([1, np.nan, 5, 11])
    np.testing.assert_array_equal(results, [[2, 4], *[[np.nan] * 2] * 3])
    np.testing.assert_array_equal(compile_chain(jit, "with default = nan")(5), [np.nan, np.nan])
    assert compile_chain(jit, "with default = 3")(11) == (3, -1)
    assert compile_chain(jit, "with outside = clamp", "20")(4) == (5, 20)


def test_call_with_several_outputs_returns_named_tuple(jit):
    result = compile_chain(jit)(1)
    assert (result.first_stage, result[1]) == (2, 4)
    assert pickle.loads(pickle.dumps(result)) == result
    assert compile_chain(jit)([[0, 1]]).first_stage.tolist() == [[1, 2]]


def test_call_with_arrays_broadcasts():
    engine, rng = fz.compile(fz.loads(PLANE)), np.random.default_rng(0)
    for first, second in [
        ((7, 1, 130), (90, 1)),
        ((), (5000,)),
        ((3, 2000), (3, 2000)),
        ((0, 1), (3,)),
    ]:
        a = rng.uniform(0, 8, first[::-1]).T
        b = rng.integers(1, 10, second).astype(np.float32)
        np.testing.assert_allclose(engine(a, b), 2 * a + np.sqrt(b - 1.0, dtype=float), rtol=1e-15)


def test_batch_with_masked_values_treats_them_as_missing(plane):
    rows = np.ma.masked_equal([[3, 5], [3, 2]], 2)
    for compute in (lambda: plane.batch(rows), lambda: plane(*rows.T)):
        with pytest.warns(fz.FuzzyWarning, match="row 1"):
            np.testing.assert_array_equal(compute(), [8, np.nan])


def test_batch_with_many_rows_allocates_only_its_result():
    engine, rows = fz.compile(fz.loads(PLANE)), np.full((4_000_000, 2), 5, dtype=np.float32)
    tracemalloc.start()
    result = engine.batch(rows, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 12).all()
    assert peak < 1.25 * result.nbytes


def test_engine_is_immutable_and_picklable(plane):
    with pytest.raises(AttributeError):
        plane.rulebase = None
    assert pickle.loads(pickle.dumps(plane))(3, 5) == 8


def test_batch_from_several_threads_gives_the_same_results():
    engine = fz.compile("rulebases/tipper.fz")
    rows = np.random.default_rng(0).uniform(0, 10, (8, 20_000, 2))
    expected = [engine.batch(part, threads=1) for part in rows]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(engine.batch, rows)), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_batch_after_fork_gives_the_same_results():
    engine, rows = fz.compile(fz.loads(PLANE)), np.full((500_000, 2), 5.0)
    engine.batch(rows, threads=2)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(int(engine.batch(rows, threads=2).mean()))
    )
    child.start()
    child.join(30)
    assert child.exitcode == 12


def test_compile_without_writable_cache_directory_succeeds(tmp_path):
    package = tmp_path / "fuzzylang"
    shutil.copytree(Path(fz.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree("grammar", package / "grammar", dirs_exist_ok=True)
    # A file that has the directory's name stops even root from writing.
    for directory in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        shutil.rmtree(directory / "__pycache__", ignore_errors=True)
        if directory.name != "__pycache__":
            (directory / "__pycache__").touch()
    invalid_path = str(package / "py.typed" / "cache")
    environment = os.environ | dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], invalid_path
    )
    code = f"import fuzzylang as fz; print(fz.__file__, fz.compile(fz.loads({PLANE!r}))(3, 5))"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert output.decode().split() == [str(package / "__init__.py"), "8.0"]


def test_call_without_jit_imports_no_numeric_library():
    code = (
        "import sys, fuzzylang; fuzzylang.compile('rulebases/tipper.fz', jit=False)(2, 1);"
        "print({'numpy', 'numba', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_compute_strengths_and_trace_match_worked_values(jit):
    engine = fz.compile("rulebases/cruise.fz", jit=jit)
    np.testing.assert_allclose(engine.compute_strengths([[2], [-9]]), [[0.4, 0.6, 0], [0, 0, 1]])
    assert engine.compute_trace(2).shares == {"change-in-throttle": pytest.approx([0.4, 0.6, 0])}


def test_controller_where_no_rule_fires_returns_previous_result(jit):
    engine = compile_chain(jit, "with hold = true")
    controller = fz.Controller(engine)
    with pytest.raises(fz.NoRuleFired):
        controller(6)
    assert [controller(x) for x in (1, 6, 3, 9)] == [(2, 4), (2, 4), (4, 8), (4, 8)]
    controller.reset()
    values, errors = controller.evaluate([6, 1, np.nan, 6])
    np.testing.assert_array_equal(values.T, [[np.nan, 2, np.nan, 2], [np.nan, 4, np.nan, 4]])
    assert sorted(errors.rows.values()) == [[0], [2]]
    assert controller.evaluate([7])[0][0, 0] == 2
    with pytest.raises(fz.NoRuleFired):
        engine(6)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_controller_copy_has_independent_state(clone):
    controller = fz.Controller(compile_chain(True, "with hold = true"))
    controller(1)
    duplicate = clone(controller)
    controller(3)
    del controller
    assert duplicate(6).first_stage == 2


def test_engine_with_unusual_arguments_or_disabled_jit_behaves_as_documented(plane, monkeypatch):
    assert np.isnan(plane.compute_strengths([[np.nan, 1], [np.inf, 1]])).all()
    assert inspect.signature(plane).bind(1, 2)
    with pytest.raises(fz.InputError, match="threads"):
        plane.batch([[1, 2]], threads=2.0)
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert fz.compile(plane.rulebase)(np.float32(3), 5) == 8


def test_evaluate_with_named_columns_matches_by_name(plane):
    frame = pd.DataFrame({"höhe": [5], "other": ["text"], "speed error": [3]})
    assert plane.evaluate(frame)[0].tolist() == [[8]]
    assert plane.compute_strengths({"Höhe": [9], "speed-error": [1]}).tolist() == [[1]]


def test_controller_when_another_output_fails_keeps_held_result(jit):
    controller = fz.Controller(compile_chain(jit, "with hold = true", "1/(x - 2)"))
    with pytest.raises(fz.UndefinedResult):
        controller(2)
    assert controller(6).first_stage == 3
