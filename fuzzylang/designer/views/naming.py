"""Names for new declarations."""

from collections.abc import Container
from itertools import count


def make_unique_name(prefix: str, used: Container[str]) -> str:
    """Return `prefix` with the least number that gives a name not in `used`."""
    return next(name for number in count(1) if (name := f"{prefix}{number}") not in used)
