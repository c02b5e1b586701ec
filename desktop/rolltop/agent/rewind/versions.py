"""Finds the versions of a prompt: those that an edit, a retry or a fork sent from the same point of a conversation."""

from collections import defaultdict

from rolltop.core.entries import Assistant, ToolResult, User, role
from rolltop.store.log import SessionLog

MESSAGES = {role(kind) for kind in (User, Assistant, ToolResult)}
Versions = dict[int, tuple[int, ...]]


def prompt_versions(log: SessionLog) -> Versions:
    """Maps each prompt that has other versions to all of them, oldest first. Call it from a worker thread."""
    if not log.has_forked():
        return {}
    last_message, following = {0: 0}, defaultdict[int, list[int]](list)
    for id, parent, kind in log.outline(after=0):
        before = last_message.get(parent, 0)
        last_message[id] = id if kind in MESSAGES else before
        if kind == role(User):
            following[before].append(id)
    groups = (tuple(id for id in ids if _is_prompt(log, id)) for ids in following.values() if len(ids) > 1)
    return {id: group for group in groups if len(group) > 1 for id in group}


def latest_after(log: SessionLog, prompt: int) -> int:
    """Returns the newest entry that follows from a prompt, which is where its timeline was last left."""
    follows = {prompt}
    for id, parent, _ in log.outline(after=prompt):
        if parent in follows:
            follows.add(id)
    return max(follows)


def _is_prompt(log: SessionLog, id: int) -> bool:
    entry = log.entry(id)
    return entry is not None and isinstance(entry.body, User) and not entry.body.steering
