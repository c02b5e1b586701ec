"""Asks an ACP editor's user a question: in a form where the editor has forms, and else by numbered options."""

import os

from acp import Client, schema

from rolltop.core.approvals import Approval, Decision
from rolltop.tools.mcp.forms import CANCELLED, DECLINED, fields_of

NO_FORMS = Decision("refuse", "The editor shows no forms.")


def has_form_for(approval: Approval, offered: schema.ElicitationCapabilities | None) -> bool:
    if offered is None or not (approval.choices or approval.form):
        return False
    return (offered.url if approval.form and approval.form.url else offered.form) is not None


async def ask_in_form(client: Client, session: str, card: str, approval: Approval) -> Decision:
    """Asks by ACP's elicitation. The model's own question gets a field for an answer in the user's words."""
    form, scope = approval.form, {"sessionId": session, "toolCallId": card}
    mode: schema.ElicitationUrlSessionMode | schema.ElicitationFormSessionMode
    if form and form.url:
        page = {"elicitationId": os.urandom(8).hex(), "url": form.url}
        mode = schema.ElicitationUrlSessionMode.model_validate(scope | page)
    else:
        own = {
            "choice": {"type": "string", "title": "Choose", "enum": list(approval.choices)},
            "words": {"type": "string", "title": "Or answer in your own words"},
        }
        wanted = {"requestedSchema": form.schema if form else {"type": "object", "properties": own}}
        mode = schema.ElicitationFormSessionMode.model_validate(scope | wanted)
    message = f"{approval.subject} asks: " * bool(form) + f"{approval.title}\n{approval.reason}".strip()
    reply = await client.create_elicitation(message, mode)
    if not isinstance(reply, schema.AcceptElicitationResponse):
        return DECLINED if reply.action == "decline" else CANCELLED
    values = reply.model_dump(mode="json").get("content") or {}
    if form:
        return Decision("once", values=values)
    return Decision("once", "\n".join(filter(None, (str(values.get(name) or "").strip() for name in own))))


def answers_by_option(approval: Approval) -> list[tuple[str, Decision]]:
    """Returns each answer that one click can give, with its label. A form that needs typing has none."""
    if approval.form is None:
        return [(text, Decision("once", text)) for text in approval.choices]
    match fields_of(approval.form.schema):
        case []:
            return [("I will open it" if approval.form.url else "Accept", Decision("once"))]
        case [only] if only.kind in ("boolean", "choice"):
            options: list[tuple[object, str]] = [*only.options.items()] or [(True, "Yes"), (False, "No")]
            return [(f"{only.title}: {text}", Decision("once", values={only.name: value})) for value, text in options]
    return []
