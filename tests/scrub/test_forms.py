"""Layouts and languages in which a secret is given, and look-alikes that hold none."""

import base64
import textwrap

import pytest

from plainbrain.scrub import Scrubbed, scrub

VALUES = ["Zx9!kq#T2" + "vLm8$wa", "hV3nq8Lm" + "Zt4Rw7Yb", "Sommer" + "2024!"]
FORMS = [
    "wifi: HomeNet, pw §",
    "creds for grafana -> admin / §",
    "user: bob pass: §",
    "Password for 'https://ann@github.com': §",
    "Enter passphrase for key '/home/a/.ssh/id_rsa': §",
    "[sudo] password for ann: §",
    "my pw's § btw",
    "ok the new db password (rotated this morning) is §",
    "Temporary password generated for root@localhost: §",
    "password => §",
    "set -x PGPASSWORD §",
    'setx API_KEY "§"',
    "set DB_PASSWORD=§",
    "kubectl create secret generic db --from-literal=password=§",
    "docker run -e POSTGRES_PASSWORD=§ -p 5432:5432 postgres",
    "aws configure set aws_secret_access_key §",
    "npm config set //registry.npmjs.org/:_authToken §",
    "//registry.npmjs.org/:_authToken=§",
    "git config user.password §",
    "vault kv put secret/db password=§",
    "heroku config:set SECRET_KEY_BASE=§",
    "java -Dspring.datasource.password=§ -jar app.jar",
    "keytool -list -storepass § -keystore a.jks",
    "wget --user=ann --password=§ https://x.org",
    "nmcli dev wifi connect Home password §",
    'psql "host=db user=a password=§ dbname=x"',
    'requests.get(url, auth=("ann", "§"))',
    'smtp.login("ann@example.org", "§")',
    'conn.setPassword("§");',
    'var password = @"§";',
    'private static final String API_KEY = "§";',
    'let token: &str = "§";',
    'password := "§"',
    "password: !!str §",
    '(def api-key "§")',
    ':password "§"',
    '#define WIFI_PASSWORD "§"',
    'const char* password = "§";',
    'variable "db_password" {\n  default = "§"\n}',
    'DriverManager.getConnection(url, "sa", "§")',
    '<input type="password" value="§">',
    "<key>Password</key>\n<string>§</string>",
    "<td>Password</td><td>§</td>",
    "requirepass §",
    "## Password\n\n§",
    "Password\n--------\n§",
    "- Password:\n  - §",
    "> password: §",
    "_password_: _§_",
    "Password:\t§",
    "Username / password: admin / §",
    "Login: admin, Passwort: §",
    "Kennwort ist §",
    "Mon mot de passe c'est §",
    "Mot de passe : « § »",
    "la clave de la API es §",
    "Minha senha: §",
    "La password del database è §",
    "Het wachtwoord is §",
    "Hasło to §",
    "Şifre: §",
    "мой пароль §",
    "Пароль — §",
    "ключ API: §",
    "密码：§",
    "密码为§。",
    "API密钥是 §",
    "パスワードは「§」です",
    "§がパスワードです",
    "APIキー：§",
    "비밀번호는 §입니다",
    "mật khẩu là §",
    "كلمة المرور: §",
    "पासवर्ड है §",
    "§ ist das Passwort",
    "§ <- prod password",
    "try § for the password",
    "you can log in with password § and user ann",
    "I set it to §, that's the password now",
    "password is now: §",
    "PASSWORD = §",
    "Your verification token: §",
    "x-auth-token: §",
    "mongodb+srv://u:§@c0.ab.mongodb.net/?retryWrites=true",
    "ftp://u:§@10.0.0.1",
    "db.internal:5432:shop:app:§",
    'echo "root:§" | chpasswd',
    "AUTH §",
    "PASSWORD_ADMIN=§",
    "STRIPE_KEY=§",
    "Stripe key: §",
    "The password is:\n§",
    "passwords: § and §",
    "new password: §, old one is gone",
    '"password":\n    "§"',
    "DB_PASSWORD=abc(§",
    "DB_PASSWORD=Grüße§",
    "DB_PASSWORD='$§'",
    'DB_PASSWORD="[§"',
    "AWS Secret Access Key [None]: §",
    "cat > pw <<EOF\npassword = §\nEOF",
    'password = """§"""',
    'key = SecretStr("x"); password = SecretStr("§")',
]
HARMLESS = [
    'Run `export PGPASSWORD=$(grep "^PGPASSWORD=" /run/secrets/db | cut -d= -f2); psql "host=db"`',
    'export TOKEN="$(gh auth token)"',
    "PASSWORD=`cat /run/secrets/pw`",
    "API_KEY=$(<~/.keys/api)",
    "sed -i 's/^DB_PASSWORD=.*/DB_PASSWORD=$NEW/' .env",
    "grep -oP 'password=\\K.*' config.ini",
    'grep -E "API_KEY=|TOKEN=" .env',
    "mysql -u root -p shop",
    'mysql -u root -p"$MYSQL_ROOT_PASSWORD" shop',
    'curl -u "$USER:$TOKEN" https://api.example.org',
    "curl -u user:<password> https://api.example.org",
    "docker run -u 1000:1000 -v $PWD:/app node:20",
    "docker login -u ann --password-stdin < token.txt",
    "echo $CR_PAT | docker login ghcr.io -u ann --password-stdin",
    "password: {{ vault_db_password }}",
    "password: !secret db_password",
    "password: <%= ENV['DB_PASSWORD'] %>",
    "POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?must be set}",
    "POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}",
    "password: Optional[SecretStr] = Field(default=None)",
    "password?: string | null;",
    "pub password: Option<String>,",
    "password = db.Column(db.String(128), nullable=False)",
    "const token = req.headers.authorization?.split(' ')[1];",
    'token = jwt.encode(payload, key, algorithm="HS256")',
    "if password == confirm_password:",
    'print("Password: " + masked)',
    'password = input("Password: ")',
    '{"password": "Enter your password", "token": "Token expired"}',
    "Page oncall@acme.io or payments-oncall@acme.io when it breaks",
    "Use test card 4242 4242 4242 4242, or 5555555555554444 for Mastercard",
    "Stripe's decline card number is 4000 0000 0000 0002",
    "Passwords are hashed with bcrypt (cost 12) and must be 12+ characters.",
    "The password policy is documented in docs/security.md",
    "The password reset token is valid for 15min.",
    "The API key is rotated every 90 days by ops.",
    "The token is a JWT signed with RS256.",
    "The primary key is user_id and the sort key is created_at#2026.",
    "The key is to keep PRs under 400 lines.",
    "Key insight: Node.js20 breaks the build",
    "Password rules: min 8 chars, regex ^(?=.*[A-Z])(?=.*\\d).{8,}$",
    'The password field is type="password" with autocomplete=off',
    'Ask Ann for the password; it\'s in 1Password under "Staging DB".',
    "The admin password is in the team vault.",
    "Token budget: 200k; token limit is 128000",
    "Secret scanning is enabled for PR#4821",
    "The secret is mounted at /var/run/secrets/app",
    "the token is passed as X-Auth-Token",
    "GITHUB_TOKEN is read-only on forks",
    "Set OPENAI_API_KEY to your key, e.g. OPENAI_API_KEY=sk-...",
    "Das Passwort ist abgelaufen und muss geändert werden.",
    "Le mot de passe est obligatoire.",
    "La contraseña es incorrecta.",
    "Пароль должен содержать 8 символов.",
    "密码必须至少8位，包含大小写字母。",
    "パスワードは8文字以上にしてください。",
    "| password | string | The user's password |",
    "| Name | Password | Role |",
    "second pass: 120ms, first_pass=True",
    "--- PASS: TestOAuth2Login (0.02s)",
    "approved: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "The password bug is tracked in AUTH-1234",
    "Password reset emails go out via SES in eu-west-1",
    "The password hashing is PBKDF2-HMAC-SHA256 with 600k rounds",
    "The token for line 12 is IDENT_2",
    'ssh-keygen -t ed25519 -N "" -f key',
    "Press the Ctrl+Shift+P key",
    "The password is encrypted with AES-256-GCM.",
    "API key: stored in AWS Secrets Manager",
    "Password: see Bitwarden",
]


