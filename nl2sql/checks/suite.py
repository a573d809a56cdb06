"""What a reader should know before trusting an answer."""

from collections.abc import Callable

from nl2sql.agent.loop import Loop
from nl2sql.catalog.probes import Probes
from nl2sql.catalog.schema import Schema
from nl2sql.checks.data_traps import pitfalls
from nl2sql.checks.grounding import unsupported
from nl2sql.engines.base import Result
from nl2sql.errors import WriteRefusedError
from nl2sql.linking.values import Link
from nl2sql.trace import QUERY
from nl2sql.words import one_line


def result_warnings(sql: str, result: Result, probes: Probes, schema: Schema) -> list[str]:
    """Those that need no question."""
    warnings = []
    if not result.rows:
        warnings.append("The query returned no rows. That may be the truth, or a condition may be wrong.")
    elif result.is_empty:
        warnings.append("The query returned only empty values, so its conditions may match no rows.")
    if result.truncated:
        warnings.append(f"Only the first {len(result.rows):,} rows are shown and recorded. --csv has all.")
    warnings += pitfalls(schema.parse(sql), result, probes)
    caveats = ((table, schema.notes.table(table).caveat) for table in result.tables)
    return warnings + [f"Caveat on {table}: {one_line(caveat)}" for table, caveat in caveats if caveat]


def skipped(probes: Probes) -> list[str]:
    warning = (
        "Some checks on this answer were skipped, as the data is large. --effort high gives them longer."
    )
    return [warning] * probes.ran_out_of_time


def loop_warnings(loop: Loop, find: Callable[[str], list[Link]]) -> list[str]:
    """Those on how the model came to its answer, and on its words."""
    assert loop.chosen
    context, result, warnings = loop.attempts.context, loop.chosen.result, []
    if loop.answer and loop.answer.text:
        text = loop.answer.text
        columns = context.schema.column_names
        names = [name for table, own in columns.items() for name in (table, *own)]
        values = [text[link.start : link.end] for link in find(text)]
        if missing := unsupported(text, context.question, result, values, names):
            warnings.append(
                f"The answer mentions what is in neither the rows nor the question: {', '.join(missing)}."
            )
        if loop.chosen.found.rows_shown < len(result.rows):
            warnings.append(
                f"The model worded its answer from the first {loop.chosen.found.rows_shown} rows only."
            )
        if loop.replies[-1].cut_off:
            warnings.append("The worded answer was cut off at its limit. The rows are not affected.")
        queries = [step for step in loop.attempts.steps if step.action == QUERY and step.source != "variant"]
        if queries[-1].failed and loop.attempts.steps[-1].source != "variant":
            warnings.append("The model's last query failed, so this answer rests on an earlier one.")
    elif loop.limit_reached or loop.answer:
        reason = f"reached {loop.limit_reached}" if loop.limit_reached else "fell silent"
        warnings.append(f"The model {reason} before it answered. These are its last successful query's rows.")

    if any(reply.prompt_may_be_cut for reply in loop.replies):
        warnings.append(
            "The server counted too few tokens for this prompt, so it may have truncated it. "
            "The model may not have seen all of the examples that are listed."
        )
    if any(isinstance(error, WriteRefusedError) for error in loop.attempts.errors):
        warnings.append("The model tried to change the database. That was refused, and nothing was changed.")
    return warnings
