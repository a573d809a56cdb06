"""Whether two queries give the same answer."""

from collections.abc import Sequence
from itertools import islice, product

from nl2sql.agent.transcript import Candidate
from nl2sql.engines.base import Cell
from nl2sql.sql.text import tokens

_MAX_DECIMALS = 15
# Many columns that hold the same values can be paired in very many ways.
_MAX_PAIRINGS = 100


def agree(first: Candidate, second: Candidate) -> bool:
    """Whether their results differ only in order, repeats, rounding or further columns."""
    if first.result.rows == second.result.rows:
        return True
    if not (first.result.rows and second.result.rows):
        return False
    decimals = min(_decimals(first), _decimals(second))
    narrow, wide = sorted((_columns(one, decimals) for one in (first, second)), key=len)
    choices = [[column for column in wide if set(column) == set(wanted)] for wanted in narrow]
    rows = set(zip(*narrow, strict=True))
    pairings = islice(product(*choices), _MAX_PAIRINGS)
    return any(set(zip(*columns, strict=True)) == rows for columns in pairings)


def seconded(candidate: Candidate, others: Sequence[Candidate]) -> int:
    """How many of the others agree with it."""
    return 0 if is_echo(candidate) else sum(agree(candidate, other) for other in others)


def is_echo(candidate: Candidate) -> bool:
    """Queries that give back the question's own value are bound to agree."""
    return any(finding.code == "echoed_value" for finding in candidate.findings)


def _decimals(candidate: Candidate) -> int:
    """How many the query has kept, if it rounds."""
    if not any(token[0].upper() == "ROUND" for token in tokens(candidate.sql)):
        return _MAX_DECIMALS
    floats = [cell for row in candidate.result.rows for cell in row if isinstance(cell, float)]
    return next((n for n in range(_MAX_DECIMALS) if all(round(f, n) == f for f in floats)), _MAX_DECIMALS)


def _columns(candidate: Candidate, decimals: int) -> list[list[Cell]]:
    def rounded(cell: Cell) -> Cell:
        # Sums of floats differ in their last digits with the order of the rows.
        return round(float(f"{cell:.12g}"), decimals) if isinstance(cell, float) else cell

    return [list(map(rounded, column)) for column in zip(*candidate.result.rows, strict=True)]
