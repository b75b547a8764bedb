"""The columns of a batch's result, and their decoding from the registers of a program."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from fuzzylang import ir
from fuzzylang.data.arrays import FloatArray
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.results import ResultColumn, TextColumn
from fuzzylang.diagnostics import InputError
from fuzzylang.engine import details
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.probabilities import compute_probabilities
from fuzzylang.model import RuleBase
from fuzzylang.model.names import normalize_name
lazy from fuzzylang.language.printer import format_rule

_MAX_DENSE_KEYS = 1 << 22


class ResultLayout:
    """The result columns for some options: each output, then its details.

    Attributes
    ----------
    specs
        The specification of each column.
    registers
        The results of the program: first the outputs, then the registers of the other columns.
    """

    def __init__(
        self, rulebase: RuleBase, compiler: Compiler, options: details.DetailOptions
    ) -> None:
        outputs = compiler.system.outputs
        if options.probabilities and not any(output.categories for output in outputs):
            raise InputError(
                "probabilities need an output with classes, such as: output y in {no, yes}"
            )
        self.specs: tuple[ColumnSpec, ...] = ()
        self.registers = [compiler.context.values[output.index] for output in outputs]
        self._decoders: list[Callable[[FloatArray], Iterable[ResultColumn]]] = []
        self._names = {normalize_name(output.name) for output in outputs}
        for position, output in enumerate(outputs):
            classes = output.categories
            self.specs += (
                ColumnSpec(output.name, output.unit, categories=classes, is_text=bool(classes)),
            )
            self._decoders.append(functools.partial(_decode_output, output, position))
            terms = tuple(term.name for term in output.terms)
            # These names are reserved first, so that a term called "label" cannot take one.
            label_name = self._reserve_name(f"{output.name}-label")
            reasons_name = self._reserve_name(f"{output.name}-reasons")
            if options.intervals and not classes:
                for end, register in zip(
                    ("lower", "upper"), compiler.emit_interval(output), strict=True
                ):
                    spec = ColumnSpec(self._reserve_name(f"{output.name}-{end}"), output.unit)
                    self._add_column(spec, [register], lambda values: values[0])
            if options.labels:
                spec = ColumnSpec(label_name, categories=terms, is_text=True)
                registers = [details.emit_label(compiler, output)]
                self._add_column(spec, registers, functools.partial(_decode_label, terms))
            if options.degrees:
                for term, degree in zip(terms, details.emit_degrees(compiler, output), strict=True):
                    spec = ColumnSpec(self._reserve_name(f"{output.name}-{term}"))
                    self._add_column(spec, [degree], lambda values: values[0])
            if options.probabilities and classes:
                self._add_probabilities(output, position, compiler.emit_term_degrees(output))
            if options.reasons:
                registers = details.emit_strongest_rules(compiler, output, options.reasons)
                describe_rule = functools.cache(functools.partial(_describe_rule, rulebase, output))
                decode = functools.partial(_decode_reasons, describe_rule, len(output.rules))
                self._add_column(ColumnSpec(reasons_name, is_text=True), registers, decode)

    def decode_columns(self, values: FloatArray) -> list[ResultColumn]:
        """Return the column for each of `specs`, from values of shape (registers, ...)."""
        return [column for decode in self._decoders for column in decode(values)]

    def _reserve_name(self, name: str) -> str:
        while normalize_name(name) in self._names:
            name += "-result"
        self._names.add(normalize_name(name))
        return name

    def _add_probabilities(self, output: ir.Output, position: int, scores: list[int]) -> None:
        names = (f"{output.name}-{name}-probability" for name in output.categories)
        self.specs += tuple(ColumnSpec(self._reserve_name(name)) for name in names)
        rows = slice(len(self.registers), len(self.registers) + len(scores))
        self.registers += scores
        self._decoders.append(
            lambda values: compute_probabilities(output, values[position], values[rows])
        )

    def _add_column(
        self, spec: ColumnSpec, registers: list[int], decode: Callable[[FloatArray], ResultColumn]
    ) -> None:
        positions = slice(len(self.registers), len(self.registers) + len(registers))
        self.specs += (spec,)
        self.registers += registers
        self._decoders.append(lambda values: [decode(values[positions])])


def _decode_output(output: ir.Output, position: int, values: FloatArray) -> list[ResultColumn]:
    column: FloatArray = values[position]
    if not output.categories:
        return [column]
    return [TextColumn.from_codes(column, output.codes, output.categories)]


def _decode_label(terms: Sequence[str], values: FloatArray) -> TextColumn:
    return TextColumn(values[0].astype(np.min_scalar_type(-len(terms) - 1)), terms)


def _describe_rule(rulebase: RuleBase, output: ir.Output, position: int) -> str:
    rule = rulebase.rules[output.rules[position].index]
    return rule.label or format_rule(rule, ir.resolve_rulebase(rulebase).term_names)


def _decode_reasons(
    describe_rule: Callable[[int], str], rule_count: int, ranks: FloatArray
) -> TextColumn:
    """Join the descriptions once for each distinct sequence of rules, and not for each row."""
    flat_ranks = ranks.reshape(len(ranks), math.prod(ranks.shape[1:]))
    keys, key_count = np.zeros(flat_ranks.shape[1], np.int64), 1
    for rank in flat_ranks:
        if key_count * (rule_count + 1) > _MAX_DENSE_KEYS:
            keys, sample_rows = _factorize_keys(keys, key_count)
            key_count = len(sample_rows)
        keys *= rule_count + 1
        np.add(keys, rank, out=keys, casting="unsafe")
        keys += 1
        key_count *= rule_count + 1
    keys, sample_rows = _factorize_keys(keys, key_count)
    dictionary: dict[str, int] = {}
    indices = []
    for rules in flat_ranks[:, sample_rows].T.astype(int).tolist():
        text = "; ".join(dict.fromkeys(describe_rule(rule) for rule in rules if rule >= 0))
        indices.append(dictionary.setdefault(text, len(dictionary)) if text else -1)
    return TextColumn(np.array(indices, np.int32)[keys].reshape(ranks.shape[1:]), list(dictionary))


def _factorize_keys(keys: Any, key_count: int) -> tuple[Any, Any]:
    """Renumber keys below `key_count` consecutively, and return one row that has each."""
    if key_count > 16 * len(keys):
        _, sample_rows, numbers = np.unique(keys, return_index=True, return_inverse=True)
        return numbers, sample_rows
    table = np.full(key_count, -1)
    table[keys] = np.arange(len(keys))
    sample_rows = table[used_keys := np.flatnonzero(table >= 0)]
    table[used_keys] = np.arange(len(used_keys))
    return table[keys], sample_rows
