"""What each name in a query means. Nothing else in nl2sql works that out.

sqlglot's scopes say what a SELECT reads. Its own resolving is not used, as it gives up on a broken query and
tells names apart by letter case. Here a name that means nothing is `None`, and the rest still resolve.
"""

import string
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, takewhile

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from nl2sql.sql.positions import span
from nl2sql.sql.tables import ColumnRef, Table, find_table

_FOLDING = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@dataclass(frozen=True, eq=False)
class Output:
    """A column that a source or a query gives."""

    name: str
    ref: ColumnRef | None = None
    """The table's column whose values it passes on unchanged."""
    named_by: str | None = None
    """The table that it has its name from. Otherwise the query itself names it."""
    item: exp.Expr | None = None
    """The item of a SELECT that works it out."""


@dataclass(frozen=True)
class Binding:
    source: exp.Expr | None
    """A table, subquery or function in a FROM. With none, the name is one of its own query's results."""
    output: Output | None
    """With none, the source is not known to have such a column."""


def folded(name: exp.Expr) -> str:
    return name.name if name.args.get("quoted") else name.name.translate(_FOLDING)


def match(name: exp.Expr, candidates: Iterable[str]) -> str | None:
    """The candidate that an engine would take, or else the one that differs only in letter case."""
    wanted = name.name.lower()
    alike = [candidate for candidate in candidates if candidate.lower() == wanted]
    return next((one for one in (folded(name), name.name, *alike) if one in alike), None)


def lineage(node: exp.Expr) -> Iterator[exp.Expr]:
    """The node, and then each that holds it."""
    current: exp.Expr | None = node
    while current is not None:
        yield current
        current = current.parent


