"""Records whether the user trusts what a folder's `.mcp.json` runs, as a rule in the store."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rolltop.core.tools import RuleStore
from rolltop.tools.mcp.config import ServerConfig
from rolltop.workspace.files.versions import file_version

KIND = "trust:"
SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".php", ".ps1", ".cmd", ".bat", ".jar")


def fingerprint(servers: Mapping[str, ServerConfig], root: Path) -> str:
    """Hashes the servers' configs and the folder's scripts that they run. Call it from a worker thread."""
    parts = []
    for name, config in sorted(servers.items()):
        parts += [name, config.digest]
        for word in (config.command, *(word for word in config.args if word.endswith(SCRIPTS))):
            with suppress(OSError, ValueError):
                if (path := Path(config.cwd, word)).is_relative_to(root) and path.is_file():
                    parts.append(file_version(path) or "")
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def is_trusted(rule_store: RuleStore, root: Path, fingerprint: str) -> bool:
    return KIND + fingerprint in rule_store.rules(str(root))


def set_trust(rule_store: RuleStore, root: Path, fingerprint: str) -> None:
    """Trusts a folder's servers as they are at this fingerprint. An empty fingerprint revokes the trust."""
    rule_store.replace(str(root), KIND, [fingerprint] if fingerprint else [])
