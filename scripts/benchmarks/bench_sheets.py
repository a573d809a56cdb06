"""Whether spreadsheets load to the right sums, and the time and memory that a long one takes."""

import csv
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from functools import partial
from itertools import chain
from pathlib import Path

import click
import openpyxl

import nl2sql

Rows = list[list[str]]
SUFFIXES = {"K": 1000, "M": 1_000_000}


def plain_number(cell: str) -> Decimal | None:
    """The independent reading: it shares no code with nl2sql, and knows only American numbers."""
    if cell.strip() in ("", "-"):
        return None
    return Decimal(cell.strip("$%KM ").replace(",", "")) * SUFFIXES.get(cell[-1], 1)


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
    return " ".join([f"{number:,.2f}".translate(str.maketrans(",.", marks)), *units])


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
    spaced = partial(in_europe, marks="\xa0,")
    for way, table, encoding, dialect in (
        ("byte-order mark, all quoted", rows, "utf-8-sig", {"quoting": csv.QUOTE_ALL}),
        ("tabs, UTF-16", rows, "utf-16", {"delimiter": "\t"}),
        ("bars, old Mac line ends", rows, "utf-8", {"delimiter": "|", "lineterminator": "\r"}),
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
    with (
        tempfile.TemporaryDirectory() as folder,
        nl2sql.init(folder, path, encoding=encoding) as workspace,
    ):
        [table] = workspace.loaded().sheets
        found = (
            []
            if workspace.query(f"SELECT count(*) FROM {table.name}").rows == [[len(rows) - 1]]
            else ["rows"]
        )
        numbers = number_columns(rows)
        for position, column in enumerate(table.columns):
            cells = workspace.query(f"SELECT {column.name} FROM {table.name}").rows
            if position in numbers:
                wanted = [number for number in numbers[position] if number is not None]
                [[total, count]] = workspace.query(
                    f"SELECT total({column.name}), count({column.name}) FROM {table.name}"
                ).rows
                is_right = count == len(wanted) and math.isclose(total, sum(wanted), rel_tol=1e-12)
            else:
                is_right = cells == [[row[position].strip() or None] for row in rows[1 : len(cells) + 1]]
            found += [] if is_right else [column.name]
        return found


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=Path)
@click.option("--encoding", default="latin-1")
def sums(folder: Path, encoding: str) -> None:
    """Compare rows, sums and text for each CSV file in FOLDER, as it is and saved in other ways."""
    failures = 0
    for source in sorted(folder.glob("*.csv")):
        with source.open(encoding=encoding, newline="") as file:
            rows = list(csv.reader(file))
        print(f"{source.name}: {len(rows) - 1} rows")
        for position, numbers in number_columns(rows).items():
            print(f"  sum of {rows[0][position]}: {sum(filter(None, numbers)):,.0f}")
        with tempfile.TemporaryDirectory() as scratch:
            for way, path, its_encoding in chain(
                [("as it is", source, encoding)], resaved(rows, Path(scratch))
            ):
                wrong = misreadings(rows, path, its_encoding)
                failures += bool(wrong)
                print(f"  {way}: {'differs in ' + ', '.join(wrong) if wrong else 'equal'}")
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


@main.command()
@click.argument("counts", type=int, nargs=-1)
@click.option("--xlsx", is_flag=True, help="Load a workbook, not a CSV file.")
def speed(counts: tuple[int, ...], xlsx: bool) -> None:
    """Time `init`, as a new process, on 100,000 and 1,000,000 rows or on COUNTS."""
    for count in counts or (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "payments.xlsx" if xlsx else "payments.csv")
            (save_workbook if xlsx else save_text)(payments(count), path)
            started = time.monotonic()
            command = [sys.executable, "-m", "nl2sql", "-C", folder, "init", path]
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.monotonic() - started
            assert status == 0
            with nl2sql.open(folder) as workspace:
                assert workspace.query("SELECT count(*) FROM payments").rows == [[count]]
            peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            print(
                f"{count:,} rows, {path.stat().st_size / 1e6:.0f} MB: {seconds:.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, peak {peak / 1e6:.0f} MB"
            )


if __name__ == "__main__":
    main()
