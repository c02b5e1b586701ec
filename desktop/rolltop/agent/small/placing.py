"""Works out where a small model's code belongs in a file. It writes back any part of what it was shown.

Each function yields versions of the whole file, the likeliest first, for the caller to take the first that parses.
"""

import re
import textwrap
from collections.abc import Container, Iterator, Sequence
from difflib import SequenceMatcher

from rolltop.core.languages import Definition
from rolltop.workspace.relevance.passages import COMMENT, QUOTES, definitions, indent, key_of

Pair = tuple[int, int]  # a line of the file, and the line of the new code that stands for it
_ALIKE = 0.5
_METHOD = re.compile(
    r"\(&?(mut )?(self|cls)\b|^\s*@(static|class)method|^\s*(?!function)(static |async |get )?\w+\(.*\) \{"
)
_EXPORT = re.compile(r"((?:module\.)?exports)(?:\.([\w$]+) = \2(;?)| = \{)")
_REMARK = re.compile(r"""(?:(?<=\S) {2,}(?=#)|(?<=[;,]) +(?=//))(#|//) [^"'`]*$""")
_ELLIPSIS = re.compile(r"\s*((#|//|/\*) *\(?\.\.\..*|\.\.\.,?)")


def versions(
    path: str, lines: list[str], shown: Sequence[int], fresh: list[str], kind: str, names: set[str]
) -> Iterator[list[str]]:
    """`fresh` is what the model wrote on seeing the lines `shown`, for a request of this `kind` with these `names`."""
    if path.endswith(".json") and fresh[:1] + fresh[-1:] == ["{", "}"] and 0 not in shown:
        fresh = fresh[1:-1]
    code, had = "\n".join(fresh), definitions(path, "\n".join(lines))
    written = definitions(path, code)
    new = [one for one in written if all(one.name != old.name for old in had)]
    if len(written) == 1 and kind != "remove":  # Its lines are not to pair with those of a neighbour.
        own = [range(one.first_line - 1, one.last_line) for one in had if one.name == written[0].name]
        is_alone = written[0].last_line - written[0].first_line + 1 == len(fresh)
        shown = [n for n in shown if is_alone and any(n in span for span in own)] or shown
    _, pairs = aligned(lines, shown, fresh, names)
    is_nested = bool(indent(lines[shown[0]]))  # Alone, a local variable reads like a constant.
    if any(not (is_nested and key_of(one.signature)) for one in new) and (kind == "add" or not pairs):
        yield from _added(path, lines, code, shown, names)
    if pairs:
        yield from _merged(lines, shown, fresh, pairs, kind == "remove")
    elif not fresh:
        yield [*lines[: shown[0]], *lines[shown[-1] + 1 :]] if kind == "remove" else lines
    elif len(new) == len(written) and kind in ("add", "change"):
        yield from _inserted(lines, shown, fresh)


def aligned(
    lines: list[str], shown: Sequence[int], fresh: list[str], names: Container[str]
) -> tuple[float, list[Pair]]:
    """The pairs of alike lines, in order, that are worth most together. Brackets alone pair nothing."""
    best: list[tuple[float, list[Pair]]] = [(0, [])] * (len(fresh) + 1)
    for n in shown:
        above, best = best, [(0, [])]
        for at, line in enumerate(fresh):
            keys = key_of(lines[n]), key_of(line)
            is_other_key = all(keys) and keys[0] != keys[1] and not (keys[0] in names and keys[1] in names)
            likeness = 0 if is_other_key else _likeness(lines[n], line)
            worth = likeness**2 * (1 if re.search(r"\w", line) else 0.1)
            worth -= 0.002 * min(n - above[at][1][-1][0], 20) if above[at][1] else 0
            paired = [(above[at][0] + worth, [*above[at][1], (n, at)])] * (likeness >= _ALIKE)
            best.append(max(*paired, above[at + 1], best[at], key=lambda one: one[0]))
    return best[-1] if any(re.search(r"\w", fresh[at]) for _, at in best[-1][1]) else (0, [])


def _likeness(*lines: str) -> float:
    old, new = (re.findall(r"[^\W_]+|[^\s,;]", line.replace("'", '"'))[:200] for line in lines)
    is_same_key = key_of(lines[0]) and key_of(lines[0]) == key_of(lines[1])
    return max(SequenceMatcher(None, old, new, autojunk=False).ratio(), _ALIKE * bool(is_same_key)) if old else 0


