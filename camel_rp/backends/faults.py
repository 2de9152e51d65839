"""Failures that another attempt, or another replica, may get past."""

from camel_rp.core.errors import Error, UsageError


class Unreachable(UsageError):
    """The very first connection to an address failed."""


class Transient(Exception):
    def __init__(self, message: str, *, status: int = 0, wait: float = 0, maybe_billed: bool = False) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, or 0 if no answer came."""
        self.wait = wait
        """Seconds that the endpoint asks us to hold off."""
        self.maybe_billed = maybe_billed
        """The endpoint may have done the work: the answer was dropped, cut or timed out."""


class TimedOut(Transient):
    """No answer came within the model's timeout."""


class CacheFull(Transient):
    """The calls in flight together outgrew the context that they share."""


class Forbidden(UsageError):
    """HTTP 403, which may be meant for the key or for this one prompt."""

    said = ""


class Unserved(Exception):
    """A request was given up. Only other requests can show whether it or the endpoint is at fault."""

    def __init__(self, message: str, for_the_run: Error, *, others_were_served: bool = False) -> None:
        super().__init__(message)
        self.for_the_run = for_the_run
        """What stops the run, should the endpoint be at fault."""
        self.others_were_served = others_were_served
