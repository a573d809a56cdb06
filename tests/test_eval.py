import json
import re
from pathlib import Path

import pytest

from conftest import query, run_sql

LARGEST = "SELECT city_name FROM city ORDER BY population DESC LIMIT 1"
COUNT = "SELECT count(*) FROM city"
TWO = [{"question": "Which city is largest?", "sql": LARGEST}, {"question": "How many cities?", "sql": COUNT}]


def saved(records, name="questions.json"):
    Path(name).write_text(json.dumps(records))
    return name


def answers(*queries):
    return [reply for sql in queries for reply in (query(sql), "Final Answer: as shown")]


def cities_in(state):
    return f"Which cities are in {state}?", f"SELECT city_name FROM city WHERE state_name = '{state}'"


def right(contender):
    return {metric: score["right"] for metric, score in contender["metrics"].items()}


@pytest.fixture
def score(cli):
    def run(records, predicted, *options, status=0):
        files = saved(records), "--predictions", saved(predicted, "predicted.json")
        return cli("eval", *files, *options, status=status)

    return run


def test_questions_go_through_the_product_and_can_be_audited(cli, model, workspace):
    typed = workspace.query(COUNT)
    model.will_say(*answers(LARGEST.replace("city_name", "population, city_name"), COUNT))
    [contender] = cli("eval", saved(TWO), "--json")["contenders"]
    assert right(contender) == {"tolerant": 2, "strict": 1, "set": 1, "exact": 1}
    assert contender["median_usage"]["prompt_tokens"] > 0

    assert cli("audit", contender["outcomes"][0]["run_id"], "--json")["rows"] == [[2304580, "houston"]]
    assert [run["run_id"] for run in cli("runs", "list", "--json")] == [typed.run_id]
    assert cli("audit", "--json")["run_id"] == typed.run_id
    assert len(cli("runs", "list", "--eval", "--json")) == 2
    assert workspace.examples() == []


def test_each_question_is_decided_by_the_gold_that_it_has(cli, model):
    records = [TWO[1], {"question": "Largest city?", "keywords": ["Houston", 2304580]}]
    records.append({"question": "Smallest city?", "answer": "It is Buffalo."})
    model.will_say(
        *answers(COUNT),
        query(LARGEST.replace(" FROM", ", population FROM")),
        "Final Answer: houston has 2,304,580",
        *answers(LARGEST),
    )
    report = cli("eval", saved(records), "--json")
    assert report["decided_by"] == ["tolerant", "keywords"]
    assert [outcome["right"] for outcome in report["contenders"][0]["outcomes"]] == [True, True, False]


def test_a_failing_gold_query_is_left_out_and_not_asked(cli, model):
    model.will_say(*answers(COUNT))
    report = cli("eval", saved([{"question": "Bad?", "sql": "SELECT nope FROM city"}, TWO[1]]), "--json")
    assert (report["questions"], report["contenders"][0]["overall"]["total"]) == (1, 1)
    assert "nope" in report["left_out"][0]["reason"]


def test_nothing_scored_is_a_failure(score):
    result = score([{"question": "Bad?", "sql": "SELECT nope"}], ["SELECT nope"], status=1)
    assert "every gold query failed" in result.stderr


def test_alternatives_and_double_quoted_strings_count(score):
    gold = {"question": "Ohio?", "sql": COUNT, "sql_alternatives": [cities_in("ohio")[1].replace("'", '"')]}
    [contender] = score([gold], [cities_in("ohio")[1]], "--json")["contenders"]
    assert right(contender) == {"tolerant": 1, "strict": 1, "set": 1, "exact": 1}


@pytest.mark.parametrize("predicted", ["DELETE FROM city", "SELECT nope", ""])
def test_a_failed_prediction_is_wrong_even_where_gold_is_empty(score, atlas, predicted):
    records = [{"question": "None?", "sql": "SELECT 1 FROM city WHERE 0"}, TWO[1]]
    report = score(records, [predicted, COUNT], "--json")
    assert set(right(report["contenders"][0]).values()) == {1}
    assert "no rows" in report["warnings"][0] and run_sql(atlas, COUNT) == [(4,)]


