"""A call to `rolltop mcp` on 10 KB, from the request's first byte to the reply's last, against a ping.

python -m tests.bench.servers
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import rolltop

ROUNDS, SIZE = 200, 10_000


def main():
    source = "".join(path.read_text() for path in sorted(Path(rolltop.__file__).parent.glob("store/*.py")))
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as project:
        words, pipes = [sys.executable, "-m", "rolltop", "mcp"], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(words, cwd=project, env=os.environ | {"ROLLTOP_HOME": home}, **pipes) as server:
            times = measure(server, source)
    floor = statistics.median(times["ping"])
    for name, values in times.items():
        middle = statistics.median(values)
        print(f"{name:<16}{middle:6.2f} ms, p90 {sorted(values)[ROUNDS * 9 // 10]:6.2f}, {middle / floor:4.1f}x a ping")


def measure(server, source):
    times = defaultdict(list)

    def ask(method, params):
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        started = time.perf_counter()
        server.stdin.write(line)
        server.stdin.flush()
        reply = server.stdout.readline()
        took = (time.perf_counter() - started) * 1000
        assert not json.loads(reply)["result"].get("isError"), reply
        return took

    client = {"name": "bench", "version": "1"}
    ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    for round in range(ROUNDS):
        code = source[round * 50 :][:SIZE]
        log = "".join(f"tests/test_{n % 9}.py::test_case_{n * round} PASSED [{n}%]\n" for n in range(300))[:SIZE]
        times["ping"].append(ask("ping", {}))
        for name, tool, arguments in [
            ("code, unnamed", "optimize", {"text": code}),
            ("code, from cat", "optimize", {"text": code, "command": "cat a.py"}),
            ("test log", "optimize", {"text": log, "command": "pytest -v"}),
            ("recall", "recall", {"id": 1}),
        ]:
            times[name].append(ask("tools/call", {"name": tool, "arguments": arguments}))
    return times


if __name__ == "__main__":
    main()
