"""lessons.md: what went wrong, why, and the rule that prevents it. Written in one style, read in many."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from plainbrain.core.memory import Memory
from plainbrain.core.record import Record
from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import Block, Outline, Section, indent_of, text_start
from plainbrain.text.date_words import ISO_DAY
from plainbrain.text.dates import DATE_IN_TEXT, iso_date
from plainbrain.text.phrasing import one_line, shorten, slug
from plainbrain.text.words import runs

TEMPLATE = "# Lessons\n<!-- plainbrain: lessons 1 -->\n\n> Each entry gives the mistake, its root cause and the rule.\n"
LABELS = {
    "mistake": "mistake, problem, what happened, what went wrong, context, symptom, issue, error, pattern, situation, "
    "trigger, fehler, kontext, was passiert ist, problema, contexto, erreur, problème, contexte, erro, errore, fout, "
    "probleem, błąd, ошибка, проблема, контекст, помилка, "
    "問題, 问题, 场景, 错误, 现象, 背景, 状況, ミス, 문제, 실수, 상황, 증상",
    "cause": "root cause, root causes, cause, why, reason, insight, key insight, ursache, erkenntnis, causa, oorzaak, "
    "przyczyna, причина, 原因, 根因, 根本原因, 원인",
    "fix": "fix, solution, correction, resolution, korrektur, lösung, solución, solução, soluzione, oplossing, "
    "rozwiązanie, решение, рішення, 解决, 解决方案, 正确做法, 解決, 対策, 해결",
    "rule": "rule, rules, lesson, prevention, takeaway, how to apply, next time, regel, lehre, regla, lección, règle, "
    "leçon, regra, lição, regola, les, zasada, правило, урок, вывод, "
    "ルール, 教訓, 再発防止, 规则, 教训, 预防, 규칙, 교훈, 재발 방지",
    "category": "category, kategorie, categoría, catégorie, categoria, категория, 分类, カテゴリ, 분류",
    "date": "date, added, datum, fecha, дата, 日期, 日付, 날짜",
}
ROLES = {label: role for role, labels in LABELS.items() for label in labels.split(", ")}
# A label in bold, with its colon or full stop inside or outside; or bare, before a colon.
LABEL = re.compile(r"\*\*([^*:：]{1,60}?)(?:[:：.]\*\*|\*\* ?[:：]|[:：])|([^\W\d][^*:：`]{0,24})[:：]")
HEADING_DATE = re.compile(r"\b\d{4}(?:-\d\d?-\d\d?|\.\d\d\.\d\d)\b")  # spellings that are too loose for running text
NUMBERED = re.compile(r"(?i)(?:lesson #?|L-)\d+\b")
SESSION = re.compile(r"\s*<!-- session: (\S+) -->")
PLACEHOLDER = re.compile(
    r"(?i)\W*(none|nothing|no (lessons?|entries|corrections)|empty|tbd|todo|n/a)?( (recorded|here|so far|yet))*\W*"
)
DASHES = " -:|\N{EM DASH}\N{EN DASH}："
CATEGORY_WORDS = 4


class _Part:
    """A section's own lines, or those above the first heading, and the sections under it."""

    def __init__(self, section: Section | None) -> None:
        self.section = section
        self.blocks: list[Block] = []
        self.children: list[_Part] = []

    @property
    def end(self) -> int:
        if self.children:
            return self.children[-1].end
        if self.blocks:
            return self.blocks[-1].end
        return self.section.body if self.section else 0


class _Field(Record):
    """A labelled part of a lesson, such as its mistake."""

    role: str  # a key of LABELS
    line: int
    column: int  # where its value starts
    end: int = 0


def pasted_outline(lines: Sequence[str]) -> Outline:
    """Text pasted from a chat often has no-break spaces after its `#` and `-`. Lines and columns stay as they are."""
    return Outline([line.replace("\N{NO-BREAK SPACE}", " ") for line in lines])


