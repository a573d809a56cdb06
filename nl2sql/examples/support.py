"""What the user's own examples vouch for: a query to run without the model, or one that the model wrote."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from nl2sql.catalog.probes import Probes
from nl2sql.catalog.schema import Schema
from nl2sql.examples.example import UNREVIEWED, Match
from nl2sql.examples.proof import Proof
from nl2sql.examples.reliance import obstacle_to_reuse
from nl2sql.examples.retrieval import Retriever
from nl2sql.examples.reuse import Adaptation, put_values_in
from nl2sql.examples.template import Template
from nl2sql.linking.mentions import Mention
from nl2sql.sql.syntax import canonical
from nl2sql.words import one_line

# How many of the nearest examples may vouch for an answer.
_NEARBY = 30
_WORTH_COMPARING = 0.5


@dataclass
class Reuse:
    example: Match
    sql: str
    """The example's query, with the question's values."""
    template: Template
    source: Literal["stored", "adapted"]
    adaptation: Adaptation | None = None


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
        return self._agreed(alike)

    def behind(self, sql: str) -> Match | None:
        """An example that runs this query and asks this question, apart from its values and filler."""
        wording = self._template.wording()
        agreed = self._agreed([one for one in self._adapted if one.template.wording() == wording])
        return agreed.example if agreed and self._key(agreed.sql) == self._key(sql) else None

    def _agreed(self, alike: Sequence[Reuse]) -> Reuse | None:
        """One that is not proven still counts against the others."""
        if len({self._key(one.sql) for one in alike}) != 1:
            return None
        return next(filter(self._is_proven, alike), None)

    def _key(self, sql: str) -> str:
        return canonical(sql, self.schema.dialect)

    def _is_proven(self, reuse: Reuse) -> bool:
        """Whether the example's last query is the whole answer, on today's data and for these values."""
        example = self.retriever.rehearse(reuse.example)
        if reuse.adaptation and reuse.adaptation.changes:
            # What a look found for the example's own values says nothing about others.
            has_searched = any(look.constants for look in example.looks)
            if has_searched or not Proof(reuse.adaptation, self._probes).holds():
                return False
        return not self.retriever.is_broken(reuse.example) and obstacle_to_reuse(example) is None

    @cached_property
    def _probes(self) -> Probes:
        return self.retriever.probes()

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
                parsed = self.schema.parse_as_meant(example.sql)
                if adaptation := put_values_in(parsed, template, self._template):
                    found.append(Reuse(example, adaptation.sql, template, "adapted", adaptation))
        return found


def _vouches(example: Match) -> bool:
    return bool(example.sql) and example.is_own and UNREVIEWED not in example.tags
