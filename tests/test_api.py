import csv
import io
import json
import re

import openpyxl
import pytest

from conftest import run_sql, trace_text
from nl2sql.web.wording import word_run
from page_server import asking, eventually, hold, serving

QUESTION = "How many cities are there?"
COUNT = "SELECT count(*) FROM city"


@pytest.fixture
def api(workspace, model):
    with serving(workspace) as client:
        yield client


def ask(api, question=QUESTION):
    return api.post("/ask", json={"question": question}).json()


def add(api, question=QUESTION, sql=COUNT, **more):
    return api.post("/examples", json={"question": question, "sql": sql, **more})


def failure(response):
    return response.status_code, response.json()["error"]


def test_routes_give_what_the_commands_do(api, model, cli):
    example = add(api, "How many rivers are there?", "SELECT count(*) FROM river", tags=["t"]).json()["id"]
    model.will_say(COUNT, COUNT)
    answer = ask(api)
    assert (answer["rows"], list(answer)) == ([[4]], list(cli("ask", QUESTION, "--json")))
    run = answer["run_id"]
    marked = api.put(f"/runs/{run}/mark", json={"mark": "right"}).json()
    assert marked == cli("runs", "mark", run, "right", "--json")
    for path, command in {
        f"/runs/{run[:8]}": ["audit", run],
        f"/runs/{run}?rows=true": ["audit", run, "--rows"],
        "/runs?mark=right": ["runs", "list", "--mark", "right"],
        "/examples?tag=t": ["examples", "list", "--tag", "t"],
        f"/examples/{example}": ["examples", "show", example],
        "/search?question=rivers&k=2": ["search", "rivers", "-k", "2"],
        "/suggestions": ["examples", "suggest"],
    }.items():
        assert api.get(path).json() == cli(*command, "--json") != [], path
    queried = api.post("/query", json={"sql": COUNT}).json()
    assert queried | {"run_id": ""} == cli("db", "query", COUNT, "--json") | {"run_id": ""}


def test_steps_stream_in_before_the_answer(api, model):
    model.will_say("Action: tables", COUNT)
    with asking(api, QUESTION) as events:
        started, *steps, done = events
    assert (started["event"], done["event"], done["result"]["rows"]) == ("started", "done", [[4]])
    assert [event["step"]["action"] for event in steps] == ["tables", "sql-query"]


def test_the_queue_is_bounded_and_tells_each_their_place(api, model, cli):
    released = hold(model)
    model.will_say(COUNT, "SELECT count(*) FROM state")
    with (
        asking(api, QUESTION) as first,
        asking(api, "How many rivers are there?") as second,
        asking(api, "How many states are there?") as third,
    ):
        jobs = [next(first), next(second), next(third)]
        assert [job["place"] for job in jobs] == [0, 1, 2]
        refused = api.post("/ask", json={"question": QUESTION})
        assert (refused.status_code, int(refused.headers["Retry-After"]) > 0) == (429, True)

        # Meanwhile, the other routes and the command line go on.
        assert add(api, "Name the rivers", "SELECT river_name FROM river").json()["outcome"] == "added"
        assert cli("ask", "Name the rivers", "--json")["rows"] == [["ohio"], ["wabash"]]

        assert api.delete(f"/jobs/{jobs[1]['job_id']}").status_code == 204
        assert list(second) == [{"event": "error", "status": 409, "error": "Cancelled before it started."}]
        assert next(third)["place"] == 1
        released.set()
        assert [list(events)[-1]["result"]["rows"] for events in (first, third)] == [[[4]], [[3]]]
    assert not api.get("/runs?containing=many rivers").json()
    assert api.delete(f"/jobs/{jobs[0]['job_id']}").status_code == 404


@pytest.mark.parametrize("how", ["cancel", "go away", "stop the server"])
def test_a_running_question_is_stopped_and_leaves_a_true_record(api, model, workspace, how):
    hold(model)
    with asking(api, QUESTION) as events:
        job_id = next(events)["job_id"]
        if how == "cancel":
            api.delete(f"/jobs/{job_id}")
        api.server.should_exit = how == "stop the server"
        if how != "go away":
            assert list(events)[-1]["result"]["reason"] == "Cancelled."
    eventually(lambda: workspace.runs() and workspace.audit().reason == "Cancelled.")
    assert (workspace.audit().status, workspace.audit().question) == ("failed", QUESTION)


