"""What a reader should know before trusting an answer."""

from collections.abc import Callable, Sequence

from nl2sql.agent.actions import Observation
from nl2sql.agent.grounding import unsupported
from nl2sql.agent.loop import Loop
from nl2sql.databases.base import Database, Result, column_names
from nl2sql.databases.values import Link, mask, value_key
from nl2sql.errors import WriteRefusedError
from nl2sql.examples.example import UNREVIEWED, Match
from nl2sql.help import Help
from nl2sql.sql import single_quote_strings, without_numbered_aliases
from nl2sql.sqltext import normalise, shape, strings
from nl2sql.trace import QUERY
from nl2sql.words import one_line, shorten

FindLinks = Callable[[str], list[Link]]


def result_warnings(result: Result, notes: Help) -> list[str]:
    warnings = []
    if not result.rows:
        warnings.append("The query returned no rows. That may be the truth, or a condition may be wrong.")
    elif all(cell is None for row in result.rows for cell in row):
        warnings.append("The query returned only empty values, so its conditions may match no rows.")
    if result.truncated:
        warnings.append(f"Only the first {len(result.rows):,} rows are shown and recorded. --csv has all.")
    caveats = ((table, notes.table(table).caveat) for table in result.tables)
    return warnings + [f"Caveat on {table}: {one_line(caveat)}" for table, caveat in caveats if caveat]


def answer_warnings(
    question: str, loop: Loop, found: Observation, database: Database, find: FindLinks
) -> list[str]:
    assert found.result
    warnings = []
    if loop.answer and loop.answer.text:
        text = loop.answer.text
        names = [name for table, columns in column_names(database).items() for name in (table, *columns)]
        values = [text[link.start : link.end] for link in find(text)]
        if missing := unsupported(text, question, found.result, values, names):
            warnings.append(
                f"The answer mentions what is in neither the rows nor the question: {', '.join(missing)}."
            )
        if found.rows_shown < len(found.result.rows):
            warnings.append(f"The model worded its answer from the first {found.rows_shown} rows only.")
        if loop.replies[-1].cut_off:
            warnings.append("The worded answer was cut off at its limit. The rows are not affected.")
    else:
        reason = f"reached {loop.limit_reached}" if loop.limit_reached else "fell silent"
        warnings.append(f"The model {reason} before it answered. These are its last successful query's rows.")

    last_query = next(step for step in reversed(loop.steps) if step.action == QUERY)
    if normalise(last_query.input) != normalise(loop.sql or ""):
        warnings.append("The model's last query failed, so this answer rests on an earlier one.")
    if any(reply.prompt_may_be_cut for reply in loop.replies):
        warnings.append(
            "The server counted too few tokens for this prompt, so it may have truncated it. "
            "The model may not have seen all of the examples that are listed."
        )
    if any(isinstance(error, WriteRefusedError) for error in loop.errors):
        warnings.append("The model tried to change the database. That was refused, and nothing was changed.")
    return warnings


def plain_wording(result: Result) -> str:
    """Stands in where the model left rows but no words."""
    if len(result.rows) == 1:
        return shorten(", ".join("NULL" if cell is None else str(cell) for cell in result.rows[0]), 300)
    return f"The query returned {'more than ' * result.truncated}{len(result.rows):,} rows."


def is_covered(question: str, sql: str, shown: Sequence[Match], database: Database, find: FindLinks) -> bool:
    """Whether a stored example asks this question and runs this query, but for the question's own values.

    Similarity is not used: "most" and "fewest" are nearly the same to an embedder.
    """
    links = find(question)
    asked = [value_key(question[link.start : link.end]) for link in links]
    for match in shown:
        example = one_line(match.question)
        example_links = find(example)
        if match.is_builtin or UNREVIEWED in match.tags or not match.sql:
            continue
        if value_key(mask(example, example_links)) != value_key(mask(question, links)):
            continue
        swaps = dict(
            zip((value_key(example[link.start : link.end]) for link in example_links), asked, strict=False)
        )
        expected = without_numbered_aliases(single_quote_strings(match.sql, column_names(database)))
        literals = [value_key(text) for text in strings(expected)]
        every_value_used = all(old == new or old in literals for old, new in swaps.items())
        same_literals = [swaps.get(old, old) for old in literals] == [
            value_key(text) for text in strings(sql)
        ]
        if every_value_used and same_literals and shape(expected) == shape(without_numbered_aliases(sql)):
            return True
    return False
