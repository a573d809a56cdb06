"""Messages for someone who has no terminal. Their advice is for one, so it is put another way here."""

import re

from nl2sql.catalog.glossary import Glossary
from nl2sql.sheets.report import LoadedTable
from nl2sql.sql.tables import ColumnRef

REPLACE_ADVICE = "\n  To keep the one here, use --replace."
_LOAD_AGAIN = "Press “Load the files again” under Data."
_ADMIN = "Whoever runs nl2sql can change that in its settings."
_INSTEAD = {
    # Answers
    r"--csv has all\.": "The download has them all.",
    r" --effort high gives them longer\.": "",
    r" \((max_steps|max_seconds|context_tokens|query_seconds)\)": "",
    r"(Shorten them, or r|R)aise (context_tokens|max_seconds)\.": _ADMIN,
    r", so raise max_tokens\.": f". {_ADMIN}",
    r"Run each part with `nl2sql db query`, and audit that\.": "Ask for each part by itself.",
    r"Ask again, and audit the new run\.": "Ask again.",
    r" `nl2sql runs list` shows the runs; `nl2sql ask` makes one\.": "",
    r" `nl2sql (audit` shows its steps|sources list` shows them|doctor` lists them all)\.": "",
    r" `nl2sql runs rm RUN\.\.\.` deletes them\.": "",
    # Examples
    r"Mend it with `nl2sql examples edit (.+?)`\.": r"Mend \1 under Examples.",
    r"confirm it with `nl2sql add --replace .+?`\.": "delete it there and add it again.",
    r" To bring it back, give that file to `nl2sql add --replace`\.": "",
    r"--replace stores them\.": "The stored one was kept.",
    r"Give the right query with --sql\.": "Correct it first.",
    r"Give one with --question\.": "Give one.",
    r", which only --observations stores": "",
    r" See `nl2sql examples (list|suggest)`\.": "",
    r"`nl2sql add FILE` stores each trace of a file apart\.": "Add each as an example of its own.",
    re.escape(REPLACE_ADVICE): "",
    r"(?m)^The example: (.)": lambda found: found[1].upper(),
    r"(?m)^The example, line (\d+)": r"Line \1",
    # Data
    r"`nl2sql reload` shows what to do\.": "Settle it under Data.",
    r"Run `nl2sql (reload|examples reindex)`\.": _LOAD_AGAIN,
    r": run `nl2sql reload` to make it again\.": f". {_LOAD_AGAIN}",
    r"Check `sources` in nl2sql\.toml\.": "Drop it again, or remove it, under Data.",
    r" Run `nl2sql reload --encoding utf-8`.*": "",
    r"(, near .*)?\. Save it as UTF-8, or name its encoding: --encoding .*": ".",
    r"--encoding(:| is)": r"An encoding\1",
    r" For spreadsheets, make another with `nl2sql -C .*": "",
    r" Make one with `nl2sql init.*": " Drop a spreadsheet on the page to begin.",
    r"If they are durations, set sheets\..*": "If they are durations, say so under Data.",
    r" (The setting \w+ [^.]*|If it is a row, set header_row to 0)\.": "",
    r"Left out by skip_rows": "Left out, as you chose",
    r"(?s) Or, to keep the text and have its values beside it, change the setting to:.*": (
        " Or undo that choice under Data."
    ),
    r"(?s)In nl2sql\.toml, put this in the place of its setting.*": "Undo your choice for it first.",
    r"(→|are|is) NULL\b": r"\1 empty",
    r"\bNULL where\b": "Empty where",
    r" Give it a `name` or an `about`\.": " Describe it.",
    r" Give it a plain `name`\.| Say so under `joins`\.| Give help\.yaml an expression that reads it\.": "",
    r"Say what they mean with values: .*": "Say what they mean in the column's note.",
}


def without_commands(message: str) -> str:
    for command, instead in _INSTEAD.items():
        message = re.sub(command, instead, message)  # type: ignore[call-overload]
    return message


def by_headers(note: str, table: LoadedTable) -> str:
    """A load's note names a column, and the one beside it, as a query would."""
    headers = {column.name: column.header or column.name for column in table.columns}
    return re.sub(
        r"\A(\w+) keeps its text, and \w+ has its values\.",
        lambda found: f"‘{headers.get(found[1], found[1])}’ keeps its text, and has its values beside it.",
        note,
    )


def for_reader(message: str, glossary: Glossary) -> str:
    """Columns also go by their headings, as in an explanation."""

    def heading(found: re.Match[str]) -> str:
        table = glossary.schema.table(found[1])
        column = table.column(found[2]) if table else None
        return glossary.column(ColumnRef(table.name, column.name)) if table and column else found[0]

    return re.sub(r"(?<![\w.\"'])(\w+)\.(\w+)(?!\w|\.\w)", heading, without_commands(message))
