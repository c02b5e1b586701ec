"""Notices about a session's private /tmp: which files the user was handed, and which are gone after a reopening."""

import asyncio

from rolltop.agent.journal import Journal
from rolltop.core.approvals import Mode
from rolltop.core.entries import Notice
from rolltop.core.text import first_few
from rolltop.workspace.sandbox.kept_tmp import bring_back
from rolltop.workspace.workspace import Workspace

_START = "[The session was closed and opened again"


class TmpNotices:
    """Only a main session `hands_over` files, since a sub-agent's prompt and answer are not the user's."""

    def __init__(self, journal: Journal, workspace: Workspace, hands_over: bool) -> None:
        self._journal, self._workspace, self._hands_over = journal, workspace, hands_over
        self._just_opened = True

    def on_prompt(self, text: str) -> None:
        if self._hands_over:
            self._workspace.sandbox.handover.note_request(text, self._workspace.denied.writing)

    async def before_request(self, mode: Mode) -> None:
        just_opened, self._just_opened = self._just_opened, False
        if just_opened and mode == "auto":
            await self._reopen()

    async def after_answer(self, text: str) -> None:
        for sentence in await self._workspace.sandbox.handover.sentences(text) if self._hands_over else ():
            note = f"[The user was told this; for you, the path under /tmp holds. {sentence}]"
            await self._journal.append(Notice(text=note, topic="tmp", title=sentence))

    async def _reopen(self) -> None:
        """Brings back the small files that were kept, and names the lost ones of the calls since the last reopening."""
        sandbox = self._workspace.sandbox
        if sandbox.kept_tmp and sandbox.kept_tmp.exists():
            await asyncio.to_thread(bring_back, sandbox.tmp, sandbox.kept_tmp)
        named = []
        for message in reversed(self._journal.projection.messages):
            if message.role == "notice" and message.text.startswith(_START):
                break
            named += [call.arguments for call in message.calls if "/tmp/" in call.arguments]
        if lost := sandbox.tmp.lost_names_in(" ".join(named)):
            text = f"{_START}, and only small files of its /tmp were kept. Not there now: {first_few(lost)}]"
            title = "Told the model what is gone from /tmp"
            await self._journal.append(Notice(text=text, topic="tmp", title=title, ahead=True))
