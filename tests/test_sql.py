import pytest

from nl2sql.sql.syntax import single_quote_strings, without_numbered_aliases
from nl2sql.sql.text import normalise, straighten_quotes

COLUMNS = {"city": ["name", "state", "size"], "state": ["name", "capital"]}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT T1.name FROM city AS T1 JOIN state t2 ON T1.state = T2.name WHERE T1.name = 'T1.x'",
            "SELECT city.name FROM city JOIN state ON city.state = state.name WHERE city.name = 'T1.x'",
        ),
        (
            "SELECT T1.name FROM city AS T1 UNION SELECT T1.name FROM state AS T1",
            "SELECT city.name FROM city UNION SELECT state.name FROM state",
        ),
        ('SELECT T1.* FROM "big city" AS T1', 'SELECT "big city".* FROM "big city"'),
        (
            "SELECT T1.name FROM state T1 WHERE EXISTS (SELECT 1 FROM city T2 WHERE T2.state = T1.name)",
            "SELECT state.name FROM state WHERE EXISTS (SELECT 1 FROM city WHERE city.state = state.name)",
        ),
    ],
)
def test_numbered_aliases_become_table_names(sql, expected):
    assert without_numbered_aliases(sql) == expected


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT T1.name FROM city AS T1 JOIN city AS T2 ON T1.size > T2.size",
        "SELECT T1.name FROM city AS T1 WHERE size = (SELECT max(size) FROM city WHERE state = T1.state)",
        "SELECT name FROM city WHERE size > (SELECT avg(size) FROM city AS T2 WHERE T2.state = city.state)",
        "SELECT T1.n FROM (SELECT count(*) AS n FROM city) AS T1",
        "SELECT c.name FROM city AS c",
        "SELECT T1.name FROM (((",
    ],
)
def test_an_alias_stays_where_it_is_needed(sql):
    assert without_numbered_aliases(sql) == sql


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ('state = "texas"', "state = 'texas'"),
        ('"O\'Hare" != "name"', "'O''Hare' != \"name\""),
        ('state IN ("a", "b") AND lower(name) LIKE "%x%"', "state IN ('a', 'b') AND lower(name) LIKE '%x%'"),
        ('name = "capital"', "name = 'capital'"),
        ('name = "state"', 'name = "state"'),
        ("\"nmae\" = 'austin'", "\"nmae\" = 'austin'"),
        ('"nmae" = "austin"', '"nmae" = "austin"'),
        ("name = `austin`", "name = `austin`"),
    ],
)
def test_a_double_quoted_word_is_a_string_only_beside_a_column(condition, expected):
    start = 'SELECT "typo" FROM city WHERE '
    assert single_quote_strings(start + condition, COLUMNS) == start + expected


def test_normalising_keeps_only_what_matters():
    assert normalise("select  COUNT( * )\nFROM t -- all\n;") == normalise("SELECT count(*) FROM T")
    assert normalise("SELECT 'a b'") not in (normalise("SELECT 'A b'"), normalise("SELECT 'a  b'"))


def test_curly_quotes_are_straightened_only_where_they_delimit():
    assert (
        straighten_quotes("a = ‘O’Brien’ AND “b c” = 'it’s “so”'")
        == "a = 'O''Brien' AND \"b c\" = 'it’s “so”'"
    )
