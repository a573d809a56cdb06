"""The page behind a real proxy, and on a real PostgreSQL server."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

import nl2sql
from browser import answer_is, ask, downloaded, follow, press, require, sees
from conftest import LEAGUE, ROOT
from nl2sql.web import server
from page_server import eventually, serving

pytest_plugins = ["browser", "postgres_server"]

NAME = "desk.localhost"  # Chromium takes any such name for loopback.
TOKEN = "a-token-for-tests-0123456789"
NGINX = """daemon off; master_process off; pid pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    server {{ listen 127.0.0.1:{port} ssl; {location} }}
}}"""


@contextmanager
def proxy_to(address, folder):
    """nginx with HTTPS, set up as the manual says. Gives its port."""
    nginx = require(shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin"), "nginx")
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "page.md").read_text("utf-8"), re.S)[1]
    with server.listen("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    folder.mkdir()
    certificate = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN={NAME}"
    subprocess.run(certificate.split(), cwd=folder, check=True, capture_output=True)
    settings = NGINX.format(port=port, location=location.replace("http://127.0.0.1:8765", address))
    (folder / "nginx.conf").write_text(settings)

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([nginx, "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"]) as process:
        try:
            eventually(is_up)
            yield port
        finally:
            process.terminate()


def test_a_team_uploads_asks_and_teaches_through_a_proxy(page, model, embedded, tmp_path, monkeypatch):
    monkeypatch.setenv("NL2SQL_TOKEN", TOKEN)
    access, folder = server.choose_access("127.0.0.1", [NAME], read_only=False), tmp_path / "desk"
    folder.mkdir()
    with serving(folder, access, effort="low") as api, proxy_to(api.page, tmp_path / "proxy") as port:
        assert page.goto(f"https://other.localhost:{port}").status == 403
        page.goto(f"https://{NAME}:{port}")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        sees(page, "Begin with a spreadsheet")
        # Past the 1 MB that nginx allows unless it is told otherwise.
        rows = "".join(f"{'paid' if n % 3 else 'cancelled'},{n},{'x' * 400}\n" for n in range(3000))
        (tmp_path / "grants.csv").write_text(f"status,amount,remark\n{rows}")
        page.locator("input[type=file]").set_input_files(tmp_path / "grants.csv")
        follow(page, "Ask a question")
        model.will_say("SELECT COUNT(*) FROM grants")
        ask(page, "How many grants are there?")
        answer_is(page, "3,000")
        page.get_by_label("Say what is wrong").fill("leave out the cancelled ones")
        press(page, "Correct it")
        answer_is(page, "2,000")
        press(page, "Keep this correction")
        sees(page, "Kept as an example.")
        assert downloaded(page, "Download CSV").split()[-1] == "2000"


@pytest.fixture
def league(postgres, tmp_path, embedded):
    postgres.run(f"{LEAGUE} ALTER TABLE player ADD facts json, ADD is_fit boolean DEFAULT true")
    with nl2sql.init(tmp_path / "league", postgres.address) as made:
        yield made


def test_a_correction_is_taught_and_reported_on_postgresql(page, league, model, postgres):
    question = "How many players are there?"
    with serving(league, effort="low") as api:
        page.goto(api.link.replace("/#", "/data/player#"))
        sees(page, "From 1 to 7")
        sees(page, "true (4)")
        assert "Not counted" not in page.locator("main").inner_text()
        follow(page, "Ask")
        model.will_say("SELECT COUNT(*) FROM player")
        ask(page, question)
        answer_is(page, "4")
        press(page, "Add a filter")
        page.get_by_label("Column").select_option("player.position")
        page.get_by_role("checkbox", name="WR 2 rows").check()
        press(page, "Correct the answer")
        answer_is(page, "2")
        press(page, "Keep this correction")
        sees(page, "Kept as an example.")
        press(page, "Add to the fact-check sheet")
        follow(page, "Sheet 1")
        sheet = downloaded(page, "Download the sheet")
    again = league.ask(question)
    assert (again.support, again.rows, postgres.run(again.sql)) == ("supported", [[2]], [(2,)])
    assert ("Still holds" in sheet, f"Source: {postgres.name}." in sheet, "reader" in sheet) == (
        True,
        True,
        False,
    )