def test_a_fault_in_one_question_does_not_stop_the_next(api, model):
    model.will_say(ZeroDivisionError("private detail"), COUNT)
    status, message = failure(api.post("/ask", json={"question": QUESTION}))
    assert (status, "private" in message) == (500, False)
    assert ask(api)["rows"] == [[4]]


def test_another_query_for_a_stored_question_needs_consent(api):
    first = add(api).json()
    status, message = failure(add(api, sql="SELECT count(*) FROM state"))
    assert (status, COUNT in message, "--" in message) == (409, True, False)
    assert add(api, sql="SELECT count(*) FROM state", replace=True).json()["id"] == first["id"]
    assert ask(api)["rows"] == [[3]]


def test_an_edit_is_checked_and_never_undoes_another(api, traces):
    before = f"Question: {QUESTION}\r\n# Checked twice.\r\nAction: sql-query\r\nAction Input: {COUNT}\r\n"
    (traces / "cities.txt").write_bytes(before.encode("utf-8-sig"))
    assert api.get("/examples/cities").json()["text"] == before

    def edit(table):
        return api.put("/examples/cities", json={"before": before, "text": before.replace("city", table)})

    assert (edit("nowhere").status_code, edit("state").status_code, edit("river").status_code) == (
        400,
        200,
        409,
    )
    assert (traces / "cities.txt").read_bytes().decode() == before.replace("city", "state")
    assert api.delete("/examples/cit").status_code == 404
    assert api.delete("/examples/cities").json() == {"removed": ["cities"]}


def test_questions_to_try_come_from_the_store_and_then_from_suggestions(api):
    suggestion = api.get("/suggestions").json()[0]
    assert api.get("/questions").json()[0] == suggestion["question"]
    add(api, "Count the towns")
    questions = api.get("/questions?limit=3").json()
    assert (questions[0], len(questions)) == ("Count the towns", 3)


def test_the_record_names_the_tables_given_when_the_schema_was_too_large(workspace):
    run = workspace.audit(workspace.query(COUNT).run_id)
    assert "Schema" not in word_run(run, workspace).facts
    run.given_tables = {"city": ["city_name", "population"], "river": ["length"]}
    assert word_run(run, workspace).facts["Schema"].endswith("city (2 columns), river (1 column)")


def test_downloads_are_whole_and_their_cells_stay_text(workspace, atlas):
    run_sql(atlas, "INSERT INTO city VALUES ('=1+1', -5, 'ohio'), ('São Paulo', 7, 'ohio')")

    def download(sql, what):
        run = api.post("/query", json={"sql": sql}).json()["run_id"]
        response = api.get(f"/runs/{run}/{what}.csv")
        assert response.content.startswith("\ufeff".encode())
        return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"))))

    with serving(workspace, max_rows=2) as api:
        rows = download("""SELECT city_name AS "@name", population FROM city ORDER BY 2""", "rows")
        assert (rows[:3], len(rows)) == ([["'@name", "population"], ["'=1+1", "-5"], ["São Paulo", "7"]], 7)
        assert api.get("/runs/last/wording").json()["warnings"][0].endswith("The download has them all.")
        records = download(f"{COUNT} WHERE state_name = 'ohio'", "records")
        assert [row[0] for row in records] == ["city_name", "columbus", "'=1+1", "São Paulo"]
        book = api.get("/runs/last/records.xlsx")
        assert book.headers["Content-Disposition"].endswith('-records.xlsx"')
        cells = list(openpyxl.load_workbook(io.BytesIO(book.content)).active.values)
        assert [row[:2] for row in cells[2:]] == [("=1+1", -5), ("São Paulo", 7)]


