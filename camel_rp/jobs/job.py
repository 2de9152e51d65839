"""A flow with its settings, models and prompts: checked, and ready to run."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, cast

from camel_rp.backends.embedded import DEFAULT_MODEL
from camel_rp.backends.prices import Price, Tokens, total
from camel_rp.backends.router import Policy, Router
from camel_rp.core.agent import Agent, Model
from camel_rp.core.backend import Backend, Json
from camel_rp.core.engine import Engine, Person, Watcher
from camel_rp.core.errors import UsageError
from camel_rp.core.passages.retrieval import EMBEDDER, SERIES, Grounding, Library
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.credentials import ANTHROPIC_KEY, addresses_of, is_anthropic
from camel_rp.core.settings.options import declared
from camel_rp.core.settings.role_models import RoleModels
from camel_rp.core.tool_use.schemas import ToolServers
from camel_rp.flows.base import DEFAULT_SEAT, Flow
from camel_rp.flows.choosing import FlowLike
from camel_rp.flows.prompt_files import own_prompts, shipped_prompts
from camel_rp.flows.traits import Load
from camel_rp.flows.turns import any_agent
from camel_rp.jobs.config import split_options
from camel_rp.jobs.continuations import continuations, is_a_run
from camel_rp.jobs.options import GroundingOptions, Settings
from camel_rp.sources.files import expanded
from camel_rp.sources.taskfile import read_tasks
from camel_rp.sources.taskfile.values import column_name
from camel_rp.store.reader import Setup
from camel_rp.text.terminal import say

TASK_VARIABLES = frozenset({"task", "assistant_role", "user_role"})
UNGROUNDED: Json = {name: each.option.default for name, each in declared(GroundingOptions).items()} | {
    "documents": False
}
"""The defaults for documents and memory. A stored run's options include these only where they differ."""
_CONCURRENCY, _PASSAGE_TOKENS = 32, 180
_REPLY_CAP_UNDER_BUDGET = 4096
_CLIENT_SETTINGS = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_CUSTOM_HEADERS")
STORED = {"model", "temperature", "top_p", "max_tokens", "seed", "reasoning_effort", "extra_body"}
"""The model settings that a run stores. The rest say how it is reached, and may change between restarts."""
REACHING, REACHED = ("base_url", "api", "api_key_env"), "reached"
"""A stored run's casting says under `reached` which of these were given, and for whom. Never their values."""


