"""From a workbook or a JSON file to its rows."""

import json
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pytest

from conftest import run_sql
from nl2sql.errors import InputError
from nl2sql.files import DEFAULT_ENCODING
from nl2sql.settings import Settings
from nl2sql.sheets.grid import Merged
from nl2sql.sheets.loading import load_sheets
from nl2sql.sheets.readers.formats import read_grids, titles_in
from nl2sql.sheets.values.numbers import read_number

FAULTS = Path(__file__).parent / "faults"
SHEET = "xl/worksheets/sheet1.xml"


def read_all(path):
    """Each grid with its rows' cells, by title."""
    grids = read_grids(path, titles_in(path), DEFAULT_ENCODING, None)
    return {title: (grid, [row.cells for row in grid.rows]) for title, grid in grids}


def read(path):
    return next(iter(read_all(path).values()))


@pytest.fixture
def edited(tmp_path):
    """A copy of a workbook with pieces of its XML replaced."""

    def edited(name, *changes):
        with zipfile.ZipFile(FAULTS / name) as old, zipfile.ZipFile(tmp_path / name, "w") as new:
            parts = {part: old.read(part) for part in old.namelist()}
            for part, before, after in changes:
                assert before.encode() in parts[part]
                parts[part] = parts[part].replace(before.encode(), after.encode(), 1)
            for part, data in parts.items():
                new.writestr(part, data)
        return tmp_path / name

    return edited


@pytest.fixture
def formatted(tmp_path):
    """Reads one column of values, each with its number format."""

    def formatted(*cells):
        book = openpyxl.Workbook()
        for number, (value, code) in enumerate(cells, 1):
            book.active.cell(number, 1, value).number_format = code
        book.save(tmp_path / "t.xlsx")
        grid, rows = read(tmp_path / "t.xlsx")
        return grid, [row[0] for row in rows]

    return formatted


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("old.xls", [["Ash", "10"], ["Birch", "20"]]),
        ("records.json", [["Ash", "10"], ["Birch", "20"]]),
        ("strict.xlsx", [["a", "2024-03-01"], ["b", "2024-03-02 05:00:00"]]),  # Counted from 1904.
        ("east-asian-dates.xlsx", [["a", "2024-03-01"], ["b", "2024-03-02"]]),
        ("escapes.xlsx", [["a\nb", "1"], ["c\td\x02", "2"], ["e\r", "3"]]),
        ("currencies.xlsx", [["r0", "CAD 100"], ["r1", "$200"], ["r2", "kr 300"], ["r3", "zł 400"]]),
        ("styled-to-xfd.xlsx", [[f"a{n}", str(n)] for n in range(500)]),
    ],
)
def test_files_as_agencies_send_them(name, rows):
    assert read(FAULTS / name)[1][1:] == rows


def test_each_format_loads(tmp_path):
    names = ["old.xls", "records.json", "currencies.xlsx"]
    for name in names:
        shutil.copy(FAULTS / name, tmp_path)
    loaded = load_sheets(tmp_path, Settings(sources=names))
    for table in ("fines", "records"):
        assert run_sql(tmp_path / "sheets.sqlite", f"SELECT sum(fines) FROM {table}") == [(30,)]
    assert "mixes units" in loaded.sheets[2].warnings[0]


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_every_kind_of_workbook_reads_alike(ending):
    """The xls and ods files are the xlsx file, as LibreOffice saved it."""
    sheets = read_all(FAULTS / f"kinds.{ending}")
    cells = [row[-1] for row in sheets["Cells"][1][1:]]
    money = [read_number(".", cell) for cell in cells[1:4]]
    assert [(value, form.unit) for value, form in money] == [(1204.5, "dollars"), (-5, "euros"), (300, "kr")]
    assert [cells[0], *cells[4:8]] == [
        "25.5%",
        "02134",
        "2024-03-01",
        "2024-03-01 09:30:14.400000",
        "09:00:00",
    ]
    assert cells[8:12] == ["100h 30m 0s", "7h 30m 0s", "-12h 0m 0s", "0h 1m 23.4s"]
    assert cells[12:17] == ["1234.5", "0.0000001", "2024-03-01", "0.5", "-3"]
    assert (cells[17].lower(), cells[19]) == ("true", "two  spaces\nÅsen")
    if ending != "xlsx":  # LibreOffice calculated the formulas.
        assert (cells[18], cells[20], sheets["Cells"][0].doubts) == ("#DIV/0!", "0", [])
    grid, rows = sheets["Layout"]
    assert rows[1:] == [[name, "7", "7"] for name in ("Police", "", "", "Fire", "Fire")]
    assert grid.merged == [Merged(2, 0, 4, 0)]
    assert [note.partition(": ")[2] for note in grid.notes] == ["row 3.", "column B."]
    assert (sheets["Cells"][0].stored_decimals, grid.stored_decimals) == ({1}, set())
    assert sheets["Old"][0].notes == ["This sheet is hidden in the workbook."]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (45352, "General", "45352"),
        (0.1 + 0.2, "0.00", "0.3"),
        (45352, "mmm-yy", "2024-03-01"),
        (45352, '[$-411]ggge"年"m"月"d"日"', "2024-03-01"),
        (45352.5, "mm:ss.0", "2024-03-01 12:00:00"),
        (1e9, "yyyy-mm-dd", "1000000000"),
        (1.25, "h:mm", "30h 0m 0s"),
        (1.5, 'd "days" h:mm', "36h 0m 0s"),
        (0.0625, "[m]:ss", "1h 30m 0s"),
        (5, '[Red]0 "days"', "5"),
        (5, '0"%"', "5"),
        (123456789, r"00000\-0000", "12345-6789"),
        (5, r"#,##0\ \k\r", "kr 5"),
        (5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "$5"),
        (5, "#,##0_€", "5"),
        (2500000, '"£"0.0,,"M"', "£2500000"),
    ],
)
def test_a_number_is_read_as_its_format_shows_it(formatted, value, code, text):
    assert formatted((value, code))[1] == [text]


