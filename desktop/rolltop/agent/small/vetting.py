"""Says what is wrong with a small model's version of a file. Use a worker thread."""

import builtins
import json
import re
import symtable
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from rolltop.agent.small.sorting import FAULTS, SortedRequest
from rolltop.core.errors import RolltopError
from rolltop.workspace.relevance.mentions import NAME
from rolltop.workspace.relevance.passages import COMMENT, definitions, is_test_passage, key_of, passages
from rolltop.workspace.syntax_errors import new_syntax_error

MOST_NEW_LINES = 12
_GLOBALS = NAME.findall(
    "parseInt parseFloat isNaN isFinite setTimeout setInterval clearTimeout clearInterval structuredClone BigInt RegExp"
    " encodeURI decodeURI encodeURIComponent decodeURIComponent TypeError RangeError SyntaxError"
)


class UnsoundEditError(RolltopError):
    """An edit would do harm, or nothing. The message is for the user."""


def first_sound(
    path: str, lines: list[str], versions: Iterable[list[str]], names: set[str], request: SortedRequest
) -> list[str]:
    """The first version of a file that parses, if it does no harm."""
    faults = []
    for version in versions:
        if fault := broken(path, "\n".join(lines), "\n".join(version)):
            faults.append(fault)
            continue
        if version == lines:
            return version
        version = _with_imports(path, lines, version)
        _check_change(path, lines, version, names, request)
        return version
    raise UnsoundEditError(faults[0] if faults else f"Its code has no place in {path}.")


def check_addition(before: list[str], after: list[str], names: list[str]) -> None:
    """The new code has to have one of the `names` that a request writes as code and the file does not define."""
    wanted = [name for name in names if NAME.fullmatch(name)]
    if wanted and set(NAME.findall("\n".join(set(after) - set(before)))).isdisjoint(wanted):
        raise UnsoundEditError(f"The edit does not add {wanted[0]}.")


def broken(path: str, before: str | None, after: str | None) -> str:
    """Describes a syntax error, or a second JSON key of one name, that a change brings in."""
    if fault := new_syntax_error(path, before and before + "\n", after and after + "\n"):
        return fault.describe(path)
    twice = _repeated_keys(after or "") - _repeated_keys(before or "") if path.endswith(".json") else ()
    return f'{path} would have the key "{min(twice)}" twice.' if twice else ""


def _repeated_keys(text: str) -> Counter[str]:
    repeated = Counter[str]()

    def count(pairs: list[tuple[str, object]]) -> None:
        repeated.update(Counter(key for key, _ in pairs) - Counter(dict(pairs).keys()))

    with suppress(ValueError, RecursionError):
        json.loads(text, object_pairs_hook=count)
    return repeated


def _check_change(path: str, before: list[str], after: list[str], names: set[str], request: SortedRequest) -> None:
    """`names` are the words of the prompt: only a definition or a setting that it names may go."""
    if request.kind in ("add", *FAULTS) and _code(before) == _code(after):
        raise UnsoundEditError("The edit changes no code.")
    if before and request.kind not in ("add", "new file") and len(_code(after)) > len(_code(before)) + MOST_NEW_LINES:
        raise UnsoundEditError("It wrote far more code than such a change takes.")
    old, new = (
        {one.name: side[one.first_line - 1 : one.last_line] for one in definitions(path, "\n".join(side))}
        for side in (before, after)
    )
    gone = [name for name in old if name not in new] if old else sorted({*map(key_of, before)} - {*map(key_of, after)})
    if lost := [name for name in gone if name not in names and NAME.fullmatch(name)]:
        raise UnsoundEditError(f"The edit would remove {', '.join(lost)}, which was not asked for.")
    text, written = "\n".join(before), "\n".join(after)
    has_own_scope = path.endswith(("js", ".ts", ".rs"))  # Python has a surer check, and Go shares names between files.
    for name in sorted(names) if has_own_scope else ():
        uses = re.findall(rf"(?<![\w.$]){re.escape(name)}\b(\(?)", written)
        if (
            uses
            and all(uses)
            and name not in text
            and name not in {*new, *_GLOBALS}
            and re.search("_|[a-z][A-Z]", name)
        ):
            raise UnsoundEditError(f"The edit calls {name}, which {path} does not define.")
    if request.keeps_tests and _inline_tests(path, before) != _inline_tests(path, after):
        raise UnsoundEditError(f"The tests in {path} are to stay as they are.")
    if kept := [name for name in request.kept_names if name in old and old[name] != new.get(name)]:
        raise UnsoundEditError(f"The request says to leave {kept[0]} as it is.")


def _inline_tests(path: str, lines: list[str]) -> list[list[str]]:
    return [lines[one.span.start : one.span.stop] for one in passages(path, lines) if is_test_passage(one, lines)]


def _code(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines if line.strip() and not line.lstrip().startswith(COMMENT)]


def _with_imports(path: str, before: list[str], after: list[str]) -> list[str]:
    """Imports the standard modules that new Python code uses. Any other name that nothing defines is a fault."""
    if not path.endswith(".py") or any(line.rstrip().endswith("import *") for line in after):
        return after
    missing = sorted(_undefined(after) - _undefined(before))
    if unknown := [name for name in missing if name not in sys.stdlib_module_names]:
        raise UnsoundEditError(f"The edit uses {', '.join(unknown)}, which {path} does not define.")
    imports = (n for n, line in enumerate(after) if line.startswith(("import ", "from ")) and "__future__" not in line)
    at = min([*imports, *(one.first_line - 1 for one in definitions(path, "\n".join(after)))], default=0)
    return [*after[:at], *(f"import {name}" for name in missing), *after[at:]]


def _undefined(lines: list[str]) -> set[str]:
    try:
        module = symtable.symtable("\n".join(lines), "", "exec")
    except (SyntaxError, ValueError):
        return set()
    symbols = [(table, one) for table in _scopes(module) for one in table.get_symbols()]
    outer = [one for table, one in symbols if table is module or one.is_global()]
    bound = {one.get_name() for one in outer if one.is_assigned() or one.is_imported()}
    return {name for one in outer if not (name := one.get_name()).startswith("__")} - bound - set(dir(builtins))


def _scopes(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _scopes(child)
