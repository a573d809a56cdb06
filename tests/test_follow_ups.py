"""Following up an answer, and telling a follow-up from a new subject."""

import pytest

from conftest import answered_by, invoke
from nl2sql.errors import InputError
from nl2sql.revising.conversation import is_follow_up
from page_server import serving

QUESTION = "How much money did the North district get in 2024?"
NORTH = "SELECT SUM(amount) FROM grants WHERE district = 'North' AND year = 2024"


@pytest.fixture
def first(grants, model):
    return answered_by(model, grants, QUESTION, NORTH)


@pytest.mark.parametrize(
    ("said", "rows", "question"),
    [
        ("And in 2025?", [[3200]], "How much money did the North district get in 2025?"),
        ("what about South", [[20000]], "How much money did the South district get in 2024?"),
        ("only the paid ones", [[12500]], None),
        ("leave out cancelled grants", [[12500]], None),
        ("and South too", [[40500]], None),
        ("since 2024", [[23700]], None),
        ("break that down by status", [["cancelled", 8000], ["paid", 12500]], None),
        ("as a percentage of that year", [[pytest.approx(100 * 20500 / 40500)]], None),
        ("the average instead", [[10250]], None),
    ],
)
def test_a_plain_change_needs_no_model(grants, model, first, said, rows, question):
    answer = grants.ask(said, after=first.run_id)
    assert (answer.rows, answer.follows, answer.sql_source) == (rows, first.run_id, "edited")
    assert answer.question == (question or f"{QUESTION} Then: {said}")
    assert (model.prompts, answer.confidence, answer.confidence_band) == ([], None, first.confidence_band)
    assert "Before: 20,500" in answer.change
    assert grants.audit(first.run_id).mark is None


@pytest.mark.parametrize(
    ("sql", "said", "rows"),
    [
        ("SELECT n FROM data WHERE day = '2020-03-01'", "and in 2021?", [[4]]),
        ("SELECT SUM(n) FROM data WHERE day >= '2020-01-01' AND day < '2021-01-01'", "and in 2021?", [[12]]),
        ("SELECT SUM(n) FROM data WHERE day >= '2020-03-01'", "and in 2020?", [[3]]),
        ("SELECT 1.0 * SUM(town = 'Oslo') / COUNT(*) FROM data", "and Bergen?", [[0.25]]),
        ("SELECT COUNT(*) FROM data WHERE n > 1", "and over 4?", [[1]]),
        ("SELECT SUM(n) FROM data", "leave out n over 2", [[3]]),
        ("SELECT SUM(n) FROM data", "not before 2021", [[12]]),
        ("SELECT SUM(n) FROM data", "only January 2020 and March 2021", [[5]]),
        ("SELECT SUM(n) FROM data", "from January 2020 to March 2021", [[7]]),
        ("SELECT SUM(n) FROM data", "Oslo versus Bergen", [["Bergen", 8], ["Oslo", 7]]),
        ("SELECT SUM(n) FROM data WHERE town != 'Oslo'", "include Oslo too", [[15]]),
        (
            "SELECT town, SUM(n) FROM data GROUP BY town ORDER BY 2",
            "break that down by year",
            [["Oslo", "2020", 3], ["Oslo", "2021", 4], ["Bergen", "2021", 8]],
        ),
        ("SELECT town, SUM(n) FROM data GROUP BY town", "top 1", [["Bergen", 8]]),
        ("SELECT SUM(n) FROM data", "by year", [["2020", 3], ["2021", 12]]),
        ("SELECT town FROM data WHERE n > 1", "how many are there?", [[3]]),
    ],
)
def test_a_typed_query_is_followed_up_whatever_form_its_condition_has(opened, model, sql, said, rows):
    data = opened(
        "day,town,n\n2020-01-01,Oslo,1\n2020-03-01,Oslo,2\n2021-03-01,Oslo,4\n2021-06-01,Bergen,8\n"
    )
    answer = data.ask(said, after=data.query(sql).run_id)
    assert answer.rows == rows
    assert answer.question.startswith("It shows")


def test_a_value_that_contradicts_a_filter_on_another_column_goes_to_the_model(workspace, model):
    model.can_fork = True
    before = workspace.query("SELECT SUM(population) FROM city WHERE city_name = 'houston'")
    model.will_say("SELECT SUM(population) FROM city WHERE state_name = 'new york'")
    assert workspace.ask("and in New York?", after=before.run_id).rows == [[278349]]


def test_the_model_is_shown_the_earlier_query_and_keeps_its_filters(grants, model, first):
    model.will_say("SELECT recipient FROM grants")
    answer = grants.ask("who were they?", after="last")
    *_, asked, shown, said = (part.text for part in model.prompts[0])
    assert (QUESTION in asked, shown, "who were they?" in said) == (True, NORTH, True)
    assert (answer.rows, answer.warnings, answer.confidence) == ([["A"], ["B"]], [], None)


def test_the_same_answer_again_is_not_passed_off_as_new(grants, model, first):
    model.will_say(*[NORTH] * 8)
    answer = grants.ask("and in real terms?", after="last")
    assert answer.change.startswith("Nothing changed")
    assert "unchanged" in [finding.code for finding in answer.findings]


