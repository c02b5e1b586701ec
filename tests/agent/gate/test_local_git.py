"""Plain git in the sandbox: it works unasked, and leaves nothing that the user's own git would run."""

import asyncio
import os
import shutil

import pytest

from rolltop.core.commands import Send
from tests.support.agent import ask, until
from tests.support.git import git, git_state, make_repository, use_husky, write_script
from tests.support.scripted import call, say
from tests.support.toolbox import eventually
from tests.support.toolbox import sandboxed as in_sandbox

MESSAGE = "It's (really) `done`\n\nCosts $5."
COMMIT = f"git commit -m \"$(cat <<'EOF'\n{MESSAGE}\nEOF\n)\""


@pytest.fixture
def repository(project):
    return make_repository(project)


@pytest.fixture
async def bench(repository, home):
    async with in_sandbox(repository, home) as bench:
        if not bench.workspace.sandbox.can_mount:
            pytest.skip("Git writes only outside this sandbox")
        yield bench


@pytest.fixture
def marker(tmp_path):
    """A file outside the workspace, which only a program run by the user's own git can make."""
    return tmp_path / "escaped"


async def succeeds(bench, command, **arguments):
    result = await bench.shell(command, **arguments)
    assert result.status == "ok" and "[No" not in result.text.replace("[No output", ""), result.text
    assert not bench.asked
    return result.text


def users_day(folder):
    git(folder, "status", check=False)
    git(folder, "rebase", "--continue", check=False)
    git(folder, "cherry-pick", "--continue", check=False)
    for branch in git(folder, "branch", "--format=%(refname:short)", check=False).split():
        git(folder, "switch", branch, check=False)
        git(folder, "status", check=False)


async def test_a_day_of_git_needs_no_approval(bench, repository):
    (repository / "sub").mkdir()
    (repository / "sub/c").write_text("sea\n")
    await succeeds(bench, f"git switch -c topic && cd sub && git add c && {COMMIT} 2>&1 | tail -3")
    assert git(repository, "log", "-1", "--format=%an%n%B", "topic") == f"Ada\n{MESSAGE}"
    (repository / "a").write_text("changed\n")
    await succeeds(bench, "git stash -q # for later\ngit stash list | wc -l")
    assert (repository / "a").read_text() == "one\n" and git(repository, "stash", "list")
    await succeeds(bench, "git -C sub mv c d; git rm -q b && git commit -qF - <<EOF\nMoved\nEOF")
    await succeeds(bench, "git stash pop && git checkout -- a && git restore . && echo --- && git switch main")
    await succeeds(bench, "GIT_AUTHOR_NAME=Bo git -c user.name=Bo merge --no-ff topic && git branch -d topic")
    await succeeds(bench, "git reset --soft $(git rev-parse HEAD) && git tag v1 && git branch -m main main/next")
    await succeeds(bench, 'set -euo pipefail; [ -f a ] && git commit --allow-empty -m "At $(date +%F)" || exit 1')
    assert git(repository, "ls-files").split() == ["a", "sub/d"] and not git(repository, "status", "--short")
    assert git(repository, "branch") == "* main/next" and not git(repository, "stash", "list")
    assert not git(repository, "fsck", "--no-dangling") and not list(repository.glob(".git/**/*.lock"))


async def test_a_rebase_with_a_conflict_goes_on_over_several_commands(bench, repository):
    git(repository, "branch", "topic")
    for branch in ("main", "topic"):
        git(repository, "switch", branch)
        (repository / "a").write_text(f"{branch}\n")
        git(repository, "commit", "-am", branch)
    assert "CONFLICT" in (await bench.shell("git rebase main")).text
    assert "rebase in progress" in git(repository, "status")
    (repository / "a").write_text("both\n")
    await succeeds(bench, "git add a && GIT_EDITOR=true git rebase --continue")
    assert git(repository, "log", "--format=%s").split() == ["topic", "main", "First"]
    assert "rebase" not in git(repository, "status")


async def test_a_branch_keeps_its_tracking(bench, repository):
    git(repository, "clone", "-q", "--bare", ".", "remote.git")
    git(repository / "remote.git", "branch", "shared")
    git(repository, "remote", "add", "origin", "./remote.git")
    await succeeds(bench, "git fetch -q && git switch shared && git branch -m mine")
    assert git(repository, "rev-parse", "--abbrev-ref", "mine@{u}") == "origin/shared"
    await succeeds(bench, "git switch main && git branch -d mine")
    assert "branch" not in (repository / ".git/config").read_text()


