"""The input and the result type of the heuristics that diagnose a parse failure."""

from collections.abc import Iterator

from fuzzylang.language.nodes import Node
from fuzzylang.language.parser import ParseFailure
from fuzzylang.language.statement import Statement

Causes = Iterator[tuple[int, str, str]]
"""A token index, a message and a hint for each cause. An empty string selects the default."""


class FailureContext:
    """The tokens around a parse failure.

    Parameters
    ----------
    statement
        The statement that failed to parse.
    failure
        The result of the parser.
    keyword
        The result of `infer_statement_keyword`.
    """

    def __init__(self, statement: Statement, failure: ParseFailure, keyword: str) -> None:
        # The padding makes indices up to four before the start or past the end return "".
        self.tokens = (*statement.tokens, "", "", "", "")
        self.types = (*statement.token_types, "", "", "", "")
        self.index, self.expected = failure
        self.keyword = keyword
        self.previous, self.token, self.next = (
            self.tokens[self.index + step] for step in (-1, 0, 1)
        )
        self.has_then = "THEN" in self.types
        self.in_conclusions = not {"THEN", "OTHERWISE", "ALWAYS"}.isdisjoint(
            self.types[: self.index]
        )
        self._statement = statement

    def get_source_from(self, index: int) -> str:
        """Read the statement's text from a token on.

        Parameters
        ----------
        index
            The token's index.

        Returns
        -------
        str
            The text, with its original spacing.
        """
        start, _ = self._statement.get_offsets(Node.from_token(index))
        return self._statement.text[start:]