def _merged(
    lines: list[str], shown: Sequence[int], fresh: list[str], pairs: list[Pair], is_removal: bool
) -> Iterator[list[str]]:
    """The model copies any part of what it was `shown`, so what it leaves out stays, unless `is_removal`."""
    while pairs[1:] and not re.search(r"\w", fresh[pairs[-1][1]]) and not _runs_on(lines, pairs[-2][0], pairs[-1][0]):
        pairs = pairs[:-1]  # It has closed a block early, and did not mean that bracket.
    (first, start), (last, end) = pairs[0], pairs[-1]
    margins = indent(fresh[start]), indent(lines[first])
    body, has_moved = _shifted(fresh[:start], *margins), start > 0
    for (n, at), (next_n, next_at) in zip(pairs, [*pairs[1:], (last + 1, len(fresh))], strict=True):
        [line], between = _shifted([fresh[at]], *margins) or [lines[n]], fresh[at + 1 : next_at]
        is_copy = _likeness(lines[n], line) == 1 and not any(between)  # Before a new line, it may have gained a comma.
        line = line if is_removal else _with_remark(line, lines[n])
        body.append(indent(line if has_moved else lines[n]) + (lines[n] if is_copy else line).lstrip())
        skipped = range(n + 1, next_n)
        code = [k for k in skipped if k in shown and lines[k].strip() and not _is_prose(lines[k])]
        is_written = at != end and any(_shifted(between, *margins))
        if is_written or (code and is_removal):
            kept = [lines[k] for k in skipped if k not in code and lines[k].strip()]
            body += [line for line in kept if line.strip() not in map(str.strip, between)] + _shifted(between, *margins)
        else:
            body += lines[n + 1 : next_n]
        has_moved |= is_written
    tail, rest = _shifted(fresh[end + 1 :], *margins), [n for n in shown if n > last]
    if len(shown) == 1 and lines[last].endswith((":", "{")):
        tail = []  # It has made up the body that it was not shown.
    stops = [last + 1, *(n + 1 for n in rest[: len(tail) + 1])]
    ending = "".join(_shifted(fresh[1:][-1:], *margins))
    if rest and ending.lstrip().startswith("return") and lines[rest[-1]].startswith(f"{indent(ending)}return"):
        stops.insert(0, rest[-1] + 1)  # Both end in the same return, so it has written the rest anew.
        body[-1] = body[-1] if tail else ending
    if is_removal:
        yield from _with_commas([*lines[: shown[0]], *body, *tail, *lines[shown[-1] + 1 :]], shown[0], len(body + tail))
    for stop in stops:
        for written in range(len(tail), len(_without_closers(tail)) - 1, -1):
            yield from _with_commas([*lines[:first], *body, *tail[:written], *lines[stop:]], first, len(body) + written)


def _with_remark(line: str, old: str) -> str:
    """The model drops a line's comment, or has it tell of the edit. It stays, unless it has a word the code lost."""
    if not (remark := _REMARK.search(old)):
        return line
    if not (written := _REMARK.search(line)):
        return line if remark[1] in line else line + remark[0]
    code = line[: written.start()]
    was, now, said = (set(re.findall(r"\w+", one)) for one in (old[: remark.start()], code, remark[0]))
    return code + remark[0] if was != now and said.isdisjoint(was - now) else line


def _inserted(lines: list[str], shown: Sequence[int], fresh: list[str]) -> Iterator[list[str]]:
    """Puts lines that stand for none of those `shown` after the one that is most like them, or else after the last."""
    near = max(reversed(shown), key=lambda n: _likeness(lines[n], fresh[0]) * (not lines[n].endswith(tuple("{[(:"))))
    for n in (shown[-1], near) if fresh[0].endswith(("{", "[")) else (near, shown[-1]):
        code = _indented("\n".join(fresh), indent(lines[n]))
        yield from _with_commas([*lines[: n + 1], *code, *lines[n + 1 :]], n + 1, len(code))


def _runs_on(lines: list[str], start: int, stop: int) -> bool:
    """Whether so little lies between two lines that the model may have meant to replace it. An entry never is."""
    between = [line.strip() for line in lines[start + 1 : stop] if line.strip()]
    return len(between) <= 2 and not any(line.startswith('"') for line in between)


def _is_prose(line: str) -> bool:
    return line.lstrip().startswith(COMMENT) or bool(QUOTES.search(line))


def _without_closers(lines: list[str]) -> list[str]:
    return _without_closers(lines[:-1]) if lines and not re.search(r"\w", lines[-1]) else lines


def _shifted(fresh: list[str], given: str, wanted: str) -> list[str]:
    """Moves lines so that one at the margin `given` comes to stand at `wanted`."""
    kept = (line for line in fresh if not _ELLIPSIS.fullmatch(line))
    return [
        line.strip()
        and wanted[: max(len(wanted) + len(indent(line)) - len(given), 0)] + line[len(indent(line[: len(given)])) :]
        for line in kept
    ]


def _indented(code: str, margin: str) -> list[str]:
    return textwrap.indent(textwrap.dedent(code), margin).strip("\n").split("\n")


def _with_commas(lines: list[str], start: int, count: int) -> Iterator[list[str]]:
    """In a list, the new last line and the one before the new ones may each lack a comma or have one too many."""
    yield lines
    for first, last in (("", ","), ("", ""), (",", ""), (",", ",")) if count else ():
        changed = list(lines)
        changed[start + count - 1] = changed[start + count - 1].rstrip().removesuffix(",") + last
        changed[start - 1] += first * bool(start)
        yield changed


