import csv
import io
import os
from html.parser import HTMLParser

import pytest

import nl2sql
from conftest import invoke, run_sql
from nl2sql.errors import InputError

COUNT = "SELECT count(*) FROM city WHERE state_name = 'texas'"
BUSIEST = """SELECT username, COUNT(*) FROM jobs JOIN users ON users.id = jobs.posted_by
    GROUP BY username ORDER BY COUNT(*) DESC LIMIT 1"""


@pytest.mark.parametrize(
    ("change", "holds", "data_changed", "said"),
    [
        ("SELECT 1", True, False, "still holds. The database has not changed"),
        ("INSERT INTO city VALUES ('dayton', 1, 'ohio')", True, True, "still holds. The database has been"),
        ("INSERT INTO city VALUES ('waco', 1, 'texas')", False, True, "no longer holds"),
        ("DROP TABLE city", False, True, "no longer runs"),
    ],
)
def test_verify(workspace, atlas, cli, change, holds, data_changed, said):
    workspace.query(COUNT)
    run_sql(atlas, change)
    run = workspace.audit(verify=True)
    assert (run.verification.holds, run.verification.data_changed, run.rows) == (holds, data_changed, [[2]])
    assert said in cli("audit", "--verify", status=0 if holds else 1).stdout
    assert workspace.audit().verification is None


@pytest.mark.parametrize(("order", "holds"), [("", True), (" ORDER BY rowid", False)])
def test_order_counts_only_where_the_query_asks_for_one(workspace, atlas, order, holds):
    workspace.query("SELECT city_name FROM city" + order)
    run_sql(atlas, "UPDATE city SET rowid = 99 WHERE city_name = 'houston'")
    assert workspace.audit(verify=True).verification.holds == holds


def test_verify_says_when_it_is_chance(workspace, cli):
    workspace.query("SELECT random() FROM city")
    assert "date or on chance" in cli("audit", "--verify", status=1).stdout


def test_verify_compares_the_rows_that_were_not_recorded(workspace, atlas, cli, monkeypatch):
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "2")
    cli("db", "query", "SELECT city_name FROM city")
    run_sql(atlas, "UPDATE river SET length = 1")
    assert "still holds" in cli("audit", "--verify").stdout
    run_sql(atlas, "UPDATE city SET city_name = 'albany' WHERE city_name = 'buffalo'")
    assert "no longer holds" in cli("audit", "--verify", status=1).stdout


def test_verify_does_not_vouch_for_rows_that_it_cannot_compare(workspace, atlas, cli, monkeypatch):
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "2")
    monkeypatch.setattr("nl2sql.answering.pipeline.CHECK_SECONDS", 0)
    cli("db", "query", "SELECT city_name FROM city")
    assert "still holds" in cli("audit", "--verify").stdout
    run_sql(atlas, "UPDATE city SET city_name = 'albany' WHERE city_name = 'buffalo'")
    assert "cannot be confirmed. Only its first 2 rows" in cli("audit", "--verify", status=1).stdout


def test_verify_looks_at_the_spreadsheet_itself(grants, tmp_path):
    grants.query("SELECT count(*) FROM grants")
    os.utime(tmp_path / "grants.csv")
    assert "still holds. It was tried on the spread" in invoke("-C", grants.root, "audit", "--verify").stdout
    with (tmp_path / "grants.csv").open("a") as file:
        file.write("H,East,2025,1,paid\n")
    said = invoke("-C", grants.root, "audit", "--verify", status=1).stdout
    assert "no longer holds. " in said
    assert "grants.csv is newer than the loaded copy" in said.partition("Run again")[2]
    assert "is newer" in grants.audit(rows=True).records.warnings[0]
    (tmp_path / "grants.csv").unlink()
    assert "cannot be read" in invoke("-C", grants.root, "audit", "--verify", status=1).stdout


