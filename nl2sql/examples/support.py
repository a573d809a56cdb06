"""What the user's own examples vouch for: a query to run without the model, or one that the model wrote."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

from nl2sql.context import Context
from nl2sql.examples.example import UNREVIEWED, Match
from nl2sql.examples.reuse import Form, put_values_in
from nl2sql.linking.mentions import Mention
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.syntax import canonical
from nl2sql.words import one_line, singular, words

_WORTH_COMPARING = 0.5
# Words that can be left out of a question without changing what it asks.
_FILLER = frozenset(
    singular(word)
    for word in words(
        "a all an are can could display do does find give is list me please return s show tell that there "
        "what whats which you"
    )
)


@dataclass
class Cover:
    example: Match
    sql: str
    """The example's query, with the question's values."""
    form: Form


def stored_query(same: Sequence[Match], asked: Context) -> Cover | None:
    """The query of the examples that ask this very question, if they agree on one."""
    form = Form(asked.question, [])
    covers = [
        Cover(example, asked.schema.parse_as_meant(example.sql or "").sql, form)
        for example in same
        if _vouches(example)
    ]
    return _agreed(covers, asked.schema.dialect)


def _vouches(example: Match) -> bool:
    return bool(example.sql) and example.is_own and UNREVIEWED not in example.tags


def _agreed(covers: Sequence[Cover], dialect: Dialect) -> Cover | None:
    return covers[0] if len({canonical(cover.sql, dialect) for cover in covers}) == 1 else None


class Support:
    """Similarity earns nothing: "most" and "fewest" are nearly the same to an embedder."""

    def __init__(self, asked: Context, nearby: Sequence[Match], find: Callable[[str], list[Mention]]) -> None:
        self._form = Form.of(asked.question, asked.mentions)
        self._dialect = asked.schema.dialect
        self._covers = list(self._fitting(asked, nearby, find))

    def _fitting(
        self, asked: Context, nearby: Sequence[Match], find: Callable[[str], list[Mention]]
    ) -> Iterator[Cover]:
        for example in nearby:
            if example.sql and _vouches(example) and (example.similarity or 0) >= _WORTH_COMPARING:
                question = one_line(example.question)
                form = Form.of(question, find(question))
                if sql := put_values_in(asked.schema.parse_as_meant(example.sql), form, self._form):
                    yield Cover(example, sql, form)

    def adapted(self) -> Cover | None:
        """An example that differs from the question only in its values, unless another such disagrees."""
        alike = [cover for cover in self._covers if cover.form.pieces() == self._form.pieces()]
        return _agreed(alike, self._dialect)

    def behind(self, sql: str) -> Match | None:
        """An example that runs this query and asks this question, if in other words.

        Other words count as the same only where the user's examples use them for this very query.
        """
        wanted = canonical(sql, self._dialect)
        agreeing = [cover for cover in self._covers if canonical(cover.sql, self._dialect) == wanted]
        if len(self._form.slots) > 1:
            # "From A to B" is not "to A from B".
            agreeing = [cover for cover in agreeing if _leads(cover.form) == _leads(self._form)]
        if not agreeing:
            return None
        asked, wordings = _words(self._form), [_words(cover.form) for cover in agreeing]
        if not reduce(and_, wordings) <= asked <= reduce(or_, wordings):
            return None

        def distance(cover: Cover) -> int:
            return ((asked | _words(cover.form)) - (asked & _words(cover.form))).total()

        closest = min(agreeing, key=distance)
        rivals = [cover for cover in self._covers if canonical(cover.sql, self._dialect) != wanted]
        return None if any(distance(rival) <= distance(closest) for rival in rivals) else closest.example


def _words(form: Form) -> Counter[str]:
    found = (singular(word) for piece in form.pieces() for word in piece)
    return Counter(word for word in found if word not in _FILLER)


def _leads(form: Form) -> list[list[str]]:
    return [piece[-1:] for piece in form.pieces()[:-1]]
