"""An MCP server on stdio with many tools of a usual size: mcp_server.py COUNT."""

import json
import sys
from typing import Any

VERBS = ["create", "get", "list", "update", "delete", "search", "archive", "export", "copy", "move"]
NOUNS = ["issue", "page", "user", "invoice", "ticket", "board", "branch", "alert", "file", "event"]
INSTRUCTIONS = "Look a record up before you change it, and page through long lists. " * 8


def tool_name(number: int) -> str:
    return f"{VERBS[number % 10]}_{NOUNS[number // 10 % 10]}_{number // 100}"


def _tool(number: int) -> dict[str, Any]:
    words = tool_name(number).replace("_", " ")
    fields = ("owner", "project", "id", "filter", "cursor")
    field = {"type": "string", "description": "Which one is meant, as the service spells it."}
    return {
        "name": tool_name(number),
        "description": f"Use this to {words}. " + "It answers with the record and its links. " * 4,
        "inputSchema": {"type": "object", "properties": dict.fromkeys(fields, field)},
        "annotations": {"readOnlyHint": True},
    }


def _result(method: str, params: dict[str, Any], count: int) -> dict[str, Any]:
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "many", "version": "1"},
            "instructions": INSTRUCTIONS,
        }
    if method == "tools/list":
        return {"tools": [_tool(number) for number in range(count)]}
    if method == "tools/call":
        return {"content": [{"type": "text", "text": f"YS-CALLED-{params['name']}"}]}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            result = _result(request["method"], request.get("params", {}), int(sys.argv[1]))
            answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
