"""Notes about values that may not be in the units that a rule-base expects."""

from collections.abc import Sequence

from fuzzylang.cli.console import print_message
lazy from fuzzylang.data.columns import ColumnSpec
lazy from fuzzylang.data.ranges import describe_outside, get_warning_bounds


def report_outside_point(specs: Sequence[ColumnSpec], point: Sequence[float]) -> None:
    """Print a note for each input of `point` that is outside its range and is used as given."""
    for spec, value in zip(specs, point, strict=True):
        low, high = get_warning_bounds(spec)
        if value < low or value > high:
            print_message(f"note: {describe_outside(spec, value)}")
