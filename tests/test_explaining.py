"""An explanation names all that decides the result, in a reader's words."""

import pytest

import nl2sql
from mutations import mutate_random_queries
from nl2sql.catalog.glossary import Glossary
from nl2sql.explaining.explanation import explain

pytest_plugins = ["every_engine"]

FILMS = """Title,Year of release,subject_sex,Box office,Rating,Total,Site
Ada,1999,Female,"$1,250,000.50",81%,3,a
Ada,1999,Male,"$1,250,000.50",81%,4,a
Brel,2004,Male,$800,64.5%,5,b
Cole,2011,Female,,70%,6,c
Dee,,Male,"$12,000",12%,7,d
"""


@pytest.fixture
def films(opened):
    return opened(FILMS, "films")


def texts(answer, kind):
    return [clause.text for clause in answer.clauses if clause.kind == kind]


def test_it_uses_the_files_own_names(films):
    answer = films.query(
        "SELECT 100.0 * AVG(subject_sex = 'Female') FROM films WHERE year_of_release >= 2000"
    )
    assert answer.explanation == (
        'It shows the percentage of rows where ‘subject sex’ is "Female" (rows where that is not known are '
        "left out), from films.csv. It uses only the rows where ‘Year of release’ is at least 2000."
    )
    assert answer.basis.text == (
        "Based on 2 of 5 rows in films.csv. "
        "‘Year of release’ is empty or unreadable in 1 of 5 rows, which the filter leaves out."
    )
    assert (answer.labels, answer.rows) == (["Share of rows"], [[50.0]])
    assert answer.columns == ["100.0 * AVG(subject_sex = 'Female')"]


