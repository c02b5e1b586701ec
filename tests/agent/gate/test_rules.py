"""Deny rules, rules for leaving the sandbox, and rules for hosts."""

import asyncio
import json

import pytest

from rolltop.agent.gate.gate import CallGate
from rolltop.agent.gate.hosts import loopback_ports
from rolltop.agent.gate.rules import Rules
from rolltop.core.entries import ToolResult
from rolltop.core.settings import Settings
from rolltop.tools.tool import RefusedError
from rolltop.workspace.denied import DeniedPaths
from tests.support.agent import ask, bodies
from tests.support.git import git, make_repository, use_husky, write_script
from tests.support.scripted import call, say
from tests.support.toolbox import opened
from tests.support.toolbox import sandboxed as in_sandbox
from tests.support.trees import plant


@pytest.fixture
async def bench(project, home):
    async with in_sandbox(project, home) as bench:
        yield bench


@pytest.mark.parametrize(
    "command",
    [
        *("git push", "true && git  'push' x", "echo $(git push)", "for i in 1; do git push; done", "A=1 git push"),
        *("/usr/bin/git push", "git -C . -c a.b=c push", "env -u X timeout 5 git push", "bash -lc 'cd . && git push'"),
        *(
            "echo x | xargs git push",
            "eval git push",
            "sh <<E\ngit push\nE",
            "find . -exec git push {} ;",
            "git push '",
        ),
    ],
)
async def test_a_denied_command_is_found_anywhere_in_full_mode_too(project, home, command):
    async with opened(project, home, "full", allow=["shell:*"]) as bench:
        bench.denied = ["shell:git push *"]
        result = await bench.shell(command)
        assert result.status == "refused" and "shell:git push *" in result.text and not bench.changes
        assert (await bench.shell("echo git push")).status == "ok"


@pytest.mark.parametrize(
    ("pattern", "covered", "free"),
    [
        ("secrets/*", "secrets/a/b", "secrets2/a"),
        ("./secrets/", "secrets/a", "src/secrets"),
        ("*.pem", "a/b.pem", "a/b.pem.txt"),
        ("**/keys/*", "keys/a", "monkeys/a"),
        ("link/*", "secrets/a", "link2/a"),
        ("a[1]?", "a[1]?", "a1x"),
        ("../*.txt", "../x.txt", "x.md"),
    ],
)
def test_what_a_denied_path_covers(project, pattern, covered, free):
    (project / "link").symlink_to("secrets")
    denied = DeniedPaths(project)
    denied.rules = lambda: [f"read:{pattern}"]
    assert denied.writing((project / covered).resolve()) == f"read:{pattern}" and not denied.reading(project / free)


@pytest.mark.parametrize("mode", ["auto", "full"])
async def test_denied_paths_are_closed_to_every_tool(bench, project, mode):
    plant(project, {"private/a": "needle\n", "deep/b.txt": "needle\n", "fixed/c": "same\n", "open": "needle\n"})
    bench.mode, bench.allowed = mode, ["read:*", "write:*", "read:private/a"]
    bench.denied = ["read:private/*", "read:*.txt", "write:fixed/*"]
    for name, arguments in [
        ("read", {"paths": ["private/a"]}),
        ("edit", {"path": "deep/b.txt", "old": "needle", "new": "x"}),
        ("write", {"path": "fixed/new", "content": ""}),
    ]:
        assert "deny rule" in (await bench.call(name, **arguments)).text
    assert (await bench.call("search", pattern="needle")).text.count("needle") == 1
    for command in ("cat private/a", "cat deep/*", "echo x >fixed/c", "rm -r fixed", "touch fixed/new"):
        result = await bench.shell(command)
        assert result.status != "ok" and "needle" not in result.text
    assert (await bench.shell("cat fixed/c")).text == "same\n" and not bench.asked


async def test_in_the_sandbox_no_command_gets_around_a_denied_path(bench, project):
    plant(project, {"deep/er/key": "needle\n", "other": ""})
    make_repository(project)
    bench.denied = ["read:deep/er/*"]
    await bench.shell("mv deep moved; ln deep/er/key hard; cp -r deep copy")
    assert "needle" not in (await bench.shell("grep -r needle . --exclude-dir=.git")).text
    await bench.shell("git add -A")
    assert "deep/er/key" in git(project, "ls-files")


