"""Columns, constants and sources, as a reader knows them."""

from sqlglot import exp

from nl2sql.catalog.glossary import marked, quoted
from nl2sql.explaining.teller import Teller
from nl2sql.explaining.vocabulary import given
from nl2sql.sql.names import Output
from nl2sql.sql.parsed import conjuncts

_ORDINALS = ("first", "second", "third", "fourth")


def column(teller: Teller, node: exp.Expr) -> str | None:
    if not isinstance(node, exp.Column | exp.Star):
        return None
    bound = teller.parsed.bind(node) if isinstance(node, exp.Column) else None
    if node.is_star:
        return f"every column of {source(teller, bound.source)}" if bound and bound.source else "every column"
    name = output_name(teller, bound.output) if bound and bound.output else marked(node.name)
    if not (bound and bound.source and teller.query):
        return name
    own = teller.parsed.sources(teller.query) if isinstance(teller.query, exp.Select) else []
    if not any(one is bound.source for one in own):
        return f"{name} of the row at hand in {source(teller, bound.source)}"
    others = (out for one in own if one is not bound.source for out in teller.parsed.outputs(one))
    is_unclear = _is_in_a_join(node) or any(_may_be_called(teller, other, name) for other in others)
    return f"{name} in {source(teller, bound.source)}" if is_unclear else name


def output_name(teller: Teller, output: Output) -> str:
    return teller.glossary.column(output.ref) if output.ref and output.named_by else marked(output.name)


def _may_be_called(teller: Teller, output: Output, name: str) -> bool:
    return output_name(teller, output).casefold() == name.casefold()


def _is_in_a_join(node: exp.Expr) -> bool:
    return isinstance(node.find_ancestor(exp.Join, exp.Select), exp.Join)


def constant(teller: Teller, node: exp.Expr) -> str | None:
    if isinstance(node, exp.Null):
        return "an empty value"
    if isinstance(node, exp.Boolean):
        return "true" if node.this else "false"
    if isinstance(node, exp.Neg) and node.is_number:
        return f"-{teller.value(node.this)}"
    if isinstance(node, exp.Literal):
        return quoted(node.name) if node.is_string else node.name
    return None


def subquery(teller: Teller, node: exp.Expr) -> str | None:
    return f"the result of {teller.step(inner(node))}" if isinstance(node, exp.Query) else None


def inner(query: exp.Expr) -> exp.Expr:
    """Without the brackets around it, unless they have an order or a limit of their own."""
    while isinstance(query, exp.Subquery | exp.Paren) and given(query) <= {"this", "alias"}:
        query = query.this
    return query


def source(teller: Teller, node: exp.Expr) -> str:
    """One that its SELECT reads twice is told apart by what it is matched with, or else by its place."""
    name, select = _source(teller, node), node.parent_select
    same = [one for one in teller.parsed.sources(select) if _is_same(teller, one, node)] if select else []
    if len(same) < 2:
        return name
    place, roles = [one is node for one in same].index(True), [_role(teller, one) for one in same]
    if all(roles) and len(set(roles)) == len(roles):
        return f"{name} (for {roles[place]})"
    return f"{name} ({_ORDINALS[place] if place < len(_ORDINALS) else f'no. {place + 1}'} copy)"


def _source(teller: Teller, node: exp.Expr) -> str:
    if table := teller.parsed.table(node):
        return teller.glossary.table(table.name)
    if query := _query_of(teller, node):
        return teller.step(query)
    is_named = isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
    return marked(node.name) if is_named else teller.sql(node)


def _query_of(teller: Teller, node: exp.Expr) -> exp.Expr | None:
    cte = teller.parsed.cte(node)
    query = inner(cte.this if cte else node)
    return query if isinstance(query, exp.Query) else None


def _is_same(teller: Teller, first: exp.Expr, second: exp.Expr) -> bool:
    one, other = (teller.parsed.table(node) or _query_of(teller, node) or node for node in (first, second))
    return one == other


def equated(join: exp.Join) -> list[exp.Expr]:
    """The two sides of its condition, if that is one equality."""
    tests = conjuncts(join.args.get("on"))
    return [tests[0].this, tests[0].expression] if len(tests) == 1 and isinstance(tests[0], exp.EQ) else []


def _role(teller: Teller, node: exp.Expr) -> str:
    """The one column of another table that it is matched with."""
    sides = equated(node.parent) if isinstance(node.parent, exp.Join) else []
    columns = [side for side in sides if isinstance(side, exp.Column)]
    refs = [teller.parsed.resolve(side) for side in columns if teller.parsed.source_of(side) is not node]
    return teller.glossary.column(refs[0]) if len(refs) == 1 and refs[0] else ""
