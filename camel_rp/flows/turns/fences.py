"""Closing a block of code that a reply leaves open."""

from camel_rp.text.strings import HIDDEN, count_fences, mask_code, open_fence


def with_closed_fence(text: str) -> str:
    """It only adds. Where the fences pair up, as when one block shows another, none counts as open."""
    fence = open_fence(text)
    if not fence or count_fences(text) % 2 == 0:
        return text
    start = text.index(fence, len(mask_code(text).rstrip(HIDDEN)))
    if "\n" not in text[start:].rstrip():
        return text
    lead = text[:start].rpartition("\n")[2]
    # Inside a list item, a fence at the margin would open another block.
    indent = "" if any(map(str.isalpha, lead)) else " " * len(lead)
    return f"{text.rstrip()}\n{indent}{fence}"
