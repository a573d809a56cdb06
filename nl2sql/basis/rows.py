"""The rows that one SELECT reads, ready to be counted."""

from collections.abc import Sequence

from sqlglot import exp

from nl2sql.catalog.glossary import Glossary
from nl2sql.catalog.probes import Probes
from nl2sql.sql.clauses import Clauses, all_of, standalone
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.positions import Edit, around
from nl2sql.sql.tables import ColumnRef
from nl2sql.sql.text import quote_name


def count_if(*tests: str) -> str:
    return f"COUNT(CASE WHEN {all_of(tests)} THEN 1 END)"


class Rows:
    def __init__(self, select: exp.Select, parsed: ParsedQuery, probes: Probes, glossary: Glossary) -> None:
        self.select, self.parsed, self.probes, self.glossary = select, parsed, probes, glossary
        self.sources = parsed.sources(select)
        self.is_joined = len(self.sources) > 1
        self.filters = conjuncts(select.args.get("where"))
        self._identities: dict[int, str] = {}
        edits = [edit for source in self.sources if self.is_joined for edit in self._identify(source)]
        self.clauses = Clauses.of(parsed, select, edits).over_rows()

    def _identify(self, source: exp.Expr) -> list[Edit]:
        """A view, a subquery or a table without a rowid has its rows numbered."""
        parsed, table = self.parsed, self.parsed.table(source)
        label = parsed.qualifier(source).removesuffix(".")
        name = quote_name(table.name) if table and not table.is_view and not table.column("rowid") else ""
        if name and self.probes.rows(f"SELECT {parsed.dialect.row_identity(name)} FROM {name} LIMIT 0") == []:
            self._identities[id(source)] = parsed.dialect.row_identity(label)
            return []
        number = self._identities[id(source)] = f"nl2sql_row{len(self._identities)}"
        alias = label.rpartition(".")[2] if source.text("db") and not source.alias else label or number
        return around(source, f"(SELECT *, ROW_NUMBER() OVER () AS {number} FROM ", f") AS {alias}")

    def identity(self, source: exp.Expr) -> str:
        """In a join, what tells the source's rows apart. It is NULL where an outer join found none."""
        return self._identities[id(source)]

    def read_by(self, node: exp.Expr) -> list[exp.Expr]:
        """Those of the sources that a part of the SELECT reads."""
        parsed = self.parsed
        spelt_out = (parsed.spelt_out(column, self.select) for column in node.find_all(exp.Column))
        read = {id(parsed.source_of(column)) for one in spelt_out for column in one.find_all(exp.Column)}
        return [source for source in self.sources if id(source) in read]

    def are_present(self, node: exp.Expr) -> list[str]:
        """Tests that a NULL there is the data's own, and not an outer join's."""
        is_outer = any(join.side for join in self.select.args.get("joins", []))
        return [f"{self.identity(source)} IS NOT NULL" for source in self.read_by(node) if is_outer]

    def text(self, node: exp.Expr) -> str:
        return standalone(self.parsed, node)

    def name(self, node: exp.Expr) -> str:
        """What a reader knows a value or a condition by: its columns."""
        own = (
            column for column in node.find_all(exp.Column, bfs=False) if column.parent_select is self.select
        )
        refs = ((self.parsed.resolve(column), column) for column in own)
        names = dict.fromkeys(self.column_name(ref) if ref else column.name for ref, column in refs)
        return " or ".join(names) or self.parsed.text(node)

    def column_name(self, ref: ColumnRef) -> str:
        name = self.glossary.column(ref)
        return f"{name} in {self.glossary.table(ref.table)}" if self.is_joined else name

    def source_name(self, source: exp.Expr) -> str:
        table = self.parsed.table(source)
        return self.glossary.table(table.name) if table else source.name or source.alias

    def count(self, figures: Sequence[str]) -> list[int] | None:
        """Over the rows that pass the joins and the filters."""
        return self.probes.counts(str(self.clauses.over_rows(*figures)))
