"""Names the review's scopes, and asks the user for one."""

from PySide6.QtWidgets import QWidget

from rolltop.agent.review.files import Scope
from rolltop.core.text import one_line
from rolltop.ui.review.state import ReviewState
from rolltop.ui.rewind.actions import prompt_choices
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import Chooser
from rolltop.workspace.worktrees.creation import bases

OTHER_BASE = "other"
EMPTY = {
    "session": "Nothing has changed. Ask for a change, and review here what the model's edits and commands did.",
    "turn": "This turn changed nothing. Choose another above, or the whole session.",
    "uncommitted": "Everything is committed. Choose the branch above to see its commits' changes.",
    "branch": "The branch does not differ from its base. Choose another base above.",
}


def scope_name(state: ReviewState) -> str:
    scope = state.scope
    if scope.kind == "turn":
        prompt = state.session.entry(scope.turn or 0)
        return f"Turn: {one_line(prompt.body.text, 60) if prompt else ''}"
    if scope.kind == "branch":
        return f"Branch against {(state.listing and state.listing.base) or scope.base or 'its base'}"
    return "The whole session" if scope.kind == "session" else "Uncommitted"


async def ask_scope(state: ReviewState, chooser: Chooser, anchor: QWidget) -> Scope | None:
    def choice(title: str, scope: Scope, icon: str, hint: str = "") -> ListChoice:
        current = (scope.kind, scope.turn) == (state.scope.kind, state.scope.turn)
        return ListChoice(title, scope, hint=hint, icon=icon, current=current)

    choices = [choice("The whole session", Scope(), "chat")]
    if repository := state.reader.repository:
        choices += [
            choice("Uncommitted", Scope("uncommitted"), "diff"),
            choice("The branch against its base", Scope("branch"), "branch"),
            ListChoice("The branch against another…", OTHER_BASE, icon="branch"),
        ]
    prompts = await prompt_choices(state.session)
    choices += [choice(f"Turn: {one.title}", Scope("turn", one.value), "clock", one.hint) for one in prompts]
    picked = await chooser.ask("Review", choices, anchor)
    if picked == OTHER_BASE and repository:
        names = [ListChoice(name, Scope("branch", base=name), icon="branch") for name in await bases(repository.git)]
        picked = await chooser.ask("Compare the branch with", names, anchor)
    return picked if isinstance(picked, Scope) else None
