"""How a script ends its run: with an answer, or with a question."""

import json
import sys

from .tools import call_tool
from .wire import MAX_LINE

final: str | None = None
extras: dict[str, str] = {}  # the optional fields that go with it on the wire
_provisional = False


def FINAL(x: object, title: str = "", reply: str = "") -> None:
    """Set the answer to str(x). The run ends after this cell.

    title is the pull request's, and reply answers whoever asked for a follow-up.
    """
    given = {"final_title": title, "final_reply": reply}
    _set(str(x), **{key: str(value) for key, value in given.items() if value})


def FINAL_VAR(x: object) -> None:
    """Set the answer to str(x), or leave none if x is None."""
    _set(None if x is None else str(x))


def ASK(question: str) -> None:
    """End the run after this cell, with a question for the person who asked."""
    call_tool("ask", {"question": str(question)})


def set_provisional(description: str, title: str) -> None:
    """Call FINAL with an agent's words, which hold only while its work is all there is."""
    global _provisional
    FINAL(description, title=title)
    _provisional = True


def drop_provisional() -> None:
    """Forget the answer if it is a provisional one."""
    if _provisional:
        reset()


def reset() -> None:
    """Forget the answer."""
    global final, extras, _provisional
    final, extras, _provisional = None, {}, False


def _set(value: str | None, **more: str) -> None:
    global final, extras
    # The other half of the line is for the cell's output.
    if len(json.dumps([value, more])) > MAX_LINE // 2:
        raise ValueError("the answer passes its limit of 32 MB")
    drop_provisional()
    if final is not None:
        print("Warning: FINAL was called again, overwriting the earlier answer.", file=sys.stderr)
    final, extras = value, more
