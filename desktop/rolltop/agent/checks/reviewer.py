"""`/review`: has a read-only sub-agent with a fresh context review a turn, the session or the git branch."""

import asyncio
import os
import re
from itertools import islice

from rolltop.agent.checks.bisect import shown_diffs
from rolltop.agent.checks.own_commands import OwnCommands
from rolltop.agent.extensions.subagents import SubagentRunner
from rolltop.agent.rewind.rewinder import Rewinder
from rolltop.core.entries import Notice, ToolResult
from rolltop.core.errors import RolltopError
from rolltop.core.events import Activity
from rolltop.core.resources import RESOURCES
from rolltop.core.text import fenced, first_few, one_line
from rolltop.tools.task import TaskArguments
from rolltop.tools.tool import ToolContext
from rolltop.workspace.review.repository_files import BASES

_SCOPES = ("turn", "session", "branch")
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_MOST_REQUESTS = 10


async def ask_reviewer(arguments: str, commands: OwnCommands, subagents: SubagentRunner) -> Notice:
    """`arguments` may name the scope, and then say what to look at. Returns the findings."""
    word, _, rest = " ".join(arguments.split()).partition(" ")
    scope, focus = (word, rest) if word in _SCOPES else ("turn", arguments.strip())
    journal = commands.journal
    journal.emit(Activity(f"Reviewing the {scope}"))
    requests, patches = await (_of_branch(commands) if scope == "branch" else _of_session(commands, scope == "turn"))
    if not patches:
        raise RolltopError(f"There is nothing to review: the {'session' if scope == 'turn' else scope} has no changes.")
    parts = [
        f"A review of the {scope}.\n\n" + (RESOURCES / "prompts/review.md").read_text(encoding="utf-8"),
        *[f"The user asks you to look at this: {focus}"] * bool(focus),
        *(f"The author was asked: {one_line(request, 2000)}" for request in requests),
        *_fitted(patches, commands.host.model.window),
    ]
    id, blobs = f"review-{os.urandom(4).hex()}", commands.services.store.blobs(journal.session)
    call = ToolContext(id, commands.workspace, *commands.host_and_gate(id), blobs)
    try:
        output = await subagents.run(TaskArguments("\n\n".join(parts), read_only=True), call)
    finally:
        bill = await subagents.account_for(ToolResult(call=id, name="task"))
    if output.status != "ok":
        raise RolltopError(f"The review failed. {output.text}")
    text, title = f"[The reviewer's findings]\n{output.text}", f"Review of the {scope}"
    return Notice(text=text, topic="review", title=title, spent=bill.spent, spent_on=bill.spent_on)


async def _of_session(commands: OwnCommands, last_turn: bool) -> tuple[list[str], dict[str, str]]:
    """Returns the requests and each file's patch: of the last turn that changed files, or of all."""
    rewinder = Rewinder(commands.journal, commands.checkpoints, commands.settings)
    prompts = await asyncio.to_thread(lambda: list(islice(commands.journal.log.branch().prompts(), 1, 100)))
    for prompt in prompts if last_turn else [None]:
        files = await rewinder.changes(prompt.id if prompt else None)
        if diffs := [file.diff for file in files if not file.reverted]:
            shown = await asyncio.to_thread(shown_diffs, diffs, commands.workspace)
            asked = [one.body.text for one in ([prompt] if prompt else reversed(prompts[:_MOST_REQUESTS]))]
            return asked, {f"{diff.path} ({diff.change})": diff.patch or diff.note for diff in shown}
    return [], {}


async def _of_branch(commands: OwnCommands) -> tuple[list[str], dict[str, str]]:
    """Returns each file's patch since the branch left the main one, with what is not committed."""
    for base in (*BASES, "HEAD"):
        found = await commands.run(f"git merge-base HEAD {base}", chose=True)
        if found.status == "refused":
            raise RolltopError(f"Could not run git. {found.text}")
        if commit := found.status == "ok" and re.match(r"[\da-f]{40,64}", found.text):
            break
    else:
        raise RolltopError("This folder is in no git repository with a commit. Review the turn or the session instead.")
    assert commit
    diff = await commands.run(f"git diff --no-color --no-ext-diff --no-prefix --relative {commit[0]}", chose=True)
    if diff.status != "ok":
        raise RolltopError(f"git diff failed: {one_line(diff.text, 300)}")
    untracked = await commands.run("git ls-files --others --exclude-standard", chose=True)
    patches = {}
    for section in re.split(r"(?m)^diff --git ", diff.text)[1:]:
        names, _, patch = section.partition("\n")
        path, place = (named[1] if (named := re.fullmatch(r"(.*) \1", names)) else names), commands.workspace.root
        hidden = commands.host_and_gate("")[1].is_secret(place / path.rpartition(" ")[2])
        patches[path] = "Secret" if hidden else patch[max(0, patch.find("@@ -")) :]
    names_only = [name for name in untracked.text.splitlines() if not name.startswith("[")]
    return [], patches | dict.fromkeys(names_only, "")


def _fitted(patches: dict[str, str], room: int) -> list[str]:
    """Shows whole patches, of up to `room` characters in all, and names the other files."""
    shown, left_out = [], []
    for name, patch in patches.items():
        if patch and len(patch) <= room:
            shown.append(f"{name}\n{fenced(_numbered(patch))}")
            room -= len(shown[-1])
        else:
            left_out.append(name)
    return shown + [f"These changed too, and are not shown, so read them: {first_few(left_out, 100)}"] * bool(left_out)


def _numbered(patch: str) -> str:
    lines, number = [], 0
    for line in patch.rstrip("\n").split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        counts = number > 0 and line[:1] in (" ", "+")
        lines.append(f"{number if counts else '':>5} {line}")
        number += counts
    return "\n".join(lines)