async def test_git_passes_over_an_untracked_file_that_is_hidden(bench, project):
    make_repository(project)
    plant(project, {"sub/k [1].pem": "key", "new": ""})
    bench.denied = ["read:*.pem"]
    assert (await bench.shell("git add -A")).status == "ok" and git(project, "ls-files").split() == ["a", "b", "new"]


async def test_denying_outside_keeps_commands_in_the_sandbox_in_full_mode(bench, project):
    bench.mode, bench.denied = "full", ["outside:*"]
    await bench.shell("touch in ../out")
    assert (project / "in").exists() and not (project.parent / "out").exists()
    assert (await bench.shell("true", outside="why")).status == "refused"


def test_the_flag_adds_to_the_settings_deny_rules(rolltop, server, project, home):
    home.settings.write_text('deny = ["write:a"]\n')
    server.script(*(call("write", path=name, content="") for name in "abc"), say("Done."))
    rolltop.run("--mode", "full", "--deny", "write:b", "Go")
    assert [path.name for path in project.iterdir()] == ["c"]


async def test_the_wildcard_permits_leaving_and_a_named_rule_causes_it(bench, project):
    bench.allowed, made = ["outside:*"], project.parent / "made"
    assert "outside the sandbox" not in (await bench.shell("touch ../made 2>/dev/null; true")).text
    assert not made.exists()
    assert "Ran outside the sandbox" in (await bench.shell("touch ../made", outside="why")).text and made.exists()
    bench.allowed = ["outside:rm *"]
    assert "Ran outside the sandbox" in (await bench.shell("cd . && rm ../made | tail -5")).text and not made.exists()
    assert not bench.asked


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git add -A && git commit -m 'x'", ["git add *", "git commit *"]),
        ("npm run build -- --watch", ["npm run build *"]),
        ("python -m pytest -q", ["python -m pytest *"]),
        (".venv/bin/pip install x", [".venv/bin/pip install *"]),
        (".venv/bin/python3.12 -m pip install -e .", [".venv/bin/python3.12 -m pip install *"]),
        ("cd web && npm install 2>&1 | grep -v 'npm warn' | tail -5", ["npm install *"]),
        ("npm install | tail -5 /etc/passwd", ["npm install *", "tail *"]),
        ("cd .. && ./gradlew test", ["cd ..", "./gradlew test *"]),
        ("git -c core.pager=x log", ["git -c core.pager=x log"]),
        ("python tool.py", ["python tool.py"]),
        ("rm -rf *", []),
        ("echo $(date)", []),
    ],
)
async def test_what_always_would_allow(project, home, command, rules):
    async with opened(project, home, "ask") as bench:
        await bench.shell(command)
        assert list(bench.asked[0].rules) == [f"shell:{rule}" for rule in rules]
        gate = CallGate("", bench.toolbox.paths, lambda: Settings(allow=bench.asked[0].rules), bench, bench)
        await asyncio.gather(gate.command(command), return_exceptions=True)
        assert len(bench.asked) == (1 if rules else 2)


def package(**scripts):
    return json.dumps({"name": "app", "version": "1.0.0", "scripts": scripts})


@pytest.fixture
def app(project):
    scripts = package(postinstall="node tools/setup.js", lint="sh lint.sh", other="true")
    plant(project, {"package.json": scripts, "tools/setup.js": "require('./more')", "tools/more.js": "", "lint.sh": ""})
    use_husky(make_repository(project))
    (project / ".husky/pre-commit").write_text("test -e x || : npm run lint\n")
    write_script(project / "deploy", ". ./lint.sh")
    return project


COMMIT, INSTALL = "git commit --allow-empty -m x", "npm install --version"


