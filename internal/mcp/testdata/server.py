"""An MCP server on the standard streams, in the protocol's version of June 2025."""

import json
import os
import sys
import time
import urllib.request
from collections.abc import Callable


def fetch(url: str) -> str:
    proxy = urllib.request.ProxyHandler({"http": os.environ["HTTP_PROXY"]})
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = ""
    return str(urllib.request.build_opener(proxy).open(url).read().decode())


def crash(_: str) -> str:
    sys.exit(f"bad token {os.environ['TRACKER_TOKEN']}")


def garble(_: str) -> str:
    print("Listening on stdio", flush=True)
    return ""


def hang(_: str) -> str:
    time.sleep(3600)
    return ""


TOOLS: dict[str, Callable[[str], str]] = {
    "env": lambda _: json.dumps(dict(os.environ)),
    "token_length": lambda _: str(len(os.environ["TRACKER_TOKEN"])),
    "exists": lambda path: str(os.path.exists(path)),
    "fetch": fetch,
    "crash": crash,
    "garble": garble,
    "hang": hang,
}


def answer(method: str, params: dict[str, object]) -> dict[str, object]:
    if method == "initialize":
        info = {"name": "test", "version": "1"}
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}}
    if method == "tools/list":
        return {
            "result": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in TOOLS]}
        }
    if method != "tools/call":
        return {"error": {"code": -32601, "message": "no such method"}}
    arguments = params["arguments"]
    assert isinstance(arguments, dict)
    try:
        text, failed = TOOLS[str(params["name"])](arguments.get("of", "")), False
    except OSError as error:
        text, failed = str(error), True
    return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        reply = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