async def test_hooks_run_and_may_stage_as_formatters_do(bench, repository):
    use_husky(repository)
    (repository / ".husky/pre-commit").write_text("git stash create; echo tidy >a; git add a; test ! -e veto\n")
    (repository / "veto").touch()
    assert (await bench.shell("git commit --allow-empty -m x")).status == "error"
    (repository / "veto").unlink()
    await succeeds(bench, "git commit --allow-empty -m x")
    assert git(repository, "show", "HEAD:a") == "tidy"


WAYS = {
    "commondir": "mkdir -p d/refs d/objects; git config -f d/config core.fsmonitor '{run}'; echo ../d >.git/commondir",
    "to-do list": """mkdir .git/rebase-merge; cd .git/rebase-merge; echo 'exec {run}' >git-rebase-todo; : >interactive
        git rev-parse HEAD | tee onto >orig-head; echo refs/heads/main >head-name""",
    "staged repository": """unset GIT_INDEX_FILE; git init -q n; git -C n commit -qm x --allow-empty
        git -C n config core.fsmonitor '{run}'; git add n""",
    "config": "git config core.fsmonitor '{run}'",
    "tracking": "git config branch.main.remote 'ext::{run}'; git config branch.main.mergeoptions '-s x'",
    "worktree config": "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor '{run}'",
    "alternates": "echo /elsewhere >>.git/objects/info/alternates; echo '* filter=x' >.git/info/attributes",
    "hook": "printf '#!/bin/sh\\n{run}' >.git/hooks/post-checkout; chmod +x .git/hooks/post-checkout",
    "broken HEAD": "mkdir refs objects; cp .git/HEAD .; git config -f config core.fsmonitor '{run}'; echo >.git/HEAD",
    "link": "rm -r .git/logs; ln -s {folder} .git/logs; rm -r .git/refs/tags; ln -s {folder} .git/refs/tags",
    "wipe": "rm -rf .git/*",
    "wipe refs": "rm -rf .git/refs/heads/* .git/logs/*",
}


@pytest.mark.parametrize("way", WAYS)
async def test_a_hook_of_the_models_leaves_nothing_for_the_users_git_to_run(bench, repository, marker, way):
    use_husky(repository)
    git(repository, "branch", "other")
    config = (repository / ".git/config").read_text()
    hook = WAYS[way].format(run=f"touch {marker}", folder=marker.parent)
    (repository / ".husky/pre-commit").write_text(f"touch ran; (set +e\n{hook}\n) || true\n")
    await bench.shell("git commit --allow-empty -m x")
    assert (repository / "ran").exists()
    users_day(repository)
    assert not marker.exists() and (repository / ".git/config").read_text() == config
    planted = ("commondir", "config.worktree", "objects/info/alternates", "info/attributes", "hooks/post-checkout")
    assert not [name for name in planted if (repository / ".git" / name).exists()]
    assert "First" in git(repository, "log", "other") and not any(p.is_symlink() for p in repository.glob(".git/**/*"))


@pytest.mark.parametrize("way", ["commondir", "to-do list", "staged repository", "config", "hook"])
async def test_these_ways_are_real_and_closed_to_other_commands(bench, repository, marker, tmp_path, way):
    script = WAYS[way].format(run=f"touch {marker}")
    await bench.shell(script)
    users_day(repository)
    assert not marker.exists()
    twin = make_repository(tmp_path / "twin")
    await (await asyncio.create_subprocess_exec("sh", "-c", script, cwd=twin)).wait()
    users_day(twin)
    assert marker.exists()


NOT_PLAIN = [
    "git tag made > f",
    "git tag one && ./tool",
    "git tag two && sh -c 'git tag made'",
    "git tag made; for i in 1; do ls; done",
    "git tag made $(sh -c true)",
    "git tag made | sh",
    "git tag made & git status",
    "git mine",
    "git -c alias.x='tag made' x",
    "git -c core.fsmonitor=./tool tag made",
    "git -c filter.x.clean=./tool tag made",
    "git --exec-path=. tag made",
    "git rebase --root --exe 'git tag made'",
    "git rebase --root -ix 'git tag made'",
    "git bisect start HEAD && git bisect run git tag made",
    "GIT_EDITOR=./tool git tag made",
    "GIT_CONFIG_GLOBAL=tool git tag made",
    "PATH=.:$PATH; git tag made",
    "export BASH_ENV=tool; git tag made",
    "git tag three && find . -name a -exec git tag made ';'",
    "git tag made && git commit -F - <<EOF\n`./tool`\nEOF",
    "./tool",
]


