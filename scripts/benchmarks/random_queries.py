"""Seeded random databases, and random valid queries on them, each of which can be written in several ways."""

import re
from dataclasses import dataclass
from random import Random

from nl2sql.sql.dialect import Dialect

TABLES = """
CREATE TABLE region (id INTEGER PRIMARY KEY, label TEXT, tax INTEGER, secret TEXT);
CREATE TABLE customer (id INTEGER PRIMARY KEY, region_id INTEGER REFERENCES region, name TEXT, credit INTEGER,
    secret TEXT);
CREATE TABLE sale (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer, total INTEGER,
    paid INTEGER, item TEXT, placed TEXT, secret TEXT);
"""
PLAIN_NAMES = {"tax": "levy", "name": "buyer", "credit": "allowance", "total": "price", "item": "goods"}
HELP = """
tables:
  region: {columns: {tax: {name: levy}, secret: {hidden: true}}}
  customer: {columns: {name: {name: buyer}, credit: {name: allowance}, secret: {hidden: true}}}
  sale: {columns: {total: {name: price}, item: {name: goods}, secret: {hidden: true}}}
"""
_NUMBERS = {"sale": ["total", "paid"], "customer": ["credit"], "region": ["tax"]}
_TEXTS = {"sale": ["item"], "customer": ["name"], "region": ["label"]}
_KEYS = {"customer": "<sale.customer_id> = <customer.id>", "region": "<customer.region_id> = <region.id>"}
_WORDS = ["ash", "elm", "fir", "oak"]


def random_rows(random: Random) -> str:
    """Few different values and many NULLs, so that ties and gaps are common."""

    def cell(values: list) -> str:
        return "NULL" if random.random() < 0.2 else repr(random.choice(values))

    small, days = [1, 2, 3, 5, 8], ["2023-03-30 09:00", "2023-03-31 18:30", "2024-01-05 00:00"]
    columns = {
        "region": (3, [_WORDS, small]),
        "customer": (6, [[1, 2, 3], _WORDS, small]),
        "sale": (14, [[1, 2, 3, 4, 5, 6], small, small, _WORDS, days]),
    }
    script = "DELETE FROM sale; DELETE FROM customer; DELETE FROM region;"
    for table, (count, kinds) in columns.items():
        rows = (f"({n}, {', '.join(map(cell, kinds))}, 'hush')" for n in range(1, count + 1))
        script += f"INSERT INTO {table} VALUES {', '.join(rows)};"
    return script


@dataclass
class Query:
    """In its text, `<table.column>` is a column, and `{naive|careful}` is a trap and its right reading."""

    tables: list[str]
    items: list[str]
    joins: list[tuple[str, list[str]]]
    """For each table after the first: how it is joined, and the conditions beside its key."""
    conditions: list[str]
    ending: str
    tie_break: str
    limit: str
    is_bare: bool
    """Whether columns go without their table where they can."""

    @property
    def is_inner(self) -> bool:
        return all(kind == "JOIN" for kind, _ in self.joins)

    def sql(self, *, careful=False, plain=False, numbered=False, tied=False, without_key="") -> str:
        alias = {table: f"T{n}" if numbered else table for n, table in enumerate(self.tables, 1)}

        def source(table: str) -> str:
            return f"{table} AS {alias[table]}" if numbered else table

        def column(found: re.Match) -> str:
            table, name = found[1], PLAIN_NAMES.get(found[2], found[2]) if plain else found[2]
            return name if table == "_" or (self.is_bare and name != "id") else f"{alias[table]}.{name}"

        text = f"SELECT {', '.join(self.items)} FROM {source(self.tables[0])}"
        for table, (kind, extras) in zip(self.tables[1:], self.joins, strict=True):
            wrong = re.sub(r"\.\w+_id", ".id", _KEYS[table])
            key = wrong if table == without_key else _KEYS[table]
            text += f" {kind} {source(table)} ON {' AND '.join([key, *extras])}"
        text += f" WHERE {' AND '.join(self.conditions)}" if self.conditions else ""
        text += f" {self.ending}{'' if tied else self.tie_break} {self.limit}"
        text = re.sub(r"\{([^{}|]*)\|([^{}|]*)\}", lambda trap: trap[2 if careful else 1], text)
        return re.sub(r"<(\w+)\.(\w+)>", column, text).strip()


