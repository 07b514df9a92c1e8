"""The graph around a memory, in columns so that no label covers another: links left, shared entities right."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from unicodedata import east_asian_width

from starlette.responses import Response

from plainbrain.core.memory import TYPES, Memory
from plainbrain.search import browsing
from plainbrain.search.related import Related, related
from plainbrain.search.search import Search
from plainbrain.web.visit import Visit

COLUMNS = ("further", "tied", "centre", "entity", "sharing")
ROWS = 12
ENTITIES = 7
SUGGESTIONS = 8
WIDTH, HEIGHT, ACROSS, DOWN = 184, 34, 236, 46  # of a box, and from one to the next
LABEL_CELLS = 25
BACKWARD = ("linked-from", "superseded-by")


@dataclass(frozen=True)
class Box:
    x: float  # of its middle
    y: float
    label: str
    column: str
    name: str
    memory: Memory | None


def _label(text: str) -> str:
    """Less the type that many names begin with, and cut to the box, in which a CJK character takes two cells."""
    cells, text = 0, re.sub(rf"^(?:{'|'.join(TYPES)})[-_](?=.)", "", text)
    for n, character in enumerate(text):
        if (cells := cells + 1 + (east_asian_width(character) in "WF")) > LABEL_CELLS:
            return f"{text[: n - 1]}…"
    return text


class Graph:
    """Nodes go by a memory's id, or by an entity's name after a space, which no id starts with."""

    def __init__(self) -> None:
        self.columns: dict[str, dict[str, Memory | None]] = {column: {} for column in COLUMNS}
        self.edges: dict[tuple[str, str], str] = {}  # each one's kind

    def __contains__(self, node: str) -> bool:
        return any(node in members for members in self.columns.values())

    def add(self, column: str, node: str, memory: Memory | None = None) -> bool:
        """False if there is no room for it."""
        if node not in self and len(self.columns[column]) < (ROWS if memory else ENTITIES):
            self.columns[column][node] = memory
        return node in self

    def tie(self, origin: str, other: Related, column: str) -> None:
        if self.add(column, other.memory.id, other.memory):
            ends = (other.memory.id, origin) if other.kind in BACKWARD else (origin, other.memory.id)
            self.edges.setdefault(ends, "supersedes" if "supersede" in other.kind else "link")


def _graph(search: Search, centre: Memory, around: list[Related]) -> Graph:
    graph = Graph()
    graph.add("centre", centre.id, centre)
    for other in around:
        if other.kind != "shares":
            graph.tie(centre.id, other, "tied")
    sharing = [other for other in around if other.kind == "shares" and other.memory.id not in graph][:ROWS]
    entities = list(dict.fromkeys(other.entities[0] for other in sharing))
    for other in sorted(sharing, key=lambda other: entities.index(other.entities[0])):
        if graph.add("entity", f" {other.entities[0]}"):
            graph.add("sharing", other.memory.id, other.memory)
    for other in sharing:
        for node in (f" {entity}" for entity in other.entities):
            if node in graph and other.memory.id in graph:
                graph.edges[centre.id, node] = graph.edges[node, other.memory.id] = "shares"
    for memory in filter(None, graph.columns["tied"].values()):
        for other in related(search, memory, entities=False)[:4]:
            if other.memory.id not in graph or other.memory.id in graph.columns["further"]:
                graph.tie(memory.id, other, "further")
    return graph


def _drawing(graph: Graph) -> dict[str, Any]:
    filled = {column: members for column, members in graph.columns.items() if members}
    rows, boxes, lines = max(map(len, filled.values())), {}, []
    for across, (column, members) in enumerate(filled.items()):
        for down, (node, memory) in enumerate(members.items()):
            x, y = across * ACROSS + WIDTH / 2, (down + (rows - len(members)) / 2) * DOWN + HEIGHT / 2
            name = memory.name if memory else node[1:]
            label = _label(memory.headed(name) if memory else name)
            boxes[node] = Box(x, y, label, column, name, memory)
    for (start, end), kind in graph.edges.items():
        a, b = boxes[start], boxes[end]
        edge, middle = WIDTH / 2 if b.x > a.x else -WIDTH / 2, (a.x + b.x) / 2
        lines.append({"kind": kind, "path": f"M{a.x + edge},{a.y} C{middle},{a.y} {middle},{b.y} {b.x - edge},{b.y}"})
    width, height = (len(filled) - 1) * ACROSS + WIDTH, (rows - 1) * DOWN + HEIGHT
    return {"boxes": boxes.values(), "lines": lines, "width": width, "height": height, "box": (WIDTH, HEIGHT)}


def show(visit: Visit) -> Response:
    centre: Memory | None = None
    if visit["id"]:
        brain, centre = visit.memory()
    else:
        brain = visit.brain(everywhere=True)
        brain.search.refresh()
    if visit["q"].strip():
        others: list[Memory] = [*brain.recall(browsing.completed(brain.search, visit["q"]), SUGGESTIONS)]
    else:
        others = browsing.best_connected(brain.search, SUGGESTIONS)
    centre = centre or next(iter(others), None)
    around = related(brain.search, centre) if centre else []
    drawing = _drawing(_graph(brain.search, centre, around)) if centre and around else None
    return visit.render("graph", centre=centre, around=around, drawing=drawing, others=others)
