"""A line that mixes git with other programs works as in a terminal, though only git can write in `.git`."""

import random
import subprocess

import pytest

from rolltop.workspace.shell_sequence import steps_of
from tests.agent.gate.test_local_git import COMMIT, MESSAGE, bench, repository, succeeds  # noqa: F401
from tests.support.git import git, write_script

# ruff: noqa: F811


async def test_tests_then_commit(bench, repository):
    write_script(repository / "sub/test", "test -f ../a && echo $VENV passed")
    write_script(repository / ".venv/bin/activate", "export VENV=active")
    line = f"source .venv/bin/activate && cd sub && ./test 2>&1 | tail -1 && git add test && {COMMIT} -q && ./test"
    assert await succeeds(bench, line) == "active passed\nactive passed\n"
    assert git(repository, "show", "--format=%B", "--name-only").endswith("sub/test")
    assert git(repository, "log", "-1", "--format=%B") == MESSAGE


async def test_a_line_that_edits_with_sed_is_divided_unless_it_names_a_secret(bench, repository):
    await succeeds(bench, "sed -i s/one/two/ a && git commit -qam Second")
    assert git(repository, "show", "HEAD:a") == "two"
    (repository / ".env").write_text("TOKEN=abcdef123456\n")
    await bench.shell("cp .en? copy && base64 copy && git tag made")
    assert not git(repository, "tag")


async def test_a_worktree_in_a_script_is_pointed_to_a_clone_which_works(bench):
    assert "git clone . /tmp/" in (await bench.shell("sh -c 'git worktree add --detach /tmp/other'")).text
    await succeeds(bench, "git clone -q . /tmp/other && cd /tmp/other && git bisect start && sh -c 'git tag made'")


@pytest.mark.parametrize(
    ("line", "tags", "code"),
    [
        ("set -e; sh -c 'exit 3' || echo $?; git tag yes", "yes", 0),
        ("set -o pipefail; sh -c 'exit 3' | tail -1 && git tag no; git tag yes", "yes", 0),
        ("set -euo pipefail\nsh -c true\ngit tag yes\nsh -c 'exit 3' | cat\ngit tag no", "yes", 3),
        (
            "set -e; sh -c 'exit 3' && git tag no; sh -c 'exit 4' || git tag yes; (false; sh -c true); git tag z",
            "yes",
            1,
        ),
    ],
)
async def test_options_that_a_line_sets_hold_as_in_bash(bench, repository, line, tags, code):
    assert ((await bench.shell(line)).summary, git(repository, "tag")) == (f"exit {code}", tags)


async def test_a_failure_skips_what_bash_would(bench, repository):
    (repository / "a").write_text("two\n")
    result = await bench.shell("sh -c 'exit 3' && git commit -am no")
    assert (result.summary, result.status) == ("exit 3", "error") and git(repository, "log", "--format=%s") == "First"
    result = await bench.shell("git stash -q && sh -c 'cat a; exit 4'; echo was $?\ngit stash pop -q # back")
    assert result.text == "one\n[Exit code 4]\nwas 4\n" and (repository / "a").read_text() == "two\n"


async def test_the_model_hears_what_was_not_run(bench, repository):
    result = await bench.shell("git tag one; sh -c 'sleep 9' && git tag two", timeout=0.5)
    assert result.summary == "timed out" and "The rest was not run: && git tag two" in result.text
    assert "two" not in git(repository, "tag")


@pytest.mark.parametrize(
    "line",
    [
        "x=1; git tag $x",
        "export A=b && git tag a",
        "set -x; make; git tag a",
        "set -e; ! make; git tag a",
        "make & git tag a",
        "cd $HOME && git tag a",
        "if true; then cd sub; fi; git tag a",
        "make || exit 1; git tag a",
        "make | tail; echo ${PIPESTATUS[0]}",
        "true || cat <<EOF && git tag a\nx\nEOF",
        "make && && git tag a",
    ],
)
def test_a_line_whose_parts_share_a_shell_is_not_divided(line):
    assert steps_of(line) == []


def test_steps_print_what_bash_prints():
    rng = random.Random(4)
    parts = [
        "echo a",
        "false",
        "! true",
        "echo 'b && c' 2>&1 | cat",
        "(cd /; false || echo d)",
        "echo e >&2",
        "echo é\\ ",
    ]
    parts += ['echo "$(echo f; echo g)"', "{ echo h; false; }", "[[ -n a && -z b ]]", "A=b printenv A", "echo '#'"]
    joints = [" && ", " || ", "; ", "\n", " &&\n  ", " \\\n && ", " # why\n", " && # why\n"]

    def run(line):
        done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
        return done.stdout, done.returncode

    divided = 0
    for _ in range(60):
        line = "".join(rng.choice(parts) + rng.choice(joints) for _ in range(3)) + rng.choice([*parts, "cat <<E\n;\nE"])
        printed, code = "", 0
        for step in (steps := steps_of(line)):
            more, code = run(step.source) if step.runs_after(code) else ("", code)
            printed += more
        assert not steps or (printed, code) == run(line), line
        divided += len(steps) == 4
    assert divided > 45
