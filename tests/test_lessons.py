"""A kept correction, and how it carries over to other questions."""

import pytest

from nl2sql.examples.lessons import lesson_in

NORTH = "SELECT SUM(amount) FROM grants WHERE district = 'North'"
BY_YEAR = "SELECT year, SUM(amount) FROM grants GROUP BY year"


@pytest.fixture
def teach(grants, model):
    model.can_fork = True  # So it gives no variants beyond those that are queued.

    def run(question, sql, text=None, right=None, **ways):
        model.will_say(sql)
        wrong = grants.ask(question, retrieval="none", effort="low")
        model.will_say(*filter(None, [right]))
        grants.correct(wrong.run_id, text, **ways)
        model.replies.clear()
        return grants.example(grants.add(run="last").id)

    return run


@pytest.fixture
def asked(grants, model):
    """The answer when the model writes this query, however often it is asked."""

    def run(question, sql):
        model.prompts.clear()
        model.replies[:] = [sql] * 8
        return grants.ask(question)

    return run


@pytest.fixture
def paid_only(teach):
    return teach("How much money did the North district get?", NORTH, "leave out cancelled grants")


@pytest.fixture
def major(teach):
    sql = "SELECT COUNT(*) FROM grants WHERE amount > {}"
    return teach(
        "How many major grants are there?", sql.format(5000), "major starts above 12000", sql.format(12000)
    )


def test_code_writes_the_thought_from_the_correction(paid_only, major):
    assert (
        lesson_in(paid_only)
        == "Always use `status != 'cancelled'`. The user said: leave out cancelled grants"
    )
    assert lesson_in(major).startswith('For "major", use `amount > 12000` in place of `amount > 5000`.')


def test_a_lesson_is_found_by_its_subject_among_closer_examples(grants, major):
    for district in ("North", "South", "East"):
        grants.add(
            f"Which recipients are in the {district} district?",
            f"SELECT recipient FROM grants WHERE district = '{district}'",
        )
    found = grants.search("Which major recipients are in the North district?")
    assert (len(found), {one.id: one.lesson for one in found}[major.id]) == (3, "word")
    assert major.id not in [one.id for one in grants.search("Which recipients are in the North district?")]


def test_starters_are_written_with_the_taught_word(grants, major):
    starters = [one for one in grants.search("What percentage of grants are major?") if not one.is_own]
    assert "SUM(amount > 12000) / COUNT(*)" in starters[0].sql


@pytest.mark.parametrize("own_idea", ["amount >= 100 AND ", ""])
def test_the_taught_meaning_replaces_the_models_own(asked, model, major, own_idea):
    answer = asked(
        "Who got major money in 2024?", f"SELECT recipient FROM grants WHERE {own_idea}year = 2024"
    )
    assert (answer.rows, answer.warnings) == ([["A"], ["D"]], [])
    assert (model.prompts[0][-1].text, model.prompts[0][-1].example_id) == (
        'Note: "major" means amount > 12000',
        major.id,
    )


@pytest.mark.parametrize(
    ("question", "sql", "rows"),
    [
        ("How many grants are there?", "SELECT COUNT(*) FROM grants", [[7]]),
        ("How many major grants are over 19000?", "SELECT COUNT(*) FROM grants WHERE amount > 19000", [[1]]),
        ("How many grants are not major?", "SELECT COUNT(*) FROM grants WHERE amount <= 12000", [[4]]),
    ],
)
def test_a_word_is_not_forced_on_a_question_that_does_not_mean_it(asked, major, question, sql, rows):
    assert asked(question, sql).rows == rows


def test_an_answer_that_leaves_out_a_rule_says_so_and_offers_it(grants, asked, model, paid_only):
    answer = asked("Give the total amount for each year", BY_YEAR)
    assert "always use status != 'cancelled'" in model.prompts[0][-1].text
    assert answer.rows == [[2024, 40500], [2025, 39350]]
    assert any(paid_only.id in warning and "cancelled" in warning for warning in answer.warnings)
    assert grants.correct(answer.run_id, pick=1).rows == [[2024, 32500], [2025, 29950]]


@pytest.mark.parametrize(
    ("question", "sql"),
    [
        (
            "What is the total amount, with the cancelled ones?",
            "SELECT SUM(amount) FROM grants WHERE 'cancelled' != ''",
        ),
        ("What is the total amount by status?", "SELECT status, SUM(amount) FROM grants GROUP BY status"),
        ("What is the total amount in East?", "SELECT SUM(amount) FROM grants WHERE district = 'East'"),
        ("How many grants are there?", "SELECT COUNT(*) FROM grants"),
    ],
)
def test_a_rule_is_not_raised_where_it_does_not_apply_or_changes_nothing(asked, paid_only, question, sql):
    assert asked(question, sql).warnings == []


def test_a_condition_that_all_examples_on_a_measure_apply_is_offered(grants, asked, model):
    model.can_fork = True
    grants.add("What did North get?", f"{NORTH} AND status = 'paid'")
    grants.add("What was the average grant?", "SELECT AVG(amount) FROM grants WHERE status = 'paid'")
    answer = asked("Give the total amount for each year", BY_YEAR)
    assert [finding.code for finding in answer.findings] == ["habit_left_out"]
    assert answer.alternatives[0].rows == [[2024, 32500], [2025, 29950]]
    grants.add("What was the largest sum promised?", "SELECT MAX(amount) FROM grants")
    assert asked("Give the total amount for each year", BY_YEAR).warnings == []


def test_a_slip_in_the_question_teaches_no_meaning(teach, asked):
    slip = teach("How much money did the North district get?", NORTH, "I meant South")
    assert "`" not in lesson_in(slip)
    assert asked("What is the largest North amount?", NORTH.replace("SUM", "MAX")).rows == [[12500]]


