"""The engine that users call."""

import functools
import inspect
import math
import operator
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn

lazy import numpy as np

from fuzzylang import ir
from fuzzylang.data.categories import find_code
from fuzzylang.data.columns import ColumnSpec, get_output_specs
from fuzzylang.data.libraries import are_plain_arrays, is_column, is_instance, needs_adapter
from fuzzylang.data.matching import bind_arguments, resolve_name
from fuzzylang.data.scalars import convert_scalar, emit_warning
from fuzzylang.diagnostics import InputError
from fuzzylang.engine.compiler import Compiler
from fuzzylang.engine.details import NO_DETAILS, DetailOptions
from fuzzylang.engine.evaluator import BatchMonitor, Evaluator
from fuzzylang.engine.row_errors import RowErrors, get_category, make_point_error
from fuzzylang.engine.trace import Trace, decode_trace, emit_trace
from fuzzylang.model import RuleBase, names
lazy from fuzzylang.data.arrays import FloatArray, fill_masked
lazy from fuzzylang.data.category_columns import encode_cells
lazy from fuzzylang.data.evaluation import Evaluation, evaluate_plain_frame
lazy from fuzzylang.data.frames import read_rows, split_rows
lazy from fuzzylang.data.results import to_numpy
lazy from fuzzylang.engine.explanation import Explanation, build_explanation
lazy from fuzzylang.engine.numba_backend.text_encoding import encode_text

_SCALAR_TYPES = frozenset({float, int, bool, str, type(None)})
_INTERVALS = DetailOptions(intervals=True)


@functools.cache
def _get_result_type(outputs: tuple[str, ...]) -> Any:
    fields = namedtuple("fields", map(names.to_python_identifier, outputs), rename=True)  # type: ignore[misc]
    members = {
        "__slots__": (),
        "__reduce__": lambda self: (pack_outputs, (outputs, tuple(self))),
        # Compiled code allocates these tuples, and does not initialize the hash that Python caches.
        "__hash__": lambda self: hash(tuple(self)),
    }
    return type("Outputs", (fields,), members)


def pack_outputs(outputs: tuple[str, ...], values: Sequence[Any]) -> Any:
    """Return the result of a call: the only value, or a named tuple of several."""
    return values[0] if len(outputs) == 1 else _get_result_type(outputs)(*values)


def validate_details(
    labels: bool, degrees: bool, reasons: int, probabilities: bool
) -> DetailOptions:
    """Return the options, or raise `InputError` if `reasons` is not a count."""
    if (isinstance(reasons, bool) and reasons) or not hasattr(reasons, "__index__") or reasons < 0:
        raise InputError(f"reasons must be a number of rules, such as 3, got {reasons!r:.60}")
    return DetailOptions(bool(labels), bool(degrees), int(reasons), bool(probabilities))


