"""Where the icons, themes and prompts are: a real folder, since Qt reads some of them by path."""

from importlib import import_module
from pathlib import Path

RESOURCES = Path(import_module("rolltop.resources").__path__[0])  # importlib.resources would slow every start
