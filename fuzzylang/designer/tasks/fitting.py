"""Reading a table, measuring a rule-base's errors on it, and tuning and learning from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fuzzylang import language
from fuzzylang.data.arrays import FloatArray
from fuzzylang.designer.concurrency import report_progress
from fuzzylang.designer.figures import Figure, build_axis
from fuzzylang.designer.tasks.engines import compile_text
from fuzzylang.designer.training import Proposal
from fuzzylang.diagnostics import FuzzyError, InputError
from fuzzylang.language.editing.buffer import parse_rulebase
from fuzzylang.model import RuleBase
from fuzzylang.plot.data.colors import BLUE, GRAY, RED
from fuzzylang.plot.data.variables import format_value
lazy from fuzzylang import tables
lazy from fuzzylang.data.columns import get_input_specs
lazy from fuzzylang.data.matching import name_columns
lazy from fuzzylang.learning import Fit, learn, tune
lazy from fuzzylang.learning.core.datasets import Dataset, find_named_outputs, match_targets
lazy from fuzzylang.learning.core.results import compute_rmse

_MAX_PLOTTED_ROWS = 2000
_WORST_ROW_COUNT = 8


class ErrorReport(NamedTuple):
    """How well one output fits a table."""

    summary: str
    figure: Figure
    worst_rows: list[tuple[str, dict[str, float]]]
    """A description and the inputs of each of the rows with the largest errors."""


@contextmanager
def hide_directory(path: Path) -> Iterator[None]:
    """Remove the temporary directory of an upload from the message of any `FuzzyError`."""
    try:
        yield
    except FuzzyError as error:
        raise FuzzyError(str(error).replace(str(path), path.name)) from None


def read_column_names(path: Path) -> list[str]:
    """Return the header of a table."""
    with hide_directory(path), tables.open_table(path, []) as table:
        if not (names := list(filter(None, table.header))):
            raise InputError(f"{path.name} has no header with column names.")
        return names


def _read_rows(
    rulebase: RuleBase, path: Path, output: str | None = None
) -> tuple[FloatArray, dict[str, FloatArray], list[str]]:
    """Return the inputs, the targets of `output` or of all that have a column, and the notes."""
    inputs = get_input_specs(rulebase)
    with hide_directory(path):
        with tables.open_table(path, rulebase.inputs) as header:
            names = [output] if output else find_named_outputs(rulebase, header.labels)
        targets = match_targets(rulebase, names or [item.name for item in rulebase.outputs])
        table = tables.read(path, [*inputs, *targets.values()])
    columns = dict(zip(targets, table.values.T[len(inputs) :], strict=True))
    return table.values[:, : len(inputs)], columns, table.notes


def measure_errors(versions: dict[str, str], path: Path, output_name: str) -> ErrorReport:
    """Compare an output with its column, for each text in `versions`, whose keys are titles."""
    summaries, traces = [], list[dict[str, Any]]()
    for (title, text), color in zip(versions.items(), (BLUE, RED), strict=False):
        engine = compile_text(text)
        output = engine.system.get_output(engine.system.variable_indices[output_name])
        rows, targets, notes = _read_rows(engine.rulebase, path, output_name)
        has_target = ~np.isnan(targets[output_name])
        rows, expected = rows[has_target], targets[output_name][has_target]
        if not len(rows):
            raise InputError(f"{path.name} has no row with a value for {output_name}.")
        actual = engine.evaluate(rows)[0].reshape(len(rows), -1)[
            :, engine.outputs.index(output_name)
        ]
        has_result = ~np.isnan(actual)
        if output.categories:
            errors = (actual != expected).astype(float)
            summary = f"{title}: accuracy {1 - errors.mean():.1%}"
            counts = [int(errors[expected == code].sum()) for code in output.codes]
            traces.append({"type": "bar", "y": counts, "name": title, "marker": {"color": color}})
        else:
            errors = np.where(has_result, abs(actual - expected), np.inf)
            rmse = compute_rmse([title], actual[has_result], expected[has_result, None])
            summary = f"{title}: RMSE {rmse[title]:.4g}" if rmse else f"{title}: no results"
            shown = slice(None, None, 1 + len(rows) // _MAX_PLOTTED_ROWS)
            points = {"x": expected[shown].tolist(), "y": actual[shown].tolist(), "name": title}
            marker = {"color": color, "size": 6, "opacity": 0.65}
            traces.append(points | {"mode": "markers", "marker": marker})
        missing_count = int((~has_result).sum())
        summaries.append(summary + f", {missing_count:,} with no result" * bool(missing_count))
    worst_rows = [
        (
            f"expected {format_value(output, expected[index])}, got "
            + (format_value(output, actual[index]) if has_result[index] else "no result"),
            dict(zip(engine.inputs, rows[index].tolist(), strict=True)),
        )
        for index in np.argsort(-errors, kind="stable")[:_WORST_ROW_COUNT]
        if errors[index]
    ]
    axis = build_axis(output)
    label = axis["title"]["text"]
    if output.categories:
        layout = {"xaxis": axis, "yaxis": {"title": {"text": "misclassified rows"}}}
    else:
        ends = [float(expected.min()), float(expected.max())]
        line = {"color": GRAY, "width": 1, "dash": "dot"}
        traces.append({"x": ends, "y": ends, "mode": "lines", "line": line, "showlegend": False})
        layout = {
            "xaxis": {"title": {"text": f"{label} in the table"}},
            "yaxis": {"title": {"text": f"{label} from the rules"}},
        }
    summary = " · ".join([f"{len(rows):,} rows", *summaries, *notes])
    return ErrorReport(summary, {"data": traces, "layout": layout}, worst_rows)


def tune_text(text: str, path: Path, move: Sequence[str]) -> Proposal:
    """Tune the parts `move` of a text to a table."""
    rulebase = parse_rulebase(text)
    rows, targets, _ = _read_rows(rulebase, path)
    fit = tune(rulebase, rows, targets, move=move, progress=report_progress)
    return Proposal(language.rewrite(text, fit.rulebase), format_report(fit), text)


def learn_text(path: Path, target: str, method: str | None) -> Proposal:
    """Learn a rule-base that predicts the column `target` from the others."""
    with hide_directory(path):
        table = tables.read(path, [target], others=True, infer_categories=True)
    column_names = name_columns(table.header)
    names = [column_names[position] for position in table.positions]
    if len(names) < 2:
        raise InputError(f"{path.name} has no column for an input, beside the target.")
    X, Y = table.values[:, :-1], table.values[:, -1:]
    dataset = Dataset(X, Y, names[:-1], names[-1:], table.units, categories=table.categories)
    fit = learn(dataset, None, method=method, progress=report_progress)
    header = "".join(f"# {line}\n" for line in str(fit).splitlines())
    return Proposal(header + (fit.text or language.dumps(fit.rulebase)), format_report(fit), None)


def format_report(fit: Fit) -> str:
    """Return the report of a fit, followed by its notes."""
    return "\n".join([str(fit), *(f"note: {note}." for note in fit.notes)])
