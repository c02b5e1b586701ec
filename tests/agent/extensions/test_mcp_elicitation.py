import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rolltop.core.approvals import Decision
from rolltop.core.commands import Answer, Send, Stop
from rolltop.core.entries import ToolResult
from rolltop.core.errors import RolltopError
from rolltop.tools.mcp.forms import CANCELLED, DECLINED, fields_of, values_of
from tests.agent.extensions.test_mcp import listed, use
from tests.support.agent import bodies, do, until
from tests.support.extensions import put, result_of
from tests.support.offering_server import ENTRY
from tests.support.scripted import say

FIELDS = {
    "name": {"type": "string", "title": "Name", "minLength": 2},
    "age": {"type": "integer", "minimum": 1, "maximum": 150},
    "agree": {"type": "boolean", "default": True},
    "size": {"type": "string", "oneOf": [{"const": "s", "title": "Small"}, {"const": "l", "title": "Large"}]},
    "sides": {"type": "array", "items": {"type": "string", "enum": ["rice", "peas"]}, "maxItems": 1},
}
ORDER = {
    "message": "Your <b>order</b>?",
    "requestedSchema": {"type": "object", "properties": FIELDS, "required": ["name"]},
}
PAGE = {"mode": "url", "message": "Pay here", "url": "https://pay.example/now?id=1", "elicitationId": "1"}


@pytest.fixture(autouse=True)
def notes(home):
    put(home.servers, listed(notes=ENTRY))


async def asked(session, server, reply):
    server.script(reply, say("Done."))
    session.tell(Send("go"))
    return (await until(lambda: session.approvals))[0]


async def answered(session, question, decision):
    await do(session, Answer(question.call, decision))
    return bodies(session, ToolResult)[-1].text


async def test_a_form_is_answered_after_the_deadline_and_asked_again_if_wrong(open_sessions, session, server, project):
    await (await open_sessions.services.servers.for_folder(project)).servers[0].listed()
    open_sessions.services.settings.save({"extensions.mcp_seconds": 0.7})
    first = await asked(session, server, use("notes/ask", **ORDER))
    await asyncio.sleep(0.9)
    open_sessions.services.settings.save({"extensions.mcp_seconds": 60})
    session.tell(Answer(first.call, Decision("once", values={"name": "Al", "age": 200})))
    (second,) = await until(lambda: [one for one in session.approvals if one is not first])
    assert (second.subject, second.reason) == ("notes", "age takes at most 150.")
    text = await answered(session, second, Decision("once", values={"name": "Al", "age": "7", "sides": ["peas"]}))
    assert json.loads(text.split("\n")[0]) == {
        "action": "accept",
        "content": {"name": "Al", "age": 7, "sides": ["peas"]},
    }


async def test_declining_cancelling_and_stopping(session, server):
    for decision, action in ((DECLINED, "decline"), (CANCELLED, "cancel")):
        question = await asked(session, server, use("notes/ask", **ORDER))
        assert f'{{"action": "{action}"}}' in await answered(session, question, decision)
    await asked(session, server, use("notes/ask", **ORDER))
    await do(session, Stop())
    await until(lambda: not session.approvals)


async def test_only_a_web_page_is_offered(session, server):
    question = await asked(session, server, use("notes/refuse", elicitations=[PAGE]))
    assert question.form.url == PAGE["url"]
    assert "Call it again" in await answered(session, question, Decision("once"))
    for url in ("file:///notes.txt", "https://pay.example@other.example/", ""):
        assert '"decline"' in (await result_of(session, server, use("notes/ask", **PAGE | {"url": url}))).text


async def test_with_nobody_there_it_is_declined(start_app, project, server):
    text = (await result_of(start_app(attended=False).create(project), server, use("notes/ask", **ORDER))).text
    assert ('"decline"' in text, "order</b>? | Nobody can answer" in text) == (True, True)


@pytest.mark.parametrize(
    ("schema", "entered", "value"),
    [
        ({"type": "number"}, " 2.5 ", 2.5),
        ({"type": "integer"}, "12345678901234567890", 12345678901234567890),
        ({"anyOf": [{"type": "integer"}, {"type": "null"}]}, "0", 0),
        ({"type": "boolean"}, False, False),
        ({"type": "string", "format": "date-time"}, "2030-01-02 03:04Z", "2030-01-02T03:04:00+00:00"),
        *(({"type": "number"}, wrong, None) for wrong in ("1,5", "nan", True, "")),
        ({"type": "integer"}, "2.5", None),
        ({"type": "string", "format": "email"}, "me", None),
        ({"enum": ["a"], "enumNames": ["A"]}, "A", None),
        ({"type": "object"}, "{}", None),
    ],
)
def test_an_entry_is_sent_in_its_type_or_refused(schema, entered, value):
    sent = None
    with suppress(RolltopError):
        sent = values_of(fields_of({"properties": {"x": schema}, "required": ["x"]}), {"x": entered})["x"]
    assert (sent, type(sent)) == (value, type(value))


WORDS = st.sampled_from(["type", "enum", "anyOf", "const", "items", "minimum", "minLength", "format", "default"])
KINDS = st.sampled_from(["string", "integer", "number", "array", "boolean", "null", "date", "1"])
ANY = st.recursive(
    st.none() | st.integers() | st.floats() | KINDS, lambda of: st.lists(of) | st.dictionaries(WORDS, of)
)


@given(ANY, ANY)
def test_any_schema_and_entry_give_json_or_a_clear_error(schema, entered):
    with suppress(RolltopError):
        assert json.dumps(values_of(fields_of({"properties": {"x": schema}}), {"x": entered}), allow_nan=False)
