"""Personal identifiers. A bare number is never one: it needs a label, a checksum or a layout of its own."""

from __future__ import annotations

from plainbrain.core.scrub.scan import MASK, Find, Scan, leading, pattern, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

_NUMBER = r"(?: (?:number|num|nr|no|id|reference|ref|code|confirmation)\b\.?| ?#){1,2}"
_LINK = r"(?: (?:for|of|on|with|at|from) [^\n,;:.]{1,40}?(?= is| was|:))?(?: is| was)?[ :=#*(]{1,5}[\"'`]?"
# The kind, its labels, and those of its labels that are common words and so need "number" or a long value.
_LABELS = (
    ("booking reference", "booking|reservation|pnr|record locator|itinerary|e-ticket", "confirmation"),
    ("order number", "", "order|invoice|receipt"),
    ("tracking number", "waybill", "tracking|parcel|shipment"),
    ("account number", "iban|sort code|bank account", "account|acct|routing|policy|customer|patient"),
    ("passport number", "passport", ""),
    ("loyalty number", "loyalty|frequent flyer|frequent-flyer|skymiles|mileageplus", "member|membership|rewards"),
    (
        "national id",
        "ssn|social security|national id|national insurance|tax id|aadhaar|nhs"
        "|driver's licen|drivers licen|driving licen",
        "",
    ),
    ("card number", "credit card|debit card", "card"),
)
_CODE = r"[A-Za-z0-9]{1,34}(?:-[A-Za-z0-9]{1,12}){0,5}(?: (?:\d{2,7}|[A-Z0-9]{4}(?= \d))\b){0,8}(?![\w/-]|[.:,]\d)"
_NOT_PERSONAL = r"\d{4}-\d\d(?:-\d\d)?\b|[0-9a-f]{8}-[0-9a-f]{4}-|(?=\d*[a-f])[0-9a-f]{7,40}$|[a-z-]+\d{0,3}[a-z-]*$"
_PROVIDER = r"\b(?:aws|gcp|cloudflare|service) $"  # an account of theirs is infrastructure, and no person's
_STREETS = (
    "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Terrace"
    "|Place|Pl|Way|Parkway|Pkwy|Square|Crescent|Close|Circle|Highway|Gardens"
)
_TOWN = (
    r"(?:,? (?:[NS][EW]\b|(?:Apt|Apartment|Suite|Ste|Unit|Flat|Floor)\.? ?#?\w{1,5}|#\w{1,5}))*"
    r"(?:,? (?:[A-Z][a-z]{1,20},? ){1,3}(?:[A-Z]{2},? \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b"
    r"|, \d{4,5} [A-ZÀ-Þ][a-zß-ÿ]{1,20})?"
)
_AMOUNT = (
    r"(?:[$€£¥₹]|(?:usd|eur|gbp|chf|cad|inr) ?)\d(?:[\d,.]{0,12}\d)?(?: ?(?:k|m|lakhs?|million)\b)?"
    r"|\b\d(?:[\d,.]{0,12}\d)?(?:k\b| ?(?:€|(?:usd|eur|gbp|chf|cad|inr|dollars|euros|pounds|lpa)\b))"
)
_SHARED_MAILBOXES = words(
    """git hg root admin ubuntu ec2-user deploy user username you name email test foo someone example info support
    security help hello contact sales team dev ops ci bot build billing abuse postmaster alerts notifications action
    actions privacy legal oncall on-call pager pagerduty sre devops infra platform engineering eng it helpdesk
    servicedesk service office hr jobs careers press marketing finance accounts accounting invoices orders feedback
    bugs issues incidents incident escalations release releases deploys maintainers developers devs admins
    administrator webmaster hostmaster mailer-daemon compliance conduct monitoring reports list announce data qa
    backend frontend payments notify mail newsletter staff all everyone"""
)
# Numbers that payment providers publish for testing. Most have so few different digits that they need no listing.
_TEST_CARDS = words(
    """378282246310005 371449635398431 378734493671000 4012888888881881 4000056655665556 5200828282828210
    6011000990139424 6011981111111113 3056930009020004 3566002020360505 3530111333300000 2223003122003222
    5425233430109903 4917610000000000 4263982640269299 374245455400126"""
)
_NOT_DOMAINS = words(
    """png jpg jpeg svg webp gif js ts json md py yml yaml xml txt log csv html css cs java toml tsx jsx lock
    service socket timer local internal x"""
)


