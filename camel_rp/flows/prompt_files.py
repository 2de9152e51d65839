"""The files of prompt templates: the shipped ones, and the user's."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from camel_rp.core.errors import UsageError
from camel_rp.flows import registry
from camel_rp.flows.base import Flow
from camel_rp.sources.files import read_text, shipped

SYSTEM = "system"
"""The one prompt of an export."""
_OF_THE_JUDGE = "curate"
_SMALL = ".small"
_TO_BEGIN = "To begin, copy the shipped prompts with: camel-rp prompts DIR"
_FOREIGN_SLOT = re.compile(r"(?<!\{)\{(task|assistant_role|user_role)\}(?!\})|<(TASK|ASSISTANT_ROLE|USER_ROLE)>")


def shipped_prompts(flow: Flow, small_seats: Collection[str]) -> dict[str, str]:
    """`NAME.small.txt` takes the place of `NAME.txt` where the embedded model has that seat."""
    return _read_folders((shipped("prompts") / name for name in _folders(flow)), small_seats)


def own_prompts(folder: Path, flow: Flow, small_seats: Collection[str]) -> dict[str, str]:
    """The user's folder holds the files directly, or is laid out like `prompts/`."""
    _check_folder(folder)
    known = shipped_prompts(flow, small_seats)
    # A user's own flow may have a prompt of any name.
    for_export = {SYSTEM} - known.keys() if flow.prompt_folders else set()
    beside = _used_beside(flow)
    theirs = {name for each in beside for name in _files(shipped("prompts") / each)} - known.keys()
    found = _read_folders((folder / name for name in _folders(flow)), small_seats)
    found |= _read_folders([folder], small_seats, but=for_export | theirs if flow.prompt_folders else ())
    names = ", ".join(f"{name}.txt" for name in sorted(known))
    if not (found or theirs & _files(folder).keys() or any(_files(folder / each) for each in beside)):
        aside = f" Its {SYSTEM}.txt is for export." * (SYSTEM in _files(folder))
        raise UsageError(f"{folder} has no prompt for the {flow.name} flow.{aside} The flow uses: {names}.")
    if flow.prompt_folders and (unknown := sorted(found.keys() - known.keys())):
        raise UsageError(f"{folder} has {unknown[0]}.txt, which the {flow.name} flow does not use. It uses: {names}.")
    for name, text in found.items():
        _check_slots(name, text)
    return found


def _used_beside(flow: Flow) -> list[str]:
    """The prompt folders to ignore: the judge's for a flow, and the flows' for the judge. They may share a folder."""
    if _OF_THE_JUDGE not in flow.prompt_folders:
        return [_OF_THE_JUDGE]
    return [name for each in registry.BUILT_IN for name in registry.built_in(each).prompt_folders]


def export_prompt(folder: Path) -> str:
    """The template of an export's system message. As for a flow, a file directly in the folder comes first."""
    _check_folder(folder)
    if not (path := (_files(folder / "export") | _files(folder)).get(SYSTEM)):
        raise UsageError(f"{folder} has neither {SYSTEM}.txt nor export/{SYSTEM}.txt. {_TO_BEGIN}")
    _check_slots(SYSTEM, text := _read(path))
    return text


class Copies(NamedTuple):
    """Paths within the folder, by what was found there."""

    new: list[str]
    same: list[str]
    different: list[str]


def copy_shipped(folder: Path) -> Copies:
    """Write the shipped prompts that the folder lacks. No file is overwritten."""
    source, copies = shipped("prompts"), Copies([], [], [])
    try:
        if Path(os.path.realpath(folder)).is_relative_to(source):
            raise UsageError(f"{source} holds the shipped prompts themselves. Name a folder outside it.")
        files = {path.relative_to(source).as_posix(): path for path in sorted(source.rglob("[!.]*.txt"))}
        for place in sorted({parent for name in files for parent in (folder / name).parents}):
            if os.path.lexists(place) and not place.is_dir():
                raise UsageError(f"{place} is not a folder. Move it away, or name another folder for the prompts.")
        for name, path in files.items():
            target, content = folder / name, path.read_bytes()
            if not os.path.lexists(target):
                _write_new(target, content)
                copies.new.append(name)
            else:
                is_same = target.is_file() and target.read_bytes() == content
                (copies.same if is_same else copies.different).append(name)
    except OSError as error:
        raise UsageError(f"Cannot copy the prompts to {folder}: {error.strerror}. Name another folder.") from None
    return copies


def _write_new(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException:
        path.unlink()  # A partly written prompt would later be taken for an edited one.
        raise


def _check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise UsageError(f"--prompts needs a folder, and {folder} is none. {_TO_BEGIN}")


def _check_slots(name: str, text: str) -> None:
    """Reject slots such as `{task}`, from other tools' prompts, which would reach the model unfilled."""
    if "{{" not in text and (slot := _FOREIGN_SLOT.search(text)):
        variable = (slot[1] or slot[2]).lower()
        raise UsageError(f"The prompt {name}.txt has {slot[0]}, which is not filled in. Write {{{{ {variable} }}}}.")


def _folders(flow: Flow) -> tuple[str, ...]:
    return ("common", *flow.prompt_folders)


def _files(folder: Path) -> dict[str, Path]:
    return {path.stem.lower(): path for path in folder.glob("[!.]*.[tT][xX][tT]") if path.is_file()}


def _read_folders(folders: Iterable[Path], small_seats: Collection[str], but: Collection[str] = ()) -> dict[str, str]:
    texts: dict[str, str] = {}
    for folder in folders:
        files = _files(folder)
        chosen = {name: path for name, path in files.items() if not name.endswith(_SMALL) and name not in but}
        chosen |= {seat: files[seat + _SMALL] for seat in small_seats if seat + _SMALL in files}
        texts |= {name: _read(path) for name, path in chosen.items()}
    return texts


def _read(path: Path) -> str:
    if not (text := read_text(path, "prompt").strip()):
        raise UsageError(f"{path} is empty. Write the prompt, or remove the file to use the shipped one.")
    return text
