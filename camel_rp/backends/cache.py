"""`--cache DIR`: replies kept across runs, for people who change one prompt and run again."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import orjson

from camel_rp.core.backend import CONTEXT_LIMIT, Reply
from camel_rp.core.errors import UsageError

_FILE = "replies.sqlite"
_FORMAT = 1
_BUSY_SECONDS = 30


class Cache:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(folder / _FILE, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise UsageError(f"The cache in {folder} is from a newer version of camel-rp. Upgrade, or use another.")
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL);"
                f"PRAGMA user_version = {_FORMAT};"
            )
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"Cannot use {folder} as a cache: {error}. Choose another --cache.") from None
        self._thread = ThreadPoolExecutor(1, "cache")

    async def reuse_or(self, request_key: str, addresses: Sequence[str], buy: Callable[[], Awaitable[Reply]]) -> Reply:
        """A cached reply, or else `buy`. The address is in the key, since one name may be another model elsewhere."""
        keys = [sha256(f"{request_key} {address}".encode()).hexdigest() for address in addresses]
        with suppress(sqlite3.Error, ValueError, TypeError):  # A broken cache is only a miss.
            # Replies that were stored without their address are under the bare key.
            if found := await asyncio.wrap_future(self._thread.submit(self._look_up, [*keys, request_key])):
                return Reply(**orjson.loads(found[0]) | {"cost": 0.0, "from_cache": True})
        reply = await buy()
        # An overflow is not kept: the context size is not in the key, and may be larger next time.
        if reply.finish != CONTEXT_LIMIT:
            self._thread.submit(
                self._db.execute, "INSERT OR REPLACE INTO replies VALUES (?, ?)", [keys[0], orjson.dumps(reply)]
            )
        return reply

    def close(self) -> None:
        self._thread.shutdown()
        self._db.close()

    def _look_up(self, keys: list[str]) -> Any:
        found = (self._db.execute("SELECT reply FROM replies WHERE key = ?", [key]).fetchone() for key in keys)
        return next(filter(None, found), None)
