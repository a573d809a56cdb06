"""Finding the examples for a question: the user's, the starters and the built-in ones."""

from collections.abc import Callable, Mapping, Sequence

from nl2sql.catalog.actions import Actions
from nl2sql.catalog.database import Database
from nl2sql.catalog.probes import Probes
from nl2sql.catalog.schema import Schema
from nl2sql.errors import DatabaseError, InputError, QueryError
from nl2sql.examples.embedder import Embedder
from nl2sql.examples.example import BUILTIN, STARTER, Example, Match, builtin_examples
from nl2sql.examples.index import ExampleIndex
from nl2sql.examples.leading import Lead, find_lead
from nl2sql.examples.rehearsal import Rehearsal
from nl2sql.examples.selection import choose, ranked
from nl2sql.examples.starters import write_starters
from nl2sql.examples.store import ExampleStore
from nl2sql.examples.withholding import is_withheld
from nl2sql.index_file import Done, IndexConnection
from nl2sql.linking.linker import Linker
from nl2sql.linking.values import mask
from nl2sql.settings import Settings

_USUAL_K = 3
_SPARE = 5
# For running an example's steps. The time limit holds only in a large database.
_ROWS_A_STEP, _SECONDS_A_STEP = 1000, 2


class Retriever:
    def __init__(self, store: ExampleStore, linker: Linker, database: Database, embedder: Embedder) -> None:
        self.store, self.linker, self.embedder = store, linker, embedder
        self._database = database
        linker.followers.append(_follow_values)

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

        links = self.linker.links(question)
        [vector] = self.embedder.embed([mask(question, links) if mode == "masked" else question])

        def search(index: ExampleIndex) -> tuple[list[Match], list[Match], list[Match]]:
            own = index.nearest(vector, mode, k + _SPARE, tags)
            return index.pinned(vector, mode), own, index.nearest(vector, mode, k + _SPARE, (), starters=True)

        found = list(map(self._shareable, self.with_vectors(mode, search)))
        while True:  # Only the chosen are tried, and each broken one gives way to the next.
            chosen = self._with_a_finder(choose(question, links, k, *found), found[1], question)
            if not (broken := list(filter(self.is_broken, chosen))):
                return chosen
            found = [[match for match in matches if match not in broken] for matches in found]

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
        return ranked([*(match for match in chosen if match is not last), lead.example], question)

    def same_question(self, question: str, tags: Sequence[str] = ()) -> list[Match]:
        """The user's examples that ask it word for word. This needs no embedder."""
        self.store.refresh_and_warn()
        found = self.store.using(lambda index: index.asking(question, tags))
        return self._usable([Match(**dict(example), similarity=1) for example in found])

    def nearest_own(
        self, question: str, count: int, tags: Sequence[str], form: str = "masked"
    ) -> list[Match]:
        """The user's examples that are closest in shape, however far off that is."""
        text = mask(question, self.linker.links(question)) if form == "masked" else question
        [vector] = self.embedder.embed([text])

        def search(index: ExampleIndex) -> list[Match]:
            return index.nearest(vector, form, count, tags) + index.pinned(vector, form)

        return ranked(self._shareable(self.with_vectors(form, search)), question)[:count]

    def starters(self) -> list[Example]:
        return self.linker.using(lambda db: ExampleIndex(db).starters())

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
    index.replace_starters(write_starters(schema))
    index.drop_unused_vectors()
