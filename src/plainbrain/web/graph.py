"""The graph around a memory, in columns so that no label covers another: stated ties left, shared entities right."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from unicodedata import east_asian_width

from starlette.responses import Response

from plainbrain.memory import TYPES, Memory
from plainbrain.recall import browsing
from plainbrain.recall.library import Library
from plainbrain.recall.related import Related, related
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


def _graph(library: Library, centre: Memory, around: list[Related]) -> Any:
    import networkx

    graph: Any = networkx.DiGraph(columns=defaultdict(list))

    def add(column: str, memory: Memory | None = None, entity: str = "") -> bool:
        node, members = memory.id if memory else f"entity {entity}", graph.graph["columns"][column]
        if node not in graph and len(members) < (ROWS if memory else ENTITIES):
            graph.add_node(node, column=column, memory=memory, name=memory.name if memory else entity)
            members.append(node)
        return node in graph

    def tie(origin: Memory, other: Related, column: str) -> None:
        if add(column, other.memory):
            ends = (other.memory.id, origin.id) if other.kind in BACKWARD else (origin.id, other.memory.id)
            if not graph.has_edge(*ends):
                graph.add_edge(*ends, kind="supersedes" if "supersede" in other.kind else "link")

    add("centre", centre)
    for other in around:
        if other.kind != "shares":
            tie(centre, other, "tied")
    sharing = [other for other in around if other.kind == "shares" and other.memory.id not in graph][:ROWS]
    entities = list(dict.fromkeys(other.entities[0] for other in sharing))
    for other in sorted(sharing, key=lambda other: entities.index(other.entities[0])):
        if add("entity", entity=other.entities[0]):
            add("sharing", other.memory)
    for other in sharing:
        for node in (f"entity {entity}" for entity in other.entities):
            if node in graph and other.memory.id in graph:
                graph.add_edges_from([(centre.id, node), (node, other.memory.id)], kind="shares")
    for node in graph.graph["columns"]["tied"]:
        for other in related(library, memory := graph.nodes[node]["memory"], entities=False)[:4]:
            if other.memory.id not in graph or graph.nodes[other.memory.id]["column"] == "further":
                tie(memory, other, "further")
    return graph


def _drawing(graph: Any) -> dict[str, Any]:
    import networkx

    filled = dict(enumerate(filter(None, (graph.graph["columns"][column] for column in COLUMNS))))
    places = networkx.multipartite_layout(graph, subset_key=filled)
    # The layout's rows and columns are one step apart, at a scale of its own choosing.
    xs, ys = ([float(place[axis]) for place in places.values()] for axis in (0, 1))
    step = (max(xs) - min(xs)) / (len(filled) - 1)
    boxes = {}
    for node, (x, y) in places.items():
        x, y = (x - min(xs)) / step * ACROSS + WIDTH / 2, (y - min(ys)) / step * DOWN + HEIGHT / 2
        boxes[node] = Box(round(x), round(y), _label(graph.nodes[node]["name"]), **graph.nodes[node])
    lines = []
    for start, end, kind in graph.edges(data="kind"):
        a, b = boxes[start], boxes[end]
        edge = WIDTH / 2 if b.x > a.x else -WIDTH / 2
        middle = (a.x + b.x) / 2
        path = f"M{a.x + edge},{a.y} C{middle},{a.y} {middle},{b.y} {b.x - edge},{b.y}"
        lines.append({"kind": kind, "path": path})
    width, height = (max(getattr(box, axis) for box in boxes.values()) for axis in "xy")
    size = {"width": width + WIDTH / 2, "height": height + HEIGHT / 2, "box": (WIDTH, HEIGHT)}
    return {"boxes": boxes.values(), "lines": lines, **size}


def show(visit: Visit) -> Response:
    centre: Memory | None = None
    if visit["id"]:
        brain, centre = visit.memory()
    else:
        brain = visit.brain(everywhere=True)
        brain.library.refresh()
    if visit["q"].strip():
        others: list[Memory] = [*brain.recall(browsing.completed(brain.library, visit["q"]), SUGGESTIONS)]
    else:
        others = browsing.best_connected(brain.library, SUGGESTIONS)
    centre = centre or next(iter(others), None)
    around = related(brain.library, centre) if centre else []
    drawing = _drawing(_graph(brain.library, centre, around)) if centre and around else None
    return visit.render("graph", centre=centre, around=around, drawing=drawing, others=others)
