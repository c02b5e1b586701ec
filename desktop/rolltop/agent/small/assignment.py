"""Asks a small model for a change as plain code, and turns its reply into edits. Use a worker thread.

It is shown an excerpt and the request, with no tools and no conversation, and writes the changed part back.
"""

import json
import re
import shlex
from functools import cache
from typing import Any, NamedTuple

from msgspec.structs import replace

from rolltop.agent.small import placing, removing
from rolltop.agent.small.briefing import briefing, excerpts, failing_test, fenced, values_first, within
from rolltop.agent.small.renaming import names_schema, old_names, rename_edits
from rolltop.agent.small.sorting import FAULTS, SortedRequest, abridged
from rolltop.agent.small.vetting import UnsoundEditError, check_addition, first_sound
from rolltop.core.entries import Assistant, Notice, Setup, ToolCall
from rolltop.core.languages import GRAMMARS, language_of
from rolltop.core.models import Model
from rolltop.core.requests import Message, Request, object_schema
from rolltop.core.resources import RESOURCES
from rolltop.providers.wires.reply import new_call_id
from rolltop.workspace.relevance.mentions import NAME, manifests, mentions
from rolltop.workspace.relevance.passages import Passage, definitions, is_test_passage
from rolltop.workspace.relevance.project_text import ProjectText
from rolltop.workspace.relevance.ranking import is_bare, is_prose, names_nothing, value_lines
from rolltop.workspace.relevance.suites import is_test
from rolltop.workspace.workspace import Workspace

ATTEMPTS, UNPROVEN_ATTEMPTS = 4, 2  # With no test to show that it is right, a change in a less likely place is a guess.
EXCERPT, ROOM = 1300, 900  # characters
LONGEST_ADDITION, LONGEST_FILE = 200, 1000  # tokens
_BLOCK = re.compile(r"(?ms)(?:^([^\n]*)\n+)??^(```+)[^\n`]*\n(.*?)^\2[ \t]*$")
_BLOCK_END = "\n```\n\n"
_VALUE = re.compile(r"""\d|"|(?<!\w)'""")
_DECLARATIONS = (".pyi", ".d.ts")


class Attempt(NamedTuple):
    notice: Notice
    request: Request


