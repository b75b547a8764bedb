"""The FMU, in FMPy."""

import math
import re
import shutil
import zipfile
from contextlib import contextmanager
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import fuzzylang
from fuzzylang import export_fmu, loads
from tests.export.support import C99, CPP, run_checked
from tests.export.table_support import AWKWARD_NAMES, DECISIONS, GAP, HELD_CLASS

CRUISE = Path(__file__).parents[2] / "rulebases" / "cruise.fz"
needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")


@contextmanager
def instantiate_unit(path):
    assert validate_fmu(str(path)) == []
    directory = fmpy.extract(str(path), str(path.with_suffix("")))
    unit = fmpy.instantiate_fmu(directory, fmpy.read_model_description(directory))
    unit.setupExperiment(startTime=0)
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    yield unit
    unit.terminate()
    unit.freeInstance()


def step_unit(unit, x):
    unit.setReal([0], [x])
    unit.doStep(0, 0.1)
    return unit.getReal([1])[0]


@needs_compiler
def test_closed_loop_follows_the_engine_and_settles(tmp_path):
    def simulate_speeds(controller):
        speeds = [20.0]
        for _ in range(300):
            speeds.append(speeds[-1] + 0.1 * controller(25 - speeds[-1]))
        return speeds

    with instantiate_unit(export_fmu(CRUISE, tmp_path / "cruise.fmu")) as unit:
        actual = simulate_speeds(lambda error: step_unit(unit, error))
    assert actual == pytest.approx(simulate_speeds(fuzzylang.compile(CRUISE)), abs=1e-9)
    assert actual[-1] == pytest.approx(25, abs=0.01)


@needs_compiler
def test_simulate_fmu_has_the_output_at_the_start_time(tmp_path):
    path = export_fmu(CRUISE, tmp_path / "cruise.fmu")
    result = fmpy.simulate_fmu(str(path), stop_time=1, start_values={"speed-error": 5})
    assert result["change-in-throttle"] == pytest.approx(2)


def test_description_has_names_units_and_ranges(tmp_path):
    path = export_fmu(loads(AWKWARD_NAMES), tmp_path / "3 way.fmu")
    assert validate_fmu(str(path)) == []
    description = fmpy.read_model_description(str(path))
    actual = [(v.name, v.unit, v.min, v.max) for v in description.modelVariables]
    assert actual[0] == ("int", "*/ *) (* { ' <&> ??/", "0.0", "1.0")
    assert actual[4:6] == [("温度", "°C", "0.0", "1.0"), ("status", None, None, None)]
    assert [v.name for v in description.outputs[0].dependencies] == ["int", "ÍNT"]


@needs_compiler
def test_held_output_is_saved_restored_and_reset(tmp_path):
    path = export_fmu(loads(GAP.format(options="with hold = true")), tmp_path / "gap.fmu")
    with instantiate_unit(path) as unit:
        assert [step_unit(unit, x) for x in (1, 5)] == [1, 1]
        state = unit.getFMUstate()
        assert [step_unit(unit, x) for x in (8, 5)] == [3, 3]
        unit.setFMUstate(state)
        unit.freeFMUstate(state)
        assert step_unit(unit, 5) == 1
        unit.reset()
        assert math.isnan(step_unit(unit, 5))
        with pytest.raises(FMICallException):
            unit.setReal([1], [0.0])
        with pytest.raises(FMICallException):
            unit.getReal([2])


@needs_compiler
def test_export_fmu_numeric_categories_are_enumerations_of_their_values(tmp_path):
    path = export_fmu(loads(DECISIONS), tmp_path / "loan.fmu")
    gear = fmpy.read_model_description(str(path)).modelVariables[2]
    assert [item.value for item in gear.declaredType.items] == ["-1", "2", "5"]
    with instantiate_unit(path) as unit:
        unit.setInteger([0, 2], [2, 2])
        assert (unit.getInteger([3]), unit.getReal([5])) == ([2], [7])
        unit.setInteger([0], [3])
        with pytest.raises(FMICallException):
            unit.getInteger([3])


@needs_compiler
def test_export_fmu_credit_decisions_equal_the_engine(tmp_path):
    credit, random = CRUISE.with_name("credit.fz"), np.random.default_rng(0)
    numbers = random.uniform([0, 0, 0, 18], [120_000, 50_000, 30_000, 90], (300, 4))
    numbers[::7, 0] = numbers[::5, 3] = math.nan
    numbers[::11, 3] = 80
    codes = random.integers([3, 2], size=(300, 2))
    expected = fuzzylang.compile(credit).evaluate(np.hstack([numbers, codes]))[0][:, 0]
    actual = []
    with instantiate_unit(export_fmu(credit, tmp_path / "credit.fmu")) as unit:
        for reals, integers in zip(numbers.tolist(), codes.tolist(), strict=True):
            unit.setReal([0, 1, 2, 3], reals)
            unit.setInteger([4, 5], integers)
            actual += unit.getInteger([6])
    assert actual == expected.tolist()
    assert set(actual) == {0, 1, 2}


@needs_compiler
def test_export_fmu_held_class_keeps_its_value_between_steps(tmp_path):
    actual = []
    with instantiate_unit(export_fmu(loads(HELD_CLASS), tmp_path / "held.fmu")) as unit:
        for x in (1.5, 1, 1.5, math.nan, 1.5):
            unit.setReal([0, 1], [x, 0.5])
            unit.doStep(0, 0.1)
            actual.append((*unit.getInteger([2]), *unit.getReal([3])))
    assert actual == [(1, -2), (0, -3), (0, -2), (1, 15), (1, -2)]


def test_sources_alone_compile_against_the_standard_headers(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        path = export_fmu(CRUISE, tmp_path / "cruise.fmu", report=(reports := []).append)
    assert "no binary" in reports[0]
    assert validate_fmu(str(path)) == []
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path)
    assert not (tmp_path / "binaries").exists()
    headers = Path(fmpy.__file__).with_name("c-code")
    wrapper, target = tmp_path / "sources" / "cruise_fmi.c", tmp_path / "wrapper.o"
    run_checked(*C99, "-fsyntax-only", wrapper)
    for compiler in (C99, CPP):
        run_checked(
            *compiler, "-DFMI2_FUNCTION_PREFIX=cruise_", f"-I{headers}", "-c", wrapper, "-o", target
        )
        assert re.search(r"T \w*fmi2DoStep\n", run_checked("nm", target))
