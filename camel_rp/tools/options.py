"""What a user can ask of a run of code that a model wrote."""

from typing import Annotated

from typing_extensions import TypedDict

from camel_rp.core.options import Option


class ExecutionOptions(TypedDict, total=False):
    """Running code."""

    wrapper: Annotated[str, Option("", "Run the code under this, such as docker run or bwrap.", "COMMAND")]
    test_timeout: Annotated[float, Option(60, "For a run of the tests.", "SECONDS", gt=0)]
    test_memory: Annotated[int, Option(2048, "For each process of the tests.", "MB", ge=64, le=2**30)]
