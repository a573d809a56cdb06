"""How the model came to its answer, and whether its words keep to the rows."""

from collections.abc import Iterator

from nl2sql.agent.transcript import Candidate, Ending, Transcript
from nl2sql.checks.grounding import unsupported
from nl2sql.context import Context
from nl2sql.errors import WriteRefusedError
from nl2sql.examples.constants import is_observed
from nl2sql.findings import Finding
from nl2sql.linking.linker import Linker
from nl2sql.trace import QUERY


def ungrounded_wording(
    text: str, chosen: Candidate, transcript: Transcript, context: Context, linker: Linker
) -> list[Finding]:
    values = [text[link.start : link.end] for link in linker.links(text)]
    # It may name what the query asks for, in the spelling that a look around found.
    asked_for = (c.text for c in context.schema.parse_as_meant(chosen.sql).conditions())
    looks = [step for step in transcript.steps if step.is_look or step.action != QUERY]
    found = [one for one in asked_for if any(is_observed(one, look.observation) for look in looks)]
    known = "\n".join([context.question, *found])
    missing = ", ".join(unsupported(text, known, chosen.result, values, context.schema.all_names))
    message = f"The model's wording was left out. This is in neither the rows nor the question: {missing}."
    return [Finding.warning("ungrounded_wording", message)] if missing else []


def on_dialogue(
    chosen: Candidate, ending: Ending, transcript: Transcript, *, is_worded: bool
) -> Iterator[Finding]:
    """`is_worded` says whether the user gets the model's wording."""
    if text := ending.wording:
        if is_worded and chosen.rows_shown < len(chosen.result.rows):
            message = f"The model worded its answer from the first {chosen.rows_shown} rows only."
            yield Finding.warning("partial_wording", message)
        if is_worded and transcript.replies[-1].cut_off:
            message = "The worded answer was cut off at its limit. The rows are not affected."
            yield Finding.warning("wording_cut_off", message)
        queries = [step for step in transcript.steps if step.action == QUERY and step.source != "variant"]
        if queries[-1].failed and transcript.steps[-1].source != "variant":
            message = "The model's last query failed, so this answer rests on an earlier one."
            yield Finding.warning("last_query_failed", message)
    elif ending.limit_reached or text == "":
        reason = f"reached {ending.limit_reached}" if ending.limit_reached else "fell silent"
        message = f"The model {reason} before it answered. These are its last successful query's rows."
        yield Finding.warning("unfinished", message)

    if any(reply.prompt_may_be_cut for reply in transcript.replies):
        yield Finding.warning(
            "prompt_cut",
            "The server counted too few tokens for this prompt, so it may have truncated it. "
            "The model may not have seen all of the examples that are listed.",
        )
    if any(isinstance(error, WriteRefusedError) for error in transcript.errors):
        message = "The model tried to change the database. That was refused, and nothing was changed."
        yield Finding.warning("write_refused", message)
