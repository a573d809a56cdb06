"""What holds for any spreadsheet. Each file is drawn from a seed, so a failure can be looked at."""

import csv
import io
import os
import random
import re
import tomllib
from collections import defaultdict
from datetime import date, datetime, timedelta

import pytest

from conftest import load_tables
from nl2sql.sheets.aside import read_aside
from nl2sql.sheets.values.dates import read_date
from nl2sql.sheets.values.numbers import read_number

SEEDS = range(int(os.environ.get("SHEET_SEEDS", 60)))
WORDS = ["Ash", "Birch", "Cedar", "Dale", "Elm", "Fir", "Gum", "Holly", "All Saints", "Total Recall"]
SPELLINGS = [
    ["1.1", "1.10", "1.2", "1.20", "2", "2.0", "2.00", "1.05", "1.050", "0.5", ".5"],
    ["5", "+5", "05", "5.0", "$5", "5e0", "0", "-0", "-5", "(5)", "5-", "5,000", "5000", "5 000", "5K"],
    ["0.1234567890123456789", "0.1234567890123456788", "12345678901234567.5", "12345678901234567.4", "1"],
    ["2024-01-05", "2024/1/5", "5 Jan 2024", "Jan 2024", "1 Jan 2024", "25/01/24", "25/01/2024", "soon"],
    ["2024-11-03T01:30-04:00", "2024-11-03T01:30-05:00", "2024-11-03 01:30", "2024-11-03 01:30:00"],
    ["7:30", "07:30", "7:30 AM", "07:30:00", "31:30", "31:30:00", "7h 30m", "450m"],
    ["TRUE", "true", "True", "false", "NA", "-", "null", "Jan", "January"],
]


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def draw_table(chance, number):
    """Its rows as an agency would print them, and the sum of its records."""
    records, rows = [], []
    has_subtotals, has_words = chance.random() < 0.3, chance.random() < 0.3
    start = date(2024, 1, chance.choice([1, 13]))
    for group in chance.sample(WORDS[:8], chance.randint(2, 4)):
        amounts = [chance.randint(1, chance.choice([50, 90_000])) for _ in range(chance.randint(2, 6))]
        for amount in amounts:
            day = f"{start + timedelta(chance.randrange(9)):%d/%m/%Y}"
            rows.append([group, chance.choice(WORDS), day, f"{amount:,}"])
        records += amounts
        if has_words:
            rows.append([group, chance.choice(WORDS), "", chance.choice(["Suppressed", "<5", "Indef."])])
        if has_subtotals:
            rows.append([group, "Total", "", f"{sum(amounts):,}"])
    if chance.random() < 0.4:
        rows.append([chance.choice(["Total", "Grand total", "TOTAL"]), "", "", f"{sum(records):,}"])
    above = chance.choice([[], [[f"Table {number}. Grants"]], [["Grants by district"], []]])
    below = chance.choice(
        [[], [["Source: a made-up register"]], [[], ["* Provisional"], ["See the help page."]]]
    )
    header = [f"{name}{number}" for name in ("district", "payee", "paid", "amount")]
    return [*above, header, *rows, *below], sum(records)


def draw_file(seed):
    chance = random.Random(seed)
    tables = [draw_table(chance, number) for number in range(1, chance.choice([2, 2, 3, 4]))]
    rows = [row for table, _ in tables for row in [*table, []]]
    if chance.random() < 0.5:  # As a spreadsheet program saves it.
        rows = [row + [""] * (4 - len(row)) for row in rows]
    return as_csv(rows, chance.choice(",\t")), [total for _, total in tables]


def sums(tables):
    """None where a table's amounts are not numbers."""
    return [
        sum(row[-1] or 0 for row in rows) if table.columns[-1].type != "TEXT" else None
        for table, rows in tables
    ]


def test_different_cells_never_become_one_value_unannounced(tmp_path):
    merges = 0
    for seed in SEEDS:
        chance = random.Random(seed)
        cells = chance.choices(chance.choice(SPELLINGS), k=chance.randint(2, 4))
        text = as_csv([["name", "value"], *(["x", cell] for cell in cells)])
        [(table, rows)] = load_tables(tmp_path, text, sheets={"t": {"header_row": 1, "keep_totals": True}})
        by_value = defaultdict(set)
        for cell, row in zip(cells, rows, strict=True):
            by_value[row[1:]].add(cell)
        if any(len(alike) > 1 for alike in by_value.values()):
            merges += 1
            assert any("→" in told for told in table.columns[1].conversions), cells
    assert merges > 2


