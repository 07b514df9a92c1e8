"""The memories that a packet holds: those that its turns touch, were given or may close, or those to be reviewed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from plainbrain.core.limits import count_tokens
from plainbrain.core.memory import PROFILE, Hit, Memory
from plainbrain.core.state.session_log import SessionLog
from plainbrain.filing import passages
from plainbrain.filing.revise import called
from plainbrain.reflection.packet import Packet, as_data, mark, sealed
from plainbrain.reflection.waiting import Progress
from plainbrain.search.search import Search
from plainbrain.search.turns.turn import Turn, seconds
from plainbrain.sessions.pending.gathering import open_ids
from plainbrain.text.memory_text import fit
from plainbrain.text.phrasing import one_line

SOURCE = "reflection"  # of the memories that it saves
HITS_PER_TURN = 3
LEAST_SCORE = 0.3  # below this, a memory only shares a common word or two with a turn
QUERY_CHARS = 1_500
WHOLE_TOKENS = 330
CUT_TOKENS = 70
CLOCK_LAG = 5  # seconds by which a hook can come before the turn that it answers
# For a review of memory
REVIEW_TOKENS = 8_000
REVIEWED_AT_ONCE = 25
REVIEWED_TOKENS = 400


class Listing:
    """A packet's memories, one a line, for as long as they fit."""

    def __init__(self, tokens: int, whole_tokens: int, cut_tokens: int) -> None:
        self._lines: list[str] = []
        self._tokens = tokens - count_tokens("<memories>\n</memories>\n")
        self._whole_tokens = whole_tokens
        self._cut_tokens = cut_tokens
        self.marks: dict[str, str] = {}
        self.whole: list[str] = []

    def add(self, memory: Memory, label: str = "") -> bool:
        """False if there is no room for it."""
        if memory.id in self.marks:
            return True
        text = _statement(memory)
        labels = ", ".join(filter(None, (day_of(memory), label)))
        head = f"- {memory.id} ({labels}): "
        is_whole = count_tokens(head + text) < min(self._whole_tokens, self._tokens)
        if not is_whole:
            text = f"{fit(_gist(memory, text), self._cut_tokens)} [cut short]"
        line = as_data(one_line(head + text)) + "\n"
        if count_tokens(line) > self._tokens:
            return False
        self._tokens -= count_tokens(line)
        self._lines.append(line)
        self.marks[memory.id] = mark(memory)
        if is_whole:
            self.whole.append(memory.id)
        return True

    def text(self) -> str:
        if not self._lines:
            return ""
        return f"<memories>\n{''.join(self._lines)}</memories>\n"


def day_of(memory: Memory) -> str:
    return (memory.created or memory.modified)[:10]


def _statement(memory: Memory) -> str:
    """All that the memory says. Of our own notes, the reasons and the evidence are left out."""
    text = memory.body
    if memory.is_note and memory.has_our_mark:
        text = " ".join(passages.paragraphs(memory))
    if memory.is_note and memory.description.removesuffix("...") not in one_line(text):
        text = f"{memory.description} | {text}"
    return memory.headed(text)


def _gist(memory: Memory, statement: str) -> str:
    if isinstance(memory, Hit) and memory.excerpt[:40] not in statement[:200]:
        return f"{fit(memory.headline, CUT_TOKENS // 2)} | {memory.excerpt}"
    return statement


def _can_be_listed(memory: Memory) -> bool:
    return memory.active and not memory.traits.is_diary and not memory.is_read_only and memory.id not in PROFILE


def for_turns(search: Search, turns: Sequence[Turn], tokens: int) -> tuple[Packet, str]:
    """A packet with its memories, and their listing. Each reason for being in it gets a fair share of the room."""
    shown, shown_tokens = _shown(search, turns)
    given = [memory for id in shown for memory in search.named(id)]
    own = sorted((memory for memory in search.memories() if memory.scope == "repo"), key=day_of, reverse=True)
    touched = _touched(search, turns)
    still_open = open_ids(search)
    queues = (
        touched[::2],
        [memory for memory in given if shown[memory.id] == "prompt"],
        touched[1::2],
        [memory for memory in own if memory.id in still_open],
        # A repeat may share no word with the rule that it repeats.
        [memory for memory in own if memory.source == SOURCE and memory.type == "feedback"],
    )
    listing = Listing(tokens, WHOLE_TOKENS, CUT_TOKENS)
    for memory in chain(*zip_longest(*queues), given):
        if memory and _can_be_listed(memory):
            labels = ["shown"] * (memory.id in shown) + ["open"] * (memory.id in still_open)
            listing.add(memory, ", ".join(labels))
    listed = {id: moment for id, moment in shown.items() if id in listing.marks}
    packet = Packet(memories=listing.marks, whole=listing.whole, shown=listed, shown_tokens=shown_tokens)
    return packet, listing.text()


