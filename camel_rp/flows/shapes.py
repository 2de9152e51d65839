"""What the grammars for the embedded model's turns have in common."""

# A Latin capital, or a character of any other script.
_CAPITAL = r"[^\x00-@\[-\x7f\u2000-\u303f]"
_WORDS = r"[^\n.。।?？!:*#<>]"
SENTENCE = rf"{_CAPITAL}{_WORDS}{{8,}}((\.[0-9a-z]|e\.g\.|i\.e\.){_WORDS}*)*[.。।?？]"
_CODE = r"```([^`]|`[^`])+```"


def turn_pattern(paragraph: str, lead_in: str, items: str) -> str:
    """A paragraph, a list or a block of code. Each has an end of its own, so that no reply runs to the cap."""
    return rf"{paragraph}|{lead_in}{items}|({lead_in})?{_CODE}"
