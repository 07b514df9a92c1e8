import pytest

from plainbrain.core.scrub import Scrubbed, scrub

X, Y = "Zq7vK" + "2mXp9w", "Hn4tR" + "8bLc3y"


@pytest.mark.parametrize(
    "form",
    [
        "DB passwords:\n- staging: {}\n- prod: {}",
        "## Passwords\n\n1. billing: `{}`\n2. shop: `{}`\n\nThe end.",
        "Password:\n- staging: {}\n- prod: {}",
        "api_keys:\n  stripe: {}\n  mailgun: {}\nport: 80",
        '"tokens": {{\n  "ci": "{}",\n  "bot": "{}"\n}}',
        'api_keys = {{"stripe": "{}", "mailgun": "{}"}}',
        'passwords = ["{}", "{}"]',
        "passwords=('{}','{}')",
        '{{"api_key": ["{}",\n  "{}"], "port": 80}}',
        "passwords: [{}, {}]",
        'tokens=["{}","{}"]',
        'api_keys = ["{}",\n  "{}",\n  load()]',
        "Passwords:\n| env | value |\n|---|---|\n| staging | {} |\n| database | `{}` |",
        "## API keys\n\n| **Value** | Service |\n|---|---|\n| {} | mail |\n| {} | maps |\n\nThe end.",
        "Passwords: staging {}, prod {}",
        "The staging password is {}, prod is {}",
        "The password is {}. Prod is {}.",
        "The password is {} (was {})",
        "Rotated the API key from {} to {}",
    ],
)
def test_every_value_of_a_label_goes(form):
    clean = scrub(form.format(X, Y))
    marker = f"[redacted {clean.rotate[0]}]"
    assert clean.text == form.format(marker, marker)
    assert scrub(clean.text) == Scrubbed(text=clean.text)


@pytest.mark.parametrize("old", ["oldpass11", "supersecret", "Password123", "marmalade"])
def test_an_old_password_goes(old):
    clean = scrub(f"I changed the db password from {old} to {X}")
    assert clean.text == "I changed the db password from [redacted PASSWORD] to [redacted PASSWORD]"


@pytest.mark.parametrize("old", ["oldpass11", "supersecret", "my_secret"])
def test_what_may_be_a_value_names_no_marker(old):
    assert scrub(f"{old} is now {X}").rotate in [("SECRET",), ("TOKEN",)]


@pytest.mark.parametrize("rest", [", user is deploy01", " on db01-prod", " for admin01"])
def test_what_stands_beside_a_secret_stays(rest):
    assert scrub(f"The password is {X}{rest}").text == f"The password is [redacted PASSWORD]{rest}"


@pytest.mark.parametrize(
    "text",
    [
        "Auth token: JWT-RS256",
        "Passwords:\n- hashed with argon2id\n- min length: 12\n- prod: see the vault",
        "secrets:\n  db:\n    file: ./db.txt\n    name: db-creds-v2",
        "Passwords:\n| setting | value |\n|---|---|\n| hash | argon2id |\n| rounds | 600000 |\n| prod | unset |",
        "Design tokens:\n| name | value |\n|---|---|\n| primary | #3B82F6 |\n| gap | 0.25rem |",
        "Tokens:\n| name | value |\n|---|---|\n| primary | #3B82F6 |\n| accent | blue-500 |",
        'password: ["required", "min:8"]',
        "passwords = [old_password, new_password]",
        "Changed the password hash from bcrypt to argon2id",
    ],
)
def test_harmless_text_stays(text):
    assert scrub(text) == Scrubbed(text=text)
