"""An event loop whose clock skips ahead whenever everything waits, so that hours pass at once and exactly."""

import asyncio
import selectors
import sys
from contextlib import ExitStack
from unittest.mock import patch


class _SkippingLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.now = 0.0
        loop = self

        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "everything waits for ever"
                loop.now += timeout
                return super().select(0)

        super().__init__(Selector())

    def time(self):
        return self.now


def run_on_a_skipping_clock(main):
    """The backends read the same clock. `main` must do no real I/O."""
    loop = _SkippingLoop()
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("camel_rp.backends.") and hasattr(module, "monotonic"):
                stack.enter_context(patch.object(module, "monotonic", loop.time))
        return stack.enter_context(asyncio.Runner(loop_factory=lambda: loop)).run(main())