def test_whole_results_are_compared_past_max_rows(score, monkeypatch):
    monkeypatch.setenv("NL2SQL_MAX_ROWS", "2")
    numbers = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {}) SELECT {} FROM n"
    records = [{"question": "N?", "sql": numbers.format(limit, "i")} for limit in (50, 100_001)]
    report = score(records, [numbers.format(50, "min(i, 49)"), COUNT], "--json")
    assert report["contenders"][0]["overall"]["right"] == 0
    assert "100,000 rows" in report["left_out"][0]["reason"]


def test_settings_are_compared_on_the_same_questions(cli, model):
    Path("terse.txt").write_text("Be terse. {{ schema }}")
    model.will_say(*answers(LARGEST, LARGEST, COUNT, COUNT, *[LARGEST, COUNT] * 4))
    options = ("--instructions", "default,terse.txt", "--retrieval", "masked,none", "-k", 1, "-k", 2)
    contenders = cli("eval", saved(TWO), *options, "--json")["contenders"]
    assert [(c["name"], c["won"], c["lost"]) for c in contenders] == [
        ("scripted, default, masked, k=1", None, None),
        ("scripted, default, masked, k=2", 1, 1),
        ("scripted, default, none", 1, 0),
        ("scripted, terse.txt, masked, k=1", 1, 0),
        ("scripted, terse.txt, masked, k=2", 1, 0),
        ("scripted, terse.txt, none", 1, 0),
    ]
    assert [len(c["outcomes"][0]["examples"]) for c in contenders] == [1, 2, 0] * 2
    asked = zip(model.prompts, model.numbers, strict=True)
    firsts = [prompt for prompt, variant in asked if prompt[-1].kind == "question" and not variant]
    assert [prompt[0].text.startswith("Be terse") for prompt in firsts] == [False] * 6 + [True] * 6


@pytest.mark.parametrize(
    ("example", "sql", "question", "adapted"),
    [
        (*cities_in("texas"), *cities_in("new york")),
        (
            "Top 2 cities over 1,000.5?",
            f"{COUNT} WHERE population > 1000.5 LIMIT 2",
            "Top 3 cities over 2?",
            f"{COUNT} WHERE population > 2 LIMIT 3",
        ),
        (
            "Is houston in texas?",
            f"{COUNT} WHERE city_name LIKE '%houston%' AND state_name = \"texas\"",
            "In Ohio, is Buffalo?",
            f"{COUNT} WHERE city_name LIKE '%buffalo%' AND state_name = 'ohio'",
        ),
    ],
)
def test_the_baseline_puts_the_values_in_with_no_model(cli, workspace, example, sql, question, adapted):
    workspace.add(example, sql)
    [baseline] = cli("eval", saved([{"question": question, "sql": adapted}]), "--model", "none", "--json")[
        "contenders"
    ]
    assert (baseline["kind"], baseline["outcomes"][0]["predicted"]["sql"]) == ("baseline", adapted)


def test_a_test_question_among_the_examples_is_a_warning(cli, model, workspace):
    added = workspace.add("how many CITIES", COUNT)
    model.will_say(*answers(LARGEST, COUNT))
    report = cli("eval", saved(TWO), "--json")
    assert added.id in report["warnings"][0]
    assert [contender["kind"] for contender in report["contenders"]] == ["model", "baseline"]


@pytest.mark.parametrize("retrieval", ["masked", "plain", "static"])
@pytest.mark.parametrize("pinned", [False, True])
def test_a_left_out_example_is_invisible(cli, model, workspace, traces, retrieval, pinned):
    secret = "SELECT count(*) AS giveaway FROM city"
    added = workspace.add("How many cities?", secret, pinned=pinned)
    (traces / "copy.txt").write_text(workspace.example(added.id).text.replace("cities?", "CITIES"))
    workspace.add(*cities_in("texas"))
    model.will_say(*answers(secret, secret, COUNT))
    report = cli("eval", "--leave-one-out", "--retrieval", retrieval, "--json")

    assert not any("giveaway" in part.text for prompt in model.prompts[0:4:2] for part in prompt)
    asked, baseline = (contender["outcomes"][0] for contender in report["contenders"])
    assert asked["support"] == "unverified" and baseline["right"] is False
    assert report["warnings"] == [] and len(workspace.examples()) == 3


