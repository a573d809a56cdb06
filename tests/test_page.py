"""The page, in a real browser."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from conftest import run_sql
from nl2sql.web.access import Access
from page_server import asking, hold, serving
from test_influence import BIG, QUESTION, ids, model  # noqa: F401 (fixtures: a model that can be scored)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

pytestmark = [
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("REQUIRE_SERVERS"), reason="needs chromium"),
    pytest.mark.usefixtures("model"),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as opened,
    ):
        yield opened


@pytest.fixture
def page(browser):
    """A script's error fails the test, and so does anything that the content policy blocks."""
    faults = []
    with browser.new_context() as context:
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(error.message))
        opened.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield opened
    assert not faults


@pytest.fixture
def api(workspace, page):
    with serving(workspace, k=3, effort="low") as client:
        page.goto(client.link)
        yield client


def ask(page, question):
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")


def press(page, name):
    """By keyboard, as every control must work that way."""
    page.get_by_role("button", name=name, exact=True).first.press("Enter")


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text, use_inner_text=True)


def test_ask_audit_correct_save_and_ask_again(page, ids, api, model, workspace):  # noqa: F811
    model.will_say(BIG)
    ask(page, QUESTION)
    expect(page.locator(".answer")).to_have_text("2")
    expect(page.locator(".support .badge")).to_have_text("Unverified")
    expect(page.locator(".counted")).to_contain_text("It shows the number of rows")
    expect(page.locator(".confidence")).to_contain_text("has not been measured for this model")
    first = workspace.audit().run_id
    assert page.url == f"{api.page}/runs/{first}"

    page.get_by_text("Why this answer?").press("Enter")
    press(page, "Measure their influence")
    sees(page, "“Name big cities” shaped this answer most")
    page.get_by_text("The records behind it").press("Enter")
    with page.expect_download() as records:
        press(page, "Download the records")
    assert records.value.path().read_text("utf-8-sig").splitlines()[1:] == [
        "houston,2304580,texas",
        "austin,961855,texas",
    ]

    press(page, "Wrong")
    sees(page, "Marked wrong.")
    press(page, "Correct the query")
    editor = page.get_by_label("The right query")
    expect(editor).to_be_focused()
    expect(editor).to_have_value(BIG)
    editor.fill("SELECT nothing_here FROM city")
    press(page, "Save the correction")
    sees(page, "Nothing was stored.")
    editor.fill(BIG.replace("912345", "500000"))
    press(page, "Try it")
    expect(page.locator(".review td")).to_have_text("3")
    press(page, "Save the correction")
    press(page, "Ask again")
    expect(page.locator(".answer")).to_have_text("3")
    expect(page.locator(".badge")).to_have_text(["Likely right", "Supported"])

    press(page, "Wrong")
    sees(page, "Marked wrong. It rested on an example")
    expect(page.locator(".badge")).to_have_count(0)
    press(page, "Correct the query")
    editor.fill(BIG.replace("912345", "1"))
    press(page, "Save the correction")
    press(page, "Replace the saved example")
    sees(page, "Saved in place of the old example.")

    page.goto(f"{api.page}/runs/{first}")
    sees(page, "This answer was marked wrong.")
    assert workspace.audit(first).influence_method == "shapley"


def test_an_example_says_why_it_no_longer_vouches(page, api, workspace):
    workspace.add(QUESTION, BIG)
    workspace.mark_run(workspace.ask(QUESTION).run_id, "wrong")
    page.goto(f"{api.page}/examples")
    sees(page, "vouches for no answer")
    page.get_by_role("link", name=QUESTION).click()
    sees(page, "was marked wrong. Edit its query to mend it.")


