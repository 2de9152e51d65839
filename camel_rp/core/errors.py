"""Every way in which a conversation or a run stops early."""


class Error(Exception):
    """A failure whose message names the cause and the remedy."""


class UsageError(Error):
    """Bad options or input, a wrong key or a wrong model. It stops the whole run."""


class Paused(Error):
    """The run cannot go on for now. Starting it again continues it."""


class CallFailed(Error):
    """One request cannot be served. Only its conversation ends, in `error`."""


class Diverged(Error):
    """A conversation asked for something other than what its journal recorded."""


class Stop(Exception):
    """Ends a conversation under a stop reason, from any depth of a flow."""

    def __init__(self, reason: str, failed_from: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.failed_from = failed_from
        """The first of the steps whose failure caused it."""
