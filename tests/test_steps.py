"""Examples and runs of several steps: what is reused, what is shown, and what counts as the answer."""

import pytest

from conftest import ROOT, invoke, query, run_sql
from nl2sql.models.base import ModelIdentity
from nl2sql.models.cache import checksum

FILES = ROOT / "tests" / "traces"
SHARE = "What share of the money went to the North district?"
STATUSES = "SELECT DISTINCT status FROM grants"
CANCELLED = "SELECT recipient FROM grants WHERE status = 'cancelled'"
NORTH = "SELECT SUM(amount) FROM grants WHERE district = 'North'"
CLUB = """
CREATE TABLE major (major_id TEXT PRIMARY KEY, major_name TEXT);
CREATE TABLE member (name TEXT, major_id TEXT REFERENCES major);
CREATE TABLE event (event_id TEXT PRIMARY KEY, event_name TEXT, kind TEXT);
CREATE TABLE attendance (event_id TEXT REFERENCES event, name TEXT);
CREATE TABLE budget (category TEXT, spent REAL);
INSERT INTO major VALUES ('m1', 'Law and Society'), ('m2', 'Nutrition Science'), ('m3', 'Marine Biology');
INSERT INTO member VALUES ('a', 'm1'), ('b', 'm1'), ('c', 'm2');
INSERT INTO event VALUES ('rec7Q', 'Spring Soccer', 'Game'), ('rec9Z', 'Yearly Kickoff', 'Social'),
    ('rec4K', 'Autumn Picnic', 'Social');
INSERT INTO attendance VALUES ('rec7Q', 'a'), ('rec9Z', 'a'), ('rec9Z', 'b'), ('rec9Z', 'c');
INSERT INTO budget VALUES ('Advertisement', 40), ('Parking', 6), ('Food', 90);
"""
MAJOR = "SELECT major_name FROM major WHERE major_name LIKE '%{}%'"
STUDYING = "SELECT COUNT(*) FROM member JOIN major USING (major_id) WHERE major_name = '{}'"
EVENT = "SELECT event_id, event_name FROM event WHERE event_name LIKE '%{}%'"
CAME = "SELECT COUNT(*) FROM attendance WHERE event_id = '{}'"


def store(workspace, question, *steps, answer=""):
    """A step is a query, or else the lines of any action."""
    actions = (query(step) if step.startswith("SELECT") else step for step in steps)
    text = "\n".join([f"Question: {question}", *actions, f"Final Answer: {answer}" if answer else ""])
    return workspace.add_traces([(text, "test", "test")], [], False)[0]


def add_grant(workspace, line):
    with (workspace.root.parent / "grants.csv").open("a") as file:
        file.write(line + "\n")
    return workspace.reload()


def example_parts(model):
    return [(part.role, part.text) for part in model.prompts[0] if part.kind == "example"]


@pytest.fixture
def club(opened):
    return opened(CLUB, "club")


@pytest.fixture
def law(club):
    steps = (
        f"Thought: Look up how law is spelt.\n{query(MAJOR.format('law'))}",
        STUDYING.format("Law and Society"),
    )
    return store(club, "How many members study law?", *steps, answer="2 study Law and Society.")


# Reuse


def test_a_trace_whose_last_query_is_only_a_part_is_followed_by_the_model(grants, model):
    [added] = invoke("-C", grants.root, "add", FILES / "trace-two-counts.txt", "--json")
    assert "never run without the model" in added["warnings"][0]
    paid, cancelled = (step.input for step in grants.example(added["id"]).trace.steps)
    model.will_say(cancelled, cancelled, f"SELECT ({paid}) - ({cancelled})")
    answer = grants.ask(added["question"])
    assert (answer.rows, answer.sql_source, answer.support) == ([[3]], "model", "unverified")
    assert example_parts(model)[-1] == ("assistant", "Final Answer: 3 more.")


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("How many more grants were paid than cancelled?", "SELECT (SELECT"),
        ("How many grants were paid?", ""),
    ],
)
def test_a_local_model_is_led_to_make_one_query_of_a_traces_figures(grants, model, question, opening):
    invoke("-C", grants.root, "add", FILES / "trace-two-counts.txt")
    model.can_fork = True
    paid, cancelled = (step.input for step in grants.examples()[0].trace.steps)
    model.will_say(f"SELECT ({paid}) - ({cancelled})" if opening else paid)
    assert grants.ask(question, effort="low").rows == [[3 if opening else 5]]
    assert model.openings == [opening]


def test_reload_counts_the_warnings_that_it_lists(grants):
    invoke("-C", grants.root, "add", FILES / "trace-two-counts.txt")
    assert invoke("-C", grants.root, "reload").stdout.endswith("See the 1 warning above.\n")


