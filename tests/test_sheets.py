"""What is made of a spreadsheet's cells and layout."""

import csv
import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from conftest import run_sql
from nl2sql.errors import InputError
from nl2sql.settings import Settings
from nl2sql.sheets.loading import load_sheets
from nl2sql.sheets.names import column_name, distinct_names
from nl2sql.sheets.numbers import read_number
from nl2sql.sql.text import display_name

PLAIN = "name,amount,day\nAda,1204.5,2024-01-15\nBo,98,2024-02-03\nCy,-12.75,2023-12-31\n"
ROWS = [("Ada", 1204.5, "2024-01-15"), ("Bo", 98, "2024-02-03"), ("Cy", -12.75, "2023-12-31")]


@pytest.fixture
def load(tmp_path):
    """Loads a text, or a file that is already there, and gives its report and its rows."""

    def load(text=None, name="t.csv", **own):
        if text is not None:
            (tmp_path / name).write_bytes(text.encode())
        table = load_sheets(tmp_path, Settings(sources=[name], sheets={"t": own} if own else {})).sheets[0]
        return table, run_sql(tmp_path / "sheets.sqlite", f"SELECT * FROM {table.name}")

    return load


@pytest.fixture
def load_column(load):
    def load_column(cells, header="value", separator=",", **own):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows([("name", header), *(("x", c) for c in cells)])
        table, rows = load(text.getvalue(), **own)
        return table, [row[1] for row in rows]

    return load_column


def names(table):
    return [column.name for column in table.columns]


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["2,192,098", "983,727", "12"], [2192098, 983727, 12], None),
        (["983,727", "653,868"], [983727, 653868], None),
        (["1.204,50", "1.204", "0,5"], [1204.5, 1204.0, 0.5], None),
        (["1\u202f204,5", "12\xa0000"], [1204.5, 12000.0], None),
        (["1'204.50", "12,34,567"], [1204.5, 1234567.0], None),
        (["$12.50", "3", "-$4", "$-5", "($6.25)", "$ -"], [12.5, 3.0, -4.0, -5.0, -6.25, None], "dollars"),
        (["$56.7M", "$537K", "-", "$1.2 billion", "8"], [56700000, 537000, None, 1200000000, 8], "dollars"),
        (["12,50 €", "1.000 €"], [12.5, 1000.0], "euros"),
        (["1.2K", "3M", "950"], [1200, 3000000, 950], None),
        (["-24%", "+13%", "0"], [-24, 13, 0], "percent"),
        (["12 kg", "3.5kg"], [12.0, 3.5], "kg"),
        (["−3", "4-", "(5)", "１２", " 7 "], [-3, -4, -5, 12, 7], None),
        (["1.5e3", "2E-02", ".5"], [1500.0, 0.02, 0.5], None),
        (["1", "NA", "n/a", "#DIV/0!", "", "2.0"], [1, None, None, None, None, 2], None),
        (["9,007,199,254,740,993"], [9007199254740993], None),
        (["31/01/2024", "01/02/2024", "NA"], ["2024-01-31", "2024-02-01", None], None),
        (["1/2/2024 1:05 PM", "1/31/2024 12:00 AM"], ["2024-01-02 13:05:00", "2024-01-31 00:00:00"], None),
        (["3 Feb 2024", "Sept. 1st, 2023", "2024/1/5"], ["2024-02-03", "2023-09-01", "2024-01-05"], None),
        (["2024-01-05T10:00:00.5+0530"], ["2024-01-05 10:00:00.5+05:30"], None),
        (["TRUE", "false"], ["true", "false"], None),
    ],
)
def test_cells_are_converted_and_it_is_shown(load_column, cells, values, unit):
    table, loaded = load_column(cells)
    assert (loaded, list(map(type, loaded))) == (values, list(map(type, values)))
    assert (table.columns[1].unit, table.warnings) == (unit, [])
    assert table.columns[1].conversions


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("zip", ["10001", "02134"]),
        ("value", ["1234567890123456789", "12"]),
        ("phone", ["2125550100", "2125550199"]),
        ("value", ["+442079460000"]),
        ("sex", ["F", "F"]),
        ("value", ["yes", "no"]),
        ("country", ["NA", "US", "-"]),
        ("value", ["1E5", "12"]),
        ("version", ["1.2.10", "2.1.11"]),
        ("value", ["100m", "200m"]),
    ],
)
def test_codes_stay_text(load_column, header, cells):
    table, loaded = load_column(cells, header)
    assert (loaded, table.warnings) == (cells, [])