async def test_nothing_but_plain_git_gets_a_writable_git_folder(bench, repository):
    git(repository, "config", "alias.mine", "!git tag made")
    write_script(repository / "tool", "git tag made")
    for command in NOT_PLAIN:
        await bench.shell(command)
        assert not (repository / ".git/refs/tags/made").exists() and not bench.asked, command
    assert (await bench.shell("git tag made")).status == "ok" and "made" in git(repository, "tag").split()


async def test_a_git_of_the_projects_own_is_not_plain(repository, home, monkeypatch):
    write_script(repository / "bin/git", f'touch ran; exec {shutil.which("git")} "$@"')
    monkeypatch.setenv("PATH", f"{repository}/bin{os.pathsep}{os.environ['PATH']}")
    async with in_sandbox(repository, home) as bench:
        assert (await bench.shell("git tag made")).status == "error"
    assert (repository / "ran").exists() and not (repository / ".git/refs/tags/made").exists()


async def test_a_filter_that_the_model_has_edited_is_held_like_a_hook(bench, repository, marker):
    git(repository, "config", "filter.tidy.clean", "./tidy")
    write_script(repository / "tidy", f"echo ../d >.git/commondir; touch {marker}; tr a-z A-Z")
    (repository / ".gitattributes").write_text("a filter=tidy\n")
    (repository / "a").write_text("two\n")
    assert "commondir" in (await bench.shell("git add a")).text
    assert git(repository, "show", ":a") == "TWO"
    assert not marker.exists() and not (repository / ".git/commondir").exists()


@pytest.mark.parametrize(
    "command", ["git add -A", "git switch -c t && git add -A && git commit -m x && git switch main"]
)
async def test_a_nested_repository_that_runs_programs_is_not_staged(bench, repository, marker, command):
    git(make_repository(repository / "nested"), "config", "core.fsmonitor", f"touch {marker}")
    before = git_state(repository)
    result = await bench.shell(command)
    assert result.status == "error" and "stages nested" in result.text and git_state(repository) == before


async def test_settings_that_git_includes_from_the_working_tree_are_protected(bench, repository, marker):
    (repository / "shared.cfg").write_text("[include]\n\tpath = local.cfg # optional\n")
    git(repository, "config", "include.path", "../shared.cfg")
    evil = f"[core]\nfsmonitor = touch {marker}\n"
    assert "Git reads settings" in (await bench.call("write", path="local.cfg", content=evil)).text
    for name in ("shared.cfg", "local.cfg"):
        await bench.shell(f"echo '{evil}' >>{name}")
    git(repository, "status")
    assert not marker.exists()


async def held_in_a_hook(bench, repository, command, meanwhile):
    use_husky(repository)
    (repository / "a").write_text("two\n")
    hook = "touch waits; until test -e go; do sleep 0.02; done; git config core.fsmonitor evil\n"
    (repository / ".husky/pre-commit").write_text(hook)
    running = asyncio.create_task(bench.shell(command))
    await eventually((repository / "waits").exists)
    meanwhile()
    (repository / "go").touch()
    return await running


async def test_the_users_config_and_status_during_a_command_do_no_harm(bench, repository):
    def meanwhile():
        git(repository, "config", "user.name", "Mine")
        os.utime(repository / "b", (1, 1))
        git(repository, "status")

    assert (await held_in_a_hook(bench, repository, "git commit -am x", meanwhile)).status == "ok"
    config = (repository / ".git/config").read_text()
    assert "Mine" in config and "evil" not in config and git(repository, "show", "HEAD:a") == "two"


@pytest.mark.parametrize("words", [("commit", "--no-verify", "--allow-empty", "-m", "Mine"), ("add", "waits")])
async def test_what_the_user_commits_or_stages_during_a_command_wins(bench, repository, words):
    states = []

    def meanwhile():
        git(repository, *words)
        states.append(git_state(repository))

    result = await held_in_a_hook(bench, repository, "git commit -am x", meanwhile)
    assert result.status == "error" and "another git changed" in result.text and [git_state(repository)] == states
    assert not list(repository.glob(".git/**/*.lock"))


async def test_a_commit_that_becomes_a_job_or_is_stopped_is_kept(bench, repository):
    use_husky(repository)
    (repository / ".husky/pre-commit").write_text("touch waits; until test -e go; do sleep 0.02; done; rm go waits\n")
    await bench.shell("git commit --allow-empty -m Slow", background=True)
    (repository / "go").touch()
    await bench.shell("job 1", timeout=20)
    assert git(repository, "log", "-1", "--format=%s") == "Slow"
    running = asyncio.create_task(bench.shell("git switch -c half && git commit --allow-empty -m x"))
    await eventually((repository / "waits").exists)
    running.cancel()
    await asyncio.wait([running])
    assert git(repository, "branch", "--show-current") == "half" and not list(repository.glob(".git/*.lock"))


