"""Questions about a time that the data does not reach."""

import pytest

PERMITS = "town,year,permits\nAlden,2019,4\nAlden,2020,6\nBexley,2019,1\nBexley,2021,9\n"


@pytest.fixture
def ask(opened, model):
    workspace = opened(PERMITS, "building")

    def asked(question, sql):
        model.will_say(*[sql] * 8)
        return workspace.ask(question)

    return asked


def codes(answer):
    return {finding.code for finding in answer.findings}


def test_a_count_of_nothing_past_the_end_is_no_answer(ask):
    answer = ask("How many towns were there in 2024?", "SELECT COUNT(*) FROM building WHERE year = 2024")
    assert answer.status == "no_answer"
    assert answer.reason == "The data has nothing for 2024. It has year from 2019 to 2021."


def test_a_part_is_answered_and_what_is_missing_is_said_first(ask):
    sql = "SELECT SUM(permits) FROM building WHERE year BETWEEN 2020 AND 2023"
    answer = ask("How many permits were there from 2020 to 2023?", sql)
    assert answer.rows == [[15]] and "missing_period" in codes(answer)
    assert answer.answer.startswith("The data has nothing for 2023.")


@pytest.mark.parametrize(("start", "total", "missing"), [(2010, 5, 2010), (2020, 15, 2029)])
def test_a_decade_that_the_data_has_part_of(ask, start, total, missing):
    sql = f"SELECT SUM(permits) FROM building WHERE year BETWEEN {start} AND {start + 9}"
    answer = ask(f"How many permits were there in the {start}s?", sql)
    assert answer.rows == [[total]] and answer.answer.startswith(f"The data has nothing for {missing}. ")


def test_a_unit_of_time_that_the_data_lacks(ask):
    sql = "SELECT year FROM building ORDER BY permits DESC LIMIT 1"
    assert ask("Which month had the most permits?", sql).answer.startswith("The data has no months.")


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("How many permits were there in 2020?", "year = 2020"),
        ("How many permits were there before 2030?", "year < 2030"),
        ("How many permits did Bexley have in 2020?", "town = 'Bexley' AND year = 2020"),
        ("How many permits are in rows with under 2000 permits?", "permits < 2000"),
    ],
)
def test_nothing_is_said_where_nothing_is_missing(ask, question, condition):
    answer = ask(question, f"SELECT SUM(permits) FROM building WHERE {condition}")
    assert answer.status == "answered" and "missing_period" not in codes(answer)


def test_a_measure_that_the_data_lacks_is_named_with_what_it_holds(ask):
    answer = ask(
        "What is the average rent in Alden?", "SELECT AVG(permits) FROM building WHERE town = 'Alden'"
    )
    [warning] = [finding.message for finding in answer.findings if finding.code == "unknown_count"]
    assert "'rent'" in warning and "town, year" in warning


def test_a_unit_of_time_that_the_data_lacks_is_why_no_query_ran(ask):
    answer = ask("Which month had the most permits?", "SELECT strftime('%m', zzz) FROM building")
    assert answer.reason == "The data has no months. It has year from 2019 to 2021."


def test_a_column_that_the_model_sought_in_vain_is_named(ask):
    answer = ask(
        "Which architect had the most permits?", "SELECT architect FROM building ORDER BY permits DESC"
    )
    assert answer.status == "no_answer"
    assert answer.reason.endswith("The data has nothing called 'architect'. It has: town, year, permits.")


def test_a_sentence_in_place_of_a_table_is_no_missing_table(ask):
    reply = "Action: schema\nAction Input: The table does not say which architect it was."
    assert "no table" not in ask("Which architect had the most permits?", reply).reason


def test_a_months_name_is_not_called_missing(opened, model):
    workspace = opened("day,permits\n2020-10-01,4\n2020-11-01,6\n", "building")
    model.will_say(*["SELECT AVG(permits) FROM building WHERE day = '2020-10-01'"] * 8)
    [warning] = workspace.ask("What was the average rent in October 2020?").warnings
    assert warning.startswith("The data has nothing called 'rent'")


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        ("Of the towns, which is the most common?", "SELECT town FROM building ORDER BY permits LIMIT 1"),
        ("How many involved a permit?", "SELECT COUNT(*) FROM building WHERE permits > 0"),
    ],
)
def test_a_word_that_names_no_thing_is_not_called_missing(ask, question, sql):
    assert "unknown_count" not in codes(ask(question, sql))


@pytest.mark.parametrize("reply", ["SELECT name FROM shop0 WHERE id > 5", "SELECT zzz FROM shop0"])
def test_the_data_is_not_said_to_lack_a_year_that_another_table_has(opened, model, reply):
    shops = "".join(
        f"CREATE TABLE shop{n} (id INTEGER, name TEXT); INSERT INTO shop{n} VALUES (1, 'Ann');"
        for n in range(9)
    )
    workspace = opened(f"{shops} CREATE TABLE visit (year INTEGER); INSERT INTO visit VALUES (2020), (2021);")
    model.will_say(*[reply] * 16)
    answer = workspace.ask("Which shop names are from 2020?")
    assert "missing_period" not in codes(answer) and "nothing for" not in (answer.reason or "")
    answer = workspace.ask("Which shop names are from 2024?")
    assert answer.reason == "The data has nothing for 2024. It has year from 2020 to 2021."


def test_the_table_that_lacks_a_year_is_named_if_there_are_others(opened, model):
    workspace = opened(
        """CREATE TABLE sale (year INTEGER); INSERT INTO sale VALUES (2019);
           CREATE TABLE visit (year INTEGER); INSERT INTO visit VALUES (2020)"""
    )
    model.will_say(*["SELECT COUNT(*) FROM sale WHERE year = 2020"] * 8)
    assert workspace.ask("How many sales were there in 2020?").reason.startswith(
        "The data in sale has nothing for 2020."
    )
