"""Why an example no longer vouches: a mark of wrong, or a column that has changed its type."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from nl2sql.errors import DatabaseError, InputError, StorageError
from nl2sql.examples.column_types import ColumnTypes
from nl2sql.examples.example import Example
from nl2sql.examples.template import Template
from nl2sql.findings import Finding
from nl2sql.linking.linker import Linker
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.marks import Marks
from nl2sql.words import one_line


@dataclass
class Standing:
    log: RunLog
    types: ColumnTypes
    linker: Linker

    def marks(self) -> Marks:
        """None if the log cannot be read, which must not keep anyone from the examples."""
        with suppress(StorageError):
            return self.log.marks()
        return Marks([])

    def of_examples(self, examples: Sequence[Example]) -> list[list[Finding]]:
        """For showing them, which needs no database. An answer does, so it misses nothing."""
        marks, changes = self.marks(), [list[Finding]() for _ in examples]
        with suppress(DatabaseError, InputError):
            changes = self.types.changes(examples)
        return [
            [wrong.finding(example), *found] if (wrong := marks.against(example)) else found
            for example, found in zip(examples, changes, strict=True)
        ]

    def of_answer(self, example: Example, sql: str) -> list[Finding]:
        """For one that rests on an example. `sql` has the question's values."""
        [found] = self.types.changes([example])
        try:
            marks = self.log.marks()
        except StorageError:
            message = "The log cannot be read, so a mark of wrong may be missed."
            return [Finding.warning("marks_unread", message), *found]
        # The model may have given this very answer before the example was stored.
        same = (run for run in marks.runs if run.ran(sql) and self._ask_alike(run.question, example.question))
        wrong = marks.against(example) or next(same, None)
        return [wrong.finding(example), *found] if wrong else found

    def _ask_alike(self, *questions: str) -> bool:
        first, second = (Template.of(q, self.linker.mentions(q)).wording() for q in map(one_line, questions))
        return first == second
