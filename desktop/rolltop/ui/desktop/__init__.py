"""Rolltop among other programs: one instance, the tray, the hotkey and the editor."""
