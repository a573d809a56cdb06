"""What answers make of a spreadsheet's doubts, and of the values beside a column of text."""

import pytest

from conftest import query
from nl2sql.errors import QueryError

GAMES = "name,games\nAda,4\nBo,Indef.\nCy,10\nDi,<2\nEd,1\n"


def codes(workspace, sql):
    return [finding.code for finding in workspace.query(sql).findings]


@pytest.mark.parametrize(
    ("data", "code", "affected", "unaffected"),
    [
        (
            "unclear-dates.csv",
            "unclear_column",
            "SELECT count(*) FROM {} WHERE d >= '2024-01-01'",
            "SELECT k, d FROM {}",
        ),
        ("unclear-dates.csv", "unclear_column", "SELECT d FROM {} ORDER BY 1", "SELECT count(d) FROM {}"),
        ("ragged.csv", "ragged_rows", "SELECT sum(amount) FROM {}", "SELECT count(*) FROM {}"),
        ("clock-times.csv", "unclear_column", "SELECT sum(time) FROM {}", "SELECT min(time) FROM {}"),
        ("k,paid_on\na,45322\n", "unclear_column", "SELECT * FROM {}", "SELECT k FROM {}"),
        ("k,n\na,1\nb,2\nTotal,9\n", "totals_row", "SELECT count(*) FROM {}", "SELECT '{}'"),
        ("a,1\nb,2\nc,4\n", "unclear_header", "SELECT count(*) FROM {}", "SELECT 1"),
    ],
)
def test_a_doubt_is_repeated_with_the_answers_that_it_could_affect(opened, data, code, affected, unaffected):
    workspace = opened(data)
    name = workspace.loaded().sheets[0].name
    assert code in codes(workspace, affected.format(name))
    assert codes(workspace, unaffected.format(name)) == []


def test_a_doubt_follows_plain_names_and_derived_columns(opened):
    workspace = opened("unclear-dates.csv")
    notes = "tables: {unclear_dates: {columns: {d: {name: day}, year: {expression: 'substr(d, 1, 4)'}}}}"
    (workspace.root / "help.yaml").write_text(notes)
    for sql in ("SELECT max(day) FROM unclear_dates", "SELECT year FROM unclear_dates"):
        assert "unclear_column" in codes(workspace, sql)


def test_an_answer_says_that_a_total_was_set_aside(opened):
    answer = opened("totals-row.csv").query("SELECT department FROM totals_row ORDER BY amount DESC LIMIT 1")
    assert (answer.rows, answer.warnings) == ([["Police"]], [])
    assert "1 totals row of totals_row was set aside" in answer.basis.text


def test_the_model_is_told_the_notes(opened, model):
    model.will_say(query("SELECT sum(n) FROM data"), "Final Answer: 3")
    workspace = opened("k,n\na,1\nb,2\nNote: in thousands\n")
    workspace.ask("What is the sum of n?", effort="low")
    assert "data(k TEXT, n INTEGER) -- The file says: Note: in thousands" in model.prompts[0][0].text
    (workspace.root / "help.yaml").write_text("tables: {data: {columns: {k: hidden}}}")
    assert "thousands" not in workspace.help("data")


def test_rows_with_no_number_are_counted_in_the_basis(opened, model):
    model.will_say(query("SELECT avg(games) FROM data"), "Final Answer: 5")
    answer = opened(GAMES).ask("What is the average of games?", effort="low")
    assert "To calculate or sort, use games_number" in model.prompts[0][0].text
    assert (answer.rows, answer.basis.rows, answer.basis.missing) == ([[5]], 3, 2)


@pytest.mark.parametrize(
    ("data", "sql", "meant"),
    [
        (GAMES, "SELECT d.name FROM data AS d ORDER BY d.games DESC LIMIT 1", "Cy"),
        (GAMES, "SELECT count(*) FROM data WHERE games > 3", "2"),
        ("k,paid\na,31/01/2024\nb,soon\nc,02/02/2023\n", "SELECT max(paid) FROM data", "2024-01-31"),
        (
            "k,paid\na,31/01/2024\nb,soon\nc,02/02/2023\n",
            "SELECT count(*) FROM data WHERE paid >= '2024'",
            "1",
        ),
    ],
)
def test_a_typed_query_on_the_text_is_told_what_the_values_give(opened, data, sql, meant):
    assert any(f"the query gives {meant}." in warning for warning in opened(data).query(sql).warnings)


def test_the_text_can_still_be_asked_for(opened):
    assert opened(GAMES).query("SELECT name FROM data WHERE games = 'Indef.'").warnings == []
    assert opened("sections.csv").query("SELECT cases FROM sections WHERE section = '1.10'").warnings == []


def test_the_values_beside_a_hidden_column_are_hidden(opened):
    workspace = opened(GAMES)
    earlier = workspace.query("SELECT max(games_number) FROM data")
    (workspace.root / "help.yaml").write_text("tables: {data: {columns: {games: hidden}}}")
    assert workspace.query("SELECT * FROM data").columns == ["name"]
    assert workspace.audit(earlier.run_id).rows == []
    with pytest.raises(QueryError):
        workspace.query("SELECT games_number FROM data")


def test_a_column_that_the_user_derived_keeps_its_name(opened):
    workspace = opened(GAMES.replace("Indef.", "3").replace("<2", "2"))
    expression = "CASE games WHEN 'Indef.' THEN 16 ELSE games + 0 END"
    notes = f'tables: {{data: {{columns: {{games_number: {{expression: "{expression}"}}}}}}}}'
    (workspace.root / "help.yaml").write_text(notes)
    (workspace.root.parent / "data.csv").write_text(GAMES)
    assert workspace.reload().findings == []
    assert workspace.query("SELECT max(games_number), max(games_number_2) FROM data").rows == [[16, 10]]


def test_doctor_does_not_ask_for_the_values_again(opened):
    assert opened("town,pay\na,$5\nb,unknown\nc,$7\n").doctor().data == []


def test_a_models_query_does_not_make_billions_of_a_flat(opened, model):
    model.will_say(query("SELECT max(flat) FROM flats"), "Final Answer: 4K")
    assert opened("flats.csv").ask("What is the last flat?", effort="low").rows == [["4K"]]


def test_a_list_of_lists_with_no_header_loses_no_record(tmp_path, load):
    (tmp_path / "t.json").write_text('[["Ash", "834"], ["Elm", "473"], ["Fir", "5"]]')
    table, rows = load("t.json")
    assert (len(rows), table.doubts[0].code) == (3, "unclear_header")


def test_a_table_that_is_only_joined_keeps_its_doubts(opened, tmp_path):
    workspace = opened("k,n\na,1\nb,2\nTotal,9\n")
    (tmp_path / "towns.csv").write_text("k,people\na,5\nb,7\n")
    workspace.add_sources(tmp_path / "towns.csv")
    assert "totals_row" in codes(workspace, "SELECT sum(people) FROM towns JOIN data USING (k)")
