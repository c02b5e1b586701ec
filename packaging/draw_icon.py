"""Writes the app's icon as a PNG, for systems that take no SVG: draw_icon.py SVG PNG"""

import sys

from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

reader = QImageReader(sys.argv[1])
reader.setScaledSize(QSize(512, 512))
sys.exit(0 if reader.read().save(sys.argv[2]) else f"Could not draw the icon: {reader.errorString()}")
