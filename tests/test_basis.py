"""What a figure rests on, and what it leaves out."""

import pytest

from conftest import invoke

GAPS = "k,x\n" + "".join(f"k{n},{n if n < 12 else ''}\n" for n in range(21))
JOINED = """CREATE TABLE county (name TEXT PRIMARY KEY, people INTEGER) WITHOUT ROWID;
CREATE TABLE fine (county TEXT, amount INTEGER);
CREATE VIEW counties AS SELECT * FROM county;
INSERT INTO county VALUES ('Kent', 100), ('Essex', 50), ('Fife', 10);
INSERT INTO fine VALUES ('Kent', 1), ('Kent', 2), ('Essex', 3),
    ('Kent County', 4), ('Kent County', 5), (NULL, 6);"""
ON = "ON fine.county = county.name"


def codes(answer):
    return [finding.code for finding in answer.findings if finding.severity != "hint"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT AVG(x) FROM data",
        "SELECT median(x) FROM data",
        "SELECT percentile_cont(x, 0.5) FROM data",
        "SELECT total(x * 2) FROM data",
        "SELECT x FROM data WHERE x IS NOT NULL ORDER BY x LIMIT 1 OFFSET (SELECT COUNT(x) / 2 FROM data)",
        "WITH s AS (SELECT SUM(x) AS x FROM data) SELECT x FROM s",
        "SELECT COUNT(*) FROM data WHERE x >= 0",
    ],
)
def test_many_empty_values_are_warned_of_under_any_figure(opened, sql):
    answer = opened(GAPS).query(sql)
    assert (answer.basis.rows, answer.basis.of, answer.basis.missing) == (12, 21, 9)
    assert "in 9 of 21 rows" in answer.warnings[0]


def test_a_filter_says_how_many_empty_rows_it_leaves_out(opened):
    workspace = opened("empty-status.csv")
    unpaid = workspace.query("SELECT COUNT(*) FROM empty_status WHERE status != 'paid'")
    assert (unpaid.basis.rows, unpaid.basis.missing, codes(unpaid)) == (1, 2, ["missing_values"])
    paid = workspace.query("SELECT COUNT(*) FROM empty_status WHERE status = 'paid'")
    assert (paid.basis.missing, paid.warnings) == (2, [])


@pytest.mark.parametrize(("empty", "is_warned"), [(19, True), (2, False)])
def test_what_is_left_out_is_always_shown(opened, model, empty, is_warned):
    workspace = opened("k,x\n" + "a,1\n" * (100 - empty) + "a,\n" * empty)
    model.will_say("SELECT SUM(x) FROM data")
    said = invoke("-C", workspace.root, "ask", "What is the total x?").stdout
    assert f"Based on {100 - empty} of 100 rows in data.csv." in said
    assert (said.count(f"is missing in {empty} of 100 rows"), "Warning" in said) == (1, is_warned)
    typed = invoke("-C", workspace.root, "db", "query", "SELECT SUM(x) FROM data")
    assert typed.stderr.count(f"is missing in {empty} of 100 rows") == 1


@pytest.mark.parametrize(
    "source",
    [
        f"fine JOIN county {ON}",
        "fine, county WHERE fine.county = county.name",
        f"county LEFT JOIN fine {ON}",
        "fine JOIN county ON lower(fine.county) = lower(county.name)",
    ],
)
def test_a_join_says_which_rows_it_drops(opened, source):
    answer = opened(JOINED).query(f"SELECT SUM(amount) FROM {source}")
    assert (answer.basis.rows, answer.basis.of, answer.basis.unmatched) == (3, 6, 3)
    assert codes(answer) == ["unmatched_rows"]
    assert (
        "3 of 6 rows in fine, as county has no match for 'kent county', an empty"
        in answer.warnings[0].lower()
    )


def test_a_join_by_a_shared_name_says_so_too(opened):
    workspace = opened(JOINED.replace("(county TEXT", "(name TEXT"))
    for join in ("NATURAL JOIN county", "JOIN county USING (name)"):
        assert workspace.query(f"SELECT SUM(amount) FROM fine {join}").basis.unmatched == 3


