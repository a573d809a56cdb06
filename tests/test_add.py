import re
import sys
from datetime import date

import pytest

from conftest import query, run_sql, trace_text
from nl2sql.curation.intake import Options
from nl2sql.errors import InputError, ModelError

COUNT = "SELECT count(*) FROM city"
TEXAN = "SELECT city_name FROM city WHERE state_name = 'texas'"


def only_trace(workspace):
    [example] = workspace.examples()
    return example.trace


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """Makes EDITOR a program that replaces one text with another."""

    def use(old, new):
        script = tmp_path / "editor.py"
        script.write_text(
            "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
            f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
        )
        monkeypatch.setenv("EDITOR", f"{sys.executable} {script}")

    return use


def test_a_pair_is_stored_with_its_origin_and_date_and_no_rows(cli, workspace):
    cli("add", "--question", "Cities of Texas?", "--sql", TEXAN, "--tag", "a,b", "--pin")
    assert workspace.examples()[0].text == (
        f"---\ntags: [a, b]\npinned: true\norigin: typed\nadded: {date.today()}\n"
        "column_types: {city.city_name: text, city.state_name: text}\n---\n"
        + trace_text("Cities of Texas?", TEXAN)
    )


def test_rows_are_written_only_on_request(workspace):
    workspace.add("Cities of Texas?", TEXAN, observations=True)
    assert only_trace(workspace).steps[0].observation == '[{"city_name": "houston"}, {"city_name": "austin"}]'


def test_files_and_standard_input_may_hold_several_traces(cli, tmp_path):
    (tmp_path / "two.txt").write_text(trace_text("One?", COUNT) + trace_text("Two?", COUNT))
    assert len(cli("add", "two.txt", "--json")) == 2
    cli("add", stdin=trace_text("Three?", COUNT))
    cli("add", "-", "--encoding", "utf-16", stdin=trace_text("Où?", COUNT).encode("utf-16"))
    assert {e["question"] for e in cli("examples", "list", "--json")} == {"One?", "Two?", "Three?", "Où?"}


def test_broken_sql_is_refused_with_file_line_and_lesson(cli, tmp_path, traces):
    (tmp_path / "two.txt").write_text(
        trace_text("One?", COUNT) + trace_text("Two?", 'SELECT "populaton" FROM city')
    )
    error = cli("add", "two.txt", status=1).stderr
    assert "two.txt, line 6: There is no column populaton. Closest: city.population" in error
    assert not list(traces.iterdir())


def test_a_file_that_does_not_decode_names_the_flag(cli, tmp_path):
    (tmp_path / "latin.txt").write_bytes(trace_text("Où?", COUNT).encode("cp1252"))
    assert re.search("latin.txt.*--encoding", cli("add", "latin.txt", status=1).stderr)
    assert "no text encoding" in cli("add", "latin.txt", "--encoding", "klingon", status=1).stderr


@pytest.mark.parametrize(
    ("steps", "warning"),
    [
        (query(TEXAN.replace("texas", "Texas")), "no rows"),
        (query(COUNT) + '\nObservation: [{"n": 5}]', "contradicts"),
        (query(COUNT) + "\nObservation: 5 cities", "contradicts"),
        (query(COUNT) + "\nObservation: []", "contradicts"),
        (query(TEXAN) + '\nObservation: [["dallas"]]', "contradicts"),
        (query(TEXAN) + "\nObservation: Dallas", "contradicts"),
        ("Action: tables\nObservation: city, lake", "contradicts"),
        (query(COUNT) + "\nFinal Answer: 5", "Final Answer mentions"),
        (query(COUNT) + '\nObservation: [{"n": 4}]\nFinal Answer: There are 4.', None),
        (query(TEXAN) + '\nObservation: [{"city_name": "austin"}]', None),
        (query(TEXAN) + "\nObservation: Houston and Austin", None),
        (query("SELECT avg(area) FROM state") + "\nObservation: [317685.17]", None),
        ('Action: tables\nObservation: ["city", "river"]', None),
    ],
)
def test_an_empty_result_or_a_false_observation_is_a_warning(cli, steps, warning):
    [added] = cli("add", "--json", stdin=f"Question: Which?\n{steps}")
    assert [warning in text for text in added["warnings"]] == ([True] if warning else [])


