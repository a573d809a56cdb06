"""Tables as agencies lay them out: several to a file, under grouped headers, among totals and notes."""

import openpyxl
import pytest

from conftest import load_tables
from nl2sql.errors import InputError
from nl2sql.sheets.aside import read_aside

FINES = "town,fines\nAsh,10\nBirch,20\nCedar,3\n"
ROWS = [("Ash", 10), ("Birch", 20), ("Cedar", 3)]


def names(table):
    return " ".join(column.name for column in table.columns)


@pytest.mark.parametrize(
    ("text", "columns", "rows"),
    [
        (FINES + "\ndept,staff,pay\nFire,1,9\n", "dept staff pay", [("Fire", 1, 9)]),
        (FINES + "\ncode,meaning\nA,Active\n", "code meaning", [("A", "Active")]),
        (FINES + "fines2,town2\n7,Dale\n", "fines2 town2", [(7, "Dale")]),
        (FINES + "\ntown,2021,2022\nAsh,12,13\n", "town year_2021 year_2022", [("Ash", 12, 13)]),
        (
            f"Fines, 2022\n{FINES}Source: a register\n\nFines, 2023\ntown,fines\nAsh,11\n",
            "town fines",
            [("Ash", 11)],
        ),
        (
            FINES + "\nStaff\n,Won,,Lost,\ntown,m,f,m,f\nx,1,2,3,4\n",
            "town won_m won_f lost_m lost_f",
            [("x", 1, 2, 3, 4)],
        ),
        (
            "town,fines,,dept,staff\nAsh,10,,Fire,1\nBirch,20,,Pool,2\nCedar,3,,,\n",
            "dept staff",
            [("Fire", 1), ("Pool", 2)],
        ),
    ],
)
def test_a_second_table_is_a_table_of_its_own(tmp_path, text, columns, rows):
    (first, first_rows), (second, second_rows) = load_tables(tmp_path, text)
    assert (first_rows, second.name, names(second), second_rows) == (ROWS, "t_2", columns, rows)
    assert first.warnings + second.warnings == []


def test_two_tables_of_the_same_figures(tmp_path):
    tables = load_tables(tmp_path, "two-tables.csv")
    assert [(table.name, sum(row[2] for row in rows)) for table, rows in tables] == [
        ("two_tables", 110),
        ("two_tables_2", 110),
    ]
    assert len(load_tables(tmp_path, "two-tables.csv", sheets={"two_tables_2": {"skip": True}})) == 1
    with pytest.raises(InputError, match="no file or sheet gives a table of that name"):
        load_tables(tmp_path, "two-tables.csv", sheets={"two_tables_3": {"skip": True}})


def test_a_row_that_may_be_a_header_is_asked_about(tmp_path, load):
    text = FINES + "\nDale,Indef.\nElm,9\n"
    assert "line 6 is read as a header" in load_tables(tmp_path, text)[0][0].doubts[0].message
    assert load_tables(tmp_path, text, sheets={"t": {"one_table": False}})[0][0].doubts == []
    assert load(text, one_table=True)[0].rows == 5
    assert load(text.replace("Indef.", "Suppressed"))[0].rows == 5


GROUPED = (
    "town arrests_male arrests_female fines_paid_male fines_paid_female fines_unpaid_male fines_unpaid_female"
)


