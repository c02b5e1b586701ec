"""The exceptions for failures that a user can act on."""


class RolltopError(Exception):
    """A failure whose message is shown as it is, and so names the cause and the remedy."""


class UsageError(RolltopError):
    """The command line or a setting asks for something that makes no sense."""


class HookStopError(RolltopError):
    """One of the user's hooks has ended the turn, so another attempt would not help."""