def test_a_join_that_keeps_its_rows_gets_no_warning(opened):
    answer = opened(JOINED).query(f"SELECT SUM(amount) FROM fine LEFT JOIN county {ON}")
    assert (answer.basis.rows, answer.basis.unmatched, answer.warnings) == (6, 0, [])


@pytest.mark.parametrize("county", ["county", "counties AS county", "(SELECT * FROM county) AS county"])
def test_repeats_are_found_in_any_kind_of_source(opened, county):
    answer = opened(JOINED).query(f"SELECT SUM(people) FROM {county} JOIN fine {ON}")
    assert answer.basis.repeated == 1
    assert "counts 2 rows as 3" in answer.warnings[0]


def test_a_count_over_a_join_is_warned_of_unless_each_group_is_one_row(opened):
    workspace, joined = opened("never-ordered.sql"), "FROM customer JOIN orders ON customer_id = customer.id"
    assert "counts 1 row as 2" in workspace.query(f"SELECT COUNT(customer.id) {joined}").warnings[0]
    for sql in (
        f"SELECT COUNT(DISTINCT customer.id) {joined}",
        f"SELECT COUNT(customer.id) {joined} GROUP BY name",
    ):
        assert "repeated_rows" not in codes(workspace.query(sql))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT party, SUM(votes) FROM parties GROUP BY party ORDER BY 2 DESC LIMIT 1",
        "SELECT COUNT(DISTINCT party) FROM parties",
        "SELECT DISTINCT party FROM parties",
    ],
)
def test_spellings_that_are_counted_apart(opened, sql):
    answer = opened("parties.csv").query(sql)
    assert answer.warnings == ["‘party’ holds 'LABOUR', 'Labour', 'labour', which are counted apart."]
    assert answer.basis.split_off == 2


def test_spellings_that_the_query_merges_or_never_meets_get_no_warning(opened):
    workspace = opened("parties.csv")
    assert workspace.query("SELECT lower(party), SUM(votes) FROM parties GROUP BY 1").warnings == []
    assert workspace.query("SELECT COUNT(*) FROM parties WHERE party = 'Labour' AND votes = 1").warnings == []


def test_a_limit_that_was_not_asked_for(opened, model):
    workspace = opened("clubs.csv")
    model.will_say("SELECT recipient FROM clubs LIMIT 10", "SELECT recipient FROM clubs LIMIT 10")
    every = workspace.ask("List all the recipients", effort="low")
    assert every.warnings == ["The query keeps 10 of its 14 results, though the question sets no limit."]
    ten = workspace.ask("List 10 recipients", effort="low")
    assert (ten.basis.cut, ten.warnings) == (4, [])


@pytest.mark.parametrize("where", ["status = 'paid' AND status = 'cancelled'", "status LIKE 'pai'"])
def test_a_count_of_no_rows_is_warned_of(grants, where):
    assert codes(grants.query(f"SELECT COUNT(*) FROM grants WHERE {where}")) == ["no_rows"]


def test_a_standing_caveat_is_shown_but_costs_no_support(grants):
    (grants.root / "help.yaml").write_text("tables: {grants: {caveat: The list is incomplete.}}")
    grants.add("How many grants?", "SELECT COUNT(*) FROM grants")
    answer = grants.ask("How many grants?")
    assert (answer.support, codes(answer)) == ("supported", ["caveat"])


def test_text_that_a_twin_reads_as_missing_is_counted(opened, model):
    model.will_say("SELECT AVG(games) FROM data")
    answer = opened("games\n4\n2\nIndef.\n").ask("What is the average of games?")
    assert (answer.rows, answer.basis.rows, answer.basis.missing) == ([[3]], 2, 1)


def test_a_number_that_misses_a_padded_code_is_warned_of(opened):
    assert codes(opened("month\n03\n04\n").query("SELECT COUNT(*) FROM data WHERE month = 3")) == ["no_rows"]


def test_a_query_of_several_parts_says_what_each_rests_on(grants):
    basis = grants.query(
        "SELECT 1.0 * (SELECT COUNT(*) FROM grants WHERE year = 2024) / (SELECT COUNT(*) FROM grants)"
    ).basis
    assert (basis.rows, basis.text) == (
        None,
        "Its parts are based on 3 of 7 rows in grants.csv; 7 of 7 rows in grants.csv.",
    )
