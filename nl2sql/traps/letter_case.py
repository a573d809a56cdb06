"""Letter case. SQLite ignores it only from A to Z, and PostgreSQL's LIKE not at all."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.probes import Probes
from nl2sql.sql.parsed import Condition, ParsedQuery
from nl2sql.sql.positions import around, span
from nl2sql.sql.text import quote_string, tokens
from nl2sql.traps.rewrite import Rewrite


def ignore_case_in_like(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    for like in [] if parsed.dialect.like_ignores_case else parsed.tree.find_all(exp.Like):
        start, end = span(like.this)[1], span(like.expression)[0]
        for token in tokens(parsed.sql[start:end]):
            if token[0].upper() == "LIKE":
                problem = f"{parsed.dialect.name}'s LIKE tells capitals from small letters, unlike ILIKE."
                yield Rewrite(problem, [(start + token.start(), start + token.end(), "ILIKE")])


def ignore_case_of_every_letter(parsed: ParsedQuery, probes: Probes) -> Iterator[Rewrite]:
    """With REPLACE, so that the query still runs in any other client."""
    by_subject: dict[int, list[Condition]] = {}
    for condition in filter(lambda one: _means_any_case(one, parsed), parsed.conditions()):
        by_subject.setdefault(id(condition.subject), []).append(condition)
    for conditions in by_subject.values():
        others: dict[str, str] = {}
        for letter in "".join(condition.text for condition in conditions):
            other = letter.swapcase()
            if not (letter.isascii() or other.isascii()) and other != letter and letter not in others:
                others[other] = letter
        if others := {other: letter for other, letter in others.items() if len(other) == 1}:
            replacings = "".join(f", '{other}', '{letter}')" for other, letter in others.items())
            edits = around(conditions[0].subject, "REPLACE(" * len(others), replacings)
            table = str.maketrans(others)
            edits += [(*span(c.literal), quote_string(c.text.translate(table))) for c in conditions]
            other, letter = next(iter(others.items()))
            yield Rewrite(f"{parsed.dialect.name} does not take {other} and {letter} for one letter.", edits)


def _means_any_case(condition: Condition, parsed: ParsedQuery) -> bool:
    subject = condition.subject
    is_nocase = isinstance(subject, exp.Collate) and subject.expression.name.upper() == "NOCASE"
    is_folded = isinstance(subject, exp.Lower | exp.Upper) or is_nocase
    return condition.operator == "like" or (is_folded and condition.operator in ("eq", "neq"))
