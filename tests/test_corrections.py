"""Correcting an answer in words or by a pick, and keeping the result."""

import pytest

from conftest import answered_by, invoke
from nl2sql.errors import InputError, ModelError
from nl2sql.web.access import Access
from page_server import serving

QUESTION = "How much money did the North district get?"
NORTH = "SELECT SUM(amount) FROM grants WHERE district = 'North'"
FILMS = "title,site,director,person\n" + "".join(
    [
        *(f"Film {n},s{n},Other {n},P{n}\n" for n in range(40)),
        "Twins,t1,Ames,A\nTwins,t1,Ames,B\nTwins,t1,Ames,C\nRemake,r1,Bell,D\nRemake,r2,Bell,E\n",
    ]
)


@pytest.fixture
def wrong(grants, model):
    return answered_by(model, grants, QUESTION, NORTH)


def test_a_correction_is_a_new_run_for_the_same_question(grants, model, wrong):
    new = grants.correct(wrong.run_id, "leave out cancelled grants")
    assert (new.question, new.corrects, new.follows, new.rows) == (QUESTION, wrong.run_id, None, [[15700]])
    assert new.change == 'Only where ‘status’ is not "cancelled".\nBefore: 23,700\nNow: 15,700'
    assert [run.mark for run in grants.runs()] == [None, "wrong"]
    assert (model.prompts, grants.examples()) == ([], [])


@pytest.mark.parametrize(
    ("said", "rows"),
    [
        ("no, by decade", [[2020, 23700]]),
        ("I meant South, not North", [[45150]]),
        ("median, not total", [[8000]]),
    ],
)
def test_plain_words_need_no_model(grants, wrong, said, rows):
    assert grants.correct("last", said).rows == rows


def test_each_film_is_told_by_the_column_that_parts_namesakes(opened):
    films = opened(FILMS)
    top = films.query("SELECT director, COUNT(*) FROM data GROUP BY 1 ORDER BY 2 DESC LIMIT 1")
    assert films.correct(top.run_id, "count each film only once").rows == [["Bell", 2]]


def test_other_words_go_to_the_model_with_the_wrong_query(grants, model, wrong):
    model.will_say("SELECT SUM(amount) / 1000.0 FROM grants WHERE district = 'North'")
    assert grants.correct("last", "it should be in thousands").rows == [[23.7]]
    assert NORTH in model.prompts[0][-2].text
    assert "in thousands" in model.prompts[0][-1].text


@pytest.mark.parametrize(
    ("where", "condition"), [("", ""), (" in the South or North", " WHERE district IN ('South', 'North')")]
)
@pytest.mark.parametrize("said", ["leave out South", "drop South", "ignore South", "aside from South"])
@pytest.mark.parametrize(
    "misread",
    [
        "district = 'South'",
        "amount = (SELECT MAX(amount) FROM grants WHERE district = 'South')",
        "amount > 15000",
    ],
)
def test_a_value_is_left_out_even_if_the_model_keeps_it(grants, model, where, condition, said, misread):
    # The table is read twice, so the words go to the model.
    largest = f"SELECT recipient FROM grants WHERE amount = (SELECT MAX(amount) FROM grants{condition})"
    wrong = answered_by(model, grants, f"Who got the largest grant{where}?", largest)
    model.replies = [f"SELECT recipient FROM grants WHERE {misread}"] * 7
    assert grants.correct(wrong.run_id, said).rows == [["A"]]


def test_to_drop_the_only_value_asked_for_may_mean_its_filter(grants, model):
    largest = "SELECT recipient FROM grants WHERE amount = (SELECT MAX(amount) FROM grants{})"
    in_south = largest.format(" WHERE district = 'South'")
    wrong = answered_by(model, grants, "Who got the largest grant in the South?", in_south)
    model.replies = [largest.format("")] * 7
    assert "district" not in grants.correct(wrong.run_id, "drop the South restriction").sql


def test_a_correction_that_changes_nothing_gives_no_figure(grants, model, wrong):
    model.will_say(*[NORTH.replace("SELECT SUM", "select  sum")] * 8)
    new = grants.correct("last", "that seems far too high")
    assert (new.status, new.rows, "changed nothing" in new.reason) == ("no_answer", [], True)
    assert grants.audit(wrong.run_id).mark == "wrong"
    assert grants.correct("last", "leave out cancelled grants").rows == [[15700]]


