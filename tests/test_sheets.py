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
from nl2sql.sheets.values.numbers import read_number
from nl2sql.sql.plain_names import column_name, distinct_names
from nl2sql.sql.text import display_name

PLAIN = "name,amount,day\nAda,1204.5,2024-01-15\nBo,98,2024-02-03\nCy,-12.75,2023-12-31\n"
ROWS = [("Ada", 1204.5, "2024-01-15"), ("Bo", 98, "2024-02-03"), ("Cy", -12.75, "2023-12-31")]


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
        (["2.014,00", "135.450,50"], [2014.0, 135450.5], None),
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
        (["2024-01-05T10:00:00.5+0530"], ["2024-01-05 10:00:00.5"], None),
        (
            ["2024-01-05T10:00Z", "5 Jan 2024 at 1:05 p.m."],
            ["2024-01-05 10:00:00Z", "2024-01-05 13:05:00"],
            None,
        ),
        (["7/9/24", "7/20/24", "2-Feb-99"], ["2024-07-09", "2024-07-20", "1999-02-02"], None),
        (
            ["Dec 2022", "2023 April", "2023M02", "1/2023"],
            ["2022-12-01", "2023-04-01", "2023-02-01", "2023-01-01"],
            None,
        ),
        (["9am", "12:05 a.m.", "14:30"], ["09:00", "00:05", "14:30"], None),
        (["9:05:30 PM", "7:40 AM"], ["21:05:30", "07:40:00"], None),
        (["30:15:00", "0:30:00", "1h 45m", "PT2H"], [30.25, 0.5, 1.75, 2.0], "hours"),
        (["1.00E+05", "2.5E+03", "75000"], [100000, 2500, 75000], None),
        (["1.5", "1.50", "2.05"], [1.5, 1.5, 2.05], None),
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
        ("host", ["10.0.0.1", "192.168.100.200", "172.217.160.142"]),
        ("age", ["18 - 29", "30 - 44", "18 - 29", "60", "60"]),
    ],
)
def test_codes_stay_text(load_column, header, cells):
    table, loaded = load_column(cells, header)
    assert (loaded, table.warnings, len(table.columns)) == (cells, [], 2)


@pytest.mark.parametrize(
    ("cells", "why", "reading", "values"),
    [
        (["01/02/2024", "03/03/2024"], "day first or month", "month-first", ["2024-01-02", "2024-03-03"]),
        (["Jan-23", "Feb-23"], "a day of a month", "month", ["2023-01-01", "2023-02-01"]),
        (["1.234", "12"], "1.234 or 1234", "decimal-comma", [1234, 12]),
        (["1,234", "12"], "1234 or 1.234", "number", [1234, 12]),
        (["5K", "10M"], "may not stand for", "text", ["5K", "10M"]),
        (["5.75", "3.9 B"], "may not stand for", "text", ["5.75", "3.9 B"]),
        (["(1)", "(2)"], "may not be negative", "text", ["(1)", "(2)"]),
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


def test_the_tables_other_dates_tell_the_order(load):
    table, rows = load("start,end\n01/02/2024,25/02/2024\n03/04/2024,05/04/2024\n")
    assert (rows[0], table.warnings) == (("2024-02-01", "2024-02-25"), [])


def test_the_century_is_said_or_asked_for(load_column):
    assert "read as 1999 to 2024" in load_column(["7/20/24", "7/9/99"])[0].columns[1].conversions[-1]
    table, loaded = load_column(["1/22/65", "2/23/99"])
    assert (loaded, "could be in 1965 or 2065" in table.warnings[0]) == (["1/22/65", "2/23/99"], True)
    table, loaded = load_column(["1/22/65", "2/23/01"], latest_year=2020)
    assert (loaded, table.warnings) == (["1965-01-22", "2001-02-23"], [])


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["31/01/2024", "01/31/2024"], "written in two ways"),
        (["1.5", "2,5"], "written in two ways"),
        (["$5", "€6"], "mixes units"),
        (["50%", "0.5"], "mixes units"),
    ],
)
def test_no_setting_is_offered_where_none_is_right(load_column, cells, why):
    table, loaded = load_column(cells)
    assert (loaded, why in table.warnings[0], " = " in table.warnings[0]) == (cells, True, False)


def test_percentages_and_fractions_get_one_scale(load, load_column):
    assert [row[1] for row in load("mixed-percent.xlsx")[1]] == [25, 50, 10, 75]
    assert load_column(["25%", "0.75"], columns={"value": "number"})[1] == [25, 75]
    assert load_column(["25%", "75"], columns={"value": "number"})[1] == [25, 75]


