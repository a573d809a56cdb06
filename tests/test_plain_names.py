"""help.yaml's plain names, derived columns and hiding."""

import pytest

import nl2sql
from conftest import invoke, query, run_sql, trace_text
from nl2sql.errors import InputError, QueryError

STAFF = """
CREATE TABLE users (id INTEGER PRIMARY KEY, "creatorDescription" TEXT, email TEXT, town TEXT);
CREATE TABLE games (id INTEGER PRIMARY KEY, description TEXT, owner INTEGER REFERENCES users,
    tip INTEGER REFERENCES informers);
CREATE TABLE informers (id INTEGER PRIMARY KEY, alias TEXT);
CREATE VIEW contacts AS SELECT id, email AS address FROM users;
CREATE VIEW filtered AS SELECT town FROM users WHERE email LIKE 'z%';
CREATE VIEW layered AS SELECT * FROM contacts;
CREATE VIEW towns AS SELECT town FROM users;
CREATE VIRTUAL TABLE finder USING fts5(email, content='users');
INSERT INTO users VALUES (1, 'Age: 30', 'zebra@secret.test', 'Leeds'),
    (2, 'Age: 20', 'yak@secret.test', 'Hull'),
    (3, 'Hello', 'okapi@secret.test', 'Hull');
INSERT INTO games VALUES (1, 'A maze', 1, 1), (2, 'A race', 2, 2);
INSERT INTO informers VALUES (1, 'Nightingale'), (2, 'Woodpecker');
"""
AGE = "CASE WHEN description LIKE 'Age:%' THEN CAST(SUBSTR(description, 6) AS INTEGER) END"
NAMES = f"""
tables:
  users:
    columns:
      creatorDescription: {{name: description, about: Free text.}}
      age: {{expression: "{AGE} -- years"}}
"""
HIDING = (
    NAMES + "      email: {hidden: true, about: Where a zebra is reached.}\n  informers: {hidden: true}\n"
)
SECRETS = ["secret.test", "zebra", "Nightingale", "Woodpecker"]


@pytest.fixture
def staff(tmp_path, embedded):
    run_sql(tmp_path / "staff.sqlite", STAFF)
    with nl2sql.init(tmp_path / "staff", tmp_path / "staff.sqlite") as made:
        yield made


def describe(workspace, text):
    (workspace.root / "help.yaml").write_text(text)


@pytest.mark.parametrize("notes", [NAMES, HIDING], ids=["names", "hiding"])
@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT AVG(age) FROM users", [[25]]),
        ("SELECT MAX(age) AS age FROM users ORDER BY age", [[30]]),
        ("SELECT u.description FROM Users u WHERE u.AGE < 25", [["Age: 20"]]),
        ("SELECT creatorDescription FROM main.users WHERE age = 30", [["Age: 30"]]),
        ("SELECT age FROM (SELECT * FROM users) WHERE id = 2", [[20]]),
        ("SELECT COUNT(*) FROM users WHERE age IS NULL", [[1]]),
        ("SELECT a.age - b.age FROM users a JOIN users b ON a.id = 1 AND b.id = 2", [[10]]),
        ("SELECT COUNT(*) FROM users a JOIN users b USING (age)", [[2]]),
        ("WITH old AS (SELECT id FROM users WHERE age > 25) SELECT * FROM old", [[1]]),
        ("WITH users AS (SELECT 7 AS age FROM games) SELECT MAX(age) FROM users", [[7]]),
        ("SELECT rowid FROM users WHERE age = 20", [[2]]),
        # Written before the plain names were, these keep their meaning.
        ("SELECT description FROM games JOIN users ON owner = users.id WHERE town = 'Hull'", [["A race"]]),
        ("SELECT LENGTH(town) AS age, COUNT(*) FROM users GROUP BY age ORDER BY 1", [[4, 2], [5, 1]]),
    ],
)
def test_plain_and_real_names_give_sql_that_runs_on_the_database_itself(staff, notes, sql, rows):
    describe(staff, notes)
    answer = staff.query(sql)
    assert answer.rows == rows
    assert [list(row) for row in run_sql(staff.settings.database, answer.sql)] == rows
    assert staff.query(answer.sql).rows == rows


