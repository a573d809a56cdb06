"""How an example's last query relies on its earlier steps, and so whether it may be run without them.

Every earlier query must be accounted for: it shows how a column is written, or a later query uses what it
returns today. One that is not was part of the answer, or returned something else when it was copied from.
Where that cannot be told, the model follows the example, which is slower but safe.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from nl2sql.examples.constants import is_cell, is_observed, is_said, written_rows
from nl2sql.examples.rehearsal import Rehearsal, Rehearsed
from nl2sql.linking.figures import unsourced_figures
from nl2sql.sql.parsed import aggregates
from nl2sql.words import has_word, leading_number, overlap


@dataclass
class Obstacle:
    kind: Literal["stale", "partial", "unused", "unsure"]
    """An `unused` step is either of the first two."""
    reason: str


def obstacle_to_reuse(example: Rehearsal) -> Obstacle | None:
    """The gravest, if there is one."""
    order = ["stale", "partial", "unused", "unsure"]
    return min(_obstacles(example), key=lambda found: order.index(found.kind), default=None)


def ends_in_words(example: Rehearsal) -> bool:
    """Whether its Final Answer puts together what several queries found."""
    obstacle = obstacle_to_reuse(example) if example.trace.answer else None
    return obstacle is not None and obstacle.kind in ("partial", "unused")


def _obstacles(example: Rehearsal) -> Iterator[Obstacle]:
    if example.last is None:
        yield Obstacle("unsure", "it runs no query")
        return
    for number, look in enumerate(example.looks, 1):
        if stale := _gone(look, example):
            yield Obstacle("stale", f"it uses {stale[0]}, which step {number} no longer returns")
        elif look.is_query:
            yield from _of_query(look, number, example, example.last)
    if figures := _worked_out(example, example.last):
        yield Obstacle("partial", f"its last query does not give the {figures[0]} of its Final Answer")


def _of_query(look: Rehearsed, number: int, example: Rehearsal, last: Rehearsed) -> Iterator[Obstacle]:
    taken, question = example.taken_after(look), example.trace.question
    used = [[any(is_cell(constant, cell) for constant in taken) for cell in row] for row in look.rows]
    is_unchanged = written_rows(look.stored.observation) == look.rows
    unsure = Obstacle("unsure", f"what it takes from step {number} may have changed")
    unused = Obstacle("unused", f"no later query uses what step {number} returns today")

    if look.result is None:
        yield unsure
    elif is_survey(look):
        # A text picked from a list means what it did. A number beside it is a key, which may have moved.
        keys = [c for c in taken if leading_number(c) is not None and not is_said(c, question)]
        if not (any(map(any, used)) or _shows_a_column_of(look, last)):
            yield unused
        elif keys and len(look.result.columns) > 1 and not is_unchanged:
            yield unsure
    elif not any(map(any, used)):
        yield unused
    elif named := _named_in_answer(look, example):
        yield Obstacle("partial", f"its Final Answer gives {named}, which step {number} found")
    elif not is_unchanged and (
        look.result.truncated or not all(map(any, used)) or _has_strays(look, example)
    ):
        yield unsure


def is_survey(look: Rehearsed) -> bool:
    """Whether it only shows some rows or values, and does not pick or work out any."""
    tree = look.parsed.tree
    conditions = tree.find(exp.Where, exp.Having) and look.constants
    picks = conditions or (tree.find(exp.Order) and tree.find(exp.Limit)) or aggregates(tree)
    return not picks


def _shows_a_column_of(look: Rehearsed, last: Rehearsed) -> bool:
    """Whether the last query works on what the look shows. If it only lists it too, both are answers."""
    if look.parsed.tree.is_star:
        return bool(look.result and last.parsed.columns() and {*look.result.tables} & _tables_of(last))
    worked_on = (c for c in last.parsed.tree.find_all(exp.Column) if not isinstance(c.parent, exp.Select))
    return bool(look.parsed.columns() & set(map(last.parsed.resolve, worked_on)))


def _tables_of(step: Rehearsed) -> set[str]:
    return {ref.table for ref in step.parsed.columns()}


def _gone(look: Rehearsed, example: Rehearsal) -> list[str]:
    """The later constants that its stored observation has, and today's has not."""
    copied = (c for c in example.taken_after(look) if is_observed(c, look.stored.observation))
    return [
        constant
        for constant in copied
        if not is_said(constant, example.trace.question)
        and look.observation
        and not (look.holds(constant) or is_observed(constant, look.observation))
    ]


def unexplained(example: Rehearsal) -> list[str]:
    """The last query's constants that neither the question nor any step gives today."""
    return [
        constant
        for constant in (example.last.constants if example.last else [])
        if not is_said(constant, example.trace.question)
        and not any(constant in look.constants or look.holds(constant) for look in example.looks)
    ]


def _has_strays(look: Rehearsed, example: Rehearsal) -> bool:
    """Whether more may have been copied than still matches: one id of a list, or one end of a range."""
    assert example.last
    strays, conditions = unexplained(example), example.last.parsed.conditions()
    fed = [condition.subject for condition in conditions if look.holds(condition.text)]
    if any(condition.text in strays and condition.subject in fed for condition in conditions):
        return True
    cells = (cell for row in look.rows for cell in row if isinstance(cell, int | float))
    has_spare_figure = any(not any(is_cell(c, cell) for c in example.last.constants) for cell in cells)
    return has_spare_figure and any(leading_number(stray) is not None for stray in strays)


def _named_in_answer(look: Rehearsed, example: Rehearsal) -> str:
    """The full spelling of what was searched for does not count: that only repeats the question."""
    trace = example.trace
    for text in (cell for row in look.rows for cell in row if isinstance(cell, str) and cell):
        is_known = is_said(text, trace.question) or any(overlap(text, sought) for sought in look.constants)
        if has_word(trace.answer, text) and not is_known:
            return text
    return ""


def _worked_out(example: Rehearsal, last: Rehearsed) -> list[str]:
    """The figures of the Final Answer that its author did not read off the last query's rows."""
    trace = example.trace
    known = f"{trace.question} {' '.join(last.constants)} {last.stored.observation}"
    figures = unsourced_figures(trace.answer, known)
    if not figures or last.result is None:
        return figures
    cells = [str(cell) for row in last.rows for cell in row]
    missing = unsourced_figures(trace.answer, " ".join([known, *cells, str(len(last.rows))]))
    # With no observation to go by, one figure for one cell is what that cell used to be.
    has_aged = not last.stored.observation and len(cells) == len(figures) == 1
    return [] if has_aged else missing
