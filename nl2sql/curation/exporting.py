"""The store as one file, which `examples import` turns back into the same store."""

import io
import json
import re
from collections.abc import Sequence
from typing import Any

import yaml

from nl2sql import table_writing
from nl2sql.errors import InputError
from nl2sql.examples.example import Example
from nl2sql.trace import QUERY, Step, write_body

FORMATS = ("jsonl", "json", "yaml", "csv", "tsv", "xlsx")
_COLUMNS = ("id", "question", "sql", "tags", "pinned", "origin", "added", "trace", "column_types")
_CONTROL = re.compile("[\0-\b\v-\x1f\ufffe\uffff]")


def export(examples: Sequence[Example], file_format: str) -> bytes:
    records = [_record(example) for example in examples]
    if file_format == "jsonl":
        return "".join(_json(record) + "\n" for record in records).encode()
    if file_format == "json":
        return (_json(records, indent=2) + "\n").encode()
    if file_format in ("yaml", "yml"):
        return yaml.dump(records, Dumper=_Dumper, allow_unicode=True, sort_keys=False).encode()

    rows = [_COLUMNS, *([_cell(record[column]) for column in _COLUMNS] for record in records)]
    if file_format == "xlsx":
        return _workbook(rows)
    if file_format not in FORMATS:
        raise InputError(f"Cannot export as {file_format!r}. Use --format with one of: {', '.join(FORMATS)}.")
    text = io.StringIO()
    table_writing.write_delimited(text, rows, "," if file_format == "csv" else "\t")
    return text.getvalue().encode("utf-8-sig")  # Excel needs the byte-order mark to read UTF-8.


def _workbook(rows: Sequence[Sequence[str]]) -> bytes:
    def importable(cell: str) -> str:
        """An import takes off an apostrophe that seems to guard a formula."""
        return cell if table_writing.from_plain_text(cell) == cell else f"'{cell}"

    if odd := next((row for row in rows if _CONTROL.search("".join(row))), None):
        raise InputError(f"{odd[0]} has control characters, which xlsx would change. Use another format.")
    file = io.BytesIO()
    table_writing.write_xlsx(file, [list(map(importable, row)) for row in rows])
    return file.getvalue()


def _record(example: Example) -> dict[str, Any]:
    trace = example.trace
    has_more = trace.answer or trace.final_thought or trace.comments
    is_pair = trace.steps == [Step(action=QUERY, input=trace.sql or "")] and not has_more
    fields = trace.model_dump(mode="json") | {"id": example.id, "sql": trace.sql}
    fields["trace"] = None if is_pair else write_body(trace)
    return {column: fields[column] for column in _COLUMNS}


def _json(value: Any, indent: int | None = None) -> str:
    # Some readers of JSON Lines break lines at these, and a terminal obeys some of them.
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value)
    if value and isinstance(value, dict):
        return _json(value)
    return str(value).lower() if isinstance(value, bool) else value or ""


class _Dumper(yaml.SafeDumper):
    def choose_scalar_style(self) -> str:
        # Unquoted, text in curly quotes would be read back without them, and odd line breaks as newlines.
        if re.search("^[“”„‘]|[\n\x85\u2028\u2029]", self.event.value):  # type: ignore[union-attr]
            return '"'
        return super().choose_scalar_style()
