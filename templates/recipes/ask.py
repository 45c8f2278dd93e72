"""Answers a question from the repository: search, read in parallel, cite lines."""

import asyncio
import json
import re
from collections import Counter

from swarm import FINAL, async_llm_query, call_tool, call_tools, context, llm_query, request

MAX_FILES = 10
WINDOW = 400  # lines of one file that are read
CITATION = re.compile(r"`?\[\[(.+?):(\d+)(?:-(\d+))?\]\]`?")
ATTACHED = re.compile(r"https?://[\w.:/-]+/files/\d+/[\w.%+~@=-]*\w")

question: str = request["instructions"] or request["title"]
if not question.strip():
    raise ValueError("this recipe needs a question")
background = context.split("\n# Files\n")[0][:12_000]
paths = call_tool("list_files").splitlines()


def attached() -> str:
    """Return the head and tail of the first files that are attached to the request."""
    links = list(dict.fromkeys(ATTACHED.findall(background)))[:5]
    calls = [{"name": "read_attachment", "args": {"name": link}} for link in links]
    parts = ""
    for link, file in zip(links, call_tools(calls) if calls else [], strict=True):
        text = file.error or file.text
        if len(text) > 6000:
            text = f"{text[:3000]}\n[... cut ...]\n{text[-3000:]}"
        parts += f"\n\n# Attached: {link}\n\n{text}"
    return parts


def choose_searches() -> tuple[list[str], list[str]]:
    """Return words to search for, and files worth reading in any case."""
    reply = llm_query(
        f"{background}\n\n# Files\n\n" + "\n".join(paths)[:30_000],
        f"Somebody asks about this repository: {question}\n\n"
        "Reply with JSON alone: "
        '{"words": [up to 6 identifiers or phrases to search for], "files": [up to 5 paths]}',
    )
    try:
        chosen = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
        words = [str(word) for word in chosen["words"] if word]
        files = [path for path in chosen["files"] if path in paths]
    except (ValueError, KeyError, TypeError):
        words, files = [], []
    return (words or re.findall(r"[\w.]{4,}", question))[:6], files[:5]


def locate(words: list[str], files: list[str]) -> dict[str, list[int]]:
    """Return the most promising files, each with the lines that match."""
    searches = [{"name": "search", "args": {"pattern": "(?i)" + re.escape(w)}} for w in words]
    lines: dict[str, list[int]] = {}
    score: Counter[str] = Counter()
    for result in call_tools(searches):
        hits = re.findall(r"^(.+?):(\d+):", result.text, re.MULTILINE)
        for path, line in hits:
            lines.setdefault(path, []).append(int(line))
        score.update({path for path, _ in hits})
    ranked = sorted(lines, key=lambda path: (-score[path], -len(lines[path]), path))
    return {path: lines.get(path, []) for path in list(dict.fromkeys(files + ranked))[:MAX_FILES]}


def excerpt(lines: list[str], hits: list[int]) -> str:
    """Number the lines of a file; of a long one, those nearest to the hits."""
    anchors = hits[:50] or [1]
    numbers = sorted(range(1, len(lines) + 1), key=lambda n: min(abs(n - a) for a in anchors))
    return "\n".join(f"{n}: {lines[n - 1][:300]}" for n in sorted(numbers[:WINDOW]))


def link(citation: re.Match[str]) -> str:
    """Link a citation to its lines, if they exist."""
    path, first, last = citation.groups()
    label = f"`{path}:{first}{'-' + last if last else ''}`"
    if not request["repo_url"] or not 1 <= int(first) <= len(sources.get(path, [])):
        return label
    quoted = re.sub(r"[^\w./-]", lambda c: "".join(f"%{b:02X}" for b in c[0].encode()), path)
    anchor = f"L{first}{'-L' + last if last else ''}"
    return f"[{label}]({request['repo_url']}/blob/{request['commit']}/{quoted}#{anchor})"


background += attached()
found = locate(*choose_searches())
call_tool("progress", {"text": f"Reading {len(found)} files"})
read = call_tools([{"name": "read_file", "args": {"path": path}} for path in found])
sources = {path: file.text.split("\n") for path, file in zip(found, read, strict=True) if file.ok}
notes = await asyncio.gather(
    *(
        async_llm_query(
            f"{path}\n\n{excerpt(lines, found[path])}",
            f"Note what this file shows about the question: {question}\n"
            f"Follow each fact with its lines, as [[{path}:12-20]]. If nothing, reply: nothing.",
        )
        for path, lines in sources.items()
    )
)
answer = llm_query(
    f"{background}\n\n# Notes on the code\n\n" + "\n\n".join(notes),
    f"Answer the question from the notes, briefly and in Markdown: {question}\n"
    "Keep the [[path:lines]] citations of the facts that you use. "
    "Where the notes do not tell, say so instead of guessing.",
)
FINAL(CITATION.sub(link, answer))
