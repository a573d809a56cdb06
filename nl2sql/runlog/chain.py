"""The runs that led to a follow-up or a correction."""

from collections.abc import Callable

from nl2sql.errors import InputError
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Link, Run


def chain_before(run: Run, log: RunLog, as_shown: Callable[[Run], Run]) -> list[Link]:
    """The first one first. It starts at one that is removed, withheld or was never recorded."""
    links = []
    while (run_id := run.follows or run.corrects) and (earlier := run.earlier):
        try:
            run = as_shown(log.get(run_id))
        except InputError:
            links.append(Link(run_id=run_id, asked=earlier.question, answer=earlier.answer, sql=earlier.sql))
            break
        links.append(
            Link(
                run_id=run_id,
                asked=run.asked,
                answer=run.headline or run.answer or run.reason,
                explanation=run.explanation,
                sql=run.sql,
                examples=[example.id for example in run.examples],
            )
        )
    return links[::-1]
