"""One SELECT, or one UNION of them, as clauses and as the sentences that they make."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.catalog.glossary import marked
from nl2sql.explaining import naming
from nl2sql.explaining.sorting import sort_key, top_few
from nl2sql.explaining.teller import Step, Teller, bracketed, series
from nl2sql.explaining.vocabulary import is_known
from nl2sql.sql.clauses import group_keys
from nl2sql.sql.measures import measures
from nl2sql.sql.names import lineage
from nl2sql.sql.parsed import conjuncts

_COMBINED = {
    exp.Union: "the results of {} together with those of {}",
    exp.Intersect: "the results of {} that are also results of {}",
    exp.Except: "the results of {} that are not results of {}",
}
_UNMATCHED = {
    "": "rows with no match are left out",
    "LEFT": "a row that finds no match there is kept",
    "RIGHT": "its rows are kept even with no match",
    "FULL": "rows of either with no match are kept",
}


def make_step(teller: Teller, query: exp.Expr) -> Step:
    step = Step()
    if isinstance(query, exp.Select):
        sentences = list(_select(teller, query, step))
    elif wording := _COMBINED.get(type(query)):  # type: ignore[arg-type]
        parts = [teller.step(naming.inner(part)) for part in (query.this, query.expression)]
        repeats = "without repeats" if query.args.get("distinct") else "repeats included"
        sentences = [step.add("source", f"{wording.format(*parts)}, {repeats}", query)]
    elif isinstance(query, exp.Subquery):
        sentences = [
            step.add("source", f"the results of {teller.step(naming.inner(query.this))}", query.this)
        ]
    else:
        sentences = [step.add("source", teller.sql(query), query)]
    step.text = " ".join(f"{sentence}." for sentence in [*sentences, *_ending(teller, query, step)])
    return step


def _select(teller: Teller, select: exp.Select, step: Step) -> Iterator[str]:
    first = select.args["from_"].this if select.args.get("from_") else None
    # Told first, so that its step has the lowest number.
    source = f"from {_source(teller, first)}" if first else ""
    shown = [step.add("measure", _item(teller, select, item), item) for item in select.expressions]
    opening = ["any rows" if _only_looks(select) or not shown else _listed(shown)]
    if (distinct := select.args.get("distinct")) and is_known(distinct):
        opening.append(step.add("measure", "without repeats", distinct))
    keys = [(teller.parsed.spelt_out(key, select), key) for key in group_keys(select)]
    if groups := [step.add("group", _group(teller, meant), key) for meant, key in keys]:
        opening.append(f"with one line for each {series(groups)}")
    elif first and _reads_no_column(teller, select):
        opening.append("once for each row")
    yield ", ".join([*opening, step.add("source", source, first)] if first else opening)

    for join in select.args.get("joins", []):
        yield f"Each row is {step.add('source', _join(teller, join), join)}"
    for name, what in (("where", "uses only the rows"), ("having", "keeps only the lines")):
        clause = select.args.get(name)
        if tests := [
            step.add("filter", teller.condition(one), one) for one in conjuncts(clause and clause.this)
        ]:
            yield f"It {what} where {', and where '.join(tests)}"


def _only_looks(select: exp.Select) -> bool:
    """Whether it makes no difference what it selects."""
    return isinstance(select.parent, exp.Exists) and not measures(select)


def _reads_no_column(teller: Teller, select: exp.Select) -> bool:
    """Such a SELECT still gives a line for each row, all alike."""
    sources = teller.parsed.sources(select)
    read = (use for source in sources for use in teller.parsed.uses(source))
    is_shown = any(one is item for use in read for one in lineage(use) for item in select.expressions)
    has_more = any(item.is_star or item.find(exp.Window) for item in select.expressions)
    return not (is_shown or has_more or measures(select) or _only_looks(select))


def _listed(items: list[str]) -> str:
    """A long one must not seem to run on into the next."""
    return series(items) if all(one == bracketed(one) for one in items[:-1]) else "; and ".join(items)


def _item(teller: Teller, select: exp.Select, item: exp.Expr) -> str:
    text, value = teller.value(item), teller.bare(item)
    if isinstance(value, exp.Column) and not select.args.get("group") and measures(select):
        text += " (of just one of the rows)"
    name = _name_given(teller, select, item)
    return f"{text} (called {marked(name)})" if name else text


def _name_given(teller: Teller, select: exp.Select, item: exp.Expr) -> str:
    """By which another step knows it. The answer's own aliases may flatter, so they are not told."""
    holder: exp.Expr = select
    while isinstance(holder.parent, exp.SetOperation | exp.Subquery) and holder.arg_key == "this":
        holder = holder.parent
    holder = holder.parent if isinstance(holder.parent, exp.CTE) else holder
    if not isinstance(holder, exp.CTE | exp.SetOperation) and not isinstance(
        holder.parent, exp.From | exp.Join
    ):
        return ""
    renamed = holder.alias_column_names[item.index :]
    return renamed[0] if renamed else item.alias