def test_plain_names_and_the_meanings_of_codes_come_from_help(films):
    (films.root / "help.yaml").write_text(
        "tables: {films: {columns: {site: {name: film_page, values: {a: the first}}}}}"
    )
    answer = films.query("SELECT film_page FROM films WHERE site = 'a'")
    assert texts(answer, "filter") == ['‘film page’ is "a" (meaning "the first")']
    assert answer.labels == ["film page"]


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("COUNT(*)", "the number of rows"),
        ("COUNT(title)", "the number of rows that have a value for ‘Title’ (repeats count)"),
        ("COUNT(DISTINCT title)", "the number of different values of ‘Title’"),
        ("SUM(DISTINCT box_office)", "the total of the different values of ‘Box office’"),
        ("SUM(total)", "the total of ‘Total’"),
        ("SUM(site = 'a')", 'the number of rows where ‘Site’ is "a"'),
        ("100.0 * SUM(site = 'a') / COUNT(*)", 'the percentage of rows where ‘Site’ is "a"'),
        (
            "CAST(COUNT(CASE WHEN site = 'a' THEN 1 END) AS REAL) * 100 / NULLIF(COUNT(*), 0)",
            'the percentage of rows where ‘Site’ is "a"',
        ),
        (
            "AVG(CASE WHEN site = 'a' THEN 1 ELSE 0 END)",
            'the share (from 0 to 1) of rows where ‘Site’ is "a"',
        ),
        (
            "100.0 * SUM(box_office) FILTER (WHERE site = 'a') / SUM(box_office)",
            'the percentage of the total of ‘Box office’ that comes from the rows where ‘Site’ is "a"',
        ),
        # The two sums are of different things, so this is no share of rows.
        (
            "100.0 * SUM(site = 'a') / SUM(rating)",
            '(the number of rows where ‘Site’ is "a") as a percentage of the total of ‘Rating’',
        ),
        ("box_office - rating", "‘Box office’ minus ‘Rating’"),
        ("box_office - (rating - 1)", "‘Box office’ minus (‘Rating’ minus 1)"),
        ("100.0 * (rating - box_office) / box_office", "the percent change from ‘Box office’ to ‘Rating’"),
        ("100.0 * rating / box_office - 100", "the percent change from ‘Box office’ to ‘Rating’"),
        ("(rating / box_office - 1) * 100", "the percent change from ‘Box office’ to ‘Rating’"),
        (
            "100.0 * (rating - box_office) / rating",
            "(‘Rating’ minus ‘Box office’) as a percentage of ‘Rating’",
        ),
        ("100000.0 * rating / box_office", "‘Rating’ per 100,000 of ‘Box office’"),
        ("year_of_release / 10 * 10", "the decade of ‘Year of release’"),
        ("year_of_release - year_of_release % 10", "the decade of ‘Year of release’"),
        ("year_of_release / 10.0 * 10", "‘Year of release’ times 10 divided by 10.0"),
        ("total / 5 * 5", "‘Total’ cut down to a multiple of 5"),
        ("total / 2", "‘Total’ divided by 2, dropping any fraction"),
        ("ROUND(AVG(rating), 1)", "the average of ‘Rating’, rounded to 1 decimal place"),
        ("percentile(rating, 90)", "percentile 90 of ‘Rating’"),
        (
            "CAST(REPLACE(REPLACE(site, ',', ''), '$', '') AS REAL)",
            '‘Site’ (read as a number, ignoring "," and "$")',
        ),
        (
            "CAST(SUBSTR(site, INSTR(site, 'Age: ') + 5) AS INTEGER)",
            'the text after "Age: " in ‘Site’ (read as a whole number)',
        ),
        (
            "SUM(rating) OVER (PARTITION BY site ORDER BY rating DESC)",
            "the total of ‘Rating’, among the lines with the same ‘Site’, going by ‘Rating’, highest first, "
            "up to this line and any that tie with it",
        ),
    ],
)
def test_measures_and_idioms(films, item, words):
    assert texts(films.query(f"SELECT {item} FROM films"), "measure") == [words]


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("title LIKE '%ad%'", '‘Title’ contains "ad" (in any letter case)'),
        ("title NOT LIKE 'A%'", '‘Title’ does not start with "A" (in any letter case)'),
        ("box_office > 100000", "‘Box office’ is more than 100,000"),
        ("3 > rating", "3 is more than ‘Rating’"),
        ("rating NOT BETWEEN 1 AND 2", "‘Rating’ is not between 1 and 2 (both included)"),
        ("site NOT IN ('a', 'b')", '‘Site’ is not one of "a" or "b"'),
        ("site IS NOT NULL", "‘Site’ is not empty"),
        ("site = NULL", "‘Site’ is the same as an empty value (which never holds)"),
        (
            "(site = 'a' AND rating = 1 OR rating = 2)",
            'either (‘Site’ is "a" and ‘Rating’ is 1) or ‘Rating’ is 2',
        ),
        ("NOT (site = 'a' OR rating = 2)", 'it is not true that (either ‘Site’ is "a" or ‘Rating’ is 2)'),
        ("site = 'a\", and where\nx'", r'‘Site’ is "a\", and where\nx"'),
    ],
)
def test_filters(films, test, words):
    assert texts(films.query(f"SELECT title FROM films WHERE {test}"), "filter") == [words]


def test_each_clause_is_tied_to_its_part_of_the_query(league):
    sql = (
        "SELECT DISTINCT team_name, SUM(goals) AS g FROM player JOIN team ON team.id = team_id "
        "WHERE position = 'TE' AND height > 1 GROUP BY 1 HAVING g > 2 ORDER BY g DESC LIMIT 3"
    )
    schema = league.schema()
    told = explain(parsed := schema.parse(sql), Glossary(schema))
    del told.nodes["measure3"]  # DISTINCT is one word, with no node of its own in the text.
    assert {name: parsed.text(node) for name, node in told.nodes.items()} == {
        "measure1": "team_name",
        "measure2": "SUM(goals) AS g",
        "group1": "1",
        "source1": "player",
        "source2": "JOIN team ON team.id = team_id",
        "filter1": "position = 'TE'",
        "filter2": "height > 1",
        "filter3": "g > 2",
        "order1": "g DESC",
        "limit1": "LIMIT 3",
    }
    assert told.text == (
        "It shows ‘team name’ and the total of ‘goals’, without repeats, with one line for each ‘team name’, "
        "from player. Each row is matched with the rows of team whose ‘id’ is the same as ‘team id’ in "
        'player (rows with no match are left out). It uses only the rows where ‘position’ is "TE" (meaning '
        '"tight end"), and where ‘height’ is more than 1. It keeps only the lines where the total of ‘goals’ '
        "is more than 2. It keeps only the 3 with the highest total of ‘goals’."
    )


