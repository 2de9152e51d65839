"""What a user can ask of the company."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from camel_rp.core.settings.options import Option
from camel_rp.tools.options import ExecutionOptions

if TYPE_CHECKING:
    from camel_rp.flows.company.stages import Stage


class CompanyOptions(ExecutionOptions, total=False):
    """Software company."""

    stages: Annotated[Sequence["Stage"], Option((), "A procedure of your own.", flag=None)]
    approve: Annotated[Sequence[str], Option((), "Approve or edit a role's files, or all.", "ROLE")]
    execute: Annotated[bool, Option(False, "Run the generated tests here, confined.")]
    fix_rounds: Annotated[int, Option(3, "Rounds of mending failed tests.", ge=0)]