@dataclass(frozen=True)
class Job:
    flow: Flow
    settings: Settings
    role_models: RoleModels
    shipped: dict[str, str]
    own: dict[str, str]
    """The user's prompts, which outrank the shipped ones."""
    has_stored_documents: bool = False
    checked: Mapping[str, str] = field(default_factory=dict)
    """The columns that the run's checks read, by what they hold."""

    @classmethod
    def prepare(cls, flow_like: FlowLike, options: Mapping[str, Any]) -> Self:
        flow, settings = split_options(flow_like, options)
        role_models = _role_models(flow, settings)
        flow = flow.suited_to(role_models)
        small = [agent.name for agent in flow.callers() if role_models.model_for(agent).is_local]
        # Small prompts for JSON too, if every model is embedded.
        small += ["output"] * (len(small) == len(flow.callers()))
        shipped = shipped_prompts(flow, small)
        own = own_prompts(expanded(folder), flow, small) if (folder := settings["prompts"]) else {}
        return cls(flow, settings, role_models, shipped, {n: text for n, text in own.items() if text != shipped.get(n)})

    def continuing(self, stored: Setup) -> Self:
        """A run keeps its documents, and the prompts that it began with, also when a new version ships others."""
        kept = {name: text for name, text in stored.prompts.items() if name not in stored.own_prompts}
        return replace(self, shipped=self.shipped | kept, has_stored_documents=bool(stored.options.get("documents")))

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.shipped | self.own)

    @cached_property
    def models(self) -> dict[str, Model]:
        return {agent.name: self.role_models.model_for(agent) for agent in self.flow.callers()}

    @property
    def document_paths(self) -> list[str]:
        return [os.fspath(path) for path in self.settings["documents"]]

    @cached_property
    def embedder(self) -> Model | None:
        model = self.role_models.embedder(EMBEDDER)
        return model if model.model else None

    @cached_property
    def grounding(self) -> Grounding:
        has_documents = bool(self.settings["documents"]) or self.has_stored_documents
        return Grounding(has_documents, bool(self.settings["remember"]), bool(self.embedder), self.flow.readers())

    @cached_property
    def series_column(self) -> str:
        return column_name(self.settings["remember"]) if self.settings["remember"] else ""

    def series_of(self, task: Task) -> str:
        """The name of the task's series. Empty if it belongs to none."""
        return str(self.columns_of(task)[self.series_column]).strip() if self.series_column else ""

    def engine(
        self,
        backend: Backend,
        person: Person,
        library: Library | None = None,
        watcher: Watcher | None = None,
        workspaces: Path | None = None,
        servers: ToolServers | None = None,
    ) -> Engine:
        guarding = partial(any_agent.for_turn, self.flow.guards_of_every_turn())
        surroundings = (watcher, workspaces, self.grounding, library, servers, guarding, self.checked)
        return Engine(backend, self.role_models, self.prompts, person, *surroundings)

    @cached_property
    def own_columns(self) -> dict[str, str]:
        """The variables of the user's prompts that can only be columns, each with the prompt that uses it."""
        replaced = Prompts({name: self.shipped[name] for name in self.own if name in self.shipped})
        given = TASK_VARIABLES | self.flow.variables | self.flow.columns.keys()
        return {
            variable: name
            for name in replaced.texts
            for variable in sorted(self.prompts.variables(name) - given - replaced.variables(name))
        }

    @cached_property
    def _column_defaults(self) -> dict[str, Any]:
        return {**dict.fromkeys(filter(None, [*self.own_columns, self.series_column]), ""), **self.flow.columns}

    def model_named(self, name: str) -> Model:
        known = (model for model in (*self.every_model, self.embedder) if model and model.model == name)
        return next(known, None) or self.role_models.model_for(Agent(DEFAULT_SEAT.name, model=name))

    def loads(self, reply_tokens: int) -> dict[str, Load]:
        """What one conversation asks of each role, if no reply is longer than this."""
        caps = {name: min(reply_tokens, model.reply_cap or reply_tokens) for name, model in self.models.items()}
        loads, most_turns = self.flow.loads(caps), self.flow.most_turns
        for agent in self.flow.callers():
            sets = self.grounding.reads(agent) + self.grounding.recalls(agent)
            if sets and (load := loads.get(agent.name)):
                # A call carries the passages of the agent's earlier turns too.
                shown = sets * self.settings["passages"] * load.calls * (min(load.calls, most_turns) + 1) / 2
                loads[agent.name] = replace(load, prompt_tokens=load.prompt_tokens + shown * _PASSAGE_TOKENS)
        return loads

    def read(self, source: Any, out: Path | None) -> Iterator[Task]:
        if self.flow.takes_runs:
            return continuations(source, out)
        if is_a_run(source):
            raise UsageError(f"{os.fspath(source)} is a run, not a task file. To add turns to it, give --extend N.")
        return read_tasks(source, columns=self.settings["columns"], encoding=self.settings["encoding"], say=say)

    def columns_of(self, task: Task) -> Json:
        """The columns that the prompts use, and that are therefore part of the task's identity."""
        given = {name.lower(): value for name, value in task.metadata.items()} | task.metadata
        given |= _own_variables(task)
        return {
            name: default if given.get(name) in (None, "") else given[name]
            for name, default in self._column_defaults.items()
        }

    def variables_of(self, task: Task) -> Json:
        series = {SERIES: self.series_of(task)} if self.series_column else {}
        return self.columns_of(task) | _own_variables(task) | series

    @property
    def concurrency(self) -> int:
        # The embedded model writes one reply at a time, so more would only delay the first result.
        is_local = self.models and all(model.is_local for model in self.models.values())
        return self.settings["concurrency"] or (1 if is_local else _CONCURRENCY)

    @property
    def secret_variables(self) -> list[str]:
        """The environment variables that hold the keys and addresses of its models and tool servers."""
        named = [self.role_models.default.api_key_env, *(r.get("api_key_env") for r in self.role_models.roles.values())]
        return [*_CLIENT_SETTINGS, ANTHROPIC_KEY, *filter(None, named), *self.settings["mcp_key_env"]]

    @property
    def worker_variables(self) -> list[str]:
        """The `secret_variables` that a Ray worker is sent. Anthropic's key goes along only if it is needed."""
        models = [self.role_models.default, *self.every_model]
        is_needed = any(m.api_key_env == ANTHROPIC_KEY or any(map(is_anthropic, m.base_url or [""])) for m in models)
        return [name for name in self.secret_variables if is_needed or name != ANTHROPIC_KEY]

    @property
    def policy(self) -> Policy:
        settings, cache = self.settings, self.settings["cache"]
        folder, batch_wait = expanded(cache) if cache else None, cast(float | None, settings["batch_wait"])
        return Policy(settings["rpm"], settings["tpm"], settings["patience"], folder, batch_wait)

    @property
    def every_model(self) -> list[Model]:
        """The callers' models and, for a user's own flow, that of every role in the settings."""
        unknown = () if self.flow.seats() else self.role_models.roles.keys() - {EMBEDDER, "judge"}
        return [*self.models.values(), *(self.role_models.model_for(Agent(name)) for name in sorted(unknown))]

    @property
    def served_by(self) -> str:
        """A hash of each role's model and address. A stored price holds only while this is the same."""
        models = filter(None, [*self.every_model, self.embedder])
        return digest([(model.role, model.model, sorted(addresses_of(model.base_url))) for model in models])

    @property
    def _reached(self) -> Json:
        default, models = self.role_models.default, filter(None, [*self.every_model, self.embedder])
        given = default.model_dump() | {"base_url": default.base_url or os.environ.get("OPENAI_BASE_URL")}
        apart = {
            model.role: model.model
            for model in models
            if not model.is_local
            and (model.has_own_address or (model.api, model.api_key_env) != (default.api, default.api_key_env))
        }
        return {"default": [name for name in REACHING if given[name]], "apart": apart}

    @cached_property
    def setup(self) -> Setup:
        # An effort that is not set is left out, since the name of a judge's folder is a hash of these.
        models = {
            name: model.model_dump(mode="json", include=STORED, exclude=None if model.effort else {"reasoning_effort"})
            for name, model in self.models.items()
        }
        role_models = {
            "default": self.role_models.default.model_dump(mode="json", include=STORED | {"price"}, exclude_none=True),
            "roles": {
                name: Model(**role).model_dump(mode="json", include=STORED | {"price"}, exclude_unset=True)
                for name, role in self.role_models.roles.items()
            },
            "had_address": bool(os.environ.get("OPENAI_BASE_URL")) or any(m.base_url for m in self.models.values()),
            "served_by": self.served_by,
            REACHED: self._reached,
        }
        grounded = {
            "documents": self.grounding.has_documents,
            "passages": self.settings["passages"],
            "embedding_model": self.embedder.model if self.embedder else "",
            "remember": self.series_column,
        }
        options = self.flow.describe() | {name: value for name, value in grounded.items() if value != UNGROUNDED[name]}
        return Setup(self.flow.name, options, models, self.prompts.texts, sorted(self.own), role_models)

    async def check_models(self, router: Router) -> None:
        """Raise for a missing model, key or price, before any call."""
        if self.embedder and self.embedder.is_local:
            raise UsageError("--embedding-model needs a model at an endpoint. The embedded one only chats.")
        for name, model in (self.models | ({EMBEDDER: self.embedder} if self.embedder else {})).items():
            if name == DEFAULT_SEAT.name and not model.is_local:
                continue  # Its agents may each name a model of their own.
            if not model.model:
                raise await router.no_model(
                    model, f"the {name}" if any(m.model for m in self.models.values()) else "this endpoint"
                )
            if self.settings["budget"] is None:
                router.price(model)
            else:
                router.price_for_budget(model)