@pytest.mark.parametrize(
    ("source", "columns", "count"),
    [
        ("three-row-header.xlsx", GROUPED, 6),
        (
            "Town,Arrests,,Fines,,,\n,,,paid,,unpaid,\n,male,female,male,female,male,female\n"
            "Ash,3,4,30,33,9,12\nBirch,4,5,40,44,12,16\n",
            GROUPED,
            2,
        ),
        ("Area,Base,People,\n,,2020,2021\nAsh,5,6,7\nElm,8,9,3\n", "area base people_2020 people_2021", 2),
        (
            "Area,Men,,,Women,\n,n,%,,n,%\nAsh,1,5,,1,5\nElm,3,7,,1,2\n",
            "area men_n men_percent women_n women_percent",
            2,
        ),
        (
            "Report,Fines\nYear,2023\nRows,2\n\nname,n,day\nAda,1,2024-01-01\nBo,2,2024-01-02\n",
            "name n day",
            2,
        ),
        ("Year,Index\nCode,D7BT\nUnit,Points\nKind,Annual\n" + "1988,49.6\n" * 5, "year index_", 5),
        (
            "id,B1_E\nArea,Estimate!!Median household income\nAsh,5\nElm,7\n",
            "id_area b1_e_estimate_median_household_income",
            2,
        ),
        ("size,a,b,c\n,(1),(2),(3)\nAsh,5,6,9\nElm,7,8,4\n", "size a b c", 2),
        ("day,a\nUnit,000\nType,Trend\nMonth,1\n" + "2020-01-01,5.5\n" * 6, "day a", 6),
        ("empty-last-header.csv", "name amount amount_number column_3", 6),
        ("odd-first-row.csv", "name age age_number score score_number", 5),
    ],
)
def test_headers(load, source, columns, count):
    table, rows = load(source)
    assert (names(table), len(rows), table.warnings) == (columns, count, [])


def test_a_header_that_is_only_assumed_is_shown(load):
    assert 'assumed to be the header: "Ann, Leeds"' in load("no-header.csv")[0].notes[0]


def test_a_label_that_is_merged_down_fills_its_rows_and_an_amount_does_not(tmp_path, load):
    assert sum(amount for dept, _, amount in load("merged-cells.xlsx")[1] if dept == "Police") == 6
    book = openpyxl.Workbook()
    for row in [
        ["dept", "year", "budget", "item"],
        ["Fire", 2023, 500, "a"],
        [None] * 3 + ["b"],
        ["Pool", 2024, 7, "c"],
    ]:
        book.active.append(row)
    for merged in ("A2:A3", "B2:B3", "C2:C3"):
        book.active.merge_cells(merged)
    book.save(tmp_path / "t.xlsx")
    table, rows = load("t.xlsx")
    assert rows[:2] == [("Fire", 2023, 500, "a"), ("Fire", 2023, None, "b")]
    assert [doubt.columns for doubt in table.doubts] == [["budget"]]
    book.active["C2"] = 6  # Beside 7, it is more likely a ward's number.
    book.save(tmp_path / "t.xlsx")
    assert load("t.xlsx")[1][1] == ("Fire", 2023, 6, "b")


def test_groups_that_are_named_once_are_asked_about(load):
    text = "dept,item,cost\nPolice,a,1\n,b,2\n,c,4\nFire,d,4\n,e,5\n"
    assert 'sheets.t.fill_down = ["dept"]' in load(text)[0].warnings[0]
    assert [row[0] for row in load(text, fill_down=["dept"])[1]] == ["Police"] * 3 + ["Fire"] * 2
    assert load(text, fill_down=[])[0].warnings == []


