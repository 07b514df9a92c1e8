"""lessons.md: what went wrong, why, and the rule that prevents it. Written in one style, read in many."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from plainbrain.core.memory import Memory
from plainbrain.formats import entries
from plainbrain.formats.document import Document
from plainbrain.formats.outline import BULLET, Block, Outline, Section
from plainbrain.text.dates import DATE_IN_TEXT, iso_date
from plainbrain.text.phrasing import one_line, shorten, slug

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


@dataclass
class _Part:
    """A section's own lines, or those above the first heading, and the sections under it."""

    section: Section | None
    blocks: list[Block] = field(default_factory=list)
    children: list[_Part] = field(default_factory=list)

    @property
    def end(self) -> int:
        own = self.blocks[-1].end if self.blocks else self.section.body if self.section else 0
        return self.children[-1].end if self.children else own


@dataclass
class _Field:
    role: str
    line: int
    column: int  # where its value starts
    end: int = 0


def pasted_outline(lines: Sequence[str]) -> Outline:
    """Text pasted from a chat often has no-break spaces after its `#` and `-`. Lines and columns stay as they are."""
    return Outline([line.replace("\N{NO-BREAK SPACE}", " ") for line in lines])


def _role(label: str) -> str:
    """`Rule for myself` and `Fehler (Anlauf 1)` go by their first words."""
    words = re.findall(r"\w+", label.lower().removeprefix("the "))
    return next(filter(None, (ROLES.get(" ".join(words[:count])) for count in (3, 2, 1))), "")


def _heading_role(title: str) -> str:
    return ROLES.get(re.split(r" & | and | / ", title.lower().strip("*:： ").removeprefix("the "))[0], "")


def _fields(outline: Outline, start: int, end: int) -> list[_Field]:
    found, stops = [], []
    for n in range(start, end):
        line = outline.lines[n]
        if outline.roles[n] == "heading" and n > start:
            stops.append(n)
            if role := _heading_role(line.strip("# ")):
                found.append(_Field(role, n, len(line)))
        elif outline.roles[n] == "text":
            lead = bullet.end() if (bullet := BULLET.match(line)) else len(line) - len(line.lstrip())
            if label := LABEL.match(line, lead):
                # A bold sentence that merely begins with `Fix` or `Error` is no label.
                brief = label[1] and (len(label[1].split()) <= 3 or ":" in label[0])
                if role := _role(label[1]) if brief else ROLES.get((label[2] or "").lower().strip(), ""):
                    found.append(_Field(role, n, label.end()))
                if role or (label[1] and not line[0].isspace() and not bullet):
                    stops.append(n)
    following = dict(pairwise([*stops, end]))
    for each in found:
        each.end = outline.after_text(each.line + 1, following[each.line])
    return found


def _tree(outline: Outline) -> _Part:
    root = _Part(None)
    parts, path = {-1: root}, [root]
    for section in outline.sections:
        while (above := path[-1].section) and above.level >= section.level:
            path.pop()
        parts[section.start] = part = _Part(section)
        path[-1].children.append(part)
        path.append(part)
    for block in outline.blocks():
        first = outline.lines[block.start]
        if block.end > block.start + 1 or len(first) > 40 or not PLACEHOLDER.fullmatch(first):
            parts[block.section.start if block.section else -1].blocks.append(block)
    return root


def _written_date(text: str) -> str:
    found = HEADING_DATE.search(text) or DATE_IN_TEXT.search(text)
    return found[0] if found else ""


def _date(text: str) -> str:
    return iso_date(_written_date(text))


def _subject(title: str) -> str:
    """A heading without its date."""
    if date := _written_date(title):
        before, _, after = title.partition(date)
        title = before.rstrip("[(") + after.lstrip("])")
    return title.strip(DASHES)