@pytest.mark.parametrize(
    ("cells", "name", "values"),
    [
        (["4", "Indef.", "1,200", "NA"], "value_number", [4, None, 1200, None]),
        (["Suppressed", "Suppressed", "<5", "12"], "value_number", [None, None, None, 12]),
        (["5.7", "3.9 b", ":"], "value_number", [5.7, None, None]),
        (["11", "12²"], "value_number", [11, None]),
        (["31/01/2024", "30/02/2024", "1/2/2024"], "value_date", ["2024-01-31", None, "2024-02-01"]),
        (["9:05 PM", "TBD"], "value_time", ["21:05", None]),
        (["7:30", "25:45", "100:30"], "value_number", [7.5, 25.75, 100.5]),
        (["3:45", "1:02:30"], "value_number", [3.75, 62.5]),
        (["March", "Jan"], "value_number", [3, 1]),
        (["1.1", "1.10", "2"], "value_number", [1.1, 1.1, 2]),
    ],
)
def test_text_that_says_more_is_kept_with_its_values_beside_it(load, cells, name, values):
    table, rows = load("name;value;cost\n" + "".join(f"x;{cell};0.5\n" for cell in cells))
    assert (names(table), table.columns[2].read_from) == (["name", "value", name, "cost"], "value")
    assert ([row[1] for row in rows], [row[2] for row in rows], table.warnings) == (cells, values, [])


def test_the_column_beside_takes_no_name_of_the_files(load):
    assert names(load("a,a_number\n1,x\nTBD,y\n2,z\n")[0]) == ["a", "a_number_2", "a_number"]


def test_a_setting_for_an_unclear_column_keeps_its_stray_cells(load_column):
    cells = ["01/02/2024", "soon", "03/04/2024"]
    assert 'sheets.t.columns.value_date = "day-first"' in load_column(cells)[0].warnings[0]
    table, loaded = load_column(cells, columns={"value_date": "day-first"})
    assert (loaded, table.columns[2].conversions) == (cells, ['"01/02/2024" → 2024-02-01'])


@pytest.mark.parametrize(
    ("file", "sql", "right"),
    [
        ("clock-times.csv", "SELECT min(time), max(time), sum(time >= '12:00')", ("07:40", "14:30", 1)),
        ("durations.xlsx", "SELECT max(overtime), sum(overtime)", (100.5, 133.75)),
        (
            "zone-offset.csv",
            "SELECT sum(strftime('%Y', received) = '2023'), min(received_offset)",
            (2, "-05:00"),
        ),
        ("sections.csv", "SELECT count(DISTINCT section)", (4,)),
        ("text-cells.xlsx", "SELECT count(DISTINCT code)", (3,)),
        ("flats.csv", "SELECT group_concat(flat)", ("2B,4K,3",)),
        ("addresses.csv", "SELECT max(ip)", ("192.168.100.200",)),
        ("month-names.csv", "SELECT min(month)", ("2022-12-01",)),
    ],
)
def test_cells_that_were_misread(tmp_path, load, file, sql, right):
    assert run_sql(tmp_path / "sheets.sqlite", f"{sql} FROM {load(file)[0].name}") == [right]


def test_the_last_cell_of_a_long_column_counts(load, monkeypatch):
    monkeypatch.setattr("nl2sql.sheets.body._BATCH_CELLS", 100)
    table, rows = load("a,b,c\n" + "1,1,01/02/2024\n" * 500 + "1.6,x,13/02/2024,late\n")
    assert (rows[0], rows[-1]) == ((1.0, "1", 1, "2024-02-01", None), (1.6, "x", None, "2024-02-13", "late"))
    assert '"x" (line 502)' in table.notes[0]


def test_a_large_amount_is_no_identifier(load_column):
    assert load_column(["1234567890"], "Account balance")[1] == [1234567890]
    assert load_column(["1234567890"], "Account no.")[1] == ["1234567890"]


