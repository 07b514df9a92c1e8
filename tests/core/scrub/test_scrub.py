import base64
import random
import re
import string
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plainbrain.core.scrub import REDACTED, Scrubbed, scrub

DICE = random.Random(7)


def noise(size, alphabet=string.ascii_letters + string.digits):
    return "".join(DICE.choices(alphabet, k=size))


def hexes(size):
    return noise(size, "0123456789abcdef")


def pem(body):
    return "\n".join(["-----BEGIN RSA " + "PRIVATE KEY-----", *body, "-----END RSA " + "PRIVATE KEY-----"])


# The text, with § where the value goes; the value; the name to rotate.
SECRETS = [
    ("push with § for now", "ghp" + "_" + noise(36), "GITHUB_TOKEN"),
    ("export GH_PAT=§", "github" + "_pat_" + noise(60), "GH_PAT"),
    ("令牌是§请保密", "glpat" + "-" + noise(20), "GITLAB_TOKEN"),
    ("use `§`.", "sk-" + "ant-api03-" + noise(80), "ANTHROPIC_API_KEY"),
    ("(§)", "sk-" + noise(48), "API_KEY"),
    ("the id is §, region eu-west-1", "AKI" + "A" + noise(16, string.ascii_uppercase), "AWS_ACCESS_KEY_ID"),
    ("aws_secret_access_key = §", "/" + noise(20) + "+" + noise(18), "aws_secret_access_key"),
    ('{"out": "done\\n§\\n"}', "xox" + "b-1234567890-" + noise(24), "SLACK_TOKEN"),
    ("maps: §", "AIz" + "a" + noise(35), "GOOGLE_API_KEY"),
    ("charge with §", "sk_" + "live_" + noise(24), "STRIPE_SECRET_KEY"),
    ("bot §", "1234567890:" + "AA" + noise(33), "TELEGRAM_BOT_TOKEN"),
    ("got § back", ".".join(["ey" + "J" + noise(20), "ey" + "J" + noise(40), noise(43)]), "JWT"),
    ("key:\n§\nafter", pem([noise(64), noise(64), "Zg=="]), "PRIVATE_KEY"),
    ('{"private_key": "§"}', pem([noise(64), noise(20)]).replace("\n", "\\n"), "private_key"),
    ('curl -H "Authorization: Bearer §" localhost', noise(32), "BEARER_TOKEN"),
    ("Authorization: Basic §", base64.b64encode(b"ann:opensesame").decode(), "BASIC_AUTH"),
    ("X-Api-Key: §", hexes(32), "X-Api-Key"),
    ("Cookie: theme=dark; _shop=§; lang=en", noise(26), "_shop"),
    ("the session cookie is §", "s%3A" + noise(24), "SESSION_COOKIE"),
    ("postgres://app:§@db:5432/shop", "walrus", "POSTGRES_PASSWORD"),
    ("amqp://app:§@mq.example.test/", "p@ss/w0rd", "AMQP_PASSWORD"),
    ("redis://:§@cache:6379", "damp-example-toast-4", "REDIS_PASSWORD"),
    ("git clone https://§@example.test/a.git", hexes(40), "URL_TOKEN"),
    ("post to https://hooks.slack.com/services/§", "T0AB12CD3/B0EF45GH6/" + noise(24), "SLACK_WEBHOOK_URL"),
    ("https://discord.com/api/webhooks/§", "123456789012345678/" + noise(68), "DISCORD_WEBHOOK_URL"),
    ("GET /v1/items?page=2&access_token=§&sort=id", noise(20), "access_token"),
    ("AccountName=shop;AccountKey=§;EndpointSuffix=core", noise(86) + "==", "AccountKey"),
    ("Server=db;Password=§;Pooling=true", "Gr33n!door", "PASSWORD"),
    ("DB_PASS=§ make migrate", "marmalade", "DB_PASS"),
    ("SIGNING_SECRET=§", "fake-otter-kettle", "SIGNING_SECRET"),
    ("HEROKU_API_KEY=§", "-".join(map(hexes, (8, 4, 4, 4, 12))), "HEROKU_API_KEY"),
    ("SECRET_KEY = '§'", "django-insecure-x(3$k!_9=" + noise(12), "SECRET_KEY"),
    ('{"clientSecret": "§", "port": 80}', noise(8) + "~" + noise(20), "clientSecret"),
    ('{\\"password\\": \\"§\\"}', "two words", "PASSWORD"),
    ("db:\r\n  password: §\r\n  port: 5432", "swordfish", "PASSWORD"),
    ("api_token: >-\n  §\nport: 80", noise(20), "api_token"),
    ("{key:a,password:§}", "hunter22", "PASSWORD"),
    ("wifi pass is §", "kitten2024", "PASSWORD"),
    ("**Password:** §", "Winter2026!", "PASSWORD"),
    ("<password>§</password>", "Tr0ub4dor", "PASSWORD"),
    ("| STRIPE_WEBHOOK_SECRET | § |", noise(24), "STRIPE_WEBHOOK_SECRET"),
    ("- name: DB_PASSWORD\n  value: §", "k8s-Pa55", "DB_PASSWORD"),
    ("ENV SENTRY_TOKEN §", hexes(32), "SENTRY_TOKEN"),
    ("gh secret set DEPLOY_TOKEN --body §", noise(30), "DEPLOY_TOKEN"),
    ("deploy --api-key § --force", noise(24), "api-key"),
    ("tool login --password=§", "pelican", "PASSWORD"),
    ("mysql -u root -p§ shop", "r00tpw", "PASSWORD"),
    ("curl -u ann:§ localhost", "s3same", "PASSWORD"),
    ("machine example.test login ann password §", "n3trc-pw", "PASSWORD"),
    ("CREATE USER app WITH PASSWORD '§';", "hedgehog", "PASSWORD"),
    ("The staging password is §.", "hunter2", "PASSWORD"),
    ("my wifi password is §", "bluegiraffe", "PASSWORD"),
    ("the password for the admin panel on staging is § (ask first)", "purple-monkey-dishwasher", "PASSWORD"),
    ("I changed the root password to §", "N3w&better", "PASSWORD"),
    ("use § as the password", "Sunfl0wer!", "PASSWORD"),
    ("login is admin / §", "Adm1n#2026", "PASSWORD"),
    ("数据库密码是§，不要外传", "Abc12345", "PASSWORD"),
    ("the GPG passphrase is §", "correct horse battery staple", "PASSPHRASE"),
    ('vault passphrase: "§"', "the owl flies at noon", "PASSPHRASE"),
    ("seed phrase: §", "ripple lamp ocean dust talent brisk canyon mango velvet orbit hazard noble", "SEED_PHRASE"),
    ("backup codes:\n- §\n", "8f3k-29dk", "RECOVERY_CODE"),
    ("the door PIN is §", "4821", "PIN"),
    ("the Datadog API key is §", hexes(32), "API_KEY"),
    ("here's my token: §", noise(28), "TOKEN"),
    ("the deploy token for staging is §", "wet-badger-token-77", "TOKEN"),
]
IDENTIFIERS = [
    ("ring §.", "+44 20 7946 0958", "phone"),
    ("Ann: §", "(202) 555-0143", "phone"),
    ("on call is §, after six", "202-555-0178", "phone"),
    ("my mobile is §", "07700900123", "phone"),
    ("Send it to § please", "742 Evergreen Terrace, Springfield, OR 97477", "address"),
    ("I live at §", "221B Baker Street", "address"),
    ("Büro: §", "Musterstraße 12, 10115 Berlin", "address"),
    ("Flight booked, confirmation code §", "QXZ7LP", "booking reference"),
    ("my booking reference is §", "KWTRPD", "booking reference"),
    ("hotel reservation #§ for May", "88213345", "booking reference"),
    ("the monitor is order #§", "112-7654321-1234567", "order number"),
    ("UPS has it: §", "1Z999AA10123456784", "tracking number"),
    ("account number: §", "31926819", "account number"),
    ("pay § by Monday", "DE89 3704 0044 0532 0130 00", "account number"),
    ("my passport is §", "C01X00T47", "passport number"),
    ("loyalty number §", "LH992001234", "loyalty number"),
    ("SSN §", "078-05-1120", "national id"),
    ("paid with § again", "4539 1488 " + "0343 6467", "card number"),
    ("My salary is § a year", "$142,000", "salary"),
    ("they offered § base", "€95k", "salary"),
    ("I earn § now", "80k", "salary"),
    ("write to <§>", "ann.lee+dev@mail.example.org", "email"),
]
INNOCENT = [
    f"Fixed in {hexes(40)} and {hexes(7)}; cache key: {hexes(40)}",
    f"The token refresh fix is {hexes(40)}",
    f"The password bug was fixed in a{hexes(6)}1",
    "session_id: 3f2b8c1e-9d4a-4e7b-a1c5-0e6f7a8b9c0d, order id 3f2b8c1e-9d4a-4e7b-a1c5-0e6f7a8b9c0d",
    "v2.14.0+20260302 on 10.0.12.255:5432 at 2026-03-02T10:15:00+01:00, epoch 1772446500123, PR #48213",
    "GITHUB_TOKEN=$TOKEN API_KEY=<your-key> SECRET=${SECRET} TOKEN=your_token_here PASSWORD=*** KEY=sk-...",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'api_key = os.environ["API_KEY"]; password = getpass(); token=self.token; secret: process.env.SECRET',
    "connect(user=user, password=password, api_key=api_key)",
    "def login(password: str, token: Optional[str] = None)",
    "max_tokens=4096 MAX_TOKEN=8192 token_ttl=3600 TOKEN_URL=https://example.test/oauth2/token",
    "PASSWORD_FILE=/run/secrets/db SSH_KEY=~/.ssh/id_ed25519 PWD=/srv/app",
    "The token expires hourly and a password is required.",
    "The password is stored in 1Password. The password is wrong. The password is case-sensitive.",
    "The passphrase is kept in the team vault",
    "The API key is OPENAI_API_KEY and the token is base64-encoded; the secret is 32-byte.",
    "Password hashing uses argon2id; password reset links last 24h",
    "Use Bearer authentication: Authorization: Bearer $TOKEN",
    "postgres://user:password@localhost/db and postgres://app:${PW}@db and http://localhost:3000/@me",
    "git@github.com:acme/shop.git, 1+ann@users.noreply.github.com, react@18.2.0, @scope/pkg@next, logo@2x.png",
    "the accent token is blue-500; token: color.primary.500; the secret is k8s-managed",
    "ssh ann@build.example.org",
    "docker run -p 8080:80 mysql && mysql -P 3306 -p shop",
    "ORDER BY 2 LIMIT 100000; order 3 comes first; tracking issue #12345",
    "We have 2 Google Drive folders, +1200 -340 lines, and a $500 budget",
    "sk-learn-compatible-estimators and task-management-dashboard-2026",
    "The file starts with -----BEGIN " + "PRIVATE KEY----- and is PKCS8",
    "secrets: inherit\nid-token: write\npersist-credentials: false\ncredentials: 'include'",
    "Wrap it in `<private>` tags, as in ``<private>...</private>``.",
    "pin 3.11 for now; all tests pass: 1234",
]


