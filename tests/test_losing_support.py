"""An example stops vouching when its query is marked wrong, or a column that it reads changes its type."""

import shutil

import pytest

import nl2sql
from conftest import ROOT, invoke, query, run_sql, trace_text
from nl2sql.errors import InputError

pytest_plugins = ["postgres_server"]

FAULTS = ROOT / "tests" / "faults"
QUESTION = "How many cities has texas?"
WRONG = "SELECT count(*) FROM state WHERE state_name = 'texas'"
RIGHT = WRONG.replace("FROM state", "FROM city")
FEBRUARY = "How many in February?"
BY_MONTH = "SELECT COUNT(*) FROM fines WHERE strftime('%m', d) = '02'"
BY_PATTERN = "SELECT COUNT(*) FROM fines WHERE d LIKE '%/02/%'"


def codes(answer):
    return [finding.code for finding in answer.findings if finding.severity != "hint"]


def edit(workspace, example_id, old, new):
    file = workspace.example_file(example_id)
    before = file.read_bytes()
    assert old in before.decode()
    return workspace.edit_example(file, before, before.decode().replace(old, new), "The edit")


def shown_everywhere(workspace, example_id, question):
    """The warnings of each command that shows the example, in text and in JSON."""

    def run(*arguments):
        return invoke("-C", workspace.root, *arguments)

    [listed], [found] = run("examples", "list", "--json"), run("search", question, "-k", 1, "--json")
    asked = run("ask", question, "--json")
    problems = run("examples", "check", "--json")
    assert run("reload", "--json")["findings"] == problems
    [message] = listed["warnings"]
    others = [found, asked, asked["examples"][0], run("examples", "show", example_id, "--json")]
    assert [one["warnings"][-1:] for one in others] == [[message]] * 4
    assert (asked["support"], asked["supported_by"]) == ("unverified", None)
    commands = [["examples", "list"], ["examples", "show", example_id], ["examples", "check"], ["reload"]]
    assert all(message in run(*one).output for one in [*commands, ["ask", question], ["audit"]])
    assert f"nl2sql examples edit {example_id}" in message
    return [problem["kind"] for problem in problems if problem["message"] == message]


# Marks


@pytest.fixture
def saved(workspace, model):
    """A run of the model, and the example that was made from it."""
    model.will_say(WRONG)
    run_id = workspace.ask(QUESTION, effort="low").run_id
    return run_id, workspace.add(run=run_id).id


def test_an_example_stops_vouching_when_the_run_that_it_came_from_is_marked_wrong(workspace, saved):
    run_id, example_id = saved
    workspace.mark_run(run_id, "wrong")
    assert shown_everywhere(workspace, example_id, QUESTION) == ["marked_wrong"]
    assert codes(workspace.ask("How many cities has ohio?")) == ["marked_wrong"]
    assert (workspace.usage()[0].suspect, len(workspace.gaps())) == (True, 1)

    workspace.mark_run(run_id, "right")
    assert (workspace.ask(QUESTION).support, workspace.check_examples()) == ("supported", [])


def test_so_does_one_from_a_typed_query_or_with_another_question(workspace):
    run_id = workspace.query(WRONG).run_id
    workspace.add(QUESTION, run=run_id)
    workspace.mark_run(run_id, "wrong")
    assert codes(workspace.ask(QUESTION)) == ["marked_wrong"]


def test_an_example_that_corrects_the_run_vouches(workspace, saved):
    workspace.mark_run(saved[0], "wrong")
    assert workspace.add(run=saved[0], sql=RIGHT, replace=True).warnings == []
    assert workspace.ask(QUESTION).support == "supported"


def test_an_answer_that_was_marked_wrong_is_not_supported_by_a_later_example(workspace, model):
    model.will_say(WRONG)
    workspace.mark_run(workspace.ask(QUESTION, effort="low").run_id, "wrong")
    workspace.add(QUESTION.replace("texas", "ohio"), WRONG.replace("texas", "ohio"))
    assert codes(workspace.ask(QUESTION)) == ["marked_wrong"]


def test_recorded_runs_lose_their_badge_until_the_mark_is_taken_back(workspace, saved, cli):
    marked, other = workspace.ask(QUESTION), workspace.ask("How many cities has ohio?")
    assert workspace.mark_run(marked.run_id, "wrong").support == "unverified"
    for run in (marked, other):
        audit = cli("audit", run.run_id, "--influence", "--json")
        assert (audit["support"], audit["supported_by"]) == ("unverified", None)
        assert [f"Run {marked.run_id}" in warning for warning in audit["warnings"]] == [True]
    cli("audit", marked.run_id, "--html", "audit.html")
    assert "Supported" not in (workspace.root.parent / "audit.html").read_text()

    workspace.add(QUESTION, RIGHT, replace=True)
    assert workspace.audit(other.run_id).support == "unverified"
    workspace.mark_run(marked.run_id, "right")
    assert [workspace.audit(run.run_id).as_answer() for run in (marked, other)] == [marked, other]