@pytest.mark.parametrize(
    ("cells", "why", "reading", "values"),
    [
        (["01/02/2024", "03/03/2024"], "day first or month", "month-first", ["2024-01-02", "2024-03-03"]),
        (["31-Jan-24", "2-Feb-99"], "no century", "day-first", ["2024-01-31", "1999-02-02"]),
        (["1.234", "12"], "1.234 or 1234", "decimal-comma", [1234, 12]),
        (["1,234", "12"], "1234 or 1.234", "number", [1234, 12]),
        (["$5", "€6"], "mixes units", "number", [5, 6]),
        (["50%", "0.5"], "mixes units", "number", [50, 0.5]),
        (["5K", "10K"], "may not stand for", "number", [5000, 10000]),
        (["(1)", "(2)"], "may not be a negative", "number", [-1, -2]),
    ],
)
def test_what_is_ambiguous_stays_text_until_the_offered_setting_is_made(
    load_column, cells, why, reading, values
):
    table, loaded = load_column(cells, separator="\t")
    assert loaded == cells
    assert why in table.warnings[0]
    assert f'sheets.t.columns.value = "{reading}"' in table.warnings[0]
    table, loaded = load_column(cells, separator="\t", columns={"Value": reading})
    assert (loaded, table.warnings) == (values, [])


def test_the_tables_other_numbers_tell_the_decimal_mark(load):
    assert load("a;b\n1.234;0,5\n2.500;1,5\n")[1] == [(1234, 0.5), (2500, 1.5)]
    assert load("a;b\n1.234;0.5\n2.500;1.5\n")[1] == [(1.234, 0.5), (2.5, 1.5)]
    assert load('lat,choices\n40.712,"1,2"\n')[1][0][0] == "40.712"


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["1,200", "NA", "about 5"], '"about 5" (line 4)'),
        (["31/01/2024", "01/31/2024"], "written in two ways"),
        (["1.5", "2,5"], "written in two ways"),
        (["2024-01-31", "2024-02-30"], '"2024-02-30" (line 3)'),
        (["11", "12²"], '"12²"'),
    ],
)
def test_a_column_is_never_converted_in_part(load_column, cells, why):
    table, loaded = load_column(cells)
    assert loaded == cells
    assert why in table.warnings[0]


def test_the_last_cell_of_a_long_column_counts(load, monkeypatch):
    monkeypatch.setattr("nl2sql.sheets.body._BATCH_CELLS", 100)
    table, rows = load("a,b,c\n" + "1,1,01/02/2024\n" * 500 + "1.6,x,13/02/2024,late\n")
    assert (rows[0], rows[-1]) == ((1.0, "1", "2024-02-01", None), (1.6, "x", "2024-02-13", "late"))
    assert '"x" (line 502)' in table.warnings[-1]


def test_a_large_amount_is_no_identifier(load_column):
    assert load_column(["1234567890"], "Account balance")[1] == [1234567890]
    assert load_column(["1234567890"], "Account no.")[1] == ["1234567890"]


def test_settings_override_any_reading(load_column):
    assert load_column(["007", "12"], columns={"value": "number"})[1] == [7, 12]
    assert load_column(["1,200", "NA"], columns={"value": "text"})[1] == ["1,200", "NA"]
    assert load_column(["5", "-999", "unknown"], missing=[-999, "unknown"])[1] == [5, None, None]
    assert "serial-date" in load_column(["45306"], "Start date")[0].warnings[0]
    assert load_column(["45306.5"], columns={"value": "serial-date"})[1] == ["2024-01-15 12:00:00"]
    with pytest.raises(InputError, match='line 3 has "x"'):
        load_column(["1", "x"], columns={"value": "number"})
    with pytest.raises(InputError, match=r"no column 'valeu'\. Closest: value"):
        load_column(["1"], columns={"valeu": "text"})


@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_amount_reads_back(cents, marks):
    written = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_number(marks[1], written)[0] == cents / 100
    assert read_number("," if marks[1] == "." else ".", written) is None


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "|"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", " , "),
        PLAIN.replace("\n", ",\n") + ",,,\n \n",
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Payments, 2024\n\n" + PLAIN.replace(",", ";"),
        "Payments,,\n,,\n" + PLAIN,
        "Exported:,2024-05-01\nSource:,An agency\n" + PLAIN,
        PLAIN.replace("\nBo", "\n\nname,amount,day\nBo"),
        "".join(f",{line}\n" for line in PLAIN.splitlines()),
    ],
)
def test_a_table_as_people_save_it(load, text):
    table, rows = load(text)
    assert (names(table), rows, table.warnings) == (["name", "amount", "day"], ROWS, [])


