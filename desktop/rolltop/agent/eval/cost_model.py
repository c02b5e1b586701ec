"""Bills a recording under a policy's rewrites, with a reopen charged whenever a reply needs what was cut."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from functools import cache
from itertools import chain

from rolltop.agent.eval.quoted_terms import as_phrase, phrases, plain_lines, quotable
from rolltop.agent.eval.recordings import Recording, recorded_text
from rolltop.agent.eval.replay import PREAMBLE, Rewrite
from rolltop.context.cost.pricing import CachePricing
from rolltop.context.tokens import FRAMING
from rolltop.core.entries import Assistant, User

RECALL_CALL = 40  # output tokens
READING_STEPS, READ_LINES = 3, 10  # an agent reads what it has just asked for: so many of its new lines, or half
# Each match is about one token of a byte-pair tokenizer. It is closer than a count of bytes, and too slow for live use.
_TOKEN = re.compile(
    r"""[^\w\n]? (?: [A-Z]?[a-z]{1,12} | [A-Z]{1,5} )  # a word, with the space or sign before it
    | _[a-z]{1,12}
    | \d{1,3}
    | \ ? (?: (?![A-Za-z0-9]) [!-~] ){1,4} \n{0,2}  # punctuation
    | \s{1,16} (?!\S) | \s{1,16}  # white space, which leaves its last character to the next word
    | .""",
    re.VERBOSE,
)


@dataclass
class Bill:
    """`cost` is in plain input tokens. `reopened` has the position of a message each time that it was fetched back."""

    cost: float = 0
    tokens: int = 0
    peak: int = 0
    reopened: list[int] = field(default_factory=list)


class CostModel:
    """Reads one recording once, and then bills it under any number of policies."""

    def __init__(self, recording: Recording, pricing: CachePricing, expiry: bool) -> None:
        self.recording, self.pricing = recording, pricing
        self.cold = recording.cold if expiry else frozenset()
        self.texts = {position: recorded_text(body) for position, body in recording.messages.items()}
        self.terms = {position: quotable(text) for position, text in self.texts.items()}
        self.sizes = {position: _size(text) for position, text in self.texts.items()}
        self.lines = cache(lambda position: plain_lines(self.texts[position]))

    def bill(self, rewrites: list[Rewrite]) -> Bill:
        by_step = defaultdict(list)
        for rewrite in rewrites:
            by_step[rewrite.before_step].append(rewrite)
        run, step = _BillingRun(self), 0
        for position, body in self.recording.messages.items():
            if isinstance(body, Assistant):
                run.step(position, by_step[step], step in self.cold)
                step += 1
            run.add(position, isinstance(body, User))
        return run.bill


class _BillingRun:
    def __init__(self, model: CostModel) -> None:
        self.bill = Bill()
        self._model = model
        self._sizes: list[int] = []  # of all that is sent, in order
        self._shown: dict[int, tuple[int, frozenset[str]]] = {}  # by position: its place in `_sizes`, and its terms
        self._sources: defaultdict[str, list[int]] = defaultdict(list)  # by term: the recorded messages that hold it
        self._in_view: Counter[str] = Counter()
        self._cached: int | None = None  # how many of `_sizes`
        self._asked: frozenset[str] = frozenset()
        self._fresh: deque[dict[int, list[str]]] = deque([{}], READING_STEPS)  # each step's messages' new lines

    def add(self, position: int, from_user: bool) -> None:
        terms = self._model.terms[position]
        self._fresh[-1][position] = [term for term in terms if " " in term and term not in self._sources]
        for term in terms:
            self._sources[term].append(position)
        self._shown[position] = len(self._sizes), terms
        self._send(position)
        self._asked = terms if from_user else self._asked

    def step(self, reply: int, rewrites: list[Rewrite], cold: bool) -> None:
        for rewrite in rewrites:
            self._rewrite(rewrite)
        if cold and self._cached:
            self._cached = 0
        for position in self._needed(reply):
            self._charge(RECALL_CALL)
            self._sizes.append(_size(f"recall {position}"))
            self._send(position)
            self.bill.reopened.append(position)
        self._charge(self._model.sizes[reply])
        self._fresh.append({})

    def _send(self, position: int) -> None:
        self._sizes.append(self._model.sizes[position])
        self._in_view.update(self._model.terms[position])

    def _rewrite(self, rewrite: Rewrite) -> None:
        place, old = self._shown[rewrite.message]
        new = quotable(rewrite.text) if rewrite.message in self._fresh[-1] else self._usable(rewrite)
        self._shown[rewrite.message] = place, new
        self._in_view.subtract(old)
        self._in_view.update(new)
        self._sizes[place] = _size(rewrite.text)
        self._cached = self._cached and min(self._cached, place)

    def _usable(self, fold: Rewrite) -> frozenset[str]:
        """The terms of a fold that a model could work from: lines, and names among the words that they stood in."""
        words = as_phrase(fold.text)

        def has_its_words(name: str) -> bool:
            sources = chain([fold.message], self._sources.get(name, ()))  # its own message nearly always has them
            return any(phrase in words for source in sources for phrase in phrases(name, self._model.lines(source)))

        return frozenset(term for term in quotable(fold.text) if " " in term or has_its_words(term))

    def _needed(self, reply: int) -> list[int]:
        """The messages to fetch back: recent ones that were hardly shown, and then those that hold what it quotes."""
        needed = [
            position
            for messages in self._fresh
            for position, lines in messages.items()
            if sum(self._in_view[line] > 0 for line in lines) < min(READ_LINES, len(lines) // 2 - 1)
        ][::-1]
        lost = {
            term for term in self._model.terms[reply] | self._asked if term in self._sources and not self._in_view[term]
        }
        while lost := lost.difference(*(self._model.terms[position] for position in needed)):
            holders = Counter(position for term in lost for position in self._sources[term])
            needed.append(max(holders, key=lambda position: (holders[position], position)))
        return needed

    def _charge(self, output: int) -> None:
        size, pricing = PREAMBLE + sum(self._sizes), self._model.pricing
        cached = 0 if self._cached is None else PREAMBLE + sum(self._sizes[: self._cached])
        self.bill.cost += pricing.request(size, cached) + pricing.output * output
        self.bill.tokens, self.bill.peak = self.bill.tokens + size, max(self.bill.peak, size)
        self._cached = len(self._sizes)


def _size(text: str) -> int:
    return len(_TOKEN.findall(text)) + FRAMING if text else 0
