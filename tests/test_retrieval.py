import os
from unittest import mock

import pytest

import nl2sql
from conftest import ROOT, run_sql, trace_text
from nl2sql.engines.sqlite.dialect import SQLITE
from nl2sql.examples.example import BUILTIN_FOLDER, builtin_examples
from nl2sql.linking.values import mask

CAPITAL = "SELECT capital FROM state WHERE state_name = 'texas'"


def ids(matches):
    return [match.id for match in matches]


@pytest.mark.parametrize(
    ("question", "masked"),
    [
        ("What is the capital of Texas?", "What is the capital of [state_name]?"),
        ("Is Buffalo in NEW  YORK?", "Is [city_name] in [state_name]?"),
        ("How long is the Ohio river?", "How long is the [river_name] river?"),
        ("How many texans live in the usa?", "How many texans live in the usa?"),
    ],
)
def test_values_are_replaced_by_their_columns(workspace, question, masked):
    assert mask(question, workspace._parts.linker.links(question)) == masked


def test_a_code_that_is_also_a_word_needs_its_capitals(workspace, atlas):
    run_sql(atlas, "CREATE TABLE codes (code TEXT); INSERT INTO codes VALUES ('IN'), ('OR'), ('city')")
    question = "Which city is in IN or OR?"
    assert mask(question, workspace._parts.linker.links(question)) == "Which city is in [code] or [code]?"


def test_masking_finds_the_shape_where_plain_finds_the_value(workspace):
    shape = workspace.add("capital of texas", CAPITAL)
    value = workspace.add("area of new york", "SELECT area FROM state WHERE state_name = 'new york'")
    best = workspace.search("capital of new york")[0]
    assert (best.id, best.similarity) == (shape.id, 1)
    assert workspace.search("capital of new york", retrieval="plain")[0].id == value.id


def test_among_examples_of_one_shape_the_same_values_win(workspace):
    added = {
        state: workspace.add(f"capital of {state}", CAPITAL).id for state in ("texas", "ohio", "new york")
    }
    assert {state: workspace.search(f"capital of {state}", k=1)[0].id for state in added} == added


def test_static_and_none_embed_nothing(workspace, embedded):
    assert ids(workspace.search("Anything", retrieval="static")) == ids(builtin_examples(SQLITE))
    assert workspace.search("Anything", retrieval="none") == workspace.search("Anything", k=0) == []
    assert embedded == []


def test_a_pinned_example_is_always_there_and_takes_no_place(workspace):
    pinned = workspace.add("longest river", "SELECT max(length) FROM river", pinned=True)
    close = workspace.add("capital of texas", CAPITAL)
    assert ids(workspace.search("capital of ohio", k=1)) == [close.id, pinned.id]
    assert ids(workspace.search("capital of ohio", retrieval="none")) == [pinned.id]


def test_tags_filter_before_the_nearest_are_taken(workspace):
    for number in range(5):
        workspace.add(f"capital of texas {number}", CAPITAL)
    tagged = workspace.add("name the capital of texas please", CAPITAL, tags=["Polite"])
    assert ids(workspace.search("capital of texas", k=1, tags=["polite"])) == [tagged.id]
    assert ids(workspace.examples(tags=["POLITE", "other"])) == [tagged.id]


