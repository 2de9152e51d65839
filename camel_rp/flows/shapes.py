"""What the grammars for the embedded model's turns have in common."""

_CODE = r"```([^`]|`[^`])+```"


def turn_pattern(paragraph: str, lead_in: str, items: str) -> str:
    """A paragraph, a list or a block of code. Each has an end of its own, so that no reply runs to the cap."""
    return rf"{paragraph}|{lead_in}{items}|({lead_in})?{_CODE}"
