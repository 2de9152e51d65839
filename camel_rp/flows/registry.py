"""Flows by name."""

from collections.abc import Mapping
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.flows.base import Flow, FlowFunction, OwnFlow
from camel_rp.flows.company.flow import Company
from camel_rp.flows.group.flow import GroupChat
from camel_rp.flows.own_code import import_code
from camel_rp.flows.roleplay.flow import RolePlay
from camel_rp.flows.roleplay.variants import Code, Natural, QuestionAnswer

FlowLike = Flow | FlowFunction | str

BUILT_IN: dict[str, type[Flow]] = {
    "roleplay": RolePlay,
    "code": Code,
    "qa": QuestionAnswer,
    "natural": Natural,
    "group": GroupChat,
    "company": Company,
}


def as_flow(flow: FlowLike, options: Mapping[str, Any]) -> Flow:
    """With no name, it is a role play, or the team that the options hold."""
    if isinstance(flow, str):
        flow = flow or ("group" if "agents" in options else "roleplay")
        if flow == "group":
            if "agents" not in options:
                raise UsageError("The group flow needs a team. Write its [[agents]] in a file, and give --config FILE.")
            return GroupChat(options["agents"])
        if flow in BUILT_IN:
            return BUILT_IN[flow]()
        if ":" not in flow:
            raise UsageError(f"There is no flow {flow!r}. Choose {', '.join(BUILT_IN)}, or module:function.")
        flow = import_code(flow)
    if isinstance(flow, Flow):
        return flow
    if isinstance(flow, type) or not callable(flow):
        raise UsageError(f"{flow!r} is not a flow. Give one such as RolePlay(), or an async function of (chat, task).")
    return OwnFlow(function=flow)