@pytest.mark.parametrize(
    "sql",
    [
        None,
        WRONG,
        WRONG.replace(" FROM", "\n\n  from") + "; -- mended",
        WRONG.replace("(*)", "(*) AS cities"),
    ],
)
@pytest.mark.parametrize("is_stored", [True, False])
def test_a_query_marked_wrong_is_refused_as_its_own_correction(workspace, saved, sql, is_stored):
    run_id, example_id = saved
    if not is_stored:
        workspace.remove_examples(example_id)
    workspace.mark_run(run_id, "wrong")
    before = workspace.examples()
    for given in ({"run": run_id, "sql": sql}, {"question": QUESTION, "sql": sql or WRONG, "replace": True}):
        with pytest.raises(InputError, match=f"run {run_id}, which was marked wrong"):
            workspace.add(**given)
    assert workspace.examples() == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Action:", "\nAction:"),
        ("Action:", "# Checked.\nThought: Count them.\nAction:"),
        ("origin: typed", "tags: [checked]"),
        ("SELECT count(*)", 'select  COUNT(*) AS "n"'),
        ("How many", "Just how many"),
    ],
)
def test_an_edit_that_keeps_the_query_is_no_correction(workspace, old, new):
    example_id = workspace.add(QUESTION, WRONG).id
    workspace.mark_run(workspace.ask("How many cities has ohio?").run_id, "wrong")
    assert "was marked wrong" in edit(workspace, example_id, old, new).warnings[0]
    assert codes(workspace.ask(workspace.example(example_id).question)) == ["marked_wrong"]
    assert workspace.usage()[0].suspect

    assert edit(workspace, example_id, "FROM state", "FROM city").warnings == []
    assert workspace.ask(workspace.example(example_id).question).support == "supported"


def test_another_file_name_or_a_renamed_column_is_no_correction(workspace, atlas):
    file = workspace.example_file(workspace.add(QUESTION, WRONG).id)
    workspace.mark_run(workspace.ask("How many cities has ohio?").run_id, "wrong")
    file.rename(file.with_name("other.txt"))
    assert codes(workspace.ask(QUESTION)) == ["marked_wrong"]
    run_sql(atlas, "ALTER TABLE state RENAME state_name TO name")
    with pytest.raises(InputError, match="was marked wrong"):
        workspace.rename_column("state", "state_name", "name")


def test_adding_again_what_is_stored_succeeds_with_the_warning(workspace, saved):
    workspace.mark_run(saved[0], "wrong")
    again = workspace.add(QUESTION, WRONG)
    assert (again.outcome, again.warnings) == ("duplicate", workspace.example(saved[1]).warnings)


# Types


@pytest.fixture
def fines(tmp_path, embedded):
    (tmp_path / "fines").mkdir()
    shutil.copyfile(FAULTS / "fines-v1.csv", tmp_path / "fines" / "fines.csv")
    with nl2sql.init(tmp_path / "fines", tmp_path / "fines" / "fines.csv") as made:
        yield made


def load(workspace, version):
    shutil.copyfile(FAULTS / f"fines-v{version}.csv", workspace.root / "fines.csv")
    return workspace.reload()


def write_by_hand(workspace):
    (workspace.root / "traces" / "february.txt").write_text(trace_text(FEBRUARY, BY_MONTH))
    return "february"


@pytest.fixture(params=["added", "written by hand"])
def february(request, fines):
    return fines.add(FEBRUARY, BY_MONTH).id if request.param == "added" else write_by_hand(fines)


def test_an_example_stops_vouching_while_its_column_has_another_type(fines, february):
    [problem] = load(fines, 2).findings
    assert "fines.d was date, and is now text" in problem.message
    assert shown_everywhere(fines, february, FEBRUARY) == ["type_changed"]
    edit(fines, february, "Action:", "\nAction:")
    fines.reindex()
    assert codes(fines.ask(FEBRUARY)) == ["missing_values", "unclear_column", "type_changed"]

    assert load(fines, 1).findings == []
    assert (fines.ask(FEBRUARY).rows, fines.audit().support) == ([[2]], "supported")


