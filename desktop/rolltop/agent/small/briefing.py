"""Picks the code that is sent along with a prompt, since a small model guesses sooner than it looks.

It reads the project, so call it from a worker thread.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec.structs import replace

from rolltop.core.entries import Notice
from rolltop.core.models import Model
from rolltop.core.text import first_few
from rolltop.workspace.relevance.mentions import NAME, Mentions, mentions
from rolltop.workspace.relevance.passages import Passage, is_test_passage, passages
from rolltop.workspace.relevance.project_text import ProjectText
from rolltop.workspace.relevance.ranking import focus, rank, value_lines
from rolltop.workspace.workspace import Workspace

BUDGET, SHORT_FILE, EXCERPT = 2600, 400, 900  # characters; on a slow machine, a model reads about 120 a second
MOST_NAMES, MOST_EXCERPTS, MOST_SHOWN, TEST_LINES = 20, 16, 5, 6
FILE_LIST = "Files in the workspace:"
WORTH_SHOWING = 0.35  # of the best score


def excerpts(
    project: ProjectText, request: str, longest: int, wanted: Callable[[Passage], bool] = bool
) -> list[Passage]:
    """The likeliest first: a definition, a short file, or the part of a long passage that fits the request."""
    said = mentions(f"{request}\n{failing_test(project, request)}", project.files)  # The fault is in what it calls.
    ranked = [pair for pair in rank(project, said) if wanted(pair[1])][:MOST_EXCERPTS]
    found: dict[tuple[str, ...], Passage] = {}
    for passage in (one for score, one in ranked if score >= ranked[0][0] * WORTH_SHOWING):
        lines = project.lines(passage.path)
        if sum(map(len, lines)) <= SHORT_FILE and not (passage.name and passage.lines[1:]):
            passage = replace(passage, lines=list(range(len(lines))), outer=[])
        elif _size(project, passage) > longest:
            at, size, near = passage.lines.index(focus(project, said, passage)), 0, []
            for place in sorted(range(len(passage.lines)), key=lambda place: abs(place - at - 0.6)):
                near += [passage.lines[place]] * (size < longest * 0.7 or place == at)
                size += len(lines[passage.lines[place]]) + 10
            passage = replace(passage, lines=sorted(near), outer=[*passage.outer, *{passage.lines[0]} - {*near}])
        found.setdefault(tuple(lines[n].strip() for n in passage.lines), passage)
    return list(found.values())


def values_first(project: ProjectText, said: Mentions, found: list[Passage]) -> list[Passage]:
    """Puts the one line that likely holds a value in front. The less the model copies, the less it gets wrong."""
    for passage in found[:MOST_SHOWN]:
        if len(lines := value_lines(project, said, passage)) == 1:
            return [replace(passage, lines=lines), *found] if passage.lines != lines else found
    return found


def within(project: ProjectText, found: Iterable[Passage], room: int) -> Iterator[Passage]:
    """The first, and those of the others that fit beside it."""
    for place, passage in enumerate(found):
        if (size := _size(project, passage) + 60) <= room or not place:
            room -= size
            yield passage


def briefing(project: ProjectText, shown: Sequence[Passage]) -> Notice:
    """With nothing to show, it lists the files."""
    paths = list(dict.fromkeys(one.path for one in shown))
    read = [one.path for one in shown if len(one.lines) == len(project.lines(one.path))]
    return Notice(
        text="\n\n".join(_block(project, one) for one in shown) or f"{FILE_LIST} {_names(project.files)}",
        topic="files",
        title=f"Showed the model {first_few(paths) if paths else 'the list of files'}",
        ahead=True,
        versions={str(project.workspace.root / path): project.versions[path] for path in read},
    )


def question_briefing(workspace: Workspace, question: str, model: Model) -> Notice:
    """The short definitions that the likeliest excerpt uses come right after it: the model would make them up."""
    project = ProjectText(workspace)
    found = excerpts(project, question, EXCERPT)
    names = {name for one in found[:1] for n in one.lines for name in NAME.findall(project.lines(one.path)[n])}
    used = [one for one in found[1:] if one.name in names - {found[0].name} and _size(project, one) <= SHORT_FILE]
    order = [*found[:1], *used[:2], *(one for one in found[1:MOST_SHOWN] if one not in used[:2])]
    return briefing(project, list(within(project, order, min(BUDGET, model.window // 2))))


def failing_test(project: ProjectText, output: str) -> str:
    """The lines of a test up to the one that a failure names."""
    for path, line in mentions(output, project.files).places:
        for passage in passages(path, lines := project.lines(path)):
            if line in passage.span and is_test_passage(passage, lines):
                numbers = dict.fromkeys([passage.span.start, *range(passage.span.start, line + 1)[-TEST_LINES:]])
                return "".join(f"{lines[n]}\n" for n in numbers)
    return ""


def _size(project: ProjectText, passage: Passage) -> int:
    return sum(len(project.lines(passage.path)[n]) + 1 for n in passage.lines)


def _block(project: ProjectText, passage: Passage) -> str:
    lines = project.lines(passage.path)
    under = f", under `{lines[max(passage.outer)].strip()}`" if passage.outer else ""
    return f"{passage.path}{under}\n{fenced(textwrap.dedent(chr(10).join(lines[n] for n in passage.lines)))}"


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([2, *map(len, re.findall("`+", text))]) + "`"
    return f"{fence}{language}\n{text}\n{fence}"


def _names(files: list[str]) -> str:
    if len(files) > MOST_NAMES:
        files = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in files))
    return ", ".join(files[:MOST_NAMES]) + (", ..." if len(files) > MOST_NAMES else "") or "none"
