"""Every script in examples/ runs in a temporary directory, and prints the expected numbers."""

import functools
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import image, pyplot

import fuzzylang

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run_script(name):
        """Run the script, check that its plot is not blank, and return its output by line label."""
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, f"{name}.png"])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        pyplot.close("all")
        assert image.imread(f"{name}.png").std() > 0.05
        lines = capsys.readouterr().out.splitlines()
        return dict(re.split(": | = ", line, maxsplit=1) for line in lines)

    return run_script


def parse_numbers(text):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text)]


def test_examples_directory_has_no_untested_script():
    source = Path(__file__).read_text(encoding="utf-8")
    assert [path.name for path in EXAMPLES.glob("*.py") if f'"{path.stem}"' not in source] == []


def test_raster_high_risk_fraction_matches_sampled_centroid(tmp_path):
    # The Dask workers import the main script, so it needs its own process.
    command = [sys.executable, (EXAMPLES / "raster").with_suffix(".py"), "60"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=300)

    x, y = np.meshgrid(*[np.linspace(0, 10_000, 60)] * 2)
    steep = np.interp(22 + 20 * np.sin(y / 900) * np.cos(x / 700), [5, 30], [0, 1])
    dry, moist, wet = (np.interp(y / 100, [10, 40, 80], peaks) for peaks in np.eye(3))
    low, medium, high = 0, 0.5, 1
    rules = [
        *[(1 - steep, dry, medium), (1 - steep, moist, low), (1 - steep, wet, low)],
        *[(steep, dry, high), (steep, moist, medium), (steep, wet, low)],
    ]
    risk = np.linspace(-0.5, 1.5, 401)
    implied_sets = (
        np.minimum(np.minimum(slope, moisture)[..., None], 1 - 2 * abs(risk - peak))
        for slope, moisture, peak in rules
    )
    aggregate = functools.reduce(np.maximum, implied_sets, 0)
    expected = np.mean(aggregate @ risk / aggregate.sum(axis=-1) > 0.7)
    assert output == f"3,600 cells, of which {expected:.0%} are at high risk\n"


def test_pendulum_control_matches_runge_kutta_simulation(run_example):
    output = run_example("pendulum_control")
    # The expected values are those of pendulum.py, which has its own integrator.
    assert parse_numbers(output["pendulum-cog"])[1:] == pytest.approx([0.255, 16.15], rel=0.03)
    assert parse_numbers(output["pendulum"])[1:] == pytest.approx([0.456, 12.75], rel=0.03)


def test_cruise_adaptation_removes_steady_state_error(run_example):
    output = run_example("cruise")
    # 1000 (25 - v) = 0.4 v², and 0.4 · 25² = 250.
    assert parse_numbers(output["fixed"]) == [pytest.approx((1040000**0.5 - 1000) / 0.8, abs=1e-4)]
    assert parse_numbers(output["adaptive"]) == [pytest.approx(25, abs=0.002)]
    assert parse_numbers(output["force.hold"]) == [pytest.approx(250, abs=2)]


@pytest.mark.parametrize("name", ["direct_adaptive", "indirect_adaptive"])
def test_adaptive_control_tracking_error_converges(run_example, name):
    output = run_example(name)
    fixed, adaptive = parse_numbers(output["fixed"]), parse_numbers(output["adaptive"])
    assert adaptive == sorted(adaptive, reverse=True)
    assert adaptive[-1] < adaptive[0] / 3
    assert adaptive[-1] < fixed[-1] / 25


def test_pendulum_both_controllers_settle(run_example):
    output = run_example("pendulum")
    assert parse_numbers(output["min, cog"]) == pytest.approx([0.255, 16.15], rel=0.02)
    assert parse_numbers(output["product, center-average"]) == pytest.approx(
        [0.456, 12.75], rel=0.02
    )


def test_sizes_interval_counts_match_known_values(run_example):
    output = run_example("sizes")
    assert parse_numbers(output["1 + x^2"]) == [2, 200, 10, 0.005]
    assert parse_numbers(output["sin(x)^2 + 2*cos(4*x)^2"])[:3] == [8.92, 893, 58]
    assert "oscillates ever faster near x = 0" in output["sin(10/x)"]


def test_mackey_glass_16_rules_have_low_test_error(run_example):
    assert parse_numbers(run_example("mackey_glass")["16 rules"])[0] < 0.002
    assert len(fuzzylang.load("mackey_glass.fz").rules) == 16


def test_structures_error_decreases_with_size_and_is_highest_for_steps(run_example):
    errors = {name: parse_numbers(text)[::2] for name, text in run_example("structures").items()}
    assert len(errors) == 5
    assert all(values[-1] < values[0] / 2 for values in errors.values())
    steps = errors.pop("steps")[-1]
    assert all(values[-1] < steps / 10 for values in errors.values())
