"""Finding a flow's prompt templates: the shipped ones, and the user's."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from camel_rp.core.errors import UsageError
from camel_rp.flows.base import Flow
from camel_rp.sources.files import read_text, shipped

_SMALL = ".small"
_FOREIGN_SLOT = re.compile(r"(?<!\{)\{(task|assistant_role|user_role)\}(?!\})|<(TASK|ASSISTANT_ROLE|USER_ROLE)>")


def shipped_prompts(flow: Flow, small_seats: Collection[str]) -> dict[str, str]:
    """`NAME.small.txt` takes the place of `NAME.txt` where the embedded model has that seat."""
    return _read_folders((shipped("prompts") / name for name in _folders(flow)), small_seats)


def own_prompts(folder: Path, flow: Flow, small_seats: Collection[str]) -> dict[str, str]:
    """The user's folder holds the files directly, or is laid out like `prompts/`."""
    if not folder.is_dir():
        raise UsageError(f"--prompts needs a folder, and {folder} is none. Copy {shipped('prompts')} to begin.")
    known = shipped_prompts(flow, small_seats)
    found = _read_folders([*(folder / name for name in _folders(flow)), folder], small_seats)
    names = ", ".join(f"{name}.txt" for name in sorted(known))
    if not found:
        raise UsageError(f"{folder} has no prompt for the {flow.name} flow. Its prompts are: {names}.")
    if flow.prompt_folders and (unknown := sorted(found.keys() - known.keys())):
        raise UsageError(f"{folder} has {unknown[0]}.txt, which the {flow.name} flow does not use. It uses: {names}.")
    for name, text in found.items():
        _check_slots(name, text)
    return found


def _check_slots(name: str, text: str) -> None:
    """A prompt that was written for another tool would reach the model with its slots unfilled."""
    if "{{" not in text and (slot := _FOREIGN_SLOT.search(text)):
        variable = (slot[1] or slot[2]).lower()
        raise UsageError(f"The prompt {name}.txt has {slot[0]}, which is not filled in. Write {{{{ {variable} }}}}.")


def _folders(flow: Flow) -> tuple[str, ...]:
    return ("common", *flow.prompt_folders)


def _read_folders(folders: Iterable[Path], small_seats: Collection[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for folder in folders:
        files = {path.stem.lower(): path for path in folder.glob("[!.]*.[tT][xX][tT]") if path.is_file()}
        chosen = {name: path for name, path in files.items() if not name.endswith(_SMALL)}
        chosen |= {seat: files[seat + _SMALL] for seat in small_seats if seat + _SMALL in files}
        texts |= {name: _read(path) for name, path in chosen.items()}
    return texts


def _read(path: Path) -> str:
    if not (text := read_text(path, "prompt").strip()):
        raise UsageError(f"{path} is empty. Write the prompt, or remove the file to use the shipped one.")
    return text
