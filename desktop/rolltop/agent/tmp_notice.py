"""Gives a reopened session the small files that it had in /tmp, and tells the model which others are gone."""

import asyncio

from rolltop.agent.journal import Journal
from rolltop.core.entries import Notice
from rolltop.core.text import first_few
from rolltop.workspace.sandbox.kept_tmp import bring_back
from rolltop.workspace.sandbox.sandbox import Sandbox

_START = "[The session was closed and opened again"


async def reopen_tmp(journal: Journal, sandbox: Sandbox) -> None:
    """Call it before the first request of an open session. It looks only at the calls since it last spoke."""
    if sandbox.kept_tmp and sandbox.kept_tmp.exists():
        await asyncio.to_thread(bring_back, sandbox.tmp, sandbox.kept_tmp)
    named = []
    for message in reversed(journal.projection.messages):
        if message.role == "notice" and message.text.startswith(_START):
            break
        named += [call.arguments for call in message.calls if "/tmp/" in call.arguments]
    if lost := sandbox.tmp.lost_names_in(" ".join(named)):
        text = f"{_START}, and only small files of its /tmp were kept. Not there now: {first_few(lost)}]"
        await journal.append(Notice(text=text, topic="tmp", title="Told the model what is gone from /tmp", ahead=True))
