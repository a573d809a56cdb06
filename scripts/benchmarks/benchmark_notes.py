"""Turns the column notes that come with BIRD and Defog into a help.yaml."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path

import click
import yaml

from nl2sql.words import FUNCTION_WORDS, name_words, one_line, singular

MAX_NOTE_LENGTH = 130
_CODE = re.compile(r"""\s*['"]?([^\s'":]{1,3})['"]?: (\w[\w ]{0,30})$""")
_EMPTY_WORDS = FUNCTION_WORDS | {"id", "identifier", "unique", "name", "table", "key", "primary", "foreign"}


def bird_notes(folder: Path) -> Iterator[tuple[str, str, str, str]]:
    for file in sorted(folder.glob("database_description/*.csv")):
        with file.open(encoding="utf-8-sig", errors="replace", newline="") as rows:
            for row in csv.DictReader(rows):
                column = row["original_column_name"].strip()
                yield file.stem, column, row["column_description"], row["value_description"] or ""


def defog_notes(metadata: dict) -> Iterator[tuple[str, str, str, str]]:
    for table, columns in metadata.get("table_metadata", {}).items():
        for column in columns:
            yield table, column["column_name"], column["column_description"], ""


def says_more(text: str, *names: str) -> bool:
    """A note such as "the unique id of the atom" costs tokens and tells the model nothing."""
    known = {singular(word) for name in names for word in name_words(name)}
    return len({singular(word) for word in name_words(text) if word not in _EMPTY_WORDS} - known) > 1


def help_for(folder: Path) -> dict:
    file = folder / "metadata.json"
    metadata = json.loads(file.read_text("utf-8")) if file.exists() else {}
    tables: dict[str, dict] = {}
    for table, column, about, on_values in [*bird_notes(folder), *defog_notes(metadata)]:
        lines = re.sub("commonsense evidence:|[\x80-\x9f\ufffd]", "", on_values).splitlines()
        codes = {match[1]: match[2].strip() for line in lines if (match := _CODE.match(line))}
        texts = [about, " ".join(line for line in lines if not _CODE.match(line))]
        sentences = [part for text in texts for part in re.split(r"(?<=[a-z]{2}\.) ", one_line(text))]
        about = ""
        for sentence in sentences:
            if len(about + sentence) > MAX_NOTE_LENGTH:
                break
            if says_more(sentence, table, column, about):
                about = f"{about} {sentence.rstrip('.')}.".lstrip()
        if note := {key: value for key, value in {"about": about, "values": codes}.items() if value}:
            tables.setdefault(table, {"columns": {}})["columns"][column] = note
    return {"version": 1, "about": (metadata.get("glossary") or "").strip(), "tables": tables}


def help_text(folder: Path) -> str:
    return yaml.safe_dump(help_for(folder), sort_keys=False, allow_unicode=True, width=1000)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Print the help.yaml for FOLDER, which holds database_description/ or metadata.json."""
    click.echo(help_text(folder), nl=False)


if __name__ == "__main__":
    main()
