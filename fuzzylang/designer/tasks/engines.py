"""The compiled engine of a text."""

from functools import lru_cache

from fuzzylang.engine import Engine
from fuzzylang.language.editing.buffer import parse_rulebase


@lru_cache(maxsize=2)
def compile_text(text: str) -> Engine:
    """Return the engine of a valid text. The cache serves a slider, which changes only inputs."""
    return Engine(parse_rulebase(text))
