"""Puts an MCP server's questions to the user during a tool call: a form to fill in, or a web page to open."""

import re
from collections.abc import Callable
from typing import Any

from rolltop.core.approvals import Approval, Form
from rolltop.core.errors import RolltopError
from rolltop.core.text import one_line
from rolltop.tools.mcp.forms import CANCELLED, DECLINED, fields_of, values_of
from rolltop.tools.tool import ToolContext

LONGEST_MESSAGE, MOST_TRIES = 2000, 5
# No user name, backslash or letter outside ASCII, by which an address could pass for another.
_WEB_ADDRESS = re.compile(r"https?://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::\d+)?(?:[/?#][!-\[\]-~]{0,4000})?", re.I | re.A)


class Elicitation:
    """Answers one call's elicitation requests. `notes` tell the model what was asked, and none of what was entered."""

    def __init__(self, server: str, call: ToolContext, mask: Callable[[str], str]) -> None:
        self._server, self._call, self._mask = server, call, mask
        self.notes: list[str] = []

    async def answer(self, asked: dict[str, Any]) -> dict[str, Any]:
        message = self._mask(asked["message"].strip())[:LONGEST_MESSAGE]
        form = Form(asked.get("requestedSchema", {}), asked.get("url", ""))
        try:
            if "url" in asked and not _WEB_ADDRESS.fullmatch(form.url):
                raise RolltopError("its address is not a plain http or https one")
            result, outcome = await self._ask(message, form)
        except RolltopError as error:
            result, outcome = {"action": "decline"}, f"It was declined, since {error}."
        self.notes.append(f"[{self._server} asked the user: {one_line(message, 300)} | {outcome}]")
        return result

    async def _ask(self, message: str, form: Form) -> tuple[dict[str, Any], str]:
        fields, fault = fields_of(form.schema), ""
        for _ in range(MOST_TRIES):  # the window checks the values itself, but an editor may not
            decision = await self._call.host.ask(Approval(self._call.id, message, self._server, fault, form=form))
            if decision == CANCELLED:
                return {"action": "cancel"}, "The user closed the question."
            if decision.choice == "refuse":
                return {
                    "action": "decline"
                }, "The user declined." if decision == DECLINED else "Nobody can answer here."
            if form.url:
                return {"action": "accept"}, "The user opened its page."
            try:
                return {"action": "accept", "content": values_of(fields, decision.values)}, "The user answered."
            except RolltopError as error:
                fault = str(error)
        raise RolltopError("no answer fitted its form")
