"""Ranking turns: a weighted sum of signals from words, meaning, dates and the shape of a conversation.

An answer seldom repeats its question, so most signals look at the passages around a passage too. Every passage gets
a first score; with the encoder, the best of them are then compared with the query token by token.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plainbrain.core.times import DAY
from plainbrain.search import terms
from plainbrain.search.encoder import Encoder, Vectors, unit
from plainbrain.search.turns.corpus import Corpus, Flags, Rows
from plainbrain.search.turns.index import TurnIndex
from plainbrain.search.turns.turn import Turn
from plainbrain.search.turns.vectors import best_matches
from plainbrain.text.periods import Period, find_period
from plainbrain.text.words import STOP_WORDS, normal

Scores = NDArray[np.floating[Any]]
Signals = dict[str, Scores]

# What each signal counts for: without the encoder, when choosing candidates, and when ranking them.
# `benchmarks/fit_turns.py` fits all but the FIXED ones, which LoCoMo has too few cases of.
WEIGHTS = {
    "words": (1.5, 1.5, 1.5),  # BM25 of the passage
    "words_asked": (2.27, 1.64, 1.76),  # of the passage before it, if that asks a question
    "words_around": (3.67, 2.04, 0.0),  # of the passages around it, taken as one
    "words_in_session": (2.36, 2.18, 0.54),
    "all_words": (3.0, 3.0, 3.0),  # it holds every term
    "date": (1.98, 1.9, 1.79),
    "speaker": (1.24, 1.26, 1.23),  # the query names who said it
    "tells_when": (2.03, 2.16, 2.15),  # the query asks when, and it names a time
    "length": (0.85, 0.92, 0.46),
    "asks": (-0.9, -1.03, -1.04),
    "opening": (1.22, 0.78, 0.95),  # a session starts with its subject
    "recency": (0.05, 0.05, 0.05),
    "meaning": (0.0, 4.36, 0.17),  # the cosine of mean vectors
    "meaning_before": (0.0, 3.16, 1.88),
    "tokens": (0.0, 0.0, 3.0),  # each query token's nearest token in the passage
    "tokens_around": (0.0, 0.0, 7.89),
    "tokens_in_session": (0.0, 0.0, 6.64),
}
FIXED = ("all_words", "recency")
KEYWORD, FIRST, FINAL = range(3)

CANDIDATES = 150
MAX_TERMS = 48
LENGTH_EFFECT = 0.5  # BM25's `b`, for passages
SESSION_LENGTH_EFFECT = 0.75
LETTER_WEIGHT = 0.3
REACH = (-3, -2, -1, 1, 2, 3, 4)  # the passages to which a word lends its score
FADE = 0.8  # what is left of that score at each step
TOKEN_REACH = (-2, -1, 1)
FULL_LENGTH = 400  # characters, past which a passage gains nothing by being long
MIN_COSINE = 0.2  # under this, a passage that nothing else points to is unrelated
# Typical cosines, which stand in for a passage that is not yet encoded, so that it can be found by its words.
SAME_WORD = 0.6
OTHER_WORD = 0.2
DATE_FADE_SECONDS = 7 * DAY
ASKS_WHEN = r"(?i)^\W*when\b|\bwhen (?:did|was|were|will)\b|\bhow long ago\b"
ROLES = ("user", "assistant", "human", "agent", "system")  # "the user table" names no speaker


def weighted(signals: Signals, column: int) -> Scores:
    total: Scores = np.zeros(len(signals["date"]), np.float32)
    for name, values in signals.items():
        total += WEIGHTS[name][column] * values
    return total


def _damping(sizes: Any, usual: float, effect: float) -> Any:
    """BM25's term for length: the longer a text, the more repeats of a word it needs to score as much."""
    return terms.K1 * (1 - effect * (1 - sizes / usual))


def _scaled(scores: Scores) -> Scores:
    return (scores / max(scores.max(), 1e-9)).astype(np.float32, copy=False)