@pytest.mark.parametrize(
    ("source", "right"),
    [
        ("totals-row.csv", 180),
        ("mid-total.csv", 42),
        ("a,b,c,d,n\nx,y,z,p,10\nx,y,z,q,20\nx,y,z,Total,30\nx,y,w,p,5\nx,y,w,q,7\nx,y,w,Total,12\n", 42),
        ("dept,item,n\nA,a,1\nA,b,2\nA Total,,3\nB,d,4\nB Total,,4\nGrand total:,,7\n", 7),
        (FINES + "Total,33\nAverage,11\nMedian:,10\n", 33),
        ("area,n\nNorth,5311\nA,2000\nB,3311\nSouth,5101\nC,4000\nD,1101\nGrand Total,10412\n", 10412),
        ("area,n\nTotal,100\nAsh,33\nBirch,33\nCedar,33\n", 99),
        ("year,sex,n\n2020,All,28\n2021,All,32\n2020,F,11\n2020,M,17\n2021,F,13\n2021,M,19\n", 60),
        ("item,n\nTaxes,1200\nFees,345\nTotal revenue,1545\nPay,900\nRent,211\nTotal spending,1111\n", 2656),
        ("area,n\nAsh,1204.5\nBirch,98\nCedar,-12.75\nNation,1289.75\n", 1289.75),
        ("area,n\nLand,10412\nNorth,5311\nA,2000\nB,3311\nSouth,5101\nC,4000\nD,1101\n", 10412),
        ("area,n\nLand,10412\nNorth,5311\nSouth,5101\nA,2000\nB,3311\nC,4000\nD,1101\n", 10412),
        ("area,n\nAsh,120\nBirch,Suppressed\nCedar,15\nTotal,142\n", 135),
    ],
)
def test_rows_that_sum_the_others_are_set_aside(load, source, right):
    table, rows = load(source)
    assert (sum(row[-1] or 0 for row in rows), table.warnings, table.totals_rows) == (right, [], [])
    assert "Set aside, as totals" in table.notes[-1]


def test_a_total_can_be_seen_or_kept_and_does_not_decide_a_type(tmp_path, load):
    text = "year,n\n2019,5\n2020,6\nTotal,11\n"
    assert load(text)[1] == [(2019, 5), (2020, 6)]
    assert [(row.line, row.reason, row.cells) for row in read_aside(tmp_path)] == [
        (1, "header", ["year", "n"]),
        (4, "total", ["Total", "11"]),
    ]
    table, rows = load(text, keep_totals=True)
    assert (len(rows), table.warnings) == (3, [])


@pytest.mark.parametrize(
    "text",
    [
        "damage,n\n" + "Minor,1\nPartial,2\nTotal,3\nMinor,9\nTotal,2\nPartial,7\nTotal,4\n",
        "grade,n\nGood,30\nAverage,20\nPoor,10\n",
        "film,rank\nTotal Recall,3\nUp,2\nHer,1\nJaws,4\n",
        "dept,n\nPolice,1000\nFire,500\nParks,300\nRoads,200\n",
        "payee,note,n\nA,x,1\nB,y,2\nC,,3\nD,z,9\n",
        "drug,approved,dose\nA,x,15\nB,,100\nC,y,5\nD,z,80\n",
        "payee,note,n\nA,x,1\nB,,1\nC,y,1\nD,,1\n",
        "side,n\n" + "".join(f"in,{n}\nnone,0\nout,{n}\n" for n in (51234, 76543, 98761)),
    ],
)
def test_records_that_add_up_by_chance_stay(load, text):
    table, rows = load(text)
    assert (len(rows), table.warnings) == (text.count("\n") - 1, [])


@pytest.mark.parametrize(
    ("text", "count", "warning"),
    [
        (
            "k,n\na,10\nb,21\nTotal,31\nc,5\nd,8\nTotal,99\ne,4\nf,7\nTotal,11\n",
            6,
            "line 7: a total that its parts",
        ),
        ("k,n\na,311\nb,40\nc,522\nd,99\ne,Suppressed\nLand,994\n", 6, "may be a totals row"),
        ("k,n\na,3.76\nb,2.11\nTotal N,5.87\nc,9\na,1.5\nb,2.25\nTotal N,3.75\n", 7, "lines 4, 8"),
        ("k,a,b\nx,1,2\ny,3,9\nCounty,Staff,Pupils\nz,5,6\nw,7,8\n", 5, "may be the header of another table"),
    ],
    ids=range(4),
)
def test_rows_that_the_numbers_leave_in_doubt_are_warned_of(load, text, count, warning):
    table, rows = load(text)
    assert (len(rows), warning in table.warnings[0]) == (count, True)


def test_a_footnotes_mark_is_no_negative_number(load):
    assert load("k,n\na,465\nb,(1)\nc,(7)\n(1) Not available.\n")[1] == [("a", 465), ("b", None), ("c", -7)]


