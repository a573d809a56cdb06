"""Whether spreadsheets load to the right values, and the time and memory that long or many ones take."""

import csv
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from datetime import date, datetime, timedelta
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import chain
from pathlib import Path

import apsw
import click
import openpyxl

import nl2sql
from nl2sql.settings import Settings
from nl2sql.sheets.loading import load_sheets

Rows = list[list[str]]
Figures = tuple[float, float, float]
"""Seconds, CPU seconds and peak megabytes."""
SUFFIXES = {"K": 1000, "M": 1_000_000}


def plain_number(cell: str) -> Decimal | None:
    """The independent reading: it shares no code with nl2sql, and knows only American numbers."""
    if cell.strip() in ("", "-", "NA", "#N/A"):
        return None
    return Decimal(cell.strip("$%KM ").replace(",", "")) * SUFFIXES.get(cell[-1], 1)


def plain_text(cell: str) -> str | None:
    """Also American dates, and the words for true and false."""
    text = unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip())
    for layout in ("%m/%d/%Y", "%m/%d/%y"):
        with suppress(ValueError):
            return datetime.strptime(text, layout).date().isoformat()
    return text.lower() if text in ("TRUE", "FALSE") else text or None


def number_columns(rows: Rows) -> dict[int, list[Decimal | None]]:
    columns = {}
    for position, cells in enumerate(zip(*rows[1:], strict=True)):
        try:
            columns[position] = [plain_number(cell) for cell in cells]
        except InvalidOperation:
            continue
    return columns


def respelt(rows: Rows, spell: Callable[[Decimal | None, str], object]) -> list[list]:
    numbers = number_columns(rows)
    return rows[:1] + [
        [spell(numbers[n][index], cell) if n in numbers else cell for n, cell in enumerate(row)]
        for index, row in enumerate(rows[1:])
    ]


def in_europe(number: Decimal | None, cell: str, marks: str = ".,") -> str:
    if number is None:
        return "NA"
    units = [sign for sign in "%$" if sign in cell]
    return " ".join(
        [f"{number:,.{max(2, -number.as_tuple().exponent)}f}".translate(str.maketrans(",.", marks)), *units]
    )


def as_stored(number: Decimal | None, cell: str) -> tuple[float | None, str]:
    if "%" in cell:
        return float(number / 100), "0%"
    return None if number is None else float(number), '"$"#,##0' if "$" in cell else "#,##0"


def titled(rows: list[list]) -> list[list]:
    return [["A report"], ["Exported:", "2024-05-01"], [], *rows[:9], [], *rows[9:], [], []]


def save_text(rows: Iterable[list], path: Path, encoding: str = "utf-8", **dialect: object) -> None:
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def save_workbook(rows: Iterable[list], path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet()

    def formatted(value: object, number_format: str) -> object:
        cell = openpyxl.cell.WriteOnlyCell(page, value)
        cell.number_format = number_format
        return cell

    for row in rows:
        page.append([formatted(*cell) if isinstance(cell, tuple) else cell for cell in row])
    book.save(path)


def resaved(rows: Rows, folder: Path) -> Iterator[tuple[str, Path, str]]:
    """Each way of saving, its file and its encoding."""
    trimmed = [[cell.strip() for cell in row] for row in rows]  # With \r, `csv` would not quote a \n.
    spaced = partial(in_europe, marks="\xa0,")
    for way, table, encoding, dialect in (
        ("byte-order mark, all quoted", rows, "utf-8-sig", {"quoting": csv.QUOTE_ALL}),
        ("tabs, UTF-16", rows, "utf-16", {"delimiter": "\t"}),
        ("bars, old Mac line ends", trimmed, "utf-8", {"delimiter": "|", "lineterminator": "\r"}),
        ("titles, empty rows", titled(rows), "utf-8", {}),
        ("spaces round cells", [[f" {cell} " for cell in row] for row in rows], "utf-8", {}),
        ("semicolons, 1.204,50", respelt(rows, in_europe), "utf-8", {"delimiter": ";"}),
        ("semicolons, 1 204,50, titles", titled(respelt(rows, spaced)), "utf-8", {"delimiter": ";"}),
    ):
        save_text(table, folder / "table.csv", encoding, **dialect)
        yield way, folder / "table.csv", encoding
    for way, table in (
        ("xlsx, numbers as text", rows),
        ("xlsx, formatted numbers", respelt(rows, as_stored)),
        ("xlsx, titles, from column B", [[None, *row] for row in titled(respelt(rows, as_stored))]),
    ):
        save_workbook(table, folder / "table.xlsx")
        yield way, folder / "table.xlsx", "utf-8"


def misreadings(rows: Rows, path: Path, encoding: str) -> list[str]:
    """The columns in which any cell differs."""
    with tempfile.TemporaryDirectory() as folder:
        [table] = load_sheets(Path(folder), Settings(sources=[path.resolve()], encoding=encoding)).sheets
        with closing(apsw.Connection(f"{folder}/sheets.sqlite")) as connection:
            cells = zip(*connection.execute(f"SELECT * FROM {table.name}"), strict=True)
            loaded = {column.name: list(values) for column, values in zip(table.columns, cells, strict=True)}
    own, numbers = [column.name for column in table.columns if not column.read_from], number_columns(rows)
    wanted = {
        name: [None if n is None else float(n) for n in numbers[at]]
        if at in numbers
        else [*map(plain_text, cells)]
        for at, (name, cells) in enumerate(zip(own, zip(*rows[1:], strict=True), strict=True))
    }
    for column in table.columns:
        if column.read_from:
            wanted[column.name] = [
                int(cell) if str(cell).isdigit() else None for cell in wanted[column.read_from]
            ]
    return [name for name in loaded if loaded[name] != wanted[name]]


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("folders", type=Path, nargs=-1, required=True)
@click.option(
    "--latin-1", "in_latin", multiple=True, default=["biopics.csv"], help="A file that is not UTF-8."
)
def cells(folders: tuple[Path, ...], in_latin: tuple[str, ...]) -> None:
    """Compare every cell of each CSV file below FOLDERS, as it is and saved in other ways."""
    failures = 0
    for source in sorted(path for folder in folders for path in folder.rglob("*.csv")):
        encoding = "latin-1" if source.name in in_latin else "utf-8"
        with source.open(encoding=encoding, newline="") as file:
            rows = list(csv.reader(file))
        with tempfile.TemporaryDirectory() as scratch:
            ways = chain([("as it is", source, encoding)], resaved(rows, Path(scratch)))
            wrong = {way: misreadings(rows, path, its_encoding) for way, path, its_encoding in ways}
        equal = sum(not names for names in wrong.values())
        print(f"{source.name}: {len(rows) - 1:,} rows, equal in {equal} of {len(wrong)} ways")
        for way, names in wrong.items():
            if names:
                failures += 1
                print(f"  {way}: differs in {', '.join(names)}")
    sys.exit(bool(failures))


def payments(count: int) -> Iterator[list]:
    """Nearly every cell is distinct or needs converting, which is the slow case."""
    chance = random.Random(0)
    yield ["Id", "Payee", "Town", "Zip", "Paid on", "Amount", "Change", "Units"]
    for number in range(count):
        yield [
            number,
            f"Payee {chance.getrandbits(40):x}",
            f"Town {chance.randrange(500)}",
            f"{chance.randrange(100_000):05}",
            f"{date(2015, 1, 1) + timedelta(chance.randrange(3650)):%m/%d/%Y}",
            f"${chance.randrange(10**8) / 100:,.2f}",
            f"{chance.uniform(-50, 50):+.1f}%",
            chance.choice(["NA", chance.randrange(10_000)]),
        ]


def measured(*arguments: object) -> tuple[bytes, Figures]:
    """Run a command of nl2sql as a new process, and give its output too."""
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, "-m", "nl2sql", *arguments], stdout=subprocess.PIPE)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return output, (time.monotonic() - started, usage.ru_utime + usage.ru_stime, peak / 1e6)


