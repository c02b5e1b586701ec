"""`rolltop import PATH...`"""

import argparse
from pathlib import Path

from rolltop.agent.imports.files import BadLine, import_file
from rolltop.cli.parts import Parts
from rolltop.cli.terminal import complain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="JSON lines, gzipped or not")


def run(arguments: argparse.Namespace, parts: Parts) -> int:
    new = known = bad = 0
    for path in arguments.paths:
        for result in import_file(parts.store, path):
            if isinstance(result, BadLine):
                bad += 1
                complain(f"{path}, line {result.number}: {result.fault}")
            else:
                new, known = new + result.new, known + (not result.new)
    parts.store.search.catch_up()
    print(f"Imported {new} sessions; {known} were here already.")
    return 1 if bad and not (new or known) else 0
