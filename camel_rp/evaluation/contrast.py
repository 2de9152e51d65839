"""How two runs differ, and what follows from that, for `compare` and the viewer alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from camel_rp.core.requests import digest
from camel_rp.evaluation import wording
from camel_rp.evaluation.pairing import Pairing
from camel_rp.evaluation.result import Result
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import storable

_NOT_SETTINGS = ("conversations_curated", "folder")
_WORTH_NAMING = 0.05
"""A smaller difference in cost is taken for none."""


@dataclass(frozen=True)
class Contrast:
    a: Result
    b: Result
    settings: dict[str, tuple[Any, Any]]
    """Those that differ, as they are in A and in B."""
    prompts: dict[str, tuple[str, str]]
    paired: Pairing | None
    """Of two evaluations."""
    verdict_name: str
    """Where A notes what a judge made of the two. It changes when either run does."""

    @classmethod
    def of(cls, run_a: RunReader, run_b: RunReader) -> Self:
        a, b = Result.of(run_a), Result.of(run_b)
        prompts = _differing(run_a.setup().prompts, run_b.setup().prompts)
        return cls(
            a,
            b,
            _differing(_settings(run_a), _settings(run_b)),
            {name: pair for name, pair in prompts.items() if all(pair)},
            Pairing.of(run_a, run_b) if a.evaluation and b.evaluation else None,
            f"versus {digest(storable(str(run_b.folder.resolve())), _state(run_a, a), _state(run_b, b))}",
        )

    def conclusions(self) -> Iterator[str]:
        if any(name.startswith("checks.") for name in self.settings):
            remedy = "Evaluate" if self.paired else "Curate"
            yield f"The runs had different checks. {remedy} both alike for pass rates that can be compared."
        if self.paired:
            yield from wording.paired(self.paired)
        elif self.a.evaluation or self.b.evaluation:
            yield "Only one run is an evaluation. The other's assistant had help, so the pass rates differ in kind."
        else:
            yield self._cheaper()

    def _cheaper(self) -> str:
        tallies = first, second = self.a.tally, self.b.tally
        if not (first.kept or second.kept):
            return "Neither kept any."
        if not (first.kept and second.kept):
            return f"{'A' if first.kept else 'B'} is better: the other kept nothing."
        is_priced = first.cost_per_kept and second.cost_per_kept
        a, b = (each.cost_per_kept if is_priced else each.tokens_per_kept for each in tallies)
        if a and b and (saving := 1 - min(a, b) / max(a, b)) >= _WORTH_NAMING:
            unit = "cost" if is_priced else "tokens"
            return f"{'A' if a < b else 'B'} is cheaper: {saving:.0%} less {unit} for each kept conversation."
        return "A kept conversation costs about the same in both."


def _state(run: RunReader, result: Result) -> list[Any]:
    return [run.totals()["run", "steps"], run.totals().tokens, result.tally.kept, result.tally.rejected]


def _settings(run: RunReader) -> dict[str, Any]:
    setup = run.setup()
    return dict(_flat({"flow": setup.flow, **setup.options, **setup.models, "checks": run.meta("curation") or {}}))


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        elif name not in _NOT_SETTINGS:
            yield prefix + name, value


def _differing(a: Mapping[str, Any], b: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    return {name: (a.get(name), b.get(name)) for name in {**a, **b} if a.get(name) != b.get(name)}
