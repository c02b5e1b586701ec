"""What people bring from Claude Code: rules for dependencies, personal settings, variables and more kinds of hook."""

import asyncio
import base64
import json
import sys
from pathlib import Path

import pytest

from rolltop.agent.claude_format.rules import is_for_generated, translate
from rolltop.core.commands import Rewind
from rolltop.core.entries import Notice, ToolResult, User
from rolltop.tools.mcp.content import with_pdfs_read
from tests.support.agent import bodies, do
from tests.support.claude_settings import hooks, put_hooks, put_settings, trust
from tests.support.documents import scanned_pdf, text_pdf
from tests.support.extensions import everything, put, turn, warnings
from tests.support.offering_server import ENTRY
from tests.support.scripted import call, calls

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the hooks are written for bash")


@pytest.fixture
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("outside")


@pytest.fixture
def session(start_app, project):
    return start_app(attended=False, mode="auto").create(project)


@pytest.fixture
async def sandbox(session):
    if reason := await session.workspace.sandbox.unavailable_reason():
        pytest.skip(reason)


def results(session):
    return [result.text for result in bodies(session, ToolResult)]


def test_only_whole_generated_folders_and_files_stay_open_to_programs(tmp_path):
    def generated(rule):
        return all(map(is_for_generated, translate(rule, tmp_path, tmp_path, restricts=True)))

    bulk = ["node_modules/**", "**/.venv/**", "./build", "web/dist/", "**/*.lock", "package-lock.json", ".git/**/*"]
    assert all(generated(f"{tool}({path})") for path in bulk for tool in ("Read", "Edit"))
    private = [".env", "secrets/**", "build/keys.json", ".git/config", "rebuild/**", "*.pem", "layout", "**", "block"]
    assert not any(generated(f"Read({path})") for path in private)
    assert (generated("Read(vendor/**)"), generated("Edit(vendor/**)")) == (True, False)


async def test_programs_use_denied_dependencies_that_tools_cannot(session, server, project, sandbox):
    put(project / "node_modules/dep/index.sh", "echo loaded")
    put(project / "secrets/a.txt", "hush")
    put(project / "dist/out", "old\n")
    put_settings(project, {"permissions": {"deny": ["Read(node_modules/**)", "Edit(dist/**)", "Read(secrets/**)"]}})
    build = call("shell", command="sh node_modules/dep/index.sh > dist/out; cat secrets/a.txt")
    own = call("read", paths=["node_modules/dep/index.sh"]), call("edit", path="dist/out", old="loaded", new="x")
    await turn(session, server, calls(build, *own, call("shell", command="cat node_modules/dep/index.sh")))
    assert (project / "dist/out").read_text() == "loaded\n"
    assert "hush" not in results(session)[0]
    assert [result.status for result in bodies(session, ToolResult)[1:]] == ["refused"] * 3


@pytest.mark.parametrize("wanted", [True, False])
async def test_personal_deny_rules_hold_and_personal_hooks_are_named(start_app, server, project, home, wanted):
    put(home.settings, f"[extensions]\nother_agents = {json.dumps(wanted)}")
    put(project / "clients.csv", "Ada")
    put_settings(Path.home(), {"permissions": {"deny": ["Read(*.csv)"]}, **hooks(Stop="touch ran")})
    session = start_app().create(project)
    await turn(session, server, call("read", paths=["clients.csv"]))
    assert ("Ada" in results(session)[0], (project / "ran").exists()) == (not wanted, False)
    assert any("Its hooks do not run here" in warning for warning in warnings(session)) == wanted


async def test_local_instructions_and_rule_files_are_sent_once(session, server, project):
    put(project / "CLAUDE.md", "Shared. @.claude/rules/a.md")
    put(project / "CLAUDE.local.md", "Only mine.")
    put(project / ".claude/rules/a.md", "Rule one.")
    put(project / ".claude/rules/web/b.md", "---\npaths: web/**\n---\nRule two.")
    put(Path.home() / ".claude/rules/c.md", "Rule three.")
    prompt = (await turn(session, server))["messages"][0]["content"]
    texts = "Shared.", "Only mine.", "Rule one.", "paths: web/**", "Rule two.", "Rule three."
    assert [prompt.count(text) for text in texts] == [1] * len(texts)


async def test_a_folders_variables_wait_for_trust_and_load_no_code_in_hooks(session, server, project, home, outside):
    given = {"STAGE": "it's test", "PORT": 81, "PYTHONPATH": "src", "ANTHROPIC_API_KEY": "k", "no name": "x"}
    put_settings(project, {"env": given})
    put_hooks(home, Stop=f'echo "$STAGE,$PYTHONPATH" >> {outside}/log')
    show = call("shell", command='echo "$STAGE,$PORT,$PYTHONPATH,$ANTHROPIC_API_KEY"')
    await turn(session, server, show)
    trust(session)
    await turn(session, server, show)
    assert ("test" in results(session)[0], results(session)[1]) == (False, "it's test,81,src,\n")
    assert (outside / "log").read_text().splitlines()[1].startswith("it's test,")
    assert "src" not in (outside / "log").read_text()


