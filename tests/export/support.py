"""Building exported C, and calling it."""

import ctypes
import math
import re
import shutil
import subprocess

import pytest

from fuzzylang import NoRuleFired, UndefinedResult, export_c
from fuzzylang.diagnostics import InputError

OK, NO_RULE_FIRED, UNDEFINED, BAD_INPUT = range(4)
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
C99 = ["gcc", "-std=c99", *STRICT]
CPP = ["g++", "-std=c++11", "-x", "c++", *STRICT]


def run_process(*command):
    """The finished process. The test is skipped if the program is not installed."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)


def run_checked(*command):
    process = run_process(*command)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def build_and_run(source, *compiler):
    """Build a file that has a `main`, and run it."""
    program = source.with_suffix(".exe")
    run_checked(*compiler or C99, source, "-lm", "-o", program)
    return run_process(program)


class ExportedController:
    """A rule-base as a shared library. A call gives the status and the outputs."""

    def __init__(self, rulebase, output_directory, *flags, **options):
        # A library that is loaded stays loaded under its name.
        path = output_directory / f"rules{len(list(output_directory.iterdir()))}.c"
        self.source, self.header = export_c(rulebase, path, **options)
        library = path.with_suffix(".so")
        if options.get("precision") == "float":
            flags = (*flags, "-Wdouble-promotion")
        run_checked(*C99, *flags, "-shared", "-fPIC", path, "-lm", "-o", library)
        self.function = getattr(ctypes.CDLL(str(library)), f"{path.stem}_evaluate")
        c_types = re.findall(r"(double|float) (\*?)(?:in|out)_", self.header.read_text("utf-8"))
        self.inputs = [getattr(ctypes, f"c_{name}") for name, star in c_types if not star]
        self.outputs = [getattr(ctypes, f"c_{name}") for name, star in c_types if star]

    def __call__(self, *point, previous=math.nan):
        inputs = [c_type(x) for c_type, x in zip(self.inputs, point, strict=True)]
        previous = previous if isinstance(previous, list) else [previous] * len(self.outputs)
        outputs = [c_type(y) for c_type, y in zip(self.outputs, previous, strict=True)]
        status = self.function(*inputs, *map(ctypes.byref, outputs))
        return status, [output.value for output in outputs]


def get_engine_status(engine, point):
    try:
        engine(*point)
    except (NoRuleFired, UndefinedResult, InputError) as error:
        return {NoRuleFired: NO_RULE_FIRED, UndefinedResult: UNDEFINED}.get(type(error), BAD_INPUT)
    return OK
