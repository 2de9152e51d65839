"""Conversations on Ray. Workers run the flows and make the requests; the driver keeps the journal and the limits.

A conversation does one thing at a time, so it talks to the driver in messages of (conversation, kind, content),
and waits for at most one answer. The messages of all a worker's conversations travel together, in one Ray call.
"""

from typing import Any

WorkerMessage = tuple[str, str, Any]
