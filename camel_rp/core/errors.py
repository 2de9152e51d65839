"""Every way in which a conversation or a run stops early."""


class Error(Exception):
    """A failure whose message names the cause and the remedy."""


class UsageError(Error):
    """Bad options or input, a wrong key or a wrong model. It stops the whole run."""


class OverlappingSteps(UsageError):
    def __init__(self, *_: object) -> None:
        super().__init__(
            "A conversation takes one step at a time, and this flow began one while another was under way. Await each"
            " call of the chat before the next, and make none inside a tool or a chat.step. To work in parallel, make"
            " the parts separate tasks, or gather plain functions inside one chat.step."
        )


class Paused(Error):
    """The run cannot go on for now. Starting it again continues it."""


class Waiting(Paused):
    """One conversation needs a person who is not there. It stays open, and the others go on."""


class Parked(Paused):
    """One conversation waits for a batch. It stays open, and the others go on."""


class CallFailed(Error):
    """One request cannot be served. Only its conversation ends, in `error`."""


class Refused(CallFailed):
    """The provider will not take this request, however often it is sent. The message says what to change."""

    WORDS = "refused the request"
    """In each such message. A record keeps only the text of its error."""


class Diverged(Error):
    """A conversation asked for something other than what its journal recorded."""

    def __init__(self, message: str, wanted: object = None) -> None:
        super().__init__(message)
        self.wanted = wanted
        """The step that it asked for."""


class Stop(Exception):
    """Ends a conversation under a stop reason, from any depth of a flow."""

    def __init__(self, reason: str, failed_from: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.failed_from = failed_from
        """The first of the steps whose failure caused it."""