@pytest.mark.parametrize("form", FORMS)
def test_the_value_is_taken_out(form):
    for value in VALUES:
        clean = scrub(form.replace("§", value)).text
        assert not any(value[start : start + 4] in clean for start in range(len(value) - 3)), clean
        assert scrub(clean).text == clean


@pytest.mark.parametrize("text", HARMLESS)
def test_commands_and_harmless_text_stay_whole(text):
    assert scrub(text) == Scrubbed(text=text)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("DB_PASS=§; make", "DB_PASS=[redacted DB_PASS]; make"),
        ("(the password is §).", "(the password is [redacted PASSWORD])."),
        ("PW: ${DB_PASSWORD:-§}", "PW: ${DB_PASSWORD:-[redacted PW]}"),
        ("DSN app:§@tcp(db:3306)/shop", "DSN app:[redacted DSN_PASSWORD]@tcp(db:3306)/shop"),
        ('["DB_PASS=§","DEBUG=1"]', '["DB_PASS=[redacted DB_PASS]","DEBUG=1"]'),
        ("user,password,role\nann,§,admin", "user,password,role\nann,[redacted PASSWORD],admin"),
        ("mysql -p§_pw shop", "mysql -p[redacted PASSWORD] shop"),
        ("パスワードは§です。", "パスワードは[redacted PASSWORD]です。"),
        ("DB_PASS=[redacted DB_PASS]&§ make", "DB_PASS=[redacted DB_PASS] make"),
    ],
)
def test_what_stands_around_the_value_stays(text, clean):
    assert scrub(text.replace("§", VALUES[1])).text == clean


@pytest.mark.parametrize("width", [76, 10_000])
def test_a_private_key_in_base64_is_taken_out_and_a_certificate_stays(width):
    def encoded(kind):
        pem = f"-----BEGIN {kind}-----\n{VALUES[1] * 30}\n-----END {kind}-----\n"
        return "\n".join(textwrap.wrap(base64.b64encode(pem.encode()).decode(), width))

    clean = scrub(f"data: {encoded('EC PRIVATE' + ' KEY')}\nkind: Config").text
    assert clean.split() == ["data:", "[redacted", "PRIVATE_KEY]", "kind:", "Config"]
    certificate = f"certificate-authority-data: {encoded('CERTIFICATE')}"
    assert scrub(certificate).text == certificate


def test_a_very_long_value_is_taken_out_to_its_end():
    assert scrub(f"API_KEY={VALUES[1] * 1000} make").text == "API_KEY=[redacted API_KEY] make"


def test_a_command_that_reads_a_secret_is_recalled_whole(brain, brain_dir):
    command = 'MYSQL_PWD=$(sed -n "s/^MYSQL_PWD=//p" /etc/app.env | head -1) mysql -e "select 1"'
    brain_dir.mkdir(exist_ok=True)
    (brain_dir / "warehouse.md").write_text(f"# Query the warehouse\n\nRun `{command}`\n")
    assert command in brain.recall("query the warehouse")[0].body
