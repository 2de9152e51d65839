"""The dataset card: how the data was made and which files hold it, without keys, addresses or local paths."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from datasets import DatasetInfo, Features
from datasets.info import DatasetInfosDict
from huggingface_hub import DatasetCardData

from camel_rp.core.settings.options import declared
from camel_rp.export.options import ExportOptions, RowOptions
from camel_rp.export.selection import Selection, Source
from camel_rp.export.stand_ins import StandIns
from camel_rp.text.fences import fenced

_SYNTHETIC = """# Synthetic conversations

This data is synthetic. Language models wrote it, acting out tasks with camel-rp. It may hold errors and bias, and the \
terms of the models that wrote it may apply."""
_FROM_ELSEWHERE = """# Conversations

Some or all of this data was imported into camel-rp, or goes on from earlier conversations. People or models wrote it. \
It may hold errors, bias and personal data, and the terms of its sources and of any model below may apply."""
_NEWER_FLAGS = ("best_of_samples", "context", "per_turn", "system_column")


class Config(NamedTuple):
    name: str
    files: dict[str, list[str]]
    """By split."""
    features: Features | None


def card(
    options: ExportOptions,
    selection: Selection,
    rows: dict[str, int],
    configs: list[Config],
    fingerprint: str,
) -> str:
    counts = {
        "rows": rows,
        "conversations by stop reason": dict(selection.kept.most_common()),
        "conversations left out": dict(selection.left_out.most_common()),
    }
    is_synthetic = not any(source.is_imported for source in selection.sources)
    parts = [
        f"---\n{_header(options, configs, fingerprint, is_synthetic=is_synthetic)}\n---",
        _SYNTHETIC if is_synthetic else _FROM_ELSEWHERE,
        f"Licence: {options['license'] or 'not given'}.",
        "## Counts",
        _settings(counts),
        "## Export settings",
        _settings(_row_options(options)),
    ]
    for number, source in enumerate(selection.sources, 1):
        parts += [f"## Run {number}", *_run(source)]
    if options["redact"]:  # A prompt may hold an address too.
        stand_ins = StandIns(fingerprint)
        stand_ins.find_in(parts[1:])
        parts[1:] = stand_ins.put_into(parts[1:])
    return "\n\n".join(parts) + "\n"


def _row_options(options: ExportOptions) -> dict[str, Any]:
    # `prompts` is a local path. A newer flag is named only if it is given, so that a card keeps its bytes.
    known = declared(RowOptions)
    unsaid = {name for name in _NEWER_FLAGS if options.get(name) == known[name].option.default}
    named = known.keys() - unsaid - {"prompts", "map"}
    return {name: value for name, value in options.items() if name in named and value is not None}


def _header(options: ExportOptions, configs: list[Config], fingerprint: str, *, is_synthetic: bool) -> str:
    data = DatasetCardData(
        license=options["license"].lower() or None,
        task_categories=["text-generation"],
        tags=["synthetic", "camel-rp"] if is_synthetic else ["camel-rp"],
        # Named one by one, so that no other file in the folder or repository is loaded with them.
        configs=[
            {
                "config_name": name,
                # `load_dataset` keys its cache on this header and the folder's name, not on the data.
                "description": f"Data fingerprint {fingerprint}",
                "data_files": [{"split": split, "path": paths} for split, paths in files.items()],
            }
            for name, files, _ in configs
        ],
    )
    declared_types = {name: DatasetInfo(features=features) for name, _, features in configs if features}
    DatasetInfosDict(declared_types).to_dataset_card_data(data)
    return data.to_yaml()


def _run(source: Source) -> Iterator[str]:
    setup, status = source.setup, source.status
    usage = status.usage
    cost = "unknown" if status.cost is None else f"${status.cost:,.4f}"
    yield (
        f"The whole run took {usage.calls:,} calls, {usage.prompt_tokens:,} prompt tokens and"
        f" {usage.completion_tokens:,} completion tokens{' (partly estimated)' if usage.estimated else ''}."
        f" Cost: {cost}."
    )
    yield from ("### Models", _settings(setup.models))
    # The user's own system prompt may be confidential. It is published in the rows or not at all.
    options = setup.options | ({"system": "[given]"} if setup.options.get("system") else {})
    yield from ("### Settings", _settings({"flow": setup.flow, "options": options}))
    yield from ("### Filters", _settings(source.filters) if source.filters else "The run was not curated.")
    yield "### Prompts"
    for name, text in sorted(setup.prompts.items()):
        origin = " (custom)" if name in setup.own_prompts else ""
        yield fenced(f"{{# {name}{origin} #}}\n{redacted(text).strip()}", "jinja")


def _settings(value: Any) -> str:
    return fenced(orjson.dumps(redacted(value), option=orjson.OPT_INDENT_2).decode(), "json")


_PRIVATE_NAME = re.compile(r"(?:^|[_-])(?:key|secret|password|token|url|headers|extra_body)(?:_env)?$", re.I)
_KEY = re.compile(r"\b(?:sk|hf|gsk|xai)[-_][\w-]{16,}")
_ADDRESS = re.compile(r"\b[a-z][a-z0-9+]{1,10}://[^\s\"'<>)]+|\b(?:localhost|\d{1,3}(?:\.\d{1,3}){3})(?::\d+)?", re.I)
_FOLDERS_IN_TEXT = re.compile(r"(?<![^\s\"'(=:])(?:~|\.{1,2}|[A-Za-z]:)?[/\\](?:[\w.@+-]+[/\\])+")
_FOLDERS_OF_VALUE = re.compile(
    r"\A(local:)?(?:(?:~|\.{1,2}|[A-Za-z]:)?[/\\](?:.*[/\\](?=.))?|\S*[/\\](?=[^/\\]+\.[A-Za-z]{2,7}\Z))(?=.*\Z)"
)


def redacted(value: Any) -> Any:
    """The value without keys, addresses or folders. A path's last name stays, to say which model or file was meant."""
    if isinstance(value, dict):
        return {name: redacted(inner) for name, inner in value.items() if not _PRIVATE_NAME.search(name)}
    if isinstance(value, list):
        return [redacted(inner) for inner in value]
    if isinstance(value, str):
        text = _ADDRESS.sub("[address]", _KEY.sub("[key]", value))
        return _FOLDERS_IN_TEXT.sub("", _FOLDERS_OF_VALUE.sub(r"\1", text))
    return value
