"""Gives a SessionStart hook its `CLAUDE_ENV_FILE`, and reads back the variables that the hook has exported there.

The file is shell code, so the hook's own shell runs it, with the hook's rights, and prints what that changed.
"""

import base64
import os
import shlex
from contextlib import suppress

_MARK = "\n--variables of CLAUDE_ENV_FILE--"
_DUMP = r"""printf %s "$mark"; for n in $(compgen -e); do printf '%s=%s\0' "$n" "${!n}"; done | "$encode" """
_SHELLS_OWN = ("_", "PWD", "OLDPWD", "SHLVL")


def with_env_file(command: str) -> str:
    """Returns a script that runs the command, and keeps its output and exit code."""
    return f"""export CLAUDE_ENV_FILE="$(mktemp)"
(eval {shlex.quote(command)})
code=$? mark={shlex.quote(_MARK)} encode=$(command -v base64)
if [ -s "$CLAUDE_ENV_FILE" ]; then (exec <&-; {_DUMP}; . "$CLAUDE_ENV_FILE" >&2; {_DUMP}); fi
rm -f "$CLAUDE_ENV_FILE"
exit $code"""


def split_variables(stdout: str) -> tuple[str, dict[str, str]]:
    """Returns what the hook itself printed, and the variables that its file has set or changed."""
    printed, *dumps = stdout.split(_MARK)
    with suppress(ValueError):  # there was no file, or the hook was stopped
        before, after = map(_variables, dumps)
        return printed, {name: new for name, new in after.items() if before.get(name) != new}
    return printed, {}


def _variables(dump: str) -> dict[str, str]:
    pairs = (pair.partition("=")[::2] for pair in os.fsdecode(base64.b64decode(dump)).split("\0"))
    return {name: value for name, value in pairs if name.isascii() and name.isidentifier() and name not in _SHELLS_OWN}
