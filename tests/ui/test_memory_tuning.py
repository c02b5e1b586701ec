import subprocess
import sys

SCRIPT = """
import gc, weakref
from PySide6.QtCore import QCoreApplication, QTimer
from rolltop.ui.app.memory_tuning import YOUNG_OBJECTS, GarbageCollector

class Cycle:
    def __init__(self):
        self.itself = self

application, collector = QCoreApplication([]), GarbageCollector()
import mcp.client.session
collector.findChild(QTimer).timeout.emit()
assert len(gc.get_objects()) < 1000
cycles = [weakref.ref(Cycle()) for _ in range(YOUNG_OBJECTS)]
collector.findChild(QTimer).timeout.emit()
assert not any(cycle() for cycle in cycles)
"""


def test_collections_pass_over_a_large_library_and_still_free_later_cycles():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
