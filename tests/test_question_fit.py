"""Holding a query against its question: what is excluded, limited, left unused or not in the database."""

import pytest

from conftest import query

SHOP = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT, country TEXT, city TEXT, highest_point INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customer, status TEXT,
    total INTEGER, year INTEGER, gift_wrapped TEXT);
INSERT INTO customer VALUES (1, 'Ann', 'India', 'high point', 1), (2, 'Bob', 'Peru', 'Lima', 2),
    (3, 'Cyd', 'Norway', 'Oslo', 3);
INSERT INTO orders VALUES (1, 1, 'paid', 10, 2011, 'Yes'), (2, 2, 'unpaid', 20, 2013, 'No'),
    (3, 2, 'cancelled', 30, 2015, 'No');
"""
NAMES, TOTAL = "SELECT name FROM customer", "SELECT SUM(total) FROM orders"


@pytest.fixture
def shop(opened):
    return opened(SHOP, "shop")


@pytest.fixture
def codes(shop, model):
    """Those of the findings, if the model stands by a query."""

    def ask(question, sql):
        model.replies = [sql] * 7
        answer = shop.ask(question)
        assert answer.status == "answered"
        return {finding.code for finding in answer.findings}

    return ask


def test_a_query_that_keeps_what_is_excluded_is_put_right(shop, model):
    model.will_say(f"{NAMES} WHERE country = 'India'", f"{NAMES} WHERE country != 'India'")
    answer = shop.ask("Which customers are not in India?")
    assert (answer.answer, answer.warnings) == ("Bob, Cyd", [])


def test_a_query_that_keeps_what_is_excluded_is_warned_of(codes):
    for question, condition in [
        ("Which customers are not in India?", "country = 'India'"),
        ("Which customers are not in Peru?", "country = 'Peru'"),
        ("Which customers aren’t from Norway?", "country IN ('Norway')"),
        ("Which customers do not live in Peru?", "country LIKE '%Peru%'"),
        ("List the customers outside India", "LOWER(country) = 'india'"),
        ("List the non-Indian customers", "country = 'India'"),
        ("List all customers except Bob with an id above 1", "name = 'Bob' AND id > 1"),
        ("List the customers, leaving out Peru", "country = 'Peru'"),
        ("List the customers. Exclude Peru.", "country = 'Peru'"),
        (
            "Who has the highest id, outside Peru?",
            "id = (SELECT MAX(id) FROM customer WHERE country = 'Peru')",
        ),
        ("List the customers besides Bob", "name = 'Bob'"),
        ("List the customers aside from Bob", "name = 'Bob'"),
        ("List the customers, ignoring Peru", "country = 'Peru'"),
        ("List the customers with an id, not counting Bob", "name = 'Bob' AND id IS NOT NULL"),
    ]:
        assert "negation_lost" in codes(question, f"{NAMES} WHERE {condition}"), question


def test_every_way_of_excluding_is_accepted(codes):
    in_peru = "customer WHERE country = 'Peru'"
    for question, sql in [
        ("Which customers are not in Peru?", f"{NAMES} WHERE NOT country = 'Peru'"),
        ("Which customers are not in Peru?", f"{NAMES} WHERE country NOT LIKE 'Peru'"),
        ("Which customers are not in Peru?", f"{NAMES} WHERE id NOT IN (SELECT id FROM {in_peru})"),
        ("Which customers are not in Peru?", f"{NAMES} EXCEPT SELECT name FROM {in_peru}"),
        ("Which customers are in Peru, not India?", f"{NAMES} WHERE country = 'Peru' AND country != 'India'"),
        ("What is the total that is not paid?", f"{TOTAL} WHERE status = 'unpaid'"),
        (
            "How many customers are not in Peru?",
            f"SELECT (SELECT COUNT(*) FROM customer) - COUNT(*) FROM {in_peru}",
        ),
        ("Which customers were excluded in Peru?", f"SELECT name FROM {in_peru}"),
        ("Which customers take out loans in Peru?", f"SELECT name FROM {in_peru}"),
        (
            "Which customers are not in Peru?",
            f"{NAMES} c WHERE (SELECT COUNT(*) FROM {in_peru} AND id = c.id) = 0",
        ),
        ("Are there no customers in Peru?", f"SELECT name FROM {in_peru}"),
        ("What total was not settled in 2015?", f"{TOTAL} WHERE status = 'cancelled' AND year = 2015"),
    ]:
        assert "negation_lost" not in codes(question, sql), sql


def test_a_limit_that_the_question_does_not_ask_for_is_noticed(codes):
    for question, ending in [
        ("List all the customers", "LIMIT 10"),
        ("List the customers with an order in 2013", "LIMIT 10"),
        ("List the customers with an id below 10", "WHERE id < 10 LIMIT 10"),
        ("List the customers with at least one order", "ORDER BY name LIMIT 10"),
        ("List the customers by last name", "ORDER BY name LIMIT 10"),
        ("List the customers, newest first", "ORDER BY id DESC LIMIT 10"),
        ("List every customer in the largest country", "ORDER BY name LIMIT 10"),
        ("Which customers showed interest?", "ORDER BY name LIMIT 1"),
        ("Show me a list of customers", "LIMIT 1"),
        ("List all the customers", "UNION SELECT city FROM customer LIMIT 2"),
    ]:
        assert "unasked_limit" in codes(question, f"{NAMES} {ending}"), question


def test_a_limit_that_the_question_asks_for_is_accepted(codes):
    for question, ending in [
        ("List 10 customers", "LIMIT 10"),
        ("List twenty-five customers", "LIMIT 25"),
        ("Show a few customers", "LIMIT 5"),
        ("Name a customer", "LIMIT 1"),
        ("Who are the top customers?", "ORDER BY id LIMIT 10"),
        ("Who are the top 2 customers with an id above 2?", "WHERE id > 2 ORDER BY id LIMIT 2"),
        ("Which of all the customers is the newest?", "ORDER BY id DESC LIMIT 1"),
        ("Which customer came first?", "ORDER BY id LIMIT 1"),
        ("Which customers joined first?", "ORDER BY id LIMIT 3"),
        ("Which customer won?", "ORDER BY id LIMIT 1"),
        ("Who is number 1 by id?", "ORDER BY id LIMIT 1"),
        ("Who is number 3 by id?", "ORDER BY id LIMIT 1 OFFSET 2"),
        ("Los tres primeros customers", "ORDER BY id LIMIT 3"),
    ]:
        assert "unasked_limit" not in codes(question, f"{NAMES} {ending}"), question


@pytest.mark.parametrize(
    ("code", "sql", "needless", "needed"),
    [
        (
            "number_not_used",
            TOTAL,
            "What is the total of all 3 orders?",
            "What is the total of all 2013 orders?",
        ),
        (
            "number_not_used",
            f"{TOTAL} WHERE year >= 2011",
            "What is the total from 2011 through 2015?",
            "What is the total from 2011 through 2013?",
        ),
        (
            "value_not_used",
            "SELECT highest_point FROM customer WHERE name = 'Bob'",
            "what is the high point of Bob",
            "what is the highest point of Bob in Oslo",
        ),
        (
            "value_not_used",
            f"{NAMES} WHERE city = 'Lima'",
            "Which customers are in Lima, Peru?",
            "Which customers are in Lima, Norway?",
        ),
    ],
)
def test_a_value_that_would_change_nothing_need_not_be_used(codes, code, sql, needless, needed):
    assert code not in codes(needless, sql)
    assert code in codes(needed, sql)


def test_a_no_is_not_taken_for_an_examples_value_if_its_column_is_asked_about(shop, codes):
    sql = f"{TOTAL} WHERE gift_wrapped = 'No'"
    shop.add("What is the total of orders where gift wrapped is No?", sql)
    assert "value_from_example" not in codes("What is the total of orders that lack gift paper?", sql)
    assert "value_from_example" in codes("What is the total of orders?", sql)


@pytest.mark.parametrize("question", ["What is the total amount awarded?", "How much was spent?"])
def test_an_unknown_verb_is_a_warning_and_no_refusal(grants, model, question):
    model.will_say(*["SELECT SUM(amount) FROM grants"] * 4)
    answer = grants.ask(question)
    assert (answer.rows, [finding.code for finding in answer.findings]) == ([[79850]], ["unknown_subject"])


def test_a_word_that_the_query_searches_for_is_known(codes):
    assert not codes(
        "How many involved a cancel?", "SELECT COUNT(*) FROM orders WHERE status LIKE '%cancel%'"
    )


@pytest.mark.parametrize(
    ("sql", "said", "answer"),
    [
        (f"{NAMES} WHERE id > 42", "42", "No rows match."),
        (f"{NAMES} WHERE id > 42", "There are plenty.", "No rows match."),
        (f"{TOTAL} WHERE id > 42", "42", "No rows match, or those that do have no value."),
        ("SELECT COUNT(*) FROM customer WHERE id > 42", "1", "0"),
        ("SELECT COUNT(*) FROM customer WHERE id < 42", "There are 7.", "3"),
    ],
)
def test_the_answer_is_what_the_rows_say_whatever_the_model_says(shop, model, sql, said, answer):
    model.will_say(query(sql), *[f"Final Answer: {said}"] * 5)
    assert shop.ask("How many customers have an id past 42?").answer == answer


@pytest.mark.parametrize(
    ("shown", "is_idle"),
    [("100.0 * SUM(length) / SUM(length)", True), ("1.0 * MIN(length) / SUM(length)", False)],
)
def test_a_figure_divided_by_itself_is_an_error(workspace, model, shown, is_idle):
    model.will_say(*[f"SELECT {shown} FROM river"] * 6)
    answer = workspace.ask("What share of the length is that?", effort="low")
    assert ("idle_arithmetic" in [finding.code for finding in answer.findings]) is is_idle
