"""The Numba backend: its disk cache, its cache key and its two call paths."""

import errno
import importlib.util
import os
import shutil
import subprocess
import sys
import types

import numba
import pytest
from numba.core import caching

import fuzzylang
from fuzzylang.engine.numba_backend import builtin_call, compile_function, compiler
from fuzzylang.engine.numba_backend.digest import compute_digest
from fuzzylang.engine.numba_backend.record_types import STACK_WORDS, to_numba_type

RULEBASE = """
input x in [0, 1]
  low = ramp(0.5, 0)
  high = ramp(0, 0.5)
output y
output z
If x is low Then y is 1 and z is 2
If x is high Then y is 5 and z is 2
"""

SCRIPT = """
import sys, fuzzylang
from numba.core import event
with event.install_recorder("numba:run_pass") as recorder:
    engine = fuzzylang.compile(fuzzylang.loads(sys.argv[1]))
    assert engine(0.125) == (2, 2)
    assert engine.batch([[0.25]]).tolist() == [[3, 2]]
print(len(recorder.buffer))
"""


def count_compiler_passes(cache_directory):
    """Evaluate RULEBASE in a new process, which must succeed without a warning."""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory), "NUMBA_DISABLE_JIT": "0"}
    command = [sys.executable, "-c", SCRIPT, RULEBASE]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
    return int(process.stdout)


