"""Whether a query that ran earlier read what is hidden now. Where its text leaves doubt, it did."""

from collections.abc import Mapping, Set

from sqlglot import exp

from nl2sql.sql.dialect import Dialect
from nl2sql.sql.syntax import parse
from nl2sql.sql.text import tokens, unquote


def reads_hidden(
    sql: str,
    dialect: Dialect,
    tables: Set[str],
    columns: Mapping[str, Set[str]],
    *,
    by_name_only: bool = False,
) -> bool:
    """`tables` are hidden whole, and `columns` are by table. All are in lower case."""
    words = {unquote(token[0]).lower() for token in tokens(sql)}
    named = [name for name in (*tables, *columns) if words & {name, name.rpartition(".")[2]}]
    if not named:
        return False
    tree = parse(sql, dialect)
    if not isinstance(tree, exp.Query):
        return any(name in tables or words & columns[name] or not by_name_only for name in named)
    listed = [test.args["field"] for test in tree.find_all(exp.In) if test.args.get("field")]  # `x IN table`
    for source in [*tree.find_all(exp.Table), *listed]:
        for name in (name for name in named if _may_be(source, name)):
            if name in tables or _names(tree, source, columns[name]):
                return True
            if not by_name_only and _takes_whole_rows(tree, source):
                return True
    return False


def _may_be(source: exp.Expr, name: str) -> bool:
    """A table that is named without its schema may be that of any."""
    own = source.this.name.lower() if isinstance(source.this, exp.Expr) else source.name.lower()
    schema = source.text("db").lower()
    return name in (own, f"{schema}.{own}") or (not schema and name.endswith(f".{own}"))


def _names(tree: exp.Expr, source: exp.Expr, columns: Set[str]) -> bool:
    others = {table.alias_or_name.lower() for table in tree.find_all(exp.Table)}
    others.discard(source.alias_or_name.lower())
    for name in tree.find_all(exp.Identifier, exp.Literal):
        user = name.parent
        is_anothers = isinstance(user, exp.Column) and user.table.lower() in others
        if (
            name.name.lower() in columns
            and isinstance(user, exp.Column | exp.Join | exp.Dot)
            and not is_anothers
        ):
            return True
    return False


def _takes_whole_rows(tree: exp.Expr, source: exp.Expr) -> bool:
    """Through `*`, a NATURAL JOIN, names given by position, a search, or the use of a row as a value."""
    select, alias = source.parent_select, source.alias_or_name.lower()
    if select is None or source.alias_column_names or not isinstance(source, exp.Table) or not source.name:
        return True
    if any(isinstance(item, exp.Star) for item in select.selects):
        return True
    if any(join.method == "NATURAL" for join in select.find_all(exp.Join)):
        return True
    return any(
        (column.is_star and column.table.lower() == alias) or column.name.lower() == alias
        for column in select.find_all(exp.Column)
    )