def test_a_figure_that_the_model_works_out_from_several_queries_is_not_vouched_for(grants, model):
    [added] = invoke("-C", grants.root, "add", FILES / "trace-two-counts.txt", "--json")
    model.will_say(
        *(query(step.input) for step in grants.example(added["id"]).trace.steps), "Final Answer: 3."
    )
    answer = grants.ask(added["question"])
    assert answer.support == "unverified"
    assert {"part_of_answer", "ungrounded_wording"} <= {finding.code for finding in answer.findings}


def test_a_copied_total_is_reused_until_it_is_stale(grants, model):
    invoke("-C", grants.root, "add", FILES / "trace-uses-result.txt")
    answer = grants.ask(SHARE)
    assert (answer.rows, answer.support, model.prompts) == ([[29.7]], "supported", [])

    assert "not_reused" in [found.kind for found in add_grant(grants, "H,South,2025,100000,paid").findings]
    stale = grants.examples()[0].sql
    model.will_say(stale, query("SELECT SUM(amount) FROM grants"), stale.replace("79850", "179850"))
    assert grants.ask(SHARE).rows == [[13.2]]
    shown = "\n".join(text for _, text in example_parts(model))
    assert "/ 179850" in shown and " 79850" not in shown

    model.replies = [stale] * 6
    assert "an example looked up" in grants.ask(SHARE).warnings[0]


TOP = "SELECT district FROM grants GROUP BY district ORDER BY SUM(amount) DESC LIMIT 1"
IN_SOUTH = "SELECT COUNT(*) FROM grants WHERE district = 'South'"


@pytest.mark.parametrize(
    ("look", "last", "new_row", "is_still_reused"),
    [
        (
            "SELECT SUM(amount) FROM grants",
            "SELECT SUM(amount) * 1.0 / 79850 FROM grants",
            "H,East,2025,1,paid",
            False,
        ),
        (TOP, IN_SOUTH, "H,East,2025,90000,paid", False),
        (TOP, IN_SOUTH, "H,South,2025,90000,paid", True),
        (
            "SELECT MAX(year) FROM grants",
            "SELECT COUNT(*) FROM grants WHERE year = 2025",
            "H,East,2026,1,paid",
            False,
        ),
        (
            "SELECT MIN(amount), MAX(amount) FROM grants",
            "SELECT COUNT(*) FROM grants WHERE amount > 3200 AND amount < 20000",
            "H,East,2025,90000,paid",
            False,
        ),
        (
            CANCELLED,
            "SELECT SUM(amount) FROM grants WHERE recipient IN ('B', 'F')",
            "H,East,2025,1,cancelled",
            False,
        ),
        (STATUSES, CANCELLED, "H,East,2025,1,pending", True),
        ("SELECT * FROM grants LIMIT 2", CANCELLED, "H,East,2025,1,cancelled", True),
        ("Action: help\nAction Input: grants status", CANCELLED, "H,East,2025,1,cancelled", True),
    ],
)
def test_no_stored_observation_is_needed_to_tell_what_is_stale(
    grants, model, look, last, new_row, is_still_reused
):
    assert store(grants, "What about the grants?", look, last).warnings == []
    assert grants.ask("What about the grants?").support == "supported"
    add_grant(grants, new_row)
    model.replies = [last] * 6
    answer = grants.ask("What about the grants?")
    assert (answer.sql_source == "stored", answer.support == "supported") == (is_still_reused,) * 2


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([STATUSES, "SELECT DISTINCT district FROM grants"], ""),
        ([TOP, IN_SOUTH], "South, with 3 grants."),
        (["SELECT status, COUNT(*) FROM grants GROUP BY status"], "3 more."),
        ([query(NORTH) + '\nObservation: [{"sum": 23700}]'], "29.7% of it."),
    ],
)
def test_a_trace_that_answers_with_more_than_its_last_rows_is_not_reused(grants, model, steps, words):
    added = store(grants, "What about the grants?", *steps, answer=words)
    model.replies = [added.sql] * 6
    answer = grants.ask("What about the grants?")
    assert (answer.sql_source, answer.support) == ("model", "unverified")


def test_a_final_answer_that_has_only_aged_does_not_stop_reuse(grants, model):
    store(grants, "How many grants are there?", "SELECT COUNT(*) FROM grants", answer="There are 7.")
    add_grant(grants, "H,East,2025,1,paid")
    assert (grants.ask("How many grants are there?").answer, model.prompts) == ("8", [])


