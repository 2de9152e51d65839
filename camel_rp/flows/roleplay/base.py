"""What a role play tells the rest of the program about itself. The dialogue is in `flow`."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import ClassVar, Unpack

from camel_rp.core.agent import Agent
from camel_rp.core.backend import BYTES_PER_TOKEN, Json
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import REVIEW
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Message, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.core.settings.role_models import RoleModels
from camel_rp.core.tool_use.schemas import SchemaTool
from camel_rp.flows import toolset
from camel_rp.flows.base import Flow
from camel_rp.flows.own_code import code_name, functions
from camel_rp.flows.roleplay import own_agent
from camel_rp.flows.roleplay.options import RolePlayOptions
from camel_rp.flows.roleplay.row_plan import RowPlan
from camel_rp.flows.traits import SYSTEM_TOKENS, Axis, ExportStyle, Grid, Load
from camel_rp.flows.turns import paper
from camel_rp.flows.turns.guards import GUARDS, VERDICTS, is_async
from camel_rp.flows.turns.markers import marker_at
from camel_rp.flows.turns.protocol import OWN_MARKER, as_written
from camel_rp.sources.system_prompt import read_system_prompt, system_prompt_of
from camel_rp.sources.taskfile.values import column_name
from camel_rp.sources.tool_schemas import changes_to

_INSTRUCTION_TOKENS = 60
_SEE_THE_SYSTEM_PROMPT = ("assistant", "critic", "reviewer")
_GUARD_NAMES = (*map(code_name, GUARDS), *VERDICTS)
_DIALOGUE = {"dialogue": 2}
"""Among a stored run's options. A run without it was made by an earlier dialogue."""


