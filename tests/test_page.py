"""The page, in a real browser."""

import re
import threading

import pytest
from playwright.sync_api import expect

from browser import MARKUP, PHONE, answer_is, ask, downloaded, fits_the_screen, follow, press, sees, unfold
from conftest import run_sql, trace_text
from nl2sql.progress import Bar
from nl2sql.web.access import Access
from page_server import asking, hold, serving
from test_influence import BIG, QUESTION, ids, model  # noqa: F401 (fixtures: a model that can be scored)

pytest_plugins = ["browser"]
pytestmark = pytest.mark.usefixtures("model")


def test_ask_audit_correct_teach_and_ask_again(page, ids, api, model, workspace):
    model.will_say(BIG)
    ask(page, QUESTION)
    answer_is(page, "2")
    expect(page.locator(".support .badge")).to_have_text("Unverified")
    expect(page.locator(".counted")).to_contain_text("It shows the number of rows")
    expect(page.locator(".confidence")).to_contain_text("has not been measured for this model")
    assert "SELECT" not in page.locator("main").inner_text()
    first = workspace.audit().run_id
    assert page.url == f"{api.page}/runs/{first}"

    unfold(page, "Why this answer?")
    press(page, "Measure their influence")
    sees(page, "“Name big cities” shaped this answer most")
    # Only an example that mattered has a figure, so none seems to contradict its verdict.
    expect(page.locator(".influence")).to_have_text(
        [re.compile(r"led \(\+"), "mattered little", "mattered little"]
    )
    unfold(page, "The records behind it")
    records = downloaded(page, "Download the records").splitlines()
    assert records[1:] == ["houston,2304580,texas", "austin,961855,texas"]

    unfold(page, "The SQL")
    editor = page.get_by_label("The right query")
    expect(editor).to_have_value(BIG)
    editor.fill("SELECT nothing_here FROM city")
    press(page, "Correct with this query")
    expect(page.get_by_role("alert")).to_contain_text("nothing_here")
    assert workspace.audit(first).mark is None
    editor.fill(BIG.replace("912345", "500000"))
    press(page, "Try it")
    expect(page.locator("form td")).to_have_text("3")
    press(page, "Correct with this query")
    answer_is(page, "3")
    press(page, "Keep this correction")
    sees(page, "Kept as an example.")

    ask(page, QUESTION)
    expect(page.locator(".turn").last.locator(".badge")).to_have_text(["Likely right", "Supported"])
    sees(page, "A new question. It takes nothing from those above.")
    press(page, "Wrong")
    sees(page, "It rested on an example")
    expect(page.locator(".badge")).to_have_count(0)

    page.goto(f"{api.page}/runs/{first}")
    sees(page, "This answer was marked wrong.")
    assert workspace.audit(first).influence_method == "shapley"


def test_each_kind_of_clause_is_a_control(page, api, workspace):
    def changed_to(text):
        press(page, "Correct the answer")
        answer_is(page, text)

    run = workspace.query("SELECT count(*) FROM city WHERE state_name = 'texas'")
    page.goto(f"{api.page}/runs/{run.run_id}")
    press(page, '‘state name’ is "texas"')
    page.get_by_label("Find a value").fill("oh")
    expect(page.locator(".values label")).to_have_count(2)
    page.get_by_role("checkbox", name="ohio").check()
    changed_to("3")
    press(page, "the number of rows")
    page.get_by_label("Column").select_option("city.population")
    page.get_by_label("Figure").select_option("total")
    changed_to("4,172,183")
    press(page, "Split by")
    page.get_by_label("Column").select_option("city.state_name")
    changed_to("ohio: 905,748; texas: 3,266,435")
    press(page, "Sort")
    changed_to("texas: 3,266,435; ohio: 905,748")
    page.locator(".clause", has_text="‘state name’ is").press("Enter")
    press(page, "Remove this filter")
    answer_is(page, "texas: 3,266,435; ohio: 905,748; new york: 278,349")
    press(page, "Add a filter")
    page.get_by_label("Column").select_option("city.population")
    page.get_by_label("Test").select_option("between")
    page.get_by_label("From").fill("many")
    page.get_by_label("To", exact=True).fill("1,000,000")
    press(page, "Correct the answer")
    expect(page.get_by_role("alert")).to_contain_text("'many' is not a number")
    page.get_by_label("From").fill("500000")
    changed_to("texas: 961,855; ohio: 905,748")
    press(page, "Keep the first few")
    page.get_by_label("How many rows").fill("1")
    changed_to(re.compile("texas.*961,855$"))


