"""Compiling plain Python functions with Numba, once per process or from the disk cache."""

import contextlib
import functools
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

import numba
from numba.core import event
from numba.core.ccallback import CFunc
from numba.extending import register_jitable

from fuzzylang.engine.numba_backend.cache import open_cache
from fuzzylang.engine.numba_backend.digest import compute_digest, find_references
from fuzzylang.engine.numba_backend.math_intrinsics import IR_GENERATORS
from fuzzylang.engine.numba_backend.pipeline import EntryPipeline, get_callee_options

_registered_functions: set[Callable[..., Any]] = set(IR_GENERATORS)
_lock = threading.RLock()
_COMPILATION_MESSAGE = (
    "fuzzylang: compiling kernels to machine code for a few seconds; later runs use the cache"
)


def _register_callees(function: Any) -> None:
    """Make the plain functions that `function` calls, transitively, callable from compiled code."""
    if function.__closure__:
        # Numba derives symbols from this name, which all closures of one factory would share.
        # Code that other processes cached would then link to the wrong closure.
        function.__qualname__ = f"{function.__name__}_{compute_digest(function)}"
    for callee in find_references(function):
        if isinstance(callee, FunctionType) and callee not in _registered_functions:
            _registered_functions.add(callee)
            _register_callees(callee)
            register_jitable(**get_callee_options(callee))(callee)


class _CompilationListener(event.Listener):  # type: ignore[misc]
    """Prints one message on a terminal when Numba first compiles."""

    has_printed = False

    def on_start(self, _: Any) -> None:
        if not self.has_printed and sys.stderr and sys.stderr.isatty():
            print(_COMPILATION_MESSAGE, file=sys.stderr)
        self.has_printed = True

    def on_end(self, _: Any) -> None:
        pass


_LISTENER = _CompilationListener()


@contextlib.contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Numba allocates many long-lived objects, which each collection would traverse again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
def compile_function(
    function: Callable[..., Any], signature: Any, *, pointer: bool = False, **options: Any
) -> Any:
    """Compile `function` for a Numba `signature`, with further Numba `options`.

    `function` may call any plain function in the Python subset of the kernels. The result is a
    dispatcher that by default releases the GIL or, with `pointer`, a Numba `cfunc`.
    """
    defaults = {"forceinline": True} if pointer else {"nogil": True, "no_cfunc_wrapper": True}
    options = {"error_model": "numpy", "_nrt": not pointer, **defaults, **options}
    with _lock, _pause_garbage_collection(), event.install_listener("numba:run_pass", _LISTENER):
        _register_callees(function)
        digest = compute_digest(function, signature, sorted(options.items()))
        result: Any
        if pointer:
            result = CFunc(
                function, (signature.args, signature.return_type), {}, options, EntryPipeline
            )
            result._cache = open_cache(function, digest)
            result.compile()
        else:
            result = numba.njit(pipeline_class=EntryPipeline, **options)(function)
            result._cache = open_cache(function, digest)
            result.compile(signature)
            result.disable_compile()
        return result