def test_every_source_row_is_loaded_or_accounted_for(tmp_path):
    junk = ["", "", "1", "2", "3", "2020", "x", "y", "Total", "Source: z", "NA", "1/2/2024"]
    for seed in SEEDS:
        chance = random.Random(seed)
        noise = [
            ["a", "b"],
            *(chance.choices(junk, k=chance.randint(0, 4)) for _ in range(chance.randint(0, 14))),
        ]
        text = draw_file(seed)[0] if seed % 2 else as_csv(noise)
        separator = "\t" if "\t" in text else ","
        tables = load_tables(tmp_path, text, sheets={"t": {"separator": separator}})
        filled = {n for n, line in enumerate(text.splitlines(), 1) if line.strip(',\t"')}
        aside = [row.line for row in read_aside(tmp_path)]
        assert len(aside) == len(filled.intersection(aside)), seed
        assert len(aside) + sum(len(rows) for _, rows in tables) == len(filled), seed
        assert len(aside) == sum(sum(table.set_aside.values()) for table, _ in tables), seed


def test_the_totals_are_right_and_no_advice_changes_them(tmp_path):
    followed = 0
    for seed in SEEDS:
        text, right = draw_file(seed)
        tables = load_tables(tmp_path, text)
        is_unclear = [any("decimal mark" in w for w in table.warnings) for table, _ in tables]
        assert sums(tables) == [
            None if unclear else n for n, unclear in zip(right, is_unclear, strict=True)
        ], seed
        for line in re.findall(
            r"sheets\.\S+ = .*", "\n".join(w for table, _ in tables for w in table.warnings)
        ):
            followed += 1
            after = sums(load_tables(tmp_path, text, **tomllib.loads(line)))
            assert all(was in (None, now) for was, now in zip(sums(tables), after, strict=True)), (seed, line)
    assert followed > 10


def test_dates_with_times_give_what_they_give_one_by_one(tmp_path, monkeypatch):
    """Their days and their times are read apart."""
    monkeypatch.setattr("nl2sql.sheets.body._BATCH_CELLS", 100)
    layouts = ["%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S.%f", "%d %b %Y at %H:%M", "%Y-%m-%d", "NA", ""]
    late = ["2024-01-05T10:00-05:00", "01/05/2024 24:61", "02/30/2024 10:00", "NA 10:00", "x:y 1:00", "NULL"]
    for seed in SEEDS[::5]:
        chance = random.Random(seed)
        own = [layouts[0], *chance.sample(layouts, 2)]
        moments = (datetime(2024, 1, 1) + timedelta(chance.random() * 300) for _ in range(900))
        cells = [moment.strftime(chance.choice(own)) for moment in moments]
        cells.insert(850, late[seed % len(late)])
        [(table, rows)] = load_tables(tmp_path, as_csv([["name", "at"], *(["x", cell] for cell in cells)]))
        at = next(n for n, column in enumerate(table.columns) if column.reading == "month-first")
        assert [row[at] for row in rows] == [(read_date(False, 2068, cell) or [None])[0] for cell in cells], (
            seed
        )
        assert (len(table.columns) == 2) == (cells[850] == "NULL"), seed


@pytest.mark.parametrize("mark", ".,")
def test_a_column_gives_what_its_cells_give_one_by_one(tmp_path, monkeypatch, mark):
    """A column is surveyed by its cells' shapes, and converted as one text."""
    monkeypatch.setattr("nl2sql.sheets.body._BATCH_CELLS", 100)
    for seed in SEEDS[::10]:
        chance = random.Random(seed)
        layouts = chance.sample(
            ["{:,.2f}", "${:,.0f}", "({:.1f})", "-${:.3f}", "+{:.0f}", "{:.2E}", "{:.1f}-", "NA"], 3
        )
        cells = [
            chance.choice(layouts).format(chance.random() * 10 ** chance.randint(0, 9)) for _ in range(400)
        ]
        cells = [cell.translate(str.maketrans(".,", ",.")) if mark == "," else cell for cell in cells]
        reading = {"value": "number" if mark == "." else "decimal-comma"}
        text = as_csv([["name", "value"], *(["x", cell] for cell in cells)])
        [(_, rows)] = load_tables(tmp_path, text, sheets={"t": {"columns": reading, "keep_totals": True}})
        assert [row[1] for row in rows] == [(read_number(mark, cell) or [None])[0] for cell in cells], seed
