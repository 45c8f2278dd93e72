"""Agents that answer a question, and whose changes are thrown away."""

import json
from collections.abc import Iterable

from . import loop
from .errors import HostError
from .wire import Message, field, host


class ExploreResult(str):
    """An explorer's answer."""

    id: str
    cost_usd: float
    tests: dict[str, dict[str, str]]  # in a review, those that it had the host run, by path


def explore(
    task: str,
    context: str = "",
    model: str = "",
    effort: str = "",
    files: Iterable[str] | None = None,
    steps: int = 0,
) -> ExploreResult:
    """Have the built-in agent work in a throwaway worktree. Raise HostError if it has no answer."""
    return _result(host.ask(_request(task, context, model, effort, files, steps)))


async def async_explore(
    task: str,
    context: str = "",
    model: str = "",
    effort: str = "",
    files: Iterable[str] | None = None,
    steps: int = 0,
) -> ExploreResult:
    """Explore while other tasks go on."""
    return _result(await loop.ask(_request(task, context, model, effort, files, steps)))


def _request(
    task: str, context: str, model: str, effort: str, files: Iterable[str] | None, steps: int
) -> Message:
    optional = {
        "context": str(context or ""),
        "model": str(model or ""),
        "effort": str(effort or ""),
        "files": [files] if isinstance(files, str) else [str(path) for path in files or []],
        "steps": int(steps),
    }
    args = {"task": str(task), **{name: value for name, value in optional.items() if value}}
    return {"call": {"name": "explore", "args": args}}


def _result(answer: Message) -> ExploreResult:
    if answer.get("is_error"):
        raise HostError(field(answer, "text") or "explore failed")
    data = json.loads(field(answer, "text"))
    result = ExploreResult(data["text"])
    result.id, result.cost_usd = data["id"], data["cost_usd"]
    result.tests = {test["path"]: test for test in data["tests"]}
    return result
