"""A question, with what is known about it before any query is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from nl2sql.catalog.glossary import Glossary, Sheet
from nl2sql.catalog.probes import Probes
from nl2sql.catalog.schema import Schema
from nl2sql.earlier import Earlier
from nl2sql.examples.constants import is_observed, is_said
from nl2sql.examples.example import Match
from nl2sql.examples.leading import Lead
from nl2sql.examples.lessons import lesson_in
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.linking.mentions import Mention
from nl2sql.sql.parsed import Condition
from nl2sql.trace import Step
from nl2sql.words import bare


@dataclass(frozen=True)
class Context:
    question: str
    mentions: Sequence[Mention]
    """The database's values that the question names."""
    schema: Schema
    probes: Probes
    examples: Sequence[Match] = ()
    """Those that the query in hand was written from."""
    rehearsals: Mapping[str, Rehearsal] = field(default_factory=dict)
    """Those examples on today's data, by id."""
    lead: Lead | None = None
    """The one of them whose looks fit the question."""
    looks: Sequence[Step] = ()
    """The steps whose observations the query's writer had seen."""
    sheets: Mapping[str, Sheet] = field(default_factory=dict)
    """By table, for those that were loaded from a spreadsheet."""
    earlier: Earlier | None = None
    """The answer that is followed up or corrected."""
    said_mentions: Sequence[Mention] = ()
    """The values in what was said to it."""

    @cached_property
    def glossary(self) -> Glossary:
        return Glossary(self.schema, self.sheets)

    @property
    def is_correction(self) -> bool:
        return self.earlier is not None and self.earlier.is_corrected

    def says(self, text: str) -> bool:
        """Whether the request holds this constant, in any spelling."""
        said = (self.question, self.earlier.said, self.earlier.sql) if self.earlier else (self.question,)
        mentions = (*self.mentions, *self.said_mentions)
        return any(is_said(text, one) for one in said) or any(one.is_written_as(text) for one in mentions)

    def was_seen(self, text: str) -> bool:
        """Whether an earlier step returned this constant."""
        return any(is_observed(text, look.observation) for look in self.looks)

    def is_copied(self, condition: Condition) -> bool:
        """Whether the constant is from an example's question, and not from this one."""
        text = condition.text
        is_taught = any(one.lesson and text in lesson_in(one) for one in self.examples)
        is_telling = len(bare(text)) > 1 and not (self.says(text) or is_taught)
        # A starter's constants are this question's, as the data spells them.
        others = [example for example in self.examples if example.is_own or example.is_builtin]
        return is_telling and any(is_said(text, e.question) and text in (e.sql or "") for e in others)
