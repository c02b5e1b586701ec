"""Commands that move among a session's prompts."""

import asyncio
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import partial

from rolltop.agent.session import Session
from rolltop.core.text import first_line
from rolltop.ui.commands.registry import CommandGroup, UiCommand
from rolltop.ui.widgets.choice_list import ListChoice
from rolltop.ui.widgets.chooser import MOST_CHOICES
from rolltop.ui.widgets.formatting import age


@dataclass
class OutlineCommands(CommandGroup):
    def commands(self) -> list[UiCommand]:
        return [
            UiCommand("outline", "Outline of the prompts…", self._show_outline, "Transcript", "Ctrl+;"),
            UiCommand("previous-prompt", "Previous prompt", partial(self._step, -1), "Transcript", "Ctrl+Alt+PgUp"),
            UiCommand("next-prompt", "Next prompt", partial(self._step, 1), "Transcript", "Ctrl+Alt+PgDown"),
        ]

    async def _show_outline(self) -> None:
        session, transcript = self.session, self.conversation.transcript
        choices = await asyncio.to_thread(_outline, session, transcript.rail.entry_in_view())
        if not choices:
            self.notices.inform("There is no prompt yet. The outline lists those that you send.")
        elif session is self.session and (id := await self.chooser.ask("Go to a prompt", choices)):
            transcript.jump_to(id)

    def _step(self, step: int) -> None:
        transcript = self.conversation.transcript
        prompts, here = transcript.rail.prompts, transcript.rail.entry_in_view()
        place = bisect_right(prompts, here) if step > 0 else bisect_left(prompts, here) - 1
        if place >= len(prompts) or not prompts:
            transcript.scroll_to_end()
        else:
            transcript.jump_to(prompts[max(0, place)])


def _outline(session: Session, in_view: int) -> list[ListChoice]:
    """Lists the prompts in order. The chooser shows only so many until one types, so they start near that in view."""
    prompts = sorted((one.id, first_line(one.body.text, 200), one.ts) for one in session.branch().prompts())
    here = max(0, bisect_right(prompts, in_view, key=lambda prompt: prompt[0]) - 1)
    choices = [
        ListChoice(f"{place + 1}.  {text or '(image)'}", id, hint=age(ts), current=place == here)
        for place, (id, text, ts) in enumerate(prompts)
    ]
    start = max(0, min(here - MOST_CHOICES // 2, len(choices) - MOST_CHOICES))
    return choices[start:] + choices[:start]
