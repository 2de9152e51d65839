"""The words that stand between turns to keep them alternating, as the run had them."""

from collections.abc import Mapping

from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Record
from camel_rp.flows.shipped import shipped

_NAMES = ("continue", "handoff", "handed_over")


class Bridges:
    def __init__(self, stored: Mapping[str, str]) -> None:
        common = shipped("prompts") / "common"
        self._prompts = Prompts({n: stored.get(n) or (common / f"{n}.txt").read_text("utf-8") for n in _NAMES})
        self._blanks = {variable: "" for name in _NAMES for variable in self._prompts.variables(name)}

    def render(self, record: Record, name: str, **variables: str) -> str:
        task = {"task": record.task, "assistant_role": record.assistant_role, "user_role": record.user_role}
        return self._prompts.render(name, **(self._blanks | record.metadata | task | variables))
