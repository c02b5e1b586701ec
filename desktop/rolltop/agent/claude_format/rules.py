"""Translates Claude Code's permission rules, such as `Bash(npm run test:*)`, into Rolltop's."""

import re
from itertools import islice
from pathlib import Path

from rolltop.core.errors import RolltopError
from rolltop.workspace.globs import expand_braces

_RULE = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.S)
_PATH_KINDS = dict.fromkeys(("read", "grep", "glob", "ls", "notebookread"), "read")
_PATH_KINDS |= dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "write")
_ONE_CHARACTER = re.compile(r"\?|\[[^\]]+\]")
_PARAMETER = re.compile(r"(run_in_background|dangerouslyDisableSandbox|timeout|command|file_path|model|isolation):")
_MOST_VARIANTS = 64
_GENERATED = re.compile(
    r"(?:read:(?:.*/)?vendor|(?:read|write):(?:.*/)?(?:node_modules|\.?venv|site-packages|__pycache__|Pods|\.git"
    r"|dist|build|out|target|obj|coverage|\.(?:next|nuxt|svelte-kit|turbo|gradle|tox|yarn|dart_tool|\w+_cache)"
    r"|[^/]*(?:[.-]lock(?:b|\.json|\.yaml)?|\.pyc|\.min\.(?:js|css)|\.map)|go\.sum))(?:/\**)*"
)


class RuleError(RolltopError):
    """A rule has no counterpart in Rolltop. The message is a clause that says why."""


def translate(rule: str, folder: Path, root: Path, restricts: bool) -> list[str]:
    """Returns Rolltop's rules for one in the settings of `folder`, for use in the workspace `root`.

    Where the two cannot say quite the same, a rule that `restricts` covers a little more.
    """
    if not (parts := _RULE.fullmatch(rule.strip())) or "\0" in rule:
        raise RuleError("it is not of the form Tool or Tool(pattern)")
    tool, pattern = parts[1].lower(), (parts[2] or "").strip()
    if _PARAMETER.match(pattern) and not re.fullmatch(r"\w+:\*", pattern):
        raise RuleError("Rolltop's rules do not test a tool's parameters")
    if tool.startswith("mcp__") and pattern in ("", "*"):
        return [f"mcp:{mcp_pattern(parts[1])}"]
    if tool == "bash":
        prefix = pattern.removesuffix(":*").rstrip()
        return [f"shell:{pattern or '*'}"] if prefix == pattern else [f"shell:{prefix} *", f"shell:{prefix}:*"]
    if tool in _PATH_KINDS:
        return [f"{_PATH_KINDS[tool]}:{one}" for one in _paths(tool, pattern, folder, root, restricts)]
    if tool == "webfetch":
        return _fetching(pattern, restricts)
    if tool in ("task", "agent"):
        return [f"agent:{pattern.lower() or '*'}"]
    raise RuleError(f"Rolltop has no rules for {parts[1]}")


def is_for_generated(rule: str) -> bool:
    """Whether a translated rule names all of a folder of dependencies or build output, or lock files.

    People deny those to keep the model's context small and its edits out, and still expect their tests to run.
    """
    return bool(_GENERATED.fullmatch(rule))


def mcp_pattern(name: str) -> str:
    """Returns `server/tool` for `mcp__server__tool`, and `server/*` for a name without a tool."""
    server, _, tool = name[len("mcp__") :].partition("__")
    return f"{server}/{tool or '*'}"


def _fetching(pattern: str, restricts: bool) -> list[str]:
    if pattern in ("", "*", "domain:*"):
        return ["fetch:*"]
    if not (domain := re.fullmatch(r"domain:\s*([\w*.:-]+)", pattern)):
        raise RuleError("it names no domain, as in WebFetch(domain:example.com)")
    host = domain[1].lower().rstrip(".")
    return [f"fetch:{host}", *[f"host:{host}"] * restricts]


def _paths(tool: str, pattern: str, folder: Path, root: Path, restricts: bool) -> list[str]:
    if pattern in ("", "*"):
        if tool in ("grep", "glob", "ls"):
            raise RuleError("Rolltop's rules do not tell searching from reading")
        return ["*.ipynb" if tool.startswith("notebook") else "*"]
    if pattern.startswith("!"):
        raise RuleError("Rolltop's rules have no exceptions")
    if restricts:  # brackets may also be meant as they are, as in app/[id]/page.tsx
        variants = [*islice(expand_braces(pattern), _MOST_VARIANTS + 1)]
        variants += [_ONE_CHARACTER.sub("*", one) for one in variants if re.search(r"\?|[^/]\[|\[.-.", one)]
    else:
        variants = [pattern]
    if len(set(variants)) > _MOST_VARIANTS:
        raise RuleError("it has too many alternatives")
    anchored = (_anchored(one, folder, root) for one in variants)
    return list(dict.fromkeys(form for one in anchored for form in ([one] if restricts else _allowing(one))))


def _anchored(pattern: str, folder: Path, root: Path) -> str:
    """Claude Code's paths are as in a .gitignore, with `//` for the top of the disk and `/` for the project."""
    if pattern.startswith("//"):
        return pattern[2:] if pattern.startswith("//**/") else pattern[1:]  # the first spares a walk of the whole disk
    if pattern.startswith("~/"):
        return pattern
    if "/" not in pattern.rstrip("/"):
        return f"./**/{pattern}"
    if pattern.startswith("**/"):
        return f"./{pattern}"
    return f"{'.' if folder == root else folder.as_posix()}/{pattern.removeprefix('./').removeprefix('/')}"


def _allowing(pattern: str) -> list[str]:
    """An allow rule is matched against a path as text, so it needs a form for `**/` that stands for no folder."""
    pattern = re.sub(r"/$", "/*", pattern.removeprefix("./"))
    return [form.replace("**", "*") for form in (pattern.replace("**/", ""), pattern) if form]