@pytest.mark.parametrize(
    ("text", "columns", "count"),
    [
        ("country,2019,2020\nChad,5,6\nPeru,7,8\n", ["country", "year_2019", "year_2020"], 2),
        (",a,a,a_2\n0,x,y,z\n1,x,y,z\n", ["column_1", "a", "a_3", "a_2"], 2),
        (",count\nx,1\ny,2\n", ["column_1", "count"], 2),
        (
            "Town,Won,,Lost,\n,m,f,m,f\nx,1,2,3,4\ny,1,2,3,4\n",
            ["town", "won_m", "won_f", "lost_m", "lost_f"],
            2,
        ),
        ("name,pay\n,$\nx,1\ny,2\n", ["name", "pay_dollars"], 2),
        ("name,pay\nx,unknown\ny,2\nz,3\n", ["name", "pay"], 3),
        ("name,pay\r\r\nx,unknown\r\r\ny,2\r\r\nz,3\r\r\n", ["name", "pay"], 3),
        ("name,pay\nw,\n\nname,pay\nx,1\ny,2\nz,3\n", ["name", "pay"], 4),
        ("tags\na\nb;c\nd\ne\n", ["tags"], 4),
        ("name,pay\n", ["name", "pay"], 0),
    ],
)
def test_headers(load, text, columns, count):
    table, rows = load(text)
    assert (names(table), len(rows), table.rows) == (columns, count, count)


def test_no_row_is_lost_to_a_missing_header(load):
    table, rows = load(PLAIN.partition("\n")[2])
    assert (names(table), rows) == (["column_1", "column_2", "column_3"], ROWS)
    assert "sheets.t.header_row = 1" in table.warnings[0]
    assert names(load("town,1,2\nx,5,6\ny,7,8\n", header_row=1)[0]) == ["town", "column_1", "column_2"]
    assert load("a,b\nc,d\n", header_row=0)[1] == [("a", "b"), ("c", "d")]


def test_a_title_as_wide_as_the_header_is_pointed_out(load):
    table, rows = load("Source,An agency\n\nname,pay\nx,1\ny,2\n")
    assert (names(table), rows) == (["name", "pay"], [("x", 1), ("y", 2)])
    assert "line 3 is taken as the header, but line 1 may be" in table.warnings[0]


def test_a_header_narrower_than_its_rows_is_pointed_out(load):
    table, _ = load("name,address\nAl,Main St, Town, ST\nBo,High St, City, XY\nCy,Low Rd, Ville, ZZ\n")
    assert "sheets.t.header_row = 1" in table.warnings[0]


def test_rows_between_two_stray_quotes_are_pointed_out(load):
    assert "line 2: a cell opens" in load('id\tsize\n1\t"big\n2\tsmall\n3\t12"\n')[0].warnings[0]
    assert load('id,note\n1,"One, two\nthree"\n')[0].warnings == []


def test_one_line_is_offered_for_each_setting(load):
    rows = "".join(f"{year},1,2,3\n" for year in range(2010, 2015))
    table, _ = load(f"year,a,b,c\n{rows}2015,*,<5,3\nTotal,5,10,18\nSource: An agency, 2021\n")
    offers = [line.strip() for line in "\n".join(table.warnings).splitlines() if " = [" in line]
    assert offers == ['sheets.t.skip_rows = ["Total", "Source: An agency"]', 'sheets.t.missing = ["*", "<5"]']


def test_names_need_no_quotes():
    headers = ["Daily Circulation, 2004", "% of total", "Order", "jobTitle", "Größe", "65+", 'a"\n-- b', "?"]
    assert [column_name(header, n) for n, header in enumerate(headers)] == [
        *("daily_circulation_2004", "percent_of_total", "order_", "jobTitle", "größe"),
        *("column_65_plus", "a_b", "column_8"),
    ]


@given(st.lists(st.text("aA1 _-%é.\"'\n", max_size=4)))
def test_any_headers_give_distinct_plain_names(headers):
    given = distinct_names(column_name(header, n) for n, header in enumerate(headers))
    assert len({name.lower() for name in given}) == len(headers)
    assert given == list(map(display_name, given))


def test_ragged_rows_are_kept_and_reported_by_line(load):
    table, rows = load('a,b,c\n"two\nlines",1,x\nshort,2\nlong,3,y,z\nlast,4,x\n')
    assert rows[1:3] == [("short", 2, None, None), ("long", 3, "y", "z")]
    assert (table.rows, table.ragged_rows) == (4, [4, 5])
    assert "line 4: fewer cells" in table.warnings[0]
    assert "line 5: more cells" in table.warnings[1]


