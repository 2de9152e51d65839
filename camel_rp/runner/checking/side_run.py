"""The model calls of checks. They are runs like any other, in folders of their own under the checked run's."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import orjson

from camel_rp.checks.plain import PlainRecord
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.records import Record, Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import declared
from camel_rp.flows.base import Flow
from camel_rp.jobs.job import Job
from camel_rp.jobs.options import BatchOptions, RayOptions
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.store.tally import begun
from camel_rp.store.totals import NANO

JUDGE, SUMMARIZER, SINGLE_SHOT = Agent("judge"), Agent("summarizer"), Agent("single_shot")


class _SideOptions(BatchOptions, RayOptions, total=False):
    pass


class SideFlow(Flow):
    """Its task is a finished conversation, and its last message is its finding."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("curate",)
    columns = MappingProxyType({"edition": ""})
    uses: ClassVar[tuple[str, ...]]
    """The prompts in `prompts/curate/` that this flow uses."""

    def seats(self) -> list[str]:
        return [JUDGE.name, SUMMARIZER.name, SINGLE_SHOT.name]


class SideRun:
    def __init__(self, run_folder: Path, flow: SideFlow, settings: Json) -> None:
        job, used = Job.prepare(flow, settings), {*flow.uses, "output", "repair"}
        own = {name: text for name, text in job.own.items() if name in used}
        self.job = replace(job, own=own, role_models=replace(job.role_models, priced_model="", lends_price=False))
        # The folder's name ignores the reply cap: a budget sets one, and raising it should retry only cut replies.
        models = {role: model | {"max_tokens": None} for role, model in self.job.setup.models.items()}
        # Older folders have the secrets of `extra_body` in the hash too.
        with_secrets = {role: models[role] | {"extra_body": m.extra_body} for role, m in self.job.models.items()}
        keys = [digest(flow.describe(), each, sorted(self.job.own.items())) for each in (with_secrets, models)]
        older, folder = (run_folder / SIDE_RUNS / f"{flow.name}-{key[:12]}" for key in keys)
        self.folder = older if older.exists() else folder


def side_settings(given: Mapping[str, Any], *, other_roles: Iterable[str], has_speakers: bool = False) -> Json:
    """The options that a verb passes to its side runs. `other_roles`, of the checked run, are left out.

    If the verb has no speakers and names no general model, its price can only be the judge's.
    """
    settings = {name: value for name, value in given.items() if name in declared(_SideOptions)}
    if isinstance(roles := settings.get("roles", {}), Mapping):
        passed_over = set(other_roles) - set(SideFlow().seats())
        roles = settings["roles"] = {name: role for name, role in roles.items() if name not in passed_over}
        if isinstance(own := roles.get(JUDGE.name, {}), Mapping):
            price = {"price": given["price"]} if given.get("price") and not (has_speakers or given.get("model")) else {}
            model = {"model": given["judge_model"]} if given.get("judge_model") else {}
            roles[JUDGE.name] = {**price, **own, **model}
    return settings


def findings(folder: Path) -> Iterator[tuple[str, Record]]:
    """The side run's records, each with the edition of the conversation that it examined."""
    for reader in begun([folder]):
        yield from ((record.metadata["edition"], record) for record in reader.records())


def cost(folders: Iterable[Path]) -> float | None:
    costs = [reader.totals().cost for reader in begun(folders)]
    return None if None in costs else sum(filter(None, costs))


def spent(folders: Iterable[Path]) -> float:
    totals = [reader.totals() for reader in begun(folders)]
    return sum(each["money", "cost"] + each["money", "reserved"] for each in totals) / NANO


def task_about(conversation: PlainRecord) -> Task:
    record = conversation.record
    answerers = {message.speaker for message in record.messages if message.role == "assistant"}
    about = {
        "edition": conversation.edition,
        "dialogue": conversation.dialogue,
        "places": conversation.places,
        "system_prompts": {name: text for name, text in record.system_prompts.items() if name in answerers},
        "tools": {name: orjson.dumps(schemas).decode() for name, schemas in record.tools.items()},
        "sources": list({(each["file"], each["text"]): each for each in reversed(record.sources)}.values())[::-1],
        "final_answer": record.final_answer,
    }
    return Task(conversation.task, record.assistant_role, record.user_role, about)
