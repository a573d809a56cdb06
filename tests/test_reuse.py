"""An example answers another question only where that is sure to be right. Otherwise the model is asked."""

import pytest

import nl2sql
from conftest import ROOT, query, run_sql

pytest_plugins = ["postgres_server"]

FAULTS = ROOT / "tests" / "faults"
TOWNS = """
CREATE TABLE town (name TEXT, county TEXT, twin TEXT, grade TEXT, people INTEGER, founded INTEGER,
    place INTEGER, opens INTEGER, is_port INTEGER, people_2019 INTEGER, ward TEXT, frost INTEGER);
INSERT INTO town VALUES
    ('Ashby', 'Kent', 'Kent', 'Basic+', 500, 2020, 1, 12, 1, 400, '10', -5),
    ('Brook', 'Kent', 'Devon', 'Prime+', 900, 2021, 2, 15, 0, 800, '9', 5),
    ('Crewe', 'Devon', 'Devon', 'Extra', 700, 2023, 3, 9, 1, 600, '03', 0);
"""
TOTAL, COUNT = "SELECT SUM(amount) FROM grants WHERE ", "SELECT COUNT(*) FROM grants WHERE "
SHOP, TOWN = "SELECT SUM(amount) FROM shop WHERE ", "SELECT COUNT(*) FROM town WHERE "
ORDERS = "SELECT COUNT(*) FROM orders WHERE "
RANKED = "SELECT name FROM shop ORDER BY amount DESC "
MONTH = ORDERS + "strftime('%m', placed) = '10'"


@pytest.fixture
def made(tmp_path, embedded):
    """Makes a workspace on the table that a query reads, with that query as its one example."""
    opened = []

    def make(question, sql, grants="grants-dated"):
        if " FROM shop" in sql or " FROM grants" in sql:
            source = tmp_path / ("shop.csv" if " FROM shop" in sql else "grants.csv")
            source.write_bytes((FAULTS / source.name.replace("grants", grants)).read_bytes())
        else:
            run_sql(source := tmp_path / "data.sqlite", (FAULTS / "orders.sql").read_text() + TOWNS)
        opened.append(workspace := nl2sql.init(tmp_path / "workspace", source))
        workspace.add(question, sql)
        return workspace

    yield make
    opened[0].close()


def ask_model(workspace, model, question, sql):
    model.will_say(*[query(sql), "Final Answer: Here it is."] * 4)
    return workspace.ask(question, effort="low")


def cases(table):
    """Each is an example's question and query, and what changes in the question."""
    return [pytest.param(*case, id=name) for name, case in table.items()]