def _role(label: str) -> str:
    """What a bold label stands for. `Rule for myself` and `Fehler (Anlauf 1)` go by their first words."""
    words = runs(label.lower().removeprefix("the "), underscores=True)
    for count in (3, 2, 1):
        opening = " ".join(words[:count])
        if opening in ROLES:
            return ROLES[opening]
    return ""


def _heading_role(title: str) -> str:
    bare = title.lower().strip("*:： ").removeprefix("the ")
    first_subject = re.split(r" & | and | / ", bare)[0]
    return ROLES.get(first_subject, "")


def _label_role(label: re.Match[str]) -> str:
    bold, bare = label.groups("")
    # A bold sentence that merely begins with `Fix` or `Error` is no label.
    if bold and (len(bold.split()) <= 3 or ":" in label[0]):
        return _role(bold)
    return ROLES.get(bare.lower().strip(), "")


def _fields(outline: Outline, start: int, end: int) -> list[_Field]:
    """The labelled parts of these lines. Each runs up to the next label or heading, known or not."""
    found = []
    stops = []
    for n in range(start, end):
        line = outline.lines[n]
        if outline.roles[n] == "heading" and n > start:
            stops.append(n)
            role = _heading_role(line.strip("# "))
            if role:
                found.append(_Field(role=role, line=n, column=len(line)))
        elif outline.roles[n] == "text":
            column = text_start(line) or len(indent_of(line))
            label = LABEL.match(line, column)
            if not label:
                continue
            role = _label_role(label)
            if role:
                found.append(_Field(role=role, line=n, column=label.end()))
            if role or (label[1] and column == 0):
                stops.append(n)
    following = dict(pairwise([*stops, end]))
    for each in found:
        each.end = outline.after_text(each.line + 1, following[each.line])
    return found


def _tree(outline: Outline) -> _Part:
    root = _Part(None)
    parts = {}
    path = [(0, root)]  # the level and the part of each section that is still open
    for section in outline.sections:
        path = [(level, part) for level, part in path if level < section.level]
        _, parent = path[-1]
        parts[section.start] = _Part(section)
        parent.children.append(parts[section.start])
        path.append((section.level, parts[section.start]))
    for block in outline.blocks():
        if _is_placeholder(outline, block):
            continue
        part = parts[block.section.start] if block.section else root
        part.blocks.append(block)
    return root


def _is_placeholder(outline: Outline, block: Block) -> bool:
    """True for a line such as "None yet"."""
    line = outline.lines[block.start]
    return block.end == block.start + 1 and len(line) <= 40 and bool(PLACEHOLDER.fullmatch(line))


def _written_date(text: str) -> str:
    found = HEADING_DATE.search(text) or DATE_IN_TEXT.search(text)
    return found[0] if found else ""


def _date(text: str) -> str:
    return iso_date(_written_date(text))


def _subject(title: str) -> str:
    """A heading without its date."""
    date = _written_date(title)
    if date:
        before, _, after = title.partition(date)
        title = before.rstrip("[(") + after.lstrip("])")
    return title.strip(DASHES)