@pytest.mark.parametrize(("text", "value", "name"), SECRETS, ids=[row[0] for row in SECRETS])
def test_a_secret_gives_way_to_its_name(text, value, name):
    clean = text.replace("§", f"[redacted {name}]" + "\n" * value.count("\n"))
    assert scrub(text.replace("§", value)) == Scrubbed(text=clean, rotate=(name,))
    assert scrub(text.replace("§", value), identifiers=False).text == clean
    assert scrub(clean) == Scrubbed(text=clean)
    assert re.search(REDACTED, clean)


@pytest.mark.parametrize(("text", "value", "kind"), IDENTIFIERS)
def test_an_identifier_gives_way_to_its_kind(text, value, kind):
    whole = text.replace("§", value)
    assert scrub(whole) == Scrubbed(text=text.replace("§", f"[redacted {kind}]"), removed=(kind,))
    assert scrub(whole, identifiers=False).text == whole


@pytest.mark.parametrize("text", INNOCENT)
def test_ordinary_text_survives(text):
    assert scrub(text) == Scrubbed(text=text)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("a <private>b</private> c", "a  c"),
        ("a <PRIVATE>b\r\nc</Private> d", "a \r\n d"),
        ("a <private>b\nc", "a \n"),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ("don`t <private>b</private> run `ls`", "don`t  run `ls`"),
        ("<pri<private>b</private>vate> c", "<pri vate> c"),
    ],
)
def test_private_spans_leave_only_their_line_breaks(text, clean):
    assert scrub(text) == Scrubbed(text=clean, removed=("private",))


