"""Rewrites constraints.txt with the newest versions that fit together: python3 packaging/pin.py"""

import json
import subprocess

from environment import CHECKOUT, PINS, VENV, python_in

resolve = ["-m", "pip", "install", "--dry-run", "--ignore-installed", "--quiet", "--report", "-", ".[test,lint,bundle]"]
report = json.loads(subprocess.check_output([python_in(VENV), *resolve], cwd=CHECKOUT))
found = {item["metadata"]["name"].lower().replace("_", "-"): item["metadata"]["version"] for item in report["install"]}
lines = [f"{name}=={version}\n" for name, version in sorted(found.items()) if name != "rolltop"]
PINS.write_text("# Written by pin.py.\n" + "".join(lines))