def find(scan: Scan) -> Iterator[Find]:
    yield from _emails(scan)
    yield from _labelled(scan)
    if any(digit in scan.text for digit in "0123456789"):
        for finder in (_numbers, _phones, _addresses, _salaries):
            yield from finder(scan)


def _labelled(scan: Scan) -> Iterator[Find]:
    for kind, sure, common in _LABELS:
        source = rf"(?P<label>{sure or common}|{common or sure})(?:[cs]e)?(?P<number>{_NUMBER})?{_LINK}|[a-z]+ #"
        for label in scan.at(f"{sure}|{common}".strip("|"), source):
            found = pattern(_CODE).match(scan.text, label.end())
            if not found or pattern(_NOT_PERSONAL).match(found[0]):
                continue
            if kind == "account number" and pattern(_PROVIDER).search(scan.before(label.start())):
                continue
            is_sure = label["label"] in sure.split("|") or bool(label["number"]) or label[0] == "order #"
            if _is_identifier(found[0], kind, label, is_sure) and not _is_test_card(found[0]):
                yield *found.span(), kind


def _is_identifier(value: str, kind: str, label: re.Match[str], is_sure: bool) -> bool:
    """The less sure the label, the more digits the value needs."""
    digits = sum(map(str.isdigit, value))
    if not is_sure:
        return digits >= 7 or (digits >= 4 and value[:1].isalpha() and kind == "order number")
    if digits:
        return len(value) >= 5
    may_be_letters = kind == "booking reference" and bool(label["number"] or label["label"] == "pnr")
    return may_be_letters and len(value) == 6 and value.isupper()


def _numbers(scan: Scan) -> Iterator[Find]:
    """Numbers that need no label, since they have a checksum or a layout of their own."""
    if not pattern(r"\d\d[ -]?(?:\d\d|[A-Z]{4})").search(scan.text):
        return
    source = (
        r"(?<![\w./=#-])(?:(?P<card>[3-6]\d{14,15}|[2-6]\d{3}([ -])\d{4,6}\2\d{4,5}(?:\2\d{3,4})?)"
        r"|(?P<iban>[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?)"
        r"|(?P<id>\d{3}-\d\d-\d{4}|[A-Z]{2} \d\d \d\d \d\d [A-D])|1Z[A-Z0-9]{16})(?![\w-]|\.\d)"
    )
    for found in pattern(source).finditer(scan.text):
        if found["card"]:
            if _has_card_checksum(found[0]) and not _is_test_card(found[0]):
                yield *found.span(), "card number"
        elif found["iban"]:
            for value in (found[0], found[0].rpartition(" ")[0]):  # the last group may be the next word
                if _is_iban(value):
                    yield found.start(), found.start() + len(value), "account number"
                    break
        elif found["id"]:
            yield *found.span(), "national id"
        else:
            yield *found.span(), "tracking number"


