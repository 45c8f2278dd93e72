"""Starts one of the two modes."""

import os
import sys

from . import background
from .limits import Limits
from .wire import host


def main(once: bool, stream: bool, memory_mb: int, seed: str, messages: dict[str, str]) -> None:
    """Serve the host, then end the process. The arguments come from script_python.go."""
    limits = Limits(memory_mb, messages)
    print(os.getpid(), flush=True)  # for the Go side alone, which signals us at script_timeout
    host.attach()

    # Each mode imports only what it needs, to start faster.
    if once:
        from .once import serve

        background.run_or_exit(lambda: serve(limits, stream))
    else:
        sys.modules["ssl"] = None  # type: ignore[assignment]  # asyncio does without it
        from .cells import Cells

        background.run_or_exit(lambda: Cells(limits, seed).serve())
    os._exit(0)  # without waiting for threads that a script left behind
