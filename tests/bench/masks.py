"""Times masking on large texts, beside a floor, and counts the lines that it masks in real code.

python -m tests.bench.masks [FOLDER...]     with no folder, it only times this environment's site-packages
"""

import hashlib
import random
import re
import sys
import sysconfig
import time
from pathlib import Path

from rolltop.workspace.secrets.masks import Masks

SIZE = 8 << 20
WORST = [
    "key=",
    "password: ",
    'password="',
    "://a:b",
    "eyJ",
    "sk-",
    "-----BEGIN PRIVATE KEY-----\n",
    "kind: Secret\n",
    "A=",
]


def cpu(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def texts(folder):
    for path in sorted(Path(folder).rglob("*")):
        if path.is_file() and path.stat().st_size < 1e6 and b"\0" not in (data := path.read_bytes()):
            yield str(path.relative_to(folder)), data.decode(errors="replace")


def speed(code):
    chance, masks = random.Random(1), Masks()
    masks.learn_environment({f"K{n}_TOKEN": hashlib.sha1(chance.randbytes(8)).hexdigest() for n in range(2000)})
    masks.apply("")
    samples = {"code": code, "a log": "2025-01-01 12:00:00 INFO GET /api/items/42 200 13ms\n"}
    samples["secrets"] = "DB_PASSWORD=hunter2\n"
    print("With 2,000 learned values; the floor is one regular expression that finds any of three words.")
    for name, unit in (samples | {repr(unit): unit for unit in WORST}).items():
        size = SIZE if name in samples else SIZE // 8
        text = (unit * (size // len(unit) + 1))[:size]
        whole, quarter = cpu(masks.apply, text), cpu(masks.apply, text[: size // 4])
        floor = cpu(re.compile("password|secret|token", re.I).findall, text)
        print(
            f"{name:32} {size / whole / 1e6:5.1f} MB/s {whole / floor:5.1f}x floor; 4x as long: {whole / quarter:.1f}x"
        )
    print(f"4 KB of code: {cpu(lambda: [masks.apply(code[n : n + 4000]) for n in range(0, 4_000_000, 4000)]):.2f} ms")


def main(folders):
    files = [file for folder in folders or [sysconfig.get_path("purelib")] for file in texts(folder)]
    speed("".join(text for name, text in files if name.endswith((".py", ".js")))[:SIZE])
    masks, lines = Masks(), sum(text.count("\n") for _, text in files)
    for named in (True, False) if folders else ():
        pairs = (zip(t.split("\n"), masks.apply(t, name * named).split("\n"), strict=True) for name, t in files)
        masked = sum(old != new for file in pairs for old, new in file)
        print(f"{'Read as files' if named else 'Printed by a command'}: {masked} of {lines:,} lines masked")


if __name__ == "__main__":
    main(sys.argv[1:])