UNSURE = {
    "padded month": ("How many orders were placed in month 10?", MONTH, "10", "3"),
    "padded day": (
        "How many grants were paid on day 29?",
        COUNT + "strftime('%d', paid_on) = '29'",
        "29",
        "5",
    ),
    "text bound": ("How many orders since month 10?", MONTH.replace("=", ">="), "10", "3"),
    "padded code": ("How many towns are in ward 10?", TOWN + "ward = '10'", "10", "3"),
    "short year": ("What is the total in 2020?", SHOP + "year = 2020", "2020", "21"),
    "short year bound": ("What is the total since 2020?", SHOP + "year >= 2020", "2020", "21"),
    "no decade": ("Total in the decade of 2020?", SHOP + "year / 10 * 10 = 2020", "2020", "2015"),
    "afternoon": ("How many towns open after 12 pm?", TOWN + "opens > 12", "12", "3"),
    "range as list": (
        "total from 2020 to 2021",
        SHOP + "year IN (2020, 2021)",
        "2020 to 2021",
        "2019 to 2023",
    ),
    "one end of a list": ("total from 2020 to 2021", SHOP + "year = 2020 OR year = 2021", "2021", "2023"),
    "between as list": ("total between 2020 and 2021", SHOP + "year IN (2020, 2021)", "2021", "2023"),
    "list as range": ("total in 2020 and 2021", SHOP + "year BETWEEN 2020 AND 2021", "2021", "2023"),
    "range reversed": ("total from 2019 to 2021", SHOP + "year BETWEEN 2019 AND 2021", "2019", "2023"),
    "range of names": (
        "How many from Ashby to Brook?",
        TOWN + "name IN ('Ashby', 'Brook')",
        "Brook",
        "Crewe",
    ),
    "place as limit": ("Who is number 1 by amount?", RANKED + "LIMIT 1", "1", "3"),
    "place as offset": ("Who is number 2 by amount?", RANKED + "LIMIT 1 OFFSET 1", "2", "3"),
    "page": ("Who are the next 5 by amount?", RANKED + "LIMIT 5 OFFSET 5", "5", "3"),
    "ordinal": ("Who is 1st by amount?", RANKED + "LIMIT 1", "1st", "3rd"),
    "top as place": ("How many towns are in the top 1?", TOWN + "place = 1", "1", "2"),
    "share as limit": ("Who is in the top 10% by amount?", RANKED + "LIMIT 10", "10", "20"),
    "limit by chance": ("Who has over 5 thousand?", SHOP + "amount > 5000 LIMIT 5", "5", "2"),
    "flag by chance": ("How many ports in quarter 1?", TOWN + "is_port = 1", "1", "0"),
    "divisor": (
        "What is the mean of the top 3?",
        "SELECT SUM(amount) / 3.0 FROM (SELECT amount FROM shop ORDER BY amount DESC LIMIT 3)",
        *("3", "5"),
    ),
    "date that follows": (
        "How much more was given in 2025 than the year before?",
        "SELECT SUM(CASE WHEN year = 2025 THEN amount ELSE -amount END) FROM grants "
        "WHERE paid_on >= '2024-01-01'",
        *("2025", "2024"),
    ),
    "year in a pattern": (
        "What was given in 2025?",
        TOTAL + "year = 2025 OR paid_on LIKE '2025%'",
        "2025",
        "2024",
    ),
    "year in a sum": (
        "How old were the towns of 2020?",
        "SELECT 2020 - MIN(founded) FROM town WHERE founded <= 2020",
        *("2020", "2023"),
    ),
    "year in a name": (
        "How much had towns grown by 2020?",
        "SELECT SUM(people - people_2019) FROM town WHERE founded <= 2020",
        *("2020", "2023"),
    ),
    "value in a pattern": (
        "How many in Kent?",
        TOWN + "county = 'Kent' OR twin LIKE 'Ken%'",
        "Kent",
        "Devon",
    ),
    "value in a case": (
        "What share went to North?",
        "SELECT SUM(CASE district WHEN 'North' THEN amount END) FROM grants WHERE district = 'North'",
        *("North", "South"),
    ),
    "value in a label": (
        "What went to North?",
        "SELECT 'North total', SUM(amount) FROM grants WHERE district = 'North'",
        *("North", "South"),
    ),
    "value in a name": (
        "What went to North?",
        "SELECT SUM(amount) AS northTotal FROM grants WHERE district = 'North'",
        *("North", "South"),
    ),
    "value in two roles": ("How many in Kent?", TOWN + "county = 'Kent' AND twin = 'Kent'", "Kent", "Devon"),
    "its county": (
        "How many are called Ashby?",
        TOWN + "name = 'Ashby' AND county = 'Kent'",
        "Ashby",
        "Crewe",
    ),
    "its kind": ("How many are in Devon?", TOWN + "county = 'Devon' AND is_port = 1", "Devon", "Kent"),
    "its seat": ("How many others in Kent?", TOWN + "county = 'Kent' AND name != 'Ashby'", "Kent", "Devon"),
    "its figure": (
        "How many in Kent outgrew its seat?",
        TOWN + "county = 'Kent' AND people > 500",
        "Kent",
        "Devon",
    ),
    "its population": (
        "What did North get per head?",
        "SELECT SUM(amount) / 5200.0 FROM grants WHERE district = 'North'",
        *("North", "South"),
    ),
    "sign of a value": ("How many towns have grade Basic+?", TOWN + "grade = 'Basic+'", "Basic+", "Extra+"),
}
OTHER_QUESTIONS = {
    "not equal": ("How many grants have status = paid?", COUNT + "status = 'paid'", "=", "!="),
    "not equal, spaced": ("How many grants have status = paid?", COUNT + "status = 'paid'", "=", "! ="),
    "unequal": ("How many grants have status = paid?", COUNT + "status = 'paid'", "=", "<>"),
    "negated": ("How many grants are paid?", COUNT + "status = 'paid'", "paid", "!paid"),
    "less": ("How many grants have amount > 9000?", COUNT + "amount > 9000", ">", "<"),
    "or equal": ("How many grants have amount > 8000?", COUNT + "amount > 8000", ">", ">="),
    "minus": ("How many towns have frost below 5?", TOWN + "frost < 5", "5", "-5"),
    "typeset minus": ("How many towns have frost below 5?", TOWN + "frost < 5", "5", "\N{MINUS SIGN}5"),
    "fraction": ("How many towns have frost over -1.5?", TOWN + "frost > -1.5", "1.5", "1,5"),
    "percent": ("How many grants are over 9000?", COUNT + "amount > 9000", "9000", "9000%"),
    "unit": ("How many grants are over $9000?", COUNT + "amount > 9000", "$", "€"),
    "inches": ("How many towns have frost over 3'?", TOWN + "frost > 3", "3'", '3"'),
    "roles": (
        "How many recipients per district?",
        "SELECT district, COUNT(recipient) FROM grants GROUP BY district",
        *("recipients per district", "districts per recipient"),
    ),
    "moved not": (
        "How many are paid and not in North?",
        COUNT + "status = 'paid' AND district != 'North'",
        *("paid and not", "not paid and"),
    ),
    "moved operand": ("How many have total > paid?", ORDERS + "total > paid", "total > paid", "paid > total"),
    "all of them": ("Which districts paid grants?", "SELECT district FROM grants", "paid", "paid all"),
    "plural": ("Which name has the top amount?", RANKED + "LIMIT 1", "amount", "amounts"),
}
SURE = {
    "padded month": ("How many orders were placed in month 10?", MONTH, "10", "03", [[1]]),
    "code that is held": ("How many towns are in ward 10?", TOWN + "ward = '10'", "10", "9", [[1]]),
    "year": ("What was given in 2024?", TOTAL + "year = 2024", "2024", "2025", [[28350]]),
    "year as text": (
        "What was given in 2024?",
        TOTAL + "substr(paid_on, 1, 4) = '2024'",
        "2024",
        "2023",
        [[11000]],
    ),
    "named 1": ("How many orders has customer 1?", ORDERS + "customer_id = 1", "1", "2", [[1]]),
    "bound": ("How many grants are over 10,000?", COUNT + "amount > 10000", "10,000", "950.5", [[7]]),
    "range": (
        "total from 2020 to 2021",
        SHOP + "year BETWEEN 2020 AND 2021",
        *("2020 to 2021", "2019 to 2023", [[62885]]),
    ),
    "list": ("Given in 2024 or 2025?", TOTAL + "year IN (2024, 2025)", "2024", "2023", [[39350]]),
    "next neighbours": (
        "Given from 2024 to 2025?",
        TOTAL + "year IN (2024, 2025)",
        *("2024 to 2025", "2023 to 2024", [[51500]]),
    ),
    "difference": (
        "What is the change from 2024 to 2025?",
        "SELECT SUM(amount * (year = 2025)) - SUM(amount * (year = 2024)) FROM grants",
        *("2024", "2023", [[17350]]),
    ),
    "top": ("Who are the top 3 by amount?", RANKED + "LIMIT 3", "3", "1", [["p29"]]),
    "rounded": (
        "Mean in the top 2?",
        "SELECT ROUND(AVG(amount), 2) FROM (SELECT amount FROM grants ORDER BY 1 DESC LIMIT 2)",
        *("2", "3", [[16083.33]]),
    ),
    "standing filter": (
        "What did North get?",
        TOTAL + "district = 'North' AND status = 'paid'",
        "North",
        "East",
        [[11000]],
    ),
    "standing exclusion": (
        "What did North get?",
        TOTAL + "district = 'North' AND status != 'cancelled'",
        *("North", "East", [[11000]]),
    ),
    "standing filter and year": (
        "Given in 2024?",
        TOTAL + "year = 2024 AND status = 'paid'",
        "2024",
        "2025",
        [[18950]],
    ),
    "what large means": (
        "How many large grants did North get?",
        COUNT + "district = 'North' AND amount > 10000",
        *("North", "South", [[2]]),
    ),
    "share": (
        "What share went to North?",
        "SELECT ROUND(100.0 * SUM(amount) / (SELECT SUM(amount) FROM grants WHERE status = 'paid')) "
        "FROM grants WHERE status = 'paid' AND district = 'North'",
        *("North", "South", [[57]]),
    ),
    "filter over a join": (
        "How many paid-up orders has Ann?",
        "WITH o AS (SELECT * FROM orders) SELECT COUNT(*) FROM customer c JOIN o ON o.customer_id = c.id "
        "WHERE c.name = 'Ann' AND o.placed LIKE '%-%'",
        *("Ann", "Bob", [[1]]),
    ),
    "same sign": ("How many towns have grade Basic+?", TOWN + "grade = 'Basic+'", "Basic+", "Prime+", [[1]]),
    "quoted": ("How many have district = North?", COUNT + "district = 'North'", "North?", "'East'!", [[1]]),
}