def test_a_total_for_one_value_is_not_used_for_another(grants, model):
    last = "SELECT 100.0 * SUM(amount) / 40500 FROM grants WHERE year = 2024 AND status = 'paid'"
    store(grants, "What share was paid in 2024?", "SELECT SUM(amount) FROM grants WHERE year = 2024", last)
    model.replies = [last.replace("2024", "2025")] * 6
    answer = grants.ask("What share was paid in 2025?")
    assert (answer.sql_source, "40500, which an example looked up" in answer.warnings[0]) == ("model", True)


def test_an_example_that_leaves_out_a_value_of_its_question_is_warned_of(grants):
    question, warning = "How much did North get in 2024?", "says 2024, but the query does not use that number"
    assert warning in grants.add(question, NORTH).warnings[0]
    answer = grants.ask(question)
    assert (answer.support, warning in answer.warnings[0]) == ("unverified", True)
    assert [problem.kind for problem in grants.check_examples()] == ["suspect"]


def test_a_name_that_a_look_turned_into_an_id_counts_as_used(club):
    added = store(
        club, "How many came to Spring Soccer?", EVENT.format("Spring Soccer"), CAME.format("rec7Q")
    )
    answer = club.ask(added.question)
    assert (added.warnings, answer.rows, answer.support) == ([], [[1]], "supported")


def test_a_final_answer_may_name_what_a_look_found(club, law):
    assert (law.warnings, club.check_examples()) == ([], [])
    assert club.ask(law.question).support == "supported"


# The loop


@pytest.mark.parametrize("can_fork", [False, True])
@pytest.mark.parametrize(
    ("question", "replies", "rows"),
    [
        ("Which grants fell through?", [query(STATUSES), CANCELLED], [["B"], ["F"]]),
        ("How much money has North received?", [query(NORTH), f"{NORTH} AND status = 'paid'"], [[15700]]),
        (
            "Which grants fell through?",
            [query("SELECT status FROM grants WHERE status LIKE '%fell%'"), CANCELLED],
            [["B"], ["F"]],
        ),
    ],
)
def test_the_answer_is_the_query_that_the_model_ends_on(grants, model, can_fork, question, replies, rows):
    model.can_fork, model.replies = can_fork, replies + replies[-1:] * 5
    answer = grants.ask(question)
    assert (answer.rows, answer.warnings) == (rows, [])


def test_a_look_is_no_answer_when_no_later_query_runs(grants, model):
    model.will_say(query(STATUSES), *["SELECT fate FROM grants"] * 5)
    assert grants.ask("Which grants fell through?").status == "no_answer"
    assert grants.audit().steps[0].is_look


def test_a_look_like_an_examples_is_no_answer_even_if_the_model_words_it(club, law, model):
    model.will_say(query(MAJOR.format("nutri")), "Final Answer: Nutrition Science.")
    model.will_say(STUDYING.format("Nutrition Science"))
    answer = club.ask("How many members study nutrition?")
    assert (answer.rows, answer.warnings) == ([[1]], [])
    assert "only a look around" in model.prompts[-1][-1].text


@pytest.mark.parametrize(("can_fork", "variants"), [(False, [0, 0]), (True, [0, 1])])
@pytest.mark.parametrize("form", [str, query])
def test_a_value_that_is_not_there_is_repaired_in_steps_too(club, model, form, can_fork, variants):
    model.can_fork = can_fork
    model.will_say(form(STUDYING.format("Nutrition")), *[STUDYING.format("Nutrition Science")] * 5)
    assert club.ask("How many members study nutrition?").rows == [[1]]
    assert model.numbers[:2] == variants
    assert "Final Answer" not in model.prompts[1][-1].text


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("How much went to North?", "SELECT SUM(amount) FROM grants"),
        ("What is the total amount of North?", "SELECT amount FROM grants WHERE district = 'North' LIMIT 2"),
    ],
)
def test_a_query_that_the_model_has_worded_is_still_open_to_repair(grants, model, question, first):
    model.stands_by_its_words = False
    model.will_say(query(first), "Final Answer: A lot.", NORTH)
    answer = grants.ask(question)
    assert answer.answer == "23700"
    assert [finding.code for finding in answer.findings] == (["rival_result"] if "LIMIT" in first else [])
    assert "does not use it" not in model.prompts[1][-1].text  # It might have been looking around.


def test_a_search_that_finds_nothing_is_shown_the_nearest_values(club, law, model):
    model.will_say(query(MAJOR.format("nutritional")), *[STUDYING.format("Nutrition Science")] * 5)
    club.ask("How many members study food science?")
    assert "nearest values of major.major_name are 'Nutrition Science'" in model.prompts[1][-1].text


