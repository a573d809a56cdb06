"""One answer against its question's gold, by the metrics that need no judge."""

from dataclasses import dataclass

from nl2sql.catalog.actions import SHOWN_CELL_LENGTH, SHOWN_ROWS, describe_result
from nl2sql.catalog.database import Database
from nl2sql.engines.base import Result, Row
from nl2sql.errors import QueryError
from nl2sql.evaluation import rows
from nl2sql.evaluation.keywords import keywords_of, missing_keywords
from nl2sql.evaluation.questions import Question
from nl2sql.evaluation.report import Query, ScoredAnswer
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.syntax import canonical, is_ordered
from nl2sql.words import shorten

MAX_COMPARED_ROWS = 100_000


class BrokenGoldError(Exception):
    """A gold query gives no result to compare with."""


@dataclass
class _Ran:
    query: Query
    rows: list[Row]


class Scorer:
    def __init__(self, database: Database) -> None:
        self._database = database

    def gold(self, question: Question) -> list[_Ran]:
        """The results of the gold queries. If one fails, an answer like it would be called wrong."""
        results = [self._run(sql) for sql in question.gold_sql]
        for number, ran in enumerate(results):
            if ran.query.error:
                which = "An alternative gold query" if number else "The gold query"
                raise BrokenGoldError(f"{which} failed: {ran.query.error}")
        return results

    def score(self, question: Question, outcome: ScoredAnswer) -> None:
        """Fill in an outcome that holds a predicted query or a worded answer, or neither."""
        outcome.label, outcome.gold_answer = question.label, question.answer or None
        if question.gold_result:
            # The results were recorded from some other database, so nothing is run on this one.
            outcome.gold = Query(sql="".join(question.gold_sql[:1]), shown=question.gold_result)
            outcome.predicted = Query(sql=question.predicted_sql, shown=question.predicted_result)
            return
        golds = self.gold(question)
        predicted = self._run(outcome.predicted.sql) if outcome.predicted else None
        outcome.predicted = predicted.query if predicted else None
        if golds:
            compared = [_compare(gold, predicted, self._database.dialect) for gold in golds]
            outcome.verdicts = {metric: any(one[metric] for one in compared) for metric in compared[0]}
            outcome.gold = golds[compared.index(max(compared, key=lambda one: sum(one.values())))].query
        if question.keywords or question.answer:
            cells = (
                str(cell) for row in (predicted.rows if predicted else []) for cell in row if cell is not None
            )
            wanted = question.keywords or keywords_of(question.answer, question.text)
            outcome.missing_keywords = missing_keywords(wanted, outcome.answer or "\n".join(cells))
            outcome.verdicts["keywords"] = not outcome.missing_keywords

    def _run(self, sql: str) -> _Ran:
        sql = self._database.schema().as_meant(sql)
        try:
            result = self._database.query(sql, MAX_COMPARED_ROWS)
        except QueryError as error:
            return _Ran(Query(sql=sql, error=str(error)), [])
        if result.truncated:
            error_text = f"Its result is past the limit of {MAX_COMPARED_ROWS:,} rows or 50 MB."
            return _Ran(Query(sql=sql, error=error_text), [])
        return _Ran(_preview(sql, result), result.rows)


def _preview(sql: str, result: Result) -> Query:
    """Only this much of a result is kept, so that memory does not grow with the results' size."""
    return Query(
        sql=sql,
        columns=result.columns,
        rows=[
            [shorten(cell, SHOWN_CELL_LENGTH) if isinstance(cell, str) else cell for cell in row]
            for row in result.rows[:SHOWN_ROWS]
        ],
        row_count=len(result.rows),
        shown=describe_result(result).text,
        tables=result.tables,
    )


def _compare(gold: _Ran, predicted: _Ran | None, dialect: Dialect) -> dict[str, bool]:
    if predicted is None or predicted.query.error:
        return dict.fromkeys(["tolerant", "strict", "set", "exact"], False)
    ordered = is_ordered(gold.query.sql)
    return {
        "tolerant": rows.holds_rows(gold.rows, predicted.rows, ordered),
        "strict": rows.same_rows(gold.rows, predicted.rows, ordered),
        "set": rows.same_set(gold.rows, predicted.rows),
        "exact": canonical(gold.query.sql, dialect) == canonical(predicted.query.sql, dialect),
    }
