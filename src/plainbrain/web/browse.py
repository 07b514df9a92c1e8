"""Search and browse."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from starlette.responses import Response

from plainbrain.core.memory import INACTIVE, Memory
from plainbrain.search import browsing
from plainbrain.search.search import Filter
from plainbrain.web.visit import PAGE_SIZE, Paging, Visit

SEARCH_PAGES = 10  # each page ranks all before it again
TAGS_OFFERED = 200


def search(visit: Visit) -> Response:
    brain, query, number = visit.brain(everywhere=True), visit["q"].strip(), visit.number("page", 1)
    filters: dict[str, Any] = {name: visit[name] for name in ("repo", "type", "tag", "status")}
    if visit["repo"] == "*":
        filters |= {"repo": "", "scope": "global"}
    if visit["status"] == "*":
        filters |= {"status": "", "inactive": True}
    found: Sequence[Memory]
    if query:
        query, number = browsing.completed(brain.search, visit["q"]).strip(), min(number, SEARCH_PAGES)
        found = brain.recall(query, number * PAGE_SIZE + 1, **filters)[(number - 1) * PAGE_SIZE :]
        paging = Paging(number, None, min(len(found), PAGE_SIZE), len(found) > PAGE_SIZE and number < SEARCH_PAGES)
    else:
        brain.search.refresh()
        total = brain.search.count(Filter(**filters))
        number = min(number, max(1, -(-total // PAGE_SIZE)))
        found = browsing.newest(brain.search, Filter(**filters), (number - 1) * PAGE_SIZE, PAGE_SIZE)
        paging = Paging(number, total, len(found), number * PAGE_SIZE < total)
    results: dict[str, Any] = {
        "found": found[:PAGE_SIZE],
        "paging": paging,
        "query": query,
        "filtered": any(filters.values()),
    }
    if visit["part"] == "results":
        return visit.render("browse", **results)
    facets = browsing.facets(brain.search)
    statuses = [status for status in facets["status"] if status != "active"]
    choices = {
        "repo": {"": "Any repo", "*": "Global only", **visit.repos(facets["repo"])},
        "type": {"": "Any type", **{name: name for name in sorted(facets["type"])}},
        "tag": {"": "Any tag", **dict(sorted((tag, tag) for tag, _ in facets["tags"].most_common(TAGS_OFFERED)))},
        "status": {"": "In force", "*": "Any status", **{name: name for name in sorted({*statuses, *INACTIVE})}},
    }
    return visit.render("browse", choices=choices, **results)
