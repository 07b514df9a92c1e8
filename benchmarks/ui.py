"""`brain ui` on 10,000 synthetic notes: a search against the API call behind it, and the cost of each view.

    python benchmarks/ui.py

Retrieval is by keyword, the cheapest, so the page's own share is at its largest. Server and client run in this process,
and the figures are medians of its CPU time.
"""

import random
import threading
import time
from http.client import HTTPConnection
from statistics import median
from urllib.parse import urlencode, urlsplit

from corpus import write_notes
from locomo import throwaway_home

from plainbrain import Brain
from plainbrain.web.server import Server
from plainbrain.web.visit import PAGE_SIZE

NOTES = 10_000
QUERIES = 20
VIEWS = (
    "",
    "?page=300",
    "memory?id=note-7",
    "graph?id=note-7",
    "agent",
    "project",
    "health?tab=decay",
    "health?tab=lint",
)


def cost(work, *args):
    start = time.process_time()
    work(*args)
    return (time.process_time() - start) * 1000


def measure(brain, url, descriptions):
    connection = HTTPConnection(url.netloc)

    def get(page):
        connection.request("GET", url.path + page)
        answer = connection.getresponse()
        assert answer.status == 200 and answer.read().count(b"data-row") <= 2 * PAGE_SIZE
        connection.close()

    ways = {
        f"brain.recall, {PAGE_SIZE + 1} hits": lambda query: brain.recall(query, PAGE_SIZE + 1),
        "search as you type": lambda query: get(f"?{urlencode({'q': query, 'part': 'results'})}"),
        "search, whole page": lambda query: get(f"?{urlencode({'q': query})}"),
    }
    queries = [" ".join(text.split()[1:5]) for text in random.Random(1).sample(descriptions, QUERIES + 1)]
    rounds = [[cost(way, query) for way in ways.values()] for query in queries][1:]  # the first warms up
    medians = list(map(median, zip(*rounds, strict=True)))
    for name, took in zip(ways, medians, strict=True):
        print(f"{name:<25}{took:7.0f} ms  {took / medians[0]:.2f}x")
    for view in VIEWS:
        first, *again = (cost(get, view) for _ in range(4))
        print(f"/{view:<24}{median(again):7.0f} ms, and {first:.0f} ms the first time")


def main():
    with throwaway_home() as home, Brain(cwd=home) as brain:
        brain.configure("retrieval", "keyword")
        descriptions = write_notes(brain.context.brain, NOTES)
        brain.refresh()
        time.sleep(3)  # until then a file is too fresh to be trusted by its times, and is read again
        brain.refresh()
        server = Server(brain)
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            measure(brain, urlsplit(server.url), descriptions)
        finally:
            server.stop()
            thread.join()


if __name__ == "__main__":
    main()
