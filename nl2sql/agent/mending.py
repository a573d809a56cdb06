"""What code can put right in a model's query, without asking the model again."""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.agent.asked import Asked
from nl2sql.agent.joins import NoOneWayError, rebuild_joins
from nl2sql.agent.nulls import with_nulls_last
from nl2sql.agent.spelling import respell
from nl2sql.sql import parse
from nl2sql.sqltext import split_first_statement, strings


@dataclass
class Mended:
    sql: str
    changes: list[str]
    choice: str = ""
    """What the model must decide, because the keys do not."""


def mend(sql: str, asked: Asked) -> Mended:
    if (
        not isinstance(parse(sql, asked.holdings.database.dialect), exp.Query)
        or split_first_statement(sql)[1]
    ):
        return Mended(sql, [])
    mended, quoted = Mended(sql, []), asked.read(sql).sql
    # A double-quoted word that the question does not hold is more likely a misspelt name, and stays an error.
    if quoted != sql and all(map(asked.says, set(strings(quoted)) - set(strings(sql)))):
        mended = Mended(quoted, ["Text was put in single quotes."])
    _join(mended, asked)
    if respelt := respell(mended.sql, asked):
        mended.sql = respelt
        mended.changes.append("Values were spelt as the database spells them.")
        _join(mended, asked)
    if sorted_well := with_nulls_last(asked.read(mended.sql), asked.holdings):
        mended.sql = sorted_well
        mended.changes.append("Missing values were sorted last.")
    return mended


def _join(mended: Mended, asked: Asked) -> None:
    examples = [asked.read(example.sql).sql for example in asked.examples if example.sql and example.is_own]
    try:
        if joined := rebuild_joins(mended.sql, asked.holdings, examples):
            mended.sql = joined
            mended.changes.append("Columns were traced to their tables, and these joined by their keys.")
    except NoOneWayError as error:
        mended.choice = str(error)