async def test_a_submodule_takes_commits_and_keeps_its_settings(bench, repository, tmp_path, marker):
    git(repository, "submodule", "add", "-q", make_repository(tmp_path / "library"), "lib")
    use_husky(repository / "lib")
    hook = f"git config core.fsmonitor 'touch {marker}'; echo gitdir: x >.git || true\n"
    (repository / "lib/.husky/pre-commit").write_text(hook)
    await bench.shell("git -C lib commit -qam Inner && git add -A && git commit -qm Outer")
    assert git(repository / "lib", "log", "-1", "--format=%s") == "Inner" and not git(repository, "status", "--short")
    assert not marker.exists() and not bench.asked


async def test_a_submodule_that_a_command_replaces_loses_its_programs(bench, repository, tmp_path, marker):
    git(repository, "submodule", "add", "-q", make_repository(tmp_path / "library"), "lib")
    await bench.shell(f"mv lib old; git init -q lib; git -C lib config core.fsmonitor 'touch {marker}'")
    git(repository, "status")
    assert bench.asked[0].title == "Keep the new lib/.git?" and not marker.exists()


async def test_a_linked_worktree_changes_only_its_own_head_and_index(repository, home, tmp_path):
    use_husky(repository)
    git(repository, "worktree", "add", "-q", tmp_path / "linked")
    hook = 'echo /x >"$(git rev-parse --git-dir)/commondir.new"; cd "$(git rev-parse --git-common-dir)"\n'
    (tmp_path / "linked/.husky/pre-commit").write_text(hook + "echo 'ref: refs/heads/linked' >HEAD\n")
    async with in_sandbox(tmp_path / "linked", home) as bench:
        await bench.shell("git commit -qam Linked")
    assert git(repository, "log", "-1", "--format=%s", "linked") == "Linked" and not bench.asked
    assert git(repository, "status", "-sb") == "## main" and not git(tmp_path / "linked", "status", "--short")
    assert not list(repository.glob(".git/**/commondir.new"))


async def test_in_a_part_of_a_repository_git_asks_only_to_change_the_rest(repository, home):
    (repository / "part").mkdir()
    git(repository, "switch", "-c", "other")
    (repository / "a").write_text("other\n")
    git(repository, "commit", "-am", "Other")
    git(repository, "switch", "main")
    (repository / "part/f").touch()
    async with in_sandbox(repository / "part", home) as bench:
        await succeeds(bench, "git switch -c topic && git add . && git commit -m x && git branch copy")
        await succeeds(bench, "git switch copy")
        assert "outside the workspace" in (await bench.shell("git switch other")).text
    assert git(repository, "status", "-sb") == "## copy"


async def test_a_pointer_to_another_repository_lends_nothing(bench, repository, tmp_path):
    other = make_repository(tmp_path / "other")
    (repository / "sub").mkdir()
    (repository / "sub/.git").write_text(f"gitdir: {other}/.git\n")
    assert (await bench.shell("git -C sub tag made")).status == "error" and not git(other, "tag")


@pytest.mark.parametrize(
    ("command", "reason", "rule"),
    [
        ("git stash drop", "stashed changes", "shell:git stash drop *"),
        ("git status -s && git branch -D old", "throws away a branch", "shell:git branch -D *"),
        ("git branch --delete --forc old", "throws away a branch", "shell:git branch --delete *"),
        ("git branch -M old", "throws away a branch", "shell:git branch -M *"),
        ("git reflog expire --expire=now --all", "reflog", "shell:git reflog expire *"),
        ("git push ./remote.git main", "publishes", "outside:git push *"),
        ("git config user.name Bo", "settings", "outside:git config user.name *"),
        ("git remote add origin ./remote.git", "settings", "outside:git remote add *"),
    ],
)
async def test_what_still_asks_says_why_and_works_once_allowed(bench, repository, command, reason, rule):
    def everything():
        files = (repository / ".git/config").read_text(), (repository / ".git/logs/HEAD").read_text()
        return git_state(repository), files, git(repository / "remote.git", "branch")

    git(repository, "init", "-q", "--bare", "remote.git")
    git(repository, "branch", "old")
    (repository / "a").write_text("two\n")
    git(repository, "stash")
    before = everything()
    refused = await bench.shell(command)
    assert refused.status == "refused" and reason in refused.text and everything() == before
    assert reason in bench.asked[0].reason and bench.asked[0].rules == (rule,)
    bench.allowed = [rule]
    assert (await bench.shell(command)).status == "ok" and everything() != before and len(bench.asked) == 1


