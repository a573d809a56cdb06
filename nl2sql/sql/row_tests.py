"""A query's conditions on rows and the columns that it sums up, in forms that can be compared."""

from sqlglot import exp

from nl2sql.sql.measures import measures, only_branch
from nl2sql.sql.parsed import ParsedQuery, conjuncts
from nl2sql.sql.positions import span
from nl2sql.sql.syntax import canonical
from nl2sql.sql.tables import ColumnRef

_TESTS = (exp.Predicate, exp.Connector, exp.Not)


def own_tests(parsed: ParsedQuery) -> list[exp.Expr]:
    """Those in filters and in measures that hold no other query."""
    found: list[exp.Expr] = []
    for select in parsed.tree.find_all(exp.Select):
        found += conjuncts(select.args.get("where"))
        for measure in measures(select):
            value = measure.value.unnest() if measure.value else None
            inside = [value] if isinstance(value, _TESTS) else []
            # Any other CASE picks no rows. It only gives some of them another value.
            if isinstance(value, exp.Case) and only_branch(value)[1] == exp.Literal.number(0):
                inside.append(value.args["ifs"][0].this)
            found += [part for test in (*measure.conditions, *inside) for part in conjuncts(test)]
    return [test for test in found if not test.find(exp.Query) and refs_in(parsed, test)]


def refs_in(parsed: ParsedQuery, node: exp.Expr) -> set[ColumnRef]:
    return set(filter(None, map(parsed.resolve, node.find_all(exp.Column))))


def is_exclusion(test: exp.Expr) -> bool:
    return any(isinstance(one, exp.NEQ | exp.Not | exp.Is) or one.args.get("negate") for one in test.walk())


def unqualified(parsed: ParsedQuery, node: exp.Expr) -> str:
    columns = (column for column in node.find_all(exp.Column) if column.table)
    return parsed.text(node, [(*span(column), parsed.text(column.this)) for column in columns])


def same_test(first: str, second: str, parsed: ParsedQuery) -> bool:
    forms = (canonical(f"SELECT ({one})", parsed.dialect) for one in (first, second))
    return len({form.replace("(", "").replace(")", "") for form in forms}) == 1


def has_test(parsed: ParsedQuery, sql: str) -> bool:
    return any(same_test(unqualified(parsed, test), sql, parsed) for test in parsed.tree.find_all(*_TESTS))


def summed_values(parsed: ParsedQuery) -> list[exp.Expr]:
    """What its measures take from each row."""
    every = (measure for select in parsed.tree.find_all(exp.Select) for measure in measures(select))
    return [one.value for one in every if one.value and not isinstance(one.value.unnest(), _TESTS)]


def figures_of(parsed: ParsedQuery) -> set[ColumnRef]:
    """The columns that it sums up. A table's rows, where it counts them, are a column with no name."""
    found = set()
    for select in parsed.tree.find_all(exp.Select):
        rows = {ColumnRef(table.name, "") for table in map(parsed.table, parsed.sources(select)) if table}
        for measure in measures(select):
            value = None if measure.name == "count" else measure.value
            found |= refs_in(parsed, value) if value and not isinstance(value.unnest(), _TESTS) else rows
    return found