@pytest.mark.parametrize(("question", "sql", "old", "new"), cases(UNSURE))
def test_a_value_that_may_not_fit_is_left_to_the_model(made, model, question, sql, old, new):
    """Nor is the model vouched for if it puts the value in just as blindly."""
    blind = sql
    for before, after in zip(old.rstrip("+").split(), new.rstrip("+").split(), strict=True):
        blind = blind.replace(before + "+", after, 1).replace(before, after, 1)
    workspace = made(question, sql)
    answer = ask_model(workspace, model, question.replace(old, new), blind)
    assert (bool(model.prompts), answer.support, workspace.audit().rests_on) == (True, "unverified", None)
    assert workspace.ask(question).sql_source == "stored"


@pytest.mark.parametrize(("question", "sql", "old", "new"), cases(OTHER_QUESTIONS))
def test_other_signs_or_another_word_order_make_another_question(made, model, question, sql, old, new):
    workspace, other = made(question, sql, "grants"), question.replace(old, new)
    answer = ask_model(workspace, model, other, sql)
    assert (answer.sql_source, answer.support, workspace.audit().rests_on) == ("model", "unverified", None)
    assert workspace.add(other, sql).outcome == "added"


@pytest.mark.parametrize(("question", "sql", "old", "new", "rows"), cases(SURE))
def test_a_value_that_is_sure_to_fit_is_put_in(made, model, question, sql, old, new, rows):
    answer = made(question, sql).ask(question.replace(old, new))
    assert (answer.sql_source, answer.rows, answer.support) == ("adapted", rows, "supported")


