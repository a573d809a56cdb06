"""What code can put right in a model's query, without asking the model again."""

from dataclasses import dataclass

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.repair.joins import NoOneWayError, rebuild_joins
from nl2sql.repair.spelling import respell
from nl2sql.sql.syntax import parse
from nl2sql.sql.text import split_first_statement, strings


@dataclass
class Mended:
    sql: str
    changes: list[str]
    choice: str = ""
    """What the model must decide, because the keys do not."""


def mend(sql: str, context: Context) -> Mended:
    if not isinstance(parse(sql, context.schema.dialect), exp.Query) or split_first_statement(sql)[1]:
        return Mended(sql, [])
    mended, quoted = Mended(sql, []), context.schema.as_meant(sql)
    # A double-quoted word that the question does not hold is more likely a misspelt name, and stays an error.
    if quoted != sql and all(map(context.says, set(strings(quoted)) - set(strings(sql)))):
        mended = Mended(quoted, ["Text was put in single quotes."])
    _join(mended, context)
    if respelt := respell(mended.sql, context):
        mended.sql = respelt
        mended.changes.append("Values were spelt as the database spells them.")
        _join(mended, context)
    return mended


def _join(mended: Mended, context: Context) -> None:
    try:
        if joined := rebuild_joins(mended.sql, context):
            mended.sql = joined
            mended.changes.append("Columns were traced to their tables, and these joined by their keys.")
    except NoOneWayError as error:
        mended.choice = str(error)
