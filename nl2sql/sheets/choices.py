"""A table's settings in words, so that a reader can see them and undo them."""

from collections.abc import Iterator

from nl2sql.settings import SheetSettings
from nl2sql.sheets.report import READINGS, LoadedTable, Option, quoted

_WORDS = {
    "missing": "These cells are empty: {}",
    "skip_rows": "Rows with one of these cells are left out: {}",
    "keep_totals": "Rows that may be totals are kept",
    "fill_down": "An empty cell means the one above it in: {}",
    "latest_year": "No year is later than {}",
    "one_table": "It is one table",
    "header_row": "The header is in row {}",
    "separator": "Cells are separated by {!r}",
    "encoding": "The text's encoding is {}",
}
_IF_NONE = {
    "fill_down": "An empty cell is just empty",
    "one_table": "It holds several tables",
    "header_row": "There is no header",
}
CHOOSABLE = ("columns", *_WORDS)


def chosen_for(table: LoadedTable, settings: SheetSettings) -> Iterator[Option]:
    headers = {column.name: column.header for column in table.columns}
    for name, reading in settings.columns.items():
        label = f"‘{headers.get(name) or name}’ holds {READINGS[reading].lower()}"
        yield table.option(label, ["columns", name], reading)
    for name, value in settings.model_dump(include=set(_WORDS), exclude_unset=True).items():
        if value:
            shown = ", ".join(map(quoted, value)) if isinstance(value, list) else value
            yield table.option(_WORDS[name].format(shown), [name], value)
        elif name in _IF_NONE:
            yield table.option(_IF_NONE[name], [name], value)
