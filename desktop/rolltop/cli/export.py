"""`rolltop export ID`"""

import argparse
import sys

from rolltop.agent.exports.formats import FORMATS, exported
from rolltop.cli.parts import Parts


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="from `rolltop sessions`")
    parser.add_argument("--format", choices=FORMATS, default="md", help="jsonl imports back whole (default: md)")


def run(arguments: argparse.Namespace, parts: Parts) -> int:
    sys.stdout.writelines(exported(parts.store, arguments.id, arguments.format))
    return 0
