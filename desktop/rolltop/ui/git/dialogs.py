"""The dialogs that ask for a commit's message, show git's own words, and follow a worktree's set-up script."""

import asyncio
from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox, QWidget

from rolltop.agent.gate.changed_scripts import ChangedScripts
from rolltop.agent.masking import masked_printout
from rolltop.agent.worktrees.set_up import SCRIPT, SetUpScript
from rolltop.core.approvals import Approval, Decision
from rolltop.core.errors import RolltopError
from rolltop.core.text import counted, fenced, first_few
from rolltop.ui.widgets.controls import SubmitField, button, label, set_caption
from rolltop.ui.widgets.dialogs import ConfirmDialog, accepted
from rolltop.ui.widgets.layouts import column, framed
from rolltop.ui.widgets.log_view import LogView
from rolltop.ui.widgets.theme import Theme
from rolltop.workspace.user_git import GitRefusedError
from rolltop.workspace.workspace import Workspace
from rolltop.workspace.worktrees.pulling import needs_pull
from rolltop.workspace.worktrees.records import Worktree

WIDTH, COLUMNS, MOST_LISTED = 620, 64, 200
HAND_OVER = "Hand to the model"


class GitDialog(ConfirmDialog):
    """A confirmation with a sentence and further widgets, wide enough for git's output."""

    def __init__(
        self, parent: QWidget, title: str, about: str, verb: str, *parts: QWidget, loses: bool = False
    ) -> None:
        body = framed(column(label(about, "dim", wrap=True), *parts, gap=10))
        super().__init__(parent, title, body, verb, loses)
        width = min(WIDTH, parent.width() - 40) if parts else self.width()
        self.resize(width, self.heightForWidth(width))
        (self.no if loses else self.yes).setFocus()


class MessageDialog(GitDialog):
    """Asks for the message of a commit. Enter accepts it, unless it is empty."""

    def __init__(self, parent: QWidget, title: str, about: str, verb: str, message: str, *parts: QWidget) -> None:
        field = SubmitField("Commit message")
        field.setProperty("look", "field")
        field.setPlainText(message)
        field.setFixedHeight(110)
        super().__init__(parent, title, about, verb, field, *parts)
        self.field = field
        field.submitted.connect(self.yes.click)
        field.textChanged.connect(lambda: self.yes.setEnabled(bool(self.message)))
        field.setFocus()

    @property
    def message(self) -> str:
        return self.field.toPlainText().strip()


class CommitDialog(MessageDialog):
    def __init__(
        self, theme: Theme, parent: QWidget, branch: str, message: str, changes: Sequence[str], staged: Sequence[str]
    ) -> None:
        files, only_staged = _log(theme, "Files to commit", ""), QCheckBox("Only what is staged")

        def list_files() -> None:
            listed = staged if only_staged.isChecked() else changes
            more = [f"and {len(listed) - MOST_LISTED:,} more"] * (len(listed) > MOST_LISTED)
            files.setPlainText("\n".join([*map(_described, listed[:MOST_LISTED]), *more]))
            set_caption(self.yes, f"Commit {counted(len(listed), 'file')}" if listed else "Commit")

        about = "The commit is made in your name, and your hooks run. Shift+Enter starts a new line."
        super().__init__(parent, f"Commit on {branch}", about, "Commit", message, files, only_staged)
        self.only_staged = only_staged
        only_staged.setVisible(bool(staged))
        only_staged.setChecked(bool(staged))
        only_staged.toggled.connect(list_files)
        list_files()


def changed_hooks_dialog(theme: Theme, parent: QWidget, changed: ChangedScripts) -> GitDialog:
    diffs = _log(theme, "The changes", "\n".join(f"{diff.path}\n{diff.patch}" for diff in changed.diffs), 190)
    about = f"The agent has changed what git's hooks run, with all your rights: {first_few(changed.labels)}."
    return GitDialog(parent, "Run the changed hooks?", about, "Run them", diffs, loses=True)


