"""Plans window folds, which make room: messages become stubs and then leave, the least needed first."""

from collections.abc import Iterable
from itertools import groupby

from msgspec.structs import replace

from rolltop.context.folding.relevance import Need, needs_of, views_for
from rolltop.context.folding.step_digest import NOTES_HEADING, RULE, with_digest
from rolltop.context.folding.stubs import bare_stub, clipped, dated, dated_views, stub_for
from rolltop.context.projection import Projection
from rolltop.context.shaping.excerpts import beginning, main_points
from rolltop.context.shaping.output_kinds import REPORT, kind_of
from rolltop.context.slots import Slot, size
from rolltop.context.tokens import FRAMING, tokens
from rolltop.core.entries import Fold, FoldReason, Stub

# Shares of the room between what must stay and the limit.
WORDS_SHARE = 0.25  # for the user's earlier messages, and notices that outlive folds
NOTES_SHARE, LARGEST_NOTES = 0.15, 1_500
HEADROOM = 0.25  # what even recent steps must leave free, so that the next step does not fold again
# Shares of the room between what must stay and the goal.
BRIEFS_SHARE = 0.5  # for the model's answers, reports, specifications and open failures
CHANGES_SHARE = 0.3  # for the diffs of the model's edits
NOTED_SHARE = 0.2  # for the views that the notes point to
STUBS_SHARE = 0.2  # stubs keep this much even where recent steps put the goal out of reach
DIGEST_SHARE, LARGEST_DIGEST = 0.2, 4_000
GRACE = {Need.CHANGE: 10, Need.FAILURE: 10, Need.BRIEF: 30, Need.IN_USE: 10_000}  # steps
SMALLEST_CLIP, SHORT_ANSWER, SHORT_RESULT = 40, 80, 160  # tokens
CLEARED = "[The user cleared the context. Only what they pinned is kept.]"


def fixed_entries(state: Projection) -> set[int]:
    """What no fold shortens: the pins, the current request, and instructions that changed since the setup."""
    told = {id for topic, id in state.lasting.items() if state.noticed.get(topic)}
    last = state.slots[-1] if state.slots else None
    return state.pins | told | {state.prompt} | ({last.id} if last and last.message.role == "user" else set())


def fixed_size(state: Projection) -> int:
    fixed = fixed_entries(state)
    return state.preamble + size(slot for slot in state.slots if slot.id in fixed)


def plan_window_fold(
    state: Projection, reason: FoldReason, goal: int, limit: int, keep: int, summary: str = ""
) -> Fold | None:
    """Plans a fold to `goal` tokens. The last `keep` steps go only to stay well under `limit`; the very last is cut.

    A fold that the user asked for makes a stub of every older message, even below the goal.
    """
    fixed = fixed_size(state)
    room, aim = max(0, limit - fixed), max(0, goal - fixed)
    most_digest, most_notes = min(int(aim * DIGEST_SHARE), LARGEST_DIGEST), min(int(room * NOTES_SHARE), LARGEST_NOTES)
    needs = needs_of(state, keep)
    needs |= dict.fromkeys(views_for(summary, state, needs, int(aim * NOTED_SHARE)), Need.IN_USE)
    draft = _Draft(state, needs)
    draft.date_outlines()
    words, answers = _outliving(state, draft.staying, int(room * WORDS_SHARE))
    draft.staying |= words
    notes = [summary] if summary else [message.text for message in state.messages if NOTES_HEADING in message.text]
    draft.size += most_digest + min(sum(map(tokens, notes)), most_notes)
    old, recent = draft.by_age(keep)
    briefs = _briefs(draft, old, int(aim * BRIEFS_SHARE))
    in_use = [slot for slot in old if draft.need(slot) == Need.IN_USE and reason != "asked"]
    spared = {slot.id for slot in (*briefs, *in_use)}
    plain = [slot for slot in old if slot.id not in spared]

    # Down to the goal, only what is least needed gives way.
    changes = _changes(draft, plain, int(aim * CHANGES_SHARE))
    others = [slot for slot in plain if slot.position.group not in changes]
    if draft.size > limit * 2:  # as after an import; most steps must leave, and writing their stubs would take long
        draft.shorten((slot for slot in plain if slot.position.group in changes), 0)
        free = max(goal - draft.size + size(others), int(aim * STUBS_SHARE))
        draft.remove(draft.surplus(others, free), 1, spared | answers)
    outdated = [slot for slot in recent if draft.need(slot) <= Need.OUTDATED]
    draft.shorten([*plain, *outdated], 0 if reason == "asked" else goal)
    draft.clip((slot for slot in plain if slot.id in answers), goal)
    with_some_stubs = draft.size - sum(map(draft.tokens, others)) + int(aim * STUBS_SHARE)
    draft.remove(others, max(goal, with_some_stubs), spared | answers)

    # Down to the ceiling, all does but the last step.
    ceiling = max(goal, limit - int(room * HEADROOM))
    draft.shorten((slot for slot in recent if draft.need(slot) < Need.FAILURE), ceiling)
    draft.remove(plain, ceiling, spared | answers)
    whole = [slot for slot in (*briefs, *recent) if draft.need(slot) == Need.BRIEF and slot.id not in draft.stubs]
    draft.shorten([*briefs, *in_use, *recent], ceiling)
    draft.restore(reversed(whole), ceiling)
    draft.clip(filter(_is_answer, [*old, *recent]), ceiling)
    draft.remove([*old, *recent], ceiling, answers)

    whole = [slot for slot in draft.slots if slot.id not in draft.stubs and slot.id not in draft.staying]
    draft.stubs |= {stub.entry: stub for stub in dated_views(whole, state)}
    fold = draft.fold(reason, summary, most_digest, most_notes)
    if _size_after(state, fold) > limit:
        if not draft.squeeze(fold, limit):
            draft.remove(draft.slots, 0, set())
        fold = draft.fold(reason, summary, most_digest, most_notes)
    return fold if _size_after(state, fold) < state.size else None


