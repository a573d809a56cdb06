"""What the load had to say of a table, repeated with the answers that it could affect."""

from collections.abc import Iterator

from sqlglot import exp

from nl2sql.agent.transcript import Candidate
from nl2sql.catalog.schema import Schema
from nl2sql.findings import Finding
from nl2sql.sheets.report import LISTED, Doubt, Loaded, LoadedTable
from nl2sql.sql.parsed import ParsedQuery
from nl2sql.sql.text import words_in
from nl2sql.traps.text_numbers import meant
from nl2sql.words import counted, listed

_USES = ("any", "value", "sum")
"""Each is a kind of the one before."""


def on_answer(chosen: Candidate, schema: Schema, loaded: Loaded) -> list[Finding]:
    """It also adds the totals that were set aside to the answer's `basis`."""
    read = chosen.result.every_table()
    found = []
    for table in (table for table in loaded.sheets if table.name.lower() in read):
        if chosen.basis and (count := table.set_aside.get("total")):
            rows = counted(count, "totals row")
            chosen.basis.text += (
                f" {rows} of {table.name} {'was' if count == 1 else 'were'} set aside on loading."
            )
        doubts = [*table.doubts, *_of_rows(table)]
        uses = _uses(schema.parse(chosen.sql), table, schema) if doubts else {}
        found += [
            Finding.warning(doubt.code, doubt.message)
            for doubt in doubts
            if not doubt.columns
            or any(uses.get(name, -1) >= _USES.index(doubt.use) for name in doubt.columns)
        ]
    return list(dict.fromkeys(found))


def _of_rows(table: LoadedTable) -> Iterator[Doubt]:
    if table.totals_rows:
        problem = f"{table.name} seems to hold a totals row, which would double a sum."
        yield Doubt(code="totals_row", message=f"{problem} {Doubt.ADVICE}")
    if lines := table.ragged_rows:
        message = (
            f"{table.source} has too many or too few cells in line{'s' if lines[1:] else ''} "
            f"{listed(lines, LISTED)}, so some may be in the wrong column. {Doubt.ADVICE}"
        )
        yield Doubt(code="ragged_rows", message=message, columns=[column.name for column in table.columns])


def _uses(parsed: ParsedQuery, loaded: LoadedTable, schema: Schema) -> dict[str, int]:
    """For each of the table's columns that the query reads, its fullest use, as a place in `_USES`."""
    table, uses = schema.table(loaded.name), dict[str, int]()
    if not table:
        return uses
    if not parsed.is_readable or any(item.is_star for item in parsed.selected()):
        use = 0 if parsed.is_readable else len(_USES)
        uses = dict.fromkeys((column.real_name or column.name for column in table.columns), use)
    for node in parsed.tree.find_all(exp.Column, exp.Literal):
        ref = parsed.resolve(meant(node, parsed))
        if not (ref and ref.table == table.name and (column := table.column(ref.column))):
            continue
        sources = words_in(column.expression)
        names = [one.name for one in loaded.columns if one.name.lower() in sources]
        for name in names or [column.real_name or column.name]:
            uses[name] = max(uses.get(name, 0), _use(node), bool(names))
    return uses


def _use(node: exp.Expr) -> int:
    while isinstance(node.parent, exp.Alias | exp.Distinct | exp.Paren):
        node = node.parent
    if isinstance(node.parent, exp.Sum | exp.Avg):
        return _USES.index("sum")
    is_listed = isinstance(node.parent, exp.Select) and node.parent.parent is None
    return _USES.index("any" if is_listed or isinstance(node.parent, exp.Group | exp.Count) else "value")
