"""Runs every benchmark that needs no real model, but the soak and the kills: python -m tests.bench"""

import subprocess
import sys

BENCHMARKS = (
    "steps tools sandbox git worktrees context checkpoints masks syntax store commands search imports servers clients "
    "limits window features transcript review viewer"
)

failed = []
for name in BENCHMARKS.split():
    print(f"\n== {name}", flush=True)
    if subprocess.call([sys.executable, "-m", f"tests.bench.{name}"]):
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
