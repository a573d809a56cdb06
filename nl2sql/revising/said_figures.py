"""What some words ask of a query's figures, groups and order."""

from sqlglot import exp

from nl2sql.errors import InputError
from nl2sql.linking.fields import Field
from nl2sql.revising import cues
from nl2sql.revising.draft import Draft
from nl2sql.revising.edit import DROP, NO_REPEATS, ONCE
from nl2sql.revising.identity import identifying
from nl2sql.revising.shares import as_share
from nl2sql.sql.measures import measures
from nl2sql.sql.positions import span
from nl2sql.words import numbers_in, singular


def once(draft: Draft) -> None:
    said, target = draft.said, draft.target
    # "A different year" asks for another one.
    if not (places := [p for p in said.places(cues.ONCE) if said.words[p - 1 : p] != ["a"]]):
        return
    said.take(*places, *said.denial_of(places[0]))
    said.take_words("count", "counted", "counting", "each", "every", "list")
    if not measures(target.select):
        draft.edit("measure", how=NO_REPEATS)
    elif found := identifying(said, target, draft.meanings):
        draft.edit("source", how=ONCE, column=found[0].id)
        draft.is_sure &= found[1]
    else:
        draft.is_sure = False


def sorting(draft: Draft) -> None:
    said = draft.said
    sorts, ends = said.places(cues.SORTING), said.places(cues.ENDS)
    counts = [p + 1 for p in said.places(["top", "bottom", "first"]) if numbers_in(said.left.get(p + 1, ""))]
    is_an_order = said.places(["first", "ascending", "descending"]) or sorts or counts
    if not (is_an_order and (ends or sorts)) or len({cues.ENDS[said.left[p]] for p in ends}) > 1:
        return
    how, orders = cues.ENDS[said.left[ends[0]]] if ends else None, list(draft.clauses("order"))
    naming = next(filter(None, map(said.named_after, said.places(["by", "of"]))), None)
    figures = draft.figures()
    if naming and naming.field:
        draft.edit(orders[0] if orders else "order", column=str(naming.field.ref), how=how)
        said.take(*naming.places)
        draft.is_sure &= bool(how) and naming.is_spelt
    elif "limit1" in draft.clauses("limit") and orders:
        # The top of a list of the cheapest is still the cheapest.
        if not (counts and said.words[counts[0] - 1] in ("top", "first")):
            draft.edit(orders[0], how=how)
            draft.is_sure &= not counts
    elif len(figures) == 1:
        draft.edit(orders[0] if orders else "order", column=figures[0], how=how or "highest first")
    else:
        raise InputError("Nothing says what to sort by.")
    if counts:
        draft.edit("limit", values=[int(numbers_in(said.left[counts[0]])[0])])
    said.take(*sorts, *ends, *counts)
    said.take_words("by", "first", "list")


def breakdown(draft: Draft) -> None:
    said = draft.said
    if said.compared and draft.target.outline.has_totals and not draft.clauses("limit"):
        draft.edit("group", column=str(said.compared.ref))
        said.take_words(*cues.SIDE_BY_SIDE)
    for place in said.places(["by", "per", "each"]):
        naming, word = said.named_after(place), singular("".join(said.words[place + 1 : place + 2]))
        how = word if word in cues.UNITS else "value"
        field = naming.field if naming and naming.field else None
        if how != "value" and not (field and field.is_time):
            times = [one.field for one in draft.target.columns if one.sql and one.field.is_time]
            field, naming = (times[0], None) if times else (field, naming)
            draft.is_sure &= len(times) < 2
        if field is None or field.is_measure:
            continue
        if said.denial_of(place):
            said.take(place, place + 1, *said.denial_of(place), *(naming.places if naming else ()))
            continue
        groups = list(draft.clauses("group"))
        is_within = said.places(["also", "too", "further", "down", "split"])
        is_further = not groups or (
            is_within and not (draft.context.is_correction or said.places(["instead"]))
        )
        # "Break that down" of a ranking may be within it, or in its place.
        draft.is_sure &= not (draft.clauses("limit") or groups[1:]) and (
            not naming or naming.is_spelt or how != "value"
        )
        draft.is_sure &= draft.target.outline.has_totals or len(draft.figures()) == 1
        how = how if field.is_time else "value"
        draft.edit("group" if is_further else groups[0], column=str(field.ref), how=how)
        said.take(place, place + 1, *(naming.places if naming else ()))
        said.take_words(*cues.BREAKDOWN, "also", "too", "further", "up", "out")


