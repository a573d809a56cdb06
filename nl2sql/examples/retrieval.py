"""Finding the examples for a question: the user's, the starters and the built-in ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from typing import get_args

from nl2sql.catalog.actions import Actions
from nl2sql.catalog.database import Database
from nl2sql.catalog.probes import Probes
from nl2sql.catalog.schema import Schema
from nl2sql.embedding.embedder import Embedder
from nl2sql.errors import DatabaseError, InputError, QueryError
from nl2sql.examples.example import BUILTIN, STARTER, UNREVIEWED, Bearing, Example, Match, builtin_examples
from nl2sql.examples.index import ExampleIndex
from nl2sql.examples.leading import Lead, find_lead
from nl2sql.examples.lessons import LABEL, bearing, lesson_in, with_taught_words
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.examples.selection import choose, in_order, ranked, with_lessons_first
from nl2sql.examples.starters.samples import MAX_SAMPLES, sample_drafts
from nl2sql.examples.starters.shapes import cues, library_shapes, of_reading
from nl2sql.examples.starters.writing import Draft, Shaped, as_examples, by_meaning, drafts, working
from nl2sql.examples.store import ExampleStore
from nl2sql.examples.withholding import is_withheld
from nl2sql.index_file import Done, IndexConnection
from nl2sql.linking.linker import Linker
from nl2sql.linking.meaning import Meanings
from nl2sql.linking.readings import Reading, find_readings
from nl2sql.linking.values import mask
from nl2sql.settings import Settings

_USUAL_K = 3
_SPARE = 5
# The search for a habit reads only so many of the examples that name the measure.
_MOST_READ, _AT_ONCE = 300, 20
# For running an example's steps. The time limit holds only in a large database.
_ROWS_A_STEP, _SECONDS_A_STEP = 1000, 2
# For trying all of a question's starters. On large data each may read every row, so most go untried.
_STARTERS_SECONDS, _LARGE_DATA_STARTERS_SECONDS = 2, 0.2


class Retriever:
    def __init__(self, store: ExampleStore, linker: Linker, database: Database, embedder: Embedder) -> None:
        self.store, self.linker, self.embedder = store, linker, embedder
        self._database, self.meanings = database, Meanings(embedder)
        linker.followers.append(_follow_values)
        self._samples: tuple[Schema, list[Example]] | None = None

    def select(self, question: str, settings: Settings, tags: Sequence[str]) -> list[Match]:
        """The `k` best examples and the pinned ones, best first."""
        return self.store.with_warnings(self._select(question, settings, tags))

    def _select(self, question: str, settings: Settings, tags: Sequence[str]) -> list[Match]:
        mode, k = settings.retrieval, _USUAL_K if settings.k is None else settings.k
        self.store.refresh_and_warn()
        if mode in ("static", "none") or k == 0:
            fixed = self.store.using(lambda index: index.examples(only_pinned=True))
            fixed += builtin_examples(self._database.dialect) if mode == "static" and k else []
            return self._usable([Match(**dict(example), similarity=None) for example in fixed])

        [vector] = self.embedder.embed([self._as_compared(question, mode)])

        def search(index: ExampleIndex) -> tuple[list[Match], list[Match]]:
            return index.pinned(vector, mode), index.nearest(vector, mode, k + _SPARE, tags)

        pinned, own = map(self._shareable, self.with_vectors(mode, search))
        lessons = self._lessons(question, mode, tags)
        starters = cache(partial(self.starters_for, question, mode, k, lessons))
        while True:  # Only the chosen are tried, and each broken one gives way to the next.
            chosen = self._with_a_finder(choose(question, k, pinned, own, starters), own, question)
            chosen = with_lessons_first(chosen, lessons, k)
            if not (broken := list(filter(self.is_broken, chosen))):
                return chosen
            pinned, own = ([match for match in matches if match not in broken] for matches in (pinned, own))

    def lessons_for(self, question: str, form: str, tags: Sequence[str]) -> list[Match]:
        """Those that bear on its subject, whatever its shape. The surest first."""
        self.store.refresh_and_warn()
        return self._lessons(question, form, tags)

    def _lessons(self, question: str, form: str, tags: Sequence[str]) -> list[Match]:
        lessons = list(
            filter(lesson_in, self.store.using(lambda index: index.with_ids(index.holding(LABEL, tags))))
        )
        if not lessons:
            return []
        try:
            mentions, schema = self.linker.mentions(question), self._database.schema()
        except DatabaseError:
            return []  # A search may go on without the database.
        found = [
            (one, how) for one in lessons if (how := bearing(one, question, mentions, schema, self.meanings))
        ]
        texts = [self._as_compared(text, form) for text in (question, *(one.question for one, _ in found))]
        [cosines] = self.meanings.cosines(texts[:1], texts[1:])
        matches = [
            Match(**dict(one), similarity=round(cosine, 4), lesson=how)
            for (one, how), cosine in zip(found, cosines, strict=True)
        ]
        return self._usable(
            sorted(ranked(matches, question), key=lambda one: get_args(Bearing).index(one.lesson))
        )

    def own_naming(self, name: str) -> Iterator[Example]:
        """The user's examples that may use a table or a column. They are read only as they are taken."""
        ids = self.store.using(lambda index: index.holding(name))
        for start in range(0, min(len(ids), _MOST_READ), _AT_ONCE):
            some = self.store.using(partial(ExampleIndex.with_ids, ids=ids[start : start + _AT_ONCE]))
            yield from (
                one for one in some if UNREVIEWED not in one.tags and not is_withheld(one, self._database)
            )

    def _as_compared(self, question: str, form: str) -> str:
        return mask(question, self.linker.links(question)) if form == "masked" else question

    def starters_for(
        self, question: str, form: str, count: int, lessons: Sequence[Match] = ()
    ) -> list[Match]:
        """The best first."""
        try:
            seconds = _STARTERS_SECONDS if self._database.is_small() else _LARGE_DATA_STARTERS_SECONDS
            drafts = self._drafts(question, form, lessons)
            chosen = list(islice(working(drafts, Probes(self._database, seconds)), count))
        except DatabaseError:
            return []  # A search may go on without the database.
        texts = [self._as_compared(one, form) for one in (question, *(draft.question for draft in chosen))]
        [cosines] = self.meanings.cosines(texts[:1], texts[1:])
        return [
            Match(**dict(starter), similarity=round(cosine, 4), fit=round(draft.score, 2))
            for starter, draft, cosine in zip(as_examples(chosen), chosen, cosines, strict=True)
        ]

    def _drafts(self, question: str, form: str, lessons: Sequence[Match]) -> list[Draft]:
        readings, schema = self.readings(question, lessons), self._database.schema()
        shapes = [of_reading(reading, self.meanings) for reading in readings]
        vectors = dict(zip(unique := sorted(set(shapes)), self.embedder.embed(unique), strict=True))

        def search(index: ExampleIndex) -> dict[str, dict[str, float]]:
            return {shape: index.shape_similarities(vector) for shape, vector in vectors.items()}

        self.store.using(lambda index: index.keep_shapes(library_shapes()))
        found = self.with_vectors(form, search)
        shaped = [Shaped(r, s, found[s]) for r, s in zip(readings, shapes, strict=True)]
        return by_meaning(drafts(shaped, schema.dialect), question, self.meanings)

    def readings(self, question: str, lessons: Sequence[Match] = ()) -> list[Reading]:
        schema = self.linker.schema()
        mentions = with_taught_words(question, self.linker.mentions(question), lessons, schema)
        return find_readings(question, mentions, schema, self.meanings, cues())

    def _with_a_finder(self, chosen: list[Match], own: list[Match], question: str) -> list[Match]:
        """An example whose search finds the question's words in the data takes the last place."""
        if not any(match not in chosen and match.trace.looks for match in own):
            return chosen
        try:
            lead = self.lead(question, ranked(own, question), self.rehearsals(own))
        except DatabaseError:
            return chosen
        if not (lead and lead.is_sure and lead.found) or lead.example in chosen:
            return chosen
        last = [match for match in chosen if not match.pinned][-1]
        return in_order([*(match for match in chosen if match is not last), lead.example], question)

    def same_question(self, question: str, tags: Sequence[str] = ()) -> list[Match]:
        """The user's examples that ask it word for word. This needs no embedder."""
        self.store.refresh_and_warn()
        found = self.store.using(lambda index: index.asking(question, tags))
        return self._usable([Match(**dict(example), similarity=1) for example in found])

    def nearest_own(
        self, question: str, count: int, tags: Sequence[str], form: str = "masked"
    ) -> list[Match]:
        """The user's examples that are closest in shape, however far off that is."""
        [vector] = self.embedder.embed([self._as_compared(question, form)])

        def search(index: ExampleIndex) -> list[Match]:
            return index.nearest(vector, form, count, tags) + index.pinned(vector, form)

        return ranked(self._shareable(self.with_vectors(form, search)), question)[:count]

    def starters(self) -> list[Example]:
        """Those that are written with no question to go by. That is slow, so they are kept."""
        schema = self.linker.schema()
        if self._samples is None or self._samples[0] != schema:
            self._samples = schema, as_examples(islice(sample_drafts(schema), MAX_SAMPLES))
        return [example.model_copy() for example in self._samples[1]]

    def get(self, example_id: str) -> Example:
        if not example_id.startswith((BUILTIN, STARTER)):
            return self.store.get(example_id)
        known = (
            self.starters() if example_id.startswith(STARTER) else builtin_examples(self._database.dialect)
        )
        if found := next((example for example in known if example.id == example_id), None):
            return found
        raise InputError(f"There is no example {example_id!r}. See `nl2sql examples suggest`.")

    def embed_new(self, form: str) -> None:
        self.store.refresh()
        self.with_vectors(form, lambda index: None)

    def with_vectors(self, form: str, work: Callable[[ExampleIndex], Done]) -> Done:
        """Do some work once every example has its vector. Embedding is slow, so it holds no lock."""
        fresh: dict[str, bytes] = {}

        def attempt(index: ExampleIndex) -> tuple[list[str], list[Done]]:
            db = index.db
            self.linker.follow_data(db)
            made_by = {"embedder": self.embedder.name, "embedder_fingerprint": self.embedder.fingerprint}
            for fact, value in made_by.items():
                if value and db.fact(fact) != value:
                    index.drop_vectors()
                    db.set_fact(fact, value)
            index.put_vectors(fresh)
            if db.last_checked.get(form) != db.revision() and (missing := index.without_vectors(form)):
                return missing, []
            db.last_checked[form] = db.revision()
            return [], [work(index)]

        while True:
            missing, done = self.store.using(attempt)
            if done:
                return done[0]
            fresh = dict(zip(missing, self.embedder.embed(missing), strict=True))

    def rehearse(self, example: Example) -> Rehearsal:
        seconds = None if self._database.is_small() else _SECONDS_A_STEP
        actions = Actions(self._database, _ROWS_A_STEP, seconds)
        return Rehearsal(example.trace, actions, self._database.schema())

    def rehearsals(self, examples: Sequence[Example]) -> dict[str, Rehearsal]:
        """By id. A built-in example has none, as its database is not here."""
        return {one.id: self.rehearse(one) for one in examples if not one.is_builtin}

    def lead(
        self, question: str, examples: Sequence[Match], rehearsals: Mapping[str, Rehearsal]
    ) -> Lead | None:
        if not any(rehearsal.looks for rehearsal in rehearsals.values()):
            return None
        return find_lead(question, self.linker.mentions(question), examples, rehearsals, self.probes())

    def probes(self) -> Probes:
        return Probes(self._database, _SECONDS_A_STEP)

    def _usable(self, matches: Sequence[Match]) -> list[Match]:
        return [match for match in self._shareable(matches) if not self.is_broken(match)]

    def is_broken(self, example: Example) -> bool:
        """A model would copy the name that is gone."""
        actions = Actions(self._database, 0)
        try:
            for step in example.trace.steps if example.is_own else []:
                actions.check(step.action, actions.as_meant(step))
        except QueryError as error:
            self.store.warn_once(f"Skipping the example {example.id}, which no longer runs. {error}")
            return True
        except DatabaseError:
            pass  # A search may go on without the database.
        return False

    def _shareable(self, matches: Sequence[Match]) -> list[Match]:
        """Those that may go into a prompt or a run."""
        withheld = [match for match in matches if is_withheld(match, self._database)]
        for match in withheld:
            self.store.warn_once(
                f"Skipping the example {match.id}, which shows something that help.yaml hides."
            )
        return [match for match in matches if match not in withheld]


def _follow_values(db: IndexConnection, schema: Schema) -> None:
    index = ExampleIndex(db)
    index.mask_again()
    index.drop_unused_vectors()
