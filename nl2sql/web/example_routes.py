"""Routes for the store of examples."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from nl2sql.curation.amending import SOURCE
from nl2sql.curation.gaps import Gap
from nl2sql.curation.intake import Added
from nl2sql.errors import ChangedError, InputError
from nl2sql.examples.example import EXAMPLE_CHANGED, Example, Match
from nl2sql.files import MEGABYTE, decode, read_bytes
from nl2sql.reports.plain_text import REPLACE_ADVICE, example_warnings
from nl2sql.web.problems import or_not_found
from nl2sql.web.service import CHANGES, Body, Limit, Served
from nl2sql.words import as_text
from nl2sql.workspace import Workspace

router = APIRouter()

WITHHELD = "This example is withheld, as it may show something that help.yaml hides."
Tags = Annotated[list[str], Query(alias="tag", default_factory=list, max_length=100)]


class NewExample(Body):
    """A question with its query, or a run with whichever of the two is to be corrected."""

    question: str | None = None
    sql: str | None = None
    run: str | None = None
    tags: list[str] = Field(default_factory=list, max_length=100)
    pinned: bool = False
    replace: bool = False
    before: str | None = None
    """The `text` of the example to replace, so that it never undoes someone else's edit."""


class Edit(Body):
    text: str
    before: str
    """The `text` that the edit began from, so that it never undoes someone else's."""


class Kept(Body):
    ids: list[str] = Field(min_length=1, max_length=100)


class Seen(Body):
    before: str
    """The `text` that the user read."""


class Removed(BaseModel):
    removed: list[str]


@router.get("/examples")
def list_examples(service: Served, tags: Tags) -> list[Example]:
    """As `nl2sql examples list --json`."""
    with service.pool.borrow() as workspace:
        return shown(workspace, workspace.examples(tags=tags))


@router.get("/search")
def search(
    question: str, service: Served, tags: Tags, k: Annotated[int | None, Query(ge=0, le=100)] = None
) -> list[Match]:
    """As `nl2sql search --json`."""
    with service.pool.borrow() as workspace:
        return workspace.search(question, k, tags=tags)


@router.post("/examples", dependencies=CHANGES)
def add(new: NewExample, service: Served, for_reader: bool = False) -> Added:
    """As `nl2sql add`, for one example. 409 means that its question has another query: see `replace`."""
    with service.pool.borrow_to_query() as workspace:
        try:
            added = workspace.add(**new.model_dump(exclude={"before"}), seen=new.before)
        except InputError as error:
            if REPLACE_ADVICE in str(error):
                raise HTTPException(409, str(error)) from error
            raise
        return _reworded(added, workspace) if for_reader else added


@router.get("/examples/{example_id}")
def show(example_id: str, service: Served) -> Example:
    """As `nl2sql examples show --json`."""
    with service.pool.borrow() as workspace:
        return open_example(workspace, example_id)


@router.put("/examples/{example_id}", dependencies=CHANGES)
def edit(example_id: str, change: Edit, service: Served, for_reader: bool = False) -> Added:
    """As `nl2sql examples edit --json`. 409 means that it no longer reads as `before`."""
    with service.pool.borrow_to_query() as workspace:
        with or_not_found():
            file = workspace.example_file(example_id)
        before = read_bytes(file, MEGABYTE)
        if decode(before, file.name) != change.before:
            raise ChangedError(EXAMPLE_CHANGED)
        added = workspace.edit_example(file, before, as_text(change.text), SOURCE)
        return _reworded(added, workspace) if for_reader else added


@router.delete("/examples/{example_id}", dependencies=CHANGES)
def remove(example_id: str, service: Served, seen: Seen | None = None) -> Removed:
    """As `nl2sql examples rm --json`. 409 means that it no longer reads as `before`."""
    with service.pool.borrow() as workspace, or_not_found():
        workspace.remove_examples(example_id, seen=seen.before if seen else None)
    return Removed(removed=[example_id])


@router.get("/suggestions")
def suggest(service: Served, limit: Limit = 10) -> list[Example]:
    """As `nl2sql examples suggest --json`."""
    with service.pool.borrow() as workspace:
        return workspace.suggest_examples(limit)


@router.post("/suggestions", dependencies=CHANGES)
def keep(kept: Kept, service: Served) -> list[Added]:
    """As `nl2sql examples suggest --keep ID --json`."""
    with service.pool.borrow_to_query() as workspace:
        return workspace.keep_suggestions(*kept.ids)


@router.get("/gaps")
def gaps(service: Served) -> list[Gap]:
    """As `nl2sql examples gaps --json`."""
    with service.pool.borrow() as workspace:
        return workspace.gaps()


@router.get("/questions")
def questions_to_try(service: Served, limit: Limit = 6) -> list[str]:
    """A spread of the stored examples' questions, made up with suggested ones where they are few."""
    with service.pool.borrow() as workspace:
        own = shown(workspace, workspace.examples())
        spread = own[:: max(len(own) // limit, 1)][:limit]
        if len(spread) < limit:
            spread += workspace.suggest_examples(limit - len(spread))
    return [example.question for example in spread]


def _reworded(added: Added, workspace: Workspace) -> Added:
    return added.model_copy(update={"warnings": example_warnings(added.warnings, workspace.glossary())})


def open_example(workspace: Workspace, example_id: str) -> Example:
    with or_not_found():
        example = workspace.example(example_id)
    if workspace.shows_hidden(example):
        raise HTTPException(403, WITHHELD)
    return example


def shown(workspace: Workspace, examples: list[Example]) -> list[Example]:
    return [example for example in examples if not workspace.shows_hidden(example)]