def test_a_query_in_real_names_is_left_alone(staff):
    describe(staff, HIDING)
    sql = "SELECT creatorDescription FROM users WHERE town = 'Hull'"
    assert staff.query(sql).sql == sql


def test_the_model_sees_plain_names_and_its_run_can_be_kept(staff, model):
    staff.add("Which profiles are there?", "SELECT creatorDescription FROM users")
    describe(staff, NAMES)
    model.will_say("SELECT AVG(age) FROM users")
    answer = staff.ask("What is the average age?", effort="low")
    prompt = "\n".join(part.text for part in model.prompts[0])
    assert "users(id INTEGER PRIMARY KEY, description TEXT, email TEXT, town TEXT, age INTEGER)" in prompt
    assert "SELECT description FROM users" in prompt
    assert "creatorDescription" not in prompt
    assert run_sql(staff.settings.database, answer.sql) == [(25,)]
    assert staff.audit(verify=True, rows=True).verification.holds
    assert staff.example(staff.add(run="last").id).sql == "SELECT AVG(age) FROM users"
    assert staff.check_examples() == []


def test_a_derived_columns_values_are_found_in_questions(staff):
    describe(staff, "tables: {users: {columns: {area: {expression: \"town || ' District'\"}}}}")
    [link] = staff._parts.linker.links("Who lives in Hull District?")
    assert link.column == "area"


def test_a_star_gives_what_the_schema_shows(staff):
    describe(staff, HIDING)
    assert staff.query("SELECT * FROM users").columns == ["id", "description", "town", "age"]
    assert staff.query("SELECT u.* FROM games JOIN users AS u ON owner = u.id").rows[0] == [
        1,
        "Age: 30",
        "Leeds",
        30,
    ]
    assert [table.name for table in staff.schema().tables] == ["users", "games", "towns"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT email FROM users",
        'SELECT "EMAIL" FROM users',
        "SELECT [email] FROM main.users",
        "SELECT users.'email' FROM users",
        "SELECT email FROM 'users'",
        "SELECT id FROM users WHERE email LIKE 'z%'",
        "SELECT id FROM users ORDER BY email",
        "SELECT COUNT(*) FROM users a JOIN users b USING (email)",
        "SELECT (SELECT email FROM users) FROM games",
        "WITH users AS (SELECT email FROM main.users) SELECT * FROM users",
        "SELECT emial FROM users",
        "SELECT * FROM contacts",
        "SELECT * FROM filtered",
        "SELECT * FROM layered",
        "SELECT * FROM finder",
        "SELECT * FROM finder('zebra')",
        "SELECT COUNT(*) FROM informers",
        "SELECT * FROM informer",
        "SELECT id FROM games WHERE (1, 'x') IN informers",
        "SELECT sql FROM sqlite_master",
        "SELECT * FROM pragma_table_info('users')",
        "SELECT * FROM dbstat",
    ],
)
def test_what_is_hidden_cannot_be_read_and_is_not_suggested(staff, sql):
    describe(staff, HIDING)
    with pytest.raises(QueryError) as refusal:
        staff.query(sql)
    names = [name for name in ("email", "informers", "contacts") if name not in sql.lower()]
    assert [text for text in SECRETS + names if text in str(refusal.value) and text not in sql] == []


def test_a_natural_join_does_not_filter_by_a_hidden_column(staff):
    describe(staff, HIDING)
    guess = "SELECT COUNT(*) FROM users NATURAL JOIN (SELECT 'yak@secret.test' AS email)"
    assert staff.query(guess).rows == [[3]]


