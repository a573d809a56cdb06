"""Values that a question gives in other words than the file's, and its times and limits."""

import pytest

from nl2sql.linking.bounds import find_bounds
from nl2sql.linking.periods import find_periods

GRANTS = """applicant,state,venue,themes,outcome,amount
A. Okafor,TX,Old Harbour Hall,Music,"Yes, in full",10
"Lindqvist, Maja",OR,Harbour Street School,"Music, Dance","Yes, in part",20
P. Duarte,TX,Mill Lane Library,Dance,No,40
R. Haddad,NM,Town Square,Music,"Yes, in part",80
T. Moreau,OR,Town Square,"Dance, Film",No,160
"""


@pytest.mark.parametrize(
    ("asked", "total"),
    [
        ("for Ada Okafor", 10),
        ("for Maja Lindqvist", 20),
        ("in Texas", 50),
        ("in New Mexico", 80),
        ("at Harbour", 30),
        ("for Music", 110),
        ("outside Oregon", 130),
        ("with the outcome in part", 100),
    ],
)
def test_a_value_is_found_however_it_is_named(opened, asked, total):
    workspace = opened(GRANTS, "grants")
    starter = workspace.search(f"What is the total amount {asked}?")[0]
    assert workspace.query(starter.sql).rows == [[total]]


@pytest.mark.parametrize(
    ("name", "found"), [("Mill Square", []), ("Lane_Hall", []), ("Lane Library", ["Mill Lane Library"])]
)
def test_the_words_of_one_name_are_not_sought_in_different_values(opened, name, found):
    mentions = opened(GRANTS, "grants")._parts.linker.mentions(f"What did we give to the {name}?")
    assert [value.text for mention in mentions for value in mention.values] == found


def test_a_code_is_no_place_in_a_column_of_other_things(opened):
    workspace = opened("grade,pupils\nCA,1\nB1,2\nB2,3\nC3,4\n")
    assert workspace._parts.linker.mentions("How many pupils are in California?") == []


@pytest.mark.parametrize(
    ("question", "bounds"),
    [
        ("gifts of more than $1,500", [(">", 1500)]),
        ("at least 2.5 million people", [(">=", 2_500_000)]),
        ("aged 65 or over", [(">=", 65)]),
        ("no more than ten", [("<=", 10)]),
        ("below -3", [("<", -3)]),
        ("between 10 and 20 beds", [(">=", 10), ("<=", 20)]),
        ("between 2010 and 2015", []),
        ("the top 5", []),
    ],
)
def test_limits(question, bounds):
    assert [(bound.operator, bound.number) for bound in find_bounds(question)] == bounds


@pytest.mark.parametrize(
    ("question", "periods"),
    [
        ("in March 2021", [("=", "2021-03")]),
        ("on 4 July 2021", [("=", "2021-07-04")]),
        ("since 2019", [(">=", "2019")]),
        ("for 2018-2020", [("=", "2018"), ("=", "2020")]),
        ("in the 1990s", [(">=", "1990"), ("<=", "1999")]),
        ("with more than 2000 seats", []),
        ("costing $1999", []),
    ],
)
def test_times(question, periods):
    assert [(period.side, period.iso) for period in find_periods(question, [])] == periods