@pytest.mark.parametrize(
    ("sql", "players"),
    [
        ("SELECT count(*) FROM player WHERE goals > 1", [1, 2, 3]),
        ("SELECT total(goals) FROM player LIMIT 1", [1, 2, 3, 4]),
        ("SELECT max(goals, 3) FROM player ORDER BY id DESC LIMIT 1", [4]),
        ("SELECT position, sum(goals) FROM player WHERE id > 1 GROUP BY 1", [2, 3, 4]),
        ("SELECT position FROM player GROUP BY position ORDER BY sum(goals) DESC LIMIT 1", [1, 3]),
        ("SELECT position, sum(goals) AS n FROM player GROUP BY 1 ORDER BY n DESC LIMIT 1 OFFSET 1", [2, 4]),
        ("SELECT height, count(*) FROM player GROUP BY height HAVING count(*) > 1", [2, 3]),
        ("SELECT goals > 5 AS many, count(*) AS n FROM player GROUP BY many HAVING many", [1, 2]),
        ("SELECT goals * 0 AS goals FROM player GROUP BY goals HAVING count(*) = 2", [1, 2]),
        ("SELECT goals * 2 AS twice FROM player WHERE twice < 5", [3, 4]),
        ("SELECT -id AS goals FROM player ORDER BY goals LIMIT 1", [4]),
        ("SELECT full_name, goals FROM player ORDER BY 2 LIMIT 2", [3, 4]),
        ("SELECT full_name, goals FROM player ORDER BY 1 COLLATE NOCASE LIMIT 1", [4]),
        ("SELECT DISTINCT goals FROM player ORDER BY goals DESC LIMIT 1", [1, 2]),
        ("SELECT avg(goals) FROM player WHERE goals < (SELECT max(goals) FROM player)", [3, 4]),
        ("WITH p AS (SELECT * FROM player WHERE id > 1) SELECT goals FROM p GROUP BY 1 LIMIT 1;", [4]),
        ("SELECT count(*) FROM (SELECT id FROM player WHERE position = 'WR')", [2, 4]),
        (
            """SELECT t.team_name FROM player p JOIN team t ON t.id = p.team_id
               GROUP BY t.id ORDER BY count(*) DESC LIMIT 1""",
            [1, 2],
        ),
    ],
)
def test_the_records_behind_a_figure(league, sql, players):
    league.query(sql)
    assert sorted(row[0] for row in league.audit(rows=True).records.rows) == players


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT id FROM team UNION SELECT id FROM city", "UNION"),
        ("SELECT count(*) * 1.0 / (SELECT count(*) FROM team) FROM player", "subqueries"),
        ("SELECT rank() OVER (ORDER BY goals) FROM player", "window"),
        ("SELECT 1", "no table"),
        ("SELECT goals FROM player LIMIT 1", "which rows its LIMIT keeps"),
        ("SELECT count(*) FROM player GROUP BY position ORDER BY 1 LIMIT 1", "which rows its LIMIT keeps"),
        ("SELECT random() FROM player", "other rows"),
    ],
)
def test_records_that_cannot_be_given(league, sql, reason):
    run_sql(league._parts.database.engine.path, "CREATE INDEX by_goals ON player (goals)")
    league.query(sql)
    with pytest.raises(InputError, match=reason):
        league.audit(rows=True)


def test_every_record_is_exported_under_clear_headings(league, tmp_path, monkeypatch):
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "1")
    run_sql(league._parts.database.engine.path, "UPDATE player SET full_name = '=1+1' WHERE id = 1")
    sql = "SELECT sum(goals) FROM player AS p JOIN team AS t ON t.id = team_id WHERE budget > 50"
    run_id = invoke("-C", league.root, "db", "query", sql, "--json")["run_id"]
    printed = invoke("-C", league.root, "audit", "--rows", run_id).stdout
    records = list(csv.DictReader(io.StringIO(printed)))
    assert [(r["player.id"], r["team.id"]) for r in records] == [("1", "2"), ("2", "2"), ("3", "1")]
    assert records[0]["player.full_name"] == "'=1+1"

    run_sql(league._parts.database.engine.path, "DELETE FROM player WHERE id = 3")
    assert "gives other rows now" in invoke("-C", league.root, "audit", "--rows", "out.csv", status=1).stderr
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("order", ["", " DESC"])
def test_in_a_tie_the_records_are_those_of_the_group_that_was_shown(league, order):
    run_sql(league._parts.database.engine.path, "CREATE INDEX by_position ON player (position DESC)")
    answer = league.query(f"SELECT position FROM player GROUP BY position ORDER BY count(*){order} LIMIT 1")
    assert [row[3] for row in league.audit(rows=True).records.rows] == answer.rows[0] * 2


def test_the_demos_busiest_user_gets_their_own_records(tmp_path, embedded):
    with nl2sql.init(tmp_path / "demo", demo=True) as demo:
        [[name, count]] = demo.query(BUSIEST).rows
        records = demo.audit(rows=True).records
    assert [row[records.columns.index("users.username")] for row in records.rows] == [name] * count


@pytest.mark.parametrize(
    ("figure", "counted"),
    [
        ("COUNT(CASE WHEN goals > 5 THEN 1 END)", [1, 2]),
        ("SUM(goals) FILTER (WHERE position = 'TE')", [1, 3]),
        ("SUM(CASE WHEN goals < 5 THEN goals ELSE 0 END)", [3, 4]),
        ("SUM(position = 'WR')", [2, 4]),
        ("median(height)", [1, 4]),
    ],
)
def test_records_say_which_rows_count(league, figure, counted):
    league.query(f"SELECT {figure} AS figure, COUNT(*) FROM player")
    records = league.audit(rows=True).records
    assert (len(records.rows), records.columns[-1]) == (4, "counts in figure")
    assert [row[0] for row in records.rows if row[-1] == "yes"] == counted


@pytest.mark.parametrize("flag", ["--rows", "--html"])
def test_an_export_never_replaces_the_database(workspace, atlas, cli, flag):
    workspace.query(COUNT)
    before = atlas.read_bytes()
    assert "is the database" in cli("audit", "last", flag, atlas, status=1).stderr
    assert atlas.read_bytes() == before


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_the_evidence_as_text(workspace, atlas, cli, tmp_path):
    markup = "<script src=x></script>"
    run_sql(atlas, f"INSERT INTO city VALUES ('{markup}', 1, 'texas')")
    sql = f"SELECT city_name AS '{markup}' FROM city WHERE population = 1"
    added = workspace.add(f"Which is {markup}?", sql)
    workspace.ask(added.question)
    cli("audit", "--influence", "--verify", "--rows", "rows.csv", "--html", "audit.html")

    page, run = Page((tmp_path / "audit.html").read_text()), workspace.audit()
    assert not page.tags & {"script", "link", "img"}
    assert not page.attributes & {"src", "href"}
    facts = (added.question, sql, added.id, run.data_fingerprint, run.result_sha256, "The result still holds")
    assert [fact for fact in facts if fact not in page.text] == []
