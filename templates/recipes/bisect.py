"""Finds the commit that broke something and, from an issue, goes on to a fix.

`command: ...` in the instruction fails where the fault is, and exits with 125 where it
cannot tell. Without it, an agent writes a test. `good: REF` names a commit that worked.
Without it, the tags are tried from the newest back.
"""

import json
import re
from typing import Any

from swarm import ASK, FINAL, call_tool, call_tools, discard, merge_threads, request, thread

OPTION = re.compile(r"^[ \t]*(good|command):[ \t]*(`?)(.+?)\2[ \t\r]*$", re.MULTILINE)
AT_ONCE = min(request["limits"]["threads"], 8)
MAX_ROUNDS = 20  # of one search, which skipped commits make longer

REPRODUCE = """\
Write a test that reproduces the fault reported below, and do not fix the fault.

Put it in one new file, beside the other tests, and change no other. It must assert the right \
behaviour, so that it fails now. It will be run on old commits to find the one that broke it: \
call only long-standing public names, and use no helper from another test file.

In your report, write a line `command: ` with the shell command that runs this test alone."""

asked = "\n\n".join(dict.fromkeys(request[key] for key in ("title", "body", "instructions")))
options = {name: value for name, _, value in OPTION.findall(request["instructions"])}
test: dict[str, str] = {}  # the arguments of run_test
results: dict[str, dict[str, Any]] = {}  # by commit


def git(arguments: str, commit: str = request["commit"]) -> list[str]:
    output = call_tool("run_command", {"command": f"git {arguments}", "commit": commit})
    status, *lines = output.splitlines()
    if status != "exit status 0":
        raise RuntimeError(f"git {arguments}: {output}")
    return lines


def run_at(commits: list[str]) -> None:
    new = [commit for commit in dict.fromkeys(commits) if commit not in results]
    calls = [{"name": "run_test", "args": {**test, "commit": commit}} for commit in new]
    for commit, result in zip(new, call_tools(calls), strict=True):
        if not result.ok:
            raise RuntimeError(f"testing {commit}: {result.error}")
        results[commit] = json.loads(result.text)


def state(commit: str) -> str:
    """Return good, bad, skipped or untested. Not building is bad only if it is the fault."""
    if commit not in results:
        return "untested"
    ended = results[commit]["runs"][0]
    if ended == "passed":
        return "good"
    return "bad" if ended == results[request["commit"]]["runs"][0] != "unknown" else "skipped"


