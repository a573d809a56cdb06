"""Following a renamed column through the traces, `help.yaml` and `checks.jsonl`, in one write."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, Field

from nl2sql.catalog.database import Database
from nl2sql.curation.entries import checks_text
from nl2sql.curation.records import SQL_KEYS
from nl2sql.documents import parse_json, plain_key
from nl2sql.errors import InputError, closest
from nl2sql.examples.folder import id_of
from nl2sql.examples.lessons import is_lesson
from nl2sql.examples.store import ExampleStore
from nl2sql.files import CHECKS_FILE, read_text
from nl2sql.help import HELP_FILE, MAX_HELP_BYTES, parse_help, read_join, write_join
from nl2sql.sql.positions import Edit, apply_edits
from nl2sql.sql.renaming import Rename
from nl2sql.sql.tables import Column, ColumnRef, Table, find_table
from nl2sql.sql.text import display_name, quote_name, unquote
from nl2sql.trace import MAX_TRACE_BYTES, QUERY, Step, Trace
from nl2sql.trace_file import read_trace, with_column_types, with_steps
from nl2sql.words import has_word, replace_word

_QUERY_KEYS = (*SQL_KEYS, "gold_sql", "sql_alternatives")


class OldThought(BaseModel):
    id: str
    thought: str


class Renamed(BaseModel):
    table: str
    old: str
    new: str
    examples: list[str] = Field(default_factory=list)
    help: bool = False
    checks: int = 0
    thoughts: list[OldThought] = Field(default_factory=list)
    """Those that still hold the old name. Only their author knows whether they mean the column."""
    skipped: list[str] = Field(default_factory=list)
    """What is wrong with each trace file that cannot be read."""
    dry_run: bool


def rename_column(
    table: str, old: str, new: str, root: Path, store: ExampleStore, database: Database, *, dry_run: bool
) -> Renamed:
    with store.locked():
        skipped = store.refresh()
        rename = _plan(unquote(table.strip()), unquote(old.strip()), unquote(new.strip()), database, dry_run)
        report = Renamed(table=rename.table, old=rename.old, new=rename.new, skipped=skipped, dry_run=dry_run)
        traces, beside, problems = {}, {}, []
        examples = store.using(lambda index: index.examples())
        readable = dict(zip((example.id for example in examples), store.doubts(examples), strict=True))
        for name in sorted(name for name in store.folder.stamps() if id_of(name) in readable):
            path = store.folder.path / name
            text = read_text(path, MAX_TRACE_BYTES)
            trace = read_trace(text, str(path)).trace
            try:
                steps = [_in_step(step, rename) for step in trace.steps]
            except InputError as error:
                problems.append(f"{path}: {error}")
                continue
            if steps != trace.steps:
                # Rewritten, its query would pass for a corrected one.
                problems += [
                    f"{path}: {f.message}" for f in readable[id_of(name)] if f.code == "marked_wrong"
                ]
                text = _in_lesson(with_steps(text, steps, str(path)), trace, rename)
                traces[name], trace = _in_types(text, trace, rename), read_trace(text, str(path)).trace
                report.examples.append(id_of(name))
            report.thoughts += [OldThought(id=id_of(name), thought=one) for one in _thoughts(trace, rename)]

        if text := _in_help(root / HELP_FILE, rename):
            beside[HELP_FILE], report.help = text, True
        text, report.checks = _in_checks(root / CHECKS_FILE, rename)
        beside |= {CHECKS_FILE: text} if report.checks else {}
        if problems:
            raise InputError("\n".join([*problems, "Nothing was changed."]))
        if (traces or beside) and not dry_run:
            store.folder.write(traces, beside)
    return report


def _plan(table_name: str, old: str, new: str, database: Database, dry_run: bool) -> Rename:
    """`Database.schema` is no help here: help.yaml may name the column that is gone."""
    notes = database.written_help()

    def with_our_names(table: Table) -> Table:
        entries = notes.table(table.name).columns.items()
        added = [Column(entry.name or name, "") for name, entry in entries if entry.name or entry.expression]
        return replace(table, columns=(*table.columns, *added))

    stored = database.engine.tables()
    found = find_table(stored, table_name)
    if found is None:
        raise InputError(f"There is no table {table_name}.{_closest(table_name, [t.name for t in stored])}")
    if not (old and new) or old.lower() == new.lower():
        raise InputError("Give the column's old name and its new one. Letter case makes no difference.")
    table = with_our_names(found)
    is_ours, target = bool(table.column(old)) and not found.column(old), table.column(new)
    if is_ours and target:
        raise InputError(f"{table.name} has a column {target.name} already.")
    if not (target or is_ours or (dry_run and table.column(old))):
        advice = " Rename it in the database first, or `reload` the spreadsheet." if table.column(old) else ""
        near = advice or _closest(new, [column.name for column in table.columns])
        raise InputError(f"{table.name} has no column {new}.{near}")
    before = replace(table, columns=(*(c for c in table.columns if c is not target), Column(old, "")))
    tables = [before if other is found else with_our_names(other) for other in stored]
    return Rename(tables, database.dialect, table.name, old, target.name if target else new)


def _closest(name: str, names: list[str]) -> str:
    near = closest(name, names)
    return f" Closest: {', '.join(near)}." if near else ""


def _in_step(step: Step, rename: Rename) -> Step:
    given, observation = step.input, step.observation
    if step.action == QUERY:
        given = rename.in_query(given)
        if given != step.input:  # Only the keys of its rows: a cell may hold the same word.
            keys = r'"(?:[^"\\]|\\.)*"(?=\s*:)'
            observation = re.sub(keys, lambda key: replace_word(key[0], rename.old, rename.new), observation)
    elif about := re.fullmatch(rf"""["`\[]?{re.escape(rename.table)}["`\]]?(?:[\s,.]+(.+))?""", given, re.I):
        if about[1] and unquote(about[1]).lower() == rename.old.lower():
            given = given[: about.start(1)] + display_name(rename.new)
        if not about[1] or given != step.input:
            # Neither a quoted value nor another table's column.
            table, old = re.escape(rename.table), re.escape(display_name(rename.old))
            pattern = rf"(?<![\w'.])((?:{table}\.)?){old}(?![\w'])"
            observation = re.sub(
                pattern, lambda it: it[1] + display_name(rename.new), observation, flags=re.I
            )
    return step.model_copy(update={"input": given, "observation": observation})


def _in_lesson(text: str, trace: Trace, rename: Rename) -> str:
    """Unlike other thoughts, a lesson's pieces of SQL are acted on."""
    start, end = "SELECT ", f" FROM {display_name(rename.table)}"
    for step in trace.steps:
        for piece in re.findall(r"`([^`]+)`", step.thought) if is_lesson(step.thought) else []:
            with suppress(InputError):
                new = rename.in_query(start + piece + end).removeprefix(start).removesuffix(end)
                text = text.replace(f"`{piece}`", f"`{new}`")
    return text


def _in_types(text: str, trace: Trace, rename: Rename) -> str:
    old, new = f"{rename.table}.{rename.old}", f"{rename.table}.{rename.new}"
    types = {new if name.lower() == old.lower() else name: kind for name, kind in trace.column_types.items()}
    return text if types == trace.column_types else with_column_types(text, types)


def _thoughts(trace: Trace, rename: Rename) -> list[str]:
    is_about_it = any(has_word(step.input, rename.table.rpartition(".")[2]) for step in trace.steps)
    thoughts = [*(step.thought for step in trace.steps), trace.final_thought]
    return [thought for thought in thoughts if is_about_it and has_word(thought, rename.old)]


def _in_help(path: Path, rename: Rename) -> str:
    """The new text, if any. Single scalars are replaced, so comments and layout stay."""
    text = read_text(path, MAX_HELP_BYTES) if path.exists() else ""
    edits: list[Edit] = []

    def put(node: yaml.Node, value: str) -> None:
        is_plain = re.fullmatch(r"[^\W\d]\w*(\.\w+ = [\w. =]+)?", value) and value != "null"
        old = text[node.start_mark.index : node.end_mark.index]
        written = value if is_plain else json.dumps(value, ensure_ascii=False)
        edits.append((node.start_mark.index, node.start_mark.index + len(old.rstrip()), written))

    try:
        document = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise InputError(
            f"{path} must be plain YAML, with straight quotes, to be changed: {error}"
        ) from error
    for table, notes in _entries(_under(document, "tables")):
        is_target = table.value.lower() == rename.table.lower()
        for column, entry in _entries(_under(notes, "columns")):
            for name in filter(None, [column, _under(entry, "name")]):
                if is_target and str(name.value).lower() == rename.old.lower():
                    put(name, rename.new)
            if expression := _under(entry, "expression"):
                opening, closing = "SELECT (", f"\n) FROM {quote_name(table.value)}"
                sql = opening + expression.value.strip().rstrip(";") + closing
                if (changed := rename.in_query(sql)) != sql:
                    put(expression, changed[len(opening) : -len(closing)])
    joins = _under(document, "joins")
    for join in joins.value if isinstance(joins, yaml.SequenceNode) else filter(None, [joins]):
        if changed := _in_join(join.value, rename):
            put(join, changed)
    changed = apply_edits(text, list(set(edits)))
    parse_help(changed, f"{path}, once changed")
    return changed if edits else ""


def _in_join(text: str, rename: Rename) -> str:
    """The new text, if any."""

    def renamed(ref: ColumnRef) -> ColumnRef:
        is_it = (ref.table.lower(), ref.column.lower()) == (rename.table.lower(), rename.old.lower())
        return replace(ref, column=rename.new) if is_it else ref

    pairs = read_join(text) if "=" in text else []
    changed = [(renamed(left), renamed(right)) for left, right in pairs]
    return write_join(changed) if changed != pairs else ""


def _entries(node: yaml.Node | None) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    return iter(node.value if isinstance(node, yaml.MappingNode) else [])


def _under(node: yaml.Node | None, key: str) -> yaml.Node | None:
    return next((value for name, value in _entries(node) if plain_key(name.value) == key), None)


def _in_checks(path: Path, rename: Rename) -> tuple[str, int]:
    """The new text, and how many of its lines changed."""

    def renamed(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(renamed, value))
        return rename.in_query(value) if isinstance(value, str) else value

    lines, count = checks_text(path).split("\n"), 0
    for number, line in enumerate(lines):
        place = f"{path}, line {number + 1}"
        record = parse_json(line, place) if line.strip() else None
        if isinstance(record, dict):
            try:
                new = {key: renamed(v) if plain_key(key) in _QUERY_KEYS else v for key, v in record.items()}
            except InputError as error:
                raise InputError(f"{place}: {error} Nothing was changed.") from error
            if new != record:
                lines[number], count = (
                    json.dumps(new, ensure_ascii=False) + line[len(line.rstrip()) :],
                    count + 1,
                )
    return "\n".join(lines), count