def test_bad_requests_get_a_message_with_no_command_in_it(api):
    union = api.post("/query", json={"sql": f"{COUNT} UNION SELECT 1"}).json()["run_id"]
    as_json = {"Content-Type": "application/json"}
    for response, status, cause in [
        (api.post("/ask", json={"question": " "}), 400, "empty"),
        (api.post("/ask", json={"question": "x" * 2001}), 400, "2,000"),
        (api.post("/ask", json={"question": "x", "model": "other"}), 422, "model"),
        (api.post("/ask", data={"question": "x"}), 422, "Content-Type"),
        (api.post("/ask", content=b"{", headers=as_json), 422, "JSON"),
        (api.post("/ask", json={"question": "x" * 1_000_001}), 413, "1 MB"),
        (api.post("/ask", content=iter([b" " * 600_000] * 2), headers=as_json), 413, "1 MB"),
        (api.post("/query", json={"sql": "DELETE FROM city"}), 400, "read"),
        (api.get("/runs/last/rows.csv"), 400, "no answer"),
        (api.post("/runs/last/influence"), 400, "no answer"),
        (api.get(f"/runs/{union}/records.csv"), 400, "UNION"),
        (api.get("/runs/nothing"), 404, "no run"),
        (api.get("/runs?limit=0"), 422, "limit"),
        (api.get("/examples/zzzz"), 404, "no example"),
        (api.post("/examples", json={"run": union}), 400, "no question"),
        (api.post("/examples", content=json.dumps({"question": "\ud800"}), headers=as_json), 400, "SQL"),
    ]:
        got, message = failure(response)
        assert (got, cause in message, "`nl2sql" in message or "--" in message) == (status, True, False), (
            message
        )


def test_a_job_that_is_not_waited_for_names_its_run_at_once(api, model, workspace):
    released = hold(model)
    model.will_say(COUNT)
    accepted = api.post("/ask", json={"question": QUESTION}, headers={"Prefer": "respond-async"})
    run_id, [job] = accepted.json()["run_id"], api.get("/jobs").json()
    assert (accepted.status_code, job["key"], job["state"]) == (202, run_id, "running")
    assert accepted.json()["job_id"] not in str(job)
    released.set()
    eventually(lambda: api.get("/jobs").json()[0]["state"] == "done")
    assert (workspace.audit(run_id).rows, QUESTION in api.get("/jobs").text) == ([[4]], False)


def test_history_finds_words_in_any_order(api, workspace):
    workspace.ask(workspace.add("What was the average length in 2004?", COUNT).question)
    found = [len(api.get("/history", params={"words": w}).json()) for w in ("2004 Average ", "average 2005")]
    assert found == [1, 0]


def test_a_question_that_cannot_be_asked_cannot_be_stored(api, traces):
    long = "Why " * 501
    assert (add(api, long).status_code, "2,000" in add(api, long).text) == (400, True)
    (traces / "old.txt").write_text(before := trace_text(long, COUNT))
    for question, status in ((long + "not", 400), (long, 200)):
        change = {"before": before, "text": trace_text(question, f"{COUNT} WHERE population > 1")}
        assert api.put("/examples/old", json=change).status_code == status


def test_a_note_never_undoes_another_and_never_reaches_what_is_hidden(api, workspace):
    (workspace.root / "help.yaml").write_text("tables: {city: {columns: {population: hidden}}}")

    def note(column, before="", **more):
        given = {"table": "city", "column": column, "key": "about", "value": "New.", "before": before}
        return api.put("/notes", json=given | more).status_code

    assert [note("city_name"), note("city_name"), note("city_name", "New.", value="")] == [204, 409, 204]
    assert [note("population"), note("city_name", key="hidden"), note("city_name", value="x" * 1001)] == [
        400,
        422,
        400,
    ]
    for key, value in (("expression", "population"), ("hidden", False)):
        entry = {"table": "city", "column": "population", "key": key, "value": value}
        assert api.post("/advice", json={"entries": [entry]}).status_code == 409
    shown = api.get("/table?name=city").text + api.get("/advice?table=city").text
    assert ("houston" in shown, "population" in shown, "304" in shown) == (True, False, False)


def test_no_message_that_the_page_can_show_names_a_command_or_a_setting(api, model, grants, tmp_path):
    model.will_say(*["Action: tables", "Action: schema city", "Action: help city"] * 2)
    with serving(grants) as sheets, serving(grants, max_steps=1) as brief:
        (tmp_path / "grants.csv").write_text("a,b\n1,2\n")
        said = [
            brief.get(f"/runs/{ask(brief, 'How many grants?')['run_id']}/wording").json()["reason"],
            *sheets.get(f"/runs/{grants.query('SELECT 1 FROM grants').run_id}/wording").json()["warnings"],
            api.post("/drafts", json={"text": trace_text("A?", COUNT) + trace_text("B?", COUNT)}).json()[
                "error"
            ],
            api.put("/sources?name=a.csv", content=b"a\n1").json()["error"],
            sheets.put("/sources?name=a.csv", content=b"a\n\xe9").json()["error"],
        ]
    assert len(said) == 5
    assert [text for text in said if re.search(r"`|--\w|max_|toml", text)] == []