@pytest.fixture(scope="module")
def warm_cache(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cache")
    assert count_compiler_passes(directory) > 0
    return directory


def test_compile_in_second_process_compiles_nothing(warm_cache):
    assert count_compiler_passes(warm_cache) == 0


def test_compile_with_damaged_cache_rebuilds_it(warm_cache, tmp_path):
    directory = shutil.copytree(warm_cache, tmp_path / "cache")
    min(directory.rglob("*.nbi")).write_bytes(b"")
    max(directory.rglob("*.nbc")).write_bytes(b"")
    assert count_compiler_passes(directory) > 0
    assert count_compiler_passes(directory) == 0


def add_one(x):
    return x + 1.0


def compile_add_one():
    """Compile as a new process would, check the result, and return the number of cache hits."""
    function = compile_function.__wrapped__(add_one, numba.float64(numba.float64), pointer=True)
    assert function.ctypes(2.0) == 3.0
    return function.cache_hits


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path


def invert_middle_bytes(data):
    middle = len(data) // 2
    return data[:middle] + bytes(b ^ 255 for b in data[middle : middle + 8]) + data[middle + 8 :]


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "garbage": lambda data: bytes(range(255, -1, -1)) * 8,
    "zeroed": lambda data: bytes(len(data)),
    "inverted": invert_middle_bytes,
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_compiled_with_damaged_file_rebuilds_it(cache_directory, suffix, damage):
    compile_add_one()
    [path] = cache_directory.rglob(f"*.{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [compile_add_one(), compile_add_one()] == [0, 1]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_compiled_with_unwritable_file_skips_cache(cache_directory, suffix):
    compile_add_one()
    [path] = cache_directory.rglob(f"*.{suffix}")
    path.unlink()
    path.mkdir()  # unlike a permission bit, this also stops the superuser
    assert [compile_add_one(), compile_add_one()] == [0, 0]


@pytest.mark.parametrize(
    ("owner", "method"),
    [
        (caching.IndexDataCacheFile, "_open_for_write"),
        (caching._CacheLocator, "ensure_cache_path"),
    ],
)
def test_compiled_with_full_disk_skips_cache(cache_directory, monkeypatch, owner, method):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(owner, method, raise_disk_full)
    assert [compile_add_one(), compile_add_one()] == [0, 0]


LIBRARY = """
from fuzzylang.kernel_records import kernel_record
SCALE = 2.0
OFFSET = 5.0
UNUSED = 7.0
@kernel_record
class Inner:
    first: float
    second: int
@kernel_record
class Outer:
    inner: Inner
def scale(x, shift=0.5):
    return SCALE * x + shift + 1.0
"""

ENTRY = """
import sample_library
from sample_library import scale
def evaluate(x):
    return scale(x) + sample_library.OFFSET
"""


@pytest.fixture
def load_modules(tmp_path_factory, monkeypatch):
    def load_sources(library_source):
        directory = tmp_path_factory.mktemp("modules")
        for name, source in [("sample_library", library_source), ("sample_entry", ENTRY)]:
            (path := directory / f"{name}.py").write_text(source)
            specification = importlib.util.spec_from_file_location(name, path)
            module = importlib.util.module_from_spec(specification)
            monkeypatch.setitem(sys.modules, name, module)
            specification.loader.exec_module(module)
        return module.evaluate, to_numba_type(sys.modules["sample_library"].Outer)

    return load_sources


@pytest.mark.parametrize(
    ("old", "new", "changes_digest"),
    [
        ("SCALE * x", "SCALE / x", True),
        ("+ 1.0", "+ 1.5", True),
        ("SCALE = 2.0", "SCALE = 3.0", True),
        ("OFFSET = 5.0", "OFFSET = 6.0", True),
        ("shift=0.5", "shift=0.25", True),
        ("second: int", "second: float", True),
        ("first: float\n    second: int", "second: int\n    first: float", True),
        ("UNUSED = 7.0", "# A comment.\nUNUSED = 8.0", False),
    ],
)
def test_compute_digest_follows_what_is_compiled(load_modules, old, new, changes_digest):
    before = compute_digest(*load_modules(LIBRARY))
    after = compute_digest(*load_modules(LIBRARY.replace(old, new)))
    assert (before != after) == changes_digest


def test_compiled_closures_with_same_name_stay_distinct(cache_directory):
    def make_scaler(factor):
        return lambda x: factor * x

    signature = numba.float64(numba.float64)
    assert [compile_function(make_scaler(factor), signature)(1.0) for factor in (2.0, 3.0)] == [
        2.0,
        3.0,
    ]


@pytest.mark.parametrize("numba_version", [numba.version_info.short, (0, 99)])
def test_engine_call_uses_builtin_only_on_tested_versions(monkeypatch, numba_version):
    monkeypatch.setattr(numba, "version_info", numba.version_info._replace(short=numba_version))
    expects_builtin = numba_version == (0, 68) and sys.version_info[:2] == (3, 15)
    engine = fuzzylang.compile(fuzzylang.loads(RULEBASE))
    assert isinstance(engine.__call__, types.BuiltinFunctionType) == expects_builtin
    assert engine(0.125) == engine(x=0.125) == (2, 2)
    assert engine(1).y == 5
    assert engine([0.0, 0.25]).y.tolist() == [1, 3]
    for arguments in [(float("nan"),), (10**400,), ("1",), (1, 2), ()]:
        with pytest.raises(fuzzylang.diagnostics.InputError):
            engine(*arguments)


def test_is_supported_on_later_python_is_false(monkeypatch):
    monkeypatch.setattr(sys, "version_info", (3, 16, 0))
    assert not builtin_call.is_supported()


def test_compile_function_on_terminal_prints_one_message(cache_directory, monkeypatch, capsys):
    monkeypatch.setattr(compiler, "_LISTENER", compiler._CompilationListener())
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert compile_add_one() == 0
    assert capsys.readouterr().err.count("compiling kernels") == 1
    monkeypatch.setattr(compiler, "_LISTENER", compiler._CompilationListener())
    assert compile_add_one() == 1
    assert capsys.readouterr().err == ""


def test_engine_call_with_more_registers_than_the_stack_holds_matches_batch():
    terms = [f"  t{i} = gaussian({i}, 2)" for i in range(STACK_WORDS)]
    rules = [f"If x is t{i} Then y is {i}" for i in range(STACK_WORDS)]
    source = [f"input x in [0, {STACK_WORDS}]", *terms, "output y", *rules]
    engine = fuzzylang.compile(fuzzylang.loads("\n".join(source)))
    assert engine(100.25) == engine.batch([[100.25]])[0] == pytest.approx(100.25, abs=1e-12)
    with pytest.raises(fuzzylang.diagnostics.InputError):
        engine(float("nan"))
