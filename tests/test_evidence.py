import csv
import io
from html.parser import HTMLParser

import pytest

from conftest import invoke, run_sql
from nl2sql.errors import InputError

COUNT = "SELECT count(*) FROM city WHERE state_name = 'texas'"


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


def test_verify_says_when_it_is_chance_or_saw_only_part(workspace, cli, monkeypatch):
    workspace.query("SELECT random() FROM city")
    assert "date or on chance" in cli("audit", "--verify", status=1).stdout
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "2")
    cli("db", "query", "SELECT city_name FROM city")
    monkeypatch.delenv("NL2SQL_MAX_ROWS")
    assert "still holds. Only its first 2 rows" in cli("audit", "--verify").stdout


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
    assert "not that result's records" in invoke("-C", league.root, "audit", "--rows", "out.csv").stderr
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3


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
