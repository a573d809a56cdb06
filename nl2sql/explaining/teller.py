"""Putting the parts of one query into words, by rules that the files beside this one hold."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel
from sqlglot import exp

from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.vocabulary import is_known
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.words import one_line

Kind = Literal["measure", "source", "filter", "group", "order", "limit"]
Rule = Callable[["Teller", exp.Expr], str | None]
"""Gives the words for a node, if it is of the rule's kind."""

_SET_APART = re.compile(r'"(?:[^"\\]|\\.)*"|‘[^’]*’|`[^`]*`|\([^()]*\)')
_JOINING = re.compile(r", | (where|and|or|plus|minus|times|divided|is|as|per|to|that|with|without|followed) ")


class Clause(BaseModel, frozen=True):
    id: str
    kind: Kind
    text: str


@dataclass(frozen=True)
class Piece:
    """A clause, with the part of the query that it tells."""

    kind: Kind
    text: str
    node: exp.Expr


@dataclass
class Step:
    """One SELECT, or one UNION of them."""

    text: str = ""
    """Its sentences, without the subject of the first."""
    pieces: list[Piece] = field(default_factory=list)

    def add(self, kind: Kind, text: str, node: exp.Expr) -> str:
        self.pieces.append(Piece(kind, text, node))
        return text


@dataclass
class Teller:
    parsed: ParsedQuery
    glossary: Glossary
    values: Sequence[Rule]
    test: Callable[["Teller", exp.Expr], str]
    make_step: Callable[["Teller", exp.Expr], Step]
    steps: list[Step] = field(default_factory=list)
    """Those of the subqueries, each after the ones that it uses."""
    as_sql: list[exp.Expr] = field(default_factory=list)
    """What could not be put into words."""
    query: exp.Expr | None = None
    """The one whose step is being written."""
    _numbers: dict[int, int | None] = field(default_factory=dict)

    def value(self, node: exp.Expr) -> str:
        node = self.bare(node)
        said = (rule(self, node) for rule in (self.values if is_known(node) else ()))
        return next(filter(None, said), None) or self.sql(node)

    def part(self, node: exp.Expr) -> str:
        """A value inside a longer phrase, in brackets unless it is plain where it ends."""
        return bracketed(self.value(node))

    def condition(self, node: exp.Expr) -> str:
        node = self.bare(node)
        return self.test(self, node) if is_known(node) else f"{self.sql(node)} holds"

    def bare(self, node: exp.Expr) -> exp.Expr:
        """Without brackets or a name of its own, and spelt out if it is an alias."""
        for _ in range(2):
            while isinstance(node, exp.Paren | exp.Alias):
                node = node.this
            if isinstance(node, exp.Column) and node.parent_select:
                node = self.parsed.spelt_out(node, node.parent_select)
        return node

    def sql(self, node: exp.Expr) -> str:
        self.as_sql.append(node)
        with suppress(ValueError):  # What the parser has added has no place in the text.
            if "begins" in node.meta or isinstance(node, exp.Binary):
                return f"the SQL `{one_line(self.parsed.text(node))}`"
        return f"the SQL `{node.sql(self.parsed.dialect.grammar)}`"

    def step(self, query: exp.Expr) -> str:
        """The name of a subquery's step, which is written if it is new."""
        if id(query) not in self._numbers:
            self._numbers[id(query)] = None
            step = self.write(query)
            texts = [earlier.text for earlier in self.steps]
            self.steps += [] if step.text in texts else [step]
            self._numbers[id(query)] = [*texts, step.text].index(step.text) + 1
        number = self._numbers[id(query)]
        return f"step {number}" if number else "this step, as far as it has got"

    def write(self, query: exp.Expr) -> Step:
        with self.inside(query):
            return self.make_step(self, query)

    @contextmanager
    def inside(self, query: exp.Expr) -> Iterator[None]:
        outer, self.query = self.query, query
        try:
            yield
        finally:
            self.query = outer


def bracketed(text: str) -> str:
    rest, found = text, 1
    while found:
        rest, found = _SET_APART.subn("", rest)
    return f"({text})" if _JOINING.search(rest) else text


def series(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if items[1:] else items[0]
