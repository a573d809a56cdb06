"""The page never shows or stores what is untrue, and never loses what was typed or where one was."""

import re

import pytest
from playwright.sync_api import expect

from browser import PHONE, answer_is, ask, downloaded, follow, press, sees, unfold
from conftest import run_sql, trace_text
from nl2sql.progress import pause
from nl2sql.web.access import Access
from page_server import eventually, hold, serving
from test_influence import ALL, BIG, QUESTION, ids, model  # noqa: F401 (fixtures: a model that can be scored)

pytest_plugins = ["browser"]
pytestmark = pytest.mark.usefixtures("model")
RIVERS = "How many rivers are there?", "SELECT count(*) FROM river"


def open_run(page, api, run):
    page.goto(f"{api.page}/runs/{run.run_id}")
    expect(page.locator(".answer")).to_be_visible()


def type_example(page, question, sql):
    page.get_by_label("Question", exact=True).fill(question)
    page.get_by_label("The right query").fill(sql)


def begin_example(page, question, sql):
    follow(page, "Examples")
    press(page, "Add an example in SQL")
    type_example(page, question, sql)


def correct_with(page, sql):
    unfold(page, "The SQL")
    page.get_by_label("The right query").last.fill(sql)
    press(page, "Correct with this query")


def with_a_thought(file):
    file.write_text(file.read_text().replace("Action:", "Thought: Mine.\nAction:"))


# What is shown and stored is true


def test_replace_saves_the_text_that_is_in_the_box_then(page, api, workspace):
    workspace.add(QUESTION, BIG)
    begin_example(page, QUESTION, ALL)
    press(page, "Save the example")
    sees(page, "This question has an example already.")
    expect(page.locator(".problem")).to_have_count(0)
    page.get_by_label("The right query").fill(f"{ALL} WHERE population > 500000")
    press(page, "Replace the saved example")
    sees(page, "Saved in place of the old example.")
    assert workspace.ask(QUESTION).rows == [[3]]


