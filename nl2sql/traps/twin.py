"""A query's careful twin: the query as a person would mean it. A trap bites if the twin's rows differ."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from nl2sql.catalog.probes import Probes
from nl2sql.engines.base import Cell, Result, Row
from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import Edit
from nl2sql.traps import (
    beside,
    brackets,
    dates,
    division,
    grouping,
    letter_case,
    mixed_types,
    nulls,
    text_numbers,
)
from nl2sql.traps.rewrite import Rewriter
from nl2sql.words import listed, one_line, shorten


@dataclass(frozen=True)
class Trap:
    code: str
    rewriter: Rewriter
    mending: str
    """What the audit says was done."""
    subject: str
    """What was not checked, if its twin could not be run."""


# Each works on what those before it made: text that becomes a number may then be divided, or be missing.
TRAPS = (
    Trap(
        "numbers_as_text",
        beside.use_values,
        "A column's values were used, not its text.",
        "values kept as text",
    ),
    Trap(
        "part_of_period",
        dates.take_whole_periods,
        "A day, month or year was taken whole.",
        "the ends of date ranges",
    ),
    Trap(
        "flags_as_text",
        mixed_types.read_flags,
        "Words for true and false were read as such.",
        "words for true and false",
    ),
    Trap(
        "numbers_as_text",
        text_numbers.read_text_as_numbers,
        "Text was read as numbers.",
        "numbers kept as text",
    ),
    Trap(
        "text_with_number",
        mixed_types.compare_as_numbers,
        "Text was compared as a number.",
        "text compared with numbers",
    ),
    Trap("letter_case", letter_case.ignore_case_in_like, "Letter case was ignored.", "letter case"),
    Trap("letter_case", letter_case.ignore_case_of_every_letter, "Letter case was ignored.", "letter case"),
    Trap(
        "equals_null", nulls.ask_is_null, "Missing values were asked for with IS.", "a comparison with NULL"
    ),
    Trap(
        "not_in_null",
        nulls.ignore_missing_in_lists,
        "Missing values were left out of a list.",
        "missing values under NOT IN",
    ),
    Trap("or_and", brackets.bracket_values, "A column's values were put in brackets.", "OR beside AND"),
    Trap(
        "ungrouped_column",
        grouping.group_by_what_is_shown,
        "The figure was worked out for each value shown.",
        "a column that is not grouped",
    ),
    Trap(
        "integer_division",
        division.keep_fractions,
        "A division was made to keep its fraction.",
        "the division of whole numbers",
    ),
    Trap("integer_division", division.drop_fractions, "A division was made whole.", "division into bands"),
    Trap(
        "nulls_first",
        nulls.sort_missing_last,
        "Missing values were sorted last.",
        "missing values in the sorting",
    ),
)
# A factor of 1.0 changes the precision of PostgreSQL's quotients, but not by this much.
_TOLERANCE = 1e-6


@dataclass
class Twin:
    sql: str
    rows: list[Row]
    problems: dict[Trap, str] = field(default_factory=dict)
    """The traps that bite. With none, this is the query itself."""
    unchecked: list[Trap] = field(default_factory=list)

    def findings(self) -> list[Finding]:
        cells = (", ".join("NULL" if cell is None else _short(cell) for cell in row) for row in self.rows[:3])
        more = f" and {len(self.rows) - 3:,} more rows" if self.rows[3:] else ""
        figure = f"Read as a person would mean it, the query gives {'; '.join(cells) or 'no rows'}{more}."
        found = [Finding.warning(trap.code, f"{problem} {figure}") for trap, problem in self.problems.items()]
        if subjects := list(dict.fromkeys(trap.subject for trap in self.unchecked)):
            found.append(Finding.warning("not_checked", f"This could not be checked: {listed(subjects, 5)}."))
        return found


def careful_twin(parsed: ParsedQuery, result: Result, probes: Probes, seconds: float = 0) -> Twin:
    """`seconds` is how long the query took. Each twin gets twice that, or none could be run on large data."""
    # All are rewritten at once, as one trap that lets no row through would hide the others.
    twin = _rewritten(parsed, TRAPS, probes, seconds)
    itself = Twin(parsed.sql, result.rows, unchecked=twin.unchecked)
    if not twin.problems:
        return itself
    is_ordered = bool(parsed.tree.args.get("order")) and any(
        t.code == "numbers_as_text" for t in twin.problems
    )
    own = probes.all_rows(parsed.sql) if result.truncated else result.rows
    if own is None or _agree(own, twin.rows, is_ordered):
        return itself
    if not _agree(own, probes.all_rows(parsed.sql) or own, is_ordered):
        return itself  # It depends on chance or on the clock.
    for trap in list(twin.problems) if len(twin.problems) > 1 else []:
        fewer = _rewritten(parsed, [other for other in twin.problems if other is not trap], probes, 0)
        if fewer.problems and _agree(fewer.rows, twin.rows, is_ordered):
            twin = fewer
    twin.unchecked = itself.unchecked
    return twin


def _rewritten(parsed: ParsedQuery, traps: Sequence[Trap], probes: Probes, seconds: float) -> Twin:
    twin = Twin(parsed.sql, [])
    for trap in traps:
        if rewrites := list(trap.rewriter(parsed, probes)):
            probes.seconds_left = max(probes.seconds_left, 2 * seconds)
            rewritten = parsed.edited(_apart([rewrite.edits for rewrite in rewrites]))
            if (rows := probes.all_rows(rewritten.sql)) is None:
                twin.unchecked.append(trap)
            else:
                parsed, twin.sql, twin.rows = rewritten, rewritten.sql, rows
                twin.problems[trap] = rewrites[0].problem
    return twin


def _apart(rewrites: list[list[Edit]]) -> list[Edit]:
    """Without a rewrite that falls inside text that another replaces."""
    kept: list[Edit] = []
    for edits in rewrites:
        if not any(start < b and a < end for start, end, _ in edits for a, b, _ in kept):
            kept += edits
    return kept


def _agree(rows: list[Row], others: list[Row], is_ordered: bool) -> bool:
    if rows == others or len(rows) != len(others):
        return rows == others
    both = [[list(map(_value, row)) for row in one] for one in (rows, others)]
    for one in [] if is_ordered else both:
        one.sort(key=lambda row: [f"{cell:.5g}" if isinstance(cell, float) else repr(cell) for cell in row])
    return all(map(_is_same, chain(*both[0]), chain(*both[1])))


def _value(cell: Cell) -> float | str | None:
    """'12', 12 and 12.0 read the same."""
    is_word = cell is None or (isinstance(cell, str) and not re.fullmatch(r"-?\d+(\.\d+)?", cell))
    return cell if is_word else float(cell or 0)


def _is_same(cell: Cell, other: Cell) -> bool:
    are_fractions = isinstance(cell, float) and isinstance(other, float) and cell % 1 and other % 1
    return math.isclose(cell, other, rel_tol=_TOLERANCE) if are_fractions else cell == other  # type: ignore[arg-type]


def _short(cell: Cell) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else shorten(one_line(str(cell)), 40)
