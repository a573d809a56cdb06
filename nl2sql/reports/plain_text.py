"""Messages for someone who has no terminal. Their advice is for one, so it is put another way here."""

import re
from collections.abc import Iterable

from nl2sql.catalog.glossary import Glossary
from nl2sql.sheets.report import LoadedTable
from nl2sql.sql.tables import ColumnRef

REPLACE_ADVICE = "\n  To keep the one here, use --replace."
_COLUMN = re.compile(r"(?<![\w.\"'])(\w+)\.(\w+)(?!\w|\.\w)")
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
    # A load by the first release offers no choices.
    r"(?s) (Put|If) [^.]* in nl2sql\.toml.*": f" To settle it: {_LOAD_AGAIN}",
    r"(→|are|is) NULL\b": r"\1 empty",
    r"\b(was|is now) TEXT\b": r"\1 text",
    r"\b(was|is now) (INTEGER|REAL)\b": lambda found: (
        f"{found[1]} {'whole ' * (found[2] == 'INTEGER')}numbers"
    ),
    r"No foreign key is declared(?:, but|\.) (.)": lambda found: found[1].upper(),
    r"It has no primary key, and no": "It has no",
    r"The database has been written to, copied or replaced": "The data has been changed or loaded again",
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
    headers = table.headers()
    return re.sub(
        r"\A(\w+) keeps its text, and \w+ has its values\.",
        lambda found: f"‘{headers.get(found[1], found[1])}’ keeps its text, and has its values beside it.",
        note,
    )


def for_reader(message: str, glossary: Glossary, *, within: str | None = None) -> str:
    """Columns also go by their headings, as in an explanation. `within` is the table that it is about."""
    tables = {within, *(found[1] for found in _COLUMN.finditer(message) if glossary.schema.table(found[1]))}

    def heading(found: re.Match[str]) -> str:
        table = glossary.schema.table(found[1])
        column = table.column(found[2]) if table else None
        if not (table and column):
            return found[0]
        where = f" in {glossary.table(table.name)}" if tables - {None, table.name} else ""
        return glossary.column(ColumnRef(table.name, column.name)) + where

    return _COLUMN.sub(heading, without_commands(message))


def example_warnings(warnings: Iterable[str], glossary: Glossary) -> list[str]:
    """Without their place in the trace. Its checks and its answer may find the same, which is said once."""
    place = r"\A(?:The example(?:, line \d+)?|Run \w+): (.)"
    unplaced = (re.sub(place, lambda found: found[1].upper(), text) for text in warnings)
    return list(dict.fromkeys(for_reader(text, glossary) for text in unplaced))
