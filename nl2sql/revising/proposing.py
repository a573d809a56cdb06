"""The edits that a follow-up or a correction asks for, as far as code can tell."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from nl2sql.context import Context
from nl2sql.errors import InputError
from nl2sql.explaining.explanation import explain
from nl2sql.linking.field_text import by_column
from nl2sql.linking.fields import Field, Test
from nl2sql.linking.meaning import Meanings
from nl2sql.revising import cues
from nl2sql.revising.edit import DROP, NO_REPEATS, ONCE, Edit
from nl2sql.revising.editing import edited
from nl2sql.revising.filters import Filter
from nl2sql.revising.identity import identifying
from nl2sql.revising.said import Said
from nl2sql.revising.shares import as_share
from nl2sql.revising.target import Target
from nl2sql.revising.values import filtered, places_reading, swapped
from nl2sql.sql.measures import measures
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import span
from nl2sql.sql.text import normalise
from nl2sql.words import numbers_in, singular


@dataclass
class Proposal:
    sql: str
    is_sure: bool
    """Whether it stands for every word that was said, and can be read in no other way."""
    old_value: str | None = None
    """If all that changed is one value."""
    unread: Sequence[str] = ()


def propose(said: Said, parsed: ParsedQuery, context: Context, meanings: Meanings) -> list[Proposal]:
    """First with every change that the words may ask for. Unless that is sure, then with each alone."""
    steps = [_Proposer.once, _Proposer.sorting, _Proposer.breakdown, _Proposer.values]
    steps += [_Proposer.share, _Proposer.function, _Proposer.other_column]
    found = {normalise(parsed.sql): Proposal(parsed.sql, is_sure=False)}
    for some in [steps, *([step] for step in steps)] if said.reading else []:
        proposal = _Proposer(copy(said), parsed, context, meanings).after(some)
        found.setdefault(
            normalise(proposal.sql), replace(proposal, is_sure=proposal.is_sure and some is steps)
        )
        if proposal.is_sure and len(found) > 1:
            break
    return list(found.values())[1:]


class _Proposer:
    """Each step takes the words that it stands for."""

    def __init__(self, said: Said, parsed: ParsedQuery, context: Context, meanings: Meanings) -> None:
        self.said, self.parsed, self._context, self._meanings = said, parsed, context, meanings
        self.is_sure, self.changes = True, 0
        self.old_value: str | None = None

    def after(self, steps: Sequence[Callable[["_Proposer"], None]]) -> Proposal:
        for step in steps:
            before = self.said.left, self.parsed
            try:
                step(self)
            except InputError:
                self.said.left, self.parsed, self.is_sure = *before, False
        unread, old_value = self.said.unread, self.old_value if self.changes == 1 else None
        return Proposal(self.parsed.sql, self.is_sure and not unread, old_value, unread)

    def _become(self, sql: str) -> None:
        self.parsed, self.changes = self._context.schema.parse(sql), self.changes + 1

    def _edit(self, clause: str, **edit: Any) -> None:
        self._become(edited(self.parsed.sql, Edit(clause=clause, **edit), self._context))

    def _clauses(self, kind: str) -> dict[str, exp.Expr]:
        nodes = explain(self.parsed, self._context.glossary).nodes
        return {name: node for name, node in nodes.items() if name.startswith(kind)}

    @property
    def _target(self) -> Target:
        return Target(self.parsed, "source", self._context)

    def _figures(self) -> list[str]:
        """The clauses that show a total, or else those that show a number."""
        target = self._target
        items = {name: item for name in self._clauses("measure") if (item := target.figure(name))}
        columns = {name: item.node and target.column_in(item.node) for name, item in items.items()}
        totals = [name for name, item in items.items() if target.outline.is_total(item)]
        return totals or [name for name, column in columns.items() if column and column.field.is_measure]

    def once(self) -> None:
        said, target = self.said, self._target
        if not (places := said.places(cues.ONCE)):
            return
        said.take(*places, *said.denial_of(places[0]))
        said.take_words("count", "counted", "counting", "each", "every", "list")
        if not measures(target.select):
            self._edit("measure", how=NO_REPEATS)
        elif found := identifying(said, target, self._meanings):
            self._edit("source", how=ONCE, column=found.id)
        else:
            self.is_sure = False

    def sorting(self) -> None:
        said = self.said
        sorts, ends = said.places(cues.SORTING), said.places(cues.ENDS)
        counts = [
            p + 1 for p in said.places(["top", "bottom", "first"]) if numbers_in(said.left.get(p + 1, ""))
        ]
        is_an_order = said.places(["first", "ascending", "descending"]) or sorts or counts
        if not (is_an_order and (ends or sorts)) or len({cues.ENDS[said.left[p]] for p in ends}) > 1:
            return
        how, orders = cues.ENDS[said.left[ends[0]]] if ends else None, list(self._clauses("order"))
        naming = next(filter(None, map(said.named_after, said.places(["by", "of"]))), None)
        figures = self._figures()
        if naming and naming.field:
            self._edit(orders[0] if orders else "order", column=str(naming.field.ref), how=how)
            said.take(*naming.places)
            self.is_sure &= bool(how) and naming.is_spelt
        elif "limit1" in self._clauses("limit") and orders:
            # The top of a list of the cheapest is still the cheapest.
            if not (counts and said.words[counts[0] - 1] in ("top", "first")):
                self._edit(orders[0], how=how)
                self.is_sure &= not counts
        elif len(figures) == 1:
            self._edit(orders[0] if orders else "order", column=figures[0], how=how or "highest first")
        else:
            raise InputError("Nothing says what to sort by.")
        if counts:
            self._edit("limit", values=[int(numbers_in(said.left[counts[0]])[0])])
        said.take(*sorts, *ends, *counts)
        said.take_words("by", "first", "list")

    def breakdown(self) -> None:
        said = self.said
        if said.compared and self._target.outline.has_totals and not self._clauses("limit"):
            self._edit("group", column=str(said.compared.ref))
            said.take_words(*cues.SIDE_BY_SIDE)
        for place in said.places(["by", "per", "each"]):
            naming, word = said.named_after(place), singular("".join(said.words[place + 1 : place + 2]))
            how = word if word in cues.UNITS else "value"
            field = naming.field if naming and naming.field else None
            if how != "value" and not (field and field.is_time):
                times = [one.field for one in self._target.columns if one.sql and one.field.is_time]
                field, naming = (times[0], None) if times else (field, naming)
                self.is_sure &= len(times) < 2
            if field is None or field.is_measure:
                continue
            if said.denial_of(place):
                said.take(place, place + 1, *said.denial_of(place), *(naming.places if naming else ()))
                continue
            groups = list(self._clauses("group"))
            is_further = said.places(["also", "too", "further"]) or not groups
            # "Break that down" of a ranking may be within it, or in its place.
            self.is_sure &= not (self._clauses("limit") or groups[1:]) and (
                not naming or naming.is_spelt or how != "value"
            )
            self.is_sure &= self._target.outline.has_totals or len(self._figures()) == 1
            how = how if field.is_time else "value"
            self._edit("group" if is_further else groups[0], column=str(field.ref), how=how)
            said.take(place, place + 1, *(naming.places if naming else ()))
            said.take_words(*cues.BREAKDOWN, "also", "too", "further", "up", "out")

    def values(self) -> None:
        said = self.said
        for tests in by_column([test for test in said.tests if self._is_news(test)]):
            field = tests[0].field
            if clause := self._leaving_out(tests):
                self._edit(clause, how=DROP)
            elif said.places(cues.AS_WELL) and (held := self._held_by(tests)):
                self._filter(
                    [*held, *(test for test in tests if all(test.value != one.value for one in held))]
                )
                said.take_words(*cues.AS_WELL, "add", "plus")
            elif len(tests) == 1 and (swap := swapped(self.parsed, tests[0], self._context)):
                self._become(swap[0])
                self.old_value = swap[1]
            else:
                self._filter(tests)
            for test in tests:
                said.take(test.place, *said.denial_of(test.place))
            said.take_names_of(field)
            if field.is_time:
                said.take_words("since", "before", "after", "until", "through", "between", "year")
            said.take_words("from", "count", "include")

    def _leaving_out(self, tests: list[Test]) -> str | None:
        """The filter that leaves out just the value that is now asked for, as in "count Oslo too"."""
        wanted = [test.value for test in tests if test.operator == "="]
        plain = ((name, Filter.of(node)) for name, node in self._clauses("filter").items())
        found = next(
            (name for name, one in plain if one and one.how == "is not" and one.values == wanted), None
        )
        if found and (self._context.is_correction or self.said.places(cues.AS_WELL)):
            self.said.take_words(*cues.AS_WELL)
            self.is_sure &= "only" not in self.said.words
            return found
        return None

    def _held_by(self, tests: list[Test]) -> list[Test]:
        """The values that the query already asks of their column, for "and Bergen too"."""
        field = tests[0].field
        plain = [Filter.of(node) for node in self._clauses("filter").values()]
        own = [
            one for one in plain if one and one.how == "is" and self.parsed.resolve(one.subject) == field.ref
        ]
        is_a_list = all(test.operator == "=" for test in tests) and not field.is_time
        return [Test(field, "=", value) for one in own for value in one.values] if is_a_list else []

    def _is_news(self, test: Test) -> bool:
        """In "Democrats, not Republicans", the second only says what goes."""
        rivals = (one for one in self.said.tests if one.field is test.field and one.operator == "=")
        is_replaced = test.operator == "!=" and any(rivals)
        if is_replaced:
            self.said.take(test.place, *self.said.denial_of(test.place))
        return not is_replaced

    def _filter(self, tests: list[Test]) -> None:
        said, field = self.said, tests[0].field
        if field.is_time and len(tests) == 1 and said.words[-1] in ("on", "onward", "onwards"):
            tests = [Test(field, ">=", tests[0].value)]
            said.take_words("onward", "onwards")
        own = [one for one in self.parsed.conditions() if one.ref == field.ref]
        is_named = any(one.field is field for one in said.namings)
        if field.is_measure:
            # Beside a total, a bound may be on each row or on the total.
            self.is_sure &= bool(own) or (is_named and not self._clauses("group"))
        # In a share or a difference, it may be meant for one side only.
        self.is_sure &= not any(one.literal.find_ancestor(exp.AggFunc, exp.Having) for one in own)
        self.is_sure &= not any(one.is_guess and one.how != "part" for one in self._context.said_mentions)
        self.is_sure &= all(test.operator != "has" for test in tests)
        places = places_reading(self.parsed, field.ref.table, self._context)
        self.is_sure &= len(places) == 1
        for clause in places:
            self._become(filtered(self.parsed.sql, tests, clause, self._context))

    def share(self) -> None:
        said = self.said
        if places := said.places(cues.SHARES):
            whole = [one.field.ref for one in said.free_namings() if one.field]
            sql, is_sure = as_share(self._target, whole)
            self._become(sql)
            self.is_sure &= is_sure
            said.take(*places)
            said.take_words("all", "total", "overall", "whole")
            for naming in said.free_namings():
                said.take(
                    *(naming.places if naming.field and naming.field.ref in self.parsed.columns() else ())
                )

    def function(self) -> None:
        said = self.said
        wanted = [place for place in said.places(cues.FUNCTIONS) if not said.denial_of(place)]
        is_count = [said.words[place - 1] for place in said.places(["many"])] == ["how"]
        items, figures = list(self._clauses("measure")), self._figures()
        if is_count and not (wanted or self._target.outline.has_totals or self._clauses("limit") or figures):
            is_distinct = self._target.outline.is_distinct
            for name in reversed(items[1:]):
                self._edit(name, how=DROP)
            self._edit("measure1", how="count different" if is_distinct else "count")
            self.is_sure &= not is_distinct
        elif len(wanted) == 1 and len(figures) == 1:
            naming = next((n for n in said.free_namings() if n.field and n.field.is_measure), None)
            naming = naming if naming and wanted[0] not in naming.places else None
            column = str(naming.field.ref) if naming and naming.field else None
            self._edit(figures[0], how=cues.FUNCTIONS[said.words[wanted[0]]], column=column)
            for place in said.places(cues.FUNCTIONS):
                said.take(place, *said.denial_of(place))
            said.take(*(naming.places if naming else ()))
            self.is_sure &= (self._target.outline.has_totals and not self._clauses("limit")) or len(items) > 1
        if is_count and any(one.name == "count" for one in measures(self._target.select)):
            said.take_words("many")

    def other_column(self) -> None:
        """In place of one that is named too, that has a like name, or that is the query's only number."""
        said, read = self.said, self.parsed.columns()
        assert said.reading
        free = [(naming, naming.field) for naming in said.free_namings() if naming.field]
        for naming, new in sorted(free, key=lambda one: -one[0].strength):
            own = [one for one in said.reading.tables[new.ref.table].all if one.ref in read]
            named = [one for one in own if any(field is one for _, field in free)]
            alike = [one for one in own if set(one.said.split()) & set(new.said.split())]
            numbers = [one for one in own if one.is_measure and new.is_measure]
            olds = next(
                (
                    some
                    for some in ([f for f in alike if f in named], alike, named, numbers)
                    if len(some) == 1
                ),
                [],
            )
            if new.ref in read or not olds:
                continue
            self._put(new, old := olds[0])
            is_compared = any(condition.ref == new.ref for condition in self.parsed.conditions())
            self.is_sure &= naming.is_spelt and olds == numbers and not is_compared
            for other, field in free:
                said.take(*([*other.places, *said.denial_of(other.place)] if field in (new, old) else []))
            said.take_words("column")
            return

    def _put(self, new: Field, old: Field) -> None:
        uses = [one for one in self.parsed.tree.find_all(exp.Column) if self.parsed.resolve(one) == old.ref]
        name = self._context.schema.dialect.exact_name(new.ref.column)
        self._become(self.parsed.edited((*span(use.this), name) for use in uses).sql)