def clear(state: Projection) -> Fold | None:
    """Plans the fold that leaves only the pins."""
    draft = _Draft(state, {})
    draft.staying = set(state.pins)
    draft.remove(draft.slots, -1, set())
    gone = draft.leaving()
    if not (gone or draft.stubs):
        return None
    fold = replace(draft.placed(Fold(reason="clear"), gone), text=CLEARED * bool(state.pins))
    first = next((slot for slot in draft.slots if slot.position.group not in draft.gone), None)
    # Some providers refuse a conversation that the model opens.
    return replace(fold, at=0) if first and first.message.role == "assistant" else fold


class _Draft:
    """A fold in the making. `size` is the request's, without the text of earlier folds, which is written anew."""

    def __init__(self, state: Projection, needs: dict[int, Need]) -> None:
        self.state, self.needs = state, needs
        self.slots = [slot for slot in state.slots if slot.id not in state.folds]
        self.staying = fixed_entries(state)
        self.size = state.preamble + size(self.slots)
        self.stubs: dict[int, Stub] = {}
        self.gone: set[int] = set()  # groups
        self._groups = {group: list(slots) for group, slots in groupby(self.slots, lambda slot: slot.position.group)}

    def by_age(self, keep: int) -> tuple[list[Slot], list[Slot]]:
        """What may be folded: the older messages, and those of the last `keep` steps but for the very last."""
        last = next((slot for slot in reversed(self.slots) if slot.message.role == "assistant"), None)
        # A final answer that the user has since replied to is history like any other.
        current = last.id if last and (last.message.calls or last.id > self.state.prompt) and keep else 0
        loose = [slot for slot in self.slots if slot.position.group != current and slot.id not in self.staying]
        since = self.state.originals.steps - keep
        return [s for s in loose if s.position.step <= since], [s for s in loose if s.position.step > since]

    def tokens(self, slot: Slot) -> int:
        return 0 if slot.position.group in self.gone else slot.with_stub(self.stubs.get(slot.id)).tokens

    def least_tokens(self, slot: Slot) -> int:
        return slot.with_stub(self._stub(slot)).tokens

    def surplus(self, slots: list[Slot], most: int) -> list[Slot]:
        """Those that find no room in `most` tokens even as stubs, if the ones that would leave last are taken first."""
        ordered = sorted(slots, key=lambda slot: self._leaving_order(self._groups[slot.position.group]))
        while ordered and most >= 0:
            slot = ordered.pop()
            most -= 0 if _is_answer(slot) else self.least_tokens(slot)
        return ordered

    def date_outlines(self) -> None:
        """Marks the outlines of earlier folds whose files have changed since, as the edits that show it may now go."""
        for slot in self.slots:
            if slot.form == "stub" and slot.id not in self.staying:
                stub = Stub(slot.id, slot.message.text)
                if (marked := dated(stub, slot, self.state)) != stub:
                    self.stubs[slot.id] = marked
                    self.size += self.tokens(slot) - slot.tokens

    def shorten(self, slots: Iterable[Slot], goal: int) -> None:
        """Makes stubs until the goal is met: by need, and then the oldest first."""
        for slot in sorted(slots, key=self.need):
            if self.size > goal and slot.position.group not in self.gone:
                self._put(slot, self._stub(slot))

    def restore(self, slots: Iterable[Slot], goal: int) -> None:
        """Takes back the stubs that a later, larger one has made needless."""
        for slot in slots:
            if slot.id in self.stubs and self.size + (saved := slot.tokens - self.tokens(slot)) <= goal:
                del self.stubs[slot.id]
                self.size += saved

    def clip(self, slots: Iterable[Slot], goal: int, most: int = SHORT_ANSWER) -> None:
        for slot in slots:
            if self.size > goal and slot.position.group not in self.gone:
                self._put(slot, _cut(slot, most, self.state))

    def remove(self, slots: Iterable[Slot], goal: int, spared: set[int]) -> None:
        """Lets whole steps go until the goal is met: the oldest first, though edits and briefs count as younger."""
        groups = [self._groups[group] for group in dict.fromkeys(slot.position.group for slot in slots)]
        for group in sorted(groups, key=self._leaving_order):
            if self.size <= goal or group[0].position.group in self.gone:
                continue
            if any(slot.id in self.staying or slot.id in spared for slot in group):
                for slot in (slot for slot in group if slot.id not in self.staying and slot.id not in spared):
                    if slot.message.calls or (goal > 0 and self.tokens(slot) <= SHORT_RESULT):
                        self._put(slot, stub_for(slot, self.state))
                    else:
                        self._put(slot, bare_stub(slot, "folded"))
            elif group[0].id != self.state.originals.running:
                self.size -= sum(map(self.tokens, group))
                self.gone.add(group[0].position.group)

    def squeeze(self, fold: Fold, limit: int) -> bool:
        """Cuts what is left until it fits, since the latest step can be too large by itself. False if it cannot."""
        after = self.state.after(fold)
        loose = [slot for slot in after if slot.id and slot.id not in self.staying and not slot.is_placeholder]
        over = self.state.preamble + size(after) - limit
        share = _fair_share([slot.tokens for slot in loose], size(loose) - over)
        if share < SMALLEST_CLIP and self.state.originals.running < 0:
            return False
        large = (slot for slot in loose if slot.tokens > share and slot.id not in self.state.folds)
        self.stubs |= {slot.id: _cut(slot, max(share, SMALLEST_CLIP), self.state) for slot in large}
        return True

    def leaving(self) -> list[Slot]:
        return [slot for slot in self.state.slots if slot.position.group in self.gone or slot.id in self.state.folds]

    def placed(self, fold: Fold, gone: list[Slot]) -> Fold:
        ids = {slot.id for slot in gone}
        stubs = tuple(stub for id, stub in sorted(self.stubs.items()) if id not in ids)
        at = gone[-1].id if gone else stubs[-1].entry if stubs else 0
        return replace(fold, gone=tuple(sorted(ids)), stubs=stubs, at=at)

    def fold(self, reason: FoldReason, summary: str, most_digest: int, most_notes: int) -> Fold:
        """Writes the text of earlier folds anew only if there is something to add, or it is too long by now."""
        earlier = size(slot for slot in self.state.slots if slot.id in self.state.folds)
        if not (self.gone or summary or earlier > most_digest + most_notes):
            return self.placed(Fold(reason=reason), [])
        fold = self.placed(Fold(reason=reason, summary=summary), gone := self.leaving())
        return with_digest(fold, self.state, gone, most_digest, most_notes)

    def need(self, slot: Slot) -> Need:
        return self.needs.get(slot.id, Need.BRIEF if _is_answer(slot) else Need.ORDINARY)

    def _leaving_order(self, group: list[Slot]) -> int:
        return group[0].position.step + GRACE.get(max(map(self.need, group)), 0)

    def _stub(self, slot: Slot) -> Stub | None:
        return stub_for(slot, self.state, "lines" if self.need(slot) else "outcome")

    def _put(self, slot: Slot, stub: Stub | None) -> None:
        saved = self.tokens(slot) - slot.with_stub(stub).tokens
        if stub and saved > 0 and slot.position.group not in self.gone:
            self.stubs[slot.id] = stub
            self.size -= saved


