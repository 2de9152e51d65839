"""OpenAI's Batch API on loopback, in front of any chat or Responses endpoint on this machine.

    sim_endpoint.py --port 8765 &
    sim_batches.py --port 8766 --upstream http://127.0.0.1:8765/v1

It takes files and batches as OpenAI documents them, sends each line to the upstream endpoint, and
passes ordinary calls through. Results come back shuffled. Like the real service it has no
idempotency: a batch created twice is run and billed twice.

GET /stats counts `batches`, the lines that were `batched`, the `live` calls, `polls` and the `files_left`,
and the requests under each Authorization header. Give it no real key.
"""

from __future__ import annotations

import argparse
import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator
from typing import Any

import aiohttp
import orjson
from aiohttp import web

Json = dict[str, Any]


def json_response(body: Any, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, content_type="application/json")


def found(table: dict[str, Any], key: str) -> Any:
    if key not in table:
        body = orjson.dumps({"error": {"message": f"No such object: {key}", "type": "invalid_request_error"}})
        raise web.HTTPNotFound(text=body.decode(), content_type="application/json")
    return table[key]


class Service:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.random = options, random.Random(options.seed)
        self.counts: Counter[str] = Counter()
        self.files: dict[str, bytes] = {}
        self.batches: dict[str, Json] = {}
        self.queued_tokens = 0
        self.jobs: list[asyncio.Task[None]] = []

    async def connect(self, _: web.Application) -> AsyncIterator[None]:
        timeout = aiohttp.ClientTimeout(total=None)
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=64), timeout=timeout) as self.session:
            yield

    async def upstream(self, method: str, path: str, body: bytes | None = None) -> web.Response:
        headers = {"content-type": "application/json"}
        async with self.session.request(method, self.options.upstream + path, data=body, headers=headers) as reply:
            return web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)

    async def chat(self, request: web.Request) -> web.Response:
        self.counts["live"] += 1
        return await self.upstream("POST", request.path.removeprefix("/v1"), await request.read())

    async def models(self, _: web.Request) -> web.Response:
        return await self.upstream("GET", "/models")

    def keep(self, content: bytes) -> str:
        self.counts["files"] += 1
        self.files[name := f"file-{self.counts['files']}"] = content
        return name

    async def upload(self, request: web.Request) -> web.Response:
        form: Any = await request.post()
        content = form["file"].file.read()
        about = {"object": "file", "bytes": len(content), "created_at": int(time.time()), "status": "processed"}
        return json_response(
            about | {"id": self.keep(content), "filename": form["file"].filename, "purpose": form["purpose"]}
        )

    async def content(self, request: web.Request) -> web.Response:
        return web.Response(body=found(self.files, request.match_info["id"]))

    async def delete(self, request: web.Request) -> web.Response:
        found(self.files, name := request.match_info["id"])
        del self.files[name]
        return json_response({"id": name, "object": "file", "deleted": True})

    async def create(self, request: web.Request) -> web.Response:
        wanted = await request.json()
        content = found(self.files, wanted["input_file_id"])
        self.counts["batches"] += 1
        name = f"batch_{self.counts['batches']}"
        batch = self.batches[name] = wanted | {
            "id": name,
            "object": "batch",
            "status": "validating",
            "created_at": int(time.time()),
            **dict.fromkeys(("errors", "output_file_id", "error_file_id")),
        }
        self.jobs.append(asyncio.create_task(self.work(batch, content)))
        if self.random.random() < self.options.lose_answers and request.transport:
            self.counts["answers_lost"] += 1
            request.transport.abort()
        return json_response(batch)

    def objection(self, lines: list[Json], route: str, tokens: int) -> str:
        if any(line["url"] != route for line in lines):
            return "mismatched_url"
        if not 0 < len(lines) <= self.options.max_lines:
            return "maximum_requests_exceeded" if lines else "empty_file"
        if len({line["custom_id"] for line in lines}) < len(lines):
            return "duplicate_custom_id"
        if len({line["body"]["model"] for line in lines}) > 1:
            return "mismatched_model"
        return "token_limit_exceeded" if self.queued_tokens + tokens > self.options.queue_tokens else ""

    async def work(self, batch: Json, content: bytes) -> None:
        lines, tokens = [orjson.loads(line) for line in content.splitlines()], len(content) // 4
        if code := self.objection(lines, batch["endpoint"], tokens):
            self.counts[f"failed:{code}"] += 1
            batch.update(
                status="failed", errors={"object": "list", "data": [{"code": code, "message": code, "line": None}]}
            )
            return
        self.queued_tokens += tokens
        if batch["status"] == "validating":
            batch["status"] = "in_progress"
        expires = self.random.random() < self.options.expire
        self.random.shuffle(lines)
        half = len(lines) // 2
        results = await asyncio.gather(*map(self.answer, lines[:half]))
        ready = time.monotonic() + self.options.delay
        while time.monotonic() < ready and batch["status"] != "cancelling":
            await asyncio.sleep(0.05)
        ending = "cancelled" if batch["status"] == "cancelling" else "expired" if expires else "completed"
        if ending == "completed":
            results += await asyncio.gather(*map(self.answer, lines[half:]))
        else:
            error = {"code": f"batch_{ending}", "message": "This request was not run."}
            results += [{"custom_id": line["custom_id"], "response": None, "error": error} for line in lines[half:]]
        files: dict[str, list[bytes]] = {"output_file_id": [], "error_file_id": []}
        for result in results:
            succeeded = result["response"] and result["response"]["status_code"] == 200
            files["output_file_id" if succeeded else "error_file_id"].append(orjson.dumps(result) + b"\n")
        done, failed = map(len, files.values())
        self.queued_tokens -= tokens
        batch.update({field: self.keep(b"".join(rows)) for field, rows in files.items() if rows})
        batch.update(status=ending, request_counts={"total": len(lines), "completed": done, "failed": failed})

    async def answer(self, line: Json) -> Json:
        self.counts["batched"] += 1
        reply: Any = await self.upstream("POST", line["url"].removeprefix("/v1"), orjson.dumps(line["body"]))
        response = {"status_code": reply.status, "request_id": "x", "body": orjson.loads(reply.body)}
        return {"custom_id": line["custom_id"], "response": response, "error": None}

    async def retrieve(self, request: web.Request) -> web.Response:
        self.counts["polls"] += 1
        return json_response(found(self.batches, request.match_info["id"]))

    async def cancel(self, request: web.Request) -> web.Response:
        batch = found(self.batches, request.match_info["id"])
        if batch["status"] in ("validating", "in_progress"):
            batch["status"] = "cancelling"
        return json_response(batch)

    async def listing(self, request: web.Request) -> web.Response:
        names = list(reversed(self.batches))
        start = names.index(request.query["after"]) + 1 if "after" in request.query else 0
        end = start + min(int(request.query.get("limit", 20)), 100)
        page = names[start:end]
        ends = {"first_id": page[0], "last_id": page[-1]} if page else {}
        return json_response(
            {"object": "list", "data": [self.batches[n] for n in page], "has_more": end < len(names)} | ends
        )

    @web.middleware
    async def count_keys(self, request: web.Request, handler: Any) -> Any:
        if authorization := request.headers.get("Authorization"):
            self.counts[authorization] += 1
        return await handler(request)

    async def stats(self, _: web.Request) -> web.Response:
        return json_response({**self.counts, "files_left": len(self.files)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--port", type=int, default=8766)
    add("--upstream", default="http://127.0.0.1:8765/v1")
    add("--delay", type=float, default=1, help="seconds that a batch takes")
    add("--expire", type=float, default=0, help="share of batches that expire half done")
    add("--lose-answers", type=float, default=0, help="share of creations that succeed, but whose answer is lost")
    add("--max-lines", type=int, default=50_000)
    add("--queue-tokens", type=int, default=10**12, help="fail a batch that takes the queue over this")
    add("--seed", type=int, default=0)
    options = parser.parse_args()

    service = Service(options)
    app = web.Application(client_max_size=200_000_000, middlewares=[service.count_keys])
    app.cleanup_ctx.append(service.connect)
    app.router.add_post("/v1/chat/completions", service.chat)
    app.router.add_post("/v1/responses", service.chat)
    app.router.add_get("/v1/models", service.models)
    app.router.add_post("/v1/files", service.upload)
    app.router.add_get("/v1/files/{id}/content", service.content)
    app.router.add_delete("/v1/files/{id}", service.delete)
    app.router.add_post("/v1/batches", service.create)
    app.router.add_get("/v1/batches", service.listing)
    app.router.add_get("/v1/batches/{id}", service.retrieve)
    app.router.add_post("/v1/batches/{id}/cancel", service.cancel)
    app.router.add_get("/stats", service.stats)
    web.run_app(app, host="127.0.0.1", port=options.port, access_log=None, print=None)


if __name__ == "__main__":
    main()
