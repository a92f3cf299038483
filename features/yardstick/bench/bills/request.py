"""A request of any of the three APIs, as the row of blocks that a prompt cache sees."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from ..wire import Json

BYTES_A_TOKEN = 4
_MARKS = ("cache_control", "prompt_cache_breakpoint")
# Claude Code's first system block differs in each request, and Anthropic does not cache it.
_BILLING_HEADER = "x-anthropic-billing"


@dataclass(frozen=True)
class Block:
    text: bytes
    kind: str | None
    is_marked: bool


def blocks(request: Json) -> list[Block]:
    """Each tool, each system block, and each content block of each message."""
    system = _as_blocks(request.get("system") or request.get("instructions"))
    system = [block for block in system if not block["text"].startswith(_BILLING_HEADER)]
    said = [block for _, block in _conversation(request)]
    return [_block(each) for each in (*request.get("tools", []), *system, *said)]


def users_words(request: Json) -> str:
    return "".join(each.get("text", "") for role, each in _conversation(request) if role == "user")


def _conversation(request: Json) -> Iterator[tuple[str | None, Json]]:
    for message in request.get("messages") or request.get("input") or []:
        role = message.get("role")
        for block in _as_blocks(message.get("content")):
            yield role, block
        if rest := {key: it for key, it in message.items() if key not in ("content", "role")}:
            yield role, rest


def _as_blocks(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _block(block: Json) -> Block:
    # The result of a call on Responses bears its mark on a part of its output.
    output = block.get("output")
    parts = output if isinstance(output, list) else []
    plain = _unmarked(block) | ({"output": list(map(_unmarked, parts))} if parts else {})
    return Block(json.dumps(plain, sort_keys=True).encode(), block.get("type"), plain != block)


def _unmarked(block: Json) -> Json:
    return {key: value for key, value in block.items() if key not in _MARKS}
