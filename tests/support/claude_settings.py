"""Settings files in Claude Code's format, for tests of hooks and of a folder's rules."""

import json

from rolltop.agent.claude_format.settings_files import read_settings, set_trust
from tests.support.extensions import put


def hooks(**events):
    """Each keyword is an event, with a command, or a pair of matcher and command, or a list of those."""

    def group(one):
        matcher, command = one if isinstance(one, tuple) else ("", one)
        fields = command if isinstance(command, dict) else {"command": command}
        return {"matcher": matcher, "hooks": [{"type": "command", **fields}]}

    listed = {event: given if isinstance(given, list) else [given] for event, given in events.items()}
    return {"hooks": {event: list(map(group, given)) for event, given in listed.items()}}


def put_hooks(home, **events):
    return put(home.hooks, json.dumps(hooks(**events)))


def put_settings(project, document, name="settings.json"):
    return put(project / ".claude" / name, json.dumps(document))


def trust(session):
    book, root = session._services.store.rules, session.workspace.root
    set_trust(book, root, read_settings(root, book).grants)
