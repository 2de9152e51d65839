"""The built-in flows. Besides `stored.py`, this is the one place outside its folder that names a flow."""

from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from camel_rp.flows.company.options import CompanyOptions
from camel_rp.flows.group.options import TeamOptions
from camel_rp.flows.roleplay.options import RolePlayLists, RolePlayOptions

if TYPE_CHECKING:
    from collections.abc import Mapping

    from camel_rp.flows.base import Flow

DEFAULT = "roleplay"
GOES_ON = "extend"
"""The flow that goes on with a conversation from elsewhere."""
# Imported on first use, since `--help` reads this file.
BUILT_IN = {
    "roleplay": "camel_rp.flows.roleplay.flow:RolePlay",
    "code": "camel_rp.flows.roleplay.variants:Code",
    "qa": "camel_rp.flows.roleplay.variants:QuestionAnswer",
    "natural": "camel_rp.flows.roleplay.variants:Natural",
    "extend": "camel_rp.flows.roleplay.extend:Extend",
    "group": "camel_rp.flows.group.flow:GroupChat",
    "company": "camel_rp.flows.company.flow:Company",
}


class FlowOptions(RolePlayOptions, TeamOptions, CompanyOptions, total=False):
    """Those of every built-in flow."""


class MeasuredOptions(RolePlayOptions, total=False):
    """Those of the flows that have an assistant to evaluate."""


class ListOptions(RolePlayLists, total=False):
    """The lists from which `camel-rp tasks` makes their grids."""


@cache
def built_in(name: str) -> "type[Flow]":
    kind: type[Flow] = resolve_name(BUILT_IN[name])
    return kind


def implied_by(options: "Mapping[str, Any]") -> str:
    """The flow that options call for, where none is named."""
    return "group" if "agents" in options else ""
