"""A stand-in for Pinecone's document API, for the real client to talk to.

It enforces the documented limits and applies writes late. It follows the documentation and the client's source;
nothing here was compared with the service.
"""

import json
import math
import operator
import re
import secrets
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REQUEST_BYTES = 2_000_000
RESULT_BYTES = 4_000_000
METADATA_BYTES = 40_000
PAGE = 100
COMPARISONS = {"$eq": operator.eq, "$gt": operator.gt, "$gte": operator.ge, "$in": lambda value, among: value in among}


class Refusal(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def require(condition, message, status=400):
    if not condition:
        raise Refusal(status, message)


def size(value):
    return len(json.dumps(value, ensure_ascii=False).encode())


def matches(document, condition):
    return all(
        all(matches(document, part) for part in tests)
        if field == "$and"
        else field in document and all(COMPARISONS[name](document[field], value) for name, value in tests.items())
        for field, tests in condition.items()
    )


def cosine(a, b):
    return sum(map(operator.mul, a, b)) / math.hypot(*a) / math.hypot(*b)


def words(text):
    return [word.removesuffix("s") for word in re.findall(r"\w+", text.lower())]  # a plural is all that it stems


class FakePinecone:
    """One project with at most one index, whose control and data planes share an address."""

    def __init__(self, delay=0.0):
        self.key = secrets.token_hex(12)
        self.delay = delay  # seconds until a write shows; `math.inf` holds writes until `settle`
        self.index = None
        self.namespaces = {}
        self.pending = []  # (time, namespace, id, document), or (time, namespace, filter, None) to delete
        self.failures = []  # statuses for the next requests
        self.requests = Counter()
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def settle(self, count=None):
        """Apply the oldest `count` writes that wait, or all."""
        for _ in range(len(self.pending) if count is None else count):
            _, namespace, key, document = self.pending.pop(0)
            documents = self.namespaces.setdefault(namespace, {})
            if document:
                documents[key] = document
            for doomed in [] if document else [each for each in documents if matches(documents[each], key)]:
                del documents[doomed]

    def answer(self, method, path, key, raw):
        with self._lock:
            self.requests[path.rpartition("/")[2]] += 1
            if self.failures:
                raise Refusal(self.failures.pop(0), "Try again later.")
            require(key == self.key, "Invalid API key", 401)
            require(len(raw) <= REQUEST_BYTES, "Request too large", 413)
            self.settle(sum(written + self.delay <= time.monotonic() for written, *_ in self.pending))
            body = json.loads(raw or "{}")
            if (method, path) == ("POST", "/indexes"):
                return self._create(body)
            if method == "GET":
                require(self.index and path == f"/indexes/{self.index['name']}", "Index not found", 404)
                return self.index
            route = re.fullmatch(r"/namespaces/([^/]+)/documents/(upsert|delete|fetch|list|search)", path)
            require(route and self.index, "Not found", 404)
            result = getattr(self, f"_{route[2]}")(route[1], body)
            require(size(result) <= RESULT_BYTES, "Result too large")
            return result

    def _create(self, body):
        require(not self.index, "Index already exists", 409)
        require(re.fullmatch(r"[a-z0-9-]{1,45}", body["name"]), "Invalid index name")
        self.index = {
            "deployment": {"deployment_type": "managed", "cloud": "aws", "region": "us-east-1"},
            "deletion_protection": "disabled",
            **body,
            "status": {"ready": True, "state": "Ready"},
            "host": self.url,
        }
        return self.index

    def _checked(self, document):
        fields = self.index["schema"]["fields"]
        require(re.fullmatch(r"[\x01-\x7f]{1,512}", document["_id"]), "Invalid id")
        require(fields.keys() & document.keys(), "A document needs a searchable field")
        for name, field in fields.items():
            if field["type"] == "dense_vector":
                require(len(document.get(name, ())) == field["dimension"], f"{name} is missing or has another size")
                require(any(document[name]), "A dense vector needs a value that is not zero")
        metadata = {name: value for name, value in document.items() if name != "_id" and name not in fields}
        require(size(metadata) <= METADATA_BYTES, "Metadata too large")
        for name, value in metadata.items():
            require(len(name.encode()) <= 64 and name[0] not in "_$", f"Invalid field name {name}")
            strings = isinstance(value, list) and all(isinstance(item, str) for item in value)
            require(strings or isinstance(value, str | float | int), f"Invalid value for {name}")
        return {name: float(value) if type(value) is int else value for name, value in document.items()}

    def _upsert(self, namespace, body):
        require(0 < len(body["documents"]) <= 1000, "1 to 1000 documents")
        checked = [self._checked(document) for document in body["documents"]]
        self.pending += [(time.monotonic(), namespace, document["_id"], document) for document in checked]
        return {"upserted_count": len(checked)}

    def _delete(self, namespace, body):
        require("filter" in body or 0 < len(body["ids"]) <= 1000, "1 to 1000 ids")
        require(namespace in [*self.namespaces, *(write[1] for write in self.pending)], "Namespace not found", 404)
        self.pending.append((time.monotonic(), namespace, body.get("filter") or {"_id": {"$in": body["ids"]}}, None))
        return {}

    def _documents(self, namespace, body):
        documents = self.namespaces.get(namespace, {})
        return [documents[key] for key in sorted(documents) if matches(documents[key], body.get("filter", {}))]

    def _page(self, namespace, documents, body):
        require(body.get("limit", PAGE) <= PAGE, "Page too large")
        rest = [document for document in documents if document["_id"] > body.get("pagination_token", "")]
        page = rest[: body.get("limit", PAGE)]
        more = {"pagination": {"next": page[-1]["_id"]}} if len(rest) > len(page) else {}
        return page, {"namespace": namespace, "usage": {"read_units": 1}, **more}

    def _list(self, namespace, body):
        found = [each for each in self._documents(namespace, body) if each["_id"].startswith(body.get("prefix", ""))]
        page, result = self._page(namespace, found, body)
        return {"documents": [{"_id": document["_id"]} for document in page], **result}

    def _fetch(self, namespace, body):
        if "ids" in body:
            require(0 < len(body["ids"]) <= 1000, "1 to 1000 ids")
            documents = self.namespaces.get(namespace, {})
            page = [documents[key] for key in body["ids"] if key in documents]
            result = {"namespace": namespace, "usage": {"read_units": 1}}
        else:
            page, result = self._page(namespace, self._documents(namespace, body), body)
        fields = body.get("include_fields") or ["*"]
        return {"documents": {document["_id"]: _only(document, fields) for document in page}, **result}

    def _search(self, namespace, body):
        require(0 < body["top_k"] <= 10_000, "1 to 10000 results")
        require(len(body["score_by"]) == 1, "Rank fusion is not enabled")
        clause, scored = body["score_by"][0], []
        (field,) = clause.get("fields") or [clause["field"]]
        require(field in self.index["schema"]["fields"], f"{field} is not in the schema")
        for document in self._documents(namespace, body):
            if clause["type"] == "dense_vector":
                require(len(clause["values"]) == len(document[field]), "The query has another size")
                scored.append((cosine(clause["values"], document[field]), document))
            elif shared := set(words(clause["query"])) & set(words(document.get(field, ""))):
                scored.append((float(len(shared)), document))
        best = sorted(scored, key=lambda pair: -pair[0])[: body["top_k"]]
        found = [{**_only(document, body.get("include_fields", ())), "_score": score} for score, document in best]
        return {"matches": found, "namespace": namespace, "usage": {"read_units": 1}}


def _only(document, fields):
    return {name: value for name, value in document.items() if name == "_id" or name in fields or "*" in fields}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, body = 200, self.server.fake.answer(self.command, self.path, self.headers["Api-Key"], raw)
        except Refusal as refusal:
            status = refusal.status
            body = {"error": {"code": "UNKNOWN", "message": refusal.message}, "status": status}
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass
