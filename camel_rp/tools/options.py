"""What a user can ask of a run of code that a model wrote."""

from typing import Annotated

from typing_extensions import TypedDict

from camel_rp.core.settings.options import Option


class ExecutionOptions(TypedDict, total=False):
    """Running code."""

    wrapper: Annotated[str, Option("", "Confine the code with this instead, such as docker run.", "COMMAND")]
    unconfined: Annotated[bool, Option(False, "Let the code use your files and the network.")]
    test_timeout: Annotated[float, Option(60, "For a run of the tests.", "SECONDS", gt=0)]
    test_memory: Annotated[int, Option(2048, "For each process of the tests.", "MB", ge=64, le=2**30)]