def test_settings_override_any_reading(load_column):
    assert load_column(["007", "12"], columns={"value": "number"})[1] == [7, 12]
    assert load_column(["1,200", "NA"], columns={"value": "text"})[1] == ["1,200", "NA"]
    assert load_column(["5", "-999", "unknown"], missing=[-999, "unknown"])[1] == [5, None, None]
    assert "serial-date" in load_column(["45322"], "paid_on")[0].warnings[0]
    assert 'paid = "number"' in load_column(["45322"], "Paid")[0].warnings[0]
    assert load_column(["45000"], "Paid")[0].warnings == []
    assert load_column(["45322"], "Visits per day")[0].warnings == []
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
        PLAIN.replace("\nAda", "\n----,-,\nAda"),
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
        ("name,pay,age\n,$\nx,1,5\ny,2,7\n", ["name", "pay_dollars", "age"], 2),
        ("name,pay\n,$\nx,1\ny,2\n", ["name", "pay_dollars"], 2),
        ("name,pay\nx,unknown\ny,2\nz,3\n", ["name", "pay", "pay_number"], 3),
        ("name,pay\r\r\nx,unknown\r\r\ny,2\r\r\nz,3\r\r\n", ["name", "pay", "pay_number"], 3),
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
    assert "no header was found" in table.warnings[0]
    assert names(load("town,1,2\nx,5,6\ny,7,8\n", header_row=1)[0]) == ["town", "column_1", "column_2"]
    assert load("a,b\nc,d\n", header_row=0)[1] == [("a", "b"), ("c", "d")]


def test_a_title_as_wide_as_the_header_is_pointed_out(load):
    table, rows = load("Made by,An agency\n\nname,pay\nx,1\ny,2\n")
    assert (names(table), rows) == (["name", "pay"], [("x", 1), ("y", 2)])
    assert "line 3 is taken as the header, but line 1 may be" in table.warnings[0]


def test_a_header_narrower_than_its_rows_is_pointed_out(load):
    table, _ = load("name,address\nAl,Main St, Town, ST\nBo,High St, City, XY\nCy,Low Rd, Ville, ZZ\n")
    assert "line 1 may be the one" in table.warnings[0]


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


def test_text_that_looks_the_same_is_the_same(load_column):
    table, loaded = load_column(["Zoe\u0308", "a\xa0b", "c\r\nd", "e\0"])
    assert (loaded, table.non_ascii) == (["Zoë", "a b", "c\nd", "e"], ["Zoë"])
    assert "4 cells" in table.notes[-1]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", b"name\nZo\xeb\n", r"not utf-8 text, near .*Zo.*--encoding"),
        ("t.csv", PLAIN.encode("utf-16-le"), "utf-16"),
        ("t.csv", b"<!DOCTYPE html>\n<p>Not found", "web page"),
        ("t.csv", b"x," * 2001, "2,000 columns"),
        ("t.csv", b"x" * 2_000_001, "limit"),
        ("t.xlsx", b"PK\x03\x04 cut short", "not an xlsx workbook"),
    ],
    ids=range(7),
)
def test_a_bad_file_names_its_cause(tmp_path, load, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        load(name)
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
    table, [loaded] = load("t.xlsx")
    assert loaded[:6] == (-24, 12.5, "02134", 1.234, "1.234", 0.3)
    assert loaded[6:] == ("2024-02-01", "2024-02-01 09:30:00", "09:00:00", 26, "true")
    assert [column.unit for column in table.columns[:6]] == ["percent", "dollars", None, None, None, None]


def test_a_formula_gives_its_value_or_a_warning(tmp_path, load):
    save_workbook(tmp_path / "new.xlsx", t=[["a", "b"], [1, "=A2*2"], [], [5, "=A4*2"]])
    with zipfile.ZipFile(tmp_path / "new.xlsx") as new, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as saved:
        for name in new.namelist():
            saved.writestr(name, new.read(name).replace(b"A4*2</f>", b"A4*2</f><v>10</v>"))
    table, rows = load("t.xlsx")
    assert rows == [(1, None), (5, 10)]
    assert "formulas in row 2 were never calculated" in table.warnings[0]


def test_each_file_and_sheet_is_a_table_named_after_it(tmp_path):
    rows, folder = [["a"], [1]], tmp_path / "data"
    folder.mkdir()
    save_workbook(folder / "2023.xlsx", Pay=rows, Staff=rows, Blank=[], Notes=rows)
    save_workbook(folder / "2024.XLSX", Pay=rows, Sheet1=rows)
    for name in ("City Budget (1).csv", "~$2023.xlsx", "._x.csv", "read me.txt", "old.xlsb"):
        (folder / name).write_text("a\n1\n")
    loaded = load_sheets(tmp_path, Settings(sources=["data"], sheets={"notes": {"skip": True}}))
    assert [table.name for table in loaded.sheets] == [
        "pay_2023",
        "staff",
        "pay_2024",
        "year_2024",
        "city_budget_1",
    ]
    assert loaded.warnings == ["old.xlsb is left out. Save it as .xlsx or CSV."]