class Engine:
    """A compiled rule-base. It is immutable, thread-safe and picklable.

    Call it with one value for each input, by position or by name. A categorical input takes a word
    or a boolean, and None is a missing value. A call with single values returns a float, a `str`
    for a class, or a named tuple of several outputs, and raises if there is no result. Arrays
    broadcast; an element with no result is NaN, or None for a class, and causes one warning.

    Parameters
    ----------
    rulebase, jit
        As for `compile`, which is the usual way to create an engine.

    Attributes
    ----------
    rulebase : RuleBase
        The rule-base, with any overridden constants.
    inputs, outputs : tuple of str
        The names of the variables, in declaration order.
    """

    # As a slot, `__call__` can be a builtin function, so that a call needs no Python frame.
    __slots__ = ("__call__", "__dict__", "__weakref__")

    rulebase: RuleBase
    system: ir.System
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    input_specs: tuple[ColumnSpec, ...]
    output_specs: tuple[ColumnSpec, ...]
    jit: bool
    evaluator: Evaluator
    _has_categories: bool
    _class_tables: list[tuple[int, dict[float, str]]]
    """For each output that has classes: its index, and the class of each code."""
    _keyword_orders: dict[tuple[str, ...], Callable[[Any], Any]]

    def __init__(self, rulebase: RuleBase, jit: bool = True) -> None:
        evaluator = Evaluator(rulebase, jit)
        system = evaluator.system
        vars(self).update(
            rulebase=rulebase,
            system=system,
            inputs=tuple(variable.name for variable in system.inputs),
            outputs=evaluator.outputs,
            input_specs=evaluator.input_specs,
            output_specs=get_output_specs(rulebase),
            jit=jit,
            evaluator=evaluator,
            _has_categories=any(variable.categories for variable in system.variables),
            _class_tables=[
                (index, dict(zip(output.codes, output.categories, strict=True)))
                for index, output in enumerate(system.outputs)
                if output.categories
            ],
            _keyword_orders={},
        )
        function = self._evaluate_call
        if native := evaluator.executor.native:
            make_function = functools.partial(
                native.make_scalar_function, _get_result_type(self.outputs)
            )
            function = (
                self._wrap_categories(make_function(lambda *_: None))
                if self._has_categories
                else make_function(function)
            )
        object.__setattr__(self, "__call__", function)

    if TYPE_CHECKING:

        def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._evaluate_call)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("an engine is immutable: compile a changed rule-base instead")

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.rulebase, self.jit)

    def __repr__(self) -> str:
        title = f"{self.rulebase.name}: " if self.rulebase.name else ""
        return f"<Engine {title}{', '.join(self.inputs)} -> {', '.join(self.outputs)}>"

    def batch(
        self,
        rows: Any,
        *,
        labels: bool = False,
        degrees: bool = False,
        reasons: int = 0,
        probabilities: bool = False,
        threads: int | None = None,
    ) -> Any:
        """Evaluate many rows. One `FuzzyWarning` reports rows with no result, or outside a range.

        Parameters
        ----------
        rows
            An array of rows by inputs; or a data frame, a dataset or a mapping of columns, which
            is matched by name and converted to the inputs' units and categories.
        labels
            Whether to add the column `OUTPUT-label`, with the term that best names each result.
        degrees
            Whether to add a column `OUTPUT-TERM` with each term's aggregated strength.
        reasons
            The number of strongest rules to list in the column `OUTPUT-reasons`.
        probabilities
            Whether to add a column `OUTPUT-CLASS-probability` for each class.
        threads
            The maximum number of threads. By default a large batch uses every processor.

        Returns
        -------
        array or table
            A table of the same type as `rows`. For an array, an array of shape (n,) or
            (n, outputs), or a dict if columns are added. A cell with no result is NaN or null.

        Raises
        ------
        InputError
            If a column is missing, ambiguous or in a unit of another dimension, or a cell is not a
            number or a category; or if `probabilities` is set and no output has classes.
        """
        options = None
        if labels or degrees or reasons or probabilities:
            options = validate_details(labels, degrees, reasons, probabilities)
        if needs_adapter(rows):
            if not (options or self._has_categories) and is_instance(rows, "pandas", "DataFrame"):
                specs = self.input_specs, self.output_specs
                frame = evaluate_plain_frame(self._evaluate_arrays, *specs, rows, threads)
                if frame is not None:
                    return frame
            result = self._create_evaluation(options or NO_DETAILS, threads).evaluate_table(rows)
            return pack_outputs(self.outputs, result) if type(result) is tuple else result
        if type(rows) is list and rows and isinstance(rows[0], Mapping):
            raise InputError(
                "rows must be a table or a mapping of columns, got a list of mappings: "
                "pass pandas.DataFrame(rows)"
            )
        layout, executor = None, self.evaluator.executor
        if options or self._has_categories:
            rows = self.convert_rows(rows)
            layout, executor = self.evaluator.get_layout(options or NO_DETAILS)
        monitor = BatchMonitor(self.evaluator, True)
        values = executor.batch_runner.evaluate_rows(rows, threads, monitor.observe_chunk)
        if messages := monitor.describe_problems(len(values)):
            emit_warning(messages)
        if layout and (options or self._class_tables):
            columns = list(map(to_numpy, layout.decode_columns(values.T)))
            if options:
                return {
                    spec.name: column for spec, column in zip(layout.specs, columns, strict=True)
                }
            values = np.stack(columns, axis=1)
        return values[:, 0] if len(self.outputs) == 1 else values

    def evaluate(self, rows: Any, *, threads: int | None = None) -> tuple[FloatArray, RowErrors]:
        """Evaluate many rows, and return their errors in place of a warning.

        Parameters
        ----------
        rows, threads
            As for `batch`.

        Returns
        -------
        values : numpy.ndarray
            Of shape (n, outputs). A class is its code, and no result is NaN.
        errors : RowErrors

        Raises
        ------
        InputError
            As for `batch`.
        """
        monitor, runner = BatchMonitor(self.evaluator, False), self.evaluator.executor.batch_runner
        values = runner.evaluate_rows(self.convert_rows(rows), threads, monitor.observe_chunk)
        return values, monitor.get_errors(len(values))

    def evaluate_columns(
        self, columns: Sequence[Any], *, threads: int | None = None
    ) -> tuple[FloatArray, RowErrors]:
        """As `evaluate`, from one array for each input.

        Parameters
        ----------
        columns
            Numeric arrays that broadcast, in the inputs' units and codes.
        threads
            As for `batch`.

        Returns
        -------
        values, errors
            The values have the shape (outputs, ...). Errors count rows in flattened order.

        Raises
        ------
        InputError
            If an array is not numeric, or the shapes do not broadcast.
        """
        monitor, runner = BatchMonitor(self.evaluator, False), self.evaluator.executor.batch_runner
        values = runner.evaluate_columns(columns, threads, monitor.observe_chunk)
        return values, monitor.get_errors(values[0].size)

    def evaluate_codes(self, /, *values: Any) -> Any:
        """As a call with single values, but return a class as its code.

        Parameters
        ----------
        *values
            A value for each input.

        Returns
        -------
        float or tuple

        Raises
        ------
        FuzzyError
            If an input is invalid, or there is no result.
        """
        if not self._class_tables:
            return self(*values)
        return pack_outputs(self.outputs, self._evaluate_point(self._convert_point(values, {})))

    def compute_interval(self, /, *arguments: Any, **keywords: Any) -> Any:
        """As a call, but return the type-reduced interval of each output in place of its middle.

        Parameters
        ----------
        *arguments, **keywords
            A value or an array for each input, as for a call.

        Returns
        -------
        tuple
            (low, high), or a named tuple of such pairs for several outputs. Both ends are the
            result for a type-1 output, under `nie-tan`, and where the default applies.

        Raises
        ------
        FuzzyError
            As for a call.
        """
        values, units = bind_arguments(self.inputs, arguments, keywords)
        if not _SCALAR_TYPES.issuperset(map(type, values)) and any(map(is_column, values)):
            columns = iter(
                self._create_evaluation(_INTERVALS, None).evaluate_columns(values, units)
            )
            results = [
                (next(columns),) * 2 if output.categories else tuple(islice(columns, 1, 3))
                for output in self.system.outputs
            ]
            return pack_outputs(self.outputs, results)
        point = self._convert_point(arguments, keywords)
        numbers, status_code = self.evaluator.get_layout(_INTERVALS)[1].evaluate_point(point)
        if status_code:
            raise make_point_error(self.system, point, status_code)
        ends = iter(numbers[len(self.outputs) :])
        results = [
            (get_category(output, value),) * 2 if output.categories else (next(ends), next(ends))
            for output, value in zip(self.system.outputs, numbers, strict=False)
        ]
        return pack_outputs(self.outputs, results)

    def explain(self, /, *arguments: Any, **keywords: Any) -> Explanation:
        """Explain one point: the memberships, the rules that fire, and each output's terms.

        Parameters
        ----------
        *arguments, **keywords
            A value for each input, as for a call; or a table and `row=`, an index from 0. Any
            input may be missing, and the point need not have a result.

        Returns
        -------
        Explanation

        Raises
        ------
        InputError
            If an input is not given or is invalid, or the table has no such row.
        """
        if len(arguments) == 1 and keywords.keys() == {"row"} and is_column(arguments[0]):
            arguments, keywords = self._select_row(arguments[0], keywords["row"]), {}
        point = self._convert_point(arguments, keywords, allows_missing=True)
        return build_explanation(self.rulebase, point, self.compute_trace(*point))

    def convert_rows(self, rows: Any) -> Any:
        """Convert a table to the inputs' units and codes.

        Parameters
        ----------
        rows
            As for `batch`.

        Returns
        -------
        array_like
            Rows by inputs. Plain numeric rows are returned unchanged.

        Raises
        ------
        InputError
            As for `batch`.
        """
        if needs_adapter(rows):
            return read_rows(rows, self.input_specs)
        if self._has_categories and (columns := split_rows(rows, self.input_specs)):
            return read_rows(columns, self.input_specs)
        return rows

    def to_array(self, rows: Any) -> FloatArray:
        """As `convert_rows`, but always return a float array.

        Parameters
        ----------
        rows
            As for `batch`.

        Returns
        -------
        numpy.ndarray
            Of shape (n, inputs), with NaN for a missing value.

        Raises
        ------
        InputError
            As for `batch`.
        """
        return fill_masked(
            self.evaluator.executor.batch_runner.validate_rows(self.convert_rows(rows))
        )

    def validate_inputs(self, /, *arguments: Any, **keywords: Any) -> list[float]:
        """Convert the arguments of one call to numbers.

        Parameters
        ----------
        *arguments, **keywords
            A single value for each input, as for a call.

        Returns
        -------
        list of float
            In the inputs' order, units and codes.

        Raises
        ------
        InputError
            If an input is not given, or is invalid.
        """
        return self._convert_point(arguments, keywords)

    def pack_result(self, values: Sequence[float]) -> Any:
        """Convert numbers to the result of a single call.

        Parameters
        ----------
        values
            A number or a class code for each output.

        Returns
        -------
        float, str or tuple
        """
        results: list[Any] = list(values)
        for index, classes in self._class_tables:
            results[index] = classes.get(results[index])
        return pack_outputs(self.outputs, results)

    def compute_trace(self, /, *arguments: Any, **keywords: Any) -> Trace:
        """Compute the intermediate values of one point, even if it has no result.

        Parameters
        ----------
        *arguments, **keywords
            A single value for each input, as for a call.

        Returns
        -------
        Trace

        Raises
        ------
        InputError
            If an input is not given, or is invalid.
        """
        point = self._convert_point(arguments, keywords, allows_missing=True)
        probe = self.evaluator.get_probe("trace", emit_trace, jit=False)
        return decode_trace(self.system, probe.evaluate_point(point)[0])

    def compute_strengths(
        self, rows: Any, output: str | None = None, *, normalized: bool = False
    ) -> FloatArray:
        """Compute the firing strengths of an output's rules; for type-2, each interval's middle.

        Parameters
        ----------
        rows
            As for `batch`.
        output
            The name of the output; by default, the first.
        normalized
            Whether to divide the strengths by their sum.

        Returns
        -------
        numpy.ndarray
            Of shape (n, rules). A row with an invalid input is NaN.

        Raises
        ------
        InputError
            If there is no such output, or as for `batch`.
        """
        position = resolve_name(output, self.outputs, "output")[0] if output else 0

        def emit_strengths(compiler: Compiler) -> list[int]:
            emit = compiler.emit_shares if normalized else compiler.emit_strengths
            mask, builder = compiler.status_registers[0], compiler.builder
            return [
                builder.emit_mask(x, mask, math.nan) for x in emit(self.system.outputs[position])
            ]

        probe = self.evaluator.get_probe(("strengths", position, normalized), emit_strengths)
        return probe.batch_runner.evaluate_rows(self.convert_rows(rows))

    def _select_row(self, table: Any, row: Any) -> Any:
        rows = self.to_array(table)
        if not (hasattr(row, "__index__") and -len(rows) <= row < len(rows)):
            raise InputError(f"row must be an index below {len(rows):,}, got {row!r:.60}")
        return rows[int(row)].tolist()

    def _convert_point(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any], allows_missing: bool = False
    ) -> list[float]:
        point = []
        values, units = bind_arguments(self.inputs, arguments, keywords)
        inputs = zip(self.system.inputs, self.input_specs, values, units, strict=True)
        for variable, spec, value, unit in inputs:
            x = convert_scalar(
                value, unit, spec._replace(is_optional=True) if allows_missing else spec
            )
            if variable.outside == "error" and (x < variable.range[0] or x > variable.range[1]):
                raise InputError(
                    f"{variable.name} = {x} is outside its range {list(variable.range)}"
                )
            point.append(x)
        return point

    def _create_evaluation(self, options: DetailOptions, threads: int | None) -> Evaluation:
        if options == NO_DETAILS and not self._has_categories:
            return Evaluation(self._evaluate_arrays, self.input_specs, self.output_specs, threads)
        layout, executor = self.evaluator.get_layout(options)
        return Evaluation(
            functools.partial(self._evaluate_arrays, options=options),
            self.input_specs,
            layout.specs,
            threads,
            encode_text if executor.native else encode_cells,
            has_details=options != NO_DETAILS,
        )

    def _evaluate_arrays(
        self, columns: Sequence[Any], threads: int | None, options: DetailOptions | None = None
    ) -> tuple[Any, list[str]]:
        """The `ArrayFunction` of this engine. With no `options`, the results are one array."""
        evaluator = self.evaluator
        layout, executor = evaluator.get_layout(options) if options else (None, evaluator.executor)
        monitor = BatchMonitor(evaluator, True)
        values = executor.batch_runner.evaluate_columns(columns, threads, monitor.observe_chunk)
        messages = monitor.describe_problems(values.size // len(values))
        return layout.decode_columns(values) if layout else values, messages

    def _wrap_categories(self, evaluate_codes: Callable[..., Any]) -> Callable[..., Any]:
        """Convert the categories around `evaluate_codes`, which returns None where it fails."""
        input_count, has_one_output = len(self.inputs), len(self.outputs) == 1
        categorical = [(v.index, v.categories) for v in self.system.inputs if v.categories]

        def evaluate_call(*arguments: Any, **keywords: Any) -> Any:
            if not keywords and len(arguments) == input_count:
                point = list(arguments)
                for index, categories in categorical:
                    point[index] = find_code(point[index], categories)
                if (result := evaluate_codes(*point)) is not None:
                    if not self._class_tables:
                        return result
                    return self.pack_result((result,) if has_one_output else result)
            return self._evaluate_call(*arguments, **keywords)

        return evaluate_call

    def _evaluate_call(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Handle keywords, arrays, categories, errors and `jit=False`.

        Positional floats and ints that have a result use the native entry point instead.
        """
        labels = tuple(keywords)
        if not arguments and (reorder := self._keyword_orders.get(labels)):
            return self(*reorder(keywords)) if len(labels) > 1 else self(reorder(keywords))
        values, units = bind_arguments(self.inputs, arguments, keywords)
        if labels and not arguments and not any(units):
            order = bind_arguments(self.inputs, (), dict(zip(labels, labels, strict=True)))[0]
            self._keyword_orders[labels] = operator.itemgetter(*order)
        if not (self._has_categories or any(units)) and are_plain_arrays(values):
            results, messages = self._evaluate_arrays(values, None)
            if messages:
                emit_warning(messages)
            return pack_outputs(self.outputs, results)
        if not _SCALAR_TYPES.issuperset(map(type, values)) and any(map(is_column, values)):
            evaluation = self._create_evaluation(NO_DETAILS, None)
            return pack_outputs(self.outputs, evaluation.evaluate_columns(values, units))
        return self.pack_result(self._evaluate_point(self._convert_point(arguments, keywords)))

    def _evaluate_point(self, point: list[float]) -> list[float]:
        results, status_code = self.evaluator.executor.evaluate_point(point)
        if status_code:
            raise make_point_error(self.system, point, status_code)
        return results
