"""What the user's own examples vouch for: a query to run without the model, or one that the model wrote."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_, or_
from typing import Literal

from nl2sql.catalog.schema import Schema
from nl2sql.examples.example import UNREVIEWED, Match
from nl2sql.examples.reliance import obstacle_to_reuse
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.reuse import Template, put_values_in
from nl2sql.linking.mentions import Mention
from nl2sql.sql.syntax import canonical
from nl2sql.words import fold, one_line, singular, words

# How many of the nearest examples may vouch for an answer.
_NEARBY = 30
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
class Reuse:
    example: Match
    sql: str
    """The example's query, with the question's values."""
    template: Template
    source: Literal["stored", "adapted"]


@dataclass
class Support:
    """Similarity earns nothing: "most" and "fewest" are nearly the same to an embedder."""

    question: str
    mentions: Sequence[Mention]
    schema: Schema
    retriever: Retriever
    form: str | None
    """The form in which questions are compared. With none, no example vouches for anything."""
    tags: Sequence[str]

    def reusable(self) -> Reuse | None:
        """An example that asks this very question, or differs only in its values, unless two disagree."""
        if self.form and (same := self.retriever.same_question(self.question, self.tags)):
            queries = ((e, self.schema.as_meant(e.sql or "")) for e in filter(_vouches, same))
            alike = [Reuse(example, sql, self._template, "stored") for example, sql in queries]
        else:
            alike = [one for one in self._adapted if one.template.pieces() == self._template.pieces()]
        is_agreed = len({canonical(one.sql, self.schema.dialect) for one in alike}) == 1
        return alike[0] if is_agreed and self._stands_alone(alike[0]) else None

    def _stands_alone(self, reuse: Reuse) -> bool:
        """Whether the example's last query is the whole answer, on today's data and for these values."""
        example = self.retriever.rehearse(reuse.example)
        slots = zip(reuse.template.slots, self._template.slots, strict=True)
        is_adapted = any(fold(old.written) != fold(new.written) for old, new in slots)
        # What a look found for the example's own values says nothing about others.
        if is_adapted and any(look.constants for look in example.looks):
            return False
        return not self.retriever.is_broken(reuse.example) and obstacle_to_reuse(example) is None

    @cached_property
    def _template(self) -> Template:
        return Template.of(self.question, self.mentions)

    @cached_property
    def _adapted(self) -> list[Reuse]:
        """The nearby examples that can take the question's values, whatever their other words."""
        nearby = self.retriever.nearest_own(self.question, _NEARBY, self.tags, self.form) if self.form else []
        found = []
        for example in nearby:
            if example.sql and _vouches(example) and (example.similarity or 0) >= _WORTH_COMPARING:
                question = one_line(example.question)
                template = Template.of(question, self.retriever.linker.mentions(question))
                if sql := put_values_in(self.schema.parse_as_meant(example.sql), template, self._template):
                    found.append(Reuse(example, sql, template, "adapted"))
        return found

    def behind(self, sql: str) -> Match | None:
        """An example that runs this query and asks this question, if in other words.

        Other words count as the same only where the user's examples use them for this very query.
        """
        wanted = canonical(sql, self.schema.dialect)
        agreeing = [one for one in self._adapted if canonical(one.sql, self.schema.dialect) == wanted]
        if len(self._template.slots) > 1:
            # "From A to B" is not "to A from B".
            agreeing = [one for one in agreeing if _leads(one.template) == _leads(self._template)]
        if not agreeing:
            return None
        asked, wordings = _words(self._template), [_words(one.template) for one in agreeing]
        if not reduce(and_, wordings) <= asked <= reduce(or_, wordings):
            return None

        def distance(one: Reuse) -> int:
            return ((asked | _words(one.template)) - (asked & _words(one.template))).total()

        closest = min(agreeing, key=distance)
        rivals = [one for one in self._adapted if canonical(one.sql, self.schema.dialect) != wanted]
        is_rivalled = any(distance(rival) <= distance(closest) for rival in rivals)
        return closest.example if not is_rivalled and self._stands_alone(closest) else None


def _vouches(example: Match) -> bool:
    return bool(example.sql) and example.is_own and UNREVIEWED not in example.tags


def _words(template: Template) -> Counter[str]:
    found = (singular(word) for piece in template.pieces() for word in piece)
    return Counter(word for word in found if word not in _FILLER)


def _leads(template: Template) -> list[list[str]]:
    return [piece[-1:] for piece in template.pieces()[:-1]]