def test_the_id_of_an_examples_row_is_not_taken_for_another(club, model):
    club.add("How many people came to the soccer match?", CAME.format("rec7Q"))
    model.replies = [CAME.format("rec7Q")] * 6
    [warning] = club.ask("How many people came to the kickoff?").warnings
    assert "It is the id of 'Spring Soccer'" in warning
    model.replies = [CAME.format("rec7Q")] * 6
    assert club.ask("Say how many people were at the soccer game").warnings == []


def test_an_id_that_a_look_found_is_right_though_nothing_points_to_it(club, model):
    model.will_say(query(EVENT.format("picnic")), CAME.format("rec4K"))
    answer = club.ask("How many people came to the picnic event?")
    assert (answer.rows, answer.warnings, len(model.prompts)) == ([[0]], [], 2)


# What the model is shown


def test_an_example_is_shown_as_a_run_with_todays_observations(grants, model):
    model.will_say("Action: help\nAction Input: grants status", CANCELLED)
    grants.ask("Which grants fell through?")
    added = grants.add(run="last")
    assert "Observation" not in grants.example(added.id).text
    add_grant(grants, "H,East,2025,1,pending")

    model.prompts.clear()
    model.replies = [CANCELLED] * 6
    grants.ask("Which of the grants fell apart?", k=1)
    roles, texts = zip(*example_parts(model), strict=True)
    assert (roles, texts[3]) == (("user", "assistant") * 2, CANCELLED)
    assert texts[1] == "Action: help\nAction Input: grants status"
    assert texts[2].startswith("Observation: grants.status") and "'pending' (1 row)" in texts[2]


def test_a_long_observation_is_cut_to_a_few_rows_with_the_one_that_is_used(grants, model):
    last = "SELECT amount FROM grants WHERE recipient = 'G'"
    store(grants, "What did the library get?", "SELECT recipient FROM grants", last)
    model.replies = [last] * 6
    grants.ask("What did the old library get?", k=1)
    observation = example_parts(model)[2][1]
    assert '"G"}] (the first 4 of 7 rows)' in observation


def test_a_plain_name_is_used_throughout_an_example(grants, model):
    look = "Thought: See how status is written.\nAction: help\nAction Input: grants status"
    store(grants, "Which grants fell through?", f"{look}\nObservation: grants.status TEXT.", CANCELLED)
    (grants.root / "help.yaml").write_text("tables: {grants: {columns: {status: {name: outcome}}}}")
    model.replies = [CANCELLED] * 6
    grants.ask("Which of the grants fell apart?", k=1)
    shown = "\n".join(text for _, text in example_parts(model))
    assert (shown.count("outcome"), "status" in shown) == (4, False)


@pytest.mark.parametrize(
    "steps",
    [
        ["SELECT SUM(spent) FROM budget WHERE category = 'Advertisement'"],
        ["Action: help\nAction Input: budget spent", "SELECT COUNT(*) FROM budget"],
    ],
)
@pytest.mark.parametrize("pinned", [False, True])
def test_a_broken_example_is_left_out_with_a_notice(club, model, tmp_path, steps, pinned):
    added = store(club, "How much did the club spend on ads?", *steps)
    file = club.example_file(added.id)
    file.write_text(file.read_text().replace("origin:", f"pinned: {pinned}\norigin:"))
    run_sql(tmp_path / "club.sqlite", "ALTER TABLE budget RENAME spent TO paid")
    model.replies = ["SELECT SUM(paid) FROM budget WHERE category = 'Parking'"] * 6
    result = invoke("-C", club.root, "ask", "How much did the club spend on parking?")
    assert f"Skipping the example {added.id}, which no longer runs" in result.stderr
    assert added.id not in [part.example_id for prompt in model.prompts for part in prompt]
    assert len(club.audit().examples) == 3


def test_help_lists_the_rare_values_of_a_column_that_has_few(grants):
    add_grant(grants, "\n".join(f"{letter},East,2025,1,paid" for letter in "HIJ"))
    assert grants.help("grants", "recipient").endswith("'H' (1 row). The others: 'I', 'J'.")


# Following an example


def test_a_local_model_finds_an_examples_look_taken_for_its_own_words(club, law, model):
    model.can_fork = True
    model.will_say(STUDYING.format("Marine Biology"))
    answer = club.ask("How many members study biology?")
    assert (answer.rows, answer.warnings) == ([[0]], [])
    look, observation = model.prompts[0][-2:]
    assert look.text == f"Thought: Look up how Biology is spelt.\n{query(MAJOR.format('Biology'))}"
    assert "Marine Biology" in observation.text
    assert look.example_id == observation.example_id == law.id