def test_a_table_that_is_read_twice_is_told_apart(league):
    joins = "FROM game JOIN team h ON h.id = home_id JOIN team a ON a.id = away_id"
    answer = league.query(f"SELECT h.team_name {joins} WHERE a.budget > 50")
    assert texts(answer, "measure") == ["‘team name’ in team (for ‘home id’)"]
    assert texts(answer, "filter") == ["‘budget’ in team (for ‘away id’) is more than 50"]


def test_subqueries_are_numbered_steps(league):
    answer = league.query(
        "WITH sums AS (SELECT team_id, SUM(goals) AS g FROM player GROUP BY 1) "
        "SELECT team_id FROM sums WHERE g > (SELECT AVG(g) FROM sums) "
        "AND NOT EXISTS (SELECT 1 FROM game WHERE home_id = sums.team_id)"
    )
    assert answer.explanation.splitlines() == [
        "Step 1 takes ‘team id’ and the total of ‘goals’ (called ‘g’), with one line for each ‘team id’, "
        "from player.",
        "Step 2 takes the average of ‘g’, from step 1.",
        "Step 3 takes any rows, from game. It uses only the rows where ‘home id’ is the same as "
        "‘team id’ of the row at hand in step 1.",
        "The answer shows ‘team id’, from step 1. It uses only the rows where ‘g’ is more than "
        "the result of step 2, and where step 3 finds nothing.",
    ]
    assert {"step1.group1", "step3.filter1", "filter2"} <= {clause.id for clause in answer.clauses}


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("SELECT printf('%05d', goals) FROM player", "printf('%05d', goals)"),
        ("SELECT goals FROM player WHERE unicode(position) > 3", "unicode(position)"),
        ("SELECT value FROM json_each('[1]')", "json_each('[1]')"),
        ("SELECT SUM(goals) OVER w FROM player WINDOW w AS (ORDER BY height)", "ORDER BY height"),
        ("SELECT SUM(id) OVER (ORDER BY id RANGE 2 PRECEDING) FROM player", "RANGE 2 PRECEDING"),
        ("SELECT CAST(played AS DATE) FROM game", "CAST(played AS DATE)"),
        (f"SELECT {'(' * 90}goals{')' * 90} FROM player", "goals)))"),
    ],
)
def test_what_has_no_words_is_shown_as_sql(league, sql, shown):
    text = league.query(sql).explanation
    assert shown in text and text.endswith("could not be put into words, and is shown as SQL.")


def test_what_a_reader_could_not_guess_is_said(opened):
    workspace = opened("team,games\n" + "".join(f"t{n % 2},{n}\n" for n in range(30)) + "t0,Indef.\n", "bans")
    share = "SELECT 100.0 * SUM(games_number) / SUM(SUM(games_number)) OVER () FROM bans GROUP BY team"
    assert texts(workspace.query(share), "measure") == [
        "the total of ‘games, as a number’ as a percentage of that for all the lines together"
    ]
    assert "once for each row" in workspace.query("SELECT (SELECT MAX(team) FROM bans) FROM bans").explanation
    assert "(of just one of the rows)" in workspace.query("SELECT team, COUNT(*) FROM bans").explanation


def test_an_amount_with_a_year_in_its_header_is_no_time(opened, model):
    workspace = opened("city,2016 fires,fines per year,year\na,120,3,2001\nb,7,9,2002\nc,31,4,2003\n")
    tests = "year_2016_fires > 100 AND fines_per_year < 5 AND year >= 2001"
    model.will_say(f"SELECT city FROM data WHERE {tests}")
    assert texts(workspace.ask("Which city?", effort="low"), "filter") == [
        "‘2016 fires’ is more than 100",
        "‘fines per year’ is less than 5",
        "‘year’ is 2001 or later",
    ]


def test_a_models_alias_is_not_repeated(films, model):
    model.will_say("SELECT COUNT(*) AS different_films FROM films")
    answer = films.ask("How many films?", effort="low")
    assert "different" not in answer.explanation and answer.labels == ["Number of rows"]
    assert films.query(answer.sql).labels == ["different films"]


