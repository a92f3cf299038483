"""Many children at once. The model answers none of them until all have asked."""

import asyncio
import time

from .. import plays
from ..acp import Failure
from ..proctree import ProcessTree
from ..rig import Agent, Rig
from ..script import Exchange, Step
from ..workloads import Samples, Workload, check_stop
from .host import hosted


async def children_1000(rig: Rig) -> Samples:
    async with rig.agent() as agent:
        return await all_at_once("children-1000", rig, agent, agent.tree, chats=1, each=1_000)


async def crowd(rig: Rig) -> Samples:
    async with hosted(rig) as host, host.laptop.agent() as agent:
        return await all_at_once("crowd", rig, agent, host.tree, chats=200, each=4)


async def all_at_once(
    row: str, rig: Rig, agent: Agent, measured: ProcessTree, *, chats: int, each: int
) -> Samples:
    children, release = plays.children(chats * each), asyncio.Event()
    for child in children:
        rig.script.add(child, [Step(chunks=[plays.report(child)], hold=release)])
    parents = [plays.delegation(rig, f"p{n}", children[n::chats]) for n in range(chats)]
    awaited = set(children)

    def release_once_all_ask(exchange: Exchange) -> None:
        awaited.discard(exchange.part or "")
        if not awaited:
            release.set()

    rig.script.on_request = release_once_all_ask
    client = agent.client
    await client.initialize()
    cpu, began = measured.cpu(), time.perf_counter()
    sessions = {await client.new_session(rig.work): play for play in parents}
    turns = [client.prompt(session, play.prompt) for session, play in sessions.items()]
    for turn in asyncio.as_completed(turns):
        check_stop(await turn)
        if awaited:
            raise Failure(f"a turn ended while {len(awaited)} children had not started")
    samples = {
        f"{row}/wall_ms": (time.perf_counter() - began) * 1e3,
        f"{row}/cpu_ms": (measured.cpu() - cpu) * 1e3,
        f"{row}/rss_mib": measured.root_peak_rss() / 2**20,
    }
    rig.script.check()
    return samples


WORKLOADS: dict[str, Workload] = {"children-1000": children_1000, "crowd": crowd}
