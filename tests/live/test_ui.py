"""`brain ui` in a real browser, driven by keyboard. Any error in the console fails a test."""

import json
import subprocess
from pathlib import Path

import pytest
from selenium.common import JavascriptException, StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from helpers import note, write
from live import chromium
from ui_sample import HOSTILE, fill

pytestmark = pytest.mark.live


class Tab:
    def __init__(self, browser, url):
        self.browser, self.url = browser, url

    def open(self, page=""):
        self.browser.get(self.url + page)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def control(self, key):
        ActionChains(self.browser).key_down(Keys.CONTROL).send_keys(key).key_up(Keys.CONTROL).perform()

    def until(self, script, *args):
        passing = (JavascriptException, StaleElementReferenceException)
        settled = "document.readyState == 'complete' && !document.querySelector('[aria-busy]')"
        wait = WebDriverWait(self.browser, 60, 0.05, passing)
        wait.until(lambda browser: browser.execute_script(f"return {settled} && {script}", *args), f"{script} {args}")

    def shows(self, selector, words=""):
        self.until("document.querySelector(arguments[0])?.innerText.includes(arguments[1])", selector, words)


@pytest.fixture
def tab(repo, tmp_path):
    fill(repo)
    with subprocess.Popen(["brain", "ui", "--no-open"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with chromium.start(tmp_path / "profile") as browser:
                chromium.resize(browser, 1280, 800)
                yield Tab(browser, server.stdout.readline().strip())
                assert browser.get_log("browser") == []
        finally:
            server.terminate()


def test_search_edit_accept_and_undo(tab, brain, repo, home):
    tab.open()
    tab.press("/", "libvi")
    tab.shows("#results .tally", "libvips")
    tab.shows("#detail h1", "The thumbnail worker")
    tab.press(Keys.ARROW_DOWN, "j")
    tab.shows("#detail h1", "Background jobs")
    tab.press("k")
    tab.shows("#detail h1", "The thumbnail worker")

    path = Path(brain.show("thumbnail-worker-needs-libvips").path)
    before = path.read_text()
    tab.press("e")
    tab.until("document.activeElement.name == 'text'")
    tab.control(Keys.END)
    tab.press(" Alpine calls it vips.")
    tab.control(Keys.ENTER)
    tab.shows(".prose", "Alpine calls it vips.")
    assert "Alpine calls it vips." in path.read_text()
    tab.press("u")
    tab.shows("[role=status]", "Undone")
    assert path.read_text() == before

    tab.press("2")
    tab.shows("#trial ins:last-child", "Run the tests before you commit")
    tab.press("e", " Use pytest.", Keys.ESCAPE, "s", "The repo")
    tab.shows("#trial figcaption", "CLAUDE.md")
    tab.control(Keys.ENTER)
    tab.shows("[role=status]", "Accepted")
    assert "Run the tests before you commit. Use pytest" in (repo / "CLAUDE.md").read_text()
    tab.press("a")
    tab.shows(".empty", "Nothing is waiting")
    (rules,) = (home / ".claude/rules").iterdir()
    assert "Ask before force-pushing" in rules.read_text()
    tab.press("u")
    tab.shows("[role=status]", "Undone")
    assert not rules.exists()


def test_rejecting_takes_a_second_key(tab, brain):
    tab.open("inbox")
    tab.press("j")
    tab.shows("h1", "force-pushing")
    tab.press("r")
    tab.shows("#rejection", "not be proposed again")
    assert len(brain.inbox()) == 2
    tab.press(Keys.ENTER)
    tab.shows("[role=status]", "Rejected: Remember: Ask before")
    assert len(brain.inbox()) == 1


def test_a_narrow_inbox_opens_on_the_proposal_and_not_on_the_list(tab):
    chromium.resize(tab.browser, 900, 400)
    tab.open("inbox?at=2")
    tab.shows("h1", "force-pushing")
    assert tab.browser.execute_script("return main.scrollTop") == 0


def test_every_view_fits_a_phone_and_a_hostile_note_does_nothing(tab, brain_dir):
    note(brain_dir, "hostile", "<img src=x onerror=alert(1)>", HOSTILE)
    chromium.resize(tab.browser, 360, 740, "dark")
    views = ("", "inbox", "project", "graph", "health", "health?tab=decay", "health?tab=sync", "health?tab=writes")
    for page in (*views, "edit?id=hostile", "memory?id=hostile", "agent"):
        tab.open(page)
        tab.until("document.title.endsWith('Plainbrain') && main.scrollWidth <= main.clientWidth")
        loaded = tab.browser.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
        assert loaded and all(url.startswith(tab.url) for url in loaded)
    tab.press("/", "the thumbnail worker crashes with libvips")
    tab.shows("#injection", "libvips.so.42")


@pytest.mark.parametrize("via", ["the conflict page", "another view"])
def test_back_in_the_editor_never_overwrites_a_change_on_disk(tab, brain_dir, via):
    path = note(brain_dir, "port", "Staging port", "It is 8081.")
    tab.open("edit?id=port")
    tab.until("document.activeElement.name == 'text'")
    tab.control(Keys.END)
    tab.press(" Mine.")
    path.write_text(changed := path.read_text() + "\nTheirs.\n")
    if via == "another view":
        tab.press(Keys.ESCAPE, "6")
        tab.shows("h1", "Health")
    else:
        tab.control(Keys.ENTER)
        tab.shows("[role=alert]", "has changed")
    tab.browser.back()
    tab.until("!document.querySelector('#theirs') && document.querySelector('[name=text]').value.includes('Mine.')")
    tab.browser.execute_script("document.querySelector('[name=text]').form.requestSubmit()")
    tab.until("document.querySelector('#theirs').value.includes('Theirs.')")
    assert path.read_text() == changed
    tab.control(Keys.ENTER)
    tab.shows("[role=status]", "Saved.")
    assert "Mine." in path.read_text()
    assert all(
        "409" in entry["message"] or "beforeunload" in entry["message"] for entry in tab.browser.get_log("browser")
    )


def test_accept_shows_the_diff_again_if_it_has_changed(tab, brain, home):
    tab.open("inbox")
    tab.shows("#trial figcaption", "behavior.md")
    other = write(home / ".claude/rules/general.md", "# Mine\n")
    tab.press("a")
    tab.shows("[role=alert]", "no longer the change")
    tab.shows("#trial figcaption", "general.md")
    assert other.read_text() == "# Mine\n" and len(brain.inbox()) == 2
    assert all("409" in entry["message"] for entry in tab.browser.get_log("browser"))
    tab.press("a")
    tab.shows("[role=status]", "Accepted")


def test_a_conversation_keeps_its_characters_and_lines(tab, brain, home):
    text = "app/__init__.py and build/*.o dist/*.js\nTraceback:\n    raise  Error\n# no title"
    turn = {"session": "typed", "id": "1", "time": "2026-01-05T10:00:00Z", "speaker": "user", "text": text}
    brain.ingest(write(home / "typed.jsonl", json.dumps(turn) + "\n"))
    tab.open("conversation?session=typed")
    tab.shows(".turn", text)
