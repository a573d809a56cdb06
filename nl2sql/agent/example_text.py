"""An example as the model sees it: a run that the loop would accept."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal

from nl2sql.agent.hints import example_hints
from nl2sql.examples.example import BUILTIN_FOLDER, Match
from nl2sql.examples.lessons import lesson_in
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.examples.reliance import ends_in_words
from nl2sql.linking.values import Value
from nl2sql.sql.syntax import table_names
from nl2sql.sql.text import compact
from nl2sql.trace import Step, labelled, lines, write_action, write_ending

Turn = tuple[Literal["user", "assistant"], str]


def after_a_look(question: str) -> str:
    """A small model forgets the question among the examples, so it is told again."""
    return f"Go on with: {question}"


def write_answer(step: Step) -> str:
    """A query with no Action is the answer. Its lines are indented, as a field's are."""
    return lines(labelled("Thought", step.thought), step.input.replace("\n", "\n  "))


def example_turns(
    match: Match, rehearsal: Rehearsal | None, values: Sequence[Value], note: str = ""
) -> list[Turn]:
    """A built-in example has no rehearsal, as its database is not here."""
    trace = match.trace
    question = lines(labelled("Question", trace.question), example_hints(values))
    if rehearsal is None:
        tables = [_builtin_tables()[name] for name in dict.fromkeys(table_names(match.sql or "").values())]
        question = f"A practice database: {', '.join(tables)}\n{question}"
        trace.steps[-1].input = compact(trace.steps[-1].input)
        steps, is_worded = trace.steps, False
    else:
        is_worded = ends_in_words(rehearsal)
        steps = rehearsal.as_shown(with_last_rows=is_worded)

    if lesson_in(match):  # As a Thought, the model would spend its time on writing one too.
        steps = [*steps[:-1], steps[-1].model_copy(update={"thought": ""})]
    turns: list[Turn] = [("user", lines(question, note))]
    for step in steps if is_worded else steps[:-1]:
        if step.observation:  # Otherwise it took too long, and the trace does not say what it returns.
            shown = lines(labelled("Observation", step.observation), after_a_look(trace.question))
            turns += [("assistant", write_action(step)), ("user", shown)]
    if is_worded:
        return [*turns, ("assistant", write_ending(trace))]
    return [*turns, ("assistant", write_answer(steps[-1]) if trace.sql else write_action(steps[-1]))]


@cache
def _builtin_tables() -> dict[str, str]:
    definitions = re.findall(r"CREATE TABLE (\w+) \((.*)\);", (BUILTIN_FOLDER / "database.sql").read_text())
    return {
        name: f"{name}({', '.join(column.split()[0] for column in columns.split(','))})"
        for name, columns in definitions
    }