def test_the_last_correction_of_a_stored_answer_is_the_one_kept_in_one_click(page, api, workspace):
    workspace.add(QUESTION, BIG)
    ask(page, QUESTION)
    answer_is(page, "2")
    correct_with(page, ALL)
    answer_is(page, "4")
    correct_with(page, f"{ALL} WHERE population > 500000")
    answer_is(page, "3")
    expect(page.locator(".answer")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Keep this correction")).to_be_in_viewport()
    expect(page.locator(".problem")).to_have_count(0)
    press(page, "Keep this correction")
    sees(page, "Kept as an example.")
    assert (len(workspace.examples()), workspace.ask(QUESTION).rows) == (1, [[3]])


@pytest.mark.parametrize("how", ["replace", "keep a correction", "edit", "delete"])
def test_another_tabs_edit_is_never_undone(page, api, workspace, how):
    example = workspace.add(QUESTION, BIG).id
    if how == "replace":
        begin_example(page, QUESTION, ALL)
        press(page, "Save the example")
    elif how == "keep a correction":
        open_run(page, api, workspace.correct(workspace.ask(QUESTION).run_id, drop="filter1"))
    else:
        page.goto(f"{api.page}/examples/{example}")
        press(page, how.capitalize())
    last = {"replace": "Replace the saved example", "edit": "Save", "delete": "Yes, delete"}
    name = last.get(how, "Keep this correction")
    expect(page.get_by_role("button", name=name, exact=True)).to_be_visible()
    with_a_thought(workspace.example_file(example))
    before = workspace.example(example).text
    press(page, name)
    expect(page.get_by_role("alert")).to_contain_text("Someone changed")
    assert workspace.example(example).text == before
    if how == "edit":
        sees(page, "Thought: Mine.")
        press(page, "Save mine in its place")
        sees(page, "Saved.")
        assert "Mine" not in workspace.example(example).text


def test_a_figure_is_whole_or_not_shown_on_a_phone(page, api, workspace):
    page.set_viewport_size(PHONE)
    readable = """box => [...box.querySelectorAll("td.number span")]
        .filter(cell => getComputedStyle(cell).opacity > 0)
        .map(cell => [cell.textContent, cell.getBoundingClientRect(), box.getBoundingClientRect()])
        .filter(([, cell, edge]) => cell.left < edge.right && cell.right > edge.left)
        .map(([text, cell, edge]) => cell.left >= edge.left && cell.right <= edge.right ? text : "cut")"""
    header = '"The number of people who lived there at the time of the last census"'
    open_run(page, api, workspace.query(f"SELECT city_name, population AS {header} FROM city"))
    assert page.locator(".scrolls").evaluate(readable) == ["2304580", "961855", "905748", "278349"]

    open_run(page, api, workspace.query(f"SELECT {', '.join(['population'] * 9)} FROM city"))
    for left in range(0, 120, 20):
        page.locator(".scrolls").evaluate(
            "(box, x) => { box.scrollLeft = x; box.dispatchEvent(new Event('scroll')) }", left
        )
        seen = page.locator(".scrolls").evaluate(readable)
        assert ("cut" in seen, "2304580" in seen) == (False, True)


def test_the_grouped_column_is_the_label(page, api, workspace):
    sql = "SELECT COUNT(*) AS cities, population > 500000 AS big FROM city GROUP BY big"
    open_run(page, api, workspace.query(sql))
    expect(page.locator("figcaption")).to_have_text("Cities, by big")
    expect(page.locator("svg.wide text")).to_have_text(["0", "1", "1", "3"])


def test_figures_that_differ_have_labels_that_differ_and_agree_with_the_rows(page, opened):
    workspace = opened("side,share\nYes,49.96%\nNo,50.04%\n")
    with serving(workspace) as api:
        page.goto(api.link)
        open_run(page, api, workspace.query("SELECT side, AVG(share) FROM data GROUP BY side"))
        for selector in ("svg.wide text", "td"):
            expect(page.locator(selector)).to_have_text(["No", "50.04%", "Yes", "49.96%"])


def test_a_download_never_has_other_figures_than_the_screen(page, workspace, atlas):
    with serving(workspace, max_rows=3) as api:
        page.goto(api.link)
        for sql in ("SELECT city_name, population FROM city", "SELECT count(*) FROM river"):
            page.goto(f"{api.page}/runs/{api.post('/query', json={'sql': sql}).json()['run_id']}")
            if "river" in sql:
                unfold(page, "The records behind it")
            name = "Download the records" if "river" in sql else "Download CSV"
            assert re.search("278349|1579", downloaded(page, name))
            run_sql(atlas, "UPDATE city SET population = 1 WHERE population = 278349")
            run_sql(atlas, f"UPDATE river SET length = length + {int('river' in sql)}")
            press(page, name)
            expect(page.get_by_role("alert")).to_contain_text("The data has changed")


def test_history_says_running_in_any_browser_and_then_follows(page, api, model, browser):
    released = hold(model)
    model.will_say(BIG)
    ask(page, QUESTION)
    sees(page, "Working on it")
    follow(page, "History")
    with browser.new_context() as other:
        elsewhere = other.new_page()
        elsewhere.goto(api.link.replace("/#", "/runs#"))
        for one in (page, elsewhere):
            sees(one, "Running")
        follow(elsewhere, QUESTION)
        sees(elsewhere, "Working on it")
        expect(elsewhere.get_by_role("button", name="Cancel")).to_have_count(0)
        released.set()
        answer_is(elsewhere, "2")
    expect(page.locator(".run")).not_to_contain_text(re.compile("Running|finish"))


def test_a_second_example_is_not_taken_for_saved(page, api, workspace):
    begin_example(page, *RIVERS)
    press(page, "Save the example")
    sees(page, "Saved as")
    type_example(page, QUESTION, BIG)
    expect(page.locator(".saved")).to_have_count(0)
    press(page, "Done")
    sees(page, "What you typed is not saved.")
    press(page, "Go on editing")
    press(page, "Save the example")
    sees(page, "2 examples")


def test_the_suggestion_that_was_read_is_the_one_kept(page, api, workspace, atlas):
    page.goto(f"{api.page}/suggestions")
    read = next(one for one in workspace.suggest_examples(20) if one.id == "starter:river-share-of-total")
    sees(page, read.question)
    run_sql(atlas, "INSERT INTO river VALUES ('wabash', 1, 'x'), ('nile', 2, 'y'), ('po', 3, 'z')")
    assert read.sql not in [one.sql for one in workspace.suggest_examples(100) if one.id == read.id]
    page.get_by_role("listitem").filter(has_text=read.question).get_by_role("button", name="Keep").click()
    sees(page, "Saved as")
    assert [(one.question, one.sql) for one in workspace.examples()] == [(read.question, read.sql)]


def test_trying_and_saving_read_a_query_alike_and_warn_alike(page, api, workspace):
    fenced = "```sql\nSELECT city_name FROM city WHERE state_name = “texas” ORDER BY state_name LIMIT 1;\n```"
    begin_example(page, "Name a city in texas", fenced)
    press(page, "Try it")
    expect(page.locator("td")).to_have_count(1)
    tried = page.locator(".warnings li").all_inner_texts()
    press(page, "Save the example")
    sees(page, "Saved as")
    assert page.locator(".warnings li").all_inner_texts() == tried != []


# Work and place are kept


def test_a_draft_outlives_another_answer_a_link_and_a_reload(page, api, model, workspace):
    open_run(page, api, workspace.query(ALL))
    released = hold(model)
    model.will_say(RIVERS[1])
    ask(page, RIVERS[0])
    page.get_by_role("button", name="Show the answer").click()
    box = page.get_by_label("Say what is wrong").first
    box.fill("only the ones in")
    released.set()
    answer_is(page, "2")
    page.keyboard.type(" ohio")
    expect(box).to_have_value("only the ones in ohio")
    follow(page, "Data")
    sees(page, "river")
    follow(page, "Ask")
    expect(box).to_have_value("only the ones in ohio")
    page.reload()
    expect(box).to_have_value("only the ones in ohio")


def test_a_second_question_waits_its_turn_and_follows_the_first(page, api, model, workspace):
    released = hold(model)
    model.will_say(ALL)
    ask(page, "How many cities are there?")
    sees(page, "Working on it")
    ask(page, "only in texas")
    sees(page, "You are number 1 in the queue.")
    released.set()
    expect(page.locator(".answer")).to_have_text(["4", "2"])
    assert workspace.audit().follows == workspace.runs()[1].run_id


def test_a_question_that_was_cancelled_while_it_waited_can_be_asked_again(page, api, model):
    released = hold(model)
    model.will_say(BIG, RIVERS[1])
    ask(page, QUESTION)
    sees(page, "Working on it")
    ask(page, RIVERS[0])
    sees(page, "number 1")
    press(page, "Cancel")
    sees(page, "Cancelled before it started.")
    press(page, "Ask again")
    released.set()
    expect(page.locator(".answer")).to_have_text(["2", "2"])


def test_a_question_and_a_measurement_survive_a_reload(page, ids, api, model):
    released = hold(model)
    model.will_say(BIG)
    ask(page, QUESTION)
    sees(page, "Working on it")
    page.reload()
    sees(page, "Working on it")
    released.set()
    answer_is(page, "2")

    def slowly(*_):
        while True:
            pause(0.01)

    model.score = slowly
    unfold(page, "Why this answer?")
    press(page, "Measure their influence")
    sees(page, "Scoring the query: 0%")
    follow(page, "History")
    page.reload()
    follow(page, QUESTION)
    sees(page, "Scoring the query: 0%")
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Measure their influence")).to_be_visible()
    assert page.locator("main").evaluate("main => main.contains(document.activeElement)")


@pytest.mark.parametrize("view", ["History", "Examples"])
def test_back_finds_the_search_the_scroll_and_the_half_typed_question(page, api, workspace, view):
    workspace.ask(workspace.add(*RIVERS).question)
    for number in range(18):
        workspace.add(f"Cities over {number}", f"{BIG} + {number}")
        workspace.ask(f"Cities over {number}")
    page.set_viewport_size({"width": 900, "height": 400})
    page.get_by_label("Your question").fill("How many")
    follow(page, view)
    page.get_by_role("searchbox").fill("over cities ")
    page.keyboard.press("Enter")
    expect(page.locator(".list").first).not_to_contain_text(RIVERS[0])
    target = page.get_by_role("link", name="Cities over 2", exact=True)
    target.scroll_into_view_if_needed()
    page.wait_for_timeout(200)
    position = page.evaluate("scrollY")
    target.click()
    expect(page).to_have_title(re.compile("^Cities over 2 · "))
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("over cities ")
    assert page.evaluate("scrollY") == position > 0
    page.go_back()
    expect(page.get_by_label("Your question")).to_have_value("How many")


def test_a_question_has_its_address_from_the_start(page, api, model, workspace):
    released = hold(model)
    model.will_say(BIG)
    ask(page, QUESTION)
    sees(page, "Working on it")
    address = page.url
    follow(page, "History")
    released.set()
    eventually(lambda: workspace.runs(status="answered"))
    follow(page, "Ask")
    answer_is(page, "2")
    assert page.url == address == f"{api.page}/runs/{workspace.audit().run_id}"


def test_a_new_token_and_a_server_that_was_down_lose_nothing(page, workspace):
    run, first, second = workspace.query(BIG), Access(), Access()
    with serving(workspace, first) as api:
        page.goto(api.link)
        open_run(page, api, run)
    page.get_by_label("Say what is wrong").fill("half a thought")
    unfold(page, "The records behind it")
    sees(page, "The server cannot be reached.")
    with serving(workspace, first, port=api.base_url.port):
        sees(page, "houston")
    with serving(workspace, second, port=api.base_url.port) as api:
        page.get_by_label("Token").fill(api.link)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Say what is wrong")).to_have_value("half a thought")
        press(page, "Sign out")
        sees(page, "Sign in")
        assert second.token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
        assert "thought" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


# It speaks neither SQL nor the terminal


def test_an_example_says_why_it_stopped_vouching_and_links_to_the_run(page, api, workspace):
    example = workspace.add(QUESTION, BIG).id
    wrong = workspace.mark_run(workspace.ask(QUESTION).run_id, "wrong").run_id
    ask(page, QUESTION)
    page.locator(".warnings").get_by_role("link", name=example).click()
    sees(page, "It vouches for no answer now.")
    follow(page, wrong)
    sees(page, "This answer was marked wrong.")
    follow(page, "Examples")
    page.get_by_role("searchbox").fill(example)
    page.keyboard.press("Enter")
    sees(page, re.compile(r"1 example with these words[\s\S]*Vouches for no answer"))
    expect(page.locator("section", has_text="Gaps").get_by_role("link")).to_have_text(QUESTION)


def test_a_broken_file_is_listed_and_mended_by_its_line_numbers(page, api, workspace, traces):
    (traces / "rivers.txt").write_text(trace_text(*RIVERS).replace("sql-query", "guess"))
    follow(page, "Examples")
    sees(page, "Its file is broken")
    follow(page, "rivers")
    sees(page, "rivers.txt, line 2")
    press(page, "Edit")
    expect(page.locator(".numbers")).to_have_text("1 2 3 4")
    text = page.get_by_label("The example's text")
    text.fill(trace_text(RIVERS[0], "SELECT count(*) FROM rivr"))
    press(page, "Try it")
    expect(page.get_by_role("alert")).to_contain_text("Line 3: ")
    press(page, "Cancel")
    press(page, "Go on editing")
    text.fill(trace_text(*RIVERS))
    press(page, "Save")
    expect(page.locator("h1")).to_have_text(RIVERS[0])
    press(page, "Edit")
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Edit")).to_be_focused()


def test_every_address_is_the_page_and_has_its_own_title(page, api, workspace):
    run, titles = workspace.query(BIG), set()
    paths = [
        "",
        "runs",
        f"runs/{run.run_id}/",
        "examples",
        "suggestions",
        "data",
        "data/city",
        "sheet",
        "nowhere",
    ]
    for path in paths:
        page.goto(f"{api.page}/{path}")
        expect(page).to_have_title(re.compile(" · workspace$"))
        titles.add(page.title())
    assert len(titles) == len(paths)
    sees(page, "There is nothing at this address.")
