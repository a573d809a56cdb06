"""A real browser on the page, and the few things that a person does in it. PYTEST_DONT_REWRITE"""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from page_server import eventually, serving

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
PHONE = {"width": 390, "height": 800}
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=20_000)


def require(found, name):
    """CI has all of these, so there a test that lacks one fails."""
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip)(f"{name} is not installed.")
    return found


@pytest.fixture(scope="module")
def browser():
    path = require(CHROMIUM, "Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=QUIET) as opened,
    ):
        yield opened


@pytest.fixture
def page(browser):
    """A script's error fails the test, and so does anything that the content policy blocks."""
    faults = []
    with browser.new_context(ignore_https_errors=True) as context:
        context.set_default_timeout(20_000)
        context.on("weberror", lambda failure: faults.append(failure.error.stack))
        context.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield context.new_page()
    assert not faults


@pytest.fixture
def api(workspace, page):
    with serving(workspace, k=3, effort="low") as client:
        page.goto(client.link)
        expect(page.get_by_label("Your question")).to_be_visible()
        yield client


def ask(page, question):
    page.get_by_label("Your question").fill(question)
    page.keyboard.press("Enter")


def press(page, name):
    """By keyboard, as every control must work that way. Of several, it is the newest answer's."""
    page.get_by_role("button", name=name, exact=True).last.press("Enter")


def unfold(page, title):
    page.locator("summary", has_text=title).last.press("Enter")


def follow(page, name):
    """Waits for the new view. It takes the keyboard when it comes, so a key pressed sooner may be lost."""
    link = page.get_by_role("link", name=name, exact=True).last
    link.wait_for()
    old_view = page.query_selector("main > *")
    link.press("Enter")
    eventually(lambda: old_view.evaluate("node => !node.isConnected"))


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text, use_inner_text=True)


def answer_is(page, text):
    expect(page.locator(".turn").last.locator(".answer")).to_have_text(text)


def downloaded(page, name):
    with page.expect_download() as started:
        press(page, name)
    return started.value.path().read_text("utf-8-sig")


def drop(page, name, text, encoding="utf-8"):
    page.locator("body").evaluate(
        """(body, [name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
            body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
        }""",
        [name, list(text.encode(encoding))],
    )


def fits_the_screen(page):
    return page.locator("html").evaluate("html => html.scrollWidth <= html.clientWidth")