@pytest.mark.parametrize(
    ("item", "label", "shown"),
    [
        ("100.0 * AVG(site = 'b') + 0.0000001", "Percentage", "20%"),
        ("100.0 * SUM(total = 3) / SUM(total < 6)", "Percentage", "33.3%"),
        ("100.0 * SUM(site = 'a') / COUNT(*)", "Share of rows", "40%"),
        ("SUM(box_office)", "Total of Box office", "$2,512,801"),
        ("MAX(box_office)", "Highest Box office", "$1,250,000.50"),
        ("SUM(box_office) / 3", "Total of Box office divided by 3", "837,600.33"),
        ("-SUM(box_office) / COUNT(*)", "Ratio", "-$502,560.20"),
        ("MAX(box_office) / MIN(box_office)", "Ratio", "1,562.5"),
        ("MAX(rating) - MIN(rating)", "Highest Rating minus the lowest Rating", "69 percentage points"),
        ("AVG(CAST(REPLACE(total || '0,000' || '', ',', '') AS INTEGER))", "Average", "50,000"),
        ("COUNT(DISTINCT site)", "Number of different values of Site", "4"),
        ("COUNT(box_office)", "Number of rows", "4"),
        ("MAX(year_of_release)", "Latest Year of release", "2011"),
        ("AVG(year_of_release)", "Average of Year of release", "2003.25"),
        ("MAX(year_of_release / 10 * 10)", "Highest decade of Year of release", "2010"),
        ("AVG(total) / 40000", "Average of Total divided by 40000", "0.000125"),
        ("100.0 * 99999 * COUNT(*) / (100000 * COUNT(*))", "Ratio", "100"),
        ("100.0 * (SUM(total) - 0.001) / SUM(total)", "Percentage", "99.996%"),
    ],
)
def test_a_result_is_headed_and_formatted_for_a_reader(films, model, item, label, shown):
    model.will_say(*[f"SELECT {item} FROM films"] * 3)
    answer = films.ask("And for the films?", effort="low")
    assert (answer.labels, films.audit().headline) == ([label], shown)
    assert answer.rows == films.query(answer.sql).rows


def test_columns_keep_apart_and_a_star_has_the_files_headers(films):
    sql = (
        "SELECT SUM(subject_sex = 'Female' AND total > 1), SUM(subject_sex = 'Male' AND total > 1) FROM films"
    )
    assert (
        films.query(sql).labels[1]
        == 'Number of rows where ‘subject sex’ is "Male" and ‘Total’ is more than 1'
    )
    assert films.query("SELECT * FROM films").labels[:4] == [
        "Title",
        "Year of release",
        "subject sex",
        "Box office",
    ]


def test_a_union_is_headed_by_what_its_parts_share(films):
    answer = films.query(
        "SELECT 'all', SUM(box_office) FROM films UNION SELECT site, SUM(box_office) FROM films"
    )
    assert answer.labels == ["Column 1", "Total of Box office"]
    assert films.audit().shown_rows()[0][1] == "$2,512,801"


def test_postgres_has_forms_of_its_own(postgres, embedded):
    postgres.run("CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1), (2)")
    with nl2sql.open(database=postgres.address) as workspace:

        def told(sql):
            return workspace.query(sql).explanation

        assert told("(SELECT a FROM t) ORDER BY a DESC LIMIT 1").endswith("the one with the highest ‘a’.")
        assert told("SELECT a FROM t LIMIT ALL") == "It shows ‘a’, from t."
        assert "the SQL `DISTINCT ON (a)`" in told("SELECT DISTINCT ON (a) a FROM t")
        assert "the median of ‘a’" in told("SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM t")


def test_a_change_in_the_rows_changes_the_explanation(engine):
    tried = mutate_random_queries(engine.location, engine.run, 60 if engine.name == "sqlite" else 25, seed=3)
    assert tried.unseen == []
    kinds = {"filter", "value", "operator", "aggregate", "grouping", "order", "limit", "distinct", "column"}
    assert set(tried.changed_rows) == kinds
