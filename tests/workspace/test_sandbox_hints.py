"""The hint about the sandbox appears when the sandbox was the cause, and only then."""

import asyncio
import os
import random
import socket
import subprocess
import sys

import pytest

from rolltop.workspace.sandbox.hints import CommandView, sandbox_hints
from tests.support.toolbox import sandboxed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These go by Linux's error messages")

CAUSED = {
    "touch ~/.local/bin/new; echo done": ".local/bin/new is read-only",
    "cd ~/.local/bin && touch new": "That path is read-only",
    "touch .git/index.lock || true": ".git is read-only for scripts and other programs",
    "touch .git/config.lock": "settings and hooks",
    "cat ~/notes/today": "notes/today is hidden",
    "cat ~/notes/today | wc -l": "notes/today is hidden",
    "ls ~/notes 2>/dev/null; true": "notes is hidden",
    "ls ~": "user is hidden",
    "cp log ~/notes/": "notes is hidden",
    "touch x; echo \"ENOENT: no such file or directory, mkdir '$HOME/.local/bin/a/b'\"": "bin/a/b is read-only",
    "touch x; git ls-remote ../user/notes; true": "notes is hidden",
    "wrapper": "notes/tool is hidden",
    "late; true": "notes/tool is hidden",
    "touch x; echo 'connect: Network is unreachable'": "the proxy",
}
NOT_CAUSED = [
    "nonesuch --version",
    "cat nonesuch",
    "cat ~/nonesuch /tmp/nonesuch",
    "exit 3",
    "ls -d . 2>/dev/null; echo HEAD~1 '~WORD' a..b",
    "cat log",
    "ls .; echo $HOME",
    "touch x; echo \"ENOENT: no such file or directory, mkdir '$PWD/a/b'\"",
    "touch x; echo 'run git stash first'",
    "touch x; grep -n Read-only log source.py; cat source.py",
    "touch x; echo ~/notes/today",
    "touch x; echo 'No matching distribution; you may be offline'; false",
    "touch x; echo 'kill: Operation not permitted'; false",
]


@pytest.fixture
async def bench(tmp_path, project, home, monkeypatch):
    user = tmp_path.resolve() / "user"
    files = {"notes/today": "", "notes/tool": "#!/bin/sh\n", ".local/bin/wrapper": f"#!/bin/sh\n{user}/notes/tool\n"}
    for name, text in files.items():
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / name).write_text(text)
        (user / name).chmod(0o755)
    (project / ".git").mkdir()
    (project / "log").write_text("cp: cannot create 'x': Read-only file system\n")
    (project / "source.py").write_text('assert "Read-only file system" in error\n')
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PATH", f"{user}/.local/bin:{os.environ['PATH']}")
    async with sandboxed(project, home) as bench:
        (user / ".local/bin/late").symlink_to(user / "notes/tool")
        yield bench


async def test_it_appears_when_the_sandbox_was_the_cause(bench):
    for command, hint in CAUSED.items():
        assert hint in (await bench.shell(command)).text.partition("[Sandbox: ")[2], command


async def test_it_does_not_appear_otherwise(bench):
    for command in NOT_CAUSED:
        assert "[Sandbox" not in (await bench.shell(command)).text, command


async def test_git_that_fails_quietly_or_names_no_path_is_explained(bench, project):
    commit = "git -c user.name=A -c user.email=a@example.com commit"
    subprocess.run(f"git init -q && git add . && {commit} -qm one", shell=True, cwd=project, check=True)
    result = await bench.shell("v=x; echo $v >> log; git stash; sh -c true; git stash pop; echo done")
    assert result.status == "ok" and "git stash did nothing" in result.text
    result = await bench.shell("sh -c 'echo new > x'; git hash-object -w x")
    assert "read-only for `git hash-object -w x`" in result.text and "outside=" not in result.text
    assert "git apply --cached" in result.text
    await bench.shell("git add x; echo more >> x; git diff x > /tmp/p")
    assert (await bench.shell("git apply --cached /tmp/p && git show :x")).text.split() == ["new", "more"]


async def test_a_deny_rule_is_named_as_the_cause_and_leaving_is_not_offered(bench, project):
    subprocess.run("git init -q; mkdir old sub; touch old/1.sql sub/k.pem", shell=True, cwd=project, check=True)
    bench.workspace.denied.rules = lambda: ("read:*.pem", "write:old/*")
    for command, hint in {
        "echo x >> old/1.sql": "forbids changing old/1.sql",
        "cd old && touch '2 b.sql'": "forbids changing old/",
        "mv old new": "forbids changing old",
        "cat sub/k.pem": "keeps sub/k.pem",
        "cd sub && wc k.pem": "keeps sub/k.pem",
    }.items():
        text = (await bench.shell(command)).text
        assert hint in text and "outside=" not in text, command
    assert "[Sandbox" not in (await bench.shell("cat old/nonesuch")).text


async def test_a_refused_port_is_blamed_only_if_the_machine_has_a_service_there(bench):
    async with await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0) as server:
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            ports = server.sockets[0].getsockname()[1], unused.getsockname()[1]
            served, free = [(await bench.shell(f"echo > /dev/tcp/127.0.0.1/{port}")).text for port in ports]
    assert f"port={ports[0]}" in served and "[Sandbox" not in free


def test_no_output_breaks_it_or_blames_a_sandbox_that_hides_nothing(project):
    errors = [": No such file or directory", ": command not found", "Connection refused", "Permission denied"]
    pieces = [
        *errors,
        *["/", "..", "~", "$HOME", "*", "\x00", "é", "'", "port=99999", "localhost:80", "/proc/1/root", "env:"],
        " ",
        "\n",
        "x" * 5000,
    ]
    view, generator = CommandView(project, {project: "write"}, {}, os.defpath, True, False, set), random.Random(7)
    for _ in range(200):
        command, output = ("".join(generator.choices(pieces, k=12)) for _ in range(2))
        assert sandbox_hints(command, output, True, view) == []


async def test_the_part_of_a_line_that_keeps_git_from_writing_is_named(bench, project):
    setup = "git init -q; git config user.name A; git config user.email a@example.com; git add .; git commit -qm one"
    subprocess.run(f"{setup}; git commit -qm two --allow-empty", shell=True, cwd=project, check=True)
    editor = "sed -i 1s/pick/edit/"
    for command, hint in {
        f"GIT_SEQUENCE_EDITOR='{editor}' git rebase -i HEAD~": "with GIT_SEQUENCE_EDITOR set",
        f"git -c sequence.editor='{editor}' rebase -i HEAD~": "--autosquash",
        'echo x >> log; save() { git add "$1"; }; save log': "in a shell function",
        f"EDITOR='{editor}' git rebase --autostash -i HEAD~": "with EDITOR set",
        "save() { git stash -q; }; save; true": "in a shell function",
        'g() { git "$@" 2>/dev/null; }; g add log; true': "in a shell function",
        "for f in log; do git add $f; done": "in a loop",
        "f=log; git add $f": "without variables",
    }.items():
        assert hint in (await bench.shell(command)).text.partition("[Sandbox: ")[2], command
    for command in (
        'touch x; g() { git "$@" 2>/dev/null; }; g status',
        "git clone -q . /tmp/copy; cd /tmp/copy; save() { git add . 2>/dev/null; }; save",
    ):
        assert "[Sandbox" not in (await bench.shell(command)).text, command
