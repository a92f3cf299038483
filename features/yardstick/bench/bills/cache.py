"""The rules of the prompt caches: which prefixes a request leaves behind, and which it can read."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ..acp import Failure
from ..wire import Json
from .request import BYTES_A_TOKEN, Block, blocks

MOST_BREAKPOINTS = 4
LOOK_BACK = 20
LEAST_TOKENS_ANTHROPIC, LEAST_TOKENS_OPENAI = 512, 1024
STEP_TOKENS = 128


@dataclass(frozen=True)
class Prefix:
    digest: bytes
    tokens: float


@dataclass(frozen=True)
class Use:
    """What one request does with the cache."""

    tokens: float
    looks_for: Sequence[Prefix]
    leaves: Sequence[Prefix]


Rules = Callable[[Json], Use]


def any_prefix(request: Json) -> Use:
    """The peers' cache, which asks nothing of them: it has every prefix of whole blocks."""
    prefixes = _prefixes(block.text for block in blocks(request))
    return Use(prefixes[-1].tokens, prefixes, prefixes)


def at_marks(request: Json) -> Use:
    """Messages keeps a prefix that ends at a mark, and looks a short way back from each mark."""
    row = blocks(request)
    prefixes = _prefixes(block.text for block in row)
    marks = {at for at, block in enumerate(row) if block.is_marked}
    if "cache_control" in request:
        marks.add(len(row) - 1)
    if len(marks) > MOST_BREAKPOINTS:
        raise Failure(f"a request has {len(marks)} breakpoints, and Messages refuses that")
    places = _places(row)
    near = [
        prefix
        for at, prefix in enumerate(prefixes)
        if any(at <= mark and places[mark] - places[at] < LOOK_BACK for mark in marks)
    ]
    kept = [prefixes[at] for at in marks if prefixes[at].tokens >= LEAST_TOKENS_ANTHROPIC]
    return Use(prefixes[-1].tokens, near, kept)


def at_marks_and_end(request: Json) -> Use:
    """From GPT-5.6 on, OpenAI keeps the whole request and what ends at its last three marks."""
    row = blocks(request)
    prefixes = _prefixes((block.text for block in row), _scope(request))
    ends = [prefix for prefix, block in zip(prefixes, row, strict=True) if block.is_marked]
    if request.get("prompt_cache_options", {}).get("mode") != "explicit":
        ends.append(prefixes[-1])
    kept = [each for each in ends[-MOST_BREAKPOINTS:] if each.tokens >= LEAST_TOKENS_OPENAI]
    return Use(prefixes[-1].tokens, prefixes, kept)


def in_steps(request: Json) -> Use:
    """Earlier GPT models keep every prefix of whole steps, also one that ends inside a block."""
    text, step = b"".join(block.text for block in blocks(request)), STEP_TOKENS * BYTES_A_TOKEN
    steps = (text[end - step : end] for end in range(step, len(text) + 1, step))
    kept = [it for it in _prefixes(steps, _scope(request)) if it.tokens >= LEAST_TOKENS_OPENAI]
    return Use(len(text) / BYTES_A_TOKEN, kept, kept)


def _scope(request: Json) -> bytes:
    """Requests with different keys share nothing."""
    return repr(request.get("prompt_cache_key")).encode()


def _prefixes(pieces: Iterable[bytes], scope: bytes = b"") -> list[Prefix]:
    digest, size, prefixes = hashlib.sha256(scope), 0, []
    for piece in pieces:
        digest.update(piece)
        size += len(piece)
        prefixes.append(Prefix(digest.digest(), size / BYTES_A_TOKEN))
    return prefixes


def _places(row: Sequence[Block]) -> list[int]:
    """In the look-back, a run of calls counts as one block, and so does a run of results."""
    places, place, before = [], 0, None
    for block in row:
        if block.kind != before or block.kind not in ("tool_use", "tool_result"):
            place += 1
        places.append(place)
        before = block.kind
    return places