@pytest.mark.parametrize(
    ("command", "change", "named"),
    [
        (COMMIT, "echo : >>.husky/pre-commit", ".husky/pre-commit"),
        (COMMIT, "echo : >.husky/_/post-commit", ".husky/_/post-commit"),
        (COMMIT, "echo : >lint.sh", "lint.sh"),
        (COMMIT, "sed -i 's/sh lint.sh/true/' package.json", "package.json"),
        (INSTALL, "sed -i 's/node tools/sh tools/' package.json", "package.json"),
        (INSTALL, "echo 1 >tools/more.js", "tools/more.js"),
        (INSTALL, "echo script-shell=./x >.npmrc", ".npmrc"),
        ("./deploy", "echo : >lint.sh", "lint.sh"),
        (COMMIT, "echo two >a; echo 1 >tools/more.js", ""),
        (INSTALL, 'sed -i \'s/"true"/"false"/; s/1.0.0/1.0.1/\' package.json; echo : >lint.sh', ""),
    ],
)
async def test_a_rule_asks_again_when_the_agent_has_changed_what_would_run(
    app, sandboxed, start_app, server, command, change, named
):
    server.script(call("shell", command=change), say("Changed."), call("shell", command=command), say("Ran."))
    await ask(sandboxed, "Change")
    rules = ["outside:git commit *", "outside:npm install *", "outside:./deploy"]
    later = start_app(attended=False, mode="auto", allow=rules).create(app)
    await ask(later, "Run")
    result = bodies(later, ToolResult)[0]
    assert (result.status == "refused") == bool(named) and (f"rights: {named}." in result.text) == bool(named)


async def test_a_change_is_shown_and_approved_once(app, bench):
    async def before_agent(paths):
        return {hook: b"true\n"}

    hook, bench.workspace.before_agent = app / ".husky/pre-commit", before_agent
    bench.allowed, bench.answers = ["outside:git commit *"], ["once"]
    assert [(await bench.shell(COMMIT)).status for _ in "12"] == ["ok", "ok"] and len(bench.asked) == 1
    assert "+test -e x" in bench.asked[0].diffs[0].patch
    hook.write_text("false\n")
    assert (await bench.shell(COMMIT)).status == "refused"


def gate_of(bench):
    return CallGate("call", bench.toolbox.paths, lambda: Settings(allow=bench.allowed, deny=bench.denied), bench, bench)


async def reaches(gate, name, port=443, address=""):
    try:
        await gate.host(name, port, "a command", address)
    except RefusedError:
        return False
    return True


async def test_a_host_is_allowed_for_a_command_a_workspace_or_everywhere(project, home):
    async with opened(project, home) as bench:
        bench.answers, gate = ["once", "always", "everywhere", "refuse"], gate_of(bench)
        names = [f"{letter}.example" for letter in "abcd"]
        assert await asyncio.gather(*(reaches(gate, name) for name in names * 2)) == [True, True, True, False] * 2
        assert (len(bench.asked), bench.remembered, bench.everywhere) == (4, ["host:b.example"], ["host:c.example"])
        assert [await reaches(gate_of(bench), name) for name in names] == [False, True, True, False]
        with pytest.raises(RefusedError, match=r"takes a rule host:d\.example"):
            await gate.host("d.example", 443, "a command")


@pytest.mark.parametrize(
    ("rule", "name", "address", "allowed"),
    [
        ("host:*.Packages.example", "FILES.packages.example.", "", True),
        ("host:*.packages.example", "evilpackages.example", "", False),
        ("host:packages.example:8443", "packages.example", "", False),
        ("host:*", "denied.example", "", False),
        ("host:*", "10.0.0.5", "", False),
        ("host:*", "localhost", "", False),
        ("host:packages.example", "packages.example", "192.168.1.9", False),
        ("host:192.168.*", "packages.example", "::ffff:192.168.1.9", True),
        ("host:localhost:443", "packages.example", "::1", True),
    ],
)
async def test_what_a_host_rule_covers(project, home, rule, name, address, allowed):
    async with opened(project, home, allow=[rule]) as bench:
        bench.denied = ["host:denied.*"]
        assert await reaches(gate_of(bench), name, address=address) == allowed


def test_rules_open_this_machines_ports():
    allowed = Rules(["port:5432", "port:99999", "host:localhost:3000", "host:127.0.0.1", "host:localhost.example"])
    assert loopback_ports(allowed, Rules([])) == {5432, 3000, 0}
    assert loopback_ports(allowed, Rules(["port:3*"])) == {5432}


async def test_the_home_folders_hidden_files_are_outside_a_workspace_that_is_home(project, home, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    plant(project, {".config/gh/hosts.yml": "login\n", "notes": "mine\n"})
    async with opened(project, home, allow=["write:*", "read:*"]) as bench:
        assert (await bench.call("read", paths=[".config/gh/hosts.yml"])).status == "refused"
        for name in (".ssh/authorized_keys", ".bashrc"):
            assert "hidden files" in (await bench.call("write", path=name, content="x")).text
        assert (await bench.call("write", path="new", content="x")).status == "ok"