def test_markup_in_a_cell_a_question_and_an_example_stays_text(page, api, model, workspace, atlas):  # noqa: F811
    run_sql(atlas, f"INSERT INTO river VALUES ('{MARKUP}', 9007199254740993, 'x')")
    run_sql(atlas, f"ALTER TABLE river RENAME river_name TO '{MARKUP}'")
    sql = f"SELECT `{MARKUP}`, length FROM river"
    example = workspace.add(f"Rivers {MARKUP}", sql, tags=["<b>bold</b>"]).id
    model.will_say(*[sql] * 6)
    page.set_viewport_size({"width": 360, "height": 700})

    def is_text_in(*selectors):
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_attached()
        expect(page.locator("img")).to_have_count(0)
        expect(page.locator("b", has_text="bold")).to_have_count(0)
        assert page.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")

    ask(page, f"How long is each river? {MARKUP}")
    page.get_by_text("Why this answer?").click()
    is_text_in("h1", ".answer", ".counted", "td", "th", ".bars", "figcaption", ".sql", ".steps", ".why a")
    expect(page.locator("td").last).to_have_text("9007199254740993")
    for path, selector in {"": "button", "runs": "a", "examples": "a", f"examples/{example}": "h1"}.items():
        page.goto(f"{api.page}/{path}")
        is_text_in(selector)


def test_people_see_their_place_and_can_cancel(page, api, model, workspace):  # noqa: F811
    hold(model)
    with asking(api, "How many rivers are there?") as ahead:
        next(ahead)
        ask(page, QUESTION)
        sees(page, "You are number 1 in the queue.")
    sees(page, "Working on it")
    page.get_by_role("link", name="History").click()
    sees(page, "How many rivers are there?")
    page.get_by_role("link", name="Ask").click()
    press(page, "Cancel")
    sees(page, re.compile(r"This did not finish\.\s+Cancelled\."))
    assert (workspace.audit().question, workspace.audit().reason) == (QUESTION, "Cancelled.")


def test_examples_are_added_found_edited_deleted_and_kept(page, api, workspace):
    page.get_by_role("link", name="Examples").click()
    press(page, "Add an example")
    page.get_by_label("Question", exact=True).fill("Count the rivers")
    page.get_by_label("The right query").fill("SELECT count(*) FROM river")
    press(page, "Save the example")
    press(page, "Done")
    sees(page, "1 example")
    page.get_by_label("Search the examples").fill("count the streams")
    page.keyboard.press("Enter")
    sees(page, "Closest in meaning")

    page.get_by_role("link", name="Count the rivers").click()
    press(page, "Edit")
    text = page.get_by_label("The example's text")
    text.fill(text.input_value().replace("Count the", "Tally the"))
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Tally the rivers")
    press(page, "Delete")
    press(page, "Yes, delete")
    page.get_by_role("link", name="Back to the examples").click()
    page.get_by_role("link", name="Review suggested examples").click()
    suggested = workspace.suggest_examples(1)[0]
    press(page, "Keep")
    sees(page, "Saved as an example.")
    assert [example.sql for example in workspace.examples()] == [suggested.sql]


def test_the_printed_address_signs_in_and_does_not_stay_in_the_address_bar(page, workspace):
    workspace.add(QUESTION, BIG)
    with serving(workspace) as api:
        page.goto(f"{api.page}/#token=from-an-earlier-start")
        sees(page, "Sign in")
        page.goto(api.link)
        sees(page, QUESTION)
        assert page.url == f"{api.page}/"
        page.reload()
        sees(page, QUESTION)


def test_a_run_that_read_what_is_now_hidden_is_withheld(page, api, workspace):
    run = workspace.query("SELECT capital FROM state")
    (workspace.root / "help.yaml").write_text("tables: {state: {columns: {capital: hidden}}}")
    for path in ("runs", f"runs/{run.run_id}"):
        page.goto(f"{api.page}/{path}")
        sees(page, "This run is withheld")
        assert not re.search("capital|austin", page.content())


def test_a_team_signs_in_and_is_offered_no_changes(page, workspace):
    workspace.add(QUESTION, BIG)
    with serving(workspace, Access("the-right-token-0123", read_only=True)) as api:
        page.goto(api.page)
        for token, then in (("a-wrong-one", "missing or wrong"), ("the-right-token-0123", QUESTION)):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            sees(page, then)
        press(page, QUESTION)
        with page.expect_download() as rows:
            press(page, "Download CSV")
        assert rows.value.path().read_text("utf-8-sig").split() == ["count(*)", "2"]
        with page.expect_download() as book:
            press(page, "Download for Excel")
        assert book.value.suggested_filename.endswith("-rows.xlsx")
        assert book.value.path().read_bytes().startswith(b"PK")
        expect(page.get_by_role("button")).to_have_text(["Ask", "Download CSV", "Download for Excel"])