def test_the_words_of_two_examples_do_not_add_up_to_a_third_question(made, model):
    unpaid = COUNT + "status != 'paid'"
    workspace = made("How many grants are not settled?", unpaid)
    workspace.add("How many grants are unsettled?", unpaid)
    assert ask_model(workspace, model, "How many grants are not unsettled?", unpaid).support == "unverified"


def test_one_example_that_is_sure_is_enough_among_those_that_agree(made, model):
    workspace = made("Who are the top 1 by amount?", RANKED + "LIMIT 1")
    sure = workspace.add("Who are the top 3 by amount?", RANKED + "LIMIT 3")
    assert workspace.ask("Who are the top 2 by amount?").supported_by == sure.id


def test_the_data_is_asked_on_postgresql_too(postgres, tmp_path, embedded, model):
    postgres.run((FAULTS / "orders.sql").read_text().replace("placed TEXT", "placed DATE"))
    by_number = ORDERS + "EXTRACT(MONTH FROM placed) = 10"
    by_text = ORDERS + "to_char(placed, 'MM') = '10'"
    with nl2sql.init(tmp_path / "workspace", postgres.address) as workspace:
        workspace.add("How many orders were placed in month 10?", by_number)
        answer = workspace.ask("How many orders were placed in month 3?")
        assert (answer.sql_source, answer.rows) == ("adapted", [[1]])
        workspace.add("How many orders were placed in month 10?", by_text, replace=True)
        answer = ask_model(workspace, model, answer.question, by_text.replace("10", "3"))
        assert (answer.sql_source, answer.support) == ("model", "unverified")
