"""What a user can ask of the company."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typing_extensions import TypedDict

from camel_rp.core.options import Option

if TYPE_CHECKING:
    from camel_rp.flows.company.stages import Stage


class CompanyOptions(TypedDict, total=False):
    """Software company."""

    stages: Annotated[Sequence["Stage"], Option((), "A procedure of your own.", flag=None)]
    approve: Annotated[Sequence[str], Option((), "Approve or edit a role's files, or all.", "ROLE")]
    execute: Annotated[bool, Option(False, "Run the generated tests here. This is no sandbox.")]
    wrapper: Annotated[str, Option("", "Run them under this, such as docker run or bwrap.", "COMMAND")]
    fix_rounds: Annotated[int, Option(3, "Rounds of mending failed tests.", ge=0)]
    test_timeout: Annotated[float, Option(60, "For a run of the tests.", "SECONDS", gt=0)]
    test_memory: Annotated[int, Option(2048, "For each process of the tests.", "MB", ge=64, le=2**30)]
