import importlib
import os
import pkgutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, is_hypothesis_test, settings

import fuzzylang

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    # This one depends on the machine's load.
    suppress_health_check=[HealthCheck.too_slow],
)
# New examples on every run: pytest --hypothesis-profile=explore
settings.register_profile(
    "explore", settings.get_profile("quick"), derandomize=False, max_examples=500, print_blob=True
)
settings.load_profile("quick")
os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_collection_finish(session):
    """Hypothesis draws constants from the loaded modules. Load them all, so that a seeded test has
    the same examples whichever tests run before it."""
    if any(is_hypothesis_test(getattr(item, "obj", None)) for item in session.items):
        for module in pkgutil.walk_packages(fuzzylang.__path__, "fuzzylang."):
            if not module.name.endswith(".__main__"):
                importlib.import_module(module.name)


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail if a test skips, unless it names an unset FUZZYLANG_* variable as the reason",
    )


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if not (session.config.getoption("--fail-on-skip") and reporter):
        return
    for report in reporter.stats.get("skipped", []):
        _, _, reason = report.longrepr
        if "FUZZYLANG_" not in reason:
            reporter.write_line(f"--fail-on-skip: {report.nodeid}: {reason}", red=True)
            session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


def _get_directory_or_skip(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def corpus():
    """A directory of third-party rule files, with a manifest.tsv."""
    return _get_directory_or_skip("FUZZYLANG_CORPUS")


@pytest.fixture(scope="session")
def datasets():
    """A directory of third-party data sets: NAME.csv, or NAME.train.csv and NAME.test.csv."""
    return _get_directory_or_skip("FUZZYLANG_DATASETS")
