"""Going back, and working apart."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rolltop.core.errors import RolltopError
from rolltop.ui.commands.registry import Command
from rolltop.ui.composer.message import Draft
from rolltop.ui.navigator import folder_of, is_blank
from rolltop.ui.tasks import spawn

if TYPE_CHECKING:
    from rolltop.ui.past.moves import Moves
    from rolltop.ui.workbench import Workbench


def moves(bench: Workbench) -> Moves:
    from rolltop.ui.past.moves import Moves

    return Moves(bench)


def move(bench: Workbench, name: str, entry: int) -> None:
    """As the command of that name, for one entry."""
    way = moves(bench)
    spawn({"rewind": way.rewind, "edit": way.edit, "retry": way.retry, "fork": way.fork, "undo": way.undo}[name](entry))


async def start_apart(bench: Workbench) -> None:
    if not (folder := folder_of(bench.session)):
        raise RolltopError("A worktree is made from a project. Open a folder first.")
    session, branch = await bench.desk.create_apart(folder)
    pane = bench.frame.pane
    draft = pane.composer.take() if is_blank(bench.session) else Draft()
    bench.navigator.show(session)
    pane.composer.put_back(draft)
    bench.signs.tell(f"This session has its own worktree, on {branch}. Uncommitted changes did not come along.")


COMMANDS = (
    Command("worktree", "New session in its own worktree", start_apart, "File", "Ctrl+Shift+O"),
    Command("rewind", "Rewind to a prompt…", lambda bench: moves(bench).rewind(), "Session", "Ctrl+Shift+R"),
    Command("edit", "Edit a prompt and resend…", lambda bench: moves(bench).edit(), "Session", "Ctrl+Shift+E"),
    Command("retry", "Retry the last prompt", lambda bench: moves(bench).retry(), "Session", "Ctrl+F5"),
    Command("fork", "Fork from the message", lambda bench: moves(bench).fork(), "Session", "Ctrl+Alt+K"),
    Command("branches", "Switch to a branch…", lambda bench: moves(bench).switch(), "Session", "Ctrl+Alt+H"),
    Command("undo", "Undo the last rewind", lambda bench: moves(bench).undo(), "Session", "Ctrl+Alt+Z"),
)
