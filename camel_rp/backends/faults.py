"""Failures that another attempt, or another replica, may get past."""

from camel_rp.core.errors import UsageError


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