def random_query(random: Random, dialect: Dialect) -> Query:
    is_sqlite, whole = not dialect.has_strict_types, dialect.whole_division
    pick, chance = random.choice, lambda share: random.random() < share
    tables = pick([["sale"], ["sale", "customer"], ["sale", "customer", "region"], ["customer", "region"]])

    def column(kinds: dict, among: list[str] = tables) -> str:
        table = pick(among)
        return f"<{table}.{pick(kinds[table])}>"

    def number() -> str:
        a, b = column(_NUMBERS), column(_NUMBERS)
        shared = [a, a, f"{a} + {b}", f"mod({a}, 2)", f"COALESCE({a}, 0)", f"-{a} * ({b} - 1)", f"{a} % 3"]
        shared += [
            f"{{{a} / 2|{a} {whole} 2}} * 2",
            f"{{{a} / {b}|CAST({a} AS DOUBLE PRECISION) / {b}}}",
            f"length({text()})",
        ]
        shared += [f"CASE WHEN {a} > 2 THEN {b} END", f"abs({a} - 3) /* a remark */"]
        own = [f"mod({a} + 0.5, 2)", f"CAST({a} AS NUMERIC) % {b}", f"max({a}, {b})", f"iif({a} > 2, 1, 0)"]
        strict = [f"{a}::numeric", f"GREATEST({a}, {b})", f"div({a}, 2)" if whole == "/" else f"{a} // 2"]
        return pick(shared + (own if is_sqlite else strict))

    def text() -> str:
        a, b = column(_TEXTS), column(_TEXTS)
        return pick(
            [a, a, a, f"upper({a})", f"CONCAT({a}, '-', {b})", f"substr({a}, 1, 1)", f"trim({a}, 'a')"]
        )

    def condition() -> str:
        a, name = column(_NUMBERS), column(_TEXTS)
        others = "SELECT other.paid FROM sale AS other" + pick(["", " WHERE other.id < 4 OR other.id = 9"])
        tests = [f"{number()} > 2", f"{a} = {column(_NUMBERS)}", f"{name} IS NOT NULL", f"{name} <> 'oak'"]
        tests += [
            f"({a} BETWEEN 2 AND 5 OR {name} IN ('ash', 'fir'))",
            f"NOT {a} = 1",
            f"{name} NOT LIKE 'e%'",
        ]
        tests += [f"{a} >= (SELECT AVG(other.<_.total>) FROM sale AS other)"]
        tests += [f"EXISTS (SELECT 1 FROM region AS other WHERE other.id = <{tables[0]}.id>)"]
        tests += [f"{a} NOT IN ({{{others}|SELECT paid FROM ({others}) AS known WHERE paid IS NOT NULL}})"]
        tests += [f"{a} IN (1, 2, 8)", f"{a} IN ({others})", f"{a} BETWEEN 2 AND 8", f"({a} + 1) * 2 > (4)"]
        if "sale" in tables:
            tests += ["<sale.placed> {<= '2023-03-31'|< '2023-04-01'}"]
            tests += ["strftime('%Y', <sale.placed>) = {2023|'2023'}"] if is_sqlite else []
        return pick(tests)

    def figure() -> str:
        a, joined = column(_NUMBERS), "group_concat" if is_sqlite else "string_agg"
        name = column(_TEXTS)
        figures = ["COUNT(*)", "COUNT(*)", f"SUM({number()})", f"AVG({a})", f"MAX({number()})", f"COUNT({a})"]
        figures += [f"COUNT(DISTINCT {text()})", f"SUM({a}) FILTER (WHERE {column(_NUMBERS)} > 2)"]
        figures += [
            f"SUM(CASE WHEN {a} > 2 THEN 1 ELSE 0 END)",
            f"length({joined}({name}, ', ' ORDER BY {name}))",
        ]
        return pick([*figures, f"{{SUM({a}) / COUNT(*)|AVG({a}) * COUNT({a}) / COUNT(*)}}"])

    joins = []
    for count in range(2, len(tables) + 1):
        so_far = tables[:count]
        equality = f"{column(_NUMBERS, so_far[-1:])} = {column(_NUMBERS, so_far)}"
        extras = [equality, f"{column(_NUMBERS, so_far)} >= {column(_NUMBERS, so_far[-1:])}"]
        joins.append((pick(["JOIN"] * 4 + ["LEFT JOIN", "FULL JOIN"]), [pick(extras)] if chance(0.4) else []))

    shape = pick(["rows", "distinct", "total", "groups", "groups"])
    items = {
        "rows": [f"{number()} AS amount", text()],
        "distinct": [f"DISTINCT {column(_NUMBERS)} AS amount", text()],
        "total": [f"{figure()} AS amount", figure()],
        "groups": [f"{figure()} AS amount", pick([text(), column(_NUMBERS)])],
    }[shape]
    ending = f"GROUP BY {pick(['2', items[1]])}" if shape == "groups" else ""
    ending += " HAVING COUNT(*) > 1" if shape == "groups" and chance(0.3) else ""
    tie_break = limit = ""
    if shape != "total" and chance(0.6):
        ending += f" ORDER BY {pick(['amount', '1'])}{pick(['', ' DESC'])}{{| NULLS LAST}}"
        tie_break, limit = ", 2 NULLS LAST", pick(["LIMIT 1", "LIMIT 3", "LIMIT 2 OFFSET 1"])
    conditions = [condition() for _ in range(pick([0, 1, 1, 2]))]
    return Query(tables, items, joins, conditions, ending, tie_break, limit, is_bare=chance(0.3))