def _touched(search: Search, turns: Iterable[Turn]) -> list[Memory]:
    """The memories that the user's turns bear on, the closest first."""
    best: dict[str, Hit] = {}
    for turn in turns:
        if turn.speaker == "user":
            for hit in search.ranked(turn.text[:QUERY_CHARS], HITS_PER_TURN):
                if hit.id not in best or hit.score > best[hit.id].score:
                    best[hit.id] = hit
    closest = sorted(best.values(), key=lambda hit: -hit.score)
    return [hit for hit in closest if hit.score >= LEAST_SCORE]


def _shown(search: Search, turns: Sequence[Turn]) -> tuple[dict[str, str], int]:
    """The present ids of what the hooks injected during these turns, each with its moment; and the tokens spent."""
    moments: dict[str, str] = {}
    tokens = 0
    for session in dict.fromkeys(turn.session for turn in turns):
        times = [seconds(turn.time) or 0 for turn in turns if turn.session == session]
        log = SessionLog(search.context, session)
        is_opening = all(prompt["time"] > times[0] - CLOCK_LAG for prompt in log.of("prompt"))
        start = 0 if is_opening else times[0] - CLOCK_LAG
        for entry in log.of("shown"):
            if not start <= entry["time"] <= times[-1] + CLOCK_LAG or entry["agent"] or not entry["tokens"]:
                continue
            tokens += entry["tokens"]
            for memory in chain.from_iterable(called(search, id) for id in entry["ids"]):
                if entry["moment"] == "briefing":
                    moments.setdefault(memory.id, "briefing")
                else:
                    moments[memory.id] = "prompt"
    return moments, tokens


def unreviewed(search: Search) -> list[Memory]:
    """The memories that recall has to find by itself, and that have no `when` phrases."""
    reviewed = Progress(search.context).reviewed
    found = []
    for memory in filter(_can_be_listed, search.memories()):
        is_recalled = not memory.always_loaded and not memory.traits.is_live
        if is_recalled and not memory.when and mark(memory) not in reviewed:
            found.append(memory)
    return found


def estimate(memories: Sequence[Memory]) -> tuple[int, int]:
    """About how many packets a review of these takes, and at most how many tokens those hold."""
    tokens = sum(min(count_tokens(memory.id + _statement(memory)), REVIEWED_TOKENS) for memory in memories)
    packets = round(max(len(memories) / REVIEWED_AT_ONCE, 1.5 * tokens / REVIEW_TOKENS) + 0.5)
    return packets, packets * REVIEW_TOKENS


def next_packet(search: Search) -> Packet | None:
    """Some of the `unreviewed`, each with its look-alikes, since a repeat or a contradiction takes two."""
    waiting = {memory.id: memory for memory in unreviewed(search)}
    listing = Listing(REVIEW_TOKENS, REVIEWED_TOKENS, REVIEWED_TOKENS)
    for memory in waiting.values():
        if len(waiting.keys() & listing.marks.keys()) >= REVIEWED_AT_ONCE or not listing.add(memory, "review"):
            break
        for alike in filter(_can_be_listed, search.similar(memory.description)):
            if alike.id in waiting:  # a long hit would be cut to the words that matched, and its phrases with it
                listing.add(waiting[alike.id], "review")
            else:
                listing.add(alike)
    if not listing.marks:
        return None
    to_review = [id for id in listing.marks if id in waiting]
    packet = Packet(memories=listing.marks, whole=listing.whole, to_review=to_review)
    return sealed(search.context, packet, "memories", listing.text())
