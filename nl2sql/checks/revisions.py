"""A follow-up or a correction: whether the query makes the change, and keeps the rest of the request."""

from collections.abc import Iterator
from dataclasses import replace

from nl2sql.checks.question_values import ignored_values
from nl2sql.checks.question_words import unused_names
from nl2sql.context import Context
from nl2sql.findings import Finding
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.syntax import canonical
from nl2sql.words import content_words, name_words

UNCHANGED = "unchanged"


def as_last_said(context: Context) -> Context:
    """For the hints about a query's form. "How many ...? Then: who were they?" asks for no count."""
    if not context.earlier or context.earlier.is_corrected:
        return context
    return replace(context, question=context.earlier.said, mentions=context.said_mentions)


def on_revision(parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    """The earlier query stands for the earlier part of the request, some of whose values may be replaced."""
    earlier = context.earlier
    assert earlier
    before = context.schema.parse_as_meant(earlier.sql)
    if canonical(before.sql, before.dialect) == canonical(parsed.sql, parsed.dialect):
        yield Finding.error(UNCHANGED, "The query is the same as before, so nothing has changed.")
        return
    # A value that the query had may be named in order to be rid of it.
    had = [condition.text for condition in before.conditions()]
    new = [one for one in context.said_mentions if not any(map(one.is_written_as, had))]
    for finding in ignored_values(parsed, replace(context, question=earlier.said, mentions=new)):
        # A correction may well quote the wrong answer.
        yield Finding.hint(finding.code, finding.message) if earlier.is_corrected else finding
    if earlier.is_corrected:
        # A column that the query had may be named in order to be rid of it too.
        new_names = set(unused_names(earlier.said, before))
        for name in sorted(new_names.intersection(unused_names(earlier.said, parsed))):
            yield Finding.hint("name_not_used", f"The query uses nothing called {name}.")
    else:
        yield from _lost_conditions(before, parsed, context)


def _lost_conditions(before: ParsedQuery, parsed: ParsedQuery, context: Context) -> Iterator[Finding]:
    assert context.earlier
    said = content_words(context.earlier.said)
    for old in before.conditions():
        if old.ref and old.ref not in parsed.columns():
            is_named = said & content_words(" ".join([*name_words(old.ref.column), old.text]))
            if not is_named and old.ref.table in {ref.table for ref in parsed.columns()}:
                yield Finding.hint("condition_lost", f"The query no longer has the condition on {old.ref}.")