def test_an_edit_may_be_a_further_question_and_then_marks_nothing(page, api, workspace):
    first = workspace.ask(workspace.add(QUESTION, BIG).question).run_id
    page.goto(f"{api.page}/runs/{first}")
    press(page, "Add a filter")
    expect(page.get_by_label("Column")).to_be_focused()
    page.keyboard.type("city name")
    page.get_by_role("checkbox", name="austin").press(" ")
    page.get_by_label("This is a further question").press(" ")
    press(page, "Ask it")
    answer_is(page, "1")
    run = workspace.audit()
    assert (run.follows, run.corrects, workspace.audit(first).mark) == (first, None, None)
    assert run.question == f'{QUESTION} Then: Only where ‘city name’ is "austin".'


def test_a_new_filter_reaches_every_step(page, api, workspace):
    share = "SELECT 100.0 * count(*) / (SELECT count(*) FROM city) FROM city WHERE population > 1000000"
    page.goto(f"{api.page}/runs/{workspace.query(share).run_id}")
    press(page, "Add a filter")
    page.get_by_label("Column").select_option("city.state_name")
    page.get_by_role("checkbox", name="texas").check()
    press(page, "Correct the answer")
    answer_is(page, "50%")


def test_a_correction_is_kept_under_the_question_that_it_answers(page, api, model, workspace):
    model.will_say("SELECT count(*) FROM city WHERE state_name = 'texas'")
    ask(page, "How many cities are in texas?")
    page.get_by_label("Say what is wrong").fill("I meant ohio")
    press(page, "Correct it")
    question = page.get_by_label("The question that it answers")
    expect(question).to_have_value("How many cities are in ohio?")
    question.fill("Count the cities of ohio")
    press(page, "Keep this correction")
    sees(page, "Kept as an example.")
    assert [example.question for example in workspace.examples()] == ["Count the cities of ohio"]
    assert workspace.add(run="last").question == "How many cities are in ohio?"


@pytest.mark.parametrize("how", ["with its clause", "alone"])
def test_a_lesson_is_forgotten(page, api, workspace, traces, how):
    lesson = "Thought: Lesson: Always use `population > 912345`. The user said: big ones"
    (traces / "big.txt").write_text(trace_text(QUESTION, BIG).replace("Action:", f"{lesson}\nAction:"))
    page.goto(f"{api.page}/examples/big")
    press(page, "Edit")
    sees(page, "It teaches: Always use the rows where ‘population’ is more than 912,345.")
    if how == "with its clause":
        page.locator(".clause").last.click()
    press(page, "Forget this lesson" if how == "alone" else "Remove this filter")
    expect(page.get_by_text("It teaches:")).to_have_count(0)
    press(page, "Save")
    sees(page, "Saved.")
    assert ((traces / "big.txt").read_text().count("912345"), "Lesson" in workspace.example("big").text) == (
        int(how == "alone"),
        False,
    )


def test_another_reading_is_drawn_and_taken(page, api, model):
    model.will_say(BIG, *["SELECT count(*) FROM city WHERE population > 1"] * 12)
    ask(page, QUESTION)
    press(page, "Look for other readings")
    page.get_by_role("listitem").filter(has_text="That gives: 4").get_by_role("button").first.press("Enter")
    answer_is(page, "4")


def test_markup_in_a_cell_a_question_and_an_example_stays_text(page, api, model, workspace, atlas):
    run_sql(atlas, f"INSERT INTO river VALUES ('{MARKUP}', 9007199254740993, 'x')")
    run_sql(atlas, f"ALTER TABLE river RENAME river_name TO '{MARKUP}'")
    sql = f"SELECT `{MARKUP}`, length FROM river"
    example = workspace.add(f"Rivers {MARKUP}", sql, tags=["<b>bold</b>"]).id
    model.will_say(*[sql] * 6)
    page.set_viewport_size(PHONE)

    def is_text_in(*selectors):
        for selector in selectors:
            expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_attached()
        expect(page.locator("img")).to_have_count(0)
        expect(page.locator("b").filter(has_text=re.compile("^bold$"))).to_have_count(0)
        assert fits_the_screen(page)

    ask(page, f"How long is each river? {MARKUP}")
    unfold(page, "Why this answer?")
    is_text_in("h2", ".answer", ".clause", "td", "th", "svg text", "figcaption", "pre", ".steps", ".why a")
    expect(page.locator("td").last).to_have_text("9,007,199,254,740,993")
    views = {"": "button", "runs": "a", "examples": "a", f"examples/{example}": "h1", "data/river": "h3"}
    for path, selector in views.items():
        page.goto(f"{api.page}/{path}")
        is_text_in(selector)


