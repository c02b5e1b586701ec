"""Switches between the versions of a prompt, each of which begins a timeline."""

from rolltop.core.commands import SwitchBranch
from rolltop.ui.rewind.actions import RewindActions


class VersionActions(RewindActions):
    async def version(self, entry: int) -> None:
        """Switches to the timeline of another version of a prompt, and keeps that prompt in view."""
        session = self._session
        if prompt := session.entry(entry):
            command = SwitchBranch(await session.rewinder.tip_of(entry))
            await self._offer("Switch to this version", "Switch", command, prompt.body.text)
            if self._view.session is session and entry in session.branch():
                self._view.transcript.jump_to(entry)

    async def step_version(self, step: int) -> None:
        """Switches from the nearest prompt that has versions, going up from the message in view."""
        versions, branch = await self._session.prompt_versions(), self._session.branch()
        message = self._view.transcript.current_entry()
        if not (edited := sorted(id for id in versions if id in branch)):
            self._view.pane.notices.inform("No prompt here has another version. An edit or a retry makes one.")
            return
        id = max((id for id in edited if not message or id <= message.id), default=edited[0])
        if 0 <= (place := versions[id].index(id) + step) < len(versions[id]):
            await self.version(versions[id][place])