def _has_card_checksum(number: str) -> bool:
    """Luhn's check."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    doubled = [sum(divmod(2 * digit, 10)) for digit in digits[1::2]]
    return (sum(digits[::2]) + sum(doubled)) % 10 == 0


def _is_iban(number: str) -> bool:
    packed = number.replace(" ", "")
    if len(packed) < 15:
        return False
    as_digits = "".join(str(int(character, 36)) for character in packed[4:] + packed[:4])
    return int(as_digits) % 97 == 1


def _is_test_card(number: str) -> bool:
    digits = pattern(r"\D").sub("", number)
    if len(digits) not in (15, 16):
        return False
    is_repetitive = len(set(digits[1:-4])) <= 2 or digits[:12] == digits[:3] * 4 or digits.count("0") > 9
    return is_repetitive or digits in _TEST_CARDS


def _phones(scan: Scan) -> Iterator[Find]:
    number = r"\+?\(?\d{1,15}\)?(?:[ .-]?\(?\d{1,8}+\)?){0,6}+(?<!\))(?![\w-]|[.:,]\d)"
    name = r"(?:(?:tele|cell ?)?phone|mobile|cell|tel|fax|whatsapp|landline|(?:my|his|her|contact) number)"
    verb = r"(?:call|text|reach|ring)(?: (?:me|him|her|us|them)(?: (?:at|on))?| \w{1,20} (?:at|on)) "
    cues = "phone|tel|mobile|cell|fax|whatsapp|landline|my n|his n|her n|contact n|call |text |reach |ring |电话|手机"
    source = rf"(?:{name}\.?(?:{_NUMBER})?{_LINK}|{verb}|(?:电话|手机)号?码?[是:： ]{{0,2}})({number})"
    for found in scan.at(cues, source):
        if _is_phone(found[1], 7):
            yield *found.span(1), "phone"
    for found in scan.at("+", rf"(?=\+[1-9]){number}"):
        if _is_phone(found[0], 10) and not pattern(r"\+\d+\.\d+$|\+\d{1,3}(?: 000)+").match(found[0]):
            yield *found.span(), "phone"
    if pattern(r"\d\d[ .-]\d\d").search(scan.text):
        national = (
            r"(?<![\w./:#+-])(?<!\d )(?:(?:1[ -])?\([2-9]\d\d\) ?\d{3}[ .-]\d{4}|(?:1-)?[2-9]\d\d([.-])\d{3}\1\d{4}"
            r"|0[1-9]\d{1,2}([ -])\d{3,4}\2\d{4}|07\d{3} \d{3} ?\d{3}|0[1-9](?: \d\d){4})(?![\w-]|[. ]\d)"
        )
        for found in pattern(national).finditer(scan.text):
            yield *found.span(), "phone"


def _is_phone(number: str, shortest: int) -> bool:
    date_or_address = pattern(r"\+?(?:\d{4}-\d\d-\d\d\b|\d{1,3}(?:\.\d{1,3}){3}$)").match(number)
    return shortest <= sum(map(str.isdigit, number)) <= 15 and not date_or_address


def _addresses(scan: Scan) -> Iterator[Find]:
    house = r"(?<![\w.#:/-])\d{1,5}[A-Za-z]?"
    if any(f" {street}" in scan.text for street in _STREETS.split("|")):
        source = rf"{house} (?:(?:[A-Z][A-Za-z'.]{{0,20}}|\d{{1,3}}(?:st|nd|rd|th)) ){{1,3}}({_STREETS})\b{_TOWN}"
        for found in pattern(source).finditer(scan.text):
            # "2 Google Drive folders" and "3 The Easy Way" have the same shape.
            doubtful = found[1] in ("Drive", "Way", "Place", "Close", "Square", "Circle", "Court", "Dr")
            placed = pattern(r"(?:\bat|\bto|address(?: is)?:?) $").search(scan.before(found.start(), 16))
            if not doubtful or placed or found.end() > found.end(1):
                yield *found.span(), "address"
    for cues, source in (
        (
            ("rue ", "avenue ", "boulevard "),
            rf"{house},? (?i:rue|avenue|boulevard) (?:[a-z]{{2,3}} |[ld]'){{0,2}}[A-ZÀ-Þ][\w'À-ÿ-]{{1,30}}",
        ),
        (
            ("straße ", "strasse ", "str. ", "weg ", "platz ", "straat ", "gasse "),
            r"\b[A-Z][a-zß-ÿ-]{2,24}(?: S|s)?(?:traße|trasse|tr\.|weg|platz|traat|gasse) \d{1,4}[a-z]?\b",
        ),
        (("o box ", "o. box "), r"(?i:\bp\.?o\.? box) \d{1,6}"),
    ):
        if any(cue in scan.lower for cue in cues):
            for found in pattern(source + _TOWN).finditer(scan.text):
                yield *found.span(), "address"
    label = r"(?:(?:home|street|postal|mailing|shipping|billing|delivery|my) address(?: is|:)|lives? at) "
    name_first = rf"(?:[A-Z][a-zß-ÿ]{{1,20}} ){{1,4}}\d{{1,4}}\b{_TOWN}"
    number_first = rf"{house},?(?: [A-Za-zÀ-ÿ]{{2,20}}){{2}}{_TOWN}"
    for found in scan.at("home |street |postal |mailing |shipping |billing |delivery |my address|live", label):
        if found[0] == "live at " and "i " not in scan.before(found.start(), 3):
            continue  # as in "the site is live at"
        street = pattern(f"{name_first}|{number_first}").match(scan.text, found.end())
        if street:
            yield *street.span(), "address"


def _salaries(scan: Scan) -> Iterator[Find]:
    name = r"(?:salary|compensation|total comp|base pay|take-home|(?:my|annual) (?:income|pay)|wage)\b"
    verb = r"(?:(?<=\bi )|(?<=\bhe )|(?<=\bshe )|(?<=\buser ))(?:earns?|makes?|gets? paid|(?:am|is) paid)\b"
    cues = (
        "salary|compensation|total comp|base pay|take-home|my income|my pay|annual |wage|earn|make|get|am paid|is paid"
    )
    plain = r"\b\d{2,3}[,.]?\d{3}\b"
    after_name = rf"{name}[^\n.;\0]{{0,40}}?({_AMOUNT}|{plain})"
    after_verb = rf"{verb}(?: [a-z]{{4,8}})? ({_AMOUNT})(?! [a-z]+s\b)"
    for found in scan.at(cues, f"{after_name}|{after_verb}"):
        yield *found.span(found.lastindex or 0), "salary"
    if "salary" in scan.lower or " base" in scan.lower:
        before_name = rf"({_AMOUNT})(?: (?:\w{{4,6}} )?salary|(?<=k) base\b(?! [a-z]{{3}}))"
        for found in pattern(before_name).finditer(scan.lower):
            yield *found.span(1), "salary"


def _is_role(mailbox: str) -> bool:
    """Whether it is a team's address, such as `oncall` or `payments-oncall`. A person's name often has a dot in it."""
    mailbox = mailbox.partition("+")[0]
    parts = pattern("[-_]").split(mailbox)
    if mailbox in _SHARED_MAILBOXES or all(part in _SHARED_MAILBOXES for part in mailbox.split(".")):
        return True
    return "." not in mailbox and (parts[-1] in _SHARED_MAILBOXES or parts[0] in ("team", "oncall", "alerts"))


def _emails(scan: Scan) -> Iterator[Find]:
    domain = r"(?<=[\w+-])@(?!v?\d+\.)(?:[a-z0-9-]{1,63}\.){1,5}([a-z]{2,24})(?![\w-]|\.\w|:[\w/~]|/|\()"
    for found in scan.at("@", domain, inside=True):
        line = scan.before(found.start(), 100)
        mailbox = leading(r"[\w.+%-]*", line[::-1])[::-1].lstrip(".-")
        if not mailbox or found[1] in _NOT_DOMAINS or found[0].endswith("gserviceaccount.com"):
            continue
        is_shared = _is_role(mailbox) or "noreply" in (mailbox + found[0]).replace("-", "")
        if not is_shared and not _is_login(line.removesuffix(mailbox)):
            yield found.start() - len(mailbox), found.end(), "email"


def _is_login(lead: str) -> bool:
    """True if `user@host` after this text is part of a URL or of a command such as ssh."""
    if lead.endswith(("/", MASK)):
        return True
    return bool(pattern(r"://\S*$|\b(?:ssh|scp|sftp|rsync|mosh) (?:-\S+ (?:\S+ )?)*$").search(lead))