PIECES = [text.replace("§", value) for text, value, _ in SECRETS + IDENTIFIERS] + INNOCENT
GLUE = [" ", "\n", "\r\n", "", '"', "`", "<private>", "</private>", "password: ", "[redacted ", "]", "İ", "\0"]


@given(st.lists(st.sampled_from(PIECES) | st.sampled_from(GLUE), max_size=8).map("".join))
def test_lines_are_kept_and_a_second_pass_changes_nothing(text):
    clean = scrub(text).text
    assert re.findall("\r?\n", clean) == re.findall("\r?\n", text)
    assert scrub(clean) == Scrubbed(text=clean)


@pytest.mark.parametrize(
    "unit", ["a", "key", "-eyJaaaaaaaaa", "://a:", "sk-", "token=(", "`<private>` ", "<private a>", "1 ", "a@", "curl "]
)
def test_a_secret_is_found_after_a_long_repetitive_run(unit):
    assert scrub(unit * (min(60_000 // len(unit), 1500)) + "\nDB_PASS=marmalade").rotate[-1] == "DB_PASS"


def test_nothing_heavy_is_imported():
    script = "import sys; old = set(sys.modules); import plainbrain.core.scrub; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "plainbrain.core.scrub" in loaded
    assert {"dataclasses", "pathlib", "typing", "logging", "contextlib"}.isdisjoint(loaded)
