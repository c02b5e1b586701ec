"""The files that matter to a prompt, sent along with it: a small model guesses sooner than it looks."""

from collections.abc import Mapping
from contextlib import suppress

from rolltop.core.entries import Notice
from rolltop.core.models import Model
from rolltop.workspace.decoding import decode
from rolltop.workspace.listing import list_files
from rolltop.workspace.relevance import LARGEST_FILE, Match, rank
from rolltop.workspace.secrets import is_secret
from rolltop.workspace.versions import digest
from rolltop.workspace.workspace import Workspace

# Characters. On a slow machine, a model takes about 25 seconds to read this many.
BUDGET = 3000
MOST_FILES, MOST_SHOWN, MOST_NAMES = 20_000, 4, 30
AROUND = 4  # lines before a match; twice as many follow it
WORTH_SHOWING = 0.5  # of the best score


def briefing(workspace: Workspace, prompt: str, model: Model, seen: Mapping[str, str]) -> Notice | None:
    """Leaves out secrets, links, and files that the model has `seen` as they are. Blocks."""
    root = workspace.root
    files = [
        name for name in list_files(root, MOST_FILES) if not (is_secret(root / name) or (root / name).is_symlink())
    ]
    chosen = _choose(rank(root, files, prompt[:4000]), files)
    sections, versions, left = [], {}, min(BUDGET, model.window // 2)
    for place, match in enumerate(chosen):
        with suppress(OSError), (root / match.path).open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
            decoded = decode(data, workspace.settings.legacy_encoding)
            if decoded is None or seen.get(str(root / match.path)) == digest(data):
                continue
            text, room = decoded.text.replace("\r\n", "\n"), left if place == len(chosen) - 1 else left * 2 // 3
            if len(text) <= room:
                versions[str(root / match.path)] = digest(data)
                sections.append(f"==> {match.path} <==\n{text.rstrip()}")
            else:
                sections.append(f"==> {match.path} (parts) <==\n{_excerpts(text, match, room)}")
            left -= len(sections[-1])
    if seen and not sections:
        return None
    workspace.survey()
    text = workspace.masks.apply("\n\n".join([f"Files in the workspace: {_names(files)}", *sections]))
    title = f"Showed the model {', '.join(match.path for match in chosen) if sections else 'the list of files'}"
    return Notice(text=text, topic="files", title=title, ahead=True, versions=versions)


def _choose(matches: list[Match], files: list[str]) -> list[Match]:
    if len(files) <= MOST_SHOWN:
        ranked = {match.path for match in matches}
        return matches + [Match(name, 0, {}) for name in files if name not in ranked]
    named, others = [m for m in matches if m.named], [m for m in matches if not m.named]
    if named:
        return [match for match in named if match.score >= named[0].score * WORTH_SHOWING][:MOST_SHOWN]
    return [match for match in others if match.score >= others[0].score * WORTH_SHOWING][:MOST_SHOWN]


def _names(files: list[str]) -> str:
    if len(files) > MOST_NAMES:
        files = list(dict.fromkeys("".join(name.partition("/")[:2]) for name in files))
    return ", ".join(files[:MOST_NAMES]) + (", ..." if len(files) > MOST_NAMES else "") or "none"


def _excerpts(text: str, match: Match, room: int) -> str:
    """The lines around the best matches, or with none the start of the file."""
    lines = text.split("\n")
    scores = [sum(weight for term, weight in match.terms.items() if term in line.lower()) for line in lines]
    best = sorted((n for n, score in enumerate(scores) if score * 2 > max(scores)), key=lambda n: -scores[n])
    wanted = [n for centre in best for n in range(max(centre - AROUND, 0), min(centre + 2 * AROUND, len(lines)))]
    kept = []
    for n in dict.fromkeys(wanted or range(len(lines))):
        room -= len(lines[n]) + 1
        if room < 0:
            break
        kept.append(n)
    return "\n".join(("...\n" if n and n - 1 not in kept else "") + lines[n] for n in sorted(kept)) + "\n..."