def test_a_guess_that_passes_over_words_says_so(grants, model, first):
    model.will_say(*[NORTH] * 8)
    answer = grants.ask("only paid ones, adjusted for inflation", after="last")
    assert answer.rows == [[12500]]
    assert any('"inflation"' in warning for warning in answer.warnings)


def test_a_new_subject_inherits_nothing(grants, model, first):
    model.will_say("SELECT COUNT(*) FROM grants")
    answer = grants.ask("How many grants are there?", after="last", retrieval="none")
    assert (answer.rows, answer.follows, answer.change) == ([[7]], None, None)
    assert QUESTION not in str(model.prompts)


@pytest.mark.parametrize(
    ("said", "follows"),
    [
        *((text, True) for text in ("And in 2014?", "only the women", "break that down by state", "2014")),
        *(
            (text, True)
            for text in ("as a percentage", "How many of those are late?", "median instead", "top 3")
        ),
        ("What is the lowest, mean and highest age for those?", True),
        ("Who applied, and what did they get?", False),
        ("In 2014, how many grants were paid?", False),
        ("List the owners and their teams", False),
        ("grants per district, on average", False),
        ("Of the grants, how many of them were late?", False),
        ("How many grants were paid this year?", False),
        ("What share of those who applied got a grant?", False),
    ],
)
def test_only_words_that_cannot_stand_alone_are_a_follow_up(said, follows):
    assert is_follow_up(said, []) is follows


def test_support_and_reuse_go_by_the_whole_request(grants, model, first):
    grants.add("And in 2025?", "SELECT COUNT(*) FROM grants")
    fragment = grants.ask("And in 2025?", after=first.run_id)
    assert (fragment.rows, fragment.support) == ([[3200]], "unverified")
    grants.add(run=first.run_id)
    assert grants.ask("And in 2025?", after=first.run_id).support == "supported"


def test_a_fragment_is_never_stored_as_a_question(grants, first):
    grants.ask("only the paid ones", after="last")
    assert (
        grants.add(run="last").question
        == grants.keep_check().question
        == f"{QUESTION} Then: only the paid ones"
    )


def test_a_time_outside_the_data_is_no_answer_and_the_talk_goes_on(grants, first):
    assert "nothing for 1999" in grants.ask("and in 1999?", after="last").reason
    answer = grants.ask("and in 2025?", after="last")
    assert (answer.rows, answer.question) == ([[3200]], "How much money did the North district get in 2025?")


def test_an_answer_that_was_marked_wrong_casts_doubt_on_its_follow_up(grants, first):
    grants.mark_run("last", "wrong")
    answer = grants.ask("and in 2025?", after="last")
    assert (answer.confidence_band, "marked it wrong" in answer.doubt) == ("low", True)


def test_the_audit_shows_the_chain_even_after_a_run_is_removed(grants, first, tmp_path):
    second = grants.ask("and South?", after="last")
    grants.correct("last", drop="filter2")
    grants.ask("by status", after="last")
    asked = [link.asked for link in grants.audit(influence=True).chain]
    assert asked == [
        QUESTION,
        "Follow-up: and South?",
        "Correction: Without the condition that ‘year’ is 2024.",
    ]
    invoke("-C", grants.root, "audit", "--html", tmp_path / "a.html")
    assert "Follow-up: and South?" in (tmp_path / "a.html").read_text("utf-8")
    grants.remove_runs(second.run_id)
    assert grants.audit().chain[0].run_id == second.run_id


def test_what_has_been_hidden_since_is_not_built_on_or_quoted(grants):
    before = grants.query("SELECT recipient FROM grants WHERE amount = 20000")
    after = grants.correct(before.run_id, edit={"clause": "measure1", "column": "district"})
    assert "recipient" in after.change
    (grants.root / "help.yaml").write_text("tables: {grants: {columns: {recipient: {hidden: true}}}}")
    assert "recipient" not in grants.audit(after.run_id).model_dump_json()
    with pytest.raises(InputError, match="withheld"):
        grants.ask("and in 2025?", after=before.run_id)


@pytest.mark.parametrize("flags", [[], ["--no-log"]])
def test_the_prompt_follows_up_says_so_and_starts_afresh(grants, model, flags):
    model.can_fork = True
    model.will_say(NORTH, "SELECT COUNT(*) FROM grants WHERE year = 2025")
    lines = [QUESTION, "and in 2025?", "/new", "in 2025?"]
    result = invoke("-C", grants.root, "ask", "--retrieval", "none", *flags, stdin="\n".join(lines))
    assert (
        result.stderr.count("Taken as a follow-up: How much money did the North district get in 2025?") == 1
    )
    assert "Now: 3,200" in result.stdout
    assert "North district" not in str(model.prompts[-1])


def test_the_command_and_the_route_take_after(grants, first):
    assert invoke("-C", grants.root, "ask", "and South?", "--after", "last", "--json")["rows"] == [[20000]]
    assert "There is no run" in invoke("-C", grants.root, "ask", "and?", "--after", "zz", status=1).output
    with serving(grants) as api:
        answer = api.post("/ask", json={"question": "and in 2025?", "after": first.run_id}).json()
    assert (answer["rows"], answer["follows"], answer["corrects"]) == ([[3200]], first.run_id, None)
