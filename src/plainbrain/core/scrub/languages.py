"""The words with which people give a secret, in lower case. `|` separates the items of a list."""

from __future__ import annotations

from plainbrain.core.scrub.scan import pattern, words

# Scripts that put no space between a word and the next, or between a word and its particle.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af"

# Labels in languages other than English. Each is a stem: it may end a compound, and take an ending of a few letters.
PASSWORDS = (
    "passwort|passwörter|kennwort|zugangscode|mot de passe|mot_de_passe|motdepasse|mots de passe|mdp|contraseña"
    "|contrasena|contrasenya|senha|palavra-passe|wachtwoord|hasło|hasła|haslo|lösenord|losenord|passord|adgangskode"
    "|kodeord|salasana|heslo|jelszó|jelszo|parola|parolă|şifre|sifre|lozinka|kata sandi|mật khẩu|mat khau|κωδικό"
    "|пароль|пароля|паролем|пароли|парола|лозинка|סיסמ|كلمة المرور|كلمة السر|رمز عبور|گذرواژه|पासवर्ड|পাসওয়ার্ড"
    "|รหัสผ่าน|密码|密碼|口令|パスワード|パスフレーズ|暗証番号|비밀번호|비번|암호|패스워드"
)
TOKENS = (
    "zugangsdaten|identifiants|credenciales|credenciais|"
    "jeton|secreto|segredo|segreto|geheimnis|clave"
    "|токен|секрет|令牌|密钥|秘钥|密鑰|金鑰|トークン|シークレット|토큰|시크릿"
)
KEYS = "schlüssel|schluessel|clé|clef|chave|chiave|llave|sleutel|klucz|klíč|nyckel|anahtar|ключ|مفتاح|מפתח|キー|鍵|키"

# What stands between a label and its value: "is", "reads", and the particles of Chinese, Japanese and Korean.
IS = (
    "is|was|are|were|will be|should be|would be|remains|reads|equals|becomes|became"
    "|ist|lautet|war|heißt|est|c'est|était|sera|es|era|será|é|è|és|luidt|är|er|je|jest|este|adalah|là|είναι"
    "|это|будет|был|है|هي|هو|היא|הוא"
)
PARTICLES = "就是|是|为|為|改成|设成|は|が|を|는|은|를|คือ"
NOW = "now|still|just|simply|currently|actually|always|this|jetzt|nun|maintenant|désormais|ahora|agora|ora|nu|теперь"
# What follows "is" where the value comes first: "hunter2 is the password".
THE = "the|my|our|your|his|her|their|its|das|der|mein|unser|dein|le|la|mon|notre|el|mi|nuestra|a|o|minha|il|het|mijn"

# Values that say that there is no value, or name its type.
NOTHING = words(
    """true false yes no on off none null nil undefined empty unset required optional str string int bool bytes text
    any number boolean object secret password pass passwd pwd token key value include omit same-origin bearer basic
    read write inherit auto default hidden masked await new n/a tbd todo redacted changeme placeholder void unknown"""
)
# Words that say something about a password far more often than they are one.
DESCRIPTIVE = NOTHING | words(
    """a an the this that these those it its in at to of for from by with not now still also only just always never
    here there what where which when how why and or but if as so too very all one same different other another set
    reset sent kept held lost gone known shown given taken written forgotten chosen stolen broken blank wrong
    right correct incorrect valid invalid weak strong short long good bad fine ok okay safe unsafe secure insecure
    old stale plain plaintext cleartext clear random unique public private present absent mandatory necessary
    temporary simple complex easy hard enough ready below above elsewhere somewhere unchanged case important
    current out over up down back again mine yours ours theirs see ask use is are was be will must should can has
    have via per each every my your our their his her bcrypt scrypt argon keychain vault bitwarden lastpass
    keepass dynamic static constant irrelevant sufficient redundant obsolete literal local global manual flag
    argument parameter switch user username name email characters chars minimum maximum min max least digits
    letters length hash input field prompt varchar char identical similar common standard normal critical
    essential confidential personal ephemeral permanent persistent internal external whatever anything something
    nothing everything available live dead done due next falsch geheim sicher unsicher leer korrekt abgelaufen
    schwach stark bekannt unbekannt neu alt gleich weg vergessen optional hinterlegt verschlüsselt pflicht
    pflichtfeld requis faux vide faible fort trop perdu inconnu nouveau ancien incorrecte secrète incorrecta
    correcta incorreta correta segura insegura débil fuerte fraca forte vacía vazia nueva nova secreta opcional
    errata corretta verplicht onjuist verlopen fout обязателен неверен верен пуст истёк истек скрыт"""
)
DESCRIPTIVE_ENDINGS = (
    *("ed", "ing", "ly", "ble", "ive", "less", "tion", "ment", "numeric", "specific"),
    *("lich", "ig", "bar", "iert", "ert", "etzt", "é", "ée", "oire", "aire", "ide"),
    *("ado", "ada", "ido", "ida", "oria", "ória", "orio", "aria", "ária", "ato", "ata"),
    *("ый", "ий", "ой", "ен", "ён", "ан", "тся", "ть", "но"),
)


def count_unspaced(text: str) -> int:
    if text.isascii():
        return 0  # the pattern is slow to compile
    return len(pattern(f"[{UNSPACED}]").findall(text))