@pytest.mark.parametrize("number", [14, 22, *range(27, 32), *range(34, 37), *range(50, 59), 71, 81])
def test_every_built_in_date_format(edited, number):
    path = edited("east-asian-dates.xlsx", ("xl/styles.xml", 'numFmtId="31"', f'numFmtId="{number}"'))
    assert read(path)[1][1] == ["a", "2024-03-01"]


@pytest.mark.parametrize(("other", "doubts"), [('0 "lei"', [{0}]), ("$0", [{0}]), ('0.00 "Ft"', [])])
def test_a_currency_that_has_no_reading_is_doubted_among_others(formatted, other, doubts):
    grid, cells = formatted((5, "0 [$Ft-40E]"), (6, other))
    assert (cells[0], [doubt.positions for doubt in grid.doubts]) == ("5", doubts)


def test_formulas_that_were_never_calculated_are_not_zeros():
    grid, rows = read(FAULTS / "uncalculated.xlsx")
    assert rows[1:] == [["a", "1", "10", ""], ["b", "2", "10", ""]]
    [doubt] = grid.doubts
    assert ("rows 2, 3 were never calculated" in doubt.message, doubt.positions) == (True, {3})


@pytest.mark.parametrize(
    ("change", "totals"),
    [
        (("xl/workbook.xml", ' fullCalcOnLoad="1"', ""), ["0", "0"]),
        ((SHEET, "C3</f><v>0", "C3</f><v>20"), ["0", "20"]),
    ],
)
def test_a_calculated_zero_stays(edited, change, totals):
    grid, rows = read(edited("uncalculated.xlsx", change))
    assert ([row[3] for row in rows[1:]], grid.doubts) == (totals, [])


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('<c s="1" t="d"><v>2024-03-01T04:59:59.99999972</v></c>', "2024-03-01 05:00:00"),
        ('<c s="1" t="d"><v>09:30:00.000</v></c>', "09:30:00"),
        ('<c t="e"><f>1/0</f><v>#DIV/0!</v></c>', "#DIV/0!"),
        ("<c><v>12345678901234567</v></c>", "12345678901234567"),
        ('<c t="str"><v>_x005F_x0041_ _xD83D__xDE00_</v></c>', "_x0041_ 😀"),
        ('<c t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>とう</t></rPh></is></c>', "東京"),
    ],
)
def test_each_way_that_xlsx_stores_a_cell(edited, cell, text):
    path = edited("strict.xlsx", (SHEET, '<c r="B2" s="1" t="n"><v>43890</v></c>', cell))
    assert read(path)[1][1] == ["a", text]


def test_a_merge_ends_with_the_table_and_says_what_it_covers(edited):
    merge = '</sheetData><mergeCells><mergeCell ref="B2:XFD1048576"/></mergeCells>'
    grid, rows = read(edited("strict.xlsx", (SHEET, "</sheetData>", merge)))
    assert (grid.merged, rows[2]) == ([Merged(2, 1, 3, 1)], ["b", ""])
    assert grid.notes == ["Text that a merged cell covers is left out: row 3."]


