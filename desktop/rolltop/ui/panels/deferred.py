"""Panels whose code is loaded only when they are first opened. Each is here by name, and has a subclass that works."""

from rolltop.agent.desk import Desk
from rolltop.ui.panels.panel import Panel
from rolltop.ui.theme import Theme

WIDE = 520


class Changes(Panel):
    name, title, icon, keys = "changes", "Changes", "diff", "Ctrl+G"
    breadth = WIDE

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.panels.review import Review

        return Review(theme, desk.services)


class Trace(Panel):
    name, title, icon, keys = "trace", "Inspector", "eye", "Ctrl+T"
    breadth = 360

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.context.inspector import Inspector

        return Inspector(theme, desk.services)


class Remembered(Panel):
    name, title, icon, keys = "memory", "Memory", "bookmark", "F4"

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.context.recollections import Recollections

        return Recollections(theme, desk.services)


class Plan(Panel):
    name, title, icon, keys = "plan", "Plan", "checklist", "Ctrl+Shift+P"
    in_header = False

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.panels.checklist import Checklist

        return Checklist(theme, desk.services)


class Jobs(Panel):
    name, title, icon, keys = "jobs", "Jobs", "terminal", "Ctrl+J"
    in_header, breadth = False, WIDE

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.panels.job_list import JobList

        return JobList(theme, desk.services)


class Skills(Panel):
    name, title, icon, keys = "skills", "Skills", "tool", "Ctrl+/"
    in_header = False

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.panels.skill_list import SkillList

        return SkillList(theme, desk.services)


class Subagents(Panel):
    name, title, icon, keys = "subagents", "Sub-agents", "agent", "Ctrl+Alt+G"
    in_header, breadth = False, WIDE

    @classmethod
    def make(cls, theme: Theme, desk: Desk) -> Panel:
        from rolltop.ui.panels.subagent_view import SubagentView

        return SubagentView(theme, desk)


DEFERRED = (Changes, Trace, Remembered, Plan, Jobs, Skills, Subagents)
