"""The written numbers of a shape or a partition, as one sequence."""

from collections.abc import Sequence
from typing import Any

from fuzzylang.model import Partition, Term


def _get_shape_numbers(item: Term | Partition) -> tuple[float, ...]:
    if isinstance(item, Partition):
        return item.peaks
    return item.parameters + (item.lower.parameters if item.lower else ())


def get_lower_slots(item: Term | Partition) -> dict[str, int]:
    """Return the index in `get_numbers` of `lower_height` and `lower_lag`, where they are set."""
    fields = (field for field in ("lower_height", "lower_lag") if getattr(item, field) is not None)
    return {field: slot for slot, field in enumerate(fields, len(_get_shape_numbers(item)))}


def get_numbers(item: Term | Partition) -> tuple[float, ...]:
    """Return the peaks or parameters, those of the lower shape, the lower height and the lag."""
    return (*_get_shape_numbers(item), *(getattr(item, field) for field in get_lower_slots(item)))


def get_changed_fields(item: Term | Partition, numbers: Sequence[float]) -> dict[str, Any]:
    """Return the fields with which `get_numbers(item)` would be `numbers`."""
    fields: dict[str, Any] = {field: numbers[slot] for field, slot in get_lower_slots(item).items()}
    if isinstance(item, Partition):
        return fields | {"peaks": tuple(numbers[: len(item.peaks)])}
    count = len(item.parameters)
    if item.lower:
        parameters = tuple(numbers[count : count + len(item.lower.parameters)])
        fields["lower"] = item.lower.replace_unchecked(parameters=parameters)
    return fields | {"parameters": tuple(numbers[:count])}