def test_no_check_serves_a_database_out_of_reach(cli, atlas, workspace):
    atlas.unlink()
    assert "--no-check" in cli("add", "--question", "Cities?", "--sql", COUNT, status=1).stderr
    cli("add", "--question", "Cities?", "--sql", COUNT, "--no-check")
    assert cli("search", "Cities?", "--json")[0]["sql"] == only_trace(workspace).sql == COUNT


def test_an_example_is_kept_when_the_embedder_fails(workspace, monkeypatch, caplog):
    def fail(*_):
        raise ModelError("No network.")

    monkeypatch.setattr("nl2sql.embedding.embedder.SentenceEmbedder.embed", fail)
    workspace.add("Cities?", COUNT)
    assert only_trace(workspace).sql == COUNT
    assert "not indexed yet" in caplog.text


@pytest.mark.parametrize("sql", [TEXAN.lower() + " ;", TEXAN.replace(" ", "\n  "), TEXAN.replace("'", '"')])
def test_the_same_example_again_succeeds_and_says_so(cli, workspace, sql):
    first = workspace.add("Cities of Texas?", TEXAN)
    assert (
        f"Already stored as {first.id}"
        in cli("add", "--question", " cities  OF texas ?", "--sql", sql).stdout
    )
    assert only_trace(workspace).sql == TEXAN


def test_other_sql_is_a_conflict_and_replace_keeps_the_id(workspace):
    first = workspace.add("Cities of Texas?", TEXAN, tags=["kept"])
    other = TEXAN.replace("texas", "Texas")
    with pytest.raises(InputError) as raised:
        workspace.add("Cities of Texas?", other)
    assert all(text in str(raised.value) for text in (TEXAN, other, first.id, "--replace"))
    replaced = workspace.add("Cities of Texas?", other, replace=True)
    assert (replaced.id, replaced.outcome) == (first.id, "replaced")
    assert (only_trace(workspace).sql, only_trace(workspace).tags) == (other, ["kept"])


def test_a_duplicate_does_not_drop_new_tags_silently(workspace):
    workspace.add("Cities?", COUNT)
    assert "--replace" in workspace.add("Cities?", COUNT, tags=["new"]).warnings[0]
    workspace.add("Cities?", COUNT, tags=["new"], replace=True)
    assert only_trace(workspace).tags == ["new"]


def test_any_question_gets_a_safe_name_of_its_own(workspace, traces, monkeypatch):
    monkeypatch.setattr("secrets.token_hex", lambda size: "00" * size)
    (traces / "EXAMPLE-0000.txt").write_text(trace_text("Mine", COUNT))
    questions = ["../../etc/passwd", "CON", "有多少城市？", "Сколько городов?", "🙂", "é" * 1000, "a\0b\nc"]
    for question in questions:
        assert re.fullmatch("[a-z0-9-]{1,70}", workspace.add(question, COUNT).id)
    assert len({file.name.lower() for file in traces.iterdir()}) == len(questions) + 1
    assert {example.question for example in workspace.examples()} == {"Mine", *questions}


def test_asking_stores_nothing_and_a_run_is_added_without_its_detours(cli, workspace, model):
    model.will_say(
        "Thought: Look first.\nAction: schema\nAction Input: city",
        query("SELECT nothing FROM city"),
        query(TEXAN.replace("texas", "Texas")),
        "Thought: I saw houston.\n" + query(TEXAN),
        "Final Answer: houston and austin",
    )
    run_id = workspace.ask("Cities of Texas?").run_id
    assert workspace.examples() == []
    cli("add", "--run", "last")
    trace = only_trace(workspace)
    assert [(step.thought, step.input) for step in trace.steps] == [("Look first.", "city"), ("", TEXAN)]
    assert trace.origin == f"run {run_id}"
    assert "houston" not in workspace.examples()[0].text
    cli("add", "--run", run_id, "--observations", "--replace")
    assert only_trace(workspace).answer == "houston and austin"


def test_a_run_can_be_corrected(cli, workspace, model):
    model.will_say("Final Answer: I cannot answer that.")
    workspace.ask("Cities of Texas?")
    assert "--sql" in cli("add", "--run", "last", status=1).stderr
    cli("add", "--run", "last", "--sql", TEXAN)
    assert (only_trace(workspace).question, only_trace(workspace).sql) == ("Cities of Texas?", TEXAN)


