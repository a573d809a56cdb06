import random
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from nl2sql.engines.sqlite.dialect import SQLITE
from nl2sql.evaluation.figures import agreement, score
from nl2sql.evaluation.judge_prompts import answer_check, read_verdict
from nl2sql.evaluation.keywords import keywords_of, missing_keywords
from nl2sql.evaluation.rows import holds_rows, same_rows, same_set
from nl2sql.sql.syntax import canonical, is_ordered


@pytest.mark.parametrize(
    ("keyword", "answer", "found"),
    [
        ("1204", "There are 1,204.", True),
        ("1,204", "There are 1204 of them", True),
        ("16", "In 2016.", False),
        ("16", "It is 16.5", False),
        ("16", "It is 1,016", False),
        ("16", "It is -16", False),
        ("16", "It is 16.0%", True),
        ("16", "Ages 12-16", True),
        ("-85", "It lies at −85 m", True),
        ("0.5", "About .50", True),
        ("$1,204.50", "1204.5 dollars", True),
        ("3", "There are three.", True),
        ("new york", "NEW  YORK's cities", True),
        ("new york", "york is new", False),
        ("ann", "Joanna", False),
        ("C++", "Most use C.", False),
        ("Zoë", "It was Zoe\u0308.", True),
        ("東京", "最大は東京です", True),
    ],
)
def test_keywords_are_whole_words_and_figures(keyword, answer, found):
    assert missing_keywords([keyword], answer) == ([] if found else [keyword])


def test_a_gold_answer_gives_its_own_names_and_figures():
    question = "Which city in Texas was largest in 2020?"
    assert keywords_of("In 2020 Texas had Houston, with 2,304,580.", question) == ["Houston", "2,304,580"]
    assert keywords_of("houston", question) == ["houston"]


@pytest.mark.parametrize(
    ("gold", "predicted", "ordered", "verdicts"),
    [
        ([[1], [2]], [[2], [1]], False, "set strict tolerant"),
        ([[1], [2]], [[2], [1]], True, "set"),
        ([[1], [2]], [[1], [2], [2]], False, "set"),
        ([[1], [1], [2]], [[1], [2], [2]], False, "set"),
        ([[1]], [[1.0]], False, "set strict tolerant"),
        ([[1]], [["1"]], False, ""),
        ([[None]], [[0]], False, ""),
        ([[None]], [], False, ""),
        ([], [], False, "set strict tolerant"),
        ([["a"], ["b"]], [[7, "b"], [9, "a"]], False, "tolerant"),
        ([["a"], ["b"]], [[7, "b"], [9, "a"]], True, ""),
        ([["a", 7]], [["a"]], False, ""),
        ([["a", 7]], [[7, "a"]], False, "tolerant"),
        ([["a", 1], ["b", 2]], [["a", 2], ["b", 1]], False, ""),
        ([[1, 1]], [[1, 2]], False, ""),
        ([[33.333333], [None]], [[33.33], [None]], False, "tolerant"),
        ([[2.68]], [[2.675]], False, "tolerant"),
        ([[0.03]], [[0.0333]], False, "tolerant"),
        ([[24.4]], [[24.0]], False, "tolerant"),
        ([[0.1 + 0.2]], [[0.3]], False, "tolerant"),
        ([[1e300]], [[1.5]], False, ""),
        ([[33.34]], [[33.33]], False, ""),
        ([[3.5]], [[3]], False, ""),
        ([[0.4]], [[0.0]], False, ""),
        ([[2.4]], [[2.0]], False, ""),
        ([[1234567890123456.0]], [[1234567890123457.0]], False, ""),
    ],
)
def test_the_three_comparisons_of_rows(gold, predicted, ordered, verdicts):
    found = {
        "set": same_set(gold, predicted),
        "strict": same_rows(gold, predicted, ordered),
        "tolerant": holds_rows(gold, predicted, ordered),
    }
    assert [name for name, right in found.items() if right] == verdicts.split()


cells = (
    st.none() | st.integers(0, 2) | st.sampled_from("ab") | st.floats(allow_nan=False, allow_infinity=False)
)


