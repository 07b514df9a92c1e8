"""Secrets that are known by their own shape: providers' tokens, keys, and credentials in headers."""

from __future__ import annotations

from plainbrain.core.scrub import reading
from plainbrain.core.scrub.scan import MASK, Find, Scan, items, pattern
from plainbrain.core.scrub.values import is_odd, is_placeholder, is_random, is_reference

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

# The name, the prefixes, and what follows a prefix. Where two rows match, the earlier one names the secret.
_TOKENS = (
    ("GITHUB_TOKEN", "ghp_|gho_|ghu_|ghs_|ghr_|github_pat_", r"\w{16,}"),
    ("GITLAB_TOKEN", "glpat-|gldt-|glrt-|glptt-", r"[\w-]{16,}(?:\.\w{2}\.\w{9})?"),
    ("ANTHROPIC_API_KEY", "sk-ant-", r"[\w-]{16,}"),
    ("OPENROUTER_API_KEY", "sk-or-", r"[\w-]{20,}"),
    ("OPENAI_API_KEY", "sk-proj-|sk-svcacct-|sk-admin-", r"[\w-]{16,}"),
    ("API_KEY", "sk-", r"(?:[a-z]{2,8}-)?[A-Za-z0-9]{16}[\w-]*"),
    ("STRIPE_SECRET_KEY", "sk_live_|sk_test_|rk_live_|rk_test_", r"\w{10,}"),
    ("WEBHOOK_SECRET", "whsec_", r"[\w+/=]{16,}"),
    ("AWS_ACCESS_KEY_ID", "AKIA|ASIA", r"[A-Z0-9]{16}\b"),
    ("GOOGLE_API_KEY", "AIza", r"[\w-]{30,}"),
    ("GOOGLE_OAUTH_TOKEN", "ya29.|1//0", r"[\w-]{20}[\w.-]*(?<!\.)"),
    ("GOOGLE_CLIENT_SECRET", "GOCSPX-", r"[\w-]{20,}"),
    ("SLACK_TOKEN", "xox|xapp", r"[a-z]?-[\w-]{10,}"),
    ("NPM_TOKEN", "npm_", r"[A-Za-z0-9]{30,}"),
    ("PYPI_TOKEN", "pypi-Ag", r"[\w-]{30,}"),
    ("HF_TOKEN", "hf_", r"[A-Za-z0-9]{30,}"),
    ("SUPABASE_KEY", "sb_secret_|sbp_", r"[\w-]{16,}"),
    ("SENDGRID_API_KEY", "SG.", r"[\w-]{16,80}\.[\w-]{16,}"),
    ("DIGITALOCEAN_TOKEN", "dop_v1_|doo_v1_|dor_v1_", r"\w{32,}"),
    ("DOCKER_TOKEN", "dckr_pat_|dckr_oat_", r"[\w-]{20,}"),
    ("SHOPIFY_TOKEN", "shpat_|shpss_|shpca_|shppa_", r"\w{24,}"),
    ("VAULT_TOKEN", "hvs.|hvb.", r"[\w-]{24,}"),
    ("LINEAR_API_KEY", "lin_api_", r"\w{24,}"),
    ("NOTION_TOKEN", "ntn_", r"[A-Za-z0-9]{32,}"),
    ("GROQ_API_KEY", "gsk_", r"[A-Za-z0-9]{32,}"),
    ("XAI_API_KEY", "xai-", r"[A-Za-z0-9]{32,}"),
    ("PERPLEXITY_API_KEY", "pplx-", r"[A-Za-z0-9]{32,}"),
    ("REPLICATE_API_TOKEN", "r8_", r"[A-Za-z0-9]{30,}"),
    ("SENTRY_AUTH_TOKEN", "sntrys_|sntryu_", r"[\w+/=]{30,}"),
    ("GRAFANA_TOKEN", "glsa_|glc_", r"[\w+/=]{30,}"),
    ("ATLASSIAN_TOKEN", "ATATT", r"[\w=-]{30,}"),
    ("DATABRICKS_TOKEN", "dapi", r"[0-9a-f]{32}\b"),
    ("DOPPLER_TOKEN", "dp.st.|dp.pt.", r"(?:[\w-]{1,35}\.)?\w{30,}"),
    ("POSTMAN_API_KEY", "PMAK-", r"[\w-]{30,}"),
    ("FIGMA_TOKEN", "figd_", r"[\w-]{30,}"),
    ("TAILSCALE_KEY", "tskey-", r"[\w-]{20,}"),
    ("PLANETSCALE_TOKEN", "pscale_", r"(?:tkn|pw|oauth)_[\w=-]{24,}"),
    ("FLY_API_TOKEN", "fm2_|fo1_", r"[\w+/=-]{36,}"),
    ("NETLIFY_TOKEN", "nfp_", r"\w{30,}"),
    ("MAILGUN_API_KEY", "key-", r"(?<!-key-)[0-9a-f]{32}\b"),
    ("TWILIO_API_KEY", "SK", r"[0-9a-f]{32}\b"),
    ("AGE_SECRET_KEY", "AGE-SECRET-KEY-", r"\w{40,}"),
)
_WEBHOOKS = (
    ("SLACK_WEBHOOK_URL", "hooks.slack.com/"),
    ("DISCORD_WEBHOOK_URL", "discord.com/api/webhooks/|discordapp.com/api/webhooks/"),
    ("TEAMS_WEBHOOK_URL", "webhook.office.com/|outlook.office.com/webhook/"),
    ("ZAPIER_WEBHOOK_URL", "hooks.zapier.com/hooks/"),
)
_PEM = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_GAP = r"(?:[\s>\"'+,#]|\\[nr]){0,40}+"
_PEM_BODY = (
    rf"(?:{_GAP}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,80}}|[A-Za-z0-9+/=]{{16,}}+"
    rf"|[A-Za-z0-9+/=.…]++(?={_GAP}(?:=\S{{4}}{_GAP})?-----END)))++(?:{_GAP}-----END [A-Z0-9 ]{{1,50}}-----)?"
)
_COOKIE_ATTRIBUTES = ("path", "domain", "expires", "max-age", "samesite", "priority")


