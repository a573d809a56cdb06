"""Running the kept answers again, to find those that an update changed."""

from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from nl2sql.catalog.database import Database
from nl2sql.errors import InputError, QueryError, StorageError, TimeLimitError
from nl2sql.examples.withholding import is_withheld
from nl2sql.progress import track
from nl2sql.runlog.log import RunLog
from nl2sql.runlog.record import Run
from nl2sql.runlog.withholding import Hiding
from nl2sql.sql.renaming import Rename
from nl2sql.sql.text import words_in
from nl2sql.updates import figures
from nl2sql.updates.figures import Figure
from nl2sql.updates.kept import Kept
from nl2sql.updates.report import KEPT, ChangedAnswer, Reloaded


@dataclass
class Rerun:
    runs: RunLog
    hiding: Hiding
    now: Database
    before: Database | None = None
    """The old copy. Without one, the old figure is the one that a run recorded."""
    touched: Set[str] | None = None
    """The tables that may have changed, in lower case, if that is known."""
    renames: Sequence[Rename] = ()
    told: dict[str, str] = field(default_factory=dict)
    """By run, the hash of the figure that was last reported in the place of its own."""

    def compare(self, answers: Sequence[Kept], report: Reloaded) -> None:
        for kept in track(answers, "Running kept answers again"):
            if self.touched is not None and self.touched.isdisjoint(words_in(kept.sql)):
                report.answers_compared += 1
                continue
            run = self._run(kept)
            question = self._question(kept, run)
            if question is None or (old := self._old(kept, run)) is None:
                report.answers_not_compared += 1
                continue
            report.answers_compared += 1
            if changed := self._changed(kept, run, old, question):
                report.changed_answers.append(changed)

    def _run(self, kept: Kept) -> Run | None:
        """The one whose figure the user last vouched for, unless it is withheld."""
        run_id = next(iter(kept.run_ids), kept.last_run_id)
        with suppress(InputError, StorageError):  # It has been removed, or is damaged.
            run = self.runs.get(run_id) if run_id else None
            if run and self.hiding.held(run, self.before or self.now) != "result":
                return run
        return None

    def _question(self, kept: Kept, run: Run | None) -> str | None:
        """Empty for a query that was only typed, and None if all that kept it is withheld."""
        if run and run.question:
            return run.question
        shown = (one.question for one in kept.examples if not is_withheld(one, self.before or self.now))
        return next(chain(shown, kept.checks), "" if run else None)

    def _old(self, kept: Kept, run: Run | None) -> Figure | None:
        if not self.before:
            return Figure.recorded(run) if run else None
        # help.yaml may no longer have the plain names that a run was written in.
        for sql in [self.before.schema().as_meant(kept.sql), *([run.sql] if run and run.sql else [])]:
            with suppress(QueryError):
                return Figure.asked(self.before, sql)
        return None

    def _new(self, kept: Kept, old: Figure) -> tuple[Figure | None, str | None]:
        """Today's figure, and why the query no longer runs. It may run under its columns' new names."""
        try:
            sql = self.before.schema().as_meant(kept.sql) if self.before else old.sql
            return Figure.asked(self.now, sql), None
        except TimeLimitError as error:
            return None, str(error)
        except QueryError:
            sql, followed = old.sql, []
        try:
            for rename in self.renames:
                if (renamed := rename.in_query(sql)) != sql:
                    followed.append(f"{rename.table}.{rename.old} is now called {rename.new}.")
                sql = renamed
            return Figure.asked(self.now, sql), " ".join(followed) or None
        except (QueryError, InputError) as error:
            return None, str(error)

    def _changed(self, kept: Kept, run: Run | None, old: Figure, question: str) -> ChangedAnswer | None:
        if run and not self.before and self._is_untouched_since(run):
            return None
        new, error = self._new(kept, old)
        is_outdated = run and run.mark == "right" and not figures.is_same(Figure.recorded(run), old)
        if new and self._has_star(kept.sql):
            old, new = figures.lined_up(old, new, {rename.old: rename.new for rename in self.renames})
        is_same = new is not None and figures.is_same(old, new)
        if run and not self.before and not self._is_news(run, "" if is_same else _hash_of(new)):
            return None
        # `examples rename` mends examples and checks, but a run's query stays as it was.
        if is_same and not (error and kept.run_ids):
            return None
        changed = ChangedAnswer(
            question=question,
            sql=kept.sql,
            run_ids=kept.run_ids,
            examples=[example.id for example in kept.examples],
            is_check=bool(kept.checks),
            columns=(new or old).columns,
            old_rows=old.rows[:KEPT],
            old_count=old.count,
            new_rows=new.rows[:KEPT] if new else None,
            new_count=new.count if new else None,
            recorded_rows=run.rows[:KEPT] if run and is_outdated else None,
            error=error,
        )
        if new and not is_same:
            changed.is_partial = old.truncated or new.truncated
            changed.is_reordered = figures.is_reordered(old, new)
            found = (figures.moves if changed.is_reordered else figures.differences)(old, new)
            changed.differences, changed.difference_count = found[:KEPT], len(found)
        return changed

    def _has_star(self, sql: str) -> bool:
        return any(item.is_star for item in self.now.schema().parse(sql).selected())

    def _is_untouched_since(self, run: Run) -> bool:
        return self.now.engine.fingerprints_rows and run.data_fingerprint == self.now.fingerprint()

    def _is_news(self, run: Run, figure: str) -> bool:
        """A recorded figure never catches up with the data, so the same change would be told every time."""
        is_news = self.told.pop(run.run_id, "") != figure
        if figure:
            self.told[run.run_id] = figure
        return is_news


def _hash_of(figure: Figure | None) -> str:
    return figure.digest().sha256 if figure else "none"
