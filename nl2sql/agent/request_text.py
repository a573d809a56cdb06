"""The request as the model sees it: a question, or an earlier one with its query and what to change."""

from nl2sql.context import Context
from nl2sql.sql.text import compact
from nl2sql.trace import labelled, lines


def request_turns(context: Context, hints: str) -> list[str]:
    """The user's and the model's by turns."""
    earlier = context.earlier
    if not earlier:
        return [lines(labelled("Question", context.question), hints)]
    if earlier.is_corrected:
        change = lines(labelled("That query is wrong", earlier.said), hints, "Write the corrected query.")
    else:
        change = lines(
            labelled("Follow-up", earlier.said), hints, "Change that query to answer the follow-up."
        )
    return [labelled("Question", earlier.question), compact(earlier.sql).replace("\n", "\n  "), change]


def request_in_brief(context: Context) -> str:
    earlier = context.earlier
    return f"{context.question} ({earlier.said})" if earlier and earlier.is_corrected else context.question
