"""What an export did."""

from dataclasses import dataclass
from pathlib import Path

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.marks import FLAWED
from camel_rp.export.selection import tally

_KEPT_ELSEWHERE = "--format openai, --format kto and --per-turn keep the turns after a flawed answer."
_UNCHECKED = "The run's checks read no further than a flawed answer, so no format keeps the turns after it."


@dataclass(frozen=True)
class ExportReport:
    files: list[Path]
    rows: dict[str, int]
    """By split."""
    conversations: int
    left_out: dict[str, int]
    """Conversations, by reason."""
    unregistered: Json
    """Entries to add to a `dataset_info.json` that was there already."""
    url: str = ""
    uncurated: int = 0
    with_media_tags: int = 0
    cut_short: int = 0
    """Exported conversations that end before a flawed answer."""
    unchecked_rest: bool = False
    with_parallel_calls: int = 0
    """The number of rows that have parallel calls."""
    has_plain_config: bool = False
    replaced: dict[str, int] | None = None
    """Under `redact`: how many values, by their kind."""

    def __str__(self) -> str:
        lines = [f"Conversations exported: {self.conversations:,}. Rows: {tally(self.rows)}."]
        if self.cut_short:
            lines.append(f"Cut short before a flawed answer: {self.cut_short:,}.")
        if self.left_out:
            lines.append(f"Left out: {sum(self.left_out.values()):,} ({tally(self.left_out)}).")
        if self.cut_short or FLAWED in self.left_out:
            lines.append(_UNCHECKED if self.unchecked_rest else _KEPT_ELSEWHERE)
        if self.replaced is not None:
            counts = ", ".join(f"{kind} {count:,}" for kind, count in self.replaced.items()) or "nothing"
            lines.append(f"Replaced: {counts}. Names and street addresses are not found.")
        if self.with_parallel_calls:
            lines.append(
                f"Warning: {self.with_parallel_calls:,} row(s) have parallel calls. Some chat templates refuse them"
                " (Llama 3.1), or silently keep only the first (gpt-oss). Check your model's."
            )
        if self.has_plain_config:
            lines.append('With datasets older than 4.7, load it with load_dataset(PATH, "plain").')
        if self.uncurated:
            lines.append(f"{self.uncurated:,} ended after the run was curated, and went unchecked. Curate it again.")
        if self.with_media_tags:
            lines.append(
                f"Warning: {self.with_media_tags:,} row(s) hold <image>, <video> or <audio>, which LLaMA-Factory's"
                " multimodal templates refuse. Use a text-only template, or leave them out with curate --keep-if."
            )
        lines += [f"Wrote {file}" for file in self.files]
        if self.unregistered:
            entries = orjson.dumps(self.unregistered, option=orjson.OPT_INDENT_2).decode()
            lines.append(f"dataset_info.json was there already and is unchanged. Add to it:\n{entries}")
        if self.url:
            lines.append(f"Uploaded to {self.url}")
        return "\n".join(lines)
