"""A SQLite file's tables, columns, keys and comments."""

import re

import apsw

from nl2sql.sql.tables import Column, Table
from nl2sql.sql.text import unquote

# SQLite has no COMMENT statement, but keeps the text of a CREATE TABLE with its comments.
_REMARK = re.compile(r"""^\s*("(?:[^"]|"")+"|\w+) (?:[^'\n]|'[^'\n]*')*?--+ *(.+)$""", re.MULTILINE)


def read_tables(connection: apsw.Connection) -> list[Table]:
    listed = connection.execute(
        """SELECT list.name, list.type, sql FROM pragma_table_list AS list JOIN sqlite_schema USING (name)
           WHERE list.type != 'shadow' AND sqlite_schema.type IN ('table', 'view')
             AND substr(name, 1, 7) != 'sqlite_' ORDER BY sqlite_schema.rowid"""
    ).fetchall()
    tables = []
    for name, kind, sql in listed:
        definition = str(sql) if kind == "table" and "--" in str(sql) else ""
        remarks = {unquote(word).lower(): text.strip() for word, text in _REMARK.findall(definition)}
        try:
            columns = _read_columns(connection, str(name), remarks)
        except apsw.SQLError:
            continue  # A broken view, or a table of an extension that we lack, must not hide the rest.
        tables.append(Table(str(name), columns, is_view=kind == "view", comment=remarks.get("create", "")))
    return tables


def _read_columns(connection: apsw.Connection, table: str, remarks: dict[str, str]) -> tuple[Column, ...]:
    keys = connection.execute(
        """SELECT lower(fk."from"), fk."table" || coalesce('.' || coalesce(fk."to",
                  (SELECT name FROM pragma_table_info(fk."table") WHERE pk = fk.seq + 1)), ''), fk.id
           FROM pragma_foreign_key_list(?) AS fk""",
        (table,),
    )
    references = {column: (target, number) for column, target, number in keys}
    columns = connection.execute(
        "SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden != 1", (table,)
    )
    return tuple(
        Column(name, kind, bool(key), *references.get(name.lower(), ("", 0)), remarks.get(name.lower(), ""))
        for name, kind, key in columns
    )
