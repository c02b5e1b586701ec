"""What a line that is run a part at a time keeps between its parts, and says when it is cut short."""

import pytest

from rolltop.workspace.shell_sequence import steps_of
from tests.agent.gate.test_local_git import bench, repository, succeeds  # noqa: F401
from tests.support.agent import ask
from tests.support.git import git, write_script
from tests.support.scripted import call, say

# ruff: noqa: F811


@pytest.mark.parametrize("allowed", [[], ["shell:*"]])
async def test_a_refused_last_part_does_not_hide_that_the_others_ran(bench, repository, allowed):
    bench.allowed = allowed
    result = await bench.shell("echo more >> a && git commit -qam More && git push")
    assert result.status != "ok" and "Nothing was run" not in result.text
    assert "That was `git push`. These parts have already run: `echo more >> a`, `git commit -qam More`." in result.text


async def test_a_line_with_sed_or_a_settings_file_is_divided_unless_it_could_show_a_secret(bench, repository):
    await succeeds(bench, "sed -i s/one/two/ a && touch pyproject.toml && git add a pyproject.toml && git commit -qm x")
    assert not git(repository, "status", "-s") and git(repository, "log", "-1", "--format=%s") == "x"
    (repository / ".env").write_text("TOKEN=Zq8vB2nXk4LmP7wRt5Yc\n")
    assert (await bench.shell("cp .env copy && git add a && base64 copy")).status == "refused"
    assert not (repository / "copy").exists()
    bench.asked.clear()
    await succeeds(bench, "echo .env >> .gitignore && git add .gitignore")


async def test_a_line_can_leave_a_folder_that_it_has_deleted(bench, repository):
    line = "mkdir sub && cd sub && rm -r ../sub && cd .. && touch c && git add c; false; echo ${?}"
    assert (await bench.shell(line)).text.endswith("]\n1\n") and git(repository, "status", "-s") == "A  c"


@pytest.mark.parametrize("line", ["echo $((n = 4)); git tag a; echo $n", "[[ a =~ a ]]; echo $BASH_REMATCH; git tag a"])
def test_a_variable_that_is_set_in_passing_keeps_the_line_whole(line):
    assert steps_of(line) == []


@pytest.mark.parametrize(
    ("line", "state"),
    [
        ("git switch none && ./test.sh", "unchecked"),
        ("./test.sh && git switch none", "unchecked"),
        ("git tag a && ./test.sh 1", "failed"),
    ],
)
async def test_the_verdict_does_not_blame_the_tests_for_git(sandboxed, server, repository, line, state):
    write_script(repository / "test.sh", "exit ${1:-0}")
    server.script(call("write", path="new", content="text"), call("shell", command=line), say("Done."))
    assert (await ask(sandboxed, "go")).verdict.state == state