class Assignment:
    """One request, once it is sorted. `earlier` is the one before it, which "make it 10" refers to.

    `failure` is the output of tests that the change must make pass.
    """

    def __init__(self, workspace: Workspace, prompt: str, request: SortedRequest, earlier: str = "") -> None:
        self.project = ProjectText(workspace)
        said, sees_conversation = mentions(prompt, self.project.files), request.kind in ("question", "command")
        if earlier and not sees_conversation and names_nothing(self.project, said):
            prompt = f"{earlier}\nThat is done. Now: {prompt}"
            said = mentions(prompt, self.project.files)
        self.said = said
        if request.kind == "new file" and (said.files or manifests(prompt, self.project.files)) and not said.absent:
            request = replace(request, kind="change")
        elif request.kind == "add" and said.absent and not said.files:
            request = replace(request, kind="new file")
        elif request.kind == "rename" and not old_names(self.project, prompt, said):
            request = replace(request, kind="change")
        code_is_kept = request.keeps_code or any(request.forbids(path) and not is_test(path) for path in said.files)
        if request.kind in FAULTS and not (code_is_kept or request.keeps_tests):
            request = replace(request, forbidden=(*request.forbidden, "tests"))  # changing a test to pass is no fix
        self.prompt, self.request, self.failure = prompt, request, ""
        self.about = " ".join(
            [prompt, *(word for word in request.search.split() if word.lower() not in prompt.lower())]
        )
        frames = [place for place in said.places if not is_test(place[0])]
        self.frames = frames[::-1] if "most recent call last" in prompt else frames  # the innermost first
        self._names = set(NAME.findall(prompt))
        if request.kind in ("question", "change", "add", "remove"):
            self.about += "".join(f" {path}" for path in manifests(prompt, self.project.files))
        self._untried: list[Passage] = []
        self._shown: list[Passage] = []
        self._seen: list[list[Passage]] = []
        self._targets = removing.targets(self.project, prompt, said, request) if request.kind == "remove" else []
        self._target = ""  # that the model was last asked about
        self._attempts, self._most_blocks = 0, max(len(said.files + said.absent), 1)

    def next_attempt(self, model: Model) -> Attempt | None:
        """Each shows the next likeliest place. Shown several, the model seldom edits the right one."""
        self._target = self._targets.pop(0) if self._targets else ""
        if self._target:
            return self._ask_if_whole(model)
        kind, self._attempts = self.request.kind, self._attempts + 1
        if self._attempts > (ATTEMPTS if self.failure else UNPROVEN_ATTEMPTS):
            return None
        if kind == "rename":
            return self._ask_for_names(model) if self._attempts == 1 else None
        if self._attempts == 1:
            self._untried = self._places()
        earlier, self._shown = self._seen, self._untried[:1]
        if kind in ("add", "new file"):  # These are only to learn from.
            near = (one for one in self._untried if kind == "new file" or one.path == self._untried[0].path)
            self._shown = list(within(self.project, near, ROOM))[:3]
        del self._untried[: len(self._shown) * (kind != "new file")]
        if kind != "new file" and not self._shown:
            return None
        self._seen = [*earlier, self._shown]
        notice, (instructions, examples) = briefing(self.project, self._shown), _examples()
        parts = [notice.text] * bool(self._shown) + [f"Request: {abridged(self.prompt)}"]
        if self.failure and not self.frames:  # The model does best with the code last.
            parts.insert(0, f"A test fails:\n{fenced(failing_test(self.project, self.failure) + self.failure)}")
        parts += ["Say in one sentence what is wrong, then give the corrected code."] * (kind in FAULTS)
        parts += [f"Write the new file {' and '.join(self.said.absent)}".strip() + "."] * (kind == "new file")
        messages = [*examples, Message(0, "user", "\n\n".join(parts))]
        limit = LONGEST_FILE if kind == "new file" else len(notice.text) // 3 + LONGEST_ADDITION
        ending = _BLOCK_END if self._most_blocks == 1 else ""  # What follows is seldom of use.
        request = Request("", Setup(text=instructions, model=model), messages, limit=limit, ending=ending)
        return Attempt(notice, replace(request, retry=self._shown in earlier, examples="editing"))

    def calls_for(self, reply: Assistant) -> list[ToolCall]:
        """The edits that the reply to the last attempt comes to. One unsound part fails them all."""
        if self._target:
            return self._removed(self._target) if f'"all of {self._target}"' in reply.text else []
        if self.request.kind == "rename":
            old, new = (re.search(rf'"{side}_name":\s*"([^"]*)"', reply.text) for side in ("old", "new"))
            return self._renamed(old[1] if old else "", new[1] if new else "")
        calls: list[ToolCall] = []
        places = set()
        text = reply.text.replace("\r\n", "\n") + "\n```" * (not reply.cut)  # It may end without closing its block.
        for heading, _, code in _BLOCK.findall(text)[: self._most_blocks]:
            fresh = code.strip("\n").split("\n") if code.strip() else []
            if path := self._new_path(heading):
                content = first_sound(path, [], [fresh], self._names, self.request)
                found = [_call("write", {"path": path, "content": "\n".join(content) + "\n"})] * bool(fresh)
            else:
                path, found = self._edit(heading, fresh, is_first=not calls)
            if found and (place := (path, found[0].arguments if found[0].name == "edit" else "")) not in places:
                calls += found
                places.add(place)
        if not calls:
            raise UnsoundEditError("Its reply was cut off." if reply.cut else "It proposed no change.")
        return calls

    def rest(self, changed: list[str]) -> "Assignment | None":
        """Having written a new file, the model forgets a value that the request also sets in a file that it names."""
        left = [one for one in self._shown if one.path not in changed and value_lines(self.project, self.said, one)]
        if self.request.kind != "new file" or not (left and _VALUE.search(self.prompt)):
            return None
        request = replace(self.request, kind="change", forbidden=(*self.request.forbidden, *changed))
        return Assignment(self.project.workspace, self.prompt, request)

    def _places(self) -> list[Passage]:
        about = self.about if self.frames else f"{self.about}\n{self.failure}"
        found = excerpts(self.project, about, EXCERPT, self._is_wanted)
        if self.request.kind == "change" and _VALUE.search(self.prompt):
            found = values_first(self.project, self.said, found)
        if found and not is_prose(found[0].path):  # To change the manual in place of the code would mislead.
            found = [one for one in found if one.path in self.said.files or not is_prose(one.path)]
        found = [one for path, n in self.frames for one in found if one.path == path and n in one.span] or found
        code = [one for one in found if language_of(one.path) in GRAMMARS or one.path in self.said.files]
        if self.request.kind in FAULTS:
            found = [one for one in code if not is_bare(self.project, one)] or found
        elif self.request.kind == "add" and not manifests(self.prompt, self.project.files):
            found = [one for one in code if one.path in self.said.files or not is_test(one.path)] or found
        if self.failure:  # The test tells a right fix from a wrong one, so the likeliest place is worth a second try.
            return [*found[:2], *found[:1], *found[2:], *found]
        return found * 2 if len(found) == 1 and self.request.kind not in ("add", "new file") else found

    def _ask_for_names(self, model: Model) -> Attempt:
        setup = Setup(
            text="Say in JSON which name the user wants renamed (old_name), and to what (new_name).", model=model
        )
        schema = names_schema(self.project, self.prompt, self.said)
        request = Request("", setup, [Message(0, "user", abridged(self.prompt))], schema, limit=80)
        return Attempt(Notice(topic="nudge", title="Asked the model for the two names"), request)

    def _ask_if_whole(self, model: Model) -> Attempt:
        name = self._target
        question = f"Does this request delete all of {name}, or only something inside {name}?"
        message = Message(0, "user", f"Request: {abridged(self.prompt)}\n\n{question}")
        schema = object_schema(deletes={"enum": [f"all of {name}", f"something inside {name}"]})
        request = Request("", Setup(text="Answer in JSON.", model=model), [message], schema, limit=80)
        return Attempt(Notice(topic="nudge", title=f"Asked the model whether all of {name} is to go"), request)

    def _removed(self, name: str) -> list[ToolCall]:
        self._targets, self._attempts = [], ATTEMPTS  # A part of it would not do.
        if name in self.said.files:
            return [_call("shell", {"command": shlex.join(["rm", f"./{name}"])})]
        versions = removing.without(self.project, name, self.said, self.request)
        return [self._edit_call(path, after) for path, after in versions.items()]

    def _edit_call(self, path: str, after: list[str]) -> ToolCall:
        old, new = placing.as_edit(self.project.lines(path), after)
        return _call("edit", {"path": path, "old": old, "new": new})

    def _is_wanted(self, passage: Passage) -> bool:
        path, request, named = passage.path, self.request, self.said.files
        if request.forbids(path) or (request.keeps_tests and is_test_passage(passage, self.project.lines(path))):
            return False
        return path in named or not (request.kind == "new file" or path.endswith(_DECLARATIONS))

    def _new_path(self, heading: str) -> str:
        """The file to create for a block: one that the request names, or else, if it asks for one, the model names."""
        written = heading.strip("`*#: ")
        named = [path for path in self.said.absent if written.endswith(path)]
        if not named and self.request.kind == "new file" and written.partition(",")[0] not in self.project.files:
            named = self.said.absent or re.findall(r"^[\w./-]*\w$", written)
        if named and self.request.forbids(named[0]):
            raise UnsoundEditError(f"{named[0]} is to stay as it is.")
        return named[0] if named else ""

    def _edit(self, heading: str, fresh: list[str], is_first: bool) -> tuple[str, list[ToolCall]]:
        """A block stands for the excerpt that it is most like. After the first, one that is like none is chatter."""
        heading = heading.partition(",")[0] if " " not in heading.partition(",")[0] else ""  # Else it is prose.
        named = [one for one in self._shown if one.path in heading]
        if unseen := [path for path in mentions(heading, self.project.files).files if not named]:
            raise UnsoundEditError(
                f"{unseen[0]} is to stay as it is."
                if self.request.forbids(unseen[0])
                else f"It guessed at {unseen[0]}."
            )
        fits = [
            (placing.aligned(self.project.lines(one.path), one.lines, fresh, self._names), one)
            for one in named or self._shown
        ]
        if not fits:
            return "", []
        (_, pairs), excerpt = max(fits, key=lambda fit: fit[0][0])
        path, lines = excerpt.path, self.project.lines(excerpt.path)
        if not (pairs or is_first):
            return path, []
        versions = placing.versions(path, lines, excerpt.lines, fresh, self.request.kind, self._names)
        after = first_sound(path, lines, versions, self._names, self.request)
        if after == lines:
            return path, []
        had, has = ({one.name for one in definitions(path, "\n".join(side))} for side in (lines, after))
        if self.request.kind == "add" and is_first:
            check_addition(lines, after, [name for name in self.said.names if name not in had])
        if len(gone := had - has) == len(come := has - had) == 1 and come <= self._names:
            return path, self._renamed(gone.pop(), come.pop())  # however it was sorted
        return path, [self._edit_call(path, after)]

    def _renamed(self, old: str, new: str) -> list[ToolCall]:
        return [_call("edit", edit) for edit in rename_edits(self.project, old, new, self.said, self.request)]


def _call(name: str, arguments: dict[str, Any]) -> ToolCall:
    return ToolCall(new_call_id(), name, json.dumps(arguments, ensure_ascii=False))


@cache
def _examples() -> tuple[str, list[Message]]:
    instructions, *turns = (
        RESOURCES.joinpath("prompts/editing.md").read_text(encoding="utf-8").strip().split("\n\n---\n\n")
    )
    return instructions, [Message(0, "assistant" if place % 2 else "user", text) for place, text in enumerate(turns)]
