"""What the model says, and the record of what it was asked.

A script has one part per conversation. A request is matched to a part by the marker in
its prompt, and to a step by the last tool-call id it echoes. Both are byte searches: no
JSON is parsed while the clock runs.
"""

import asyncio
import re
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .acp import Failure
from .wire import Reply, ToolUse, Wire

_HAS_TOOLS = re.compile(rb'"tools"\s*:\s*\[\s*\{')
_WORD = re.compile(rb"[a-z0-9]+")
_USER, _CHILD = "YS-USER-", "YS-CHILD-"

# From a request body and a child's index, the call that waits for it; None if it never started.
Wait = Callable[[bytes, int], ToolUse | None]


def user_prompt(part: str) -> str:
    return f"Carry out task {_USER}{part}."


def child_prompt(part: str) -> str:
    return f"Carry out task {_CHILD}{part}."


@dataclass(frozen=True)
class Step:
    chunks: Sequence[str] = ()
    calls: Sequence[ToolUse] = ()
    expects: Sequence[str] = ()  # text that the request for this step must carry
    pace: float = 0.0  # seconds between events; 0 sends the whole reply in one write
    wait: Wait | None = None  # called for in place of this step while `expects` is not met
    hold: asyncio.Event | None = None  # the reply is kept back until this is set


@dataclass(frozen=True)
class Rendered:
    """A reply as HTTP chunks, one per event."""

    frames: Sequence[bytes]
    whole: bytes
    pace: float
    hold: asyncio.Event | None


@dataclass
class Exchange:
    """One model request. `part` is None for a side request, such as a session title."""

    part: str | None
    step: int
    body: bytes
    size: int
    reply: Rendered
    at: float
    lacks: Sequence[str] = ()  # what the body did not carry, if it was not kept
    dropped_at: float | None = None  # when the agent hung up on an unfinished reply


class Script:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._parts: dict[str, list[tuple[Step, Rendered]]] = {}
        self._aside = self._render("aside", 0, Step(chunks=["Nothing to add."]))
        self.log: list[Exchange] = []
        self.connections = 0
        self.prefill = 0.0  # seconds from a request to the start of its reply
        # The requests of a long session add up to gigabytes, so those are checked as they come.
        self.keeps_bodies = True
        self.on_request: Callable[[Exchange], None] = lambda _: None

    def add(self, part: str, steps: Sequence[Step]) -> None:
        self._parts[part] = [(step, self._render(part, n, step)) for n, step in enumerate(steps)]

    def steps(self) -> Iterator[Step]:
        return (step for steps in self._parts.values() for step, _ in steps)

    def part_of(self, body: bytes) -> str | None:
        return _word_after_last(_USER, body) or _word_after_last(_CHILD, body)

    def answer(self, body: bytes) -> Exchange:
        at = time.perf_counter()
        part = self.part_of(body)
        if part in self._parts and _HAS_TOOLS.search(body):
            last = _word_after_last(f"call_{part}_", body)
            index = min(int(last) + 1 if last else 0, len(self._parts[part]) - 1)
            step, reply = self._parts[part][index]
            if (
                step.wait
                and (missing := _missing(step, body))
                and (call := step.wait(body, step.expects.index(missing[-1])))
            ):
                # Its id is of the step before, so that the next request comes to this one again.
                reply = self._render(part, index - 1, Step(calls=[call]), salt=len(self.log))
            exchange = Exchange(part, index, body, len(body), reply, at)
            if not self.keeps_bodies:
                exchange.body, exchange.lacks = b"", _missing(step, body)
        else:
            exchange = Exchange(None, 0, body, len(body), self._aside, at)
        self.log.append(exchange)
        self.on_request(exchange)
        return exchange

    def first(self, part: str) -> Exchange:
        return next(exchange for exchange in self.log if exchange.part == part)

    def check(self) -> None:
        if fault := self.fault():
            raise Failure(fault)

    def fault(self) -> str | None:
        """Why the script was not played in full, or None if it was."""
        last = {(exchange.part, exchange.step): exchange for exchange in self.log}
        for part, steps in self._parts.items():
            for index, (step, _) in enumerate(steps):
                if (part, index) not in last:
                    return f"{part} never reached step {index}"
                seen = last[part, index]
                if missing := _missing(step, seen.body) if seen.body else seen.lacks:
                    return f"{part} step {index} lacks {missing[0]} ({len(missing)} missing)"
        return None

    def _render(self, part: str, index: int, step: Step, salt: int = 0) -> Rendered:
        name = f"{part}_{index}_{salt}"
        calls = [(f"call_{name}_{n}", use) for n, use in enumerate(step.calls)]
        events = self._wire(Reply(name, step.chunks, calls))
        frames = [b"%x\r\n%b\r\n" % (len(event), event) for event in events]
        return Rendered(frames, b"".join(frames), step.pace, step.hold)


def _word_after_last(prefix: str, body: bytes) -> str | None:
    at = body.rfind(prefix.encode())
    word = _WORD.match(body, at + len(prefix)) if at >= 0 else None
    return word[0].decode() if word else None


def _missing(step: Step, body: bytes) -> list[str]:
    return [text for text in step.expects if body.rfind(text.encode()) < 0]
