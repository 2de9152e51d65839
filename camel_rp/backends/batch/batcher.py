"""Answering a call from a batch that has ended, or putting it into the next one."""

from collections.abc import Callable, Sequence

from camel_rp.backends.batch.outbox import Outbox
from camel_rp.backends.batch.service import BatchService
from camel_rp.backends.batch.shipping import Shipping
from camel_rp.backends.budget import Budget
from camel_rp.backends.endpoint import Endpoint
from camel_rp.backends.failures import Forbidden, Transient
from camel_rp.backends.prices import Price
from camel_rp.backends.retry import STRIKES
from camel_rp.backends.wire import Answer, decode, encode
from camel_rp.core.agent import Model
from camel_rp.core.backend import Call, Json, Reply, Request
from camel_rp.core.batches import ANSWERED, LOST, OVERDUE, WAITING, Batch, BatchedCall, BatchNotes
from camel_rp.core.errors import CallFailed, Error, Parked, UsageError
from camel_rp.core.requests import digest, request_key


class Batcher:
    """For the conversations of one run folder."""

    def __init__(
        self,
        notes: BatchNotes,
        models: Sequence[Model],
        endpoint_of: Callable[[Model], Endpoint],
        patience: float,
        longest_wait: float | None,
        say: Callable[[str], None],
    ) -> None:
        self.notes, self.shipping = notes, Shipping(notes, self._service_of, longest_wait, say)
        self.calls_settled = self.replies = 0
        self._models, self._endpoint_of, self._patience = models, endpoint_of, patience
        self._services: dict[Endpoint, BatchService] = {}
        self._outbox = Outbox(self.shipping.limits, [])
        self._has_dropped_refused = False

    async def check_services(self) -> None:
        for service in {self._service(self._endpoint_of(model)) for model in self._models if model.batch}:
            await service.check()

    def begin_round(self) -> None:
        self.calls_settled = self.replies = 0
        self._outbox = Outbox(self.shipping.limits, self.notes.batches())

    async def send(self) -> int:
        """Send this round's batches. Returns the number of calls in them."""
        for model in self._outbox.held_back:
            self.shipping.limits.try_more(model)
        for file in self._outbox:
            await self.shipping.send(file)
        self.close()
        return sum(len(file.calls) for file in self._outbox)

    def close(self) -> None:
        self._outbox.close()

    async def reply(self, request: Request, call: Call, price: Price | None, budget: Budget | None) -> Reply | None:
        """The reply from a batch, or None to ask live. Raises `Parked` if it has to wait. `price` is the batch rate."""
        model, noted = request.model, self.notes.call_of(request.conversation)
        if noted and noted.outcome == WAITING:
            raise Parked
        if not (noted or model.batch):
            return None
        endpoint, key = self._endpoint_of(model), digest(request_key(request), request.draw)
        form, failures = None, 0
        if noted:
            result = await self._settle(noted, noted.key == key, request, call, price, budget)
            if isinstance(result, Reply):
                return result
            form, failures = result, noted.failures
        if not model.batch or (noted and noted.outcome == OVERDUE):
            return None
        known, name = self.notes.learned.setdefault("dialects", {}), f"{endpoint.address} {model.model}"
        body, form = endpoint.batched_body(request, form or known.get(name))
        known[name] = form | {"room": 0}
        service = self._service(endpoint)
        line = encode({"custom_id": request.conversation, "method": "POST", "url": service.route, "body": body}) + b"\n"
        if len(line) > service.most_bytes:
            raise CallFailed(f"The request is larger than a batch at {endpoint.address} may be.")
        if self._outbox.has_room(model.model, line):
            reserved = budget.set_aside(call, price) if budget and price else 0
            self._outbox.add(service, model.model, BatchedCall(call.conversation, key, form, reserved, failures), line)
        raise Parked

    async def _settle(
        self,
        noted: BatchedCall,
        is_wanted: bool,
        request: Request,
        call: Call,
        price: Price | None,
        budget: Budget | None,
    ) -> Reply | Json | None:
        """The reply, or else the form in which to ask again. A call that is no longer wanted still counts as spent."""
        self.calls_settled += 1
        if self._has_dropped_refused and noted.status >= 300:
            raise Parked  # The run is stopping.
        result: Reply | Json | None = None
        cost: float | None = None if noted.outcome == LOST else 0
        try:
            if noted.outcome == ANSWERED and (is_wanted or noted.status < 300):
                answer = Answer(noted.status, {}, decode(noted.body.encode()))
                result = await self._endpoint_of(request.model).read_batched(request, noted.form, answer, price)
            elif noted.outcome == LOST:
                raise Transient("Its batch ended with no result.", maybe_billed=True)
        except Transient as fault:
            cost = None if fault.maybe_billed else 0
            noted.failures += fault.status != 429
            if noted.failures >= STRIKES:
                raise CallFailed(f"A request failed in {STRIKES} batches. The last failure: {fault}") from None
        except Forbidden as refusal:
            raise CallFailed(refusal.said) from None
        except Error as error:
            # A spent quota refuses every line. Drop them all now, or each would stop a later start.
            if not (isinstance(error, CallFailed) or self._has_dropped_refused):
                self._has_dropped_refused = True
                self.notes.drop_refused()
            raise
        finally:
            reply = result if isinstance(result, Reply) else None
            cost = reply.cost if reply else cost
            if budget and price and cost is None:
                # A lost call counts as a live one would, without the allowance for hidden reasoning.
                kept = min(noted.reserved, budget.dearest_likely(call, price))
                budget.settle_set_aside(call, price, noted.reserved - kept, 0, None)
                self.notes.lower_reservation(noted, kept)
            if budget:
                budget.settle_set_aside(call, price, noted.reserved, cost, reply)
            if reply and is_wanted:
                self.replies += 1
                self.notes.hand_over(noted)
            elif not (self._has_dropped_refused and noted.status >= 300):
                self.notes.drop(noted, cost)
        return result if is_wanted else None

    def _service(self, endpoint: Endpoint) -> BatchService:
        if endpoint not in self._services:
            self._services[endpoint] = BatchService(*endpoint.connection(), endpoint.api, self._patience)
        return self._services[endpoint]

    def _service_of(self, batch: Batch) -> BatchService:
        """The likeliest endpoint that this command names. A stored address is never used: it may be a stranger's."""
        if not self._models:
            raise UsageError(f"This run has a batch at {batch.address}. Give that as --base-url, to collect it.")
        likeliest = max(
            self._models,
            key=lambda model: (self._endpoint_of(model).address == batch.address, model.model == batch.model),
        )
        return self._service(self._endpoint_of(likeliest))
