"""Coding agents in worktrees, and what becomes of their work."""

import json
from collections.abc import Iterable

from . import loop, tools
from .answer import drop_provisional, set_provisional
from .errors import HostError, PtcToolError
from .wire import Message, field, host


class ThreadResult(str):
    """A thread's status, files, diff excerpt and report."""

    id: str
    ok: bool
    error: str
    files_changed: list[str]
    duration_ms: int
    cost_usd: float
    subject: str  # of its commit message, if it has one


class MergeResult(str):
    """What a merge did."""

    ok: bool
    merged: list[str]  # thread ids
    conflicts: dict[str, list[str]]  # paths by thread id


class VerifyResult(str):
    """The verify commands' output."""

    ok: bool


class ProofResult(str):
    """What the tests say of a change."""

    ok: bool  # verify passes, and no test was weakened
    verdict: str  # proven, weak, untested or not_needed; empty if verify fails
    tests: list[str]  # that fail on the old code
    weakened: list[str]


def thread(
    task: str,
    context: str = "",
    agent: str = "",
    model: str = "",
    files: Iterable[str] | None = None,
    effort: str = "",
    message: str = "",
) -> ThreadResult:
    """Run an agent in a new worktree. A failed thread is a result, not an exception.

    message is the commit message. Without it the agent writes one.
    """
    request = _request(task, context, agent, model, files, effort=effort, message=message)
    return _thread_result(host.ask(request))


async def async_thread(
    task: str,
    context: str = "",
    agent: str = "",
    model: str = "",
    files: Iterable[str] | None = None,
    effort: str = "",
    message: str = "",
) -> ThreadResult:
    """Run an agent in a new worktree while other tasks go on."""
    request = _request(task, context, agent, model, files, effort=effort, message=message)
    return _thread_result(await loop.ask(request))


def hand_over(
    task: str,
    context: str = "",
    agent: str = "",
    model: str = "",
    files: Iterable[str] | None = None,
    effort: str = "",
    message: str = "",
) -> ThreadResult:
    """Have one agent do the whole request and describe it, and call FINAL with its words.

    If it fails, changes nothing or is not the run's only work, FINAL is left to the caller.
    A later thread or discard takes the answer back.
    """
    request = _request(task, context, agent, model, files, effort=effort, message=message)
    answer = host.ask(request | {"hand_over": True})
    result = _thread_result(answer)
    print(result)
    if description := field(answer, "description"):
        set_provisional(description, result.subject)
    return result


def merge_threads(threads: Iterable[str] | None = None) -> MergeResult:
    """Merge the given threads (results or ids), or all that succeeded."""
    if threads is None:
        data = host.ask({"type": "merge_request"})
        if error := field(data, "error"):
            raise HostError(error)
        text, ok = field(data, "result"), bool(data.get("success"))
    else:
        text, ok, data = _verdict("merge", {"threads": _ids(threads)})
    result = MergeResult(text)
    result.ok = ok
    result.merged = data.get("merged") or []
    result.conflicts = data.get("conflicts") or {}
    return result


def verify(thread: str | None = None, tests_of: str | None = None) -> VerifyResult:
    """Run the verify commands on the integration head, or on one thread's result.

    With tests_of, the new tests of that thread run in place of its own.
    """
    text, ok, _ = _verdict("verify", _named(thread=thread, tests_of=tests_of))
    result = VerifyResult(text)
    result.ok = ok
    return result


def prove(thread: str | None = None) -> ProofResult:
    """Test the merged work, or one thread's, and run its new tests on the old code."""
    answer = json.loads(tools.call_tool("prove", _named(thread=thread)))
    result = ProofResult(answer["text"])
    result.ok, result.verdict = answer["ok"], answer["verdict"]
    result.tests, result.weakened = answer["tests"], answer["weakened"]
    return result


def discard(*threads: str | Iterable[str]) -> None:
    """Drop the threads' work, so that it is neither merged nor kept."""
    if ids := [name for group in threads for name in _ids(group)]:
        tools.call_tool("discard", {"threads": ids})
        drop_provisional()


def _request(
    task: str, context: str, agent: str, model: str, files: Iterable[str] | None, **optional: str
) -> Message:
    drop_provisional()
    request: Message = {
        "type": "thread_request",
        "task": str(task),
        "context": str(context or ""),
        "agent_backend": str(agent or ""),
        "model": str(model or ""),
        "files": [files] if isinstance(files, str) else [str(path) for path in files or []],
    }
    return request | {key: str(value) for key, value in optional.items() if value}


def _thread_result(answer: Message) -> ThreadResult:
    result = ThreadResult(field(answer, "result"))
    result.id = field(answer, "thread_id") or field(answer, "id")
    result.ok = bool(answer.get("success"))
    result.error = "" if result.ok else field(answer, "error") or str(result) or "the thread failed"
    result.files_changed = answer.get("files_changed") or []
    result.duration_ms = answer.get("duration_ms") or 0
    result.subject = field(answer, "title")
    result.cost_usd = answer.get("cost_usd") or 0.0
    return result


def _verdict(tool: str, args: Message) -> tuple[str, bool, Message]:
    """Call a tool that passes or fails. A host that sends no data says which by is_error."""
    answer = tools.exchange(tool, args)
    data = answer.get("data")
    if not isinstance(data, dict):
        data = {}
    if error := field(data, "error"):
        raise PtcToolError(error)
    return field(answer, "text"), bool(data.get("ok", True)) and not answer.get("is_error"), data


def _named(**threads: str | None) -> Message:
    return {name: _id(thread) for name, thread in threads.items() if thread is not None}


def _ids(threads: object) -> list[str]:
    if isinstance(threads, str) or not isinstance(threads, Iterable):
        return [_id(threads)]
    return [_id(thread) for thread in threads]


def _id(thread: object) -> str:
    if isinstance(thread, ThreadResult):
        return thread.id
    if isinstance(thread, str):
        return thread
    raise TypeError(
        f"expected a thread's result or id, not {type(thread).__name__}; await async_thread first"
    )
