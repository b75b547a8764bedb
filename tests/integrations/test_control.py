import runpy
import subprocess
import sys

import control
import numpy as np
import pytest

import fuzzylang
from fuzzylang import InputError, NoRuleFired, io_system
from tests.integrations.support import get_adder_engine


def test_io_system_by_default_names_signals_after_variables():
    block = io_system(get_adder_engine(2), name="fuzzy")
    assert (block.input_labels, block.output_labels) == (["air-speed", "load"], ["total", "margin"])
    gain = control.ss([], [], [], 3, inputs="wind", outputs="air-speed")
    joined = control.interconnect(
        [gain, block], inputs=["wind", "load"], outputs=["total", "margin"]
    )
    assert joined.output(0, [], [2, 1]).tolist() == [13, 5]


def test_io_system_with_other_names_linearizes():
    block = io_system(get_adder_engine(2), inputs=["a", "b"], dt=0.1)
    assert (block.input_labels, block.dt) == (["a", "b"], 0.1)
    np.testing.assert_allclose(block.linearize([], [5, 5]).D, [[2, 1], [1, -1]], rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        *({"inputs": i} for i in ("ab", ["a", "a"], ["a.b", "c"], [], 2)),
        {"name": "a.b"},
        {"dt": -1},
    ],
)
def test_io_system_with_invalid_options_raises_input_error(options):
    with pytest.raises(InputError):
        io_system(get_adder_engine(), **options)


def test_io_system_with_one_input_takes_a_number():
    block = io_system(fuzzylang.compile("rulebases/cruise.fz", jit=False))
    assert block(5.0) == pytest.approx(2)
    assert control.describing_function(block, 1e-3).real == pytest.approx(0.8, rel=0.01)


def test_io_system_with_no_result_raises():
    with pytest.raises(NoRuleFired, match="At time 3"):
        io_system(get_adder_engine()).output(3, [], [200, 0])


def test_io_system_with_held_output_raises():
    rulebase = get_adder_engine().rulebase.replace(options=fuzzylang.Options(hold=True))
    with pytest.raises(InputError, match="hold = true"):
        io_system(rulebase)


def test_io_system_without_extra_says_how_to_install_it():
    code = "import sys, fuzzylang; sys.modules['control'] = None; fuzzylang.io_system('a.fz')"
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    )
    assert "MissingExtra: this needs control: run `pip install control`" in process.stderr


# From a separate Runge-Kutta simulation, which holds the command for 1 ms.
@pytest.mark.parametrize(
    "name, settled, peak", [("pendulum-cog", 0.255, 16.15), ("pendulum", 0.456, 12.75)]
)
def test_pendulum_example_matches_separate_simulation(name, settled, peak):
    times, angles, commands = runpy.run_path("examples/pendulum_control.py")["simulate_loop"](name)
    assert times[abs(angles) > 0.002].max() == pytest.approx(settled, abs=0.005)
    assert abs(commands).max() == pytest.approx(peak, abs=0.05)
