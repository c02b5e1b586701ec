"""The exceptions for failures that a user can act on."""


class RolltopError(Exception):
    """A failure whose message is shown as it is, and so names the cause and the remedy."""


class UsageError(RolltopError):
    """The command line or a setting asks for something that makes no sense."""


class HookStopError(RolltopError):
    """One of the user's hooks has ended the turn, so another attempt would not help."""


class BlockedError(RolltopError):
    """A hook, or a sub-agent's list of tools, keeps a call from being made. No mode or rule changes that."""