def test_the_index_follows_the_files_and_embeds_only_what_changed(workspace, traces, embedded):
    (traces / "a.txt").write_text(trace_text("longest river", "SELECT 1"))
    (traces / "b.TXT").write_text(trace_text("biggest city", "SELECT 2"))
    assert workspace.search("longest river")[0].id == "a"

    embedded.clear()
    before = (traces / "a.txt").stat()
    (traces / "a.txt").write_text(trace_text("largest state", "SELECT 3"))
    os.utime(traces / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert workspace.search("the largest state", k=1)[0].sql == "SELECT 3"
    assert embedded == ["the largest state", "largest state"]

    embedded.clear()
    (traces / "b.TXT").rename(traces / "c.txt")
    (traces / "a.txt").unlink()
    assert nl2sql.open(workspace.root).search("a biggest city", k=1)[0].id == "c"
    assert (ids(workspace.examples()), embedded) == (["c"], ["a biggest city"])


def test_a_first_search_lists_the_folder_once(workspace):
    added = workspace.add("capital of texas", CAPITAL)
    with nl2sql.open(workspace.root) as fresh, mock.patch("os.scandir", wraps=os.scandir) as scandir:
        assert fresh.search("the capital of ohio")[0].id == added.id
    assert scandir.call_args_list.count(mock.call(workspace.root / "traces")) == 1


def test_an_open_workspace_sees_every_change_to_the_folder(workspace, traces, tmp_path):
    def queries():
        return [example.sql for example in workspace.examples()]

    for sql in ("SELECT 1", "SELECT 2"):
        (traces / "a.txt").write_text(trace_text("Which?", sql))
        assert queries() == [sql]
    traces.rename(tmp_path / "old")
    traces.mkdir()
    assert queries() == []
    (traces / "a.txt").symlink_to(tmp_path / "old" / "a.txt")
    assert queries() == ["SELECT 2"]
    (tmp_path / "old" / "a.txt").write_text(trace_text("Which?", "SELECT 3"))
    assert queries() == ["SELECT 3"]


def test_an_add_embeds_one_question(workspace, embedded):
    workspace.add("longest river", "SELECT max(length) FROM river")
    embedded.clear()
    workspace.add("capital of texas", CAPITAL)
    assert embedded == ["capital of [state_name]"]


def test_another_embedder_means_a_rebuild(workspace, embedded):
    added = workspace.add("capital of texas", CAPITAL)
    embedded.clear()
    assert nl2sql.open(workspace.root, embedder="another").search("the capital of ohio")[0].id == added.id
    assert "capital of [state_name]" in embedded
    assert workspace.search("the capital of ohio")[0].id == added.id


def test_new_values_mask_old_examples(workspace, atlas):
    workspace.add("capital of utah", CAPITAL)
    run_sql(atlas, "INSERT INTO state VALUES ('utah', 'salt lake city', 1, 'usa')")
    assert workspace.search("capital of ohio")[0].similarity == 1


def test_a_large_database_says_that_its_values_are_stale(workspace, atlas, monkeypatch, caplog):
    monkeypatch.setattr("nl2sql.engines.sqlite.engine.SMALL_DATABASE_BYTES", 0)
    run_sql(atlas, "INSERT INTO state VALUES ('utah', 'salt lake city', 1, 'usa')")
    assert workspace._parts.linker.links("utah") == []
    assert "examples reindex" in caplog.text
    workspace.reindex()
    assert workspace._parts.linker.links("utah")[0].column == "state_name"


def test_a_broken_file_is_named_and_skipped(workspace, traces, caplog):
    added = workspace.add("capital of texas", CAPITAL)
    (traces / "bad.txt").write_text("Question: Why?")
    (traces / "latin.txt").write_bytes("Question: Où?".encode("cp1252"))
    (traces / ".#lock.txt").write_text("An editor's own file")
    assert ids(workspace.search("capital of ohio")) == [added.id]
    assert ["bad.txt, line 1" in caplog.messages[0], "latin.txt" in caplog.messages[1]] == [True, True]
    assert len(caplog.messages) == 2


def test_the_built_in_examples_are_true_of_their_database(tmp_path, embedded):
    run_sql(tmp_path / "ferries.sqlite", (BUILTIN_FOLDER / "database.sql").read_text())
    actions = nl2sql.init(tmp_path / "ferries", tmp_path / "ferries.sqlite")._parts.actions
    steps = [step for example in builtin_examples(SQLITE) for step in example.trace.steps]
    assert {step.action for step in steps} == {"tables", "schema", "help", "sql-query"}
    assert [actions.run(step.action, step.input).text for step in steps] == [
        step.observation for step in steps
    ]


def test_the_demo_examples_hold_and_leave_its_test_questions_open(tmp_path, embedded):
    from bench_demo import QUESTIONS

    demo = nl2sql.init(tmp_path / "demo", demo=True)
    assert len(demo.examples()) == len(list((ROOT / "traces").glob("*.txt"))) >= 25
    assert demo.check_examples() == []
    stored = {str(demo.query(example.sql).rows) for example in demo.examples()}
    assert not stored & {str(demo.query(item["sql"]).rows) for item in QUESTIONS}
