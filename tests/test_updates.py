"""What `reload` says that an update changed."""

import json
import random
import shlex
from collections import Counter
from pathlib import Path

import pytest

import nl2sql
from conftest import invoke, query, run_sql
from nl2sql.errors import InputError
from nl2sql.help import load_help
from nl2sql.sheets.report import LoadedColumn, LoadedTable
from nl2sql.updates.hiding import follow_hidden
from nl2sql.updates.update import Update

STAFF = "Name,Sex,Pay\nAda,Female,10\nBo,Male,20\nCy,Female,30\nDi,Female,40\n"
TOTAL = "SELECT sum(pay) FROM staff"
BY_SEX = "SELECT sex, sum(pay) FROM staff GROUP BY sex"


@pytest.fixture
def staff(opened):
    return opened(STAFF, "staff")


def update(workspace, text):
    Path(workspace.root, workspace.settings.sources[0]).write_text(text)
    return workspace.reload()


def mark_right(workspace, sql):
    return workspace.mark_run(workspace.query(sql).run_id, "right").run_id


def write_help(workspace, text):
    (workspace.root / "help.yaml").write_text(text)


def columns_of(reloaded):
    return [(c.change, c.name, c.new_name) for table in reloaded.changed_tables for c in table.columns]


def follow_advice(output):
    for line in output.splitlines():
        if "To follow it: nl2sql" in line:
            invoke(*shlex.split(line.partition("nl2sql")[2]))


# Rows


def test_rows_are_compared_as_multisets(opened):
    chance = random.Random(0)

    def table():
        rows = [(chance.choice("xy"), chance.choice([-1, -2, ""])) for _ in range(12)]
        return Counter(rows), "a,b\n" + "".join(f"{a},{b}\n" for a, b in rows)

    old, text = table()
    workspace = opened(text)
    for _ in range(5):
        new, text = table()
        [change] = update(workspace, text).changed_tables
        assert (change.rows_added, change.rows_removed) == ((new - old).total(), (old - new).total())
        old = new


def test_the_same_rows_in_another_order_or_layout_are_no_change(staff):
    mark_right(staff, BY_SEX)
    reloaded = update(staff, "Pay,Name,Sex\n40.0,Di,Female\n30,Cy,Female\n20,Bo,Male\n10,Ada,Female\n")
    assert (reloaded.changed_tables, reloaded.changed_answers, reloaded.answers_compared) == ([], [], 1)


def test_rows_are_compared_by_the_columns_that_stayed_as_they_were(opened):
    workspace = opened("id,day,old\n1,soon,a\n2,7/9/24,b\n")
    reloaded = update(workspace, "new,day,id\n5,2024-07-08,1\n6,2024-07-09,2\n7,2024-07-10,3\n")
    [change] = reloaded.changed_tables
    assert (change.compared, change.added, change.removed) == (["id"], [[3]], [])
    assert columns_of(reloaded) == [
        ("retyped", "day", None),
        ("removed", "old", None),
        ("added", "new", None),
    ]


def test_the_terminal_shows_rows_new_values_and_figures(staff):
    mark_right(staff, TOTAL)
    mark_right(staff, BY_SEX)
    Path("staff.csv").write_text(STAFF.replace("Bo,Male,20", "Bo,Male,25") + "Ev,F,1\n")
    shown = " ".join(invoke("-C", staff.root, "reload").stdout.split())
    for text in (
        "staff: 2 rows added, 1 removed",
        'New in sex: "F" (1 row), beside "Female", "Male".',
        "removed Bo Male 20",
        "Was 100, now 106.",
        "new F 1 changed Male 20 → 25",
        "2 of 2 answers",
    ):
        assert text in shown
    assert "New in name" not in shown

    again = invoke("-C", staff.root, "reload", "--json")
    assert (again["changed_tables"], again["changed_answers"], again["tables_unchanged"]) == ([], [], 1)


def test_tables_come_and_go(tmp_path, embedded):
    Path("in").mkdir()
    Path("in/a.csv").write_text("x\n1\n2\n")
    with nl2sql.init("w", "in") as workspace:
        Path("in/a.csv").rename("in/b.csv")
        reloaded = workspace.reload()
    changes = [(t.table, t.change, t.rows_added, t.rows_removed) for t in reloaded.changed_tables]
    assert changes == [("b", "added", 2, 0), ("a", "removed", 0, 2)]
    assert reloaded.warnings == ["The table a is gone."]


# Answers