def find(scan: Scan) -> Iterator[Find]:
    for finder in (_tokens, _private_keys, _encoded_keys, _webhooks, _headers, _cookies):
        yield from finder(scan)


def _tokens(scan: Scan) -> Iterator[Find]:
    for name, prefixes, rest in _TOKENS:
        for prefix in items(prefixes):
            if prefix in scan.text:
                for found in scan.at(prefix, f".{{{len(prefix)}}}({rest})", cased=True):
                    if not _is_example(found[1]):
                        yield *found.span(), name
    # The last group is optional so that a long run without dots is consumed rather than scanned again.
    for found in scan.at("eyJ", r"eyJ[\w-]{8,}+((?:\.[\w-]{2,}+){1,4})?", cased=True):
        if len(found[1] or "") > 8:
            yield *found.span(), "JWT"
    for found in scan.at(":AA", r"(?<=\d{8}):AA[\w-]{30,}", cased=True, inside=True):
        head = scan.before(found.start(), 12)
        yield found.start() - len(head) + len(head.rstrip("0123456789")), found.end(), "TELEGRAM_BOT_TOKEN"


def _is_example(body: str) -> bool:
    """True if what follows a token's prefix is filler or words, as in `ghp_xxxxxxxx` and `sk-ant-your-key`."""
    filler = pattern(r"(?i).{0,8}(?:x{8}|your[-_])|[a-z]+(?:[-_][a-z]+){2,}$").match(body[:200])
    return bool(filler) and not is_random(body)


def _private_keys(scan: Scan) -> Iterator[Find]:
    for found in scan.at("-----BEGIN ", _PEM + _PEM_BODY, cased=True, inside=True):
        yield *found.span(), "PRIVATE_KEY"


def _encoded_keys(scan: Scan) -> Iterator[Find]:
    """A private key in base64, as Kubernetes keeps it. Certificates begin alike, and stay."""
    for found in scan.at("LS0tLS1CRUdJTi", r"[\w+/]{48}[\w+/]*+(?:\r?\n[ \t]*[\w+/]{16,}+(?![^\s=]))*+=*", cased=True):
        import binascii

        if b"PRIVATE KEY" in binascii.a2b_base64(found[0][:48].replace("_", "/")):
            yield *found.span(), "PRIVATE_KEY"


def _webhooks(scan: Scan) -> Iterator[Find]:
    for name, hosts in _WEBHOOKS:
        for found in scan.at(hosts, r"[^/]+/(?:api/)?\w+/([\w/@%=-]{16,})"):
            if not is_placeholder(scan.original(found, 1).rstrip("/").rpartition("/")[2]):
                yield *found.span(1), name


def _headers(scan: Scan) -> Iterator[Find]:
    scheme = r"(?:(bearer|basic|token|bot|apikey|api-key|key)[ \t]+)"
    for header in scan.at("authorization", rf"authorization[\"'\]]{{0,2}}[ \t]?[:=,][ \t]?(?:f?[\"'`]?{scheme})?"):
        value = reading.read(scan.text, header.end())
        is_encoded = header[1] == "basic" and bool(pattern(r"(?=.+[A-Z0-9])[\w+/]{6,}=*").fullmatch(value.text))
        if (is_encoded or is_odd(value.text)) and _is_given(value):
            name = "BASIC_AUTH" if is_encoded else "BEARER_TOKEN"
            yield value.start, reading.in_full(scan.text, value).end, name
    for header in scan.at("bearer ", "bearer +"):
        value = reading.read(scan.text, header.end())
        if len(value.text) >= 12 and is_odd(value.text) and _is_given(value):
            yield value.start, reading.in_full(scan.text, value).end, "BEARER_TOKEN"


def _is_given(value: reading.Value) -> bool:
    return MASK not in value.text and not is_reference(value.text, value.following)


def _cookies(scan: Scan) -> Iterator[Find]:
    pair = r"([\w.-]{1,60})=([^\s;\"'`]*)"
    source = (
        rf"cookies?\b[\"'`*]{{0,2}}(?:[ \t]?[:=]| is| was| value)?[ \t]{{0,4}}[\"'`]?(?P<pairs>{pair}(?:; ?{pair})*+)"
    )
    for found in scan.at("cookie", source):
        for cookie in pattern(pair).finditer(scan.text, *found.span("pairs")):
            value = cookie[2].rstrip(".,)")
            if cookie[1].lower() in _COOKIE_ATTRIBUTES or len(value) < 6:
                continue
            if MASK not in value and not is_placeholder(value):
                yield cookie.start(2), cookie.start(2) + len(value), cookie[1].replace(".", "_")
