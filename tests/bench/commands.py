"""Each subcommand at a usual size and at ten times that, against `rolltop sessions`: python -m tests.bench.commands"""

import os
import tempfile
import time
from pathlib import Path

from tests.bench import turns
from tests.bench.material import FILES, STEPS, fill_project, write_recording
from tests.support.agent import CommandLine
from tests.support.scripted import Scripted, call, say

FRUITLESS_ROUNDS = 4  # after which an attempt is given up


def timings(folder, scale):
    os.environ.update(ROLLTOP_HOME=str(folder / "home"), HOME=str(folder))
    fill_project(folder / "project", scale)
    write_recording(folder / "log.jsonl", scale)
    times = {}
    with Scripted() as server:
        rolltop = CommandLine(folder / "project", server)

        def timed(name, *words, replies=()):
            server.script(*replies)
            started, used = time.perf_counter(), sum(os.times()[2:4])
            done = rolltop(*words)
            times[name] = time.perf_counter() - started, sum(os.times()[2:4]) - used
            assert done.returncode == 0, done.stderr

        timed("import", "import", folder / "log.jsonl")
        id, run = rolltop.latest(), ("run", *rolltop.model_flags)
        timed("sessions", "sessions")
        timed("history", "history", id, "--json")
        timed("search", "search", "raise ValueError")
        timed("recall", "recall", id, "base64 alphabet")
        timed("pin", "pin", id, 1)
        for format in ("md", "html", "jsonl"):
            timed(f"export {format}", "export", id, "--format", format)
        timed("eval", "eval", folder / "log.jsonl")
        timed("run: resume", *run, "--session", id, "Go on", replies=[say("Done.")])
        timed("context", "context", id)
        timed("compact", "compact", id)
        timed("run: search", *run, "Go", replies=[call("search", pattern="def isfuture|zzz"), say("Done.")])
        timed("run: edit", *run, "Go", replies=[call("edit", path="part0/abc.py", old="Guido", new="G"), say("Done.")])
        timed("run: first command", *run, "Go", replies=[call("shell", command="rm part1/abc.py"), say("Done.")])
        timed("run: later command", *run, "Go", replies=[call("shell", command="rm part2/a*.py"), say("Done.")])
        timed("changes", "changes", rolltop.latest())
        timed("rewind", "rewind", rolltop.latest(), 1)
        timed("backup", "backup")

        turns.set_up(folder / "project", scale)
        for name, prompt, replies, pattern in turns.turns(scale):
            timed(f"run: {name}", *run, "--continue", prompt, replies=replies)
            turns.check_played(server, pattern)
        timed("bisect", "bisect", rolltop.latest(), turns.CHECK)
        attempts = [say("Done.")] * FRUITLESS_ROUNDS + [call("shell", command="rm made/*.txt"), say("Done.")]
        timed("run: two attempts", *run, "--until", turns.CHECK, "--attempts", 2, "Go", replies=attempts)
        edit = call("shell", command="sed -i s/f6/g6/ made/*.py")
        timed("run: in a worktree", *run, "--worktree", "Go", replies=[edit, say("Done.")])
        timed("worktree merge", "worktree", "merge", rolltop.latest())
    return times


def main():
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual, tenfold = timings(Path(small), 1), timings(Path(large), 10)
    size = f"{STEPS} steps, {FILES} files"
    print(f"{'':26}{size:>24}{'ten times that':>24}\n{'seconds':26}" + "            done     CPU" * 2)
    for name in usual:
        print(f"{name:26}", *(f"{done:16.2f}{cpu:8.2f}" for done, cpu in (usual[name], tenfold[name])), sep="")


if __name__ == "__main__":
    main()