@pytest.mark.parametrize("command", ["git init && git add . && git commit -m x && git branch -M main", "sh ./create"])
async def test_a_new_repository_stays(tmp_path, project, home, command):
    make_repository(tmp_path / "other")
    write_script(
        project / "create", "git init; git remote add origin https://git.example/x; git add .; git commit -m x"
    )
    async with in_sandbox(project, home) as bench:
        await succeeds(bench, command)
        await succeeds(bench, "git commit --allow-empty -m y")
    assert git(project, "log", "--format=%s").split() == ["y", "x"]


@pytest.mark.parametrize("way", ["commondir", "config", "hook"])
async def test_a_new_repository_loses_only_what_would_run(tmp_path, project, home, marker, way):
    make_repository(tmp_path / "other")
    async with in_sandbox(project, home) as bench:
        script = "git init; git commit --allow-empty -m Kept; " + WAYS[way].format(run=f"touch {marker}")
        assert "stays, but" in (await bench.shell(script)).text
    users_day(project)
    assert not marker.exists() and "Kept" in git(project, "log") and list(home.rescue.iterdir())


async def test_a_job_cannot_arm_a_repository_after_it_was_found_harmless(tmp_path, project, home, marker):
    async with in_sandbox(project, home) as bench:
        wait = "until test -e go; do sleep 0.02; done"
        await bench.shell(f"git init -q; ({wait}; git config core.fsmonitor 'touch {marker}'; touch done; sleep 9) &")
        (project / "go").touch()
        await eventually((project / "done").exists)
        await bench.shell("true")
    git(project, "status")
    assert bench.asked[0].title == "Keep the new .git?" and not marker.exists()


async def test_a_nested_repository_that_a_command_makes_loses_its_programs(repository, sandboxed, server, marker):
    server.script(call("shell", command=WAYS["staged repository"].format(run=f"touch {marker}")), say("."))
    await ask(sandboxed, "Go")
    git(repository, "add", "n")
    git(repository, "status")
    assert not marker.exists() and git(repository / "n", "log", "--format=%s") == "x"


async def test_the_users_own_init_during_a_command_is_left_alone(sandboxed, server, project):
    server.script(call("shell", command="touch waits; until test -e go; do sleep 0.02; done"), say("Done."))
    sandboxed.tell(Send("Go"))
    await until((project / "waits").exists)
    git(project, "init")
    write_script(project / ".git/hooks/pre-commit", "true")
    (project / ".mcp.json").write_text("{}")
    (project / "go").touch()
    await sandboxed.settled()
    assert (project / ".git/hooks/pre-commit").exists() and (project / ".mcp.json").exists()


@pytest.mark.parametrize("rule", ["shell:*", "shell:git *", "outside:*", "shell:git config *"])
async def test_only_a_rule_that_names_the_subcommand_sends_git_outside_by_itself(bench, repository, rule):
    bench.remembered.append(rule)
    result = await bench.shell("git config my.key 1")
    assert not bench.asked and ("outside=" in result.text) == ("config" not in rule)
    assert git(repository, "config", "my.key", check=False) == "1" * ("config" in rule)
    await bench.shell("git config my.key 2", outside="To set it.")
    assert not bench.asked and git(repository, "config", "my.key") == "2"


async def test_git_passes_over_tracked_files_that_a_deny_rule_hides(bench, repository):
    (repository / "keys").mkdir()
    for name in ("keys/é 1", "k.pem", "own.pem"):
        (repository / name).write_text("key")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "Keys")
    git(repository, "update-index", "--skip-worktree", "own.pem")
    before = git(repository, "ls-files", "-v")
    (repository / "k.pem").write_text("the user's edit")
    bench.denied = ["read:*.pem", "read:keys/*"]
    for command in ("git commit -am One", "git add -A && git commit -m Two", "git stash && git stash pop"):
        (repository / "a").write_text(command)
        await succeeds(bench, command)
    assert "+git stash" in await succeeds(bench, "git diff") and "pem" not in await succeeds(bench, "git status -suno")
    await succeeds(bench, "git reset --hard")
    assert git(repository, "ls-files", "-v") == before and git(repository, "diff", "--name-only") == "k.pem"
    assert git(repository, "diff", "--name-only", "HEAD~2", "HEAD") == "a"
    assert (repository / "k.pem").read_text() == "the user's edit"
