"""Messages for the user. They go to stderr, above any progress bar."""

import sys

from tqdm import tqdm

from camel_rp.text.strings import printable


def say(text: str) -> None:
    tqdm.write(printable(text), file=sys.stderr)
