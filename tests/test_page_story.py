"""From an empty folder to a fact-check sheet, with no SQL typed and no terminal."""

import hashlib
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from browser import (
    PHONE,
    answer_is,
    ask,
    downloaded,
    drop,
    fits_the_screen,
    follow,
    press,
    require,
    sees,
    unfold,
)
from conftest import ROOT
from page_server import hold, serving

pytest_plugins = ["browser"]

AXE = ROOT / ".venv" / "axe" / "package" / "axe.min.js"
MARKUP = "<img src=x onerror=alert(1)>"
NAME = f"grants {MARKUP}.csv"
GRANTS = f"""Recipient,District {MARKUP},Paid on,Amount,Status
Café Nord,North,01/02/2024,"$12,500",paid
B,North,03/04/2024,"$8,000",cancelled
C,North,05/06/2025,"$3,200",paid
D,South,07/08/2024,"$20,000",paid
E,South,09/10/2025,"$15,750",paid
F,South,11/12/2025,"$9,400",cancelled
G,{MARKUP},02/01/2025,"$11,000",paid
"""


def tell_the_story(page, api, model, folder, look):
    """`look` is called on each screen."""
    page.goto(api.link)
    sees(page, "Begin with a spreadsheet")
    look()
    drop(page, NAME, GRANTS, "cp1252")
    sees(page, "How was it saved?")
    assert not list(folder.iterdir())
    look()
    press(page, "Read it that way")
    sees(page, "Café Nord")
    sees(page, "‘Paid on’ is kept as text: its dates could be day first or month first")
    unfold(page, "How each column was read")
    look()
    press(page, "Dates, with the month first")
    press(page, "Undo")
    press(page, "Dates, with the day first")
    sees(page, "‘Paid on’ holds dates, with the day first.")
    follow(page, "See its rows and columns")
    sees(page, "From 2024-02-01 to 2025-12-11")
    sees(page, "What nl2sql noticed")
    look()

    [table] = api.get("/sources").json()[0]["tables"]
    follow(page, "Ask")
    sees(page, "Questions to try")
    look()
    released = hold(model)
    model.will_say(f"SELECT SUM(amount) FROM {table['name']}")
    ask(page, "What is the total amount?")
    sees(page, "Working on it")
    look()
    released.set()
    answer_is(page, "$79,850")
    press(page, "Add a filter")
    page.get_by_label("Column").select_option(label="Status")
    page.get_by_label("Test").select_option("is not")
    page.get_by_role("checkbox", name="cancelled").press(" ")
    look()
    press(page, "Correct the answer")
    answer_is(page, "$62,450")
    press(page, "Keep this correction")
    sees(page, "Kept as an example.")
    press(page, "Add to the fact-check sheet")
    ask(page, "by district")
    expect(page.locator("figcaption")).to_have_text(f"Total of Amount, by District {MARKUP}")
    for title in ("The records behind it", "Why this answer?", "The SQL", "Steps and record"):
        unfold(page, title)
    sees(page, "Download the records")
    look()
    page.get_by_label("Its title, to publish").fill("Who got it")
    chart = downloaded(page, "Download the chart")

    follow(page, "History")
    page.get_by_role("checkbox", name="by district").press(" ")
    look()
    follow(page, "Examples")
    sees(page, "1 example")
    press(page, "Add an example in SQL")
    look()
    follow(page, "What is the total amount?")
    sees(page, "What it teaches")
    assert not re.search("!=|`|SELECT", page.locator("main").inner_text())
    look()
    press(page, "Edit")
    unfold(page, "Edit it as a trace")
    look()
    page.goto(f"{api.page}/suggestions")
    sees(page, "Show its rows")
    look()
    follow(page, "Sheet 2")
    expect(page.locator(".badge")).to_have_text(["Still holds"] * 2)
    page.get_by_label("The story's name").fill(f"Grants {MARKUP}")
    look()
    sheet = downloaded(page, "Download the sheet")

    drop(page, NAME, GRANTS.replace("$3,200", "$4,200"), "cp1252")
    sees(page, "Was $62,450, now $63,450.")
    sees(page, "2 figures on your sheet no longer hold.")
    look()
    follow(page, "Sheet 2")
    expect(page.locator(".badge")).to_have_text(["No longer holds"] * 2)
    follow(page, "What is the total amount?")
    sees(page, "This no longer holds.")
    look()
    page.get_by_role("button", name="Work it out again").first.press("Enter")
    answer_is(page, "$63,450")
    sees(page, "The same query, on today's data.")
    press(page, "Sign out")
    sees(page, "Sign in")
    look()
    return chart, sheet


@pytest.fixture
def folder(tmp_path, embedded):
    (tmp_path / "story").mkdir()
    return tmp_path / "story"


def open_sheet(page, text, path):
    path.write_text(text, "utf-8")
    page.goto(path.as_uri())


def test_an_empty_folder_becomes_a_fact_check_sheet(page, model, folder, tmp_path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size(PHONE)

    def look():
        assert (page.locator("img").count(), fits_the_screen(page)) == (0, True)

    with serving(folder, effort="low") as api:
        chart, sheet = tell_the_story(page, api, model, folder, look)
    assert all(url.startswith(api.page) for url in requests)

    texts = [one.text for one in ElementTree.fromstring(chart).iter("{http://www.w3.org/2000/svg}text")]
    assert {"Who got it", MARKUP, "$11,000", "North", "$15,700", "South", "$35,750"} <= set(texts)
    assert f"Source: {NAME}." in " ".join(texts)

    requests.clear()
    open_sheet(page, sheet, tmp_path / "sheet.html")
    look()
    checksum = hashlib.sha256(GRANTS.encode("cp1252")).hexdigest()
    for text in (
        *(
            f"Grants {MARKUP}",
            "$62,450",
            "Still holds",
            "Based on 5 of 7 rows",
            '‘Status’ is not "cancelled"',
        ),
        *(
            "SELECT SUM(amount)",
            "since been kept as the example",
            f"Source: {NAME}",
            checksum,
            "with the day first",
        ),
    ):
        sees(page, text)
    assert (page.locator("svg").count(), len(requests), str(tmp_path) in sheet) == (1, 1, False)
    [earlier] = (folder / "nl2sql-uploads" / "earlier").iterdir()
    assert hashlib.sha256(earlier.read_bytes()).hexdigest() == checksum


def test_no_screen_has_a_serious_fault_of_accessibility(page, model, folder, tmp_path):
    axe, found, screens = Path(require(AXE.exists() and AXE, "axe-core")).read_text("utf-8"), set(), []

    def look():
        screens.append(page.title())
        if not page.evaluate("'axe' in window"):
            page.evaluate(axe)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            for fault in page.evaluate("axe.run({ preload: false })")["violations"]:
                if fault["impact"] in ("serious", "critical"):
                    found.update(
                        (page.title(), scheme, fault["id"], one["html"][:150]) for one in fault["nodes"]
                    )

    with serving(folder, effort="low") as api:
        _, sheet = tell_the_story(page, api, model, folder, look)
    open_sheet(page, sheet, tmp_path / "sheet.html")
    look()
    assert (sorted(found), len(screens)) == ([], 18)