class RolePlayBase(Flow):
    options: RolePlayOptions
    option_type = RolePlayOptions
    parsers: ClassVar = {"guards": functions, "tools": toolset.load, "assistant_function": own_agent.load}
    prompt_folders: ClassVar[tuple[str, ...]] = ("roleplay",)
    variables = frozenset(
        {"original_task", "needs", "plan", "dialogue_language", "structured", "take_stock", "grounded", "tool_names"}
        | {"known_facts", "has_known_result", "labels_answer", "opening_words", "brief_form", "reply_form"}
        | {"manner_names", "manner_in_words", "lower_case", "markers", "earlier_talks"}
        | {"has_own_system", "is_own_assistant", "presses"}
    )
    grid: ClassVar[Grid | None] = Grid((Axis("assistant_roles", "assistant_role"), Axis("user_roles", "user_role")))
    export_style = ExportStyle("pair")

    markers: ClassVar[bool] = True
    """Whether a record's turns are marked `Instruction:` and `Solution:`."""
    has_manners: ClassVar[bool] = False
    """Whether the AI user plays a person, with a manner of writing and the `facts` of its row."""
    usual_words: ClassVar[tuple[int, int]] = (32, 22)
    """The median length of the user's first message, and of a later one."""
    length: ClassVar[int | None] = None
    """The number of turns after which the task is done, if that is not for the AI user to say."""

    def __init__(self, **options: Unpack[RolePlayOptions]) -> None:
        if isinstance(system := options.get("system"), str | PathLike):
            options["system"] = read_system_prompt(system)
        super().__init__(**options)
        if column := self.options["system_column"]:
            self.columns = {**self.columns, column_name(column): ""}
        if options.keys() & {"candidates", "critic_for"} and not self.options["critic"]:
            raise UsageError("Candidates need someone to pick among them. Add --critic model or --critic human.")
        if set(self.options["human"]) - {"user", "assistant"}:
            raise UsageError("Bad human: a person can take the seat 'user' or 'assistant'.")
        if self.options["assistant_function"] and "assistant" in self.options["human"]:
            raise UsageError("The assistant has one seat. Give either --assistant-function or --human assistant.")
        if self.answers_stand and self.options["critic"] and self.options["critic_for"] != "user":
            raise UsageError(
                "In an evaluation, and with --assistant-function, each answer is drawn once, so a critic has nothing"
                " to pick from. Leave out --critic, or add --critic-for user."
            )
        if self.options["first_message"] == "task":
            if options.get("specify"):
                raise UsageError("With --first-message task, the task stands word for word. Leave out --specify.")
            self.options["specify"] = False
        off = self.options["guards_off"]
        for name in (name for name in off if name not in (*_GUARD_NAMES, "all")):
            known = ", ".join(_GUARD_NAMES)
            raise UsageError(f"Bad guards_off: there is no guard {name!r}; the guards are {known}, or all.")
        off = _GUARD_NAMES if "all" in off else tuple(name for name in _GUARD_NAMES if name in off)
        self.options["guards_off"] = ("all",) if off == _GUARD_NAMES else off
        self.notices |= changes_to(self.options["tools"])
        self.active_verdicts = [name for name in VERDICTS if name not in off]
        self.active_guards = [guard for guard in GUARDS if code_name(guard) not in off]
        own = functions(self.options["guards"])
        self.active_guards += [guard for guard in own if not is_async(guard)]
        self.async_guards = list(filter(is_async, own))

    @property
    def answers_stand(self) -> bool:
        """Whether each answer is drawn only once. An evaluation must not coach, and a user's agent may have acted."""
        return bool(self.options["evaluation"] or self.options["assistant_function"])

    @property
    def needs_a_user(self) -> bool:
        """Whether there is anything for an AI user to say."""
        is_only_the_task = self.options["first_message"] == "task" and self.most_turns == 1
        return not (is_only_the_task or "user" in self.options["human"])

    def own_system(self, task: Task) -> str:
        """The assistant's whole system message, if the user has given one."""
        return system_prompt_of(task, self.options["system_column"], str(self.options["system"]))

    def needed_columns(self) -> set[str]:
        return {column_name(column)} if (column := self.options["system_column"]) else set()

    def callers(self) -> list[Agent]:
        options = self.options
        needed = {
            "specifier": options["specify"],
            "planner": options["plan"],
            "user": self.needs_a_user,
            "assistant": not ("assistant" in options["human"] or options["assistant_function"]),
            "critic": options["critic"] == "model",
            "reviewer": options["review"],
            "summarizer": options["final_answer"],
            "environment": any(isinstance(tool, SchemaTool) and not tool.is_served for tool in options["tools"]),
        }
        return [Agent(name) for name, is_needed in needed.items() if is_needed]

    def seats(self) -> list[str]:
        return ["specifier", "planner", "user", "assistant", "critic", "reviewer", "summarizer", "environment"]

    def readers(self) -> list[str]:
        return ["assistant"]

    def failure_reasons(self) -> list[str]:
        return list(dict.fromkeys([*super().failure_reasons(), *map(code_name, GUARDS), REVIEW]))

    def suited_to(self, role_models: RoleModels) -> Flow:
        if self.options["plan"] is not None:
            return self
        is_opened = self.options["human"] or self.options["first_message"] == "task"
        return self.changed(plan=not is_opened and role_models.model_for(Agent("user")).is_local)

    def accept(self, task: Task) -> Task:
        self.notices |= toolset.check(task)
        self.own_system(task)
        RowPlan.of(task)
        assistant, user = task.assistant_role or self.options["assistant"], task.user_role or self.options["user"]
        return replace(task, assistant_role=assistant, user_role=user)

    def turns_given(self, chat: Chat, task: Task) -> int:
        """How many of the user's messages came with the task."""
        return 0

    def last_turn(self, chat: Chat, task: Task) -> int:
        return self.options["max_turns"]

    def seated(self, messages: list[Message]) -> list[Message]:
        """The messages with each speaker renamed to its seat, `user` or `assistant`."""
        return messages

    def as_said(self, text: str, role: str) -> Reading:
        is_labelled = self.markers and (marker := marker_at(text)) and marker.name == OWN_MARKER.get(role)
        if is_labelled or (role == "user" and paper.is_in_protocol(text)):
            parsed = paper.parse(text, role, markers=self.markers)
        else:
            parsed = as_written(text, role, markers=self.markers, by_a_person=True)
        return Reading("" if parsed.done else parsed.text or text, done=parsed.done)

    def describe(self) -> Json:
        # The roles are part of each task, and so of its id. A timeout may change between restarts.
        described = super().describe() | {"tools": toolset.described(self.options["tools"])}
        unsaid = {"assistant", "user", "tool_timeout", *([] if self.takes_runs else ["extend"])}
        return {name: value for name, value in described.items() if name not in unsaid} | _DIALOGUE

    def described_defaults(self) -> Json:
        return super().described_defaults() | _DIALOGUE

    def upgraded(self, stored: Json) -> Json | None:
        if _DIALOGUE.items() <= stored.items():
            return None
        off = stored.get("guards_off", ())
        # Earlier releases stored `all` as the names of the guards that they had.
        were_all_off = {*map(code_name, GUARDS), "flake", "no_instruction"} <= set(off)
        off = ["all"] if were_all_off else [name for name in _GUARD_NAMES if name in off]
        return stored | {"guards_off": off, "tools": toolset.described_anew(stored.get("tools", ()))}

    @property
    def most_turns(self) -> int:
        return self.length or self.options["max_turns"]

    def loads(self, reply_tokens: Mapping[str, int]) -> dict[str, Load]:
        options, turns = self.options, self.most_turns
        solution = reply_tokens.get("assistant") or max(reply_tokens.values(), default=0)
        per_turn = solution + _INSTRUCTION_TOKENS
        history = sum(min(turn, options["window"] or turns) for turn in range(turns)) / turns * per_turn
        picked = [
            seat for seat in ("user", "assistant") if options["critic"] and options["critic_for"] in (seat, "both")
        ]
        draws = dict.fromkeys(picked, options["candidates"])
        is_opened = options["first_message"] == "task" or (options["specify"] and options["take_stock"])
        user_calls = turns - is_opened + (options["take_stock"] and not self.length)
        calls_read_written = {
            "user": (
                user_calls * draws.get("user", 1),
                history,
                _INSTRUCTION_TOKENS,
            ),
            "assistant": (
                turns * (draws.get("assistant", 1) + bool(options["tools"])),
                history + _INSTRUCTION_TOKENS,
                solution,
            ),
            "critic": (turns * len(picked), history + options["candidates"] * per_turn, _INSTRUCTION_TOKENS),
            "reviewer": (2 * turns - 1, history + per_turn, _INSTRUCTION_TOKENS),
            "environment": (turns, history / 2, _INSTRUCTION_TOKENS),
            "summarizer": (1, turns * per_turn, 2 * solution),
        }
        shapes = {name: calls_read_written.get(name, (1, 0, 2 * _INSTRUCTION_TOKENS)) for name in reply_tokens}
        own = dict.fromkeys(_SEE_THE_SYSTEM_PROMPT, len(str(options["system"]).encode()) // BYTES_PER_TOKEN)
        return {
            name: Load(n, n * (SYSTEM_TOKENS + own.get(name, 0) + read), n * wrote)
            for name, (n, read, wrote) in shapes.items()
        }