class TurnSearch:
    """One query over one corpus. The index must stay as it is meanwhile."""

    def __init__(
        self, index: TurnIndex, corpus: Corpus, query: str, now: float, synonyms: Mapping[str, Sequence[str]]
    ) -> None:
        self.index = index
        self.corpus = corpus
        self.query = normal(terms.clip(query))
        self.period = find_period(self.query, now)
        subject = self.period.rest if self.period else self.query
        self.speaker, name_words = self._named_speakers(subject)

        wanted = terms.parse(subject, synonyms)
        # People seldom say their own names.
        wanted = [term for term in wanted if term.spellings[0] not in name_words] or wanted
        if self.period:
            wanted = [term for term in wanted if term.spellings[0] not in STOP_WORDS]
        wanted = terms.longest(wanted, MAX_TERMS)
        self.holders = {term.spellings[0]: corpus.holders(index, term.spellings) for term in wanted}
        self.rarity = {word: terms.rarity(len(rows), corpus.count) for word, rows in self.holders.items()}
        self._letters = {term.spellings[0] for term in wanted if term.kind == "letter"}

    def _named_speakers(self, subject: str) -> tuple[int, set[str]]:
        """The first speaker that the query names, or -1; and the words of all the names in it."""
        spoken = f" {terms.indexed(subject)} "
        mentions = []
        words: set[str] = set()
        for written, speaker in self.corpus.speakers.items():
            name = terms.phrase(normal(written))
            at = spoken.find(f" {name} ")
            if name and name not in ROLES and at >= 0:
                mentions.append((at, speaker))
                words.update(name.split())
        _, first = min(mentions, default=(0, -1))
        return first, words

    def best(self, limit: int, encoder: Encoder | None, words: bool = True) -> list[Turn]:
        """The best turns, each with its best passage as its excerpt."""
        rows, scores = self._ranked(limit, encoder, words)
        found: dict[int, Turn] = {}
        for row, score in zip(rows, scores, strict=True):
            if len(found) == limit:
                break
            n = int(self.corpus.turn[row])
            if n not in found:
                turn = self.index.with_neighbours(n)
                start = self.corpus.start[row]
                excerpt = turn.text[start : start + self.corpus.size[row]].strip()
                found[n] = turn.replace(score=round(float(score), 3), excerpt=excerpt)
        return list(found.values())

    def _ranked(self, limit: int, encoder: Encoder | None, words: bool) -> tuple[Rows, Scores]:
        signals = self.signals(encoder, words)
        scores = weighted(signals, FIRST if encoder else KEYWORD)
        rows = self.shortlist(signals, scores, max(limit, CANDIDATES))
        scores = scores[rows]
        if not encoder or not len(rows):
            return rows, scores
        final = weighted(self.close_signals(signals, rows[:CANDIDATES]), FINAL)
        order = np.argsort(-final, kind="stable")
        # The others keep their first scores, moved to lie below the last candidate.
        rest = scores[CANDIDATES:] - scores[len(final) - 1] + final.min()
        return np.concatenate([rows[order], rows[CANDIDATES:]]), np.concatenate([final[order], rest])

    def shortlist(self, signals: Signals, scores: Scores, turns: int) -> Rows:
        """The best related passages, in order: enough of them to make up so many turns."""
        related: Flags = signals["date"] > 0.3
        related |= signals.get("words", 0) > 0
        # By keyword alone a turn has to match for itself; the turns beside it come along as its neighbours.
        if "meaning" in signals:
            related |= signals.get("words_around", 0) > 0
            related |= signals["meaning"] > MIN_COSINE
        rows = np.flatnonzero(related)
        size = turns
        while size < len(rows):
            top = np.sort(rows[np.argpartition(-scores[rows], size)[:size]])
            if len(np.unique(self.corpus.turn[top])) >= turns:
                rows = top
                break
            size *= 4
        return rows[np.argsort(-scores[rows], kind="stable")]

    def signals(self, encoder: Encoder | None, words: bool = True) -> Signals:
        """The signals that are cheap enough to work out for every passage."""
        corpus = self.corpus
        asks_when = re.search(ASKS_WHEN, self.query)
        signals: Signals = {
            "date": np.zeros(corpus.count, np.float32),
            "speaker": (corpus.speaker == self.speaker).astype(np.float32),
            "tells_when": corpus.dated * bool(asks_when),
            "length": np.log(np.minimum(corpus.size / FULL_LENGTH, 1), dtype=np.float32),
            "asks": corpus.asks,
            "opening": np.reciprocal(corpus.position + 1, dtype=np.float32),
            "recency": corpus.recency,
        }
        if self.period:
            signals["date"] = self._date(self.period)
        if words:
            signals |= self._words()
        if encoder:
            signals |= self._meaning(encoder)
        return signals

    def _words(self) -> Signals:
        """BM25 of each passage, of its surroundings and of its session. A word counts once in a passage."""
        corpus = self.corpus
        own, around, held = np.zeros((3, corpus.count), np.float32)
        sessions = np.zeros(len(corpus.session_size))
        usual_size = corpus.size.mean()
        session_damping = _damping(corpus.session_size, corpus.session_size.mean(), SESSION_LENGTH_EFFECT)
        for word, rows in self.holders.items():
            if not len(rows):
                continue
            share = LETTER_WEIGHT if word in self._letters else 1
            strength = share * self.rarity[word] / (1 + _damping(corpus.size[rows], usual_size, LENGTH_EFFECT))
            nearest = np.zeros(corpus.count, np.float32)
            nearest[rows] = strength
            own += nearest
            held[rows] += 1
            for step in REACH:
                inside = corpus.reaches(rows, step)
                reached = rows[inside] + step
                nearest[reached] = np.maximum(nearest[reached], strength[inside] * FADE ** abs(step))
            around += nearest
            counts = np.bincount(corpus.session[rows], minlength=len(sessions))
            rarity = terms.rarity(int(np.count_nonzero(counts)), len(sessions))
            sessions += share * rarity * counts / (counts + session_damping)
        words = _scaled(own)
        return {
            "words": words,
            "words_asked": np.roll(words * corpus.asks, 1) * (corpus.position > 0),
            "words_around": _scaled(around),
            "words_in_session": _scaled(sessions)[corpus.session],
            "all_words": (held == max(len(self.holders), 1)).astype(np.float32),
        }

    def _date(self, period: Period) -> Scores:
        """Highest within the period, and the higher the fewer passages it holds."""
        seconds = self.corpus.seconds
        start, end = self._span_with_turns(period)
        if period.relative:
            nearby = 0.3
            mentioned = 0.31
        else:  # a date is often remembered a little wrong, and a thing told days after it happened
            nearby = 0.75
            mentioned = 1
        away = np.nan_to_num(np.maximum(start - seconds, seconds - end), nan=np.inf)
        near = nearby * np.exp(-np.minimum(np.abs(away) / DATE_FADE_SECONDS, 50))
        near[(seconds >= start) & (seconds < end)] = 1
        for name in period.names:  # a turn may speak of the date, whenever it was said
            rows = self.corpus.holders(self.index, [terms.phrase(name)])
            near[rows] = np.maximum(near[rows], mentioned)
        scores: Scores = near * (1 + np.log((self.corpus.count + 1) / (near.sum() + 1)))
        return scores

    def _span_with_turns(self, period: Period) -> tuple[float, float]:
        """Of the times that the period may mean, the first in which anything was said."""
        seconds = self.corpus.seconds
        for start, end in period.spans:
            if ((seconds >= start) & (seconds < end)).any():
                return start, end
        return period.spans[0]

    def _weighed_tokens(self, encoding: Any) -> tuple[list[str], Vectors]:
        """The word that each token of the query is a piece of, and the token's share of that word's rarity."""
        pieces = Counter(encoding.word_ids)
        words = []
        weights = np.zeros(len(encoding.ids), np.float32)
        for token, word_id in enumerate(encoding.word_ids):
            word = ""
            if word_id is not None:
                start, end = encoding.word_to_chars(word_id) or (0, 0)
                word = self.query[start:end].lower()
            words.append(word)
            weights[token] = self.rarity.get(word, 0) / pieces[word_id] ** 0.5
        if not weights.any():
            weights[:] = 1
        return words, weights

    def _meaning(self, encoder: Encoder) -> Signals:
        encoding = encoder.tokenizer.encode(self.query)
        words, weights = self._weighed_tokens(encoding)
        vectors = encoder.run([encoding.ids])[0]
        self._token_weights: Vectors = weights[weights > 0] / weights.sum()
        self._tokens = unit(vectors[weights > 0])
        self._token_words = [word for word, weight in zip(words, weights, strict=True) if weight]
        cosines = self.corpus.cosines(self.index, weights @ vectors)
        encoded = self.corpus.encoded
        if not encoded.all():
            share = np.zeros(self.corpus.count, np.float32)
            for word, weight in zip(self._token_words, self._token_weights, strict=True):
                share[self.holders.get(word, [])] += weight
            cosines[~encoded] = share[~encoded] * SAME_WORD
        return {"meaning": cosines, "meaning_before": np.where(self.corpus.position, np.roll(cosines, 1), cosines)}

    def close_signals(self, signals: Signals, rows: Rows) -> Signals:
        """Every signal for these rows, the comparison of tokens among them."""
        corpus = self.corpus
        window = np.array([rows, *(corpus.beside(rows, step) for step in TOKEN_REACH)])
        needed, positions = np.unique(window, return_inverse=True)
        matches = best_matches(self.index, corpus.passage[needed].tolist(), self._tokens)
        waiting = ~corpus.encoded[needed]
        if waiting.any():
            held = [np.isin(needed[waiting], self.holders.get(word, [])) for word in self._token_words]
            matches[waiting] = np.where(np.transpose(held), SAME_WORD, OTHER_WORD)
        by_session = np.zeros((len(corpus.session_size), len(self._tokens)), np.float32)
        np.maximum.at(by_session, corpus.session[needed], matches)
        near = matches[positions.reshape(window.shape)]
        best = {
            "tokens": near[0],
            "tokens_around": near.max(axis=0),
            "tokens_in_session": by_session[corpus.session[rows]],
        }
        close = {name: values[rows] for name, values in signals.items()}
        for name, values in best.items():
            close[name] = values @ self._token_weights
        return close
