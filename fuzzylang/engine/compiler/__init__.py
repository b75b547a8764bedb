"""Compilation of a resolved system into a program."""

from fuzzylang.engine.compiler.outputs import Compiler

__all__ = ["Compiler"]
