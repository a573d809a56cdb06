from datetime import date

import pytest

from conftest import query, run_sql


def told(league, model, question):
    """What the prompt says after the question."""
    model.will_say(query("SELECT 1 FROM team"), "Final Answer: 1")
    league.ask(question)
    return model.prompts[0][-1].text.partition("\n")[2]


@pytest.mark.parametrize(
    ("question", "hint"),
    [
        ("Which teams play in LEEDS?", "city.city_name = 'Leeds'"),
        ("Which teams play in Sao Paulo?", "city.city_name = 'São Paulo'"),
        ("Who plays for the Harbor Owls?", "team.team_name = 'Harbour Owls'"),
        ("Which team is in Bristl?", "city.city_name = 'Bristol'"),
        ("Is any player a Comet?", "team.team_name = 'Comets'"),
        ("List the Brazilian teams", "city.country = 'Brazil'"),
        ("How many tight ends are there?", "player.position = 'TE'"),
        ("Which city is in the United Kingdom?", "city.country = 'UK'"),
        ("Who plays for Harbour?", "team.team_name = 'Harbour Owls'"),
        ("Which game was on 31st March 2023?", "31st March 2023 is '2023-03-31'"),
    ],
)
def test_the_model_is_told_where_a_value_lives_and_how_it_is_spelt(league, model, question, hint):
    assert told(league, model, question) == f"Values: {hint}"


@pytest.mark.parametrize(
    "question", ["Which team has the most players?", "Which game was on 01/02/2024?", "Which id is the last?"]
)
def test_other_words_are_not_linked(league, model, question):
    assert told(league, model, question) == ""


def test_an_everyday_word_is_not_taken_for_one_of_many_names(league, model):
    towns = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 400) SELECT 'Town ' || i FROM n"
    run_sql(league._parts.database.engine.path, f"INSERT INTO city (city_name) {towns} UNION SELECT 'Money'")
    assert told(league, model, "Which team has the most money?") == ""


def test_a_relative_question_is_told_the_date(league, model):
    assert told(league, model, "How many games were played last month?") == f"Today is {date.today()}."


def test_the_schema_shows_keys_short_values_and_notes(league, model):
    told(league, model, "Which team is best?")
    schema = model.prompts[0][0].text
    assert "city_id INTEGER REFERENCES city.id" in schema
    assert "-- position: 'TE' is tight end." in schema
    assert "-- followers: like '12,000'" in schema
    assert "-- country: 'UK', 'Brazil', 'US/UK', 'U.K.'" in schema


@pytest.fixture
def linked(league):
    """The values that a question is taken to name, among some that are near to everyday words."""
    positions = ["Media", "Writer", "Music", "Mouth", "Independence", "Contact", "USA Today", "2018 Draft"]
    rows = ", ".join(f"('{position}')" for position in positions)
    run_sql(league._parts.database.engine.path, f"INSERT INTO player (position) VALUES {rows}")
    return lambda question: [mention.values[0].text for mention in league._parts.linker.mentions(question)]


def test_an_everyday_word_is_no_misspelt_value(linked):
    for question in [
        "median fee by team",
        "What is the Median fee?",
        "who writes the most",
        "which player is a musician",
        "goals by month",
        "Goals For Each Month",
        "GOALS FOR EACH MONTH",
        "Which teams are independent?",
        "Who has a contract?",
        "How many goals in 2018?",
    ]:
        assert linked(question) == [], question


def test_a_slip_in_small_letters_is_still_linked(linked):
    assert linked("which team is in bristl") == ["Bristol"]
    assert linked("who plays for the harbor owls") == ["Harbour Owls"]
    assert linked("how many brazilian teams") == ["Brazil"]
    assert linked("Who plays indpendence?") == ["Independence"]


@pytest.mark.parametrize(
    ("question", "is_relative"),
    [
        ("Which players are with USA Today?", False),
        ("which players are with usa today", False),
        ("Who was on Last Week Tonight?", False),
        ("Who saw 'the day after tomorrow'?", False),
        ("Who joined USA Today last year?", True),
        ("Today, who plays?", True),
        ("Which Games Were Played Last Month?", True),
        ("What's the team's crowd today, and who's playing?", True),
    ],
)
def test_a_name_does_not_make_a_question_relative(league, linked, model, question, is_relative):
    assert ("Today is" in told(league, model, question)) == is_relative
