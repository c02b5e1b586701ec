"""A large import: its speed, its memory, and how long it keeps another writer waiting.

python -m tests.bench.imports [MEGABYTES]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from rolltop.core.entries import User
from rolltop.core.home import Home
from rolltop.store.sessions import new_record
from rolltop.store.store import Store
from tests.support.recordings import claude_line


def generate(path, size):
    """One Claude Code session of that size: the worst case for memory."""
    rng = random.Random(1)
    words = [f"{rng.getrandbits(20):x}" for _ in range(20_000)]
    outputs = [" ".join(rng.choices(words, k=rng.choice([20, 200, 1500]))) for _ in range(500)]
    with path.open("w") as file:
        number = 0
        while file.tell() < size:
            output = rng.choice(outputs)
            call = {"type": "tool_use", "id": f"c{number}", "name": "Bash", "input": {"command": "make"}}
            result = {"type": "tool_result", "tool_use_id": f"c{number}", "content": output}
            lines = [("user", "Go on", {})] if number % 41 == 0 else []
            lines += [("assistant", [call], {}), ("user", [result], {"toolUseResult": {"stdout": output}})]
            for role, content, more in lines:
                print(json.dumps(claude_line(number, role, content, **more)), file=file)
                number += 1


def parsing_time(path):
    started = time.perf_counter()
    with path.open("rb") as file:
        for line in file:
            json.loads(line)
    return time.perf_counter() - started


def imported(path, home, meanwhile=lambda: None):
    """Seconds, and the most memory in MB."""
    started, peak = time.perf_counter(), 0
    words = [sys.executable, "-m", "rolltop", "import", str(path)]
    process = psutil.Popen(words, env=os.environ | {"ROLLTOP_HOME": str(home)}, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        meanwhile()
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - started, peak / 1e6


def waits_during_import(path, home):
    store, record, waits = Store(Home(home, home)), new_record(""), []
    store.sessions.add(record)

    def append():
        started = time.perf_counter()
        store.log(record.id).append(User(text="Meanwhile"))
        waits.append((time.perf_counter() - started) * 1000)

    seconds, _ = imported(path, home, append)
    return seconds, sorted(waits)


def main():
    megabytes = int(sys.argv[1]) if sys.argv[1:] else 100
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        generate(large := folder / "large.jsonl", megabytes * 10**6)
        floor = parsing_time(large)
        for label in ("first", "again"):
            seconds, memory = imported(large, folder / "home")
            print(f"{megabytes} MB, {label}: {seconds:.1f} s, {seconds / floor:.1f}x parsing alone, {memory:.0f} MB")
        generate(small := folder / "small.jsonl", 40 * 10**6)
        seconds, waits = waits_during_import(small, folder / "shared")
        middle, high = waits[len(waits) // 2], waits[len(waits) * 99 // 100]
        print(
            f"40 MB beside a writer: {seconds:.1f} s; it waited {middle:.1f} ms, p99 {high:.0f}, most {waits[-1]:.0f}"
        )


if __name__ == "__main__":
    main()
