"""The page's routes for examples in words, and for trying one before it is stored. Keys may change."""

import re

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from nl2sql.curation.amending import SOURCE, Amending
from nl2sql.errors import InputError
from nl2sql.examples.example import Example, read_example
from nl2sql.examples.lessons import lesson_in
from nl2sql.reports.plain_text import example_warnings, without_commands
from nl2sql.revising.choices import Choices, ValueChoice
from nl2sql.revising.edit import Edit, edits_from
from nl2sql.trace import pair, write_trace
from nl2sql.trace_file import Located, read_trace
from nl2sql.web.example_routes import WITHHELD, open_example, shown
from nl2sql.web.rows import WordedRows, rows_of
from nl2sql.web.service import Body, Limit, Served
from nl2sql.web.wording import WordedEntry, word_entry
from nl2sql.words import as_text, fold
from nl2sql.workspace import Workspace

router = APIRouter()


class Listing(BaseModel):
    entries: list[WordedEntry]
    count: int
    similar: list[WordedEntry]


class Draft(Body):
    """A trace's `text`, perhaps with another question or an edit to its query; or a question with `sql`."""

    text: str | None = None
    question: str | None = None
    sql: str | None = None
    edit: Edit | None = None
    forget_lesson: bool = False


class TriedDraft(BaseModel):
    text: str
    question: str
    sql: str | None
    explanation: str
    lesson: str
    problems: list[str]
    warnings: list[str]
    rows: WordedRows | None
    choices: Choices | None
    stored: WordedEntry | None
    """The example that asks its question now."""


class Sought(Body):
    sql: str
    column: str
    containing: str = ""


@router.get("/entries")
def entries(service: Served, words: str = "", limit: Limit = 20) -> Listing:
    """Those that hold the words, with any that need mending first. Then those closest in meaning."""
    wanted = fold(words).split()
    with service.pool.borrow() as workspace:
        amending, examples = workspace.amending(), shown(workspace, workspace.examples())
        holding = [e for e in examples if _holds(wanted, e.id, e.question, e.sql or "", *e.tags)]
        holding.sort(key=lambda example: not example.warnings)
        broken = [one for one in _broken(workspace) if _holds(wanted, one.id, one.problem)]
        others = {example.id for example in examples} - {example.id for example in holding}
        similar = [match for match in (workspace.search(words, 5) if others else []) if match.id in others]
        return Listing(
            entries=broken + [word_entry(example, amending) for example in holding[:limit]],
            count=len(broken) + len(holding),
            similar=[word_entry(example, amending) for example in similar],
        )


def _holds(wanted: list[str], *texts: str) -> bool:
    whole = fold(" ".join(texts))
    return all(word in whole for word in wanted)


def _broken(workspace: Workspace) -> list[WordedEntry]:
    """Nothing says what such a file shows, so where anything is hidden, its fault is not quoted."""
    folder = re.escape(str(workspace.root))
    return [
        WordedEntry(
            id=name,
            question=name,
            problem="It cannot be read."
            if workspace.schema().hides
            else without_commands(re.sub(rf"{folder}.traces.", "", problem)),
        )
        for name, problem in workspace.broken_examples().items()
    ]


@router.get("/entries/{example_id}")
def entry(example_id: str, service: Served) -> WordedEntry:
    """One example, even if its file is broken."""
    with service.pool.borrow() as workspace:
        if broken := next((one for one in _broken(workspace) if one.id == example_id), None):
            if workspace.schema().hides:
                raise HTTPException(403, WITHHELD)
            return broken.model_copy(update={"text": workspace.example_text(example_id)})
        return word_entry(open_example(workspace, example_id), workspace.amending())


@router.get("/entries-suggested")
def suggested(service: Served, limit: Limit = 20) -> list[WordedEntry]:
    with service.pool.borrow() as workspace:
        amending = workspace.amending()
        return [word_entry(example, amending) for example in workspace.suggest_examples(limit)]


@router.post("/drafts")
def try_draft(draft: Draft, service: Served) -> TriedDraft:
    """Read and check it as storing it would. Nothing is stored or recorded."""
    with service.pool.borrow_to_query() as workspace:
        amending, glossary = workspace.amending(), workspace.glossary()
        text, located = _read(draft, amending)
        tried, trace = amending.try_out(located), located.trace
        stored: Example | None = workspace.example_asking(trace.question)
        sql = tried.run.written_sql if tried.run else None
        return TriedDraft(
            text=text,
            question=trace.question,
            sql=sql,
            explanation=amending.explain(sql) if sql else "",
            lesson=amending.lesson_in_words(lesson_in(read_example("", text, SOURCE)), sql) if sql else "",
            problems=[without_commands(problem) for problem in tried.problems],
            warnings=example_warnings(tried.warnings, glossary),
            rows=rows_of(tried.run) if tried.run else None,
            choices=amending.corrector(sql).choices() if sql else None,
            stored=word_entry(stored, amending) if stored else None,
        )


def _read(draft: Draft, amending: Amending) -> tuple[str, Located]:
    if (draft.text is None) == (draft.sql is None):
        raise InputError("Give either a trace's text, or a question and its query.")
    if draft.text is None:
        trace = pair(as_text(draft.question or ""), as_text(draft.sql or ""), SOURCE)
        return write_trace(trace), Located(trace, SOURCE)
    text = amending.amended(as_text(draft.text), draft.question, edits_from((), draft.edit))
    text = amending.without_lesson(text) if draft.forget_lesson else text
    return text, read_trace(text, SOURCE)


@router.post("/drafts/values")
def draft_values(sought: Sought, service: Served) -> list[ValueChoice]:
    with service.pool.borrow_to_query() as workspace:
        return workspace.amending().corrector(sought.sql).values(sought.column, sought.containing)
