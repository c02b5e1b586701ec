import random
from pathlib import Path

import pytest

from rolltop.agent.claude_format.hook_definitions import EVENTS, parse_hooks
from rolltop.agent.claude_format.rules import RuleError, translate
from rolltop.agent.gate.rules import Rules
from rolltop.core.approvals import Decision
from rolltop.core.commands import Answer, Send
from rolltop.core.entries import ToolResult
from rolltop.workspace.denied import DeniedPaths
from rolltop.workspace.shell_syntax import parse
from tests.support.agent import bodies, until
from tests.support.claude_settings import put_settings, trust
from tests.support.extensions import everything, put, result_of, turn, warnings
from tests.support.git import make_repository
from tests.support.scripted import call, calls, say


@pytest.mark.parametrize(
    ("rule", "covered", "spared"),
    [
        ("Read(./.env)", ".env", "web/.env"),
        ("Read(.env)", "web/.env", "web/.envrc"),
        ("Read(*.pem)", "a/b/key.pem", "../key.pem"),
        ("Read(//**/*.pem)", "../key.pem", "key.pub"),
        ("Read(secrets/)", "web/secrets/a", "secrets.md"),
        ("Edit(/src/**/*.ts)", "src/a.ts", "web/src/a.ts"),
        ("Edit(src/**)", "src/deep/a.ts", "srcs/a.ts"),
        ("Write(**/*.{key,crt})", "a/b.crt", "a/b.txt"),
        ("Edit(./v?.sql)", "v1.sql", "w1.sql"),
        ("Edit(app/[id]/page.tsx)", "app/[id]/page.tsx", "app/home/page.tsx"),
    ],
)
def test_a_path_rule_covers_what_it_does_in_claude_code(project, rule, covered, spared):
    paths, rules = DeniedPaths(project), translate(rule, project, project, restricts=True)
    paths.rules = lambda: rules
    assert [bool(paths.writing((project / name).resolve())) for name in (covered, spared)] == [True, False]


@pytest.mark.parametrize(
    ("rule", "covered", "spared"),
    [
        ("Bash(npm run test:*)", "cd web && npm run test:unit", "npm run testify"),
        ("Bash(rm:*)", "rm", "rmdir a"),
        ("Bash(git * main)", "git push origin main", "git push"),
        ("Bash(make)", "make", "make all"),
    ],
)
def test_a_command_rule_covers_what_it_does_in_claude_code(rule, covered, spared):
    rules = Rules(translate(rule, Path(), Path(), restricts=True))
    assert [bool(rules.find_in_script("shell", parse(line))) for line in (covered, spared)] == [True, False]


def test_other_rules_translate():
    typed = ["WebFetch(domain:Docs.example)", "mcp__db", "mcp__db__drop_table", "Agent(Explore)", "Edit(src/**/*.ts)"]
    assert [translate(rule, Path(), Path(), restricts=False) for rule in typed] == [
        ["fetch:docs.example"],
        ["mcp:db/*"],
        ["mcp:db/drop_table"],
        ["agent:explore"],
        ["write:src/*.ts", "write:src/*/*.ts"],
    ]


def test_any_rule_is_translated_or_refused_and_any_table_of_hooks_is_read(project):
    dice = random.Random(7)
    pieces = [*"()*/?[]{},!~.: \\\0é", "**", "//", ":*", "a", "domain:"]

    def value(depth):
        if not depth or dice.random() < 0.2:
            return dice.choice([None, 1, -1, True, "", "ls", "(", "command", "\0"])
        keys = dice.sample(["hooks", "matcher", "command", "type", "timeout", "args", "if"], 3)
        return dice.choice([[value(depth - 1)], {key: value(depth - 1) for key in keys}])

    for _ in range(1000):
        rule = f"{dice.choice(['Read', 'Edit', 'Bash', 'WebFetch'])}({''.join(dice.choices(pieces, k=5))})"
        try:
            rules = translate(rule, project, project, restricts=True)
        except RuleError:
            continue
        paths = DeniedPaths(project)
        paths.rules = rules.copy
        assert rules and paths.writing(project / "a") in ("", *(rule.strip() for rule in rules))
        assert all(hook.command.strip() and hook.timeout > 0 for hook in parse_hooks({EVENTS[0]: value(3)})[0])


async def test_deny_rules_hold_at_once_and_those_that_cannot_are_reported(start_app, server, project):
    (project / ".git").mkdir()
    put(project / "web/private/plan.txt", "the plan")
    put_settings(project, {"permissions": {"deny": ["Read(/web/private/**)", "Bash(curl:*)", "Skill(deploy)"]}})
    session = start_app().create(project / "web")
    tried = (
        call("read", paths=["private/plan.txt"]),
        call("shell", command="true; curl -V"),
        call("search", pattern="pla"),
    )
    last = await turn(session, server, calls(*tried))
    assert [result.status for result in bodies(session, ToolResult)] == ["refused", "refused", "ok"]
    assert "the plan" not in everything(last)
    assert "These deny rules do not hold: Skill(deploy)" in warnings(session)[0]


async def test_allow_rules_wait_for_trust_and_end_when_they_change(start_app, server, project):
    session = start_app(attended=False, mode="ask").create(project)
    put_settings(project, {"permissions": {"allow": ["Bash(echo:*)"]}})
    assert (await result_of(session, server, call("shell", command="echo 1"))).status == "refused"
    trust(session)
    assert (await result_of(session, server, call("shell", command="echo 2"))).status == "ok"
    put_settings(project, {"permissions": {"allow": ["Bash"]}})
    assert (await result_of(session, server, call("shell", command="echo 3"))).status == "refused"


@pytest.mark.parametrize("mode", ["ask", "full"])
async def test_an_ask_rule_asks_once_in_any_mode_and_before_any_allow_rule(start_app, server, project, mode):
    session = start_app(mode=mode, allow=("shell:*",)).create(project)
    put(project / "notes.txt", "text")
    put_settings(project, {"permissions": {"ask": ["Bash(touch *)", "Edit(*.lock)", "Read(notes.txt)"]}})
    tried = call("shell", command="touch a"), call("write", path="b.lock", content="x"), call("read", paths="notes.txt")
    server.script(calls(*tried), say("Done."))
    session.tell(Send("go"))
    for subject, choice in (("touch a", "refuse"), ("b.lock", "once"), ("notes.txt", "refuse")):
        (approval,) = await until(lambda subject=subject: [a for a in session.approvals if a.subject == subject])
        session.tell(Answer(approval.call, Decision(choice)))
    await until(lambda: not session.running)
    assert [result.status for result in bodies(session, ToolResult)] == ["refused", "ok", "refused"]


async def test_the_projects_local_file_holds_in_its_worktree(open_sessions, server, project):
    make_repository(project, **{".gitignore": "*.local.json\n"})
    put_settings(project, {"permissions": {"deny": ["Edit(/a.txt)"]}}, "settings.local.json")
    session, _ = await open_sessions.create_in_worktree(project)
    assert (await result_of(session, server, call("write", path="a.txt", content="x"))).status == "refused"


async def test_a_broken_file_is_named_with_its_line(session, server, project):
    put(project / ".claude/settings.json", '{\n"permissions": {"deny": [Bash]}}')
    await turn(session, server)
    assert "(line 2, column 26). None of its rules or hooks holds." in warnings(session)[0]
