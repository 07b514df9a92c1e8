import base64
import random
import string
import subprocess
import sys

import pytest

from plainbrain.core.scrub import Scrubbed, scanner, scrub
from plainbrain.core.scrub.thorough import scrub_thoroughly
from plainbrain.sync.local.secret_scan import secrets_in

# A shape that the scanner knows and our own scrubber does not.
TOKEN = "pul" + "-" + "".join(random.Random(3).choices("0123456789abcdef", k=40))
needs_scanner = pytest.mark.needs("kingfisher_sdk")


def run(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout


@needs_scanner
@pytest.mark.parametrize("before", ["", "Grüße 世界 🙂\n", "a\0b\0c\0" * 20, "\ud800", "[redacted PIN]"])
def test_the_scanner_takes_out_what_we_miss_and_no_more(before):
    text = f"{before} deploy with {TOKEN} and é {TOKEN} today"
    assert scrub(text).text == text
    clean = text.replace(TOKEN, "[redacted PULUMI_API_TOKEN]")
    assert scrub_thoroughly(text) == Scrubbed(text=clean, rotate=("PULUMI_API_TOKEN",))
    assert scrub_thoroughly(clean) == Scrubbed(text=clean)


@needs_scanner
def test_a_token_inside_base64_is_taken_out():
    encoded = base64.b64encode(f"deploy with {TOKEN} today".encode()).decode()
    assert scrub_thoroughly(f"blob {encoded} end").text == "blob [redacted PULUMI_API_TOKEN] end"


@needs_scanner
def test_a_claim_and_a_push_share_the_scanner(brain, home):
    receipt = brain.remember(f"{TOKEN} deploys the staging stack", kind="env-fact", scope="all")
    assert list(receipt.rotate) == secrets_in("a.md", TOKEN) == ["PULUMI_API_TOKEN"]
    for path in home.rglob("*"):
        assert TOKEN[4:12] not in path.name
        assert not path.is_file() or TOKEN[4:12].encode() not in path.read_bytes()


def test_everything_goes_on_where_the_scanner_cannot_be_imported():
    script = f"""
import sys
sys.modules["kingfisher_sdk"] = None
from plainbrain.sync.local.secret_scan import secrets_in
from plainbrain.core.scrub import scanner, thorough
print(scanner.warm_up(), secrets_in("a.md", "{TOKEN}"), secrets_in("a.md", "DB_PASS=marmalade"))
print(thorough.scrub_thoroughly("DB_PASS=marmalade {TOKEN}").text)
"""
    assert run(script) == f"False [] ['DB_PASS']\nDB_PASS=[redacted DB_PASS] {TOKEN}\n"


def test_an_ordinary_sentence_does_not_load_the_scanner():
    script = """
import sys
from plainbrain.core.scrub.thorough import scrub_thoroughly
scrub_thoroughly("PostgreSQL migrations live in src/database/migrations; call useSessionStore first, on port 8081")
print("kingfisher_sdk" in sys.modules)
"""
    assert run(script) == "False\n"


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", string.ascii_letters, string.ascii_letters + "0123456789-_"])
def test_a_random_token_always_reaches_the_scanner(alphabet):
    dice = random.Random(5)
    assert all(scanner.may_find("".join(dice.choices(alphabet, k=32))) for _ in range(1000))