def timed_init(source: Path, folder: Path, rows: int) -> Figures:
    with tempfile.TemporaryDirectory(dir=folder) as root:
        _, figures = measured("-C", root, "init", source)
        with nl2sql.open(root) as workspace:
            assert sum(table.rows for table in workspace.loaded().sheets) == rows
    return figures


def shown(figures: Figures) -> str:
    return "{:.1f} s, {:.1f} s of CPU, peak {:.0f} MB".format(*figures)


def plain_copy(source: Path, folder: Path) -> float:
    """The CPU seconds that it takes to copy a CSV file into SQLite with no look at its cells."""
    started = time.process_time()
    with tempfile.TemporaryDirectory(dir=folder) as scratch, source.open(newline="") as file:
        rows = csv.reader(file)
        width = len(next(rows))
        with closing(sqlite3.connect(f"{scratch}/plain.sqlite")) as connection, connection:
            connection.execute(f"CREATE TABLE plain ({', '.join(f'c{n}' for n in range(width))})")
            connection.executemany(f"INSERT INTO plain VALUES ({', '.join('?' * width)})", rows)
    return time.process_time() - started


@main.command()
@click.argument("counts", type=int, nargs=-1)
@click.option("--xlsx", is_flag=True, help="Load a workbook, not a CSV file.")
def speed(counts: tuple[int, ...], xlsx: bool) -> None:
    """Time `init` on COUNTS rows: by default 100,000 and 1,000,000, or 30,000 and 300,000 of xlsx."""
    for count in counts or ((30_000, 300_000) if xlsx else (100_000, 1_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "payments.xlsx" if xlsx else "payments.csv")
            (save_workbook if xlsx else save_text)(payments(count), path)
            figures = timed_init(path, Path(folder), count)
            print(f"{count:,} rows, {path.stat().st_size / 1e6:.0f} MB: {shown(figures)}")


@main.command()
@click.argument("count", default=300_000)
@click.option("--repeats", default=5)
def against_copy(count: int, repeats: int) -> None:
    """The CPU time of `init` on COUNT rows, and of a plain copy, by turns."""
    with tempfile.TemporaryDirectory() as name:
        save_text(payments(count), path := Path(name, "payments.csv"))
        pairs = [
            (timed_init(path, Path(name), count)[1], plain_copy(path, Path(name))) for _ in range(repeats)
        ]
    ours, plain = map(statistics.median, zip(*pairs, strict=True))
    ratios = sorted(a / b for a, b in pairs)
    print(f"init {ours:.2f} s, plain copy {plain:.2f} s: {ours / plain:.1f} times")
    print(f"The pairs range from {ratios[0]:.1f} to {ratios[-1]:.1f} times.")


@main.command()
@click.argument("counts", type=int, nargs=-1)
def files(counts: tuple[int, ...]) -> None:
    """Time `init` on a folder of 60 and of 600 files, or of COUNTS. Each has 100 rows."""
    for count in counts or (60, 600):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as sources:
            header, *rows = payments(100 * count)
            for number in range(count):
                save_text([header, *rows[number::count]], Path(sources, f"payments {number}.csv"))
            print(f"{count} files: {shown(timed_init(Path(sources), Path(folder), len(rows)))}")


if __name__ == "__main__":
    main()