class Names:
    """The names of one syntax tree, which must not change meanwhile."""

    def __init__(self, tree: exp.Expr, tables: Sequence[Table] = (), *, sees_later_ctes: bool = True) -> None:
        self.tree, self._all_tables, self._sees_later_ctes = tree, tables, sees_later_ctes
        ctes = list(tree.find_all(exp.CTE))
        self.cte_names = {cte.alias.lower() for cte in ctes}
        self._sources: dict[int, list[exp.Expr]] = {}
        self._tables: dict[tuple[str, str], Table | None] = {}
        self._outputs: dict[int, list[Output]] = {}
        self._bindings: dict[int, Binding | None] = {}
        for cte in ctes:  # In order, as a long chain of them is too deep to follow from its end.
            self.outputs(cte)

    def sources(self, select: exp.Expr) -> list[exp.Expr]:
        """What its FROM and JOINs name, in order, with the brackets around joins taken off."""
        if id(select) not in self._sources:
            scope = Scope(select)
            tables = [table for table in scope.tables if table.arg_key != "indexed"]
            self._sources[id(select)] = sorted([*tables, *scope.derived_tables, *scope.udtfs], key=span)
        return self._sources[id(select)]

    def cte(self, source: exp.Expr) -> exp.CTE | None:
        if not _is_name(source) or source.text("db") or source.name.lower() not in self.cte_names:
            return None
        path = list(lineage(source))
        inside = set(map(id, path))
        for defined in filter(None, (node.args.get("with_") for node in path)):
            ctes = defined.expressions
            if not (self._sees_later_ctes or defined.args.get("recursive")):
                ctes = takewhile(lambda cte: id(cte) not in inside, ctes)
            named: dict[str, exp.CTE] = {folded(cte.args["alias"].this): cte for cte in ctes}
            if name := match(source.this, named):
                return named[name]
        return None

    def table(self, source: exp.Expr | None) -> Table | None:
        """The database's table or view."""
        if source is None or not _is_name(source) or self.cte(source):
            return None
        name = folded(source.this), source.text("db")
        if name not in self._tables:
            self._tables[name] = find_table(self._all_tables, *name)
        return self._tables[name]

    def label(self, source: exp.Expr) -> str:
        """What the query's columns must call a source."""
        if source.alias:
            return folded(source.args["alias"].this)
        if table := self.table(source):
            return table.own_name or table.name
        cte = self.cte(source)
        return folded(cte.args["alias"].this) if cte else source.name

    def in_reach(self, node: exp.Expr) -> Iterator[list[exp.Expr]]:
        """The sources that a name can see, the nearest SELECT's first."""
        passed: set[int] = set()
        is_in_with = False
        for holder in lineage(node):
            if (isinstance(holder, exp.Select) or _is_named_join(holder)) and not is_in_with:
                every = self.sources(holder)
                own = next((s for s in every if id(s) in passed and not s.args.get("joins")), None)
                if not isinstance(own, exp.Subquery):  # A function or a LATERAL sees what comes before it.
                    yield list(takewhile(lambda source, own=own: source is not own, every))  # type: ignore[misc]
            passed.add(id(holder))
            is_in_with = isinstance(holder, exp.With)

    def outputs(self, source: exp.Expr) -> list[Output]:
        """The columns of a source or a query, as far as they are known."""
        if id(source) not in self._outputs:
            self._outputs[id(source)] = []  # A recursive WITH comes back here.
            if table := self.table(source):
                own = [
                    Output(name, ColumnRef(table.name, column.name), table.name)
                    for column in table.columns
                    for name in column.names
                ]
            else:
                own = self.outputs(cte) if (cte := self.cte(source)) else self._results(source)
            alias = source.args.get("alias")
            given = [
                folded(c.this if isinstance(c, exp.ColumnDef) else c) for c in getattr(alias, "columns", [])
            ]
            padded = [*own, *[Output("")] * len(given)]
            renamed = [replace(padded[n], name=name, named_by=None) for n, name in enumerate(given)]
            self._outputs[id(source)] = renamed + own[len(given) :]
        return self._outputs[id(source)]

    def bind(self, column: exp.Column) -> Binding | None:
        if id(column) not in self._bindings:
            self._bindings[id(column)] = None
            self._bindings[id(column)] = self._qualified(column) if column.table else self._bare(column)
        return self._bindings[id(column)]

    def uses(self, source: exp.Expr) -> list[exp.Column]:
        """The columns that read from a source."""
        return self._uses.get(id(source), [])

    @cached_property
    def _uses(self) -> dict[int, list[exp.Column]]:
        found: dict[int, list[exp.Column]] = {}
        for column in self.tree.find_all(exp.Column, bfs=False):
            if (bound := self.bind(column)) and bound.source:
                found.setdefault(id(bound.source), []).append(column)
        return found

    def _results(self, query: exp.Expr) -> list[Output]:
        if _is_named_join(query):
            return [output for source in self.sources(query) for output in self.outputs(source)]
        is_combined = False
        while isinstance(query, exp.Subquery | exp.SetOperation | exp.Lateral | exp.CTE):
            query, is_combined = query.this, is_combined or isinstance(query, exp.SetOperation)
        items = query.expressions if isinstance(query, exp.Select) else []
        found = [output for item in items for output in self._of_item(item, query)]
        # A UNION's columns have their names from its first part, and their values from all.
        return [replace(output, ref=None, item=None) for output in found] if is_combined else found

    def _of_item(self, item: exp.Expr, select: exp.Expr) -> list[Output]:
        if isinstance(item, exp.Star):
            return [output for source in self.sources(select) for output in self.outputs(source)]
        value = item.unalias()
        while isinstance(value, exp.Cast | exp.Paren):  # These keep their column's name.
            value = value.this
        bound = self.bind(value) if isinstance(value, exp.Column) else None
        if isinstance(value, exp.Column) and value.is_star:
            return self.outputs(bound.source) if bound and bound.source else []
        read = (bound and bound.output) or Output(value.name if isinstance(value, exp.Column) else "")
        ref = read.ref if item.unalias().unnest() is value else None
        if item.alias:
            return [Output(folded(item.args["alias"]), ref, item=item)]
        return [Output(read.name, ref, read.named_by, item)]

    def _qualified(self, column: exp.Column) -> Binding | None:
        written, alike = column.args["table"], []
        # The ORDER BY of a UNION stands outside its SELECTs, and reads from the first that fits.
        owner = column.find_ancestor(exp.Select, exp.SetOperation)
        parts = owner.find_all(exp.Select, bfs=False) if isinstance(owner, exp.SetOperation) else []
        for sources in chain(map(self.sources, parts), self.in_reach(column)):
            for source in sources:
                table = None if source.alias else self.table(source)
                schema = (table.schema if table else "") or source.text("db") or column.db
                is_in_schema = column.db.lower() in ("", schema.lower())
                if is_in_schema and match(written, [self.label(source), *([table.name] if table else [])]):
                    alike.append(source)
            if alike:
                source = min(alike, key=lambda one: self.label(one) != folded(written))
                return self._among(column, [source]) or Binding(source, None)
        return None

    def _bare(self, column: exp.Column) -> Binding | None:
        query = column.find_ancestor(exp.Select, exp.SetOperation)
        path = list(takewhile(lambda node: node is not query, lineage(column)))
        results = self.outputs(query) if query and path[-1].arg_key != "expressions" else []
        own = next((o for o in results if o.item and o.item.alias and match(column.this, [o.name])), None)
        if isinstance(query, exp.SetOperation):
            own = next((output for output in results if match(column.this, [output.name])), None)
        # As a whole term of ORDER BY, an alias comes before a table's column. Elsewhere it comes after.
        terms = exp.Ordered | exp.Collate | exp.Order | exp.Distinct | exp.Tuple
        is_term = len(path) > 1 and all(isinstance(node, terms) for node in path[1:])
        if own and (is_term or isinstance(query, exp.SetOperation)):
            return Binding(None, own)
        for sources in self.in_reach(column):
            if found := self._among(column, sources):
                return found
            if own:
                return Binding(None, own)
            if unknown := next((source for source in sources if not self.outputs(source)), None):
                return Binding(unknown, None)
        return None

    def _among(self, column: exp.Column, sources: list[exp.Expr]) -> Binding | None:
        offered = [(output, source) for source in sources for output in self.outputs(source)]
        name = match(column.this, (output.name for output, _ in offered))
        return next((Binding(source, output) for output, source in offered if output.name == name), None)


def _is_name(source: exp.Expr) -> bool:
    """Whether a source is named, unlike a subquery or a function."""
    return (
        isinstance(source, exp.Table)
        and isinstance(source.this, exp.Identifier)
        and source.arg_key != "indexed"
    )


def _is_named_join(node: exp.Expr) -> bool:
    return isinstance(node, exp.Subquery) and bool(node.alias) and isinstance(node.this, exp.Table)