def test_marked_runs_checks_and_examples_are_run_again_once_each(staff, model):
    example = staff.add("What is the pay in all?", TOTAL).id
    runs = [mark_right(staff, sql) for sql in (TOTAL, TOTAL.lower())]
    staff.keep_check(staff.ask("What is the pay in all?").run_id, "SELECT max(pay) FROM staff")
    mark_right(staff, "SELECT min(pay) FROM staff")
    staff.mark_run(staff.query("SELECT count(*) FROM staff").run_id, "wrong")

    reloaded = update(staff, STAFF + "Ev,Male,50\n")
    assert [
        (a.run_ids, a.examples, a.is_check, a.old_rows, a.new_rows) for a in reloaded.changed_answers
    ] == [
        (runs[::-1], [example], False, [[100]], [[150]]),
        ([], [], True, [[40]], [[50]]),
    ]
    assert reloaded.changed_answers[0].question == "What is the pay in all?"
    assert (reloaded.answers_compared, model.prompts) == (3, [])

    [total] = update(staff, STAFF + "Ev,Male,50\nFa,Male,11\n").changed_answers
    assert (total.recorded_rows, total.old_rows, total.new_rows) == ([[100]], [[150]], [[161]])


def test_a_ranking_shows_the_places_that_changed(staff):
    mark_right(staff, "SELECT name FROM staff ORDER BY pay DESC")
    [answer] = update(staff, STAFF.replace("30", "45")).changed_answers
    assert answer.is_reordered
    assert [(one.old, one.new) for one in answer.differences] == [(["Di"], ["Cy"]), (["Cy"], ["Di"])]
    [answer] = update(staff, STAFF + "Ev,Male,1\n").changed_answers
    assert [one.new for one in answer.differences] == [["Di"], ["Cy"], ["Ev"]]


@pytest.mark.parametrize(("window", "found"), [(100, [([4, 40], [4, 41])]), (3, [])])
def test_a_change_past_the_recorded_rows_is_found(opened, monkeypatch, window, found):
    monkeypatch.setattr("nl2sql.updates.figures.MAX_COMPARED_ROWS", window)
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "2")
    workspace = opened("id,pay\n1,10\n2,20\n3,30\n4,40\n")
    mark_right(workspace, "SELECT * FROM data")
    [answer] = update(workspace, "id,pay\n1,10\n2,20\n3,30\n4,41\n").changed_answers
    assert [(one.old, one.new) for one in answer.differences] == found
    assert (answer.is_partial, answer.old_count, answer.recorded_rows) == (not found, 4, None)


def test_a_new_column_does_not_change_every_row_of_a_star(staff):
    mark_right(staff, "SELECT * FROM staff")
    assert update(staff, STAFF.replace("\n", ",x\n")).changed_answers == []


def test_a_query_that_no_longer_runs_is_told_and_is_no_failure(staff):
    mark_right(staff, TOTAL)
    Path("staff.csv").write_text("Name,Sex\nAda,Female\n")
    [answer] = invoke("-C", staff.root, "reload", "--json")["changed_answers"]
    assert (answer["old_rows"], answer["new_rows"]) == ([[100]], None)
    assert "pay" in answer["error"]
    assert (staff.reload().changed_answers, staff.reload().tables_unchanged) == ([], 1)


def test_in_a_database_the_recorded_rows_are_the_old_figure(workspace, atlas, model):
    mark_right(workspace, "SELECT count(*) FROM city")
    model.will_say(query("SELECT max(population) FROM city"), "Final Answer: 2304580")
    workspace.add(run=workspace.ask("What is the largest population?", effort="low").run_id)
    workspace.add("What is the smallest population?", "SELECT min(population) FROM city")

    def figures(change):
        run_sql(atlas, change)
        reloaded = workspace.reload()
        assert (reloaded.answers_compared, reloaded.answers_not_compared) == (2, 1)
        return [(answer.old_rows, answer.new_rows) for answer in reloaded.changed_answers]

    add = "INSERT INTO city VALUES ('big', 9000000, 'ohio')"
    assert figures(add) == [([[4]], [[5]]), ([[2304580]], [[9000000]])]
    assert figures("DELETE FROM river") == []
    assert figures(add) == [([[4]], [[6]])]


# Renames