@pytest.mark.parametrize(
    ("last", "skipped"),
    [
        ("Total,999,", "Total"),
        ("Grand total:,1289.75,", "Grand total:"),
        ("Nation,1289.75,2024-03-01", "Nation"),
        (",1289.75,", "1289.75"),
        ("Source: An agency,,", "Source: An agency"),
    ],
)
def test_a_totals_row_or_footnote_is_kept_until_the_offered_setting_is_made(load, last, skipped):
    table, rows = load(PLAIN + last)
    assert len(rows) == 4
    assert "line 5" in table.warnings[0]
    assert f'sheets.t.skip_rows = ["{skipped}"]' in table.warnings[0]
    table, rows = load(PLAIN + last, skip_rows=[skipped])
    assert (rows, table.warnings, table.notes) == (ROWS, [], ["Left out by skip_rows: line 5."])


def test_records_are_not_taken_for_totals(load):
    assert load("film,rank\nTotal Recall,1\nUp,2\nHer,3\n")[0].warnings == []
    assert load("firm,wells\nTotal,1\nOther,2\n", keep_totals=True)[0].warnings == []


def test_text_that_looks_the_same_is_the_same(load_column):
    table, loaded = load_column(["Zoe\u0308", "a\xa0b", "c\r\nd", "e\0"])
    assert (loaded, table.non_ascii) == (["Zoë", "a b", "c\nd", "e"], ["Zoë"])
    assert "4 cells" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"name\nZo\xeb\n", r"not utf-8 text, near .*Zo.*--encoding"),
        ("t.csv", PLAIN.encode("utf-16-le"), "utf-16"),
        ("t.csv", b'a,b\n"open,1\nx,2\n', "line 2"),
        ("t.csv", b"<!DOCTYPE html>\n<p>Not found", "web page"),
        ("t.csv", b"x," * 2001, "2,000 columns"),
        ("t.csv", b"x" * 2_000_001, "limit"),
        ("t.xlsx", b"PK\x03\x04 cut short", "not an xlsx workbook"),
        ("t.xls", b"\xd0\xcf\x11\xe0", "Save it as"),
    ],
    ids=range(9),
)
def test_a_bad_file_names_its_cause(tmp_path, load, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        load(name=name)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(path)


def test_a_workbooks_cells_are_read_as_they_are_shown(tmp_path, load):
    formats = ["0%", '"$"#,##0.00', "00000", "General", "General", "[$-409]0"]
    row = [-0.24, 12.5, 2134, 1.234, "1.234", 0.1 + 0.2, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30)]
    save_workbook(
        tmp_path / "t.xlsx", Sheet1=[list("abcdefghijk"), [*row, time(9), timedelta(hours=26), True]]
    )
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    for cell, number_format in zip(book.active[2], formats, strict=False):
        cell.number_format = number_format
    book.save(tmp_path / "t.xlsx")
    table, [loaded] = load(name="t.xlsx")
    assert loaded[:6] == (-24, 12.5, "02134", 1.234, "1.234", 0.3)
    assert loaded[6:] == ("2024-02-01", "2024-02-01 09:30:00", "09:00:00", "26:00:00", "true")
    assert [column.unit for column in table.columns[:6]] == ["percent", "dollars", None, None, None, None]


def test_a_formula_gives_its_value_or_a_warning(tmp_path, load):
    save_workbook(tmp_path / "new.xlsx", t=[["a", "b"], [1, "=A2*2"], [], [5, "=A4*2"]])
    with zipfile.ZipFile(tmp_path / "new.xlsx") as new, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as saved:
        for name in new.namelist():
            saved.writestr(name, new.read(name).replace(b"A4*2</f>", b"A4*2</f><v>10</v>"))
    table, rows = load(name="t.xlsx")
    assert rows == [(1, None), (5, 10)]
    assert "formulas in row 2 were never calculated" in table.warnings[0]


def test_each_file_and_sheet_is_a_table_named_after_it(tmp_path):
    rows, folder = [["a"], [1]], tmp_path / "data"
    folder.mkdir()
    save_workbook(folder / "2023.xlsx", Pay=rows, Staff=rows, Blank=[], Notes=rows)
    save_workbook(folder / "2024.XLSX", Pay=rows, Sheet1=rows)
    for name in ("City Budget (1).csv", "~$2023.xlsx", "._x.csv", "read me.txt", "old.xls"):
        (folder / name).write_text("a\n1\n")
    loaded = load_sheets(tmp_path, Settings(sources=["data"], sheets={"notes": {"skip": True}}))
    assert [table.name for table in loaded.sheets] == [
        "pay_2023",
        "staff",
        "pay_2024",
        "year_2024",
        "city_budget_1",
    ]
    assert loaded.warnings == ["old.xls is left out. Save it as .xlsx or CSV."]