def unclear_dates(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The line number and text of each date that is ignored because it is impossible or, like 05/06/2026, ambiguous."""
    outline = pasted_outline(lines)
    labelled = (each.line for each in _fields(outline, 0, len(lines)) if each.role == "date")
    for n in sorted({*labelled, *(section.start for section in outline.sections)}):
        if (date := _written_date(lines[n])) and not iso_date(date):
            yield n + 1, date


def _lesson(outline: Outline, block: Block, date: str, title: str = "") -> Memory:
    lines, values = outline.lines, dict[str, str]()
    for each in _fields(outline, block.start, block.end):
        text = " ".join([lines[each.line][each.column :], *lines[each.line + 1 : each.end]]).strip()
        values.setdefault(each.role, one_line(text.replace("**", "", text.count("**") % 2)))
    memory = entries.entry(lines, block, "lesson")
    body = memory.body
    if body.lower().startswith("**lesson:") and len(halves := re.split(" (?:→|->) ", values.get("rule", ""))) == 2:
        values["mistake"], values["rule"] = halves
    if title:
        body = "\n".join([title, *(line for line in body.split("\n")[1:] if not SESSION.match(line))])
    sessions = filter(None, map(SESSION.match, lines[block.start : block.start + 3]))
    values["session"] = next((found[1] for found in sessions), "")
    subject = _subject(title)
    topic = NUMBERED.sub("", subject, count=1).strip(DASHES)
    category = values.pop("category", "") or (topic if len(topic.split()) <= CATEGORY_WORDS else "")
    created = _date(values.pop("date", "")) or _date(title) or date or memory.created
    bold = re.match(r"\*\*([^*]{20,400})\*\*", body)
    gist = values.get("rule") or subject or (bold[1] if bold else body)
    return memory.replace(
        name=slug(gist, 48),
        description=shorten(gist, entries.DESCRIPTION_WIDTH),
        body=body,
        type="feedback",
        category=category.lower(),
        created=created,
        modified=max([created, *re.findall(r"\(confirmed (\d{4}-\d\d-\d\d)\)", body)]),
        fields={**memory.fields, **{role: value for role, value in values.items() if value}},
    )


def _runs(outline: Outline, blocks: list[Block]) -> Iterator[Block]:
    """Lessons that have no heading. Labelled lines belong together until a label comes round again."""
    run, seen = None, set[str]()
    for block in blocks:
        fields = _fields(outline, block.start, block.end)
        if not fields or fields[0].line != block.start:
            if run and outline.lines[run.end - 1].rstrip("* ").endswith(":"):  # a label's value, after a blank line
                run.end = block.end
                continue
            yield from filter(None, (run, block))
            run, seen = None, set()
            continue
        for each in fields:
            if not run or (each.role in seen and not seen.isdisjoint(("fix", "rule"))):
                if run:
                    run.end = min(run.end, each.line)
                    yield run
                run, seen = Block(each.line, block.end, block.section, block.bullet, block.lead_ins), set()
            seen.add(each.role)
            run.end = block.end
    if run:
        yield run


def _first_stray(outline: Outline, blocks: list[Block]) -> int:
    """Where a list resumes that is numbered through the whole file, and so is no part of the entry above it."""
    for at, block in enumerate(blocks):
        if item := re.match(r"(\d+)\. (\*\*)?", outline.lines[block.start]):
            return at if item[2] and item[1] != "1" else len(blocks)
    return len(blocks)


def _is_entry(outline: Outline, part: _Part, section: Section, blocks: list[Block]) -> bool:
    """Whether a heading names one lesson, rather than a day or a topic with several."""
    if not blocks:
        return False
    roles = [each.role for each in _fields(outline, blocks[0].start, blocks[-1].end)]
    ends = [at for at, role in enumerate(roles) if role == "rule"]
    if not _subject(section.title) or (ends[1:] and roles[0] in roles[ends[0] + 1 :]):
        return False
    if _written_date(section.title) or NUMBERED.match(section.title) or len(set(roles)) > 1:
        return bool(roles) or not part.children
    prose = not blocks[0].bullet and outline.roles[blocks[0].start] == "text"
    return prose and not part.children and sum(block.bullet for block in blocks) <= len(blocks) / 2


def _walk(outline: Outline, part: _Part, parent: Section | None, date: str, top: bool) -> Iterator[Memory]:
    section, loose = part.section, part.blocks
    if section and not top:
        if any(child.section and _heading_role(child.section.title) for child in part.children):
            yield _lesson(outline, Block(section.start, part.end, parent, False), date, section.title)
            return
        own = loose[: _first_stray(outline, loose)]
        if _is_entry(outline, part, section, own):
            yield _lesson(outline, Block(section.start, own[-1].end, parent, False), date, section.title)
            loose = loose[len(own) :]
        date = _date(section.title) or date
    for block in _runs(outline, loose):
        if outline.roles[block.start] == "text" and not (top and outline.lines[block.start].startswith(">")):
            lesson = _lesson(outline, block, date)
            introduces = top and not block.bullet and lesson.fields.keys().isdisjoint(LABELS)
            yield lesson.replace(form="") if introduces else lesson
    for child in part.children:
        titles = not section and child is part.children[0] and child.section and child.section.level == 1
        yield from _walk(
            outline, child, section, date, bool(titles and child.section and not _date(child.section.title))
        )


def read(lines: Sequence[str]) -> list[Memory]:
    outline = pasted_outline(lines)
    found = list(_walk(outline, _tree(outline), None, "", True))
    # Prose under the title introduces the file, unless prose is all that its owner has written there.
    if any(memory.form and not {"mistake", "cause", "rule"} <= memory.fields.keys() for memory in found):
        found = [memory for memory in found if memory.form]
    return list(entries.keyed(memory.replace(form="lesson") for memory in found))


def add(document: Document, date: str, category: str, mistake: str, cause: str, rule: str, session: str = "") -> str:
    """A new entry at the end or, where the file has its latest first, at the top. Each text is one line."""
    outline = pasted_outline(document.lines)
    dated = [section for section in outline.editable() if _date(section.title)]
    dated = [section for section in dated if section.level == dated[0].level]
    latest_first = bool(dated) and _date(dated[0].title) > _date(dated[-1].title)
    lines = [
        f"{'#' * (dated[0].level if dated else 2)} {date} \N{EM DASH} {category}",
        *([f"<!-- session: {session} -->"] if session else []),
        f"**Mistake**: {mistake}",
        f"**Root cause**: {cause}",
        f"**Rule**: {rule}",
    ]
    document.insert_block(dated[0].start if latest_first else len(document.lines), lines)
    return "\n".join(lines)


def rewrite(document: Document, memory: Memory, text: str) -> None:
    """Put another rule in a lesson. Its story stays, where labels tell the two apart."""
    outline, start = pasted_outline(document.lines), memory.line - 1
    rule = next((each for each in _fields(outline, start, memory.end_line) if each.role == "rule"), None)
    if rule and outline.roles[rule.line] == "heading":
        document.splice(rule.line + 1, rule.end, [text])
    elif rule:
        label = document.lines[rule.line][: rule.column]
        document.splice(rule.line, rule.end, [f"{label} {text}{'**' * (label.count('**') % 2)}"])
    elif outline.roles[start] == "heading":
        body = next(section.body for section in outline.sections if section.start == start)
        document.splice(body, memory.end_line, ["", f"**Rule**: {text}"])
    else:
        entries.rewrite(document, memory, text)
