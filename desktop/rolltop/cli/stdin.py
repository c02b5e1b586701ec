"""What is piped into a command."""

import os
import select
import stat
import sys

from rolltop.cli.terminal import complain
from rolltop.core.errors import UsageError

LARGEST = 15_000_000  # bytes


def piped_text() -> str:
    """Empty unless stdin is a file or a pipe."""
    if sys.stdin is None:
        return ""
    kind = os.fstat(sys.stdin.fileno()).st_mode
    if not (stat.S_ISFIFO(kind) or stat.S_ISREG(kind)):
        return ""
    if sys.platform != "win32" and not select.select([sys.stdin], [], [], 2)[0]:
        complain("Waiting for what is piped in. If nothing is coming, add </dev/null to the command.")
    data = sys.stdin.buffer.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise UsageError(f"More than {LARGEST // 10**6} MB was piped in. Save it in the workspace and name the file.")
    return data.decode("utf-8-sig", errors="replace").rstrip()
