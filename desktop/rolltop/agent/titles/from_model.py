"""Asks a hosted model for a session's title, in one small request that is apart from the conversation."""

import re
from contextlib import aclosing, suppress

from msgspec.structs import replace

from rolltop.agent.journal import Journal
from rolltop.agent.prompt import prompt_text
from rolltop.agent.services import Services
from rolltop.agent.spending import SpendingLimit
from rolltop.context.tokens import tokens
from rolltop.core.egress import sending_for
from rolltop.core.entries import Assistant, Setup
from rolltop.core.errors import RolltopError
from rolltop.core.events import ReasoningDelta, TextDelta
from rolltop.core.models import Model, Usage
from rolltop.core.requests import Message, Request
from rolltop.core.text import on_screen, well_formed
from rolltop.providers.http.addresses import is_private
from rolltop.providers.streaming import Timeouts
from rolltop.store.sessions import TITLE_REQUEST, new_record

QUOTED, LONGEST_REPLY, LONGEST_TITLE, MOST_WORDS = 1200, 2000, 60, 9  # all but the last in characters
AT_MOST = Usage(input=800, output=500)
DEAREST = 0.05  # US dollars, for a request of that size
ONE_TRY = Timeouts(first_token=30, between_tokens=30, attempts=1, attempts_if_never_reached=1, waits_offline=False)
_WRAPPING = re.compile(r"^[#*\s]*(?:title\W*:)?[\s*\"“«]*|[\s*\"”».。]*$", re.IGNORECASE)


async def name_session(journal: Journal, spending: SpendingLimit, services: Services) -> None:
    """Gives an untitled session the model's title, if asking is cheap and allowed. It is asked once, whatever comes."""
    store, state = services.store, journal.projection
    record = replace(new_record(""), id=TITLE_REQUEST + journal.session, owner=journal.session)
    # The model is sent nothing that it has not seen already.
    prompt = next((message.text for message in state.messages if message.role == "user"), "")
    if not (prompt and state.setup and _is_hosted(state.setup.model)) or store.sessions.get(record.id):
        return
    model = replace(state.setup.model, thinking="off")
    setup = Setup(text=prompt_text("title"), model=model, choice=state.setup.choice)
    with suppress(RolltopError, OSError), sending_for(journal.sender):  # the title from the prompt stays
        if not await _is_affordable(model, spending):
            return
        if not await journal.in_order(lambda: store.sessions.add_owned(record)):
            return
        asking = Message(0, "user", f"<request>\n{prompt[:QUOTED]}\n</request>")
        reply = await _ask(services, Request(record.id, setup, [asking]))

        def keep() -> None:
            with store.database.transaction():
                if store.sessions.get(record.id) is None:  # deleted meanwhile
                    return
                for body in (setup, Assistant(usage=reply.usage)):  # as a sub-agent's log, it counts towards the limit
                    store.log(record.id).append(body)
                if title := "" if reply.cut else title_in(reply.text):
                    store.sessions.suggest_title(journal.session, title)

        await journal.in_order(keep)


def title_in(reply: str) -> str:
    """Returns the title in a reply, or "" if the model has answered the request instead."""
    line = on_screen(well_formed(reply)).strip()
    title = " ".join(_WRAPPING.sub("", line[: LONGEST_TITLE * 2].replace("`", "")).split())
    fits = "\n" not in line and len(title) <= LONGEST_TITLE and title.count(" ") < MOST_WORDS
    return title if fits and title.isprintable() else ""


def _is_hosted(model: Model) -> bool:
    """A server of the user's own may keep only one conversation's cache, which a title would push out."""
    return bool(model.remote_host) or not (model.local or model.self_hosted or is_private(model.base_url))


async def _is_affordable(model: Model, spending: SpendingLimit) -> bool:
    tiers = await spending.prices_of(model)
    cost, limit = tiers[0].charge(AT_MOST) if tiers else DEAREST, spending.limit
    return cost <= DEAREST and (limit is None or await spending.spent() + cost <= limit)


async def _ask(services: Services, request: Request) -> Assistant:
    """A reply that runs on is cut off, and its usage is then estimated."""
    written = ""
    async with aclosing(services.providers.connect(request.setup.model, ONE_TRY).stream(request)) as stream:
        async for item in stream:
            if isinstance(item, Assistant):
                return item
            written += item.text if isinstance(item, TextDelta | ReasoningDelta) else ""
            if len(written) > LONGEST_REPLY:
                break
    return Assistant(cut=True, usage=Usage(input=AT_MOST.input, output=tokens(written)))
