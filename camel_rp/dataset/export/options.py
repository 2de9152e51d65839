"""What a user can ask of an export."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from camel_rp.core.errors import UsageError
from camel_rp.core.text import storable
from camel_rp.flows.base import bad_setting


class ExportOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal["hf", "messages", "sharegpt", "alpaca", "preference", "camel"] = "hf"
    keep_markers: bool = False
    keep_reasoning: bool = False
    include_stopped: bool = False
    include_forks: bool = False
    speaker: str = ""
    """The agent whose words are the assistant's, where a conversation has several."""
    system: str | None = None
    """None gives the role and the task, and an empty text gives no system message."""
    test_size: float = Field(0, ge=0)
    """A share of the tasks if below 1, else their number."""
    seed: int = Field(0, ge=0, lt=2**63)
    license: str = Field("", pattern=r"^[A-Za-z0-9.+-]*$")
    push: str = ""
    public: bool = False

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        try:
            options = cls(**given)
        except ValidationError as error:
            if (name := str(error.errors()[0]["loc"][0])) not in _REMEDIES:
                raise bad_setting(cls, error) from None
            raise UsageError(f"Bad {name}: {_REMEDIES[name]}.") from None
        if options.test_size > 1 and not options.test_size.is_integer():
            raise UsageError(f"Bad test_size: {_REMEDIES['test_size']}.")
        if options.public and not options.push:
            raise UsageError("--public applies to an upload. Add --push REPO.")
        if storable(given_text := (options.system or "") + options.speaker) != given_text:
            raise UsageError("The system message or the speaker is not valid UTF-8. Check the terminal's encoding.")
        return options


_REMEDIES = {
    "test_size": "give a share of the tasks, such as 0.1, or a whole number of tasks",
    "license": "give a licence's identifier, such as mit or cc-by-4.0",
}
