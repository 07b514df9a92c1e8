"""Pinecone's document API. Its writes show late, which the contract allows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import pinecone
from pinecone.errors import exceptions as errors

from plainbrain.sync.backends import access, vector_store
from plainbrain.sync.backends.hybrid_search import WIDTH, fitted
from plainbrain.sync.backends.vector_store import Fields, Part, VectorStoreRemote
from plainbrain.sync.contract import Query, Remote, RemoteError, Unreachable

KEY = "PINECONE_API_KEY"
USAGE = "pinecone://INDEX/NAMESPACE?cloud=aws&region=us-east-1, where only INDEX is required"
SCHEMA = {
    "fields": {
        "vector": {"type": "dense_vector", "dimension": WIDTH, "metric": "cosine"},
        "words": {"type": "string", "full_text_search": {"language": "en", "stemming": True}},
    }
}
QUERY_WORDS = 64


class PineconeRemote(VectorStoreRemote):
    def __init__(self, name: str, url: str) -> None:
        super().__init__(name, url)
        address = access.Address.parse(name, url, usage=USAGE, depth=2, options=("cloud", "region"))
        if not address.is_private:
            raise RemoteError(name, "pinecone+http:// would send your key unencrypted, so it is only for localhost.")
        # The service has one address, so its URL starts with the index; a local stand-in's starts with the host.
        if address.secure:
            self._host = None
            names = (address.host, *address.path)
        else:
            self._host = address.origin
            names = address.path
        if not 1 <= len(names) <= 2 or not re.fullmatch(r"[a-z0-9-]{1,45}", names[0]):
            raise RemoteError(name, f"its URL should look like {USAGE}")
        self._address = address
        self._title = names[0]
        self._namespace = names[1] if len(names) == 2 else "plainbrain"
        self._deployment = {"deployment_type": "managed", "cloud": "aws", "region": "us-east-1", **address.options}
        self._client: pinecone.Pinecone | None = None
        self._index: Any = None

    def _open(self) -> Any:
        key = self._address.credential(self.name, KEY)
        if not key:
            raise RemoteError(self.name, f"it needs an API key. Set ${KEY}.")
        self.close()
        client = self._client = pinecone.Pinecone(api_key=key, host=self._host, timeout=access.ANSWER_SECONDS)
        try:
            index = client.indexes.describe(self._title)
        except errors.NotFoundError:
            with suppress(errors.ConflictError):  # another machine has just made it
                client.indexes.create(
                    name=self._title,
                    schema=SCHEMA,
                    deployment=self._deployment,
                    tags={"plainbrain": str(vector_store.VERSION)},
                    timeout=access.ANSWER_SECONDS,
                )
            index = client.indexes.describe(self._title)
        self._check_version(f"index {self._title}", (index.tags or {}).get("plainbrain"))
        if not index.status.ready or not index.host:
            raise Unreachable(self.name, f"the index {self._title} is not ready yet. Try again in a minute.")
        return client.index(host=index.host)

    @contextmanager
    def _documents(self, *, reading: bool = True) -> Iterator[Any]:
        try:
            self._index = self._index or self._open()
            try:
                yield self._index.documents
            except errors.NotFoundError:
                if not reading:  # a namespace exists only once its first write has been applied
                    raise
        except errors.ApiError as error:
            why = access.reason(error.message, KEY)
            raise access.refusal(self.name, "Pinecone", error.status_code, why, KEY) from None
        except (errors.PineconeConnectionError, errors.PineconeTimeoutError) as error:
            raise access.no_answer(self.name, "Pinecone", access.reason(error, KEY)) from None
        except errors.PineconeError as error:
            fix = "Check the index in Pinecone's console."
            raise RemoteError(self.name, f"Pinecone's client failed ({access.reason(error, KEY)}). {fix}") from None

    def _heads(self) -> Iterator[str]:
        with self._documents() as documents:
            yield from (head.id for head in documents.list(namespace=self._namespace, prefix=vector_store.HEAD))

    def _get(self, ids: Sequence[str]) -> dict[str, Fields]:
        with self._documents() as documents:
            found = documents.fetch(namespace=self._namespace, ids=list(ids), include_fields=vector_store.READ_FIELDS)
            return {record: document.to_dict() for record, document in found.documents.items()}
        return {}

    def _put(self, records: Sequence[Part]) -> None:
        batch = []
        for record in records:
            document = {"_id": record.id, "vector": record.vector, **record.fields}
            if record.words:
                document["words"] = record.words
            batch.append(document)
        with self._documents(reading=False) as documents:
            documents.upsert(namespace=self._namespace, documents=batch)

    def _delete(self, items: Sequence[str]) -> None:
        with self._documents() as documents:
            # By id as well, since a filter may miss a write that does not show yet.
            documents.delete(namespace=self._namespace, ids=[vector_store.HEAD + item for item in items])
            documents.delete(namespace=self._namespace, filter={"item": {"$in": list(items)}})

    def _search(self, clause: Fields, scope: Fields, count: int) -> list[str]:
        with self._documents() as documents:
            found = documents.search(namespace=self._namespace, score_by=[clause], filter=scope, top_k=count)
            return vector_store.item_ids(match.id for match in found.matches)
        return []

    def _by_meaning(self, query: Query, count: int) -> list[str]:
        clause = {"type": "dense_vector", "field": "vector", "values": fitted(query.vector)}
        return self._search(clause, vector_store.scope(query, by_meaning=True), count)

    def _by_words(self, phrases: list[str], query: Query, count: int) -> list[str]:
        words = list(dict.fromkeys(" ".join(phrases).split()))[:QUERY_WORDS]
        clause = {"type": "text", "fields": ["words"], "query": " ".join(words)}
        return self._search(clause, vector_store.scope(query), count)

    def close(self) -> None:
        for opened in filter(None, (self._index, self._client)):
            opened.close()
        self._client = self._index = None


def connect(name: str, url: str) -> Remote:
    return PineconeRemote(name, url)
