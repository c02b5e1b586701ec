"""Drafts a commit's message from the conversation, without a model."""

import re
from collections.abc import Sequence
from itertools import takewhile

from rolltop.agent.review.notes import HEADING
from rolltop.core.entries import Assistant, Entry, ToolResult
from rolltop.core.text import first_few, first_line
from rolltop.store.branch import Branch

LONGEST_SUBJECT, LONGEST_BODY = 72, 600
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*[,:]?")
_ASSENT = re.compile(r"(?:(?:yes|ok|okay|sure|please|go|ahead|on|do|it|that|continue|proceed)\b\W*)+", re.IGNORECASE)
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]+\)")
_BOLD = re.compile(r"(?<![\w*`])\*\*(\w[^*`]*)\*\*(?![\w*])")


def commit_subject(about: str) -> str:
    """The start of a request, with a capital unless its first word is a name in the code."""
    subject = first_line(about.partition("```")[0], LONGEST_SUBJECT) or "Work from a worktree"
    word = subject.partition(" ")[0]
    return subject[0].upper() + subject[1:] if word.islower() and _PLAIN_WORD.fullmatch(word) else subject


def draft_message(branch: Branch, since: float, changes: Sequence[str]) -> str:
    """Drafts from the first turn after the time `since` that changed a file: its prompt, and how its answer starts."""
    prompts = list(takewhile(lambda prompt: prompt.ts > since, branch.prompts()))[::-1]
    request, ends = "", [*(prompt.id for prompt in prompts[1:]), None]
    for prompt, end in zip(prompts, ends, strict=False):
        if not (prompt.body.text.startswith(HEADING) or _ASSENT.fullmatch(prompt.body.text)):
            request = prompt.body.text
        if request and _changed_files(branch, prompt, end):
            reply = next((one.body.text for one in branch.entries_of(Assistant, end) if one.id > prompt.id), "")
            return f"{commit_subject(request)}\n\n{_body(reply)}".strip()
    return f"Update {first_few([change[3:] for change in changes])}"


def _changed_files(branch: Branch, prompt: Entry, end: int | None) -> bool:
    results = takewhile(lambda entry: entry.id > prompt.id, branch.entries_of(ToolResult, end))
    return any(isinstance(entry.body, ToolResult) and entry.body.diffs for entry in results)


def _body(reply: str) -> str:
    start = reply.strip().partition("\n\n")[0]
    return _BOLD.sub(r"\1", _LINK.sub(r"\1", start)) if len(start) <= LONGEST_BODY and not start.endswith(":") else ""
