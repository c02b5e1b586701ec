"""What the model sees and remembers."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, cast

from rolltop.core.commands import BringBack, Clear, Compact, Drop, Unfold
from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.ui.commands.registry import Command
from rolltop.ui.composer.message import Draft
from rolltop.ui.panels.deferred import Remembered
from rolltop.ui.tasks import spawn

if TYPE_CHECKING:
    from rolltop.ui.context.recollections import Recollections
    from rolltop.ui.workbench import Workbench

ALREADY_OUT = "The model no longer sees this message. /restore brings it back."
STILL_IN = "The model still sees this message. Point at a dimmed one to bring it back."


def change_message(bench: Workbench, change: type[Drop | BringBack]) -> None:
    transcript = bench.conversation.transcript
    if (entry := transcript.current_entry()) is None:
        raise RolltopError("Point at a message in the transcript first.")
    if transcript.is_unseen(entry.id) == (change is Drop):
        raise RolltopError(ALREADY_OUT if change is Drop else STILL_IN)
    transcript.propose(change((entry.id,)))


def unfold(bench: Workbench) -> None:
    if (fold := bench.conversation.transcript.current_fold()) is None:
        raise RolltopError("Nothing is folded in this session.")
    bench.conversation.transcript.propose(Unfold(fold))


async def toggle_savings(bench: Workbench) -> None:
    on = not bench.preferences.current.context.saves
    await bench.preferences.save({"context.shape": on, "context.fold": "when-it-pays" if on else "at-threshold"})


def recollections(bench: Workbench) -> Recollections:
    bench.dock.show_panel(Remembered)
    return cast("Recollections", bench.dock.panel)


def remember(bench: Workbench, typed: str) -> None:
    async def keep() -> None:
        try:
            await asyncio.to_thread(bench.desk.services.store.memories.add, workspace, typed)
        except RolltopError:
            bench.frame.pane.composer.put_back(Draft(f"/remember {typed}"))
            raise
        where = "in this workspace" if workspace else "everywhere"
        bench.frame.pane.notices.inform(
            f"Remembered {where}: {one_line(typed, 120)}", ("Edit", lambda: remember(bench, ""))
        )
        if isinstance(bench.dock.panel, Remembered):
            bench.dock.panel.show_session(bench.session)

    workspace = bench.session.record.workspace
    if typed:
        spawn(keep())
    else:
        recollections(bench).show_memories()


def recall(bench: Workbench, typed: str) -> None:
    page = recollections(bench).show_recall()
    if typed:
        page.field.setText(typed)
        page.search()


def get_embedder(bench: Workbench) -> None:
    recollections(bench).show_recall().embedder.get()


COMMANDS = (
    Command("compact", "Fold earlier turns now", lambda bench: bench.session.tell(Compact()), "Context", "F6"),
    Command("unfold", "Undo a fold…", unfold, "Context", "Shift+F6"),
    Command("clear", "Clear the context, but for pins", lambda b: b.session.tell(Clear()), "Context", "Ctrl+Shift+F6"),
    Command("drop", "Drop the message from the context…", lambda b: change_message(b, Drop), "Context", "Ctrl+Shift+X"),
    Command("restore", "Bring the message back…", lambda b: change_message(b, BringBack), "Context", "Ctrl+Alt+X"),
    Command("savings", "Turn savings on or off", toggle_savings, "Context", "Ctrl+F6"),
    Command("remember", "Remember…", remember, "Context", "Shift+F4", "note"),
    Command("recall", "Recall from this session…", recall, "Context", "Ctrl+Alt+F", "words"),
    Command("embedder", "Get the embedder, to recall by meaning", get_embedder, "Context", "Ctrl+Shift+F4"),
)
