"""Numba compiler pipelines that optimize, and generate machine code, once for each entry point.

By default Numba does both for every function that the entry point calls, directly or not, and
again within each of its callers. That machine code never runs, since the callees are linked in.
"""

import dis
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core import lowering, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import PassManager, register_pass

from fuzzylang.engine.program import RegisterFile

_WRAPPER_PREFIXES = ("cfunc.", "_ZN7cpython")


class _Lowering(lowering.Lower):  # type: ignore[misc]
    def create_cfunc_wrapper(self) -> None:
        """Unlike Numba's wrapper, this one inlines the function, which must not raise."""
        context, descriptor = self.context, self.fndesc
        module, numba_types = context.create_module("wrapper"), descriptor.argtypes
        wrapper_type = ir.FunctionType(
            context.get_value_type(descriptor.restype), map(context.get_value_type, numba_types)
        )
        wrapper = ir.Function(module, wrapper_type, descriptor.llvm_cfunc_wrapper_name)
        builder = ir.IRBuilder(wrapper.append_basic_block())
        callee = context.declare_function(module, descriptor)
        _, result = context.call_conv.call_function(
            builder, callee, descriptor.restype, numba_types, wrapper.args
        )
        builder.ret(result)
        self.library.add_ir_module(module)


@register_pass(mutates_CFG=True, analysis_only=False)
class _LoweringPass(typed_passes.BaseNativeLowering):  # type: ignore[misc]
    _name = "fuzzylang_lowering"
    lowering_class = _Lowering


# Numba's other passes are for features that kernels do not use, such as `with` and inner functions.
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    _LoweringPass,
    typed_passes.NoPythonBackend,
)


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _CalleeLibrary(_Library):
    """LLVM IR that is only linked into other libraries."""

    # Numba stores a function's Python environment in its machine code, and there is none.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _EntryLibrary(_Library):
    """Exports only the wrapper that C or Python calls, so the optimizer may change all else."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not (function.is_declaration or function.name.startswith(_WRAPPER_PREFIXES)):
                function.linkage = binding.Linkage.internal
        options = binding.create_pipeline_tuning_options(speed_level=3)
        # Unrolling multiplies the code, and the loops that are not vectorized are short.
        options.loop_vectorization, options.loop_unrolling = True, False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class EntryPipeline(CompilerBase):  # type: ignore[misc]
    """Compiles a function that Python or a function pointer calls."""

    library_class: type = _EntryLibrary

    def define_pipelines(self) -> list[Any]:
        state, manager = self.state, PassManager("kernel")
        state.library = self.library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for compiler_pass in _PASSES:
            manager.add_pass(compiler_pass)
        manager.finalize()
        return [manager]


class CalleePipeline(EntryPipeline):
    """Compiles a function that only compiled code calls."""

    library_class = _CalleeLibrary


def get_callee_options(function: Callable[..., Any]) -> dict[str, Any]:
    """Return the Numba options for a function that compiled code calls.

    Inlining lets the optimizer vectorize a loop over rows, or remove it for a single row. Any
    other function with a loop is left to the optimizer, since its copies are slow to compile.
    """
    has_loop = any(item.opname == "JUMP_BACKWARD" for item in dis.get_instructions(function))
    return {
        "error_model": "numpy",
        "_nrt": False,
        "no_cfunc_wrapper": True,
        "forceinline": not has_loop or RegisterFile in function.__annotations__.values(),
        "pipeline_class": CalleePipeline,
    }