def spread(commits: list[str], count: int) -> list[str]:
    """Return so many commits that cut the list into equal parts."""
    return [commits[len(commits) * i // (count + 1)] for i in range(1, count + 1) if commits]


def search(chain: list[str]) -> list[str]:
    """Return the commits that may be the first bad one, of a chain from bad back to good."""
    for done in range(MAX_ROUNDS):
        states = [state(commit) for commit in chain]
        good = states.index("good") if "good" in states else len(chain) - 1
        bad = max((i for i in range(good) if states[i] == "bad"), default=0)
        between = [commit for commit in chain[bad + 1 : good] if commit not in results]
        # The good end is tested only if it comes to matter, which saves a jail.
        ends = [chain[0]] if between and done < MAX_ROUNDS // 2 else [chain[0], chain[good]]
        ends = [commit for commit in ends if commit not in results]
        if states[0] in ("good", "skipped") or not ends + between:
            break
        run_at(ends + spread(between, AT_ONCE - len(ends)))
    return chain[bad:good] if states[0] == "bad" and states[good] == "good" else []


def narrow(bad: str, good: str) -> list[str]:
    """Search along first parents, and then within the merge that this ends at."""
    # A first commit is not counted, as the chain cannot go on to its parent.
    count = int(git(f"rev-list --count --first-parent --min-parents=1 {bad} ^HEAD", good)[0])
    found = search([bad, *(f"{bad}~{n}" for n in range(1, count + 1))])
    if len(found) != 1:
        return found
    commit, first, *others = git(f"rev-list --parents -1 {found[0]}")[0].split()
    return (others and narrow(others[0], first)) or [commit]


def find_good_tag() -> str:
    """Try the tags in growing steps back, and last the first commit."""
    tags = git("log --topo-order --simplify-by-decoration --decorate-refs=refs/tags --format=%H")
    tags = [tags[2**i - 1] for i in range(len(tags).bit_length())] + tags[-1:]
    for i in range(0, len(tags), AT_ONCE):
        run_at([request["commit"], *tags[i : i + AT_ONCE]])
        if good := [tag for tag in tags if state(tag) == "good"]:
            return good[0]
    return ""


def reproduce() -> str:
    """Have an agent write a test that fails every time. Return its thread's id."""
    feedback = ""
    for _ in range(2):
        written = thread(REPRODUCE, context=asked + feedback)
        commands = [value for name, _, value in OPTION.findall(written) if name == "command"]
        feedback = "\n\nAn earlier try gave no test with its command."
        if written.ok and written.files_changed and commands:
            test.update(command=commands[-1], files_of=written.id)
            tried = json.loads(call_tool("run_test", {**test, "times": 3}))
            if set(tried["runs"]) == {"failed"}:
                results[request["commit"]] = tried
                return written.id
            feedback = f"\n\nAn earlier test had to fail three times, but gave {tried}"
        discard(written)
    return ""


def why_none(good: str) -> str:
    if not good:
        return "does not pass at any tag that was tried"
    run_at([good])
    if state(good) == "good":
        return f"passes at `{good}`, but not where its branch began"
    return f"does not pass at `{good}`"


def describe(found: list[str], good: str) -> str:
    count = f"{len(results)} commits were tested with `{test['command']}`."
    if not found:
        return f"No commit was found, as the test {why_none(good)}. {count}"
    shown = "\n".join(git(f"log --no-walk=unsorted --format='- %H %s' {' '.join(found[:20])}"))
    which = f"one of {len(found)} commits, as some were skipped" if found[1:] else "this commit"
    return f"The fault came with {which}:\n\n{shown}\n\n{count}"


def fix(finding: str, found: list[str], test_thread: str) -> None:
    task = "Fix the fault reported below, and add a regression test."
    if test_thread:
        merge_threads([test_thread])
        task = "Fix the fault reported below. Its test is committed already: do not change that."
    change = "\n".join(git(f"show --first-parent {found[0]}"))[:20_000] if len(found) == 1 else ""
    output = results[request["commit"]]["output"]
    fixed = thread(
        f"{task} `{test['command']}` must pass. Keep what the faulty commit was meant to do.",
        context="\n\n".join([asked, finding, output, change]),
    )
    merge_threads()
    changed = fixed.ok and fixed.files_changed  # or else a pass would be chance
    passes = changed and json.loads(call_tool("run_test", test))["runs"] == ["passed"]
    verdict = "It passes with this change." if passes else "**It is not fixed yet.**"
    FINAL(f"{finding} {verdict}", title=fixed.subject if passes else "")


def main() -> None:
    test_thread = ""
    if "command" in options:
        test["command"] = options["command"]
    elif not (test_thread := reproduce()):
        return ASK("No test reproduced this. Add the steps, or a line `command: ...` that fails.")
    good = options.get("good") or find_good_tag()
    found = narrow(request["commit"], good) if good else []
    run_at([request["commit"]])
    if (now := state(request["commit"])) != "bad":
        shows = "shows no fault" if now == "good" else "gives no result"
        output = results[request["commit"]]["output"]
        return ASK(f"`{test['command']}` {shows} at {request['commit']}:\n\n{output}")
    finding = describe(found, good)
    call_tool("progress", {"text": finding})
    if not test_thread and request["kind"] != "issue":
        return FINAL(finding)
    return fix(finding, found, test_thread)


main()
