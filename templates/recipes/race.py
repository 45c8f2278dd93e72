"""Tries a request several ways at once, and keeps the change with the best evidence.

Among the tries that pass and weaken no test, that is the one that passes the
most of the others' tests, then the one with the better proof, then the smallest.

A line such as `agents: builtin, codex` in the instruction names the agents.
Without it, the default agent tries three approaches.
"""

import asyncio
import re

from swarm import (
    FINAL,
    ThreadResult,
    async_thread,
    call_tool,
    discard,
    merge_threads,
    prove,
    request,
    verify,
)

OPTION = re.compile(r"^[ \t]*agents:(.+)$", re.MULTILINE)
PROOFS = ["proven", "weak", "not_needed", "untested"]
APPROACHES = [
    "Make the smallest change that is correct.",
    "First write a test that fails, then make it pass.",
    "Find the root cause, and fix it wherever it occurs.",
]

parts: list[str] = [request["instructions"]]
if request["kind"] not in ("local", "schedule"):
    parts = [request["title"], request["body"], *parts]
asked = "\n\n".join(part for part in parts if part)
task = OPTION.sub("", asked).strip()

if named := OPTION.search(asked):
    started = [async_thread(task, agent=name) for name in re.findall(r"[\w.-]+", named[1])]
else:
    started = [async_thread(task, context=approach) for approach in APPROACHES]
tries = await asyncio.gather(*started)


def size(result: ThreadResult) -> int:
    return len(call_tool("diff", {"thread": result.id}))


def failures(result: ThreadResult) -> int:
    """Count the other good tries whose tests fail on this one's code."""
    return sum(not verify(result, tests_of=other).ok for other in good if other is not result)


candidates = sorted((t for t in tries if t.ok and t.files_changed), key=size)
proofs = {t.id: prove(t) for t in candidates}
good = [t for t in candidates if proofs[t.id].ok]
winner: ThreadResult | None = None
if good:
    failed = {t.id: failures(t) for t in good}
    winner = min(good, key=lambda t: (failed[t.id], PROOFS.index(proofs[t.id].verdict)))
    verdict = f"Of {len(tries)} tries, {winner.id} is the only one that passes."
    if len(good) > 1:
        verdict = (
            f"Of {len(tries)} tries, {len(good)} pass. {winner.id} was chosen by their tests, "
            f"then by proof, then by size. It fails the tests of {failed[winner.id]} of the others."
        )
elif candidates:
    winner = candidates[0]
    verdict = f"None of {len(tries)} tries passes. This is the smallest, {winner.id}."
else:
    verdict = f"None of {len(tries)} tries finished with a change."

if winner is not None:
    discard(*(t for t in tries if t is not winner))
    merge_threads([winner])
FINAL(verdict)