class RefusalDialog(GitDialog):
    """Shows git's words. It is accepted to hand them to the model, or to pull if that is what a push lacks."""

    def __init__(self, theme: Theme, parent: QWidget, refusal: GitRefusedError) -> None:
        self.wants_pull = needs_pull(refusal)
        why = "The remote has commits that this branch lacks. Pull them, and then push again. " * self.wants_pull
        words, verb = _log(theme, "Git's output", refusal.words, 190), "Pull" if self.wants_pull else HAND_OVER
        super().__init__(parent, refusal.summary, f"{why}This is the output, as it was printed:", verb, words)
        set_caption(self.no, "Close")
        if self.wants_pull:
            self.add_button(button(HAND_OVER, self._hand_over))

    def _hand_over(self) -> None:
        self.wants_pull = False
        self.accept()


async def prompt_about(refusal: GitRefusedError, workspace: Workspace) -> str:
    """A prompt with git's words, masked, that asks the model to mend the cause."""
    masked = await masked_printout(refusal.words, "git", workspace)
    return f"{refusal.summary}\n\n{fenced(masked[-8000:])}\n\n{refusal.advice}".strip()


async def set_up(theme: Theme, parent: QWidget, script: SetUpScript, worktree: Worktree) -> None:
    """Runs the script with its output in view. If it fails in the sandbox, the user may trust it."""
    failure = await _run_in_view(theme, parent, script, worktree)
    if failure and not script.trusted:
        about = (
            "The set-up did not finish. Outside the sandbox, the script below and all that it starts have your rights. "
            "It is trusted until it changes."
        )
        parts = _log(theme, "Why it failed", failure), _log(theme, "The script", script.text)
        dialog = GitDialog(parent, "Set up outside the sandbox?", about, "Trust and run", *parts, loses=True)
        set_caption(dialog.no, "Go on without")
        if not await accepted(dialog):
            return
        await script.trust()
        failure = await _run_in_view(theme, parent, script, worktree)
    if failure:
        raise RolltopError(failure)


async def _run_in_view(theme: Theme, parent: QWidget, script: SetUpScript, worktree: Worktree) -> str:
    """Returns why the script failed, or nothing if it succeeded or was skipped."""
    output = _log(theme, "Output", "", 190)
    about = f"{SCRIPT} is running{'' if script.trusted else ' in the sandbox'}. Esc skips it."
    dialog = GitDialog(parent, "Setting up the worktree", about, "", output)
    dialog.yes.hide()
    dialog.yes.setEnabled(False)
    set_caption(dialog.no, "Skip")
    dialog.no.setAutoDefault(False)
    dialog.setFocus()  # on the button, a space in a prompt that is typed too early would skip the set-up

    async def ask(approval: Approval) -> Decision:
        question = GitDialog(dialog, approval.title, f"{approval.reason} The project remembers this.", "Allow")
        return Decision("always" if await accepted(question) else "refuse")

    def finish(task: asyncio.Task[None]) -> None:
        dialog.accept()

    running = asyncio.create_task(script.run(worktree, output.show_output, ask))
    running.add_done_callback(finish)
    try:
        await accepted(dialog)
    finally:
        running.remove_done_callback(finish)
        running.cancel()
        await asyncio.wait([running])
    return "" if running.cancelled() else str(running.exception() or "")


def _described(change: str) -> str:
    """Puts a line of `git status --short` in words."""
    kind = "deleted" if "D" in change[:2] else "new" if change[0] in "A?" else "changed"
    return f"{kind:<8} {change[3:]}"


def _log(theme: Theme, name: str, text: str, height: int = 120) -> LogView:
    """A box of that height, or a lower one for a short text."""
    view = LogView(theme, name)
    view.setPlainText(text)
    lines = sum(len(line) // COLUMNS + 1 for line in text.split("\n"))
    view.setFixedHeight(min(height, (lines + 2) * view.fontMetrics().lineSpacing() + 8) if text else height)
    return view