def test_an_example_whose_search_finds_the_questions_words_is_retrieved(club, law):
    store(club, "Which members like to go far?", "Action: tables", "SELECT name FROM member")
    assert [match.id for match in club.search("Which members like to do biology?", k=1)] == [law.id]
    assert [match.id for match in club.search("Which members like to do nothing?", k=1)] != [law.id]


@pytest.mark.parametrize(
    ("question", "sources"),
    [
        ("How much did the club spend on cars?", ["example", "model"]),
        ("How much did the club spend on Food?", ["model"]),
    ],
)
def test_a_list_of_values_is_looked_at_only_for_a_word_that_is_not_one(club, model, question, sources):
    spent = "SELECT SUM(spent) FROM budget WHERE category = '{}'"
    store(
        club,
        "How much did the club spend on ads?",
        "Action: help budget category",
        spent.format("Advertisement"),
    )
    model.can_fork = True
    model.will_say(spent.format("Parking" if "cars" in question else "Food"))
    club.ask(question)
    assert [step.source for step in club.audit().steps] == sources


def test_a_relative_date_calls_for_no_look_and_todays_date_outlasts_one(club, model):
    look = "Action: help budget category"
    store(club, "How much did the club spend on ads?", look, "SELECT SUM(spent) FROM budget")
    model.can_fork, model.replies = True, [look, *["SELECT SUM(spent) FROM budget"] * 5]
    club.ask("How much did the club spend last year?")
    assert club.audit().steps[0].source == "model"
    assert "Today is 20" in model.prompts[1][-1].text


def test_a_sound_answer_is_not_given_up_for_a_look_that_may_not_be_needed(club, model):
    store(club, "How much did the club spend on ads?", "Action: help budget category", "SELECT 1 FROM budget")
    in_doubt = "SELECT spent FROM budget LIMIT 2"  # The question asks for no limit.
    model.can_fork, model.replies = True, [in_doubt] * 6
    club.ask("How much did the club spend?")
    assert {step.source for step in club.audit().steps} == {"model", "variant"}


def test_a_query_that_the_model_comes_back_to_is_the_answer_and_no_look(grants, model):
    model.will_say(query(CANCELLED), query(STATUSES), *[CANCELLED.lower()] * 4)
    assert grants.ask("Which grants were cancelled?").rows == [["B"], ["F"]]
    assert [step.is_look for step in grants.audit().steps[:2]] == [False, True]


def test_no_look_is_taken_for_words_that_the_data_does_not_hold(club, law, model):
    model.can_fork = True
    model.will_say("SELECT COUNT(*) FROM member")
    club.ask("How many members study anything?")
    assert [step.source for step in club.audit().steps] == ["model"]


def test_a_servers_model_gets_the_look_once_its_guess_is_in_doubt(club, law, model):
    model.will_say(STUDYING.format("Dietetics"), STUDYING.format("Nutrition Science"))
    assert club.ask("How many members study nutrition?").rows == [[1]]
    assert [step.source for step in club.audit().steps] == ["model", "example", "model"]
    assert "Dietetics" not in str(model.prompts[1])


@pytest.mark.parametrize(
    ("replies", "followed"),
    [
        ([query(MAJOR.format("nutri")), STUDYING.format("Nutrition Science")], [True, True]),
        ([STUDYING.format("Nutrition Science")], [False, True]),
    ],
)
def test_the_audit_says_which_steps_were_followed(club, law, model, tmp_path, replies, followed):
    model.will_say(*replies)
    club.ask("How many members study Nutrition Science?")
    [shown] = [example for example in club.audit().examples if example.id == law.id]
    assert [step.followed for step in shown.steps] == followed
    line = f"{'Followed' if followed[0] else 'Skipped'} step 1: SELECT major_name"
    assert line in invoke("-C", club.root, "audit").stdout
    invoke("-C", club.root, "audit", "--html", tmp_path / "audit.html")
    assert line in (tmp_path / "audit.html").read_text()


def test_asked_again_without_an_example_the_model_gets_none_of_its_looks(club, law, model, tmp_path):
    (weights := tmp_path / "model.gguf").write_text("weights")
    model.identity = ModelIdentity(name=str(weights), path=str(weights), sha256=checksum(weights))
    model.can_fork, model.replies = True, [STUDYING.format("Nutrition Science")] * 30
    club.ask("How many members study nutrition?", k=1)
    model.prompts.clear()
    club.audit(counterfactual=True)
    assert ["LIKE '%Nutrition%'" in str(prompt) for prompt in (model.prompts[0], model.prompts[-1])] == [
        True,
        False,
    ]