def test_people_see_their_place_and_can_cancel(page, api, model, workspace):
    hold(model)
    with asking(api, "How many rivers are there?") as ahead:
        next(ahead)
        ask(page, QUESTION)
        sees(page, "You are number 1 in the queue.")
    sees(page, "Working on it")
    press(page, "Cancel")
    sees(page, re.compile(r"This did not finish\.\s+Cancelled\."))
    expect(page.locator(".turn")).to_be_focused()
    assert (workspace.audit().question, workspace.audit().reason) == (QUESTION, "Cancelled.")


def test_a_models_download_shows_its_progress(page, api, model, monkeypatch):
    released = threading.Event()

    def download(*_):
        with Bar(desc="model.gguf", total=900e6, unit="B") as bar:
            bar.update(300e6)
            released.wait(30)
        return model

    monkeypatch.setattr("nl2sql.parts.load_model", download)
    model.will_say(BIG)
    ask(page, QUESTION)
    sees(page, "Downloading: 300 of 900 MB")
    assert page.get_by_role("progressbar").evaluate("bar => bar.value") == pytest.approx(1 / 3)
    released.set()
    answer_is(page, "2")


def test_examples_are_added_found_edited_deleted_and_kept(page, api, workspace, traces):
    follow(page, "Examples")
    press(page, "Add an example in SQL")
    page.get_by_label("Question", exact=True).fill("Count the rivers")
    page.get_by_label("The right query").fill("SELECT count(*) FROM river")
    press(page, "Save the example")
    sees(page, "1 example")
    sees(page, "It shows the number of rows")
    page.get_by_label("Search the examples").fill("count the streams")
    page.keyboard.press("Enter")
    sees(page, "Closest in meaning")

    [file] = traces.glob("*.txt")
    file.write_text(file.read_text().replace("Action:", "# Checked twice.\nThought: All of them.\nAction:"))
    follow(page, "Count the rivers")
    press(page, "Edit")
    page.get_by_label("Question").fill("Count the long rivers")
    press(page, "Add a filter")
    page.get_by_label("Column").select_option("river.length")
    page.get_by_label("Test").select_option("over")
    page.get_by_label("Value").fill("1000")
    press(page, "Change it")
    expect(page.locator("td")).to_have_text("1")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("Count the long rivers")
    assert workspace.ask("Count the long rivers").rows == [[1]]
    assert "# Checked twice.\nThought: All of them." in file.read_text()

    press(page, "Delete")
    press(page, "Yes, delete")
    follow(page, "Back to the examples")
    follow(page, "Review suggested examples")
    suggested = workspace.suggest_examples(20)[-1]
    press(page, "Keep")
    sees(page, "Saved as an example.")
    assert [example.sql for example in workspace.examples()] == [suggested.sql]


def test_notes_and_proposals_are_written_to_help_yaml(page, opened):
    rows = "".join(f"{n},{kind}\n" for n, kind in enumerate(["Paid", "paid", "open", "open", ""]))
    workspace = opened(f"Amount,Status\n{rows}", "bills")
    (workspace.root / "help.yaml").write_text("# Ours.\nabout: Bills\n")
    with serving(workspace) as api:
        page.goto(api.link)
        follow(page, "Data")
        follow(page, "See its rows and columns")
        sees(page, "From 0 to 4")
        sees(page, re.compile(r"open \(2\); Paid \(1\); paid \(1\)\s+1 missing"))
        press(page, "Say what it means: What Amount means")
        page.get_by_role("textbox", name="What Amount means").fill("In thousands: hidden")
        page.reload()
        press(page, "Save")
        expect(page.locator(".annotation span")).to_have_text("In thousands: hidden")
        page.get_by_label("A note on status").fill("Its letter case varies.")
        press(page, "Accept")
        sees(page, "Nothing to mend.")
    assert "In thousands: hidden" in workspace.help("bills", "amount")
    assert "Its letter case varies." in workspace.help("bills", "status")
    assert (workspace.root / "help.yaml").read_text().startswith("# Ours.\nabout: Bills\n")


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
        offered = ["Add to the fact-check sheet", "Download CSV", "Download for Excel"]
        expect(page.locator(".turn").get_by_role("button")).to_have_text(offered)
        for path, text in {"data/city": "Its columns", "examples": QUESTION}.items():
            page.goto(f"{api.page}/{path}")
            sees(page, text)
            assert set(page.get_by_role("button").all_inner_texts()) <= {"Search", "Sign out"}
