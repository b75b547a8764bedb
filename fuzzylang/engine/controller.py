"""An engine with the one state that a control loop may need: an output's previous result."""

import math
from typing import Any

lazy import numpy as np

from fuzzylang import ir
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.engine.details import NO_DETAILS, DetailOptions
from fuzzylang.engine.entry_points import EngineLike, to_engine
from fuzzylang.engine.evaluator import BatchMonitor, Evaluator
from fuzzylang.engine.row_errors import RowErrors, make_point_error
lazy from fuzzylang.data.arrays import FloatArray
lazy from fuzzylang.data.results import ResultColumn


class Controller:
    """Evaluates points in sequence, and holds an output's result where no rule fires.

    Where no rule fires for an output with `hold = true`, it returns the output's previous result.
    Before there is one, it returns what the engine returns.

    Parameters
    ----------
    engine
        An engine, a rule-base, or the path of a rule file.

    Raises
    ------
    RuleBaseError
        If the file cannot be loaded.
    """

    def __init__(self, engine: EngineLike) -> None:
        self.engine = to_engine(engine)
        system = self.engine.system
        held = [stage for stage in system.stages if isinstance(stage, ir.Output) and stage.hold]
        self._held_positions = [system.outputs.index(output) for output in held]
        self._defaults = [math.nan if output.default is None else output.default for output in held]
        self._evaluator = self.engine.evaluator
        if held:
            names = [output.name for output in held]
            self._evaluator = Evaluator(self.engine.rulebase, self.engine.jit, names)
        self.reset()

    def __reduce__(self) -> tuple[Any, ...]:
        return Controller, (self.engine,), {"_previous": list(self._previous)}

    def reset(self) -> None:
        """Discard the previous results."""
        self._previous = list(self._defaults)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Evaluate the next point.

        Parameters
        ----------
        *arguments, **keywords
            A single value for each input, by position or by name.

        Returns
        -------
        float, str or tuple
            As for a call of the engine.

        Raises
        ------
        FuzzyError
            If an input is invalid, or there is no result.
        """
        if not self._held_positions:
            return self.engine(*arguments, **keywords)
        point = self.engine.validate_inputs(*arguments, **keywords) + self._previous
        values, status_code = self._evaluator.executor.evaluate_point(point)
        for index, position in enumerate(self._held_positions):
            if not math.isnan(values[position]):
                self._previous[index] = values[position]
        if status_code:
            raise make_point_error(self.engine.system, point, status_code)
        return self.engine.pack_result(values)

    def evaluate(self, rows: Any) -> tuple[FloatArray, RowErrors]:
        """Evaluate the next rows, in order.

        Parameters
        ----------
        rows
            As for `Engine.batch`.

        Returns
        -------
        values, errors
            As for `Engine.evaluate`.

        Raises
        ------
        InputError
            As for `Engine.batch`.
        """
        if not self._held_positions:
            return self.engine.evaluate(rows)
        values, errors = self._evaluate_registers(rows, NO_DETAILS)
        return values.T, errors

    def get_result_specs(self, options: DetailOptions) -> tuple[ColumnSpec, ...]:
        """Describe the columns of `evaluate_details`.

        Parameters
        ----------
        options
            The columns to add for each output.

        Returns
        -------
        tuple of ColumnSpec
        """
        return self._evaluator.get_layout(options)[0].specs

    def evaluate_details(
        self, rows: Any, options: DetailOptions
    ) -> tuple[list[ResultColumn], RowErrors]:
        """As `evaluate`, but return result columns.

        Parameters
        ----------
        rows
            As for `Engine.batch`.
        options
            The columns to add for each output.

        Returns
        -------
        columns, errors
            A column for each of `get_result_specs(options)`, and the `RowErrors`.

        Raises
        ------
        InputError
            As for `Engine.batch`.
        """
        values, errors = self._evaluate_registers(rows, options)
        return self._evaluator.get_layout(options)[0].decode_columns(values), errors

    def _evaluate_registers(
        self, rows: Any, options: DetailOptions
    ) -> tuple[FloatArray, RowErrors]:
        runner = self._evaluator.executor.batch_runner
        table = self.engine.to_array(rows)
        # No result is infinite, so an infinite previous result marks the rows that need one.
        previous = np.full((len(self._held_positions), len(table)), np.inf)
        columns = [*table.T, *previous]
        # Each held output needs its own pass, since a later stage may read an earlier one.
        for index, position in enumerate(self._held_positions):
            results = np.append(self._previous[index], runner.evaluate_columns(columns)[position])
            latest = np.maximum.accumulate(np.arange(len(results)) * np.isfinite(results))
            previous[index], self._previous[index] = (
                results[latest[:-1]],
                float(results[latest[-1]]),
            )
        monitor = BatchMonitor(self._evaluator, False)
        runner = self._evaluator.get_layout(options)[1].batch_runner
        values = runner.evaluate_columns(columns, None, monitor.observe_chunk)
        return values, monitor.get_errors(len(table))
