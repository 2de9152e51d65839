"""The embeddings of conversations. They are bought once, under the budget, and kept in a side run."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

from camel_rp.backends.router import Router
from camel_rp.backends.vectors import as_matrix
from camel_rp.checks.options import wants_a_judge
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.halt import Halt
from camel_rp.core.passages.retrieval import EMBEDDER
from camel_rp.core.requests import digest
from camel_rp.curate.best import Embed
from camel_rp.curate.options import CurateOptions
from camel_rp.flows.traits import Load
from camel_rp.jobs.job import Job
from camel_rp.runner.admission import start_budget
from camel_rp.runner.blocking import wait_for
from camel_rp.runner.checking import side_run
from camel_rp.runner.grounding.embeddings import BATCH, Embeddings
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.store.writer import open_run
from camel_rp.text.terminal import say

if TYPE_CHECKING:
    from camel_rp.curate.vectors import Vectors

_BATCHES = "batches"


class _Embedding(side_run.SideFlow):
    """A flow that never runs. It lets the embedder's settings be read as in any job."""

    def callers(self) -> list[Agent]:
        return []

    def loads(self, reply_tokens: Mapping[str, int]) -> dict[str, Load]:
        return {}


def embedder(run_folder: Path, options: CurateOptions, settings: Json) -> Embed | None:
    """The function that embeds texts for `--best`, if a model is named. With no judge, `--price` is that model's."""
    if not (options["best"] and (model := options["embedding_model"])):
        return None
    is_alone = not (wants_a_judge(options) or options["compare"])
    role = {"price": options["price"]} if is_alone and options["price"] else {}
    roles = {EMBEDDER: {**role, **options["roles"].get(EMBEDDER, {})}}
    job = Job.prepare(_Embedding(), settings | {"embedding_model": model, "roles": roles})
    folder = run_folder / SIDE_RUNS / f"embeddings-{digest(model)[:12]}"
    return lambda texts: wait_for(_embed(job, folder, texts))


async def _embed(job: Job, folder: Path, texts: Sequence[str]) -> "Vectors":
    import numpy as np

    from camel_rp.curate.vectors import narrowed

    assert job.embedder
    names = list(map(digest, texts))
    place_of = {name: place for place, name in enumerate(names)}
    elsewhere = side_run.spent(path for path in folder.parent.glob("*") if path != folder)
    async with aclosing(Router(job.policy, Halt(), say)) as router:
        await job.check_models(router)
        async with open_run(folder, say) as store:
            start_budget(job, store, router, store, elsewhere)
            embeddings = Embeddings(job.embedder, store, router, job.concurrency)
            batches = _batches(store.reader.meta(_BATCHES) or [], place_of, embeddings)
            store.note(_BATCHES, batches)
            await store.commit()
            numbered = {digest(batch): [place_of.get(name, -1) for name in batch] for batch in batches}
            wanted = {key: places for key, places in numbered.items() if max(places) >= 0}
            await embeddings.buy_lacking(texts.__getitem__, wanted, "conversations")
            found: dict[int, Vectors] = {}
            for key, places in wanted.items():
                found.update(zip(places, narrowed(as_matrix(embeddings.stored(key, places)), len(texts)), strict=True))
    if len({len(vector) for vector in found.values()}) > 1:
        raise UsageError(f"{job.embedder.model} gave vectors of another length before. Remove {folder} to begin anew.")
    return np.array([found[place_of[name]] for name in names])


def _batches(noted: list[list[str]], wanted: Collection[str], embeddings: Embeddings) -> list[list[str]]:
    """Batches of text hashes. Earlier batches stay as they were, so that other filters buy nothing again."""
    kept = [
        batch
        for batch in noted
        if all(name in wanted for name in batch) or embeddings.stored(digest(batch), list(range(len(batch))))
    ]
    known = {name for batch in kept for name in batch}
    new = [name for name in wanted if name not in known]
    return kept + [new[start : start + BATCH] for start in range(0, len(new), BATCH)]