def test_a_typed_query_needs_a_question(cli, workspace):
    workspace.query(COUNT)
    assert "--question" in cli("add", "--run", "last", status=1).stderr
    cli("add", "--run", "last", "--question", "Cities?")
    assert only_trace(workspace).sql == COUNT


BLANK = "Question:\nThought:\nAction: sql-query\nAction Input:"


def test_the_editor_opens_on_a_template(cli, workspace, editor):
    editor("nothing", "changes")
    assert "Nothing was changed" in cli("add").stderr
    editor(BLANK, trace_text("Cities?", COUNT))
    cli("add")
    assert (only_trace(workspace).sql, only_trace(workspace).origin) == (COUNT, "editor")
    assert not list((workspace.root / "drafts").iterdir())


def test_text_typed_in_the_editor_survives_a_refusal(cli, workspace, editor):
    editor(BLANK, trace_text("Cities?", "SELECT * FROM citty"))
    error = cli("add", status=1).stderr
    [draft] = (workspace.root / "drafts").iterdir()
    assert str(draft) in error
    assert "FROM citty" in draft.read_text()


def test_a_refused_edit_changes_nothing_and_can_be_resumed(cli, workspace, editor):
    added = workspace.add("Cities?", COUNT)
    editor("FROM city", "FROM rivr\n# my remark")
    cli("examples", "edit", added.id, status=1)
    assert only_trace(workspace).sql == COUNT
    editor("rivr", "river")
    cli("examples", "edit", added.id[:4])
    assert workspace.example(added.id).text.endswith("FROM river\n# my remark\n")


def test_an_edit_cannot_make_a_conflict_or_undo_another_change(cli, workspace, editor, traces):
    workspace.add("Rivers?", "SELECT count(*) FROM river")
    added = workspace.add("Cities?", COUNT)
    editor("Cities?", "Rivers?")
    assert "already asks" in cli("examples", "edit", added.id, status=1).stderr
    with pytest.raises(InputError, match="changed by something else"):
        workspace._parts.intake.edit(
            f"{added.id}.txt", b"older text", trace_text("Towns?", COUNT), "draft", Options()
        )


def test_an_edit_cannot_make_a_file_too_large_to_read(cli, workspace, editor):
    added = workspace.add("Cities?", COUNT)
    editor("Action:", f"# {'x' * 100_000}\nAction:")
    assert "larger than the limit" in cli("examples", "edit", added.id, status=1).stderr


def test_a_broken_file_can_be_mended_or_removed(cli, workspace, editor, traces):
    for name in ("one", "two"):
        (traces / f"{name}.txt").write_text("Question: Tables?\nAction: tbles")
    editor("tbles", "tables")
    cli("examples", "edit", "one")
    cli("examples", "rm", "two")
    assert cli("examples", "check", "--json") == []


def test_rm_needs_a_whole_id_and_removes_all_or_none(cli, workspace):
    added = workspace.add("Cities?", COUNT)
    for wrong in (added.id[:4], "../nl2sql.toml", "builtin:join"):
        cli("examples", "rm", added.id, wrong, status=1)
    assert len(workspace.examples()) == 1
    cli("examples", "rm", added.id)
    assert workspace.examples() == []


def test_check_reports_what_a_changed_database_broke(cli, workspace, atlas, traces):
    broken = workspace.add("Rivers?", "SELECT length FROM river")
    empty = workspace.add("Cities of Texas?", TEXAN)
    (traces / "a.txt").write_text(trace_text("States?", "SELECT * FROM state"))
    assert cli("examples", "check", "--json") == []
    run_sql(atlas, "ALTER TABLE river RENAME length TO km; DELETE FROM city")
    (traces / "b.txt").write_text(trace_text("states", "SELECT capital FROM state"))
    (traces / "c.txt").write_text("Nonsense")
    findings = {(finding["kind"], finding["id"]) for finding in cli("examples", "check", "--json", status=1)}
    assert findings == {("broken", broken.id), ("empty", empty.id), ("conflict", "b"), ("broken", None)}
