"""Searches one session's history by its words and, where the embedder is there, by meaning."""

import asyncio
import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from operator import mul

from rolltop.agent.journal import Journal
from rolltop.agent.services import Services
from rolltop.context.projection import Projection
from rolltop.core.entries import Assistant, ToolResult, User, role
from rolltop.core.errors import RolltopError
from rolltop.core.text import well_formed
from rolltop.core.tools import RecallHit
from rolltop.providers.local.embedder import UNIT, Embedder
from rolltop.store.branch import Branch
from rolltop.store.search import WORD
from rolltop.tools.recall import recall_text

MATCHES, CANDIDATES = 8, 40
PASSAGE, MOST_PASSAGES = 500, 60  # characters; and passages of one entry
NEW_PASSAGES = 1000  # embedded for one search; the next search goes on from there
LEAST_LIKENESS = 0.2
RANK_DAMPING = 10
CODE = re.compile(r"[(){}\[\]=<>]")
COMMON = re.compile(r"an?|and|are|as|at|be|did|do|for|how|i[nst]?|of|on|or|that|the|to|was|we|what|which|why")


class HistorySearch:
    """The search behind `recall`. It covers only this session's branch, and only what the model may know of it."""

    def __init__(self, journal: Journal, services: Services) -> None:
        self._journal, self._store = journal, services.store
        self._vectors = services.store.vectors(journal.session)
        self._embedder = Embedder(services.home, services.supervisor)

    async def search(self, query: str) -> list[RecallHit]:
        """Returns the best matches first, with what is out of view before what is in view."""
        query = well_formed(query)[:2000]
        words = list(dict.fromkeys(WORD.findall(query.lower())))[:32]
        words = [word for word in words if not COMMON.fullmatch(word)] or words
        if not words:
            return []
        await self._journal.load()
        in_view = await self._journal.in_order(lambda: _in_view(self._journal.projection))
        branch = await asyncio.to_thread(self._journal.log.branch, self._journal.head)
        by_words = await asyncio.to_thread(self._store.search.within, self._journal.session, words, CANDIDATES * 5)
        by_meaning = await self._by_meaning(query, branch) if self._embedder.ready else {}
        by_words = [id for id in by_words if id in branch]
        quoting = await asyncio.to_thread(self._quoting, query, by_words) if CODE.search(query) else []
        if quoting:
            words, by_words, by_meaning = [query], quoting, {}
        return await asyncio.to_thread(self._joined, words, by_words, by_meaning, in_view)

    def _quoting(self, code: str, ids: list[int]) -> list[int]:
        """The entries that hold a piece of code as it stands. Its words alone, such as `x`, are found everywhere."""
        return [id for id in ids if code.lower() in self._searchable(id)[1].lower()]

    async def _by_meaning(self, query: str, branch: Branch) -> dict[int, int]:
        """The nearest entries, best first, each with the start of its nearest passage."""
        passages = await asyncio.to_thread(self._new_passages, branch)
        try:
            asked, *vectors = await self._embedder.embed([query, *(text for _, _, text in passages)])
        except (RolltopError, OSError) as error:
            logging.getLogger(__name__).warning("Searching by words alone: %s", error)
            return {}
        unfinished = {id for id, _, _ in passages[len(vectors) :]}
        done = zip(passages, vectors, strict=False)
        rows = [(id, start, vector) for (id, start, _), vector in done if id not in unfinished]
        await asyncio.to_thread(self._vectors.add, rows)
        return await asyncio.to_thread(self._nearest, array("b", asked).tolist(), branch)

    def _new_passages(self, branch: Branch) -> list[tuple[int, int, str]]:
        """What people and models said comes before what tools printed."""
        done = self._vectors.entries()
        passages: list[tuple[int, int, str]] = []
        for id in (id for kind in (User, Assistant, ToolResult) for id in branch.ids_of(kind) if id not in done):
            if len(passages) >= NEW_PASSAGES:
                break
            passages += [(id, start, text) for start, text in _passages(self._searchable(id)[1])]
        return passages

    def _nearest(self, asked: list[int], branch: Branch) -> dict[int, int]:
        scored = [(sum(map(mul, asked, array("b", vector))), id, start) for id, start, vector in self._vectors.all()]
        nearest: dict[int, int] = {}
        for likeness, id, start in sorted(scored, reverse=True):
            if likeness < LEAST_LIKENESS * UNIT**2 or len(nearest) == CANDIDATES:
                break
            if id in branch:
                nearest.setdefault(id, start)
        return nearest

    def _joined(
        self, words: list[str], by_words: list[int], by_meaning: dict[int, int], in_view: set[int]
    ) -> list[RecallHit]:
        scores: defaultdict[int, float] = defaultdict(float)
        for ranking in (by_words, by_meaning):
            for rank, id in enumerate(ranking):
                scores[id] += 1 / (RANK_DAMPING + rank)
        pattern = re.compile("|".join(map(re.escape, words)), re.IGNORECASE)
        found = []
        for id in sorted(scores, key=lambda id: (id in in_view, -scores[id])):
            who, text = self._searchable(id)
            start = _densest(text, pattern) if id in by_words else None
            if text and (start := by_meaning.get(id) if start is None else start) is not None:
                found.append(RecallHit(id, who, text[start : start + PASSAGE].strip()))
            if len(found) == MATCHES:
                break
        return found

    def _searchable(self, id: int) -> tuple[str, str]:
        """Its role and its text. Earlier searches have none, or a query would find itself."""
        entry = self._journal.log.entry(id)
        match body := entry and entry.body:
            case None | ToolResult(name="recall"):
                return "", ""
            case Assistant() if any(call.name == "recall" for call in body.calls):
                return "", ""
        assert entry
        return role(entry.body), recall_text(entry.body)


def _in_view(state: Projection) -> set[int]:
    return {slot.id for slot in state.slots if slot.form != "stub" and f"recall id={slot.id} " not in slot.message.text}


def _passages(text: str) -> Iterator[tuple[int, str]]:
    """They end at a line or a sentence where they can."""
    start = 0
    for _ in range(MOST_PASSAGES):
        passage = text[start : start + PASSAGE]
        if not passage:
            return
        if len(passage) == PASSAGE and (end := max(passage.rfind("\n"), passage.rfind(". "))) > PASSAGE // 2:
            passage = passage[: end + 1]
        yield start, passage
        start += len(passage)


def _densest(text: str, pattern: re.Pattern[str]) -> int | None:
    """Where the passage starts that holds the rarest of the words, and the most."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for match in pattern.finditer(text, 0, 1_000_000):
        places[match[0].lower()].append(match.start())
    starts = [max(0, at - PASSAGE // 4) for ats in places.values() for at in ats[:20]]

    def weight(start: int) -> float:
        return sum(
            1 / len(places[word])
            for word in {m.lower() for m in pattern.findall(text[start : start + PASSAGE])}
            if places[word]
        )

    best = max(starts, key=weight, default=None)
    return best and (text.find("\n", best, best + PASSAGE // 4) + 1 or best)
