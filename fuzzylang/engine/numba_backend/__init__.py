"""The Numba backend: it runs programs as machine code. Importing this package imports Numba."""

from fuzzylang.engine.numba_backend.compiler import compile_function
from fuzzylang.engine.numba_backend.native_program import NativeProgram

__all__ = ["NativeProgram", "compile_function"]
