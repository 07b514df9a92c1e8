import json
import os
import signal
import subprocess
from html.parser import HTMLParser
from urllib.parse import urlsplit

import pytest

from helpers import note, run, snapshot, write
from ui_sample import HOSTILE, Client


def test_only_this_page_with_this_token_gets_in(web, server, home, brain_dir):
    note(brain_dir, "port", "Staging is on port 8081")
    before, port = snapshot(home), urlsplit(server.url).port
    own = f"http://{web.host}"
    for page, headers in (
        ("./archive", {"Origin": "https://site.example"}),
        ("./archive", {"Origin": f"http://127.0.0.1:{port + 1}"}),
        ("./archive", {"Origin": "null"}),
        ("./archive", {}),
        ("./archive", {"Host": f"site.example:{port}", "Origin": f"http://site.example:{port}"}),
        ("/archive", {"Origin": own}),
        (f"/{'0' * 32}/archive", {"Origin": own}),
        ("/%C3%A9/archive", {"Origin": own}),
    ):
        assert web.send("POST", page, "id=port", **headers).status == 403
    for page, headers in (
        ("/", {}),
        ("/static/page.js", {}),
        ("./", {"Host": "site.example"}),
        ("./", {"Origin": "x"}),
    ):
        assert web.send("GET", page, **headers).status == 403
    assert web.get("undo", change=1).status == 405
    assert web.get("archive", id="port").status == 200
    assert snapshot(home) == before
    assert web.send("GET", "./", Host=f"localhost:{port}").status == 200
    assert "Archived" in web.post("archive", id="port").words


def test_the_address_given_to_the_browser_works_once(web, server):
    assert "Format with ruff" in web.send("GET", server.launch_url).words
    assert web.send("GET", server.launch_url).status == 403


def test_every_answer_carries_the_policy(web):
    for page in ("./", "./static/page.js", "./nowhere", "/"):
        policy = web.send("GET", page).headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy


class Inert(HTMLParser):
    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        assert tag not in ("iframe", "style", "b")
        assert not [name for name in attributes if name.startswith("on") or name == "style"]
        if tag in ("script", "img"):
            assert attributes["src"].startswith("./static/")
        if tag == "a" and "href" in attributes:
            assert attributes["href"].startswith(("./", "?", "#")) and "undo" not in attributes["href"]


def test_a_hostile_note_stays_text(web, brain, brain_dir):
    markup = '<b onclick="x">bold</b>'
    note(brain_dir, "hostile", markup, f"{HOSTILE} [[other]]", tags=markup, source=markup, type=markup)
    write(brain_dir / f"{markup.replace('/', '')}.md", "Names [[hostile]] in bold.")
    note(brain_dir, "other", "Bold too")
    for page in ("", "memory", "edit", "correct", "merge", "archive", "graph", "health", "fix", "agent"):
        answer = web.get(page, id="hostile", q=markup, prompt=markup, repo=markup if page else "")
        assert answer.status == 200
        Inert().feed(answer.html)
    shown = web.get("memory", id="hostile").words
    assert '<script>document.title = "taken"</script>' in shown
    assert "![pixel](http://127.0.0.1:9/pixel.png)" in shown and "{{ 7 * 7 }}" in shown


def test_a_secret_in_a_file_is_on_no_page(web, brain_dir):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    note(brain_dir, "deploy", "Deploying", f"Use {token} to deploy. <private>my salary</private>")
    for page in ("", "memory", "edit", "health", "agent", "graph"):
        shown = web.get(page, id="deploy", q="deploy", prompt="how to deploy").html
        assert token not in shown and "my salary" not in shown


@pytest.mark.parametrize("agent", [False, True])
def test_the_command_prints_its_address_and_stops_on_interrupt(brain_dir, home, agent):
    note(brain_dir, "port", "Staging is on port 8081")
    env = {**os.environ, **({"CLAUDE_CODE_CHILD_SESSION": "1"} if agent else {})}
    command = ["brain", "ui", "--no-open", *(["--json"] if agent else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env) as process:
        try:
            first = process.stdout.readline()
            url = json.loads(first + process.stdout.readline() + "}")["url"] if agent else first.strip()
            assert urlsplit(url).hostname == "127.0.0.1"
            web = Client(url)
            assert ("An agent started this page" in web.get().words) == agent
            assert web.post("edit", id="port", text="x", version="0").status == (403 if agent else 409)
            assert "Cannot listen" in run("ui", "--no-open", "--port", urlsplit(url).port, code=1).stderr
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 0
