"""The two failures that Python has no exception for."""


class NoMeters(RuntimeError):
    """Nothing here can be measured, and no estimate was allowed."""

    __module__ = "joulemark"


class PhaseNotFound(LookupError, ValueError):
    """The session has no such phase, or no longer keeps it on its own."""

    __module__ = "joulemark"
