"""The other names that models and other agents use for Rolltop's tools and for their arguments."""

from collections.abc import Mapping
from typing import Any

_PATH = ("file_path", "file", "file_name", "target_file")

TOOL_ALIASES = {
    "read": ("read_file", "view", "cat", "ls", "list_dir", "view_image"),
    "write": ("write_file", "create_file", "create"),
    "edit": ("edit_file", "str_replace", "replace", "multiedit"),
    "search": ("grep", "rg", "search_files"),
    "shell": ("bash", "sh", "run", "run_command", "execute", "terminal", "shell_command", "exec_command"),
    "fetch": ("webfetch", "web_fetch"),
    "plan": ("update_plan", "todowrite", "todo_write"),
    "task": ("agent", "subagent"),
    "apply_patch": ("applypatch",),
    "ask": ("ask_user", "askuserquestion", "question", "request_user_input"),
}
# Case and underscores do not count, so `file_path` also stands for `filePath`.
ARGUMENT_ALIASES: dict[str, dict[str, tuple[str, ...]]] = {
    "read": {
        "paths": ("path", "files", "file_paths", "directory", *_PATH),
        "offset": ("start", "start_line", "line_start", "line", "page", "cell"),
        "limit": ("lines", "count", "max_lines"),
        "end": ("end_line", "line_end"),
        "range": ("view_range", "line_range", "pages"),
    },
    "write": {"path": _PATH, "content": ("contents", "text", "file_text", "data", "code")},
    "edit": {
        "path": _PATH,
        "old": ("old_string", "old_str", "old_text", "search", "find"),
        "new": ("new_string", "new_str", "new_text", "replace", "replacement"),
        "all": ("replace_all",),
    },
    "search": {
        "pattern": ("query", "regex", "text", "search"),
        "path": ("paths", "dir", "directory", "folder", *_PATH),
        "glob": ("globs", "include", "file_pattern", "files"),
        "context": ("context_lines", "-C"),
        "before": ("before_context", "-B"),
        "after": ("after_context", "-A"),
        "ignore_case": ("case_insensitive", "-i"),
        "case_sensitive": (),
        "literal": ("fixed_strings",),
        "limit": ("head_limit", "max_results"),
    },
    "shell": {
        "command": ("cmd", "script", "code"),
        "cwd": ("workdir", "working_dir", "working_directory", "dir", "directory"),
        "timeout_seconds": ("timeout_s", "timeout_sec", "timeout_secs"),
        "timeout_ms": (),
        "job": ("job_id",),
        "stop": ("kill",),
        "background": ("run_in_background", "is_background"),
        "outside": ("escalate", "unsandboxed", "with_escalated_permissions", "dangerously_disable_sandbox"),
    },
    "apply_patch": {"input": ("patch", "patch_text", "diff"), "cwd": ("workdir",)},
    "ask": {"question": ("prompt", "text"), "choices": ("options", "answers")},
    "recall": {"id": ("entry", "entry_id"), "query": ("search", "text", "pattern")},
    "lookup": {"queries": ("query", "names", "name", "symbols", "symbol"), "language": ("lang",)},
    "fetch": {"url": ("uri", "link")},
    "plan": {"steps": ("plan", "todos", "items", "tasks")},
    "task": {"prompt": ("task", "instructions", "message"), "read_only": (), "agent": ("subagent_type", "agent_type")},
    "mcp": {"tool": ("name", "tool_name"), "arguments": ("args", "input", "params"), "find": ("query", "search")},
}
# Arguments that only say why a call is made. Every tool takes them, and they change nothing.
COMMENTS = frozenset({"description", "explanation", "justification", "reason", "why"})


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


_TOOLS = {alias: tool for tool, aliases in TOOL_ALIASES.items() for alias in aliases}
_ARGUMENTS = {
    (tool, _folded(alias)): name
    for tool, arguments in ARGUMENT_ALIASES.items()
    for name, aliases in arguments.items()
    for alias in (name, *aliases)
}


def canonical_tool(name: str) -> str:
    """Returns Rolltop's name for a tool: `shell` for `Bash` or `functions.bash`. An unknown name is only lowercased."""
    bare = name.strip().lower().removeprefix("functions.")
    return _TOOLS.get(bare, bare)


def canonical_argument(tool: str, name: str) -> str:
    """Returns Rolltop's name for an argument of the canonical `tool`. An unknown name is returned as it is."""
    return _ARGUMENTS.get((tool, _folded(name)), name)


def canonical_arguments(tool: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Renames a call's arguments to Rolltop's names. Nulls stand for arguments that were left out, and are dropped."""
    present = {name: value for name, value in given.items() if value is not None}
    renamed = {canonical_argument(tool, name): value for name, value in present.items()}
    return renamed | {name: value for name, value in present.items() if name in renamed}
