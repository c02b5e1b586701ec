"""Rules such as `shell:git status*`: a kind, and a pattern in which only `*` is special."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from rolltop.workspace.syntax import Script, Simple

# For these, the kind of a command is the program with its subcommand.
_WITH_SUBCOMMANDS = frozenset(
    {"git", "npm", "pnpm", "yarn", "bun", "cargo", "go", "pip", "pip3", "uv", "poetry", "make", "dotnet", "bundle"}
)
# These do much the same whatever their arguments are. Any other program is remembered as the exact command.
_ONE_JOB = frozenset(
    {"ls", "cat", "head", "tail", "wc", "grep", "echo", "pwd", "diff", "pytest", "ruff", "mypy", "tsc", "eslint"}
)


class Rules:
    def __init__(self, rules: Iterable[str]) -> None:
        self._rules = [rule.strip().partition(":") for rule in rules]

    def patterns(self, kind: str) -> list[str]:
        """A rule that is only a kind allows all of it. `edit` is another name for `write`."""
        kinds = (kind, "edit") if kind == "write" else (kind,)
        return [pattern.strip() if colon else "*" for name, colon, pattern in self._rules if name in kinds]

    def allow(self, kind: str, subject: str) -> bool:
        return any(_matches(pattern, subject) for pattern in self.patterns(kind))

    def allow_script(self, kinds: Iterable[str], source: str, script: Script) -> bool:
        """Each of its commands needs a rule. More than plain commands takes `*`, or a rule that spells it all out."""
        patterns = [pattern for kind in kinds for pattern in self.patterns(kind)]
        if "*" in patterns or source.strip() in patterns:
            return True
        return script.plain and all(any(_matches(p, command.text) for p in patterns) for command in script.commands)


def suggest(kind: str, script: Script) -> tuple[str, ...]:
    """The rules that would allow commands of this kind. None where no rule can be both useful and narrow."""
    patterns = [_pattern(command) for command in script.commands]
    return tuple(dict.fromkeys(f"{kind}:{pattern}" for pattern in patterns)) if script.plain and all(patterns) else ()


def _pattern(command: Simple) -> str:
    words = command.words
    length = 1 if words[0] in _ONE_JOB else 0
    if words[0] in _WITH_SUBCOMMANDS and words[1:]:
        length = 3 if words[1] in ("run", "exec", "pip", "tool", "dlx", "x") else 2
    stem = " ".join(words[:length])
    if length and all(word.replace("-", "a").isalnum() and word[0] != "-" for word in words[:length]):
        if len(words) >= length and command.text.startswith(stem) and words[length - 1] not in ("python", "sh", "bash"):
            return stem + " *"
    return "" if "*" in command.text else command.text


def _matches(pattern: str, subject: str) -> bool:
    """`ls *` also matches `ls` alone."""
    literal = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(subject, literal) or (pattern.endswith(" *") and subject == pattern[:-2])
