"""The small text files that users write: prompts, rubrics and config files."""

import io
from pathlib import Path

from camel_rp.core.errors import UsageError

_MOST_BYTES = 1_000_000


def read_text(path: Path, what: str, most_bytes: int = _MOST_BYTES) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise UsageError(f"{path} is over the limit of {most_bytes:,} bytes for a {what}. Shorten it.")
        return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}. Check its path.") from None