def share(draft: Draft) -> None:
    said = draft.said
    if places := said.places(cues.SHARES):
        whole = [one.field.ref for one in said.free_namings() if one.field]
        sql, is_sure = as_share(draft.target, whole)
        draft.become(sql)
        draft.is_sure &= is_sure
        said.take(*places)
        said.take_words("all", "total", "overall", "whole")
        for naming in said.free_namings():
            said.take(*(naming.places if naming.field and naming.field.ref in draft.parsed.columns() else ()))


def function(draft: Draft) -> None:
    said = draft.said
    wanted = [place for place in said.places(cues.FUNCTIONS) if not said.denial_of(place)]
    is_count = [said.words[place - 1] for place in said.places(["many"])] == ["how"]
    items, figures = list(draft.clauses("measure")), draft.figures()
    if is_count and not (wanted or draft.target.outline.has_totals or draft.clauses("limit") or figures):
        is_distinct = draft.target.outline.is_distinct
        for name in reversed(items[1:]):
            draft.edit(name, how=DROP)
        draft.edit("measure1", how="count different" if is_distinct else "count")
        draft.is_sure &= not is_distinct
    elif len(wanted) == 1 and len(figures) == 1:
        naming = next((n for n in said.free_namings() if n.field and n.field.is_measure), None)
        naming = naming if naming and wanted[0] not in naming.places else None
        column = str(naming.field.ref) if naming and naming.field else None
        old = draft.clauses("measure")[figures[0]]
        draft.is_sure &= not old.find(exp.Case, exp.Binary, exp.Filter)  # Those parts would be lost.
        draft.edit(figures[0], how=cues.FUNCTIONS[said.words[wanted[0]]], column=column)
        for place in said.places(cues.FUNCTIONS):
            said.take(place, *said.denial_of(place))
        said.take(*(naming.places if naming else ()))
        draft.is_sure &= (draft.target.outline.has_totals and not draft.clauses("limit")) or len(items) > 1
    if is_count and any(one.name == "count" for one in measures(draft.target.select)):
        said.take_words("many")


def other_column(draft: Draft) -> None:
    """In place of one that is named too, that has a like name, or that is the query's only number."""
    said, read = draft.said, draft.parsed.columns()
    assert said.reading
    free = [(naming, naming.field) for naming in said.free_namings() if naming.field]
    for naming, new in sorted(free, key=lambda one: -one[0].strength):
        own = [one for one in said.reading.tables[new.ref.table].all if one.ref in read]
        named = [one for one in own if any(field is one for _, field in free)]
        alike = [one for one in own if set(one.said.split()) & set(new.said.split())]
        numbers = [one for one in own if one.is_measure and new.is_measure]
        ways = [one for one in alike if one in named], alike, named, numbers
        olds = next((some for some in ways if len(some) == 1), [])
        if new.ref in read or not olds:
            continue
        _put(draft, new, old := olds[0])
        is_compared = any(condition.ref == new.ref for condition in draft.parsed.conditions())
        draft.is_sure &= naming.is_spelt and olds == numbers and not is_compared
        for other, field in free:
            said.take(*([*other.places, *said.denial_of(other.place)] if field in (new, old) else []))
        said.take_words("column")
        return


def _put(draft: Draft, new: Field, old: Field) -> None:
    uses = [one for one in draft.parsed.tree.find_all(exp.Column) if draft.parsed.resolve(one) == old.ref]
    name = draft.context.schema.dialect.exact_name(new.ref.column)
    draft.become(draft.parsed.edited((*span(use.this), name) for use in uses).sql)
