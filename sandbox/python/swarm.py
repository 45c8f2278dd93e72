"""The Script API: every name here is already in scope in a cell or a recipe.

A recipe may also say `from swarm import thread, FINAL`, which changes nothing
at run time and lets editors and type checkers see the names.
"""

import asyncio
import json
from typing import Any

from swarm_runtime.answer import ASK, FINAL, FINAL_VAR
from swarm_runtime.errors import HostError, PtcToolError, SecurityError
from swarm_runtime.explorers import ExploreResult, async_explore, explore
from swarm_runtime.queries import async_llm_query, llm_query
from swarm_runtime.threads import (
    MergeResult,
    ProofResult,
    ThreadResult,
    VerifyResult,
    async_thread,
    discard,
    hand_over,
    merge_threads,
    prove,
    thread,
    verify,
)
from swarm_runtime.tools import ToolResult, call_tool, call_tools

context: str = ""
request: dict[str, Any] = {}

__all__ = [
    "ASK",
    "FINAL",
    "FINAL_VAR",
    "ExploreResult",
    "HostError",
    "MergeResult",
    "ProofResult",
    "PtcToolError",
    "SecurityError",
    "ThreadResult",
    "ToolResult",
    "VerifyResult",
    "async_explore",
    "async_llm_query",
    "async_thread",
    "asyncio",
    "call_tool",
    "call_tools",
    "context",
    "discard",
    "explore",
    "hand_over",
    "json",
    "llm_query",
    "merge_threads",
    "prove",
    "request",
    "thread",
    "verify",
]