def cost_of_load(load: Load, price: Price) -> float:
    return total(price, Tokens(load.prompt_tokens, load.completion_tokens, load.cached_tokens), load.calls or 1)


def _own_variables(task: Task) -> Json:
    return {"task": task.text, "assistant_role": task.assistant_role, "user_role": task.user_role}


def _role_models(flow: Flow, settings: Settings) -> RoleModels:
    roles = {name: dict(values) for name, values in settings["roles"].items()}
    named = {
        "user": settings["user_model"],
        "assistant": settings["assistant_model"],
        EMBEDDER: settings["embedding_model"],
    }
    for name, model in named.items():
        if model:
            roles.setdefault(name, {})["model"] = model
    default = Model(**{name: value for name, value in settings.items() if name in Model.model_fields})
    cap = None if settings["budget"] is None else _REPLY_CAP_UNDER_BUDGET
    if not default.model and not _names_an_endpoint(RoleModels(default, roles), flow.callers()):
        default = default.model_copy(update={"model": DEFAULT_MODEL})
    role_models = RoleModels(default, roles, cap, flow.file_writers())
    if default.model and not default.is_local:
        return role_models
    models = map(role_models.model_for, flow.callers())
    hosted = {model.model for model in models if not (model.is_local or model.has_own_address)}
    return replace(role_models, priced_model=hosted.pop()) if len(hosted) == 1 else role_models


def _names_an_endpoint(role_models: RoleModels, callers: list[Agent]) -> bool:
    models = [role_models.model_for(agent) for agent in callers]
    if any(model.model for model in models) and all(model.is_local or not model.model for model in models):
        return bool(role_models.default.base_url)
    return bool(os.environ.get("OPENAI_BASE_URL")) or any(model.model or model.base_url for model in models)