def test_a_renamed_header_is_followed_by_the_printed_command(staff):
    example = staff.add("What is the pay in all?", TOTAL).id
    staff.add("How many staff are there?", "SELECT count(*) AS pay FROM staff")
    mark_right(staff, TOTAL)
    Path("staff.csv").write_text("Salary,Name,Sex\n5,Ev,Male\n40,Di,Female\n10,Ada,Female\n20,Bo,Male\n")
    result = invoke("-C", staff.root, "reload", status=1)
    assert "staff.pay is gone. It is now called salary." in result.stderr
    assert f"staff.pay, and are now broken: {example}\n" in result.stdout
    assert "Was 100, now 75." in result.stdout
    follow_advice(result.stdout)
    assert staff.ask("What is the pay in all?").rows == [[75]]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("id,y2023\n1,5\n2,6\n3,7\n", "id,y2024\n1,5\n2,6\n3,8\n"),
        ("id,paid\n1,5\n2,6\n3,7\n", "id,owed\n1,7\n2,6\n3,5\n"),
        ("id,fines\n1,0\n2,0\n3,0\n", "id,bonus\n1,0\n2,0\n3,0\n"),
        ("id,a\n1,5\n2,6\n3,7\n", "id,b,c\n1,5,5\n2,6,6\n3,7,7\n"),
    ],
    ids=["other values", "other rows", "one value", "two candidates"],
)
def test_a_rename_that_the_data_does_not_prove_is_not_offered(opened, old, new):
    assert {change for change, _, _ in columns_of(update(opened(old), new))} == {"removed", "added"}


def test_every_header_may_change_at_once(staff):
    reloaded = update(staff, STAFF.replace("Name,Sex,Pay", "Who,Gender,Salary") + "Ev,F,1\n")
    assert [new for _, _, new in columns_of(reloaded)] == ["who", "gender", "salary"]
    assert reloaded.changed_tables[0].new_values[0].values == {"F": 1}


def as_an_earlier_reading(workspace, names):
    """As a release that named the columns otherwise, and kept no hashes, would have left the copy."""
    path = workspace.root / "sheets.sqlite.json"
    record = json.loads(path.read_text())
    [table] = record["loaded"]["sheets"]
    for name, earlier in names.items():
        run_sql(path.with_suffix(""), f"ALTER TABLE {table['name']} RENAME {name} TO {earlier}")
        next(column for column in table["columns"] if column["name"] == name)["name"] = earlier
    path.write_text(json.dumps(record | {"sha256": None}))


def test_a_better_reading_is_followed_by_place_and_in_a_safe_order(opened):
    workspace = opened("town,total,stops total\nOslo,0,0\nRome,0,0\n")
    as_an_earlier_reading(workspace, {"total": "other", "stops_total": "total"})
    reloaded = workspace.reload()
    assert columns_of(reloaded) == [("renamed", "total", "stops_total"), ("renamed", "other", "total")]
    assert reloaded.changed_tables[0].cause == "reading"


def test_a_setting_for_a_renamed_column_is_explained(staff):
    settings = staff.root / "nl2sql.toml"
    before = settings.read_text()
    settings.write_text(before + 'sheets.staff.columns.pay = "number"\n')
    with pytest.raises(InputError, match=r"staff\.pay is now called salary") as refusal:
        update(staff, STAFF.replace("Pay", "Salary"))
    assert staff.query(TOTAL).rows == [[100]]
    settings.write_text(before + str(refusal.value).splitlines()[-1])
    assert columns_of(staff.reload()) == [("renamed", "pay", "salary")]


def test_notes_on_a_renamed_column_do_not_hide_the_report(staff):
    write_help(staff, "tables: {staff: {columns: {twice: {expression: 2 * pay}}}}")
    example = staff.add("What is twice the pay?", "SELECT sum(twice) FROM staff").id
    Path("staff.csv").write_text(STAFF.replace("Pay", "Salary") + "Ev,Male,1\n")
    shown = invoke("-C", staff.root, "reload", status=1).stdout
    assert f"are now broken: {example}" in shown
    assert "Was 200, now 202." in shown
    follow_advice(shown)
    assert staff.ask("What is twice the pay?").rows == [[202]]


def test_a_plain_name_is_followed_through_a_rename(staff):
    write_help(staff, "tables: {staff: {columns: {sex: {name: gender}}}}")
    mark_right(staff, "SELECT * FROM staff")
    [answer] = update(staff, STAFF.replace("Sex", "S").replace("30", "31")).changed_answers
    assert (answer.differences[0].new, answer.error) == (["Cy", "Female", 31], None)


# Hiding