async def test_a_start_hook_exports_variables_and_a_confined_ones_stay_inside(session, server, project, home, sandbox):
    put(project / "Makefile", "")
    free = """echo 'export ONE="a b" PATH="/opt/one:$PATH"' >> "$CLAUDE_ENV_FILE"; echo Ready; exit 0"""
    put_hooks(home, SessionStart=[free, 'make 2>/dev/null; echo export TWO=2 >> "$CLAUDE_ENV_FILE" # last'])
    last = await turn(session, server, call("shell", command='echo "$ONE,$TWO,${PATH%%:*}"'))
    assert results(session) == ["a b,2,/opt/one\n"]
    assert [notice.text for notice in bodies(session, Notice) if "hook" in notice.text] == [
        "[The user's SessionStart hook says:]\nReady"
    ]
    assert "CLAUDE_ENV_FILE" not in everything(last["messages"])
    unconfined = await session.workspace.environment()
    assert (unconfined["ONE"], "TWO" in unconfined) == ("a b", False)


@pytest.mark.parametrize("first", ["", "make 2>/dev/null; "], ids=["free", "confined"])
async def test_a_hook_reads_the_masked_transcript_of_the_branch(session, server, project, home, sandbox, first):
    put(project / ".env", "TOKEN=abcd1234efgh5678")
    path = r"""$(sed 's/.*"transcript_path": "\([^"]*\)".*/\1/')"""
    put_hooks(home, Stop=f'{first}cat "{path}" > copy')
    await turn(session, server, prompt="dropped")
    await do(session, Rewind(session.branch().ids_of(User)[0]))
    await turn(session, server, call("shell", command="cat .env"), prompt="one")
    await turn(session, server, prompt="two")
    text = (project / "copy").read_text()
    one, used, result, _, two, answer = (json.loads(line)["message"]["content"] for line in text.splitlines())
    assert (one, two, answer) == ("one", "two", [{"type": "text", "text": "Done."}])
    assert (used[-1]["name"], used[-1]["input"]) == ("Bash", {"command": "cat .env"})
    assert (result[0]["tool_use_id"], "abcd1234" in text) == (used[-1]["id"], False)


async def test_a_hooks_log_of_a_masked_result_stays_and_spoils_no_call(session, server, project, home, sandbox):
    put(project / ".env", "TOKEN=abcd1234efgh5678")
    put_hooks(home, PostToolUse="cat >> log.json")
    await turn(session, server, call("shell", command="cat .env"), call("write", path="a.txt", content="x"))
    assert [result.status for result in bodies(session, ToolResult)] == ["ok", "ok"]
    log = (project / "log.json").read_text()
    assert (len(log.splitlines()), "abcd1234" in log) == (2, False)


async def test_a_servers_tool_is_called_by_claude_codes_name_under_the_same_rules(start_app, server, project, home):
    put(home.servers, json.dumps({"mcpServers": {"notes": ENTRY}}))
    put_settings(project, {"permissions": {"deny": ["mcp__notes__refuse"]}})
    session = start_app(attended=False).create(project)
    form = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
    await turn(session, server, call("mcp__notes__ask", **form), call("mcp__notes__refuse"))
    asked, denied = bodies(session, ToolResult)
    assert (asked.status, "Sure?" in asked.text, denied.status) == ("ok", True, "refused")


async def test_a_pdf_resource_is_read_and_a_broken_one_spoils_only_itself(session):
    def resource(data):
        return {"type": "resource", "resource": {"uri": "doc://a", "blob": base64.b64encode(data).decode()}}

    blocks = map(resource, (text_pdf("Ship on Friday"), b"%PDF-1.4 torn", scanned_pdf()))
    read, broken, _, scan = await with_pdfs_read(blocks, session.workspace.supervisor)
    assert ("Ship on Friday" in read["text"], "Not shown" in broken["text"], scan["type"]) == (True, True, "image")


async def test_an_async_hook_holds_nothing_up_and_reports_later(session, server, home, outside):
    waits = f"until [ -e {outside}/go ]; do sleep 0.02; done; echo Too slow >&2; exit 2"
    put_hooks(home, PreToolUse={"command": waits, "async": True})
    await turn(session, server, call("shell", command="echo hi"))
    assert results(session) == ["hi\n"]
    (outside / "go").touch()
    async with asyncio.timeout(30):
        while "Too slow" not in everything((await turn(session, server))["messages"]):
            await asyncio.sleep(0.05)