def _added(path: str, lines: list[str], code: str, shown: Sequence[int], names: set[str]) -> Iterator[list[str]]:
    """Puts a method at the end of its class, a constant below the others, and anything else at the end of the code."""
    code, found = textwrap.dedent(code).strip("\n"), definitions(path, "\n".join(lines))
    classes = [one for one in found if re.search(r"\b(class|impl)\b", one.signature.partition(one.name)[0])]
    fresh, known = definitions(path, code), {one.name for one in found}
    owner = next((one for one in classes if fresh and one.name == fresh[0].name), None)
    if new := [one for one in fresh if one.name not in known]:  # It may have copied old code around the new.
        kept = [one for one in new if one.depth == new[0].depth]
        if len(new) < len(fresh) and not path.endswith(".go"):
            code = "\n\n".join("\n".join(code.split("\n")[one.first_line - 1 : one.last_line]) for one in kept)
    elif fresh and not (_METHOD.search(code) or path.endswith(".go")):
        return
    around = next((one for one in found if one.line <= shown[0] < one.last_line and one not in classes), None)
    if around and new and (inner := re.match(r"(\s+)function ([\w$]+)", lines[shown[0]])):
        version = [*lines[: shown[0]], *_indented(code, inner[1]), "", *lines[shown[0] :]]
        yield _listed(version, inner[2], new[0].name)
        return
    if owner is None and (_METHOD.search(code) or path.endswith(".java")):
        seen = (one for n in shown for one in classes if one.first_line <= n + 1 <= one.last_line)
        owner = next((one for one in classes if one.name in names), None) or next(seen, None)
    if owner:
        end = owner.last_line - (not path.endswith(".py"))
        margin = next((indent(line) for line in lines[owner.line : end] if indent(line)), "    ")
        yield [*lines[:end], "", *_indented(code, margin), *lines[end:]]
        return
    at, gap = _top_level_place(path, lines, found, bool(key_of(code.split("\n")[0])) and "\n" not in code)
    version = [*lines[:at], *[""] * gap, *code.split("\n"), *[""] * bool(gap and any(lines[at : at + 1])), *lines[at:]]
    yield _exported(version, new[0].name) if new else version


def _top_level_place(path: str, lines: list[str], found: Sequence[Definition], is_value: bool) -> tuple[int, int]:
    """The line before which new code goes, and the blank lines that it needs above it."""
    top = [one for one in found if not one.depth]
    first = next((one.first_line - 1 for one in top if not key_of(one.signature)), len(lines))
    if is_value and top:
        while first and (not lines[first - 1].strip() or lines[first - 1].lstrip().startswith(COMMENT)):
            first -= 1
        return first, 0
    is_script = any(line.startswith("if __name__") for line in lines)
    return top[-1].last_line if top and is_script else len(lines), 1 + path.endswith(".py") if top else 0


def _listed(lines: list[str], sibling: str, name: str) -> list[str]:
    """A closure hands out its functions in an object, and a new one is listed there before its sibling."""
    entry = re.compile(rf"\s+{re.escape(sibling)}(: {re.escape(sibling)})?,?")
    at = next((n for n, line in enumerate(lines) if entry.fullmatch(line)), None)
    return lines if at is None else [*lines[:at], lines[at].replace(sibling, name).rstrip(",") + ",", *lines[at:]]


def _exported(lines: list[str], name: str) -> list[str]:
    """Exports a new name from a CommonJS module in the way that it exports its others."""
    found = [(n, match) for n, line in enumerate(lines) if (match := _EXPORT.match(line))]
    if not found or any(re.search(rf"exports\b.*(?<![\w$]){re.escape(name)}\b", line) for line in lines):
        return lines
    at, match = found[-1]
    if match[2]:
        return [*lines[: at + 1], f"{match[1]}.{name} = {name}{match[3]}", *lines[at + 1 :]]
    rest = lines[at][match.end() :]
    opening = [f"{match[0]} {name},{rest}"] if rest.strip() else [lines[at], f"{indent(lines[at + 1])}{name},"]
    return [*lines[:at], *opening, *lines[at + 1 :]]


def as_edit(before: list[str], after: list[str]) -> tuple[str, str]:
    """The shortest run of whole lines that is in `before` once and holds the change, and what takes its place."""
    most = min(len(before), len(after))
    head = next((n for n in range(most) if before[n] != after[n]), most)
    tail = next((n for n in range(most - head) if before[~n] != after[~n]), most - head)
    text = "\n".join(before)
    while True:
        old, new = ("\n".join(side[head : len(side) - tail]) for side in (before, after))
        is_unique = old.strip() and new.strip() and text.find(old) == text.rfind(old)
        if is_unique or not (head or tail):
            return old, new
        head, tail = (head - 1, tail) if head else (head, tail - 1)
