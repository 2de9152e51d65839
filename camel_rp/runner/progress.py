"""How a run stands, in words: a bar on a terminal, and a plain line now and then elsewhere."""

import sys
from collections.abc import Iterable, Mapping
from time import monotonic, time

from tqdm import tqdm

from camel_rp.core.errors import Refused
from camel_rp.core.records import Usage
from camel_rp.store.totals import Status, Tally
from camel_rp.text.strings import labelled, printable
from camel_rp.text.terminal import say

_FIRST_PLAIN_SECONDS, _PLAIN_SECONDS = 2, 30


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 1 or not usd else f"${usd:.{4 if usd >= 0.001 else 6}f}"


def percent(share: float) -> str:
    """A rate that is short of all, or above none, never reads as 100% or 0%."""
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def tokens(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    estimated = ", estimated: the endpoint gave no counts" if usage.estimated else ""
    return f"{usage.prompt_tokens:,} in{cached}, {usage.completion_tokens:,} out{estimated}"


def reused(usage: Usage) -> str:
    return f", {usage.cache_hits:,} replies from --cache" if usage.cache_hits else ""


def summary(status: Status) -> str:
    left = status.total - status.done - status.failed
    unsettled = f", and up to {money(status.unsettled)} for unanswered calls" if status.unsettled else ""
    lines = {
        "Conversations": f"{status.done:,} done, {status.failed:,} failed, {left:,} to go",
        "Stop reasons": _counts(status.stop_reasons),
        "Repairs": _counts(status.repairs),
        "Calls": f"{status.usage.calls:,}",
        "Tokens": tokens(status.usage),
        "Cache hits": f"{_cached_share(status.usage):.0%} of prompt tokens" + reused(status.usage),
        "Cost": money(status.cost) + (" (--price IN,OUT sets a price)" if status.cost is None else unsettled),
    }
    if tally := status.checks:
        judging = f"{tally.judge_calls:,} calls, {tally.judge_tokens:,} tokens, cost {money(tally.judge_cost)}"
        lines["Judge"] = judging if tally.judge_calls else ""
        lines["Spent"] = f"{money(tally.spent)}, with the judge" if tally.judge_calls else ""
        lines["Rejected"] = _counts(tally.rejected) if tally.rejected else ""
        lines["Unchecked"] = f"{tally.unchecked:,}" if tally.unchecked else ""
        lines["Kept"] = _kept(tally) + f"; {tally.surplus:,} more are marked as surplus" * bool(tally.surplus)
    for number, replica in enumerate(status.replicas, 1):
        counts = f"{replica['calls']:,} calls, {replica['failures']:,} failures, {replica['open']:,} open"
        lines[f"Replica {number}"] = f"{replica['address']} {'in use' if replica['up'] else 'left out'}, {counts}"
    for number, batch in enumerate(status.batches, 1):
        waited = tqdm.format_interval(max(time() - batch["sent_at"], 0))
        calls = f"{batch['calls']:,} calls to {batch['model']}"
        lines[f"Batch {number}"] = f"{batch['id']} {batch['status']} when last seen, {calls}, sent {waited} ago".strip()
    if status.running:
        lines["Time left"] = _time_left(status)
    return printable(labelled(lines, 15))


def about_failures(errors: Iterable[str]) -> str:
    """What to do about calls that failed with these errors. Empty if there are none."""
    examples = {Refused.WORDS in error: error for error in errors if error}
    advice = {
        False: "The same command tries the failed ones again. One of them said:",
        True: "Some requests will be refused until something is changed:",
    }
    if len(examples) > 1:
        advice[False] = "Others failed for now, and the next start tries them again. One of them said:"
    return "\n".join(f"{advice[kind]} {examples[kind]}" for kind in (True, False) if kind in examples)


class Progress:
    def __init__(self, total: int, ended: int) -> None:
        self._ended_before, self._total = ended, total
        self._say_at = monotonic() + _FIRST_PLAIN_SECONDS
        shape = "{n_fmt}/{total_fmt} |{bar}| {remaining} left{postfix}"
        self._bar = tqdm(
            total=total,
            initial=ended,
            bar_format=shape,
            dynamic_ncols=True,
            smoothing=0,
            disable=not _is_watched(),
        )

    def update(self, ended_now: int, status: Status, rounds: str = "") -> None:
        ended, usage = self._ended_before + ended_now, status.usage
        detail = (
            f"{'cost ' * (status.cost is None)}{money(status.cost)}, {status.failed:,} failed,"
            f" {sum(status.repairs.values()):,} repairs,"
            f" {tqdm.format_sizeof(usage.prompt_tokens + usage.completion_tokens)} tokens,"
            f" {_cached_share(usage):.0%} cached{reused(usage)}"
        )
        if status.checks:
            detail = f"kept {_kept(status.checks)}, in all {detail}"
        if rounds:
            detail = f"{rounds}, {detail}"
        if not self._bar.disable:
            self._bar.n = ended
            self._bar.set_postfix_str(detail)
        elif monotonic() >= self._say_at:
            self._say_at = monotonic() + _PLAIN_SECONDS
            say(f"{ended:,}/{self._total:,} done, {detail}, time left {_time_left(status)}")

    def close(self) -> None:
        self._bar.close()


def _kept(tally: Tally) -> str:
    parts = [f"{tally.kept:,}" + f" of {tally.target or 0:,}" * bool(tally.target)]
    if tally.pass_rate is not None:
        parts.append(f"pass rate {percent(tally.pass_rate)}")
    if tally.cost_per_kept is not None:
        parts.append(f"{money(tally.cost_per_kept)} per kept")
    elif tally.tokens_per_kept:
        parts.append(f"{tally.tokens_per_kept:,.0f} tokens per kept")
    return ", ".join(parts)


def _is_watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "none"


def _cached_share(usage: Usage) -> float:
    return usage.cached_tokens / (usage.prompt_tokens or 1)


def _time_left(status: Status) -> str:
    return "unknown" if status.seconds_left is None else tqdm.format_interval(status.seconds_left)
