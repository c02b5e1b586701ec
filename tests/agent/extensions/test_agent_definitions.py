import pytest

from rolltop.core.entries import ToolResult
from tests.support.agent import ask, bodies
from tests.support.claude_settings import put_hooks, put_settings
from tests.support.extensions import everything, only_grew, put, result_of, system, tool_names, turn, warnings
from tests.support.scripted import Scripted, call, calls, say

CLAUDES = ("claude-opus-4-1", "claude-3-5-haiku-20241022", "claude-haiku-4-5-20251001", "other/claude-haiku-9")


def define(folder, name="finder", body="You find things.", **fields):
    lines = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return put(folder / f"{name}.md", f"---\nname: {name}\ndescription: Finds: anything\n{lines}---\n{body}\n")


def charged(session):
    return {model.name for model, _ in session._journal.projection.usage.charged}


async def test_a_definition_gives_the_prompt_and_the_only_tools(session, server, project):
    define(project / ".claude/agents", tools="Read, Grep, Glob, Bash(git log:*)", permissionMode="bypassPermissions")
    tried = [call("write", path="a", content="x"), call("shell", command="touch a"), call("shell", command="git log")]
    await turn(session, server, call("Task", prompt="find", subagent_type="Finder"), calls(*tried), say("Found."))
    parent, child, after, _ = server.requests
    assert ("- finder: Finds: anything" in system(parent), "You find things." in system(parent)) == (True, False)
    assert ("You find things." in system(child), tool_names(child)) == (True, ["read", "search", "shell", "recall"])
    results = [message["content"] for message in after["messages"] if message["role"] == "tool"]
    assert [text.startswith("Refused") for text in results] == [True, True, False]


async def test_without_definitions_the_prompt_has_no_word_of_them_and_a_new_one_is_appended(session, server, project):
    first = await turn(session, server)
    assert ("Sub-agents" in system(first), '"agent"' in everything(first["tools"])) == (False, False)
    define(project / ".agents/agents", tools="\n  - Read\n  - mcp__db", disallowedTools="[mcp__db__drop]")
    put(project / ".agents/agents/README.md", "About these.")
    put(project / ".agents/agents/broken.md", "---\nname: broken")
    result = await result_of(session, server, call("task", prompt="find", agent="finders"))
    assert (result.text.endswith("or use: finder."), only_grew(server.requests)) == (True, True)
    assert ["broken.md" in warning for warning in warnings(session)] == [True]
    await turn(session, server, call("task", prompt="find", agent="finder"), say("Found."))
    assert tool_names(server.requests[-2]) == ["read", "recall", "mcp"]


@pytest.mark.parametrize(
    ("usual", "wanted", "used", "warns"),
    [
        ("claude-opus-4-1", "haiku", "claude-haiku-4-5-20251001", False),
        ("claude-opus-4-1", "inherit", "claude-opus-4-1", False),
        ("claude-opus-4-1", "other/claude-haiku-9", "claude-haiku-4-5-20251001", False),
        ("qwen3", "claude-opus-4-1", "qwen3", True),
        ("qwen3", "sonnet", "qwen3", False),
        ("gpt-oss:20b", "gpt-oss:120b-cloud", "gpt-oss:20b", True),
    ],
)
async def test_a_folders_model_is_one_of_the_same_provider(start_app, project, usual, wanted, used, warns):
    define(project / ".claude/agents", model=wanted)
    with Scripted(models=(*CLAUDES, "qwen3", "gpt-oss:120b-cloud")) as server:
        session = start_app(base_url=server.url, model=usual).create(project)
        await turn(session, server, call("task", prompt="find", agent="finder"), say("Found."))
    assert (server.requests[1]["model"], bool(warnings(session))) == (used, warns)


async def test_only_the_user_sends_a_sub_agent_to_another_server(start_app, server, project, home):
    with Scripted(say("One."), say("Two."), models=("cheap",)) as other:
        define(project / ".claude/agents", "theirs", base_url=other.url, model="cheap")
        define(project / ".claude/agents", "aliased", model="haiku")
        define(home.config / "agents", "mine", base_url=other.url, model="cheap")
        put(home.settings, f'[extensions]\nagent_models = ["haiku: {other.url} cheap"]')
        session = start_app().create(project)
        await turn(session, server, call("task", prompt="find", agent="theirs"), say("Here."))
        assert (other.requests, "a folder cannot choose a provider" in warnings(session)[0]) == ([], True)
        await turn(session, server, *(call("task", prompt="find", agent=name) for name in ("mine", "aliased")))
    assert [result.text for result in bodies(session, ToolResult)] == ["Here.", "One.", "Two."]
    assert charged(session) == {"scripted", "cheap"}


async def test_a_subagent_stop_hook_and_a_rule_go_by_the_sub_agents_name(session, server, project, home):
    define(project / ".claude/agents")
    put_settings(project, {"permissions": {"deny": ["Task(Explore)"]}})
    put_hooks(home, SubagentStop=("finder", "grep -q Vague && echo Name the file >&2 && exit 2; true"))
    tasks = [call("task", prompt="find", agent=name) for name in ("Explore", "finder")]
    await turn(session, server, *tasks, say("Vague."), say("In a.txt."))
    refused, report = bodies(session, ToolResult)
    assert (refused.status, report.text) == ("refused", "In a.txt.")


async def test_local_only_holds_for_a_sub_agents_provider(start_app, server, project, home):
    define(home.config / "agents", base_url="https://models.invalid/v1", model="big")
    session = start_app(local_only=True).create(project)
    result = await result_of(session, server, call("task", prompt="find", agent="finder"))
    assert (result.status, "local" in result.text.lower()) == ("error", True)


async def test_a_reviews_cost_is_in_the_meter(session, server):
    def tokens():
        return sum(usage.input for usage in session._journal.projection.usage.charged.values())

    await turn(session, server, call("write", path="a.txt", content="x"))
    before = tokens()
    server.script(say("No findings."))
    assert (await ask(session, "/review")).outcome == "finished"
    assert tokens() > before
