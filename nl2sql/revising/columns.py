"""The columns that one SELECT could use: those of its own tables, and those that are one key away."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from sqlglot import exp

from nl2sql.catalog.keys import Key
from nl2sql.catalog.schema import ColumnProfile
from nl2sql.context import Context
from nl2sql.errors import InputError, closest
from nl2sql.linking.field_text import FieldText
from nl2sql.linking.fields import Field
from nl2sql.sql.dialect import Dialect
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.positions import Edit, span
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import display_name
from nl2sql.words import bare, shorten


@dataclass(eq=False)
class Column:
    id: str
    heading: str
    field: Field
    sql: str
    """Empty until its table is joined."""
    source: exp.Expr
    """The one that has it, or else the one that its `key` leads from."""
    key: Key | None = None
    via: str = ""
    """The column by which its table is matched."""

    @property
    def holds_numbers(self) -> bool:
        return self.field.is_measure or not any(isinstance(value, str) for value in self.field.profile.values)

    def text(self, dialect: Dialect) -> FieldText:
        return FieldText(dialect, lambda ref: self.sql)


def columns_of(parsed: ParsedQuery, select: exp.Select, context: Context) -> list[Column]:
    found = [*_own(parsed, select, context), *_one_key_away(parsed, select, context)]
    tables = {column.field.ref.table for column in found}
    roles = {table: {c.via for c in found if c.field.ref.table == table} for table in tables}
    for column in found:
        table = column.field.ref.table
        if len(roles[table]) > 1 and column.via:
            column.id += f" via {column.via}"
            column.heading += f" of the {column.via.replace('_', ' ')}"
        elif len(tables) > 1 and table:
            column.heading += f" in {context.glossary.table(table)}"
    return list({column.id: column for column in reversed(found)}.values())[::-1]


def _own(parsed: ParsedQuery, select: exp.Select, context: Context) -> Iterator[Column]:
    sources = parsed.sources(select)
    for source in sources:
        before, table = parsed.qualifier(source) if sources[1:] else "", parsed.table(source)
        via = next((other.name for _, other in _matches(parsed, select, source)), "")
        for name in [c.name for c in table.columns] if table else [o.name for o in parsed.outputs(source)]:
            ref = next(o.ref for o in parsed.outputs(source) if o.name == name) or ColumnRef("", name)
            if name:
                yield _column(ref, before + display_name(name), source, context, via=via)


def _one_key_away(parsed: ParsedQuery, select: exp.Select, context: Context) -> Iterator[Column]:
    schema, sources = context.schema, parsed.sources(select)
    joined = {
        frozenset(map(parsed.resolve, pair)) for one in sources for pair in _matches(parsed, select, one)
    }
    read = {table.name: source for source in reversed(sources) if (table := parsed.table(source))}
    for key in (*schema.keys, *schema.likely_keys):
        # A table whose rows point to this one's is not joined twice, as that would multiply the rows.
        near = key.child if key.child in read else key.parent
        far = schema.table(key.other_end(near)) if near in read else None
        if far and frozenset(key.pairs[0]) not in joined:
            via = key.pairs[0][near != key.child].column
            for column in far.columns if near == key.child or _is_only_key(key, context) else []:
                yield _column(ColumnRef(far.name, column.name), "", read[near], context, key=key, via=via)


def _is_only_key(key: Key, context: Context) -> bool:
    keys = (*context.schema.keys, *context.schema.likely_keys)
    return sum((other.child, other.parent) == (key.child, key.parent) for other in keys) == 1


def _matches(parsed: ParsedQuery, select: exp.Select, source: exp.Expr) -> Iterator[tuple[exp.Column, ...]]:
    """Each of its columns that a join equates with another's, and that other."""
    for test in (test for join in select.args.get("joins", []) for test in join.find_all(exp.EQ)):
        for own, other in ((test.this, test.expression), (test.expression, test.this)):
            if isinstance(own, exp.Column) and isinstance(other, exp.Column):
                yield from [(own, other)] if parsed.source_of(own) is source else []


def _column(
    ref: ColumnRef, sql: str, source: exp.Expr, context: Context, via: str, key: Key | None = None
) -> Column:
    unknown = ColumnProfile(name=ref.column, kind="other", values=[], is_complete=False, has_gaps=True)
    profile = next((one for one in context.schema.profile.get(ref.table, []) if one.name == ref.column), None)
    field, name = Field(ref, profile or unknown, context.glossary.type(ref)), str(ref).lstrip(".")
    return Column(name, context.glossary.heading(ref), field, sql, source, key, via)


def find_column(name: str, columns: Sequence[Column], context: Context) -> Column:
    """By its id, or as a reader would call it. A column that the query has at hand comes first."""

    def names(one: Column) -> set[str]:
        ref = one.field.ref
        return set(map(bare, [one.heading, ref.column, context.glossary.heading(ref), one.id, str(ref)]))

    found = [one for one in columns if name in (one.id, f"{one.field.ref} via {one.via}")]
    found = found or [one for one in columns if bare(name) in names(one)]
    found = [one for one in found if one.sql] or found
    if len(found) > 1:
        raise InputError(f"{name!r} may be {' or '.join(repr(one.id) for one in found)}. Name one of them.")
    if not found:
        near = closest(name, [one.heading for one in columns])
        advice = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
        raise InputError(f"This answer has no column {shorten(name, 80)!r} to work with.{advice}")
    return found[0]


def joining(parsed: ParsedQuery, select: exp.Select, column: Column) -> list[Edit]:
    """What brings a column's table into the SELECT. Its other columns must then say which table is meant."""
    assert column.key
    sources, table = parsed.sources(select), column.field.ref.table
    edits = [
        (start := span(use)[0], start, parsed.qualifier(source))
        for source in sources
        for use in parsed.uses(source)
        if not use.table
    ]
    stars = ", ".join(f"{parsed.qualifier(source)}*" for source in sources)
    edits += [(*span(item), stars) for item in select.expressions if isinstance(item, exp.Star)]
    taken = {name.name.lower() for name in parsed.tree.find_all(exp.Identifier)}
    letter = next(iter(re.findall("[a-z]", table.lower())), "t")
    alias = next(name for name in (f"{letter}{number}" for number in count(2)) if name not in taken)
    near = parsed.qualifier(column.source)
    pairs = (pair[::-1] if table == column.key.parent else pair for pair in column.key.pairs)
    tests = [f"{alias}.{display_name(far.column)} = {near}{display_name(own.column)}" for far, own in pairs]
    end = span([select.args["from_"], *select.args.get("joins", [])][-1])[1]
    return [*edits, (end, end, f" JOIN {display_name(table)} {alias} ON {' AND '.join(tests)}")]
