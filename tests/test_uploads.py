"""Files that come through the page, and the doubts that are settled there."""

import re
import socket
import subprocess
import sys

import httpx
import pytest

import nl2sql
from conftest import ROOT
from nl2sql.web import access
from nl2sql.web.service import MAX_UPLOADS
from page_server import eventually, serving

CSV = b"name,amount\na,1\nb,2\n"
FAULTS = ROOT / "tests" / "faults"


@pytest.fixture
def folder(tmp_path, embedded):
    (tmp_path / "new").mkdir()
    return tmp_path / "new"


@pytest.fixture
def api(folder):
    with serving(folder) as client:
        yield client


def upload(api, name="bills.csv", content=CSV, **more):
    return api.put("/sources", params={"name": name, **more}, content=content)


def contents(folder):
    """Locks are empty, and the index and the log have journals that come and go."""
    files = (
        path for path in folder.rglob("*") if not re.search(r"\.lock$|embeddings\.db|runs\.db", path.name)
    )
    return {path: path.is_file() and path.read_bytes() for path in files}


def total(api, sql="SELECT SUM(amount) FROM bills"):
    return api.post("/query", json={"sql": sql, "log": False}).json()["rows"][0][0]


def test_serve_begins_in_an_empty_folder_and_writes_nothing_until_a_file_comes(folder):
    command = [sys.executable, "-m", "nl2sql", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, token = process.stdout.readline().split()[-1].split("/#token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(
                base_url=f"{address}/api/v1", headers=headers, trust_env=False, timeout=60
            ) as api:
                assert (api.get("/about").json()["has_workspace"], list(folder.iterdir())) == (False, [])
                assert "Drop a spreadsheet" in api.get("/runs").json()["error"]
                assert (upload(api).status_code, total(api)) == (200, 3)
        finally:
            process.terminate()
    refused = subprocess.run([*command, "--read-only"], cwd=folder.parent, capture_output=True, text=True)
    assert (refused.returncode, "no workspace" in refused.stderr) == (1, True)


@pytest.mark.parametrize("has_workspace", [False, True])
def test_a_file_that_is_refused_changes_nothing(api, folder, has_workspace, monkeypatch):
    monkeypatch.setattr(access, "MAX_UPLOAD_BYTES", 2_000_000)
    if has_workspace:
        upload(api)
    before, large = contents(folder.parent), CSV + b"c,3\n" * 500_000
    for name, content, status, cause in [
        ("bills.csv", large, 413, "limit of 2 MB"),
        ("bills.csv", iter([large[:1_500_000], large[1_500_000:]]), 413, "limit of 2 MB"),
        ("bills.csv", b"", 400, "bills.csv is empty"),
        ("bills.csv", b"name\nCaf\xe9\n", 400, "bills.csv is not utf-8 text"),
        ("other.xlsx", b"PK\x03\x04 and no more", 400, "other.xlsx"),
        ("help.yaml", CSV, 400, "is no CSV"),
        ("data.sqlite", CSV, 400, "is no CSV"),
        ("x" * 200 + ".csv", CSV, 400, "200 bytes"),
        *(
            (name, CSV, 400, "name")
            for name in ("../a.csv", f"{folder}/a.csv", "..\\a.csv", ".a.csv", "a\0.csv")
        ),
    ]:
        response = upload(api, name, content)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
        assert contents(folder.parent) == before, name
    if has_workspace:
        assert (total(api), api.get("/sources").json()[0]["state"]) == (3, "loaded")


@pytest.mark.parametrize("has_workspace", [False, True])
def test_a_connection_that_drops_midway_changes_nothing(api, folder, has_workspace):
    if has_workspace:
        upload(api)
    before = contents(folder)
    start = "PUT /api/v1/sources?name=bills.csv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
    start += f"Authorization: {api.headers['Authorization']}\r\n\r\nname,amount\nc,100\n"
    connections = [socket.create_connection(("127.0.0.1", api.base_url.port)) for _ in range(MAX_UPLOADS)]
    for connection in connections:
        connection.sendall(start.encode())
    eventually(lambda: api.server._service.uploads._value == 0)  # To ask by an upload would take a place.
    assert upload(api).status_code == 429
    for connection in connections:
        connection.close()
    eventually(lambda: api.server._service.uploads._value == MAX_UPLOADS)
    assert contents(folder) == before


def test_an_upload_obeys_the_rules_of_every_route_and_follows_no_link(api, folder, tmp_path):
    for headers in ({"Origin": "https://other.example"}, {"Host": "other.example"}, {"Authorization": ""}):
        assert api.put("/sources?name=a.csv", content=CSV, headers=headers).status_code in (401, 403)
    assert not list(folder.iterdir())
    (tmp_path / "outside").mkdir()
    (folder / "nl2sql-uploads").symlink_to(tmp_path / "outside")
    assert (upload(api).status_code, list((tmp_path / "outside").iterdir())) == (400, [])


def test_an_update_says_what_changed_keeps_the_earlier_file_and_stays_out_of_git(api, folder):
    upload(api)
    api.post("/examples", json={"question": "What is the sum?", "sql": "SELECT SUM(amount) FROM bills"})
    table, answer = upload(api, "BILLS.csv", CSV + b"c,4000\n").json()["changes"]
    assert (table["rows"]["rows"], answer["lines"]) == ([["added", "c", "4000"]], ["Was 3, now 4,003."])
    assert [path.read_bytes() for path in folder.glob("nl2sql-uploads/earlier/*-bills.csv")] == [CSV]
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    assert b"csv" not in subprocess.check_output(["git", "status", "-s", "-uall"], cwd=folder)


def test_an_upload_takes_the_place_of_a_source_elsewhere_and_leaves_that_file_alone(grants, tmp_path):
    before = (tmp_path / "grants.csv").read_bytes()
    with serving(grants) as api:
        upload(api, "grants.csv", before.replace(b"11000", b"11001"))
        assert total(api, "SELECT SUM(amount) FROM grants") == 79851
    assert [source.name for source in grants.sources()] == ["nl2sql-uploads/grants.csv"]
    assert (tmp_path / "grants.csv").read_bytes() == before

    with nl2sql.init(tmp_path / "other", tmp_path) as on_folder, serving(on_folder) as api:
        assert "Save the new version there" in upload(api, "grants.csv").json()["error"]


def test_one_files_encoding_is_not_taken_for_the_nexts(api):
    upload(api, "a.csv", "name,n\nCafé,1\n".encode("cp1252"), encoding="cp1252")
    upload(api, "b.csv", "name,n\nCafé,1\n".encode())
    assert [total(api, f"SELECT name FROM {table}") for table in "ab"] == ["Café", "Café"]


DOUBTFUL = {
    "order of dates": (FAULTS / "unclear-dates.csv").read_text(),
    "decimal mark": "k;n\na;1.234\nb;5.678\n",
    "century": "k,born\na,1/22/45\nb,3/25/50\n",
    "letters": (FAULTS / "flats.csv").read_text(),
    "mixed units": "k,n\na,$5\nb,€6\n",
    "serial dates": "k,paid_on\na,45322\nb,45400\n",
    "groups named once": "ward,k,n\nNorth,a,1\n,b,2\n,c,7\nSouth,d,4\n,e,5\n,f,9\n",
    "a total": "k,n\na,100\nb,50\nc,30\nTotal,17\n",
    "times of day": (FAULTS / "clock-times.csv").read_text(),
    "no numbers": "name,town\na,Leeds\nb,York\n",
}


@pytest.mark.parametrize("text", DOUBTFUL.values(), ids=DOUBTFUL)
def test_every_option_settles_its_doubt_and_can_be_undone(api, folder, text):
    def table():
        return api.get("/data").json()["files"][0]["tables"][0]

    upload(api, "t.csv", text.encode())
    with (folder / "nl2sql.toml").open("a") as settings:
        settings.write("# Mine.\n")
    decision = table()["decisions"][0]
    assert not re.search(
        "toml|sheets\\.|`", str([table()[key] for key in ("decisions", "warnings", "notes")])
    )
    for option in decision["options"]:
        place = {"table": option["table"], "key": option["key"]}
        response = api.post("/choices", json=place | {"value": option["value"]})
        assert response.status_code == 200, response.text
        assert (decision in table()["decisions"], [one["value"] for one in table()["chosen"]]) == (
            False,
            [option["value"]],
        )
        api.post("/choices", json=place)
        assert (table()["decisions"][0], table()["chosen"]) == (decision, [])
    assert "# Mine." in (folder / "nl2sql.toml").read_text()


@pytest.mark.parametrize(
    "own", ["[sheets.bills]\nmissing = 9", "[sheets.bills.columns]\nname = 'text'", "sheets = {}"]
)
def test_a_choice_goes_under_the_users_own_headings(api, folder, own):
    upload(api)
    with (folder / "nl2sql.toml").open("a") as settings:
        settings.write(f"{own}\n")
    for reading, kind in (("text", "text"), ("number", "integer")):
        api.post("/choices", json={"table": "bills", "key": ["columns", "amount"], "value": reading})
        assert total(api, "SELECT typeof(amount) FROM bills") == kind


def test_a_choice_names_no_file_and_shows_nothing_hidden(api, folder):
    upload(api, content=b"name,amount\na,01/02/2024\nb,03/04/2024\n")
    before = contents(folder)
    for key, value in (
        (["file"], "../x.csv"),
        (["columns"], {}),
        (["columns", "name"], "number"),
        (["header_row"], "x"),
    ):
        assert api.post("/choices", json={"table": "bills", "key": key, "value": value}).status_code == 400
    assert contents(folder) == before
    (folder / "help.yaml").write_text("tables: {bills: {columns: {amount: hidden}}}")
    assert "hides" in api.post("/choices", json={"table": "bills", "key": ["header_row"], "value": 0}).text
    assert not re.search("amount|2024", api.get("/data").text + api.post("/reload").text)
