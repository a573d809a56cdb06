"""`joins` in help.yaml, and the joins that are proposed for it."""

import random
from contextlib import ExitStack
from pathlib import Path

import pytest

import nl2sql
from conftest import invoke, query
from nl2sql.errors import InputError

HELP = Path("help.yaml")
AIRPORTS = {"iata": ["OSL", "BGO", "TRD", "TOS"], "city": ["Oslo", "Bergen", "Trondheim", "Tromsø"]}
FLIGHTS = {
    "origin": ["OSL", "OSL", "BGO", "TRD", "XXX", ""],
    "destination": ["BGO", "TRD", "OSL", "OSL", "TOS", "OSL"],
    "seats": [10, 20, 30, 40, 50, 60],
}
JOIN = "flights.origin = airports.iata"


@pytest.fixture
def made(embedded):
    """Makes a workspace here, with a file for each table of columns."""
    with ExitStack() as stack:

        def make(**tables):
            for name, columns in tables.items():
                rows = [columns, *zip(*columns.values(), strict=True)]
                Path(f"{name}.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
            return stack.enter_context(nl2sql.init(".", [f"{name}.csv" for name in tables], quiet=True))

        yield make


@pytest.fixture
def flights(made):
    return made(airports=AIRPORTS, flights=FLIGHTS)


def keys(workspace):
    return list(map(str, workspace.schema().keys))


def proposed(workspace):
    return [join.join for join in workspace.propose_joins()]


def test_proposals_count_the_unmatched_rows_and_are_kept_only_when_asked(flights):
    joins = invoke("-C", "other", "init", ".", "--json")["joins"]
    assert [(join["join"], join["rows"], join["unmatched"], join["empty"]) for join in joins] == [
        (JOIN, 6, 2, 1),
        ("flights.destination = airports.iata", 6, 0, 0),
    ]
    assert (
        "2 of 6 rows of flights would go unmatched, 1 of them for an empty origin" in invoke("doctor").stdout
    )
    assert not HELP.exists() and not keys(flights)
    HELP.write_text(f"# Ours.\njoins:\n- {JOIN}  # Asked.\n")
    flights.doctor(write=True)
    assert keys(flights) == [join["join"] for join in joins]
    assert "# Asked." in HELP.read_text() and not flights.doctor().joins


@pytest.mark.parametrize(
    "written", [JOIN, "[AIRPORTS.IATA=Flights.Origin]", '\n  - airports."code" = flights.origin']
)
def test_a_join_is_a_key_for_the_prompt_repair_and_basis(flights, model, written):
    HELP.write_text(f"tables: {{airports: {{columns: {{iata: {{name: code}}}}}}}}\njoins: {written}")
    assert keys(flights) == ["flights.origin = airports.code"]
    model.will_say(query("SELECT SUM(seats) FROM flights WHERE city = 'Oslo'"), "Final Answer: 30")
    assert flights.ask("How many seats leave from Oslo?", effort="low").rows == [[30]]
    assert "origin TEXT REFERENCES airports.code" in model.prompts[0][0].text
    [warning] = flights.query(
        "SELECT city, SUM(seats) FROM flights JOIN airports ON origin = code GROUP BY 1"
    ).warnings
    assert "leaves out 2 of 6 rows in flights" in warning


def test_joins_of_several_columns_and_to_several_tables_leave_the_keys_by_name(made):
    workspace = made(
        votes={"state": ["A", "A"], "year": [1, 1], "party_id": [1, 2]},
        turnout={"state": ["A", "A"], "year": [1, 2]},
        states={"code": ["A", "B"], "people": [5, 6]},
        parties={"id": [1, 2], "name": ["Red", "Blue"]},
    )
    HELP.write_text(
        "joins: [votes.state = turnout.state AND turnout.year = votes.year, votes.state = states.code]"
    )
    assert keys(workspace) == [
        "votes.party_id = parties.id",
        "votes.state = turnout.state AND votes.year = turnout.year",
        "votes.state = states.code",
    ]
    assert "Also joins to states.code." in workspace.help("votes", "state")


@pytest.mark.parametrize("entry", ["hidden", "{columns: {iata: hidden}}"])
def test_nothing_hidden_is_joined_or_proposed(flights, entry, caplog):
    HELP.write_text(f"tables: {{airports: {entry}}}\njoins: {JOIN}")
    assert keys(flights) == proposed(flights) == []
    assert "iata" not in repr(flights.schema().tables) + repr(flights.schema().notes) + caplog.text


def test_wrong_joins_are_named(flights):
    HELP.write_text("joins: [flights.orign = airports.iata, flights.origin = airport.iata]")
    said = invoke("db", "tables").stderr
    assert "no column flights.orign. Did you mean origin?" in said and "no table airport. Did you" in said
    for written in ("origin = iata", "{a.b: c.d}", "a.b = a.B", "a.b = c.d = e.f", "a.b = c.d and a.b = e.f"):
        HELP.write_text(f"joins: {written}")
        with pytest.raises(InputError, match=r"as in: - flights\.origin = airports\.code"):
            flights.schema()
    HELP.write_text("joins: flights.origin = flights.destination")
    assert "a join repeats rows" in invoke("doctor").stdout


def test_a_rename_is_followed(flights):
    HELP.write_text(f"joins:\n  - {JOIN}  # Asked.\n")
    Path("airports.csv").write_text(Path("airports.csv").read_text().replace("iata", "code"))
    flights.reload()
    assert flights.rename_column("airports", "iata", "code").help
    assert HELP.read_text() == "joins:\n  - flights.origin = airports.code  # Asked.\n"


def test_numbers_that_overlap_by_chance_are_not_proposed(made):
    chance = random.Random(0)

    def table(own, rows):
        return {
            "id": range(1, rows + 1),
            "rank": chance.sample(range(1, rows + 1), rows),
            "year": range(2024 - rows, 2024),
            "total": [1000 * n for n in chance.sample(range(1, 45), rows)],
            "students": [chance.randrange(1, 20) for _ in range(rows)],
            "open": [chance.choice(["yes", "no"]) for _ in range(rows)],
            own: [f"{own} {n}" for n in range(rows)],
        }

    crimes = {"year": [chance.randrange(2000, 2024) for _ in range(60)], "count": range(60)}
    prices = {"year": range(1990, 2024), "price": range(34)}
    assert (
        proposed(made(schools=table("school", 30), students=table("pupil", 40), crimes=crimes, prices=prices))
        == []
    )


def test_numbers_are_proposed_where_the_names_bear_them_out(made):
    workspace = made(
        agency_list={"id": [1, 2, 3], "name": ["Fire", "Parks", "Roads"]},
        towns={"zip": ["02134", "02135", "02136"], "town": ["A", "B", "C"]},
        payments={"agency_id": [1, 1, 2, 2, 3, 3], "zip": [2134, 2135] * 3, "items": [1, 2, 3] * 2},
    )
    assert proposed(workspace) == ["payments.agency_id = agency_list.id", "payments.zip = towns.zip"]


@pytest.mark.parametrize(("last", "joins"), [("V999", ["payments.payee = vendors.code"]), ("V0", [])])
def test_a_long_table_is_judged_by_all_of_its_rows(made, monkeypatch, last, joins):
    """A join to a value that repeats would double a sum."""
    monkeypatch.setattr("nl2sql.catalog.likely_joins.MAX_ROWS", 100)
    vendors = {"code": [*(f"V{n}" for n in range(999)), last], "size": [1] * 1000}
    payments = {"payee": [f"V{n}" for n in range(0, 999, 9)], "paid": [1] * 111}
    assert proposed(made(vendors=vendors, payments=payments)) == joins
