"""The embeddings of conversations. They are bought once, under the budget, and kept in a side run."""

from collections.abc import Sequence
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

from camel_rp.backends.router import Router
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.halt import Halt
from camel_rp.core.requests import digest
from camel_rp.curate.best import Embed
from camel_rp.jobs.job import Job
from camel_rp.runner.admission import start_budget
from camel_rp.runner.blocking import wait_for
from camel_rp.runner.checking import side_run
from camel_rp.runner.grounding.embeddings import Embeddings
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.store.writer import open_run
from camel_rp.text.terminal import say

if TYPE_CHECKING:
    from camel_rp.curate.vectors import Vectors


class _Embedding(side_run.SideFlow):
    """It has no conversations, and is there so that the embedder's settings are read as in any job."""

    def callers(self) -> list[Agent]:
        return []


def embedder(run_folder: Path, model: str, settings: Json) -> Embed | None:
    """None unless a model is named."""
    if not model:
        return None
    job = Job.prepare(_Embedding(), settings | {"embedding_model": model})
    folder = run_folder / SIDE_RUNS / f"embeddings-{digest(model)[:12]}"
    return lambda texts: wait_for(_embed(job, folder, texts))


async def _embed(job: Job, folder: Path, texts: Sequence[str]) -> "Vectors":
    from camel_rp.curate.vectors import narrowed

    assert job.embedder
    elsewhere = side_run.spent(path for path in folder.parent.glob("*") if path != folder)
    async with aclosing(Router(job.policy, Halt(), say)) as router:
        await job.check_models(router)
        async with open_run(folder, say) as store:
            start_budget(job, store, router, store, elsewhere)
            return narrowed(await Embeddings(job.embedder, store, router, job.concurrency).of_texts(texts), len(texts))
