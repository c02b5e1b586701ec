"""Local models, the doctor, and what a session may send and spend. Each dialog is imported when it is opened."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from rolltop.core.errors import RolltopError
from rolltop.core.models import ModelChoice
from rolltop.core.prices import dollars
from rolltop.providers.border import local_only_folders
from rolltop.providers.presets import LOCAL
from rolltop.ui.choices import Choice
from rolltop.ui.commands.registry import Command
from rolltop.ui.controls import Pill
from rolltop.ui.dialogs import accepted, ask_text
from rolltop.ui.navigator import folder_of
from rolltop.ui.tasks import spawn

if TYPE_CHECKING:
    from rolltop.providers.accounts import Accounts
    from rolltop.ui.accounts.models import ModelsDialog
    from rolltop.ui.workbench import Workbench

MEANING = (
    "Local-only is on: models, fetch and MCP over HTTP reach only this machine. "
    "It does not hold back commands that run outside the sandbox, or MCP servers that are programs."
)
SCOPES = {
    "off": ("Off", "Hosted models and the web can be reached"),
    "folder": ("In this folder", "Its sessions reach only this machine"),
    "everywhere": ("Everywhere", "All sessions, and downloads too"),
}


def models_dialog(bench: Workbench, accounts: Accounts) -> ModelsDialog:
    from rolltop.ui.accounts.models import ModelsDialog

    async def use(choice: ModelChoice) -> None:
        await bench.models.adopt(bench.session, choice)
        bench.guide.hide()

    async def forget(name: str) -> None:
        if (bench.preferences.current.provider, bench.preferences.current.model) == (LOCAL, name):
            await bench.preferences.save({"provider": None, "model": None})

    dialog = ModelsDialog(bench.theme, accounts, bench.frame)
    dialog.chosen.connect(lambda choice: spawn(use(choice)))
    dialog.removed.connect(lambda name: spawn(forget(name)))
    dialog.told.connect(bench.frame.pane.notices.inform)
    return dialog


def show_models(bench: Workbench) -> None:
    if bench.effects.settings_known():  # a file that was never read may forbid downloads
        bench.models_dialog.enter()


async def doctor(bench: Workbench) -> None:
    from rolltop.ui.accounts.doctor import DoctorDialog

    if bench.effects.settings_known():
        session = bench.session
        dialog = DoctorDialog(bench.theme, bench.desk.services, session.choice, folder_of(session), bench.frame)
        dialog.check()
        await accepted(dialog)


async def ledger(bench: Workbench) -> None:
    from rolltop.ui.accounts.ledger import LedgerDialog

    dialog = LedgerDialog(bench.theme, bench.desk.services.store, bench.session.id, bench.frame)
    dialog.refresh()
    await accepted(dialog)


def local_scope(bench: Workbench) -> str:
    settings = bench.preferences.current
    if settings.local_only:
        return "everywhere"
    return "folder" if local_only_folders(settings, bench.session.record.workspace) else "off"


async def pick_local_only(bench: Workbench, typed: str) -> None:
    workspace, now = bench.session.record.workspace, local_scope(bench)
    scopes = [scope for scope in SCOPES if workspace or scope != "folder"]
    choices = [Choice(SCOPES[scope][0], scope, SCOPES[scope][1], current=scope == now) for scope in scopes]
    scope = {"on": scopes[1]}.get(typed.lower(), typed.lower()) or await bench.chooser.ask("Local-only", choices)
    if scope and scope not in scopes:
        raise RolltopError(f"{typed!r} is not a choice. Use one of: {', '.join(scopes)}.")
    if scope:
        await _set_scope(bench, scope, workspace)


async def _set_scope(bench: Workbench, scope: str, workspace: str) -> None:
    settings, notices = bench.preferences.current, bench.frame.pane.notices
    folders, covering = settings.privacy.local_only_folders, local_only_folders(settings, workspace)
    if scope == "off":
        folders = tuple(folder for folder in folders if folder not in covering)
    elif scope == "folder" and not covering:
        folders = (*folders, workspace)
    await bench.preferences.save(
        {"local_only": scope == "everywhere" or None, "privacy.local_only_folders": folders or None}
    )
    notices.dismiss(MEANING)
    if scope != "off":
        notices.inform(MEANING)
    elif set(covering) - {workspace}:
        notices.inform(f"Local-only is now off for all of {', '.join(covering)}.")


def show_local_only(bench: Workbench) -> None:
    """A sign in the status line, for as long as it is on."""
    sign = Pill(bench.theme, "shield", "Local only", opens=False)
    sign.say("Local only", MEANING)
    sign.clicked.connect(lambda: bench.commands.run("local-only"))
    bench.frame.pane.status.gauges.insertWidget(0, sign)
    sign.hide()
    for changed in (bench.navigator.shown, bench.preferences.changed):
        changed.connect(lambda *_: sign.setVisible(local_scope(bench) != "off"))


async def set_limit(bench: Workbench, typed: str) -> None:
    session = bench.session
    spent, limit = dollars(await session.spending.spent()), session.spending.limit
    question = f"This session has spent {spent}. Stop it at how many US dollars?"
    answer = typed or await ask_text(bench.frame, question, f"{limit:g}" if limit else "none", "Set the limit")
    if answer is not None:
        amount = _amount(answer)
        session.keep(spending_limit=amount)
        now = f"stops at {dollars(amount)}" if amount else "has no spending limit"
        bench.frame.pane.notices.inform(f"This session {now}. It has spent {spent}.")


def _amount(typed: str) -> float:
    """0 is no limit, so a typed 0, which someone may mean as "spend nothing", is refused."""
    if typed.lower() in ("", "none", "off"):
        return 0
    try:
        amount = float(typed.strip("$ "))
    except ValueError:
        amount = 0
    if not 0 < amount < math.inf:
        raise RolltopError(f"{typed!r} is not a limit. Give dollars, as in /limit 2.50, or /limit none.")
    return amount


COMMANDS = (
    Command("models", "Local models…", show_models, "Model", "Ctrl+Shift+G"),
    Command("doctor", "Doctor: check the model, the sandbox and the store…", doctor, "Model", "Ctrl+Shift+H"),
    Command("local-only", "Local-only…", pick_local_only, "Model", "Ctrl+Shift+Y", "scope"),
    Command("ledger", "What left this machine…", ledger, "Model", "Ctrl+Shift+J"),
    Command("limit", "Spending limit…", set_limit, "Model", "Ctrl+Shift+B", "dollars"),
)
