"""Whole turns that the window, the command line and the ACP server all play, each for one feature."""

import json
import re

from rolltop.store.home import find_home
from tests.bench.material import Author
from tests.support import offering_server
from tests.support.claude_settings import put_hooks
from tests.support.documents import cell, notebook, plot, text_pdf
from tests.support.extensions import put
from tests.support.git import git, make_repository
from tests.support.scripted import call, calls, say

FILES, PAGES, CELLS, AGENTS = 5, 20, 50, 3
CHECK = "! grep -rq wrong made"


def set_up(project, scale):
    """Makes the project a repository with a remote, and adds documents, sub-agents, a hook and an MCP server."""
    author, home = Author(seed=4), find_home()
    put(project / "paper.pdf", text_pdf(*(author.words(20) for _ in range(PAGES * scale))))
    cells = (cell(f"n = {n};\n{author.code(8)[1]}", plot(b"x" * 999)) for n in range(CELLS * scale))
    put(project / "book.ipynb", notebook(*cells))
    for n in range(AGENTS * scale):
        fields = f"name: agent-{n}\ndescription: {author.words(20)}\ntools: Read, Grep"
        put(project / f".claude/agents/agent-{n}.md", f"---\n{fields}\n---\n{author.answer()}")
    for n in range(FILES * scale):
        put(project / f"made/m{n}.py", "".join(f"def f{line}(x):\n    return x + {line}\n\n" for line in range(100)))
    put_hooks(home, PreToolUse=("Write", "cat >/dev/null"), PostToolUse=("Write", "cat >/dev/null"))
    put(home.servers, json.dumps({"mcpServers": {"notes": offering_server.ENTRY}}))
    make_repository(project)
    git(project, "init", "--bare", "-q", remote := project.parent / "remote.git")
    git(project, "remote", "add", "origin", remote)
    git(project, "push", "-qu", "origin", "main")


def turns(scale):
    """Yields a name, a prompt, the model's replies, and a pattern that the last request must then hold."""
    done, paths = say("Done."), [f"made/m{n}.py" for n in range(FILES * scale)]
    patch = "".join(f"*** Update File: {path}\n-def f7(x):\n+def g7(x):\n" for path in paths)
    edits = [call("edit", path=path, old="def f8(", new="def g8(") for path in paths]
    writes = [call("write", path=f"made/{n}.txt", content="right") for n in range(FILES * scale)]
    mixed = "sed -i s/f9/g9/ made/*.py && git add made && git commit -m Renamed && git log -1 --stat"
    spoil, mend = (call("shell", command=f"echo {word} > made/0.txt") for word in ("wrong", "right"))
    yield "an MCP resource", "See @notes:note://plan", [done], "Ship on Friday"
    yield "a plain answer", "Go", [done], "Go"
    yield "a PDF", "Go", [call("read", path="paper.pdf"), done], "(?i)page 1"
    notes = [call("read", path="book.ipynb"), call("edit", path="book.ipynb", old="n = 7;", new="n = 8;")]
    yield "a notebook", "Go", [*notes, done], "Edited"
    yield "apply_patch", "Go", [call("apply_patch", input=f"*** Begin Patch\n{patch}*** End Patch"), done], paths[-1]
    yield "edits, a verdict", "Go", [calls(*edits), done], f"Edited {paths[-1]}"
    yield "/review", "/review", [say("1. made/m0.py:1 has no test.")], "def g8"
    yield "writes with hooks", "Go", [calls(*writes), done], "Created"
    yield "a mixed git line", "Go", [call("shell", command=mixed), done], "files changed"
    yield "a sub-agent", "Go", [call("task", prompt="Look", agent="agent-0"), say("Found it."), done], "Found it"
    yield "a long resource", "See @notes:note://long", [done], "line 1"
    yield "/until", f"/until {CHECK}", [spoil, done, mend, done], "echo right"
    yield "a step that breaks", "Go", [calls(*writes), spoil, done], "echo wrong"


def check_played(server, pattern):
    last = server.bodies[-1].decode()
    assert not server.unplayed and re.search(pattern, last), last[-2000:]
