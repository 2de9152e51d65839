"""What is made of a reply once it is safe in the journal."""

from collections.abc import Callable
from dataclasses import dataclass

from camel_rp.core.backend import Reply
from camel_rp.core.text import split_reasoning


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


def plain(reply: Reply) -> Verdict:
    """Accept any reply that is whole, without its reasoning."""
    text = split_reasoning(reply.text)[1].strip()
    if reply.is_filtered:
        return Verdict(text, fault="refusal")
    if reply.is_cut_off:
        return Verdict(text, fault="truncated")
    return Verdict(text, fault="" if text else "empty_reply")
