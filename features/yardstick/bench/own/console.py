"""The console with 1,000 children at work: from a key to the end of the frame that shows it."""

import asyncio
import os
import statistics
import termios
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from .. import plays
from ..acp import Failure
from ..rig import Rig
from ..script import Exchange, Step
from ..workloads import Samples, Workload

TASKS = 1_000
KEYS = 100
END_OF_FRAME = b"\x1b[?2026l"
CTRL_T, DOWN = b"\x14", b"\x1b[B"


class Terminal:
    def __init__(self, descriptor: int, output: asyncio.StreamReader) -> None:
        self._descriptor, self._output = descriptor, output

    async def press(self, keys: bytes, shows: str) -> float:
        """Milliseconds until a frame has drawn that text."""
        began = time.perf_counter()
        os.write(self._descriptor, keys)
        try:
            while shows.encode() not in await self._output.readuntil(END_OF_FRAME):
                pass
        except (asyncio.IncompleteReadError, OSError) as error:
            raise Failure(f"the console ended before it showed {shows!r}") from error
        return (time.perf_counter() - began) * 1e3


@asynccontextmanager
async def _console(rig: Rig) -> AsyncIterator[Terminal]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    output = asyncio.StreamReader(limit=2**24)
    async with rig.model() as env:
        child = await asyncio.create_subprocess_exec(
            rig.profile.command[0],
            cwd=rig.work,
            env=env,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        os.close(theirs)
        reading, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(output), os.fdopen(ours, "rb", buffering=0)
        )
        try:
            yield Terminal(ours, output)
        finally:
            if child.returncode is None:
                child.kill()
            await child.wait()
            reading.close()


async def console_1000(rig: Rig) -> Samples:
    children, release, all_asked = plays.children(TASKS), asyncio.Event(), asyncio.Event()
    for child in children:
        rig.script.add(child, [Step(chunks=[plays.report(child)], hold=release)])
    play, awaited = plays.delegation(rig, "parent", children), set(children)

    def note(exchange: Exchange) -> None:
        awaited.discard(exchange.part or "")
        if not awaited:
            all_asked.set()

    rig.script.on_request = note
    async with _console(rig) as terminal:
        await terminal.press(b"", "permissions:")
        await terminal.press(f"{play.prompt}\r".encode(), f"{TASKS} at work")
        await all_asked.wait()
        typing = [await terminal.press(b"z", "z" * count) for count in range(1, KEYS + 1)]
        opening = await terminal.press(CTRL_T, f"Tasks · {TASKS} at work")
        # Only the chosen task is named at the start of a row, under the list.
        moving = [await terminal.press(DOWN, f"\x1b[2Kbg_{n} ") for n in range(2, KEYS + 2)]
        release.set()
        await terminal.press(CTRL_T, play.reply)
    rig.script.check()
    return {
        "console-1000/typing_ms": statistics.median(typing),
        "console-1000/list_ms": statistics.median(moving),
        "console-1000/slowest_ms": max(*typing, opening, *moving),
    }


WORKLOADS: dict[str, Workload] = {"console-1000": console_1000}