def test_a_total_that_is_not_proven_is_kept_until_the_user_says(load):
    table, rows = load(FINES + "Total,999\n")
    assert (len(rows), table.totals_rows) == (4, [5])
    assert 'sheets.t.skip_rows = ["Total"]' in table.warnings[0]
    table, rows = load(FINES + "Total,999\n", skip_rows=["Total"])
    assert (rows, table.warnings, table.notes) == (ROWS, [], ["Left out by skip_rows: line 5."])


@pytest.mark.parametrize(
    "notes",
    [
        "Source: An agency, 2021\nSee its help page\n",
        "\n(3 rows affected)\n",
        "1 The figures were reported under the revised definition.,\n",
        "\nKey:,\nx,withheld to protect privacy\n..,not available\n",
        "* Provisional\n" * 300,
    ],
    ids=range(5),
)
def test_notes_below_a_table_describe_it(load, notes):
    table, rows = load(FINES + notes)
    assert (rows, table.warnings) == (ROWS, [])
    assert notes.split()[0].strip(",") in table.description


def test_closing_notes(load):
    table, rows = load("closing-notes.txt")
    assert (len(rows), table.set_aside["note"]) == (5, 5)
    assert table.description == "Source: a made-up register\nGrouped by: State; Year\nSee the help page."


def test_a_record_with_only_its_name_is_no_note(load):
    assert load(FINES + "Department of Health and Human Services,\n")[0].rows == 4
    survey = "a,b,c,d,e\n" + "Not at all worried,Yes,No,Old,West\n" * 4
    assert load(survey + "Somewhat worried about it,Not so very worried\n")[0].rows == 5


@pytest.mark.parametrize(
    "text",
    [
        "name,games\n"
        + "".join(f"P{n},Indef.\n" for n in range(4))
        + "".join(f"Q{n},{n}\n" for n in range(9)),
        "film,year,gross\nUp,2009,7\nHer,2013,4\nAlien: Covenant,2017,\nSaw: Two,,\nJaws,1975,9\n",
        "status,court,days\nOpen,A,7\nShut,B,4\nCase continued,,\nOpen,C,9\n",
        FINES + "\nDale,Indef.\nElm,Indef.\n",
        "town,births,deaths\nAsh,1559,8288\nElm,8786,6111\nFir,77,93\n\nDale,2019,2020\nGum,7213,7503\n",
        "name,dept,pay\nAl,Fire,5\nBo,Fire,6\nCy,Pool,8\n\nDi,Parks,Unpaid\nEd,Parks,9\n",
        "name,dept,a,b,pay\nAl,Fire,x,y,5\nBo,Fire,x,y,6\n\nCy Young,Parks,,,\n",
        "year,n\n2024*,5\n2023*,6\n2022*,9\n" + "".join(f"{2021 - n},{n}\n" for n in range(9)),
        "school,a,b\nAsh,1,5\nElm,2,7\n*Fir Academy,*,*\n",
    ],
    ids=range(9),
)
def test_odd_records_stay(load, text):
    assert load(text)[0].rows == len(text.split("\n", 1)[1].strip().replace("\n\n", "\n").splitlines())


def test_printed_pages_are_one_table(load):
    page = "Fines report,,\ntown,kind,n\nA,x,{0}\nB,y,7\nPage {0} of 2,,\n"
    assert [row[2] for row in load(f"{page.format(1)}\n{page.format(2)}")[1]] == [1, 7, 2, 7]


def test_hidden_rows_are_loaded_and_pointed_out(tmp_path, load):
    book = openpyxl.Workbook()
    for row in [("town", "fines"), *ROWS]:
        book.active.append(row)
    book.active.row_dimensions[3].hidden = True
    book.save(tmp_path / "t.xlsx")
    table, rows = load("t.xlsx")
    assert (rows, table.notes) == (ROWS, ["Hidden in the workbook, but loaded and counted: row 3."])
