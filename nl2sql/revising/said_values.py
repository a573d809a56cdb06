"""The values and limits that some words name, as changes to a query's filters."""

from sqlglot import exp

from nl2sql.linking.field_text import as_range, by_column
from nl2sql.linking.fields import Test
from nl2sql.revising import cues
from nl2sql.revising.draft import Draft
from nl2sql.revising.edit import DROP
from nl2sql.revising.filters import Filter
from nl2sql.revising.target import places_reading
from nl2sql.revising.values import filtered, swapped


def values(draft: Draft) -> None:
    said = draft.said
    for tests in by_column([test for test in said.tests if _is_news(draft, test)]):
        field = tests[0].field
        # To name a column of yes and no in part may not be to ask for its yes.
        draft.is_sure &= all(
            n.is_whole for n in said.namings if n.field is field and tests[0].place in n.places
        )
        if clause := _leaving_out(draft, tests):
            draft.edit(clause, how=DROP)
        elif said.places(cues.AS_WELL) and (held := _held_by(draft, tests)):
            _filter(draft, [*held, *(test for test in tests if all(test.value != one.value for one in held))])
            said.take_words(*cues.AS_WELL, "add", "plus")
        elif len(tests) == 1 and (swap := swapped(draft.parsed, tests[0])):
            draft.become(swap[0])
            draft.old_value = swap[1]
        else:
            _filter(draft, tests)
        for test in tests:
            said.take(test.place, *said.denial_of(test.place))
        said.take_names_of(field)
        if field.is_time:
            said.take_words("since", "before", "after", "until", "through", "between", "year")
        said.take_words("from", "count", "include")


def _leaving_out(draft: Draft, tests: list[Test]) -> str | None:
    """The filter that leaves out just the value that is now asked for, as in "count Oslo too"."""
    wanted = [test.value for test in tests if test.operator == "="]
    plain = ((name, Filter.of(node)) for name, node in draft.clauses("filter").items())
    found = next((name for name, one in plain if one and one.how == "is not" and one.values == wanted), None)
    if found and (draft.context.is_correction or draft.said.places(cues.AS_WELL)):
        draft.said.take_words(*cues.AS_WELL)
        draft.is_sure &= "only" not in draft.said.words
        return found
    return None


def _held_by(draft: Draft, tests: list[Test]) -> list[Test]:
    """The values that the query already asks of their column, for "and Bergen too"."""
    field = tests[0].field
    plain = [Filter.of(node) for node in draft.clauses("filter").values()]
    own = [one for one in plain if one and one.how == "is" and draft.parsed.resolve(one.subject) == field.ref]
    is_a_list = all(test.operator == "=" for test in tests) and not field.is_time
    return [Test(field, "=", value) for one in own for value in one.values] if is_a_list else []


def _is_news(draft: Draft, test: Test) -> bool:
    """In "Democrats, not Republicans", the second only says what goes."""
    assert draft.said.reading
    if test.place in draft.said.reading.words and test.place not in draft.said.left:
        return False  # Another change stands for that word.
    rivals = (one for one in draft.said.tests if one.field is test.field and one.operator == "=")
    is_replaced = test.operator == "!=" and any(rivals)
    if is_replaced:
        draft.said.take(test.place, *draft.said.denial_of(test.place))
    return not is_replaced


def _filter(draft: Draft, tests: list[Test]) -> None:
    said, field = draft.said, tests[0].field
    if field.is_time and len(tests) == 1 and said.words[-1] in ("on", "onward", "onwards"):
        tests = [Test(field, ">=", tests[0].value)]
        said.take_words("onward", "onwards")
    is_listed = {"and", "or"}.intersection(said.words[tests[0].place :]) and "between" not in said.words
    if field.is_time and not is_listed:
        tests = list(as_range(tests))
    # To leave out a range is not to leave out its ends.
    draft.is_sure &= not (
        tests[1:] and said.denial_of(tests[0].place) and (field.is_time or field.is_measure)
    )
    own = [one for one in draft.parsed.conditions() if one.ref == field.ref]
    is_named = any(one.field is field for one in said.namings)
    if field.is_measure:
        # Beside a total, a bound may be on each row or on the total.
        draft.is_sure &= bool(own) or (is_named and not draft.clauses("group"))
    # In a share or a difference, it may be meant for one side only.
    draft.is_sure &= not any(one.literal.find_ancestor(exp.AggFunc, exp.Having) for one in own)
    draft.is_sure &= not any(one.is_guess and one.how != "part" for one in draft.context.said_mentions)
    draft.is_sure &= all(test.operator != "has" for test in tests)
    places = places_reading(draft.parsed, field.ref.table, draft.context)
    draft.is_sure &= len(places) == 1
    for clause in places:
        draft.become(filtered(draft.parsed.sql, tests, clause, draft.context))
