"""Finding the examples for a question: the user's, the starters and the built-in ones."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial

from nl2sql.catalog.database import Database
from nl2sql.catalog.schema import Schema
from nl2sql.errors import InputError
from nl2sql.examples.embedder import Embedder
from nl2sql.examples.example import BUILTIN, STARTER, Example, Match, builtin_examples
from nl2sql.examples.index import ExampleIndex
from nl2sql.examples.selection import choose, ranked
from nl2sql.examples.starters import write_starters
from nl2sql.examples.store import ExampleStore
from nl2sql.examples.withholding import is_withheld
from nl2sql.index_file import Done, IndexConnection
from nl2sql.linking.linker import Linker
from nl2sql.linking.values import mask
from nl2sql.settings import Settings

log = logging.getLogger(__name__)

_USUAL_K = 3
_SPARE = 5


class Retriever:
    def __init__(self, store: ExampleStore, linker: Linker, database: Database, embedder: Embedder) -> None:
        self.store, self.linker, self.embedder = store, linker, embedder
        self._database = database
        self._warn_once = cache(partial(log.warning, "%s"))
        linker.followers.append(_follow_values)

    def select(self, question: str, settings: Settings, tags: Sequence[str]) -> list[Match]:
        """The `k` best examples and the pinned ones, best first."""
        mode, k = settings.retrieval, _USUAL_K if settings.k is None else settings.k
        self.store.refresh_and_warn()
        if mode in ("static", "none") or k == 0:
            fixed = self.store.using(lambda index: index.examples(only_pinned=True))
            fixed += builtin_examples(self._database.dialect) if mode == "static" and k else []
            return self._shareable([Match(**dict(example), similarity=None) for example in fixed])

        links = self.linker.links(question)
        [vector] = self.embedder.embed([mask(question, links) if mode == "masked" else question])

        def search(index: ExampleIndex) -> tuple[list[Match], list[Match], list[Match]]:
            own = index.nearest(vector, mode, k + _SPARE, tags)
            return index.pinned(vector, mode), own, index.nearest(vector, mode, k + _SPARE, (), starters=True)

        return choose(question, links, k, *map(self._shareable, self.with_vectors(mode, search)))

    def same_question(self, question: str, tags: Sequence[str] = ()) -> list[Match]:
        """The user's examples that ask it word for word. This needs no embedder."""
        self.store.refresh_and_warn()
        found = self.store.using(lambda index: index.asking(question, tags))
        return self._shareable([Match(**dict(example), similarity=1) for example in found])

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
            if db.fact("embedder") != self.embedder.name:
                index.drop_vectors()
                db.set_fact("embedder", self.embedder.name)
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

    def _shareable(self, matches: Sequence[Match]) -> list[Match]:
        """Those that may go into a prompt or a run."""
        withheld = [match for match in matches if is_withheld(match, self._database)]
        for match in withheld:
            self._warn_once(f"Skipping the example {match.id}, which shows something that help.yaml hides.")
        return [match for match in matches if match not in withheld]


def _follow_values(db: IndexConnection, schema: Schema) -> None:
    index = ExampleIndex(db)
    index.mask_again()
    index.replace_starters(write_starters(schema))
    index.drop_unused_vectors()
