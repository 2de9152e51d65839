"""The routes of OpenAI's Batch API, with what differs at Azure and Groq."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic
from typing import IO, TYPE_CHECKING
from urllib.parse import quote

from camel_rp.backends.address import Address
from camel_rp.backends.apis.base import Api
from camel_rp.backends.failures import Failure, Transient
from camel_rp.backends.wire import Answer, as_object, text_of
from camel_rp.core.backend import Json
from camel_rp.core.batches import Batch
from camel_rp.core.errors import CallFailed, Paused, UsageError

if TYPE_CHECKING:
    from camel_rp.backends.transport import Transport

_TAG = "camel_rp"
_REQUEST_SECONDS, _FILE_SECONDS = 120, 3600
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 30
_CLOCK_ERROR = 86_400
"""Seconds by which our clock may be ahead of the service's."""
_NO_SUCH_ROUTE = (404, 405, 501)


class BatchService:
    def __init__(self, address: Address, transport: "Transport", api: Api, patience: float) -> None:
        self.address, self._transport, self._patience = address, transport, patience
        self.route = f"/v1/{api.route}"
        self.most_lines = 100_000 if address.is_azure else 50_000
        self.most_bytes = 100_000_000 if address.is_groq else 200_000_000

    async def check(self) -> None:
        """Raise if the endpoint has no batches. It costs nothing."""
        if self.route == "/v1/messages":
            raise self._has_none("for the Messages API")
        answer = await self._ask("batches", "limit=1")
        if answer.status >= 300 and (failure := Failure(answer, self.address)).is_wrong_key:
            raise failure.error()
        if not isinstance(as_object(answer.body).get("data"), list):
            raise self._has_none(f"HTTP {answer.status}")

    async def upload(self, name: str, lines: IO[bytes]) -> str:
        url = self.address.url("files")
        answer = await self._persist(partial(self._transport.upload, url, name, lines), _FILE_SECONDS)
        if answer.status in _NO_SUCH_ROUTE:
            raise self._has_none(f"HTTP {answer.status}")
        file = self._object(answer)
        while file.get("status") in ("pending", "running"):  # Azure takes a file only once it has read it.
            await asyncio.sleep(_FIRST_WAIT)
            file = self._object(await self._ask(f"files/{quote(file['id'], '')}"))
        return str(file["id"])

    async def create(self, batch: Batch) -> Json:
        """A batch that is created twice is billed twice, so a retry first looks for the earlier one.

        A refusal comes back as a batch that has failed, since services report the same faults in either way.
        """
        route = self.route.removeprefix("/v1") if self.address.is_azure else self.route
        wanted = {"input_file_id": batch.file_id, "endpoint": route, "completion_window": "24h"}
        may_exist = False

        async def attempt() -> Answer:
            nonlocal may_exist
            if may_exist and (found := await self.find(batch)):
                return Answer(200, {}, found)
            may_exist = True
            answer = await self._transport.send(self.address.url("batches"), wanted | {"metadata": {_TAG: batch.tag}})
            error = as_object(as_object(answer.body).get("error"))
            if answer.status in (400, 422) or error.get("code") == "token_limit_exceeded":
                return Answer(200, {}, {"id": batch.tag, "status": "failed", "errors": {"data": [error]}})
            return answer

        return self._object(await self._persist(attempt, _FILE_SECONDS))

    async def find(self, batch: Batch) -> Json | None:
        """Find a batch by its tag. The listing has no filter, so it is paged back to when the batch was sent."""
        query = "limit=100"
        while True:
            answer = await self._ask("batches", query)
            if not isinstance(listed := as_object(answer.body).get("data"), list):
                raise self._refusal(answer)
            page = list(map(as_object, listed))
            for each in page:
                if batch.tag == as_object(each.get("metadata")).get(_TAG) or each.get("input_file_id") == batch.file_id:
                    return each
            if not (page and answer.body.get("has_more")):
                return None
            if isinstance(oldest := page[-1].get("created_at"), int) and oldest < batch.sent_at - _CLOCK_ERROR:
                return None
            query = f"limit=100&after={quote(text_of(page[-1].get('id')), '')}"

    async def look_up(self, batch: Batch) -> Json | None:
        """None if the service does not know it."""
        answer = await self._ask(f"batches/{quote(batch.id, '')}")
        if answer.status == 404:
            return None
        found = self._object(answer)
        return found if found.get("input_file_id", batch.file_id) == batch.file_id else None

    async def cancel(self, batch: Batch) -> None:
        """Ask to cancel. A refusal is ignored: the batch has just ended, which the next poll shows."""
        await self._ask(f"batches/{quote(batch.id, '')}/cancel", body={})

    async def download(self, file_id: str, into: IO[bytes]) -> bool:
        """False if the file is gone."""
        url = self.address.url(f"files/{quote(file_id, '')}/content")
        answer = await self._persist(partial(self._transport.download, url, into), _FILE_SECONDS)
        if answer.status not in (200, 404):
            raise self._refusal(answer)
        return answer.status == 200

    async def delete(self, file_id: str) -> bool:
        """Delete a file, and return whether it is gone."""
        url = self.address.url(f"files/{quote(file_id, '')}")
        answer = await self._persist(partial(self._transport.send, url, method="DELETE"), _REQUEST_SECONDS)
        return answer.status < 300 or answer.status == 404

    async def _ask(self, route: str, query: str = "", body: Json | None = None) -> Answer:
        url = self.address.url(route)
        url += query and f"{'&' if '?' in url else '?'}{query}"
        return await self._persist(partial(self._transport.send, url, body), _REQUEST_SECONDS)

    async def _persist(self, attempt: Callable[[], Awaitable[Answer]], seconds: float) -> Answer:
        wait, give_up_at = _FIRST_WAIT, None
        while True:
            try:
                async with asyncio.timeout(seconds):
                    answer = await attempt()
                if answer.status < 400 or answer.status in _NO_SUCH_ROUTE:
                    return answer
                if not isinstance(error := Failure(answer, self.address).error(), Transient):
                    return answer
                fault = error
            except Transient as error:
                fault = error
            except TimeoutError:
                fault = Transient(f"{self.address} gave no answer in {seconds:g} s")
            give_up_at = give_up_at or monotonic() + self._patience
            if monotonic() + fault.wait >= give_up_at:
                raise Paused(f"The Batch API has failed for {self._patience:g} s (--patience). The last time: {fault}")
            await asyncio.sleep(fault.wait + wait)
            wait = min(2 * wait, _LONGEST_WAIT)

    def _object(self, answer: Answer) -> Json:
        if answer.status >= 300 or not text_of(as_object(answer.body).get("id")):
            raise self._refusal(answer)
        return as_object(answer.body)

    def _refusal(self, answer: Answer) -> Exception:
        failure = Failure(answer, self.address)
        if isinstance(error := failure.error(), CallFailed | Transient):
            return Paused(f"The Batch API of {self.address} answered in a way that cannot be used ({failure.said}).")
        return error

    def _has_none(self, evidence: str) -> UsageError:
        return UsageError(
            f"{self.address} has no Batch API like OpenAI's ({evidence}). Leave out --batch, or keep the"
            " roles at this endpoint live with batch = false under [roles.NAME] in a --config file."
        )
