"""The declaration of the records that kernels read. `engine/program.py` describes kernels."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(eq_default=False)
def kernel_record[T](cls: type[T]) -> type[T]:
    """A row of a constant table."""
    return dataclass(slots=True, eq=False, repr=False, match_args=False)(cls)