def test_a_resume_asks_only_what_is_left(cli, model):
    model.will_say(*answers(LARGEST), KeyboardInterrupt())
    assert "--resume" in cli("eval", saved(TWO), status=1).stderr
    model.will_say(*answers(COUNT))
    assert cli("eval", saved(TWO), "--resume", "--json")["contenders"][0]["overall"]["right"] == 2
    assert len(model.prompts) == 5


@pytest.mark.parametrize(
    "change", ["k", "setting", "template", "example", "help", "data", "model", "hiding", "no resume"]
)
def test_a_resume_never_mixes_conditions(cli, model, workspace, atlas, monkeypatch, change):
    Path("mine.txt").write_text("{{ schema }}")
    command = ["eval", saved(TWO), "--limit", 1, "--instructions", "mine.txt", "--json", "--resume"]
    model.will_say(*answers(LARGEST, COUNT))
    assert cli(*command)["contenders"][0]["overall"]["right"] == 1
    {
        "k": lambda: command.extend(["-k", 1]),
        "setting": lambda: monkeypatch.setenv("NL2SQL_MAX_STEPS", "2"),
        "template": lambda: Path("mine.txt").write_text("Tables: {{ schema }}"),
        "example": lambda: workspace.add(*cities_in("ohio")),
        "help": lambda: (workspace.root / "help.yaml").write_text("about: An atlas."),
        "data": lambda: run_sql(atlas, "DELETE FROM river"),
        "model": lambda: setattr(model, "identity", model.identity.model_copy(update={"sha256": "new"})),
        "hiding": lambda: command.append("--leave-one-out"),
        "no resume": command.pop,
    }[change]()
    assert cli(*command)["contenders"][0]["overall"]["right"] == 0


def test_a_sample_is_seeded(score, monkeypatch):
    def drawn():
        records = [{"question": f"Count {n}?", "sql": COUNT} for n in range(30)]
        report = score(records, [COUNT] * 30, "--sample", 5, "--json")
        return [outcome["question"] for outcome in report["contenders"][0]["outcomes"]]

    first = drawn()
    assert len(first) == 5 and drawn() == first
    monkeypatch.setenv("NL2SQL_SEED", "1")
    assert drawn() != first


@pytest.mark.parametrize(
    ("bar", "status"), [("50", 0), ("0.5", 0), ("51%", 1), ("0.51", 1), ("101", 2), ("nan", 2)]
)
def test_fail_under(score, bar, status):
    assert ("1/2 50%" in score(TWO, [COUNT, COUNT], "--fail-under", bar, status=status).stdout) == (
        status < 2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--judge-model", "smoll"], "no model called 'smoll'"),
        (["--instructions", "default,missing.txt"], "Cannot read"),
        (["--metric", "keywords"], "no question can be scored that way"),
        (["--html", "nowhere/report.html"], "its folder is missing"),
        (["--html", "questions.json"], "one of the files to read"),
        (["--html", "atlas.sqlite"], "is the database"),
        (["--baseline"], "needs stored examples"),
    ],
)
def test_a_mistake_shows_before_anything_is_asked(cli, model, options, message):
    assert message in cli("eval", saved(TWO), *options, status=1).stderr
    assert model.prompts == []


def test_a_question_with_no_gold_needs_the_sql_judge(cli, model):
    file = saved([{"question": "How many cities?"}])
    assert "record 1: How many cities?" in cli("eval", file, status=1).stderr
    model.will_say(*answers(COUNT), "Yes")
    report = cli("eval", file, "--judge", "sql", "--json")
    assert right(report["contenders"][0]) == {"sql_judge_referenced": 1}
    assert "Nothing here tests scripted as a judge" in report["warnings"][0]


