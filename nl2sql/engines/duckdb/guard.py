"""What a statement may be, judged from DuckDB's own reading of it.

The type of a statement is not enough: `WITH x AS (COPY t TO 'file') SELECT 1` counts as a SELECT, and the
files that may be read could be written too.
"""

import json
from collections.abc import Collection, Iterator
from typing import Any

from nl2sql.engines.duckdb.process import Process, RefusalError
from nl2sql.engines.name_errors import READ_ONLY
from nl2sql.engines.statement import ONE_STATEMENT
from nl2sql.errors import QueryError, WriteRefusedError
from nl2sql.sql.text import words_in

_READING_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "CTE_NODE", "RECURSIVE_CTE_NODE"}
# These make rows out of their arguments. The others open files, run SQL given as text, or change settings.
ROW_MAKERS = {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}


def serialized(process: Process, function: str, sql: str) -> dict[str, Any]:
    [(text,)] = process.run(f"SELECT {function}(?, skip_empty := true, skip_null := true)", sql)
    try:
        return json.loads(text)  # type: ignore[no-any-return]
    except RecursionError as error:
        raise QueryError("The query is nested too deeply.") from error


def nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        if isinstance(node := waiting.pop(), dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def refuse_all_but_reads(process: Process, sql: str, macros: Collection[str]) -> None:
    tree = serialized(process, "json_serialize_sql", sql)
    if tree.get("error_type") == "parser":
        raise RefusalError("ParserException", tree["error_message"])
    if tree.get("error") and words_in(sql) & {"pivot", "pivot_wider"}:
        raise QueryError("PIVOT must list its values, as in ON year IN (2023, 2024).")
    if tree.get("error"):
        raise WriteRefusedError(READ_ONLY)
    if len(tree["statements"]) != 1:
        raise QueryError(ONE_STATEMENT)
    for node in nodes(tree):
        kind = str(node.get("type"))
        if kind.endswith("_NODE") and kind not in _READING_NODES:
            raise WriteRefusedError(READ_ONLY)
        if kind == "VALUE_PARAMETER":
            raise QueryError("The query has a placeholder such as ? or $1. Write the value in its place.")
        if kind == "TABLE_FUNCTION":
            name = str(node["function"].get("function_name")).lower()
            if name not in ROW_MAKERS and name not in macros:
                raise QueryError(f"{name}() may not be used. Only the tables that are listed can be read.")
