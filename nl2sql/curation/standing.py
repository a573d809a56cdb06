"""Why an example no longer vouches: a mark of wrong, or a column that has changed its type."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from nl2sql.errors import DatabaseError, InputError, StorageError
from nl2sql.examples.column_types import ColumnTypes
from nl2sql.examples.example import Example, question_key
from nl2sql.examples.template import Template
from nl2sql.findings import Finding
from nl2sql.linking.linker import Linker
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.marks import Marks, WrongRun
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
        wrong = marks.against(example) or self._gave_the_same(marks, example.question, sql)
        return [wrong.finding(example), *found] if wrong else found

    def of_repeat(self, question: str, sql: str) -> list[Finding]:
        """For an answer that rests on no example. A model gives the same one again, and is as sure of it."""
        if (wrong := self._gave_the_same(self.marks(), question, sql)) is None:
            return []
        return [
            Finding.warning(
                "marked_wrong", f"Run {wrong.id} had this question and query, and was marked wrong."
            )
        ]

    def _gave_the_same(self, marks: Marks, question: str, sql: str) -> WrongRun | None:
        return next(
            (run for run in marks.runs if run.ran(sql) and self._ask_alike(run.question, question)), None
        )

    def _ask_alike(self, *questions: str) -> bool:
        first, second = (Template.of(q, self.linker.mentions(q)).wording() for q in map(one_line, questions))
        # In small letters, a value may no longer be taken for one.
        return first == second or len(set(map(question_key, questions))) == 1