def test_a_workbook_that_cannot_be_read_names_the_cause(tmp_path, edited):
    row = '<table:table-row table:number-rows-repeated="2"'
    for name, change, message in (
        ("strict.xlsx", (SHEET, "</worksheet>", ""), "is damaged"),
        ("kinds.ods", ("META-INF/manifest.xml", "/>", "><encryption-data/>"), "has a password"),
        (
            "kinds.ods",
            ("content.xml", "<table:table-row", row.replace("2", "99999999")),
            "limit of 20,000,000 cells",
        ),
    ):
        with pytest.raises(InputError, match=message):
            read_all(edited(name, change))
    xls = (FAULTS / "old.xls").read_bytes()
    for data, message in (
        (xls[:1000], "is damaged"),
        ((FAULTS / "kinds.ods").read_bytes()[:5000], "is damaged"),
        (
            xls.replace(
                "Workbook".encode("utf-16-le").ljust(32, b"\0"), "EncryptedPackage".encode("utf-16-le")
            ),
            "has a password",
        ),
    ):
        (tmp_path / "t.xlsx").write_bytes(data)
        with pytest.raises(InputError, match=message):
            read_all(tmp_path / "t.xlsx")


def test_a_file_is_known_by_its_bytes(tmp_path):
    (tmp_path / "text.xls").write_text("town\tfines\nAsh\t10\nBirch\t20\n")
    shutil.copy(FAULTS / "old.xls", tmp_path / "book.csv")
    assert read(tmp_path / "text.xls")[1] == read(tmp_path / "book.csv")[1]


@pytest.fixture
def read_json(tmp_path):
    def read_json(text, name="t.json", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_all(tmp_path / name)

    return read_json


RECORDS = [{"town": "Åsen", "fines": 10}, {"fines": 20, "town": "Birch"}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\r\n\r\n" for record in RECORDS)
TABLE = [["town", "fines"], ["Åsen", "10"], ["Birch", "20"]]


@pytest.mark.parametrize(
    "given",
    [
        (json.dumps(RECORDS, indent=2),),
        (json.dumps([None, *RECORDS]), "t.jsonl"),
        (LINES, "t.ndjson"),
        (LINES, "t.json", "utf-16"),
        (json.dumps({"ok": True, "errors": [], "result": {"records": RECORDS}}),),
        (json.dumps(TABLE),),
        ("\n".join(map(json.dumps, TABLE)), "t.jsonl"),
        (json.dumps({"columns": TABLE[0], "index": [0, 1], "data": TABLE[1:]}),),
    ],
)
def test_each_shape_of_json(read_json, given):
    [(title, (grid, rows))] = read_json(*given).items()
    assert (title, grid.has_keys, rows) == (None, True, TABLE)


def test_json_values_are_exact_and_any_key_is_a_column(read_json):
    grid, rows = read_json(
        '{"id": 12345678901234567890, "rate": 1.230, "at": null, "ok": true}\n'
        '{"id": 1e3, "rate": NaN, "at": {"city": {"name": "Ash"}}, "tags": ["é", 0.10000000000000000001, {}]}'
    )[None]
    assert rows == [
        ["id", "rate", "ok", "at.city.name", "tags"],
        ["12345678901234567890", "1.23", "true", "", ""],
        ["1000", "", "", "Ash", '["é", 0.10000000000000000001, {}]'],
    ]
    assert grid.stored_decimals == {1}


def test_each_list_of_records_is_a_table(read_json):
    tables = read_json(json.dumps({"paid": RECORDS, "next": "page 2", "owed": RECORDS[:1]}))
    assert {title: rows for title, (_, rows) in tables.items()} == {"paid": TABLE, "owed": TABLE[:2]}
    assert tables["paid"][0].notes == ["Only lists of records are loaded. Other values are under: next."]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (('{"name": "my-package"}',), "no list of records"),
        (('[{"a": 1}, 2]',), "record 2: each record must be an object"),
        (('[{"a": 1},\n{"a": ',), "not valid JSON .*line 2"),
        (('{"a": 1}\n{"a": 2}\n{"a"', "t.jsonl"), "line 3: not valid JSON"),
        (('[{"a": 1, "a": 2}]',), "'a' appears twice"),
        (('[{"a": "é"}]', "t.json", "cp1252"), "Save it as UTF-8.$"),
        ((json.dumps([dict.fromkeys(range(2001))]),), "limit of 2,000 keys"),
        (('[{"a": ' + "[" * 99 + "]" * 99 + "}]",), "nested deeper"),
    ],
    ids=range(8),
)
def test_json_that_is_no_table_names_the_cause(read_json, given, message):
    with pytest.raises(InputError, match=message):
        read_json(*given)