def _size_after(state: Projection, fold: Fold) -> int:
    return state.preamble + size(state.after(fold))


def _is_answer(slot: Slot) -> bool:
    return slot.message.role == "assistant" and not slot.message.calls


def _briefs(draft: _Draft, old: list[Slot], most: int) -> list[Slot]:
    """The answers, reports, specifications and open failures that fit in `most` tokens, taken newest first.

    A failure counts by its stub, which holds its error lines. One that is too long is cut.
    """
    kept = []
    for slot in reversed(old):
        need = draft.needs.get(slot.id)
        if need == Need.FAILURE:
            draft.shorten([slot], 0)
        if need not in (Need.FAILURE, Need.BRIEF) and not _is_answer(slot):
            continue
        if draft.tokens(slot) > most > SHORT_ANSWER * 3 and not slot.message.calls:
            draft.clip([slot], 0, most * 2 // 3)
        if draft.tokens(slot) <= most:
            kept.append(slot)
            most -= draft.tokens(slot)
    return kept[::-1]


def _changes(draft: _Draft, slots: list[Slot], most: int) -> set[int]:
    """The latest steps with an edit whose diffs fit in `most` tokens."""
    kept = set()
    for group, members in groupby(reversed(slots), lambda slot: slot.position.group):
        if draft.needs.get(group) == Need.CHANGE:
            if (most := most - sum(map(draft.least_tokens, members))) < 0:
                break
            kept.add(group)
    return kept


def _outliving(state: Projection, fixed: set[int], most: int) -> tuple[set[int], set[int]]:
    """The user's words and lasting notices that stay whole, and the answers that stay at least in part with them.

    Where not all fit, the order is: topics, rules, this turn's steering, the first request, the newest.
    """
    lasting = set(state.lasting.values())
    others = lasting | state.user_words
    slots = [s for s in state.slots if s.id not in fixed and (s.message.role == "user" or s.id in others)]
    first = min((slot.id for slot in slots if slot.message.role == "user"), default=0)
    answers: dict[int, Slot] = {}
    request = 0
    for slot in state.slots:
        request = slot.id if slot.message.role == "user" else request
        if _is_answer(slot):
            answers[request] = slot

    def priority(slot: Slot) -> tuple[int, int]:
        if slot.id in lasting:
            return 0, -slot.id
        if slot.tokens * 2 < most and RULE.search(slot.message.text):
            return 1, slot.tokens
        if slot.id > state.prompt:
            return 2, -slot.id
        return (3, 0) if slot.id == first else (4, -slot.id)

    kept = set()
    for slot in sorted(slots, key=priority):
        cost = slot.tokens + (min(answers[slot.id].tokens, SHORT_ANSWER) if slot.id in answers else 0)
        if cost <= most:
            kept.add(slot.id)
            most -= cost
    return kept, {answers[id].id for id in kept | fixed if id in answers}


def _fair_share(sizes: list[int], total: int) -> int:
    """The most that each may keep, if what the small ones do not need goes to the large."""
    for count, one in enumerate(sorted(sizes)):
        if one * (len(sizes) - count) > total:
            return total // (len(sizes) - count)
        total -= one
    return max(sizes, default=0)


def _cut(slot: Slot, most: int, state: Projection) -> Stub:
    if not slot.message.calls:
        call = slot.message.answers
        choose = main_points if _is_answer(slot) or (call and kind_of(call) == REPORT) else beginning
        return Stub(slot.id, clipped(slot.message.text, most - FRAMING - 2, slot.id, choose))
    stub = stub_for(slot, state)
    return stub if stub and slot.shortened(stub).tokens <= most else bare_stub(slot, "folded")
