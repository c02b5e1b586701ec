"""Tells the user when a prompt's images cannot go to the model."""

from rolltop.agent.journal import Journal
from rolltop.core.entries import Notice


async def warn_of_unseen_images(journal: Journal, after_prompt: bool) -> None:
    state = journal.projection
    if not after_prompt or state.model is None or state.model.vision:
        return
    if next((message.images for message in reversed(state.messages) if message.entry == state.prompt), ()):
        title = f"{state.model.name} cannot see images, so it gets only the text. Choose a model that can."
        await journal.append(Notice(topic="warning", title=title))
