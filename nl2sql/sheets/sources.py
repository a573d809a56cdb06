"""Which files are spreadsheets, and what their tables are called."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from nl2sql.files import reading
from nl2sql.sheets.outputs import outputs_among
from nl2sql.sheets.readers.formats import ENDINGS, NAMED_ONLY_ENDINGS, OTHER_ENDINGS
from nl2sql.sql.plain_names import distinct_names, plain_name

Place = tuple[Path, str | None]
"""A file, and a sheet's title if it has sheets."""

FORMATS = "CSV, TSV, xlsx, xls, ods, JSON or JSON Lines"
_UNNAMED_SHEET = re.compile(r"(?i)(?:sheet|tabelle|feuil|feuille|hoja|foglio|planilha|blad|ark|лист) ?(\d*)")


def is_source(path: Path) -> bool:
    """Whether it is taken for a spreadsheet or a folder of them when it is named, and not for a database."""
    return path.suffix.lower() in (*ENDINGS, *NAMED_ONLY_ENDINGS, *OTHER_ENDINGS) or path.is_dir()


def in_folder(folder: Path, endings: Sequence[str]) -> list[Path]:
    with reading(folder):
        paths = sorted(folder.iterdir())
    # Excel and macOS leave files of their own beside the real ones.
    return [
        p for p in paths if p.suffix.lower() in endings and not p.name.startswith((".", "~$")) and p.is_file()
    ]


def list_files(sources: Iterable[Path]) -> list[Path]:
    """Each once. A file that is named need not exist, and is loaded even if we wrote it."""
    files: dict[Path, Path] = {}
    for source in sources:
        for path in _spreadsheets_in(source) if source.is_dir() else [source]:
            files.setdefault(path.resolve(), path)
    return list(files.values())


def _spreadsheets_in(folder: Path) -> list[Path]:
    paths = in_folder(folder, ENDINGS)
    ours = set(outputs_among(paths, folder))
    return [path for path in paths if path not in ours]


def table_names(tables: Sequence[Place], given: Mapping[Place, str]) -> list[str]:
    """Tables that would share a name are told apart by their place, but a `given` name holds."""
    short, full = [], []
    namesakes = Counter(path.with_suffix("") for path in {path for path, _ in tables})
    for path, title in tables:
        if title and not (unnamed := _UNNAMED_SHEET.fullmatch(title)):
            own, place = title, path.stem
        else:
            number = unnamed[1] if title and unnamed and unnamed[1] != "1" else ""
            has_twin = namesakes[path.with_suffix("")] > 1
            own, place = f"{path.stem} {number}", path.suffix if has_twin else path.parent.name
        short.append(plain_name(own, "table") or "sheet")
        full.append(plain_name(f"{own} {place}", "table") or "sheet")
    uses = Counter(name.lower() for name in short)
    wanted = {place: given[place] for place in tables if place in given}  # First, so they get no number.
    for key, own, with_place in zip(tables, short, full, strict=True):
        wanted.setdefault(key, own if uses[own.lower()] == 1 else with_place)
    names = dict(zip(wanted, distinct_names(wanted.values()), strict=True))
    return [names[place] for place in tables]