def unclear_dates(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The line number and text of each date that is ignored because it is impossible or, like 05/06/2026, ambiguous."""
    outline = pasted_outline(lines)
    labelled = (each.line for each in _fields(outline, 0, len(lines)) if each.role == "date")
    for n in sorted({*labelled, *(section.start for section in outline.sections)}):
        date = _written_date(lines[n])
        if date and not iso_date(date):
            yield n + 1, date


def _values(outline: Outline, block: Block) -> dict[str, str]:
    """The text of each labelled part of a lesson, by its role. Of two with the same role, the first counts."""
    values: dict[str, str] = {}
    for each in _fields(outline, block.start, block.end):
        first = outline.lines[each.line][each.column :]
        text = " ".join([first, *outline.lines[each.line + 1 : each.end]])
        if text.count("**") % 2:  # the label's bold type ran on into the text
            text = text.replace("**", "", 1)
        values.setdefault(each.role, one_line(text))
    return values


def _session(lines: Sequence[str], block: Block) -> str:
    for line in lines[block.start : block.start + 3]:
        found = SESSION.match(line)
        if found:
            return found[1]
    return ""


def _category(subject: str) -> str:
    """A heading of a few words names a category. A longer one is the lesson itself."""
    topic = NUMBERED.sub("", subject, count=1).strip(DASHES)
    if len(topic.split()) > CATEGORY_WORDS:
        return ""
    return topic


def _gist(body: str) -> str:
    """The bold sentence with which a lesson opens, or else all of it."""
    bold = re.match(r"\*\*([^*]{20,400})\*\*", body)
    return bold[1] if bold else body


def _lesson(outline: Outline, block: Block, date: str, title: str = "") -> Memory:
    memory = entries.entry(outline.lines, block, "lesson")
    body = memory.body
    values = _values(outline, block)
    halves = re.split(" (?:→|->) ", values.get("rule", ""))
    if body.lower().startswith("**lesson:") and len(halves) == 2:
        values["mistake"], values["rule"] = halves
    if title:
        below_title = [line for line in body.split("\n")[1:] if not SESSION.match(line)]
        body = "\n".join([title, *below_title])
    values["session"] = _session(outline.lines, block)
    subject = _subject(title)
    category = values.pop("category", "") or _category(subject)
    created = _date(values.pop("date", "")) or _date(title) or date or memory.created
    confirmed = re.findall(rf"\(confirmed ({ISO_DAY})\)", body)
    gist = values.get("rule") or subject or _gist(body)
    filled = {role: value for role, value in values.items() if value}
    return memory.replace(
        name=slug(gist, 48),
        description=shorten(gist, entries.DESCRIPTION_WIDTH),
        body=body,
        type="feedback",
        category=category.lower(),
        created=created,
        modified=max([created, *confirmed]),
        fields={**memory.fields, **filled},
    )


def _headless(outline: Outline, blocks: list[Block]) -> list[Block]:
    """Lessons that have no heading. Labelled lines belong together until a label comes round again."""
    found = []
    run = None
    seen: set[str] = set()
    for block in blocks:
        fields = _fields(outline, block.start, block.end)
        if not fields or fields[0].line != block.start:
            if run and outline.lines[run.end - 1].rstrip("* ").endswith(":"):  # a label's value, after a blank line
                run.end = block.end
            else:
                found.append(block)
                run = None
            continue
        for each in fields:
            if run and each.role in seen and ("fix" in seen or "rule" in seen):
                run.end = min(run.end, each.line)
                run = None
            if not run:
                run = Block(each.line, block.end, block.section, block.bullet, block.lead_ins)
                found.append(run)
                seen = set()
            seen.add(each.role)
            run.end = block.end
    return found


def _own_blocks(outline: Outline, blocks: list[Block]) -> list[Block]:
    """The blocks up to a list that is numbered through the whole file, and so is no part of the entry above it."""
    for at, block in enumerate(blocks):
        item = re.match(r"(\d+)\. (\*\*)?", outline.lines[block.start])
        if item and item[2] and item[1] != "1":
            return blocks[:at]
        if item:
            break
    return blocks


def _is_entry(outline: Outline, part: _Part, title: str, blocks: list[Block]) -> bool:
    """True if a heading names one lesson, rather than a day or a topic with several."""
    if not blocks or not _subject(title):
        return False
    roles = [each.role for each in _fields(outline, blocks[0].start, blocks[-1].end)]
    starts_again = roles.count("rule") > 1 and roles[0] in roles[roles.index("rule") + 1 :]
    if starts_again:
        return False
    if _written_date(title) or NUMBERED.match(title) or len(set(roles)) > 1:
        return bool(roles) or not part.children
    opens_with_prose = not blocks[0].bullet and outline.roles[blocks[0].start] == "text"
    bullets = sum(block.bullet for block in blocks)
    return opens_with_prose and not part.children and bullets <= len(blocks) / 2


def _top_lessons(outline: Outline, part: _Part) -> Iterator[Memory]:
    """The lessons of the whole file, or of its title's section. Prose that may only introduce them has no form."""
    for block in _headless(outline, part.blocks):
        if outline.roles[block.start] != "text" or outline.lines[block.start].startswith(">"):
            continue
        lesson = _lesson(outline, block, "")
        if not block.bullet and lesson.fields.keys().isdisjoint(LABELS):
            lesson.form = ""
        yield lesson
    for child in part.children:
        is_first = not part.section and child is part.children[0]
        if is_first and child.section and child.section.level == 1 and not _date(child.section.title):
            yield from _top_lessons(outline, child)
        else:
            yield from _section_lessons(outline, child, part.section, "")


def _section_lessons(outline: Outline, part: _Part, parent: Section | None, date: str) -> Iterator[Memory]:
    """The lessons under one heading. `date` is that of the nearest dated heading above it."""
    section = part.section
    if not section:
        return
    if any(child.section and _heading_role(child.section.title) for child in part.children):
        yield _lesson(outline, Block(section.start, part.end, parent, bullet=False), date, section.title)
        return
    loose = part.blocks
    own = _own_blocks(outline, loose)
    if _is_entry(outline, part, section.title, own):
        yield _lesson(outline, Block(section.start, own[-1].end, parent, bullet=False), date, section.title)
        loose = loose[len(own) :]
    date = _date(section.title) or date
    for block in _headless(outline, loose):
        if outline.roles[block.start] == "text":
            yield _lesson(outline, block, date)
    for child in part.children:
        yield from _section_lessons(outline, child, section, date)


def read(lines: Sequence[str]) -> list[Memory]:
    outline = pasted_outline(lines)
    found = list(_top_lessons(outline, _tree(outline)))
    # Prose under the title introduces the file, unless prose is all that its owner has written there.
    if any(memory.form and not {"mistake", "cause", "rule"} <= memory.fields.keys() for memory in found):
        found = [memory for memory in found if memory.form]
    return list(entries.keyed(memory.replace(form="lesson") for memory in found))


def add(document: Document, date: str, category: str, mistake: str, cause: str, rule: str, session: str = "") -> str:
    """Add an entry at the end or, where the file has its latest first, at the top. Each text is one line."""
    outline = pasted_outline(document.lines)
    dated = [section for section in outline.editable() if _date(section.title)]
    level = 2
    at = len(document.lines)
    if dated:
        level = dated[0].level
        dated = [section for section in dated if section.level == level]
        if _date(dated[0].title) > _date(dated[-1].title):
            at = dated[0].start
    lines = [f"{'#' * level} {date} \N{EM DASH} {category}"]
    if session:
        lines.append(f"<!-- session: {session} -->")
    lines += [f"**Mistake**: {mistake}", f"**Root cause**: {cause}", f"**Rule**: {rule}"]
    document.insert_block(at, lines)
    return "\n".join(lines)


def rewrite(document: Document, memory: Memory, text: str) -> None:
    """Put another rule in a lesson. Its story stays, where labels tell the two apart."""
    outline = pasted_outline(document.lines)
    start = memory.line - 1
    rule = next((each for each in _fields(outline, start, memory.end_line) if each.role == "rule"), None)
    if rule and outline.roles[rule.line] == "heading":
        document.splice(rule.line + 1, rule.end, [text])
    elif rule:
        label = document.lines[rule.line][: rule.column]
        if label.count("**") % 2:  # the bold type takes in the whole line
            text += "**"
        document.splice(rule.line, rule.end, [f"{label} {text}"])
    elif outline.roles[start] == "heading":
        body = next(section.body for section in outline.sections if section.start == start)
        document.splice(body, memory.end_line, ["", f"**Rule**: {text}"])
    else:
        entries.rewrite(document, memory, text)
