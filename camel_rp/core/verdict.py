"""What is made of a reply once it is safe in the journal."""

from collections.abc import Callable
from dataclasses import dataclass

from camel_rp.core.backend import Reply
from camel_rp.core.debris import split_reasoning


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


def with_tools(judge: Judge, *, may_call: bool) -> Judge:
    """A reply that calls tools needs no words, and is not yet the agent's answer."""

    def judge_or_call(reply: Reply) -> Verdict:
        if not reply.tool_calls:
            return judge(reply)
        verdict = plain(reply)
        fault = "" if verdict.fault == "empty_reply" else verdict.fault
        return Verdict(verdict.text, fault if may_call else "tool_limit")

    return judge_or_call
