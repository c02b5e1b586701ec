"""False alarms, catches and speed of the syntax check, over real code: python -m tests.bench.syntax [FOLDER...]"""

import os
import random
import statistics
import sys
import sysconfig
import time
from collections import defaultdict
from pathlib import Path

from rolltop.core.languages import GRAMMARS, language_of
from rolltop.workspace.syntax_errors import new_syntax_error

FILES_EACH = int(os.environ.get("FILES_EACH", "300"))


def sources(folders):
    found = defaultdict(list)
    for folder in folders:
        for parent, _, names in os.walk(folder):
            for name in names:
                kind = name.rpartition(".")[2].replace("yml", "yaml")
                kind = kind if kind in ("json", "toml", "yaml") else language_of(name)
                if kind in (*GRAMMARS, "json", "toml", "yaml"):
                    found[kind].append(Path(parent, name))
    return found


def texts(paths, chance):
    for path in chance.sample(sorted(paths), min(len(paths), FILES_EACH)):
        if path.is_file() and 0 < path.stat().st_size < 150_000:
            yield str(path), path.read_text(errors="replace")


def milliseconds(path, before, after):
    started = time.thread_time()
    new_syntax_error(path, before, after)
    return (time.thread_time() - started) * 1000


def measure(kind, paths):
    chance, files, alarms, broken, caught, edits, writes = random.Random(1), 0, [], 0, 0, [], []
    for path, text in texts(paths, chance):
        files += 1
        if fault := new_syntax_error(path, None, text):  # the worst case: every line of it is new
            alarms.append(f"{path}:{fault.line}: {fault.message}: {text.split(chr(10))[fault.line - 1][:90]}")
        lines = text.split("\n")
        if ends := [n for n, line in enumerate(lines) if line.strip() in ("}", "},", ")", "]", "fi", "done")]:
            at = chance.choice(ends)
            broken += 1
            caught += bool(new_syntax_error(path, text, "\n".join(lines[:at] + lines[at + 1 :])))
        if len(lines) > 300:
            at = chance.randrange(len(lines))
            edits.append(milliseconds(path, "\n".join([*lines[:at], lines[at] + " ", *lines[at + 1 :]]), text))
            writes.append(milliseconds(path, None, text))
            edits[-1], writes[-1] = (took[-1] * 2000 / len(lines) for took in (edits, writes))
    speed = "{:.1f} ms an edit, {:.1f} a new file".format(*map(statistics.median, (edits, writes))) if edits else ""
    print(f"{kind:11}{len(alarms)} alarms in {files} files; {caught} of {broken} lost closers caught; {speed}")
    for alarm in alarms[:8]:
        print("   ", alarm)


if __name__ == "__main__":
    print("Times are medians of CPU time, scaled to 2,000 lines.")
    for kind, paths in sorted(sources(sys.argv[1:] or [sysconfig.get_path("purelib")]).items()):
        measure(kind, paths)
