"""What conversations will cost, before they are had."""

from collections import Counter
from dataclasses import dataclass

from camel_rp.backends.prices import Price, Tokens, total
from camel_rp.batch.job import Job
from camel_rp.flows.company.flow import Company
from camel_rp.flows.roleplay.flow import RolePlay

ASSUMED_FILES = 5
_SYSTEM_TOKENS = 300
_INSTRUCTION_TOKENS = 60


@dataclass(frozen=True)
class Load:
    """What one conversation asks of one model."""

    calls: float
    prompt_tokens: float
    completion_tokens: float
    cached_tokens: float = 0

    def cost(self, price: Price) -> float:
        return total(price, Tokens(self.prompt_tokens, self.completion_tokens, self.cached_tokens), self.calls or 1)


def turn_limit(job: Job) -> int:
    return int(getattr(job.flow, "length", None) or getattr(job.flow, "max_turns", 20))


def assumed_loads(job: Job, reply_tokens: int) -> dict[str, Load]:
    """By role, if every conversation runs to its turn limit with replies of that length."""
    flow, turns = job.flow, turn_limit(job)
    written = {name: min(reply_tokens, model.reply_cap or reply_tokens) for name, model in job.models.items()}
    if isinstance(flow, Company):
        return _company_loads(flow, written)
    if "assistant" not in written or not isinstance(flow, RolePlay):
        share, history = turns / len(written), (turns - 1) / 2 * max(written.values())
        return {name: Load(share, share * (_SYSTEM_TOKENS + history), share * n) for name, n in written.items()}

    per_turn = written["assistant"] + _INSTRUCTION_TOKENS
    window, draws = flow.window or turns, flow.candidates
    history = sum(min(turn, window) for turn in range(turns)) / turns * per_turn
    judged = [name for name in ("user", "assistant") if flow.critic and flow.critic_for in (name, "both")]
    shapes = {
        "user": (turns * (draws if "user" in judged else 1), history, _INSTRUCTION_TOKENS),
        "assistant": (
            turns * (draws if "assistant" in judged else 1),
            history + _INSTRUCTION_TOKENS,
            written["assistant"],
        ),
        "critic": (turns * len(judged), history + draws * per_turn, _INSTRUCTION_TOKENS),
        "summarizer": (1, turns * per_turn, 2 * written["assistant"]),
    }
    loads = {}
    for name in written:
        calls, read, wrote = shapes.get(name, (1, 0, 2 * _INSTRUCTION_TOKENS))
        loads[name] = Load(calls, calls * (_SYSTEM_TOKENS + read), calls * wrote)
    return loads


def _company_loads(flow: Company, written: dict[str, int]) -> dict[str, Load]:
    """Each file is written once and approved at once."""
    calls, read = Counter[str](), Counter[str]()
    for stage in flow.stages:
        files = ASSUMED_FILES if stage.for_each else 1
        seen = bool(stage.for_each) + sum(ASSUMED_FILES if "*" in path else 1 for path in stage.reads)
        for role in filter(None, (stage.role, stage.reviewer)):
            calls[role.name] += files
            read[role.name] += files * (_SYSTEM_TOKENS + seen * max(written.values()))
    return {name: Load(count, read[name], count * written[name]) for name, count in calls.items()}
