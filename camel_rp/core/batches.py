"""What a run notes about the calls that it gives to a provider's Batch API."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from camel_rp.core.backend import Json

WAITING, ANSWERED, NOT_RUN, OVERDUE, LOST = "waiting", "answered", "not_run", "overdue", "lost"
"""What became of a call. One that is overdue is asked live, and one that is lost may have been billed."""


@dataclass(slots=True)
class BatchedCall:
    """A call that was sent in a batch. A conversation has at most one, since it takes one step at a time."""

    conversation: str
    key: str
    """A hash of the request."""
    form: Json
    """How it was worded for this endpoint. The request itself is made again by the flow."""
    reserved: float
    failures: int
    outcome: str = WAITING
    status: int = 0
    body: Any = None


@dataclass(slots=True)
class Batch:
    tag: str
    """Our own id for the batch, by which it is found again if the answer to its creation is lost."""
    address: str
    model: str
    calls: int
    size: int
    sent_at: float
    file_id: str
    id: str = ""
    """The service's id for the batch. Empty until it is known to have been created."""
    status: str = "sending"


class BatchNotes(Protocol):
    """Where batches and their calls are stored. Each async method returns once its change is committed."""

    learned: Json
    """What the run has found out about the service, such as its limits. It is stored with the next commit."""

    def batches(self) -> list[Batch]:
        """The batches that have not yet been collected and cleared away."""

    def conversations(self, batch: Batch | None = None) -> list[str]:
        """The conversations with a call in this batch, in the order of its lines. With no batch, in any."""

    def call_of(self, conversation: str) -> BatchedCall | None: ...

    async def keep(self, batch: Batch, calls: Iterable[BatchedCall] = ()) -> None:
        """Note a batch or its progress. The reservations of new calls count as spent from here on."""

    async def answer(self, batch: Batch, answers: Iterable[tuple[str, int, str]]) -> None:
        """Store the batch's answers, each as (conversation, HTTP status, body)."""

    async def end(self, batch: Batch, outcome: str) -> None:
        """Give this outcome to the calls that have no answer."""

    async def forget(self, batch: Batch) -> None: ...

    def hand_over(self, call: BatchedCall) -> None:
        """The conversation's next step replaces the call and its reservation, in one transaction."""

    def drop(self, call: BatchedCall, cost: float | None = 0) -> None:
        """Forget a call that gave no reply. If its cost is unknown, its reservation stays counted as spent."""

    def lower_reservation(self, call: BatchedCall, usd: float) -> None:
        """Reduce the money set aside for a call, before it is dropped at an unknown cost."""

    def drop_refused(self) -> None:
        """Drop every call that was answered with an error."""