def test_a_wider_meaning_reaches_follow_ups_and_reuse(grants, teach, asked):
    teach(
        "How much money did the North district get?",
        NORTH,
        edit={"clause": "filter1", "values": ["North", "East"]},
    )
    south = grants.add(
        "How many grants went to South?", "SELECT COUNT(*) FROM grants WHERE district = 'South'"
    )
    assert grants.ask("and North?", after=grants.ask(south.question).run_id).rows == [[4]]
    assert asked("How many grants went to North?", south.sql.replace("South", "North")).rows == [[4]]


def test_a_thing_is_counted_once_where_it_is_what_is_counted(teach, asked):
    count = "SELECT COUNT(*) FROM grants"
    teach(
        "How many rounds of grants are there?",
        count,
        edit={"clause": "source1", "how": "each once", "column": "year"},
    )
    assert asked("How many rounds did South have?", f"{count} WHERE district = 'South'").rows == [[2]]
    rows = asked("How many rows does South have?", f"{count} WHERE district = 'South'")
    assert (rows.rows, rows.alternatives[0].rows) == ([[3]], [[2]])


def test_an_edited_query_leaves_no_stale_rule(grants, asked, major):
    file = grants.example_file(major.id)
    file.write_text(file.read_text().replace("WHERE amount > 12000", "WHERE year = 2024"))
    assert len(asked("Who got major money?", "SELECT recipient FROM grants WHERE amount > 100").rows) == 7


def test_a_correction_may_take_a_lesson_back(grants, asked, major):
    answer = asked("Who got major money in 2024?", "SELECT recipient FROM grants WHERE year = 2024")
    new = grants.correct(answer.run_id, drop="filter2")
    assert (new.rows, new.warnings) == ([["A"], ["B"], ["D"]], [])


def test_a_plain_name_keeps_a_lesson(grants, asked, major):
    (grants.root / "help.yaml").write_text("tables: {grants: {columns: {amount: {name: dollars}}}}")
    answer = asked("Who got major money in 2024?", "SELECT recipient FROM grants WHERE year = 2024")
    assert answer.rows == [["A"], ["D"]]


def test_a_calculation_is_taught_as_one_and_never_as_a_filter(teach, asked):
    half = "SUM(CASE WHEN status = 'cancelled' THEN amount / 2.0 ELSE amount END)"
    lesson = teach("What did North get?", NORTH, NORTH.replace("SUM(amount)", half))
    assert lesson_in(lesson) == f"Always use `{half[4:-1]}` in place of `amount`."
    answer = asked("What did South get in all?", NORTH.replace("North", "South"))
    assert answer.alternatives[0].rows == [[40450]]


def test_a_word_is_taught_with_the_words_that_belong_to_it(teach, asked):
    count = "SELECT COUNT(*) FROM grants"
    lesson = teach(
        "How many low value grants are there?",
        count,
        "low value means 9000 at most",
        f"{count} WHERE amount <= 9000",
    )
    assert lesson_in(lesson).startswith('For "low value", use')
    assert asked("How many grants have a value?", count).rows == [[7]]


@pytest.mark.parametrize(
    "thought",
    [
        'Lesson: For "major", use `amount > 12000`.',
        "lesson: for “Major” use `amount>12000`",
        "LESSON:\r\n  For 'major',\r\n  use `AMOUNT > 12000`.",
    ],
)
def test_a_lesson_can_be_typed(grants, asked, model, thought):
    model.can_fork = True
    step = "Action: sql-query\nAction Input: SELECT COUNT(*) FROM grants WHERE amount > 12000"
    (grants.root / "traces" / "major.txt").write_text(
        f"Question: How many major grants?\nThought: {thought}\n{step}\n", "utf-8"
    )
    assert asked("Who got major money in 2024?", "SELECT recipient FROM grants WHERE year = 2024").rows == [
        ["A"],
        ["D"],
    ]


def test_a_lesson_follows_a_renamed_column(grants, asked, major, tmp_path):
    file = tmp_path / "grants.csv"
    file.write_text(file.read_text().replace("amount", "dollars"))
    grants.reload()
    assert grants.rename_column("grants", "amount", "dollars").thoughts == []
    assert asked("Who got major money in 2024?", "SELECT recipient FROM grants WHERE year = 2024").rows == [
        ["A"],
        ["D"],
    ]


def test_taught_values_in_another_column_are_left_alone(opened, model):
    model.can_fork = True
    trips = opened("origin,destination\nORD,LAX\nMDW,LAX\nLAX,ORD\nLAX,SEA\nSEA,MDW\nSEA,ORD\n")
    step = "Action: sql-query\nAction Input: SELECT COUNT(*) FROM data WHERE origin IN ('ORD', 'MDW')"
    lesson = "Lesson: For \"Chicago\", use `origin IN ('ORD', 'MDW')`."
    (trips.root / "traces" / "a.txt").write_text(
        f"Question: How many leave Chicago?\nThought: {lesson}\n{step}\n"
    )
    model.will_say(*["SELECT COUNT(*) FROM data WHERE destination IN ('ORD', 'MDW')"] * 8)
    assert trips.ask("How many land in Chicago?").rows == [[3]]


def test_no_lesson_is_put_into_a_query_that_the_user_gave(grants, asked, major):
    plain = "SELECT recipient FROM grants WHERE year = 2024"
    taught = asked("Who got major money in 2024?", plain)
    corrector = grants.corrector(grants.correct(taught.run_id, plain).run_id)
    again = corrector.follow_up(corrector.read(None, None, [], plain), None)
    assert (taught.rows, again.sql, again.rows) == ([["A"], ["D"]], plain, [["A"], ["B"], ["D"]])