def test_answers_are_worded_from_both_results_and_judged(score, model):
    model.will_say("Houston.", "Four.", "Four cities.", "No", "Perhaps")
    options = ("--judge-model", "smol-135m", "--judge", "answer")
    report = score(TWO, [COUNT, COUNT], *options, "--json")
    shown = [prompt[-1].text for prompt in model.prompts]
    assert "houston" in shown[0] and "houston" not in shown[1]
    assert "Reference: Houston.\nCandidate: Four." in shown[3]
    judged = report["contenders"][0]["metrics"]["answer"]
    assert (judged["right"], judged["unreadable"], judged["total"]) == (0, 1, 2)

    again = score(TWO, [COUNT, COUNT], *options, "--resume").stdout
    assert "1 unreadable" in again and "A model's verdicts (scripted)" in again


def test_the_sql_judge_sees_the_chosen_schema_and_no_gold(score, model):
    model.will_say("Yes", "Yes", "No")
    report = score(TWO[:1], [COUNT], "--judge", "sql", "--judge-schema", "none,referenced,all", "--json")
    tables = [re.findall(r"Table: (\w+)", prompt[-1].text) for prompt in model.prompts]
    assert tables == [[], ["city"], ["state", "city", "river"]]
    assert not any(LARGEST in message.text for prompt in model.prompts for message in prompt)
    assert [(a["metric"], a["false_positives"]) for a in report["agreement"]] == [
        ("sql_judge_referenced", 1),
        ("sql_judge_all", 0),
        ("sql_judge_none", 1),
    ]


@pytest.mark.parametrize(("verdicts", "kappa"), [(["No", "Yes"] * 4, 1), (["Yes"] * 8, 0)])
def test_a_judge_is_scored_on_recorded_results(cli, model, verdicts, kappa):
    recorded = {"sql": "SELECT a FROM elsewhere", "predicted_sql": "SELECT b FROM elsewhere"}
    records = [
        {
            "question": f"Q{n}?",
            "gold_result": "| 1 |",
            "predicted_result": "| 2 |",
            "Expert": n % 2,
            **recorded,
        }
        for n in range(8)
    ]
    model.will_say(*["One.", "Two."] * 8, *verdicts)
    report = cli("eval", saved(records), "--labels", "expert", "--judge", "answer", "--json")
    assert [(found["against"], found["kappa"]) for found in report["agreement"]] == [("expert", kappa)]
    assert any("no better than chance" in warning for warning in report["warnings"]) == (kappa == 0)


def test_the_page_shows_each_miss_as_text(cli, model, workspace, atlas):
    run_sql(atlas, "UPDATE city SET city_name = '<script>x</script>' WHERE population > 2e6")
    workspace.add("Which city is smallest?", LARGEST.replace("DESC", "ASC"))
    model.will_say(query("SELECT '<img src=x>' FROM river"), "Final Answer: <b>\x1b[2J", *answers(COUNT))
    cli("eval", saved(TWO), "--no-baseline", "--html", "report.html")
    page = Path("report.html").read_text()
    for shown in (
        "Which city is largest?",
        LARGEST,
        "&lt;script&gt;x",
        "&lt;img src=x&gt;",
        "smallest?",
        "<svg",
    ):
        assert shown in page
    assert "How many cities?" not in page and not re.search("<script|<img|<b>|https?:", page)


def test_a_miss_without_an_answer_shows_what_the_model_tried(cli, model, workspace):
    broken = "SELECT mayor FROM city"
    model.will_say(*[query(broken)] * workspace.settings.max_steps)
    report = cli("eval", saved(TWO[:1]), "--html", "report.html", "--json")
    [tried] = report["contenders"][0]["outcomes"][0]["failed_queries"]
    assert tried["sql"] == broken and "no column mayor" in tried["error"]
    assert Path("report.html").read_text().count(broken) == 1