@pytest.mark.parametrize("is_small", [True, False])
def test_what_is_hidden_reaches_no_prompt_starter_index_or_log(staff, model, monkeypatch, is_small):
    staff.add("Who has which address?", "SELECT town, email FROM users", pinned=True)
    staff.add("Who are all the users?", "SELECT * FROM users", observations=True)
    staff.add("Who are the sources?", "SELECT alias FROM informers")
    staff.add("Where do users live?", "SELECT town FROM users")
    assert staff._parts.linker.links("Is Nightingale there?")
    monkeypatch.setattr("nl2sql.engines.sqlite.engine.SQLiteEngine.is_small", lambda _: is_small)
    describe(staff, HIDING)

    looks = ["tables", "schema\nAction Input: games", "help\nAction Input: users"]
    model.will_say(
        *(f"Action: {look}" for look in looks), query("SELECT * FROM users"), "Final Answer: Three."
    )
    answer = staff.ask("Who are all the users?", k=10)
    assert answer.status == "answered"
    assert [example.question for example in answer.examples if example.is_own] == ["Where do users live?"]
    assert not staff._parts.linker.links("Is Nightingale there?")
    seen = staff.audit().model_dump_json() + str(staff._parts.retriever.starters())
    assert [text for text in [*SECRETS, "email", "informers", "contacts"] if text in seen] == []


def test_hidden_values_do_not_linger_in_the_index_file(staff):
    def index_bytes():
        return b"".join(path.read_bytes() for path in staff.root.glob("embeddings.db*"))

    staff.search("Which towns are there?")
    staff.close()
    assert b"Woodpecker" in index_bytes()
    describe(staff, HIDING)
    staff.search("Which towns are there?")
    assert [text for text in SECRETS if text.lower().encode() in index_bytes().lower()] == []


def test_the_commands_hide_too(staff):
    describe(staff, HIDING)
    assert invoke("-C", staff.root, "db", "tables", "--json") == ["users", "games", "towns"]
    for arguments in (["db", "query", "SELECT * FROM users", "--csv"], ["doctor"], ["examples", "export"]):
        output = invoke("-C", staff.root, *arguments).output
        assert [text for text in [*SECRETS, "email"] if text in output] == []


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("emial: {hidden: true}", "no column users.emial. Did you mean email"),
        ("town: {name: EMAIL}", "two columns of users would be called email"),
        ("town: {expression: '1'}", "users.town is a column already"),
        ("n: {expression: 'LENGTH(twon)'}", "expression of users.n: There is no column twon"),
        ("n: {expression: 'COUNT(*)'}", "needs a value for each row"),
        ("n: {expression: '1), (2'}", "not one SQL expression"),
        ("n: {expression: 'UPPER(email)'}, email: {hidden: true}", "cannot read what is hidden"),
        ("Email: x, email: {hidden: true}", "email appears twice"),
    ],
)
def test_an_entry_that_cannot_do_what_it_says_is_refused(staff, columns, message):
    describe(staff, f"tables: {{users: {{columns: {{{columns}}}}}}}")
    with pytest.raises(InputError, match=message):
        staff.query("SELECT * FROM users")


def test_a_note_on_a_column_that_is_gone_only_warns(staff, caplog):
    describe(staff, "tables: {users: {columns: {twon: A place.}}}")
    assert staff.query("SELECT COUNT(*) FROM users").rows == [[3]]
    assert "no column users.twon. Did you mean town?" in caplog.text


def test_comments_in_a_create_table_are_help(tmp_path, embedded):
    sql = (
        "CREATE TABLE t ( -- Sales.\n \"net sum\" REAL, -- In $.\n b TEXT DEFAULT '--x',\n c INT -- Last.\n)"
    )
    run_sql(tmp_path / "t.sqlite", sql)
    text = nl2sql.open(database=tmp_path / "t.sqlite")._parts.actions.run("help", "t").text
    assert text.splitlines()[1:] == ["Sales.", "net sum: In $.", "c: Last."]


def test_a_trace_with_real_names_is_still_accepted(staff):
    describe(staff, HIDING)
    trace = trace_text("Which are blank?", 'SELECT id FROM users WHERE "creatorDescription" = "Hello"')
    invoke("-C", staff.root, "add", "-", stdin=trace)
    assert staff.ask("Which are blank?").rows == [[3]]
