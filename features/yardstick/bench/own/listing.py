"""Listing definitions and sessions: by the admin program, here and on a host, and over REST."""

import json
import os
import re
import statistics
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ..acp import Failure
from ..rig import Rig
from ..workloads import Samples, Workload
from .host import hosted, remote_flags

PAGE = 50
REPEATS = 5
FIRST_SESSION_AT = 1_700_000_000
DEFINITION = (
    """\
---
name: agent-{n}
description: Reviews part {n} of the code, and reports what it finds.
tools: Read, Grep, Glob
---
"""
    + "Read the change with care, and name each fault with its file and line.\n" * 30
)


@dataclass(frozen=True)
class Listing:
    arguments: list[str]
    route: str
    item: str  # a pattern for what is listed
    expected: list[str]


Fetch = Callable[[Listing], Awaitable[str]]


def definitions(rig: Rig, count: int) -> Listing:
    folder = rig.home / ".coddy/agents"
    folder.mkdir(parents=True)
    for n in range(count):
        (folder / f"agent-{n}.md").write_text(DEFINITION.format(n=n))
    names = sorted(f"agent-{n}" for n in range(count))
    return Listing(["agents", "list"], "/coddy/subagents", r"agent-\d+", names)


def sessions(rig: Rig, count: int, *, copied: bool = False) -> Listing:
    """In a fresh copy the files' times tell nothing, so every session has to be read."""
    for n in range(count):
        file = rig.home / f".coddy/sessions/sess_{n:024x}/session.json"
        file.parent.mkdir(parents=True)
        at = FIRST_SESSION_AT + 60 * n
        meta = {"id": file.parent.name, "cwd": str(rig.work), "title": f"Chat {n}"}
        updated = datetime.fromtimestamp(at, UTC).isoformat()
        file.write_text(json.dumps({**meta, "updatedAt": updated}))
        if not copied:
            os.utime(file, (at, at))
    latest = [f"Chat {count - 1 - n}" for n in range(PAGE)]
    arguments = ["sessions", "list", f"--limit={PAGE}"]
    return Listing(arguments, f"/coddy/sessions?limit={PAGE}", r"Chat \d+", latest)


async def run_admin(rig: Rig, env: dict[str, str], *arguments: str) -> str:
    program = Path(rig.profile.command[0]).with_name("coddy-admin")
    if not program.is_file():
        raise Failure(f"this row needs {program}")
    async with rig.process([str(program), *arguments], env) as process:
        return (await process.output()).decode()


@asynccontextmanager
async def _admin(rig: Rig) -> AsyncIterator[Fetch]:
    async with rig.model() as env:
        yield lambda listing: run_admin(rig, env, *listing.arguments)


@asynccontextmanager
async def _admin_remote(rig: Rig) -> AsyncIterator[Fetch]:
    async with hosted(rig) as host, host.laptop.model() as env:
        yield lambda listing: run_admin(rig, env, *listing.arguments, *remote_flags(host.url))


@asynccontextmanager
async def _rest(rig: Rig) -> AsyncIterator[Fetch]:
    async with hosted(rig) as host:
        yield lambda listing: host.fetch(f"GET {listing.route}")


WAYS = {"admin": _admin, "admin-remote": _admin_remote, "rest": _rest}
ROWS: dict[str, Callable[[Rig], Listing]] = {
    "agents-200": partial(definitions, count=200),
    "agents-2000": partial(definitions, count=2_000),
    "sessions-1000": partial(sessions, count=1_000),
    "sessions-10000": partial(sessions, count=10_000),
    "sessions-copied": partial(sessions, count=10_000, copied=True),
}


async def cell(row: str, way: str, rig: Rig) -> Samples:
    listing, times = ROWS[row](rig), []
    async with WAYS[way](rig) as fetch:
        for _run in range(REPEATS):
            began = time.perf_counter()
            printed = await fetch(listing)
            times.append((time.perf_counter() - began) * 1e3)
            listed = list(dict.fromkeys(re.findall(listing.item, printed)))
            if listed != listing.expected:
                raise Failure(f"the list is wrong: it has {len(listed)} items, from {listed[:3]}")
    return {f"{row}@{way}/first_ms": times[0], f"{row}@{way}/wall_ms": statistics.median(times)}


WORKLOADS: dict[str, Workload] = {
    f"{row}@{way}": partial(cell, row, way) for row in ROWS for way in WAYS
}
