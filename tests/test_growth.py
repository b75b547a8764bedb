"""Work grows no faster than the rule-base. Work is a count of Python calls, not a time."""

import sys

import pytest

import fuzzylang as fz
from benchmarks.growth_cases import GROWTH_CASES, write_outputs, write_stages
from fuzzylang import analysis, ir
from fuzzylang.analysis.verification.problem import _compile_engine

JOBS = {
    "compile": lambda text, _: fz.compile(fz.loads(text), jit=False),
    "check": lambda text, _: fz.check(fz.loads(text), reach=False),
    "export": lambda text, directory: fz.export_c(fz.loads(text), directory / "controller.c"),
}


def count_calls(job, *arguments):
    """Return the number of times that a Python function starts or a generator resumes."""
    call_count = 0

    def record_event(frame, event, argument):
        nonlocal call_count
        call_count += event == "call"

    sys.setprofile(record_event)
    try:
        job(*arguments)
    finally:
        sys.setprofile(None)
    return call_count


@pytest.mark.parametrize("dimension", GROWTH_CASES)
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_job_with_equal_increments_of_size_adds_equal_work(job, dimension, tmp_path):
    write_rulebase, base_size = GROWTH_CASES[dimension]
    # The sizes of "rules" are complete grids, since the engine pads a partial one.
    sizes = [max(base_size // 2, 30) * factor for factor in (1, 2, 3)]
    job(write_rulebase(4), tmp_path)
    small, medium, large = (count_calls(job, write_rulebase(n), tmp_path) for n in sizes)
    assert large - medium < 1.15 * (medium - small)


def test_compile_engine_with_unrelated_outputs_does_not_compile_them():
    def count_compilation(output_count):
        system = ir.resolve_rulebase(fz.loads(write_outputs(output_count)))
        _compile_engine(system, system.outputs[1], None, False)
        return count_calls(_compile_engine, system, system.outputs[0], None, False)

    own_work = count_compilation(2)
    assert (count_compilation(102) - own_work) / 100 < 0.05 * own_work


def test_reach_with_long_chain_gives_attained_extremes_within_proved_bounds():
    rulebase = fz.loads(write_stages(40))
    engine, reaches = fz.compile(rulebase, jit=False), analysis.reach(rulebase)
    for index in (15, 16, 39):
        reach = reaches[f"y{index}"]
        for extreme in (reach.low, reach.high):
            assert engine(**extreme.at)[index] == extreme.value
        values = [engine(x / 10)[index] for x in range(11)]
        assert reach.low.bound <= min(values) <= max(values) <= reach.high.bound