def test_a_new_query_is_taken_as_written_for_the_new_type(fines, february):
    load(fines, 2)
    assert edit(fines, february, BY_MONTH, BY_PATTERN).warnings == []
    assert (fines.ask(FEBRUARY).rows, codes(fines.audit())) == ([[2]], ["unclear_column"])
    load(fines, 1)
    assert codes(fines.ask(FEBRUARY)) == ["no_rows", "type_changed"]


def test_the_command_in_the_warning_confirms_an_example(fines, february, monkeypatch):
    load(fines, 2)
    assert fines.add(FEBRUARY, BY_MONTH).warnings == fines.example(february).warnings
    monkeypatch.chdir(fines.root)
    invoke(*fines.example(february).warnings[0].split("`")[-2].split()[1:])
    assert (fines.example(february).warnings, codes(fines.ask(FEBRUARY))) == (
        [],
        ["missing_values", "unclear_column"],
    )


def test_examples_on_other_columns_go_on_vouching(fines):
    fines.add("Which fines are there?", "SELECT k FROM fines")
    assert load(fines, 2).findings == []


def test_the_types_survive_a_clone(fines, tmp_path):
    fines.add(FEBRUARY, BY_MONTH)
    not_in_git = shutil.ignore_patterns("*.db*", "sheets.sqlite*")
    with nl2sql.open(shutil.copytree(fines.root, tmp_path / "clone", ignore=not_in_git)) as clone:
        assert [example.warnings for example in clone.examples()] == [[]]
        assert [problem.kind for problem in load(clone, 2).findings] == ["type_changed"]


@pytest.mark.parametrize("file_format", ["jsonl", "csv"])
def test_the_types_survive_export_and_import(fines, tmp_path, file_format):
    example_id = fines.add(FEBRUARY, BY_MONTH).id
    (backup := tmp_path / f"backup.{file_format}").write_bytes(fines.export_examples(file_format))
    fines.remove_examples(example_id)
    load(fines, 2)
    assert "is now text" in fines.import_examples(backup).examples[0].warnings[0]


def test_the_types_follow_a_renamed_column(fines):
    fines.add(FEBRUARY, BY_MONTH)
    (fines.root / "fines.csv").write_text((FAULTS / "fines-v2.csv").read_text().replace("k,d", "k,day"))
    fines.reload()
    fines.rename_column("fines", "d", "day")
    assert "fines.day was date" in fines.ask(FEBRUARY).warnings[-1]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT max(length) FROM river",
        "SELECT max(length) FROM (SELECT * FROM river)",
        "SELECT max(km) FROM lengths",
        "SELECT max(miles) FROM river",
    ],
)
def test_a_declared_type_is_followed_through_subqueries_views_and_derived_columns(workspace, atlas, sql):
    run_sql(atlas, "CREATE VIEW lengths AS SELECT length + 0 AS km FROM river")
    (workspace.root / "help.yaml").write_text(
        "tables: {river: {columns: {miles: {expression: length * 0.6}}}}"
    )
    workspace.add("How long is the longest?", sql)
    run_sql(atlas, "DROP TABLE river; CREATE TABLE river (length TEXT); INSERT INTO river VALUES ('1,579')")
    assert "type_changed" in codes(workspace.ask("How long is the longest?"))


def test_a_model_that_copies_the_example_is_not_vouched_for(fines, february, model):
    load(fines, 2)
    model.will_say(query(BY_MONTH), "Final Answer: 0")
    answer = fines.ask(f"Tell me {FEBRUARY.lower()}", effort="low")
    assert (answer.sql_source, codes(answer)) == (
        "model",
        ["missing_values", "unclear_column", "type_changed"],
    )


def test_an_emptied_or_widened_column_has_not_changed(workspace, atlas):
    workspace.add("How many mouths are there?", "SELECT count(mouth) FROM river")
    run_sql(atlas, "DROP TABLE river; CREATE TABLE river (mouth VARCHAR(40))")
    assert workspace.examples()[0].warnings == []
    run_sql(atlas, "INSERT INTO river VALUES ('cairo')")
    assert workspace.ask("How many mouths are there?").support == "supported"


def test_a_type_is_followed_on_postgresql(postgres, tmp_path, embedded):
    postgres.run("CREATE TABLE fines (amount numeric(6, 2)); INSERT INTO fines VALUES (9), (10)")
    with nl2sql.init(tmp_path / "workspace", postgres.address) as workspace:
        workspace.add("What is the largest?", "SELECT max(amount) FROM fines")
        postgres.run("ALTER TABLE fines ALTER amount TYPE numeric(9, 2)")
        assert workspace.reload().findings == []
        postgres.run("ALTER TABLE fines ALTER amount TYPE text")
        assert [problem.kind for problem in workspace.reload().findings] == ["suspect", "type_changed"]