SECRETS = "Town,Secret,Fee\nOslo,Zoë-1,1\nOslo,Zoë-1,2\nRome,Zoë-1,3\nRome,Zoë-2,4\n"
MORE_SECRETS = SECRETS + "Oslo,Zoë-3,5\n"


@pytest.fixture
def secrets(opened):
    workspace = opened(SECRETS)
    mark_right(workspace, "SELECT secret, count(*) FROM data GROUP BY 1")
    write_help(workspace, "tables:\n  data:\n    columns:\n      secret: {hidden: true}\n")
    return workspace


def test_nothing_hidden_is_reported(secrets):
    assert "Zoë" not in update(secrets, SECRETS + "Total,Zoë-9,99\n").model_dump_json()
    reloaded = update(secrets, MORE_SECRETS)
    assert (reloaded.changed_tables[0].added, reloaded.answers_not_compared) == ([["Oslo", 5]], 1)
    assert "Zoë" not in reloaded.model_dump_json()
    write_help(secrets, "tables: {data: hidden}")
    assert "Oslo" not in update(secrets, SECRETS).model_dump_json()


def test_a_hidden_table_stays_out_of_the_report_under_a_new_name(embedded):
    Path("in").mkdir()
    Path("in/a.csv").write_text(SECRETS)
    with nl2sql.init("w", "in") as workspace:
        write_help(workspace, "tables: {a: hidden}")
        Path("in/a.csv").rename("in/b.csv")
        for text in (SECRETS, MORE_SECRETS):
            Path("in/b.csv").write_text(text)
            reloaded = workspace.reload()
            assert "Zoë" not in reloaded.model_dump_json()
            assert "no table a" in reloaded.findings[0].message


def test_a_hidden_column_stays_hidden_through_a_rename(secrets):
    Path("data.csv").write_text(MORE_SECRETS.replace("Secret", "Code"))
    first = invoke("-C", secrets.root, "reload", status=1)
    Path("data.csv").write_text(MORE_SECRETS.replace("Secret", "Code") + "Rome,Zoë-4,6\n")
    assert "Zoë" not in first.output + invoke("-C", secrets.root, "reload", status=1).output
    follow_advice(first.stdout)
    assert "withheld" in secrets.audit().reason
    assert secrets.query("SELECT * FROM data").columns == ["town", "fee"]
    write_help(secrets, "")
    assert secrets.runs(mark="right")[0].sql.startswith("SELECT secret")


def test_help_may_follow_a_hidden_rename_before_the_reload(secrets):
    secrets.schema()
    write_help(secrets, "tables: {data: {columns: {code: hidden}}}")
    reloaded = update(secrets, MORE_SECRETS.replace("Secret", "Code").replace("Zoë-2", "Zoë-9"))
    assert (reloaded.changed_tables[0].rows_added, reloaded.findings) == (1, [])
    assert "Zoë" not in reloaded.model_dump_json() + secrets.audit().model_dump_json()


def test_hidden_values_that_move_to_another_column_stay_hidden(secrets):
    moved = "Town,Secret,Secret,Fee\n" + SECRETS.partition("\n")[2].replace(",Zoë", ",x,Zoë")
    reloaded = update(secrets, moved)
    assert "data.secret_2 may hold what help.yaml hid" in reloaded.warnings[0]
    assert "Zoë" not in reloaded.model_dump_json()
    assert secrets.query("SELECT * FROM data").columns == ["town", "fee"]


@pytest.mark.parametrize("is_on_record", [True, False])
@pytest.mark.parametrize(
    ("entries", "second", "hidden"),
    [
        ("t: hidden", "ab", {"t", "t_2"}),
        ("t: {columns: {b: hidden}}", "ab", {"t.b", "t_2.b"}),
        ("t: {columns: {b: hidden}}", "xy", {"t.b", "t_2"}),
        ("t: hidden, t_2: {hidden: false}", "ab", {"t"}),
    ],
)
def test_a_table_that_is_split_off_a_hidden_one_is_hidden(tmp_path, is_on_record, entries, second, hidden):
    def table(name, columns, source="t.csv"):
        columns = [LoadedColumn(name=column, header=column) for column in columns]
        return {name: LoadedTable(name=name, source=source, columns=columns)}

    Path("help.yaml").write_text(f"tables: {{{entries}}}")
    new = table("t", "ab") | table("t_2", second) | table("other", "ab", "other.csv")
    follow_hidden(Update(None, table("t", "ab") if is_on_record else {}, new), load_help(tmp_path), tmp_path)
    assert load_help(tmp_path).hidden_names() == hidden
