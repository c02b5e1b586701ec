"""Runs every benchmark that needs no real model, but the soak and the kills: python -m tests.bench"""

import compileall
import subprocess
import sys
import time

import rolltop

BENCHMARKS = (
    "steps tools sandbox git worktrees context checkpoints verdicts masks syntax store commands search imports servers "
    "clients limits window features transcript review viewer"
)

compileall.compile_dir(rolltop.__path__[0], quiet=1)  # as an installed copy is, or a first use would time the compiler
failed = []
for name in BENCHMARKS.split():
    print(f"\n== {name}", flush=True)
    started = time.monotonic()
    if subprocess.call([sys.executable, "-m", f"tests.bench.{name}"]):
        failed.append(name)
    print(f"({name} took {time.monotonic() - started:.0f} s)")
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