def _group(teller: Teller, key: exp.Expr) -> str:
    text = f"column {key.name}" if key.is_int else teller.part(key)
    return text.removeprefix("the ")


def _source(teller: Teller, node: exp.Expr) -> str:
    is_renamed = teller.parsed.table(node) and node.alias_column_names
    return teller.sql(node) if is_renamed or not is_known(node) else naming.source(teller, node)


def _join(teller: Teller, join: exp.Join) -> str:
    source, on = _source(teller, join.this), conjuncts(join.args.get("on"))
    if join.method == "NATURAL":
        match = "where all the columns that have the same name agree"
    elif shared := join.args.get("using"):
        match = f"that have the same {series([marked(name.name) for name in shared])}"
    elif on:
        match = _by_key(teller, join) or "where " + ", and where ".join(map(teller.condition, on))
    else:
        return f"paired with every row of {source}" + (f" ({_UNMATCHED[join.side]})" if join.side else "")
    return f"matched with the rows of {source} {match} ({_UNMATCHED[join.side]})"


def _by_key(teller: Teller, join: exp.Join) -> str | None:
    """The usual join, of one of its own columns to one other."""
    sides = naming.equated(join)
    bound = [teller.parsed.bind(side) if isinstance(side, exp.Column) else None for side in sides]
    own = [
        (side, one.output) for side, one in zip(sides, bound, strict=True) if one and one.source is join.this
    ]
    if len(own) != 1 or not all(bound) or not (output := own[0][1]):
        return None
    [other] = (side for side in sides if side is not own[0][0])
    return f"whose {naming.output_name(teller, output)} is the same as {teller.part(other)}"


def _ending(teller: Teller, query: exp.Expr, step: Step) -> Iterator[str]:
    order, limit, offset = (query.args.get(name) for name in ("order", "limit", "offset"))
    keys = [step.add("order", sort_key(teller, key), key) for key in order.expressions] if order else []
    done = [f"sorts by {', then by '.join(keys)}"] if keys else []
    if offset and is_known(offset):
        done.append(step.add("limit", f"skips {_so_many(teller, offset.expression, 'first')}", offset))
    if limit and is_known(limit) and limit.expression != exp.var("ALL"):
        count = limit.expression
        text = f"keeps only {_so_many(teller, count, 'next' if offset else 'first')}"
        done.append(step.add("limit", text if keys else f"{text}, in no set order", limit))
        is_top = len(keys) == 1 and not offset and isinstance(count, exp.Literal)
        if order and is_top and (top := top_few(teller, order.expressions[0])):
            done = [f"keeps only the {'one' if count.name == '1' else count.name} with {top}"]
    if done:
        yield f"It {', and '.join(done)}"


def _so_many(teller: Teller, count: exp.Expr, which: str) -> str:
    text = teller.part(count)
    return f"the {which} {'one' if text == '1' else text}" if text.isdigit() else f"as many as {text}"
