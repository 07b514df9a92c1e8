"""Random secrets of any visible characters, in the forms in which people give them."""

import json
import random
import shlex
import string

import pytest

from plainbrain.core.scrub import scrub

ALPHANUMERIC = string.ascii_letters + string.digits
VISIBLE = ALPHANUMERIC + string.punctuation
ALPHABETS = [VISIBLE, VISIBLE, VISIBLE + "äöüßéñçøÅ€£§жЯλ密鍵한🔑", ALPHANUMERIC + "!@#$%^&*", ALPHANUMERIC]
NAMES = [
    "DB_PASSWORD",
    "PGPASSWORD",
    "DBPASS",
    "SMTP_PASS",
    "MYSQL_ROOT_PWD",
    "API_KEY",
    "JWT_SECRET",
    "GITLAB_TOKEN",
    "CLIENT_SECRET",
]
FIELDS = ["password", "passwd", "apiKey", "api_key", "client_secret", "accessToken", "db_password"]
WORDS = ["password", "passphrase", "API key", "access token", "client secret", "admin password"]

# <v> is the value as it is, <json> and <shell> the value quoted for those, and <sql> with its quotes doubled.
FORMS = {
    "env": [
        "<NAME>=<v>",
        "export <NAME>=<shell>",
        '<NAME>="<v>"',
        "<NAME>='<v>'",
        "PORT=80\n<NAME>=<v>\nDEBUG=1",
        "<NAME>=<v> make migrate",
        "  - <NAME>=<v>",
        "<NAME>: <v>",
        "<NAME>: ${<NAME>:-<v>}",
        "ENV <NAME> <v>",
        "$env:<NAME> = <json>",
        "- name: <NAME>\n  value: <json>",
        "Set `<NAME>=<v>` first.",
    ],
    "code": [
        "<field> = <json>",
        '{"user": "app", "<field>": <json>, "port": 5432}',
        '{"<field>":<json>,"port":5432}',
        "connect(host=host, <field>=<json>)",
        "const <field>: string = <json>;",
        "define('<NAME>', '<sql>');",
        "os.environ.get('<NAME>', <json>)",
        "process.env.<NAME> || <json>",
        "'<field>' => <json>,",
        "db:\n  <field>: <v>\n  port: 5432",
        "<field>: |\n  <v>\nport: 80",
        "<password><v></password>",
        '<add key="<field>" value=<json> />',
        "ALTER USER app WITH PASSWORD '<sql>';",
        "spring.datasource.password=<v>",
    ],
    "url": [
        "postgres://app:<v>@db.internal:5432/shop",
        "DATABASE_URL=mysql://root:<v>@localhost/shop",
        "clone https://ann:<v>@git.example.org/a/b.git first",
        "redis://:<v>@cache:6379",
        "app:<v>@tcp(db:3306)/shop",
        "jdbc:oracle:thin:scott/<v>@db:1521:orcl",
        "https://api.example.org/v1?page=2&<field>=<v>&sort=name",
        "Server=db;User Id=sa;Password=<v>;Encrypt=true",
    ],
    "command": [
        "tool login --password <v> --verbose",
        "tool login --api-key=<shell>",
        "deploy --token \\\n  <shell> \\\n  --force",
        "mysql -u root -p<shell> shop",
        "mysql -h db \\\n  -u root \\\n  -p<v>",
        "curl https://example.org \\\n  -u admin:<v>",
        'curl -H "X-Api-Key: <v>" localhost',
        "curl -H 'Authorization: Bearer <v>' localhost",
        "sshpass -p <shell> ssh build",
        "redis-cli -h cache -a <v> ping",
        "echo <shell> | docker login -u ann --password-stdin",
    ],
    "table": [
        "| <NAME> | <v> |",
        "| <word> | `<v>` | rotated in May |",
        "| Host | User | Password |\n|---|---|---|\n| db | app | none |\n| mq | ops | <v> |",
        "| Service | API key | Owner |\n| :-- | :-- | :-- |\n| maps | <v> | ops |",
        "user,password,role\nann,<v>,admin",
        "user\tpassword\nann\t<v>",
    ],
    "prose": [
        "The <word> is <v>",
        "The <word> for the staging box is <v> and it expires in May.",
        "The <word> is **<v>**",
        'My <word> is "<v>".',
        "**<word>:** <v>",
        "Here's the <word>:\n\n<v>\n\nThanks",
        "<word>:\n```\n<v>\n```",
        "<v> is the staging <word>",
        "Use <v> as the <word>.",
        "I changed the <word> to <v> yesterday",
        "Das Passwort für die Datenbank lautet <v>",
        "Le mot de passe est <v>",
        "La contraseña del servidor es <v>",
        "A senha do banco é <v>",
        "Пароль от базы: <v>",
        "数据库密码是<v>，不要外传",
        "パスワードは <v> です",
        "비밀번호: <v>",
        "API-Schlüssel: <v>",
        "Токен доступа: <v>",
    ],
}


def generate(seed, count):
    """Pairs of a text and the secret in it."""
    dice = random.Random(seed)
    for _ in range(count):
        secret = "".join(dice.choices(dice.choice(ALPHABETS), k=dice.choice([12, 16, 16, 20, 32])))
        text = dice.choice(FORMS[dice.choice(list(FORMS))])
        for slot, value in {
            "<NAME>": dice.choice(NAMES),
            "<field>": dice.choice(FIELDS),
            "<word>": dice.choice(WORDS),
            "<json>": json.dumps(secret, ensure_ascii=False),
            "<shell>": shlex.quote(secret),
            "<sql>": secret.replace("'", "''"),
            "<v>": secret,
        }.items():
            text = text.replace(slot, value)
        yield text, secret


def fragments(secret, size):
    return {secret[start : start + size] for start in range(len(secret) - size + 1)}


def test_no_fragment_of_5000_labelled_secrets_is_left():
    left = []
    for text, secret in generate(seed=14, count=5000):
        clean = scrub(text, identifiers=False)
        shown = " ".join([clean.text, *clean.rotate])
        by_chance = fragments(text.replace(secret, "[redacted ]"), 4)
        if fragments(secret, 4) & fragments(shown, 4) - by_chance:
            left.append((text, clean.text))
    assert left == []


@pytest.mark.parametrize("way", ["remember", "ingest"])
def test_no_fragment_reaches_a_file_or_its_name(brain, home, tmp_path, way):
    sample = list(generate(seed=way, count=25 if way == "remember" else 300))
    told = []
    if way == "remember":
        for number, (text, _) in enumerate(sample):
            told.append(brain.remember(f"{text}\nThat is for host {number}.", kind="env-fact", scope="all").as_dict())
    else:
        turn = {"session": "one", "time": "2026-03-02T10:00:00Z", "speaker": "user"}
        turns = [json.dumps({**turn, "id": str(n), "text": text}) for n, (text, _) in enumerate(sample)]
        (tmp_path / "said.jsonl").write_text("\n".join(turns) + "\n")
        told.append(brain.ingest(tmp_path / "said.jsonl").as_dict())
    brain.refresh(download=False)
    files = [path for path in home.rglob("*") if path.is_file() and ".git" not in path.parts]
    stored = repr(told) + "".join(path.read_bytes().decode("utf-8", "replace") for path in files)
    names = " ".join(path.name for path in files)
    assert stored.count("[redacted ") >= len(sample)
    for text, secret in sample:
        assert not any(fragment in stored for fragment in fragments(secret, 6)), text
        letters = "".join(filter(str.isalnum, secret)).lower()
        assert not any(fragment in names.replace("-", "") for fragment in fragments(letters, 6)), text
