"""Exporting a rule-base as exact C, a lookup table in C or Structured Text, or an FMU."""

from fuzzylang.export.exporter import export_c
from fuzzylang.export.fmu.exporter import export_fmu
from fuzzylang.export.structured_text import export_st

__all__ = ["export_c", "export_fmu", "export_st"]