def test_a_change_that_leaves_the_figure_says_so(grants, wrong):
    new = grants.correct("last", edit={"clause": "filter", "column": "amount", "how": "over", "values": [1]})
    assert new.change.endswith("That changed nothing in the result.")


def test_a_failure_leaves_no_mark(grants, model, wrong):
    model.will_say(ModelError("Gone."))
    assert grants.correct("last", "that seems far too high").status == "failed"
    assert grants.audit(wrong.run_id).mark is None


@pytest.mark.parametrize(
    "given", [{}, {"text": " "}, {"text": "no", "drop": "filter1"}, {"text": "x" * 2001}]
)
def test_it_takes_one_correction(grants, wrong, given):
    with pytest.raises(InputError, match="correction"):
        grants.correct("last", **given)


def test_readings_are_drawn_on_request_and_then_kept(grants, model, wrong):
    model.will_say(NORTH, f"{NORTH} AND status = 'paid'")
    assert not wrong.alternatives
    readings = grants.alternatives(wrong.run_id)
    assert readings[0].rows == [[15700]]
    assert grants.audit(wrong.run_id).alternatives == readings
    with pytest.raises(InputError, match="no reading 0"):
        grants.correct(wrong.run_id, pick=0)
    assert grants.correct(wrong.run_id, pick=1).rows == [[15700]]


def test_correcting_a_stored_answer_replaces_its_example_in_one_step(grants):
    stored = grants.add(QUESTION, NORTH)
    grants.correct(grants.ask(QUESTION).run_id, "leave out cancelled grants")
    kept = grants.add(run="last")
    assert (kept.id, kept.outcome) == (stored.id, "replaced")
    again = grants.ask(QUESTION)
    assert (again.rows, again.support) == ([[15700]], "supported")


def test_the_command_lists_the_clauses_and_takes_each_way(grants, wrong):
    def correct(*arguments, **options):
        return invoke("-C", grants.root, "correct", wrong.run_id, *arguments, **options)

    assert 'filter1   ‘district’ is "North"' in correct().stdout
    assert grants.audit(wrong.run_id).mark is None
    assert "Now: 79,850" in correct("--drop", "filter1").stdout
    assert correct("--edit", "filter1", "--value", "east", "--json")["rows"] == [[11000]]
    assert correct(f"{NORTH} AND year = 2025", "--json")["rows"] == [[3200]]
    assert "go with --edit" in correct("--value", "East", status=2).output


@pytest.mark.parametrize("flags", [[], ["--no-log"]])
def test_the_prompt_corrects_in_words_and_saves_the_lesson(grants, model, flags):
    model.will_say(NORTH)
    lines = [QUESTION, "/clauses", "/correct leave out cancelled grants", "/drop filter1", "/sql"]
    invoke(
        "-C",
        grants.root,
        "ask",
        "--effort",
        "low",
        *flags,
        stdin="\n".join([*lines[:3], "/save", *lines[3:]]),
    )
    [example] = grants.examples()
    assert example.question == QUESTION
    assert "Thought: Lesson: Always use `status != 'cancelled'`." in example.text


def test_the_routes_offer_choices_and_a_read_only_server_corrects_nothing(grants, wrong):
    edit = {"edit": {"clause": "filter1", "values": ["East"]}}
    with serving(grants, Access(read_only=True)) as api:
        assert api.post("/runs/last/correct", json=edit).status_code == 403
    with serving(grants) as api:
        assert api.get("/runs/last/choices").json()["clauses"][-1]["values"] == ["North"]
        assert api.get("/runs/last/values", params={"column": "status"}).json()[0] == {
            "value": "paid",
            "rows": 5,
        }
        assert api.post("/runs/last/correct", json={"drop": "filter9"}).status_code == 400
        assert api.post("/runs/nothing/correct", json=edit).status_code == 404
        answer = api.post("/runs/last/correct", json=edit).json()
    assert (answer["rows"], answer["corrects"]) == ([[11000]], wrong.run_id)
