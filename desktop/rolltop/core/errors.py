"""Failures that a user can act on."""


class RolltopError(Exception):
    """Its message is shown as it is, so it names the cause and the remedy."""


class UsageError(RolltopError):
    """The command line or a setting asks for something that makes no sense."""
