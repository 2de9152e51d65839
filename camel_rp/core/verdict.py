"""What is made of a reply once it is safe in the journal."""

from collections.abc import Callable
from dataclasses import dataclass

from camel_rp.core.backend import Reply


@dataclass(frozen=True, slots=True)
class Verdict:
    text: str = ""
    """The reply as it would enter the transcript."""
    fault: str = ""
    """The name of the guard that rejected it."""
    detail: str = ""
    """What the guard wants the model to be told, beyond the stock note for its name."""
    done: bool = False
    """The speaker declares the task finished, and says nothing for the transcript."""


Judge = Callable[[Reply], Verdict]
