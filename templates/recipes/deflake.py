"""Repeats a test in many jails, has an agent mend it, and shows how often it failed.

The instruction needs a line such as `command: go test ./cart -run TestTotal`.
A line `runs: 200` says how often to run it, before and after.
"""

import json
import math
import re

from swarm import ASK, FINAL, call_tools, merge_threads, request, thread

OPTION = re.compile(r"^[ \t]*(command|runs):[ \t]*(`?)(.+?)\2[ \t\r]*$", re.MULTILINE)
JAILS = 8
MAX_CHANCE = 0.05  # that a test which was not mended passes all the later runs

options = {name: value for name, _, value in OPTION.findall(request["instructions"])}
command, wanted = options.get("command", ""), options.get("runs", "40")


def measure() -> tuple[list[str], str]:
    """Return how each run of the merged work ended, and the output of one that did not pass."""
    args = {"command": command, "times": math.ceil(int(wanted) / JAILS)}
    results = call_tools([{"name": "run_test", "args": args}] * JAILS)
    if errors := [result.error for result in results if not result.ok]:
        raise RuntimeError(errors[0])
    jails = [json.loads(result.text) for result in results]
    outputs = [jail["output"] for jail in jails if set(jail["runs"]) != {"passed"}]
    return [run for jail in jails for run in jail["runs"]], "".join(outputs[:1])


def row(name: str, runs: list[str]) -> str:
    failed, passed = runs.count("failed"), runs.count("passed")
    rate = f"{failed} of {len(runs)} ({failed / len(runs):.0%})"
    return f"| {name} | {rate} | {len(runs) - failed - passed} |"


def verdict(before: list[str], after: list[str], changed: bool) -> str:
    if set(after) != {"passed"}:
        return "**does not always pass yet**"
    if not changed:
        return "**was not mended**: it passed the later runs by chance"
    chance = (before.count("passed") / len(before)) ** len(after)
    if chance > MAX_CHANCE:
        return f"passed every later run, **as it would {chance:.0%} of the time with no change**"
    return "no longer fails"


def main() -> None:
    if not command or not wanted.isdecimal() or not 1 <= int(wanted) <= 800:
        return ASK("Add a line `command: ...` that runs the test. `runs:` may be from 1 to 800.")
    before, output = measure()
    if set(before) == {"passed"}:
        return FINAL(f"`{command}` passed all {len(before)} runs, so nothing was changed.")
    if not {"failed", "passed"} & set(before):
        return ASK(f"`{command}` does not run a test here:\n\n{output}")
    after, changed = before, False
    for _ in range(2):
        tried = thread(
            f"`{command}` passed only {after.count('passed')} of {len(after)} runs. Find what "
            "differs between runs and remove that cause, in the test or in the code. Do not skip "
            "the test, loosen what it asserts, retry it or add a sleep.",
            context=f"{request['title']}\n\n{request['body']}\n\nOne failure:\n\n{output}",
        )
        merge_threads()
        changed = changed or (tried.ok and bool(tried.files_changed))
        after, output = measure()
        if set(after) == {"passed"}:
            break
    return FINAL(
        f"`{command}` {verdict(before, after, changed)}.\n\n"
        "| | Failed | Gave no result |\n|---|--:|--:|\n"
        f"{row('Before', before)}\n{row('After', after)}",
        title=tried.subject,
    )


main()
