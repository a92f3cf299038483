"""The shared workloads through every interface, at their size and at ten times it."""

from collections.abc import Callable
from functools import partial

from .. import plays
from ..plays import Play
from ..rig import Rig
from ..workloads import LOOP_READS, SHARED_WORKLOADS, STREAM_CHUNKS, Samples, Workload
from .interfaces import INTERFACES

ROWS: dict[str, Callable[[Rig], Play]] = {
    "stream": partial(plays.stream, count=STREAM_CHUNKS),
    "stream-x10": partial(plays.stream, count=10 * STREAM_CHUNKS),
    "tool-loop": partial(plays.tool_loop, rounds=LOOP_READS),
    "tool-loop-x10": partial(plays.tool_loop, rounds=10 * LOOP_READS),
    "fan-out-64": partial(plays.fan_out, count=64),
    "fan-out-640": partial(plays.fan_out, count=640),
}


async def first_token(interface: str, rig: Rig) -> Samples:
    async with INTERFACES[interface](rig) as turn:
        cost = await turn(plays.greeting(rig))
    return {f"first-token@{interface}/wall_ms": cost.first_token * 1e3}


async def cell(row: str, interface: str, rig: Rig) -> Samples:
    rig.script.keeps_bodies = False
    play = ROWS[row](rig)
    async with INTERFACES[interface](rig) as turn:
        await turn(plays.greeting(rig))
        cost = await turn(play)
    rig.script.check()
    measured = {"wall_ms": cost.wall * 1e3, "cpu_ms": cost.cpu * 1e3, "rss_mib": cost.rss / 2**20}
    measured["connections"] = rig.script.connections
    return {f"{row}@{interface}/{metric}": value for metric, value in measured.items()}


# On stdio, the first token and the usual sizes are rows that the peers run too.
WORKLOADS: dict[str, Workload] = {
    **{f"first-token@{way}": partial(first_token, way) for way in INTERFACES if way != "stdio"},
    **{
        f"{row}@{way}": partial(cell, row, way)
        for row in ROWS
        for way in INTERFACES
        if way != "stdio" or row not in SHARED_WORKLOADS
    },
}
