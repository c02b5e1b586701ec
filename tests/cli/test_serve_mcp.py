from functools import partial

from acp import schema, spawn_agent_process

from tests.agent.extensions.test_mcp import listed, use
from tests.agent.extensions.test_mcp_elicitation import ORDER, PAGE
from tests.cli.test_serve import Editor, with_editor  # noqa: F401
from tests.support.agent import until
from tests.support.extensions import everything, put
from tests.support.offering_server import ENTRY
from tests.support.scripted import call, say


def test_an_editor_gets_prompts_and_forms_or_else_options(with_editor, server, home, monkeypatch):  # noqa: F811
    put(home.servers, listed(notes=ENTRY))
    asked, contents = [], [{"name": "Al"}, {"words": "Both, please"}]

    async def create_elicitation(self, message, mode, **_):
        asked.append(message)
        return schema.AcceptElicitationResponse.model_validate({"action": "accept", "content": contents.pop(0)})

    monkeypatch.setattr(Editor, "create_elicitation", create_elicitation, raising=False)
    monkeypatch.setattr(
        "tests.cli.test_serve.spawn_agent_process", partial(spawn_agent_process, use_unstable_protocol=True)
    )
    server.script(use("notes/ask", **ORDER), use("notes/ask", **PAGE), say("Done."))
    server.script(use("notes/ask", **ORDER), call("ask", question="Which?", choices=["a", "b"]), say("Done."))

    async def scenario(editor):
        (command,) = (await until(lambda: editor.of("available_commands_update")))[0].available_commands
        assert command.model_dump(exclude_none=True)["input"] == {"hint": "<file> [tone]"}
        editor.answers.append("1")
        await editor.ask(f"/{command.name} a.py")
        forms = schema.ClientCapabilities.model_validate({"elicitation": {"form": {}}})
        await editor.agent.initialize(protocol_version=1, client_capabilities=forms)
        editor.id = (await editor.agent.new_session(cwd=editor.cwd, mcp_servers=[])).session_id
        await editor.ask("go")

    with_editor(scenario, "--mode", "full")
    assert asked == ["notes asks: Your <b>order</b>?", "Which?"]
    for text in ("Review a.py", "Nobody can answer", "opened its page", r"\"name\": \"Al\"", "answers: Both, please"):
        assert text in everything(server.requests)
