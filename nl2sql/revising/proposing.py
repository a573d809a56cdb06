"""The edits that a follow-up or a correction asks for, as far as code can tell."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.linking.meaning import Meanings
from nl2sql.revising.draft import Draft
from nl2sql.revising.said import Said
from nl2sql.revising.said_figures import breakdown, function, once, other_column, share, sorting
from nl2sql.revising.said_values import values
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import normalise


@dataclass
class Proposal:
    sql: str
    is_sure: bool
    """Whether it stands for every word that was said, and can be read in no other way."""
    old_value: str | None = None
    """If all that changed is one value."""
    unread: Sequence[str] = ()


def propose(said: Said, parsed: ParsedQuery, context: Context, meanings: Meanings) -> list[Proposal]:
    """First with every change that the words may ask for. Unless that is sure, then with each alone."""
    steps = [once, sorting, breakdown, values, share, function, other_column]
    found = {normalise(parsed.sql): Proposal(parsed.sql, is_sure=False)}
    for some in [steps, *([step] for step in steps)] if said.reading else []:
        proposal = _after(some, Draft(copy(said), parsed, context, meanings))
        found.setdefault(
            normalise(proposal.sql), replace(proposal, is_sure=proposal.is_sure and some is steps)
        )
        if proposal.is_sure and len(found) > 1:
            break
    return list(found.values())[1:]


def _after(steps: Sequence[Callable[[Draft], None]], draft: Draft) -> Proposal:
    for step in steps:
        before = draft.said.left, draft.parsed
        try:
            step(draft)
        except InputError:
            draft.said.left, draft.parsed, draft.is_sure = *before, False
    unread, old_value = draft.said.unread, draft.old_value if draft.changes == 1 else None
    return Proposal(draft.parsed.sql, draft.is_sure and not unread, old_value, unread)
