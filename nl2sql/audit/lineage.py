"""The queries that the model wrote on its way to an answer, each with the prompt that it had."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from nl2sql.agent.prompt import Part
from nl2sql.runlog.record import Run
from nl2sql.trace import QUERY
from nl2sql.words import one_line


@dataclass
class Written:
    sql: str
    prompt: list[Part]
    as_run: str
    """The same query, once mended."""


def with_only(parts: Sequence[Part], example_ids: Collection[str]) -> list[Part]:
    return [part for part in parts if part.example_id is None or part.example_id in example_ids]


def opening_prompt(run: Run) -> list[Part]:
    return [part for part in run.prompt if part.kind not in ("reply", "observation")]


def lineage(run: Run) -> list[Written]:
    """The query behind the answer. If it was a repair, the first one that the model had seen comes before."""
    opening, written = opening_prompt(run), list[Written]()
    for step in run.steps:
        if step.is_look:
            continue
        if step.source == "mended":
            written[-1].as_run = step.input
        elif step.action == QUERY and step.source in ("model", "variant", "starter"):
            written.append(Written(step.input, run.prompt[: len(opening) + 2 * step.turn], step.input))
    if len(run.first_examples) < len(run.examples):
        # The model started afresh, and never saw its first try again.
        first_try = written.pop(0)
        first_try.prompt = with_only(first_try.prompt, run.first_examples)
        if all(query.as_run != run.written_sql for query in written):
            return [first_try]

    final = next(query for query in written if query.as_run == run.written_sql)
    said = [one_line(part.text) for part in final.prompt if part.kind == "reply" and not part.example_id]
    seen = (query for text in said for query in written if text.endswith(one_line(query.as_run)))
    first = next(seen, None)
    return [first, final] if first else [final]
