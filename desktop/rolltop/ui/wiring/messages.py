"""What can be done with a conversation's messages and skills, in the main window and the quick prompt alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication

from rolltop.core.commands import BringBack, Drop, SetPin
from rolltop.core.entries import Assistant, Entry, ToolResult, User
from rolltop.ui.choices import Choice
from rolltop.ui.commands.past import move
from rolltop.ui.conversation import Conversation
from rolltop.ui.dialogs import pop_up
from rolltop.ui.panels.deferred import Subagents
from rolltop.ui.tasks import spawn

if TYPE_CHECKING:
    from rolltop.ui.past.bar import MessageBar
    from rolltop.ui.workbench import Workbench

MOVES = {"Retry": "retry", "Rewind to before the prompt…": "rewind", "Fork from here": "fork"}


def wire_messages(bench: Workbench, view: Conversation) -> None:
    transcript = view.transcript
    transcript.open_path.connect(lambda path, line: spawn(bench.open_path(path, line, view.session)))
    view.approval.diffs.open_path.connect(transcript.open_path)
    transcript.asked.connect(partial(_act, bench, view))
    transcript.menu_requested.connect(partial(_show_menu, view))
    view.completion.find_skills = partial(_skill_choices, bench, view)
    _hover_buttons(bench, view)


def typed_skill(bench: Workbench, name: str) -> str:
    """A space in front keeps the window from taking it for its own command of that name."""
    return f" /{name}" if name in bench.commands.commands else f"/{name}"


async def _skill_choices(bench: Workbench, view: Conversation) -> list[Choice]:
    skills = await view.session.extensions.skills() if view.session.extensions else []
    typed = partial(typed_skill, bench)
    return [
        Choice(f"/{one.name} {one.hint}".strip(), typed(one.name) + " " * bool(one.hint), one.description, one.kind)
        for one in skills
        if one.usable
    ]


def _act(bench: Workbench, view: Conversation, name: str, about: int | str) -> None:
    """Only the main window has room for a panel or a preview."""
    if bench.quick and view is bench.quick.conversation:
        bench.quick.move_to_main()
    if isinstance(about, int):
        move(bench, name, about)
    else:
        bench.dock.show_panel(Subagents)
        assert bench.dock.panel
        bench.dock.panel.point_at(about)


def _hover_buttons(bench: Workbench, view: Conversation) -> None:
    @cache
    def bar() -> MessageBar:
        from rolltop.ui.past.bar import MessageBar

        made = MessageBar(bench.theme, view.transcript.reader)
        made.asked.connect(view.transcript.asked)
        made.menu_requested.connect(view.transcript.menu_requested)
        return made

    def attend(entry: Entry | None, corner: QPoint) -> None:
        if entry and not view.session.running:
            bar().attend(entry, corner)
        elif bar.cache_info().currsize:
            bar().hide()

    view.transcript.attended.connect(attend)


def _show_menu(view: Conversation, id: int, place: QPoint) -> None:
    transcript = view.transcript
    items: dict[str, Callable[[], object]] = {"Copy": transcript.copy} if transcript.has_selection() else {}
    if (entry := view.session.entry(id)) and isinstance(entry.body, User | Assistant | ToolResult):
        items |= _message_items(view, entry)
    pop_up(view.pane.window(), place, items | {"Find…": transcript.open_find})


def _message_items(view: Conversation, entry: Entry) -> dict[str, Callable[[], object]]:
    session, transcript, id = view.session, view.transcript, entry.id
    pinned = id in session.pins()
    items: dict[str, Callable[[], object]] = {
        "Copy the message": lambda: QGuiApplication.clipboard().setText(entry.body.text),
        "Unpin" if pinned else "Pin": lambda: session.tell(SetPin(id, not pinned)),
    }
    if not pinned and transcript.is_unseen(id):
        items["Bring back into the context…"] = lambda: transcript.propose(BringBack((id,)))
    elif not pinned:
        items["Drop from the context…"] = lambda: transcript.propose(Drop((id,)))
    moves = ({"Edit and resend…": "edit"} if isinstance(entry.body, User) else {}) | MOVES
    return items | {title: partial(transcript.asked.emit, name, id) for title, name in moves.items()}