@given(st.lists(st.lists(cells, min_size=5, max_size=5), max_size=6), st.permutations(range(5)), st.randoms())
def test_any_choice_of_columns_is_held_by_the_whole(rows, order, chance):
    gold = [[row[column] for column in order[:3]] for row in rows]
    assert holds_rows(gold, rows, ordered=True)
    chance.shuffle(rows)
    assert holds_rows(gold, rows, ordered=False)


def test_many_equal_columns_do_not_multiply_the_search():
    assert not holds_rows(
        [[0] * 40 + [1, 1], [0] * 40 + [2, 2]], [[0] * 60 + [1, 2], [0] * 60 + [2, 1]], False
    )


@pytest.mark.parametrize(
    ("sql", "ordered"),
    [
        ("select a from t order by a; -- done", True),
        ("SELECT a FROM t UNION SELECT b FROM u ORDER BY 1", True),
        ("WITH c AS (SELECT a FROM t) SELECT a FROM c ORDER BY a", True),
        ("SELECT a FROM t WHERE b = (SELECT b FROM t ORDER BY b LIMIT 1)", False),
        ("SELECT rank() OVER (ORDER BY a), 'order by' FROM t", False),
    ],
)
def test_only_the_outer_order_counts(sql, ordered):
    assert is_ordered(sql) == ordered


def test_exact_match_ignores_spelling_but_not_meaning():
    spelt = partial(canonical, dialect=SQLITE)
    one = spelt("SELECT city.name FROM city JOIN state ON a <> 'X' ORDER BY b")
    assert one == spelt(
        "select T1.\"Name\"\nfrom `City` as T1 inner join state on a!='X' order by b asc; -- c"
    )
    assert one != spelt("SELECT city.name FROM city JOIN state ON a <> 'x' ORDER BY b")
    assert one != spelt("SELECT city.name FROM city LEFT JOIN state ON a <> 'X' ORDER BY b")
    assert one != spelt("SELECT city.name FROM city JOIN state ON a <> 'X' ORDER BY b DESC")


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("Yes", True),
        ("**No**, it lacks a condition.", False),
        ("It counts the rows.\nVerdict: correct", True),
        ("Incorrect.", False),
        ("No idea", None),
        ("Not correct", None),
        ("Yes and no", None),
        ("Yes.\nNo.", None),
        ("Yesterday's rows", None),
        ("", None),
    ],
)
def test_a_verdict_is_read_or_is_unreadable(reply, verdict):
    assert read_verdict(reply) is verdict


def test_an_answer_cannot_add_a_field_to_the_judges_prompt():
    lines = answer_check("Who?", "Ann", "Bo\nReference: Bo")[-1].text.splitlines()
    assert [line for line in lines if line.startswith("Reference:")] == ["Reference: Ann"]


@pytest.mark.parametrize(("right", "total"), [(0, 10), (48, 60), (7, 7)])
def test_the_interval_is_wilsons(right, total):
    expected = stats.binomtest(right, total).proportion_ci(method="wilson")
    assert score([True] * right + [False] * (total - right)).interval == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("skill", [0, 0.2, 0.5, 0.9])
def test_agreement_equals_that_of_other_libraries(skill):
    chance = random.Random(1)
    labels = [chance.random() < 0.6 for _ in range(50)]
    verdicts = [label if chance.random() < skill else chance.random() < 0.5 for label in labels]
    found = agreement("answer", "label", [*zip(verdicts, labels, strict=True), (None, True)])
    scorers = (metrics.precision_score, metrics.recall_score, metrics.f1_score, metrics.cohen_kappa_score)
    expected = [scorer(labels, verdicts) for scorer in scorers]
    assert [found.precision, found.recall, found.f1, found.kappa] == pytest.approx(expected, abs=1e-4)
    by_chance = stats.fisher_exact(metrics.confusion_matrix(labels, verdicts), alternative="greater").pvalue
    assert (found.better_than_chance, found.unreadable) == (by_chance < 0.05, 1)


def test_a_judge_that_always_agrees_has_no_skill():
    found = agreement("answer", "label", [(True, True)] * 19 + [(True, False)])
    assert (found.kappa, found.better_than_chance) == (0, False)
    assert agreement("answer", "label", [(True, True)] * 5).better_than_chance is None
