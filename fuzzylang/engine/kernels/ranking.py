"""Kernels that rank rules and terms, for labels and reasons."""

from collections.abc import Sequence

from fuzzylang.engine.program import RegisterFile
from fuzzylang.kernel_records import kernel_record

NO_INDEX = -1.0


@kernel_record
class Candidate:
    score: int
    index: int


@kernel_record
class RankSelection:
    score: int
    index: int
    previous_score: int
    previous_index: int
    candidates: Sequence[Candidate]


def select_next_rank(operation: RankSelection, registers: RegisterFile) -> None:
    """Write the candidate that follows the previous one, by descending score and then by index.

    The index is `NO_INDEX` if no such candidate has a positive score.
    """
    for row in range(registers.row_count):
        registers[operation.score][row] = 0.0
        registers[operation.index][row] = NO_INDEX
    for candidate in operation.candidates:
        for row in range(registers.row_count):
            score, index = registers[candidate.score][row], registers[candidate.index][row]
            best_score, best_index = (
                registers[operation.score][row],
                registers[operation.index][row],
            )
            is_selected = _is_ranked_before(
                score, index, best_score, best_index
            ) & _is_ranked_before(
                registers[operation.previous_score][row],
                registers[operation.previous_index][row],
                score,
                index,
            )
            registers[operation.score][row] = score if is_selected else best_score
            registers[operation.index][row] = index if is_selected else best_index


def _is_ranked_before(score: float, index: float, other_score: float, other_index: float) -> bool:
    return (score > other_score) | ((score == other_score) & (index < other_index))


def look_up_index(index: float, table: Sequence[float]) -> float:
    """Return `table[index]`, or `NO_INDEX` for `NO_INDEX`."""
    return table[int(index)] if index >= 0.0 else NO_INDEX


def select_first_index(first: float, second: float) -> float:
    """Return `first`, unless it is `NO_INDEX`."""
    return first if first >= 0.0 else second
